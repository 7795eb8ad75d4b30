//! Tests job execution, deduplication and cancellation in a daemon.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::Result;
use mir_ipc::{Error, Job, Pipeline, Task};
use mir_tests::generator::{self, Arch};
use mir_tests::service::{Daemon, generate_numbered_ir, wait_until};
use mir_tests::{RunCommand, create_mirctl_command};

use crate::support::*;

#[test]
fn every_command_matches_a_local_run() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::copy(get_example_path("func.mir"), daemon.path("a.mir"))?;
    fs::write(daemon.path("b.mir"), generator::generate_module(Arch::AArch64, 0..20))?;
    fs::write(daemon.path("bad.mir"), fs::read_to_string(get_example_path("func.mir"))?.replace("MOV32ri", "MOV32rj"))?;
    fs::write(daemon.path("c.ll"), generate_numbered_ir(3))?;
    create_mirctl_command()
        .args(["debugify", "a.mir", "-o", "debug.mir"])
        .current_dir(daemon.path(""))
        .read_stdout()?;
    create_mirctl_command().args(["pack", "b.mir", "-o", "b.mirb"]).current_dir(daemon.path("")).read_stdout()?;
    fs::copy(get_example_path("func.mir"), daemon.path("copy.mir"))?;
    let commands = [
        "pack b.mir",
        "fold b.mirb",
        "extract --function f3 b.mirb",
        "hoist --explain a.mir",
        "hoist --explain copy.mir",
        "fold --aggressive --diff --color always b.mir",
        "run -p hoist,fold --dot b.mirb",
        "hoist --stats a.mir",
        "fold --check --tail-merge-size 2 b.mir",
        "fmt bad.mir",
        "verify a.mir bad.mir b.mir",
        "run -p debugify,fold --check-each a.mir",
        "debugify a.mir",
        "check-debugify --json debug.mir",
        "strip-debug c.ll",
        "compare debug.mir a.mir",
        "extract --function f3 b.mir",
        "llc -run-pass=branch-folder a.mir -o -",
    ];
    // On the second iteration, most replies come from the cache.
    for command in commands.iter().chain(&commands) {
        let local = create_mirctl_command().args(command.split(' ')).current_dir(daemon.path("")).run_with_input(&[])?;
        assert_eq!(create_no_fallback_client(&daemon, command).run_with_input(&[])?, local, "{command}");
    }
    let status: serde_json::Value =
        serde_json::from_str(&create_no_fallback_client(&daemon, "status --json").read_stdout()?)?;
    assert_eq!(status["jobs_done"], 2 * (commands.len() + 2));
    assert!(status["cache_hits"].as_u64() >= Some(9) && status["not_cacheable"]["the job failed"].as_u64() >= Some(4));
    assert!(create_no_fallback_client(&daemon, "status").read_stdout()?.contains("p99"));
    Ok(())
}

#[test]
fn replies_arrive_in_completion_order() -> Result<()> {
    let daemon = start_gated_daemon(&["--workers", "2"])?;
    let (client, ir, mir) = (daemon.connect()?, generate_numbered_ir(1), fs::read(get_example_path("func.mir"))?);
    let (slow_job, fast_job) =
        (build_compile_job(&ir), Job::new(Task::Transform(Pipeline::of(["hoist"])), "a.mir", &mir));
    let first = client.submit(&slow_job)?;
    assert_eq!(client.submit(&fast_job)?.wait()?.outcome(&fast_job)?.status, 0);
    open_gate(&daemon)?;
    assert_eq!(first.wait()?.outcome(&slow_job)?.status, 0);
    Ok(())
}

#[test]
fn identical_jobs_in_flight_run_once() -> Result<()> {
    let daemon = start_gated_daemon(&["--workers", "4"])?;
    let (clients, ir) = ([daemon.connect()?, daemon.connect()?, daemon.connect()?], generate_numbered_ir(1));
    let job = build_compile_job(&ir);
    let submitted = clients.iter().map(|client| client.submit(&job)).collect::<Result<Vec<_>, _>>()?;
    wait_until("two jobs are queued", || daemon.get_status().is_ok_and(|s| (s.jobs_running, s.jobs_queued) == (1, 2)))?;
    open_gate(&daemon)?;
    for pending in submitted {
        assert!(pending.wait()?.outcome(&job)?.output.is_some());
    }
    assert_eq!((count_llc_runs(&daemon), get_hits_and_misses(&daemon)?), (1, (2, 1)));
    Ok(())
}

#[test]
fn disconnect_cancels_only_that_clients_jobs() -> Result<()> {
    let daemon = start_gated_daemon(&["--workers", "1"])?;
    let (disconnecting_client, remaining_client, modules) =
        (daemon.connect()?, daemon.connect()?, [1, 2, 3].map(generate_numbered_ir));
    for ir in &modules {
        std::mem::forget(disconnecting_client.submit(&build_compile_job(ir))?);
    }
    wait_until("llc starts", || count_llc_runs(&daemon) == 1)?;
    let (shared_job, first_llc) = (build_compile_job(&modules[0]), daemon.list_child_pids());
    let pending = remaining_client.submit(&shared_job)?;
    drop(disconnecting_client);
    wait_until("llc starts for the remaining client", || count_llc_runs(&daemon) == 2)?;
    assert!(!daemon.list_child_pids().contains(&first_llc[0]));
    open_gate(&daemon)?;
    assert!(pending.wait()?.outcome(&shared_job)?.output.is_some());
    wait_until("all three jobs are cancelled", || daemon.get_status().is_ok_and(|status| status.jobs_cancelled == 3))?;
    assert_eq!(count_llc_runs(&daemon), 2);
    Ok(())
}

#[test]
fn dropping_a_pending_job_cancels_it() -> Result<()> {
    let daemon = start_gated_daemon(&[])?;
    let (client, ir) = (daemon.connect()?, generate_numbered_ir(1));
    drop(client.submit(&build_compile_job(&ir))?);
    wait_until("the job is cancelled", || client.get_status().is_ok_and(|status| status.jobs_cancelled == 1))
}

#[test]
fn flags_that_name_files_are_declined() -> Result<()> {
    let daemon = start_gated_daemon(&[])?;
    let (client, ir) = (daemon.connect()?, generate_numbered_ir(1));
    let output_flag = format!("-o={}", daemon.path("planted").display());
    for (flags, side_outputs) in [(vec![&*output_flag], vec![]), (vec!["-load=a.so"], vec![]), (vec![], vec!["load"])] {
        let mut job = build_compile_job(&ir);
        if let Task::Compile(compile) = &mut job.task {
            (compile.flags, compile.side_outputs) = (flags, side_outputs);
        }
        assert!(matches!(client.submit(&job)?.wait()?.outcome(&job), Err(Error::Declined(_))));
    }
    assert_eq!(count_llc_runs(&daemon), 0);
    Ok(())
}

#[test]
fn the_socket_is_private() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    assert_eq!(daemon.path("socket").metadata()?.permissions().mode() & 0o777, 0o600);
    Ok(())
}
