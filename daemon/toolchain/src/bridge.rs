//! Locates the optional plugin and worker that the `llvm-bridge` feature builds. mirctl links neither.
//! Each is one file, which serves every LLVM version that it was built for.

#[path = "../../bridge/marker.rs"]
mod marker;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const PLUGIN_FILE_NAME: &str = "libmirctl_llvm.so";
pub const WORKER_FILE_NAME: &str = "mirctl-llvm-worker";

/// Relative to the directory of the mirctl executable.
const SEARCH_DIRECTORIES: [&str; 2] = ["", "../lib/mirctl"];

/// The LLVM plugin is unavailable.
#[derive(Debug, thiserror::Error)]
pub enum PluginError {
    #[error(
        "--aggressive needs the LLVM plugin here, and there is no {PLUGIN_FILE_NAME} beside mirctl or in \
         ../lib/mirctl; install the mirctl-llvm-bridge package, or build with --features llvm-bridge as \
         docs/install.md shows"
    )]
    NotInstalled,
    /// The embedded plugin cannot be written to the cache directory.
    #[error("cannot extract the LLVM plugin: {0}; set XDG_CACHE_HOME to a writable directory")]
    Extraction(io::Error),
}

/// A build that embeds the plugin ignores installed copies, whose version may differ.
pub fn find_plugin() -> Result<PathBuf, PluginError> {
    cfg_select! {
        feature = "embedded-plugin" => {
            crate::embedded_plugin::extract_plugin(PLUGIN_FILE_NAME).map_err(PluginError::Extraction)
        }
        _ => { find_installed_file(PLUGIN_FILE_NAME).ok_or(PluginError::NotInstalled) }
    }
}

pub fn find_worker() -> Option<PathBuf> {
    find_installed_file(WORKER_FILE_NAME)
}

/// Fails unless the plugin or worker at `path` was built for LLVM `major`.
pub fn require_built_for(path: &Path, major: u32) -> io::Result<()> {
    let marker = marker::format_version_marker(major);
    memchr::memmem::find(&fs::read(path)?, marker.as_bytes()).map(drop).ok_or_else(|| {
        let advice = "install its headers, and build the bridge again as docs/install.md shows";
        io::Error::other(format!("{} was not built for LLVM {major}; {advice}", path.display()))
    })
}

fn find_installed_file(name: &str) -> Option<PathBuf> {
    let executable = env::current_exe().ok()?;
    let mut candidates = SEARCH_DIRECTORIES.iter().map(|directory| executable.with_file_name(directory).join(name));
    candidates.find(|path| path.is_file())
}
