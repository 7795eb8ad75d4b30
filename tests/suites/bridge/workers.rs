//! A warm worker's output is byte-identical to llc's. Any job that emits a diagnostic falls back to llc.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mir_daemon::llvm::WARM_FLAGS;
use mir_tests::farm::{Site, send_signal};
use mir_tests::service::wait_until;
use mir_tests::{Llvm, RunCommand, create_llvm_command, create_temp_directory, get_mirctl_path, get_plugin_path};
use rayon::prelude::*;
use rustix::process::Signal;

use crate::daemon::Daemon;
use crate::{TRIPLES, compile_bitcode, compile_to_bytes, install_mirctl};

/// Pairs of llc flags and the triples whose sample programs are compiled with those flags.
const FLAG_SETS: &[(&str, &[&str])] = &[
    ("-filetype=obj -O=2 -relocation-model=pic", &[X86, ARM, "x86_64-apple-macosx14", "arm64-apple-macosx14"]),
    ("", &[X86, ARM]),
    ("-filetype=asm -O=1 -function-sections -addrsig", &[X86, ARM]),
    ("-filetype=obj -O=0 -relocation-model=static", &[X86, ARM]),
    ("-filetype=obj -O=3 -function-sections -data-sections -addrsig -frame-pointer=all", &[X86, ARM]),
    ("-filetype=obj -mtriple=x86_64-freebsd -mcpu=haswell -mattr=+avx2,-bmi2 -code-model=large", &[X86]),
    ("-filetype=obj -mtriple=aarch64-linux-android -mcpu=neoverse-n2 -mattr=+lse -code-model=tiny", &[ARM]),
];
const NONTERMINATING_ASSEMBLY: &str = "module asm \".rept 100000\n.rept 100000\n.if 0\n.endif\n.endr\n.endr\"";
const X86: &str = TRIPLES[0];
const ARM: &str = TRIPLES[1];

/// Together these cover constructors, thread-locals, sections, exceptions, jump tables and debug information.
fn select_programs(triple: &str) -> [&'static str; 2] {
    // Only `unwinding.cpp` needs system headers.
    [if triple.contains("linux") { "unwinding.cpp" } else { "exceptions.cpp" }, "control.c"]
}

#[test]
fn flag_sets_cover_every_supported_worker_flag() {
    for flag in WARM_FLAGS {
        assert!(FLAG_SETS.iter().any(|(flags, _)| flags.contains(flag)), "{flag}");
    }
}

#[test]
fn worker_output_is_identical_to_llc() {
    let site = Site::new(get_mirctl_path()).unwrap();
    let llc_flags =
        Vec::from_iter(Llvm::list_tested().iter().map(|llvm| format!("--llc={}", llvm.get_tool_path("llc").display())));
    let llc_flags: Vec<_> = llc_flags.iter().map(String::as_str).collect();
    let daemons = [Daemon::start_local(get_mirctl_path(), &[]), Daemon::start_remote(&site, &llc_flags)];
    Llvm::list_tested().iter().for_each(|llvm| compare_workers_with_llc(llvm, &daemons));
}

