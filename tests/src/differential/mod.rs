//! Compares a pass of mirctl with its counterpart in llc, function by function.
//!
//! llc reparses mirctl's output, which runs the machine verifier on it and normalises its formatting.

mod pass;
mod report;

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use regex::{Captures, Regex};

use crate::{RunCommand, create_mirctl_command, listing};
pub use pass::Pass;
pub use report::{Difference, Report};

/// Compares the two tools on `files`, on all cores.
pub fn compare_files(pass: Pass, files: &[PathBuf]) -> Result<Report> {
    let reports = files.par_iter().map(|file| Ok(compare(pass, &file.to_string_lossy(), &fs::read_to_string(file)?)));
    reports.try_reduce(Report::default, |a, b| Ok(a.merge(b)))
}

/// Compares the two tools on one file's text.
pub fn compare(pass: Pass, file: &str, text: &str) -> Report {
    try_compare(pass, file, text).unwrap_or_else(|error| Report {
        failures: vec![format!("{file}: {}", summarize_error(&error))],
        ..Report::default()
    })
}

/// Compares `fold,strip-debug` (the reference) with `strip-debug,fold`. A difference means that debug information
/// affects code generation. `flags` are passed to `fold`.
pub fn compare_strip_orders(file: &str, text: &str, flags: &[&str]) -> Result<Report> {
    let run_passes = |passes| create_mirctl_command().args(["run", "-p", passes, "-"]).args(flags).pipe_text(text);
    let (stripped_last, stripped_first) = (run_passes("fold,strip-debug")?, run_passes("strip-debug,fold")?);
    let mut report = Report::default();
    for ((name, stripped_last), stripped_first) in listing::split_functions(&stripped_last)
        .into_iter()
        .zip(listing::split_functions(&stripped_first).into_values())
    {
        report.record(file, name, &Pass::Fmt.normalize(stripped_last), &Pass::Fmt.normalize(stripped_first));
    }
    Ok(report)
}

/// Extracts the diagnostic lines from `error`, dropping llc's listings and stack dumps.
pub(crate) fn summarize_error(error: &anyhow::Error) -> String {
    let text = format!("{error:#}");
    let is_diagnostic = |line: &&str| ["error:", "*** Bad", "- function:"].iter().any(|marker| line.contains(marker));
    let lines: Vec<&str> = text.lines().filter(is_diagnostic).take(2).collect();
    if lines.is_empty() { text.lines().next().unwrap_or_default().to_owned() } else { lines.join(" ") }
}

fn try_compare(pass: Pass, file: &str, text: &str) -> Result<Report> {
    pass.run_mirctl(text)?;
    let mut input = make_readable_by_llc(text);
    if Pass::Fmt.run_llc(&input).is_err() {
        input = Pass::Fmt.run_mirctl(&input)?;
    }
    let mut report = Report::default();
    let (input, before, expected) = match compute_reference(pass, input) {
        Ok(texts) => texts,
        Err(error) => {
            report
                .without_reference
                .push(format!("{file}: llc produced no reference output: {}", summarize_error(&error)));
            return Ok(report);
        }
    };
    let actual = if pass == Pass::Hoist {
        hoist_to_fixpoint(input)?
    } else {
        Pass::Fmt.run_llc(&remove_debugify_records(&pass.run_mirctl(&input)?))?
    };

    if !pass.moves_code() {
        report.record(
            file,
            "the IR module",
            &listing::normalize_ir_module(&expected),
            &listing::normalize_ir_module(&actual),
        );
    }
    let [before, expected, actual] = [&before, &expected, &actual].map(|text| listing::split_functions(text));
    ensure!(expected.keys().eq(actual.keys()), "the two results have different functions");
    for (name, body) in expected {
        let [before, expected, actual] = [before[name], body, actual[name]].map(|body| pass.normalize(body));
        if !(pass.moves_code() && before == expected && before == actual) {
            report.record(file, name, &expected, &actual);
        }
    }
    Ok(report)
}

/// Removes mirctl's `!mirctl.*` debugify metadata, whose nodes llc would number before all others.
fn remove_debugify_records(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("  !mirctl.")).collect()
}

/// Returns the input for both tools, llc's unmodified printout of it, and llc's output for `pass`.
fn compute_reference(pass: Pass, mut input: String) -> Result<(String, String, String)> {
    let (before, expected) = if pass == Pass::Hoist {
        input = optimize_branches(&input)?;
        (optimize_branches(&input)?, Pass::Fmt.run_mirctl(&pass.run_llc(&input)?)?)
    } else {
        (Pass::Fmt.run_llc(&input)?, pass.run_llc(&input)?)
    };
    Ok((input, before, expected))
}

/// Rewrites the constructs in `text` that llc rejects or misparses; both tools get the result. llc parses all unnamed
/// labels as one symbol, and has no syntax for `nomerge`, `mmra` or some CFI.
pub fn make_readable_by_llc(text: &str) -> String {
    static UNNAMED_SYMBOL: LazyLock<Regex> = LazyLock::new(|| Regex::new("(LABEL|instr-symbol) <mcsymbol >").unwrap());
    static UNPARSABLE_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?m)^(    [^%\n]*?)nomerge ([A-Z])|, +mmra !\d+| mmra !\d+,?|^ .*<unserializable cfi directive>.*\n",
        )
        .unwrap()
    });
    let text_with_named_symbols = UNNAMED_SYMBOL.replace_all(text, |captures: &Captures<'_>| {
        format!("{} <mcsymbol .Lat{}>", &captures[1], captures.get_match().start())
    });
    UNPARSABLE_SYNTAX.replace_all(&text_with_named_symbols, "$1$2").into_owned()
}

/// Alternates hoisting and branch optimisation until a fixpoint, as llc's branch-folder does.
fn hoist_to_fixpoint(input: String) -> Result<String> {
    let mut text = optimize_branches(&Pass::Hoist.run_mirctl(&input)?)?;
    loop {
        let hoisted_text = Pass::Hoist.run_mirctl(&text)?;
        if listing::normalize_code(&hoisted_text) == listing::normalize_code(&text) {
            return Ok(text);
        }
        text = optimize_branches(&hoisted_text)?;
    }
}

/// Runs only llc's branch optimisation. A pseudo probe at the start of each block prevents hoisting and has no other
/// effect.
fn optimize_branches(text: &str) -> Result<String> {
    const BARRIER: &str = "    PSEUDO_PROBE 0, 0, 0, 0\n";
    let mut with_barriers = String::new();
    let mut is_at_block_start = false;
    for line in text.split_inclusive('\n') {
        let is_header =
            line.trim().is_empty() || line.starts_with("    successors:") || line.starts_with("    liveins:");
        if is_at_block_start
            && !is_header
            && line.starts_with("    ")
            && !(line.contains("PHI %") && line.contains(" = "))
        {
            with_barriers.push_str(BARRIER);
        }
        is_at_block_start = line.starts_with("  bb.") || (is_at_block_start && is_header);
        with_barriers.push_str(line);
    }
    // `fmt` repairs the constructs that llc prints but cannot parse.
    Pass::Fmt.run_mirctl(&Pass::Hoist.run_llc(&with_barriers)?.replace(BARRIER, ""))
}
