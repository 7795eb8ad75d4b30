//! Compares mirctl with llc on the sample programs, compiled for every system and stage in `programs/builds.txt`.

mod debug_info;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use mir_core::{Module, PassOptions, PrintOptions, ReadOptions, Source, Streamed};
use mir_tests::differential::{Difference, Pass, Report, compare_files, compare_strip_orders, make_readable_by_llc};
use mir_tests::generator::{self, Arch};
use mir_tests::versions::check_unchanged_text;
use mir_tests::{RunCommand, create_mirctl_command, samples};
use rayon::prelude::*;

static SAMPLES: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("samples");
    samples::build_all(&directory).expect("cannot build the sample programs")
});

/// The sample directories and functions on which `hoist` and `fold` intentionally differ from llc.
const KNOWN_DIFFERENCES: [&str; 9] = [
    // Functions that still have PHIs or call frame markers, which llc's pass would make invalid.
    "translated",
    "banks",
    "selected",
    "greedy",
    "wrapped",
    // Blocks that are already assigned to sections are not moved.
    "sections",
    // Calls that each define a symbol of their own are not merged.
    "hardened",
    // A stack adjustment stays with its CFI.
    "pushed",
    // Functions with Windows unwind directives keep their control flow.
    "windows-final",
];

/// After its last pass, llc's branch folder moves this function's epilogue above a landing pad, which then has the
/// wrong unwind state.
fn is_miscompiled_by_llc(file: &str, function: &str) -> bool {
    function == "_Z4oncev" && file.contains("-final/")
}

fn compare_samples(pass: Pass) -> Report {
    let report = compare_files(pass, &SAMPLES).unwrap();
    assert!(report.failures.is_empty(), "{report}");
    report
}

fn assert_matches_llc(pass: Pass, min_matching_count: usize) {
    let mut report = compare_samples(pass);
    report.differences.retain(|Difference { file, function, .. }| {
        !is_miscompiled_by_llc(file, function)
            && !KNOWN_DIFFERENCES.iter().any(|name| function == name || file.contains(&format!("-{name}/")))
    });
    assert!(report.differences.is_empty() && report.matching_count >= min_matching_count, "{report}");
}

/// LLVM's prologues for these samples read a register that is not live, which its verifier also reports.
fn is_invalid(file: &Path) -> bool {
    file.ends_with("aarch64-linux-signed/frames.mir") || file.ends_with("aarch64-linux-sve-sme/scalable.mir")
}

#[test]
fn samples_cover_every_mir_construct() {
    let texts: Vec<String> = SAMPLES.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let forms = include_str!("../programs/forms.txt").lines().filter(|line| !line.starts_with("# "));
    let missing_forms: Vec<_> = forms.filter(|form| !texts.iter().any(|text| text.contains(form))).collect();
    assert!(missing_forms.is_empty(), "no sample contains {missing_forms:?}");
}

/// The printer copies unmodified text, so only this test shows that the model is lossless and that no stale text is
/// copied.
#[test]
fn printing_from_the_model_matches_copied_text() {
    SAMPLES.par_iter().for_each(|file| {
        let bytes = fs::read(file).unwrap();
        let source = Source::new("sample", &bytes).unwrap();
        let mut module = Module::parse(&source, &ReadOptions::default()).unwrap();
        for pass in [None, Some(mir_core::Pass::Fold)] {
            pass.map(|pass| module.run(pass, &PassOptions::default()).unwrap());
            let printed = module.print_with(PrintOptions { from_model_only: true, ..PrintOptions::default() });
            assert!(printed.into_string() == module.print().into_string(), "{file:?} after {pass:?}");
        }
    });
}

#[test]
fn streaming_matches_whole_module_output() {
    use mir_core::Pass::{Debugify, Fold, Hoist};
    let (read_options, options) = (ReadOptions::default(), PassOptions::default());
    for passes in [&[Hoist, Fold][..], &[Debugify]] {
        let check_streamed_output = |file: &&PathBuf| {
            let bytes = fs::read(file).unwrap();
            let source = Source::new("sample", &bytes).unwrap();
            let Some(streamed) = Streamed::run(&source, &read_options, passes, &options) else { return false };
            let mut module = Module::parse(&source, &read_options).unwrap();
            assert_eq!(streamed.stats(), passes.iter().map(|&pass| module.run(pass, &options).unwrap()).sum());
            assert!(streamed.print().into_string() == module.print().into_string(), "{file:?} after {passes:?}");
            true
        };
        assert!(SAMPLES.par_iter().filter(check_streamed_output).count() >= 5, "{passes:?}");
    }
}

#[test]
fn fmt_changes_only_what_llc_cannot_parse() {
    SAMPLES.par_iter().for_each(|file| {
        let input = fs::read_to_string(file).unwrap();
        check_unchanged_text(&input, &Pass::Fmt.run_mirctl(&input).unwrap())
            .unwrap_or_else(|error| panic!("{file:?}: {error}"));
    });
}

#[test]
fn fmt_output_is_equivalent_to_its_input_for_llc() {
    let report = compare_samples(Pass::Fmt);
    assert!(report.differences.is_empty() && report.matching_count > 1000, "{report}");
    assert_eq!(report.without_reference.len(), SAMPLES.iter().filter(|file| is_invalid(file)).count(), "{report}");
}

#[test]
fn hoist_matches_llc() {
    assert_matches_llc(Pass::Hoist, 10);
}

#[test]
fn fold_matches_llc() {
    assert_matches_llc(Pass::Fold, 500);
}

#[test]
fn the_checker_accepts_every_result() {
    SAMPLES.par_iter().for_each(|file| {
        _ = create_mirctl_command().args(["run", "-p", "hoist,fold", "--check"]).arg(file).read_stdout().unwrap()
    });
}

#[test]
fn debug_information_does_not_change_the_folded_code() {
    let generated_modules =
        [Arch::X86_64, Arch::AArch64].map(|arch| (format!("{arch:?}"), generator::generate_module(arch, 0..300)));
    let samples = SAMPLES.iter().map(|file| (file.display().to_string(), fs::read_to_string(file).unwrap()));
    Vec::from_iter(samples.chain(generated_modules)).par_iter().for_each(|(name, text)| {
        let report = compare_strip_orders(name, text, &[]).unwrap();
        assert!(report.differences.is_empty() && report.matching_count > 0, "{report}");
    });
}

#[test]
fn verify_accepts_the_samples_that_llc_does() {
    SAMPLES.par_iter().for_each(|file| {
        // llc verifies all input, so first rewrite the constructs that it cannot parse.
        let text = Pass::Fmt.run_mirctl(&make_readable_by_llc(&fs::read_to_string(file).unwrap())).unwrap();
        let llc_error = Pass::Fmt.run_llc(&text).err().map(|error| error.to_string());
        assert!(llc_error.as_ref().is_none_or(|error| error.contains("Bad machine code")), "{file:?}: {llc_error:?}");
        assert_eq!(llc_error.is_some(), is_invalid(file), "{file:?}: {llc_error:?}");
        let output = create_mirctl_command().arg("verify").arg(file).run_with_input(&[]).unwrap();
        assert_eq!(output.status.code(), Some(llc_error.is_some().into()), "{file:?}: {output:?}");
    });
}
