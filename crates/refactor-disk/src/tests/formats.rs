use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::*;
use crate::store::Pending;

/// Written by the first release, and never to be regenerated.
const CHANGE_V1: &[u8] = include_bytes!("../../fixtures/v1/change");
const PLAN_V1: &[u8] = include_bytes!("../../fixtures/v1/plan");
const ROOT_V1: &[u8] = include_bytes!("../../fixtures/v1/root");
const TALLY_V1: &[u8] = include_bytes!("../../fixtures/v1/tally");

const BEFORE_V1: [(&str, &str); 3] = [("lib", "mod net"), ("net/tcp", "tcp"), ("link", "-> lib")];
const AFTER_V1: [(&str, &str); 2] = [("lib", "mod wire"), ("wire/tcp", "tcp")];

fn with_state(files: &[(&str, &[u8])]) -> Project {
    let project = Project::new(&AFTER_V1);
    for (path, bytes) in files {
        let place = project.store.dir().join(path);
        fs::create_dir_all(place.parent().unwrap()).unwrap();
        fs::write(place, bytes).unwrap();
    }
    project
}

#[track_caller]
fn assert_taken_back(project: &Project) {
    let expected = Project::new(&BEFORE_V1);
    assert!(project.snapshot().keys().eq(expected.snapshot().keys()));
    assert_eq!((project.read("link"), project.mode("net")), ("mod net".to_owned(), 0o750));
}

#[test]
fn version_1_state_can_be_listed_and_undone() {
    let project = with_state(&[
        ("root", ROOT_V1),
        ("history/000000000000", CHANGE_V1),
        ("history/tally", TALLY_V1),
        ("plans/p", PLAN_V1),
    ]);
    let entry = project.store.log().unwrap().remove(0);
    assert_eq!((&*entry.summary, entry.author.as_deref()), ("rename net wire", Some("ann")));
    assert_eq!(entry.files, paths(&["lib", "wire/tcp", "link"]));
    assert_eq!(project.store.load_plan("p").unwrap().unwrap(), b"a plan");
    assert_eq!(trace(|| drop(project.store.history().totals())), [], "the tally was not believed");
    project.undo(None).unwrap();
    assert_taken_back(&project);
    assert_eq!(fs::read(project.store.dir().join("root")).unwrap(), ROOT_V1);
}

#[test]
fn a_version_1_journal_is_recovered() {
    let project = with_state(&[("history/journal", CHANGE_V1)]);
    project.recover().unwrap();
    assert_taken_back(&project);
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    type Use = fn(&Project) -> Option<DiskError>;
    let uses: [(&str, &str, Use); 5] = [
        ("root", "root", |project| project.store.ensure_dir().err()),
        ("plans/p", "plan", |project| project.store.load_plan("p").err()),
        ("history/000000000000", "change", |project| project.store.log().err()),
        ("history/journal", "change", |project| project.recover().err()),
        ("history/tally", "tally", |project| project.commit(vec![create("a", "")]).err()),
    ];
    for (path, kind, attempt) in uses {
        let newer = format!("refactor {kind} 2\n");
        let project = with_state(&[(path, newer.as_bytes())]);
        let message = attempt(&project).unwrap().to_string();
        assert!(message.contains("a newer refactor wrote it in format 2"), "{message}");
        assert_eq!(fs::read_to_string(project.store.dir().join(path)).unwrap(), newer);
    }
}

#[test]
fn no_cut_or_altered_record_is_believed() {
    let project = with_state(&[("history/journal", b"")]);
    let history = project.store.history();
    for at in 0..CHANGE_V1.len() {
        let mut altered = CHANGE_V1.to_vec();
        altered[at] ^= 0x80;
        for bytes in [&altered, &CHANGE_V1[..at]] {
            fs::remove_file(history.journal()).unwrap();
            fs::write(history.journal(), bytes).unwrap();
            assert!(matches!(history.pending(), Ok(Pending::Damaged)), "at {at}");
        }
    }
}

#[test]
fn a_record_holds_any_name_and_each_content_once() {
    let project = with_state(&[("history/journal", CHANGE_V1)]);
    let history = project.store.history();
    let Ok(Pending::Complete { mut record, .. }) = history.pending() else { panic!() };
    record.steps.files[0].path = OsStr::from_bytes(b"caf\xe9\n").into();
    let bytes = record.encode();
    assert_eq!(bytes.windows(8).filter(|window| window == b"mod wire").count(), 1);
    fs::write(history.journal(), bytes).unwrap();
    assert!(
        matches!(history.pending(), Ok(Pending::Complete { record: read, .. }) if read == record)
    );
}
