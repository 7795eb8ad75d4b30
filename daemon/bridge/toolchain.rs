//! Shared by both build scripts: compiles C++ against the headers of each installed LLVM, for `host.rs` to select from.

#[path = "llvm_config.rs"]
mod llvm_config;
#[path = "marker.rs"]
mod marker;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use llvm_config::{INSTALL_HINT, Llvm, find_installations, run_command};

/// The only symbol that the C++ exports.
const ENTRY_SYMBOL: &str = "mirctl_entry_points";

/// Compiles `sources` of the package's `llvm` directory into the static library `name`, and links it.
pub(crate) fn compile_cpp_library(name: &str, sources: &[&str]) {
    println!("cargo::rerun-if-changed=llvm");
    let out_directory = &PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let installations = find_installations().unwrap_or_else(|error| fail_build(&error));
    let results: Vec<_> = thread::scope(|scope| {
        let spawn_compile = |llvm| scope.spawn(move || compile_object(llvm, sources, out_directory));
        let handles: Vec<_> = installations.iter().map(spawn_compile).collect();
        handles.into_iter().map(|handle| handle.join().expect("compiling does not panic")).collect()
    });
    let (mut objects, mut builds) = (Vec::new(), String::new());
    for (llvm, result) in installations.iter().zip(results) {
        match result {
            Ok(object) => {
                objects.push(object);
                builds += &format_build(llvm);
            }
            Err(error) if llvm.is_requested => fail_build(&error),
            Err(error) => println!("cargo::warning=the bridge omits LLVM {}: {error}", llvm.major),
        }
    }
    if objects.is_empty() {
        fail_build(&format!("the LLVM bridge has no usable headers; {INSTALL_HINT}"));
    }
    cc::Build::new().cpp(true).objects(objects).compile(name);
    fs::write(out_directory.join("builds.rs"), format!("[{builds}]"))
        .unwrap_or_else(|error| fail_build(&error.to_string()));
}

/// Returns one object whose only global definition is the entry symbol, with the version as a suffix.
fn compile_object(llvm: &Llvm, sources: &[&str], out_directory: &Path) -> Result<PathBuf, String> {
    let mut build = cc::Build::new();
    build
        .cpp(true)
        .debug(false)
        .out_dir(out_directory.join(llvm.major.to_string()))
        .flag(format!("-isystem{}", llvm.include_directory))
        .flags(llvm.query("--cxxflags")?.split_whitespace())
        // Code without RTTI links against an LLVM built with or without it.
        .flag("-fno-rtti")
        // A field added to a struct in `flat.rs` must be initialised in C++.
        .flag("-Werror=missing-field-initializers")
        .define("NDEBUG", None)
        .files(sources.iter().map(|source| format!("llvm/{source}")));
    let intermediates = build.try_compile_intermediates().map_err(|error| error.to_string())?;

    // LLVM's inline functions have the same names in each version, so the final link must not merge them.
    let object = out_directory.join(format!("llvm-{}.o", llvm.major));
    let mut link_command = build.try_get_compiler().map_err(|error| error.to_string())?.to_command();
    run_command(
        link_command.args(["-r", "-nostdlib", "-Wl,--force-group-allocation", "-o"]).arg(&object).args(intermediates),
    )?;
    let mut objcopy = Command::new(Path::new(&llvm.query("--bindir")?).join("llvm-objcopy"));
    objcopy.args(["--wildcard", "--weaken-symbol=_Z*4llvm*", "--weaken-symbol=LLVM*"]);
    objcopy.arg(format!("--keep-global-symbol={ENTRY_SYMBOL}"));
    objcopy.arg(format!("--redefine-sym={ENTRY_SYMBOL}={ENTRY_SYMBOL}_{}", llvm.major));
    run_command(objcopy.arg(&object)).map(|_| object)
}

/// Formats an element of `host::BUILDS`.
fn format_build(&Llvm { major, minor, .. }: &Llvm) -> String {
    let (marker, symbol) = (marker::format_version_marker(major), format!("{ENTRY_SYMBOL}_{major}"));
    let entry_points = format!("{{ unsafe extern \"C\" {{ safe static {symbol}: EntryPoints; }} &{symbol} }}");
    format!("Build {{ marker: {marker:?}, major: {major}, minor: {minor}, entry_points: {entry_points} }},\n")
}

pub(crate) fn fail_build(message: &str) -> ! {
    println!("cargo::error={message}");
    std::process::exit(1)
}
