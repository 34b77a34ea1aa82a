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
    let recovered = Recovered { summary: "a change".to_owned(), restored: paths(&["a", "d/b"]) };
    assert_eq!(project.recover().unwrap(), Some(recovered));
    assert_eq!(project.recover().unwrap(), None);
}

#[test]
fn later_work_is_left_and_reported_once() {
    let project = two_edits();
    project.write("d/b", "later work");
    let error = project.recover().unwrap_err();
    assert_eq!((error.kind(), error.paths()), (DiskErrorKind::Recovery, paths(&["d/b"])));
    assert_eq!(fs::read_to_string(last_word(&error)).unwrap(), "old b");
    project.assert_is(&[("a", "1"), ("d/b", "later work")]);
    assert_eq!(project.recover().unwrap(), None);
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
    assert!(error.to_string().ends_with("journal; the next command will try again"), "{error}");
    let error = project.recover().unwrap_err();
    assert_eq!(fs::read_to_string(last_word(&error)).unwrap(), "old b");
}

#[test]
fn recovery_does_not_follow_a_new_link_out_of_the_root() {
    let files = vec![modify("d/a", "1", "2"), delete("d/e/b", "1")];
    let project = interrupted(&[("d/a", "1"), ("d/e/b", "1")], files);
    fs::rename(project.at("d"), project.at("../out")).unwrap();
    project.write("d", "-> ../out");
    assert_eq!(project.recover().unwrap_err().paths(), paths(&["d/e/b", "d/a"]));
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
