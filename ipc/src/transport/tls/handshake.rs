//! The TLS handshake, with a timeout.

use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

/// Covers the whole handshake, so that a peer cannot extend it by sending bytes slowly.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// Detects a dead peer: the connection is closed if sent data stays unacknowledged for this long.
const TCP_USER_TIMEOUT_MS: u32 = 60_000;

pub(super) fn complete_handshake(session: &mut rustls::Connection, stream: &mut DeadlineStream<'_>) -> io::Result<()> {
    while session.is_handshaking() || session.wants_write() {
        session.complete_io(stream)?;
    }
    Ok(())
}

/// A stream whose reads and writes share one deadline.
pub(super) struct DeadlineStream<'s> {
    stream: &'s TcpStream,
    deadline: Instant,
}

impl<'s> DeadlineStream<'s> {
    pub(super) fn for_handshake(stream: &'s TcpStream) -> io::Result<Self> {
        stream.set_nodelay(true)?;
        rustix::net::sockopt::set_tcp_user_timeout(stream, TCP_USER_TIMEOUT_MS)?;
        Ok(Self { stream, deadline: Instant::now() + HANDSHAKE_TIMEOUT })
    }

    fn run_with_deadline(&self, transfer: impl FnOnce(&TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        let make_timeout_error = || io::Error::new(ErrorKind::TimedOut, "the TLS handshake timed out");
        let remaining_time = self.deadline.checked_duration_since(Instant::now()).ok_or_else(make_timeout_error)?;
        self.stream.set_read_timeout(Some(remaining_time))?;
        self.stream.set_write_timeout(Some(remaining_time))?;
        transfer(self.stream)
            .map_err(|error| if error.kind() == ErrorKind::WouldBlock { make_timeout_error() } else { error })
    }
}

impl Read for DeadlineStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.run_with_deadline(|mut stream| stream.read(buffer))
    }
}

impl Write for DeadlineStream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.run_with_deadline(|mut stream| stream.write(bytes))
    }

    fn write_vectored(&mut self, buffers: &[io::IoSlice<'_>]) -> io::Result<usize> {
        self.run_with_deadline(|mut stream| stream.write_vectored(buffers))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
