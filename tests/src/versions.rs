//! Runs every command on the MIR of one LLVM version, and gives each output to that version's llc.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::differential::make_readable_by_llc;
use crate::{RunCommand, create_mirctl_command, create_temp_directory};

/// The commands that transform a file, apart from `debugify` and `extract`.
const TRANSFORMATIONS: [&[&str]; 5] = [
    &["hoist", "--check"],
    &["fold", "--check"],
    &["fold", "--aggressive", "--check"],
    &["strip-debug"],
    &["strip-profile"],
];

fn run_mirctl(arguments: &[&str], input: &str) -> Result<String> {
    create_mirctl_command().args(arguments).arg("-").pipe_text(input)
}

/// Whether `document`, the text of one function, has a construct that `fmt` repairs.
fn needs_repair(document: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(concat!(
            r"debug-info-variable: '!\d+!|CFI_INSTRUCTION .*<(mcsymbol|unserializable)|<0x|bb\.\d+\.\w*[^\x00-\x7f]",
            r"|\{ bb: \d",
            // Defects of LLVM 19, of 19 and 20, and of 23.
            r"|hasWinCFI: +\w+\ncallsEH(?s:.*)(load|store) \(<vscale",
            r"|hasEHCatchret(?s:.*)( nusw |calledGlobals:)",
            r"|framePointerPolicy(?s:.*), mem:m, [^,]+, 1, ",
        ))
        .unwrap()
    });
    PATTERN.is_match(document)
}

/// Checks that `formatted_text`, the output of `fmt`, differs from `input` only in functions that need a repair.
pub fn check_unchanged_text(input: &str, formatted_text: &str) -> Result<()> {
    let [before, after] = [input, formatted_text].map(|text| Vec::from_iter(text.split("\n---\n")));
    ensure!(before.len() == after.len(), "fmt printed {} documents; expected {}", after.len(), before.len());
    for (before, after) in before.into_iter().zip(after) {
        ensure!(before == after || needs_repair(before), "fmt changed {:?}", before.lines().next());
    }
    ensure!(run_mirctl(&["fmt"], formatted_text)? == formatted_text, "a second fmt changes the text");
    Ok(())
}

/// Runs every command on `file`. Each output must pass `mirctl verify` and, if `llc` is `Some`, llc's verifier.
pub fn check_commands(file: &Path, llc: Option<&Path>) -> Result<()> {
    let input = fs::read_to_string(file)?;
    run_mirctl(&["verify"], &input)?;
    let formatted_text = run_mirctl(&["fmt"], &input)?;
    check_unchanged_text(&input, &formatted_text)?;
    check_packed_file(file, &formatted_text)?;
    let comparison = create_mirctl_command().arg("compare").arg(file).arg("-").pipe_text(&formatted_text);
    if input.contains(" debug-location ") {
        comparison?;
    }

    let debugified_text = run_mirctl(&["debugify"], &run_mirctl(&["strip-debug"], &input)?)?;
    run_mirctl(&["check-debugify"], &debugified_text)?;
    let last_name = input.lines().rev().find_map(|line| line.strip_prefix("name:")).context("no function")?;
    let extracted_text = run_mirctl(&["extract", "--function", last_name.trim().trim_matches('\'')], &input)?;

    let mut outputs = vec![
        ("fmt".to_owned(), formatted_text),
        ("debugify".into(), debugified_text),
        ("extract".into(), extracted_text),
    ];
    for arguments in TRANSFORMATIONS {
        outputs.push((arguments.join(" "), run_mirctl(arguments, &input)?));
    }
    let mut seen_outputs = BTreeSet::new();
    for (command, output) in outputs.iter().filter(|(_, output)| seen_outputs.insert(output)) {
        check_output(output, llc).with_context(|| format!("the output of `{command}`"))?;
    }
    Ok(())
}

fn check_packed_file(file: &Path, formatted: &str) -> Result<()> {
    let directory = create_temp_directory();
    let packed_path = directory.path().join("module.mirb");
    create_mirctl_command().arg("pack").arg(file).arg("-o").arg(&packed_path).read_stdout()?;
    let unpacked_text = create_mirctl_command().arg("fmt").arg(&packed_path).read_stdout()?;
    ensure!(unpacked_text == formatted, "the packed file prints other text than fmt");
    Ok(())
}

fn check_output(output: &str, llc: Option<&Path>) -> Result<()> {
    run_mirctl(&["verify"], output)?;
    let Some(llc) = llc else { return Ok(()) };
    // llc verifies each function that it parses.
    let mut command = Command::new(llc);
    command.args(["-x", "mir", "-run-pass=none", "-emit-call-site-info", "-disable-symbolication", "-", "-o", "-"]);
    // Deleting a directive that has no syntax would shift the offsets of the call sites.
    command
        .pipe_text(&make_readable_by_llc(&output.replace("<unserializable cfi directive>", "remember_state")))
        .map(drop)
}
