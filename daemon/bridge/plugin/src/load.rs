//! The plugin's load-time constructor. It checks the host's LLVM version before it calls LLVM's C++ API.

use mir_targets::LlvmVersion;

use crate::host::select_build;

/// Defined in `llvm/pass.cpp`.
#[repr(C)]
pub(crate) struct EntryPoints {
    register_pass: unsafe extern "C" fn(),
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    // SAFETY: the selected C++ was compiled for the LLVM in this process.
    unsafe { (select_build("plugin").entry_points.register_pass)() }
}

pub(crate) fn get_host_version() -> LlvmVersion {
    LlvmVersion::from_major(select_build("plugin").major).expect("the build script selects supported versions")
}
