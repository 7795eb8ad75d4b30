//! The names of the opcodes, registers, sub-register indices and masks that a file uses.
//!
//! Records store numeric IDs, which differ between LLVM releases. The names map them to any target description.

use bincode::{BorrowDecode, Encode};
use mir_targets::{Description, Opcode, PhysReg, RegMask, SubRegIndex};
use rustc_hash::FxHashSet;

use super::container::{Directory, IncrementalVec};
use crate::{Error, Result};

type NameTable<'a> = IncrementalVec<(u16, &'a str)>;

#[derive(Debug, Encode, BorrowDecode)]
pub(super) struct NameTables<'a> {
    opcodes: NameTable<'a>,
    registers: NameTable<'a>,
    sub_reg_indices: NameTable<'a>,
    masks: NameTable<'a>,
}

/// The IDs that the encoded records reference.
#[derive(Debug, Default)]
pub(super) struct UsedIds {
    pub(super) opcodes: FxHashSet<Opcode>,
    pub(super) registers: FxHashSet<PhysReg>,
    pub(super) sub_reg_indices: FxHashSet<SubRegIndex>,
    pub(super) masks: FxHashSet<RegMask>,
}

impl UsedIds {
    pub(super) fn merge(&mut self, other: Self) {
        self.opcodes.extend(other.opcodes);
        self.registers.extend(other.registers);
        self.sub_reg_indices.extend(other.sub_reg_indices);
        self.masks.extend(other.masks);
    }

    pub(super) fn into_name_tables<'a>(self, description: &'a Description<'_>) -> NameTables<'a> {
        NameTables {
            opcodes: build_name_table(self.opcodes, |opcode| description.opcode(opcode).name()),
            registers: build_name_table(self.registers, |register| description.register_name(register)),
            sub_reg_indices: build_name_table(self.sub_reg_indices, |index| description.sub_reg_index_name(index)),
            masks: build_name_table(self.masks, |mask| description.mask_name(mask)),
        }
    }
}

fn build_name_table<'a, T: cranelift_entity::EntityRef>(
    used: FxHashSet<T>,
    get_name: impl Fn(T) -> &'a str,
) -> NameTable<'a> {
    let mut entries: Vec<_> = used.into_iter().map(|entity| (entity.index() as u16, get_name(entity))).collect();
    entries.sort_unstable();
    IncrementalVec(entries)
}

/// Maps each stored ID to the corresponding ID of the current target description.
#[derive(Debug)]
pub(super) struct IdRemapTable {
    pub(super) opcodes: Vec<Option<Opcode>>,
    pub(super) registers: Vec<Option<PhysReg>>,
    pub(super) sub_reg_indices: Vec<Option<SubRegIndex>>,
    pub(super) masks: Vec<Option<RegMask>>,
}

impl IdRemapTable {
    pub(super) fn new(directory: &Directory<'_>, description: &Description<'_>) -> Result<Self> {
        Self::resolve_tables(&directory.names, description).map_err(|missing_name| {
            let (packed_version, current_version) = (directory.llvm_version.escape_debug(), description.llvm_version());
            Error::new(format!(
                "the file was packed with another target description: the current one has no {missing_name}"
            ))
            .with_note(format!(
                "the file's description is for LLVM {packed_version}, and the current one is for LLVM {current_version}"
            ))
            .with_help("pass the file's description with `--target-description`")
        })
    }

    fn resolve_tables(names: &NameTables<'_>, description: &Description<'_>) -> std::result::Result<Self, String> {
        Ok(Self {
            opcodes: resolve_table(&names.opcodes, "opcode", None, |name| description.find_opcode(name))?,
            registers: resolve_table(&names.registers, "register", Some(PhysReg::NONE), |name| {
                description.find_register(name)
            })?,
            sub_reg_indices: resolve_table(
                &names.sub_reg_indices,
                "sub-register index",
                Some(SubRegIndex::NONE),
                |name| description.find_sub_reg_index(name),
            )?,
            masks: resolve_table(&names.masks, "register mask", None, |name| description.find_mask(name))?,
        })
    }
}

/// ID 0 maps to `zero`, unless `table` has an entry for it.
fn resolve_table<T: Copy>(
    table: &NameTable<'_>,
    kind: &str,
    zero: Option<T>,
    find_id: impl Fn(&[u8]) -> Option<T>,
) -> std::result::Result<Vec<Option<T>>, String> {
    let mut remap_table = vec![None; table.0.iter().map(|&(number, _)| usize::from(number) + 1).max().unwrap_or(1)];
    remap_table[0] = zero;
    for &(number, name) in &table.0 {
        remap_table[usize::from(number)] = Some(find_id(name.as_bytes()).ok_or_else(|| format!("{kind} `{name}`"))?);
    }
    Ok(remap_table)
}
