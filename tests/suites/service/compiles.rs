//! Compiles through a daemon match llc's output, and a failing compile does not affect others.

use std::fs;

use anyhow::Result;
use mir_tests::service::{Daemon, generate_numbered_ir, wait_until};
use mir_tests::{RunCommand, create_llvm_command, create_mirctl_command};
use rustix::process::Signal;

use crate::support::*;

const C_SOURCE: &str =
    "static __thread int n; void g(int); __attribute__((constructor)) void f(void) { while (n++ < 9) g(n); }";

fn run_clang(daemon: &Daemon, arguments: &str, source: &str) -> Result<()> {
    let mut clang = create_llvm_command("clang");
    clang.args(["-x", "c", "-", "-O2", "-emit-llvm"]).args(arguments.split(' ')).current_dir(daemon.path(""));
    clang.pipe_text(source).map(drop)
}

#[test]
fn objects_and_assembly_match_llc() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::create_dir(daemon.path("sub"))?;
    let targets = ["x86_64-linux-gnu", "aarch64-linux-gnu", "arm64-apple-macos13", "x86_64-windows-msvc"];
    for target in targets {
        run_clang(&daemon, &format!("--target={target} -g -gcodeview -c -o a.bc"), C_SOURCE)?;
        assert_matches_llc(&daemon, "-O2 --filetype obj a.bc -o sub/a.o", &["sub/a.o"])?;
        assert_matches_llc(&daemon, "-O2 --filetype obj a.bc -o b.o", &["b.o"])?;
        assert_matches_llc(&daemon, "-function-sections a.bc -o -", &[])?;
    }
    // The output name is part of the cache key only for Windows targets.
    assert_eq!(get_hits_and_misses(&daemon)?, (3, 9));
    assert_matches_llc(&daemon, &format!("-filetype=obj a.bc -o {}", daemon.path("c.o").display()), &["c.o"])?;
    assert_matches_llc(&daemon, "-filetype=obj a.bc", &["a.obj"])?;
    Ok(())
}

#[test]
fn side_outputs_are_cached() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    run_clang(&daemon, "--target=x86_64-linux-gnu -g -gsplit-dwarf -c -o a.bc", C_SOURCE)?;
    let flags = "-filetype=obj -split-dwarf-file=a.dwo -split-dwarf-output=a.dwo -pass-remarks-output a.yaml a.bc";
    for _ in 0..2 {
        assert_matches_llc(&daemon, flags, &["a.o", "a.dwo", "a.yaml"])?;
    }
    assert_eq!(get_hits_and_misses(&daemon)?, (1, 1));
    Ok(())
}

#[test]
fn compiles_multiple_inputs_in_one_invocation() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    (1..=2).try_for_each(|n| fs::write(daemon.path(&format!("{n}.ll")), generate_numbered_ir(n)))?;
    fs::write(daemon.path("bad.ll"), "define")?;
    let mut local = create_mirctl_command();
    local.current_dir(daemon.path("")).env("MIRCTL_LLC", create_llvm_command("llc").get_program());
    for (mut client, directory) in [(create_no_fallback_client(&daemon, ""), "served"), (local, "local")] {
        let output = client
            .args(["llc", "-filetype=obj", "1.ll", "bad.ll", "2.ll", "--out-dir", directory])
            .run_with_input(&[])?;
        assert!(output.status.code() == Some(1) && decode_stderr(&output).contains("bad.ll:1:7"), "{output:?}");
        for n in 1..=2 {
            let expected =
                create_llc_command(&daemon, &format!("-filetype=obj {n}.ll -o -")).run_with_input(&[])?.stdout;
            assert_eq!(fs::read(daemon.path(&format!("{directory}/{n}.o")))?, expected);
        }
    }
    Ok(())
}