fn compare_workers_with_llc(llvm: &Llvm, daemons: &[Daemon<'_>; 2]) {
    let directory = create_temp_directory();
    let cases: Vec<_> =
        FLAG_SETS[0].1.iter().flat_map(|&triple| select_programs(triple).map(|name| (name, triple))).collect();
    let inputs: Vec<_> = cases
        .par_iter()
        .map(|&(name, triple)| (triple, compile_bitcode(llvm, directory.path(), name, triple)))
        .collect();
    let mut completed_count = daemons[0].list_worker_pids().len();
    for (flags, triples) in FLAG_SETS {
        for (_, input) in inputs.iter().filter(|(triple, _)| triples.contains(triple)) {
            let compile = |mut llc: Command| {
                compile_to_bytes(llc.env("MIRCTL_LLC", llvm.get_tool_path("llc")).args(flags.split_whitespace()), input)
            };
            let outputs: Vec<_> =
                [llvm.create_command("llc"), daemons[0].create_llc_command(), daemons[1].create_llc_command()]
                    .into_par_iter()
                    .map(compile)
                    .collect();
            assert!(outputs[0] == outputs[1] && outputs[0] == outputs[2], "LLVM {}: {flags} on {input:?}", llvm.major);
        }
        // One worker compiled both programs of each triple, so no state leaked from one module to the next.
        for worker_pids in daemons.iter().map(|daemon| daemon.list_worker_pids().split_off(completed_count)) {
            assert!(
                worker_pids.len() == 2 * triples.len() && worker_pids.chunks(2).all(|pair| pair[0] == pair[1]),
                "{flags}: {worker_pids:?}"
            );
        }
        completed_count += 2 * triples.len();
    }
}

fn write_module(directory: &Path, name: &str, text: &str) -> PathBuf {
    let path = directory.join(name).with_extension("ll");
    fs::write(&path, format!("target triple = \"{X86}\"\n{text}\n")).unwrap();
    path
}

fn write_constant_module(directory: &Path, number: usize) -> PathBuf {
    write_module(directory, &format!("m{number}"), &format!("define i32 @f() {{ ret i32 {number} }}"))
}

#[test]
fn pointer_size_does_not_leak_between_modules() {
    let (directory, daemon) = (create_temp_directory(), Daemon::start_local(get_mirctl_path(), &[]));
    let generate_ir = |triple: &str| {
        let mut clang = create_llvm_command("clang");
        clang.args(["-xc", "-", "-g", "-S", "-emit-llvm", "-o-", "-target", triple]).pipe_text("int a;").unwrap()
    };
    let (lp64, ilp32) = (generate_ir("x86_64-unknown-linux-gnu"), generate_ir("x86_64-unknown-linux-gnux32"));
    // The last of two triples selects the worker.
    let duplicate_triple = format!("target triple = \"x86_64-unknown-linux-gnu\"\n{ilp32}");
    for text in [lp64, ilp32, duplicate_triple] {
        let input = directory.path().join("a.ll");
        fs::write(&input, text).unwrap();
        assert!(
            compile_to_bytes(&mut daemon.create_llc_command(), &input)
                == compile_to_bytes(&mut create_llvm_command("llc"), &input)
        );
    }
    assert!(
        matches!(daemon.list_worker_pids()[..], [lp64, ilp32, duplicate_triple] if lp64 != ilp32 && ilp32 == duplicate_triple)
    );
}

#[test]
fn unsupported_flags_fall_back_to_llc() {
    let directory = create_temp_directory();
    let (daemon, input) = (Daemon::start_local(get_mirctl_path(), &[]), write_constant_module(directory.path(), 0));
    for flag in ["-use-ctors", "-asm-verbose=false", "-mtriple=x86_64-windows-msvc", "-mtriple=riscv64"] {
        assert!(
            compile_to_bytes(daemon.create_llc_command().arg(flag), &input)
                == compile_to_bytes(create_llvm_command("llc").arg(flag), &input),
            "{flag}"
        );
    }
    assert_eq!(daemon.list_worker_pids(), [0; 0]);
}

#[test]
fn warnings_and_errors_match_llc() {
    let directory = create_temp_directory();
    Daemon::for_each_transport(&[], |daemon| {
        // llc starts its messages with the path by which it was called.
        let program = regex::Regex::new(r"\S*llc(-22)?:").unwrap();
        for (name, text) in [
            ("syntax", "define void @f( {"),
            ("invalid", "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}"),
            ("cpu", "define void @f() \"target-cpu\"=\"none-such\" \"target-features\"=\"+64bit\" { ret void }"),
            (
                "warning",
                "define void @f() \"warn-stack-size\"=\"1\" {\n %a = alloca [999 x i8]\n store volatile i8 0, ptr %a\n ret void\n}",
            ),
            ("assembly", "define void @f() {\n call void asm \"nonsense\", \"\"()\n ret void\n}"),
        ] {
            let input = write_module(directory.path(), name, text);
            let [actual, expected] = [daemon.create_llc_command(), create_llvm_command("llc")].map(|mut llc| {
                let output = llc.arg(&input).args(["-filetype=obj", "-o", "-"]).run_with_input(&[]).unwrap();
                (output.status, program.replace_all(&String::from_utf8_lossy(&output.stderr), "llc:").into_owned())
            });
            assert!(actual == expected && !actual.1.is_empty(), "{name}: {actual:?}; expected {expected:?}");
        }
        assert_eq!(daemon.list_worker_pids(), [0; 0]);
    });
}

#[test]
fn an_invalid_module_with_debug_information_is_not_compiled() {
    let directory = create_temp_directory();
    let daemon = Daemon::start_local(get_mirctl_path(), &[]);
    let text = "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}
        !llvm.module.flags = !{!0}
        !0 = !{i32 2, !\"Debug Info Version\", i32 3}";
    let source = write_module(directory.path(), "invalid", text);
    create_llvm_command("llvm-as")
        .args(["-disable-verify", "-disable-auto-upgrade-debug-info"])
        .arg(&source)
        .read_stdout()
        .unwrap();
    for input in [source.with_extension("bc"), source] {
        let error = daemon.create_llc_command().arg(input).args(["-o", "-"]).read_stdout().unwrap_err();
        assert!(error.to_string().contains("may reference their own value"), "{error}");
    }
}

#[test]
fn killed_worker_is_replaced_without_failing_a_job() {
    let directory = create_temp_directory();
    Daemon::for_each_transport(&[], |daemon| {
        for number in 0..3 {
            let input = write_constant_module(directory.path(), number);
            assert!(
                compile_to_bytes(&mut daemon.create_llc_command(), &input)
                    == compile_to_bytes(&mut create_llvm_command("llc"), &input)
            );
            if number == 0 {
                let pid = daemon.list_worker_pids()[0];
                send_signal(pid, Signal::KILL).unwrap();
                wait_until("the worker is a zombie", || read_status_field(pid, "State").starts_with('Z')).unwrap();
            }
        }
        assert!(matches!(daemon.list_worker_pids()[..], [killed, next, last] if killed != next && next == last));
    });
}

#[test]
fn a_stopped_worker_is_resumed() {
    let directory = create_temp_directory();
    Daemon::for_each_transport(&["--job-timeout=30"], |daemon| {
        compile_to_bytes(&mut daemon.create_llc_command(), &write_constant_module(directory.path(), 0));
        let (pid, input) = (daemon.list_worker_pids()[0], write_constant_module(directory.path(), 1));
        send_signal(pid, Signal::STOP).unwrap();
        assert!(
            compile_to_bytes(&mut daemon.create_llc_command(), &input)
                == compile_to_bytes(&mut create_llvm_command("llc"), &input)
        );
        assert_eq!(daemon.list_worker_pids(), [pid, pid]);
    });
}

#[test]
fn worker_binary_is_in_the_cache_key() {
    let directory = create_temp_directory();
    let (program, input) = (install_mirctl(directory.path()), write_constant_module(directory.path(), 0));
    let worker = program.with_file_name("mirctl-llvm-worker");
    let original = get_plugin_path().with_file_name("mirctl-llvm-worker");
    Command::new("cp").args([&original, &worker]).read_stdout().unwrap();
    let daemon = Daemon::start_local(&program, &[]);
    for expected_job_count in [1, 2] {
        (0..2).for_each(|_| drop(compile_to_bytes(&mut daemon.create_llc_command(), &input)));
        assert_eq!(daemon.list_worker_pids().len(), expected_job_count);
        let append_byte = "cp \"$0\" \"$0.new\" && truncate --size=+1 \"$0.new\" && mv \"$0.new\" \"$0\"";
        Command::new("sh").args(["-c", append_byte]).arg(&worker).read_stdout().unwrap();
    }
}

#[test]
fn hung_worker_is_killed_at_the_timeout() {
    let directory = create_temp_directory();
    Daemon::for_each_transport(&["--job-timeout=3"], |daemon| {
        compile_to_bytes(&mut daemon.create_llc_command(), &write_constant_module(directory.path(), 0));
        let pid = daemon.list_worker_pids()[0];
        let limits = fs::read_to_string(format!("/proc/{pid}/limits")).unwrap();
        assert!(limits.lines().any(|line| line.starts_with("Max data size") && !line.contains("unlimited")));

        let error = daemon
            .create_llc_command()
            .arg(write_module(directory.path(), "endless", NONTERMINATING_ASSEMBLY))
            .args(["-o", "-"])
            .read_stdout()
            .unwrap_err();
        assert!(error.to_string().contains("time limit of 3 s"), "{error}");
        assert!(!Path::new(&format!("/proc/{pid}")).exists());
    });
}

#[test]
fn workers_are_recycled() {
    let directory = create_temp_directory();
    let daemon = Daemon::start_local(get_mirctl_path(), &["--workers=1"]);
    let inputs = (0..201).map(|number| write_constant_module(directory.path(), number));
    daemon.create_llc_command().args(inputs).arg("--out-dir").arg(directory.path().join("out")).read_stdout().unwrap();
    let worker_pids = daemon.list_worker_pids();
    assert!(worker_pids.len() == 201 && worker_pids[0] == worker_pids[199] && worker_pids[0] != worker_pids[200]);
}

fn read_status_field(pid: u32, field: &str) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(":\t")).unwrap().into()
}

