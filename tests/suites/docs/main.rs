//! Runs the commands in the README and the docs. Each page gets a directory of sample files, and its blocks run in
//! order. Unit tests in mirctl and mirdev parse the commands in the `not-run` blocks.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use mir_tests::docs::{Block, BlockKind, Page, load_pages, parse_command_lines};
use mir_tests::{
    RunCommand, create_bash_command, create_cargo_command, create_mirctl_command, create_temp_directory,
    get_repository_root, get_tests_directory,
};

/// Programs that modify the system or take minutes. They are allowed only in `not-run` blocks.
const FORBIDDEN_PROGRAMS: [&str; 4] = ["apt", "apt-get", "cargo", "mirdev"];

fn main() -> Result<()> {
    let samples = create_temp_directory();
    let script = fs::read_to_string(get_tests_directory().join("suites/docs/samples.sh"))?;
    create_bash_command(&script, samples.path()).env("REPOSITORY", get_repository_root()).read_stdout()?;
    let create_trial = |page: Page| {
        let samples = samples.path().to_owned();
        Trial::test(page.name.clone(), move || run_page(&page, &samples).map_err(|error| format!("{error:#}").into()))
    };
    let trials = load_pages()?.into_iter().filter(|page| !page.blocks.is_empty()).map(create_trial).collect();
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    drop(samples);
    conclusion.exit()
}

fn run_page(page: &Page, samples: &Path) -> Result<()> {
    let home = create_temp_directory();
    Command::new("cp").arg("-R").arg(samples.join(".")).arg(home.path()).read_stdout()?;
    let check =
        |block: &Block| check_block(block, home.path()).with_context(|| format!("{}:{}", page.name, block.line));
    let result = page.blocks.iter().try_for_each(check);
    stop_daemons(home.path()).and(result)
}

fn check_block(block: &Block, home: &Path) -> Result<()> {
    match &block.kind {
        BlockKind::Script => {
            for words in parse_command_lines(&block.text)? {
                let is_forbidden = FORBIDDEN_PROGRAMS.contains(&words[0].as_str()) || words[0].starts_with("scripts/");
                ensure!(!is_forbidden, "a block that uses {} must be marked `sh not-run: REASON`", words[0]);
            }
            let negate = |line: &str| format!("{}{line}\n", if line.ends_with("exits with 1") { "not " } else { "" });
            create_shell_command(&block.text.lines().map(negate).collect::<String>(), home).read_stdout().map(drop)
        }
        BlockKind::Console => {
            let text = block.text.strip_prefix("$ ").context("a console block must begin with `$ `")?;
            text.split_inclusive("\n$ ").try_for_each(|step| {
                let (command, expected) =
                    step.trim_end_matches("$ ").split_once('\n').context("the command line has no newline")?;
                check_output(command, expected, home)
            })
        }
        BlockKind::OutputOf(command) => check_output(command, &block.text, home),
        BlockKind::File(name) => Ok(fs::write(home.join(name), &block.text)?),
        BlockKind::NotRun => check_without_running(&block.text),
    }
}

/// Compares the output of `command` with `expected`. The exit status is checked only if `expected` is empty, since some
/// examples show a failure.
fn check_output(command: &str, expected: &str, home: &Path) -> Result<()> {
    let output = create_shell_command(&format!("exec 2>&1\n{command}"), home).run_with_input(b"")?;
    let actual = String::from_utf8_lossy(&output.stdout);
    ensure!(actual.trim_end().lines().map(str::trim_end).eq(expected.lines()), "`{command}` prints:\n{actual}");
    ensure!(output.status.success() || !expected.is_empty(), "`{command}`: {}", output.status);
    Ok(())
}

fn check_without_running(script: &str) -> Result<()> {
    Command::new("bash").arg("-n").pipe_text(script)?;
    for words in parse_command_lines(script)? {
        if words[0].starts_with("scripts/") || words[0].starts_with("examples/") {
            ensure!(get_repository_root().join(&words[0]).is_file(), "the script {} does not exist", words[0]);
        } else if words[0] == "cargo" && ["build", "install", "test"].contains(&words[1].as_str()) {
            // Cargo rejects an invalid option before it processes `--help`.
            create_cargo_command()
                .args(words[1..].iter().take_while(|&word| word != "--"))
                .arg("--help")
                .read_stdout()?;
        }
    }
    Ok(())
}

fn create_shell_command(script: &str, home: &Path) -> Command {
    // The docs use Debian's name for llc, which `LLVM_BIN` need not have.
    let mut shell = create_bash_command(&format!("llc-22() {{ llc \"$@\"; }}\n{script}"), home);
    shell.env("HOME", home).env("XDG_RUNTIME_DIR", home).env("MIRCTL_CACHE_DIR", home.join("cache"));
    shell
}

/// Stops the daemons that `--server auto` started.
fn stop_daemons(home: &Path) -> Result<()> {
    let directory = home.join(format!("mirctl-{}", rustix::process::geteuid().as_raw()));
    for path in fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension() == Some("socket".as_ref()) {
            // Ignore the exit status: a daemon that the page stopped may not have removed its socket yet.
            create_mirctl_command().arg(format!("--server=unix:{}", path.display())).arg("stop").run_with_input(b"")?;
        }
    }
    Ok(())
}
