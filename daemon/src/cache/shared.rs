//! The tier that a farm's daemons share, on Redis or Valkey.
//!
//! Only this module's threads access the server. A job waits at most `LOOKUP_TIMEOUT` for a lookup and never for a
//! store, so a slow, full or unavailable server causes only cache misses.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{self, Receiver, Sender};
use mir_ipc::SharedCacheStatus;
use redis::RedisResult;

use super::CacheKey;
use super::circuit_breaker::CircuitBreaker;
use super::redis_client::{NETWORK_TIMEOUT, SharedCache};

/// The number is the version of an entry's layout: a checksum, then the reply as an LZ4 block after its size.
const KEY_PREFIX: &str = "mirctl:1:";

const LOOKUP_TIMEOUT: Duration = Duration::from_millis(500);

/// How long lookups, or stores, stay suspended after a failure.
const RETRY_DELAY: Duration = Duration::from_secs(3);

const LOOKUP_CONNECTION_COUNT: usize = 4;
const MAX_QUEUED_LOOKUPS: usize = 4096;
const MAX_QUEUED_STORE_BYTES: u64 = 256 << 20;

/// A larger entry would block the server's other clients, and its lookup would time out.
const MAX_ENTRY_BYTES: usize = 64 << 20;

#[derive(Debug)]
struct LookupRequest {
    keys: [CacheKey; 2],
    deadline: Instant,
    response_sender: Sender<RedisResult<Vec<Option<Vec<u8>>>>>,
}

#[derive(Debug, thiserror::Error)]
enum LookupError {
    #[error("lookup timed out after {LOOKUP_TIMEOUT:?}")]
    TimedOut,
    #[error(transparent)]
    Redis(redis::RedisError),
}

#[derive(Debug)]
struct StoreState {
    breaker: CircuitBreaker,
    queued_bytes: AtomicU64,
    completed_count: AtomicU64,
}

#[derive(Debug)]
pub(super) struct SharedTier {
    lookup_sender: Sender<LookupRequest>,
    lookup_breaker: CircuitBreaker,
    hit_count: AtomicU64,
    corrupt_count: AtomicU64,
    store_sender: Sender<(CacheKey, Arc<Vec<u8>>)>,
    store_state: Arc<StoreState>,
}

impl SharedTier {
    pub(super) fn start(server: &SharedCache) -> Self {
        let (lookup_sender, receiver) = channel::bounded(MAX_QUEUED_LOOKUPS);
        for _ in 0..LOOKUP_CONNECTION_COUNT {
            let (server, receiver) = (server.clone(), receiver.clone());
            thread::spawn(move || run_lookup_loop(&server, &receiver));
        }
        let (store_sender, receiver) = channel::unbounded();
        let (queued_bytes, completed_count, hit_count, corrupt_count) = Default::default();
        let store_state = Arc::new(StoreState {
            breaker: CircuitBreaker::new("stores in the shared cache", RETRY_DELAY),
            queued_bytes,
            completed_count,
        });
        let (server, thread_state) = (server.clone(), Arc::clone(&store_state));
        thread::spawn(move || run_store_loop(&server, &receiver, &thread_state));
        let lookup_breaker = CircuitBreaker::new("lookups in the shared cache", RETRY_DELAY);
        Self { lookup_sender, lookup_breaker, hit_count, corrupt_count, store_sender, store_state }
    }

    /// Returns the first of `keys` that has a valid entry. A corrupt entry is overwritten after its job runs.
    pub(super) fn get(&self, keys: [CacheKey; 2]) -> Option<(CacheKey, Vec<u8>)> {
        if self.lookup_breaker.is_open() {
            return None;
        }
        let ((response_sender, response_receiver), deadline) = (channel::bounded(1), Instant::now() + LOOKUP_TIMEOUT);
        self.lookup_sender.try_send(LookupRequest { keys, deadline, response_sender }).ok()?;
        let entries = match response_receiver.recv_deadline(deadline) {
            Ok(entries) => entries.map_err(LookupError::Redis),
            Err(_) => Err(LookupError::TimedOut),
        };
        keys.into_iter().zip(self.lookup_breaker.record_result(entries)?).find_map(|(key, entry)| {
            let body = decode_entry(key, &entry?);
            if body.is_some() { &self.hit_count } else { &self.corrupt_count }.fetch_add(1, Relaxed);
            Some((key, body?))
        })
    }

