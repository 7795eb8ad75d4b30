//! Tests daemon startup, shutdown and client fallback.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;
use mir_ipc::wire::{self, Greeting};
use mir_tests::service::{Daemon, wait_until};
use mir_tests::{RunCommand, create_mirctl_command, create_temp_directory, get_llvm_bin_directory, get_mirctl_path};
use rustix::process::Signal;

use crate::builds::AutoServer;
use crate::support::*;

/// Asserts that a batch falls back to local execution with exactly one warning, and returns the warning.
fn assert_falls_back(daemon: &Daemon) -> Result<String> {
    let files = ["a.mir", "b.mir", "c.mir"];
    files.iter().try_for_each(|name| fs::copy(get_example_path("func.mir"), daemon.path(name)).map(drop))?;
    let no_fallback_output = create_no_fallback_client(daemon, "hoist a.mir").run_with_input(&[])?;
    assert!(
        no_fallback_output.status.code() == Some(1) && no_fallback_output.stdout.is_empty(),
        "{no_fallback_output:?}"
    );

    let output = daemon.create_client_command().args(["hoist", "--out-dir", "out"]).args(files).run_with_input(&[])?;
    assert!(output.status.success() && decode_stderr(&output).lines().count() == 1, "{output:?}");
    let expected = create_mirctl_command().args(["hoist", "c.mir"]).current_dir(daemon.path("")).read_stdout()?;
    assert_eq!(fs::read_to_string(daemon.path("out/c.mir"))?, expected);
    Ok(decode_stderr(&output))
}

#[test]
fn client_falls_back_with_one_warning_without_a_daemon() -> Result<()> {
    let stopped_daemon = Daemon::new(get_mirctl_path(), &[]);
    assert!(assert_falls_back(&stopped_daemon)?.starts_with("mirctl: warning: cannot use the daemon"));
    assert_eq!(stopped_daemon.create_client_command().arg("status").run_with_input(&[])?.status.code(), Some(1));
    Ok(())
}

#[test]
fn daemon_with_a_different_build_id_is_not_used() -> Result<()> {
    let other_daemon = Daemon::new(get_mirctl_path(), &[]);
    let listener = UnixListener::bind(other_daemon.path("socket"))?;
    thread::spawn(move || -> Result<()> {
        for mut client in listener.incoming().take(2).flatten() {
            wire::write_preamble(&mut client)?;
            wire::write_message(
                &mut client,
                wire::UNSOLICITED_ID,
                &Greeting { build: "0.0.1".into(), worker_count: 1, max_frame_bytes: wire::MAX_FRAME_BYTES },
            )?;
            client.flush().and_then(|()| client.read_to_end(&mut Vec::new()))?;
        }
        Ok(())
    });
    assert!(assert_falls_back(&other_daemon)?.contains("version 0.0.1"));
    Ok(())
}

#[test]
fn client_falls_back_if_the_daemon_is_killed_or_suspended_during_a_job() -> Result<()> {
    for signal in [Signal::KILL, Signal::STOP] {
        let daemon = start_gated_daemon(&[])?;
        let client = start_compile(&daemon, daemon.create_client_command())?;
        daemon.send_signal(signal)?;
        assert!(finish_compile(&daemon, client)?.contains("working without it"));
    }
    Ok(())
}

#[test]
fn sigterm_and_stop_drain_running_jobs() -> Result<()> {
    for by_signal in [true, false] {
        let mut daemon = start_gated_daemon(&[])?;
        let client = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?;
        let mut stop = (!by_signal).then(|| create_no_fallback_client(&daemon, "stop").spawn()).transpose()?;
        if by_signal {
            daemon.send_signal(Signal::TERM)?;
        }
        wait_until("the socket is removed", || !daemon.path("socket").exists())?;
        assert!(stop.iter_mut().all(|stop| matches!(stop.try_wait(), Ok(None))));
        open_gate(&daemon)?;
        assert_eq!(finish_compile(&daemon, client)?, "");
        assert!(stop.iter_mut().all(|stop| stop.wait().is_ok_and(|status| status.success())));
        assert!(daemon.wait_for_exit()?.success());
    }
    Ok(())
}

