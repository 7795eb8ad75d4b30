//! Processes the functions of one large module on several threads.

use crossbeam::queue::SegQueue;

/// Function sizes differ by orders of magnitude, so many small chunks balance the load.
const CHUNKS_PER_THREAD: usize = 32;

/// Returns the number of items per chunk.
fn compute_chunk_len(item_count: usize, thread_count: usize) -> usize {
    if thread_count <= 1 { item_count } else { item_count.div_ceil(thread_count * CHUNKS_PER_THREAD) }.max(1)
}

/// Runs `work` on each item, and returns the results in order.
pub(crate) fn map_each<T: Send, R: Send>(
    items: &mut [T],
    thread_count: usize,
    work: impl Fn(&mut T) -> R + Sync,
) -> Vec<R> {
    let chunks = items.chunks_mut(compute_chunk_len(items.len(), thread_count));
    map_in_parallel(chunks, thread_count, |chunk| chunk.iter_mut().map(&work).collect::<Vec<_>>())
        .into_iter()
        .flatten()
        .collect()
}

/// Splits `items` into chunks, runs `work` on each, and returns the results in order.
pub(crate) fn map_chunks<'i, T: Sync, R: Send>(
    items: &'i [T],
    thread_count: usize,
    work: impl Fn(&'i [T]) -> R + Sync,
) -> Vec<R> {
    map_in_parallel(items.chunks(compute_chunk_len(items.len(), thread_count)), thread_count, work)
}

fn map_in_parallel<S: Send, R: Send>(
    chunks: impl Iterator<Item = S>,
    thread_count: usize,
    work: impl Fn(S) -> R + Sync,
) -> Vec<R> {
    if thread_count <= 1 {
        return chunks.map(work).collect();
    }
    let queue = SegQueue::new();
    chunks.enumerate().for_each(|chunk| queue.push(chunk));
    let drain_queue =
        || std::iter::from_fn(|| queue.pop()).map(|(index, chunk)| (index, work(chunk))).collect::<Vec<_>>();
    let mut results = std::thread::scope(|scope| {
        // If spawning fails, the calling thread drains the queue.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, drain_queue).ok();
        let workers: Vec<_> = (1..thread_count.min(queue.len())).filter_map(spawn).collect();
        let mut results = drain_queue();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
