//! The listening socket, and the TLS handshake that authenticates a remote client.

use std::collections::BTreeMap;
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use mir_ipc::Address;
use mir_ipc::transport::tls::{self, Authenticated, Endpoint, UnauthenticatedPeer};
use mir_ipc::transport::{Credentials, Socket, unix};

use super::{Server, http};
use crate::lock;

/// Above this limit, the oldest handshake is dropped. Unauthenticated peers use no client slots, so they cannot starve
/// clients.
const MAX_CONCURRENT_HANDSHAKES: usize = 1024;

#[derive(Debug)]
pub(super) enum Listener {
    Unix(unix::Listener),
    Tls(tls::Listener),
}

/// Connections that are in the TLS handshake or are serving an HTTP request.
#[derive(Debug, Default)]
pub(super) struct HandshakeState {
    sockets_by_id: Mutex<BTreeMap<u64, Socket>>,
    pub(super) failure_count: AtomicU64,
}

impl Listener {
    /// Also returns the bound address, including the assigned port if port 0 was requested.
    pub(super) fn bind(address: &Address, credentials: Option<&Path>) -> io::Result<(Self, Address)> {
        match address {
            Address::Unix(path) => Ok((Self::Unix(unix::Listener::bind(path)?), address.clone())),
            Address::Tls(endpoint) => {
                let make_missing_error = || {
                    io::Error::other("a tls: address needs --credentials; create the file with `mirctl credentials`")
                };
                let listener =
                    tls::Listener::bind(endpoint, &Credentials::read(credentials.ok_or_else(make_missing_error)?)?)?;
                let bound_endpoint = Endpoint { port: listener.local_address()?.port(), ..endpoint.clone() };
                Ok((Self::Tls(listener), Address::Tls(bound_endpoint)))
            }
        }
    }

    /// Fails with `WouldBlock` if no connection is pending.
    pub(super) fn accept(&self, server: &Arc<Server>, client_id: u64) -> io::Result<()> {
        match self {
            Self::Unix(listener) => server.start_client(client_id, listener.accept()?),
            Self::Tls(listener) => start_handshake(server, client_id, listener.accept()?),
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match self {
            Self::Unix(listener) => listener.as_fd(),
            Self::Tls(listener) => listener.as_fd(),
        }
    }
}

fn start_handshake(server: &Arc<Server>, client_id: u64, peer: UnauthenticatedPeer) -> io::Result<()> {
    let mut sockets = lock(&server.handshakes.sockets_by_id);
    if sockets.len() >= MAX_CONCURRENT_HANDSHAKES
        && let Some((_, oldest_socket)) = sockets.pop_first()
    {
        oldest_socket.shut_down(Shutdown::Both);
    }
    let (server, socket, address) = (Arc::clone(server), peer.socket.clone(), peer.address);
    thread::Builder::new().name("handshake".into()).spawn(move || {
        match peer.authenticate() {
            Ok(Authenticated::Client(connection)) => {
                if let Err(error) = server.start_client(client_id, connection) {
                    tracing::warn!(%error, "rejected a client connection");
                }
            }
            Ok(Authenticated::Http(connection)) => {
                if let Err(error) = http::serve_request(&server, connection) {
                    tracing::debug!(%error, %address, "dropped an HTTP request");
                }
            }
            Err(error) => {
                // Unauthenticated peers can cause handshake failures, so the warning is rate-limited.
                let failure_count = server.handshakes.failure_count.fetch_add(1, Ordering::Relaxed) + 1;
                if failure_count.is_power_of_two() {
                    tracing::warn!(%error, %address, failure_count, "a TLS handshake failed");
                } else {
                    tracing::debug!(%error, %address, failure_count, "a TLS handshake failed");
                }
            }
        }
        lock(&server.handshakes.sockets_by_id).remove(&client_id);
    })?;
    sockets.insert(client_id, socket);
    Ok(())
}
