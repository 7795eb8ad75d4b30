//! Branch analysis and insertion, as in LLVM's `analyzeBranch` and `insertBranch`.

use mir_targets::{BranchInfo, BranchPair, ConditionEncoding, Description, Opcode, OpcodeFlags};
use smallvec::SmallVec;

use crate::ir::DebugLoc;
use crate::mir::{Attributes, Block, Function, Inst, Operand, Position};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum BlockExit {
    /// No branch. Control falls through to the next block, if there is an edge to it.
    FallThrough,
    Jump(Block),
    /// Without `otherwise`, control falls into the next block when the condition fails.
    Conditional {
        condition: Condition,
        taken: Block,
        otherwise: Option<Block>,
    },
}

impl BlockExit {
    /// The conditional branch with its target, and the target of the jump.
    pub(crate) fn into_branches(self) -> (Option<(Condition, Block)>, Option<Block>) {
        match self {
            Self::FallThrough => (None, None),
            Self::Jump(target) => (None, Some(target)),
            Self::Conditional { condition, taken, otherwise } => (Some((condition, taken)), otherwise),
        }
    }

    /// Whether a branch goes to `block`.
    pub(crate) fn branches_to(self, block: Block) -> bool {
        let (conditional, jump) = self.into_branches();
        jump == Some(block) || conditional.is_some_and(|(_, taken)| taken == block)
    }

