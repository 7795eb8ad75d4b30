//! Finds identical instructions, one in each of several blocks.

use mir_targets::{Opcode, OpcodeFlags};
use smallvec::SmallVec;

use crate::analysis::{
    Effect, RegisterAliasSet, find_commutable_operands, find_memory_hazard, find_unmodeled_effect,
    has_ordered_memory_ref,
};
use crate::mir::{Edit, Function, Inst, Operand, RegFlags, RegOperand};
use crate::passes::remarks::{LegalityResult, MissedReason, reject_if_some, require};

/// The number of instructions searched in each block. It bounds the work for each moved instruction.
const WINDOW_SIZE: usize = 24;

/// Copies with more distinct lists of memory operands than this count as having none.
const MAX_DIFFERENT_ACCESSES: usize = 32;

/// The first or last instructions of a block, in order of their distance from that end.
pub(super) type Window = SmallVec<Inst, WINDOW_SIZE>;

pub(super) fn collect_window(func: &Function<'_>, insts: impl Iterator<Item = Inst>) -> Window {
    let is_in_window = |&inst: &Inst| {
        !func[inst].has_property(OpcodeFlags::CALL | OpcodeFlags::TERMINATOR) && !func[inst].is_prologue_or_epilogue()
    };
    insts.take_while(is_in_window).take(WINDOW_SIZE).collect()
}

/// `None` if the operands and memory operands of `inst` describe all its effects.
fn find_barrier_effect(func: &Function<'_>, inst: Inst) -> Option<Effect> {
    let is_lifetime = matches!(func[inst].opcode(), Opcode::LIFETIME_START | Opcode::LIFETIME_END);
    find_unmodeled_effect(func, inst)
        .or(func[inst].is_prologue_or_epilogue().then_some(Effect::Frame))
        .or(is_lifetime.then_some(Effect::PositionMarker))
        .or((!func.bundled(inst).is_empty()).then_some(Effect::Bundle))
}

/// Checks that `moving` may cross `other`. Register dependencies are checked separately.
pub(super) fn check_crossing(func: &Function<'_>, moving: Inst, other: Inst) -> LegalityResult {
    reject_if_some(find_barrier_effect(func, other).map(|effect| MissedReason::Barrier(other, effect)))?;
    check_memory_crossing(func, moving, other)
}

pub(super) fn check_memory_crossing(func: &Function<'_>, moving: Inst, other: Inst) -> LegalityResult {
    reject_if_some(find_memory_hazard(func, moving, other).map(|hazard| MissedReason::Memory(other, hazard)))
}

fn check_movable(func: &Function<'_>, inst: Inst) -> LegalityResult {
    reject_if_some(find_barrier_effect(func, inst).map(MissedReason::Effect))?;
    require(!has_ordered_memory_ref(func, inst), MissedReason::Effect(Effect::OrderedAccess))?;
    require(!func.defines_register(inst, func.description().stack_pointer()), MissedReason::Effect(Effect::Frame))
}

#[derive(Clone, Copy, Debug)]
pub(super) struct InstCopy {
    pub(super) inst: Inst,
    /// Its index in its block's window, which is the number of instructions that it must cross there.
    pub(super) depth: usize,
    /// The two operands that are commuted relative to the first copy.
    exchanged: Option<[usize; 2]>,
}

/// One copy in each window. The first is the one that is kept.
#[derive(Debug)]
pub(super) struct IdenticalInsts(pub(super) SmallVec<InstCopy, 2>);

impl IdenticalInsts {
    /// Each instruction of the first window, with its nearest copy in every other window.
    pub(super) fn find_all(func: &Function<'_>, windows: &[Window]) -> impl Iterator<Item = Self> {
        windows[0].iter().enumerate().filter_map(move |(depth, &first)| {
            let mut copies = SmallVec::new();
            copies.push(InstCopy { inst: first, depth, exchanged: None });
            for window in &windows[1..] {
                copies.push(
                    window.iter().enumerate().find_map(|(depth, &inst)| Self::match_copy(func, first, inst, depth))?,
                );
            }
            Some(Self(copies))
        })
    }

