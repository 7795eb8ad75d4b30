//! Infers omitted successor lists, and checks explicit ones against the branches.

use mir_targets::OpcodeFlags;

use super::Builder;
use crate::analysis::{BlockExit, BranchAnalyzer, infer_successors};
use crate::mir::{Block, BlockFlags, Function, Probability};
use crate::{Error, Result};

impl Builder<'_, '_> {
    /// Returns whether `block` has any successor.
    pub(super) fn infer_successors(&mut self, block: Block, next: Option<Block>) -> bool {
        let successors = infer_successors(&self.func, block, next);
        for &successor in &successors {
            self.func.add_edge(block, successor, Probability(Probability::ONE.0 / successors.len() as u32));
        }
        !successors.is_empty()
    }
}

pub(crate) fn check_control_flow(func: &Function<'_>, branches: &BranchAnalyzer) -> Result<()> {
    if func.frame.failed_isel {
        // After a GlobalISel failure, blocks may lack their terminators and edges.
        return Ok(());
    }
    func.blocks().try_for_each(|block| check_successors(func, branches, block))
}

fn check_successors(func: &Function<'_>, branches: &BranchAnalyzer, block: Block) -> Result<()> {
    let format_block_name = |block: Block| format!("`%bb.{}`", func[block].number);
    let build_error = |message| Err(Error::at(func.block_offset(block), message));
    for branch in func.terminators(block).filter(|&inst| func[inst].has_property(OpcodeFlags::BRANCH)) {
        let mut targets = func.operands(branch).iter().filter_map(|operand| operand.block());
        if let Some(target) = targets.find(|&target| !func.has_edge(block, target)) {
            let message = format!("branch target {} is not a successor of its block", format_block_name(target));
            return Err(Error::at(func.inst_offset(branch), message));
        }
    }
    let next = func.next_block(block);
    let reached_blocks = match branches.analyze_branch(func, block) {
        None => return Ok(()),
        Some(BlockExit::FallThrough) => [next, None],
        Some(BlockExit::Jump(target)) => [Some(target), None],
        Some(BlockExit::Conditional { taken, otherwise: Some(otherwise), .. }) => [Some(taken), Some(otherwise)],
        Some(BlockExit::Conditional { taken, otherwise: None, .. }) => match next {
            None => {
                return build_error(
                    "the last block ends with a conditional branch and has no fallthrough block".to_owned(),
                );
            }
            Some(next) if func.has_edge(block, next) => [Some(taken), Some(next)],
            Some(next) => {
                return build_error(format!(
                    "fallthrough block {} is not a successor of this block",
                    format_block_name(next)
                ));
            }
        },
    };
    let is_valid_successor = |&successor: &Block| {
        reached_blocks.contains(&Some(successor))
            || func[successor].flags.intersects(BlockFlags::LANDING_PAD | BlockFlags::ASM_GOTO_TARGET)
    };
    match func.successors(block).find(|successor| !is_valid_successor(successor)) {
        Some(successor) => build_error(format!(
            "successor {} is neither a branch target nor the fallthrough block",
            format_block_name(successor)
        )),
        None => Ok(()),
    }
}
