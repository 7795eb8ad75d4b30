//! The daemon that a command uses, and the errors in reaching it.

use std::fmt;
use std::str::FromStr;

use mir_driver::BUILD;
use mir_ipc::transport::ParseAddressError;
use mir_ipc::{Address, Client, Error};

use super::auto_server;

/// The value of `--server`.
#[derive(Clone, Debug)]
pub(crate) enum Server {
    Auto,
    At(Address),
}

impl Server {
    pub(crate) fn is_remote(&self) -> bool {
        matches!(self, Self::At(address) if address.is_remote())
    }

    /// Fails unless the daemon's build matches this one.
    pub(super) fn connect(&self) -> mir_ipc::Result<Client> {
        let client = match self {
            Self::Auto => auto_server::connect()?,
            Self::At(address) => Client::connect(address)?,
        };
        if client.build() != BUILD {
            return Err(Error::Protocol(format!("the daemon is version {}; expected {BUILD}", client.build())));
        }
        Ok(client)
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::At(address) => address.fmt(f),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}, or auto")]
pub(crate) struct ParseServerError(ParseAddressError);

impl FromStr for Server {
    type Err = ParseServerError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::At).map_err(ParseServerError) }
    }
}

/// The daemon is unreachable or incompatible.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DaemonError {
    #[error("cannot use the daemon: {0}")]
    Auto(Error),
    #[error("cannot use the daemon at {0}: {1}")]
    At(Address, Error),
}

impl DaemonError {
    pub(crate) fn new(server: &Server, source: Error) -> Self {
        match server {
            Server::Auto => Self::Auto(source),
            Server::At(address) => Self::At(address.clone(), source),
        }
    }

    pub(crate) fn to_diagnostic(&self, input_name: &str) -> String {
        format!("{input_name}: error: {self}")
    }

    pub(crate) fn to_fallback_warning(&self) -> String {
        format!("mirctl: warning: {self}; working without it\n")
    }
}
