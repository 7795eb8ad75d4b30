//! Tests the LLVM plugin, which runs `--aggressive` inside llc and clang.

use std::fs;
use std::path::Path;
use std::process::Command;

use mir_tests::differential::Pass;
use mir_tests::execution::run_csmith;
use mir_tests::generator::{self, Arch};
use mir_tests::{
    Llvm, RunCommand, create_llvm_command, create_mirctl_command, create_temp_directory, get_mirctl_path,
    get_plugin_path, get_tests_directory,
};

use crate::daemon::Daemon;
use crate::{TRIPLES, compile_bitcode, compile_to_bytes, create_clang_command, install_mirctl};

const OBJECT_FLAGS: [&str; 2] = ["-filetype=obj", "-relocation-model=pic"];

fn create_aggressive_llc_command() -> Command {
    get_plugin_path();
    let mut llc = create_mirctl_command();
    llc.args(["llc", "--aggressive"]).args(OBJECT_FLAGS);
    llc
}

fn run_pass_in_llc(mir: &str) -> String {
    let mut llc = create_llvm_command("llc");
    llc.arg("-load").arg(get_plugin_path()).args(["-run-pass=mirctl-aggressive", "-verify-machineinstrs"]);
    llc.args(["-x=mir", "-o=-"]).pipe_text(mir).unwrap()
}

/// The substitutions and the body of each function.
fn split_functions(mir: &str) -> Vec<&str> {
    mir.split("\n---\nname:").skip(1).map(|function| function.split_once("debugValueSub").unwrap().1).collect()
}

fn count_instructions(function: &str) -> usize {
    let body = function.split_once("\nbody:").unwrap().1.lines().filter_map(|line| line.strip_prefix("    "));
    body.filter(|line| !line.trim().is_empty() && !line.starts_with("DBG_") && !line.starts_with("liveins")).count()
}

#[test]
fn plugin_hoisting_matches_mirctl_output() {
    for arch in [Arch::X86_64, Arch::AArch64] {
        // In llc's pipeline, branch-folder has already hoisted before the plugin runs.
        let input =
            Pass::Fmt.run_llc(&Pass::Hoist.run_mirctl(&generator::generate_module(arch, 0..300)).unwrap()).unwrap();
        let mirctl_output =
            create_mirctl_command().args(["hoist", "--aggressive", "--check", "-"]).pipe_text(&input).unwrap();
        let (mirctl_output, plugin_output) = (Pass::Fmt.run_llc(&mirctl_output).unwrap(), run_pass_in_llc(&input));
        let mut changed_count = 0;
        for ((before, expected), actual) in
            split_functions(&input).iter().zip(split_functions(&mirctl_output)).zip(split_functions(&plugin_output))
        {
            // Skip functions with fewer instructions: the plugin has also sunk instructions there.
            if count_instructions(actual) >= count_instructions(expected) {
                assert_eq!(actual, expected);
                changed_count += usize::from(actual != *before);
            }
        }
        assert!(changed_count >= 40, "only {changed_count} functions for {arch:?} changed");
    }
}

#[test]
fn plugin_sinking_merges_operands_memory_operands_and_debug_info() {
    let path = get_tests_directory().join("suites/bridge/sink.mir");
    let output = run_pass_in_llc(&fs::read_to_string(&path).unwrap());
    create_llvm_command("FileCheck").arg(path).pipe_text(&output).unwrap();
}

#[test]
fn plugin_sinking_does_not_split_a_got_load() {
    let result = run_pass_in_llc(include_str!("../../filetests/aggressive/got-load-not-split.mir"));
    assert_eq!(result.matches("$x0 = LDRXui").count(), 2, "{result}");
}

fn link_and_run(object: &[u8], triple: &str, directory: &Path) -> String {
    let (path, program) = (directory.join("program.o"), directory.join("program"));
    fs::write(&path, object).unwrap();
    let mut link = create_llvm_command("clang++");
    link.arg(format!("--target={triple}")).args(["-fuse-ld=lld", "-static", "-o"]).args([&program, &path]);
    link.read_stdout().unwrap();
    let arch = triple.split('-').next().unwrap();
    let emulator = (arch != std::env::consts::ARCH).then(|| format!("qemu-{arch}"));
    Command::new("timeout").arg("60").args(emulator).arg(program).read_stdout().unwrap()
}