#[test]
fn idle_timeout_waits_for_running_jobs() -> Result<()> {
    let mut daemon = start_gated_daemon(&["--idle-timeout", "2"])?;
    let client = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?;
    thread::sleep(Duration::from_secs(3));
    let _idle_connection = daemon.connect()?;
    open_gate(&daemon)?;
    finish_compile(&daemon, client)?;
    assert!(daemon.wait_for_exit()?.success());
    Ok(())
}

#[test]
fn serve_does_not_replace_a_live_socket_or_a_regular_file() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let second_serve_output = daemon.create_client_command().arg("serve").run_with_input(&[])?;
    assert!(
        second_serve_output.status.code() == Some(1) && decode_stderr(&second_serve_output).contains("already"),
        "{second_serve_output:?}"
    );
    daemon.get_status()?;

    let mut blocked_daemon = Daemon::new(get_mirctl_path(), &[]);
    fs::write(blocked_daemon.path("socket"), "user data")?;
    assert!(blocked_daemon.restart().is_err());
    assert_eq!(fs::read_to_string(blocked_daemon.path("socket"))?, "user data");
    Ok(())
}

#[test]
fn concurrent_clients_start_one_daemon_that_inherits_no_pipe() -> Result<()> {
    let auto = AutoServer::new();
    // Descriptor 7 simulates make's jobserver pipe. The read reaches EOF only when every process has closed it.
    let spawn_client = |_| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "exec 7>&1 \"$0\" --no-fallback fmt \"$1\""])
            .arg(get_mirctl_path())
            .arg(get_example_path("func.mir"));
        auto.configure(&mut shell).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
    };
    for client in (0..16).map(spawn_client).collect::<Result<Vec<_>, _>>()? {
        let output = client.wait_with_output()?;
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    }
    assert_eq!(auto.get_status()?["jobs_done"], 16);
    Ok(())
}

#[test]
fn auto_daemon_does_not_leak_llc_or_rlimits_between_builds() -> Result<()> {
    let (auto, tools) = (AutoServer::new(), create_temp_directory());
    let other_llc = tools.path().join("llc-22");
    fs::write(
        &other_llc,
        format!("#!/bin/sh\nexec {:?} -x86-asm-syntax=intel \"$@\"\n", get_llvm_bin_directory().join("llc")),
    )?;
    fs::set_permissions(&other_llc, fs::Permissions::from_mode(0o755))?;
    let module = "@a = global [100000 x i8] zeroinitializer, section \".data\"\ndefine void @f() { ret void }";
    let shell = |script: &str| {
        let mut shell = Command::new("sh");
        auto.configure(shell.args(["-c", script])).env("TOOLS", tools.path()).env_remove("MIRCTL_LLC");
        shell.run_with_input(module.as_bytes()).map(|output| output.stdout)
    };
    let compile = "mirctl --no-fallback llc -mtriple=x86_64";
    let object = format!("{compile} -filetype=obj");
    for setup in ["PATH=$TOOLS:$PATH", "ulimit -f 50"] {
        let first_output = shell(&format!("{setup}; {compile}"))?;
        let (assembly, object) = (shell(compile)?, shell(&object)?);
        shell(&format!("({setup}; mirctl stop); mirctl stop"))?;
        assert!(!first_output.is_empty() && !String::from_utf8(assembly)?.contains(".intel_syntax"), "{setup}");
        assert!(object.len() > 100_000, "{setup}");
        shell("rm -r \"$MIRCTL_CACHE_DIR\"")?;
    }
    Ok(())
}

#[test]
fn each_job_has_a_span_in_the_log() -> Result<()> {
    let daemon = Daemon::start(&["-v"])?;
    create_no_fallback_client(&daemon, "hoist").arg(get_example_path("func.mir")).read_stdout()?;
    let is_logged = |log: String| log.lines().any(|line| line.contains("func.mir") && line.contains("status=Executed"));
    wait_until("the job is logged", || fs::read_to_string(daemon.path("log")).is_ok_and(is_logged))
}
