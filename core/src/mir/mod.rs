//! The model of one machine function.
//!
//! A [`Function`] owns arenas of blocks, instructions and operands, addressed by the typed indices of `entities`.
//! Entries are never freed, so an index stays valid after its entity has been removed from the layout. All references
//! to blocks and instructions are such indices; block numbers and instruction offsets exist only in the text.

mod block;
mod cfg;
mod debug;
mod edit;
mod entities;
mod frame;
mod function;
mod identity;
mod instruction;
mod layout;
mod list;
mod memory;
mod operand;
mod references;
mod renumber;
mod replacements;
mod strings;

pub use block::{BlockData, BlockFlags, IrBlockRef};
pub use cfg::Probability;
pub use debug::{DebugKind, DebugValue};
pub(crate) use debug::{DebugVariable, DebugVariableSet};
pub use edit::Edit;
use entities::Edge;
pub use entities::{AddressRef, Block, Inst, VirtReg};
pub use frame::*;
pub use function::{Function, VirtRegData};
pub(crate) use instruction::Spelling;
pub use instruction::{Attributes, InstData, InstFlags};
pub use layout::Position;
pub use memory::{AtomicOrdering, MemFlags, MemHint, MemOperand, Pointer};
pub use operand::{Address, AddressBase, LiteralKind, Metadata, Operand, Reg, RegFlags, RegOperand, StackSlot};
pub(crate) use strings::Strings;
pub use strings::Text;

/// Declares an enum whose variants are written as keywords in the text.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $crate::mir::Keyword for $name {
            const KEYWORDS: &'static [&'static str] = &[$($word),*];

            #[inline]
            fn from_keyword(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$variant),)* _ => None }
            }

            fn as_keyword(self) -> &'static str {
                Self::KEYWORDS[self as usize]
            }
        }
    };
}
use keywords;

/// An enum that is printed as one of a fixed set of keywords.
pub(crate) trait Keyword: Copy {
    const KEYWORDS: &'static [&'static str];
    fn from_keyword(word: &str) -> Option<Self>;
    fn as_keyword(self) -> &'static str;
}
