//! Instruction pairs that a processor erratum forbids, and that LLVM separates with a `NOP` late in its pipeline.

use mir_targets::OpcodeFlags;
use smallvec::SmallVec;

use crate::ir::IrModule;
use crate::mir::{Function, Inst};

/// Whether `func` has instructions that an erratum affects, and none of them directly follows a memory access.
pub(super) fn is_padded(func: &Function<'_>, ir: &IrModule<'_>) -> bool {
    let description = func.description();
    let Some(features) =
        ir.find_function(func.name()).and_then(|function| function.get_string_attribute("target-features"))
    else {
        return false;
    };
    let needs_padding = |inst: Inst| {
        let registers = func.regs(inst).filter_map(|operand| operand.reg.physical());
        let names: SmallVec<&str, 4> = registers.map(|reg| description.register_name(reg)).collect();
        description.instr_info().needs_padding_after_memory_access(func.opcode_name(inst), &names, features)
    };
    let (mut follows_access, mut is_affected) = (false, false);
    for inst in func.all_insts().filter(|&inst| !func[inst].has_property(OpcodeFlags::META)) {
        if needs_padding(inst) {
            if follows_access {
                return false;
            }
            is_affected = true;
        }
        follows_access =
            description.instr_info().is_erratum_memory_access(func.opcode_name(inst), func[inst].properties);
    }
    is_affected
}
