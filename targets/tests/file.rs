//! Tests that valid description files open, and that no invalid file makes an accessor panic.

use std::fs;
use std::hint::black_box;
use std::path::PathBuf;

use mir_targets::{Arch, Description, DescriptionError, DescriptionFile, FunctionTraits, LlvmVersion, Opcode, Target};

const VERSION_OFFSET: usize = 8;
const CHECKSUM_OFFSET: usize = 12;
const BODY_OFFSET: usize = 16;

fn get_builtin_path(arch: Arch, version: LlvmVersion) -> PathBuf {
    format!("{}/data/{version}/{arch}.bin", env!("CARGO_MANIFEST_DIR")).into()
}

fn open_bytes(bytes: &[u8]) -> Result<DescriptionFile, DescriptionError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    DescriptionFile::open(&file)
}

fn update_checksum(bytes: &mut [u8]) {
    let checksum = crc32fast::hash(&bytes[BODY_OFFSET..]);
    bytes[CHECKSUM_OFFSET..BODY_OFFSET].copy_from_slice(&checksum.to_le_bytes());
}

#[test]
fn the_built_in_files_pass_validation() {
    for version in LlvmVersion::ALL {
        for arch in Arch::ALL {
            let file = DescriptionFile::open(get_builtin_path(arch, version)).unwrap();
            let (description, builtin) = (file.description(), Description::builtin(arch, version));
            assert!(description.llvm_version().starts_with(&format!("{version}.")));
            assert_eq!((description.arch(), description.version()), (arch, version));
            assert_eq!(format!("{description:?}"), format!("{builtin:?}"));
            call_all_accessors(description);
        }
    }
}

/// The sample is a released file, and is never regenerated.
#[test]
fn reads_format_version_1() {
    let file = DescriptionFile::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1/aarch64.bin")).unwrap();
    let description = file.description();
    assert_eq!(file.bytes()[VERSION_OFFSET], 1);
    assert_eq!((description.version(), description.opcodes().len()), (LlvmVersion::V22, 9135));
    assert!(
        description.opcodes().all(|opcode| usize::from(description.opcode(opcode).llvm_number()) == opcode.index())
    );
    call_all_accessors(description);
}

#[test]
fn a_newer_llvm_may_renumber_the_shared_opcodes() {
    let mut bytes = fs::read(get_builtin_path(Arch::X86_64, LlvmVersion::V19)).unwrap();
    let release_offset = BODY_OFFSET + size_of::<u32>() + size_of::<u64>();
    bytes[release_offset..][..2].copy_from_slice(b"25");
    update_checksum(&mut bytes);
    let description = Description::from_bytes(&bytes).unwrap();
    assert_eq!(description.version(), LlvmVersion::NEWEST);
    assert_eq!(description.find_opcode(b"DBG_VALUE"), Some(Opcode::DBG_VALUE));
    assert_eq!(description.opcode(Opcode::DBG_VALUE).llvm_number(), 13);

    // The last table holds LLVM's numbers.
    let length = bytes.len();
    bytes.copy_within(length - 4..length - 2, length - 2);
    update_checksum(&mut bytes);
    assert!(Description::from_bytes(&bytes).unwrap_err().to_string().contains("not a permutation"));
}

#[test]
fn each_kind_of_invalid_file_has_a_distinct_error() {
    let valid_bytes = fs::read(get_builtin_path(Arch::X86_64, LlvmVersion::default())).unwrap();
    let flip_bit = |offset: usize| {
        let mut bytes = valid_bytes.clone();
        bytes[offset] ^= 0x40;
        bytes
    };
    assert!(matches!(open_bytes(b""), Err(DescriptionError::NotADescription)));
    assert!(matches!(open_bytes(b"--- |\n  ; ModuleID = 'a.c'\n"), Err(DescriptionError::NotADescription)));
    assert!(matches!(open_bytes(&flip_bit(VERSION_OFFSET)), Err(DescriptionError::UnsupportedVersion { .. })));
    assert!(matches!(open_bytes(&flip_bit(valid_bytes.len() / 2)), Err(DescriptionError::Corrupt(_))));
    assert!(matches!(open_bytes(&valid_bytes[..valid_bytes.len() - 1]), Err(DescriptionError::Corrupt(_))));
    assert!(matches!(DescriptionFile::open(env!("CARGO_MANIFEST_DIR")), Err(DescriptionError::NotADescription)));
    assert!(matches!(DescriptionFile::open("no-such-file"), Err(DescriptionError::Io(_))));

    let oversized_file = tempfile::NamedTempFile::new().unwrap();
    oversized_file.as_file().set_len(1 << 30).unwrap();
    assert!(matches!(DescriptionFile::open(&oversized_file), Err(DescriptionError::TooLarge)));
}

