//! The header, the directory and the checksummed sections that they point to.

use std::borrow::Cow;
use std::fs::File;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use bincode::config::{self, Config};
use bincode::{BorrowDecode, Decode, Encode};

use super::error_corrupt;
use super::names::NameTables;
use crate::{Error, Result, Source};

/// Not valid UTF-8, and altered by any line-ending conversion.
const MAGIC: [u8; 8] = *b"\x89MIRB\r\n\x1a";
/// Incremented with any format change. Files of every earlier version must still open.
const VERSION: u32 = 2;

/// The offsets of `magic` and `version` are the same in all format versions.
#[derive(Encode, Decode)]
struct Header {
    magic: [u8; 8],
    version: u32,
    directory: Section,
}

/// The header size, which is also the offset of the module's text.
pub(super) const HEADER_BYTES: usize = 24;

fn header_encoding() -> impl Config {
    config::standard().with_fixed_int_encoding()
}

/// A byte range of the file and its CRC-32. Sections may overlap.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
pub(super) struct Section {
    offset: u32,
    len: u32,
    checksum: u32,
}

impl Section {
    pub(super) fn new(offset: usize, bytes: &[u8]) -> Self {
        Self { offset: offset as u32, len: bytes.len() as u32, checksum: crc32fast::hash(bytes) }
    }

    pub(super) fn range(self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.len as usize
    }

    /// The offset of this section relative to the start of the module's text.
    pub(super) fn text_offset(self) -> usize {
        (self.offset as usize).saturating_sub(HEADER_BYTES)
    }
}

#[derive(Debug, Encode, BorrowDecode)]
pub(super) struct Directory<'a> {
    pub(super) triple: &'a str,
    /// The LLVM version of the target description used for packing. Only error messages use it.
    pub(super) llvm_version: &'a str,
    pub(super) names: NameTables<'a>,
    /// The IR's document, with its markers.
    pub(super) ir: Section,
    pub(super) ir_index: Section,
    pub(super) functions: IncrementalVec<FunctionEntry<'a>>,
}

#[derive(Debug, Encode, BorrowDecode)]
pub(super) struct FunctionEntry<'a> {
    pub(super) name: &'a str,
    pub(super) text: Section,
    pub(super) record: Section,
}

/// Encoded like a `Vec`, but grows per decoded item. bincode would preallocate the untrusted length.
#[derive(Debug, Encode)]
pub(super) struct IncrementalVec<T>(pub(super) Vec<T>);

impl<'de, C, T: BorrowDecode<'de, C>> BorrowDecode<'de, C> for IncrementalVec<T> {
    fn borrow_decode<D: bincode::de::BorrowDecoder<'de, Context = C>>(
        decoder: &mut D,
    ) -> std::result::Result<Self, bincode::error::DecodeError> {
        (0..u64::decode(decoder)?).map(|_| T::borrow_decode(decoder)).collect::<std::result::Result<_, _>>().map(Self)
    }
}

pub(super) fn encode(value: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, config::standard()).expect("encoding to a `Vec` cannot fail")
}

pub(super) fn decode<'a, T: BorrowDecode<'a, ()>>(bytes: &'a [u8]) -> Result<T> {
    match bincode::borrow_decode_from_slice(bytes, config::standard()) {
        Ok((value, len)) if len == bytes.len() => Ok(value),
        _ => Err(error_corrupt("cannot decode the directory or the IR index")),
    }
}

#[derive(Clone, Copy, Debug)]
enum Storage<'a> {
    Memory(&'a [u8]),
    /// Sections can be copied but not borrowed. Memory-mapping would be unsound, since any process can modify the file.
    File {
        file: &'a File,
        len: usize,
    },
}

/// A packed file. Only requested sections are read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Container<'a> {
    storage: Storage<'a>,
    pub(crate) verifies_checksums: bool,
}

impl<'a> Container<'a> {
    /// Returns `None` unless `bytes` starts with the magic number.
    pub(crate) fn from_bytes(bytes: &'a [u8]) -> Option<Self> {
        bytes.starts_with(&MAGIC[..5]).then_some(Self { storage: Storage::Memory(bytes), verifies_checksums: true })
    }

    /// Returns `None` unless `file` starts with the magic number and is within the size limit.
    pub(crate) fn from_file(file: &'a File) -> Option<Self> {
        let len = usize::try_from(file.metadata().ok()?.len()).ok().filter(|&len| len <= Source::MAX_BYTES)?;
        let container = Self { storage: Storage::File { file, len }, verifies_checksums: true };
        Container::from_bytes(&container.read_range(0..HEADER_BYTES).ok()?).map(|_| container)
    }

    pub(super) fn len(self) -> usize {
        match self.storage {
            Storage::Memory(bytes) => bytes.len(),
            Storage::File { len, .. } => len,
        }
    }

