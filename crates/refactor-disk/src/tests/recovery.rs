use super::*;

/// A project whose commit of `files` was killed just before its commit point.
fn interrupted(old: &[(&str, &str)], files: Vec<FileChange>) -> Project {
    let project = Project::new(old);
    let kill = once_at("rename", "000000000000", || fault::abort());
    assert!(fault::with_hook(kill, || project.commit(files)).is_none());
    project
}

fn two_edits() -> Project {
    let files = vec![modify("a", "1", "2"), modify("d/b", "old b", "2")];
    interrupted(&[("a", "1"), ("d/b", "old b")], files)
}

fn last_word(error: &DiskError) -> String {
    error.to_string().rsplit(" in ").next().unwrap().to_owned()
}

#[test]
fn recovery_names_what_it_restored_and_must_come_first() {
    let project = two_edits();
    assert_eq!(project.commit(vec![create("c", "")]).unwrap_err().kind(), DiskErrorKind::Recovery);
    let recovered = Recovered {
        summary: "a change".to_owned(),
        settled: Settled::TakenBack(paths(&["a", "d/b"])),
    };
    assert_eq!(project.recover().unwrap(), Some(recovered));
    assert_eq!(project.recover().unwrap(), None);
}

#[track_caller]
fn settled(project: &Project) -> Settled {
    let settled = project.recover().unwrap().unwrap().settled;
    assert_eq!(project.recover().unwrap(), None);
    settled
}

#[track_caller]
fn half_done(project: &Project) -> HalfDone {
    match settled(project) {
        Settled::HalfDone(left) => left,
        other => panic!("{other:?}"),
    }
}

/// A commit of three edits, killed after the first.
fn one_of_three(project: Project) -> Project {
    ["a", "b", "c"].iter().for_each(|path| project.write(path, "1"));
    let files = ["a", "b", "c"].map(|path| modify(path, "1", "2")).to_vec();
    let kill = once_at("rename", "b", || fault::abort());
    assert!(fault::with_hook(kill, || project.commit(files)).is_none());
    project
}

#[test]
fn after_later_work_nothing_is_touched_and_both_sides_are_kept() {
    let project = one_of_three(Project::new(&[]));
    project.write("c", "later work");
    let left = half_done(&project);
    let found: Vec<_> = left.files.iter().map(|(_, found)| *found).collect();
    assert_eq!(found, [Found::New, Found::Old, Found::Other]);
    let copies = [left.old, left.new].map(|it| fs::read_to_string(it.join("c")).unwrap());
    assert_eq!(copies, ["1", "2"]);
    project.assert_is(&[("a", "2"), ("b", "1"), ("c", "later work")]);
}

#[test]
fn the_same_change_made_by_hand_stays() {
    let project = one_of_three(Project::new(&[]));
    project.write("b", "2");
    half_done(&project);
    project.assert_is(&[("a", "2"), ("b", "2"), ("c", "1")]);

    let project = one_of_three(Project::new(&[]));
    ["b", "c"].iter().for_each(|path| project.write(path, "2"));
    assert_eq!(settled(&project), Settled::Complete);
    project.assert_is(&[("a", "2"), ("b", "2"), ("c", "2")]);
}

#[test]
fn a_file_removed_by_hand_does_not_return() {
    let project = Project::new(&[("a", "1"), ("b", "1"), ("c", "1")]);
    let files = ["a", "b", "c"].map(|path| delete(path, "1")).to_vec();
    fault::with_hook(once_at("unlink", "b", || fault::abort()), || project.commit(files));
    fs::remove_file(project.at("c")).unwrap();
    half_done(&project);
    project.assert_is(&[("b", "1")]);
}

#[test]
fn what_was_committed_to_git_stays() {
    let git = |project: &Project, words: &str| {
        let mut git = std::process::Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.args(words.split(' ')).current_dir(&project.root);
        assert!(git.output().unwrap().status.success());
    };
    let project = Project::new(&[]);
    git(&project, "init");
    let project = one_of_three(project);
    git(&project, "add a");
    git(&project, "commit --no-gpg-sign -m later");
    assert!(half_done(&project).has_new_head);
    assert_eq!(project.read("a"), "2");
}

