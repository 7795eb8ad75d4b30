//! Runs a short-lived command and captures its output.

use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Limits, WaitResult, create_memory_file, read_contents, supervise};

const PROBE_LIMITS: Limits = Limits { timeout: Duration::from_secs(60), memory_bytes: 4 << 30 };

#[derive(Debug)]
pub struct ProbeOutput {
    pub stdout: String,
    pub stderr: String,
}

/// Fails unless `command` exits with status 0. Without `stdin`, its input is empty.
pub fn run_probe(command: &mut Command, stdin: Option<Stdio>) -> io::Result<ProbeOutput> {
    let (stdout, stderr) = (create_memory_file(&[])?, create_memory_file(&[])?);
    command.stdin(stdin.unwrap_or_else(Stdio::null)).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let result = supervise(command, PROBE_LIMITS, &|| false)?;
    let read_text = |file| read_contents(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let output = ProbeOutput { stdout: read_text(&stdout)?, stderr: read_text(&stderr)? };
    let program = command.get_program().display();
    match result {
        WaitResult::Finished(status) if status.success() => Ok(output),
        WaitResult::Finished(status) => {
            let kind = if result.was_interrupted() { ErrorKind::Interrupted } else { ErrorKind::Other };
            Err(io::Error::new(kind, format!("{program} failed with {status}: {}", output.stderr.trim())))
        }
        WaitResult::TimedOut | WaitResult::Cancelled => {
            Err(io::Error::new(ErrorKind::TimedOut, format!("{program} timed out after {:?}", PROBE_LIMITS.timeout)))
        }
    }
}

/// Whether `error` is caused by temporary system conditions, so that a retry may succeed.
pub fn is_transient(error: &io::Error) -> bool {
    use ErrorKind::{Interrupted, OutOfMemory, TimedOut, WouldBlock};
    matches!(error.kind(), Interrupted | OutOfMemory | TimedOut | WouldBlock)
        || matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ETXTBSY))
}
