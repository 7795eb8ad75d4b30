//! A byte-counting semaphore for request and reply memory. A reader that blocks on it applies backpressure to its
//! client.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crate::lock;

#[derive(Debug)]
pub(super) struct Budget {
    capacity: usize,
    state: Mutex<BudgetState>,
    capacity_freed: Condvar,
}

#[derive(Debug, Default)]
struct BudgetState {
    used_bytes: usize,
    /// Whether some reservation has grown past the capacity.
    is_overcommitted: bool,
    waiter_count: usize,
}

impl Budget {
    pub(super) fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, state: Mutex::default(), capacity_freed: Condvar::new() })
    }

    /// Blocks until `bytes` are available. A reservation larger than the capacity is granted when the budget is unused.
    pub(super) fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        self.commit_reservation(self.wait_until(|state| self.has_capacity(state, bytes)), bytes)
    }

    pub(super) fn wait_for_capacity(&self, bytes: usize) {
        drop(self.wait_until(|state| self.has_capacity(state, bytes)));
    }

    pub(super) fn try_reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let state = lock(&self.state);
        self.has_capacity(&state, bytes).then(|| self.commit_reservation(state, bytes))
    }

    /// Returns a zero-byte reservation that can grow.
    pub(super) fn reserve_empty(self: &Arc<Self>) -> Reservation {
        Reservation { budget: Arc::clone(self), bytes: 0, is_overcommitting: false }
    }

    pub(super) fn is_unused(&self) -> bool {
        lock(&self.state).used_bytes == 0
    }

    fn has_capacity(&self, state: &BudgetState, bytes: usize) -> bool {
        state.used_bytes == 0 || state.used_bytes + bytes <= self.capacity
    }

    fn commit_reservation(self: &Arc<Self>, mut state: MutexGuard<'_, BudgetState>, bytes: usize) -> Reservation {
        state.used_bytes += bytes;
        Reservation { budget: Arc::clone(self), bytes, is_overcommitting: false }
    }

    fn wait_until(&self, is_ready: impl Fn(&BudgetState) -> bool) -> MutexGuard<'_, BudgetState> {
        let mut state = lock(&self.state);
        state.waiter_count += 1;
        state = self.capacity_freed.wait_while(state, |state| !is_ready(state)).unwrap_or_else(PoisonError::into_inner);
        state.waiter_count -= 1;
        state
    }
}

#[derive(Debug)]
pub(super) struct Reservation {
    budget: Arc<Budget>,
    bytes: usize,
    is_overcommitting: bool,
}

impl Reservation {
    /// Blocks until the reservation covers `total_bytes`. One reservation at a time may exceed the capacity, so that
    /// partially grown reservations cannot deadlock.
    pub(super) fn grow_to(&mut self, total_bytes: usize) {
        let Some(additional_bytes @ 1..) = total_bytes.checked_sub(self.bytes) else { return };
        let budget = &self.budget;
        let mut state = budget.wait_until(|state| {
            self.is_overcommitting || !state.is_overcommitted || budget.has_capacity(state, additional_bytes)
        });
        if !budget.has_capacity(&state, additional_bytes) {
            (self.is_overcommitting, state.is_overcommitted) = (true, true);
        }
        state.used_bytes += additional_bytes;
        self.bytes += additional_bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut state = lock(&self.budget.state);
        state.used_bytes -= self.bytes;
        state.is_overcommitted &= !self.is_overcommitting;
        if state.waiter_count > 0 {
            self.budget.capacity_freed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn only_one_reservation_can_exceed_the_capacity() {
        let budget = Budget::new(10);
        let (mut first_reservation, mut second_reservation) = (budget.reserve(5), budget.reserve(5));
        assert!(budget.try_reserve(1).is_none());
        first_reservation.grow_to(25);
        let blocked_thread = thread::spawn(move || second_reservation.grow_to(6));
        while lock(&budget.state).waiter_count == 0 {
            assert!(!blocked_thread.is_finished());
            thread::yield_now();
        }
        drop(first_reservation);
        blocked_thread.join().unwrap();
        assert!(budget.try_reserve(11).is_some());
    }
}
