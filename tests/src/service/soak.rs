//! Soak test: many clients check every reply while the daemon and its llc processes are killed and its cache files are
//! corrupted.
//!
//! The daemon is killed only in the first half of the rounds. The second half monitors its memory and open files for
//! leaks.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::{Result, bail, ensure};
use mir_ipc::{Address, Client, Compile, Job, Language, Pipeline, Task};
use rustix::process::{Resource, Rlimit, Signal};

use super::{Daemon, generate_numbered_ir, wait_until};
use crate::generator::{self, Arch};
use crate::{RunCommand, create_llvm_command, create_mirctl_command};

const ROUND_COUNT: usize = 10;
const MODULE_COUNT: usize = 16;
const COMPILE_COUNT: usize = 12;
const JOBS_IN_FLIGHT: usize = 4;
const FAULT_INTERVAL: Duration = Duration::from_millis(15);

/// Memory may grow by 25% plus this amount before it counts as a leak.
const MEMORY_TOLERANCE_KIB: u64 = 8 << 10;

#[derive(Debug, Default)]
pub struct Report {
    pub correct_count: AtomicUsize,
    /// Number of jobs resubmitted after a connection failure.
    pub retry_count: AtomicU64,
    pub daemons_killed: usize,
    /// Crashes caused by truncating a cache entry that was being served.
    pub daemons_crashed: usize,
    pub workers_killed: usize,
    pub files_corrupted: usize,
    /// Memory in KiB and open file count, sampled after each round without a daemon kill.
    pub samples: Vec<(u64, usize)>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            correct_count,
            retry_count,
            daemons_killed,
            daemons_crashed,
            workers_killed,
            files_corrupted,
            samples,
        } = self;
        writeln!(f, "{correct_count:?} correct replies and no incorrect ones; {retry_count:?} jobs were retried")?;
        writeln!(f, "killed {daemons_killed} daemons and {workers_killed} llc processes; {daemons_crashed} crashed")?;
        write!(f, "corrupted {files_corrupted} cache files; KiB and open files after the last rounds: {samples:?}")
    }
}

/// A job input and its expected output.
struct Case {
    task: Task<'static>,
    input: String,
    expected: Vec<u8>,
}

pub fn run_soak_test(client_count: usize, job_count: usize) -> Result<Report> {
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum })?;
    let cases = build_cases()?;
    // With a 32 KiB memory cache, most compiles are served from the disk cache.
    let mut daemon = Daemon::start(&["--memory-cache-size", "32KiB"])?;
    let (mut report, mut random) = (Report::default(), fastrand::Rng::with_seed(1));
    let jobs_per_client = job_count.div_ceil(ROUND_COUNT * client_count);
    for round in 0..ROUND_COUNT {
        let (address, may_kill, initial_crash_count) =
            (daemon.address(), round < ROUND_COUNT / 2, report.daemons_crashed);
        let round_report = Report::default();
        thread::scope(|scope| {
            let (address, cases, round_report) = (&address, &cases, &round_report);
            let spawn_client = |client| {
                scope.spawn(move || {
                    run_client(address, cases, round * client_count + client, jobs_per_client, round_report)
                })
            };
            let threads: Vec<_> = (0..client_count).map(spawn_client).collect();
            let mut must_kill = may_kill;
            while !threads.iter().all(|thread| thread.is_finished()) {
                let should_kill = may_kill && (std::mem::take(&mut must_kill) || random.u8(..100) == 0);
                inject_fault(&mut daemon, should_kill, &mut random, &mut report)?;
                thread::sleep(FAULT_INTERVAL);
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("a client panicked"))
        })?;
        *report.correct_count.get_mut() += round_report.correct_count.into_inner();
        *report.retry_count.get_mut() += round_report.retry_count.into_inner();
        if report.daemons_crashed > initial_crash_count {
            report.samples.clear();
        }
        if !may_kill {
            report.samples.push(sample_resource_usage(&daemon)?);
        }
    }
    ensure!(
        *report.correct_count.get_mut() == jobs_per_client * ROUND_COUNT * client_count,
        "jobs were lost: {report}"
    );
    let (initial_memory_kib, initial_file_count) = report.samples[0];
    // The pool has a varying number of idle workers, at most one per core and four more, each with two descriptors.
    let max_file_count = initial_file_count + 2 * (rayon::current_num_threads() + 4);
    let is_within_bounds = |&(memory_kib, open_file_count): &(u64, usize)| {
        memory_kib <= initial_memory_kib + initial_memory_kib / 4 + MEMORY_TOLERANCE_KIB
            && open_file_count <= max_file_count
    };
    ensure!(report.samples.iter().all(is_within_bounds), "the daemon leaks: {report}");
    Ok(report)
}

