//! Serves one client. Each connection has its own reader and writer threads, so a misbehaving client blocks only
//! itself.

use std::io::{self, BufRead, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use crossbeam::channel::{Receiver, RecvTimeoutError};
use mir_driver::BUILD;
use mir_ipc::transport::{Connection, Reader, Writer};
use mir_ipc::wire::{self, Greeting, Header, Reply, Request};
use mir_ipc::{Error, Result};

use super::Server;
use super::budget::{Budget, Reservation};
use super::min_rate::MinRateStream;
use super::peer::{MAX_EXEMPT_BYTES, Peer, QueuedReply};
use super::queue::ClientQueue;
use super::request::RequestFrame;
use super::scheduler::JobRequest;
use crate::error::DeclineReason;
use crate::lock;

/// The timeout for a stalled handshake or frame. There is no timeout between frames.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// The flow-control window: the limits on one client's outstanding requests.
const WINDOW_BYTES: usize = 256 << 20;
const MAX_WINDOW_REQUESTS: usize = 1024;
const MIN_REQUEST_BYTES: usize = WINDOW_BYTES / MAX_WINDOW_REQUESTS;

/// A frame is read, and charged to the input budget, in chunks of this size.
const READ_CHUNK_BYTES: usize = 256 << 10;

/// Returns when the client disconnects, or when the daemon is draining and all replies have been written.
pub(super) fn serve_client(server: &Server, connection: Connection) -> Result<()> {
    let Connection { mut reader, mut writer, socket } = connection;
    socket.set_read_timeout(STALL_TIMEOUT)?;
    socket.set_write_timeout(STALL_TIMEOUT)?;
    // The daemon writes its preamble first, so that a client with another protocol version can report the mismatch.
    wire::write_preamble(&mut writer)?;
    let greeting = Greeting {
        build: BUILD.into(),
        worker_count: server.scheduler.worker_count,
        max_frame_bytes: server.max_frame_bytes(),
    };
    wire::write_message(&mut writer, wire::UNSOLICITED_ID, &greeting)?;
    writer.flush()?;
    wire::read_preamble(&mut reader)?;

    let (peer, reply_receiver) = Peer::new(Arc::clone(&server.reply_budget));
    let pending_ids = Arc::clone(&peer.pending_ids);
    let disconnect = || {
        socket.shut_down(Shutdown::Both);
        lock(&pending_ids).clear();
    };
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let _ = write_replies(&mut writer, &reply_receiver);
            disconnect();
            // Releases the queued replies' reservations, on which the reader may be blocked.
            reply_receiver.iter().for_each(drop);
        })?;
        let result = read_requests(server, &mut reader, peer);
        if !server.is_draining() {
            disconnect();
        }
        result
    })
}

fn read_requests(server: &Server, reader: &mut Reader, peer: Arc<Peer>) -> Result<()> {
    let (window, client_queue) = (Budget::new(WINDOW_BYTES), ClientQueue::default());
    while wait_for_frame(reader)? {
        let (Header { id, length }, max_frame_bytes) = (Header::read(reader)?, server.max_frame_bytes());
        if length > max_frame_bytes {
            return Err(Error::Protocol(format!(
                "a frame of {length} bytes exceeds the size limit of {max_frame_bytes}"
            )));
        }
        // A cancelled job leaves `pending_ids` but may still be queued, so only the window tracks the memory in use.
        let is_exempt = length <= MAX_EXEMPT_BYTES && window.is_unused();
        let mut window_reservation = window.reserve(length.max(MIN_REQUEST_BYTES));
        peer.wait_for_reply_capacity();
        let mut input_reservation = server.input_budget.reserve_empty();
        let frame = RequestFrame::decode(read_body(reader, length, (!is_exempt).then_some(&mut input_reservation))?)?;
        match frame.request() {
            Request::Run(_) if id == wire::UNSOLICITED_ID || !lock(&peer.pending_ids).insert(id) => {
                return Err(Error::Protocol(format!("request id {id} is already in use")));
            }
            Request::Run(_) => {
                // The decoded job stays in memory with its frame, so it is charged to the same budgets.
                let decoded_bytes = frame.estimate_decoded_bytes();
                let total_bytes = length + decoded_bytes;
                window_reservation.grow_to(total_bytes);
                if !is_exempt || decoded_bytes > MAX_EXEMPT_BYTES {
                    input_reservation.grow_to(total_bytes.min(WINDOW_BYTES));
                }
                let (peer, client_queue) = (Arc::clone(&peer), Arc::clone(&client_queue));
                server.scheduler.submit(JobRequest {
                    id,
                    frame,
                    peer,
                    client_queue,
                    window_reservation,
                    _input_reservation: input_reservation,
                });
            }
            Request::Cancel => drop(lock(&peer.pending_ids).remove(&id)),
            Request::Status => peer.send_small_reply(id, &Reply::Status(server.get_status()), window_reservation),
            Request::ReportBypass { flag_name } => {
                server.scheduler.metrics.record_bypass(&DeclineReason::UnsupportedFlag(format!("-{flag_name}")));
                peer.send_small_reply(id, &Reply::BypassRecorded, window_reservation);
            }
            Request::Stop if server.is_remote => {
                let reply = Reply::Declined("a remote daemon can be stopped only by a signal");
                peer.send_small_reply(id, &reply, window_reservation);
            }
            Request::Stop => {
                server.stop();
                peer.send_small_reply(id, &Reply::Stopped, window_reservation);
            }
        }
    }
    Ok(())
}

/// Charges `reservation` only for bytes that have arrived, so that a slow frame does not block other clients.
fn read_body(reader: &mut Reader, length: usize, mut reservation: Option<&mut Reservation>) -> io::Result<Vec<u8>> {
    let (mut reader, mut body) = (MinRateStream::new(reader, STALL_TIMEOUT), Vec::new());
    body.try_reserve_exact(length)?;
    while let (chunk_offset, chunk_bytes @ 1..) = (body.len(), READ_CHUNK_BYTES.min(length - body.len())) {
        body.resize(chunk_offset + chunk_bytes, 0);
        reader.read_exact(&mut body[chunk_offset..])?;
        // The charge is capped at one window, so that an oversized frame leaves capacity for other clients.
        reservation.iter_mut().for_each(|reservation| reservation.grow_to(body.len().min(WINDOW_BYTES)));
    }
    Ok(body)
}

/// Returns `false` if the client has closed the connection.
fn wait_for_frame(reader: &mut Reader) -> Result<bool> {
    loop {
        match reader.fill_buf() {
            Ok(bytes) => return Ok(!bytes.is_empty()),
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            // The client exited with an unread heartbeat.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => return Ok(false),
            Err(error) => return Err(error.into()),
        }
    }
}

/// Returns when the reader and all jobs have dropped their references to the `Peer`.
fn write_replies(writer: &mut Writer, reply_receiver: &Receiver<QueuedReply>) -> Result<()> {
    let writer = &mut MinRateStream::new(writer, STALL_TIMEOUT);
    loop {
        match reply_receiver.recv_timeout(HEARTBEAT_INTERVAL) {
            Ok(QueuedReply { id, ref reply, .. }) => {
                Header { id, length: reply.len() }.write(writer)?;
                writer.write_all(reply)?;
            }
            Err(RecvTimeoutError::Timeout) => Header { id: wire::UNSOLICITED_ID, length: 0 }.write(writer)?,
            Err(RecvTimeoutError::Disconnected) => return Ok(writer.flush()?),
        }
        if reply_receiver.is_empty() {
            writer.flush()?;
        }
    }
}
