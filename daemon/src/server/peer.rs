//! The state that a connection shares with its jobs: the pending job ids and the reply channel.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crossbeam::channel::{self, Receiver, Sender};
use mir_ipc::wire::{self, Reply};

use super::budget::{Budget, Reservation};
use crate::cache::CacheEntry;
use crate::lock;

/// The limit on one client's unsent replies.
const CLIENT_REPLY_BUDGET_BYTES: usize = 256 << 20;

/// A client's only request or reply is exempt from the global budgets up to this size, so that no client starves.
pub(super) const MAX_EXEMPT_BYTES: usize = 1 << 20;

/// The ids of the jobs that are neither cancelled nor completed.
pub(super) type PendingIds = Arc<Mutex<HashSet<u64>>>;

#[derive(Debug)]
pub(super) struct Peer {
    pub(super) pending_ids: PendingIds,
    client_reply_budget: Arc<Budget>,
    global_reply_budget: Arc<Budget>,
    reply_sender: Sender<QueuedReply>,
}

/// A reply, with the reservations that it holds until it is written.
#[derive(Debug)]
pub(super) struct QueuedReply {
    pub(super) id: u64,
    pub(super) reply: CacheEntry,
    _reservations: (Reservation, ReplyReservations),
}

/// Reservations in the client's and the global reply budget. A small reply needs neither.
pub(super) type ReplyReservations = [Option<Reservation>; 2];

impl Peer {
    pub(super) fn new(global_reply_budget: Arc<Budget>) -> (Arc<Self>, Receiver<QueuedReply>) {
        let (reply_sender, reply_receiver) = channel::unbounded();
        let (pending_ids, client_reply_budget) = (PendingIds::default(), Budget::new(CLIENT_REPLY_BUDGET_BYTES));
        (Arc::new(Self { pending_ids, client_reply_budget, global_reply_budget, reply_sender }), reply_receiver)
    }

    pub(super) fn is_pending(&self, id: u64) -> bool {
        lock(&self.pending_ids).contains(&id)
    }

    /// Blocks until at least half of the client's reply budget is free.
    pub(super) fn wait_for_reply_capacity(&self) {
        self.client_reply_budget.wait_for_capacity(CLIENT_REPLY_BUDGET_BYTES / 2);
    }

    /// Does not block, so that a slow client cannot stall a worker thread.
    pub(super) fn try_reserve_reply(&self, reply: &CacheEntry) -> Option<ReplyReservations> {
        let is_exempt = reply.len() <= MAX_EXEMPT_BYTES && self.client_reply_budget.is_unused();
        let client_reservation = self.client_reply_budget.try_reserve(reply.len())?;
        let global_reservation =
            if is_exempt { None } else { Some(self.global_reply_budget.try_reserve(reply.len())?) };
        Some([Some(client_reservation), global_reservation])
    }

    pub(super) fn send_reply(
        &self,
        id: u64,
        reply: CacheEntry,
        window_reservation: Reservation,
        reply_reservations: ReplyReservations,
    ) {
        lock(&self.pending_ids).remove(&id);
        // `send` fails only if the client has disconnected.
        let _ =
            self.reply_sender.send(QueuedReply { id, reply, _reservations: (window_reservation, reply_reservations) });
    }

    /// Sends a reply that is small enough for `window_reservation` to cover it.
    pub(super) fn send_small_reply(&self, id: u64, reply: &Reply<'_>, window_reservation: Reservation) {
        self.send_reply(id, wire::encode(reply).into(), window_reservation, ReplyReservations::default());
    }
}
