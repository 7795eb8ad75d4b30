//! The protocol messages and their encoding.

use std::io::{self, Write};

use bincode::config::{Config, Configuration, Limit, LittleEndian, Varint};
use bincode::enc::write::SizeWriter;
use bincode::error::EncodeError;
use bincode::{BorrowDecode, Decode, Encode};

use super::MAX_FRAME_BYTES;
use crate::{Error, Job, Outcome, Result, Status};

/// The limit stops a corrupt length from allocating more memory than a frame can fill.
const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_FRAME_BYTES>> = bincode::config::standard().with_limit();

/// The allocation limit for any list or string in a request. File contents are exempt.
const MAX_REQUEST_ALLOCATION_BYTES: usize = 4 << 20;

/// A daemon's first message.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Greeting {
    /// Identifies the build. Identical builds produce identical results for every job.
    pub build: String,
    pub worker_count: usize,
    /// The daemon closes the connection on a longer frame.
    pub max_frame_bytes: usize,
}

#[derive(Debug, Encode, BorrowDecode)]
pub enum Request<'a> {
    Run(Job<'a>),
    /// Cancels the job with this frame's id. `Cancel` has no reply, but the job may still get its own reply.
    Cancel,
    Status,
    Stop,
    /// Counts a compile that the client runs itself, because the daemon does not accept the llc flag with this name.
    ReportBypass {
        flag_name: &'a str,
    },
}

#[derive(Debug, Encode, BorrowDecode)]
pub enum Reply<'a> {
    Done(PackedOutcome<'a>),
    /// The client must run the job itself. Holds the reason, for display.
    Declined(&'a str),
    Status(Status),
    /// Every job is finished, and the daemon is about to exit.
    Stopped,
    BypassRecorded,
}

/// An [`Outcome`] that points into the job's first input instead of repeating it.
///
/// A pass changes little of a file, so this is much smaller than the output, on the wire and in the cache.
#[derive(Debug, Encode, BorrowDecode)]
pub struct PackedOutcome<'a> {
    pub status: u8,
    pub messages: &'a [u8],
    pub counts: Vec<(&'a str, u64)>,
    pub output: Option<Vec<OutputChunk<'a>>>,
    pub side_outputs: Vec<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, BorrowDecode)]
pub enum OutputChunk<'a> {
    New(&'a [u8]),
    FromInput { start: usize, end: usize },
}

impl<'a> PackedOutcome<'a> {
    pub fn pack(outcome: Outcome<'a>, job: &Job<'_>) -> Self {
        let input = get_first_input(job);
        let pack = |chunk: &'a [u8]| match chunk.first().and_then(|first_byte| input.element_offset(first_byte)) {
            Some(start) => OutputChunk::FromInput { start, end: start + chunk.len() },
            None => OutputChunk::New(chunk),
        };
        let Outcome { status, messages, counts, output, side_outputs } = outcome;
        let output = output.map(|chunks| chunks.into_iter().map(pack).collect());
        Self { status, messages, counts, output, side_outputs }
    }

    fn unpack(self, job: &Job<'a>) -> Result<Outcome<'a>> {
        let unpack = |chunk| match chunk {
            OutputChunk::New(bytes) => Ok(bytes),
            OutputChunk::FromInput { start, end } => get_first_input(job)
                .get(start..end)
                .ok_or_else(|| Error::Protocol("the reply refers to a range outside the job's input".into())),
        };
        let Self { status, messages, counts, output, side_outputs } = self;
        let output = output.map(|chunks| chunks.into_iter().map(unpack).collect()).transpose()?;
        Ok(Outcome { status, messages, counts, output, side_outputs })
    }
}

/// Decodes `reply`, and resolves its input ranges against `job`.
pub fn decode_outcome<'a>(reply: &'a [u8], job: &Job<'a>) -> Result<Outcome<'a>> {
    match decode(reply)? {
        Reply::Done(packed_outcome) => packed_outcome.unpack(job),
        Reply::Declined(reason) => Err(Error::Declined(reason.into())),
        Reply::Status(_) | Reply::Stopped | Reply::BypassRecorded => Err(Error::unexpected_reply()),
    }
}

fn get_first_input<'a>(job: &Job<'a>) -> &'a [u8] {
    job.inputs.first().map_or(&[], |input| input.bytes)
}

/// The result has no spare capacity, which would count against the cache's size limit.
pub fn encode(message: &impl Encode) -> Vec<u8> {
    let mut body = Vec::with_capacity(encoded_len(message));
    encode_into(message, &mut body).expect("every message can be encoded");
    body
}

pub(crate) fn encoded_len(message: &impl Encode) -> usize {
    let mut size_writer = SizeWriter::default();
    bincode::encode_into_writer(message, &mut size_writer, CONFIG).expect("every message can be encoded");
    size_writer.bytes_written
}

pub fn encode_into(message: &impl Encode, writer: &mut impl Write) -> io::Result<()> {
    match bincode::encode_into_std_write(message, writer, CONFIG) {
        Ok(_) => Ok(()),
        Err(EncodeError::Io { inner, .. }) => Err(inner),
        Err(error) => Err(io::Error::other(error)),
    }
}

