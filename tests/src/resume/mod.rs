//! Stops a compile at each pass of llc's pipeline, resumes it with `mirctl llc`, and compares the program with the
//! directly compiled one: its output, its unwind tables, the addresses of its variables, and its sections and symbols.

mod locations;

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Mutex;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::execution::run_program;
use crate::{RunCommand, create_llvm_command, create_mirctl_command, create_temp_directory, get_tests_directory};

/// llc cannot stop after these passes: each is an analysis that it schedules on demand, or is not registered.
const UNNAMEABLE_PASSES: &str = "edge-bundles livedebugvars liveintervals liveregmatrix livestacks livevars \
    regallocscoringpass slotindexes virtregmap";
const RUN_TIMEOUT_SECONDS: u32 = 20;

#[derive(Clone, Debug)]
pub struct Configuration {
    pub arch: &'static str,
    /// clang's flags, separated by spaces.
    pub compiler_flags: &'static str,
}

impl fmt::Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.arch, self.compiler_flags)
    }
}

/// The configurations of `mirdev sweep-resume`.
pub fn list_configurations() -> Vec<Configuration> {
    const COMMON_FLAGS: [&str; 7] = [
        "-O2",
        "-O2 -fstack-protector-strong",
        "-O2 -fstack-protector -fno-discard-value-names",
        "-O2 -fstack-protector-strong -fstack-clash-protection -fno-omit-frame-pointer",
        "-O1 -fomit-frame-pointer",
        "-Oz -fstack-protector-strong",
        "-O0 -fstack-protector-strong",
    ];
    let common_builds = ["x86_64", "aarch64"].into_iter().flat_map(|arch| COMMON_FLAGS.map(|flags| (arch, flags)));
    let hardened_builds = [("x86_64", "-O2 -fcf-protection"), ("aarch64", "-O2 -mbranch-protection=standard")];
    common_builds.chain(hardened_builds).map(|(arch, compiler_flags)| Configuration { arch, compiler_flags }).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stages {
    All,
    /// Only after the passes that change the MIR.
    Distinct,
}

#[derive(Debug, Default)]
pub struct Report {
    pub stage_count: usize,
    /// Number of resumed objects that are byte-identical to the directly compiled one.
    pub identical_count: usize,
    pub failures: Vec<String>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { stage_count, identical_count, failures } = self;
        write!(f, "{stage_count} stages, {identical_count} identical objects, {} failures", failures.len())?;
        failures.iter().try_for_each(|failure| write!(f, "\n{failure}"))
    }
}

/// The properties that must match between a resumed and a direct compile.
#[derive(Debug)]
struct Observation {
    /// The program's stdout, which includes the depth of each backtrace.
    output: String,
    /// The variables for which the debug info gives a location. Each location has been checked.
    located_variables: BTreeSet<String>,
    /// The names of the object file's sections and non-local symbols.
    names: BTreeSet<String>,
}

/// The compiled inputs of one configuration.
struct Sweep<'a> {
    configuration: &'a Configuration,
    directory: &'a Path,
}

/// # Errors
/// If the direct compile fails its own checks. A resumed compile's failure is in the report.
pub fn sweep_stages(configuration: &Configuration, stages: Stages) -> Result<Report> {
    let directory = create_temp_directory();
    let sweep = Sweep { configuration, directory: directory.path() };
    let (direct_object, expected) = sweep.compile_directly().context("the direct compile")?;
    let passes = sweep.list_machine_passes()?;
    let dump_mir_after_pass = |pass: &String| {
        sweep.build_llc_command().arg(format!("-stop-after={pass}")).args(["frames.bc", "-o", "-"]).read_stdout()
    };
    let mut dumps: Vec<_> =
        passes.iter().zip(passes.par_iter().map(dump_mir_after_pass).collect::<Result<Vec<_>>>()?).collect();
    if stages == Stages::Distinct {
        dumps.dedup_by(|(_, current_dump), (_, previous_dump)| current_dump == previous_dump);
    }

    let checked_objects = Mutex::new(BTreeSet::from([direct_object.clone()]));
    let check_stage = |(pass, text): &(&String, String)| -> Result<bool> {
        let object = sweep.resume(pass, text)?;
        if checked_objects.lock().expect("no thread panics with the lock").insert(object.clone()) {
            let actual = sweep.link_and_observe(pass)?;
            let difference =
                actual.output.lines().zip(expected.output.lines()).find(|(actual, expected)| actual != expected);
            ensure!(actual.output == expected.output, "the output differs; actual and expected: {difference:?}");
            let names: Vec<_> = actual.names.symmetric_difference(&expected.names).collect();
            ensure!(names.is_empty(), "only one object has these sections and symbols: {names:?}");
            // Some stages hold debug values only in memory. A variable that the text mentions must be kept.
            let is_in_text = |name: &&String| locations::is_described_in_mir(text, name);
            let missing_variables: Vec<_> =
                expected.located_variables.difference(&actual.located_variables).filter(is_in_text).collect();
            ensure!(missing_variables.is_empty(), "these variables have no location: {missing_variables:?}");
        }
        Ok(object == direct_object)
    };
    let results: Vec<_> =
        dumps.par_iter().map(|stage| check_stage(stage).with_context(|| format!("after {}", stage.0))).collect();
    Ok(Report {
        stage_count: results.len(),
        identical_count: results.iter().filter(|result| matches!(result, Ok(true))).count(),
        failures: results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect(),
    })
}

