//! Exposes the decoders of the cache's stored formats to the fuzzer.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use mir_ipc::{Job, Task};

use super::{CacheKey, DiskCache, JobKeys, shared};

/// Lets a fuzzer supply arbitrary bytes as the entry under one key.
#[derive(Debug)]
pub struct StoredEntries {
    key: CacheKey,
    disk: Arc<DiskCache>,
}

impl StoredEntries {
    pub fn new(directory: &Path) -> Self {
        Self {
            key: JobKeys::new(&Job::new(Task::Verify, "", &[]), &[]).content,
            disk: DiskCache::open(directory, u64::MAX),
        }
    }

    pub fn prepend_checksum(&self, payload: &[u8]) -> Vec<u8> {
        [self.key.compute_checksum(payload).as_bytes(), payload].concat()
    }

    /// The reply that a client would be sent if the entry's file held `entry`.
    pub fn read_from_disk(&self, entry: &[u8]) -> Option<Vec<u8>> {
        fs::write(self.disk.get_entry_path(self.key), entry).expect("the cache directory is writable");
        self.disk.get(self.key)
    }

    pub fn read_shared(&self, entry: &[u8]) -> Option<Vec<u8>> {
        shared::decode_entry(self.key, entry)
    }

    pub fn write_shared(&self, reply: &[u8]) -> Vec<u8> {
        shared::encode_entry(self.key, reply)
    }
}