    /// Checks that each copy may move to the boundary of its block. Register dependencies are checked separately.
    pub(super) fn check_crossing_windows(&self, func: &Function<'_>, windows: &[Window]) -> LegalityResult {
        // The merged instruction gets the memory operands of all copies, so each must be legal on every path.
        let mut accesses = SmallVec::<Inst, 2>::new();
        for copy in &self.0 {
            check_movable(func, copy.inst)?;
            if !accesses.iter().any(|&other| func.has_identical_memory_operands(other, copy.inst)) {
                accesses.push(copy.inst);
            }
            require(accesses.len() <= MAX_DIFFERENT_ACCESSES, MissedReason::Effect(Effect::OrderedAccess))?;
        }
        let mut crossed_insts = self.0.iter().zip(windows).flat_map(|(copy, window)| &window[..copy.depth]);
        crossed_insts.try_for_each(|&other| accesses.iter().try_for_each(|&moving| check_crossing(func, moving, other)))
    }

    #[inline]
    fn match_copy(func: &Function<'_>, first: Inst, inst: Inst, depth: usize) -> Option<InstCopy> {
        if func[first].opcode() != func[inst].opcode() {
            return None;
        } else if func.are_identical(first, inst) {
            return Some(InstCopy { inst, depth, exchanged: None });
        }
        let (first_operands, operands) = (func.operands(first), func.operands(inst));
        // Nearly all pairs differ in their def, which is cheaper to test than commutability.
        let has_different_def = first_operands.first()?.reg().is_some_and(|def| def.is_def())
            && !func.is_identical_operand(&first_operands[0], operands.first()?);
        (!has_different_def && first_operands.len() == operands.len()).then_some(())?;
        let copy = InstCopy { inst, depth, exchanged: Some(find_commutable_operands(func, first)?) };
        let is_same_operand = |(index, operand)| func.is_identical_operand(operand, copy.operand(func, index));
        let exchanges_registers =
            copy.exchanged.into_iter().flatten().all(|index| first_operands[index].reg().is_some());
        (exchanges_registers
            && first_operands.iter().enumerate().all(is_same_operand)
            && func.can_merge_attributes(first, inst))
        .then_some(copy)
    }

    pub(super) fn kept(&self) -> Inst {
        self.0[0].inst
    }

    /// The register operands of the merged instruction, with their indices.
    ///
    /// A def is dead only if it is dead in every copy. A zero register is omitted, since writing it has no effect.
    pub(super) fn merged_operands(&self, func: &Function<'_>) -> SmallVec<(usize, RegOperand), 8> {
        let merge_operand = |(index, operand): (usize, &Operand)| {
            let operand = operand
                .reg()
                .filter(|operand| operand.reg.physical().is_none_or(|reg| !func.description().is_constant(reg)))?;
            let flags = self.flags(func, index).fold(operand.flags, RegFlags::merge);
            Some((index, RegOperand { flags, ..*operand }))
        };
        func.operands(self.kept()).iter().enumerate().filter_map(merge_operand).collect()
    }

    /// The flags that each copy has on the register operand `index`.
    pub(super) fn flags(&self, func: &Function<'_>, index: usize) -> impl Iterator<Item = RegFlags> {
        self.0.iter().filter_map(move |copy| copy.operand(func, index).reg()).map(|operand| operand.flags)
    }

    pub(super) fn stores(&self, func: &Function<'_>) -> bool {
        func[self.kept()].has_property(OpcodeFlags::MAY_STORE)
    }

    pub(super) fn defs(&self, func: &Function<'_>) -> RegisterAliasSet {
        let mut defs = RegisterAliasSet::default();
        defs.insert_clobbered(func, self.kept());
        defs
    }

    pub(super) fn plan_merge(&self, edits: &mut Vec<Edit>) {
        for copy in &self.0[1..] {
            edits.extend(copy.exchanged.map(|operands| Edit::Commute { inst: copy.inst, operands }));
            edits.push(Edit::Merge { kept: self.kept(), duplicate: copy.inst });
        }
    }
}

impl InstCopy {
    /// The operand that corresponds to operand `index` of the first copy.
    fn operand<'f>(&self, func: &'f Function<'_>, index: usize) -> &'f Operand {
        &func.operands(self.inst)[match self.exchanged {
            Some([a, b]) if index == a => b,
            Some([a, b]) if index == b => a,
            _ => index,
        }]
    }
}
