//! Runs a job on the configured daemon if it is reachable, and otherwise in this process.

mod auto_server;
mod connection_pool;
mod server;

use std::env;
use std::num::NonZero;
use std::sync::OnceLock;

use mir_driver::Resources;
use mir_ipc::{Address, Client, Error, Job, Outcome, PendingJob};

use crate::console::write_stderr;
use crate::error::CommandError;
pub(crate) use connection_pool::ConnectionPool;
pub(crate) use server::{DaemonError, Server};

/// The number of concurrent jobs that a batch sends to a remote daemon. A load balancer hides the actual worker count.
const REMOTE_JOB_COUNT: usize = 32;

#[derive(Debug)]
pub(crate) struct Runner {
    server: Option<Server>,
    allows_fallback: bool,
    /// The connection to a local daemon, opened on first use.
    local_client: OnceLock<Option<Client>>,
    remote_clients: ConnectionPool,
    /// Once this is set, the daemon is no longer used.
    daemon_error: OnceLock<DaemonError>,
}

impl Runner {
    /// `server` defaults to `MIRCTL_SERVER`.
    pub(crate) fn new(server: Option<Server>, allows_fallback: bool) -> Result<Self, CommandError> {
        let server = match env::var("MIRCTL_SERVER") {
            Ok(text) if server.is_none() && !text.is_empty() => Some(
                text.parse()
                    .map_err(|error| CommandError::usage(format!("invalid MIRCTL_SERVER `{text}`: {error}")))?,
            ),
            _ => server,
        };
        let (local_client, remote_clients, daemon_error) = Default::default();
        Ok(Self { server, allows_fallback, local_client, remote_clients, daemon_error })
    }

    pub(crate) fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }

    pub(crate) fn allows_fallback(&self) -> bool {
        self.allows_fallback
    }

    /// The error with which all further jobs fail under `--no-fallback`.
    pub(crate) fn fatal_error(&self) -> Option<&DaemonError> {
        self.daemon_error.get().filter(|_| !self.allows_fallback)
    }

    /// Returns the address that `serve`, `status` and `stop` use.
    pub(crate) fn resolve_address(&self) -> Result<Address, CommandError> {
        match &self.server {
            Some(Server::At(address)) => Ok(address.clone()),
            Some(Server::Auto) | None => auto_server::resolve_address().map_err(CommandError::new),
        }
    }

    /// Sends a control request. Accepts a daemon of any build, and never starts one.
    pub(crate) fn query_daemon<R>(&self, send: impl FnOnce(&Client) -> mir_ipc::Result<R>) -> Result<R, CommandError> {
        let address = self.resolve_address()?;
        Client::connect(&address).and_then(|client| send(&client)).map_err(|error| match error {
            Error::Declined(reason) => {
                CommandError::new(format!("the daemon at {address} rejected the request: {reason}"))
            }
            _ => CommandError::new(format!("no daemon responds at {address}: {error}")),
        })
    }

    /// Returns a thread count that saturates the daemon's workers while other threads do file I/O.
    pub(crate) fn choose_batch_threads(&self, file_count: usize) -> Option<NonZero<usize>> {
        let server = self.server.as_ref().filter(|_| file_count > 1)?;
        NonZero::new(if server.is_remote() {
            REMOTE_JOB_COUNT
        } else {
            (3 * self.get_local_client(server)?.worker_count()).div_ceil(2)
        })
    }

    /// Runs `job` and passes its outcome to `on_outcome`. `thread_count` applies if the job runs in this process.
    pub(crate) fn run_job<R>(
        &self,
        job: &Job<'_>,
        thread_count: usize,
        mut on_outcome: impl FnMut(Outcome<'_>) -> R,
    ) -> R {
        self.run_on_daemon(job, &mut on_outcome)
            .unwrap_or_else(|| mir_driver::run_job(job, Resources { threads: thread_count }, on_outcome))
    }

    /// Returns `None` if the caller must run `job` locally.
    pub(crate) fn run_on_daemon<R>(&self, job: &Job<'_>, on_outcome: impl FnOnce(Outcome<'_>) -> R) -> Option<R> {
        if let Some(server) = self.get_active_server() {
            let result = if server.is_remote() {
                self.remote_clients.run_job(server, job, &|| false)
            } else {
                self.get_local_client(server).map(|client| client.submit(job).and_then(PendingJob::wait))
            };
            let error = match result {
                Some(Ok(response)) => match response.outcome(job) {
                    Ok(outcome) => return Some(on_outcome(outcome)),
                    Err(error) => Some(error),
                },
                other => other.and_then(Result::err),
            };
            match error {
                Some(Error::Declined(reason)) => {
                    tracing::debug!(reason, "the daemon declined the job");
                    return None;
                }
                Some(error) => self.disable_daemon(server, error),
                None => {}
            }
        }
        let error = self.fatal_error()?;
        let name = job.inputs.first().map_or("mirctl", |input| input.name);
        Some(on_outcome(Outcome::failure(&format!("{}\n", error.to_diagnostic(name)))))
    }

    /// Notifies the daemon that a compile bypassed it because of the llc flag `flag_name`, for its statistics.
    pub(crate) fn report_bypass(&self, flag_name: &str) -> Result<(), &DaemonError> {
        if let Some(server) = self.get_active_server() {
            let send_bypass_report = |client: &Client| Some(client.report_bypass(flag_name));
            let result = if server.is_remote() {
                self.remote_clients.send_request(server, send_bypass_report)
            } else {
                self.get_local_client(server).and_then(send_bypass_report)
            };
            if let Some(Err(error)) = result {
                self.disable_daemon(server, error);
            }
        }
        self.fatal_error().map_or(Ok(()), Err)
    }

    fn get_active_server(&self) -> Option<&Server> {
        self.server.as_ref().filter(|_| self.daemon_error.get().is_none())
    }

    fn get_local_client(&self, server: &Server) -> Option<&Client> {
        self.local_client
            .get_or_init(|| server.connect().map_err(|error| self.disable_daemon(server, error)).ok())
            .as_ref()
    }

    /// Only the first `source` is recorded and printed.
    fn disable_daemon(&self, server: &Server, source: Error) {
        let error = DaemonError::new(server, source);
        let warning = error.to_fallback_warning();
        if self.daemon_error.set(error).is_ok() && self.allows_fallback {
            write_stderr(warning);
        }
    }
}
