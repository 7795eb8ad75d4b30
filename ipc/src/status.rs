//! A daemon's counters and gauges. The field names match the keys of `mirctl status --json`.

use bincode::{Decode, Encode};

/// Counters are cumulative since the daemon started.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Status {
    pub pid: u32,
    pub uptime_seconds: u64,
    pub workers: u64,
    pub clients: u64,
    /// Jobs completed with an outcome, including cache hits.
    pub jobs_done: u64,
    /// The jobs in `jobs_done` whose exit status was not 0.
    pub jobs_failed: u64,
    pub jobs_cancelled: u64,
    pub jobs_running: u64,
    pub jobs_queued: u64,
    /// Jobs served from any cache tier, or deduplicated with an identical job in flight.
    pub cache_hits: u64,
    /// Jobs that were executed.
    pub cache_misses: u64,
    /// Entries that failed their checksum, and were deleted.
    pub cache_damaged: u64,
    pub cache_memory_bytes: u64,
    pub cache_disk_bytes: u64,
    /// The error that suspended writes to the disk cache, if any.
    pub cache_disk_error: Option<String>,
    /// Jobs whose results could not be cached, by reason.
    pub not_cacheable: Vec<(String, u64)>,
    pub latency: Latency,
    /// TLS handshakes that failed or timed out.
    pub handshakes_failed: u64,
    pub shared_cache: Option<SharedCacheStatus>,
}

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct SharedCacheStatus {
    /// Also included in the daemon's `cache_hits`.
    pub hits: u64,
    pub stores: u64,
    /// Entries that failed their checksum.
    pub damaged: u64,
    /// Requests to the Redis server that failed or timed out.
    pub failures: u64,
    /// The error of the latest lookup or store, if it failed.
    pub error: Option<String>,
}

/// Microseconds from request to reply, over the most recent jobs.
#[derive(Clone, Copy, Debug, Default, Encode, Decode)]
pub struct Latency {
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
}
