//! Times mirctl against its baselines in the same run. Each benchmark returns a Markdown table.
//!
//! [`run_benchmarks`] reports one row per command and one column per interface. The submodules time compiles.

mod columns;
pub mod farm;
mod inputs;
mod measure;
pub mod plugin;
mod rows;
pub mod service;

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::get_llvm_bin_directory;
use columns::{Bench, Interface};
use inputs::{InputForm, Inputs};
use measure::{ResourceUsage, RunPlan};
use rows::BenchCommand;

/// Selects the benchmarks and their output format.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// MIR files or directories. Each gets a section of the table
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// The commands to time [default: all]
    #[arg(long, value_delimiter = ',')]
    rows: Vec<BenchCommand>,
    /// The interfaces to time [default: all]
    #[arg(long, value_delimiter = ',')]
    interfaces: Vec<Interface>,
    /// Skip the llc baseline, for inputs on which llc is too slow. Implies --times
    #[arg(long)]
    without_llc: bool,
    /// Show absolute times instead of ratios to llc
    #[arg(long)]
    times: bool,
    /// Repeat each measurement for about this long, and take the median
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 700)]
    repeat_for: u64,
}

/// llc's resource usage, keyed by its flags and input form.
type Baselines = HashMap<(&'static [&'static str], InputForm), ResourceUsage>;

/// Times the `mirctl` binary on the commands and interfaces that `options` selects.
pub fn run_benchmarks(mirctl: &Path, options: &Options) -> Result<String> {
    let (rows, interfaces) = (select_or_all(&options.rows), select_or_all(&options.interfaces));
    let headings: Vec<_> = interfaces.iter().flat_map(|interface| interface.headings()).copied().collect();
    let mut table =
        format!("| Command | llc | {} |\n|---|{}\n", headings.join(" | "), "--:|".repeat(headings.len() + 1));
    let bench = Bench::new(mirctl, Duration::from_millis(options.repeat_for))?;
    for path in &options.inputs {
        let mut inputs = Inputs::new(mirctl, path)?;
        let baselines = if options.without_llc { Baselines::new() } else { time_llc(&rows, &mut inputs)? };
        writeln!(table, "| **{}** |{}", inputs.describe()?, " |".repeat(headings.len() + 1))?;
        for &row in &rows {
            let baseline = baselines.get(&(row.llc_flags(), row.input_form()));
            let mut cells =
                vec![row.label(), baseline.map(|llc| format_cell(Interface::Batch, llc, None)).unwrap_or_default()];
            for &interface in &interfaces {
                let usages = bench.measure(row, interface, &inputs);
                let usages = usages.with_context(|| format!("{} through {interface:?}", row.label()))?;
                let format_usage = |usage| format_cell(interface, usage, baseline.filter(|_| !options.times));
                cells.extend(
                    (0..interface.headings().len()).map(|n| usages.get(n).map(format_usage).unwrap_or_default()),
                );
            }
            writeln!(table, "| {} |", cells.join(" | "))?;
        }
    }
    Ok(table)
}

fn select_or_all<T: ValueEnum>(selected: &[T]) -> Vec<T> {
    if selected.is_empty() { T::value_variants() } else { selected }.to_vec()
}

/// Measures the llc baselines. Files on which llc fails are removed from `inputs`, so both tools process the same
/// files.
fn time_llc(rows: &[BenchCommand], inputs: &mut Inputs) -> Result<Baselines> {
    let mut baselines = Baselines::new();
    while let Some(row) = rows.iter().find(|row| !baselines.contains_key(&(row.llc_flags(), row.input_form()))) {
        let llc = measure::to_invocation([get_llvm_bin_directory().join("llc")]);
        let command = [llc, measure::to_invocation(row.llc_flags())].concat();
        let plan = RunPlan::new_parallel(
            inputs.build_llc_invocations(&command, row.input_form())?,
            inputs.list_output_directories(),
        );
        let (usage, failed_indices) = plan.run_collecting_failures()?;
        if failed_indices.is_empty() {
            baselines.insert((row.llc_flags(), row.input_form()), usage);
        } else {
            ensure!(inputs.remove_files(&failed_indices) > 0, "llc failed on every input file; try --without-llc");
            baselines.clear();
        }
    }
    Ok(baselines)
}

fn format_cell(interface: Interface, usage: &ResourceUsage, llc: Option<&ResourceUsage>) -> String {
    let get_seconds =
        |usage: &ResourceUsage| if interface.measures_cpu_time() { usage.cpu } else { usage.wall_time }.as_secs_f64();
    let speed = match llc {
        Some(llc) => format!("{}x", format_two_digits(get_seconds(llc) / get_seconds(usage))),
        None if get_seconds(usage) < 1.0 => format!("{} ms", format_two_digits(1000.0 * get_seconds(usage))),
        None => format!("{} s", format_two_digits(get_seconds(usage))),
    };
    format!("{speed}, {} MiB", usage.peak_kib.div_ceil(1024))
}

/// Formats `number` with two significant digits; further digits are measurement noise.
fn format_two_digits(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 10.0) + usize::from(number < 1.0))
}
