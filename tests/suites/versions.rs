//! Reads the MIR of the oldest, the default and the newest LLVM version. The newest comes from rustc, and has no llc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mir_core::{Module, Pass, PassOptions, PrintOptions, ReadOptions, Source};
use mir_targets::LlvmVersion;
use mir_tests::versions::check_commands;
use mir_tests::{Llvm, RunCommand, create_mirctl_command, create_temp_directory, get_tests_directory, samples};
use rayon::prelude::*;

/// Samples of `builds.txt` that cover both targets, three systems and the stages whose headers differ.
const SAMPLES: [&str; 12] = [
    "x86_64-linux-O2/asm.c",
    "x86_64-linux-O2/control.c",
    "aarch64-linux-O2/frames.c",
    "aarch64-darwin-O2/exceptions.cpp",
    "x86_64-windows-O2/windows.c",
    "aarch64-linux-sve-sme/numbers.c",
    "aarch64-linux-translated/numbers.c",
    "aarch64-linux-selected/asm.c",
    "x86_64-linux-greedy/numbers.c",
    "x86_64-linux-wrapped/control.c",
    "aarch64-windows-final/exceptions.cpp",
    "x86_64-linux-rare/rare.ll",
];

/// Checks the detected version, and that the model alone prints the same text, also after a pass.
fn assert_model_is_lossless(file: &Path, expected_version: LlvmVersion) {
    let bytes = fs::read(file).unwrap();
    let source = Source::new("sample", &bytes).unwrap();
    // A printed header overrides the option.
    let options = ReadOptions { llvm_version: Some(LlvmVersion::V21), ..ReadOptions::default() };
    let mut module = Module::parse(&source, &options).unwrap();
    assert_eq!(module.llvm_version(), expected_version, "{file:?}");
    for pass in [None, Some(Pass::Fold)] {
        pass.map(|pass| module.run(pass, &PassOptions::default()).unwrap());
        let printed = module.print_with(PrintOptions { from_model_only: true, ..PrintOptions::default() });
        assert!(printed.into_string() == module.print().into_string(), "{file:?} after {pass:?}");
    }
}

fn check_samples(llvm: &Llvm) {
    let directory = create_temp_directory();
    let files = samples::build_selected(directory.path(), llvm, |name| SAMPLES.contains(&name)).unwrap();
    assert_eq!(files.len(), SAMPLES.len());
    files.par_iter().for_each(|file| {
        assert_model_is_lossless(file, LlvmVersion::from_major(llvm.major).unwrap());
        check_commands(file, Some(&llvm.get_tool_path("llc"))).unwrap_or_else(|error| panic!("{file:?}: {error:?}"));
    });
}

#[test]
fn every_command_handles_llvm_19() {
    check_samples(Llvm::get_oldest());
}

#[test]
fn every_command_handles_llvm_22() {
    check_samples(Llvm::get_default());
}

#[test]
fn every_command_handles_rustc() {
    let directory = create_temp_directory();
    let stop_points = ["-stop-after=finalize-isel", "-stop-before=branch-folder", "-stop-after=livedebugvalues"];
    stop_points.par_iter().for_each(|stop_point| {
        let file = directory.path().join(format!("tokens{stop_point}.mir"));
        (Command::new("rustc").args(["--crate-type=lib", "--edition=2024", "-O", "-g", "--emit=asm"]))
            .arg(format!("-Cllvm-args={stop_point}"))
            .arg(get_tests_directory().join("programs/tokens.rs"))
            .arg("-o")
            .arg(&file)
            .read_stdout()
            .unwrap();
        assert_model_is_lossless(&file, LlvmVersion::V23);
        check_commands(&file, None).unwrap_or_else(|error| panic!("{stop_point}: {error:?}"));
    });
}

/// clang 19's producer string survives in the bitcode, and is no evidence of the version that printed the MIR.
#[test]
fn the_printing_llc_decides_the_version() {
    let directory = create_temp_directory();
    let [bitcode, mir]: [PathBuf; 2] = ["control.bc", "control.mir"].map(|name| directory.path().join(name));
    let mut clang = Llvm::get_oldest().create_command("clang");
    clang.args(["-w", "-O1", "-c", "-emit-llvm"]).arg(get_tests_directory().join("programs/control.c"));
    clang.arg("-o").arg(&bitcode).read_stdout().unwrap();
    let mut llc = Llvm::get_default().create_command("llc");
    llc.arg("-stop-before=branch-folder").arg(&bitcode).arg("-o").arg(&mir).read_stdout().unwrap();
    assert!(fs::read_to_string(&mir).unwrap().contains("clang version 19."));
    assert_model_is_lossless(&mir, LlvmVersion::V22);
}

#[test]
fn functions_from_two_versions_are_rejected() {
    let print_function = |llvm: &Llvm, name: &str| {
        let input = format!("name: {name}\nbody: |\n  bb.0:\n    RET64\n");
        let mut llc = llvm.create_command("llc");
        let output =
            llc.args(["-mtriple=x86_64", "-x", "mir", "-run-pass=none", "-", "-o", "-"]).pipe_text(&input).unwrap();
        output[output.find("---\nname:").unwrap()..].to_owned()
    };
    let (old, new) = (print_function(Llvm::get_oldest(), "old"), print_function(Llvm::get_default(), "new"));
    for (first, second, expected) in [
        (&old, &new, "LLVM 22 printed this function, and LLVM 19 an earlier one"),
        (&new, &old, "LLVM 19 printed this function, and LLVM 22 an earlier one"),
    ] {
        let mut mirctl = create_mirctl_command();
        let error = mirctl.args(["verify", "--triple=x86_64", "-"]).pipe_text(&format!("{first}{second}")).unwrap_err();
        let location = format!(":{}:1: error: the file mixes LLVM versions", first.lines().count() + 1);
        for part in [&location, expected, "it has `hasEHCatchret`"] {
            assert!(error.to_string().contains(part), "{error}");
        }
    }
}
