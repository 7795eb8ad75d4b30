//! Physical register liveness, computed backwards from the live-in lists of a block's successors.

use mir_targets::{OpcodeFlags, PhysReg, RegSet, Target};

use super::{get_callee_saved_registers, get_function_traits};
use crate::ir::IrModule;
use crate::mir::{Block, Function, Inst};

/// The per-function inputs of liveness. A set of live registers includes all their sub-registers.
#[derive(Debug)]
pub(crate) struct Liveness {
    pub(crate) reserved: RegSet,
    /// The callee-saved registers that the epilogue restores, and so are live at a return.
    restored: RegSet,
    /// The callee-saved registers that the function never saves. They hold the caller's values throughout.
    pub(crate) pristine: RegSet,
}

impl Liveness {
    pub(crate) fn new(func: &Function<'_>, ir: &IrModule<'_>, target: &Target<'_>) -> Self {
        let (frame, description, traits) = (func.frame(), func.description(), get_function_traits(func, ir));
        let (mut restored, mut pristine) = (RegSet::EMPTY, RegSet::EMPTY);
        if frame.is_laid_out() {
            get_callee_saved_registers(func, target, &traits)
                .iter()
                .for_each(|reg| pristine.insert_with_sub_registers(description, reg));
        }
        for object in frame.stack_objects() {
            let Some(reg) = object.saved_register.physical() else { continue };
            pristine.remove_aliases(description, reg);
            if object.is_restored {
                restored.insert_with_sub_registers(description, reg);
            }
        }
        Self { reserved: target.get_reserved_registers(&traits), restored, pristine }
    }

    pub(crate) fn compute_live_outs(&self, func: &Function<'_>, block: Block) -> RegSet {
        let is_return_block =
            func.non_debug_insts(block).next_back().is_some_and(|last| func[last].has_property(OpcodeFlags::RETURN));
        let mut live_regs = if is_return_block { self.restored } else { RegSet::EMPTY };
        for &reg in func.successors(block).flat_map(|successor| &func[successor].live_ins) {
            live_regs.insert_with_sub_registers(func.description(), reg);
        }
        live_regs
    }

    /// Updates `live_regs` from the registers that are live after `inst` to those that are live before it.
    pub(crate) fn step_backward(func: &Function<'_>, inst: Inst, live_regs: &mut RegSet) {
        if func[inst].is_debug() {
            return;
        }
        let description = func.description();
        let operands = func.iter_bundle(inst).flat_map(|member| func.operands(member));
        for operand in operands.clone() {
            if let Some(def) = operand.reg().filter(|reg| reg.is_def()).and_then(|def| def.reg.physical()) {
                live_regs.remove_aliases(description, def);
            } else if let Some(preserved_regs) = func.get_preserved_registers(operand) {
                *live_regs &= preserved_regs;
            }
        }
        for used_reg in operands.filter_map(|operand| operand.reg().filter(|reg| reg.reads())?.reg.physical()) {
            live_regs.insert_with_sub_registers(description, used_reg);
        }
    }

    /// The live-in list that `block` should have, sorted by register number.
    pub(crate) fn compute_live_ins(&self, func: &Function<'_>, block: Block) -> Vec<PhysReg> {
        let mut live_regs = self.compute_live_outs(func, block);
        func.insts(block).rev().for_each(|inst| Self::step_backward(func, inst, &mut live_regs));
        live_regs -= self.reserved;
        let is_outermost =
            |&reg: &PhysReg| !func.description().super_registers(reg).any(|super_reg| live_regs.contains(super_reg));
        live_regs.iter().filter(is_outermost).collect()
    }
}
