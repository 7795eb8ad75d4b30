//! Compares the committed tables with a new dump of LLVM's.

use std::fs;

use mir_targets::{Arch, Description, LlvmVersion, PhysReg};
use mir_targets_extract::llvm_dump::LlvmDump;
use mir_targets_extract::{Dumper, generate_description};

pub(crate) fn check_regenerated_bytes(dumper: &Dumper, arch: Arch, version: LlvmVersion) {
    let committed_bytes = fs::read(format!("{}/../data/{version}/{arch}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let regenerated_bytes = generate_description(dumper, arch).unwrap();
    assert!(
        regenerated_bytes == committed_bytes,
        "{arch}.bin, from LLVM {}, differs from what LLVM {} gives: regenerate it as docs/targets.md describes",
        Description::builtin(arch, version).llvm_version(),
        Description::from_bytes(&regenerated_bytes).unwrap().llvm_version(),
    );
}

pub(crate) fn check_accessors(dumper: &Dumper, arch: Arch, version: LlvmVersion) {
    let dump = dumper.dump_tables(arch).unwrap();
    let llvm_dump = LlvmDump::parse(&dump).unwrap();
    check_opcodes(Description::builtin(arch, version), &llvm_dump);
    check_registers(Description::builtin(arch, version), &llvm_dump);
}

fn collect_numbers(registers: impl IntoIterator<Item = PhysReg>) -> Vec<u16> {
    registers.into_iter().map(|register| register.index() as u16).collect()
}

fn check_opcodes(description: &Description<'_>, llvm_dump: &LlvmDump<'_>) {
    assert_eq!(description.opcodes().len(), llvm_dump.opcodes.len());
    for (number, expected) in (0..).zip(&llvm_dump.opcodes) {
        let info = description.opcode(description.get_opcode_by_llvm_number(number));
        assert_eq!(info.llvm_number(), number, "{info:?}");
        assert_eq!(
            (info.name(), info.def_count(), info.size()),
            (expected.name, expected.def_count.into(), expected.size)
        );
        assert_eq!(collect_numbers(info.implicit_defs()), expected.implicit_defs, "{info:?}");
        assert_eq!(collect_numbers(info.implicit_uses()), expected.implicit_uses, "{info:?}");
        assert_eq!(info.operands().len(), expected.operands.len(), "{info:?}");
        for (operand, expected) in info.operands().iter().zip(&expected.operands) {
            assert_eq!(operand.class().map(|class| class.index()), expected.class.map(usize::from), "{info:?}");
            assert_eq!(operand.tied_to(), expected.tied_to.map(usize::from), "{info:?}");
            assert_eq!(operand.is_early_clobber(), expected.is_early_clobber, "{info:?}");
        }
    }
}

fn check_registers(description: &Description<'_>, llvm_dump: &LlvmDump<'_>) {
    assert_eq!(description.register_count(), llvm_dump.registers.len());
    for register in description.registers() {
        let expected = &llvm_dump.registers[register.index()];
        assert_eq!(collect_numbers(description.sub_registers(register)), expected.sub_registers, "{}", expected.name);
        assert_eq!(
            collect_numbers(description.super_registers(register)),
            expected.super_registers,
            "{}",
            expected.name
        );
        assert_eq!(collect_numbers(description.aliases(register)), expected.aliases, "{}", expected.name);
    }
    for (mask, expected) in description.masks().zip(&llvm_dump.masks) {
        assert_eq!(collect_numbers(description.get_preserved_registers(mask)), expected.registers, "{}", expected.name);
    }
}
