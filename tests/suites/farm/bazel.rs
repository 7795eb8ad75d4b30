//! Tests the persistent worker under Bazel, and directly for the protocol features that Debian's Bazel lacks.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use mir_tests::farm::{Bazel, Lua, send_signal};
use mir_tests::service::wait_until;
use mir_tests::{RunCommand, create_llvm_command};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{LUA, create_llc_script, create_site, generate_ir_module};

#[test]
fn a_real_bazel_builds_and_runs_lua_through_the_worker() -> Result<()> {
    let (site, file_count) = (create_site()?, LUA.bitcode.len());
    let daemon = site.start_daemon(|serve| serve)?;
    let bazel = Bazel::new(daemon.remote, &LUA.bitcode)?;
    let (program_output, log) = bazel.run("run", &["--worker_verbose", "//:program"])?;
    assert!(log.contains(&format!("{file_count} worker")) && log.contains("multiplex-worker"), "{log}");
    assert_eq!(daemon.remote.get_counter("/jobs_done"), file_count as u64);
    LUA.check_objects(|source| bazel.get_object_path(source))?;
    let objects = LUA.bitcode.iter().map(|bitcode| bitcode.with_extension("o"));
    site.create_command("cc").args(objects).args(["-lm", "-o", "expected"]).read_stdout()?;
    assert!(!program_output.is_empty());
    assert_eq!(program_output, site.create_command(site.path("expected")).read_stdout()?);

    // One process per action, as under remote execution.
    fs::remove_dir_all(bazel.get_object_directory())?;
    let (_, log) = bazel.run("build", &["--strategy=Llc=local", "//:objects"])?;
    assert!(log.contains(&format!("{file_count} local")), "{log}");
    LUA.check_objects(|source| bazel.get_object_path(source))
}

/// A worker process that uses the JSON protocol. It exits on drop.
struct Worker {
    process: Child,
    responses: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    fn start(mirctl: &mut Command) -> Result<Self> {
        mirctl.args(["bazel", "--protocol=json", "--persistent_worker"]);
        let mut process = mirctl.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self {
            responses: BufReader::new(process.stdout.take().context("the worker's stream is not piped")?).lines(),
            process,
        })
    }

    fn send(&mut self, request: &Value) -> Result<()> {
        Ok(write!(self.process.stdin.as_ref().context("the worker's stream is not piped")?, "{request:#}")?)
    }

    fn send_request(&mut self, request: &Value) -> Result<Value> {
        self.send(request)?;
        Ok(serde_json::from_str(&self.responses.next().context("no response")??)?)
    }

    /// Asserts that the worker exits successfully with no further responses.
    fn finish(mut self) -> Result<()> {
        assert!(self.process.wait()?.success());
        assert!(self.responses.next().is_none());
        Ok(())
    }
}

fn build_success_response(id: i32) -> Value {
    json!({ "exitCode": 0, "output": "", "requestId": id })
}

