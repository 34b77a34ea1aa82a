use proptest::prelude::*;
use refactor_process::Stopped;
use rustix::io::Errno;

use super::*;
use crate::attributes::Attributes;

#[test]
fn folders_come_and_go_with_their_files() {
    let project = Project::new(&[("a/b/c", "c"), ("a/d", "d"), ("e/f", "f"), ("e/g", "g")]);
    let files = vec![relocate("a/b/c", "c", "x/y/c", "C"), delete("a/d", "d"), delete("e/f", "f")];
    project.commit(files).unwrap();
    project.assert_is(&[("x/y/c", "C"), ("e/g", "g")]);
}

#[test]
fn files_can_swap_places_and_fill_a_place_just_left() {
    let project = Project::new(&[("a", "A"), ("b", "B"), ("d/c", "C")]);
    let swap = [relocate("a", "A", "b", "A"), relocate("b", "B", "a", "B")];
    let refill = [create("d/c", "new"), relocate("d/c", "C", "e", "C")];
    project.commit([swap, refill].concat()).unwrap();
    project.assert_is(&[("a", "B"), ("b", "A"), ("d/c", "new"), ("e", "C")]);
}

#[test]
fn mode_and_extended_attributes_follow_the_file() {
    let project = Project::new(&[("a", "1"), ("b", "2")]);
    for path in ["a", "b"] {
        project.chmod(path, 0o750);
        xattr::set(project.at(path), "user.note", b"kept").unwrap();
    }
    let done = project.commit(vec![modify("a", "1", "3"), relocate("b", "2", "c", "2")]).unwrap();
    assert_eq!(done.warnings, [""; 0]);
    for path in ["a", "c"] {
        assert_eq!(project.mode(path), 0o750);
        assert_eq!(xattr::get(project.at(path), "user.note").unwrap().unwrap(), b"kept");
    }
}

#[test]
fn an_owner_is_kept_or_reported() {
    let project = Project::new(&[("a", "")]);
    let file = fs::File::open(project.at("a")).unwrap();
    let ours = Attributes::read(&project.at("a")).unwrap();
    let theirs = Attributes { user: ours.user + 1, mode: 0o4755, ..ours };
    let apply_to = || {
        let mut warnings = Vec::new();
        theirs.apply_to(&file, Path::new("a"), &mut warnings).unwrap();
        warnings
    };
    let refused = fault::with_hook(once_at("chown", "a", injected), apply_to).unwrap();
    assert_eq!(refused, ["a did not keep its owner: injected"]);
    assert_eq!(project.mode("a"), 0o755, "set-user-id must not pass to another owner");

    let kept = apply_to().is_empty();
    assert_eq!(kept, rustix::process::geteuid().is_root());
    assert_eq!(kept, Attributes::read(&project.at("a")).unwrap() == theirs);
}

