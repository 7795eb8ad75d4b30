//! The per-user cache directory.

use std::env;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Returns `mirctl` under `XDG_CACHE_HOME` or `~/.cache`.
pub fn get_default_cache_directory() -> Option<PathBuf> {
    let xdg_directory = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(xdg_directory.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("mirctl"))
}

/// Creates the directory of `path`, and in it a read-only temporary file with `contents` for the caller to rename.
pub(crate) fn create_temporary_cache_file(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(contents)?;
    file.as_file().set_permissions(Permissions::from_mode(0o444))?;
    Ok(file)
}

/// The boot id is in the key of each machine-specific cache entry, because machines can share a home directory.
pub(crate) fn read_boot_id() -> io::Result<Vec<u8>> {
    fs::read("/proc/sys/kernel/random/boot_id")
}
