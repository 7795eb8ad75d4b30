//! Computes the common tail of two blocks.

use mir_targets::{Opcode, OpcodeFlags, RegionMarker};

use super::CallInfoIndex;
use crate::analysis::{ends_relaxable_sequence, follows_prefix, get_region_marker, is_indirect_branch_landing};
use crate::ir::IrModule;
use crate::mir::{Block, Function, Inst};

#[derive(Clone, Copy, Debug)]
pub(super) struct CommonTail {
    /// Debug instructions and CFI do not count.
    pub(super) len: usize,
    /// The first instruction of the tail in each block.
    pub(super) starts: [Inst; 2],
}

pub(super) fn find_common_tail(
    func: &Function<'_>,
    ir: &IrModule<'_>,
    calls: &CallInfoIndex,
    blocks: [Block; 2],
) -> Option<CommonTail> {
    let (mut tail, mut len, mut is_inside_region) =
        (None, 0, blocks.into_iter().any(|block| ends_inside_region(func, block)));
    for (a, b) in func.non_debug_insts(blocks[0]).rev().zip(func.non_debug_insts(blocks[1]).rev()) {
        if !can_share(func, ir, a, b) || !calls.have_same_callee(func, a, b) {
            break;
        } else if func[a].opcode() == Opcode::CFI_INSTRUCTION {
            continue;
        }
        len += 1;
        match get_region_marker(func, a) {
            Some(RegionMarker::PrologueEnd) => break,
            Some(marker) => is_inside_region = marker == RegionMarker::End,
            None => {}
        }
        if !is_inside_region
            && !ends_relaxable_sequence(func, a)
            && [a, b].into_iter().all(|start| may_start_tail(func, start) && !follows_prefix(func, start))
        {
            tail = Some(CommonTail { len, starts: [a, b] });
        }
    }
    tail
}

fn ends_inside_region(func: &Function<'_>, block: Block) -> bool {
    func.frame().has_win_cfi
        && func.successors(block).next().is_none()
        && func.insts(block).any(|inst| get_region_marker(func, inst) == Some(RegionMarker::BeginUnterminated))
}

fn can_share(func: &Function<'_>, ir: &IrModule<'_>, a: Inst, b: Inst) -> bool {
    func.are_identical(a, b)
        && !func.iter_bundle(a).any(|member| func[member].is_inline_asm())
        && !is_indirect_branch_landing(func, a)
        // A probe is attributed to the inlined call chain of its location, which a merged location would lose.
        && (func[a].opcode() != Opcode::PSEUDO_PROBE || ir.is_same_location(func.locations(), func[a].location(), func[b].location()))
}

/// A split between two branches would remove the first one's edge, and the Windows unwinder requires an epilogue to be
/// followed by its return.
fn may_start_tail(func: &Function<'_>, inst: Inst) -> bool {
    !func[inst].is_terminator()
        || func.insts_before(inst).find(|&above| !func[above].is_debug()).is_none_or(|above| {
            let ends_epilogue =
                func[above].has_property(OpcodeFlags::WINDOWS_UNWIND) && func[inst].has_property(OpcodeFlags::RETURN);
            !ends_epilogue && !func[above].is_terminator()
        })
}
