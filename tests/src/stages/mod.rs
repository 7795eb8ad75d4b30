//! Runs mirctl's passes after each pass of llc, from instruction selection to the last, and executes the result.

mod program;

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::{
    RunCommand, create_llvm_command, create_mirctl_command, create_temp_directory, get_tests_directory, listing,
};

/// An architecture, and clang's flags for an optimisation level, a scheduling model and hardening.
const CONFIGURATIONS: [(&str, &str); 8] = [
    ("aarch64", "-Oz -mcpu=cortex-a55 -mbranch-protection=standard"),
    ("x86_64", "-O2 -mtune=znver3 -fcf-protection=full -fstack-protector-all"),
    ("aarch64", "-O2 -mcpu=cortex-a53 -mfix-cortex-a53-835769 -mharden-sls=all -g"),
    ("x86_64", "-Os -mtune=btver2 -mharden-sls=all -g"),
    ("aarch64", "-Os -mcpu=neoverse-n1 -mbranch-protection=bti -fno-asynchronous-unwind-tables"),
    ("x86_64", "-Oz -mtune=silvermont -fno-omit-frame-pointer -fstack-clash-protection"),
    ("aarch64", "-O1 -mspeculative-load-hardening -fstack-protector-all"),
    ("x86_64", "-O1 -mspeculative-load-hardening -fcf-protection=branch"),
];

const COMMANDS: [&[&str]; 2] = [&["fold", "--check"], &["fold", "--aggressive", "--check"]];

#[derive(Debug, Default)]
pub struct Report {
    /// For each pass of llc, how many programs that mirctl changed after it have run correctly.
    pub changed_counts: BTreeMap<String, usize>,
    /// The stages from which llc cannot compile even the unchanged MIR correctly. They are checked and not executed.
    pub unresumable_count: usize,
    pub failures: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        let (run_count, stage_count) = (self.changed_counts.values().sum::<usize>(), self.changed_counts.len());
        let (failure_count, unresumable_count) = (self.failures.len(), self.unresumable_count);
        write!(f, "{run_count} changed programs passed at {stage_count} stages, {failure_count} failed, ")?;
        write!(f, "{unresumable_count} stages cannot be resumed")
    }
}

enum Outcome {
    Passed { changed_count: usize },
    Unresumable,
}

/// Tests one generated program for each seed. Consecutive seeds take consecutive configurations.
pub fn run_at_every_stage(seeds: Range<u64>) -> Result<Report> {
    let mut report = Report::default();
    for seed in seeds {
        let directory = create_temp_directory();
        let test_program = TestProgram::build(seed, directory.path()).with_context(|| format!("seed {seed}"))?;
        let stages = test_program.dump_distinct_stages()?;
        let outcomes: Vec<_> = stages.par_iter().map(|(stage, mir)| test_program.test_stage(stage, mir)).collect();
        for ((stage, _), outcome) in stages.into_iter().zip(outcomes) {
            match outcome {
                Ok(Outcome::Passed { changed_count: 0 }) => {}
                Ok(Outcome::Passed { changed_count }) => {
                    *report.changed_counts.entry(stage).or_default() += changed_count
                }
                Ok(Outcome::Unresumable) => report.unresumable_count += 1,
                Err(error) => report.failures.push(format!("seed {seed}, after {stage}: {error:#}")),
            }
        }
    }
    Ok(report)
}

struct TestProgram {
    arch: &'static str,
    bitcode: PathBuf,
    driver: PathBuf,
    expected_output: String,
}

impl TestProgram {
    fn build(seed: u64, directory: &Path) -> Result<Self> {
        let (arch, flags) = CONFIGURATIONS[seed as usize % CONFIGURATIONS.len()];
        let [source, bitcode, driver] = ["subject.c", "subject.bc", "driver.o"].map(|name| directory.join(name));
        fs::write(&source, program::generate_program(seed))?;
        let mut compile = create_clang_command(arch);
        compile.args(flags.split(' ')).args(["-fexceptions", "-fPIC", "-emit-llvm", "-c"]);
        compile.arg(source).arg("-o").arg(&bitcode).read_stdout()?;
        let mut compile = create_clang_command(arch);
        compile.args(flags.contains("-mbranch-protection").then_some("-DENFORCE_BTI")).args(["-O2", "-c"]);
        compile.arg(get_tests_directory().join("programs/stage_driver.cpp")).arg("-o").arg(&driver).read_stdout()?;

        let mut subject = Self { arch, bitcode, driver, expected_output: String::new() };
        subject.expected_output = subject.compile_and_run(create_llvm_command("llc").arg(&subject.bitcode), "")?;
        ensure!(subject.expected_output.lines().count() == program::FUNCTION_COUNT, "the driver skipped a function");
        Ok(subject)
    }

