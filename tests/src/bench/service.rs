//! Times a daemon's compiles and small jobs against llc. Their runs are interleaved, so noise affects both equally.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use mir_ipc::{Job, Pipeline, Task};
use rayon::prelude::*;

use super::measure::{Invocation, RunPlan, create_tmpfs_directory, to_invocation};
use crate::farm::Site;
use crate::service::Daemon;
use crate::{build_bridge, build_mirctl, create_llvm_command, get_llvm_bin_directory, get_repository_root};

pub(super) const FLAGS: [&str; 3] = ["-O2", "-relocation-model=pic", "-filetype=obj"];
/// Chunk size per core for the parallel runs. The tools alternate after each chunk.
const FILES_PER_CORE: usize = 16;
const SMALL_JOB_COUNT: usize = 50_000;
const LLC_SMALL_JOB_COUNT: usize = 100;

/// Each of `files` is a MIR file with a sibling `.bc` file.
pub fn measure_service(files: &[PathBuf], with_bridge: bool) -> Result<String> {
    let output_directory = create_tmpfs_directory()?;
    let mirctl =
        if with_bridge { build_bridge("release")? } else { copy_mirctl_without_bridge(output_directory.path())? };
    let (site, [mut daemon, mut parallel_daemon]) = (Site::new(&mirctl)?, [(); 2].map(|()| Daemon::new(&mirctl, &[])));
    daemon.restart().and_then(|()| parallel_daemon.restart())?;
    let remote = site.start_daemon(|serve| serve)?;

    let build_client_invocation = |address: String| {
        [to_invocation([&mirctl]), to_invocation(["--no-fallback", "--server", &address, "llc"])].concat()
    };
    let (baseline, unix) =
        (to_invocation([get_llvm_bin_directory().join("llc")]), build_client_invocation(daemon.address().to_string()));
    let bench =
        CompileBench { files, output_directory: output_directory.path(), credentials: site.path("secrets/client.pem") };
    let [llc, uncached_time, cached_time, tls] =
        bench.measure_time([&baseline, &unix, &unix, &build_client_invocation(remote.remote.address())], 1)?;
    let chunk_size = FILES_PER_CORE * rayon::current_num_threads();
    let [llc_parallel, uncached_parallel] =
        bench.measure_time([&baseline, &build_client_invocation(parallel_daemon.address().to_string())], chunk_size)?;
    ensure!(daemon.get_status()?.jobs_done == 2 * files.len() as u64, "the daemon declined some compiles");
    let [llc_job_time, daemon_job_time] = time_small_jobs(&daemon)?;
    let mut table = format!("{} files, {} cores, wall time\n\n", files.len(), rayon::current_num_threads());
    table += "| Work | Peer | Peer's time | Daemon's time | Daemon's speed |\n|---|---|--:|--:|--:|\n";
    for (workload, baseline, baseline_time, daemon_time) in [
        ("Bitcode to objects, uncached, a client for each file", "llc", llc, uncached_time),
        ("The same on all cores", "llc on all cores", llc_parallel, uncached_parallel),
        ("One at a time over TLS", "llc", llc, tls),
        ("One at a time, cached", "llc", llc, cached_time),
        ("One small `fold` of many on a connection, uncached", "llc on all cores", llc_job_time, daemon_job_time),
    ] {
        writeln!(
            table,
            "| {workload} | {baseline} | {baseline_time:.3?} | {daemon_time:.3?} | {:.3}x |",
            baseline_time.div_duration_f64(daemon_time)
        )?;
    }
    Ok(table)
}

fn time_command(command: &mut Command) -> Result<Duration> {
    let start = Instant::now();
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(start.elapsed())
}

/// Copies mirctl into `directory`, where it cannot find the LLVM bridge.
fn copy_mirctl_without_bridge(directory: &Path) -> Result<PathBuf> {
    fs::copy(build_mirctl("release")?, directory.join("mirctl"))?;
    Ok(directory.join("mirctl"))
}

pub(super) fn get_bitcode_path(file: &Path) -> Result<PathBuf> {
    Ok(file.canonicalize()?.with_extension("bc"))
}

struct CompileBench<'c> {
    files: &'c [PathBuf],
    output_directory: &'c Path,
    credentials: PathBuf,
}

impl CompileBench<'_> {
    /// Returns the wall time of each of `tools` on chunks of `chunk_size` files. All tools must produce identical
    /// objects.
    fn measure_time<const N: usize>(&self, tools: [&Invocation; N], chunk_size: usize) -> Result<[Duration; N]> {
        let (mut totals, directory) = ([Duration::ZERO; N], self.output_directory.join("objects"));
        for files in self.files.chunks(chunk_size) {
            let outputs: Vec<_> = (0..files.len()).map(|number| directory.join(number.to_string())).collect();
            let mut expected = None;
            for (tool, total) in tools.into_iter().zip(&mut totals) {
                let build_invocation = |(file, output): (&PathBuf, &PathBuf)| {
                    Ok([
                        tool.clone(),
                        to_invocation(FLAGS),
                        to_invocation([&get_bitcode_path(file)?, Path::new("-o"), output]),
                    ]
                    .concat())
                };
                let invocations = files.iter().zip(&outputs).map(build_invocation).collect::<Result<_>>()?;
                let mut plan = RunPlan::new_parallel(invocations, vec![directory.clone()]);
                plan.environment = vec![
                    ("MIRCTL_CREDENTIALS", self.credentials.clone()),
                    ("MIRCTL_LLC", get_llvm_bin_directory().join("llc")),
                ];
                *total += plan.measure_time()?.wall_time;
                let objects = outputs.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
                ensure!(*expected.get_or_insert_with(|| objects.clone()) == objects, "an object of {files:?} differs");
            }
        }
        Ok(totals)
    }
}

/// Returns the mean time per job for llc and for `daemon`.
fn time_small_jobs(daemon: &Daemon) -> Result<[Duration; 2]> {
    let example = get_repository_root().join("examples/func.mir");
    let start = Instant::now();
    (0..LLC_SMALL_JOB_COUNT).into_par_iter().try_for_each(|_| {
        time_command(create_llvm_command("llc").args(["-run-pass=branch-folder", "-o", "/dev/null"]).arg(&example))
            .map(drop)
    })?;
    let llc = start.elapsed() / LLC_SMALL_JOB_COUNT as u32;

    let text = fs::read_to_string(&example)?;
    let texts: Vec<_> = (0..SMALL_JOB_COUNT).map(|serial| format!("# {serial}\n{text}")).collect();
    let fold = Task::Transform(Pipeline::of(["fold"]));
    let jobs: Vec<_> = texts.iter().map(|text| Job::new(fold.clone(), "func.mir", text.as_bytes())).collect();
    let client = daemon.connect()?;
    let start = Instant::now();
    let pending_jobs = jobs.iter().map(|job| client.submit(job)).collect::<Result<Vec<_>, _>>()?;
    for (job, pending) in jobs.iter().zip(pending_jobs) {
        ensure!(pending.wait()?.outcome(job)?.output.is_some(), "a small job failed");
    }
    Ok([llc, start.elapsed() / SMALL_JOB_COUNT as u32])
}
