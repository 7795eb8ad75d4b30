//! Runs an llc command line as a compile job on a daemon, for `mirctl llc` and for the Bazel worker.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::{env, fs};

use mir_driver::BUILD;
use mir_ipc::{Compile, Job, Language, Outcome, Task};
use mir_targets::LlvmVersion;
use mir_toolchain::{
    ClientLlc, FlagKind, LlcSelector, find_loader_variable, get_flag_kind, is_allowed_flag, is_color_flag,
};

use super::arguments::{Arguments, Flag};
use super::output_paths::resolve_output;
use crate::batch::FilePair;
use crate::files::{FileError, get_input_name, is_standard_stream, write_output};
use crate::runner::Server;
use crate::summary::JobSummary;

/// Writes the outputs of a compile. Returns `None` if the local llc must run instead.
pub(crate) type OutcomeHandler<'h> = &'h dyn Fn(Outcome<'_>) -> Option<JobSummary>;

#[derive(Debug)]
pub(super) struct DaemonCompile<'a> {
    arguments: &'a Arguments,
    flags: Vec<String>,
    /// The name and the value of each flag that names an additional output file.
    side_outputs: Vec<(&'a str, &'a Path)>,
    client_llc: Option<String>,
    has_llc: bool,
    /// The version to request from the daemon, if this process has no llc.
    llvm_version: Option<LlvmVersion>,
}

impl<'a> DaemonCompile<'a> {
    /// Fails with the first flag that is not in the daemon's allow-list.
    pub(super) fn new(arguments: &'a Arguments) -> Result<Self, &'a Flag> {
        let mut compile = Self {
            arguments,
            flags: Vec::new(),
            side_outputs: Vec::new(),
            client_llc: None,
            has_llc: false,
            llvm_version: None,
        };
        for flag in &arguments.flags {
            let name = flag.name.as_str();
            match name {
                "o" | "out-dir" if flag.value.is_some() => {}
                "x" if matches!(flag.text(), Some("ir" | "mir")) => {}
                _ if get_flag_kind(name) == Some(FlagKind::SideOutput) => {
                    compile.side_outputs.retain(|&(previous_name, _)| previous_name != name);
                    compile.side_outputs.push((name, arguments.get_path(name).ok_or(flag)?));
                }
                _ => compile.flags.push(flag.to_job_flag().filter(|flag| is_allowed_flag(flag)).ok_or(flag)?),
            }
        }
        Ok(compile)
    }

    /// Describes this process's llc to `server`. Returns `None` if no daemon can reproduce its behaviour.
    pub(super) fn with_client_llc(mut self, server: &Server, selector: &LlcSelector) -> Option<Self> {
        if let Some(variable) = find_loader_variable() {
            tracing::debug!(variable, "the environment changes llc, so the compile bypasses the daemon");
            return None;
        }
        let llc = selector.select_llc(None).ok();
        // The llc of an automatic daemon is that of whichever client started it.
        if llc.is_none() && matches!(server, Server::Auto) {
            return None;
        }
        (self.has_llc, self.llvm_version) = (llc.is_some(), selector.link_version().filter(|_| llc.is_none()));
        if !server.is_remote() {
            self.client_llc = Some(ClientLlc::new(llc).encode()?);
        } else if let Some(llc) = llc {
            self.client_llc = Some(llc.query_description());
            llc.expand_native_cpu(&mut self.flags, BUILD);
        }
        Some(self)
    }

    /// Requests coloured messages where llc would print them: on a terminal whose `TERM` supports colours.
    pub(super) fn with_terminal_colors(mut self) -> Self {
        let has_colors = |term: String| {
            matches!(&*term, "ansi" | "cygwin" | "linux")
                || ["rxvt", "screen", "vt100", "xterm"].iter().any(|prefix| term.starts_with(prefix))
                || term.ends_with("color")
        };
        if !self.flags.iter().any(|flag| is_color_flag(flag))
            && env::var("TERM").is_ok_and(has_colors)
            && io::stderr().is_terminal()
        {
            self.flags.push("-color".into());
        }
        self
    }

    /// The destinations of [`Outcome::side_outputs`], in order.
    pub(super) fn side_output_paths(&self) -> impl Iterator<Item = &Path> {
        self.side_outputs.iter().map(|&(_, path)| path)
    }

    /// Compiles `contents`, the input of `pair`, and writes the outputs relative to `directory`. `submit_job` sends the
    /// job to the daemon and calls the handler with its outcome. Returns `None` if the local llc must run instead.
    pub(super) fn run_on_daemon(
        &self,
        directory: &Path,
        pair: &FilePair,
        contents: &[u8],
        submit_job: impl FnOnce(&Job<'_>, OutcomeHandler<'_>) -> Option<JobSummary>,
    ) -> Option<JobSummary> {
        // Paths can reach the object file, and the protocol carries only UTF-8.
        pair.input.to_str()?;
        let output = resolve_output(self.arguments, pair, contents)?;
        let compile = Compile {
            language: if self.arguments.is_mir(&pair.input) { Language::Mir } else { Language::Ir },
            flags: self.flags.iter().map(String::as_str).collect(),
            output_name: output.to_str()?,
            side_outputs: self.side_outputs.iter().map(|&(flag_name, _)| flag_name).collect(),
            client_llc: self.client_llc.as_deref(),
        };
        let (name, triple) = (get_input_name(&pair.input), self.arguments.get_default_triple());
        let mut job = Job::new(Task::Compile(compile), &name, contents);
        job.target.triple = triple.as_deref();
        job.target.llvm_version = self.llvm_version.map(LlvmVersion::major);
        submit_job(&job, &|outcome| {
            let write_result = self.write_outputs(directory, &output, &outcome);
            // llc writes in place, so it may succeed where a rename cannot. Otherwise it reports the error itself.
            let falls_back = write_result.is_err() && !is_standard_stream(&output) && self.has_llc;
            (!falls_back).then(|| JobSummary::new(&outcome, write_result))
        })
    }

    /// Creates or deletes the files under `directory` as llc would.
    fn write_outputs(&self, directory: &Path, output: &Path, outcome: &Outcome<'_>) -> Result<(), FileError> {
        let resolve_path = |path: &Path| if is_standard_stream(path) { path.to_owned() } else { directory.join(path) };
        for (path, bytes) in self.side_output_paths().zip(&outcome.side_outputs) {
            write_output(&resolve_path(path), &[bytes])?;
        }
        // The main output is written last: once it exists, build tools assume that the side outputs do too.
        let output = resolve_path(output);
        match &outcome.output {
            Some(_) if outcome.status != 0 && self.buffers_output(&output) => Ok(()),
            Some(chunks) if outcome.status == 0 || is_stream(&output) => write_output(&output, chunks),
            Some(_) => {
                // llc ignores this error too.
                let _ = fs::remove_file(output);
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// Whether llc holds the output in memory until it succeeds, as it does for an object file that it cannot seek in.
    fn buffers_output(&self, output: &Path) -> bool {
        let path = if is_standard_stream(output) { "/dev/stdout".as_ref() } else { output };
        self.arguments.find_flag("filetype").and_then(Flag::text) == Some("obj")
            && path.metadata().is_ok_and(|file| !file.is_file())
    }
}

/// Whether `path` is a device, a pipe or a descriptor, which keeps the partial output of a failed compile.
fn is_stream(path: &Path) -> bool {
    let is_descriptor =
        path.starts_with("/dev/fd") || path.starts_with("/proc") || path.parent() == Some("/dev".as_ref());
    is_standard_stream(path) || is_descriptor || path.metadata().is_ok_and(|file| !file.is_file())
}
