//! A real Redis server on loopback, which ends with the test.

use std::io::{self, BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;

/// A running server. It saves nothing.
#[derive(Debug)]
pub struct Server {
    process: Child,
    /// Its port on 127.0.0.1.
    pub port: u16,
}

impl Server {
    /// Starts `redis-server`, from the `PATH`.
    pub fn start(options: &[&str]) -> Self {
        Self::start_in(&std::env::temp_dir(), "--port", options)
    }

    /// The same in a directory, and on the kind of port that `port_option` names.
    pub fn start_in(directory: &Path, port_option: &str, options: &[&str]) -> Self {
        // Another process can take a free port before the server does.
        for _ in 0..5 {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let mut process = Command::new("redis-server")
                .args(["--bind", "127.0.0.1", "--save", "", "--port", "0", port_option, &port.to_string()])
                .args(["--dbfilename", &format!("floodmark-test-{port}.rdb")])
                .args(options)
                .current_dir(directory)
                .stdout(Stdio::piped())
                .spawn()
                .expect("redis-server is on PATH");
            let mut log = BufReader::new(process.stdout.take().unwrap());
            if (&mut log).lines().any(|line| line.unwrap().contains("Ready to accept connections")) {
                thread::spawn(move || io::copy(&mut log, &mut io::sink()));
                return Self { process, port };
            }
            process.wait().unwrap();
        }
        panic!("redis-server did not start with {options:?}");
    }

    /// Returns its address.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
