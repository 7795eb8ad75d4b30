//! Runs processes and measures their time and peak memory.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use tempfile::TempDir;

pub(super) type Invocation = Vec<OsString>;

pub(super) fn to_invocation(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Invocation {
    words.into_iter().map(|word| word.as_ref().to_owned()).collect()
}

/// Creates a temporary directory on tmpfs if available, to exclude disk latency from measurements.
pub(super) fn create_tmpfs_directory() -> Result<TempDir> {
    Ok(TempDir::new_in("/dev/shm").or_else(|_| TempDir::new())?)
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ResourceUsage {
    pub(super) cpu: Duration,
    pub(super) wall_time: Duration,
    /// Peak resident set size of the largest process.
    pub(super) peak_kib: u64,
}

impl ResourceUsage {
    pub(super) fn median(runs: &[Self]) -> Self {
        Self {
            cpu: compute_median(runs.iter().map(|run| run.cpu)),
            wall_time: compute_median(runs.iter().map(|run| run.wall_time)),
            peak_kib: compute_median(runs.iter().map(|run| run.peak_kib)),
        }
    }
}

pub(super) fn compute_median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// Calls `run` until `time` has passed, and at least once.
pub(super) fn repeat_for_duration<T>(time: Duration, mut run: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
    let (start, mut results) = (Instant::now(), vec![run()?]);
    while start.elapsed() < time {
        results.push(run()?);
    }
    Ok(results)
}

/// The invocations that process all input files once.
#[derive(Debug)]
pub(super) struct RunPlan {
    invocations: Vec<Invocation>,
    /// Whether the invocations run in parallel on all cores, or sequentially.
    parallel: bool,
    /// Emptied before each run.
    output_directories: Vec<PathBuf>,
    pub(super) environment: Vec<(&'static str, PathBuf)>,
}

/// A child's peak memory includes its footprint before `exec`. `Spawn` shares this process's whole address space;
/// `Fork` starts near zero but is slower.
#[derive(Clone, Copy, PartialEq)]
enum LaunchMethod {
    Spawn,
    Fork,
}

impl RunPlan {
    pub(super) fn new_sequential(invocations: Vec<Invocation>, output_directories: Vec<PathBuf>) -> Self {
        Self { invocations, parallel: false, output_directories, environment: Vec::new() }
    }

    pub(super) fn new_parallel(invocations: Vec<Invocation>, output_directories: Vec<PathBuf>) -> Self {
        Self { parallel: true, ..Self::new_sequential(invocations, output_directories) }
    }

    /// Runs once, and also returns the indices of the failed invocations.
    pub(super) fn run_collecting_failures(&self) -> Result<(ResourceUsage, Vec<usize>)> {
        self.run(LaunchMethod::Fork)
    }

    /// Runs once to measure time. The reported `peak_kib` overestimates small processes.
    pub(super) fn measure_time(&self) -> Result<ResourceUsage> {
        self.run_all(LaunchMethod::Spawn)
    }

    /// Runs once to measure peak memory.
    pub(super) fn measure_peak_kib(&self) -> Result<u64> {
        Ok(self.run_all(LaunchMethod::Fork)?.peak_kib)
    }

    fn run_all(&self, method: LaunchMethod) -> Result<ResourceUsage> {
        let (usage, failed_indices) = self.run(method)?;
        let Some(&first) = failed_indices.first() else { return Ok(usage) };
        let mut command = self.build_command(&self.invocations[first]);
        let messages = command.output()?.stderr;
        bail!("{command:?} failed\n{}", String::from_utf8_lossy(&messages))
    }

    fn run(&self, method: LaunchMethod) -> Result<(ResourceUsage, Vec<usize>)> {
        for directory in &self.output_directories {
            let _ = fs::remove_dir_all(directory);
            fs::create_dir(directory)?;
        }
        let (start_time, run) = (Instant::now(), |invocation| run_process(self.build_command(invocation), method));
        let processes: Vec<_> = if self.parallel && self.invocations.len() > 1 {
            self.invocations.par_iter().with_max_len(1).map(run).collect::<Result<_>>()?
        } else {
            self.invocations.iter().map(run).collect::<Result<_>>()?
        };
        let to_duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let usage = ResourceUsage {
            wall_time: start_time.elapsed(),
            cpu: processes.iter().map(|(usage, _)| to_duration(usage.ru_utime) + to_duration(usage.ru_stime)).sum(),
            peak_kib: processes.iter().map(|(usage, _)| usage.ru_maxrss as u64).max().unwrap_or(0),
        };
        Ok((usage, (0..processes.len()).filter(|&index| processes[index].1 != 0).collect()))
    }

    fn build_command(&self, invocation: &Invocation) -> Command {
        let mut command = Command::new(&invocation[0]);
        // cargo sets a library path, which each process would search as it starts.
        command.args(&invocation[1..]).env_remove("MIRCTL_SERVER").env_remove("LD_LIBRARY_PATH");
        command.envs(self.environment.iter().cloned());
        command
    }
}

/// Runs `command` and returns its resource usage and wait status.
fn run_process(mut command: Command, method: LaunchMethod) -> Result<(libc::rusage, i32)> {
    if method == LaunchMethod::Fork {
        // SAFETY: the closure does nothing. Having one makes the standard library fork.
        unsafe { command.pre_exec(|| Ok(())) };
    }
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let id = child.with_context(|| format!("cannot start {command:?}"))?.id() as libc::pid_t;
    // `status` remains -1, a failure, if `wait4` fails.
    let (mut status, mut usage) = (-1, MaybeUninit::<libc::rusage>::zeroed());
    // SAFETY: both pointers are valid for writes, and all zeroes is a valid `rusage`.
    unsafe {
        libc::wait4(id, &mut status, 0, usage.as_mut_ptr());
        Ok((usage.assume_init(), status))
    }
}
