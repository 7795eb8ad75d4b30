//! Runs the front end's daemon compile without using this process's working directory or standard streams.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use mir_core::Source;
use mir_ipc::Job;
use mir_toolchain::LlcSelector;

use super::arguments::Arguments;
use super::daemon_compile::{DaemonCompile, OutcomeHandler};
use super::output_paths::get_single_file_pair;
use crate::files::is_standard_stream;
use crate::runner::Server;
use crate::summary::JobSummary;

/// Compiles one IR file with paths relative to `directory`. `submit_job` sends the job to `server`.
///
/// Returns `None` if the command needs a process of its own, or if the daemon does not complete it.
pub(crate) fn compile_in_directory(
    raw_arguments: &[OsString],
    directory: &Path,
    server: &Server,
    submit_job: impl FnOnce(&Job<'_>, OutcomeHandler<'_>) -> Option<JobSummary>,
) -> Option<JobSummary> {
    // A response file would be resolved against the wrong directory.
    if raw_arguments.iter().any(|argument| argument.as_encoded_bytes().starts_with(b"@")) {
        return None;
    }
    let arguments = Arguments::parse(raw_arguments);
    let pair = get_single_file_pair(&arguments);
    if arguments.inputs.len() != 1 || arguments.is_mir(&pair.input) || arguments.find_flag("out-dir").is_some() {
        return None;
    }
    let compile = DaemonCompile::new(&arguments).ok()?.with_client_llc(server, &LlcSelector::default())?;
    if compile.side_output_paths().chain([&*pair.input, &*pair.output]).any(is_process_specific) {
        return None;
    }
    let contents = fs::read(directory.join(&pair.input)).ok().filter(|contents| !Source::is_packed(contents))?;
    compile.run_on_daemon(directory, &pair, &contents, submit_job)
}

/// Whether `path` may name a file descriptor of the process that opens it.
fn is_process_specific(path: &Path) -> bool {
    is_standard_stream(path) || path.starts_with("/dev") || path.starts_with("/proc")
}