fn build_cases() -> Result<Vec<Case>> {
    let folds = (0..MODULE_COUNT as u64).map(|seed| {
        let input =
            generator::generate_module(if seed % 2 == 0 { Arch::X86_64 } else { Arch::AArch64 }, seed..seed + 1);
        let expected = create_mirctl_command().args(["fold", "-"]).pipe_text(&input)?.into_bytes();
        Ok(Case { task: Task::Transform(Pipeline::of(["fold"])), input, expected })
    });
    let compiles = (0..COMPILE_COUNT).map(generate_numbered_ir).map(|input| {
        let flags = vec!["-filetype=obj"];
        let expected = create_llvm_command("llc").args(&flags).run_with_input(input.as_bytes())?.stdout;
        ensure!(!expected.is_empty(), "llc failed");
        let compile =
            Compile { language: Language::Ir, flags, output_name: "-", side_outputs: Vec::new(), client_llc: None };
        Ok(Case { task: Task::Compile(compile), input, expected })
    });
    folds.chain(compiles).collect()
}

/// Submits `job_count` random jobs as one client, retrying until each has a reply.
fn run_client(address: &Address, cases: &[Case], seed: usize, job_count: usize, round_report: &Report) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(seed as u64);
    let choose_job = |serial| match &cases[random.usize(..cases.len())] {
        // A unique comment forces a cache miss without changing the output.
        case @ Case { task: Task::Transform(_), .. } if random.bool() => {
            (case, format!("# {seed} {serial}\n{}", case.input))
        }
        case => (case, case.input.clone()),
    };
    let mut pending_jobs: Vec<_> = (0..job_count).map(choose_job).collect();
    let mut last_progress = Instant::now();
    while !pending_jobs.is_empty() {
        ensure!(last_progress.elapsed() < super::WAIT_TIMEOUT, "{} jobs timed out without a reply", pending_jobs.len());
        let Ok(client) = Client::connect(address) else {
            thread::sleep(FAULT_INTERVAL);
            continue;
        };
        let mut retried_jobs = Vec::new();
        while retried_jobs.is_empty() && !pending_jobs.is_empty() {
            let batch = pending_jobs.split_off(pending_jobs.len().saturating_sub(JOBS_IN_FLIGHT));
            let has_reply = submit_and_check(&client, &batch)?;
            let batch_size = batch.len();
            retried_jobs
                .extend(batch.into_iter().zip(has_reply).filter(|(_, has_reply)| !has_reply).map(|(job, _)| job));
            round_report.correct_count.fetch_add(batch_size - retried_jobs.len(), Relaxed);
            if retried_jobs.len() < batch_size {
                last_progress = Instant::now();
            }
        }
        round_report.retry_count.fetch_add(retried_jobs.len() as u64, Relaxed);
        pending_jobs.append(&mut retried_jobs);
    }
    Ok(())
}

/// Returns whether each job in `batch` got a reply. An incorrect reply is an error.
fn submit_and_check(client: &Client, batch: &[(&Case, String)]) -> Result<Vec<bool>> {
    let jobs: Vec<_> =
        batch.iter().map(|(case, text)| Job::new(case.task.clone(), "<stdin>", text.as_bytes())).collect();
    let pending_jobs: Vec<_> = jobs.iter().map(|job| client.submit(job)).collect();
    let check_reply =
        |((job, pending), (case, _)): ((&Job<'_>, mir_ipc::Result<mir_ipc::PendingJob<'_>>), &(&Case, _))| {
            let Ok(reply) = pending.and_then(mir_ipc::PendingJob::wait) else { return Ok(false) };
            match reply.outcome(job) {
                Ok(outcome) if outcome.output.as_ref().is_some_and(|chunks| chunks.concat() == case.expected) => {
                    Ok(true)
                }
                Ok(outcome) => bail!("incorrect reply: {}", String::from_utf8_lossy(outcome.messages)),
                Err(mir_ipc::Error::Declined(_)) => Ok(false),
                Err(error) => bail!("malformed reply: {error}"),
            }
        };
    jobs.iter().zip(pending_jobs).zip(batch).map(check_reply).collect()
}

fn inject_fault(daemon: &mut Daemon, should_kill: bool, random: &mut fastrand::Rng, report: &mut Report) -> Result<()> {
    if should_kill || !daemon.is_running() {
        *(if should_kill { &mut report.daemons_killed } else { &mut report.daemons_crashed }) += 1;
        return daemon.restart();
    }
    if let Some(worker) = (random.u8(..16) == 0).then(|| random.choice(daemon.list_child_pids())).flatten() {
        report.workers_killed += usize::from(rustix::process::kill_process(worker, Signal::KILL).is_ok());
    }
    let path = random.choice(daemon.list_cache_files()).filter(|_| random.u8(..10) == 0);
    if let Some((file, path)) = path.and_then(|path| Some((File::options().write(true).open(&path).ok()?, path))) {
        let position = random.u64(..=file.metadata()?.len());
        match random.u8(..3) {
            0 => file.set_len(position)?,
            1 => file.write_all_at(b"random", position)?,
            _ => drop(fs::remove_file(path)),
        }
        report.files_corrupted += 1;
    }
    Ok(())
}

/// Waits until `daemon` is idle, then returns its memory in KiB and its open file count.
fn sample_resource_usage(daemon: &Daemon) -> Result<(u64, usize)> {
    let client = daemon.connect()?;
    wait_until("the daemon is idle", || {
        client.get_status().is_ok_and(|status| (status.clients, status.jobs_running, status.jobs_queued) == (1, 0, 0))
    })?;
    Ok((daemon.read_memory_kib()?, daemon.count_open_files()?))
}
