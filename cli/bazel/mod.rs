//! A multiplexed persistent worker for Bazel.
//!
//! Each request runs on its own thread and gets exactly one response, after which its files are not modified. An IR
//! compile goes to the daemon over a pooled connection. Any other request runs `mirctl llc` in a child process, which
//! has its own working directory and output streams, and can be killed.

mod protocol;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use mir_ipc::Error;
use mir_toolchain::process::{create_memory_file, read_contents, to_exit_code};
use rustix::process::{Pid, Signal};

use crate::llc::compile_in_directory;
use crate::runner::{ConnectionPool, DaemonError, Runner, Server};
use crate::summary::JobSummary;
pub(crate) use protocol::Encoding;
use protocol::{WorkRequest, WorkResponse};

/// How long requests bypass the daemon after a connection error.
const RECONNECT_DELAY: Duration = Duration::from_secs(10);

/// The interval between checks for process exit and for cancellation.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The running executable, even if Bazel has since replaced its file.
const CURRENT_EXECUTABLE: &str = "/proc/self/exe";

struct Worker<'r> {
    runner: &'r Runner,
    encoding: Encoding,
    response_stream: Mutex<File>,
    /// The cancellation flag of each pending request, by request id.
    cancel_flags: Mutex<HashMap<i32, Arc<AtomicBool>>>,
    connections: ConnectionPool,
    last_daemon_error_time: Mutex<Option<Instant>>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum WorkerError {
    #[error("cannot redirect standard output: {0}")]
    Redirect(io::Error),
    #[error("invalid work request: {0}")]
    InvalidRequest(io::Error),
}

/// Returns when standard input is closed and every request has a response.
pub(crate) fn run_worker(runner: &Runner, encoding: Encoding) -> Result<(), WorkerError> {
    let response_stream = redirect_stdout().map_err(WorkerError::Redirect)?.into();
    let (cancel_flags, connections, last_daemon_error_time) = Default::default();
    let worker = &Worker { runner, encoding, response_stream, cancel_flags, connections, last_daemon_error_time };
    let mut input = io::stdin().lock();
    thread::scope(|scope| {
        while let Some(request) = encoding.read_request(&mut input).map_err(WorkerError::InvalidRequest)? {
            let id = request.request_id;
            if request.cancel {
                // If the response has been sent, Bazel expects no response to the cancellation.
                lock(&worker.cancel_flags).get(&id).inspect(|pending_flag| pending_flag.store(true, Ordering::Relaxed));
                continue;
            }
            let cancel_flag = Arc::clone(lock(&worker.cancel_flags).entry(id).insert_entry(Arc::default()).get());
            let handle_request = move || {
                let run_request =
                    AssertUnwindSafe(|| worker.run_request(&request, &|| cancel_flag.load(Ordering::Relaxed)));
                worker.send_response(
                    id,
                    panic::catch_unwind(run_request).unwrap_or_else(|_| summarize_error("internal error")),
                );
            };
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, handle_request) {
                worker.send_response(id, summarize_error(error));
            }
        }
        Ok(())
    })
}

/// Returns the original standard output, and redirects all other output to standard error, which Bazel logs.
fn redirect_stdout() -> io::Result<File> {
    let response_stream = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok(response_stream.into())
}

impl Worker<'_> {
    /// Returns `None` if the request was cancelled.
    fn run_request(&self, request: &WorkRequest, is_cancelled: &dyn Fn() -> bool) -> Option<JobSummary> {
        let arguments: Vec<_> = request.arguments.iter().map(OsString::from).collect();
        let directory = Path::new(".").join(&request.sandbox_dir);
        let allows_fallback = self.runner.allows_fallback();
        let is_backing_off =
            allows_fallback && lock(&self.last_daemon_error_time).is_some_and(|time| time.elapsed() < RECONNECT_DELAY);
        // Cleared once the daemon has seen the job, so that the child process does not submit it again.
        let mut server = self.runner.server().filter(|_| !is_backing_off);
        let mut warning = String::new();

        if let Some(daemon) = server {
            let summary = compile_in_directory(&arguments, &directory, daemon, |job, on_outcome| {
                let result = self.connections.run_job(daemon, job, is_cancelled)?;
                // With `--no-fallback`, the child process retries and reports the error.
                server.take_if(|_| result.is_ok() || allows_fallback)?;
                match result {
                    Ok(response) => on_outcome(response.outcome(job).ok()?),
                    Err(Error::Declined(_)) => None,
                    Err(error) => {
                        *lock(&self.last_daemon_error_time) = Some(Instant::now());
                        warning = DaemonError::new(daemon, error).to_fallback_warning();
                        None
                    }
                }
            });
            if summary.is_some() || is_cancelled() {
                return summary;
            }
        }
        let mut summary =
            self.run_child_process(&arguments, &directory, server, is_cancelled).unwrap_or_else(summarize_error)?;
        summary.messages.splice(..0, warning.bytes());
        Some(summary)
    }

    fn run_child_process(
        &self,
        arguments: &[OsString],
        directory: &Path,
        server: Option<&Server>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> io::Result<Option<JobSummary>> {
        let log = create_memory_file(&[])?;
        let mut command = Command::new(CURRENT_EXECUTABLE);
        command.arg0("mirctl").env("MIRCTL_SERVER", server.map(Server::to_string).unwrap_or_default());
        command.args((!self.runner.allows_fallback()).then_some("--no-fallback")).arg("llc").args(arguments);
        command.current_dir(directory).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut process = command.process_group(0).spawn()?;
        loop {
            if let Some(status) = process.try_wait()? {
                let summary = JobSummary::from_status(to_exit_code(status));
                return Ok(Some(JobSummary { messages: read_contents(&log)?, ..summary }));
            }
            if is_cancelled() {
                let _ = rustix::process::kill_process_group(Pid::from_child(&process), Signal::KILL);
                return process.wait().map(|_| None);
            }
            thread::sleep(POLL_INTERVAL);
        }
    }

    fn send_response(&self, request_id: i32, summary: Option<JobSummary>) {
        let (was_cancelled, JobSummary { status, messages, .. }) = (summary.is_none(), summary.unwrap_or_default());
        let output = String::from_utf8_lossy(&messages).into();
        let response = WorkResponse { exit_code: status.into(), output, request_id, was_cancelled };
        // Bazel may use the id again as soon as it has the response.
        lock(&self.cancel_flags).remove(&request_id);
        // A write fails only if Bazel has exited, which also closes standard input.
        let _ = lock(&self.response_stream).write_all(&self.encoding.encode_response(&response));
    }
}

fn summarize_error(cause: impl std::fmt::Display) -> Option<JobSummary> {
    Some(JobSummary::from_error(format_args!("mirctl: error: cannot run the request: {cause}")))
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
