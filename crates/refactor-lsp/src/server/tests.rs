//! Servers that misbehave in ways the real one cannot be made to.

use std::time::Duration;

use refactor_process::Stopped;
use refactor_text::Position;

use super::*;
use crate::At;

const SHORT: Duration = Duration::from_millis(50);

fn scripted(script: &str) -> (Server, tempfile::TempDir) {
    let root = tempfile::tempdir().unwrap();
    let mut profile = Profile::rust();
    let script = format!("{}\n{script}\nhang", include_str!("scripted.sh"));
    profile.command = Some(vec!["/bin/sh".into(), "-c".into(), script, "scripted".into()]);
    profile.library = None;
    (Server::new(profile, root.path(), &root.path().join("state"), Environment::default()), root)
}

fn budget() -> Budget {
    Budget::new(Duration::from_secs(120))
}

fn ask(server: &mut Server) -> Result<Value, LspError> {
    server.request("question", Value::Null, &budget())
}

/// Starts the server, and waits for its first status.
fn ready(server: &mut Server) {
    server.start(&budget()).unwrap();
    server.session.as_mut().unwrap().wait_until_ready(&budget()).unwrap();
}

fn at(root: &tempfile::TempDir, line: u32) -> At {
    At { path: root.path().join("a.rs"), position: Position { line, column: 0 } }
}

#[test]
fn an_answer_made_across_a_load_or_cancelled_is_asked_for_again() {
    let (mut server, _root) = scripted(
        "status true
        next; status false; answer 1; status true
        next; status false; status true; answer 2
        next; fail -32801 modified
        next; fail -32802 cancelled
        next; answer 3",
    );
    assert_eq!(ask(&mut server).unwrap(), 3);
}

#[test]
fn a_load_is_reported_and_survives_an_interrupted_wait() {
    let (mut server, root) = scripted(
        "task Fetching; until [ -e go ]; do sleep 0.01; done; status true; next; answer $life",
    );
    let waiting = budget();
    let interrupt = waiting.clone();
    let waiting = waiting.with_progress(move |message| {
        if message == "rust-analyzer is loading: Fetching" {
            interrupt.cancel();
        }
    });
    assert_eq!(
        server.request("question", Value::Null, &waiting).unwrap_err().stopped(),
        Some(Stopped::Cancelled)
    );
    let hurried = server.request("question", Value::Null, &Budget::new(SHORT));
    assert_eq!(hurried.unwrap_err().stopped(), Some(Stopped::TimedOut));
    assert_eq!(server.monitor().status().state, "loading");
    std::fs::write(root.path().join("go"), "").unwrap();
    assert_eq!(ask(&mut server).unwrap(), 1);
}

#[test]
fn a_crash_is_retried_once_and_then_shows_the_log() {
    let (mut server, _root) = scripted(
        "status true; next; [ $life = 4 ] || { echo died in life $life >&2; exit 3; }; answer $life",
    );
    let error = ask(&mut server).unwrap_err().to_string();
    assert_eq!(error, "rust-analyzer stopped unexpectedly (exit status: 3)\n  died in life 2");
    assert_eq!(server.monitor().status().state, "stopped");
    assert_eq!(ask(&mut server).unwrap(), 4);
}

#[test]
fn a_crash_is_seen_although_a_descendant_keeps_the_output_open() {
    let (mut server, _root) = scripted("status true; next; sleep 600 & exit 3");
    assert!(ask(&mut server).unwrap_err().to_string().contains("exit status: 3"));
}

#[test]
fn what_is_no_message_ends_the_server_with_a_clear_error() {
    for (script, expected) in [
        ("say '[1]'", "`[1]`, which is no message"),
        ("echo hello", "`hello` in place of a header"),
    ] {
        let error = ask(&mut scripted(script).0).unwrap_err().to_string();
        assert_eq!(error, format!("rust-analyzer broke the protocol: it sent {expected}"));
    }
}

#[test]
fn a_silent_server_is_replaced_even_with_a_write_stuck_in_its_pipe() {
    let (mut server, root) = scripted("status true");
    server.hang_limits =
        HangLimits { probe_interval: SHORT, silence: SHORT, ..HangLimits::default() };
    server.set_text(&root.path().join("a.rs"), Some("x".repeat(1 << 20).into()));
    let error = ask(&mut server).unwrap_err().to_string();
    assert!(error.contains("ended as hung"), "{error}");
}

