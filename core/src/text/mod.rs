//! MIR text: `document` splits a file, `parse` reads one function and `print` writes it.
//!
//! The reader records which ranges of its input are canonical, that is, identical to llc's output. The printer copies
//! those, and prints the rest from the model.

mod dialect;
mod document;
mod float_literals;
mod frame;
mod function_documents;
mod inline_asm;
mod lexer;
mod parse;
mod print;
mod printed_version;
mod spelling;
mod version_errors;
mod version_selection;

pub(crate) use document::{Document, Documents, get_ir_markers};
pub(crate) use function_documents::FunctionDocuments;
pub(crate) use parse::{
    FunctionReader, ParseContext, check_control_flow, find_operand_error, get_inline_asm_flags, may_be_incomplete,
};
pub use print::PrintOptions;
pub(crate) use print::print_function;
pub(crate) use printed_version::find_printed_version;
pub(crate) use version_errors::add_unsupported_version_note;
pub(crate) use version_selection::{VersionChoice, read_with_version};