#[test]
fn mir_repair_and_rejection_match_a_local_run() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let leaf = "int f(int i) { volatile int a[8]; a[i] = 1; return a[0]; }";
    let cleanup_source = "void g(void), done(int *); void f(void) { int x __attribute__((cleanup(done))) = 0; g(); }";
    for (source, is_rejected) in [(leaf, false), (cleanup_source, true)] {
        run_clang(&daemon, "--target=aarch64-linux-gnu -fexceptions -c -o a.bc", source)?;
        create_llc_command(&daemon, "-stop-before=branch-folder a.bc -o a.mir").read_stdout()?;
        let arguments = ["llc", "-start-before=branch-folder", "a.mir", "-o", "-"];
        let daemon_output = create_no_fallback_client(&daemon, "").args(arguments).run_with_input(&[])?;
        assert_eq!(
            daemon_output,
            create_mirctl_command().args(arguments).current_dir(daemon.path("")).run_with_input(&[])?
        );
        assert_eq!(
            (!daemon_output.status.success(), decode_stderr(&daemon_output).contains("landing pads")),
            (is_rejected, is_rejected)
        );
    }
    assert_eq!(daemon.get_status()?.jobs_done, 2);
    Ok(())
}

#[test]
fn flags_added_by_a_repair_are_forwarded_to_llc() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let source = "void use(void *); void f(void) { long flag; char buffer[8]; use(&flag); use(buffer); }";
    run_clang(&daemon, "--target=x86_64-linux-gnu -fstack-protector-strong -c -o a.bc", source)?;
    create_llc_command(&daemon, "-stop-after=greedy,1 a.bc -o a.mir").read_stdout()?;
    let daemon_output = create_no_fallback_client(&daemon, "llc -start-after=greedy,1 a.mir -o -").read_stdout()?;
    assert_eq!(daemon_output, create_llc_command(&daemon, "a.bc -o -").read_stdout()?);
    assert_eq!(daemon.get_status()?.jobs_done, 1);
    Ok(())
}

#[test]
fn errors_match_llc() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for text in ["define void @f() { oops }", "\n\ndefine i8 @f() {\n  ret i16 0\n}", "BC\u{0}"] {
        fs::write(daemon.path("bad.ll"), text)?;
        fs::write(daemon.path("old.s"), "old")?;
        assert!(!assert_matches_llc(&daemon, "bad.ll -o -", &[])?.status.success());
        create_no_fallback_client(&daemon, "llc bad.ll -o old.s").run_with_input(&[])?;
        assert_eq!(fs::read_to_string(daemon.path("old.s"))?, "old");
    }
    assert_matches_llc(&daemon, "missing.ll", &[]).map(drop)
}

