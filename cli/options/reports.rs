//! The report options of `hoist`, `fold` and `run`.

use std::env;
use std::io::{self, IsTerminal};

use clap::{Args, ColorChoice};
use mir_core::Pass;
use mir_ipc::{Pipeline, Report, ReportForm};

use super::FileOptions;
use crate::error::{CommandError, CommandResult};
use crate::runner::Runner;

#[derive(Debug, Args)]
#[command(next_help_heading = "Reports, which replace the MIR on standard output")]
pub(crate) struct ReportOptions {
    /// Report for each branch what was hoisted, and which instruction and register blocked further hoisting
    #[arg(long, group = "report")]
    explain: bool,

    /// Show the blocks that changed, before and after
    #[arg(long, group = "report")]
    diff: bool,

    /// Print the control-flow graph with the changes marked, in Graphviz format
    #[arg(long, group = "report")]
    dot: bool,

    /// Print --explain as JSON, and in `run` also the reports of --check-each and check-debugify
    #[arg(long, conflicts_with_all = ["diff", "dot"])]
    pub(crate) json: bool,

    /// Report on this function only. Repeat the option for several
    #[arg(short, long = "function", value_name = "NAME", requires = "report")]
    functions: Vec<String>,

    /// When to use colour. `auto` enables it on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value_t)]
    color: ColorChoice,
}

impl ReportOptions {
    /// Runs `pipeline` on `files`, with the requested report.
    pub(crate) fn run_pipeline(&self, files: &FileOptions, runner: &Runner, pipeline: Pipeline<'_>) -> CommandResult {
        let form = match *self {
            Self { explain: true, json: true, .. } => ReportForm::ExplanationJson,
            Self { explain: true, .. } => ReportForm::Explanation,
            Self { diff: true, .. } => ReportForm::Diff,
            Self { dot: true, .. } => ReportForm::Dot,
            Self { json: true, .. } if !pipeline.debug_info.json => {
                return Err(CommandError::usage("--json needs --explain"));
            }
            _ => return files.run_pipeline(runner, pipeline),
        };
        if !pipeline.passes.iter().any(|&name| matches!(Pass::from_name(name), Some(Pass::Hoist | Pass::Fold))) {
            return Err(CommandError::usage("a report requires `hoist` or `fold` in the `-p` pass list"));
        }
        let functions = self.functions.iter().map(String::as_str).collect();
        let report = Report { form, functions, colour: self.uses_colour(), omit_module: !files.has_destination() };
        files.run_with_report(runner, Pipeline { report: Some(report.into()), ..pipeline })
    }

    fn uses_colour(&self) -> bool {
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                io::stdout().is_terminal()
                    && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
                    && env::var_os("TERM").is_none_or(|term| term != "dumb")
            }
        }
    }
}