#[test]
fn a_server_may_be_silent_while_it_loads() {
    let end = r#"say '{"method":"$/progress","params":{"token":1,"value":{"kind":"end"}}}'"#;
    let serve = "while next; do answer $life; done";
    let (mut server, _root) =
        scripted(&format!("next; task Loading; answer 0; sleep 0.5; {end}; {serve}"));
    (server.profile.methods.status, server.profile.loading) = (None, vec!["Loading".into()]);
    server.start(&budget()).unwrap();
    let session = server.session.as_mut().unwrap();
    session.connection.request("first", Value::Null);
    while !session.connection.process_state.lock().is_blocked {
        session.idle(&budget()).unwrap();
    }
    (session.hang_limits.probe_interval, session.hang_limits.silence) = (SHORT, SHORT);
    session.wait_until_ready(&budget()).unwrap();
}

#[test]
fn a_slow_server_is_probed_and_waited_for() {
    let (mut server, _root) =
        scripted("status true; next; asked=$id; next; fail -32601 no; id=$asked; answer $life");
    ready(&mut server);
    server.session.as_mut().unwrap().hang_limits.probe_interval = SHORT;
    assert_eq!(ask(&mut server).unwrap(), 1);
}

#[test]
fn a_server_that_owes_an_answer_is_kept_only_if_it_shows_life() {
    for (then, silence_after_cancel, life) in
        [("hang", SHORT, 2), ("next; fail -32601 no", Duration::MAX, 1)]
    {
        let (mut server, root) = scripted(&format!(
            "status true; [ $life = 1 ] && {{ next; touch asked; {then}; }}; next; answer $life"
        ));
        server.hang_limits = HangLimits {
            probe_interval: Duration::MAX,
            silence: Duration::MAX,
            silence_after_cancel,
        };
        let (first, asked) = (budget(), root.path().join("asked"));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !asked.exists() && first.sleep(Budget::TICK).is_ok() {}
                first.cancel();
            });
            assert_eq!(
                server.request("question", Value::Null, &first).unwrap_err().stopped(),
                Some(Stopped::Cancelled)
            );
        });
        assert_eq!(ask(&mut server).unwrap(), life);
    }
}

#[test]
fn a_query_waits_until_a_deletion_has_taken_effect() {
    let (mut server, root) = scripted(
        r#"status true; next; answer '"old"'; next; answer '"old"'; next; fail -32603 'file not found'; next; answer 1"#,
    );
    ready(&mut server);
    server.set_text(&root.path().join("a.rs"), None);
    assert_eq!(ask(&mut server).unwrap(), 1);
}

#[test]
fn answers_out_of_order_keep_their_places_and_only_an_unknown_file_is_empty() {
    let (mut server, root) = scripted(
        r#"status true
        next; first=$id; next; answer '{"expansion":"b"}'; id=$first; fail -32603 'file not found: a.rs'
        next; fail -32603 panicked
        next; fail -32603 panicked"#,
    );
    assert_eq!(
        server.expand_macros(&[at(&root, 0), at(&root, 1)], &budget()).unwrap(),
        [None, Some("b".into())]
    );
    assert!(matches!(server.definitions(&[at(&root, 0)], &budget()), Err(LspError::Failed { .. })));
    assert!(matches!(server.rename(&at(&root, 0), "b", &budget()), Err(LspError::Failed { .. })));
}

#[test]
fn an_answer_is_remembered_only_for_its_cache_key_and_status() {
    let (mut server, _root) = scripted(
        "status true; count=0
        while next; do
            case $body in
                *alive*) [ -e reload ] && rm reload && status false && status true; fail -32601 no;;
                *) count=$((count + 1)); answer $count
            esac
        done",
    );
    let ask_in = |server: &mut Server, cache_key| {
        server.set_cache_key(cache_key);
        server.request("textDocument/definition", Value::Null, &budget()).unwrap()
    };
    let [disk, overlay] = [("", false), ("new", true)].map(|(text, is_proposed)| CacheKey {
        texts: refactor_text::Digest::of(text),
        is_proposed,
    });
    let caching = [disk, overlay, disk, overlay];
    assert_eq!(caching.map(|cache_key| ask_in(&mut server, cache_key)), [1, 2, 1, 2]);
    server.forget_answers();
    assert_eq!(ask_in(&mut server, disk), 3);
    std::fs::write(server.root.join("reload"), "").unwrap();
    assert_eq!(ask_in(&mut server, disk), 4);
    server.set_text(&server.root.join("a.rs"), None);
    assert_eq!(server.key("textDocument/definition", &[]), None);
}
