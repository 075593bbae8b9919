//! The Redis store, on real servers that the tests start on loopback.

mod support;

use std::env;
use std::process::Command;
use std::time::Duration;

use floodmark_host_tests::redis_server::Server;
use floodmark_stores::{self as stores, Access, RedisStore, Store, conformance};
use support::{Scratch, Writer, round, stored_round, this_test_again};

fn run(server: &Server, command: &str) {
    let mut connection = redis::Client::open(server.url()).unwrap().get_connection().unwrap();
    redis::Cmd::new().arg(command.split(' ').collect::<Vec<_>>()).exec(&mut connection).unwrap();
}

#[track_caller]
fn assert_fails<T>(outcome: Result<T, stores::StoreError>, cause: &str) {
    let message = outcome.err().expect("it succeeded").0;
    assert!(message.contains(cause) && !message.contains("hunter"), "{message}");
}

#[test]
fn a_mistyped_url_is_not_taken_for_a_path() {
    for url in ["redis:/:hunter2@localhost", "reddis://:hunter2@localhost"] {
        assert_fails(stores::open(url, Access::Create), "URL cannot be used");
        assert!(!stores::display_name(url).contains("hunter"));
    }
}

#[test]
fn anything_else_is_a_path() {
    let scratch = Scratch::new();
    let path = scratch.0.join("redis.state");
    assert_fails(stores::open(path.to_str().unwrap(), Access::Read), "redis.state does not exist");
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn redis_conforms() {
    let server = Server::start(&[]);
    conformance::check_durable(|| stores::open(&server.url(), Access::Create));
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn redis_conforms_over_tls_once_its_certificate_is_trusted() {
    // Trust comes from the environment, which only a new process can safely be given.
    const URL: &str = "FLOODMARK_TEST_TLS_URL";
    if let Ok(url) = env::var(URL) {
        return conformance::check_durable(|| RedisStore::open(&url));
    }
    let directory = Scratch::new();
    let certificate = directory.0.join("server.crt");
    let request = "req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(request.split(' ')).current_dir(&directory.0).output();
    assert!(made.expect("openssl is on PATH").status.success());
    let options = ["--tls-cert-file", "server.crt", "--tls-key-file", "server.key", "--tls-auth-clients", "no"];
    let server = Server::start_in(&directory.0, "--tls-port", &options);
    let url = server.url().replace("redis:", "rediss:");

    assert_fails(RedisStore::open(&url), "invalid peer certificate");
    let trusting = this_test_again().env(URL, url).env("SSL_CERT_FILE", certificate).output().unwrap();
    assert!(String::from_utf8_lossy(&trusting.stdout).contains("1 passed"), "{trusting:?}");
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_reader_works_beside_the_writer_and_a_second_writer_does_not() {
    let server = Server::start(&[]);
    let mut writer = RedisStore::open(&server.url()).unwrap();
    let mut reader = stores::open(&server.url(), Access::Read).unwrap();
    assert_fails(RedisStore::open(&server.url()), "is in use by another process");
    writer.write(round(1)).unwrap();
    assert_fails(reader.write(round(2)), "reading only");
    assert_eq!(stored_round(&mut reader), Some(1));
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn each_name_and_database_is_a_state_of_its_own() {
    let server = Server::start(&[]);
    let mut writers = ["", "/1", "?name=eu"].map(|suffix| RedisStore::open(&(server.url() + suffix)).unwrap());
    writers[0].write(round(1)).unwrap();
    assert_eq!(writers.map(|mut writer| stored_round(&mut writer)), [Some(1), None, None]);
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_writer_that_has_been_replaced_cannot_write() {
    let server = Server::start(&[]);
    for (takeover, cause) in
        [("DEL floodmark:{default}:writer", "has been taken over"), ("CLIENT KILL TYPE pubsub", "cannot be reached")]
    {
        let mut old = RedisStore::open(&server.url()).unwrap();
        run(&server, takeover);
        let mut new = RedisStore::open(&server.url()).unwrap();
        new.write(round(1)).unwrap();
        assert_fails(old.write(round(2)), cause);
        assert_eq!(stored_round(&mut new), Some(1));
    }
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_killed_writer_makes_way_and_leaves_every_finished_write() {
    Writer::run_if_asked(|url| RedisStore::open(url).unwrap());
    let server = Server::start(&[]);
    for _ in 0..10 {
        let mut writer = Writer::start(&server.url());
        writer.wait_for("wrote 2");
        drop(writer);
        assert!(stored_round(&mut RedisStore::open(&server.url()).unwrap()) >= Some(2));
    }
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_password_is_used_and_never_shown() {
    let url = |server: &Server, password| format!("redis://:{password}@127.0.0.1:{}", server.port);
    let server = Server::start(&["--requirepass", "hunter/2"]);
    let mut store = RedisStore::open(&url(&server, "hunter%2F2")).unwrap();
    assert!(!format!("{store:?}").contains("hunter"));
    assert_fails(RedisStore::open(&url(&server, "hunter3")), "refused the user or the password");
    assert_fails(RedisStore::open(&server.url()), "refused the user or the password");
    drop(server);
    assert_fails(store.get(&[vec![0]]), "cannot be reached");

    let without_hello = Server::start(&["--rename-command", "HELLO", ""]);
    assert_fails(RedisStore::open(&url(&without_hello, "hunter2")), "Redis 6 or later");
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_user_needs_the_rights_that_the_manual_lists() {
    let manual = include_str!("../../../docs/stores.md");
    let (server, rights) =
        (Server::start(&[]), manual.split('`').find(|code| code.starts_with("ACL SETUSER")).unwrap());
    let url = format!("redis://floodmark:PASSWORD@127.0.0.1:{}", server.port);
    run(&server, &format!("{rights} resetchannels"));
    assert_fails(RedisStore::open(&url), "&floodmark:*");
    run(&server, rights);
    let mut store = RedisStore::open(&url).unwrap();
    store.write(vec![(vec![1], Some(vec![2])), (vec![3], None)]).unwrap();
    assert_eq!(store.scan(b"", b"", 9).unwrap(), [(vec![1], vec![2])]);
    assert_eq!(store.get(&[vec![1]]).unwrap(), [Some(vec![2])]);
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_server_that_stops_answering_is_an_error() {
    let server = Server::start(&[]);
    let mut store = RedisStore::open(&server.url()).unwrap();
    store.set_timeout(Duration::from_millis(50)).unwrap();
    run(&server, "CLIENT PAUSE 600000");
    assert_fails(store.get(&[vec![0]]), "did not answer in time");
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_full_server_takes_none_of_a_write() {
    let server = Server::start(&[]);
    let mut store = RedisStore::open(&server.url()).unwrap();
    store.write(round(1)).unwrap();
    run(&server, "CONFIG SET maxmemory 1");
    assert_fails(store.write(round(2)), "maxmemory");
    assert_eq!(stored_round(&mut store), Some(1));
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn an_evicted_or_foreign_key_is_an_error_and_not_an_empty_state() {
    let server = Server::start(&[]);
    for harm in ["DEL floodmark:{default}:values", "SET floodmark:{default}:order theirs"] {
        let mut store = RedisStore::open(&server.url()).unwrap();
        store.write(round(1)).unwrap();
        run(&server, harm);
        assert_fails(store.get(&[vec![0]]), "is damaged or is not floodmark's");
        assert_fails(RedisStore::open_read_only(&server.url()), "is damaged or is not floodmark's");
        run(&server, "FLUSHDB");
        assert_fails(store.get(&[vec![0]]), "was erased");
    }
}

#[test]
#[ignore = "needs redis-server: make test-all"]
fn a_writer_outlasts_a_flush_of_the_servers_scripts() {
    let server = Server::start(&[]);
    let mut store = RedisStore::open(&server.url()).unwrap();
    run(&server, "SCRIPT FLUSH");
    store.write(round(1)).unwrap();
    assert_eq!(stored_round(&mut store), Some(1));
}
