//! Daemon addresses and connections.

mod credentials;
pub mod tls;
pub mod unix;

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, net};

use rustix::net::sockopt::{Timeout, set_socket_timeout};

pub use credentials::{Credentials, read_secret};

const BACKLOG: i32 = 4096;

/// A daemon's listening address, in the form `unix:PATH` or `tls:HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Unix(PathBuf),
    Tls(tls::Endpoint),
}

impl Address {
    /// Connects to this address. A TLS connection uses [`Credentials::from_environment`].
    pub fn connect(&self) -> io::Result<Connection> {
        match self {
            Self::Unix(path) => unix::connect(path),
            Self::Tls(endpoint) => tls::connect(endpoint, &Credentials::from_environment()?),
        }
    }

    /// Whether the peers may be on different machines and belong to different users.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Tls(_))
    }
}

/// The error of parsing an [`Address`] or a [`tls::Endpoint`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("an address is written unix:PATH or tls:HOST:PORT")]
pub struct ParseAddressError;

impl FromStr for Address {
    type Err = ParseAddressError;

    fn from_str(text: &str) -> Result<Self, ParseAddressError> {
        match text.split_once(':') {
            Some(("unix", path)) if !path.is_empty() => Ok(Self::Unix(path.into())),
            Some(("tls", endpoint)) => endpoint.parse().map(Self::Tls),
            _ => Err(ParseAddressError),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unix(path) => write!(f, "unix:{}", path.display()),
            Self::Tls(endpoint) => write!(f, "tls:{endpoint}"),
        }
    }
}

pub type Reader = BufReader<Box<dyn Read + Send>>;
pub type Writer = BufWriter<Box<dyn Write + Send>>;

/// An authenticated stream, split into a reader and a writer that two threads can use concurrently.
pub struct Connection {
    pub reader: Reader,
    pub writer: Writer,
    pub socket: Socket,
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.socket.fmt(f)
    }
}

/// A connection's underlying socket, through which any thread can shut it down.
#[derive(Clone, Debug)]
pub struct Socket(Arc<OwnedFd>);

impl Socket {
    /// A read that blocks for longer than `timeout` fails with `WouldBlock`.
    pub fn set_read_timeout(&self, timeout: Duration) -> io::Result<()> {
        Ok(set_socket_timeout(&self.0, Timeout::Recv, Some(timeout))?)
    }

    /// A write that makes no progress for `timeout` fails with `WouldBlock`.
    pub fn set_write_timeout(&self, timeout: Duration) -> io::Result<()> {
        Ok(set_socket_timeout(&self.0, Timeout::Send, Some(timeout))?)
    }

    pub fn shut_down(&self, how: net::Shutdown) {
        let how = match how {
            net::Shutdown::Read => rustix::net::Shutdown::Read,
            net::Shutdown::Write => rustix::net::Shutdown::Write,
            net::Shutdown::Both => rustix::net::Shutdown::Both,
        };
        // `shutdown` fails only if the peer has already disconnected.
        let _ = rustix::net::shutdown(&self.0, how);
    }
}
