//! Shared by the plugin and the worker: selects the C++ that was compiled for the LLVM in this process.
//!
//! Each file has the C++ of every version that it was built for. That code refers to LLVM through weak symbols, so the
//! file loads with any LLVM, and only the selected version's code may run.

use std::ffi::c_uint;
use std::hint::black_box;
use std::mem::transmute;

use crate::EntryPoints;

/// The C++ that was compiled against one version's headers.
pub(crate) struct Build {
    #[expect(dead_code, reason = "mirctl reads it from the file")]
    marker: &'static str,
    pub(crate) major: u32,
    minor: u32,
    pub(crate) entry_points: &'static EntryPoints,
}

static BUILDS: &[Build] = &include!(concat!(env!("OUT_DIR"), "/builds.rs"));

/// Exits the process if no build matches the host's LLVM, because llc would silently omit the plugin's pass.
/// `component` names the caller in that error.
pub(crate) fn select_build(component: &str) -> &'static Build {
    // Keeps the markers in the file.
    let builds = black_box(BUILDS);
    let host_version = get_host_llvm_version();
    // LLVM keeps its C++ interface stable between the patch releases of one minor version.
    let is_compatible = |build: &&Build| host_version.is_some_and(|version| version[..2] == [build.major, build.minor]);
    builds.iter().find(is_compatible).unwrap_or_else(|| {
        let built_versions = Vec::from_iter(builds.iter().map(|build| format!("{}.{}", build.major, build.minor))).join(", ");
        let host_description = match host_version {
            Some([major, minor, patch]) => format!("LLVM {major}.{minor}.{patch}"),
            None => "an LLVM older than 16, or does not export it".into(),
        };
        eprintln!("mirctl: error: the {component} was built for LLVM {built_versions}, but this program has {host_description}");
        std::process::exit(1)
    })
}

fn get_host_llvm_version() -> Option<[c_uint; 3]> {
    type GetVersion = extern "C" fn(&mut c_uint, &mut c_uint, &mut c_uint);
    // SAFETY: the name is a C string. The result is null, or the function of LLVM's C interface, which has this type.
    let get_version: Option<GetVersion> =
        unsafe { transmute(libc::dlsym(libc::RTLD_DEFAULT, c"LLVMGetVersion".as_ptr())) };
    let [mut major, mut minor, mut patch] = [0; 3];
    get_version?(&mut major, &mut minor, &mut patch);
    Some([major, minor, patch])
}
