//! Embeds the LLVM plugin in the executable, because `cargo install` installs no libraries.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cache_directory::create_temporary_cache_file;
use crate::get_default_cache_directory;

static PLUGIN_BYTES: &[u8] = include_bytes!(env!("MIRCTL_PLUGIN_PATH"));

/// Returns the path of the plugin in the cache directory, and writes it there as `file_name` on first use.
pub(crate) fn extract_plugin(file_name: &str) -> io::Result<PathBuf> {
    let cache_directory =
        get_default_cache_directory().ok_or_else(|| io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))?;
    let path = cache_directory.join("plugins").join(env!("MIRCTL_PLUGIN_HASH")).join(file_name);
    // The directory is named by the content's hash and the file is published by rename, so its size identifies it.
    if !fs::metadata(&path).is_ok_and(|metadata| metadata.len() == PLUGIN_BYTES.len() as u64) {
        write_plugin(&path).map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
    }
    Ok(path)
}

fn write_plugin(path: &Path) -> io::Result<()> {
    let file = create_temporary_cache_file(path, PLUGIN_BYTES)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
