//! Sends `tracing` events to standard error.

use std::io;

use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

/// A daemon always logs. Otherwise, without `-v`, no subscriber is set up, and each event costs one comparison.
pub(crate) fn install_subscriber(verbosity: u8, is_daemon: bool) {
    let level = match verbosity {
        0 if is_daemon => Level::INFO,
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_span_events(FmtSpan::CLOSE)
        .with_target(false)
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .init();
}
