//! Serves `/metrics`, `/live` and `/ready`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{future, thread};

use anyhow::{Context, Result};
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::{runtime, time};

use super::metrics::Metrics;

/// Enough that silent clients do not hold up the health check, and too few to use up the relay's descriptors.
const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(100);
const MAX_REQUEST_BYTES: usize = 16 << 10;

/// Answers requests on a thread of its own, until the process ends. Returns the address that it listens at.
pub fn serve(address: &str, metrics: &Metrics) -> Result<SocketAddr> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind(address));
    let listener = Arc::new(listener.with_context(|| format!("cannot listen at --metrics {address:?}"))?);
    let bound = listener.local_addr()?;
    for _ in 0..MAX_CONNECTIONS {
        runtime.spawn(serve_clients(Arc::clone(&listener), metrics.clone()));
    }
    thread::spawn(move || runtime.block_on(future::pending::<()>()));
    Ok(bound)
}

async fn serve_clients(listener: Arc<TcpListener>, metrics: Metrics) {
    let mut server = http1::Builder::new();
    server.keep_alive(false).half_close(true).max_buf_size(MAX_REQUEST_BYTES);
    let service = service_fn(|request| future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &metrics))));
    loop {
        match listener.accept().await {
            Ok((client, _)) => {
                _ = time::timeout(CONNECTION_TIMEOUT, server.serve_connection(TokioIo::new(client), &service)).await;
            }
            Err(_) => time::sleep(PAUSE_AFTER_ERROR).await,
        }
    }
}

fn answer(path: &str, metrics: &Metrics) -> Response<String> {
    let check = |fault: Option<String>| match fault {
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, fault + "\n"),
        None => (StatusCode::OK, "ok\n".into()),
    };
    let (status, body) = metrics.update(|figures| match path {
        "/metrics" => (StatusCode::OK, figures.as_text(Timestamp::now().as_millisecond())),
        "/live" => check(figures.health.why_not_live(Instant::now())),
        "/ready" | "/health" => check(figures.why_not_ready()),
        _ => (StatusCode::NOT_FOUND, "try /metrics, /live or /ready\n".into()),
    });
    let response = Response::builder().status(status).header(CONTENT_TYPE, prometheus::TEXT_FORMAT);
    response.body(body).expect("the header is well formed")
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use super::*;
    use crate::watch::health::Work;

    fn ask(address: SocketAddr, request: &str) -> String {
        let (mut client, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
        // The server may close the connection while a request that it has refused is still being written.
        _ = client.write_all(request.as_bytes());
        _ = client.read_to_end(&mut answer);
        String::from_utf8(answer).unwrap()
    }

    #[test]
    fn each_path_is_answered_beside_a_silent_client() {
        let metrics = Metrics::default();
        let address = serve("127.0.0.1:0", &metrics).unwrap();
        let _silent = TcpStream::connect(address).unwrap();
        let get = |path: &str| ask(address, &format!("GET {path} HTTP/1.1\r\n\r\n"));
        assert!(get("/ready").starts_with("HTTP/1.1 503") && get("/live").starts_with("HTTP/1.1 200"));
        metrics.report(Work::Relaying);
        assert!(get("/health?from=probe").ends_with("\r\n\r\nok\n"));
        assert!(get("/metrics").contains("\nfloodmark_rewinds_total 0\n"));
        assert!(get("/").starts_with("HTTP/1.1 404"));
    }

    #[test]
    fn a_request_that_is_too_long_or_no_http_is_refused() {
        let address = serve("127.0.0.1:0", &Metrics::default()).unwrap();
        let endless = format!("GET /metrics HTTP/1.1\r\nCookie: {}", "a".repeat(2 * MAX_REQUEST_BYTES));
        assert!(ask(address, &endless).starts_with("HTTP/1.1 431"));
        assert!(ask(address, "\0\r\n\r\n").starts_with("HTTP/1.1 400"));
    }
}
