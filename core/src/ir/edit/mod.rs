//! Module transformations. Each generates the text of a new module in one pass over the input.

mod debugify;
mod extract;
mod instructions;
mod loops;
mod records;
mod rewriter;
mod strip;

pub(crate) use debugify::{Debugifier, SyntheticFunction};
pub(crate) use extract::Extractor;
pub(crate) use records::SyntheticRecord;
pub(crate) use rewriter::Rewriter;