/// The message borrows its strings and bytes from `body`.
pub fn decode<'a, M: BorrowDecode<'a, ()>>(body: &'a [u8]) -> Result<M> {
    decode_with(body, CONFIG)
}

/// Like [`decode`], with a lower allocation limit for untrusted peers: an empty list item is one byte in a frame, but
/// 16 in memory.
pub fn decode_request(body: &[u8]) -> Result<Request<'_>> {
    decode_with(body, CONFIG.with_limit::<MAX_REQUEST_ALLOCATION_BYTES>())
}

fn decode_with<'a, M: BorrowDecode<'a, ()>>(body: &'a [u8], config: impl Config) -> Result<M> {
    match bincode::borrow_decode_from_slice(body, config) {
        Ok((message, length)) if length == body.len() => Ok(message),
        Ok(_) => Err(Error::Protocol("the frame has trailing bytes after its message".into())),
        Err(error) => Err(Error::Protocol(format!("malformed message: {error}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Language, Pipeline, Target, Task};

    #[test]
    fn unchanged_text_is_not_sent_back() {
        let input = vec![b'x'; 10_000];
        let job = Job::new(Task::Verify, "a.mir", &input);
        let outcome = Outcome { output: Some(vec![&input[..6000], b"new", &input[6010..]]), ..Outcome::default() };
        let body = encode(&PackedOutcome::pack(outcome.clone(), &job));
        assert!(body.len() < 40, "{} bytes", body.len());
        assert_eq!(decode::<PackedOutcome<'_>>(&body).unwrap().unpack(&job).unwrap(), outcome);

        let truncated_job = Job::new(Task::Verify, "a.mir", &input[..9000]);
        assert!(decode::<PackedOutcome<'_>>(&body).unwrap().unpack(&truncated_job).is_err());
    }

    #[test]
    fn request_allocation_limit_applies_to_lists_but_not_files() {
        let file = vec![0; 2 * MAX_REQUEST_ALLOCATION_BYTES];
        let encode_request = |name_count| {
            let mut job = Job::new(Task::Extract { functions: vec![""; name_count], pack: false }, "a.mir", &file);
            job.target.description = Some(&file);
            encode(&Request::Run(job))
        };
        assert!(
            decode_request(&encode_request(100_000)).is_ok_and(|decoded| encode(&decoded) == encode_request(100_000))
        );
        assert!(decode_request(&encode_request(1_000_000)).is_err());
    }

    /// The expected bytes are the encoding of release 0.1.0.
    #[test]
    fn version_1_encoding_is_stable() {
        let job = Job::new(Task::Transform(Pipeline::of(["fold"])), "a", b"xy");
        let expected = [&b"\0\0\x01\x04fold"[..], &[0; 19], b"\x01\x01a\x02xy"].concat();
        assert_eq!(encode(&Request::Run(job.clone())), expected);
        let expected = Outcome {
            status: 1,
            messages: b"m",
            counts: vec![("c", 7)],
            output: Some(vec![b"n", b"y"]),
            side_outputs: vec![b"s"],
        };
        assert_eq!(
            decode_outcome(b"\0\x01\x01m\x01\x01c\x07\x01\x02\0\x01n\x01\x01\x02\x01\x01s", &job).unwrap(),
            expected
        );

        assert!(matches!(decode(b"\x05\x01\0"), Ok(Task::LegacyPrepareForLlc([true, false]))));
        let Ok(Task::Compile(compile)) = decode(b"\x06\x01\x01\0\x01\x04-O=0\x01o\0\0") else {
            panic!("expected a compile task")
        };
        assert_eq!((compile.language, compile.flags, compile.output_name), (Language::Mir, vec!["-O=0"], "o"));
    }

    /// Release 0.1.0 has seven tasks and two languages, and rejects higher variant indices.
    #[test]
    fn changed_variants_have_new_indices() {
        assert_eq!(encode(&Task::PrepareForLlc { flags: Vec::new() }), [7, 0]);
        assert_eq!(encode(&Language::Mir), [2]);
    }

    #[test]
    fn llvm_version_is_an_appended_variant_of_the_triple() {
        for (triple, llvm_version, expected) in [
            (Some("t"), None, &b"\x01\x01t\0"[..]),
            (None, Some(19), b"\x02\0\x13\0"),
            (Some("t"), Some(23), b"\x02\x01\x01t\x17\0"),
        ] {
            assert_eq!(encode(&Target { triple, description: None, llvm_version }), expected);
            let decoded_target: Target<'_> = decode(expected).unwrap();
            assert_eq!((decoded_target.triple, decoded_target.llvm_version), (triple, llvm_version));
        }
    }

    #[test]
    fn truncated_or_padded_message_is_rejected() {
        let mut body = encode(&Request::Run(Job::new(Task::Verify, "a.mir", b"text")));
        assert!(decode::<Request<'_>>(&body).is_ok());
        assert!((0..body.len()).all(|length| decode::<Request<'_>>(&body[..length]).is_err()));
        body.push(0);
        assert!(decode::<Request<'_>>(&body).is_err());
    }
}
