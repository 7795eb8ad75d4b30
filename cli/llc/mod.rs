//! The llc-compatible front end. It tries mirctl's own passes, then a daemon, then llc.

mod arguments;
mod daemon_compile;
mod in_directory;
mod native;
mod output_paths;
mod real;
mod response_file;
mod version_check;

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use mir_core::Source;
use mir_driver::{JobError, Resources, has_printed_version, try_run_job};
use mir_ipc::{Input, Job, Outcome, Pipeline, Target, Task};
use mir_targets::LlvmVersion;
use mir_toolchain::LlcSelector;

use crate::batch::{FilePair, InputReader, run_batch};
use crate::error::CommandResult;
use crate::files::{get_input_name, has_packed_extension, is_standard_stream, open_regular_file};
use crate::runner::Runner;
use crate::summary::JobSummary;
use arguments::{Arguments, Flag};
use daemon_compile::DaemonCompile;
pub(crate) use in_directory::compile_in_directory;
use native::NativeJob;
use output_paths::{list_file_pairs, resolve_output};
use real::RealLlc;
use version_check::{VersionError, check_bitcode, check_bitcode_file, select_llc_for_mir};

/// `link_version` is the version in the name of the link, such as `llc-19`, through which mirctl was run.
pub(crate) fn run_front_end(
    runner: &Runner,
    link_version: Option<LlvmVersion>,
    raw_arguments: Vec<OsString>,
) -> CommandResult {
    let arguments = Arguments::parse(&raw_arguments);
    let pairs = list_file_pairs(&arguments)?;
    let selector = &LlcSelector::new(link_version);
    let front_end = FrontEnd {
        runner,
        selector,
        arguments: &arguments,
        native_job: NativeJob::new(&arguments),
        daemon_compile: DaemonCompile::new(&arguments).map(|compile| {
            compile.with_client_llc(runner.server()?, selector).map(DaemonCompile::with_terminal_colors)
        }),
        real_llc: RealLlc::new(&raw_arguments, &arguments, selector),
    };
    let max_threads = runner.choose_batch_threads(pairs.len());
    Ok(run_batch(&pairs, max_threads, |pair, reader| front_end.process_file(pair, reader)).finish(false))
}

struct FrontEnd<'a> {
    runner: &'a Runner,
    selector: &'a LlcSelector,
    arguments: &'a Arguments,
    native_job: Option<NativeJob<'a>>,
    /// `Ok(None)` if there is no daemon, or none can reproduce this process's llc. `Err` holds a disallowed flag.
    daemon_compile: Result<Option<DaemonCompile<'a>>, &'a Flag>,
    real_llc: RealLlc<'a>,
}

/// An input file that is in memory.
#[derive(Clone, Copy)]
struct LoadedInput<'a> {
    pair: &'a FilePair,
    input: Input<'a>,
    resources: Resources,
}

impl LoadedInput<'_> {
    fn make_job<'j>(&'j self, task: Task<'j>, triple: Option<&'j str>, llvm_version: Option<u32>) -> Job<'j> {
        Job { task, target: Target { triple, description: None, llvm_version }, inputs: vec![self.input] }
    }

    /// Converts a packed input to text, since llc cannot read the packed format.
    fn unpack_to_text(&self) -> Result<Vec<u8>, JobError> {
        let job = self.make_job(Task::Transform(Pipeline::default()), None, None);
        try_run_job(&job, None, self.resources, |outcome| outcome.output.unwrap_or_default().concat())
    }
}

