//! `.mirb`: a module with pre-parsed functions and an index for random access.
//!
//! `docs/packed-format.md` describes the format. The module's text is stored once: as after parsing, a function's
//! strings are ranges of that text, and unmodified functions are printed by copying it.
//!
//! Files are untrusted. Checksums detect accidental corruption, and `codec` and `function` check every invariant that
//! the parser guarantees.

mod codec;
mod container;
mod function;
mod ir_index;
mod names;
mod read;
mod records;
mod write;

pub(crate) use container::Container;
pub(crate) use read::PackedModule;
pub(crate) use write::pack_module;

use crate::Error;

#[cold]
fn error_corrupt(reason: impl std::fmt::Display) -> Error {
    Error::new(format!("the packed file is corrupt: {reason}")).with_help("pack the module again")
}
