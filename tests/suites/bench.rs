//! Smoke test: the benchmark runs every command through every interface. No assertion depends on timing.

use anyhow::Result;
use clap::Parser;
use mir_tests::{bench, create_temp_directory, get_example_path, get_mirctl_path};

#[derive(Debug, Parser)]
struct Arguments {
    #[command(flatten)]
    options: bench::Options,
}

/// Runs the benchmark with `arguments` and returns the cells of each table row.
fn run_and_parse_table(arguments: &[&str]) -> Result<Vec<Vec<String>>> {
    let Arguments { options } = Arguments::try_parse_from([&["bench", "--repeat-for=0"], arguments].concat())?;
    let parse_cells = |line: &str| line.split_terminator('|').skip(1).map(|cell| cell.trim().to_owned()).collect();
    Ok(bench::run_benchmarks(get_mirctl_path(), &options)?.lines().map(parse_cells).collect())
}

#[test]
fn every_command_is_measured_on_each_supported_interface() -> Result<()> {
    let table = run_and_parse_table(&[
        "--interfaces=each,front-end,batch,mirb,unix",
        &get_example_path("func.mir").to_string_lossy(),
    ])?;
    let mut empty_cells = Vec::new();
    for row in &table[3..] {
        assert_eq!(row.len(), table[0].len());
        let cells = row.iter().zip(&table[0]).skip(1);
        empty_cells.extend(cells.filter(|(cell, _)| !cell.ends_with(" MiB")).map(|(_, column)| [&row[0], column]));
    }
    empty_cells.retain(|[row, _]| *row != "`cp`");
    let build_front_end_cell = |row| [row, "`mirctl llc`"];
    let expected = [
        build_front_end_cell("`verify`"),
        build_front_end_cell("`extract`"),
        build_front_end_cell("`pack`"),
        ["`pack`", "`.mirb`"],
        build_front_end_cell("`compare`"),
    ];
    assert_eq!(empty_cells, expected);
    Ok(())
}

/// A TLS daemon starts slowly, so this tests one command that supports batches and one that does not.
#[test]
fn measures_uncached_and_cached_jobs_over_tls() -> Result<()> {
    let table = run_and_parse_table(&[
        "--rows=fold,compare",
        "--interfaces=tls",
        "--without-llc",
        &get_example_path("func.mir").to_string_lossy(),
    ])?;
    assert_eq!(table[3..].iter().flatten().filter(|cell| cell.ends_with(" MiB")).count(), 4, "{table:?}");
    Ok(())
}

#[test]
fn excludes_files_that_llc_cannot_parse() -> Result<()> {
    let directory = create_temp_directory();
    std::fs::copy(get_example_path("func.mir"), directory.path().join("good.mir"))?;
    std::fs::write(directory.path().join("bad.mir"), "name: f\nbody: |\n  bb.0:\n    NO_SUCH_OPCODE\n")?;
    let table = run_and_parse_table(&["--rows=fold", "--interfaces=batch", &directory.path().to_string_lossy()])?;
    assert!(table[2][0].contains("1 of 2 files"), "{table:?}");
    Ok(())
}
