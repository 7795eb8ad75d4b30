//! Protects what LLVM's passes after branch folding establish: unwind state in layout order, branch ranges, compressed
//! jump tables and erratum padding.
//!
//! MIR does not record which passes have run, so a function counts as late unless it holds something that pseudo
//! expansion removes. A late function is transformed on a copy, under ever stricter restrictions, until it keeps every
//! invariant. If no restriction preserves the invariants, the function stays unchanged.

mod branch_range;
mod erratum;
mod unwind_state;

use mir_targets::{Opcode, OpcodeFlags};

use self::unwind_state::UnwindStates;
use super::{Context, FunctionPass, Invocation};
use crate::analysis::AnalysisCache;
use crate::mir::{Function, Inst};

/// What a pass may change, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Restriction {
    None,
    KeepBlockOrder,
    KeepControlFlow,
    KeepFunction,
}

/// Returns the least restriction under which `pass` keeps the invariants of `func`.
pub(crate) fn choose_restriction(pass: &dyn FunctionPass, func: &Function<'_>, context: &Context<'_>) -> Restriction {
    let least_restriction = pass.get_least_restriction();
    if func.blocks().nth(1).is_none() || precedes_pseudo_expansion(func) {
        return least_restriction;
    }
    let instr_info = func.description().instr_info();
    if func.all_insts().any(|inst| instr_info.uses_compressed_jump_table(func.opcode_name(inst))) {
        return Restriction::KeepFunction;
    }
    // Windows requires contiguous funclets, and forbids a call as the last instruction of a funclet or function.
    let has_windows_layout = func.frame().has_win_cfi || func.frame().has_eh_funclets;
    let least_restriction =
        if has_windows_layout { least_restriction.max(Restriction::KeepControlFlow) } else { least_restriction };

    let has_cfi = func.all_insts().any(|inst| func[inst].opcode() == Opcode::CFI_INSTRUCTION);
    let has_branch_ranges = branch_range::may_exceed_range(func);
    let is_padded = erratum::is_padded(func, context.ir);
    if !has_cfi && !has_branch_ranges && !is_padded {
        return least_restriction;
    }
    let unwind_states = has_cfi.then(|| UnwindStates::new(func));
    let keeps_invariants = |&restriction: &Restriction| {
        let mut copy = func.clone();
        pass.run(
            &mut copy,
            Invocation { context, analyses: &mut AnalysisCache::default(), restriction, observer: None },
        );
        unwind_states.as_ref().is_none_or(|states| states.are_preserved_in(&copy))
            && (!has_branch_ranges || branch_range::are_all_in_range(&copy))
            && (!is_padded || erratum::is_padded(&copy, context.ir))
    };
    [Restriction::None, Restriction::KeepBlockOrder, Restriction::KeepControlFlow]
        .into_iter()
        .filter(|&restriction| restriction >= least_restriction)
        .find(keeps_invariants)
        .unwrap_or(Restriction::KeepFunction)
}

fn precedes_pseudo_expansion(func: &Function<'_>) -> bool {
    let instr_info = func.description().instr_info();
    let is_pseudo_return = |inst: Inst| {
        func[inst].has_property(OpcodeFlags::RETURN) && instr_info.is_pseudo_return(func.opcode_name(inst))
    };
    !func.virtual_regs.is_empty()
        || func.blocks().rev().filter_map(|block| func.insts(block).next_back()).any(is_pseudo_return)
        || func.all_insts().any(|inst| func[inst].opcode() == Opcode::COPY)
}
