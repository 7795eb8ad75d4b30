//! The YAML part of a function.
//!
//! `llc_layout` parses it into a `tree` if it is in llc's format, and `yaml` otherwise. `schema` maps keys to model
//! fields, for both reading and writing.

mod codec;
mod llc_layout;
mod normalize;
mod references;
mod schema;
mod tree;
mod writer;
mod yaml;

pub(super) use codec::Codec;
pub(super) use llc_layout::{BODY_KEY, parse_llc_layout};
pub(super) use schema::FrameRecord;
pub(super) use tree::{YamlTree, YamlValue};
pub(super) use writer::YamlWriter;
pub(super) use yaml::parse_yaml;
