//! Finds the debug instructions that code motion makes incorrect, and plans the edits that invalidate them.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::editor::MotionState;
use crate::analysis::{AnalysisCache, InstrOperand, RegisterAliasSet, ResolvedRef};
use crate::ir::IrModule;
use crate::mir::{DebugValue, DebugVariable, DebugVariableSet, Edit, Function, Inst, Operand, Position, Reg};

/// Bounds the search for debug uses of a dead register, to keep the passes linear. Real code soon redefines it.
const MAX_SEARCH_STEPS: usize = 1024;

#[derive(Clone, Copy)]
pub(super) struct DebugEdits<'d> {
    pub(super) func: &'d Function<'d>,
    pub(super) ir: &'d IrModule<'d>,
    pub(super) analyses: &'d AnalysisCache,
    pub(super) state: &'d MotionState,
}

impl DebugEdits<'_> {
    /// Whether the debug instruction `inst` depends on one of `registers`.
    pub(super) fn uses_any_register(self, inst: Inst, registers: &RegisterAliasSet) -> bool {
        match DebugValue::from_inst(self.func, inst) {
            Some(value) => value.registers(self.func, self.ir).any(|reg| registers.overlaps(reg)),
            None => self.func.regs(inst).any(|operand| registers.overlaps(operand.reg)),
        }
    }

    /// The debug values among `reversed_insts` that are valid at the end of that range: no later value has the same
    /// variable, and neither later instructions nor `clobbered` overwrite their registers.
    pub(super) fn find_valid_values(
        self,
        reversed_insts: impl Iterator<Item = Inst>,
        mut clobbered: RegisterAliasSet,
    ) -> impl Iterator<Item = (DebugVariable, DebugValue)> {
        let mut later_variables = DebugVariableSet::default();
        reversed_insts.filter_map(move |inst| {
            clobbered.insert_clobbered(self.func, inst);
            let value = DebugValue::from_inst(self.func, inst)?;
            let variable = value.variable(self.func, self.ir);
            let is_valid = !later_variables.overlaps(&variable) && !self.uses_any_register(inst, &clobbered);
            later_variables.insert(variable.clone());
            is_valid.then_some((variable, value))
        })
    }

    pub(super) fn resolve_reference(self, operand: InstrOperand) -> ResolvedRef {
        self.analyses.resolve_reference(self.func, operand)
    }

    /// Whether `inst` refers to an instruction with one of `numbers`, directly or through substitutions.
    pub(super) fn refers_to_any(self, inst: Inst, numbers: &FxHashSet<u32>) -> bool {
        self.func.operands(inst).iter().any(|operand| {
            matches!(*operand, Operand::InstrRef { number, operand }
                if numbers.contains(&self.resolve_reference((number, operand)).operand.0))
        })
    }

    /// The references to any of `numbers` above `inst` in its block. A scheduler can leave one above its instruction.
    pub(super) fn find_references_above(self, inst: Inst, numbers: &FxHashSet<u32>) -> impl Iterator<Item = Inst> {
        let above = self.func.insts_before(inst).take_while(|_| !numbers.is_empty());
        above.filter(move |&above| self.func[above].is_debug() && self.refers_to_any(above, numbers))
    }

    /// Whether a store could change the value that the debug instruction `inst` describes.
    pub(super) fn may_read_memory(self, inst: Inst) -> bool {
        self.func.operands(inst).iter().any(|operand| matches!(operand, Operand::Stack(_)))
            || DebugValue::from_inst(self.func, inst).is_some_and(|value| value.reads_memory(self.func, self.ir))
    }

    /// Replaces a debug value by an undef one, and erases a `DBG_PHI`.
    pub(super) fn invalidate_debug_inst(self, inst: Inst, edits: &mut Vec<Edit>) {
        let make_kill_edit = |value| Edit::KillVariable { value, at: Position::Before(inst) };
        edits.extend(DebugValue::from_inst(self.func, inst).map(make_kill_edit));
        edits.push(Edit::Erase(inst));
    }

    /// Hoists a `DBG_PHI` whose register is about to be overwritten to `point`, or erases it if its register is
    /// `written` in between.
    pub(super) fn hoist_or_erase_dbg_phi(self, inst: Inst, point: Inst, written: &RegisterAliasSet) -> Edit {
        if self.uses_any_register(inst, written) {
            Edit::Erase(inst)
        } else {
            Edit::Move { inst, to: Position::Before(point) }
        }
    }

    /// Invalidates the debug uses of each register that both a dead def in `moved` and the `written` code define. The
    /// two defs have been reordered, so from `starts` until its next def the register holds the other one's value.
    ///
    /// Call this last in a plan. It skips the instructions that `edits` already erases or moves.
    pub(super) fn invalidate_reordered_defs(
        self,
        moved: impl Iterator<Item = Inst>,
        written: &RegisterAliasSet,
        starts: &[Position],
        edits: &mut Vec<Edit>,
    ) {
        let defs = moved.flat_map(|inst| self.func.iter_bundle(inst)).flat_map(|member| self.func.regs(member));
        let mut stale_registers = SmallVec::<Reg, 2>::new();
        for def in defs.filter(|def| def.is_def() && written.overlaps(def.reg)) {
            stale_registers.extend((!stale_registers.contains(&def.reg)).then_some(def.reg));
        }
        let users: Vec<_> = stale_registers.into_iter().flat_map(|reg| self.find_debug_uses(reg, starts)).collect();
        if users.is_empty() {
            return;
        }
        let get_removed_inst = |edit: &Edit| match *edit {
            Edit::Erase(inst) | Edit::Move { inst, .. } => Some(inst),
            _ => None,
        };
        let mut removed: FxHashSet<_> = edits.iter().filter_map(get_removed_inst).collect();
        users.into_iter().filter(|&inst| removed.insert(inst)).for_each(|inst| self.invalidate_debug_inst(inst, edits));
    }

    /// The debug uses of `reg` on any path from `starts` that does not redefine it. If the search reaches its limit,
    /// this returns all debug uses of `reg` in the function, because debug instructions must not cancel the move.
    fn find_debug_uses(self, reg: Reg, starts: &[Position]) -> Vec<Inst> {
        let func = self.func;
        let mut register_aliases = RegisterAliasSet::default();
        register_aliases.insert(func.description(), reg);
        let uses_register = |inst: Inst| func[inst].is_debug() && self.uses_any_register(inst, &register_aliases);
        let (mut debug_uses, mut visited_blocks, mut worklist) = (Vec::new(), FxHashSet::default(), starts.to_vec());
        for _ in 0..=MAX_SEARCH_STEPS * starts.len() {
            match worklist.pop() {
                None => return debug_uses,
                Some(Position::Start(block)) => {
                    worklist.push(func.insts(block).next().map_or(Position::End(block), Position::Before))
                }
                Some(Position::End(block)) => worklist
                    .extend(func.successors(block).filter(|&next| visited_blocks.insert(next)).map(Position::Start)),
                Some(Position::Before(inst)) => {
                    let mut written = RegisterAliasSet::default();
                    written.insert_clobbered(func, inst);
                    debug_uses.extend(uses_register(inst).then_some(inst));
                    worklist.extend(func.position_after(inst).filter(|_| !written.overlaps(reg)));
                }
            }
        }
        if !self.state.invalidated_registers.borrow_mut().insert(reg) {
            return debug_uses;
        }
        func.blocks().flat_map(|block| func.insts(block)).filter(|&inst| uses_register(inst)).collect()
    }
}
