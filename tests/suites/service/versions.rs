//! Each client gets the result of its own llc, whichever LLVM version that is.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use anyhow::Result;
use mir_tests::service::{Daemon, generate_numbered_ir};
use mir_tests::{Llvm, RunCommand, create_mirctl_command, get_mirctl_path};

use crate::support::*;

/// Runs `arguments` with the llc of `llvm`, through `daemon` and locally. Asserts equal failures and returns stderr.
fn capture_compile_error(daemon: &Daemon, llvm: &Llvm, arguments: &str, stdin: &[u8]) -> Result<String> {
    let mut local = create_mirctl_command();
    local.current_dir(daemon.path("")).args(arguments.split(' '));
    let [daemon_output, local] = [create_no_fallback_client(daemon, arguments), local]
        .map(|mut client| client.env("MIRCTL_LLC", llvm.get_tool_path("llc")).run_with_input(stdin));
    let (daemon_output, local) = (daemon_output?, local?);
    assert!(daemon_output == local && local.status.code() == Some(1), "{daemon_output:?}\n{local:?}");
    Ok(decode_stderr(&local))
}

/// Creates a command that runs mirctl through a link called `name`, with `daemon` and without `MIRCTL_LLC`.
fn create_link_command(daemon: &Daemon, name: &str) -> Result<Command> {
    if !daemon.path(name).exists() {
        symlink(get_mirctl_path(), daemon.path(name))?;
    }
    let mut command = Command::new(daemon.path(name));
    let path = std::env::join_paths(Llvm::list_required().map(|llvm| &llvm.bin_directory))?;
    command.env("MIRCTL_SERVER", daemon.address().to_string()).env("PATH", path).env_remove("MIRCTL_LLC");
    Ok(command)
}

#[test]
fn one_daemon_serves_and_caches_each_version() -> Result<()> {
    let (daemon, ir) = (Daemon::start(&[])?, generate_numbered_ir(1));
    let [oldest_assembly, default_assembly] =
        Llvm::list_required().map(|llvm| llvm.create_command("llc").pipe_text(&ir));
    let (oldest_assembly, default_assembly) = (oldest_assembly?, default_assembly?);
    assert_ne!(oldest_assembly, default_assembly);
    for (llvm, expected) in Llvm::list_required().into_iter().zip([&oldest_assembly, &default_assembly]) {
        let mut client = create_no_fallback_client(&daemon, "llc");
        assert_eq!(client.env("MIRCTL_LLC", llvm.get_tool_path("llc")).pipe_text(&ir)?, *expected);
        assert_eq!(create_link_command(&daemon, &format!("llc-{}", llvm.major))?.pipe_text(&ir)?, *expected);
    }
    assert_eq!(create_link_command(&daemon, "llc")?.pipe_text(&ir)?, default_assembly);
    let mut link = create_link_command(&daemon, "llc-19")?;
    assert_eq!(link.env("MIRCTL_LLC", Llvm::get_default().get_tool_path("llc")).pipe_text(&ir)?, oldest_assembly);
    assert_eq!(get_hits_and_misses(&daemon)?, (4, 2));
    Ok(())
}

#[test]
fn a_job_without_an_llc_gets_the_version_that_it_names() -> Result<()> {
    let oldest_llc = Llvm::get_oldest().get_tool_path("llc");
    let (daemon, ir) = (Daemon::start(&["--llc", &oldest_llc.to_string_lossy()])?, generate_numbered_ir(1));
    let client = daemon.connect()?;
    let compile = |llvm_version| -> Result<String> {
        let mut job = build_compile_job(&ir);
        job.target.llvm_version = llvm_version;
        Ok(String::from_utf8(client.submit(&job)?.wait()?.outcome(&job)?.output.unwrap_or_default().concat())?)
    };
    assert_eq!(compile(None)?, Llvm::get_default().create_command("llc").pipe_text(&ir)?);
    assert_eq!(compile(Some(19))?, Command::new(oldest_llc).pipe_text(&ir)?);
    assert!(compile(Some(7)).is_err() && count_declined(&daemon, "the daemon has no llc")? == 1);
    Ok(())
}

#[test]
fn a_flag_that_the_llc_lacks_is_declined() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let message =
        capture_compile_error(&daemon, Llvm::get_oldest(), "llc -gsframe", generate_numbered_ir(1).as_bytes())?;
    assert!(message.contains("Unknown command line argument '-gsframe'"), "{message}");
    create_no_fallback_client(&daemon, "llc -gsframe").pipe_text(&generate_numbered_ir(1))?;
    assert_eq!((count_declined(&daemon, "the flag -gsframe")?, daemon.get_status()?.jobs_done), (1, 1));
    Ok(())
}

