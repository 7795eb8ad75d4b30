//! A compile that `mirctl llc` resumes from any stage produces a program equivalent to the directly compiled one.

use mir_tests::resume::{Configuration, Stages, sweep_stages};

fn assert_stages_match(arch: &'static str, compiler_flags: &'static str) {
    let report = sweep_stages(&Configuration { arch, compiler_flags }, Stages::Distinct).unwrap();
    assert!(report.failures.is_empty() && report.stage_count >= 15, "{report}");
}

#[test]
fn x86_64_with_a_stack_protector_resumes_from_every_stage() {
    assert_stages_match("x86_64", "-O2 -fstack-protector-strong");
}

#[test]
fn aarch64_with_a_stack_protector_resumes_from_every_stage() {
    assert_stages_match("aarch64", "-O2 -fstack-protector");
}
