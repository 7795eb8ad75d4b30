//! The options of the text and `.mirb` readers.

use mir_targets::{Description, LlvmVersion};

/// For a smaller file, a second thread's start-up cost exceeds the time saved.
const BYTES_PER_THREAD: usize = 1 << 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions<'a> {
    /// The target of a file that names none. The default is the host.
    pub triple: Option<&'a str>,
    /// Replaces the built-in description of the target.
    pub description: Option<&'a Description<'a>>,
    /// The LLVM version of a file without a complete function header, which would identify it. Defaults to 22.
    pub llvm_version: Option<LlvmVersion>,
    /// How many threads may work on one large file.
    pub threads: usize,
}

impl ReadOptions<'_> {
    pub(crate) fn get_thread_count(&self, input_size: usize) -> usize {
        self.threads.min(input_size / BYTES_PER_THREAD).max(1)
    }
}
