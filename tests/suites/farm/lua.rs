//! Tests building Lua through HAProxy, three daemons and Redis.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use anyhow::Result;
use mir_tests::RunCommand;
use mir_tests::farm::{Remote, send_signal};
use mir_tests::service::wait_until;
use rustix::process::Signal;

use crate::{CLIENT_CERTIFICATE_FLAGS, LUA, create_curl_command, create_site};

const JOBS: usize = 4;

/// The clients have no fallback, so the farm must run every job.
fn build_lua(remote: Remote<'_>, started_count: &AtomicUsize) -> Result<()> {
    let create_llc_command = || {
        let mut command = remote.create_client_command();
        command.arg("llc");
        command
    };
    LUA.build(JOBS, started_count, create_llc_command).map(drop)
}

/// Kills `daemon` only if it has an llc child, that is, a job in flight. Returns whether it was killed.
fn kill_if_busy(daemon: u32) -> bool {
    send_signal(daemon, Signal::STOP).expect("cannot signal the daemon");
    let parent = format!("\nPPid:\t{daemon}\n");
    let mut processes = fs::read_dir("/proc").expect("cannot read /proc").flatten();
    let is_busy = processes
        .any(|process| fs::read_to_string(process.path().join("status")).is_ok_and(|status| status.contains(&parent)));
    send_signal(daemon, if is_busy { Signal::KILL } else { Signal::CONT }).expect("cannot signal the daemon");
    is_busy
}

#[test]
fn build_succeeds_when_a_daemon_and_redis_are_killed() -> Result<()> {
    let (site, file_count, started_count) = (create_site()?, LUA.bitcode.len(), AtomicUsize::new(0));
    let farm = site.start_farm()?;
    (1..=3).try_for_each(|number| farm.daemon(number).get_status().map(drop))?;
    let (daemon, redis) = (farm.pid("daemon1")?, farm.pid("redis")?);
    thread::scope(|scope| {
        let build = scope.spawn(|| build_lua(farm.balancer, &started_count));
        wait_until("the daemon has a job", || build.is_finished() || kill_if_busy(daemon))?;
        wait_until("a third of the compiles have started", || {
            build.is_finished() || started_count.load(Ordering::SeqCst) > file_count / 3
        })?;
        send_signal(redis, Signal::KILL)?;
        let was_killed_during_build = started_count.load(Ordering::SeqCst) < file_count;
        build.join().expect("the build panicked").map(|()| assert!(was_killed_during_build))
    })?;

    let remaining_daemons = [farm.daemon(2), farm.daemon(3)];
    assert!(farm.daemon(1).get_status().is_err());
    assert!(remaining_daemons.iter().any(|daemon| daemon.get_counter("/shared_cache/failures") > 0));
    for daemon in remaining_daemons {
        assert!(daemon.get_counter("/jobs_done") > 0);
        assert_eq!(daemon.get_status()?["not_cacheable"], serde_json::json!({}), "the daemon declined a job");
    }
    Ok(())
}

#[test]
fn new_daemon_serves_the_build_from_redis() -> Result<()> {
    let (site, file_count) = (create_site()?, LUA.bitcode.len());
    let farm = site.start_farm()?;
    build_lua(farm.balancer, &AtomicUsize::new(0))?;
    farm.wait_for_stores(file_count)?;

    let extra_daemon = farm.start_extra_daemon()?;
    build_lua(extra_daemon.remote, &AtomicUsize::new(0))?;
    let metrics = create_curl_command(extra_daemon.remote, "/metrics").args(CLIENT_CERTIFICATE_FLAGS).read_stdout()?;
    for line in [format!("mirctl_shared_cache_hits_total {file_count}"), "mirctl_cache_misses_total 0".into()] {
        assert!(metrics.lines().any(|actual| actual == line), "no {line} in {metrics}");
    }
    Ok(())
}