#[test]
fn local_worker_has_a_seccomp_filter() {
    let (directory, daemon) = (create_temp_directory(), Daemon::start_local(get_mirctl_path(), &[]));
    compile_to_bytes(&mut daemon.create_llc_command(), &write_constant_module(directory.path(), 0));
    assert!(count_seccomp_filters(daemon.list_worker_pids()[0]) == 1);
}

/// Counts the seccomp filters of `pid`, excluding those inherited from this process.
fn count_seccomp_filters(pid: u32) -> u32 {
    let read_filter_count = |pid| read_status_field(pid, "Seccomp_filters").parse::<u32>().unwrap();
    read_filter_count(pid) - read_filter_count(std::process::id())
}

#[test]
fn remote_job_runs_in_an_isolated_process() {
    let site = Site::new(get_mirctl_path()).unwrap();
    let (directory, daemon) = (create_temp_directory(), Daemon::start_remote(&site, &[]));
    compile_to_bytes(daemon.create_llc_command().arg("-filetype=obj"), &write_constant_module(directory.path(), 0));
    let worker = daemon.list_worker_pids()[0];
    let environment = fs::read_to_string(format!("/proc/{worker}/environ")).unwrap();
    let settings: Vec<_> = environment.split_terminator('\0').collect();
    let [library_path, preload] = settings[..] else { panic!("expected two variables: {settings:?}") };
    assert!(library_path.starts_with("LD_LIBRARY_PATH=") && preload.starts_with("LD_PRELOAD=libLLVM"), "{settings:?}");
    assert!(
        count_seccomp_filters(worker) == 1 && u64::from_str_radix(&read_status_field(worker, "CapEff"), 16) == Ok(0)
    );

    let nonterminating_module = write_module(directory.path(), "endless", NONTERMINATING_ASSEMBLY);
    let mut client = daemon.create_llc_command().arg("-filetype=obj").arg(nonterminating_module).spawn().unwrap();
    let find_child_pid =
        || fs::read_to_string(format!("/proc/{worker}/task/{worker}/children")).ok()?.trim().parse().ok();
    wait_until("the job has a second seccomp filter", || {
        find_child_pid().is_some_and(|job| count_seccomp_filters(job) == 2)
    })
    .unwrap();
    let job = find_child_pid().unwrap();
    let read_descriptor_target = |number| fs::read_link(format!("/proc/{job}/fd/{number}")).ok();
    let files: Vec<_> = (0..100).filter_map(read_descriptor_target).collect();
    assert!(files.len() == 5 && files.iter().all(|file| file.to_string_lossy().starts_with("/memfd:")), "{files:?}");

    client.kill().and_then(|()| client.wait()).unwrap();
    wait_until("the job exits after its client", || read_descriptor_target(1).is_none()).unwrap();
}

