//! The part of the differential suite that compares the debug-info tools with llc and opt.

use std::fs;

use mir_tests::differential::{Pass, Report, compare, make_readable_by_llc};
use mir_tests::{RunCommand, create_llvm_command, create_mirctl_command};
use rayon::prelude::*;
use regex::Regex;

use crate::{SAMPLES, is_invalid};

/// Returns the name and text of every `step`th sample. Each test uses a different `step` to limit the total run time.
fn read_samples(step: usize) -> impl ParallelIterator<Item = (String, String)> {
    let files = SAMPLES.par_iter().step_by(step).filter(|file| !is_invalid(file));
    files.map(|file| (file.display().to_string(), fs::read_to_string(file).unwrap()))
}

fn run_passes(passes: &str, text: &str) -> String {
    create_mirctl_command().args(["run", "-p", passes, "-"]).pipe_text(text).unwrap()
}

fn assert_all_match(reports: impl ParallelIterator<Item = Report>) {
    let report = reports.reduce(Report::default, Report::merge);
    assert!(report.failures.is_empty() && report.differences.is_empty() && report.matching_count > 200, "{report}");
}

#[test]
fn strip_debug_matches_llc() {
    assert_all_match(read_samples(4).map(|(name, text)| compare(Pass::StripDebug, &name, &text)));
}

#[test]
fn debugify_matches_llc() {
    // llc drops the fast-math flags of a PHI that has a metadata attachment, so they do not round-trip.
    let phi_flags = Regex::new("= phi ((fast|nnan|ninf|nsz|arcp|contract|afn|reassoc) )+").unwrap();
    // llc's debugify gives CFI escapes a debug location that llc cannot parse.
    let cfi_escape = Regex::new(".*CFI_INSTRUCTION escape .*\n").unwrap();
    assert_all_match(read_samples(3).map(|(name, text)| {
        let text = cfi_escape.replace_all(&text, "");
        compare(Pass::Debugify, &name, &phi_flags.replace_all(&run_passes("strip-debug", &text), "= phi "))
    }));
}

#[test]
fn stripping_ir_matches_opt() {
    let comment = Regex::new(r"(?m) *; (preds|ModuleID).*").unwrap();
    let run_opt = |flags: &[&str], ir: &str| create_llvm_command("opt").arg("-S").args(flags).pipe_text(ir).unwrap();
    read_samples(5).for_each(|(name, text)| {
        let lines = text.lines().skip(1).map_while(|line| line.strip_prefix("  "));
        let ir: String = lines.flat_map(|line| [line, "\n"]).collect();
        let (actual, expected) =
            (run_passes("strip-debug", &ir), run_opt(&[], &remove_version_flag(&run_opt(&["-strip-debug"], &ir))));
        assert!(comment.replace_all(&actual, "") == comment.replace_all(&expected, ""), "{name}");
    });
}

fn remove_version_flag(ir: &str) -> String {
    let Some(flag) = Regex::new(r#"(!\d+) = .*"Debug Info Version""#).unwrap().captures(ir) else { return ir.into() };
    let list = ir.lines().find(|line| line.starts_with("!llvm.module.flags")).unwrap();
    let remaining_nodes: Vec<_> =
        list.split(['{', '}']).nth(1).unwrap().split(", ").filter(|&node| node != &flag[1]).collect();
    ir.replace(list, &format!("!llvm.module.flags = !{{{}}}", remaining_nodes.join(", ")))
}

#[test]
fn debugify_then_strip_is_the_identity() {
    read_samples(2).for_each(|(name, text)| {
        let stripped_text = run_passes("strip-debug", &text);
        assert!(run_passes("debugify,check-debugify,strip-debug", &stripped_text) == stripped_text, "{name}");
    });
}

#[test]
fn check_debugify_detects_every_missing_line_and_variable() {
    let location = Regex::new(r"(?m)^    [^D].*?(,? debug-location (!\d+|!DILocation\(.*?\)))").unwrap();
    let value = Regex::new(r"DBG_VALUE \S+, \$noreg, (!\d+),").unwrap();
    let assert_one_loss = |name: &str, text: &str, expected_message: &str| {
        let result = create_mirctl_command().args(["check-debugify", "-"]).run_with_input(text.as_bytes()).unwrap();
        let report = String::from_utf8(result.stderr).unwrap();
        assert!(report.contains(expected_message) && report.matches("Missing").count() == 1, "{name}: {report}");
        assert_eq!(result.status.code(), Some(1));
    };
    read_samples(7).for_each(|(name, text)| {
        let text = run_passes("strip-debug,debugify", &text);
        for captures in location.captures_iter(&text).step_by(199) {
            let location_match = captures.get(1).unwrap();
            assert_one_loss(
                &name,
                &[&text[..location_match.start()], &text[location_match.end()..]].concat(),
                "Missing line",
            );
        }
        for captures in value.captures_iter(&text).step_by(199) {
            let values = Regex::new(&format!(r"DBG_VALUE \S+(, \$noreg, {},)", &captures[1])).unwrap();
            assert_one_loss(&name, &values.replace_all(&text, "DBG_VALUE $$noreg$1"), "Missing variable");
        }
    });
}

#[test]
fn llc_reads_extracted_functions() {
    let function = Regex::new(r"(?m)^name: +([\w.]+)$").unwrap();
    let function_counts = read_samples(11).map(|(name, text)| {
        let text = make_readable_by_llc(&text);
        let reprinted_texts = function.captures_iter(&text).step_by(2).map(|captures| {
            let extracted_text =
                create_mirctl_command().args(["extract", "--function", &captures[1], "-"]).pipe_text(&text).unwrap();
            assert_eq!(function.find_iter(&extracted_text).count(), 1);
            Pass::Fmt.run_llc(&extracted_text).unwrap_or_else(|error| panic!("{name}: {}: {error}", &captures[1]))
        });
        reprinted_texts.filter(|reprinted| reprinted.contains("\nbody:")).count()
    });
    assert!(function_counts.sum::<usize>() > 30);
}
