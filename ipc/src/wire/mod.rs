//! The wire format, as specified in `docs/protocol.md`. A client needs only [`Client`](crate::Client).

mod frame;
mod message;

pub use frame::{Header, MAX_FRAME_BYTES, MAX_REMOTE_FRAME_BYTES, read_preamble, write_message, write_preamble};
pub(crate) use message::encoded_len;
pub use message::{
    Greeting, OutputChunk, PackedOutcome, Reply, Request, decode, decode_outcome, decode_request, encode, encode_into,
};

/// The id of frames that are not replies: the greeting and the empty heartbeat frames.
pub const UNSOLICITED_ID: u64 = 0;
