//! A compile is cached only if all the code that runs it is identified, and it reads nothing but its input.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use mir_ipc::Error;
use mir_tests::service::{Daemon, generate_numbered_ir};
use mir_tests::{RunCommand, create_llvm_command, get_llvm_bin_directory, get_mirctl_path};
use rustix::process::{Pid, Resource, Rlimit};

use crate::support::*;

const ORIGINAL_COMMENT: &str = "-- Begin function";
const PATCHED_COMMENT: &str = "-- BEGIN function";

/// The path at which llc finds the library whose name starts with `prefix`.
fn find_library(prefix: &str) -> Result<PathBuf> {
    let listing = create_llvm_command("llc").env("LD_TRACE_LOADED_OBJECTS", "1").read_stdout()?;
    let line = listing.lines().find(|line| line.trim_start().starts_with(prefix));
    line.and_then(|line| line.split_whitespace().nth(2)).map(PathBuf::from).context("llc does not load the library")
}

/// Writes a libLLVM that has the original's size and build id, but prints `PATCHED_COMMENT`.
fn install_patched_llvm(directory: &Path) -> Result<()> {
    let original = find_library("libLLVM")?;
    fs::create_dir_all(directory)?;
    let patched_file = fs::File::create(directory.join(original.file_name().context("no file name")?))?;
    let mut sed = Command::new("sed");
    sed.env("LC_ALL", "C").arg(format!("s/{ORIGINAL_COMMENT}/{PATCHED_COMMENT}/g")).arg(&original).stdout(patched_file);
    assert!(sed.status()?.success());
    Ok(())
}

fn compile_c(source: &str, arguments: &[&str], output: &Path) -> Result<()> {
    create_llvm_command("clang").args(["-xc", "-"]).args(arguments).arg("-o").arg(output).pipe_text(source).map(drop)
}

fn compile_module(daemon: &Daemon, variable: &str, value: &Path) -> Result<String> {
    create_no_fallback_client(daemon, "llc").env(variable, value).pipe_text(&generate_numbered_ir(1))
}

#[test]
fn a_new_llvm_is_detected_even_after_failed_probes() -> Result<()> {
    let mut daemon = Daemon::new(get_mirctl_path(), &[]);
    let library_directory = daemon.path("lib");
    daemon.env("LD_LIBRARY_PATH", &library_directory).restart()?;

    // Each increment of `limit` lets the probe open one more descriptor before it fails.
    let (client, ir) = (daemon.connect()?, generate_numbered_ir(1));
    let (job, pid) = (build_compile_job(&ir), Pid::from_raw(daemon.pid() as i32));
    let maximum = rustix::process::getrlimit(Resource::Nofile).maximum;
    for limit in daemon.count_open_files()? as u64.. {
        rustix::process::prlimit(pid, Resource::Nofile, Rlimit { current: Some(limit), maximum })?;
        match client.submit(&job)?.wait()?.outcome(&job) {
            Ok(_) => break,
            Err(error) => assert!(matches!(error, Error::Declined(_)) && limit < 200, "{error}"),
        }
    }
    rustix::process::prlimit(pid, Resource::Nofile, Rlimit { current: maximum, maximum })?;
    assert!(count_declined(&daemon, "llc could not be identified")? > 0);

    assert!(compile_module(&daemon, "LD_LIBRARY_PATH", &library_directory)?.contains(ORIGINAL_COMMENT));
    install_patched_llvm(&library_directory)?;
    for _ in 0..2 {
        assert!(compile_module(&daemon, "LD_LIBRARY_PATH", &library_directory)?.contains(PATCHED_COMMENT));
        // This client's llc still loads the original.
        assert!(create_no_fallback_client(&daemon, "llc").pipe_text(&ir)?.contains(ORIGINAL_COMMENT));
        daemon.restart()?;
    }
    Ok(())
}

