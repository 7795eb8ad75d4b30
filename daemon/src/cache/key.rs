//! Cache keys.

use std::fmt;

use mir_ipc::{Compile, Input, Job, Task, wire};

use mir_driver::BUILD;
use mir_toolchain::is_color_flag;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct CacheKey(blake3::Hash);

impl CacheKey {
    /// The checksum is keyed, so a valid entry stored under the wrong key also fails it.
    pub(super) fn compute_checksum(self, body: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), body)
    }

    pub(super) fn is_valid_hex(text: &str) -> bool {
        blake3::Hash::from_hex(text).is_ok()
    }
}

impl fmt::Display for CacheKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A job has two keys, because whether its result depends on its file names is known only after it runs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JobKeys {
    /// The key of a result that is independent of file names, so that two checkouts share it.
    pub(crate) content: CacheKey,
    pub(crate) named: CacheKey,
}

impl JobKeys {
    /// Hashes the whole job, so that a new option cannot be omitted. `toolchain_key` identifies llc, if the job runs
    /// it.
    pub(crate) fn new(job: &Job<'_>, toolchain_key: &[u8]) -> Self {
        let digests: Vec<_> = job.inputs.iter().map(|input| blake3::hash(input.bytes)).collect();
        let inputs = digests.iter().map(|digest| Input { name: "", bytes: digest.as_bytes() }).collect();
        let mut names: Vec<_> = job.inputs.iter().map(|input| input.name).collect();
        let mut job_without_names = Job { task: job.task.clone(), target: job.target, inputs };
        if let Task::Compile(Compile { output_name, client_llc, flags, .. }) = &mut job_without_names.task {
            names.push(std::mem::take(output_name));
            // These affect only diagnostics. `toolchain_key` covers every other effect of the client's llc.
            names.push(client_llc.take().unwrap_or_default());
            names.extend(flags.extract_if(.., |flag| is_color_flag(flag)));
        }
        // The host triple is the default for an input without a triple.
        let host_triple = mir_targets::Target::host_triple();
        let content_hash = blake3::hash(&wire::encode(&(BUILD, host_triple, toolchain_key, job_without_names)));
        let named_hash = blake3::keyed_hash(content_hash.as_bytes(), &wire::encode(&names));
        Self { content: CacheKey(content_hash), named: CacheKey(named_hash) }
    }

    pub(crate) fn select_key(self, depends_on_names: bool) -> CacheKey {
        if depends_on_names { self.named } else { self.content }
    }
}
