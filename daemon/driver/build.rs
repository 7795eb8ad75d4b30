//! Hashes the sources that determine a job's result, so that identical sources have the same build id on any machine.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

/// `..` is the whole `daemon` directory: this crate, the toolchain, the server and the bridge.
const SOURCES: &[&str] =
    &["..", "../../core/src", "../../ipc/src", "../../targets/src", "../../targets/data", "../../Cargo.lock"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
        hash_path(Path::new(source), &mut hasher)?;
    }
    println!("cargo::rustc-env=MIRCTL_SOURCES={:016x}", hasher.finish());
    Ok(())
}

fn hash_path(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| (path, bytes).hash(hasher));
    }
    let mut entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| entry.is_dir() || entry.is_file());
    entries.sort();
    entries.iter().try_for_each(|entry| hash_path(entry, hasher))
}
