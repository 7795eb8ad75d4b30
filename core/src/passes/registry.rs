//! The available passes, their names and their options.

use super::debugify::Debugify;
use super::fold::Fold;
use super::hoist::Hoist;
use super::strip::{StripDebug, StripProfile};
use super::{FunctionPass, ModulePass};
use crate::mir::Function;

pub(crate) enum Implementation {
    Function(&'static dyn FunctionPass),
    Module(&'static dyn ModulePass),
    /// Changes nothing. The pass manager collects its report together with the `--check-each` reports.
    CheckDebugify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Moves the instructions that both successors of a branch begin with above the branch.
    Hoist,
    /// All of LLVM's branch folding: tail merging, branch optimisation and hoisting.
    Fold,
    /// Gives each instruction a line of its own, and each value a variable.
    Debugify,
    /// Fails if a synthetic line or variable is lost. [`check_debugify`](crate::Module::check_debugify) lists them.
    CheckDebugify,
    StripDebug,
    StripProfile,
}

impl Pass {
    pub const ALL: &[Self] =
        &[Self::Hoist, Self::Fold, Self::Debugify, Self::CheckDebugify, Self::StripDebug, Self::StripProfile];

    /// mirctl's name for the pass, llc's if it has the pass, and the implementation.
    fn get_registration(self) -> (&'static str, Option<&'static str>, Implementation) {
        match self {
            Self::Hoist => ("hoist", None, Implementation::Function(&Hoist)),
            Self::Fold => ("fold", Some("branch-folder"), Implementation::Function(&Fold)),
            Self::Debugify => ("debugify", Some("mir-debugify"), Implementation::Module(&Debugify)),
            Self::CheckDebugify => ("check-debugify", Some("mir-check-debugify"), Implementation::CheckDebugify),
            Self::StripDebug => ("strip-debug", Some("mir-strip-debug"), Implementation::Module(&StripDebug)),
            Self::StripProfile => ("strip-profile", None, Implementation::Module(&StripProfile)),
        }
    }

    pub fn name(self) -> &'static str {
        self.get_registration().0
    }

    pub fn llc_name(self) -> Option<&'static str> {
        self.get_registration().1
    }

    pub(crate) fn get_implementation(self) -> Implementation {
        self.get_registration().2
    }

    pub(crate) fn get_function_pass(self) -> &'static dyn FunctionPass {
        let Implementation::Function(pass) = self.get_implementation() else {
            unreachable!("{self:?} is not a function pass")
        };
        pass
    }

    pub(crate) fn get_module_pass(self) -> &'static dyn ModulePass {
        let Implementation::Module(pass) = self.get_implementation() else {
            unreachable!("{self:?} is not a module pass")
        };
        pass
    }

    /// Whether the pass also accepts a `.ll` file.
    pub fn runs_on_ir(self) -> bool {
        matches!(self.get_implementation(), Implementation::Module(pass) if pass.accepts_llvm_ir())
    }

    /// Also accepts llc's names.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|pass| pass.name() == name || pass.llc_name() == Some(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PassOptions {
    /// Hoist, and in `fold` also sink, more than LLVM does.
    pub aggressive: bool,
    pub tail_merge: bool,
    /// The minimum number of instructions in a tail that needs a new jump.
    pub tail_merge_size: usize,
    /// The maximum number of blocks whose tails are compared with each other.
    pub tail_merge_threshold: usize,
    /// Whether `debugify` adds variables as well as lines.
    pub debugify_variables: bool,
    /// Whether `strip-debug` skips a module whose debug info is not synthetic.
    pub debugify_only: bool,
    /// Prove that each function that a pass changes still behaves as before.
    pub check: bool,
    /// Record the changes of `hoist` and `fold` for [`take_report`](crate::Module::take_report).
    pub report: Option<ReportOptions>,
}

impl Default for PassOptions {
    fn default() -> Self {
        Self {
            aggressive: false,
            tail_merge: true,
            tail_merge_size: 3,
            tail_merge_threshold: 150,
            debugify_variables: true,
            debugify_only: false,
            check: false,
            report: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportForm {
    Explanation,
    ExplanationJson,
    Diff,
    Dot,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportOptions {
    pub form: ReportForm,
    /// The functions to report on. An empty list selects all.
    pub functions: Vec<String>,
    /// Whether to use a terminal's colours.
    pub colour: bool,
}

impl ReportOptions {
    pub(crate) fn includes(&self, func: &Function<'_>) -> bool {
        self.functions.is_empty() || self.functions.iter().any(|name| name == func.name())
    }
}
