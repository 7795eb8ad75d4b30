//! An llc that runs a shell script, for tests that must delay it or change what it reports.
//!
//! A daemon declines a wrapper script, so this is a copy of llc itself with an additional library, which starts the script.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{RunCommand, create_llvm_command, get_llvm_bin_directory};

/// glibc passes a constructor the arguments of `main`.
const HOOK_SOURCE: &str = r#"
#include <unistd.h>
__attribute__((constructor)) static void run_script(int argc, char **argv) {
  char *arguments[argc + 2];
  arguments[0] = "sh";
  arguments[1] = SCRIPT_PATH;
  for (int i = 1; i <= argc; i++)
    arguments[i + 1] = argv[i];
  execv("/bin/sh", arguments);
  _exit(127);
}
"#;

/// Creates a program at `path` that runs `script` with its arguments, and then LLVM's llc, whose path is `$llc`.
pub fn create_scripted_llc(path: &Path, script: &str) -> Result<PathBuf> {
    let (llc, script_path, hook_path) =
        (get_llvm_bin_directory().join("llc"), path.with_extension("sh"), path.with_extension("so"));
    fs::write(&script_path, format!("llc='{}'\n{script}\nexec \"$llc\" \"$@\"\n", llc.display()))?;
    let mut clang = create_llvm_command("clang");
    clang.args(["-xc", "-", "-shared", "-fPIC", &format!("-DSCRIPT_PATH={script_path:?}"), "-o"]).arg(&hook_path);
    clang.pipe_text(HOOK_SOURCE)?;
    let mut patchelf = Command::new("patchelf");
    patchelf
        .arg("--set-rpath")
        .arg(get_llvm_bin_directory().join("../lib"))
        .arg("--output")
        .args([path, &llc])
        .read_stdout()?;
    Command::new("patchelf").arg("--add-needed").args([&hook_path, path]).read_stdout()?;
    Command::new("chmod").arg("+x").arg(path).read_stdout().map(|_| path.into())
}
