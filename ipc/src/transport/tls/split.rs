//! Splits a TLS session into a reader and a writer that two threads can use concurrently.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use crate::lock;
use crate::transport::{Connection, Reader, Socket, Writer};

const RECEIVE_BUFFER_BYTES: usize = 64 << 10;

/// Shared by the reader and the writer. Neither holds the lock during network I/O.
type Session = Arc<Mutex<rustls::Connection>>;

pub(super) fn split_session(session: rustls::Connection, stream: TcpStream) -> io::Result<Connection> {
    stream.set_read_timeout(None)?;
    stream.set_write_timeout(None)?;
    let session = Session::new(Mutex::new(session));
    let records = BufReader::with_capacity(RECEIVE_BUFFER_BYTES, stream.try_clone()?);
    Ok(Connection {
        reader: Reader::new(Box::new(TlsReader { session: session.clone(), records })),
        writer: Writer::new(Box::new(TlsWriter { session, stream: stream.try_clone()?, records: Vec::new() })),
        socket: Socket(Arc::new(stream.into())),
    })
}

struct TlsReader {
    session: Session,
    records: BufReader<TcpStream>,
}

impl Read for TlsReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match lock(&self.session).reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            let mut records = self.records.fill_buf()?;
            // Frames are length-prefixed, so truncation is detected without TLS's `close_notify`.
            if records.is_empty() {
                return Ok(0);
            }
            let mut session = lock(&self.session);
            let consumed_bytes = session.read_tls(&mut records)?;
            self.records.consume(consumed_bytes);
            session.process_new_packets().map_err(|error| io::Error::new(ErrorKind::InvalidData, error))?;
        }
    }
}

struct TlsWriter {
    session: Session,
    stream: TcpStream,
    records: Vec<u8>,
}

impl TlsWriter {
    fn send<R>(&mut self, enqueue_data: impl FnOnce(&mut rustls::Connection) -> io::Result<R>) -> io::Result<R> {
        let mut session = lock(&self.session);
        let result = enqueue_data(&mut session)?;
        self.records.clear();
        while session.wants_write() {
            session.write_tls(&mut self.records)?;
        }
        drop(session);
        self.stream.write_all(&self.records).map(|()| result)
    }
}

impl Write for TlsWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(|session| session.writer().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
