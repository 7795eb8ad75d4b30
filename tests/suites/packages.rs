//! `scripts/package` builds packages whose mirctl runs outside the repository and finds the installed bridge.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use mir_tests::{
    Llvm, RunCommand, create_cargo_command, create_llvm_command, create_temp_directory, find_files,
    get_llvm_bin_directory, get_mirctl_path, get_plugin_path, get_repository_root, get_tests_directory,
};
use serde_json::Value;

#[test]
fn the_packages_unpack_to_a_working_mirctl_and_bridge() -> Result<()> {
    let directory = create_temp_directory();
    let [output_directory, root, prefix] = ["out", "root", "prefix"].map(|name| directory.path().join(name));
    get_plugin_path();
    let mut script = Command::new(get_repository_root().join("scripts/package"));
    script.env("DPKG_DEB_COMPRESSOR_TYPE", "none");
    script
        .args(["--llvm-bridge", "--from"])
        .arg(get_mirctl_path().with_file_name(""))
        .arg("--out")
        .arg(&output_directory)
        .read_stdout()?;

    for package in find_files(&[&output_directory], &["deb"])? {
        assert!(Command::new("dpkg-deb").arg("--field").arg(&package).arg("Depends").read_stdout()?.contains("libc6"));
        Command::new("dpkg-deb").arg("--extract").arg(package).arg(&root).read_stdout()?;
    }
    check_installation(&root.join("usr"), "vendor-completions")?;

    fs::create_dir(&prefix)?;
    for tarball in find_files(&[&output_directory], &["gz"])? {
        Command::new("tar").args(["--strip-components=1", "-xf"]).arg(tarball).current_dir(&prefix).read_stdout()?;
    }
    check_installation(&prefix, "site-functions")
}

fn assert_bridge_serves_required_versions(doctor: &Value) {
    for llvm in Llvm::list_required() {
        let mut versions = doctor["llvm"]["versions"].as_array().into_iter().flatten();
        assert!(
            versions.any(|entry| entry["major"] == llvm.major && entry["plugin"] == true && entry["worker"] == true),
            "{doctor:#}"
        );
    }
}

fn check_installation(prefix: &Path, zsh_directory: &str) -> Result<()> {
    let create_installed_command = || {
        let mut command = Command::new(prefix.join("bin/mirctl"));
        command
            .env_clear()
            .env("XDG_RUNTIME_DIR", prefix)
            .env("MIRCTL_LLC", get_llvm_bin_directory().join("llc"))
            .current_dir(prefix);
        command
    };
    assert_eq!(
        create_installed_command()
            .args(["hoist", "share/doc/mirctl/examples/func.mir"])
            .read_stdout()?
            .matches("MOV32ri")
            .count(),
        1
    );

    let doctor: Value = serde_json::from_str(&create_installed_command().args(["doctor", "--json"]).read_stdout()?)?;
    for (component, file) in [("plugin", "libmirctl_llvm.so"), ("worker", "mirctl-llvm-worker")] {
        assert_eq!(doctor[component]["detail"].as_str(), prefix.join("lib/mirctl").join(file).canonicalize()?.to_str());
    }

    assert_bridge_serves_required_versions(&doctor);

    let share = prefix.join("share");
    let zsh = format!("zsh/{zsh_directory}/_mirctl");
    for file in
        ["man/man1/mirctl.1.gz", "bash-completion/completions/mirctl", "fish/vendor_completions.d/mirctl.fish", &zsh]
    {
        assert!(share.join(file).metadata().is_ok_and(|file| file.len() > 0), "{file} is missing");
    }
    let copyright = fs::read_to_string(share.join("doc/mirctl/copyright"))?;
    assert!(
        copyright.starts_with(&fs::read_to_string(get_repository_root().join("LICENSE"))?)
            && copyright.contains("==== ring ")
    );
    Ok(())
}

#[test]
fn cargo_install_provides_a_working_plugin() -> Result<()> {
    let root = create_temp_directory();
    let mut install = create_cargo_command();
    install.args(["install", "--debug", "--locked", "--features=llvm-bridge", "--path"]).arg(get_repository_root());
    // Use a separate target directory, since this feature would replace the mirctl that the other tests use.
    install.arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).join("install"));
    install.arg("--root").arg(root.path()).read_stdout()?;

    let program = root.path().join("bin/mirctl");
    let create_command = |cache_directory: &Path| {
        let mut command = Command::new(&program);
        command
            .env_clear()
            .env("XDG_CACHE_HOME", cache_directory)
            .env("MIRCTL_LLC", get_llvm_bin_directory().join("llc"));
        command
    };
    let doctor: Value = serde_json::from_str(&create_command(root.path()).args(["doctor", "--json"]).read_stdout()?)?;
    assert!(doctor["plugin"]["found"] == true && doctor["worker"]["found"] == true, "{doctor:#}");
    assert_bridge_serves_required_versions(&doctor);

    let compile = |flags: &[&str]| {
        let mut clang = create_llvm_command("clang");
        clang
            .args(["-O2", "-w", "-S", "-o", "-"])
            .args(flags)
            .arg(get_tests_directory().join("programs/control.c"))
            .read_stdout()
    };
    let plugin = create_command(root.path()).arg("plugin-path").read_stdout()?;
    assert!(compile(&[&format!("-fplugin={}", plugin.trim_end())])?.lines().count() < compile(&[])?.lines().count());

    let error = create_command(&program).arg("plugin-path").read_stdout().unwrap_err().to_string();
    assert!(error.contains("set XDG_CACHE_HOME to a writable directory"), "{error}");
    Ok(())
}
