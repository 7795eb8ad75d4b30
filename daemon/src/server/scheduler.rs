//! Serves each job from the cache, from an identical job in flight, or on a worker thread.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use mir_driver::Resources;
use mir_ipc::wire::Reply;
use mir_ipc::{Job, Status, Task};
use tracing::{Span, field};

use super::budget::Reservation;
use super::metrics::{JobStatus, Metrics};
use super::peer::Peer;
use super::queue::{ClientQueue, FairQueue};
use super::request::RequestFrame;
use crate::cache::{Cache, CacheEntry, CacheKey};
use crate::encoded_result::EncodedResult;
use crate::error::{DeclineReason, JobError};
use crate::executor::{Admission, Executor};
use crate::lock;

/// A pass on a smaller input takes about as long as writing a file, so its result is cached only in memory.
const MIN_PERSISTED_INPUT_BYTES: usize = 4 << 20;

#[derive(Debug)]
pub(super) struct JobRequest {
    pub(super) id: u64,
    /// Holds a `Request::Run`.
    pub(super) frame: RequestFrame,
    pub(super) peer: Arc<Peer>,
    pub(super) client_queue: ClientQueue<AdmittedJob>,
    /// Held until the reply is written.
    pub(super) window_reservation: Reservation,
    /// Held until the frame is dropped.
    pub(super) _input_reservation: Reservation,
}

/// A job that the metrics count as active.
#[derive(Debug)]
struct ActiveJob {
    request: JobRequest,
    arrival_time: Instant,
    span: Span,
}

#[derive(Debug)]
pub(super) struct AdmittedJob {
    active: ActiveJob,
    admission: Admission,
}

/// The result of a job that a worker thread has dequeued.
struct JobResult {
    reply: CacheEntry,
    succeeded: bool,
    depends_on_names: bool,
    was_cached: bool,
}

#[derive(Debug)]
pub(super) struct Scheduler {
    pub(super) worker_count: usize,
    pub(super) metrics: Metrics,
    pub(super) cache: Cache,
    pub(super) executor: Executor,
    queue: FairQueue<AdmittedJob>,
    /// For each queued or running job, the duplicates that wait for its result without occupying a worker.
    in_flight: Mutex<HashMap<CacheKey, Vec<AdmittedJob>>>,
    running_count: AtomicU64,
}

impl Scheduler {
    pub(super) fn new(worker_count: usize, cache: Cache, executor: Executor) -> Self {
        let (in_flight, running_count) = Default::default();
        let (metrics, queue) = (Metrics::new(), FairQueue::new());
        Self { worker_count, metrics, cache, executor, queue, in_flight, running_count }
    }

    /// Runs on the connection's thread, so that a cache hit never waits behind a compile.
    pub(super) fn submit(&self, request: JobRequest) {
        self.metrics.record_job_start();
        let input = request.frame.job().inputs.first().map(|input| input.name);
        let span = tracing::debug_span!("job", id = request.id, input, status = field::Empty);
        let active_job = ActiveJob { request, arrival_time: Instant::now(), span };
        match self.executor.admit_job(active_job.request.frame.job()) {
            Ok(admission) => self.dispatch_job(AdmittedJob { active: active_job, admission }),
            Err(error) => self.send_error(active_job, error),
        }
    }

    fn dispatch_job(&self, job: AdmittedJob) {
        let keys = job.admission.keys;
        if let Some(reply) = self.cache.get(keys, should_persist(job.active.request.frame.job())) {
            return self.send_reply(job.active, reply, JobStatus::CacheHit);
        }
        match lock(&self.in_flight).entry(keys.content) {
            Occupied(mut duplicates) => return duplicates.get_mut().push(job),
            Vacant(entry) => entry.insert(Vec::new()),
        };
        self.queue.push(&Arc::clone(&job.active.request.client_queue), job);
    }

