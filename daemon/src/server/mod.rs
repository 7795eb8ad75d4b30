//! Accepts clients until shutdown or the idle timeout, then drains the remaining jobs.

mod budget;
mod connection;
mod http;
mod listener;
mod metrics;
mod min_rate;
mod peer;
mod prometheus;
mod queue;
mod request;
mod scheduler;

use std::collections::HashMap;
use std::io::{self, ErrorKind, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{process, thread};

use mir_driver::{BUILD, STACK_BYTES};
use mir_ipc::transport::{Connection, Socket};
use mir_ipc::{Address, Status, wire};
use mir_toolchain::Llc;
use mir_toolchain::process::Limits;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Resource, Rlimit};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

use crate::cache::{Cache, SharedCache};
use crate::executor::Executor;
use crate::lock;
use crate::process::Isolation;
use budget::Budget;
use listener::{HandshakeState, Listener};
use scheduler::Scheduler;

/// The limit on the inputs of all queued and running jobs.
const INPUT_BUDGET_BYTES: usize = 1 << 30;

/// The limit on the unsent replies of all clients.
const REPLY_BUDGET_BYTES: usize = 1 << 30;

/// Further connections are rejected, and those clients run their jobs locally.
const MAX_CLIENTS: usize = 4096;

/// How long a draining daemon waits for clients to read their last replies.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

const DRAIN_POLL_INTERVAL: Duration = Duration::from_millis(2);
const IDLE_POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 500_000_000 };

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: Address,
    /// The credentials file. Required for a `tls:` address.
    pub credentials: Option<PathBuf>,
    pub shared_cache: Option<SharedCache>,
    pub workers: usize,
    pub memory_cache_bytes: u64,
    pub cache_directory: Option<PathBuf>,
    pub disk_cache_bytes: u64,
    /// The daemon's own llc programs. The first serves a client that has no llc and names no version.
    pub llcs: Vec<Llc>,
    /// Applies to llc, and on a remote daemon also to mirctl's own tasks.
    pub job_limits: Limits,
    /// Exit after this long without a job.
    pub idle_timeout: Option<Duration>,
}

#[derive(Debug)]
struct Server {
    scheduler: Scheduler,
    input_budget: Arc<Budget>,
    reply_budget: Arc<Budget>,
    clients: Mutex<HashMap<u64, Socket>>,
    /// Writing a byte to this socket stops the accept loop. The signal handlers also write to it.
    stop_sender: UnixStream,
    is_draining: AtomicBool,
    /// Whether the daemon listens on the network, where clients are less trusted than its own user.
    is_remote: bool,
    handshakes: HandshakeState,
}

/// Serves until SIGTERM, SIGINT, a request to stop or the idle timeout. The process should then exit.
pub fn serve(config: Config) -> io::Result<()> {
    let (stop_sender, stop_receiver) = UnixStream::pair()?;
    configure_signals_and_limits(&stop_sender)?;
    let (listener, address) = Listener::bind(&config.listen, config.credentials.as_deref())?;
    let is_remote = address.is_remote();
    let llc = Vec::from_iter(config.llcs.iter().map(|llc| llc.path().to_string_lossy())).join(",");
    tracing::info!(%address, build = BUILD, workers = config.workers, %llc, "listening");

    let cache = Cache::new(config.memory_cache_bytes, config.cache_directory.as_deref(), config.disk_cache_bytes);
    let isolation = if is_remote { Isolation::Process } else { Isolation::None };
    let executor = Executor::new(config.llcs, isolation, config.job_limits);
    let server = Arc::new(Server {
        scheduler: Scheduler::new(config.workers, cache.with_shared_tier(config.shared_cache.as_ref()), executor),
        input_budget: Budget::new(INPUT_BUDGET_BYTES),
        reply_budget: Budget::new(REPLY_BUDGET_BYTES),
        clients: Mutex::default(),
        stop_sender,
        is_draining: AtomicBool::new(false),
        is_remote,
        handshakes: HandshakeState::default(),
    });
    for _ in 0..config.workers {
        let server = Arc::clone(&server);
        thread::Builder::new()
            .name("worker".into())
            .stack_size(STACK_BYTES)
            .spawn(move || server.scheduler.run_worker_loop())?;
    }

    server.accept_clients(&listener, &stop_receiver, config.idle_timeout);
    // Releases the address before draining, so that a new daemon can bind it immediately.
    drop(listener);
    server.drain();
    server.scheduler.cache.flush();
    Ok(())
}

