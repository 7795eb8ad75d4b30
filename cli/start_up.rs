//! Reduces start-up time by avoiding shared libraries and page faults, which cost a short run more than parsing does.

/// Makes glibc retain freed memory for the next file, instead of unmapping it and faulting it in again.
pub(crate) fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (parameter, bytes) in
        [(libc::M_MMAP_THRESHOLD, 32 << 20), (libc::M_TRIM_THRESHOLD, 64 << 20), (libc::M_TOP_PAD, 1 << 20)]
    {
        // SAFETY: `mallopt` takes no pointers, and no other thread exists yet.
        unsafe { libc::mallopt(parameter, bytes) };
    }
}

// Links the unwinder statically, so that libgcc_s is not loaded.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

// Only the progress bar and size formatting call libm, through `pow` and `log`. Defining both removes the dependency.
// Loading libm adds 8% to the instructions of `mirctl --version` (491,000 to 531,000) and about 0.1 ms to its 1.3 ms.
// SAFETY: the signature and the semantics match C's `pow`.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}

// SAFETY: the signature and the semantics match C's `log`.
#[unsafe(no_mangle)]
extern "C" fn log(value: f64) -> f64 {
    libm::log(value)
}
