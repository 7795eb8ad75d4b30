//! A request frame that is decoded once, on arrival, and then moved between threads.

use mir_ipc::wire::{self, Request};
use mir_ipc::{Job, Result};

self_cell::self_cell!(
    pub(super) struct RequestFrame {
        owner: Vec<u8>,
        #[covariant]
        dependent: Request,
    }

    impl {Debug}
);

/// The largest ratio of a list item's decoded size to its encoded size: that of an empty `&str`.
const MAX_DECODE_EXPANSION: usize = size_of::<&str>();

impl RequestFrame {
    pub(super) fn decode(body: Vec<u8>) -> Result<Self> {
        Self::try_new(body, |body| wire::decode_request(body))
    }

    pub(super) fn request(&self) -> &Request<'_> {
        self.borrow_dependent()
    }

    /// Panics unless the request is `Request::Run`.
    pub(super) fn job(&self) -> &Job<'_> {
        let Request::Run(job) = self.request() else { unreachable!("only Request::Run is scheduled") };
        job
    }

    /// An upper bound on the heap size of the job's decoded lists. File contents are borrowed from the frame.
    pub(super) fn estimate_decoded_bytes(&self) -> usize {
        let Job { inputs, target, .. } = self.job();
        let file_bytes: usize = inputs.iter().map(|input| input.bytes).chain(target.description).map(<[u8]>::len).sum();
        (self.borrow_owner().len() - file_bytes) * MAX_DECODE_EXPANSION
    }
}

#[cfg(test)]
mod tests {
    use mir_ipc::Task;

    use super::*;

    #[test]
    fn decoded_size_estimate_covers_lists_but_not_files() {
        let (file, functions) = (vec![0; 1 << 20], vec![""; 1000]);
        let list_bytes = size_of_val(functions.as_slice());
        let job = Job::new(Task::Extract { functions, pack: false }, "a.mir", &file);
        let estimate = RequestFrame::decode(wire::encode(&Request::Run(job))).unwrap().estimate_decoded_bytes();
        assert!((list_bytes..2 * list_bytes).contains(&estimate), "{estimate}");
    }
}
