//! Suspends an operation for a fixed delay after it fails, so that a failing disk or server adds little latency.

use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::lock;

#[derive(Debug)]
pub(super) struct CircuitBreaker {
    /// Identifies the operation in log messages.
    operation_name: &'static str,
    retry_delay: Duration,
    /// Cleared by the next success.
    last_failure: Mutex<Option<(Instant, String)>>,
    failure_count: AtomicU64,
}

impl CircuitBreaker {
    pub(super) fn new(operation_name: &'static str, retry_delay: Duration) -> Self {
        Self { operation_name, retry_delay, last_failure: Mutex::default(), failure_count: AtomicU64::new(0) }
    }

    /// Whether the operation is suspended.
    pub(super) fn is_open(&self) -> bool {
        lock(&self.last_failure).as_ref().is_some_and(|(failure_time, _)| failure_time.elapsed() < self.retry_delay)
    }

    pub(super) fn record_result<T>(&self, result: Result<T, impl Display>) -> Option<T> {
        let failure = result.as_ref().err().map(|error| (Instant::now(), error.to_string()));
        let mut last_failure = lock(&self.last_failure);
        match (&*last_failure, &failure) {
            (None, Some((_, error))) => tracing::warn!(%error, "{} are suspended after a failure", self.operation_name),
            (Some(_), None) => tracing::info!("{} have resumed", self.operation_name),
            _ => {}
        }
        self.failure_count.fetch_add(failure.is_some().into(), Relaxed);
        *last_failure = failure;
        result.ok()
    }

    pub(super) fn last_error(&self) -> Option<String> {
        lock(&self.last_failure).as_ref().map(|(_, error)| error.clone())
    }

    pub(super) fn failure_count(&self) -> u64 {
        self.failure_count.load(Relaxed)
    }
}
