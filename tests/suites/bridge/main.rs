//! Tests what the `llvm-bridge` feature builds: the plugin, and the daemon's warm workers.

mod daemon;
mod plugin;
mod workers;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use mir_tests::{Llvm, RunCommand, get_mirctl_path, get_tests_directory};

const TRIPLES: [&str; 2] = ["x86_64-linux-gnu", "aarch64-linux-gnu"];

fn create_clang_command(llvm: &Llvm, program: &str, triple: &str) -> Command {
    let mut clang = llvm.create_command("clang");
    clang.arg(get_tests_directory().join("programs").join(program)).arg(format!("--target={triple}"));
    clang.args(["-O2", "-g", "-w", "-fPIC"]);
    clang
}

/// Compiles the sample `program` for `triple` to bitcode in `directory`.
fn compile_bitcode(llvm: &Llvm, directory: &Path, program: &str, triple: &str) -> PathBuf {
    let path = directory.join(format!("{triple}-{program}.bc"));
    create_clang_command(llvm, program, triple).args(["-emit-llvm", "-c", "-o"]).arg(&path).read_stdout().unwrap();
    path
}

/// Returns the output of `compiler` for `input`. Asserts that it succeeds with empty stderr.
fn compile_to_bytes(compiler: &mut Command, input: &Path) -> Vec<u8> {
    let output = compiler.arg(input).args(["-o", "-"]).run_with_input(&[]).unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && messages.is_empty(), "{compiler:?}: {}\n{messages}", output.status);
    output.stdout
}

/// Installs mirctl without the bridge under `prefix`, and returns its path.
fn install_mirctl(prefix: &Path) -> PathBuf {
    let path = prefix.join("bin/mirctl");
    fs::create_dir_all(prefix.join("bin")).unwrap();
    // Copy in a subprocess: a write descriptor inherited by another test's child would make `exec` fail with ETXTBSY.
    Command::new("cp").arg(get_mirctl_path()).arg(&path).read_stdout().unwrap();
    path
}
