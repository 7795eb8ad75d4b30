//! Measures the LLVM plugin's code size reduction and compile time overhead.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::measure::{RunPlan, create_tmpfs_directory, to_invocation};
use super::service::{FLAGS, get_bitcode_path};
use crate::{RunCommand, build_bridge, create_llvm_command, get_llvm_bin_directory, query_plugin_path};

/// Number of compiles per variant. The minimum time is reported.
const RUN_COUNT: usize = 3;

/// Index 0 is without the plugin, and index 1 with it.
#[derive(Default)]
struct Totals {
    text: [u64; 2],
    cpu: [Duration; 2],
}

/// Each of `files` is a MIR file with a sibling `.bc` file. The table has one row per directory.
pub fn measure_plugin(files: &[PathBuf]) -> Result<String> {
    let plugin = query_plugin_path(&build_bridge("release")?)?;
    let (output_directory, mut directories, mut grand_totals) =
        (create_tmpfs_directory()?, BTreeMap::<_, Totals>::new(), Totals::default());
    for file in files {
        let file_totals = measure_compile(file, &plugin, output_directory.path())?;
        for totals in [directories.entry(file.parent().unwrap_or(file)).or_default(), &mut grand_totals] {
            for variant in 0..2 {
                totals.text[variant] += file_totals.text[variant];
                totals.cpu[variant] += file_totals.cpu[variant];
            }
        }
    }
    let mut table =
        "| Files | llc's text, bytes | Saved | llc's CPU time | Added |\n|---|--:|--:|--:|--:|\n".to_owned();
    for (name, Totals { text, cpu }) in directories.into_iter().chain([(Path::new("All"), grand_totals)]) {
        let size_reduction_percent = 100.0 * (1.0 - text[1] as f64 / text[0] as f64);
        let time_overhead_percent = 100.0 * (cpu[1].div_duration_f64(cpu[0]) - 1.0);
        writeln!(
            table,
            "| {} | {} | {size_reduction_percent:.2}% | {:.2?} | {time_overhead_percent:.1}% |",
            name.display(),
            text[0],
            cpu[0]
        )?;
    }
    Ok(table)
}

fn measure_compile(file: &Path, plugin: &Path, output_directory: &Path) -> Result<Totals> {
    let (input, objects) = (get_bitcode_path(file)?, ["plain.o", "smaller.o"].map(|name| output_directory.join(name)));
    let plugin_flags = [Vec::new(), to_invocation(["-load".as_ref(), plugin])];
    let mut cpu = [Duration::MAX; 2];
    for variant in [0, 1].repeat(RUN_COUNT) {
        let files = to_invocation([&*input, "-o".as_ref(), &objects[variant]]);
        let llc = [
            to_invocation([get_llvm_bin_directory().join("llc")]),
            to_invocation(FLAGS),
            plugin_flags[variant].clone(),
            files,
        ]
        .concat();
        cpu[variant] = cpu[variant].min(RunPlan::new_sequential(vec![llc], Vec::new()).measure_time()?.cpu);
    }
    Ok(Totals { text: [read_text_size(&objects[0])?, read_text_size(&objects[1])?], cpu })
}

fn read_text_size(object: &Path) -> Result<u64> {
    let sections = create_llvm_command("llvm-size").arg("-A").arg(object).read_stdout()?;
    let parse_size = |line: &str| line.split_whitespace().nth(1).and_then(|parse_size| parse_size.parse::<u64>().ok());
    sections
        .lines()
        .filter(|line| line.starts_with(".text"))
        .map(parse_size)
        .sum::<Option<_>>()
        .context("cannot parse the output of llvm-size")
}
