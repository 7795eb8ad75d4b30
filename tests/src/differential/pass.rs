//! How mirctl and llc run each pass, and which part of the output is compared.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::{RunCommand, create_mirctl_command, get_llvm_bin_directory, listing};

/// A pass that both tools have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Pass {
    Fmt,
    Hoist,
    Fold,
    Debugify,
    StripDebug,
}

impl Pass {
    /// The name of mirctl's subcommand.
    pub fn command(self) -> &'static str {
        match self {
            Self::Fmt => "fmt",
            Self::Hoist => "hoist",
            Self::Fold => "fold",
            Self::Debugify => "debugify",
            Self::StripDebug => "strip-debug",
        }
    }

    /// The flags for llc's closest equivalent. llc cannot hoist without also optimising branches.
    pub fn llc_flags(self) -> &'static [&'static str] {
        match self {
            Self::Fmt => &["-run-pass=none"],
            Self::Hoist => &["-run-pass=branch-folder", "-enable-tail-merge=false"],
            Self::Fold => &["-run-pass=branch-folder"],
            Self::Debugify => &["-run-pass=mir-debugify"],
            Self::StripDebug => &["-run-pass=mir-strip-debug", "-mir-strip-debugify-only=false"],
        }
    }

    /// Runs mirctl's implementation of the pass on `text`.
    pub fn run_mirctl(self, text: &str) -> Result<String> {
        create_mirctl_command().args([self.command(), "-"]).pipe_text(text)
    }

    /// Runs llc's implementation of the pass on `text`.
    pub fn run_llc(self, text: &str) -> Result<String> {
        // llc's branch-folder pass may not terminate.
        let mut llc = Command::new("timeout");
        llc.arg((10 + text.len() / 20_000).to_string()).arg(get_llvm_bin_directory().join("llc"));
        llc.args(["-x", "mir", "-relocation-model=pic", "-disable-symbolication", "-", "-o", "-"]);
        // llc rejects call site tables without `-emit-call-site-info`.
        llc.args(text.contains("callSites:\n").then_some("-emit-call-site-info")).args(self.llc_flags()).pipe_text(text)
    }

    pub(super) fn moves_code(self) -> bool {
        matches!(self, Self::Hoist | Self::Fold)
    }

    pub(super) fn normalize(self, body: &str) -> Vec<String> {
        match self {
            Self::Fmt | Self::Debugify => body.lines().map(str::to_owned).collect(),
            Self::Hoist | Self::Fold | Self::StripDebug => listing::normalize_code(body),
        }
    }
}
