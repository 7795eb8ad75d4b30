//! Runs llc, or a warm worker instead of it.
//!
//! llc accesses in-memory files through `/proc` paths. Where a real path affects the output, it is supplied separately.
//! If a `/proc` path still appears in the output, the job is declined.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Component, Path};
use std::process::{self, Command, Stdio};

use mir_ipc::{Compile, Language, Outcome};
use mir_toolchain::process::{WaitResult, create_memory_file, read_contents, supervise, to_exit_code};
use mir_toolchain::{LlcCommandLine, triple};
use tempfile::TempDir;

use super::plan::CompilePlan;
use super::{remote, warm};
use crate::error::{DeclineReason, JobError};
use crate::process::SANDBOX_FD_DIRECTORY;

/// The output file's initial contents, until llc truncates it. A failed compile deletes its output only if llc had
/// opened it.
const UNOPENED_MARKER: &[u8] = b"mirctl: not opened";

/// The maximum number of llc runs for a job whose process is terminated by an external signal.
const MAX_ATTEMPTS: usize = 3;

#[derive(Debug, Default)]
pub(super) struct CompileOutput {
    pub(super) status: u8,
    pub(super) messages: Vec<u8>,
    /// The output and then the side outputs. After a failure, only the output, if llc had opened it.
    files: Vec<Vec<u8>>,
    pub(super) depends_on_names: bool,
}

impl CompileOutput {
    pub(super) fn failure(messages: Vec<u8>) -> Self {
        Self { status: 1, messages, files: Vec::new(), depends_on_names: true }
    }

    pub(super) fn to_outcome(&self) -> Outcome<'_> {
        let mut files = self.files.iter().map(Vec::as_slice);
        let output = files.next().map(|output| vec![output]);
        let (status, messages) = (self.status, &self.messages);
        Outcome { status, messages, output, side_outputs: files.collect(), ..Outcome::default() }
    }
}

/// A compile with its final flags, which can be run on any input file.
pub(super) struct Invocation<'i> {
    plan: &'i CompilePlan<'i>,
    flags: &'i [&'i str],
    command_line: LlcCommandLine,
}