#[test]
fn an_attribute_that_cannot_be_set_is_reported() {
    let project = Project::new(&[("a", "")]);
    let mut attributes = Attributes::read(&project.at("a")).unwrap();
    attributes.extended.insert(format!("user.{}", "n".repeat(300)).into(), vec![1]);
    let (file, mut warnings) = (fs::File::open(project.at("a")).unwrap(), Vec::new());
    attributes.apply_to(&file, Path::new("a"), &mut warnings).unwrap();
    assert!(warnings[0].starts_with("a did not keep its attribute user.n"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_replacement_does_not_inherit_its_folders_access_list() {
    let project = Project::new(&[("a", "1")]);
    let user = rustix::process::geteuid().as_raw();
    let mut list = 2u32.to_le_bytes().to_vec();
    for (tag, id) in [(1u8, u32::MAX), (2, user), (4, u32::MAX), (16, u32::MAX), (32, u32::MAX)] {
        list.extend([[tag, 0, 6, 0], id.to_le_bytes()].concat());
    }
    xattr::set(&project.root, "system.posix_acl_default", &list).unwrap();
    project.commit(vec![modify("a", "1", "2"), create("b", "")]).unwrap();
    let has_list =
        |path| xattr::get(project.at(path), "system.posix_acl_access").unwrap().is_some();
    assert_eq!((has_list("a"), has_list("b")), (false, true));
}

#[test]
fn staged_bytes_are_never_more_readable_than_the_file() {
    let project = Project::new(&[("secret", "1")]);
    project.chmod("secret", 0o600);
    let hook = |operation, path: &Path| {
        assert!(operation != "write" || fs::metadata(path)?.mode() & 0o077 == 0, "{path:?}");
        Ok(())
    };
    fault::with_hook(hook, || project.commit(vec![modify("secret", "1", "2")])).unwrap().unwrap();
}

#[test]
fn every_stale_file_is_named() {
    let project = Project::new(&[("a", "1"), ("b", "1"), ("d/", "")]);
    let files =
        vec![modify("a", "0", "2"), modify("b", "1", "2"), delete("c", ""), delete("d", "")];
    let error = project.refuses(DiskErrorKind::Stale, files);
    assert_eq!(error.paths(), paths(&["a", "c", "d"]));
    assert_eq!(error.to_string(), "a, c, d have changed since being read");
}

#[test]
fn an_unchanged_file_is_checked_but_not_written() {
    let project = Project::new(&[("a", "1"), ("b", "1")]);
    project.refuses(DiskErrorKind::Stale, vec![modify("a", "0", "0")]);
    project.chmod("a", 0o444);
    project.commit(vec![modify("a", "1", "1"), modify("b", "1", "2")]).unwrap();
    assert_eq!(project.store.log().unwrap()[0].files, paths(&["b"]));
}

#[test]
fn nothing_lands_on_an_existing_entry() {
    let project = Project::new(&[("a", "1"), ("b", "1"), ("d/", ""), ("dangling", "-> nowhere")]);
    for files in [
        vec![create("a", "1")],
        vec![create("d", "")],
        vec![create("", "")],
        vec![create("dangling", "")],
        vec![create("a/inside", "")],
        vec![relocate("a", "1", "b", "1")],
        vec![relocate("a", "1", "b", "1"), modify("b", "1", "2")],
        vec![relocate("a", "1", "c", "1"), relocate("b", "1", "c", "1")],
        vec![create("c", "1"), create("c", "2")],
        vec![create("c", ""), create("c/inside", "")],
    ] {
        project.refuses(DiskErrorKind::Exists, files);
    }
}

#[test]
fn contradictory_and_malformed_changes_are_refused() {
    let project = Project::new(&[("a", "1"), ("link", "-> a")]);
    for files in [
        vec![modify("a", "1", "2"), modify("link", "1", "3")],
        vec![modify("a", "1", "2"), delete("a", "1")],
        vec![relocate("a", "1", "b", "1"), relocate("a", "1", "c", "1")],
        vec![relocate("link", "1", "b", "1"), delete("a", "1")],
        vec![create("missing/../../b", "")],
        vec![create("nul\0", "")],
        vec![create(&"n".repeat(5000), "")],
    ] {
        project.refuses(DiskErrorKind::Io, files);
    }
}

#[test]
fn a_name_that_fails_only_in_a_new_folder_leaves_nothing_behind() {
    let project = Project::new(&[]);
    let long = "n".repeat(300);
    for path in [format!("new/{long}"), format!("new/{long}/a")] {
        let error = project.commit(vec![create(&path, "")]).unwrap_err();
        assert_eq!(error.kind(), DiskErrorKind::Io, "{error}");
        project.assert_is(&[]);
        assert!(!project.store.needs_recovery());
    }
}

#[test]
fn a_file_that_may_not_be_written_is_refused_up_front() {
    let project = Project::new(&[("a", "1"), ("b", "1")]);
    let files = || vec![modify("a", "1", "2"), modify("b", "1", "2")];
    let immutable = once_at("access", "b", || Err(Errno::PERM.into()));
    fault::with_hook(immutable, || project.refuses(DiskErrorKind::Io, files()));
    project.chmod("b", 0o444);
    let error = project.refuses(DiskErrorKind::Io, files());
    assert_eq!(error.to_string(), "could not write b: the file is read-only");
}

#[test]
fn a_save_during_the_commit_is_not_overwritten() {
    let project = Project::new(&[("a", "1"), ("b", "1")]);
    let place = project.at("b");
    let editor = once_at("rename", "a", move || fs::write(place, "saved"));
    let commit = || project.commit(vec![modify("a", "1", "2"), modify("b", "1", "2")]);
    let error = fault::with_hook(editor, commit).unwrap().unwrap_err();
    assert_eq!((error.kind(), error.paths()), (DiskErrorKind::Stale, paths(&["b"])));
    project.assert_is(&[("a", "1"), ("b", "saved")]);
}

#[test]
fn a_file_that_appears_at_the_last_moment_is_not_overwritten() {
    for without_the_rename_flag in [false, true] {
        let project = Project::new(&[]);
        let place = project.at("a");
        let editor = once_at("rename-new", "a", move || {
            fs::write(place, "same")?;
            if without_the_rename_flag { Err(Errno::INVAL.into()) } else { Ok(()) }
        });
        let outcome = fault::with_hook(editor, || project.commit(vec![create("a", "same")]));
        assert_eq!(outcome.unwrap().unwrap_err().kind(), DiskErrorKind::Exists);
        project.assert_is(&[("a", "same")]);
    }
}

#[test]
fn a_file_system_without_the_rename_flag_or_folder_sync_will_do() {
    let project = Project::new(&[]);
    let plain = |operation, path: &Path| match operation {
        "rename-new" => Err(Errno::INVAL.into()),
        "fsync" if path.is_dir() => Err(Errno::INVAL.into()),
        _ => Ok(()),
    };
    fault::with_hook(plain, || project.commit(vec![create("a", "1")])).unwrap().unwrap();
    project.assert_is(&[("a", "1")]);
}

#[test]
fn a_failure_says_what_failed_and_what_was_restored() {
    let project = Project::new(&[("a", "1"), ("b", "1"), ("c", "1")]);
    let files = ["a", "b", "c"].map(|path| modify(path, "1", "2")).to_vec();
    let outcome = fault::with_hook(once_at("rename", "c", injected), || project.commit(files));
    assert_eq!(
        outcome.unwrap().unwrap_err().to_string(),
        "the edit failed partway and was undone: could not write c: injected; 2 files were restored"
    );
}

#[test]
fn the_deadline_counts_only_until_the_journal_is_written() {
    let project = Project::new(&[("a", "1")]);
    let edit = transaction(vec![modify("a", "1", "2")]);
    let expiring_at = |operation, name, limit| {
        let budget = Budget::new(limit);
        let waiting = budget.clone();
        let outlast = once_at(operation, name, move || {
            assert_eq!(waiting.sleep(Duration::MAX), Err(Stopped::TimedOut));
            Ok(())
        });
        fault::with_hook(outlast, || project.store.commit(&project.lock(), &edit, &budget)).unwrap()
    };
    let error = expiring_at("access", "a", Duration::from_millis(30)).unwrap_err();
    assert_eq!(error.kind(), DiskErrorKind::Stopped(Stopped::TimedOut));
    project.assert_is(&[("a", "1")]);

    // On a busy machine a short limit can pass before the journal, so try ever longer ones.
    let mut limits = (5..14).map(|power| Duration::from_millis(1 << power));
    assert!(limits.any(|limit| expiring_at("rename", "journal", limit).is_ok()));
    project.assert_is(&[("a", "2")]);
}

#[test]
fn each_write_is_durable_before_anything_depends_on_it() {
    let project = Project::new(&[("a", "1"), ("b", "1")]);
    project.commit(vec![modify("a", "1", "2")]).unwrap();
    let order = |files| {
        let seen = trace(|| drop(project.commit(files).unwrap()));
        let kept = seen.iter().filter(|(op, _)| ["fsync", "rename", "list"].contains(op));
        let words = kept.map(|(operation, path)| {
            let name = path.file_name().unwrap();
            let name = if steps::is_temporary(name) { "staged".as_ref() } else { name };
            format!("{operation} {}", name.display())
        });
        words.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        order(vec![modify("a", "2", "3")]),
        "rename journal, fsync staged, rename a, fsync root, rename 000000000001"
    );
    assert_eq!(
        order(vec![modify("a", "3", "4"), modify("b", "1", "2")]),
        "fsync draft, rename journal, fsync history, fsync staged, fsync staged, fsync evidence, \
         rename a, rename b, fsync root, rename 000000000002, fsync history"
    );
}

#[test]
fn a_moved_file_arrives_before_it_leaves() {
    let project = Project::new(&[("a", "1")]);
    let destination = project.at("z");
    let check = once_at("unlink", "a", move || fs::metadata(destination).map(drop));
    fault::with_hook(check, || project.commit(vec![relocate("a", "1", "z", "1")]))
        .unwrap()
        .unwrap();
}

#[test]
fn a_spent_budget_touches_nothing() {
    let project = Project::new(&[]);
    let (edit, spent) = (transaction(vec![create("a", "")]), Budget::new(Duration::ZERO));
    let error = project.store.commit(&project.lock(), &edit, &spent).unwrap_err();
    assert_eq!(error.kind(), DiskErrorKind::Stopped(Stopped::TimedOut));
    assert!(!project.store.dir().exists());
}

const PLACES: [&str; 6] = ["a", "b", "d/a", "d/b", "d/e/a", "f/a"];

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_rearrangement_is_written_exactly_and_undone_exactly(
        fates in prop::array::uniform6((any::<bool>(), any::<bool>(), any::<bool>())),
        destinations in Just(PLACES.to_vec()).prop_shuffle(),
    ) {
        let (mut old, mut new, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for ((from, to), (existed, remains, edited)) in PLACES.into_iter().zip(destinations).zip(fates) {
            let text = if edited { "edited" } else { from };
            old.extend(existed.then_some((from, from)));
            new.extend(remains.then_some((to, text)));
            let (before, after) = (state(from, from), state(to, text));
            files.push(FileChange { before: before.filter(|_| existed), after: after.filter(|_| remains) });
        }
        let project = Project::new(&old);
        project.commit(files).unwrap();
        project.assert_is(&new);
        project.undo(None).unwrap();
        project.assert_is(&old);
    }
}

#[test]
fn a_folder_that_moves_whole_keeps_its_mode() {
    let project = Project::new(&[("old/in/a", "1"), ("part/b", "1"), ("part/c", "1")]);
    for (path, mode) in [("old", 0o710), ("old/in", 0o700), ("part", 0o711)] {
        project.chmod(path, mode);
    }
    let files = vec![
        relocate("old/in/a", "1", "up/new/in/a", "1"),
        relocate("part/b", "1", "other/b", "1"),
    ];
    project.commit(files).unwrap();
    let usual = project.mode("");
    assert_eq!(
        ["up", "up/new", "up/new/in", "other"].map(|it| project.mode(it)),
        [usual, 0o710, 0o700, usual]
    );
}
