//! The output must match the client's llc, not the daemon's. Wrapper scripts simulate a different llc on the client.

use std::fs;
use std::process::Command;

use anyhow::Result;
use mir_ipc::{Client, Compile, Job, Language, Task};
use mir_tests::{Llvm, RunCommand, create_llvm_command, get_plugin_path};

use crate::rejected_requests::connect;
use crate::{LUA, count_declined, create_llc_script, create_site, generate_ir_module};

#[test]
fn another_version_or_default_target_compiles_on_the_client() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let remote = daemon.remote;
    let create_patched_llc = |name, edit| {
        let prelude =
            format!("[ \"$1\" = --version ] && {{ \"$llc\" --version | sed '{edit}'; exit; }}; echo on the client");
        create_llc_script(&site, name, &prelude)
    };
    let runs_locally = |llc: &_, flags: &[&str], input: &str| -> Result<bool> {
        Ok(remote
            .create_client_command()
            .env("MIRCTL_LLC", llc)
            .arg("llc")
            .args(flags)
            .pipe_text(input)?
            .starts_with("on the client"))
    };

    let newer_llc = create_patched_llc("newer", r"s/version 22\./version 22.9/")?;
    assert!(runs_locally(&newer_llc, &["-mtriple=aarch64"], &generate_ir_module(1))?);
    assert_eq!(count_declined(remote, "the client has another LLVM version"), 1);

    let cross_llc = create_patched_llc("foreign", "s/Default target: .*/Default target: riscv64-linux-gnu/")?;
    assert!(runs_locally(&cross_llc, &[], &generate_ir_module(1))?);
    assert!(!runs_locally(&cross_llc, &["-mtriple=aarch64"], &generate_ir_module(1))?);
    assert!(!runs_locally(&cross_llc, &[], &format!("target triple = \"aarch64\"\n{}", generate_ir_module(1)))?);
    assert_eq!(count_declined(remote, "the client has another default target"), 1);

    // This wrapper reports the daemon's release.
    let llc = create_llvm_command("llc").get_program().to_owned();
    let script = format!("#!/bin/sh\n[ \"$1\" = --version ] || echo on the client\nexec {llc:?} \"$@\"\n");
    site.create_command("sh").args(["-c", "cat >wrapper && chmod +x wrapper"]).pipe_text(&script)?;
    assert!(runs_locally(&site.path("wrapper"), &["-mtriple=aarch64"], &generate_ir_module(1))?);
    Ok(())
}

#[test]
fn mcpu_native_resolves_to_the_client_cpu() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let input = "source_filename = \"f.c\"\n\
        define <8 x float> @f(<8 x float> %a) { %b = fadd <8 x float> %a, %a  ret <8 x float> %b }";
    let native_assembly = create_llvm_command("llc").arg("-mcpu=native").pipe_text(input)?;
    assert_eq!(daemon.remote.create_client_command().args(["llc", "-mcpu=native"]).pipe_text(input)?, native_assembly);

    let x86 = "-mtriple=x86_64-linux-gnu";
    for processor in ["core2", "haswell"] {
        let prelude = format!(
            "for argument; do shift; [ \"$argument\" = -mcpu=native ] && argument=-mcpu={processor} && set -- \"$@\" {x86}; \
             set -- \"$@\" \"$argument\"; done"
        );
        let mut client = daemon.remote.create_client_command();
        client.env("MIRCTL_LLC", create_llc_script(&site, processor, &prelude)?).args(["llc", x86, "-mcpu=native"]);
        assert_eq!(
            client.pipe_text(input)?,
            create_llvm_command("llc").args([x86, &format!("-mcpu={processor}")]).pipe_text(input)?
        );
    }
    assert_eq!(daemon.remote.get_counter("/jobs_done"), 3);
    Ok(())
}

#[test]
fn side_outputs_diagnostics_and_passes_match_a_local_run() -> Result<()> {
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve)?;
    let split_dwarf_flags = ["-filetype=obj", "-split-dwarf-file=a.dwo", "-split-dwarf-output=a.dwo", "-o=a.o"];
    let read_outputs = || Ok::<_, anyhow::Error>([fs::read(site.path("a.o"))?, fs::read(site.path("a.dwo"))?]);
    daemon.remote.create_client_command().arg("llc").args(split_dwarf_flags).arg(&LUA.bitcode[0]).read_stdout()?;
    let daemon_outputs = read_outputs()?;
    site.create_command(create_llvm_command("llc").get_program())
        .args(split_dwarf_flags)
        .arg(&LUA.bitcode[0])
        .read_stdout()?;
    assert!(daemon_outputs == read_outputs()?);

    fs::write(site.path("bad.ll"), format!("{}nonsense", generate_ir_module(1)))?;
    let messages = daemon.remote.create_client_command().args(["llc", "bad.ll"]).run_with_input(b"")?.stderr;
    assert!(String::from_utf8(messages)?.contains(" bad.ll:3:1: error"));

    let example = mir_tests::get_example_path("func.mir");
    let hoisted = daemon.remote.create_client_command().arg("hoist").arg(&example).read_stdout()?;
    assert_eq!(hoisted, site.create_mirctl_command().arg("hoist").arg(&example).read_stdout()?);
    assert_eq!(daemon.remote.get_counter("/jobs_done"), 3);
    Ok(())
}

#[test]
fn llc_loads_the_plugin_in_the_sandbox() -> Result<()> {
    get_plugin_path();
    let site = create_site()?;
    let daemon = site.start_daemon(|serve| serve.arg("-v"))?;
    // Warm workers do not support `-use-ctors`, so this spawns llc.
    let assembly =
        |mut mirctl: Command, flag| mirctl.args(["llc", "-use-ctors", flag, "-o=-"]).arg(&LUA.bitcode[0]).read_stdout();
    let aggressive_assembly = assembly(daemon.remote.create_client_command(), "--aggressive")?;
    assert!(aggressive_assembly == assembly(site.create_mirctl_command(), "--aggressive")?);
    assert!(aggressive_assembly != assembly(daemon.remote.create_client_command(), "-O2")?);
    assert_eq!(daemon.remote.get_counter("/jobs_done"), 2);
    assert!(!daemon.read_log().contains("by mirctl-llvm-worker"));
    Ok(())
}

#[test]
fn a_network_daemon_selects_among_its_own_llcs() -> Result<()> {
    let (site, oldest_llc) = (create_site()?, Llvm::get_oldest().get_tool_path("llc"));
    let daemon = site.start_daemon(|serve| serve.arg("--llc").arg(&oldest_llc))?;
    let ir = generate_ir_module(1);
    for llvm in Llvm::list_required() {
        let mut client = daemon.remote.create_client_command();
        client.env("MIRCTL_LLC", llvm.get_tool_path("llc")).arg("llc");
        assert_eq!(client.pipe_text(&ir)?, llvm.create_command("llc").pipe_text(&ir)?);
    }
    assert_eq!(daemon.remote.get_counter("/cache_misses"), 2);

    // A local daemon would run the llc that `client_llc` names; a TLS daemon must decline the job.
    let client_llc = format!("{}\0", oldest_llc.display());
    let compile = Compile {
        language: Language::Ir,
        flags: vec!["-mtriple=x86_64"],
        output_name: "-",
        side_outputs: Vec::new(),
        client_llc: Some(&client_llc),
    };
    let job = Job::new(Task::Compile(compile), "a.ll", ir.as_bytes());
    assert!(Client::from_connection(connect(daemon.remote)?)?.submit(&job)?.wait()?.outcome(&job).is_err());
    assert_eq!(count_declined(daemon.remote, "the client has another LLVM version"), 1);
    Ok(())
}
