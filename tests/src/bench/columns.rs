//! The interfaces to mirctl, and how a command is timed through each.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use mir_ipc::Status;

use super::inputs::{Input, Inputs, get_file_name};
use super::measure::{Invocation, ResourceUsage, RunPlan, repeat_for_duration, to_invocation};
use super::rows::BenchCommand;
use crate::farm::Site;
use crate::service::{Daemon, read_memory_kib};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Interface {
    /// One process per file, in CPU time
    Each,
    /// `mirctl llc`, one process per file, in CPU time
    FrontEnd,
    /// One process per directory, in wall time
    Batch,
    /// A batch from .mirb to .mirb, in wall time
    Mirb,
    /// A batch through a new daemon on a Unix socket, uncached and then cached, in wall time
    Unix,
    /// A batch through a new daemon over TLS on loopback, uncached and then cached, in wall time
    Tls,
}

impl Interface {
    pub(super) fn headings(self) -> &'static [&'static str] {
        match self {
            Self::Each => &["A process a file"],
            Self::FrontEnd => &["`mirctl llc`"],
            Self::Batch => &["Batch"],
            Self::Mirb => &["`.mirb`"],
            Self::Unix => &["Unix socket", "Unix, cached"],
            Self::Tls => &["TLS", "TLS, cached"],
        }
    }

    pub(super) fn measures_cpu_time(self) -> bool {
        matches!(self, Self::Each | Self::FrontEnd)
    }
}

#[derive(Debug)]
pub(super) struct Bench {
    mirctl: PathBuf,
    site: Site,
    repeat_for: Duration,
}

impl Bench {
    pub(super) fn new(mirctl: &Path, repeat_for: Duration) -> Result<Self> {
        Ok(Self { mirctl: mirctl.into(), site: Site::new(mirctl)?, repeat_for })
    }

    /// Returns one measurement for each heading of `interface` that applies to `row`.
    pub(super) fn measure(
        &self,
        row: BenchCommand,
        interface: Interface,
        inputs: &Inputs,
    ) -> Result<Vec<ResourceUsage>> {
        let program = if row == BenchCommand::Cp { Vec::new() } else { to_invocation([&self.mirctl]) };
        let plan = match interface {
            Interface::Each => RunPlan::new_sequential(
                build_per_file_invocations(&program, row, inputs, false)?,
                inputs.list_output_directories(),
            ),
            Interface::FrontEnd => {
                let Some(flags) = row.front_end_flags() else { return Ok(Vec::new()) };
                let command = [program, to_invocation(["llc"]), to_invocation(flags)].concat();
                let mut plan = RunPlan::new_sequential(
                    inputs.build_llc_invocations(&command, row.input_form())?,
                    inputs.list_output_directories(),
                );
                // Makes any fallback to llc fail, so that it is not timed as mirctl's work.
                plan.environment.push(("MIRCTL_LLC", "false".into()));
                plan
            }
            Interface::Batch => plan_parallel_run(&program, row, inputs, false)?,
            Interface::Mirb if row == BenchCommand::Pack => return Ok(Vec::new()),
            Interface::Mirb => plan_parallel_run(&program, row, inputs, true)?,
            Interface::Unix | Interface::Tls if row == BenchCommand::Cp => return Ok(Vec::new()),
            Interface::Unix | Interface::Tls => return self.measure_daemons(row, interface, inputs),
        };
        let peak_kib = plan.measure_peak_kib()?;
        Ok(vec![ResourceUsage {
            peak_kib,
            ..ResourceUsage::median(&repeat_for_duration(self.repeat_for, || plan.measure_time())?)
        }])
    }

    /// Each run starts a new daemon with an empty cache of the default size.
    fn measure_daemons(&self, row: BenchCommand, interface: Interface, inputs: &Inputs) -> Result<Vec<ResourceUsage>> {
        let runs = repeat_for_duration(2 * self.repeat_for, || {
            if interface == Interface::Tls {
                let daemon = self.site.start_daemon(|serve| serve)?;
                let get_job_and_hit_counts =
                    || Ok(["/jobs_done", "/cache_hits"].map(|name| daemon.remote.get_counter(name)));
                return self.time_uncached_and_cached(
                    row,
                    inputs,
                    &daemon.remote.address(),
                    daemon.pid(),
                    get_job_and_hit_counts,
                );
            }
            let mut daemon = Daemon::new(&self.mirctl, &[]);
            daemon.restart()?;
            let get_job_and_hit_counts =
                || daemon.get_status().map(|Status { jobs_done, cache_hits, .. }| [jobs_done, cache_hits]);
            self.time_uncached_and_cached(
                row,
                inputs,
                &daemon.address().to_string(),
                daemon.pid(),
                get_job_and_hit_counts,
            )
        })?;
        let collect_column = |index| runs.iter().map(|run| run.get(index).copied()).collect::<Option<Vec<_>>>();
        Ok((0..2).map_while(collect_column).map(|runs| ResourceUsage::median(&runs)).collect())
    }

