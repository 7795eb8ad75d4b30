//! Checks that live-in lists are consistent with the `killed`, `dead` and `undef` flags.
//!
//! As in LLVM, a register may be read while any part of it is live: compilers routinely leave the rest undefined.

use cranelift_entity::SecondaryMap;
use mir_targets::{PhysReg, RegSet};

use super::Context;
use crate::mir::{Block, Function, Inst, RegFlags};
use crate::{Error, Result};

/// How many of a block's predecessors must provide each of its live-ins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Providers {
    /// All predecessors for the flags register. For other registers one suffices, or none if the block does not read
    /// it: compilers leave a register undefined on paths that do not use it, and list scratch registers as live.
    Any,
    All,
}

pub(super) fn check(context: &Context<'_>, func: &Function<'_>, providers: Providers) -> Result<()> {
    if !func.frame().tracks_liveness {
        return Ok(());
    }
    let (description, pristine_registers) = (func.description(), get_pristine_registers(context, func));
    // Returns the registers that are live out of `block` when `excluded_live_in` is removed from its live-ins.
    let compute_live_outs = |block: Block, excluded_live_in: Option<PhysReg>| -> Result<RegSet> {
        let live_ins = func[block].live_ins.iter().filter(|&&reg| Some(reg) != excluded_live_in);
        let mut live = live_ins.fold(pristine_registers, |live, &reg| live | description.sub_register_set(reg));
        for inst in func.non_debug_insts(block) {
            check_reads(context, func, inst, &live)?;
            step_forward(func, inst, &mut live);
        }
        Ok(live)
    };
    let mut live_out = SecondaryMap::<Block, RegSet>::new();
    for block in func.blocks() {
        live_out[block] = compute_live_outs(block, None)?;
    }
    // The live-ins of the entry block and of blocks with an implicit entry have no predecessor to define them.
    for block in func.blocks().skip(1).filter(|&block| !func[block].has_implicit_entry()) {
        // The list may repeat a register, and each register can cost a scan of the block.
        let live_ins: RegSet = func[block].live_ins.iter().copied().collect();
        for reg in live_ins.iter().filter(|&reg| !context.reserved.contains(reg)) {
            let is_live_out_of = |from: Block| live_out[from].contains_any_alias(description, reg);
            let Some(from) = func.predecessors(block).find(|&from| !is_live_out_of(from)) else { continue };
            if providers == Providers::All
                || reg == description.flags_register()
                || (!func.predecessors(block).any(is_live_out_of) && compute_live_outs(block, Some(reg)).is_err())
            {
                let (name, number) = (description.register_name(reg), func[from].number);
                let message =
                    format!("`${name}` is live into this block, but not out of its predecessor `%bb.{number}`");
                return Err(Error::at(func.block_offset(block), message));
            }
        }
    }
    Ok(())
}

/// The callee-saved registers that the prologue does not save, which are live throughout the function.
fn get_pristine_registers(context: &Context<'_>, func: &Function<'_>) -> RegSet {
    if !func.frame().is_laid_out() {
        return RegSet::EMPTY;
    }
    let add_sub_registers = |set: RegSet, reg| set | func.description().sub_register_set(reg);
    let saved_registers: RegSet =
        func.frame().stack_objects().filter_map(|object| object.saved_register.physical()).collect();
    (context.callee_saved - saved_registers).iter().fold(RegSet::EMPTY, add_sub_registers)
}

fn check_reads(context: &Context<'_>, func: &Function<'_>, inst: Inst, live: &RegSet) -> Result<()> {
    let description = func.description();
    for member in func.iter_bundle(inst) {
        // An implicit use of a super-register is checked instead of the use of its sub-register.
        let is_part_of_implicit = |reg: PhysReg| {
            let implicit =
                func.regs(member).filter(|other| other.flags.contains(RegFlags::IMPLICIT) && !other.is_def());
            implicit.filter_map(|other| other.reg.physical()).any(|wide| wide != reg && description.covers(wide, reg))
        };
        let mut read_registers =
            func.regs(member).filter(|operand| operand.reads()).filter_map(|operand| operand.reg.physical());
        let is_undefined = |&reg: &PhysReg| {
            !context.reserved.contains(reg)
                && !live.intersects(&description.sub_register_set(reg))
                && !is_part_of_implicit(reg)
        };
        if let Some(reg) = read_registers.find(is_undefined) {
            let message = format!("`${}` is read here but has no value", description.register_name(reg));
            let help = "list it in the block's `liveins`, remove an earlier `killed` or `dead`, or mark it `undef`";
            return Err(Error::at(func.inst_offset(member), message).with_help(help));
        }
    }
    Ok(())
}

fn step_forward(func: &Function<'_>, inst: Inst, live: &mut RegSet) {
    let mut defined_registers = RegSet::EMPTY;
    for operand in func.iter_bundle(inst).flat_map(|member| func.operands(member)) {
        if let Some(preserved) = func.get_preserved_registers(operand) {
            *live &= preserved;
        } else if let Some((operand, reg)) = operand.reg().and_then(|operand| Some((operand, operand.reg.physical()?)))
        {
            if operand.is_def() && !operand.is_dead() {
                defined_registers.insert_with_sub_registers(func.description(), reg);
            } else if operand.is_dead() || (operand.reads() && operand.flags.contains(RegFlags::KILLED)) {
                live.remove_with_sub_registers(func.description(), reg);
            }
        }
    }
    *live |= defined_registers;
}
