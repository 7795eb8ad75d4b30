//! Converts the parsed dump to the stored tables.

use anyhow::{Context, Result, ensure};
use cranelift_entity::EntityRef;
use mir_targets::format::{Lists, Names, RegisterRow, SetRow, SinceFormat2, Tables};
use mir_targets::{Arch, PhysReg, RegSet};
use zerocopy::little_endian::U16;

use crate::llvm_dump::{LlvmDump, Register};
use crate::{features, numbering, opcodes};

const NOTICE: &str = "Generated from the LLVM Project's target tables. Apache-2.0 WITH LLVM-exception.";

/// The registers and classes with a role that LLVM's tables do not record.
struct RegisterRoles {
    stack_pointer: &'static str,
    frame_pointer: &'static str,
    flags_register: &'static str,
    /// The classes whose members a prologue can save.
    saved_classes: &'static [&'static str],
}

fn get_register_roles(arch: Arch) -> RegisterRoles {
    match arch {
        Arch::X86_64 => RegisterRoles {
            stack_pointer: "RSP",
            frame_pointer: "RBP",
            flags_register: "EFLAGS",
            saved_classes: &["GR64", "VR128X", "VR256X", "VR512", "VK64"],
        },
        Arch::AArch64 => RegisterRoles {
            stack_pointer: "SP",
            frame_pointer: "FP",
            flags_register: "NZCV",
            saved_classes: &["GPR64sp", "FPR64", "FPR128", "ZPR", "PPR"],
        },
    }
}

pub(crate) fn build_tables<'a>(arch: Arch, llvm_dump: &LlvmDump<'a>) -> Result<Tables<'a>> {
    let registers = &llvm_dump.registers;
    ensure!(registers.len() <= RegSet::CAPACITY, "{arch} has more registers than RegSet::CAPACITY");
    let roles = get_register_roles(arch);
    let find_register_number = |name| {
        let number = registers.iter().position(|register| register.name == name);
        number.map(|number| number as u16).with_context(|| format!("{arch} has no register {name}"))
    };
    let order = numbering::order_opcodes(&llvm_dump.opcodes)?;
    let ordered_opcodes: Vec<_> = order.iter().map(|&number| &llvm_dump.opcodes[number]).collect();
    let opcodes = opcodes::build_opcode_tables(arch, &ordered_opcodes)?;
    Ok(Tables {
        arch,
        llvm_version: llvm_dump.version,
        notice: NOTICE,

        opcode_names: build_names(ordered_opcodes.iter().map(|opcode| opcode.name))?,
        opcodes: opcodes.rows,
        operands: opcodes.operands,
        implicit_registers: opcodes.implicit_registers,

        register_names: build_names(registers.iter().map(|register| register.name.to_lowercase()))?,
        registers: registers.iter().map(build_register_row).collect(),
        sub_registers: build_lists(registers, |register| &register.sub_registers),
        sub_register_indices: build_lists(registers, |register| &register.sub_register_indices),
        super_registers: build_lists(registers, |register| &register.super_registers),
        aliases: build_lists(registers, |register| &register.aliases),
        units: build_lists(registers, |register| &register.units),
        alias_sets: registers.iter().map(|register| build_set(&register.aliases).into()).collect(),
        sub_register_sets: registers.iter().enumerate().map(build_sub_register_set).collect(),
        stack_pointer: find_register_number(roles.stack_pointer)?,
        frame_pointer: find_register_number(roles.frame_pointer)?,
        flags_register: find_register_number(roles.flags_register)?,

        sub_reg_index_names: build_names(&llvm_dump.sub_reg_indices)?,
        class_names: build_names(llvm_dump.classes.iter().map(|class| class.name.to_lowercase()))?,
        class_display_names: build_names(llvm_dump.classes.iter().map(|class| class.name))?,
        class_members: llvm_dump.classes.iter().map(|class| build_set(&class.registers).into()).collect(),
        bank_names: build_names(llvm_dump.banks.iter().map(|bank| bank.to_lowercase()))?,
        mask_names: build_names(llvm_dump.masks.iter().map(|mask| mask.name.to_lowercase()))?,
        preserved: llvm_dump.masks.iter().map(|mask| build_set(&mask.registers).into()).collect(),
        saved: llvm_dump
            .masks
            .iter()
            .map(|mask| find_saved_registers(llvm_dump, &roles, build_set(&mask.registers)))
            .collect(),

        target_flags: build_names(&llvm_dump.target_flags)?,
        memory_operand_flags: build_names(&llvm_dump.memory_operand_flags)?,
        target_indices: build_names(&llvm_dump.target_indices)?,

        cpu_names: build_names(llvm_dump.cpus.iter().map(|cpu| cpu.name))?,
        cpus: llvm_dump.cpus.iter().map(|cpu| features::build_cpu_row(llvm_dump, cpu)).collect(),
        feature_names: build_names(llvm_dump.features.iter().map(|feature| feature.name))?,
        features: llvm_dump.features.iter().map(|feature| features::build_feature_row(llvm_dump, feature)).collect(),

        llvm_opcode_numbers: SinceFormat2(numbering::build_number_table(&order)?),
    })
}

fn build_names<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Result<Names<'static>> {
    Names::build(names).context("LLVM's names are not unique, are not ASCII or exceed the table capacity")
}

fn build_lists<'r, 'a>(registers: &'r [Register<'a>], get_list: fn(&'r Register<'a>) -> &'r [u16]) -> Lists<'static> {
    registers.iter().map(|register| get_list(register).iter().copied().map(U16::new)).collect()
}

fn build_set(registers: &[u16]) -> RegSet {
    registers.iter().map(|&number| PhysReg::new(number.into())).collect()
}

fn build_register_row(register: &Register<'_>) -> RegisterRow {
    RegisterRow { is_artificial: register.is_artificial.into(), is_constant: register.is_constant.into() }
}

fn build_sub_register_set((number, register): (usize, &Register<'_>)) -> SetRow {
    let mut covered_registers = build_set(&register.sub_registers);
    covered_registers.insert(PhysReg::new(number));
    covered_registers.remove(PhysReg::NONE);
    covered_registers.into()
}

/// The widest `preserved_registers` that a prologue can save. LLVM derives each mask from a callee-saved list, but
/// offers no way to enumerate the lists.
fn find_saved_registers(llvm_dump: &LlvmDump<'_>, roles: &RegisterRoles, preserved_registers: RegSet) -> SetRow {
    let classes = llvm_dump.classes.iter().filter(|class| roles.saved_classes.contains(&class.name));
    let candidates = preserved_registers
        & classes.fold(RegSet::EMPTY, |class_union, class| class_union | build_set(&class.registers));
    let is_widest =
        |register: &PhysReg| !candidates.intersects(&build_set(&llvm_dump.registers[register.index()].super_registers));
    candidates.iter().filter(is_widest).collect::<RegSet>().into()
}
