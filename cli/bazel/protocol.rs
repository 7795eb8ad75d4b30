//! The messages of Bazel's worker protocol, in both of its encodings.

use std::io::{self, BufRead, Read};

use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A request lists every input of its action, with a digest.
const MAX_REQUEST_BYTES: u64 = 64 << 20;

/// A varint has at most this many bytes, and all but the last have the top bit set.
const MAX_VARINT_BYTES: u64 = 10;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Encoding {
    /// Length-delimited protocol buffers
    Proto,
    Json,
}

/// The fields of Bazel's `WorkRequest` that the worker uses. All are optional.
#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct WorkRequest {
    #[prost(string, repeated, tag = "1")]
    pub(super) arguments: Vec<String>,
    /// 0 if the worker is not multiplexed.
    #[serde(alias = "request_id")]
    #[prost(int32, tag = "3")]
    pub(super) request_id: i32,
    /// Cancels the pending request with this id.
    #[prost(bool, tag = "4")]
    pub(super) cancel: bool,
    /// The base directory of the paths in `arguments`.
    #[serde(alias = "sandbox_dir")]
    #[prost(string, tag = "6")]
    pub(super) sandbox_dir: String,
}

#[derive(Message, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct WorkResponse {
    #[prost(int32, tag = "1")]
    pub(super) exit_code: i32,
    #[prost(string, tag = "2")]
    pub(super) output: String,
    #[prost(int32, tag = "3")]
    pub(super) request_id: i32,
    /// Omitted if false, because a Bazel without cancellation rejects the unknown field.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[prost(bool, tag = "4")]
    pub(super) was_cancelled: bool,
}

impl Encoding {
    /// Returns `None` at the end of the input.
    pub(super) fn read_request(self, input: &mut impl BufRead) -> io::Result<Option<WorkRequest>> {
        let mut input = input.take(MAX_REQUEST_BYTES);
        match self {
            Self::Proto if input.fill_buf()?.is_empty() => Ok(None),
            Self::Proto => read_proto(&mut input).map(Some),
            Self::Json => read_json(input),
        }
    }

    pub(super) fn encode_response(self, response: &WorkResponse) -> Vec<u8> {
        match self {
            Self::Proto => response.encode_length_delimited_to_vec(),
            Self::Json => (serde_json::to_string(response).expect("the fields are serialisable") + "\n").into(),
        }
    }
}

fn read_proto(input: &mut impl BufRead) -> io::Result<WorkRequest> {
    let mut varint = Vec::new();
    for byte in input.take(MAX_VARINT_BYTES).bytes() {
        varint.push(byte?);
        if varint.last().is_some_and(u8::is_ascii) {
            break;
        }
    }
    let (length, mut body) = (prost::decode_length_delimiter(varint.as_slice())?, Vec::new());
    if input.take(length as u64).read_to_end(&mut body)? < length {
        return Err(io::Error::other("the message is truncated or exceeds the limit of 64 MiB"));
    }
    Ok(WorkRequest::decode(body.as_slice())?)
}

fn read_json(input: impl Read) -> io::Result<Option<WorkRequest>> {
    let Some(fields) = serde_json::Deserializer::from_reader(input).into_iter().next() else { return Ok(None) };
    let mut fields: Map<String, Value> = fields?;
    // In the JSON encoding of protocol buffers, null means the field's default value.
    fields.retain(|_, value| !value.is_null());
    Ok(Some(WorkRequest::deserialize(fields)?))
}
