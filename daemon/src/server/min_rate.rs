//! Enforces a minimum transfer rate, because a frame holds memory until it is fully transferred.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

const MIN_BYTES_PER_SECOND: f64 = 65536.0;

/// A blocking write returns only when it completes, so writes are capped to check the rate regularly.
const MAX_WRITE_BYTES: usize = 1 << 20;

/// Fails when the peer is more than `max_credit` behind `MIN_BYTES_PER_SECOND`. Only time spent in I/O counts.
pub(super) struct MinRateStream<S> {
    stream: S,
    max_credit: Duration,
    credit: Duration,
}

impl<S> MinRateStream<S> {
    pub(super) fn new(stream: S, max_credit: Duration) -> Self {
        Self { stream, max_credit, credit: max_credit }
    }

    fn measure_transfer(&mut self, transfer: impl FnOnce(&mut S) -> io::Result<usize>) -> io::Result<usize> {
        let start_time = Instant::now();
        let byte_count = transfer(&mut self.stream)?;
        let earned_credit = Duration::from_secs_f64(byte_count as f64 / MIN_BYTES_PER_SECOND);
        let credit = (self.credit + earned_credit).checked_sub(start_time.elapsed());
        self.credit = credit
            .ok_or_else(|| {
                io::Error::new(ErrorKind::TimedOut, format!("transfer rate is below {MIN_BYTES_PER_SECOND} bytes/s"))
            })?
            .min(self.max_credit);
        Ok(byte_count)
    }
}

impl<S: Read> Read for MinRateStream<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.measure_transfer(|stream| stream.read(buffer))
    }
}

impl<S: Write> Write for MinRateStream<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.measure_transfer(|stream| stream.write(&bytes[..bytes.len().min(MAX_WRITE_BYTES)]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transfer_credit_is_capped() {
        let mut stream = MinRateStream::new((), Duration::from_millis(1));
        let mut transfer_slowly = |byte_count| {
            let delayed_transfer = |(): &mut ()| {
                std::thread::sleep(Duration::from_millis(5));
                Ok(byte_count)
            };
            stream.measure_transfer(delayed_transfer).map_err(|error| error.kind())
        };
        assert_eq!(transfer_slowly(4 << 20), Ok(4 << 20));
        assert_eq!(transfer_slowly(1), Err(ErrorKind::TimedOut));
    }
}
