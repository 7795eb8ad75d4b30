//! Hashes all the code that a program runs: its executable and every library that it loads.

use std::path::PathBuf;
use std::process::Command;
use std::{io, thread};

use crate::digest_cache::DigestCache;
use crate::process::trace_libraries;
use crate::watch::WatchList;

/// The digest covers contents but not paths, so identical installations have the same digest on any machine. Adds every
/// path that can affect the digest to `watch_list`; the digest is valid while that list is unchanged.
pub fn fingerprint_program(
    make_command: impl Fn() -> Command,
    digests: &DigestCache,
    watch_list: &mut WatchList,
) -> io::Result<blake3::Hash> {
    let program = PathBuf::from(make_command().get_program());
    let trace = trace_libraries(make_command())?;
    if trace.libraries.is_empty() {
        return Err(io::Error::other(format!("{} does not use glibc's dynamic loader", program.display())));
    }
    let files: Vec<_> = [&program].into_iter().chain(&trace.libraries).collect();
    files.iter().copied().chain(&trace.searched_paths).try_for_each(|path| watch_list.watch_path(path))?;

    thread::scope(|scope| {
        let spawn_hasher = |path| thread::Builder::new().spawn_scoped(scope, move || digests.hash_file(path));
        let handles: Vec<_> = files.iter().map(|path| spawn_hasher(path.as_path())).collect();
        // A change between the first trace and the stamps would otherwise never be detected.
        if trace_libraries(make_command())? != trace {
            return Err(io::Error::new(io::ErrorKind::Interrupted, "the libraries changed during the probe"));
        }
        let mut hasher = blake3::Hasher::new();
        for handle in handles {
            hasher.update(handle?.join().expect("hashing does not panic")?.as_bytes());
        }
        Ok(hasher.finalize())
    })
}