    /// The MIR after each pass, as `-stop-after` names it. Of consecutive equal dumps only the first is kept.
    fn dump_distinct_stages(&self) -> Result<Vec<(String, String)>> {
        let listing = create_llvm_command("llc")
            .arg(&self.bitcode)
            .args(["-debug-pass=Arguments", "-filetype=null"])
            .run_with_input(&[])?;
        let listing = String::from_utf8(listing.stderr)?;
        let passes = listing.lines().next().unwrap_or_default().split(" -").skip_while(|&pass| pass != "finalize-isel");
        let mut instance_counts = BTreeMap::<&str, usize>::new();
        let mut stages = Vec::new();
        for pass in passes.filter(|pass| !pass.ends_with("asm-printer")) {
            let instance = instance_counts.entry(pass).and_modify(|count| *count += 1).or_default();
            stages.push(if *instance == 0 { pass.to_owned() } else { format!("{pass},{instance}") });
        }
        let dump_stage = |stage: String| {
            let mut llc = create_llvm_command("llc");
            llc.arg(&self.bitcode)
                .args(["-relocation-model=pic", "-save-temp-labels", "-o", "-"])
                .arg(format!("-stop-after={stage}"));
            // The list also has analyses, at which llc cannot stop.
            Some((stage, llc.read_stdout().ok()?))
        };
        let mut dumps: Vec<_> = stages.into_par_iter().filter_map(dump_stage).collect();
        dumps.dedup_by(|(_, later_mir), (_, earlier_mir)| later_mir == earlier_mir);
        ensure!(dumps.len() >= 10, "llc gave only {} distinct stages", dumps.len());
        Ok(dumps)
    }

    fn test_stage(&self, stage: &str, mir: &str) -> Result<Outcome> {
        let formatted_input = create_mirctl_command().args(["fmt", "-"]).pipe_text(mir)?;
        let mut results = Vec::new();
        for command in COMMANDS {
            results.push(create_mirctl_command().args(command).arg("-").pipe_text(mir)?);
        }
        results.dedup();
        results.retain(|result| listing::normalize_code(result) != listing::normalize_code(&formatted_input));
        let resume_and_check = |mir: &str| {
            let mut llc = create_mirctl_command();
            llc.args(["llc", "-x", "mir", "-", "-verify-machineinstrs"]).arg(format!("-start-after={stage}"));
            let output = self.compile_and_run(&mut llc, mir)?;
            ensure!(output == self.expected_output, "printed {output:?}; expected {:?}", self.expected_output);
            Ok(())
        };
        match results.iter().try_for_each(|result| resume_and_check(result)) {
            Err(_) if resume_and_check(&formatted_input).is_err() => Ok(Outcome::Unresumable),
            result => result.map(|()| Outcome::Passed { changed_count: results.len() }),
        }
    }

    /// Compiles `input` with `llc`, links the object with the driver, and returns the program's stdout.
    fn compile_and_run(&self, llc: &mut Command, input: &str) -> Result<String> {
        let directory = create_temp_directory();
        let [object, program] = ["subject.o", "program"].map(|name| directory.path().join(name));
        llc.args(["-relocation-model=pic", "-filetype=obj", "-o"]).arg(&object).pipe_text(input)?;
        let mut link = create_clang_command(self.arch);
        link.args(["--driver-mode=g++", "-fuse-ld=lld", "-static"]).args([&object, &self.driver]);
        link.arg("-o").arg(&program).read_stdout()?;
        let emulator = (self.arch != std::env::consts::ARCH).then(|| format!("qemu-{}", self.arch));
        Command::new("timeout").arg("30").args(emulator).arg(program).current_dir(&directory).read_stdout()
    }
}

fn create_clang_command(arch: &str) -> Command {
    let mut clang = create_llvm_command("clang");
    clang.arg(format!("--target={arch}-linux-gnu"));
    clang
}
