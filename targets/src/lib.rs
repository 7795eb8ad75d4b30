//! Descriptions of x86-64 and AArch64 for LLVM Machine IR.
//!
//! A [`Description`] contains an architecture's opcodes, registers, classes and masks, generated from LLVM and read in
//! place. A [`Target`] adds the conventions that depend on the triple and on the function. [`InstrInfo`] is the
//! interface to all other target knowledge, implemented in one directory for each architecture.

mod aarch64;
mod builtin;
mod description;
mod entities;
mod extensions;
mod file;
pub mod format;
mod instr_info;
mod opcode;
mod reg_set;
mod registers;
mod target;
mod version;
mod x86_64;

pub use description::{Arch, Description};
pub use entities::{Opcode, PhysReg, RegClass, RegMask, SubRegIndex};
pub use file::{DescriptionError, DescriptionFile};
pub use instr_info::{BranchInfo, BranchPair, ConditionEncoding, InstrInfo, RegionMarker, RegisterInfo};
pub use opcode::{OpcodeFlags, OpcodeInfo, OperandInfo, OperandKind};
pub use reg_set::{RegSet, RegSetIter};
pub use target::{FunctionTraits, Platform, Target, TargetError};
pub use version::{LlvmVersion, UnsupportedLlvmVersion};
