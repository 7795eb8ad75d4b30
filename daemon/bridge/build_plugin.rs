//! Builds the LLVM plugin from `mir-toolchain`'s build script.
//!
//! Stable cargo has no artifact dependencies, so this runs a nested cargo and reads the library path from its JSON
//! output.

use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde_json::Value;

/// The plugin's inputs, relative to `mir-toolchain`.
const SOURCES: &[&str] =
    &["../bridge", "../../core/src", "../../targets/src", "../../targets/data", "../../Cargo.lock"];

/// Sets `MIRCTL_PLUGIN_PATH` and `MIRCTL_PLUGIN_HASH` for the crate being built.
pub(crate) fn build_plugin() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    let get_variable = |name| env::var(name).map_err(|error| io::Error::other(format!("{name}: {error}")));
    let target_directory = Path::new(&get_variable("OUT_DIR")?).join("plugin");
    let profile = if get_variable("PROFILE")? == "release" { "release" } else { "dev" };
    let output = Command::new(get_variable("CARGO")?)
        .args(["build", "--locked", "--manifest-path=../bridge/plugin/Cargo.toml"])
        .args(["--message-format=json-render-diagnostics", "--profile", profile, "--target", &get_variable("TARGET")?])
        // The outer cargo holds the locks on its own directories.
        .env("CARGO_TARGET_DIR", &target_directory)
        .env("CARGO_BUILD_BUILD_DIR", &target_directory)
        // Under `cargo clippy` this names the linter, which already checks the plugin as a workspace member.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(io::Error::other(format!("building the LLVM plugin failed: {}", output.status)));
    }
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let artifact = messages.map_while(Result::ok).find(|message| message["target"]["name"] == "mirctl_llvm");
    let path = artifact.as_ref().and_then(|message| message["filenames"][0].as_str());
    let path = path.ok_or_else(|| io::Error::other("cargo reported no artifact for the LLVM plugin"))?;

    let mut hasher = DefaultHasher::new();
    hasher.write(&fs::read(path)?);
    println!("cargo::rustc-env=MIRCTL_PLUGIN_PATH={path}");
    println!("cargo::rustc-env=MIRCTL_PLUGIN_HASH={:016x}", hasher.finish());
    Ok(())
}