#[test]
fn a_renamed_root_is_recovered_even_if_another_took_its_name() {
    for is_replaced in [false, true] {
        let mut project = one_of_three(Project::new(&[]));
        let renamed = project.scratch.join("renamed");
        fs::rename(&project.root, &renamed).unwrap();
        if is_replaced {
            ["a", "b", "c"].iter().for_each(|path| project.write(path, "1"));
            assert_eq!(project.recover().unwrap(), None);
            project.commit(vec![create("d", ""), create("e", "")]).unwrap();
        }
        project.store = Store::new(&project.scratch.join("home"), &renamed);
        project.root = renamed;
        assert_eq!(settled(&project), Settled::TakenBack(paths(&["a"])));
        project.assert_is(&[("a", "1"), ("b", "1"), ("c", "1")]);
    }
}

#[test]
fn a_save_during_recovery_is_not_overwritten() {
    let project = two_edits();
    let place = project.at("d/b");
    let editor = once_at("fsync", "", move || fs::write(place, "saved"));
    let error = fault::with_hook(editor, || project.recover()).unwrap().unwrap_err();
    assert_eq!(error.paths(), paths(&["d/b"]));
    project.assert_is(&[("a", "1"), ("d/b", "saved")]);
}

#[test]
fn the_journal_stays_until_the_old_bytes_are_safe() {
    let project = two_edits();
    project.write("d/b", "later work");
    let full_disk = once_at("mkdir", "kept", injected);
    let error = fault::with_hook(full_disk, || project.recover()).unwrap().unwrap_err();
    assert_eq!(error.kind(), DiskErrorKind::Recovery);
    assert_eq!(fs::read_to_string(half_done(&project).old.join("d/b")).unwrap(), "old b");
}

#[test]
fn recovery_does_not_follow_a_new_link_out_of_the_root() {
    let files = vec![modify("d/a", "1", "2"), delete("d/e/b", "1")];
    let project = interrupted(&[("d/a", "1"), ("d/e/b", "1")], files);
    fs::rename(project.at("d"), project.at("../out")).unwrap();
    project.write("d", "-> ../out");
    assert!(half_done(&project).files.iter().all(|(_, found)| *found == Found::Other));
    assert_eq!(project.read("../out/a"), "2");
    assert!(!project.at("../out/e").exists());
    assert!(!project.store.needs_recovery());
}

#[test]
fn a_folder_that_someone_has_filled_or_removed_is_no_obstacle() {
    let files = vec![relocate("old/a", "1", "new/a", "1")];
    let project = interrupted(&[("old/a", "1"), ("old/b", "")], files);
    project.write("new/theirs", "");
    fs::remove_dir_all(project.at("old")).unwrap();
    project.recover().unwrap();
    project.assert_is(&[("old/a", "1"), ("new/theirs", "")]);
}

#[test]
fn a_finished_one_file_change_stands() {
    let project = interrupted(&[("a", "1")], vec![modify("a", "1", "2")]);
    assert_eq!(project.recover().unwrap(), None);
    project.assert_is(&[("a", "2")]);
    assert_eq!(project.store.log().unwrap().len(), 1);
}

#[test]
fn a_damaged_journal_is_set_aside_and_reported_once() {
    let project = two_edits();
    fs::write(project.store.history().journal(), "refactor change 1\ntorn").unwrap();
    let error = project.recover().unwrap_err();
    assert_eq!(error.kind(), DiskErrorKind::Recovery);
    assert!(fs::read_to_string(last_word(&error)).unwrap().ends_with("torn"));
    assert_eq!(project.recover().unwrap(), None);
}

#[test]
fn a_journal_that_names_a_place_outside_the_root_is_damaged() {
    for (path, id) in [("../outside", "0"), ("a", "../0")] {
        let project = two_edits();
        project.write("../outside", "2");
        let history = project.store.history();
        let Ok(store::Pending::Complete { mut record, .. }) = history.pending() else { panic!() };
        (record.steps.files[0].path, record.header.id) = (path.into(), id.to_owned());
        fs::write(history.journal(), record.encode()).unwrap();
        assert!(project.recover().unwrap_err().to_string().contains("damaged"));
        assert_eq!(project.read("../outside"), "2");
    }
}

#[test]
fn a_file_linked_into_place_loses_its_staged_name() {
    let project = Project::new(&[]);
    let without_the_rename_flag = |operation, path: &Path| match operation {
        "rename-new" => Err(rustix::io::Errno::INVAL.into()),
        "unlink" if steps::is_temporary(path.file_name().unwrap()) => fault::abort(),
        _ => Ok(()),
    };
    fault::with_hook(without_the_rename_flag, || project.commit(vec![create("a", "1")]));
    assert_eq!(project.snapshot().len(), 2);
    project.recover().unwrap();
    project.assert_is(&[("a", "1")]);
}
