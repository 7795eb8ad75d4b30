//! The benchmarked commands, and the llc baseline of each.

use clap::ValueEnum;

use super::inputs::InputForm;
use crate::differential::Pass;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum BenchCommand {
    Cp,
    Fmt,
    Verify,
    Hoist,
    HoistAggressive,
    Fold,
    FoldAggressive,
    Debugify,
    CheckDebugify,
    StripDebug,
    StripProfile,
    Extract,
    Pack,
    Compare,
}

impl BenchCommand {
    /// The subcommand and its flags, without input files.
    pub(super) fn to_arguments(self) -> Vec<String> {
        let name = self.to_possible_value().expect("no row is hidden");
        name.get_name().replace("-aggressive", " --aggressive").split(' ').map(String::from).collect()
    }

    pub(super) fn label(self) -> String {
        format!("`{}`", self.to_arguments().join(" "))
    }

    pub(super) fn input_form(self) -> InputForm {
        match self {
            Self::Debugify => InputForm::Stripped,
            Self::CheckDebugify | Self::Compare => InputForm::Debugified,
            _ => InputForm::Original,
        }
    }

    pub(super) fn writes_files(self) -> bool {
        !matches!(self, Self::Verify | Self::CheckDebugify | Self::Compare)
    }

    /// `extract` needs the name of a function in each file, and `compare` takes one pair.
    pub(super) fn supports_batches(self) -> bool {
        !matches!(self, Self::Extract | Self::Compare)
    }

    pub(super) fn llc_flags(self) -> &'static [&'static str] {
        match self {
            // llc hoists only as part of branch-folder, so the whole pass is the baseline.
            Self::Cp | Self::Hoist | Self::HoistAggressive | Self::Fold | Self::FoldAggressive => {
                Pass::Fold.llc_flags()
            }
            Self::Debugify => Pass::Debugify.llc_flags(),
            // LLVM's mir-check-debugify corrupts its heap on many real files, which would exclude them from every row.
            Self::CheckDebugify => Pass::Fmt.llc_flags(),
            Self::StripDebug => Pass::StripDebug.llc_flags(),
            // llc has no equivalent pass, so the baseline only parses, verifies and prints.
            Self::Fmt | Self::Verify | Self::StripProfile | Self::Extract | Self::Pack | Self::Compare => {
                Pass::Fmt.llc_flags()
            }
        }
    }

    /// The equivalent `mirctl llc` flags, if any.
    pub(super) fn front_end_flags(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Hoist => Some(&["-run-pass=hoist"]),
            Self::HoistAggressive => Some(&["-run-pass=hoist", "--aggressive"]),
            Self::FoldAggressive => Some(&["-run-pass=branch-folder", "--aggressive"]),
            Self::StripProfile => Some(&["-run-pass=strip-profile"]),
            Self::CheckDebugify => Some(&["-run-pass=mir-check-debugify"]),
            Self::Fmt | Self::Fold | Self::Debugify | Self::StripDebug => Some(self.llc_flags()),
            Self::Cp | Self::Verify | Self::Extract | Self::Pack | Self::Compare => None,
        }
    }
}
