//! The result of a job.

/// The result of a job. It borrows from the job's input, so that unchanged text is never copied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome<'a> {
    /// The exit status: 0 for success, 1 for invalid input or a failed check, or llc's exit status.
    pub status: u8,
    /// Diagnostics for standard error.
    pub messages: &'a [u8],
    /// Pass statistics, as `--stats` prints them.
    pub counts: Vec<(&'a str, u64)>,
    /// The output, as chunks to concatenate. With `None`, an existing output file is left unchanged.
    ///
    /// A failed compile has an output if llc had opened its output file. llc then deletes a regular file, so these
    /// bytes matter only for a stream.
    pub output: Option<Vec<&'a [u8]>>,
    /// The files requested in a compile's `side_outputs`, in that order, or the report of a pipeline.
    pub side_outputs: Vec<&'a [u8]>,
}

impl<'a> Outcome<'a> {
    pub fn failure(messages: &'a str) -> Self {
        Self { status: 1, messages: messages.as_bytes(), ..Self::default() }
    }
}