    /// The same exit with a jump to `next_block` instead of a fall-through.
    pub(crate) fn with_explicit_fall_through(self, next_block: Block) -> Self {
        match self {
            Self::FallThrough => Self::Jump(next_block),
            Self::Conditional { condition, taken, otherwise: None } => {
                Self::Conditional { condition, taken, otherwise: Some(next_block) }
            }
            explicit_exit => explicit_exit,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Condition {
    /// The condition of `branch`, or its inverse. The instruction may since have been erased.
    OfBranch { branch: Inst, is_reversed: bool },
    /// Either code of the target's [`BranchPair`] holds.
    Disjunction,
    /// The inverses of both codes hold. Recognising this condition also depends on the block's successors.
    Conjunction,
}

impl Condition {
    pub(crate) fn reversed(self) -> Self {
        match self {
            Self::OfBranch { branch, is_reversed } => Self::OfBranch { branch, is_reversed: !is_reversed },
            Self::Disjunction => Self::Conjunction,
            Self::Conjunction => Self::Disjunction,
        }
    }
}

/// Analyses and builds branches with the opcodes of one description.
#[derive(Debug)]
pub(crate) struct BranchAnalyzer {
    info: BranchInfo,
}

/// Whether a branch with `attributes` has a symbol or bundled instructions, which rebuilding would drop.
fn prevents_rebuilding(attributes: &Attributes) -> bool {
    attributes.has_symbol() || !attributes.bundled.is_empty()
}

fn get_branch_target(func: &Function<'_>, branch: Inst) -> Option<Block> {
    func.operands(branch).iter().find_map(Operand::block)
}

impl BranchAnalyzer {
    pub(crate) fn new(description: &Description<'_>) -> Result<Self> {
        let info = description.instr_info().get_branch_info(description);
        Ok(Self { info: info.map_err(|error| Error::new(error.to_string()))? })
    }

    pub(crate) fn info(&self) -> &BranchInfo {
        &self.info
    }

    pub(crate) fn is_jump(&self, func: &Function<'_>, inst: Inst) -> bool {
        func[inst].opcode() == self.info.unconditional
    }

    /// `None` if the block has a terminator that cannot be analysed, such as a return or an indirect branch.
    #[inline]
    pub(crate) fn analyze_branch(&self, func: &Function<'_>, block: Block) -> Option<BlockExit> {
        match func.non_debug_insts(block).next_back() {
            Some(last_inst) if func[last_inst].is_terminator() => self.analyze_terminators(func, block, last_inst),
            _ => Some(BlockExit::FallThrough),
        }
    }

    fn analyze_terminators(&self, func: &Function<'_>, block: Block, last_inst: Inst) -> Option<BlockExit> {
        // Scans backwards. Instructions after an unconditional branch are unreachable.
        let (mut jump_target, mut conditional_branch, mut next) = (None, None, Some(last_inst));
        while let Some(inst) = next {
            next = func.previous_inst(inst);
            if func[inst].is_debug() {
                continue;
            } else if !func[inst].is_terminator() {
                break;
            } else if !func[inst].has_property(OpcodeFlags::BRANCH)
                || func.attributes(inst).is_some_and(prevents_rebuilding)
            {
                return None;
            }
            let target = get_branch_target(func, inst)?;
            if self.is_jump(func, inst) {
                (jump_target, conditional_branch) = (Some(target), None);
                continue;
            }
            conditional_branch = Some(match conditional_branch {
                None => self
                    .is_invertible(func, inst)
                    .then_some((Condition::OfBranch { branch: inst, is_reversed: false }, target))?,
                Some(second_branch) => {
                    (self.analyze_pair(func, block, inst, second_branch, jump_target)?, second_branch.1)
                }
            });
        }
        Some(match conditional_branch {
            Some((condition, taken)) => BlockExit::Conditional { condition, taken, otherwise: jump_target },
            None => jump_target.map_or(BlockExit::FallThrough, BlockExit::Jump),
        })
    }

    /// The condition code of `branch`, if it has one.
    pub(crate) fn get_condition_code(&self, func: &Function<'_>, branch: Inst) -> Option<i64> {
        match *self.info.get_condition_encoding(func[branch].opcode())? {
            ConditionEncoding::Code { operand_index, .. } => func.operands(branch).get(operand_index)?.imm(),
            ConditionEncoding::Opcode { .. } => None,
        }
    }

    /// Whether `branch` is conditional, and can be rebuilt with the same or the inverse condition.
    fn is_invertible(&self, func: &Function<'_>, branch: Inst) -> bool {
        let operands = func.operands(branch);
        let has_inverse = match self.info.get_condition_encoding(func[branch].opcode()) {
            Some(ConditionEncoding::Code { operand_index, invertible_codes }) => {
                operands.get(*operand_index).and_then(Operand::imm).is_some_and(|code| invertible_codes.contains(&code))
            }
            Some(ConditionEncoding::Opcode { .. }) => true,
            None => false,
        };
        // A rebuilt branch would lose the `undef` of an implicit use, and so read a register that nothing defines.
        let mut implicit_regs = operands.iter().filter(|operand| operand.is_implicit()).filter_map(Operand::reg);
        has_inverse && implicit_regs.all(|reg| reg.reads() || (reg.is_def() && self.info.allows_implicit_defs))
    }

    /// The condition under which `first_branch` and the following branch together go to `taken`, the target of the
    /// latter.
    fn analyze_pair(
        &self,
        func: &Function<'_>,
        block: Block,
        first_branch: Inst,
        (second_condition, taken): (Condition, Block),
        jump_target: Option<Block>,
    ) -> Option<Condition> {
        let BranchPair { codes: [a, b], .. } = self.info.pair?;
        let Condition::OfBranch { branch: second_branch, .. } = second_condition else { return None };
        let target = get_branch_target(func, first_branch).filter(|_| self.is_invertible(func, first_branch))?;
        let (first_code, second_code) =
            (self.get_condition_code(func, first_branch)?, self.get_condition_code(func, second_branch)?);
        let completes_pair = |code| (first_code, code) == (a, b) || (first_code, code) == (b, a);
        if first_code == second_code {
            (target == taken).then_some(second_condition)
        } else if completes_pair(second_code) {
            (target == taken).then_some(Condition::Disjunction)
        } else {
            let inverse_code = func.description().instr_info().invert_condition_code(second_code);
            (completes_pair(inverse_code) && Some(target) == jump_target.or(find_other_successor(func, block, taken)))
                .then_some(Condition::Conjunction)
        }
    }

    /// Appends the branches for `exit` to `block`.
    pub(crate) fn insert_branch(&self, func: &mut Function<'_>, block: Block, exit: BlockExit, location: DebugLoc) {
        let mut branches = SmallVec::<Inst, 3>::new();
        let jump_target = match exit {
            BlockExit::FallThrough => None,
            BlockExit::Jump(target) => Some(target),
            BlockExit::Conditional { condition: Condition::OfBranch { branch, is_reversed }, taken, otherwise } => {
                branches.push(self.build_conditional(func, branch, is_reversed, taken, location));
                otherwise
            }
            BlockExit::Conditional { condition, taken, otherwise } => {
                branches.extend(self.build_pair(func, block, condition, taken, otherwise, location));
                otherwise
            }
        };
        branches.extend(
            jump_target.map(|target| func.build_inst(self.info.unconditional, &[Operand::Block(target)], location)),
        );
        for inst in branches {
            func.move_inst(inst, Position::End(block));
        }
    }

    fn build_conditional(
        &self,
        func: &mut Function<'_>,
        template: Inst,
        is_reversed: bool,
        taken: Block,
        location: DebugLoc,
    ) -> Inst {
        let explicit_operands = func.operands(template).iter().filter(|operand| !operand.is_implicit());
        let mut operands: SmallVec<_, 6> =
            explicit_operands.map(|operand| operand.block().map_or(*operand, |_| Operand::Block(taken))).collect();
        let mut opcode = func[template].opcode();
        match self.info.get_condition_encoding(opcode).filter(|_| is_reversed) {
            None => {}
            Some(&ConditionEncoding::Opcode { inverse }) => opcode = inverse,
            Some(&ConditionEncoding::Code { operand_index, .. }) => {
                if let Some(Operand::Imm(code)) = operands.get_mut(operand_index) {
                    *code = func.description().instr_info().invert_condition_code(*code);
                }
            }
        }
        func.build_inst(opcode, &operands, location)
    }

    fn build_pair(
        &self,
        func: &mut Function<'_>,
        block: Block,
        condition: Condition,
        taken: Block,
        otherwise: Option<Block>,
        location: DebugLoc,
    ) -> [Inst; 2] {
        let BranchPair { opcode, codes: [a, b] } = self.info.pair.expect("only `analyze_pair` yields this condition");
        let branches = if condition == Condition::Conjunction {
            let not_taken_block = otherwise.or(find_other_successor(func, block, taken)).or(func.next_block(block));
            [(not_taken_block.unwrap_or(taken), a), (taken, func.description().instr_info().invert_condition_code(b))]
        } else {
            [(taken, a), (taken, b)]
        };
        branches.map(|(target, code)| func.build_inst(opcode, &[Operand::Block(target), Operand::Imm(code)], location))
    }
}

/// The only successor of `block` other than `taken` and landing pads, or `taken` if there is no other.
fn find_other_successor(func: &Function<'_>, block: Block, taken: Block) -> Option<Block> {
    let mut other_successors =
        func.successors(block).filter(|&successor| successor != taken && !func[successor].is_landing_pad());
    match (other_successors.next(), other_successors.next()) {
        (other, None) => other.or(Some(taken)),
        _ => None,
    }
}

/// The successors that llc infers for a block without a `successors:` line: the blocks that it references, and `next`
/// if it can fall through.
pub(crate) fn infer_successors(func: &Function<'_>, block: Block, next: Option<Block>) -> SmallVec<Block, 4> {
    let insts = func.insts(block).filter(|&inst| !matches!(func[inst].opcode(), Opcode::PHI | Opcode::G_PHI));
    let referenced_blocks = insts.flat_map(|inst| func.referenced_blocks(inst));
    let can_fall_through =
        func.non_debug_insts(block).next_back().is_none_or(|last| !func[last].has_property(OpcodeFlags::BARRIER));
    let mut successors: SmallVec<Block, 4> = referenced_blocks.chain(next.filter(|_| can_fall_through)).collect();
    if successors.len() > 2 {
        let mut seen_successors = rustc_hash::FxHashSet::default();
        successors.retain(|successor| seen_successors.insert(*successor));
    } else {
        successors.dedup();
    }
    successors
}