impl Sweep<'_> {
    fn build_clang_command(&self) -> std::process::Command {
        let mut command = create_llvm_command("clang");
        command.current_dir(self.directory).arg(format!("--target={}-linux-gnu", self.configuration.arch));
        command
    }

    fn get_llc_flags(&self) -> [&'static str; 4] {
        let level = if self.configuration.compiler_flags.starts_with("-O0") { "-O0" } else { "-O2" };
        // A variadic function is rejected before GlobalISel has selected it, which is AArch64's default at -O0.
        [level, "-global-isel=false", "-relocation-model=pic", "-stack-size-section"]
    }

    fn build_llc_command(&self) -> std::process::Command {
        let mut command = create_llvm_command("llc");
        command.current_dir(self.directory).args(self.get_llc_flags());
        command
    }

    fn compile_directly(&self) -> Result<(Vec<u8>, Observation)> {
        let compile = |source, arguments: &[&str]| {
            let mut command = self.build_clang_command();
            command
                .args(self.configuration.compiler_flags.split(' '))
                .arg(get_tests_directory().join("workloads").join(source));
            command.args(arguments).read_stdout()
        };
        compile("resume_frames.c", &["-g", "-emit-llvm", "-c", "-o", "frames.bc"])?;
        compile("resume_driver.c", &["-c", "-o", "driver.o"])?;
        self.build_llc_command().args(["-filetype=obj", "frames.bc", "-o", "direct.o"]).read_stdout()?;
        let observation = self.link_and_observe("direct")?;
        ensure!(observation.located_variables.len() >= 10, "too few variables have a location: {observation:?}");
        Ok((fs::read(self.directory.join("direct.o"))?, observation))
    }

    /// The last pass on IR and each pass from instruction selection on, as `NAME,INSTANCE`.
    fn list_machine_passes(&self) -> Result<Vec<String>> {
        let mut command = self.build_llc_command();
        let output = command
            .args(["-print-after-all", "-filter-print-funcs=use_red_zone", "frames.bc", "-o", "/dev/null"])
            .run_with_input(&[])?;
        let mut instance_counts = HashMap::new();
        let mut passes = vec!["stack-protector,0".to_owned()];
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            let Some(title) = line.strip_prefix("# *** IR Dump After ") else { continue };
            let name =
                title.rsplit_once('(').and_then(|(_, rest)| rest.split_once(')')).context("a dump has no pass name")?.0;
            let instance = instance_counts.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(0);
            passes.push(format!("{name},{instance}"));
        }
        passes.retain(|pass| !UNNAMEABLE_PASSES.split(' ').any(|name| pass.split(',').next() == Some(name)));
        ensure!(passes.len() >= 20, "llc lists only these passes: {passes:?}");
        Ok(passes)
    }

    /// Writes the object `PASS.o`, and returns its bytes.
    fn resume(&self, pass: &str, text: &str) -> Result<Vec<u8>> {
        let object = format!("{pass}.o");
        let mut command = create_mirctl_command();
        command.current_dir(self.directory).arg("llc").args(self.get_llc_flags()).arg(format!("-start-after={pass}"));
        command.args(["-verify-machineinstrs", "-x", "mir", "-filetype=obj", "-o", &object]);
        let output = command.run_with_input(text.as_bytes())?;
        let messages = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{}: {:.600}", output.status, messages);
        Ok(fs::read(self.directory.join(object))?)
    }

    /// Links and runs the object `NAME.o`.
    fn link_and_observe(&self, name: &str) -> Result<Observation> {
        let (object, program) = (self.directory.join(format!("{name}.o")), self.directory.join(name));
        let mut link = self.build_clang_command();
        link.args(["-fuse-ld=lld", "-static", "-Wl,--wrap=__stack_chk_fail", "driver.o", "-o"])
            .args([&program, &object])
            .read_stdout()?;
        let program_stdout =
            run_program(self.configuration.arch, &program, RUN_TIMEOUT_SECONDS)?.context("the program timed out")?;
        let (samples, output): (Vec<_>, Vec<_>) =
            program_stdout.lines().partition(|line| line.starts_with("variable "));
        let debug_info = create_llvm_command("llvm-dwarfdump").arg("--debug-info").arg(&program).read_stdout()?;
        let symbols = create_llvm_command("llvm-nm")
            .arg("--extern-only")
            .arg("--format=just-symbols")
            .arg(&object)
            .read_stdout()?;
        let headers = create_llvm_command("llvm-objdump").arg("--section-headers").arg(&object).read_stdout()?;
        let sections =
            headers.lines().filter_map(|line| line.split_whitespace().nth(1)).filter(|name| name.starts_with('.'));
        // The debug sections and the section of a jump table may differ.
        let sections = sections
            .filter(|name| !name.contains(".debug_") && !name.ends_with(".rodata") && !name.contains("mirctl_table"));
        Ok(Observation {
            output: output.join("\n"),
            located_variables: locations::check_samples(&debug_info, &samples)?,
            names: symbols.lines().chain(sections).map(String::from).collect(),
        })
    }
}
