//! Runs a pass on generated functions and validates it with `verify`, `--check`, llc's verifier and llc's output.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use crate::differential::{self, Pass, Report};
use crate::generator::{self, Arch};
use crate::{RunCommand, create_mirctl_command};

/// Large enough to amortise llc's startup, and small enough that one failure masks few others.
const FUNCTIONS_PER_FILE: u64 = 100;

/// Runs `pass` for each of `seeds` on both architectures. If `flags` is non-empty, the output is verified but not
/// compared with llc's. Failures name a function `f<seed>`, which `mirdev generate` reproduces.
pub fn fuzz_pass(pass: Pass, flags: &[&str], seeds: Range<u64>) -> Report {
    let starts = seeds.clone().step_by(FUNCTIONS_PER_FILE as usize);
    let files: Vec<_> = starts.flat_map(|start| [(Arch::X86_64, start), (Arch::AArch64, start)]).collect();
    let reports = files.into_par_iter().map(|(arch, start)| {
        let seeds = start..seeds.end.min(start + FUNCTIONS_PER_FILE);
        let (name, text) = (format!("{arch:?} seeds {seeds:?}"), generator::generate_module(arch, seeds));
        match verify_pass(pass, flags, &text) {
            Ok(()) if flags.is_empty() => differential::compare(pass, &name, &text),
            Ok(()) => Report::default(),
            Err(error) => Report {
                failures: vec![format!("{name}: {}", differential::summarize_error(&error))],
                ..Report::default()
            },
        }
    });
    reports.reduce(Report::default, Report::merge)
}

fn verify_pass(pass: Pass, flags: &[&str], text: &str) -> Result<()> {
    let result = create_mirctl_command()
        .args(["run", "-p", pass.command(), "--verify-each", "--check", "-"])
        .args(flags)
        .pipe_text(text)?;
    Pass::Fmt.run_llc(&result).map(drop)
}
