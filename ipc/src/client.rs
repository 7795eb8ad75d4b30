//! A connection to a daemon that multiplexes concurrent jobs.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::Shutdown;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, thread};

use crossbeam::channel::{self, Receiver, Sender};

use crate::transport::{Connection, Reader, Socket, Writer};
use crate::wire::{self, Greeting, Header, Reply, Request};
use crate::{Address, Error, Job, Outcome, Result, Status, lock};

/// A daemon sends a frame at least once per second, so no frame within this timeout means it is unresponsive.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);

const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Any number of threads can share a client. Dropping it cancels its pending jobs.
///
/// Nothing is retried. Jobs have no side effects, so after an [`Error`] it is safe to send them again.
pub struct Client {
    writer: Mutex<Writer>,
    socket: Socket,
    greeting: Greeting,
    next_id: AtomicU64,
    reply_channels: Arc<Mutex<ReplyChannels>>,
}

/// The reply channel of each pending request, by request id, or the error that closed the connection.
type ReplyChannels = std::result::Result<HashMap<u64, Sender<Vec<u8>>>, Arc<Error>>;

impl Client {
    pub fn connect(address: &Address) -> Result<Self> {
        Self::from_connection(address.connect()?)
    }

    /// Performs the protocol handshake on `connection`.
    pub fn from_connection(connection: Connection) -> Result<Self> {
        let Connection { mut reader, mut writer, socket } = connection;
        socket.set_read_timeout(HEARTBEAT_TIMEOUT)?;
        wire::write_preamble(&mut writer)?;
        writer.flush()?;
        wire::read_preamble(&mut reader)?;
        let greeting = wire::decode(&Header::read(&mut reader)?.read_body(&mut reader)?)?;

        let reply_channels = Arc::new(Mutex::new(Ok(HashMap::new())));
        let thread_state = (Arc::clone(&reply_channels), socket.clone());
        thread::Builder::new().name("mirctl replies".into()).spawn(move || {
            let (reply_channels, socket) = thread_state;
            let Err(error) = dispatch_replies(&mut reader, &reply_channels);
            *lock(&reply_channels) = Err(Arc::new(error));
            // Unblocks any thread that is blocked in a write.
            socket.shut_down(Shutdown::Both);
        })?;
        let next_id = AtomicU64::new(wire::UNSOLICITED_ID + 1);
        Ok(Self { writer: Mutex::new(writer), socket, greeting, next_id, reply_channels })
    }

    /// Identifies the daemon's build of mirctl.
    pub fn build(&self) -> &str {
        &self.greeting.build
    }

    /// The maximum number of jobs that the daemon runs concurrently.
    pub fn worker_count(&self) -> usize {
        self.greeting.worker_count
    }

    /// Sends `job`, and returns without waiting for it to run. It blocks while the daemon's queue is full.
    pub fn submit(&self, job: &Job<'_>) -> Result<PendingJob<'_>> {
        let (request, max_frame_bytes) = (Request::Run(job.clone()), self.greeting.max_frame_bytes);
        if wire::encoded_len(&request) > max_frame_bytes {
            return Err(Error::Declined(format!(
                "the request exceeds the frame size limit of {max_frame_bytes} bytes"
            )));
        }
        self.start_request(&request)
    }

    pub fn get_status(&self) -> Result<Status> {
        match wire::decode(&self.start_request(&Request::Status)?.wait()?.0)? {
            Reply::Status(status) => Ok(status),
            _ => Err(Error::unexpected_reply()),
        }
    }

    /// Requests shutdown, and waits until the daemon has finished its queued and running jobs.
    pub fn stop(&self) -> Result<()> {
        match wire::decode(&self.start_request(&Request::Stop)?.wait()?.0)? {
            Reply::Stopped => Ok(()),
            Reply::Declined(reason) => Err(Error::Declined(reason.into())),
            _ => Err(Error::unexpected_reply()),
        }
    }

    /// Adds one to [`Status::not_cacheable`] for a compile that is not submitted because of the llc flag `flag_name`.
    pub fn report_bypass(&self, flag_name: &str) -> Result<()> {
        match wire::decode(&self.start_request(&Request::ReportBypass { flag_name })?.wait()?.0)? {
            Reply::BypassRecorded => Ok(()),
            _ => Err(Error::unexpected_reply()),
        }
    }

    fn start_request(&self, request: &Request<'_>) -> Result<PendingJob<'_>> {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, reply) = channel::bounded(1);
        lock(&self.reply_channels).as_mut().map_err(|cause| make_aborted_error(cause))?.insert(id, sender);
        let pending_job = PendingJob { client: self, id, reply };
        self.send_frame(id, request)?;
        Ok(pending_job)
    }

    fn send_frame(&self, id: u64, request: &Request<'_>) -> Result<()> {
        let mut writer = lock(&self.writer);
        wire::write_message(&mut *writer, id, request)?;
        Ok(writer.flush()?)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.socket.shut_down(Shutdown::Both);
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("greeting", &self.greeting).finish_non_exhaustive()
    }
}

/// A submitted job. Dropping it cancels the job.
#[derive(Debug)]
#[must_use = "dropping a pending job cancels it"]
pub struct PendingJob<'c> {
    client: &'c Client,
    id: u64,
    reply: Receiver<Vec<u8>>,
}

impl PendingJob<'_> {
    pub fn wait(self) -> Result<Response> {
        let body = self.reply.recv();
        body.map(Response).map_err(|_| match &*lock(&self.client.reply_channels) {
            Err(cause) => make_aborted_error(cause),
            Ok(_) => io::Error::from(io::ErrorKind::ConnectionAborted).into(),
        })
    }

    /// Like `wait`, but cancels the job and returns `None` once `is_cancelled` returns true.
    pub fn wait_cancellable(self, is_cancelled: impl Fn() -> bool) -> Option<Result<Response>> {
        let mut select = channel::Select::new();
        select.recv(&self.reply);
        while select.ready_timeout(CANCEL_POLL_INTERVAL).is_err() {
            if is_cancelled() {
                return None;
            }
        }
        Some(self.wait())
    }
}

impl Drop for PendingJob<'_> {
    fn drop(&mut self) {
        if take_reply_sender(&self.client.reply_channels, self.id).is_some() {
            // If the send fails, the connection is closed, which also cancels the job.
            let _ = self.client.send_frame(self.id, &Request::Cancel);
        }
    }
}

/// A daemon's reply to a job.
#[derive(Debug)]
pub struct Response(Vec<u8>);

impl Response {
    /// Decodes the reply. `job` must be the submitted job: the reply refers to ranges of its first input.
    pub fn outcome<'a>(&'a self, job: &Job<'a>) -> Result<Outcome<'a>> {
        wire::decode_outcome(&self.0, job)
    }
}

/// Reads replies even while no thread awaits a reply, so that a client blocked in a write never stalls the daemon.
fn dispatch_replies(reader: &mut Reader, reply_channels: &Mutex<ReplyChannels>) -> Result<std::convert::Infallible> {
    loop {
        let header = Header::read(reader)?;
        let body = header.read_body(reader)?;
        if let Some(sender) = take_reply_sender(reply_channels, header.id) {
            let _ = sender.send(body);
        }
    }
}

fn take_reply_sender(reply_channels: &Mutex<ReplyChannels>, id: u64) -> Option<Sender<Vec<u8>>> {
    lock(reply_channels).as_mut().ok()?.remove(&id)
}

fn make_aborted_error(cause: &Arc<Error>) -> Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, Arc::clone(cause)).into()
}