    /// Times an uncached run and a cached run. Omits the cached run if its hit rate is below 90%. The peak memory is
    /// that of the daemon `pid`.
    fn time_uncached_and_cached(
        &self,
        row: BenchCommand,
        inputs: &Inputs,
        address: &str,
        pid: u32,
        get_job_and_hit_counts: impl Fn() -> Result<[u64; 2]>,
    ) -> Result<Vec<ResourceUsage>> {
        let client = [to_invocation([&self.mirctl]), to_invocation(["--no-fallback", "--server", address])].concat();
        let mut plan = plan_parallel_run(&client, row, inputs, false)?;
        plan.environment.push(("MIRCTL_CREDENTIALS", self.site.path("secrets/client.pem")));
        let measure_run = || {
            plan.measure_time()
                .and_then(|usage| Ok(ResourceUsage { peak_kib: read_memory_kib(pid, "VmHWM")?, ..usage }))
        };
        let (uncached, [job_count, initial_hit_count]) = (measure_run()?, get_job_and_hit_counts()?);
        ensure!(
            job_count == inputs.files.len() as u64,
            "the daemon ran {job_count} jobs; expected {}",
            inputs.files.len()
        );
        let (cached, [_, hit_count]) = (measure_run()?, get_job_and_hit_counts()?);
        Ok([uncached]
            .into_iter()
            .chain((10 * (hit_count - initial_hit_count) >= 9 * job_count).then_some(cached))
            .collect())
    }
}

/// Plans one invocation per batch, or parallel per-file invocations if `row` does not support batches.
fn plan_parallel_run(program: &Invocation, row: BenchCommand, inputs: &Inputs, packed: bool) -> Result<RunPlan> {
    if !row.supports_batches() {
        return Ok(RunPlan::new_parallel(
            build_per_file_invocations(program, row, inputs, packed)?,
            inputs.list_output_directories(),
        ));
    }
    let outputs = inputs.files.iter().map(|file| inputs.get_output_directory(file));
    let files: Vec<_> = outputs.zip(inputs.prepare_paths(row.input_form(), packed)?).collect();
    let build_invocation = |batch: &[(PathBuf, PathBuf)]| {
        let option = if row == BenchCommand::Cp { "--target-directory" } else { "--out-dir" };
        let output = if row.writes_files() { to_invocation([option.as_ref(), &*batch[0].0]) } else { Vec::new() };
        [program.clone(), to_invocation(row.to_arguments()), to_invocation(batch.iter().map(|(_, path)| path)), output]
            .concat()
    };
    let batches = files.chunk_by(|a, b| a.0 == b.0).map(build_invocation).collect();
    // mirctl is multithreaded; cp is single-threaded.
    Ok(if row == BenchCommand::Cp {
        RunPlan::new_parallel(batches, inputs.list_output_directories())
    } else {
        RunPlan::new_sequential(batches, inputs.list_output_directories())
    })
}

fn build_per_file_invocations(
    program: &Invocation,
    row: BenchCommand,
    inputs: &Inputs,
    packed: bool,
) -> Result<Vec<Invocation>> {
    let build_invocation = |(file, path): (&Input, PathBuf)| {
        let output = inputs.get_output_directory(file).join(get_file_name(&path));
        let trailing_arguments = match row {
            BenchCommand::Cp => to_invocation([output]),
            BenchCommand::Compare => to_invocation([&path]),
            BenchCommand::Extract => {
                to_invocation([format!("--function={}", file.function).as_ref(), "-o".as_ref(), &*output])
            }
            _ if row.writes_files() => to_invocation(["-o".as_ref(), &*output]),
            _ => Vec::new(),
        };
        [program.clone(), to_invocation(row.to_arguments()), to_invocation([path]), trailing_arguments].concat()
    };
    Ok(inputs.files.iter().zip(inputs.prepare_paths(row.input_form(), packed)?).map(build_invocation).collect())
}