    pub(super) fn put(&self, key: CacheKey, body: &Arc<Vec<u8>>) {
        let queued_bytes = &self.store_state.queued_bytes;
        if body.len() <= MAX_ENTRY_BYTES && queued_bytes.load(Relaxed) < MAX_QUEUED_STORE_BYTES {
            queued_bytes.fetch_add(body.len() as u64, Relaxed);
            let _ = self.store_sender.send((key, Arc::clone(body)));
        }
    }

    /// Waits up to `NETWORK_TIMEOUT` for queued stores. Called before the daemon exits.
    pub(super) fn flush(&self) {
        let start_time = Instant::now();
        while self.store_state.queued_bytes.load(Relaxed) > 0 && start_time.elapsed() < NETWORK_TIMEOUT {
            thread::sleep(Duration::from_millis(2));
        }
    }

    pub(super) fn get_status(&self) -> SharedCacheStatus {
        SharedCacheStatus {
            hits: self.hit_count.load(Relaxed),
            stores: self.store_state.completed_count.load(Relaxed),
            damaged: self.corrupt_count.load(Relaxed),
            failures: self.lookup_breaker.failure_count() + self.store_state.breaker.failure_count(),
            error: self.lookup_breaker.last_error().or_else(|| self.store_state.breaker.last_error()),
        }
    }
}

fn run_lookup_loop(server: &SharedCache, receiver: &Receiver<LookupRequest>) {
    let mut connection = None;
    for lookup in receiver.iter().filter(|lookup| Instant::now() < lookup.deadline) {
        let mut commands = redis::pipe();
        for key in lookup.keys {
            // `GETEX` resets the entry's expiry.
            commands.cmd("GETEX").arg(format_redis_key(key)).arg("EX").arg(server.expiry.as_secs());
        }
        let _ = lookup.response_sender.send(server.query(&mut connection, &commands));
    }
}

fn run_store_loop(server: &SharedCache, receiver: &Receiver<(CacheKey, Arc<Vec<u8>>)>, store_state: &StoreState) {
    let mut connection = None;
    for (key, body) in receiver {
        if !store_state.breaker.is_open() {
            let mut commands = redis::pipe();
            commands
                .cmd("SET")
                .arg(format_redis_key(key))
                .arg(encode_entry(key, &body))
                .arg("EX")
                .arg(server.expiry.as_secs())
                .ignore();
            let store_result = store_state.breaker.record_result(server.query::<()>(&mut connection, &commands));
            store_state.completed_count.fetch_add(store_result.is_some().into(), Relaxed);
        }
        store_state.queued_bytes.fetch_sub(body.len() as u64, Relaxed);
    }
}

fn format_redis_key(key: CacheKey) -> String {
    format!("{KEY_PREFIX}{key}")
}

pub(super) fn encode_entry(key: CacheKey, body: &[u8]) -> Vec<u8> {
    let compressed_body = lz4_flex::block::compress_prepend_size(body);
    [key.compute_checksum(&compressed_body).as_bytes(), compressed_body.as_slice()].concat()
}

pub(super) fn decode_entry(key: CacheKey, entry: &[u8]) -> Option<Vec<u8>> {
    let (checksum, compressed_body) = entry.split_at_checked(blake3::OUT_LEN)?;
    let (size, _) = lz4_flex::block::uncompressed_size(compressed_body).ok()?;
    let is_valid = key.compute_checksum(compressed_body) == *checksum && size <= MAX_ENTRY_BYTES;
    is_valid.then(|| lz4_flex::block::decompress_size_prepended(compressed_body).ok())?
}