#[test]
fn worker_with_a_different_build_id_is_not_used() {
    let directory = create_temp_directory();
    let worker = get_plugin_path().with_file_name("mirctl-llvm-worker");
    let mut bytes = fs::read(&worker).unwrap();
    let error_message = Command::new(&worker).read_stdout().unwrap_err().to_string();
    let build = error_message.split_whitespace().last().unwrap();
    for occurrence in regex::bytes::Regex::new(&regex::escape(build)).unwrap().find_iter(&bytes.clone()) {
        bytes[occurrence.end() - 1] = b'x';
    }
    let (program, patched_worker) = (install_mirctl(directory.path()), directory.path().join("other"));
    fs::write(&patched_worker, bytes).unwrap();
    Command::new("install")
        .arg(patched_worker)
        .arg(program.with_file_name("mirctl-llvm-worker"))
        .read_stdout()
        .unwrap();

    let (daemon, input) = (Daemon::start_local(&program, &[]), write_constant_module(directory.path(), 0));
    assert!(
        compile_to_bytes(&mut daemon.create_llc_command(), &input)
            == compile_to_bytes(&mut create_llvm_command("llc"), &input)
    );
    assert!(daemon.list_worker_pids().is_empty() && daemon.read_log().contains("works only for a daemon of mirctl"));
}
