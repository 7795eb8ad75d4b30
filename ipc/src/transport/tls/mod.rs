//! Mutually authenticated TLS 1.3 over TCP.

mod handshake;
mod split;

use std::fmt;
use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, BorrowedFd};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use rustls::{ClientConnection, ServerConfig, ServerConnection};

use super::credentials::ALPN_PROTOCOL;
use super::{BACKLOG, Connection, Credentials, ParseAddressError, Socket};
use handshake::{DeadlineStream, complete_handshake};
use split::split_session;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The maximum input to discard after a failed handshake, so that the peer receives the TLS alert.
const MAX_DRAIN_BYTES: u64 = 64 << 10;

/// `HOST:PORT`, with an IPv6 address in brackets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl FromStr for Endpoint {
    type Err = ParseAddressError;

    fn from_str(text: &str) -> Result<Self, ParseAddressError> {
        let (host, port) = text.rsplit_once(':').ok_or(ParseAddressError)?;
        let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
        ServerName::try_from(host).or(Err(ParseAddressError))?;
        Ok(Self { host: host.into(), port: port.parse().or(Err(ParseAddressError))? })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

/// The daemon's certificate must be valid for `endpoint.host`.
pub fn connect(endpoint: &Endpoint, credentials: &Credentials) -> io::Result<Connection> {
    let server_name = ServerName::try_from(endpoint.host.clone()).map_err(io::Error::other)?;
    let session = ClientConnection::new(credentials.build_client_config()?, server_name).map_err(io::Error::other)?;
    let mut stream = Err(io::Error::other("the host name resolved to no address"));
    for address in (endpoint.host.as_str(), endpoint.port).to_socket_addrs()? {
        stream = stream.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let stream = stream?;
    let mut session = session.into();
    complete_handshake(&mut session, &mut DeadlineStream::for_handshake(&stream)?)?;
    split_session(session, stream)
}

#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    config: Arc<ServerConfig>,
}

impl Listener {
    pub fn bind(endpoint: &Endpoint, credentials: &Credentials) -> io::Result<Self> {
        let config = credentials.build_server_config()?;
        let socket = TcpListener::bind((endpoint.host.as_str(), endpoint.port))?;
        rustix::net::listen(&socket, BACKLOG)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, config })
    }

    /// The bound address, including the assigned port if port 0 was requested.
    pub fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Fails with `WouldBlock` if no connection is pending. It reads nothing, so no peer can block it.
    pub fn accept(&self) -> io::Result<UnauthenticatedPeer> {
        let (stream, address) = self.socket.accept()?;
        let socket = Socket(Arc::new(stream.try_clone()?.into()));
        Ok(UnauthenticatedPeer { address, socket, stream, config: Arc::clone(&self.config) })
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

/// An accepted TCP connection before its TLS handshake.
#[derive(Debug)]
pub struct UnauthenticatedPeer {
    pub address: SocketAddr,
    pub socket: Socket,
    stream: TcpStream,
    config: Arc<ServerConfig>,
}

/// A connection whose client certificate has been verified.
#[derive(Debug)]
pub enum Authenticated {
    Client(Connection),
    /// A health check or a scrape of the metrics.
    Http(Connection),
}

impl UnauthenticatedPeer {
    pub fn authenticate(self) -> io::Result<Authenticated> {
        let mut session = ServerConnection::new(self.config).map_err(io::Error::other)?.into();
        let mut stream = DeadlineStream::for_handshake(&self.stream)?;
        if let Err(error) = complete_handshake(&mut session, &mut stream) {
            // Closing with unread input would reset the connection, and the peer could miss the TLS alert.
            let _ = self.stream.shutdown(Shutdown::Write);
            let _ = io::copy(&mut stream.take(MAX_DRAIN_BYTES), &mut io::sink());
            return Err(error);
        }
        let wrap_connection =
            if session.alpn_protocol() == Some(ALPN_PROTOCOL) { Authenticated::Client } else { Authenticated::Http };
        split_session(session, self.stream).map(wrap_connection)
    }
}