impl FrontEnd<'_> {
    fn process_file(&self, pair: &FilePair, reader: &mut InputReader) -> JobSummary {
        let arguments = self.arguments;
        let run_llc_unchecked = || self.real_llc.run_on_file(&pair.input, &pair.output, None);
        if arguments.flags.iter().any(|flag| flag.name.starts_with("help") || flag.name == "version") {
            return run_llc_unchecked();
        }
        let name = get_input_name(&pair.input);
        let is_mir = arguments.is_mir(&pair.input);
        let has_unambiguous_input = arguments.inputs.len() <= 1 || arguments.find_flag("out-dir").is_some();
        let native_job = self.native_job.as_ref().filter(|_| is_mir && has_unambiguous_input);
        let compile = self.daemon_compile.as_ref().ok().and_then(Option::as_ref).filter(|_| has_unambiguous_input);
        let compiles_mir = is_mir && !arguments.outputs_mir();
        if let (None, Err(flag)) = (native_job, &self.daemon_compile)
            && let Err(error) = self.runner.report_bypass(&flag.name)
        {
            return JobSummary::from_error(error.to_diagnostic(&name));
        }
        if compile.is_none() && !compiles_mir && !has_packed_extension(&pair.input) && native_job.is_none() {
            // A pipe that is opened by name stays unread, since llc records that name.
            let is_stdin_pipe = is_standard_stream(&pair.input) && !io::stdin().is_terminal();
            match open_regular_file(&pair.input) {
                _ if arguments.lists_cpus() => return run_llc_unchecked(),
                None if !is_stdin_pipe => return run_llc_unchecked(),
                Some(file) if !is_mir => {
                    let result = check_bitcode_file(&name, file, self.real_llc);
                    return result.map_or_else(JobSummary::from_error, |()| run_llc_unchecked());
                }
                _ => {}
            }
        }

        let loaded_input = match reader.read_input(&pair.input) {
            Ok((bytes, thread_count)) => LoadedInput {
                pair,
                input: Input { name: &name, bytes },
                resources: Resources { threads: thread_count },
            },
            Err(error) if pair.input.exists() || !self.real_llc.is_installed() => return JobSummary::from_error(error),
            Err(_) => return run_llc_unchecked(),
        };
        let unpacked_text =
            match Source::is_packed(loaded_input.input.bytes).then(|| loaded_input.unpack_to_text()).transpose() {
                Ok(unpacked) => unpacked,
                Err(error) => return JobSummary::from_error(error),
            };
        let bytes = unpacked_text.as_deref().unwrap_or(loaded_input.input.bytes);
        let loaded_input = LoadedInput { input: Input { bytes, ..loaded_input.input }, ..loaded_input };
        (native_job.and_then(|native_job| self.run_native_job(native_job, loaded_input)))
            .or_else(|| {
                compile?.run_on_daemon("".as_ref(), pair, bytes, |job, on_outcome| {
                    self.runner.run_on_daemon(job, on_outcome)?
                })
            })
            .or_else(|| compiles_mir.then(|| self.compile_mir_locally(loaded_input)).flatten())
            .unwrap_or_else(|| match self.select_llc_for_input(loaded_input) {
                Ok(llc) if unpacked_text.is_some() => llc.run_on_text(&pair.input, &pair.output, &[bytes]),
                Ok(llc) => llc.run_on_file(&pair.input, &pair.output, Some(bytes)),
                Err(error) => JobSummary::from_error(error),
            })
    }

    /// Fails if the selected llc cannot read the LLVM version of the input.
    fn select_llc_for_input(
        &self,
        LoadedInput { pair, input, .. }: LoadedInput<'_>,
    ) -> Result<RealLlc<'_>, VersionError> {
        if !self.arguments.is_mir(&pair.input) {
            return check_bitcode(input, self.real_llc).map(|()| self.real_llc);
        }
        // For a compile, `compile_mir_locally` has already checked the MIR version.
        if !self.arguments.outputs_mir() {
            return Ok(self.real_llc);
        }
        select_llc_for_mir(input, self.arguments.get_default_triple().as_deref(), self.real_llc)
    }

    /// Returns `None` if llc should run instead: it may accept input that mirctl rejects, and LLVM's tests expect llc's
    /// diagnostics.
    fn run_native_job(&self, native_job: &NativeJob<'_>, loaded_input: LoadedInput<'_>) -> Option<JobSummary> {
        let llvm_version =
            self.selector.get_explicit_version(|| !has_printed_version(loaded_input.input)).map(LlvmVersion::major);
        let job = loaded_input.make_job(Task::Transform(native_job.to_pipeline()), native_job.triple(), llvm_version);
        let write_outcome = |outcome: Outcome<'_>| (outcome.status != 0, loaded_input.pair.write_outcome(&outcome));
        // A daemon's reply does not distinguish a failed check from invalid input, so checks run in this process.
        let (is_rejected, summary) = if native_job.checks_debug_info() {
            try_run_job(&job, None, loaded_input.resources, write_outcome).unwrap_or_else(|error| {
                // llc's own check is unreliable, so a detected loss is final.
                (!matches!(error, JobError::DebugInfoLoss { .. }), JobSummary::from_error(error))
            })
        } else {
            self.runner.run_job(&job, loaded_input.resources.threads, write_outcome)
        };
        if is_rejected
            && self.runner.fatal_error().is_none()
            && native_job.is_supported_by_llc()
            && self.real_llc.is_installed()
        {
            tracing::debug!(reason = %String::from_utf8_lossy(&summary.messages), "falling back to llc");
            return None;
        }
        Some(summary)
    }

    /// Repairs the MIR and runs llc on the result. Returns `None` if it needs no repair.
    fn compile_mir_locally(&self, loaded_input: LoadedInput<'_>) -> Option<JobSummary> {
        let (pair, triple) = (loaded_input.pair, self.arguments.get_default_triple());
        let flags: Vec<_> = self.arguments.flags.iter().filter_map(Flag::to_job_flag).collect();
        let task = Task::PrepareForLlc { flags: flags.iter().map(String::as_str).collect() };
        // Only the MIR of the default version can be compiled, so the text does not need to select llc.
        let job = loaded_input.make_job(task, triple.as_deref(), self.real_llc.query_major());
        try_run_job(&job, None, loaded_input.resources, |outcome| {
            let repaired_text = outcome.output?;
            let output =
                resolve_output(self.arguments, pair, loaded_input.input.bytes).unwrap_or_else(|| pair.output.clone());
            Some(self.real_llc.run_on_prepared_text(&pair.input, &output, &repaired_text, &outcome.side_outputs))
        })
        .unwrap_or_else(|error| Some(JobSummary::from_error(error)))
    }
}
