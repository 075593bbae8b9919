//! Passwords, the state's seed, and control characters stay where they are.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::ptr;

use serde_json::{Value, json};

use crate::support::{Place, Run, inserts};

const CONTROLS: &str = "\u{1b}]0;x\u{7}\r\u{7f}\u{9b}2J\u{202e}\u{2066}";

#[track_caller]
fn assert_is_safe(text: &str) {
    assert!(!text.contains(['\u{1b}', '\u{7}', '\r', '\u{7f}', '\u{9b}', '\u{202e}', '\u{2066}']), "{text:?}");
}

#[test]
fn a_password_in_the_wrong_place_is_in_no_message_and_no_files_name() {
    // None of these gets as far as a connection.
    let slips = [
        "URL",
        "status URL",
        "dedup URL",
        "dedup --output URL",
        "dedup --dropped=URL",
        "dedup --window URL",
        "dedup --strategy=URL",
        "dedup --position URL",
        "dedup --strategy full-in-range --start URL --end URL",
        "dedup --schemas URL",
        "suppress --view v URL",
        "relay --to URL",
        "relay --sasl=URL",
        "coordinate decode x URL",
    ];
    let place = Place::new();
    for password in ["hunter2", "hun@t/e#r,2\"\\é:hunter"] {
        for form in ["redis://ann:PASSWORD@127.0.0.1:1", "ann:PASSWORD@127.0.0.1:1", "127.0.0.1:1,password=PASSWORD"] {
            let url = form.replace("PASSWORD", password);
            let as_state = (!url.contains("://")).then_some("dedup --state URL");
            for slip in slips.into_iter().chain(as_state) {
                let run = place.run(&slip.replace("URL", &url), "");
                assert!(run.code != Some(0) && !run.stderr.contains("hun"), "{slip}: {}", run.stderr);
            }
        }
    }
    for url in ["https://ann:hunter2", "https://127.0.0.1:1?key=hunter2"] {
        assert!(!place.run(&format!("dedup --schemas {url}"), "").fails(2, "--schemas").stderr.contains("hun"));
    }
    assert_eq!(
        fs::read_dir(place.path("")).unwrap().map(|file| file.unwrap().file_name()).collect::<Vec<_>>(),
        ["stdin"]
    );
}

#[test]
fn a_path_that_only_looks_like_a_password_can_be_used() {
    let place = Place::new();
    place.write("12:30@eu", inserts([1]));
    place.run("dedup 12:30@eu --output ./12:31@eu", "").ok();
    assert_eq!(place.text("12:31@eu"), inserts([1]));
}

#[test]
fn redis_gets_the_password_from_the_environment_unless_the_url_has_one() {
    for (credentials, expected) in
        [("", ["default", "p@ss/%41"]), ("ann@", ["ann", "p@ss/%41"]), ("ann:x@", ["ann", "x"])]
    {
        let (place, server) = (Place::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let mut command =
            place.command(&format!("dedup --state redis://{credentials}{}", server.local_addr().unwrap()));
        let child = command.env("FLOODMARK_REDIS_PASSWORD", "p@ss/%41").spawn().unwrap();
        let words = BufReader::new(server.accept().unwrap().0).lines().map(Result::unwrap);
        let sent: Vec<_> = words.skip_while(|word| word != "AUTH").skip(2).step_by(2).take(2).collect();
        drop(server);
        assert_eq!(sent, expected);
        assert!(!Run::from(child.wait_with_output().unwrap()).fails(1, "redis://").stderr.contains("p@ss"));
    }
    for command in ["dedup", "suppress", "oldest", "status", "reset"] {
        let output =
            Place::new().command(&format!("{command} --help")).env("FLOODMARK_REDIS_PASSWORD", "hunter2").output();
        let help = Run::from(output.unwrap()).ok();
        assert!(help.text().contains("FLOODMARK_REDIS_PASSWORD") && !help.text().contains("hunter2"));
    }
}

#[test]
fn only_its_owner_may_read_a_state_that_has_been_opened_for_writing() {
    let place = Place::new();
    let mode = |name| fs::metadata(place.path(name)).unwrap().permissions().mode() & 0o777;
    let loosen = |name| fs::set_permissions(place.path(name), Permissions::from_mode(0o664)).unwrap();
    place.run("dedup --state s", inserts([1])).ok();
    assert_eq!(mode("s"), 0o600);

    place.write("empty", "");
    place.write("notes", "my notes");
    ["s", "empty", "notes"].into_iter().for_each(loosen);
    place.run("status --state s", "").ok();
    assert_eq!(mode("s"), 0o664);
    for name in ["s", "empty", "notes"] {
        place.run(&format!("dedup --state {name}"), "");
    }
    assert_eq!(["s", "empty", "notes"].map(mode), [0o600, 0o600, 0o664]);
}

#[test]
fn messages_show_control_characters_as_escapes() {
    let place = Place::new();
    for (command, input) in [
        (format!("dedup {CONTROLS}\nforged"), ""),
        (format!("dedup --window {CONTROLS}\nforged"), ""),
        (format!("dedup --output {CONTROLS}/x"), ""),
        (format!("status --state {CONTROLS}"), ""),
        (CONTROLS.into(), ""),
        ("suppress --view v".into(), CONTROLS),
    ] {
        let message = place.run(&command, input).says("\\u").stderr;
        assert_is_safe(&message);
        assert!(!message.contains("\nforged"), "{message}");
    }
}

#[test]
fn reports_show_control_characters_as_escapes_that_json_reads_back() {
    let place = Place::new();
    let change = json!({"source_ts": 1, "partitions": [[CONTROLS]]});
    let record = inserts([1]).replace("\"orders\"", &json!(CONTROLS).to_string());
    assert_eq!(place.run("dedup --state s", &record).ok().text(), record);
    let json_of = |command: &str, input: String| {
        let run = place.run(command, input).ok();
        assert_is_safe(run.text());
        serde_json::from_str::<Value>(run.text()).unwrap()
    };
    assert_eq!(json_of("suppress --view v --state s", change.to_string()), change);
    let status = json_of("status --state s --json", String::new());
    assert_eq!([&status["partitions"][0]["topic"], &status["views"][0]["oldest_partition"][0]], [CONTROLS; 2]);
    let decode = format!("coordinate decode {}", status["partitions"][0]["coordinate"].as_str().unwrap());
    assert_eq!(json_of(&decode, String::new())["topic"], CONTROLS);
    assert_is_safe(place.run("status --state s", "").ok().text());
}

#[test]
fn a_terminal_gets_records_with_their_control_characters_escaped() {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the two descriptors are written by the call and owned by nothing else. The other pointers may be null.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, ptr::null_mut(), ptr::null_mut(), ptr::null_mut()), 0);
        (File::from_raw_fd(screen), OwnedFd::from_raw_fd(terminal))
    };
    let place = Place::new();
    place.write("dump", b"a\tb\x1b[2J\xc2\x9b\x9b\rc\n");
    Run::from(place.command("dedup dump").stdout(terminal).output().unwrap()).ok();
    let expected = "a\tb\\u001b[2J\\u009b\u{fffd}\\u000dc\r\n";
    let mut shown = vec![0; expected.len()];
    screen.read_exact(&mut shown).unwrap();
    assert_eq!(shown, expected.as_bytes());
}
