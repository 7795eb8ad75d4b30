//! Builds programs with mirctl replacing LLVM's branch-folder pass and runs them, under qemu if necessary. A command
//! that starts with `llc` replaces the whole compile instead. The output must match that of the program compiled by
//! llc. mirctl refuses to compile the MIR of an unaudited LLVM version, so these tests give the MIR to llc itself.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::corpus::Project;
use crate::samples::Build;
use crate::{
    Llvm, RunCommand, create_llvm_command, create_mirctl_command, create_temp_directory, get_tests_directory, listing,
};

const ARCHITECTURES: [&str; 2] = ["x86_64", "aarch64"];
const CSMITH_HEADERS: &str = "-I/usr/include/csmith";
/// The exit code of `timeout` when the time limit expires.
const TIMEOUT_EXIT_CODE: i32 = 124;

/// The outcome of running some programs.
#[derive(Debug, Default)]
pub struct Report {
    pub passed: usize,
    /// Number of passing programs whose code mirctl changed.
    pub changed: usize,
    /// Number of random programs that time out even without mirctl.
    pub timeout_count: usize,
    pub failures: Vec<String>,
}

enum Outcome {
    OutputMatches { changed: bool },
    TimedOut,
}

impl Report {
    fn from_outcomes(outcomes: Vec<Result<Outcome>>) -> Self {
        let mut report = Self::default();
        for outcome in outcomes {
            match outcome {
                Ok(Outcome::OutputMatches { changed }) => {
                    report.passed += 1;
                    report.changed += usize::from(changed);
                }
                Ok(Outcome::TimedOut) => report.timeout_count += 1,
                Err(error) => report.failures.push(format!("{error:#}")),
            }
        }
        report
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failures.iter().try_for_each(|failure| writeln!(f, "{failure}"))?;
        let Self { passed, changed, timeout_count, failures } = self;
        write!(f, "{passed} passed ({changed} changed by mirctl), {} failed, {timeout_count} timed out", failures.len())
    }
}

/// Runs csmith's program for each of `seeds` on both architectures. `command` holds mirctl's arguments, such as
/// `["fold", "--check"]`. `llvm` compiles the programs.
pub fn run_csmith(llvm: &Llvm, seeds: Range<u32>, command: &[&str]) -> Report {
    let cases: Vec<_> = seeds.flat_map(|seed| ARCHITECTURES.map(|arch| (seed, arch))).collect();
    let run_case = |&(seed, arch): &(u32, &str)| {
        let directory = create_temp_directory();
        let source = directory.path().join("random.c");
        fs::write(
            &source,
            Command::new("csmith").arg("--seed").arg(seed.to_string()).current_dir(&directory).read_stdout()?,
        )?;
        let build = Build {
            triple: format!("{arch}-linux-gnu"),
            compiler_flags: [["-O2", "-Os", "-O1"][seed as usize % 3], "-g", "-fno-inline", CSMITH_HEADERS]
                .map(String::from)
                .into(),
            llc_flags: Vec::new(),
            mir: source.with_extension("mir"),
            source,
        };
        let program =
            Program { llvm, arch, modules: &[build.run_with(llvm)?], extra_link_arguments: &[], timeout_seconds: 1 };
        program.compare(command).with_context(|| format!("seed {seed} on {arch}"))
    };
    Report::from_outcomes(cases.par_iter().map(run_case).collect())
}

/// Links each project among the corpus `files` with its driver in `workloads`, once for each configuration. The
/// files must be from `llvm`.
pub fn run_corpus(llvm: &Llvm, files: &[PathBuf], command: &[&str]) -> Result<Report> {
    let mut outcomes = Vec::new();
    for project in Project::WITH_WORKLOADS {
        let prefix = format!("{}-", project.name());
        let mut configs: BTreeMap<&Path, Vec<PathBuf>> = BTreeMap::new();
        for file in files.iter().filter(|file| get_file_name(file).starts_with(&prefix)) {
            configs
                .entry(file.parent().context("a corpus file has no parent directory")?)
                .or_default()
                .push(file.clone());
        }
        for (config, modules) in configs {
            let arch = get_file_name(config).split('-').next().unwrap_or_default();
            let headers = project.fetch_sources()?[0].with_file_name("");
            let driver = get_tests_directory().join("workloads").join(project.name()).with_extension("c");
            let program = Program {
                llvm,
                arch,
                modules: &modules,
                extra_link_arguments: &[driver, "-I".into(), headers],
                timeout_seconds: 60,
            };
            let outcome = program.compare(command).and_then(|outcome| {
                ensure!(!matches!(outcome, Outcome::TimedOut), "the workload timed out");
                Ok(outcome)
            });
            outcomes.push(outcome.with_context(|| format!("{} in {config:?}", project.name())));
        }
    }
    Ok(Report::from_outcomes(outcomes))
}