fn read_text_size(object: &[u8]) -> usize {
    let table = create_llvm_command("llvm-size").arg("-").run_with_input(object).unwrap().stdout;
    String::from_utf8(table).unwrap().lines().nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn plugin_reduces_size_and_preserves_output_with_exceptions() {
    for (llvm, triple) in Llvm::list_tested().iter().flat_map(|llvm| TRIPLES.map(|triple| (llvm, triple))) {
        let directory = create_temp_directory();
        let input = compile_bitcode(llvm, directory.path(), "unwinding.cpp", triple);
        let baseline_llc_object = compile_to_bytes(llvm.create_command("llc").args(OBJECT_FLAGS), &input);
        let expected = link_and_run(&baseline_llc_object, triple, directory.path());

        let llc_object = compile_to_bytes(
            create_aggressive_llc_command().env("MIRCTL_LLC", llvm.get_tool_path("llc")).arg("-verify-machineinstrs"),
            &input,
        );
        let mut compile = create_clang_command(llvm, "unwinding.cpp", triple);
        compile.arg(format!("-fplugin={}", get_plugin_path().display())).args(["-mllvm", "-verify-machineinstrs"]);
        let clang_object = compile.args(["-c", "-o", "-"]).run_with_input(&[]).unwrap().stdout;
        let baseline_clang_object = create_clang_command(llvm, "unwinding.cpp", triple)
            .args(["-c", "-o", "-"])
            .run_with_input(&[])
            .unwrap()
            .stdout;
        for (object, baseline_object) in [(llc_object, baseline_llc_object), (clang_object, baseline_clang_object)] {
            assert!(read_text_size(&object) < read_text_size(&baseline_object), "LLVM {}, {triple}", llvm.major);
            assert_eq!(link_and_run(&object, triple, directory.path()), expected, "LLVM {}, {triple}", llvm.major);
        }
    }
}

#[test]
fn plugin_preserves_output_of_random_programs() {
    get_plugin_path();
    for llvm in Llvm::list_tested() {
        let report = run_csmith(llvm, 4..6, &["llc", "--aggressive"]);
        assert!(report.failures.is_empty() && report.changed > 0, "LLVM {}: {report}", llvm.major);
    }
}

#[test]
fn plugin_runs_once_directly_after_the_branch_folder() {
    for llvm in Llvm::list_tested() {
        let list_passes = |flags: &[&str]| {
            let mut llc = llvm.create_command("llc");
            llc.arg("-load").arg(get_plugin_path()).args(["-debug-pass=Structure", "-filetype=null"]).args(flags);
            String::from_utf8(llc.run_with_input(&[]).unwrap().stderr).unwrap()
        };
        let listing = list_passes(&[]);
        let passes: Vec<_> = listing.lines().map(str::trim).collect();
        let predecessors = passes.windows(2).filter(|pair| pair[1].starts_with("mirctl")).map(|pair| pair[0]);
        assert_eq!(Vec::from_iter(predecessors), ["Control Flow Optimizer"], "LLVM {}", llvm.major);
        for flag in ["-O0", "-disable-branch-fold", "-stop-before=branch-folder"] {
            let listing = list_passes(&[flag]);
            assert!(listing.contains("Prologue") && !listing.contains("mirctl's"), "LLVM {}, {flag}", llvm.major);
        }
    }
}

#[test]
fn plugin_path_requires_a_build_for_the_version() {
    let directory = create_temp_directory();
    let expected = format!("{}\n", get_plugin_path().display());
    let query_path = |mirctl: &Path, major: u32| {
        Command::new(mirctl).args(["plugin-path", "--llvm-version", &major.to_string()]).read_stdout()
    };
    for llvm in Llvm::list_tested() {
        assert_eq!(query_path(get_mirctl_path(), llvm.major).unwrap(), expected);
    }
    let mirctl = install_mirctl(directory.path());
    fs::write(mirctl.with_file_name("libmirctl_llvm.so"), "[mirctl bridge for LLVM 22]").unwrap();
    assert!(query_path(&mirctl, 19).unwrap_err().to_string().contains("was not built for LLVM 19"));
}

#[test]
fn windows_and_darwin_targets_pass_the_verifier() {
    let directory = create_temp_directory();
    for triple in ["x86_64-pc-windows-gnu", "aarch64-pc-windows-gnu", "x86_64-apple-macosx14", "arm64-apple-macosx14"] {
        let input = compile_bitcode(Llvm::get_default(), directory.path(), "control.c", triple);
        let baseline_object = compile_to_bytes(create_llvm_command("llc").args(OBJECT_FLAGS), &input);
        assert!(
            compile_to_bytes(create_aggressive_llc_command().arg("-verify-machineinstrs"), &input) != baseline_object,
            "{triple}"
        );
    }
}

#[test]
fn daemon_matches_local_output_and_keys_cache_by_plugin() {
    let directory = create_temp_directory();
    let (prefix, input) =
        (directory.path(), compile_bitcode(Llvm::get_default(), directory.path(), "unwinding.cpp", TRIPLES[0]));
    let (program, plugin) = (install_mirctl(prefix), prefix.join("lib/mirctl/libmirctl_llvm.so"));
    fs::create_dir_all(prefix.join("lib/mirctl")).unwrap();
    fs::copy(get_plugin_path(), &plugin).unwrap();
    let daemon = Daemon::start_local(&program, &[]);

    let (baseline_object, aggressive_object) = (
        compile_to_bytes(create_llvm_command("llc").args(OBJECT_FLAGS), &input),
        compile_to_bytes(&mut create_aggressive_llc_command(), &input),
    );
    let compile_and_check_hits = |hits| {
        assert!(compile_to_bytes(daemon.create_llc_command().args(OBJECT_FLAGS), &input) == baseline_object);
        assert!(
            compile_to_bytes(daemon.create_llc_command().args(OBJECT_FLAGS).arg("--aggressive"), &input)
                == aggressive_object
        );
        let status = daemon.create_client_command().args(["status", "--json"]).read_stdout().unwrap();
        assert_eq!(serde_json::from_str::<serde_json::Value>(&status).unwrap()["cache_hits"], hits);
    };
    compile_and_check_hits(0);
    compile_and_check_hits(2);
    fs::write(&plugin, [fs::read(&plugin).unwrap(), b"another build".into()].concat()).unwrap();
    compile_and_check_hits(3);
}

#[test]
fn warm_worker_loads_the_plugin() {
    let directory = create_temp_directory();
    let inputs = TRIPLES.map(|triple| compile_bitcode(Llvm::get_default(), directory.path(), "unwinding.cpp", triple));
    Daemon::for_each_transport(&[], |daemon| {
        for input in &inputs {
            let daemon_output =
                compile_to_bytes(daemon.create_llc_command().arg("--aggressive").args(OBJECT_FLAGS), input);
            assert!(daemon_output == compile_to_bytes(&mut create_aggressive_llc_command(), input));
        }
        assert_eq!(daemon.list_worker_pids().len(), 2);
    });
}

fn assert_rejected(command: &mut Command, message: &str) {
    let output = command.run_with_input(b"").unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && messages.contains(message), "{}: {messages}", output.status);
}