#[test]
fn newer_bitcode_error_names_both_versions() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let assemble = |llvm: &Llvm, triple: &str| {
        let ir = generate_numbered_ir(1).replace("x86_64-unknown-linux-gnu", triple);
        llvm.create_command("llvm-as").arg("-o").arg(daemon.path("a.bc")).pipe_text(&ir)
    };
    // Darwin's bitcode has a wrapper.
    for triple in ["x86_64-unknown-linux-gnu", "arm64-apple-macosx14"] {
        assemble(Llvm::get_default(), triple)?;
        for (arguments, stdin) in [("llc a.bc", Vec::new()), ("llc", fs::read(daemon.path("a.bc"))?)] {
            let message = capture_compile_error(&daemon, Llvm::get_oldest(), arguments, &stdin)?;
            assert!(message.contains("error: the bitcode is from LLVM 22, and llc is from LLVM 19"), "{message}");
        }
        assemble(Llvm::get_oldest(), triple)?;
        assert!(assert_matches_llc(&daemon, "a.bc -o -", &[])?.status.success());
    }
    Ok(())
}

/// Writes the MIR that `llvm` prints for `triple` to `a.mir`.
fn write_mir(daemon: &Daemon, llvm: &Llvm, triple: &str) -> Result<()> {
    let mut llc = llvm.create_command("llc");
    llc.args(["-stop-before=branch-folder", "-mtriple", triple, "-o"]).arg(daemon.path("a.mir"));
    llc.pipe_text(&generate_numbered_ir(3)).map(drop)
}

#[test]
fn a_compile_from_mir_needs_an_audited_version_and_its_llc() -> Result<()> {
    let (daemon, [oldest, default]) = (Daemon::start(&[])?, Llvm::list_required());
    let arguments = "llc -start-before=branch-folder a.mir -o a.s";
    // mirctl does not parse the MIR of i686.
    for triple in ["x86_64-linux-gnu", "i686-linux-gnu"] {
        write_mir(&daemon, oldest, triple)?;
        for llvm in [oldest, default] {
            let message = capture_compile_error(&daemon, llvm, arguments, &[])?;
            assert!(message.contains("cannot compile the MIR of LLVM 19"), "{message}");
        }
        write_mir(&daemon, default, triple)?;
        let message = capture_compile_error(&daemon, oldest, arguments, &[])?;
        assert!(message.contains("the MIR is from LLVM 22, and llc is from LLVM 19"), "{message}");
        assert!(!daemon.path("a.s").exists());
    }
    Ok(())
}

#[test]
fn mir_selects_the_llc_of_its_version() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let arguments = ["-run-pass=machine-cp", "-o=-", &daemon.path("a.mir").display().to_string()];
    for triple in ["x86_64-linux-gnu", "riscv64-linux-gnu"] {
        for llvm in Llvm::list_required() {
            write_mir(&daemon, llvm, triple)?;
            let expected = llvm.create_command("llc").args(arguments).read_stdout()?;
            assert_eq!(create_link_command(&daemon, "llc")?.args(arguments).read_stdout()?, expected);
        }
        let error = create_link_command(&daemon, "llc-19")?.args(arguments).read_stdout().unwrap_err().to_string();
        assert!(error.contains("the MIR is from LLVM 22, and llc is from LLVM 19"), "{error}");
    }
    Ok(())
}

#[test]
fn the_llvm_version_of_hand_written_mir_is_in_the_cache_key() -> Result<()> {
    let (daemon, mir) = (Daemon::start(&[])?, fs::read_to_string(get_example_path("func.mir"))?);
    for _ in 0..2 {
        for (option, key) in [("--llvm-version 19", "hasEHCatchret"), ("", "hasEHContTarget")] {
            let output = create_no_fallback_client(&daemon, &format!("fmt - {option}")).pipe_text(&mir)?;
            assert!(output.contains(key), "{output}");
        }
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (2, 2));
    let output = create_link_command(&daemon, "llc-19")?.args(["-x=mir", "-run-pass=hoist"]).pipe_text(&mir)?;
    assert!(output.contains("hasEHCatchret"), "{output}");
    Ok(())
}
