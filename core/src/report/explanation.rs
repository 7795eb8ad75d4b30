//! Collects, for each branch of a function, the hoisted instructions and the reasons why others were not hoisted.

use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

use super::messages::{self, RemarkMessage};
use super::{PassRun, SkipReason};
use crate::Stats;
use crate::analysis::find_unlisted_indirect_targets;
use crate::ir::IrModule;
use crate::mir::{Block, Edit, Function, Inst, Position};
use crate::passes::{Context, MissedReason, MissedRemark, Restriction};

/// The instructions that a pass has hoisted or sunk, as its edits show them.
#[derive(Debug, Default)]
pub(crate) struct Moves {
    done: Vec<Move>,
    /// An instruction that is about to move, and the copies that were merged into it.
    merged: SmallVec<Inst, 2>,
}

#[derive(Debug)]
struct Move {
    /// The first is the kept copy.
    copies: SmallVec<Inst, 2>,
    into: Block,
    is_sunk: bool,
}

impl Moves {
    /// Receives `func` after `edit`.
    pub(crate) fn observe(&mut self, func: &Function<'_>, edit: &Edit) {
        match *edit {
            Edit::Merge { kept, duplicate: copy } => {
                self.merged.extend(self.merged.is_empty().then_some(kept).into_iter().chain([copy]))
            }
            Edit::Move { inst, to } if self.merged.first() == Some(&inst) => {
                let (copies, is_sunk) = (std::mem::take(&mut self.merged), matches!(to, Position::Start(_)));
                self.done.extend(func.parent(inst).map(|into| Move { copies, into, is_sunk }));
            }
            _ => {}
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Explanation {
    /// Why the pass did not run on the function.
    pub(super) skip_reason: Option<&'static str>,
    pub(super) stats: Stats,
    pub(super) sites: Vec<BlockReport>,
}

/// A block that ends in a branch, or that code has moved into.
#[derive(Debug)]
pub(super) struct BlockReport {
    pub(super) block: u32,
    /// The offset of the block's label in the input.
    pub(super) offset: Option<usize>,
    /// The branch that terminates `block`, or `None` if it was removed or the input had none.
    pub(super) branch: Option<QuotedInst>,
    /// The copies of each instruction that moved.
    pub(super) hoisted: Vec<Vec<QuotedInst>>,
    pub(super) sunk: Vec<Vec<QuotedInst>>,
    pub(super) stops: Vec<MissedReport>,
}

#[derive(Debug)]
pub(super) struct MissedReport {
    pub(super) reason: &'static str,
    pub(super) message: String,
    pub(super) register: Option<String>,
    pub(super) copies: Vec<QuotedInst>,
    /// The other instruction that the message refers to.
    pub(super) blocker: Option<QuotedInst>,
}

/// An instruction with its position in the input and its source location.
#[derive(Debug)]
pub(super) struct QuotedInst {
    pub(super) text: String,
    pub(super) block: Option<u32>,
    /// `None` if a pass created it.
    pub(super) offset: Option<usize>,
    pub(super) source: Option<SourceLine>,
}

#[derive(Debug)]
pub(super) struct SourceLine {
    pub(super) file: String,
    pub(super) line: u32,
    pub(super) column: u16,
}

impl QuotedInst {
    fn new(func: &Function<'_>, ir: &IrModule<'_>, inst: Inst) -> Self {
        let location =
            ir.resolve_location(func.locations(), func[inst].location()).filter(|location| location.line != 0);
        Self {
            text: func.inst_to_string(inst),
            block: func.parent(inst).map(|block| func[block].number),
            offset: func.strings.find_source_offset(func[inst].spelling.line),
            source: location.map(|at| SourceLine {
                file: ir.get_file_name(at.scope),
                line: at.line,
                column: at.column,
            }),
        }
    }
}

impl MissedReport {
    fn new(func: &Function<'_>, ir: &IrModule<'_>, head: Block, remark: MissedRemark) -> Self {
        let quote_inst = |inst| QuotedInst::new(func, ir, inst);
        let RemarkMessage { reason, message, register, blocker } = messages::describe_remark(func, head, &remark);
        let copies = remark.copies.into_iter().map(quote_inst).collect();
        Self { reason, message, register, copies, blocker: blocker.map(quote_inst) }
    }
}

impl Explanation {
    pub(super) fn new(run: &PassRun<'_>, context: &Context<'_>) -> Self {
        let &PassRun { pass, before, after, skip_reason, restriction, stats, .. } = run;
        if let Some(skip_reason) = skip_reason {
            let reason = match skip_reason {
                SkipReason::OptNone => "it is optnone",
                SkipReason::FailedISel => "instruction selection failed",
            };
            return Self { skip_reason: Some(reason), ..Self::default() };
        }
        let mut moves = SecondaryMap::<Block, Vec<&Move>>::new();
        for moved in &run.moves.done {
            // Concatenation moves a block's branch, and the instructions hoisted into it, to its predecessor.
            let merged_block = after.parent(moved.copies[0]).filter(|_| !after.contains_block(moved.into));
            moves[merged_block.unwrap_or(moved.into)].push(moved);
        }
        // Merging changes a location, so each copy is quoted from the original function.
        let quote_original_inst =
            |&inst: &Inst| QuotedInst::new(if before.insts.is_valid(inst) { before } else { after }, context.ir, inst);
        let quote_moves = |block: Block, is_sunk| {
            let moves = moves[block].iter().filter(|moved| moved.is_sunk == is_sunk);
            moves.map(|moved| moved.copies.iter().map(quote_original_inst).collect()).collect()
        };
        let has_unlisted_cases = !find_unlisted_indirect_targets(before).is_empty();
        let build_missed_reports = |head| {
            let remarks = if has_unlisted_cases {
                vec![MissedReason::UnlistedCase.into()]
            } else if restriction == Restriction::KeepFunction {
                vec![MissedReason::LateInvariant.into()]
            } else {
                pass.get_function_pass().find_missed_remarks(after, context, head)
            };
            remarks.into_iter().map(|remark| MissedReport::new(after, context.ir, head, remark)).collect()
        };
        let removed_blocks = after.blocks.keys().filter(|&block| !after.contains_block(block));
        let sites = after.blocks().chain(removed_blocks).filter_map(|block| {
            let branch = find_branch(after, block);
            (branch.is_some() || !moves[block].is_empty()).then(|| BlockReport {
                block: after[block].number,
                offset: after.strings.find_source_offset(after[block].label),
                branch: branch.map(|branch| QuotedInst::new(after, context.ir, branch)),
                hoisted: quote_moves(block, false),
                sunk: quote_moves(block, true),
                stops: if branch.is_some() { build_missed_reports(block) } else { Vec::new() },
            })
        });
        Self { skip_reason: None, stats, sites: sites.collect() }
    }
}

/// The first terminator of a block with several successors other than landing pads.
fn find_branch(func: &Function<'_>, block: Block) -> Option<Inst> {
    func.successors(block).filter(|&successor| !func[successor].is_landing_pad()).nth(1)?;
    func.terminators(block).last().filter(|_| func.contains_block(block))
}
