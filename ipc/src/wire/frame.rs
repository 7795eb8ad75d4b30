//! The preamble that opens a connection, and the frames that follow it.

use std::io::{self, Read, Write};

use bincode::Encode;

use super::message::{encode_into, encoded_len};
use crate::{Error, Result};

const MAGIC: &[u8; 6] = b"mirctl";

/// Incremented when an existing message changes its encoding. Appending an enum variant is compatible: an older peer
/// rejects the unknown variant index.
const VERSION: u16 = 1;

/// Fits the largest input, 2 GiB, plus the rest of its job.
pub const MAX_FRAME_BYTES: usize = (2 << 30) + (64 << 20);

/// The maximum frame size that a daemon accepts from a remote client.
pub const MAX_REMOTE_FRAME_BYTES: usize = 256 << 20;

pub fn write_preamble(writer: &mut impl Write) -> io::Result<()> {
    writer.write_all(MAGIC)?;
    writer.write_all(&VERSION.to_le_bytes())
}

pub fn read_preamble(reader: &mut impl Read) -> Result<()> {
    if read_array(reader)? != *MAGIC {
        return Err(Error::Protocol("invalid protocol magic number; the peer is not mirctl".into()));
    }
    match u16::from_le_bytes(read_array(reader)?) {
        VERSION => Ok(()),
        peer_version => {
            Err(Error::Protocol(format!("the peer uses protocol version {peer_version}; expected {VERSION}")))
        }
    }
}

/// The fixed-size prefix of each frame.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// Chosen by the client for a request, and repeated in the reply.
    pub id: u64,
    pub length: usize,
}

impl Header {
    pub fn read(reader: &mut impl Read) -> Result<Self> {
        let length = u32::from_le_bytes(read_array(reader)?) as usize;
        if length > MAX_FRAME_BYTES {
            return Err(Error::Protocol(format_length_error(length)));
        }
        Ok(Self { length, id: u64::from_le_bytes(read_array(reader)?) })
    }

    pub fn write(self, writer: &mut impl Write) -> Result<()> {
        if self.length > MAX_FRAME_BYTES {
            return Err(Error::Declined(format_length_error(self.length)));
        }
        writer.write_all(&(self.length as u32).to_le_bytes())?;
        Ok(writer.write_all(&self.id.to_le_bytes())?)
    }

    /// Pages are touched only as bytes arrive, so a large `length` alone commits no memory.
    pub fn read_body(self, reader: &mut impl Read) -> io::Result<Vec<u8>> {
        let mut body = Vec::new();
        body.try_reserve_exact(self.length)?;
        if reader.take(self.length as u64).read_to_end(&mut body)? < self.length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(body)
    }
}

/// Writes one frame. Input bytes are written directly to `writer`, without an intermediate copy.
pub fn write_message(writer: &mut impl Write, id: u64, message: &impl Encode) -> Result<()> {
    Header { id, length: encoded_len(message) }.write(writer)?;
    Ok(encode_into(message, writer)?)
}

fn format_length_error(length: usize) -> String {
    format!("a frame of {length} bytes exceeds the size limit of {MAX_FRAME_BYTES}")
}

fn read_array<const N: usize>(reader: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).map(|()| bytes)
}
