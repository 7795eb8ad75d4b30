//! Renders missed remarks as text.

use crate::analysis::{CrossedRegisters, Effect, Hazard, MemoryHazard};
use crate::mir::{Block, Function, Inst, Reg, RegOperand};
use crate::passes::{MissedReason, MissedRemark};

/// The maximum number of predecessors that a message lists.
const MAX_LISTED_PREDECESSORS: usize = 3;

pub(super) struct RemarkMessage {
    /// The stable name of the cause, for `--json`.
    pub(super) reason: &'static str,
    pub(super) message: String,
    pub(super) register: Option<String>,
    pub(super) blocker: Option<Inst>,
}

pub(super) fn describe_remark(func: &Function<'_>, head: Block, remark: &MissedRemark) -> RemarkMessage {
    let (register, blocker) = match remark.reason {
        MissedReason::BranchDefines(branch, reg) => (Some(reg), Some(branch)),
        MissedReason::LivenessFlags(reg) | MissedReason::NeedsPhi(reg) => (Some(reg), None),
        MissedReason::Memory(inst, MemoryHazard::StackPointer) => {
            (Some(Reg::Physical(func.description().stack_pointer())), Some(inst))
        }
        MissedReason::ImmovableCondition(inst, _) | MissedReason::Barrier(inst, _) | MissedReason::Memory(inst, _) => {
            (None, Some(inst))
        }
        MissedReason::Register { operand, hazard, above } => {
            (Some(operand.reg), find_blocker(func, &remark.copies, above, &operand, hazard))
        }
        _ => (None, None),
    };
    let register = register.map(|reg| func.register_to_string(reg));
    let (name, message) = format_reason(func, head, remark.reason, register.as_deref().unwrap_or_default());
    RemarkMessage { reason: name, message, register, blocker }
}

fn format_reason(func: &Function<'_>, head: Block, reason: MissedReason, reg: &str) -> (&'static str, String) {
    let describe_crossing = |behaviour_text: &str| format!("it would pass an instruction that {behaviour_text}");
    match reason {
        MissedReason::UnknownBranch => ("unknown-branch", "code is not hoisted above this kind of branch".into()),
        MissedReason::UnlistedCase => ("unlisted-case", "a switch has cases that its `successors:` leave out".into()),
        MissedReason::LateInvariant => (
            "late-invariant",
            "moving code would invalidate the unwind table, a branch range, a compressed jump table or erratum padding"
                .into(),
        ),
        MissedReason::SharedSuccessor(successor) => ("shared-arm", describe_other_predecessors(func, head, successor)),
        MissedReason::FrameBoundary => {
            ("frame-boundary", "a prologue or an epilogue is yet to be inserted here".into())
        }
        MissedReason::BranchDefines(..) => ("branch-defines", format!("the branch itself writes {reg}")),
        MissedReason::ImmovableCondition(_, effect) => {
            ("pinned-condition", format!("the condition comes from an instruction that {}", describe_effect(effect)))
        }
        MissedReason::EmptySuccessor => ("empty-arm", "an arm has no instruction left".into()),
        MissedReason::DifferentInsts => ("different", "the arms start with different instructions".into()),
        MissedReason::NothingInCommon => ("nothing-in-common", "no instruction is near the start of every arm".into()),
        MissedReason::LivenessFlags(_) => {
            ("lifetimes", format!("the copies disagree on whether {reg} is killed or dead"))
        }
        MissedReason::NeedsPhi(_) => {
            ("needs-phi", format!("{reg} would be live across blocks, which only a PHI may do yet"))
        }
        MissedReason::Effect(effect) => ("effect", format!("it {}", describe_effect(effect))),
        MissedReason::Barrier(_, effect) => ("barrier", describe_crossing(describe_effect(effect))),
        MissedReason::Memory(_, MemoryHazard::StackPointer) => {
            ("stack-pointer", describe_crossing(&format!("writes {reg}")))
        }
        MissedReason::Memory(_, MemoryHazard::Ordered) => {
            ("memory-order", describe_crossing(describe_effect(Effect::OrderedAccess)))
        }
        MissedReason::Memory(_, MemoryHazard::Overlap) => {
            ("memory-overlap", describe_crossing("may access the same memory"))
        }
        MissedReason::Register { hazard, .. } => match hazard {
            Hazard::WriteAfterRead => {
                ("overwrites-input", format!("it writes {reg}, and would pass an instruction that reads it"))
            }
            Hazard::WriteAfterWrite => {
                ("overwrites-result", format!("it writes {reg}, and would pass an instruction that does too"))
            }
            Hazard::ReadAfterWrite => {
                ("reads-result", format!("it reads {reg}, and would pass an instruction that writes it"))
            }
        },
        MissedReason::LimitReached => ("out-of-rounds", "the pass ended first; another run would hoist more".into()),
    }
}

/// Completes "an instruction that ...".
fn describe_effect(effect: Effect) -> &'static str {
    match effect {
        Effect::Call => "is a call",
        Effect::Terminator => "ends its block",
        Effect::Unmodeled => "has side effects",
        Effect::PositionMarker => "marks a place in the code",
        Effect::InlineAsm => "is inline assembly",
        Effect::FpException => "may raise a floating-point exception",
        Effect::X87Stack => "uses the x87 register stack",
        Effect::Store => "stores to memory",
        Effect::Load => "loads from memory that may change",
        Effect::OrderedAccess => "may be a volatile or atomic access",
        Effect::Frame => "builds or changes the stack frame",
        Effect::DescribedByUnwindInfo => "is described by an unwind directive below it",
        Effect::Bundle => "is a bundle",
    }
}

fn describe_other_predecessors(func: &Function<'_>, head: Block, successor: Block) -> String {
    let other_predecessors =
        func.predecessors(successor).filter(|&other| other != head).take(MAX_LISTED_PREDECESSORS + 1);
    let mut other_predecessors: Vec<_> = other_predecessors.map(|other| format!("bb.{}", func[other].number)).collect();
    if let Some(extra) = other_predecessors.get_mut(MAX_LISTED_PREDECESSORS) {
        *extra = "...".into();
    }
    match (func[successor].number, other_predecessors.join(", ")) {
        (number, other_predecessors) if other_predecessors.is_empty() => {
            format!("bb.{number} has more than one way in")
        }
        (number, other_predecessors) => format!("bb.{number} is also reached from {other_predecessors}"),
    }
}

/// Finds the crossed instruction that causes `hazard`. The legality check only tests the union of crossed registers.
fn find_blocker(
    func: &Function<'_>,
    copies: &[Inst],
    above: Inst,
    operand: &RegOperand,
    hazard: Hazard,
) -> Option<Inst> {
    let in_successors = copies.iter().flat_map(|&copy| func.insts_before(copy));
    let crossed_insts = in_successors.chain([above]).chain(func.insts_after(above));
    crossed_insts.filter(|&inst| !func[inst].is_debug()).find(|&inst| {
        let mut crossed_registers = CrossedRegisters::default();
        crossed_registers.prepend_inst(func, inst);
        crossed_registers.find_hazard(operand) == Some(hazard)
    })
}
