//! A conditional branch whose two successors have no other predecessor.

use crate::analysis::{BlockExit, BranchAnalyzer};
use crate::mir::{Block, Function};
use crate::passes::remarks::{LegalityResult, MissedReason, check_single_entry, require};

#[derive(Clone, Copy, Debug)]
pub(super) struct TwoWayBranch {
    pub(super) head: Block,
    pub(super) taken: Block,
    pub(super) other: Block,
}

impl TwoWayBranch {
    pub(super) fn analyze(func: &Function<'_>, branches: &BranchAnalyzer, head: Block) -> LegalityResult<Self> {
        let (mut single_entry_count, mut reason) = (0, MissedReason::UnknownBranch);
        for successor in func.successors(head) {
            match check_single_entry(func, head, successor) {
                Ok(()) => single_entry_count += 1,
                Err(shared_successor_reason) if !func[successor].is_landing_pad() => reason = shared_successor_reason,
                Err(_) => {}
            }
        }
        require(single_entry_count >= 2, reason)?;
        let Some(BlockExit::Conditional { taken, otherwise, .. }) = branches.analyze_branch(func, head) else {
            return Err(MissedReason::UnknownBranch);
        };
        let other = otherwise.or(func.next_block(head)).ok_or(MissedReason::UnknownBranch)?;
        // Two edges to one block are not two copies of its code.
        require(taken != other, MissedReason::SharedSuccessor(taken))?;
        check_single_entry(func, head, taken)?;
        check_single_entry(func, head, other)?;
        // No instruction may cross a prologue or an epilogue that is not inserted yet.
        let info = &func.frame().info;
        let is_frame_boundary = info.save_points.iter().any(|point| [Some(taken), Some(other)].contains(&point.block))
            || info.restore_points.iter().any(|point| point.block == Some(head));
        require(!is_frame_boundary, MissedReason::FrameBoundary)?;
        Ok(Self { head, taken, other })
    }
}
