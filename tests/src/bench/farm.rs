//! Times a release build on a build farm against a baseline in the same run. Each function returns a Markdown table.

use std::fmt::Write;
use std::fs;
use std::process::Command;
use std::sync::atomic::AtomicUsize;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::farm::{Bazel, Lua, Remote, Site};
use crate::{build_mirctl, create_llvm_command, create_temp_directory};

/// Number of interleaved runs of each variant. The median is reported.
const ROUND_COUNT: usize = 5;

/// Number of copies of Lua in the Bazel build, so that the actions dominate Bazel's startup time.
const LUA_COPY_COUNT: usize = 10;

/// Times the Lua build, one process per file: with llc, on a farm with a cold cache, and on a new daemon with a warm
/// Redis.
pub fn time_shared_cache() -> Result<String> {
    let (site, directory) = (Site::new(&build_mirctl("release")?)?, create_temp_directory());
    let (lua, farm, job_count) = (Lua::prepare(directory.path())?, site.start_farm()?, rayon::current_num_threads());
    let file_count = lua.bitcode.len();
    let build_on_remote = |remote| lua.build(job_count, &AtomicUsize::new(0), || create_remote_llc_command(remote));
    let uncached_build = build_on_remote(farm.balancer)?;
    farm.wait_for_stores(file_count)?;

    let (mut llc_times, mut redis_times) = (Vec::new(), Vec::new());
    for _ in 0..ROUND_COUNT {
        llc_times.push(lua.build(job_count, &AtomicUsize::new(0), || create_llvm_command("llc"))?);
        let daemon = farm.start_extra_daemon()?;
        redis_times.push(build_on_remote(daemon.remote)?);
        ensure!(
            daemon.remote.get_counter("/shared_cache/hits") == file_count as u64,
            "expected {file_count} shared cache hits"
        );
    }
    let rows = [
        ("llc", llc_times),
        ("uncached, through HAProxy (one run)", vec![uncached_build]),
        ("from Redis, by a new daemon with an empty disk", redis_times),
    ];
    format_table(&format!("Lua at -O2 -g: {file_count} files, one process each, {job_count} at a time"), rows)
}

/// Times Bazel rebuilding objects that a daemon has cached, which isolates the per-action overhead of each strategy.
pub fn time_bazel() -> Result<String> {
    let (site, directory) = (Site::new(&build_mirctl("release")?)?, create_temp_directory());
    let (lua, daemon) = (Lua::prepare(directory.path())?, site.start_daemon(|serve| serve)?);
    let bazel = Bazel::new(daemon.remote, &lua.bitcode)?;
    (1..LUA_COPY_COUNT).try_for_each(|copy| bazel.add_sources(&lua.bitcode, &copy.to_string()))?;
    let action_count = LUA_COPY_COUNT * lua.bitcode.len();
    bazel.run("build", &["//:objects"])?;

    let rebuild = |strategy: &str| {
        fs::remove_dir_all(bazel.get_object_directory())?;
        let start = Instant::now();
        let (_, log) = bazel.run("build", &[&format!("--strategy=Llc={strategy}"), "//:objects"])?;
        let time = start.elapsed();
        let summary = log.lines().find(|line| line.contains(" processes: ")).unwrap_or_default();
        let used_strategy = summary.split([':', ',']).any(|part| {
            part.starts_with(&format!(" {action_count} ")) && part.contains(strategy.trim_end_matches("ed"))
        });
        ensure!(used_strategy, "not every action ran as {strategy}: {log}");
        lua.check_objects(|source| bazel.get_object_path(source)).map(|()| time)
    };
    let mut rows =
        ["one process an action", "one process an action, sandboxed", "worker"].map(|name| (name, Vec::new()));
    // The first round warms up Bazel's JVM and is discarded.
    for round in 0..=ROUND_COUNT {
        for ((_, times), strategy) in rows.iter_mut().zip(["local", "sandboxed", "worker"]) {
            let elapsed_time = rebuild(strategy)?;
            times.extend((round > 0).then_some(elapsed_time));
        }
    }
    format_table(&format!("Bazel: {action_count} actions, all cached by a daemon behind TLS"), rows)
}

fn create_remote_llc_command(remote: Remote<'_>) -> Command {
    let mut command = remote.create_client_command();
    command.arg("llc");
    command
}

/// The first of `rows` is the baseline.
fn format_table(title: &str, rows: [(&str, Vec<Duration>); 3]) -> Result<String> {
    let mut table = format!("{title}\n\n| | Seconds | Range | Speed |\n|---|--:|--:|--:|\n");
    let mut baseline = None;
    for (name, mut times) in rows {
        times.sort();
        let [minimum, median, maximum] = [0, times.len() / 2, times.len() - 1].map(|rank| times[rank].as_secs_f64());
        let speed = *baseline.get_or_insert(median) / median;
        writeln!(table, "| {name} | {median:.3} | {minimum:.3} to {maximum:.3} | {speed:.2}x |")?;
    }
    Ok(table)
}
