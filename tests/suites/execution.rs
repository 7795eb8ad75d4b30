//! Runs a few random programs on both architectures. `mirdev run-csmith` and `mirdev run-corpus` run at a larger scale.

use mir_tests::Llvm;
use mir_tests::execution::run_csmith;
use mir_tests::stages::run_at_every_stage;

fn assert_output_is_preserved(command: &[&str]) {
    for llvm in Llvm::list_tested() {
        let report = run_csmith(llvm, 4..6, command);
        assert!(report.failures.is_empty() && report.changed > 0, "LLVM {}: {report}", llvm.major);
    }
}

#[test]
fn hoist_preserves_program_output() {
    assert_output_is_preserved(&["hoist", "--check"]);
}

#[test]
fn fold_preserves_program_output() {
    assert_output_is_preserved(&["fold", "--check"]);
}

#[test]
fn fold_preserves_program_output_at_every_stage() {
    let report = run_at_every_stage(0..8).unwrap();
    assert!(report.failures.is_empty(), "{report}");
    for stage in ["finalize-isel", "virtregrewriter", "prologepilog", "block-placement", "cfi-fixup"] {
        assert!(report.changed_counts.contains_key(stage), "no changed program ran after {stage}: {report:#?}");
    }
}