    /// Runs queued jobs until the process exits.
    pub(super) fn run_worker_loop(&self) -> ! {
        loop {
            let job = self.queue.pop();
            let (result, keys) = (job.active.span.in_scope(|| self.execute_job(&job)), job.admission.keys);
            let duplicates = lock(&self.in_flight).remove(&keys.content).unwrap_or_default();
            for duplicate in duplicates {
                match &result {
                    Ok(result) if !result.depends_on_names || duplicate.admission.keys.named == keys.named => {
                        self.send_result(duplicate.active, result, true);
                    }
                    _ => self.dispatch_job(duplicate),
                }
            }
            match result {
                Ok(result) => self.send_result(job.active, &result, result.was_cached),
                Err(error) => self.send_error(job.active, error),
            }
        }
    }

    fn execute_job(&self, AdmittedJob { active: active_job, admission }: &AdmittedJob) -> Result<JobResult, JobError> {
        // An identical job may have finished between this job's cache miss and its insertion into `in_flight`.
        if let Some(reply) = self.cache.get(admission.keys, false) {
            return Ok(JobResult { reply, succeeded: true, depends_on_names: true, was_cached: true });
        }
        let JobRequest { id, frame, peer, .. } = &active_job.request;
        let other_job_count = self.running_count.fetch_add(1, Ordering::Relaxed) + self.queue.len();
        let resources = Resources { threads: self.worker_count.saturating_sub(other_job_count as usize).max(1) };
        let result = self.executor.run_job(frame.job(), admission, resources, &|| !peer.is_pending(*id));
        self.running_count.fetch_sub(1, Ordering::Relaxed);

        let EncodedResult { reply, succeeded, depends_on_names } = result?;
        let reply = CacheEntry::new(reply);
        // Failures are not cached: a resource limit or this host may have caused them.
        if succeeded {
            self.cache.put(admission.keys.select_key(depends_on_names), &reply, should_persist(frame.job()));
        }
        Ok(JobResult { reply, succeeded, depends_on_names, was_cached: false })
    }

    fn send_result(&self, job: ActiveJob, result: &JobResult, is_reused: bool) {
        let status = match (result.succeeded, is_reused) {
            (true, true) => JobStatus::CacheHit,
            (true, false) => JobStatus::Executed,
            (false, is_reused) => JobStatus::Failed { is_reused },
        };
        self.send_reply(job, Arc::clone(&result.reply), status);
    }

    fn send_reply(&self, job: ActiveJob, reply: CacheEntry, status: JobStatus<'_>) {
        let Some(reply_reservations) = job.request.peer.try_reserve_reply(&reply) else {
            return self.send_error(job, DeclineReason::ReplyBudgetExceeded.into());
        };
        let request = self.finish_job(job, &status);
        request.peer.send_reply(request.id, reply, request.window_reservation, reply_reservations);
    }

    fn send_error(&self, job: ActiveJob, error: JobError) {
        let JobError::Declined(reason) = error else { return drop(self.finish_job(job, &JobStatus::Cancelled)) };
        let request = self.finish_job(job, &JobStatus::Declined(&reason));
        request.peer.send_small_reply(request.id, &Reply::Declined(&reason.to_string()), request.window_reservation);
    }

    /// Called before the reply is sent, so that a client's next status request includes the job.
    fn finish_job(&self, ActiveJob { request, arrival_time, span }: ActiveJob, status: &JobStatus<'_>) -> JobRequest {
        span.record("status", field::debug(status));
        self.metrics.record_job_end(status, arrival_time.elapsed());
        request
    }

    pub(super) fn get_status(&self) -> Status {
        let mut status = self.metrics.get_status();
        status.workers = self.worker_count as u64;
        status.jobs_running = self.running_count.load(Ordering::Relaxed);
        status.jobs_queued = self.queue.len() + lock(&self.in_flight).values().map(Vec::len).sum::<usize>() as u64;
        self.cache.fill_status(&mut status);
        status
    }
}

fn should_persist(job: &Job<'_>) -> bool {
    matches!(job.task, Task::Compile(_))
        || job.inputs.iter().any(|input| input.bytes.len() >= MIN_PERSISTED_INPUT_BYTES)
}
