//! Runs the `RUN:` lines of every file under `filetests`, with mirctl and LLVM's tools on the PATH.
//!
//! The lines form one bash script, in which every command must succeed. `%s` is the file, `%S` its directory and `%t` a
//! path in a fresh directory. Directories named `Inputs` contain auxiliary files, and are not tests themselves.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use mir_tests::{RunCommand, create_bash_command, create_temp_directory, find_files, get_tests_directory};

/// Tests of the runner: scripts that must fail, though most of them pass under `set -euo pipefail` alone.
const FAILING_SCRIPTS: [(&str, &str); 11] = [
    ("and-list", "mirctl --invalid && true"),
    ("and-list-without-mirctl", "false && true"),
    ("and-list-in-loop", "for index in 1; do mirctl --invalid && true; true; done"),
    ("or-list", "mirctl --invalid || true"),
    ("negation", "! mirctl --invalid"),
    ("command-substitution", r#"test -z "$(mirctl --invalid)""#),
    ("process-substitution", "diff <(mirctl --invalid) /dev/null"),
    ("process-substitution-without-mirctl", "diff <(false) /dev/null"),
    ("not-success", "not true"),
    ("not-panic", "not sh -c 'exit 101'"),
    ("not-signal", "not sh -c 'kill -SEGV $$'"),
];

fn main() -> Result<()> {
    let root = get_tests_directory().join("filetests");
    let mut trials = Vec::new();
    for file in find_files(&[&root], &["mir", "ll", "c", "cpp", "test"])? {
        let name = file.strip_prefix(&root)?;
        if !name.iter().any(|part| part == "Inputs") {
            trials.push(create_trial(name.display().to_string(), move || run_test(&file, &fs::read_to_string(&file)?)));
        }
    }
    for (name, script) in FAILING_SCRIPTS {
        trials.push(create_trial(format!("runner/detects-{name}"), move || {
            let run_before_true = |script| run_test(get_tests_directory(), &format!("# RUN: {script}\n# RUN: true\n"));
            run_before_true("true")?;
            ensure!(run_before_true(script).is_err(), "`{script}` passed");
            Ok(())
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn create_trial(name: String, test: impl FnOnce() -> Result<()> + Send + 'static) -> Trial {
    Trial::test(name, move || test().map_err(|error| format!("{error:#}").into()))
}

fn run_test(file: &Path, text: &str) -> Result<()> {
    let (directory, log_directory) = (create_temp_directory(), create_temp_directory());
    let failure_log = log_directory.path().join("failures");
    let output = create_bash_command(&build_script(text)?, directory.path())
        .env("TEST_FILE", file)
        .env("TEST_DIRECTORY", file.parent().context("the file has no directory")?)
        .env("TEST_TEMP", directory.path().join("t"))
        .env("TEST_FAILURES", &failure_log)
        .run_with_input(&[])?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let failures = if failure_log.exists() { fs::read_to_string(&failure_log)? } else { String::new() };
    ensure!(output.status.success() && failures.is_empty(), "{}\n{failures}{stdout}{stderr}", output.status);
    Ok(())
}

/// Each command is echoed before it runs, and its status is checked after it. Paths reach the script as variables, so a
/// checkout may have spaces in its path.
fn build_script(text: &str) -> Result<String> {
    let lines = text.lines().filter_map(|line| line.trim_start_matches(['#', ';', '/', ' ']).strip_prefix("RUN:"));
    let (mut script, mut command) = (String::new(), String::new());
    for line in lines {
        command += &line
            .replace("%s", r#""$TEST_FILE""#)
            .replace("%S", r#""$TEST_DIRECTORY""#)
            .replace("%t", r#""$TEST_TEMP""#);
        command += "\n";
        if !line.ends_with('\\') && is_complete_command(&command)? {
            let quoted = command.trim_end().replace('\'', r"'\''");
            script += &format!("echo 'RUN:{quoted}' >&2\n{command}require_success\n");
            command.clear();
        }
    }
    ensure!(command.is_empty(), "invalid shell syntax in: {command}");
    ensure!(!script.is_empty(), "the file has no RUN line");
    Ok([include_str!("prelude.sh"), &script].concat())
}

/// A loop, a quoted string or a here-document may span several RUN lines.
fn is_complete_command(command: &str) -> Result<bool> {
    let output = Command::new("bash").arg("-n").run_with_input(command.as_bytes())?;
    Ok(output.status.success() && output.stderr.is_empty())
}
