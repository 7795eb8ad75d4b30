//! Tests backpressure, unread replies and malformed requests.

use std::fs;
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;

use anyhow::Result;
use mir_ipc::wire::{self, Header, Request};
use mir_ipc::{Job, Task};
use mir_tests::RunCommand;
use mir_tests::service::{Daemon, generate_numbered_ir, wait_until};

use crate::support::*;

#[test]
fn backpressure_limits_one_client_without_blocking_others() -> Result<()> {
    let daemon = start_gated_daemon(&["--workers", "2"])?;
    let _unread_stream = send_jobs(&daemon, 1..1101, &generate_numbered_ir(1))?;
    wait_until("the client's job window is full", || {
        daemon.get_status().is_ok_and(|status| status.jobs_queued >= 1023)
    })?;
    create_no_fallback_client(&daemon, "verify").arg(get_example_path("func.mir")).read_stdout()?;
    let status = daemon.get_status()?;
    assert_eq!(status.jobs_running + status.jobs_queued, 1024);
    // The first client never reads its replies.
    open_gate(&daemon)?;
    wait_until("the queued jobs finish", || daemon.get_status().is_ok_and(|status| status.jobs_done > 1024))?;
    create_no_fallback_client(&daemon, "fmt").arg(get_example_path("func.mir")).read_stdout().map(drop)
}

/// Sends one compile of `ir` for each of `ids`, without reading the replies.
fn send_jobs(daemon: &Daemon, ids: Range<u64>, ir: &str) -> Result<UnixStream> {
    let (mut stream, mut requests) = (UnixStream::connect(daemon.path("socket"))?, Vec::new());
    wire::write_preamble(&mut requests)?;
    let mut job = build_compile_job(ir);
    if let Task::Compile(compile) = &mut job.task {
        compile.flags.push("-filetype=obj");
    }
    ids.into_iter().try_for_each(|id| wire::write_message(&mut requests, id, &Request::Run(job.clone())))?;
    Ok(stream.write_all(&requests).map(|()| stream)?)
}

/// Generates a module whose object is slightly larger than 20 MiB.
fn generate_large_ir() -> String {
    generate_numbered_ir(1) + "@a = global <{ i8, [20971520 x i8] }> <{ i8 1, [20971520 x i8] zeroinitializer }>"
}

/// Reads the next reply, skipping heartbeats.
fn read_reply(stream: &mut UnixStream) -> Result<Vec<u8>> {
    loop {
        let header = Header::read(stream)?;
        if let (1.., body) = (header.id, header.read_body(stream)?) {
            return Ok(body);
        }
    }
}

#[test]
fn unread_replies_are_bounded() -> Result<()> {
    let daemon = start_gated_daemon(&["--cache-size", "0", "--memory-cache-size", "4GiB"])?;
    let _queued = send_jobs(&daemon, 1..21, &generate_large_ir())?;
    wait_until("all requests are queued", || daemon.get_status().is_ok_and(|status| status.jobs_queued == 19))?;
    open_gate(&daemon)?;
    let declined_counts = [("too many replies are unread".into(), 8)];
    wait_until("all requests have a reply", || {
        daemon.get_status().is_ok_and(|status| status.not_cacheable == declined_counts)
    })?;
    assert_eq!(daemon.get_status()?.jobs_done, 12);

    // Backpressure delays the unread requests until their client reads replies.
    let mut late_stream = send_jobs(&daemon, 1..21, &generate_large_ir())?;
    wait_until("half of the client's reply quota is used", || {
        daemon.get_status().is_ok_and(|status| status.jobs_done == 12 + 7)
    })?;
    wire::read_preamble(&mut late_stream)?;
    for _ in 0..20 {
        assert!(read_reply(&mut late_stream)?.len() > 20 << 20);
    }
    Ok(())
}

#[test]
fn reply_is_complete_if_its_cache_entry_is_truncated_during_transfer() -> Result<()> {
    let daemon = Daemon::start(&["--memory-cache-size", "0"])?;
    let mut replies = Vec::new();
    for jobs_done in 1..=2 {
        let mut stream = send_jobs(&daemon, 1..2, &generate_large_ir())?;
        wait_until("the reply is being sent", || {
            daemon.get_status().is_ok_and(|status| status.jobs_done == jobs_done)
        })?;
        if jobs_done == 2 {
            fs::write(&daemon.list_cache_files()[0], "")?;
        }
        wire::read_preamble(&mut stream)?;
        replies.push(read_reply(&mut stream)?);
    }
    assert!(replies[0] == replies[1] && get_hits_and_misses(&daemon)? == (1, 1));
    Ok(())
}

#[test]
fn partial_frames_do_not_block_other_clients() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let send_partial_frame = |_| -> Result<UnixStream> {
        let mut stream = send_jobs(&daemon, 0..0, "")?;
        Header { id: 1, length: 256 << 20 }.write(&mut stream)?;
        // This exceeds the socket buffer, so the daemon has started to read the frame.
        Ok(stream.write_all(&vec![0; 9 << 20]).map(|()| stream)?)
    };
    let partial_streams = (0..6).map(send_partial_frame).collect::<Result<Vec<_>>>()?;
    let (client, text) = (daemon.connect()?, fs::read_to_string(get_example_path("func.mir"))? + &"\n".repeat(2 << 20));
    let job = Job::new(Task::Verify, "a.mir", text.as_bytes());
    assert_eq!(client.submit(&job)?.wait()?.outcome(&job)?.status, 0);
    assert_eq!(
        client.get_status()?.clients,
        partial_streams.len() as u64 + 1,
        "the job was blocked until the partial frames timed out"
    );
    Ok(())
}

#[test]
fn malformed_and_idle_connections_do_not_affect_other_clients() -> Result<()> {
    let daemon = Daemon::start(&["--workers", "1"])?;
    let encode_frame = |length: u32, body: &[u8]| {
        let mut bytes = Vec::new();
        wire::write_preamble(&mut bytes).map(|()| [&bytes, &length.to_le_bytes()[..], &[1; 8], body].concat())
    };
    let send = |bytes: &[u8]| -> Result<UnixStream> {
        let mut stream = UnixStream::connect(daemon.path("socket"))?;
        Ok(stream.write_all(bytes).map(|()| stream)?)
    };
    let _idle_streams = [send(b"")?, send(b"mir")?, send(&encode_frame(1 << 30, b"the start of a frame")?)?];
    for malformed in
        [vec![0xff; 4096], b"mirctl\xff\xff".into(), encode_frame(u32::MAX, b"")?, encode_frame(4, &[0xfd; 4])?]
    {
        // This returns only when the daemon closes the connection.
        let _ = send(&malformed)?.read_to_end(&mut Vec::new());
    }
    assert!(
        create_no_fallback_client(&daemon, "hoist")
            .arg(get_example_path("func.mir"))
            .read_stdout()?
            .contains("MOV32ri 100")
    );
    assert!(Header { id: 1, length: wire::MAX_FRAME_BYTES + 1 }.write(&mut Vec::new()).is_err());
    Ok(())
}
