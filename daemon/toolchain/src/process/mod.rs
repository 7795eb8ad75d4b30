//! Runs child processes under resource limits, with in-memory files for their input and output.

mod loader;
mod probe;
mod supervisor;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use memmap2::Mmap;
use rustix::fs::{MemfdFlags, SealFlags};
use rustix::process::{Resource, Rlimit};

pub use loader::{LOADER_CACHE_PATH, LibraryTrace, trace_libraries};
pub use probe::{ProbeOutput, is_transient, run_probe};
pub use supervisor::{IsCancelled, ProcessGroup, WaitResult, supervise, wait_with_timeout};

pub const LIBRARY_PATH_VARIABLE: &str = "LD_LIBRARY_PATH";
pub const PRELOAD_VARIABLE: &str = "LD_PRELOAD";

/// The resource limits of the process that runs one job.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub timeout: Duration,
    pub memory_bytes: u64,
}

impl Limits {
    /// The CPU limit ends an infinite loop even if the daemon is killed first. Output files are in memory, so
    /// `memory_bytes` also limits their size.
    pub fn to_rlimits(self) -> [(Resource, Rlimit); 4] {
        [
            (Resource::Data, self.memory_bytes),
            (Resource::Fsize, self.memory_bytes),
            (Resource::Cpu, self.timeout.as_secs().saturating_add(5)),
            (Resource::Core, 0),
        ]
        .map(|(resource, limit)| (resource, Rlimit { current: Some(limit), maximum: Some(limit) }))
    }

    /// Formats the diagnostic for a timeout of `program` on `input`.
    pub fn format_timeout_message(self, input: &str, program: &str) -> String {
        format!("{input}: error: {program} was stopped at the time limit of {} s\n", self.timeout.as_secs())
    }
}

/// Converts `status` to the exit code that a shell reports: 128 plus the signal number for a killed process.
pub fn to_exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Creates an anonymous in-memory file that contains `chunks`, with its offset at the end.
pub fn create_memory_file(chunks: &[&[u8]]) -> io::Result<File> {
    let mut file = File::from(rustix::fs::memfd_create("mirctl", MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    chunks.iter().try_for_each(|chunk| file.write_all(chunk))?;
    Ok(file)
}

/// Reads all of `file` from offset 0.
pub fn read_contents(mut file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
}

/// Makes `file`, from [`create_memory_file`], immutable and maps it. Fails if a process has a writable mapping of it.
pub fn seal_and_map(file: &File) -> io::Result<Mmap> {
    rustix::fs::fcntl_add_seals(file, SealFlags::WRITE | SealFlags::SHRINK | SealFlags::GROW)?;
    // SAFETY: with these seals, the kernel refuses every change of the file's contents or size, by any process.
    unsafe { Mmap::map(file) }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::{create_memory_file, seal_and_map};

    #[test]
    fn a_mapped_file_cannot_change() {
        let file = create_memory_file(&[b"object ", b"code"]).unwrap();
        let map = seal_and_map(&file).unwrap();
        assert!(file.write_at(b"x", 0).is_err() && file.set_len(0).is_err());
        assert_eq!(&map[..], b"object code");
        assert!(seal_and_map(&create_memory_file(&[]).unwrap()).unwrap().is_empty());
    }
}
