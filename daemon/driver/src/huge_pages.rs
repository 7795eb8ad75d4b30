//! Backs the memory of large jobs with huge pages. Page faults on small pages cost about as much as parsing.

use std::cell::Cell;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// From this input size, zeroing one huge page is faster than faulting in the small pages that a job needs.
const MIN_BYTES_FOR_HUGE_PAGES: usize = 64 << 10;

/// Below the allocator's mmap threshold, above which it would unmap the block when it is freed.
pub const HUGE_HEAP_BYTES: usize = 30 << 20;

/// If `input_bytes` is large, backs this thread's next allocations with huge pages. Intended for long-lived threads.
pub fn prepare_heap(input_bytes: usize) {
    thread_local!(static HAS_HUGE_HEAP: Cell<bool> = const { Cell::new(false) });
    if input_bytes >= MIN_BYTES_FOR_HUGE_PAGES && !HAS_HUGE_HEAP.replace(true) {
        let mut block = Vec::with_capacity(HUGE_HEAP_BYTES);
        let prefix_bytes = advise_huge_pages(&mut block);
        // Frees the aligned part, which the allocator reuses next. The unaligned prefix is leaked and never touched.
        block.shrink_to(prefix_bytes);
        std::mem::forget(block);
    }
}

/// Returns how many bytes of the empty `block` come before its first huge page.
fn advise_huge_pages(block: &mut Vec<u8>) -> usize {
    let prefix_bytes = block.as_ptr().align_offset(HUGE_PAGE_BYTES).min(block.capacity());
    let pages = &mut block.spare_capacity_mut()[prefix_bytes..];
    let length = pages.len() - pages.len() % HUGE_PAGE_BYTES;
    // SAFETY: the range is part of `block`, and the advice changes no byte. An error is harmless.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), length, libc::MADV_HUGEPAGE) };
    prefix_bytes
}
