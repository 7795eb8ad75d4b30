//! A pool of connections that each carry one request at a time, and are replaced when they break.
//!
//! A load balancer distributes connections, not jobs. One connection per job in flight spreads a client's jobs over the
//! farm, and a reconnect reaches another daemon when the first has exited.

use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
use std::thread;
use std::time::Duration;

use crossbeam::queue::SegQueue;
use mir_ipc::{Client, Error, Job, Response, Result, Target};

use super::Server;

/// The delay before each connection attempt for one request. Attempts are few, since the job may be crashing daemons.
const CONNECT_DELAYS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(20), Duration::from_millis(300)];

#[derive(Debug, Default)]
pub(crate) struct ConnectionPool {
    idle_clients: SegQueue<Client>,
}

impl ConnectionPool {
    /// Returns `None` if the job was cancelled.
    pub(crate) fn run_job(
        &self,
        server: &Server,
        job: &Job<'_>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Option<Result<Response>> {
        // An input without a triple defaults to the client's host, not the daemon's.
        let host_triple = mir_targets::Target::host_triple();
        let triple = job.target.triple.or(server.is_remote().then_some(&host_triple));
        let job = Job { target: Target { triple, ..job.target }, ..job.clone() };
        self.send_request(server, |client| {
            client.submit(&job).map_or_else(|error| Some(Err(error)), |pending| pending.wait_cancellable(is_cancelled))
        })
    }

    /// Calls `send` on an idle or new connection, and retries after a disconnect. `send` returns `None` if cancelled.
    pub(super) fn send_request<R>(
        &self,
        server: &Server,
        send: impl Fn(&Client) -> Option<Result<R>>,
    ) -> Option<Result<R>> {
        let new_clients = CONNECT_DELAYS.into_iter().map(|delay| {
            thread::sleep(delay);
            server.connect()
        });
        let send_and_release = |client| {
            let result = send(&client);
            if !matches!(result, Some(Err(_))) {
                self.idle_clients.push(client);
            }
            result
        };
        let mut result = None;
        for client in self.idle_clients.pop().map(Ok).into_iter().chain(new_clients) {
            result = client.map_or_else(|error| Some(Err(error)), send_and_release);
            match &result {
                Some(Err(error)) if is_disconnect(error) => tracing::debug!(%error, "lost the connection to a daemon"),
                _ => break,
            }
        }
        result
    }
}

/// Other errors, such as a rejected certificate or a refused connection, would recur on a retry.
fn is_disconnect(error: &Error) -> bool {
    let Error::Io(error) = error else { return false };
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}
