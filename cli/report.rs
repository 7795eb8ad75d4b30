//! Prints the diagnostics and reports of a batch in input order, with a progress bar and totals.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::write_stderr;
use crate::files::write_output;
use crate::summary::JobSummary;

/// A batch that finishes within this time shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(400);

#[derive(Debug)]
pub(crate) struct BatchReporter {
    file_count: usize,
    printed_count: usize,
    failed_count: usize,
    /// Summaries that arrived out of order, by input index.
    pending: BTreeMap<usize, JobSummary>,
    exit_status: u8,
    totals: Vec<(String, u64)>,
    start_time: Instant,
    progress_bar: Option<ProgressBar>,
}

impl BatchReporter {
    pub(crate) fn new(file_count: usize) -> Self {
        Self {
            file_count,
            printed_count: 0,
            failed_count: 0,
            pending: BTreeMap::new(),
            exit_status: 0,
            totals: Vec::new(),
            start_time: Instant::now(),
            progress_bar: None,
        }
    }

    /// Records the summary of the input at `index`. Calls may come in any order.
    pub(crate) fn add_summary(&mut self, index: usize, summary: JobSummary) {
        self.pending.insert(index, summary);
        while let Some(summary) = self.pending.remove(&self.printed_count) {
            self.printed_count += 1;
            self.print_summary(summary);
        }
        if self.printed_count < self.file_count && self.start_time.elapsed() > PROGRESS_DELAY {
            let bar = self.progress_bar.get_or_insert_with(|| create_progress_bar(self.file_count));
            bar.set_position((self.printed_count + self.pending.len()) as u64);
        }
    }

    fn print_summary(&mut self, mut summary: JobSummary) {
        if !summary.report.is_empty() {
            let write_report = || write_output("-".as_ref(), &[&summary.report]);
            if let Err(error) = self.progress_bar.as_ref().map_or_else(write_report, |bar| bar.suspend(write_report)) {
                summary.add_error(error);
            }
        }
        match &self.progress_bar {
            Some(bar) if !summary.messages.is_empty() => bar.suspend(|| write_stderr(&summary.messages)),
            _ => write_stderr(&summary.messages),
        }
        self.failed_count += usize::from(summary.status != 0);
        self.exit_status = self.exit_status.max(summary.status);
        for (name, count) in summary.counts {
            match self.totals.iter_mut().find(|(total_name, _)| *total_name == name) {
                Some((_, total)) => *total += count,
                None => self.totals.push((name, count)),
            }
        }
    }

    /// Prints the totals and returns the exit status.
    pub(crate) fn finish(self, print_stats: bool) -> u8 {
        if let Some(bar) = &self.progress_bar {
            bar.finish_and_clear();
        }
        if print_stats {
            let rows = self.totals.iter().map(|(name, count)| format!("{count:>9}  {name}\n"));
            let unit = if self.file_count == 1 { "file" } else { "files" };
            write_stderr(format!("{:>9}  {unit}\n{}", self.file_count, rows.collect::<String>()));
        }
        if self.file_count > 1 && self.failed_count > 0 {
            write_stderr(format!("mirctl: {} of {} files failed\n", self.failed_count, self.file_count));
        }
        self.exit_status
    }
}

/// The bar is hidden unless standard error is a terminal.
fn create_progress_bar(file_count: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} files").expect("the template is valid");
    ProgressBar::new(file_count as u64).with_style(style)
}
