//! The disk tier. Each entry is one file, named by its key, with a checksum followed by the reply. Several daemons can
//! share a directory.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, SystemTime};

use crossbeam::channel::{self, Receiver, Sender};
use mir_ipc::Status;
use mir_ipc::wire::MAX_FRAME_BYTES;

use super::CacheKey;
use super::circuit_breaker::CircuitBreaker;

const CHECKSUM_BYTES: usize = blake3::OUT_LEN;
const BLOCK_BYTES: u64 = 4096;
const TEMPORARY_FILE_PREFIX: &str = ".mirctl-partial-";

/// How long writes stay suspended after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(30);

/// An older temporary file was leaked by a killed daemon.
const MAX_TEMPORARY_FILE_AGE: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct DiskCache {
    directory: PathBuf,
    limit_bytes: u64,
    /// Recomputed by each eviction scan, and incremented by writes in between.
    used_bytes: AtomicU64,
    /// Wakes the eviction thread.
    eviction_requests: Sender<()>,
    corrupt_count: AtomicU64,
    write_breaker: CircuitBreaker,
}

impl DiskCache {
    pub(super) fn open(directory: &Path, limit_bytes: u64) -> Arc<Self> {
        let ((used_bytes, corrupt_count), (eviction_requests, receiver)) = (Default::default(), channel::bounded(1));
        let write_breaker = CircuitBreaker::new("writes to the disk cache", RETRY_DELAY);
        let disk = Arc::new(Self {
            directory: directory.to_owned(),
            limit_bytes,
            used_bytes,
            eviction_requests,
            corrupt_count,
            write_breaker,
        });
        let weak_disk = Arc::downgrade(&disk);
        thread::spawn(move || Self::run_evictions(&weak_disk, &receiver));
        disk
    }

    /// Runs on its own thread, because scanning a large cache takes seconds. Returns when the cache is dropped.
    fn run_evictions(disk: &Weak<Self>, requests: &Receiver<()>) {
        disk.upgrade().inspect(|disk| disk.evict_entries());
        for () in requests {
            disk.upgrade()
                .filter(|disk| disk.used_bytes.load(Relaxed) > disk.limit_bytes)
                .inspect(|disk| disk.evict_entries());
        }
    }

    /// Reads the file instead of mapping it, because another process may rewrite or truncate it.
    pub(super) fn get(&self, key: CacheKey) -> Option<Vec<u8>> {
        let (path, mut checksum, mut body) = (self.get_entry_path(key), [0; CHECKSUM_BYTES], Vec::new());
        let mut file = File::open(&path).ok()?;
        let is_readable =
            file.metadata().is_ok_and(|metadata| metadata.len() <= (CHECKSUM_BYTES + MAX_FRAME_BYTES) as u64)
                && file.read_exact(&mut checksum).and_then(|()| file.read_to_end(&mut body)).is_ok();
        if !is_readable || key.compute_checksum(&body) != checksum {
            tracing::warn!(%key, "deleting a corrupt cache entry");
            self.corrupt_count.fetch_add(1, Relaxed);
            let _ = fs::remove_file(path);
            return None;
        }
        // LRU eviction orders entries by modification time.
        let _ = file.set_modified(SystemTime::now());
        Some(body)
    }

    pub(super) fn put(&self, key: CacheKey, body: &[u8]) {
        let size = round_up_to_block((CHECKSUM_BYTES + body.len()) as u64);
        // This bounds the cache even if jobs write faster than eviction deletes.
        let exceeds_hard_limit = self.used_bytes.load(Relaxed) / 2 > self.limit_bytes;
        if size <= self.limit_bytes
            && !exceeds_hard_limit
            && !self.write_breaker.is_open()
            && self.write_breaker.record_result(self.write_entry(key, body)).is_some()
        {
            self.used_bytes.fetch_add(size, Relaxed);
        }
        if self.used_bytes.load(Relaxed) > self.limit_bytes {
            // If the channel is full, a request is pending already.
            let _ = self.eviction_requests.try_send(());
        }
    }

