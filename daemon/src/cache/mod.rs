//! Caches encoded replies in three tiers: memory, disk and shared. Any cache error is treated as a miss.

mod circuit_breaker;
mod disk;
mod fuzzing;
mod key;
mod redis_client;
mod shared;

use std::path::Path;
use std::sync::Arc;

use mir_ipc::Status;

use disk::DiskCache;
pub use fuzzing::StoredEntries;
pub(crate) use key::{CacheKey, JobKeys};
pub use redis_client::{SharedCache, SharedCacheAccess, SharedCacheConfigError};
use shared::SharedTier;

/// The memory tier's bookkeeping size per entry.
const ENTRY_OVERHEAD_BYTES: u64 = 160;

/// An encoded reply.
pub(crate) type CacheEntry = Arc<Vec<u8>>;

#[derive(Clone, Copy, Debug)]
struct ByteWeighter;

impl quick_cache::Weighter<CacheKey, CacheEntry> for ByteWeighter {
    fn weight(&self, _: &CacheKey, body: &CacheEntry) -> u64 {
        body.capacity() as u64 + ENTRY_OVERHEAD_BYTES
    }
}

#[derive(Debug)]
pub(crate) struct Cache {
    memory: quick_cache::sync::Cache<CacheKey, CacheEntry, ByteWeighter>,
    disk: Option<Arc<DiskCache>>,
    shared: Option<SharedTier>,
}

impl Cache {
    pub(crate) fn new(memory_bytes: u64, directory: Option<&Path>, disk_bytes: u64) -> Self {
        let expected_entry_count = (memory_bytes >> 16) as usize;
        Self {
            memory: quick_cache::sync::Cache::with_weighter(expected_entry_count, memory_bytes, ByteWeighter),
            disk: directory.filter(|_| disk_bytes > 0).map(|directory| DiskCache::open(directory, disk_bytes)),
            shared: None,
        }
    }

    pub(crate) fn with_shared_tier(self, server: Option<&SharedCache>) -> Self {
        Self { shared: server.map(SharedTier::start), ..self }
    }

    /// Searches the disk and shared tiers only if `should_persist` is set. Disk hits are not copied to the memory tier,
    /// because the page cache already holds them.
    pub(crate) fn get(&self, keys: JobKeys, should_persist: bool) -> Option<CacheEntry> {
        let keys = [keys.content, keys.named];
        let local_entry = keys.iter().find_map(|key| self.memory.get(key)).or_else(|| {
            let disk = self.disk.as_ref().filter(|_| should_persist)?;
            keys.into_iter().find_map(|key| disk.get(key)).map(CacheEntry::new)
        });
        local_entry.or_else(|| {
            let (key, body) = self.shared.as_ref().filter(|_| should_persist)?.get(keys)?;
            let body = Arc::new(body);
            self.put_locally(key, &body, should_persist);
            Some(body)
        })
    }

    /// Writes to the disk and shared tiers only if `should_persist` is set.
    pub(crate) fn put(&self, key: CacheKey, body: &CacheEntry, should_persist: bool) {
        self.shared.iter().filter(|_| should_persist).for_each(|shared| shared.put(key, body));
        self.put_locally(key, body, should_persist);
    }

    pub(crate) fn flush(&self) {
        self.shared.iter().for_each(SharedTier::flush);
    }

    fn put_locally(&self, key: CacheKey, body: &CacheEntry, should_persist: bool) {
        self.memory.insert(key, Arc::clone(body));
        if let Some(disk) = self.disk.as_ref().filter(|_| should_persist) {
            disk.put(key, body);
        }
    }

    pub(crate) fn fill_status(&self, status: &mut Status) {
        status.cache_memory_bytes = self.memory.weight();
        status.shared_cache = self.shared.as_ref().map(SharedTier::get_status);
        self.disk.iter().for_each(|disk| disk.fill_status(status));
    }
}
