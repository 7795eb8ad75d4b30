//! Shared by the bridge's build scripts and `mir-toolchain`.

/// The text that a plugin or worker contains if it was built for LLVM `major`. mirctl searches the file for it, because
/// neither can run without an LLVM.
pub(crate) fn format_version_marker(major: u32) -> String {
    format!("[mirctl bridge for LLVM {major}]")
}
