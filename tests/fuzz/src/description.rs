//! Fuzzes target descriptions. They are too large to mutate directly, so an input is a list of edits to a built-in one.

use std::ops::Range;

use mir_core::{ReadOptions, Source};
use mir_targets::{Arch, Description};

use crate::steps::run_all_steps;

const CHECKSUM: Range<usize> = 12..16;
const LENGTH_BYTES: usize = size_of::<u64>();

/// Each description, and a module to use it on.
const FIXTURES: [(Arch, &[u8], &str); 2] = [
    (Arch::X86_64, include_bytes!("../../../targets/data/22/x86_64.bin"), include_str!("x86_64.mir")),
    (Arch::AArch64, include_bytes!("../../../targets/data/22/aarch64.bin"), include_str!("aarch64.mir")),
];

/// The first byte of `input` selects the architecture, and each following six bytes encode one edit.
pub fn fuzz_description(input: &[u8]) -> bool {
    let Some((&choice, edits)) = input.split_first() else { return false };
    let (arch, original, module) = FIXTURES[usize::from(choice) % FIXTURES.len()];
    let builtin = Description::builtin(arch, mir_targets::LlvmVersion::default());
    let mut sections = split_sections(original, builtin);
    edits.as_chunks().0.iter().for_each(|&edit| apply_edit(edit, &mut sections, builtin, module));

    let mut bytes = sections.concat();
    let checksum = crc32fast::hash(bytes.get(CHECKSUM.end..).unwrap_or_default());
    bytes
        .get_mut(CHECKSUM)
        .into_iter()
        .for_each(|stored_checksum| stored_checksum.copy_from_slice(&checksum.to_le_bytes()));
    let Ok(description) = Description::from_bytes(&bytes).map_err(|error| error.to_string()) else { return false };
    let options =
        ReadOptions { triple: Some(arch.name()), description: Some(&description), llvm_version: None, threads: 1 };
    run_all_steps(&Source::new("in", module.as_bytes()).unwrap(), &options)
}

/// Splits `bytes` into its length-prefixed tables and the fixed-size fields between them.
fn split_sections(bytes: &[u8], description: &Description<'_>) -> Vec<Vec<u8>> {
    let registers = [description.stack_pointer(), description.frame_pointer(), description.flags_register()]
        .map(|register| (register.index() as u16).to_le_bytes());
    let (header, mut remaining_bytes) = bytes.split_at(CHECKSUM.end + size_of::<u32>());
    let mut sections = vec![header.to_vec()];
    while !remaining_bytes.is_empty() {
        let length = match remaining_bytes.starts_with(registers.as_flattened()) {
            true => size_of_val(&registers),
            false => LENGTH_BYTES + u64::from_le_bytes(*remaining_bytes.first_chunk().unwrap()) as usize,
        };
        sections.push(remaining_bytes.split_off(..length).unwrap().to_vec());
    }
    sections
}

fn apply_edit(
    [section, kind, a, b, c, byte]: [u8; 6],
    sections: &mut [Vec<u8>],
    builtin: &Description<'_>,
    module: &str,
) {
    let section = &mut sections[usize::from(section) % sections.len()];
    let table_length = section.len().saturating_sub(LENGTH_BYTES);
    let raw_offset = u32::from_le_bytes([a, b, c, 0]) as usize;
    // Target the rows that `module` uses, which a uniformly random offset would rarely hit.
    let get_row_offset = |row_count: usize, find: &dyn Fn(&[u8]) -> Option<usize>| {
        let used_row_indices: Vec<_> =
            module.split([' ', '$', ',', '\n']).filter_map(|word| find(word.as_bytes())).collect();
        let row_length = (table_length / row_count).max(1);
        LENGTH_BYTES
            + used_row_indices[usize::from(a) % used_row_indices.len()] * row_length
            + usize::from(b) % row_length
    };
    let offset = match kind % 8 {
        0 if section.len() >= LENGTH_BYTES => {
            let length = raw_offset % (table_length + 256);
            section.resize(LENGTH_BYTES + length, byte);
            return section[..LENGTH_BYTES].copy_from_slice(&(length as u64).to_le_bytes());
        }
        1 | 2 => get_row_offset(builtin.opcodes().len(), &|name| Some(builtin.find_opcode(name)?.index())),
        3 | 4 => get_row_offset(builtin.registers().len(), &|name| Some(builtin.find_register(name)?.index())),
        _ => raw_offset,
    };
    let offset = offset % section.len();
    section[offset] = byte;
}
