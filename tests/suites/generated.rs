//! Tests on generated functions: a short run of `mirdev fuzz`, and threaded against single-threaded output.

use std::fs;

use mir_tests::differential::Pass;
use mir_tests::generator::{self, Arch};
use mir_tests::{RunCommand, create_mirctl_command, create_temp_directory, fuzz};

fn assert_valid_and_close_to_llc(pass: Pass, min_match_percent: f64) {
    let report = fuzz::fuzz_pass(pass, &[], 0..400);
    assert!(
        report.failures.is_empty()
            && report.matching_count >= 100
            && report.compute_match_percent() >= min_match_percent,
        "{report}"
    );
}

#[test]
fn hoist_is_valid_and_matches_llc() {
    assert_valid_and_close_to_llc(Pass::Hoist, 95.0);
}

#[test]
fn fold_is_valid_and_matches_llc() {
    assert_valid_and_close_to_llc(Pass::Fold, 95.0);
}

/// llc has no such pass to compare with, but the checker and llc's verifier still apply.
#[test]
fn aggressive_fold_is_valid_and_removes_more_instructions() {
    let report = fuzz::fuzz_pass(Pass::Fold, &["--aggressive"], 0..400);
    assert!(report.failures.is_empty(), "{report}");
    for arch in [Arch::X86_64, Arch::AArch64] {
        let text = generator::generate_module(arch, 0..100);
        let [default_count, aggressive_count] = [&[][..], &["--aggressive"]].map(|flags| {
            let output = create_mirctl_command().args(["fold", "-"]).args(flags).pipe_text(&text).unwrap();
            count_real_instructions(&output)
        });
        assert!(
            aggressive_count < default_count,
            "{arch:?}: {aggressive_count} instructions with --aggressive, {default_count} without"
        );
    }
}

fn count_real_instructions(text: &str) -> usize {
    let bodies = text.split("\nbody:").skip(1).filter_map(|rest| rest.split("\n...").next());
    let lines = bodies.flat_map(str::lines).filter_map(|line| line.strip_prefix("    "));
    lines.filter(|line| !["DBG_", "liveins:", "successors:"].iter().any(|prefix| line.starts_with(prefix))).count()
}

/// A module gets one thread for each mebibyte, up to the `-j` limit.
#[test]
fn threads_do_not_change_the_output() {
    const THREAD_COUNT: usize = 2;
    let (directory, text) = (create_temp_directory(), generator::generate_module(Arch::X86_64, 0..600));
    assert!(text.len() >= THREAD_COUNT << 20, "{} bytes are too few for {THREAD_COUNT} threads", text.len());
    fs::write(directory.path().join("valid.mir"), &text).unwrap();
    fs::write(directory.path().join("invalid.mir"), text.replace("JCC_1", "JCC_9")).unwrap();
    for (command_line, expected_status) in [
        ("fold valid.mir", 0),
        ("run -p hoist,strip-debug,debugify --verify-each valid.mir", 0),
        ("hoist --explain valid.mir", 0),
        ("run -p strip-debug,hoist --check-each valid.mir", 1),
        ("pack valid.mir -o -", 0),
        ("fmt invalid.mir", 1),
    ] {
        let [single_thread_output, multi_thread_output] = [1, THREAD_COUNT].map(|thread_count| {
            let mut command = create_mirctl_command();
            command.args(command_line.split(' ')).arg(format!("-j{thread_count}")).current_dir(&directory);
            command.run_with_input(&[]).unwrap()
        });
        assert_eq!(single_thread_output.status.code(), Some(expected_status), "{command_line}");
        assert!(
            !(single_thread_output.stdout.is_empty() && single_thread_output.stderr.is_empty()),
            "{command_line} printed nothing"
        );
        assert!(single_thread_output == multi_thread_output, "{command_line} differs on {THREAD_COUNT} threads");
    }
}