impl<'i> Invocation<'i> {
    pub(super) fn new(plan: &'i CompilePlan<'i>, flags: &'i [&'i str]) -> Result<Self, DeclineReason> {
        let command_line =
            LlcCommandLine::from_job_flags(flags, plan.identity.plugin()).ok_or(DeclineReason::NoPlugin)?;
        Ok(Self { plan, flags, command_line })
    }

    pub(super) fn run(&self, input: &File) -> Result<CompileOutput, JobError> {
        if let Some(workers) = self.plan.identity.warm_workers()
            && self.can_use_warm_worker(input.metadata()?.len() as usize)
        {
            // A worker's diagnostics are discarded, so clients with and without `-color` can share one worker.
            let mut arguments = self.command_line.clone().into_arguments();
            arguments.retain(|argument| argument != "-color");
            match workers.run_job(&arguments, &self.plan.triple, input, self.plan.is_cancelled) {
                Ok(WaitResult::Finished(Some(code))) => {
                    return Ok(CompileOutput { files: vec![code.to_vec()], ..CompileOutput::default() });
                }
                Ok(WaitResult::Finished(None)) => {}
                Ok(WaitResult::TimedOut) => return Ok(CompileOutput::failure(self.format_timeout_message().into())),
                Ok(WaitResult::Cancelled) => return Err(JobError::Cancelled),
                Err(error) => tracing::warn!(%error, "cannot use a warm worker"),
            }
        }
        for _ in 0..MAX_ATTEMPTS {
            match self.run_llc(input)? {
                (wait_result, _) if wait_result.was_interrupted() => {
                    tracing::warn!(?wait_result, "llc was terminated by a signal; retrying")
                }
                (_, compile_output) => return Ok(compile_output),
            }
        }
        Err(DeclineReason::LlcTerminated { attempts: MAX_ATTEMPTS }.into())
    }

    fn can_use_warm_worker(&self, input_bytes: usize) -> bool {
        let Compile { language, side_outputs, .. } = self.plan.compile;
        matches!(language, Language::Ir)
            && side_outputs.is_empty()
            && !self.embeds_output_name()
            && warm::can_compile(self.flags, &self.plan.triple, input_bytes)
    }

    fn format_timeout_message(&self) -> String {
        self.plan.limits.format_timeout_message(self.plan.input.name, "llc")
    }

    fn run_llc(&self, input: &File) -> Result<(WaitResult, CompileOutput), JobError> {
        let (stdout, log) = (create_memory_file(&[])?, create_memory_file(&[])?);
        let side_outputs = self.plan.compile.side_outputs.iter().map(|_| create_memory_file(&[]));
        let outputs =
            [create_memory_file(&[UNOPENED_MARKER])].into_iter().chain(side_outputs).collect::<io::Result<Vec<_>>>()?;
        let mut command = self.plan.llc.make_hermetic_command();
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(log.try_clone()?);
        if let Some(name) = &self.plan.program_name {
            command.arg0(name);
        }
        let (output_name, _directory) = self.redirect_output(&mut command, &outputs[0])?;
        let mut command_line = (self.command_line.clone())
            .with_mir_language(matches!(self.plan.compile.language, Language::Mir))
            .with_input(self.get_proc_fd_path(input))
            .with_output(output_name);
        for (flag, file) in self.plan.compile.side_outputs.iter().zip(&outputs[1..]) {
            command_line = command_line.with_side_output(flag, self.get_proc_fd_path(file));
        }
        command.args(command_line.into_arguments());
        if let Some(sandbox) = &self.plan.identity.sandbox {
            sandbox.confine(
                &mut command,
                &outputs.iter().chain([input]).collect::<Vec<_>>(),
                self.plan.identity.plugin(),
            )?;
        }

        let wait_result = supervise(&mut command, self.plan.limits, self.plan.is_cancelled)?;
        // The interleaving of `stdout` with an output to `-` depends on llc's buffering, and cannot be reproduced.
        if matches!(wait_result, WaitResult::Finished(_)) && stdout.metadata()?.len() > 0 {
            return Err(DeclineReason::LlcWroteToStdout.into());
        }
        Ok((wait_result, self.collect_output(wait_result, input, &outputs, &log)?))
    }

    fn collect_output(
        &self,
        wait_result: WaitResult,
        input: &File,
        outputs: &[File],
        log: &File,
    ) -> Result<CompileOutput, JobError> {
        let mut compile_output =
            CompileOutput { depends_on_names: self.embeds_output_name(), ..CompileOutput::default() };
        let mut messages = read_contents(log)?;
        let name = self.plan.input.name;
        match wait_result {
            WaitResult::Cancelled => return Err(JobError::Cancelled),
            WaitResult::TimedOut => {
                messages.extend(self.format_timeout_message().bytes());
                compile_output.status = 1;
            }
            WaitResult::Finished(status)
                if self.is_sandboxed()
                    && !wait_result.was_interrupted()
                    && let Some(cause) = remote::classify_sandbox_failure(status, &messages) =>
            {
                return Err(cause.into());
            }
            WaitResult::Finished(status) if remote::is_missing_include_error(status, &messages) => {
                return Err(DeclineReason::AssemblyReadsFiles.into());
            }
            WaitResult::Finished(status) if status.code().is_none() => {
                messages.extend(format!("{name}: error: llc ended with {status}\n").bytes());
                compile_output.status = to_exit_code(status);
            }
            WaitResult::Finished(status) => compile_output.status = to_exit_code(status),
        }
        if compile_output.status == 0 {
            compile_output.files = outputs.iter().map(read_contents).collect::<io::Result<_>>()?;
            self.require_reproducible(&compile_output.files, &messages)?;
        } else if let WaitResult::Finished(_) = wait_result
            && !wait_result.was_interrupted()
            && outputs.len() > 1
        {
            // A reply cannot express which output files llc would have deleted.
            return Err(DeclineReason::FailedWithSideOutputs.into());
        } else {
            compile_output.files.extend(Some(read_contents(&outputs[0])?).filter(|output| output != UNOPENED_MARKER));
        }
        // Diagnostics contain file names and llc's path, and may be coloured.
        compile_output.depends_on_names |= compile_output.status != 0 || !messages.is_empty();
        let messages = replace_path(&messages, &self.get_proc_fd_path(input), name);
        compile_output.messages =
            replace_path(&messages, &self.get_proc_fd_path(&outputs[0]), self.plan.compile.output_name);
        Ok(compile_output)
    }

    fn require_reproducible(&self, files: &[Vec<u8>], messages: &[u8]) -> Result<(), JobError> {
        let fd_directory = self.get_proc_fd_directory();
        // Mach-O's remarks section contains the path of the remarks file. Assembly output encodes it as bytes, so a
        // text search would miss it.
        let has_remarks_path = self.plan.compile.side_outputs.contains(&"pass-remarks-output")
            && ["__LLVM,__remarks", "__remarks\0"].iter().any(|section| contains_text(&files[0], section));
        if has_remarks_path || files.iter().any(|file| contains_text(file, &fd_directory)) {
            return Err(DeclineReason::PathInOutput.into());
        }
        // llc continues if it cannot load a plugin, for example when memory or file descriptors are exhausted.
        if contains_text(messages, "-load request ignored") {
            return Err(DeclineReason::PluginLoadFailed.into());
        }
        Ok(())
    }

    fn embeds_output_name(&self) -> bool {
        triple::may_use_codeview(&self.plan.triple)
    }

    /// Returns the value of `-o`.
    ///
    /// If the output embeds a relative output name, llc runs in a temporary directory in which that name is a symlink
    /// to `file`.
    fn redirect_output(&self, command: &mut Command, file: &File) -> io::Result<(String, Option<TempDir>)> {
        let name = self.plan.compile.output_name;
        let is_contained_path =
            Path::new(name).components().all(|component| matches!(component, Component::Normal(_) | Component::CurDir));
        if !self.embeds_output_name() || !is_contained_path || self.is_sandboxed() {
            return Ok((self.get_proc_fd_path(file), None));
        }
        if name == "-" {
            command.stdout(File::create(self.get_proc_fd_path(file))?);
            return Ok((name.into(), None));
        }
        let directory = TempDir::with_prefix("mirctl-")?;
        let link = directory.path().join(name);
        link.parent().map_or(Ok(()), fs::create_dir_all)?;
        std::os::unix::fs::symlink(self.get_proc_fd_path(file), link)?;
        command.current_dir(directory.path());
        Ok((name.into(), Some(directory)))
    }

    fn is_sandboxed(&self) -> bool {
        self.plan.identity.sandbox.is_some()
    }

    fn get_proc_fd_directory(&self) -> String {
        if self.is_sandboxed() {
            return SANDBOX_FD_DIRECTORY.into();
        }
        // In a PID namespace, this process's id in `/proc` may differ from `process::id()`.
        let process_id = fs::read_link("/proc/self")
            .map_or_else(|_| process::id().to_string(), |process_id| process_id.display().to_string());
        format!("/proc/{process_id}/fd/")
    }

    fn get_proc_fd_path(&self, file: &File) -> String {
        format!("{}{}", self.get_proc_fd_directory(), file.as_raw_fd())
    }
}

pub(super) fn contains_text(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// Replaces each occurrence of `fd_path` in `messages` with `name`.
fn replace_path(messages: &[u8], fd_path: &str, name: &str) -> Vec<u8> {
    let (mut result, mut copied_end_offset) = (Vec::new(), 0);
    for start in memchr::memmem::find_iter(messages, fd_path) {
        let end = start + fd_path.len();
        if !messages.get(end).is_some_and(u8::is_ascii_digit) {
            result.extend([&messages[copied_end_offset..start], name.as_bytes()].concat());
            copied_end_offset = end;
        }
    }
    result.extend(&messages[copied_end_offset..]);
    result
}