/// Compiles the sibling `.bc` file of `mir` with `mirctl llc`. Returns whether the object differs from llc's.
fn compile_directly(command: &[&str], mir: &Path, llc: &mut Command) -> Result<bool> {
    let object = PathBuf::from(llc.get_args().last().context("llc has no output")?);
    llc.arg(mir.with_extension("bc")).read_stdout()?;
    let reference = fs::read(&object)?;
    let output = create_mirctl_command()
        .env("MIRCTL_LLC", llc.get_program())
        .args(command)
        .args(llc.get_args())
        .arg("-verify-machineinstrs")
        .run_with_input(&[])?;
    ensure!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(fs::read(&object)? != reference)
}

fn get_file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

struct Program<'a> {
    llvm: &'a Llvm,
    arch: &'a str,
    /// MIR files, each with a sibling `.bc` file.
    modules: &'a [PathBuf],
    /// Additional arguments for the clang link command.
    extra_link_arguments: &'a [PathBuf],
    /// The timeout of the reference build. The build under test gets ten times this value.
    timeout_seconds: u32,
}

impl Program<'_> {
    fn compare(&self, command: &[&str]) -> Result<Outcome> {
        let compile_reference =
            |mir: &Path, llc: &mut Command| llc.arg(mir.with_extension("bc")).read_stdout().map(|_| false);
        let (Some(expected), _) = self.build_and_run(self.timeout_seconds, compile_reference)? else {
            return Ok(Outcome::TimedOut);
        };
        let (actual, changed) = self.build_and_run(10 * self.timeout_seconds, |mir, llc| {
            if command[0] == "llc" {
                return compile_directly(command, mir, llc);
            }
            let [before, after] =
                [&["fmt"], command].map(|command| create_mirctl_command().args(command).arg(mir).read_stdout());
            let (before, after) = (before?, after?);
            llc.args(["-x", "mir", "-start-after=branch-folder", "-verify-machineinstrs", "-"]).pipe_text(&after)?;
            Ok(listing::normalize_code(&before) != listing::normalize_code(&after))
        })?;
        ensure!(actual.as_ref() == Some(&expected), "printed {actual:?}; expected {expected:?}");
        Ok(Outcome::OutputMatches { changed })
    }

    /// Returns the program's stdout (`None` on timeout), and whether `compile` changed any module.
    fn build_and_run(
        &self,
        timeout_seconds: u32,
        compile: impl Fn(&Path, &mut Command) -> Result<bool> + Sync,
    ) -> Result<(Option<String>, bool)> {
        let directory = create_temp_directory();
        let get_object_path = |mir: &PathBuf| directory.path().join(get_file_name(mir)).with_extension("o");
        let changes = (self.modules.par_iter())
            .map(|mir| {
                compile(
                    mir,
                    self.llvm
                        .create_command("llc")
                        .args(["-relocation-model=pic", "-filetype=obj", "-o"])
                        .arg(get_object_path(mir)),
                )
            })
            .collect::<Result<Vec<bool>>>()?;
        let program = directory.path().join("program");
        create_llvm_command("clang")
            .arg(format!("--target={}-linux-gnu", self.arch))
            .args(self.extra_link_arguments)
            .args(self.modules.iter().map(get_object_path))
            .args(["-fuse-ld=lld", "-static", "-lm", "-o"])
            .arg(&program)
            .read_stdout()?;
        Ok((run_program(self.arch, &program, timeout_seconds)?, changes.contains(&true)))
    }
}

/// Runs a static executable for `arch`, under qemu if necessary. Returns its output, or `None` on timeout.
pub(crate) fn run_program(arch: &str, program: &Path, timeout_seconds: u32) -> Result<Option<String>> {
    let emulator = (arch != std::env::consts::ARCH).then(|| format!("qemu-{arch}"));
    let output =
        Command::new("timeout").arg(timeout_seconds.to_string()).args(emulator).arg(program).run_with_input(&[])?;
    let has_exited = output.status.code() != Some(TIMEOUT_EXIT_CODE);
    ensure!(!has_exited || output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr));
    Ok(has_exited.then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
}
