//! Fuzzes the wire protocol. Each frame is decoded both as a request and as a reply.

use mir_driver::Resources;
use mir_ipc::wire::{self, Greeting, Header, PackedOutcome, Reply, Request};
use mir_ipc::{Job, Task};

/// `input` is one direction of a connection: the preamble, then frames.
pub fn fuzz_frames(mut input: &[u8]) -> bool {
    if wire::read_preamble(&mut input).is_err() {
        return false;
    }
    let mut is_accepted = false;
    while let Ok(header) = Header::read(&mut input)
        && let Ok(body) = header.read_body(&mut input)
    {
        is_accepted |= run_request(&body) | decode_reply(&body) | wire::decode::<Greeting>(&body).is_ok();
    }
    is_accepted
}

fn run_request(body: &[u8]) -> bool {
    let Ok(request) = wire::decode_request(body) else { return false };
    let Request::Run(job) = request else { return true };
    mir_driver::run_job(&job, Resources { threads: 1 }, |outcome| {
        assert!(!outcome.messages.ends_with(b"this is a bug in mirctl\n"), "the job panicked");
        let body = wire::encode(&Reply::Done(PackedOutcome::pack(outcome.clone(), &job)));
        assert!(
            wire::decode_outcome(&body, &job).unwrap() == outcome,
            "the outcome changed in an encode/decode round trip"
        );
    });
    true
}

pub(crate) fn decode_reply(body: &[u8]) -> bool {
    wire::decode_outcome(body, &Job::new(Task::Verify, "in", &[b'x'; 4096])).map_err(|error| error.to_string()).is_ok()
}