/// The offset and value of each table's length field. Uniformly distributed corruption would miss the small tables.
fn locate_tables(bytes: &[u8], description: &Description<'_>) -> Vec<(usize, usize)> {
    let special_registers = [description.stack_pointer(), description.frame_pointer(), description.flags_register()]
        .map(|register| (register.index() as u16).to_le_bytes());
    let mut tables = Vec::new();
    let mut offset = BODY_OFFSET + size_of::<u32>();
    while offset < bytes.len() {
        if bytes[offset..].starts_with(special_registers.as_flattened()) {
            offset += size_of_val(&special_registers);
        }
        let length = u64::from_le_bytes(*bytes[offset..].first_chunk().unwrap()) as usize;
        tables.push((offset, length));
        offset += size_of::<u64>() + length;
    }
    tables
}

#[test]
fn corruption_with_a_valid_checksum_never_panics() {
    // In this version, the table of LLVM's opcode numbers is not empty.
    let version = LlvmVersion::V21;
    let valid_bytes = fs::read(get_builtin_path(Arch::AArch64, version)).unwrap();
    let mut rng = fastrand::Rng::with_seed(7);
    let (mut accepted, mut rejected_count) = (0, 0);
    for (offset, length) in locate_tables(&valid_bytes, Description::builtin(Arch::AArch64, version)) {
        let start = offset + size_of::<u64>();
        for round in 0..6 {
            let mut bytes = valid_bytes.clone();
            match round {
                0 => bytes[rng.usize(offset - 4..start)] ^= 1 << rng.u8(..8),
                1 | 2 => {
                    let truncated_length = if round == 1 { 0 } else { length / 256 * 128 };
                    bytes.splice(
                        offset..start + length,
                        [&(truncated_length as u64).to_le_bytes(), &valid_bytes[start..][..truncated_length]].concat(),
                    );
                }
                _ if length == 0 => continue,
                3 => bytes[start..start + length].iter_mut().rev().take(16).for_each(|byte| *byte = 0x7f),
                _ => bytes[start + rng.usize(..length)] = rng.u8(..),
            }
            update_checksum(&mut bytes);
            match Description::from_bytes(&bytes) {
                Ok(description) => {
                    call_all_accessors(&description);
                    accepted += 1;
                }
                Err(_) => rejected_count += 1,
            }
        }
    }
    assert!(accepted > 20 && rejected_count > 200, "{accepted} accepted, {rejected_count} rejected");
}

/// Calls every accessor, and follows each index that it returns.
fn call_all_accessors(description: &Description<'_>) {
    let assert_ascii = |name: &str| assert!(name.as_bytes().is_ascii());
    let check_register_name = |register| assert_ascii(description.register_name(register));
    for info in description.opcodes().map(|opcode| description.opcode(opcode)) {
        assert_ascii(description.opcode(description.get_opcode_by_llvm_number(info.llvm_number())).name());
        assert_ascii(info.name());
        info.implicit_defs().chain(info.implicit_uses()).for_each(check_register_name);
        black_box((info.flags(), &info.operands()[..info.def_count()]));
        for operand in info.operands() {
            black_box((operand.kind(), operand.class().map(|class| description.class_name(class))));
            black_box(operand.tied_to().map(|tied_index| info.operands()[tied_index]));
        }
    }
    let index = description.sub_reg_indices().next().unwrap();
    for r in description.registers().chain([
        description.stack_pointer(),
        description.frame_pointer(),
        description.flags_register(),
    ]) {
        description
            .sub_registers(r)
            .chain(description.super_registers(r))
            .chain(description.aliases(r))
            .for_each(check_register_name);
        (description.alias_set(r) | description.sub_register_set(r))
            .iter()
            .chain(description.sub_register(r, index))
            .for_each(check_register_name);
        black_box((description.units(r).count(), description.is_artificial(r), description.is_constant(r)));
    }
    description.classes().flat_map(|class| description.class_members(class)).for_each(check_register_name);
    description.masks().flat_map(|mask| description.get_preserved_registers(mask)).for_each(check_register_name);
    description
        .classes()
        .flat_map(|class| [description.class_name(class), description.class_mir_name(class)])
        .for_each(assert_ascii);
    description
        .masks()
        .map(|mask| description.mask_name(mask))
        .chain(description.sub_reg_indices().map(|i| description.sub_reg_index_name(i)))
        .for_each(assert_ascii);
    description
        .register_banks()
        .chain(description.target_flags())
        .chain(description.memory_operand_flags())
        .chain(description.target_indices())
        .for_each(assert_ascii);

    let target = Target::new(description.arch().name(), Some(description)).unwrap();
    let features: String = description.features().map(|name| format!("+{name},")).collect();
    let function =
        FunctionTraits { cpu: description.cpus().last().unwrap(), features: &features, ..FunctionTraits::default() };
    (target.get_reserved_registers(&function) | target.get_default_callee_saved(&function))
        .iter()
        .for_each(check_register_name);
}

#[test]
fn an_open_description_is_independent_of_its_file() {
    let (copy, expected) = (
        tempfile::NamedTempFile::new().unwrap(),
        std::fs::read(get_builtin_path(Arch::X86_64, LlvmVersion::default())).unwrap(),
    );
    std::fs::write(&copy, &expected).unwrap();
    let file = DescriptionFile::open(&copy).unwrap();
    std::fs::write(&copy, "truncated").unwrap();
    assert!(file.bytes() == expected);
}
