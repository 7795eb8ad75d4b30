//! The stored form of a description, shared with the generator.
//!
//! A file is a [`Header`], then [`Tables`], both in bincode. Every table is one byte string of unaligned little-endian
//! rows, so decoding reads a few dozen lengths and borrows the rest.

mod names;
mod rows;
mod validate;

use bincode::config::{self, Config};
use bincode::de::BorrowDecoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{BorrowDecode, Decode, Encode};
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub use crate::extensions::Extensions;
use crate::{Arch, DescriptionError, OperandInfo, PhysReg, RegSet};
pub use names::Names;
pub use rows::{Lists, Rows};

const MAGIC: [u8; 8] = *b"mirctlTD";
/// Incremented on any change to the tables, their rows or the name hash.
const VERSION: u32 = 2;
/// The oldest version that is still read.
const OLDEST_VERSION: u32 = 1;

fn get_bincode_config() -> impl Config {
    config::standard().with_fixed_int_encoding()
}

#[derive(Encode, Decode)]
struct Header {
    magic: [u8; 8],
    version: u32,
    /// CRC-32 of the rest of the file. A corrupt flag would pass every other check and cause a miscompile.
    checksum: u32,
}

/// Tables with one entry for each opcode, register, class, mask, CPU or feature are in the order of its names.
#[derive(Clone, Copy, Encode, BorrowDecode)]
#[bincode(decode_context = "FormatVersion")]
#[expect(missing_debug_implementations, reason = "the output would be a megabyte of rows")]
pub struct Tables<'a> {
    pub arch: Arch,
    pub llvm_version: &'a str,
    pub notice: &'a str,

    pub opcode_names: Names<'a>,
    pub opcodes: Rows<'a, OpcodeRow>,
    /// Opcodes with equal operands share a range of this table, and of `implicit_registers`.
    pub operands: Rows<'a, OperandInfo>,
    pub implicit_registers: Rows<'a, U16>,

    pub register_names: Names<'a>,
    pub sub_registers: Lists<'a>,
    /// The index of each entry of `sub_registers`.
    pub sub_register_indices: Lists<'a>,
    pub super_registers: Lists<'a>,
    pub aliases: Lists<'a>,
    pub units: Lists<'a>,
    pub alias_sets: Rows<'a, SetRow>,
    pub sub_register_sets: Rows<'a, SetRow>,
    pub registers: Rows<'a, RegisterRow>,
    pub stack_pointer: u16,
    pub frame_pointer: u16,
    pub flags_register: u16,

    pub sub_reg_index_names: Names<'a>,
    /// In lower case, as in MIR operands.
    pub class_names: Names<'a>,
    pub class_display_names: Names<'a>,
    pub class_members: Rows<'a, SetRow>,
    pub bank_names: Names<'a>,
    pub mask_names: Names<'a>,
    pub preserved: Rows<'a, SetRow>,
    /// For each mask, the registers that a prologue saves, excluding sub-registers and tuples.
    pub saved: Rows<'a, SetRow>,

    pub target_flags: Names<'a>,
    pub memory_operand_flags: Names<'a>,
    pub target_indices: Names<'a>,

    pub cpu_names: Names<'a>,
    /// The bits of each CPU's [`Extensions`].
    pub cpus: Rows<'a, u8>,
    pub feature_names: Names<'a>,
    pub features: Rows<'a, FeatureRow>,

    /// LLVM's numbers of the first opcodes, a permutation of their indices. Each later opcode's number is its index.
    pub llvm_opcode_numbers: SinceFormat2<'a, U16>,
}

/// The format version of the file that is being decoded.
#[derive(Clone, Copy, Debug)]
pub struct FormatVersion(u32);

/// A table that files of format version 1 lack, and that is empty for them.
#[derive(Clone, Copy, Debug, Encode)]
#[bincode(encode_bounds = "T: IntoBytes + Immutable")]
pub struct SinceFormat2<'a, T>(pub Rows<'a, T>);

impl<'de: 'a, 'a, T: FromBytes + Immutable + Unaligned> BorrowDecode<'de, FormatVersion> for SinceFormat2<'a, T> {
    fn borrow_decode<D: BorrowDecoder<'de, Context = FormatVersion>>(decoder: &mut D) -> Result<Self, DecodeError> {
        if decoder.context().0 < 2 { Ok(Self(Rows(&[]))) } else { Rows::borrow_decode(decoder).map(Self) }
    }
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct OpcodeRow {
    pub flags: U32,
    pub first_operand: U16,
    /// The implicit defs start here, and the uses follow them.
    pub first_implicit: U16,
    pub operand_count: u8,
    pub def_count: u8,
    pub implicit_def_count: u8,
    pub implicit_use_count: u8,
    pub size: u8,
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct RegisterRow {
    pub is_artificial: u8,
    pub is_constant: u8,
}

/// The [`Extensions`] that `+feature` enables and that `-feature` disables.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct FeatureRow {
    pub enables: u8,
    pub disables: u8,
}

/// A stored [`RegSet`].
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub struct SetRow([U64; RegSet::WORDS]);

impl SetRow {
    #[inline]
    pub(crate) fn get(&self) -> RegSet {
        RegSet(std::array::from_fn(|word| self.0[word].get()))
    }

    #[inline]
    pub(crate) fn contains(&self, register: PhysReg) -> bool {
        let (word, bit) = RegSet::get_word_and_bit(register);
        self.0[word].get() & bit != 0
    }
}

impl From<RegSet> for SetRow {
    fn from(set: RegSet) -> Self {
        Self(set.0.map(U64::new))
    }
}

impl<'a> Tables<'a> {
    /// The bytes of a description file.
    pub fn to_bytes(&self) -> Result<Vec<u8>, EncodeError> {
        let body = bincode::encode_to_vec(self, get_bincode_config())?;
        let header = Header { magic: MAGIC, version: VERSION, checksum: crc32fast::hash(&body) };
        Ok([bincode::encode_to_vec(header, get_bincode_config())?, body].concat())
    }

    /// Locates the tables without validating their contents.
    pub(crate) fn locate(bytes: &'a [u8]) -> Result<Self, DescriptionError> {
        let (header, body) = split_header(bytes)?;
        match bincode::borrow_decode_from_slice_with_context(body, get_bincode_config(), FormatVersion(header.version))
        {
            Ok((tables, length)) if length == body.len() => Ok(tables),
            _ => Err(DescriptionError::Corrupt("table lengths do not match the file size")),
        }
    }

    /// Locates the tables and validates every entry.
    pub(crate) fn read(bytes: &'a [u8]) -> Result<Self, DescriptionError> {
        let (header, body) = split_header(bytes)?;
        if header.checksum != crc32fast::hash(body) {
            return Err(DescriptionError::Corrupt("checksum mismatch"));
        }
        let tables = Self::locate(bytes)?;
        tables.validate()?;
        Ok(tables)
    }
}

fn split_header(bytes: &[u8]) -> Result<(Header, &[u8]), DescriptionError> {
    match bincode::decode_from_slice(bytes, get_bincode_config()) {
        Ok((header @ Header { magic: MAGIC, version: OLDEST_VERSION..=VERSION, .. }, length)) => {
            Ok((header, &bytes[length..]))
        }
        Ok((Header { magic: MAGIC, version, .. }, _)) => {
            Err(DescriptionError::UnsupportedVersion { found: version, expected: VERSION })
        }
        _ => Err(DescriptionError::NotADescription),
    }
}
