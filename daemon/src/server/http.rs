//! Serves health checks and Prometheus scrapes. They use the client port and also require a client certificate.

use std::io::{self, BufRead, Read, Write};
use std::time::Duration;

use mir_ipc::transport::Connection;

use super::{Server, prometheus};

const MAX_REQUEST_BYTES: u64 = 16 << 10;
const MAX_HEADERS: usize = 64;
const STALL_TIMEOUT: Duration = Duration::from_secs(10);

const PLAIN_TEXT_CONTENT_TYPE: &str = "text/plain; charset=utf-8";
const OPEN_METRICS_CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(super) fn serve_request(server: &Server, Connection { reader, mut writer, socket }: Connection) -> io::Result<()> {
    socket.set_read_timeout(STALL_TIMEOUT)?;
    let (status, content_type, body) = match read_request_path(reader.take(MAX_REQUEST_BYTES))?.as_deref() {
        Some("/metrics") => ("200 OK", OPEN_METRICS_CONTENT_TYPE, prometheus::render_metrics(&server.get_status())),
        Some("/health") => match server.scheduler.executor.compilers.check_health() {
            Ok(()) => ("200 OK", PLAIN_TEXT_CONTENT_TYPE, "ok\n".into()),
            Err(reason) => ("503 Service Unavailable", PLAIN_TEXT_CONTENT_TYPE, format!("{reason}\n")),
        },
        _ => ("404 Not Found", PLAIN_TEXT_CONTENT_TYPE, "Supported endpoints: GET /health and GET /metrics.\n".into()),
    };
    let length = body.len();
    write!(
        writer,
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )?;
    writer.write_all(body.as_bytes())?;
    writer.flush()
}

/// `None` if the method is not `GET`.
fn read_request_path(mut reader: impl BufRead) -> io::Result<Option<String>> {
    let mut head = Vec::new();
    while reader.read_until(b'\n', &mut head)? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).map_err(io::Error::other)?.is_complete() {
            let target = request.path.filter(|_| request.method == Some("GET"));
            return Ok(target.and_then(|target| target.split('?').next()).map(String::from));
        }
    }
    Err(io::Error::other(format!("the HTTP request is truncated or exceeds {MAX_REQUEST_BYTES} bytes")))
}
