//! Runs LLVM's llc on this machine.

use std::ffi::{OsStr, OsString};
use std::io::{self, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use mir_targets::LlvmVersion;
use mir_toolchain::process::{create_memory_file, to_exit_code};
use mir_toolchain::{Llc, LlcCommandLine, LlcSelector, LocateError, PluginError, find_plugin, requires_plugin};

use super::arguments::{Arguments, Flag};
use crate::files::is_standard_stream;
use crate::summary::JobSummary;

/// With these flags llc does not run the pipeline that the plugin extends.
const FLAGS_INCOMPATIBLE_WITH_PLUGIN: [&str; 3] = ["run-pass", "passes", "enable-new-pm"];

#[derive(Debug, thiserror::Error)]
enum SpawnError {
    #[error("this job needs llc, but {0}")]
    Locate(#[from] LocateError),
    #[error(transparent)]
    Plugin(#[from] PluginError),
    #[error("this job needs llc, where --aggressive has no effect together with -{0}")]
    IncompatibleFlag(&'static str),
    #[error("cannot run {}: {source}", program.display())]
    Io { program: PathBuf, source: io::Error },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RealLlc<'a> {
    /// The command line before response files are expanded.
    raw_arguments: &'a [OsString],
    arguments: &'a Arguments,
    selector: &'a LlcSelector,
    /// The version of the MIR input, which selects llc if the user has not.
    mir_version: Option<LlvmVersion>,
}

impl<'a> RealLlc<'a> {
    pub(super) fn new(raw_arguments: &'a [OsString], arguments: &'a Arguments, selector: &'a LlcSelector) -> Self {
        Self { raw_arguments, arguments, selector, mir_version: None }
    }

    pub(super) fn with_mir_version(self, mir_version: Option<LlvmVersion>) -> Self {
        Self { mir_version, ..self }
    }

    pub(super) fn is_installed(&self) -> bool {
        self.select_llc().is_ok()
    }

    /// Returns `None` if there is no llc, or it reports no version.
    pub(super) fn query_major(&self) -> Option<u32> {
        self.select_llc().ok()?.query_major()
    }

    fn select_llc(&self) -> Result<&'a Llc, LocateError> {
        self.selector.select_llc(self.mir_version)
    }

    /// Runs the command line unchanged, or for one `input` of a batch. `contents` is set if `input` has been read.
    pub(super) fn run_on_file(&self, input: &Path, output: &Path, contents: Option<&[u8]>) -> JobSummary {
        let needs_plugin = self.is_aggressive();
        match contents {
            // A pipe cannot be read twice.
            Some(text) if !is_standard_stream(input) && !input.is_file() => self.run_on_text(input, output, &[text]),
            _ if self.is_batch() => self.run_llc(self.build_batch_command_line(input, output), needs_plugin, None),
            Some(text) if is_standard_stream(input) => {
                self.run_llc(self.build_command_line(), needs_plugin, Some(&[text]))
            }
            _ => self.run_llc(self.build_command_line(), needs_plugin, None),
        }
    }

    /// Runs llc on `text` instead of the contents of `input`.
    pub(super) fn run_on_text(&self, input: &Path, output: &Path, text: &[&[u8]]) -> JobSummary {
        self.run_llc(self.build_stdin_command_line(input, output), self.is_aggressive(), Some(text))
    }

    /// Like [`Self::run_on_text`], for the output of a `PrepareForLlc` job. `added_flags` are its side outputs.
    pub(super) fn run_on_prepared_text(
        &self,
        input: &Path,
        output: &Path,
        text: &[&[u8]],
        added_flags: &[&[u8]],
    ) -> JobSummary {
        let added_flags: Vec<_> = added_flags.iter().filter_map(|flag| str::from_utf8(flag).ok()).collect();
        let command_line = self.build_stdin_command_line(input, output).with_job_flags(&added_flags);
        self.run_llc(command_line, requires_plugin(&added_flags), Some(text))
    }

    fn is_batch(&self) -> bool {
        self.arguments.find_flag("out-dir").is_some()
    }

    fn is_aggressive(&self) -> bool {
        self.arguments.flags.iter().any(Flag::is_aggressive)
    }

    /// Returns the arguments with response files expanded, without `--aggressive`.
    fn list_llc_arguments(&self) -> Vec<&OsStr> {
        let excluded_arguments: Vec<_> = self
            .arguments
            .flags
            .iter()
            .filter(|flag| flag.is_aggressive())
            .flat_map(|flag| &flag.raw_arguments)
            .collect();
        self.arguments
            .expanded
            .iter()
            .filter(|argument| !excluded_arguments.contains(argument))
            .map(OsString::as_os_str)
            .collect()
    }

    fn build_command_line(&self) -> LlcCommandLine {
        if self.is_aggressive() {
            LlcCommandLine::new(self.list_llc_arguments())
        } else {
            LlcCommandLine::new(self.raw_arguments)
        }
    }

    fn build_batch_command_line(&self, input: &Path, output: &Path) -> LlcCommandLine {
        let is_forwarded = |flag: &&Flag| !flag.is_aggressive() && flag.name != "o" && flag.name != "out-dir";
        let flags = self.arguments.flags.iter().filter(is_forwarded).flat_map(|flag| &flag.raw_arguments);
        LlcCommandLine::new(flags).with_input(input).with_output(output)
    }

    /// Builds the command line with `-` substituted for `input`.
    fn build_stdin_command_line(&self, input: &Path, output: &Path) -> LlcCommandLine {
        let command_line = if self.is_batch() {
            self.build_batch_command_line("-".as_ref(), output)
        } else {
            let mut arguments = self.list_llc_arguments();
            if let Some(argument) = arguments.iter_mut().find(|argument| **argument == input) {
                *argument = "-".as_ref();
            }
            LlcCommandLine::new(arguments).with_output(output)
        };
        command_line.with_mir_language(self.arguments.is_mir(input))
    }

    fn run_llc(&self, command_line: LlcCommandLine, needs_plugin: bool, stdin: Option<&[&[u8]]>) -> JobSummary {
        match self.try_run_llc(command_line, needs_plugin, stdin) {
            Ok(exit_code) => JobSummary::from_status(exit_code),
            Err(error) => JobSummary::from_error(format_args!("mirctl: error: {error}")),
        }
    }

    /// Outside a batch, llc replaces this process, so the parent observes llc's signals and exit status directly.
    fn try_run_llc(
        &self,
        mut command_line: LlcCommandLine,
        needs_plugin: bool,
        stdin: Option<&[&[u8]]>,
    ) -> Result<u8, SpawnError> {
        let llc = self.select_llc()?;
        if needs_plugin {
            if let Some(name) =
                FLAGS_INCOMPATIBLE_WITH_PLUGIN.iter().find(|name| self.arguments.find_flag(name).is_some())
            {
                return Err(SpawnError::IncompatibleFlag(name));
            }
            command_line = command_line.with_plugin(&find_plugin()?);
        }
        tracing::debug!(llc = %llc.path().display(), "running llc");
        let spawn_process = || {
            let mut command = llc.make_command(command_line);
            if let Some(chunks) = stdin {
                let mut file = create_memory_file(chunks)?;
                file.rewind()?;
                command.stdin(file);
            }
            if self.is_batch() { command.status() } else { Err(command.exec()) }
        };
        spawn_process().map(to_exit_code).map_err(|source| SpawnError::Io { program: llc.path().into(), source })
    }
}