#[test]
fn every_request_gets_one_response_and_nothing_else_is_printed() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    fs::create_dir(site.path("box"))?;
    fs::write(site.path("a.ll"), generate_ir_module(1))?;
    fs::write(site.path("box/a.ll"), generate_ir_module(2))?;
    fs::write(site.path("bad.ll"), "nonsense")?;
    for mut mirctl in [daemon.remote.create_client_command(), site.create_mirctl_command()] {
        let mut worker = Worker::start(&mut mirctl)?;
        assert_eq!(
            worker.send_request(&json!({ "arguments": ["a.ll", "-o", "a.s"], "unknown": [1] }))?,
            build_success_response(0)
        );
        let sandboxed_request = json!({ "arguments": ["a.ll", "-o", "a.s"], "requestId": 7, "sandboxDir": "box" });
        assert_eq!(worker.send_request(&sandboxed_request)?, build_success_response(7));
        for (file, number) in [("a.s", 1), ("box/a.s", 2)] {
            assert_eq!(
                fs::read_to_string(site.path(file))?,
                create_llvm_command("llc").pipe_text(&generate_ir_module(number))?
            );
            fs::remove_file(site.path(file))?;
        }
        for (request, exit_code, output) in [
            (json!({ "arguments": ["a.ll", "-o", "-"] }), 0, ".globl"),
            (json!({ "arguments": ["--version"] }), 0, "LLVM version"),
            (json!({}), 0, "<stdin>"),
            (json!({ "arguments": ["bad.ll", "-o", "a.s"] }), 1, "bad.ll:1:1: error"),
            (json!({ "arguments": ["missing.ll", "-o", "a.s"] }), 1, "missing.ll"),
            (json!({ "arguments": ["a.ll", "-nonsense"] }), 1, "-nonsense"),
            (json!({ "arguments": ["a.ll"], "sandboxDir": "missing" }), 1, "cannot run"),
        ] {
            let response = worker.send_request(&request)?;
            let has_expected_output = response["output"].as_str().is_some_and(|text| text.contains(output));
            assert!(response["exitCode"] == exit_code && has_expected_output, "{request}: {response}");
        }
        worker.send(&json!({ "requestId": 7, "cancel": true }))?;
        worker.finish()?;
    }
    assert!(daemon.remote.get_counter("/jobs_done") >= 3);
    Ok(())
}

#[test]
fn slow_request_does_not_block_others_and_can_be_cancelled() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve.args(["-j2", "--job-timeout=100"]))?;
    fs::write(site.path("a.ll"), generate_ir_module(1))?;
    fs::write(site.path("slow.ll"), "module asm \".rept 100000\n.rept 100000\n.set a, 1\n.endr\n.endr\"")?;
    let build_request =
        |id, input| json!({ "arguments": [input, Lua::FLAGS[2], "-o", format!("{id}.o")], "requestId": id });
    let slow_llc = create_llc_script(&site, "sleepy", "[ \"$1\" = slow.ll ] && touch asleep && exec sleep 100")?;
    for uses_daemon in [true, false] {
        let mut mirctl = if uses_daemon { daemon.remote.create_client_command() } else { site.create_mirctl_command() };
        let mut worker = Worker::start(mirctl.env("MIRCTL_LLC", &slow_llc))?;
        worker.send(&build_request(1, "slow.ll"))?;
        wait_until("the slow job is running", || {
            site.path("asleep").exists() || daemon.remote.get_counter("/jobs_running") == 1
        })?;
        assert_eq!(worker.send_request(&build_request(2, "a.ll"))?, build_success_response(2));
        let response = worker.send_request(&json!({ "requestId": 1, "cancel": true }))?;
        assert_eq!((&response["requestId"], &response["wasCancelled"]), (&json!(1), &json!(true)));
        wait_until("the daemon cancels the job", || daemon.remote.get_counter("/jobs_cancelled") == 1)?;
        worker.finish()?;
        assert!(!site.path("1.o").exists());
    }
    Ok(())
}

#[test]
fn worker_falls_back_when_the_daemon_is_killed() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    fs::write(site.path("a.ll"), generate_ir_module(1))?;
    let mut mirctl = site.create_mirctl_command();
    mirctl.env("MIRCTL_SERVER", daemon.remote.address()).env("MIRCTL_CREDENTIALS", "secrets/client.pem");
    let mut worker = Worker::start(&mut mirctl)?;
    assert_eq!(worker.send_request(&json!({ "arguments": ["a.ll", "-o", "1.s"] }))?, build_success_response(0));
    send_signal(daemon.pid(), Signal::KILL)?;
    let response = worker.send_request(&json!({ "arguments": ["a.ll", "-o", "2.s"] }))?;
    assert!(response["exitCode"] == 0 && response["output"].to_string().contains("working without it"), "{response}");
    assert_eq!(fs::read(site.path("1.s"))?, fs::read(site.path("2.s"))?);
    worker.finish()
}