    /// Returns the file from the start of the module's text, without verifying checksums.
    pub(crate) fn read_unchecked_text(self) -> Cow<'a, [u8]> {
        self.read_range(HEADER_BYTES..self.len()).unwrap_or_default()
    }

    /// Returns the module's text up to the end of the line that contains `offset`, for rendering an error.
    pub(crate) fn read_text_through_line(self, offset: usize) -> String {
        let bytes = self.read_unchecked_text();
        let line_end = bytes.get(offset..).and_then(|rest| memchr::memchr(b'\n', rest));
        line_end.and_then(|len| str::from_utf8(&bytes[..offset + len]).ok()).unwrap_or_default().into()
    }

    /// The encoded [`Directory`], and the format version.
    pub(super) fn read_directory(self) -> Result<(Vec<u8>, u32)> {
        let (header, _): (Header, _) =
            bincode::decode_from_slice(&self.read_range(0..HEADER_BYTES)?, header_encoding())
                .map_err(|_| error_corrupt("truncated header"))?;
        if header.magic != MAGIC {
            return Err(error_corrupt(format_args!(
                "invalid magic number {:02x?}; expected {MAGIC:02x?}",
                header.magic
            ))
            .with_note("a line-ending conversion can cause this"));
        } else if !(1..=VERSION).contains(&header.version) {
            let message = format!("unsupported packed format version {}; expected 1 to {VERSION}", header.version);
            return Err(Error::new(message).with_help("use the mirctl that packed it, or a later one"));
        } else if header.directory.range().end < self.len() {
            return Err(error_corrupt(format_args!(
                "trailing data after the directory, at byte {}",
                header.directory.range().end
            )));
        }
        Ok((self.copy_section(header.directory)?, header.version))
    }

    fn read_range(self, range: Range<usize>) -> Result<Cow<'a, [u8]>> {
        let make_truncation_error = || error_corrupt(format_args!("truncated at {} bytes", self.len()));
        match self.storage {
            _ if range.start > range.end || range.end > self.len() => Err(make_truncation_error()),
            Storage::Memory(bytes) => Ok(bytes[range].into()),
            Storage::File { file, .. } => {
                let mut bytes = vec![0; range.len()];
                match file.read_exact_at(&mut bytes, range.start as u64) {
                    Ok(()) => Ok(bytes.into()),
                    Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(make_truncation_error()),
                    Err(error) => Err(Error::new(format!("cannot read the packed file: {error}"))),
                }
            }
        }
    }

    fn verify_checksum(self, section: Section, bytes: &[u8]) -> Result<()> {
        if self.verifies_checksums && crc32fast::hash(bytes) != section.checksum {
            let Range { start, end } = section.range();
            return Err(error_corrupt(format_args!("checksum mismatch in bytes {start} to {end}")));
        }
        Ok(())
    }

    pub(super) fn borrow_section(self, section: Section) -> Result<&'a [u8]> {
        let Cow::Borrowed(bytes) = self.read_range(section.range())? else {
            return Err(Error::new("only `extract` can use a packed file that is not in memory"));
        };
        self.verify_checksum(section, bytes).map(|()| bytes)
    }

    pub(super) fn borrow_text(self, section: Section) -> Result<&'a str> {
        simdutf8::basic::from_utf8(self.borrow_section(section)?)
            .map_err(|_| error_corrupt("a text section is not valid UTF-8"))
    }

    /// Verifies the checksum of the copy, so the result is valid even if the file is modified concurrently.
    pub(super) fn copy_section(self, section: Section) -> Result<Vec<u8>> {
        let bytes = self.read_range(section.range())?.into_owned();
        self.verify_checksum(section, &bytes).map(|()| bytes)
    }

    pub(super) fn copy_text(self, section: Section) -> Result<String> {
        String::from_utf8(self.copy_section(section)?).map_err(|_| error_corrupt("a text section is not valid UTF-8"))
    }
}

/// A packed file being written.
pub(super) struct ContainerWriter(Vec<u8>);

impl ContainerWriter {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        let mut file = Vec::with_capacity(HEADER_BYTES + bytes);
        file.resize(HEADER_BYTES, 0);
        Self(file)
    }

    pub(super) fn add_section(&mut self, chunks: &[&[u8]]) -> Section {
        let start = self.0.len();
        chunks.iter().for_each(|chunk| self.0.extend_from_slice(chunk));
        Section::new(start, &self.0[start..])
    }

    pub(super) fn finish(mut self, directory: &Directory<'_>) -> Result<Vec<u8>> {
        let header = Header { magic: MAGIC, version: VERSION, directory: self.add_section(&[&encode(directory)]) };
        if self.0.len() > Source::MAX_BYTES {
            return Err(Error::new("the packed file would be larger than the limit of 2 GiB"));
        }
        bincode::encode_into_slice(header, &mut self.0[..HEADER_BYTES], header_encoding())
            .expect("the header is `HEADER_BYTES` long");
        Ok(self.0)
    }
}