#[test]
fn every_library_is_in_the_key() -> Result<()> {
    let mut daemon = Daemon::new(get_mirctl_path(), &[]);
    let (directory, original) = (daemon.path(""), find_library("libm.")?);
    let copy = directory.join(original.file_name().context("no file name")?);
    fs::copy(&original, &copy)?;
    daemon.env("LD_LIBRARY_PATH", &directory).restart()?;
    compile_module(&daemon, "LD_LIBRARY_PATH", &directory)?;
    // The same contents at another path.
    create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1))?;
    assert_eq!(get_hits_and_misses(&daemon)?, (1, 1));

    fs::write(&copy, [fs::read(original)?, vec![0]].concat())?;
    compile_module(&daemon, "LD_LIBRARY_PATH", &directory)?;
    create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1))?;
    // Only the second client still loads the original library, whose result is cached.
    assert_eq!(get_hits_and_misses(&daemon)?, (2, 2));
    Ok(())
}

#[test]
fn a_wrapper_runs_on_the_client() -> Result<()> {
    let mut daemon = Daemon::start(&[])?;
    let (llc, script, program) = (get_llvm_bin_directory().join("llc"), daemon.path("script"), daemon.path("program"));
    let script_text = format!("#!/bin/sh\nexec {llc:?} -x86-asm-syntax=intel \"$@\"\n");
    Command::new("sh").args(["-c", "cat >\"$0\" && chmod +x \"$0\""]).arg(&script).pipe_text(&script_text)?;
    let source = format!("#include <unistd.h>\nint main(int c, char **v) {{ return execv({script:?}, v); }}");
    // The wrapper program links libLLVM, as llc does.
    let library = find_library("libLLVM")?;
    compile_c(&source, &["-Wl,--no-as-needed", &format!("-Wl,{}", library.display())], &program)?;

    for wrapper in [script, program] {
        for daemon_llc in [&llc, &wrapper] {
            daemon.env("MIRCTL_LLC", daemon_llc).restart()?;
            assert!(compile_module(&daemon, "MIRCTL_LLC", &wrapper)?.contains(".intel_syntax"));
            assert_eq!((daemon.get_status()?.jobs_done, count_declined(&daemon, "llc is a wrapper")?), (0, 1));
        }
    }
    Ok(())
}

#[test]
fn a_preloaded_library_affects_only_its_own_client() -> Result<()> {
    let mut daemon = Daemon::new(get_mirctl_path(), &[]);
    let preload = daemon.path("preload.so");
    let source = r##"#include <string.h>
        #include <unistd.h>
        __attribute__((constructor)) void f(int c, char **v) { if (strstr(v[0], "/llc")) write(1, "# hook\n", 7); }"##;
    compile_c(source, &["-shared", "-fPIC"], &preload)?;
    daemon.env("LD_PRELOAD", &preload).restart()?;
    let expected = create_llc_command(&daemon, "").pipe_text(&generate_numbered_ir(1))?;
    assert_eq!(create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1))?, expected);
    assert_eq!(compile_module(&daemon, "LD_PRELOAD", &preload)?, format!("# hook\n{expected}"));
    assert_eq!(get_hits_and_misses(&daemon)?, (0, 1));
    Ok(())
}

#[test]
fn bpf_embeds_the_current_source() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for comment in ["first", "second"] {
        fs::write(daemon.path("a.c"), format!("int f(int x) {{\n  return x + 1; // {comment}\n}}\n"))?;
        let mut clang = create_llvm_command("clang");
        clang
            .args(["--target=bpf", "-O2", "-gdwarf-4", "-emit-llvm", "-c", "a.c"])
            .current_dir(daemon.path(""))
            .read_stdout()?;
        let output = assert_matches_llc(&daemon, "-filetype=obj a.bc -o -", &[])?;
        assert!(String::from_utf8_lossy(&output.stdout).contains(comment));
    }
    assert_eq!(count_declined(&daemon, "the target bpf")?, 2);
    Ok(())
}

#[test]
fn unsupported_targets_are_declined_for_every_selection_method() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let second_triple = "target triple = \"x86_64\" target /**/ triple = \"\\62pf\"";
    for (flag, text) in [("-march=bpf", ""), ("-mtriple=x86_64 -mtriple=bpf", ""), ("-mtriple=", second_triple)] {
        fs::write(daemon.path("a.ll"), text)?;
        assert!(assert_matches_llc(&daemon, &format!("{flag} a.ll -o -"), &[])?.status.success());
    }
    assert_eq!((daemon.get_status()?.jobs_done, count_declined(&daemon, "the target bpf")?), (0, 3));
    Ok(())
}
