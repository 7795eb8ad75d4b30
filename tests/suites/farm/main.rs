//! Tests a build farm of real daemons, HAProxy, Redis and Bazel on loopback.

mod bazel;
mod lua;
mod rejected_requests;
mod shared_cache;
mod toolchain;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use mir_tests::farm::{Lua, Remote, Site};
use mir_tests::{RunCommand, create_llvm_command, get_mirctl_path};

static LUA: LazyLock<Lua> =
    LazyLock::new(|| Lua::prepare(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("farm-lua")).expect("cannot build Lua"));

fn create_site() -> Result<Site> {
    Site::new(get_mirctl_path())
}

/// Generates an IR module that is unique to `number` and has no target triple.
fn generate_ir_module(number: u32) -> String {
    format!("source_filename = \"f.c\"\ndefine i32 @f() {{ ret i32 {number} }}\n")
}

/// Compiles the module for `number` on `remote`, and compares the output with llc's.
fn compile_and_check(remote: Remote<'_>, number: u32) -> Result<()> {
    let assembly = remote.create_client_command().arg("llc").pipe_text(&generate_ir_module(number))?;
    ensure!(
        assembly == create_llvm_command("llc").pipe_text(&generate_ir_module(number))?,
        "the output differs from llc's: {assembly}"
    );
    Ok(())
}

/// Returns the number of jobs that the daemon declined for `reason`.
fn count_declined(remote: Remote<'_>, reason: &str) -> u64 {
    remote.get_counter(&format!("/not_cacheable/{reason}"))
}

/// Runs `command`, which must fail, and returns its stderr.
fn capture_failure(command: &mut Command) -> Result<String> {
    let output = command.run_with_input(b"")?;
    ensure!(!output.status.success(), "{command:?} succeeded");
    Ok(String::from_utf8(output.stderr)?)
}

fn write_with_mode(site: &Site, name: &str, text: &str, mode: u32) -> Result<PathBuf> {
    fs::write(site.path(name), text)?;
    fs::set_permissions(site.path(name), fs::Permissions::from_mode(mode))?;
    Ok(site.path(name))
}

/// Creates an llc wrapper that runs `script` before the real llc.
fn create_llc_script(site: &Site, name: &str, script: &str) -> Result<PathBuf> {
    mir_tests::service::create_scripted_llc(&site.path(name), script)
}

/// Creates a curl command for `path` on `remote`, without a client certificate.
fn create_curl_command(remote: Remote<'_>, path: &str) -> Command {
    let mut curl = remote.site.create_command("curl");
    curl.args(["-q", "--silent", "--show-error", "--fail", "--noproxy", "*", "--cacert", "secrets/authority.pem"]);
    curl.arg(format!("https://127.0.0.1:{}{path}", remote.port));
    curl
}

const CLIENT_CERTIFICATE_FLAGS: [&str; 2] = ["--cert", "secrets/client.pem"];