    /// `fsync` is unnecessary: an entry corrupted by a power failure fails its checksum.
    fn write_entry(&self, key: CacheKey, body: &[u8]) -> io::Result<()> {
        let create_file = || tempfile::Builder::new().prefix(TEMPORARY_FILE_PREFIX).tempfile_in(&self.directory);
        let mut file = create_file().or_else(|error| match error.kind() {
            ErrorKind::NotFound => {
                DirBuilder::new().recursive(true).mode(0o700).create(&self.directory).and_then(|()| create_file())
            }
            _ => Err(error),
        })?;
        file.write_all(key.compute_checksum(body).as_bytes())?;
        file.write_all(body)?;
        file.persist(self.get_entry_path(key))?;
        Ok(())
    }

    /// Recomputes `used_bytes`. If it exceeds the limit, deletes the least recently used entries down to 80% of the
    /// limit.
    fn evict_entries(&self) {
        let previous_used_bytes = self.used_bytes.load(Relaxed);
        let mut entries = self.list_entries();
        let mut used_bytes: u64 = entries.iter().map(|&(_, size, _)| size).sum();
        if used_bytes > self.limit_bytes {
            entries.sort_unstable();
            for (_, size, path) in entries {
                if used_bytes > self.limit_bytes - self.limit_bytes / 5 && fs::remove_file(path).is_ok() {
                    used_bytes -= size;
                }
            }
        }
        // Concurrent writes may be counted twice, which only triggers the next eviction earlier.
        self.used_bytes.fetch_add(used_bytes.wrapping_sub(previous_used_bytes), Relaxed);
    }

    /// Ignores files whose names are not cache keys, and deletes leaked temporary files.
    fn list_entries(&self) -> Vec<(SystemTime, u64, PathBuf)> {
        let parse_entry = |entry: fs::DirEntry| {
            let (name, metadata) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
            let modification_time = metadata.modified().ok()?;
            if name.starts_with(TEMPORARY_FILE_PREFIX)
                && modification_time.elapsed().is_ok_and(|age| age > MAX_TEMPORARY_FILE_AGE)
            {
                let _ = fs::remove_file(entry.path());
            }
            CacheKey::is_valid_hex(name.strip_suffix(".reply")?)
                .then(|| (modification_time, round_up_to_block(metadata.len()), entry.path()))
        };
        fs::read_dir(&self.directory).into_iter().flatten().flatten().filter_map(parse_entry).collect()
    }

    pub(super) fn get_entry_path(&self, key: CacheKey) -> PathBuf {
        self.directory.join(format!("{key}.reply"))
    }

    pub(super) fn fill_status(&self, status: &mut Status) {
        status.cache_disk_bytes = self.used_bytes.load(Relaxed);
        status.cache_damaged = self.corrupt_count.load(Relaxed);
        status.cache_disk_error = self.write_breaker.last_error();
    }
}

fn round_up_to_block(length: u64) -> u64 {
    length.next_multiple_of(BLOCK_BYTES)
}

#[cfg(test)]
mod tests {
    use mir_ipc::{Job, Task};

    use super::*;
    use crate::cache::JobKeys;

    #[test]
    fn put_requests_eviction_and_stops_at_twice_the_limit() {
        let (directory, (eviction_requests, receiver)) = (tempfile::tempdir().unwrap(), channel::bounded(1));
        let ((used_bytes, corrupt_count), write_breaker) =
            (Default::default(), CircuitBreaker::new("writes", RETRY_DELAY));
        let limit_bytes = 5 * BLOCK_BYTES;
        let disk = DiskCache {
            directory: directory.path().into(),
            limit_bytes,
            used_bytes,
            eviction_requests,
            corrupt_count,
            write_breaker,
        };
        for number in 0..20 {
            assert_eq!(receiver.len(), usize::from(number > 5));
            disk.put(JobKeys::new(&Job::new(Task::Verify, "", &[number]), &[]).content, b"reply");
        }
        assert_eq!(disk.list_entries().len(), 11);
        disk.evict_entries();
        assert_eq!((disk.list_entries().len(), disk.used_bytes.load(Relaxed)), (4, 4 * BLOCK_BYTES));
    }
}
