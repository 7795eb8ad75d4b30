//! `strip-debug` and `strip-profile`.

use rustc_hash::FxHashSet;

use super::{ModulePass, ModuleView, PassOptions, Stats, renumber};
use crate::Result;
use crate::ir::DebugLoc;
use crate::mir::{Function, Inst, Operand, Pointer, Position, Probability, SlotVariables, StackObject, StackSlot};

pub(super) struct StripDebug;

impl ModulePass for StripDebug {
    fn run(&self, module: &mut ModuleView<'_, '_>, options: &PassOptions) -> Result<Stats> {
        if options.debugify_only && !module.ir.is_debugified() {
            return Ok(Stats::default());
        }
        let stats = module.functions.map(module.ir, strip_function)?.into_iter().sum();
        *module.ir = renumber::finish_rewrite(module.ir.without_debug_info(), module.functions.get_loaded().0)?;
        Ok(stats)
    }

    fn accepts_llvm_ir(&self) -> bool {
        true
    }
}

pub(super) struct StripProfile;

impl ModulePass for StripProfile {
    fn run(&self, module: &mut ModuleView<'_, '_>, _: &PassOptions) -> Result<Stats> {
        let function_count = module.functions.map(module.ir, reset_probabilities)?.len();
        *module.ir = renumber::finish_rewrite(module.ir.without_profile(), module.functions.get_loaded().0)?;
        Ok(Stats { functions: function_count as u64, ..Stats::default() })
    }

    fn accepts_llvm_ir(&self) -> bool {
        true
    }
}

fn strip_function(func: &mut Function<'_>) -> Stats {
    let frame = func.frame();
    if !frame.substitutions.is_empty()
        || !frame.entry_values.is_empty()
        || frame.slot_variables().any(|slot| !slot.is_empty())
    {
        remove_slot_copies(func);
        let frame = func.frame_mut();
        frame.substitutions.clear();
        frame.entry_values.clear();
        frame.slot_variables_mut().for_each(|slot| *slot = SlotVariables::default());
    }
    let mut removed_count = 0;
    let insts: Vec<_> = func.blocks().flat_map(|block| func.insts(block)).collect();
    for inst in insts {
        if !func.bundled(inst).is_empty() {
            removed_count += strip_members(func, inst);
        }
        if func[inst].is_debug() {
            func.erase_inst(inst);
            removed_count += 1;
        } else {
            strip_attributes(func, inst);
        }
    }
    Stats { functions: 1, debug_instructions_removed: removed_count, ..Stats::default() }
}

/// The reader gives each further variable of a shared slot a copy of the slot, at the end of the list.
fn remove_slot_copies(func: &mut Function<'_>) {
    let frame = func.frame();
    let mut lengths = [&frame.fixed_stack, &frame.stack].map(|objects| {
        let mut offsets = FxHashSet::default();
        let mut is_copy = |object: &StackObject| {
            !object.variables.is_empty() && !offsets.insert((object.offset, object.size, object.stack_id as u8))
        };
        objects.iter().zip(1..).filter(|(object, _)| !is_copy(object)).last().map_or(0, |(_, length)| length)
    });
    if !frame.is_laid_out() || lengths == [frame.fixed_stack.len(), frame.stack.len()] {
        return;
    }
    for inst in func.all_insts().filter(|&inst| !func[inst].is_debug()) {
        let operands = func.operands(inst).iter().filter_map(|operand| match *operand {
            Operand::Stack(slot) => Some(Pointer::Slot(slot)),
            _ => None,
        });
        for pointer in operands.chain(func.memory_operands(inst).iter().map(|access| access.pointer)) {
            match pointer {
                Pointer::Slot(StackSlot::Fixed(index)) => lengths[0] = lengths[0].max(index as usize + 1),
                Pointer::Slot(StackSlot::Local(index)) => lengths[1] = lengths[1].max(index as usize + 1),
                _ => {}
            }
        }
    }
    let frame = func.frame_mut();
    frame.fixed_stack.truncate(lengths[0]);
    frame.stack.truncate(lengths[1]);
}

/// Returns the number of debug members removed. A debug `header` is replaced by the first non-debug member.
fn strip_members(func: &mut Function<'_>, mut header: Inst) -> u64 {
    let mut removed_count = 0;
    for member in std::mem::take(&mut func.attributes_mut(header).bundled) {
        strip_attributes(func, member);
        if func[member].is_debug() {
            removed_count += 1;
        } else if func[header].is_debug() {
            func.move_inst(member, Position::Before(header));
            header = member;
        } else {
            func.add_to_bundle(header, member);
        }
    }
    removed_count
}

#[inline]
fn strip_attributes(func: &mut Function<'_>, inst: Inst) {
    func.set_location(inst, DebugLoc::None);
    func.set_debug_number(inst, None);
    // The marker is the debug type of the object that a call allocates.
    if func.attributes(inst).is_some_and(|attributes| attributes.heap_alloc_marker.is_some()) {
        func.attributes_mut(inst).heap_alloc_marker = None;
    }
}

/// The text does not distinguish measured from estimated probabilities, so all are reset.
fn reset_probabilities(func: &mut Function<'_>) {
    let blocks: Vec<_> = func.blocks().collect();
    for block in blocks {
        func.set_probabilities(block, std::iter::repeat(Probability::default()));
        func.normalise_probabilities(block);
    }
}