#[test]
fn assembly_that_reads_files_is_never_stale() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    fs::write(daemon.path("data"), "")?;
    let absolute_include_source =
        format!(r#"void f(void) {{ __asm__(".include \"{}\""); }}"#, daemon.path("data").display());
    for (source, form) in
        [(r#"__asm__(".incbin \"data\"");"#, "-c"), (&absolute_include_source, "-c"), (&absolute_include_source, "-S")]
    {
        run_clang(&daemon, &format!("{form} -o a.ir"), source)?;
        for data in [".byte 1\n", ".byte 2\n"] {
            fs::write(daemon.path("data"), data)?;
            assert!(assert_matches_llc(&daemon, "-filetype=obj a.ir -o -", &[])?.status.success());
        }
    }
    assert_matches_llc(&daemon, "-I . -filetype=obj a.ir -o -", &[])?;
    let reasons = [("assembly that reads other files".into(), 6), ("the flag -I".into(), 1)];
    assert_eq!(daemon.get_status()?.not_cacheable, reasons);
    Ok(())
}

#[test]
fn include_directive_built_by_a_macro_is_never_stale() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    for path in ["data".into(), daemon.path("data")] {
        let assembly = format!(".macro m a, b\n\\5Ca\\5Cb \\22{}\\22\n.endm\nm .i, nclude", path.display());
        fs::write(daemon.path("a.ll"), format!("module asm \"{assembly}\""))?;
        for data in [".byte 1\n", ".byte 2\n"] {
            fs::write(daemon.path("data"), data)?;
            assert!(assert_matches_llc(&daemon, "a.ll -o -", &[])?.status.success());
        }
    }
    Ok(())
}

#[test]
fn include_directive_built_from_an_operand_is_never_stale() -> Result<()> {
    let daemon = Daemon::start(&[])?;
    let write_module = |symbol: &str, assembly: &str| {
        let call = format!("call void asm sideeffect \"{assembly}\", \"i\"(ptr @{symbol})");
        let head = "source_filename = \"a.c\"\ntarget triple = \"x86_64-linux-gnu\"";
        let text = format!("{head}\n@{symbol} = dso_local global i8 0\ndefine void @f() {{\n{call}\nret void\n}}");
        fs::write(daemon.path("a.ll"), text)?;
        create_llvm_command("llvm-as").arg(daemon.path("a.ll")).read_stdout()
    };
    for (symbol, suffix) in [(".include", ""), ("\".i\"", "nclude")] {
        write_module(symbol, &format!("${{0:c}}{suffix} \\22{}\\22", daemon.path("data").display()))?;
        for data in [".byte 1\n", ".byte 2\n"] {
            fs::write(daemon.path("data"), data)?;
            for input in ["a.ll", "a.bc"] {
                assert!(assert_matches_llc(&daemon, &format!("-filetype=obj {input} -o -"), &[])?.status.success());
            }
        }
    }
    write_module("counter", "incb ${0:c}")?;
    assert_matches_llc(&daemon, "a.ll -o -", &[]).and_then(|_| assert_matches_llc(&daemon, "a.bc -o -", &[]))?;
    assert_eq!(get_hits_and_misses(&daemon)?, (0, 2));
    Ok(())
}

#[test]
fn a_crash_fails_one_job_with_its_message() -> Result<()> {
    let daemon = start_gated_daemon(&["--workers", "1"])?;
    fs::write(daemon.path("crash"), "")?;
    let client = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?;
    open_gate(&daemon)?;
    let output = client.wait_with_output()?;
    assert!(output.status.code() == Some(134) && decode_stderr(&output).contains("LLVM ERROR: simulated fatal error"));
    fs::remove_file(daemon.path("crash"))?;
    finish_compile(&daemon, start_compile(&daemon, create_no_fallback_client(&daemon, ""))?).map(drop)
}

#[test]
fn hung_llc_is_killed_at_the_timeout() -> Result<()> {
    let daemon = start_gated_daemon(&["--job-timeout", "1"])?;
    let output = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?.wait_with_output()?;
    assert!(!output.status.success() && decode_stderr(&output).contains("time limit of 1 s"), "{output:?}");
    assert!(daemon.list_child_pids().is_empty());
    Ok(())
}

#[test]
fn excessive_allocation_fails_at_the_memory_limit() -> Result<()> {
    let daemon = Daemon::start(&["--job-memory", "100MiB"])?;
    let oversized_module =
        "module asm \".rept 40000000\"\nmodule asm \".quad 0x1234567812345678\"\nmodule asm \".endr\"\n";
    let output = create_no_fallback_client(&daemon, "llc -filetype=obj").run_with_input(oversized_module.as_bytes())?;
    assert!(!output.status.success() && decode_stderr(&output).contains("out of memory"), "{output:?}");
    create_no_fallback_client(&daemon, "llc").pipe_text(&generate_numbered_ir(1)).map(drop)
}

#[test]
fn killed_llc_is_restarted() -> Result<()> {
    let daemon = start_gated_daemon(&[])?;
    let client = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?;
    rustix::process::kill_process(daemon.list_child_pids()[0], Signal::KILL)?;
    wait_until("llc starts again", || count_llc_runs(&daemon) == 2)?;
    open_gate(&daemon)?;
    assert_eq!(finish_compile(&daemon, client)?, "");
    Ok(())
}

#[test]
fn a_stopped_llc_is_resumed() -> Result<()> {
    let daemon = start_gated_daemon(&["--job-timeout", "30"])?;
    let client = start_compile(&daemon, create_no_fallback_client(&daemon, ""))?;
    rustix::process::kill_process_group(daemon.list_child_pids()[0], Signal::STOP)?;
    open_gate(&daemon)?;
    assert_eq!((finish_compile(&daemon, client)?.as_str(), count_llc_runs(&daemon)), ("", 1));
    Ok(())
}
