//! What a pass implements, and what it is given.

use mir_targets::Target;

use super::{FunctionList, MissedRemark, PassOptions, Restriction, Stats};
use crate::analysis::{AnalysisCache, BranchAnalyzer};
use crate::ir::IrModule;
use crate::mir::{Block, Edit, Function, Inst};
use crate::target_context::TargetContext;
use crate::{Error, Result};

/// Receives a function after each edit, with the instruction that the edit created, if any.
pub type Observer<'o> = dyn FnMut(&Function<'_>, &Edit, Option<Inst>) + 'o;

/// A pass that transforms one function at a time and does not change the IR.
pub(crate) trait FunctionPass: Sync {
    /// The weakest `Restriction` that the pass always satisfies.
    fn get_least_restriction(&self) -> Restriction;

    fn run(&self, func: &mut Function<'_>, invocation: Invocation<'_>) -> Stats;

    /// The reasons why the pass would hoist nothing more into `block`.
    fn find_missed_remarks(&self, func: &Function<'_>, context: &Context<'_>, block: Block) -> Vec<MissedRemark>;
}

/// A pass that changes the IR, or that needs several functions at once.
pub(crate) trait ModulePass: Sync {
    fn run(&self, module: &mut ModuleView<'_, '_>, options: &PassOptions) -> Result<Stats>;

    /// Whether the pass also accepts a module without machine code.
    fn accepts_llvm_ir(&self) -> bool {
        false
    }

    /// Whether the pass visits each function exactly once, through [`FunctionList::map`], provided that no function
    /// defines metadata.
    fn is_streamable(&self) -> bool {
        false
    }
}

/// What a function pass may read besides its function.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Context<'c> {
    pub(crate) ir: &'c IrModule<'c>,
    pub(crate) target: &'c Target<'c>,
    pub(crate) branches: &'c BranchAnalyzer,
    pub(crate) options: &'c PassOptions,
    /// The execution count up to which the module's profile classifies a block as cold.
    pub(crate) cold_count: Option<u64>,
}

/// One run of a function pass.
pub(crate) struct Invocation<'i> {
    pub(crate) context: &'i Context<'i>,
    pub(crate) analyses: &'i mut AnalysisCache,
    pub(crate) restriction: Restriction,
    /// Receives the edits that hoist and sink instructions.
    pub(crate) observer: Option<&'i mut Observer<'i>>,
}

/// The parts of a module that a module pass works on.
pub(crate) struct ModuleView<'m, 'a> {
    pub(crate) file_name: &'m str,
    pub(crate) ir: &'m mut IrModule<'a>,
    /// `None` for LLVM IR, which has no machine code and may be for any target.
    pub(crate) target: Option<&'m TargetContext<'a>>,
    pub(crate) functions: FunctionList<'m, 'a>,
}

impl<'m, 'a> ModuleView<'m, 'a> {
    pub(crate) fn require_target(&self, pass_name: &str) -> Result<&'m TargetContext<'a>> {
        self.target.ok_or_else(|| Error::new(format!("`{pass_name}` needs MIR, and this is LLVM IR")))
    }
}
