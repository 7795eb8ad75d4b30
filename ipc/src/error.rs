//! Errors that leave a job without an outcome.

use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

/// A failed job is not an `Error`: it has an [`Outcome`](crate::Outcome) with a non-zero status. After an `Error`, the
/// job can be retried or run locally.
#[derive(Debug)]
pub enum Error {
    /// Connecting, reading or writing failed.
    Io(io::Error),
    /// The peer violated the protocol, or uses an incompatible version.
    Protocol(String),
    /// The daemon cannot serve this job, so the client must run it. Holds the reason, for display.
    Declined(String),
}

impl Error {
    pub(crate) fn unexpected_reply() -> Self {
        Self::Protocol("the reply type does not match the request type".into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(error) => match error.kind() {
                io::ErrorKind::UnexpectedEof => f.write_str("the connection was closed"),
                io::ErrorKind::WouldBlock => f.write_str("timed out waiting for the peer"),
                _ => error.fmt(f),
            },
            Self::Protocol(message) => f.write_str(message),
            Self::Declined(reason) => write!(f, "the daemon declined the job: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
