//! Compiles the plugin's C++. It does not link LLVM: the symbols resolve against the host program.

#[path = "../toolchain.rs"]
mod toolchain;

use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let out_directory = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    check_header(&out_directory.join("flat.h"));
    toolchain::compile_cpp_library("pass", &["flatten.cpp", "pass.cpp", "replay.cpp"]);
}

/// The generated header is checked in so that editors and linters find it.
fn check_header(generated_path: &Path) {
    ["cbindgen.toml", "src"].iter().for_each(|source| println!("cargo::rerun-if-changed={source}"));
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap_or_else(|error| toolchain::fail_build(&error));
    let header = cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate();
    header.unwrap_or_else(|error| toolchain::fail_build(&error.to_string())).write_to_file(generated_path);
    if fs::read(generated_path).ok() != fs::read("llvm/flat.h").ok() {
        toolchain::fail_build(&format!("llvm/flat.h is out of date; replace it with {}", generated_path.display()));
    }
}
