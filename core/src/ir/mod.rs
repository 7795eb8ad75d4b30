//! The LLVM IR module that a MIR file embeds.

mod allocas;
mod balance;
mod body;
mod debug_references;
mod describe;
mod edit;
mod format;
mod function;
mod index;
mod lexer;
mod location;
mod merge;
mod metadata;
mod module;
mod opcode;
mod outline;
mod retarget;
mod source_map;
#[cfg(test)]
mod tests;
mod types;

pub(crate) use allocas::{Alloca, AllocaReader};
pub(crate) use describe::{Declaration, SubprogramCache};
pub(crate) use edit::{Debugifier, Extractor, Rewriter, SyntheticFunction, SyntheticRecord};
pub(crate) use function::IrFunction;
pub use lexer::{quote, unescape};
pub use location::{DebugLoc, InlineLocation, Location, Locations};
pub use module::IrModule;
pub(crate) use outline::BodyLoader;
pub(crate) use retarget::IrEdit;
pub(crate) use types::ValueClass;

/// A numbered metadata node, `!N`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MetadataId(u32);
cranelift_entity::entity_impl!(MetadataId, "!");
pub(crate) use lexer::escape_carriage_returns_in_strings;
