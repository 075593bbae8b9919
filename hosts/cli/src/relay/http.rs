//! Serves `/metrics` and `/health`.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::metrics::Metrics;
use crate::report;

/// A few, so that a client that says nothing does not hold up the health check.
const THREADS: usize = 4;
const TIMEOUT: Duration = Duration::from_secs(2);
const MAX_REQUEST_BYTES: u64 = 16 << 10;

pub fn serve(address: &str, metrics: &Metrics) -> Result<()> {
    let listener = TcpListener::bind(address).with_context(|| format!("cannot listen at --metrics {address:?}"))?;
    report::say(format_args!("metrics are at http://{}/metrics", listener.local_addr()?));
    for _ in 0..THREADS {
        let (listener, metrics) = (listener.try_clone()?, metrics.clone());
        thread::spawn(move || listener.incoming().flatten().for_each(|client| _ = answer(&client, &metrics)));
    }
    Ok(())
}

fn answer(mut client: &TcpStream, metrics: &Metrics) -> io::Result<()> {
    client.set_read_timeout(Some(TIMEOUT))?;
    client.set_write_timeout(Some(TIMEOUT))?;
    let lines = BufReader::new(client.take(MAX_REQUEST_BYTES)).lines();
    let head = lines.take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect::<io::Result<Vec<_>>>()?;
    let (status, body) = metrics.update(|figures| match head.first().and_then(|line| line.split([' ', '?']).nth(1)) {
        Some("/metrics") => ("200 OK", figures.as_text()),
        Some("/health") if figures.is_healthy() => ("200 OK", "ok\n".into()),
        Some("/health") => ("503 Service Unavailable", "waiting for Kafka\n".into()),
        _ => ("404 Not Found", "try /metrics or /health\n".into()),
    });
    let headers =
        format!("Content-Type: text/plain; version=0.0.4\r\nContent-Length: {}\r\nConnection: close", body.len());
    client.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
}
