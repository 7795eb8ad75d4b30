//! The counters that `mirctl status` reports.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use mir_ipc::{Latency, Status};

use crate::error::DeclineReason;
use crate::lock;

/// Percentiles cover this many of the latest jobs.
const MAX_LATENCY_SAMPLES: usize = 4096;

/// A reason can include a client's flag name, so the number of distinct reasons must be bounded.
const MAX_REASONS: usize = 64;

/// The final status of a job.
#[derive(Debug)]
pub(super) enum JobStatus<'r> {
    CacheHit,
    Executed,
    /// The exit status was not 0. `is_reused` is set if the result came from an identical job.
    Failed {
        is_reused: bool,
    },
    Declined(&'r DeclineReason),
    Cancelled,
}

#[derive(Debug)]
pub(super) struct Metrics(Mutex<MetricsState>);

#[derive(Debug)]
struct MetricsState {
    counters: Status,
    not_cacheable_counts: BTreeMap<String, u64>,
    latencies_micros: VecDeque<u64>,
    start_time: Instant,
    /// Jobs that have been received and have not finished.
    active_job_count: u64,
    last_job_end_time: Instant,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let (counters, not_cacheable_counts, latencies_micros) = Default::default();
        let now = Instant::now();
        Self(Mutex::new(MetricsState {
            counters,
            not_cacheable_counts,
            latencies_micros,
            start_time: now,
            active_job_count: 0,
            last_job_end_time: now,
        }))
    }

    pub(super) fn record_job_start(&self) {
        lock(&self.0).active_job_count += 1;
    }

    pub(super) fn record_job_end(&self, status: &JobStatus<'_>, latency: Duration) {
        let state = &mut *lock(&self.0);
        (state.active_job_count, state.last_job_end_time) = (state.active_job_count - 1, Instant::now());
        match status {
            JobStatus::Cancelled => return state.counters.jobs_cancelled += 1,
            JobStatus::Declined(reason) => return state.record_not_cacheable(&reason.to_string()),
            JobStatus::CacheHit | JobStatus::Failed { is_reused: true } => state.counters.cache_hits += 1,
            JobStatus::Executed | JobStatus::Failed { is_reused: false } => state.counters.cache_misses += 1,
        }
        if let JobStatus::Failed { .. } = status {
            state.counters.jobs_failed += 1;
            state.record_not_cacheable("the job failed");
        }
        state.counters.jobs_done += 1;
        if state.latencies_micros.len() == MAX_LATENCY_SAMPLES {
            state.latencies_micros.pop_front();
        }
        state.latencies_micros.push_back(latency.as_micros() as u64);
    }

    /// Counts a compile that its client did not submit. Like a job, it resets the idle time.
    pub(super) fn record_bypass(&self, reason: &DeclineReason) {
        let state = &mut *lock(&self.0);
        state.last_job_end_time = Instant::now();
        state.record_not_cacheable(&reason.to_string());
    }

    /// The time since the last job finished. `None` while any job is active.
    pub(super) fn idle_time(&self) -> Option<Duration> {
        let state = lock(&self.0);
        (state.active_job_count == 0).then(|| state.last_job_end_time.elapsed())
    }

    pub(super) fn get_status(&self) -> Status {
        let state = lock(&self.0);
        let mut sorted_latencies = Vec::from(state.latencies_micros.clone());
        sorted_latencies.sort_unstable();
        let get_percentile = |percent: usize| {
            sorted_latencies
                .get((sorted_latencies.len() * percent).div_ceil(100).wrapping_sub(1))
                .map_or(0, |&latency_micros| latency_micros)
        };
        Status {
            uptime_seconds: state.start_time.elapsed().as_secs(),
            not_cacheable: state.not_cacheable_counts.clone().into_iter().collect(),
            latency: Latency {
                p50: get_percentile(50),
                p90: get_percentile(90),
                p99: get_percentile(99),
                max: get_percentile(100),
            },
            ..state.counters.clone()
        }
    }
}

impl MetricsState {
    fn record_not_cacheable(&mut self, reason: &str) {
        let is_tracked =
            self.not_cacheable_counts.len() < MAX_REASONS || self.not_cacheable_counts.contains_key(reason);
        *self.not_cacheable_counts.entry(if is_tracked { reason } else { "other reasons" }.into()).or_default() += 1;
    }
}
