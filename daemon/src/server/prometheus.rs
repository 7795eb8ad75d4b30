//! Renders a daemon's status as Prometheus metrics. They contain no client-supplied text.

use std::sync::atomic::AtomicU64;

use mir_ipc::{Latency, Status};
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::info::Info;
use prometheus_client::registry::Registry;

use mir_driver::BUILD;

pub(super) fn render_metrics(status: &Status) -> String {
    let mut registry = Registry::with_prefix("mirctl");
    registry.register("build", "The daemon's version", Info::new([("version", BUILD)]));
    for (name, help, value) in collect_counters(status) {
        registry.register(name, help, ConstCounter::new(value));
    }
    for (name, help, value) in collect_gauges(status) {
        registry.register(name, help, ConstGauge::new(value));
    }
    let Latency { p50, p90, p99, max } = status.latency;
    let latency = Family::<[(&str, &str); 1], Gauge<f64, AtomicU64>>::default();
    for (percentile, microseconds) in [("50", p50), ("90", p90), ("99", p99), ("100", max)] {
        latency.get_or_create(&[("percentile", percentile)]).set(microseconds as f64 / 1e6);
    }
    registry.register("recent_job_seconds", "Latency from request to reply, over the most recent jobs", latency);

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).expect("writing to a String cannot fail");
    text
}

type MetricRow = (&'static str, &'static str, u64);

fn collect_counters(status: &Status) -> Vec<MetricRow> {
    let not_cacheable_count: u64 = status.not_cacheable.iter().map(|(_, count)| count).sum();
    let mut rows = vec![
        ("jobs_done", "Jobs completed with a result", status.jobs_done),
        ("jobs_failed", "Jobs whose result was a failure", status.jobs_failed),
        (
            "jobs_declined",
            "Jobs declined, which their clients run locally",
            not_cacheable_count.saturating_sub(status.jobs_failed),
        ),
        ("jobs_cancelled", "Jobs cancelled by their clients", status.jobs_cancelled),
        ("cache_hits", "Jobs served from any cache tier", status.cache_hits),
        ("cache_misses", "Jobs executed after a cache miss", status.cache_misses),
        ("cache_damaged", "Entries on disk that failed their checksum", status.cache_damaged),
        ("handshakes_failed", "TLS handshakes that failed or timed out", status.handshakes_failed),
    ];
    rows.extend(status.shared_cache.iter().flat_map(|shared_status| {
        [
            ("shared_cache_hits", "Jobs served from the shared cache", shared_status.hits),
            ("shared_cache_stores", "Entries written to the shared cache", shared_status.stores),
            ("shared_cache_damaged", "Shared entries that failed their checksum", shared_status.damaged),
            ("shared_cache_failures", "Shared cache requests that failed or timed out", shared_status.failures),
        ]
    }));
    rows
}

fn collect_gauges(status: &Status) -> Vec<MetricRow> {
    let mut rows = vec![
        ("uptime_seconds", "Time since the daemon started", status.uptime_seconds),
        ("workers", "Maximum number of concurrent jobs", status.workers),
        ("clients", "Open connections", status.clients),
        ("jobs_running", "Jobs running on a worker", status.jobs_running),
        ("jobs_queued", "Jobs waiting in the queue", status.jobs_queued),
        ("cache_memory_bytes", "Size of the cache in memory", status.cache_memory_bytes),
        ("cache_disk_bytes", "Size of the cache on disk", status.cache_disk_bytes),
        ("cache_disk_failing", "1 if the latest disk cache write failed", status.cache_disk_error.is_some().into()),
    ];
    let is_failing = status.shared_cache.as_ref().map(|shared_status| shared_status.error.is_some().into());
    rows.extend(
        is_failing.map(|is_failing| ("shared_cache_failing", "1 if the latest lookup or store failed", is_failing)),
    );
    rows
}
