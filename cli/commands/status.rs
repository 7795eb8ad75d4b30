use std::time::Duration;

use bytesize::ByteSize;
use mir_ipc::{Latency, SharedCacheStatus};
use serde_json::{Map, json};

use crate::console::write_stdout;
use crate::error::CommandResult;
use crate::runner::Runner;

const EXAMPLES: &str = "\
Examples:
  mirctl --server auto status
  mirctl --server unix:/tmp/mirctl.socket status --json";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Status {
    /// Print one JSON object instead of the table
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(crate) fn run(&self, runner: &Runner) -> CommandResult {
        let (build, status) = runner.query_daemon(|client| Ok((client.build().to_owned(), client.get_status()?)))?;
        Ok(write_stdout(if self.json { format_json(&build, status) } else { format_table(&build, status) }))
    }
}

fn format_json(build: &str, status: mir_ipc::Status) -> String {
    let Latency { p50, p90, p99, max } = status.latency;
    let not_cacheable_counts: Map<_, _> =
        status.not_cacheable.into_iter().map(|(reason, count)| (reason, count.into())).collect();
    let shared_cache = status.shared_cache.map(|SharedCacheStatus { hits, stores, damaged, failures, error }| {
        json!({ "hits": hits, "stores": stores, "damaged": damaged, "failures": failures, "error": error })
    });
    let object = json!({
        "version": build,
        "pid": status.pid,
        "uptime_seconds": status.uptime_seconds,
        "workers": status.workers,
        "clients": status.clients,
        "jobs_done": status.jobs_done,
        "jobs_failed": status.jobs_failed,
        "jobs_cancelled": status.jobs_cancelled,
        "jobs_running": status.jobs_running,
        "jobs_queued": status.jobs_queued,
        "cache_hits": status.cache_hits,
        "cache_misses": status.cache_misses,
        "cache_damaged": status.cache_damaged,
        "cache_memory_bytes": status.cache_memory_bytes,
        "cache_disk_bytes": status.cache_disk_bytes,
        "cache_disk_error": status.cache_disk_error,
        "shared_cache": shared_cache,
        "handshakes_failed": status.handshakes_failed,
        "not_cacheable": not_cacheable_counts,
        "latency_microseconds": { "p50": p50, "p90": p90, "p99": p99, "max": max },
    });
    format!("{object:#}\n")
}

fn format_table(build: &str, status: mir_ipc::Status) -> String {
    let mir_ipc::Status { pid, uptime_seconds, jobs_done, jobs_failed, jobs_cancelled, cache_hits, .. } = status;
    let Latency { p50, p90, p99, max } = status.latency;
    let [p50, p90, p99, max] = [p50, p90, p99, max].map(Duration::from_micros);
    let (memory_size, disk_size) = (ByteSize(status.cache_memory_bytes), ByteSize(status.cache_disk_bytes));
    let hit_percent = 100 * cache_hits / jobs_done.max(1);
    let mut rows = vec![
        ("daemon", format!("{build}, process {pid}, up {uptime_seconds} s")),
        ("clients", status.clients.to_string()),
        ("workers", format!("{} of {} busy", status.jobs_running, status.workers)),
        ("queued", status.jobs_queued.to_string()),
        ("jobs done", format!("{jobs_done} ({jobs_failed} failed), {jobs_cancelled} cancelled")),
        ("latency", format!("p50 {p50:.1?}, p90 {p90:.1?}, p99 {p99:.1?}, max {max:.1?}")),
        ("cache hits", format!("{cache_hits} ({hit_percent}%)")),
        ("cache misses", format!("{} ({} corrupt entries)", status.cache_misses, status.cache_damaged)),
        ("cache size", format!("{memory_size} in memory, {disk_size} on disk")),
    ];
    rows.extend(status.cache_disk_error.map(|error| ("disk cache", format!("off: {error}"))));
    if let Some(SharedCacheStatus { hits, stores, damaged, failures, error }) = status.shared_cache {
        rows.push(("shared cache", format!("{hits} hits, {stores} stores, {damaged} corrupt, {failures} failures")));
        rows.extend(error.map(|error| ("shared cache", format!("failing: {error}"))));
    }
    rows.extend((status.handshakes_failed > 0).then(|| ("handshakes", format!("{} failed", status.handshakes_failed))));
    rows.extend(status.not_cacheable.iter().map(|(reason, count)| ("not cacheable", format!("{count}: {reason}"))));
    rows.iter().map(|(label, value)| format!("{label:<15}{value}\n")).collect()
}
