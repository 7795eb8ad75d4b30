//! Unix sockets restricted to their owner.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::net::sockopt::{self, Timeout};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use super::{BACKLOG, Connection, Reader, Socket, Writer};

/// Bounds the wait on a full listen backlog, which a hung daemon never drains.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// If a daemon is killed between `fork` and `exec`, its child briefly keeps the lock and the socket open.
const BIND_RETRY_TIMEOUT: Duration = Duration::from_secs(1);

/// Fits a typical input in one write. The kernel may grant less.
const SEND_BUFFER_BYTES: usize = 4 << 20;

pub(super) fn connect(path: &Path) -> io::Result<Connection> {
    let socket = create_socket()?;
    sockopt::set_socket_timeout(&socket, Timeout::Send, Some(CONNECT_TIMEOUT))?;
    rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?;
    sockopt::set_socket_timeout(&socket, Timeout::Send, None)?;
    open_connection(socket.into())
}

/// A listening socket. Its file is removed when it is dropped.
#[derive(Debug)]
pub struct Listener {
    socket: UnixListener,
    path: PathBuf,
    /// An exclusive lock on `PATH.lock`, so that only one of two concurrently starting daemons binds the path.
    _lock: File,
}

impl Listener {
    /// Binds `path`. Replaces a stale socket left by a killed daemon, but no other file.
    pub fn bind(path: &Path) -> io::Result<Self> {
        let start_time = Instant::now();
        loop {
            match Self::try_bind(path) {
                Err(error) if error.kind() == ErrorKind::AddrInUse && start_time.elapsed() < BIND_RETRY_TIMEOUT => {
                    thread::sleep(Duration::from_millis(10));
                }
                result => return result,
            }
        }
    }

    fn try_bind(path: &Path) -> io::Result<Self> {
        let address = SocketAddrUnix::new(path)?;
        let lock = File::options().append(true).create(true).mode(0o600).open(path.with_added_extension("lock"))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                io::Error::new(ErrorKind::AddrInUse, "a daemon is already listening on this socket")
            }
            TryLockError::Error(error) => error,
        })?;
        let is_socket = fs::symlink_metadata(path).is_ok_and(|metadata| metadata.file_type().is_socket());
        if is_socket && connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused) {
            fs::remove_file(path)?;
        }
        let socket = create_socket()?;
        rustix::net::bind(&socket, &address)?;
        // Connections are refused until `listen`, so other users cannot connect before the mode is set.
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        rustix::net::listen(&socket, BACKLOG)?;
        let socket = UnixListener::from(socket);
        socket.set_nonblocking(true)?;
        Ok(Self { socket, path: path.to_owned(), _lock: lock })
    }

    /// Fails with `WouldBlock` if no connection is pending.
    pub fn accept(&self) -> io::Result<Connection> {
        open_connection(self.socket.accept()?.0)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn create_socket() -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?)
}

/// Both endpoints check the peer's uid: another user's daemon could return arbitrary object code.
fn open_connection(stream: UnixStream) -> io::Result<Connection> {
    let peer = sockopt::socket_peercred(&stream)?.uid;
    if peer != rustix::process::geteuid() && !peer.is_root() {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the peer belongs to another user"));
    }
    sockopt::set_socket_send_buffer_size(&stream, SEND_BUFFER_BYTES)?;
    Ok(Connection {
        reader: Reader::new(Box::new(stream.try_clone()?)),
        writer: Writer::new(Box::new(stream.try_clone()?)),
        socket: Socket(Arc::new(stream.into())),
    })
}