fn configure_signals_and_limits(stop_sender: &UnixStream) -> io::Result<()> {
    for signal in [SIGTERM, SIGINT] {
        signal_hook::low_level::pipe::register(signal, stop_sender.try_clone()?)?;
    }
    // With SIGXFSZ handled, a cache write that exceeds `RLIMIT_FSIZE` fails instead of killing the process.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    // The default soft limit is 1024 file descriptors, and each client uses three.
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    let _ = rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    Ok(())
}

impl Server {
    fn accept_clients(
        self: &Arc<Self>,
        listener: &Listener,
        stop_receiver: &UnixStream,
        idle_timeout: Option<Duration>,
    ) {
        for client_id in 0.. {
            let mut events = [PollFd::new(listener, PollFlags::IN), PollFd::new(stop_receiver, PollFlags::IN)];
            let _ = rustix::event::poll(&mut events, Some(&IDLE_POLL_INTERVAL));
            if !events[1].revents().is_empty() {
                return tracing::info!("stopping");
            }
            match listener.accept(self, client_id) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if idle_timeout
                        .zip(self.scheduler.metrics.idle_time())
                        .is_some_and(|(limit, idle_time)| idle_time >= limit)
                    {
                        return tracing::info!("stopping after the idle timeout");
                    }
                }
                Err(error) => {
                    tracing::warn!(%error, "rejected a client connection");
                    // When file descriptors are exhausted, the connection stays in the backlog and `poll` would
                    // busy-loop.
                    thread::sleep(Duration::from_millis(20));
                }
            }
        }
    }

    fn start_client(self: &Arc<Self>, client_id: u64, connection: Connection) -> io::Result<()> {
        let mut clients = lock(&self.clients);
        if self.is_draining() {
            return Err(io::Error::other("the daemon is stopping"));
        }
        if clients.len() >= MAX_CLIENTS {
            return Err(io::Error::other(format!("the limit of {MAX_CLIENTS} clients is reached")));
        }
        let (server, socket) = (Arc::clone(self), connection.socket.clone());
        thread::Builder::new().name("client".into()).spawn(move || {
            let _span = tracing::debug_span!("client", id = client_id).entered();
            if let Err(error) = connection::serve_client(&server, connection) {
                tracing::debug!(%error, "closed the client connection");
            }
            lock(&server.clients).remove(&client_id);
        })?;
        clients.insert(client_id, socket);
        Ok(())
    }

    /// Requests that were already sent are still served. Further writes by clients fail.
    fn drain(&self) {
        self.is_draining.store(true, Ordering::SeqCst);
        lock(&self.clients).values().for_each(|socket| socket.shut_down(Shutdown::Read));
        let mut last_active_time = Instant::now();
        while !lock(&self.clients).is_empty() && last_active_time.elapsed() < DRAIN_TIMEOUT {
            thread::sleep(DRAIN_POLL_INTERVAL);
            if self.scheduler.metrics.idle_time().is_none() {
                last_active_time = Instant::now();
            }
        }
    }

    fn max_frame_bytes(&self) -> usize {
        if self.is_remote { wire::MAX_REMOTE_FRAME_BYTES } else { wire::MAX_FRAME_BYTES }
    }

    fn is_draining(&self) -> bool {
        self.is_draining.load(Ordering::SeqCst)
    }

    /// Returns when the address is released and all jobs have finished.
    fn stop(&self) {
        let _ = (&self.stop_sender).write(&[0]);
        while !self.is_draining() || self.scheduler.metrics.idle_time().is_none() {
            thread::sleep(DRAIN_POLL_INTERVAL);
        }
    }

    fn get_status(&self) -> Status {
        let client_count = lock(&self.clients).len() as u64;
        let handshakes_failed = self.handshakes.failure_count.load(Ordering::Relaxed);
        Status { pid: process::id(), clients: client_count, handshakes_failed, ..self.scheduler.get_status() }
    }
}
