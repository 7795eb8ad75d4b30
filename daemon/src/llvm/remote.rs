//! Checks for compiles from remote clients, so that the result matches that of the client's llc.

use std::io;
use std::process::{ExitStatus, Stdio};

use mir_ipc::Compile;
use mir_toolchain::Llc;
use mir_toolchain::process::Limits;

use super::invocation::contains_text;
use crate::error::DeclineReason;
use crate::process::{Sandbox, SeccompProfile};

const TARGET_LABEL: &str = "Default target:";

/// Creates a sandbox for `llc`, and checks that `llc --version` succeeds in it.
pub(super) fn create_tested_sandbox(llc: &Llc, limits: Limits) -> io::Result<Sandbox> {
    let (sandbox, mut command) =
        (Sandbox::new(llc.make_hermetic_command(), SeccompProfile::Program, limits)?, llc.make_hermetic_command());
    sandbox.confine(command.arg("--version").stdin(Stdio::null()), &[], None)?;
    match command.output().map(|output| output.status) {
        Ok(status) if status.success() => Ok(sandbox),
        Ok(status) => Err(io::Error::other(format!("llc failed in the sandbox ({status})"))),
        Err(error) => {
            Err(io::Error::other(format!("llc cannot start in the sandbox, which does not support scripts: {error}")))
        }
    }
}

/// Whether two descriptions of llc name the same release.
pub(super) fn is_same_release(client_description: &str, daemon_description: &str) -> bool {
    split_description(client_description).0 == split_description(daemon_description).0
}

/// Declines `compile` unless both llc programs have the same default target. Required if it has no triple.
pub(super) fn check_default_target(compile: &Compile<'_>, daemon_description: &str) -> Result<(), DeclineReason> {
    if compile.client_llc.map(|client_description| split_description(client_description).1)
        != Some(split_description(daemon_description).1)
    {
        return Err(DeclineReason::DefaultTargetMismatch);
    }
    Ok(())
}

/// Detects a failure that the sandbox or its limits may have caused, so a run on the client could succeed.
pub(super) fn classify_sandbox_failure(status: ExitStatus, messages: &[u8]) -> Option<DeclineReason> {
    if is_missing_include_error(status, messages) {
        return Some(DeclineReason::SandboxDeniedFile);
    }
    // llc handles SIGXFSZ by printing a crash report and exiting with a non-zero status.
    (status.code().is_none() || (!status.success() && contains_text(messages, "PLEASE submit a bug report")))
        .then_some(DeclineReason::LlcCrashed)
}

pub(super) fn is_missing_include_error(status: ExitStatus, messages: &[u8]) -> bool {
    let include_errors = ["Could not find incbin file", "Could not find include file"];
    !status.success() && include_errors.iter().any(|error| contains_text(messages, error))
}

pub(super) fn get_default_triple(description: &str) -> &str {
    split_description(description).1.trim()
}

fn split_description(description: &str) -> (&str, &str) {
    description.split_once(TARGET_LABEL).unwrap_or((description, ""))
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};
    use std::time::Duration;

    use super::*;
    use mir_toolchain::process::create_memory_file;

    /// A daemon declines such a job before it runs llc, so only this test covers the sandbox's own check.
    #[test]
    fn sandboxed_llc_cannot_include_a_file() {
        let mut secret = tempfile::NamedTempFile::new().unwrap();
        secret.write_all(b".ascii \"server-only secret\"\n").unwrap();
        let llc = Llc::find_version(Default::default()).unwrap();
        let sandbox =
            create_tested_sandbox(&llc, Limits { timeout: Duration::from_secs(60), memory_bytes: 4 << 30 }).unwrap();
        for (directive, is_sandboxed) in [("incbin", false), ("incbin", true), ("include", false), ("include", true)] {
            let module = format!("module asm \".{directive} \\22{}\\22\"", secret.path().display());
            let (mut command, mut input) =
                (llc.make_command(Default::default()), create_memory_file(&[module.as_bytes()]).unwrap());
            input.rewind().unwrap();
            command.arg("-filetype=obj").stdin(input);
            if is_sandboxed {
                sandbox.confine(&mut command, &[], None).unwrap();
            }
            let output = command.output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout).contains("server-only secret"), !is_sandboxed);
            let reason = classify_sandbox_failure(output.status, &output.stderr);
            assert_eq!(reason, is_sandboxed.then_some(DeclineReason::SandboxDeniedFile));
        }
    }
}
