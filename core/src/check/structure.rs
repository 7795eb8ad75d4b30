//! Checks the order of instructions in a block, their register operands, and their numbers.

use cranelift_entity::EntitySet;
use mir_targets::{Opcode, OpcodeFlags, OperandInfo, RegClass, SubRegIndex};
use rustc_hash::FxHashSet;

use super::Context;
use super::target::get_target_model;
use crate::mir::{Block, Function, Inst, Operand, Reg, RegOperand, VirtReg};
use crate::{Error, Result};

pub(super) fn check(context: &Context<'_>, func: &Function<'_>) -> Result<()> {
    for block in func.blocks() {
        check_order(func, block)?;
        check_edges(func, block)?;
    }
    let mut numbers = FxHashSet::default();
    for inst in func.all_insts() {
        check_constraints(context, func, inst)?;
        match func[inst].debug_number() {
            Some(_) if func[inst].opcode() != Opcode::BUNDLE && func[inst].has_property(OpcodeFlags::META) => {
                return report_error(
                    func,
                    inst,
                    "an instruction that emits no code cannot have a `debug-instr-number`",
                );
            }
            Some(number) if !numbers.insert(number) => {
                return report_error(func, inst, format!("`debug-instr-number {number}` is used twice"));
            }
            _ => {}
        }
    }
    check_virtual_registers(func)
}

fn report_error(func: &Function<'_>, inst: Inst, message: impl Into<String>) -> Result<()> {
    Err(Error::at(func.inst_offset(inst), message))
}

fn is_phi(func: &Function<'_>, inst: Inst) -> bool {
    matches!(func[inst].opcode(), Opcode::PHI | Opcode::G_PHI)
}

fn check_order(func: &Function<'_>, block: Block) -> Result<()> {
    for (previous, inst) in func.insts(block).zip(func.insts(block).skip(1)) {
        // This marker is a terminator so that nothing is inserted into the call sequence that follows it.
        let opens_invoke = || func.description().opcode(func[previous].opcode()).name() == "G_INVOKE_REGION_START";
        if func[previous].is_terminator() && !func[inst].is_terminator() && !opens_invoke() {
            return report_error(func, inst, "only terminators may follow a terminator");
        }
        if is_phi(func, inst) && !is_phi(func, previous) {
            return report_error(func, inst, "a PHI must come before the other instructions of its block");
        }
    }
    Ok(())
}

fn check_edges(func: &Function<'_>, block: Block) -> Result<()> {
    let mut seen_successors = FxHashSet::default();
    if let Some(duplicate) = func.successors(block).find(|&to| !seen_successors.insert(to)) {
        let message = format!("`%bb.{}` is listed twice as a successor", func[duplicate].number);
        return Err(Error::at(func.block_offset(block), message));
    }
    for phi in func.insts(block).take_while(|&inst| is_phi(func, inst)) {
        if FxHashSet::from_iter(func.referenced_blocks(phi)) != func.predecessors(block).collect() {
            return report_error(func, phi, "a PHI must list each predecessor of its block, and no other block");
        }
    }
    Ok(())
}

fn format_register(func: &Function<'_>, reg: Reg) -> String {
    match reg {
        Reg::Physical(reg) => format!("`${}`", func.description().register_name(reg)),
        Reg::Virtual(reg) if func[reg].name.is_empty() => format!("`%{}`", func[reg].number),
        Reg::Virtual(reg) => format!("`%{}`", func.text(func[reg].name)),
    }
}

fn check_constraints(context: &Context<'_>, func: &Function<'_>, inst: Inst) -> Result<()> {
    let (description, operands) = (func.description(), func.operands(inst));
    let constraints = description.opcode(func[inst].opcode()).operands();
    for (index, operand) in operands.iter().enumerate() {
        let Some(operand) = operand.reg() else { continue };
        let constraint = constraints.get(index).filter(|_| !operands[index].is_implicit());
        if let Some(class) = constraint
            .and_then(|constraint| get_required_class(context, func, constraint))
            .filter(|&class| !satisfies_class(func, operand, class))
        {
            let (reg, class) = (format_register(func, operand.reg), description.class_mir_name(class));
            return report_error(func, inst, format!("operand {index} must be of class `{class}`, and {reg} is not"));
        }
        let tied_to = constraint.and_then(OperandInfo::tied_to).or(operand.tied_def.map(usize::from));
        if let Some(def) = tied_to.and_then(|def| operands.get(def)).and_then(Operand::reg)
            && def.reg.physical().is_some()
            && def.reg != operand.reg
        {
            let (reg, def) = (format_register(func, operand.reg), format_register(func, def.reg));
            return report_error(func, inst, format!("{reg} is tied to {def}, so the two must be the same register"));
        }
    }
    Ok(())
}

fn get_required_class(context: &Context<'_>, func: &Function<'_>, constraint: &OperandInfo) -> Option<RegClass> {
    let (description, class) = (func.description(), constraint.class()?);
    if !constraint.has_pointer_class() {
        return Some(class);
    }
    let name = description.class_mir_name(class);
    let pointer_class = get_target_model(func).get_pointer_class(name, context.target, context.calling_convention);
    Some(pointer_class.and_then(|name| description.find_class(name.as_bytes())).unwrap_or(class))
}

fn satisfies_class(func: &Function<'_>, operand: &RegOperand, class: RegClass) -> bool {
    let description = func.description();
    let allowed_registers = description.class_members(class);
    match operand.reg {
        Reg::Physical(reg) => allowed_registers.contains(reg),
        // A register with only a bank or a type has no class yet.
        Reg::Virtual(reg) => {
            description.find_class(func.text(func[reg].class).as_bytes()).is_none_or(|register_class| {
                let part = |reg| description.sub_register(reg, operand.sub_reg);
                let mut members = description.class_members(register_class).iter();
                match operand.sub_reg {
                    SubRegIndex::NONE => members.all(|reg| allowed_registers.contains(reg)),
                    _ => members.all(|reg| part(reg).is_some_and(|part| allowed_registers.contains(part))),
                }
            })
        }
    }
}

fn check_virtual_registers(func: &Function<'_>) -> Result<()> {
    let iter_register_operands = || {
        func.all_insts()
            .filter(|&inst| !func[inst].is_debug())
            .flat_map(|inst| func.regs(inst).map(move |operand| (inst, operand)))
    };
    let mut defined_registers = EntitySet::<VirtReg>::new();
    for (inst, operand) in iter_register_operands().filter(|(_, operand)| operand.is_def()) {
        if let Reg::Virtual(reg) = operand.reg
            && !defined_registers.insert(reg)
            && func.frame().is_ssa == Some(true)
        {
            return report_error(
                func,
                inst,
                format!("{} is defined twice in SSA form", format_register(func, operand.reg)),
            );
        }
    }
    let is_undefined =
        |operand: &RegOperand| matches!(operand.reg, Reg::Virtual(reg) if !defined_registers.contains(reg));
    match iter_register_operands().find(|(_, operand)| operand.reads() && is_undefined(operand)) {
        Some((inst, operand)) => {
            report_error(func, inst, format!("{} is read but never defined", format_register(func, operand.reg)))
        }
        None => Ok(()),
    }
}
