//! Processes a list of files in parallel.

use std::cmp::Reverse;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use crossbeam::queue::SegQueue;
use mir_core::Source;
use mir_driver::Resources;
use mir_ipc::{Input, Job, Outcome, Pipeline, Target, Task};

use crate::files::{FileError, ReadBuffer, get_input_name, has_packed_extension, open_regular_file, write_output};
use crate::report::BatchReporter;
use crate::runner::Runner;
use crate::summary::JobSummary;

/// For a smaller input, querying the core count costs more time than additional threads save.
const MIN_BYTES_FOR_THREADS: u64 = 4 << 20;

/// The input and output paths of one job. Either may be `-`.
#[derive(Debug)]
pub(crate) struct FilePair {
    pub(crate) input: PathBuf,
    pub(crate) output: PathBuf,
}

impl FilePair {
    /// Runs `task` on the input and writes the output.
    pub(crate) fn run_task(
        &self,
        runner: &Runner,
        task: &Task<'_>,
        target: Target<'_>,
        reader: &mut InputReader,
    ) -> JobSummary {
        let name = get_input_name(&self.input);
        let _span = tracing::debug_span!("file", %name).entered();
        let make_job =
            |bytes| Job { task: self.apply_output_format(task), target, inputs: vec![Input { name: &name, bytes }] };
        let on_outcome =
            |outcome: Outcome<'_>| JobSummary { report: outcome.side_outputs.concat(), ..self.write_outcome(&outcome) };
        if matches!(task, Task::Extract { .. })
            && runner.server().is_none()
            && let Some(file) = open_regular_file(&self.input)
            && let source @ Some(_) = Source::from_packed_file(&name, &file)
        {
            return mir_driver::try_run_job(&make_job(&[]), source, Resources { threads: 1 }, on_outcome)
                .unwrap_or_else(JobSummary::from_error);
        }
        match reader.read_input(&self.input) {
            Ok((bytes, thread_count)) => runner.run_job(&make_job(bytes), thread_count, on_outcome),
            Err(error) => JobSummary::from_error(error),
        }
    }

    /// Packs the module if the output is a `.mirb` file, so that `--in-place` and `--out-dir` keep an input's format.
    fn apply_output_format<'t>(&self, task: &Task<'t>) -> Task<'t> {
        let mut task = task.clone();
        if let Task::Transform(Pipeline { pack, .. }) | Task::Extract { pack, .. } = &mut task {
            *pack |= has_packed_extension(&self.output);
        }
        task
    }

    pub(crate) fn write_outcome(&self, outcome: &Outcome<'_>) -> JobSummary {
        let write_result = outcome.output.as_ref().map_or(Ok(()), |chunks| write_output(&self.output, chunks));
        JobSummary::new(outcome, write_result)
    }
}

/// Reads the inputs of one thread into a reused buffer.
#[derive(Debug)]
pub(crate) struct InputReader {
    buffer: ReadBuffer,
    budget: ThreadBudget,
}

impl InputReader {
    fn new(budget: ThreadBudget) -> Self {
        Self { buffer: ReadBuffer::default(), budget }
    }

    /// Returns the contents of `path` and the number of threads that its job may use.
    pub(crate) fn read_input(&mut self, path: &Path) -> Result<(&[u8], usize), FileError> {
        let bytes = self.buffer.read_file(path)?;
        Ok((bytes, self.budget.allocate_threads(bytes.len() as u64)))
    }
}

/// Allocates threads in proportion to input size, so that one large file in a batch is not limited to a single core.
#[derive(Clone, Copy, Debug)]
struct ThreadBudget {
    max_threads: Option<NonZero<usize>>,
    batch_bytes: u64,
}

impl ThreadBudget {
    fn allocate_threads(self, input_bytes: u64) -> usize {
        if input_bytes < MIN_BYTES_FOR_THREADS {
            return 1;
        }
        let thread_count = resolve_thread_count(self.max_threads) as u64;
        input_bytes.saturating_mul(thread_count).div_ceil(self.batch_bytes.max(input_bytes)) as usize
    }
}

/// Returns `requested_count`, or else the number of cores.
pub(crate) fn resolve_thread_count(requested_count: Option<NonZero<usize>>) -> usize {
    requested_count.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Calls `process_file` on each of `pairs`. `max_threads` defaults to the number of cores.
pub(crate) fn run_batch(
    pairs: &[FilePair],
    max_threads: Option<NonZero<usize>>,
    process_file: impl Fn(&FilePair, &mut InputReader) -> JobSummary + Sync,
) -> BatchReporter {
    let mut reporter = BatchReporter::new(pairs.len());
    if let [pair] = pairs {
        let mut reader = InputReader::new(ThreadBudget { max_threads, batch_bytes: 0 });
        reporter.add_summary(0, process_file(pair, &mut reader));
        return reporter;
    }

    // Largest first: no long job starts last, and each buffer is allocated once.
    let sizes: Vec<u64> = pairs.iter().map(|pair| pair.input.metadata().map_or(0, |file| file.len())).collect();
    let mut order: Vec<usize> = (0..pairs.len()).collect();
    order.sort_by_key(|&index| Reverse(sizes[index]));
    let queue = SegQueue::new();
    order.into_iter().for_each(|index| queue.push(index));

    let thread_count = resolve_thread_count(max_threads);
    let budget = ThreadBudget { max_threads: NonZero::new(thread_count), batch_bytes: sizes.iter().sum() };
    let reporter = Mutex::new(reporter);
    let drain_queue = || {
        let mut reader = InputReader::new(budget);
        while let Some(index) = queue.pop() {
            let summary = process_file(&pairs[index], &mut reader);
            reporter.lock().expect("reporting does not panic").add_summary(index, summary);
        }
    };
    thread::scope(|scope| {
        for _ in 1..thread_count.min(pairs.len()) {
            // If the spawn fails, the remaining threads drain the queue.
            let _ = thread::Builder::new().stack_size(mir_driver::STACK_BYTES).spawn_scoped(scope, drain_queue);
        }
        drain_queue();
    });
    reporter.into_inner().expect("reporting does not panic")
}
