//! An architecture's tables, and the look-ups in them that do not concern registers.

use std::fmt;

use bincode::{Decode, Encode};

use crate::format::Tables;
use crate::{DescriptionError, LlvmVersion, Opcode, OpcodeInfo};

/// An architecture, which corresponds to one LLVM back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub enum Arch {
    X86_64,
    AArch64,
}

impl Arch {
    pub const ALL: [Self; 2] = [Self::X86_64, Self::AArch64];

    /// The usual spelling in a triple.
    pub const fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::AArch64 => "aarch64",
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// LLVM's tables for one architecture, read in place from the bytes of a description.
///
/// Accessors panic only when given an index that did not come from this description.
#[derive(Clone)]
pub struct Description<'a> {
    pub(crate) tables: Tables<'a>,
    pub(crate) version: LlvmVersion,
}

impl<'a> Description<'a> {
    /// Validates and borrows the contents of a description file.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self, DescriptionError> {
        let tables = Tables::read(bytes)?;
        let version = LlvmVersion::find_closest(tables.llvm_version);
        Ok(Self { tables, version: version.ok_or(DescriptionError::Corrupt("the LLVM version is not a number"))? })
    }

    #[inline]
    pub fn arch(&self) -> Arch {
        self.tables.arch
    }

    /// The version whose MIR syntax applies: that of [`Self::llvm_version`], or the closest supported one.
    #[inline]
    pub fn version(&self) -> LlvmVersion {
        self.version
    }

    /// The release that the tables were generated from, such as `22.1.8`.
    pub fn llvm_version(&self) -> &'a str {
        self.tables.llvm_version
    }

    #[inline]
    pub fn find_opcode(&self, name: &[u8]) -> Option<Opcode> {
        self.tables.opcode_names.find(name).map(Opcode)
    }

    /// The inverse of [`OpcodeInfo::llvm_number`].
    #[inline]
    pub fn get_opcode_by_llvm_number(&self, number: u16) -> Opcode {
        let numbers = self.tables.llvm_opcode_numbers.0;
        if usize::from(number) >= numbers.len() {
            return Opcode(number);
        }
        Opcode(numbers.iter().position(|&table_entry| table_entry == number).expect("the table is a permutation") as u16)
    }

    pub fn opcodes(&self) -> impl ExactSizeIterator<Item = Opcode> + use<> {
        self.tables.opcode_names.numbers().map(Opcode)
    }

    #[inline]
    pub fn opcode(&self, opcode: Opcode) -> OpcodeInfo<'_> {
        OpcodeInfo::new(&self.tables, opcode)
    }

    /// Whether `name` is valid in an operand's `target-flags(...)`.
    #[inline]
    pub fn is_target_flag(&self, name: &str) -> bool {
        self.tables.target_flags.find(name.as_bytes()).is_some()
    }

    /// The operand target flags: the direct ones, then the bitmask ones.
    pub fn target_flags(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.target_flags.iter()
    }

    /// The target's own flags of memory operands, without their quotes.
    pub fn memory_operand_flags(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.memory_operand_flags.iter()
    }

    /// The names that are valid in `target-index(...)`.
    pub fn target_indices(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.target_indices.iter()
    }

    /// The values of `"target-cpu"`.
    pub fn cpus(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.cpu_names.iter()
    }

    /// The names in `"target-features"`, without a sign.
    pub fn features(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        self.tables.feature_names.iter()
    }
}

impl fmt::Debug for Description<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Description({}, LLVM {})", self.arch(), self.llvm_version())
    }
}