#[test]
fn missing_bridge_error_names_the_cargo_feature() {
    let directory = create_temp_directory();
    let mut llc = Command::new(install_mirctl(directory.path()));
    assert_rejected(llc.env_remove("MIRCTL_SERVER").args(["llc", "--aggressive"]), "--features llvm-bridge");
}

#[test]
fn rejects_a_pipeline_that_excludes_the_plugin() {
    assert_rejected(
        create_aggressive_llc_command().args(["-x=mir", "-run-pass=machine-cp"]),
        "no effect together with -run-pass",
    );
}

#[test]
fn rejects_other_llvm_versions() {
    // A host program without LLVM's C++ symbols, which loads the plugin as llc does.
    const HOST: &str = "#include <dlfcn.h>
        #ifdef MAJOR
        void LLVMGetVersion(unsigned *major, unsigned *minor, unsigned *patch) { *major = MAJOR, *minor = 1, *patch = 4; }
        #endif
        int main(int argc, char **argv) { return !dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL) + 2; }";
    let directory = create_temp_directory();
    let host = directory.path().join("host");
    for (define, message) in [("-DMAJOR=18", "but this program has LLVM 18.1.4"), ("-DOLD", "older than 16")] {
        create_llvm_command("clang").args(["-xc", "-", "-rdynamic", define, "-o"]).arg(&host).pipe_text(HOST).unwrap();
        assert_rejected(Command::new(&host).arg(get_plugin_path()), message);
    }
}

#[test]
fn unsupported_architecture_is_skipped_with_a_warning() {
    let directory = create_temp_directory();
    let input = compile_bitcode(Llvm::get_default(), directory.path(), "control.c", "i686-linux-gnu");
    let output = create_aggressive_llc_command().arg(&input).args(["-o", "-"]).run_with_input(&[]).unwrap();
    assert!(
        output.status.success()
            && output.stdout == compile_to_bytes(create_llvm_command("llc").args(OBJECT_FLAGS), &input)
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("unsupported target"));
}

#[test]
fn mirctl_itself_does_not_link_llvm() {
    get_plugin_path();
    let list_needed_libraries =
        |program: &Path| create_llvm_command("llvm-readelf").arg("--needed-libs").arg(program).read_stdout().unwrap();
    assert!(list_needed_libraries(&Llvm::get_default().get_tool_path("llc")).contains("libLLVM"));
    assert!(
        !list_needed_libraries(get_mirctl_path()).contains("libLLVM")
            && !list_needed_libraries(get_plugin_path()).contains("libLLVM")
    );
}
