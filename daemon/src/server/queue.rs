//! A round-robin queue over clients, so that a long batch delays another client by at most one job.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crossbeam::channel::{self, Receiver, Sender};

use crate::lock;

/// One client's items.
pub(super) type ClientQueue<T> = Arc<Mutex<VecDeque<T>>>;

/// The channel holds each non-empty client queue exactly once.
#[derive(Debug)]
pub(super) struct FairQueue<T> {
    sender: Sender<ClientQueue<T>>,
    receiver: Receiver<ClientQueue<T>>,
    length: AtomicU64,
}

impl<T> FairQueue<T> {
    pub(super) fn new() -> Self {
        let (sender, receiver) = channel::unbounded();
        Self { sender, receiver, length: AtomicU64::new(0) }
    }

    pub(super) fn push(&self, client_queue: &ClientQueue<T>, item: T) {
        self.length.fetch_add(1, Ordering::Relaxed);
        let mut items = lock(client_queue);
        items.push_back(item);
        let was_empty = items.len() == 1;
        drop(items);
        if was_empty {
            self.enqueue_client(Arc::clone(client_queue));
        }
    }

    /// Blocks until an item is available.
    pub(super) fn pop(&self) -> T {
        let client_queue = self.receiver.recv().expect("the queue holds a sender");
        let mut items = lock(&client_queue);
        let (item, has_more_items) =
            (items.pop_front().expect("only non-empty client queues are enqueued"), !items.is_empty());
        drop(items);
        if has_more_items {
            self.enqueue_client(client_queue);
        }
        self.length.fetch_sub(1, Ordering::Relaxed);
        item
    }

    pub(super) fn len(&self) -> u64 {
        self.length.load(Ordering::Relaxed)
    }

    fn enqueue_client(&self, client_queue: ClientQueue<T>) {
        self.sender.send(client_queue).unwrap_or_else(|_| unreachable!("the queue holds a receiver"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clients_are_served_round_robin() {
        let (queue, long_queue, short_queue) = (FairQueue::new(), ClientQueue::default(), ClientQueue::default());
        "abcd".chars().for_each(|item| queue.push(&long_queue, item));
        "12".chars().for_each(|item| queue.push(&short_queue, item));
        assert_eq!((0..queue.len()).map(|_| queue.pop()).collect::<String>(), "a1b2cd");
    }
}
