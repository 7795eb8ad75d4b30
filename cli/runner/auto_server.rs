//! `--server auto`: one daemon for each user, started by whichever client first needs it.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use mir_ipc::{Address, Client};
use rustix::process::{Resource, getrlimit};

const IDLE_TIMEOUT_SECONDS: &str = "600";
const STARTUP_TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_RETRY_INTERVAL: Duration = Duration::from_millis(2);

pub(super) fn resolve_address() -> io::Result<Address> {
    get_socket_path().map(Address::Unix)
}

pub(super) fn connect() -> mir_ipc::Result<Client> {
    let socket = get_socket_path()?;
    let address = Address::Unix(socket.clone());
    let deadline = Instant::now() + STARTUP_TIMEOUT;
    let (mut start_lock, mut daemon) = (None, None::<Child>);
    loop {
        let has_exited = daemon.as_mut().is_some_and(|daemon| !matches!(daemon.try_wait(), Ok(None)));
        match address.connect() {
            Ok(connection) => return Client::from_connection(connection),
            Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Err(error)?,
            Err(_) if has_exited || Instant::now() > deadline => {
                let log_path = socket.with_extension("log");
                Err(io::Error::other(format!("the daemon did not start; see {}", log_path.display())))?;
            }
            // Only the holder of `start_lock` spawns a daemon, and only after another connection attempt fails.
            Err(_) if start_lock.is_some() && daemon.is_none() => daemon = Some(spawn_daemon(&socket)?),
            Err(_) if start_lock.is_none() => {
                let file = File::create(socket.with_extension("start"))?;
                start_lock = file.try_lock().is_ok().then_some(file);
            }
            Err(_) => {}
        }
        thread::sleep(CONNECT_RETRY_INTERVAL);
    }
}

/// The path hashes mirctl's build, so a client never connects to an incompatible daemon. It also hashes the resource
/// limits, which a daemon inherits, except for the stack limit, which make changes.
fn get_socket_path() -> io::Result<PathBuf> {
    let user_id = rustix::process::geteuid().as_raw();
    let runtime_directory =
        env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from).filter(|path| path.is_absolute() && path.is_dir());
    let directory =
        std::path::absolute(runtime_directory.unwrap_or_else(env::temp_dir).join(format!("mirctl-{user_id}")))?;
    DirBuilder::new().recursive(true).mode(0o700).create(&directory)?;
    let metadata = fs::symlink_metadata(&directory)?;
    if !metadata.is_dir() || metadata.uid() != user_id || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other(format!("{} is not private to this user", directory.display())));
    }
    let limits = [Resource::As, Resource::Cpu, Resource::Data, Resource::Fsize].map(|limit| getrlimit(limit).current);
    let mut hasher = DefaultHasher::new();
    (mir_driver::BUILD, limits).hash(&mut hasher);
    Ok(directory.join(format!("{:012x}.socket", hasher.finish() >> 16)))
}

fn spawn_daemon(socket: &Path) -> io::Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    command.arg0("mirctl").args(["serve", "--idle-timeout", IDLE_TIMEOUT_SECONDS, "--detached", "--listen"]);
    command.arg(Address::Unix(socket.into()).to_string());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(socket.with_extension("log"))?);
    // A build tool waits for every process that holds its pipes open, including those of make's job server.
    let inherited_descriptors: Vec<i32> = (fs::read_dir("/proc/self/fd")?.flatten())
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|&descriptor| descriptor > 2)
        .collect();
    let detach = move || {
        for &descriptor in &inherited_descriptors {
            // SAFETY: `fcntl` takes no pointers here, and returns an error for a descriptor that has since been closed.
            unsafe { libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) };
        }
        Ok(rustix::process::setsid().map(drop)?)
    };
    // SAFETY: `detach` makes only system calls that are safe between `fork` and `exec`, and allocates nothing.
    unsafe { command.pre_exec(detach) }.spawn()
}
