//! Shared helpers of the service suite.

use std::fs;
use std::process::{Child, Command, Output, Stdio};

use anyhow::Result;
use mir_ipc::{Compile, Job, Language, Task};
pub(crate) use mir_tests::get_example_path;
use mir_tests::service::{Daemon, create_scripted_llc, generate_numbered_ir, wait_until};
use mir_tests::{RunCommand, create_llvm_command, get_mirctl_path};

/// Creates a client command with `--no-fallback` and `arguments`.
pub(crate) fn create_no_fallback_client(daemon: &Daemon, arguments: &str) -> Command {
    let mut command = daemon.create_client_command();
    command.arg("--no-fallback").args(arguments.split_whitespace());
    command
}

/// Creates a command for LLVM's llc that runs in the directory of `daemon`.
pub(crate) fn create_llc_command(daemon: &Daemon, arguments: &str) -> Command {
    let mut command = create_llvm_command("llc");
    command.args(arguments.split_whitespace()).current_dir(daemon.path(""));
    command
}

/// Runs llc and then `daemon` with `arguments`, and compares their exit status, output streams and `files`.
pub(crate) fn assert_matches_llc(daemon: &Daemon, arguments: &str, files: &[&str]) -> Result<Output> {
    let run = |command: &mut Command| -> Result<_> {
        let output = command.run_with_input(&[])?;
        let read_and_remove = |name: &&str| {
            fs::read(daemon.path(name)).and_then(|bytes| fs::remove_file(daemon.path(name)).map(|()| bytes))
        };
        Ok((output, files.iter().map(read_and_remove).collect::<Result<Vec<_>, _>>()?))
    };
    let (expected, actual) = (
        run(&mut create_llc_command(daemon, arguments))?,
        run(&mut create_no_fallback_client(daemon, &format!("llc {arguments}")))?,
    );
    assert_eq!(actual.0, expected.0, "{arguments}");
    assert!(actual.1 == expected.1, "the files differ for {arguments}");
    Ok(actual.0)
}

pub(crate) fn get_hits_and_misses(daemon: &Daemon) -> Result<(u64, u64)> {
    daemon.get_status().map(|status| (status.cache_hits, status.cache_misses))
}

pub(crate) fn count_declined(daemon: &Daemon, reason: &str) -> Result<u64> {
    Ok(daemon.get_status()?.not_cacheable.iter().filter(|(known, _)| known == reason).map(|(_, count)| count).sum())
}

pub(crate) fn build_compile_job(ir: &str) -> Job<'_> {
    let compile = Compile {
        language: Language::Ir,
        flags: Vec::new(),
        output_name: "-",
        side_outputs: Vec::new(),
        client_llc: None,
    };
    Job::new(Task::Compile(compile), "a.ll", ir.as_bytes())
}

/// Starts a daemon whose llc blocks until `open_gate` is called.
pub(crate) fn start_gated_daemon(options: &[&str]) -> Result<Daemon> {
    let mut daemon = Daemon::new(get_mirctl_path(), options);
    let llc = create_scripted_llc(&daemon.path("llc"), include_str!("gate.sh"))?;
    daemon.env("MIRCTL_LLC", llc);
    fs::write(daemon.path("closed"), "")?;
    daemon.restart().map(|()| daemon)
}

pub(crate) fn open_gate(daemon: &Daemon) -> Result<()> {
    Ok(fs::remove_file(daemon.path("closed"))?)
}

pub(crate) fn count_llc_runs(daemon: &Daemon) -> usize {
    fs::read_to_string(daemon.path("runs")).map_or(0, |runs| runs.lines().count())
}

/// Starts a compile to stdout with `client`, and waits until its llc blocks on the gate.
pub(crate) fn start_compile(daemon: &Daemon, mut client: Command) -> Result<Child> {
    fs::write(daemon.path("blocked.ll"), generate_numbered_ir(7))?;
    let initial_run_count = count_llc_runs(daemon);
    let client = client.args(["llc", "blocked.ll", "-o", "-"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    wait_until("llc starts", || count_llc_runs(daemon) > initial_run_count).map(|()| client)
}

/// Checks the output of `start_compile` against llc's, and returns its stderr.
pub(crate) fn finish_compile(daemon: &Daemon, client: Child) -> Result<String> {
    let output = client.wait_with_output()?;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(String::from_utf8(output.stdout)?, create_llc_command(daemon, "blocked.ll -o -").read_stdout()?);
    Ok(String::from_utf8(output.stderr)?)
}

pub(crate) fn decode_stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
