use std::fs;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use super::*;
use crate::tests::Plain;

fn scanned(names: &[&str]) -> (tempfile::TempDir, Files) {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    names.iter().for_each(|name| fs::write(root.join(name), b"weigh \xe9").unwrap());
    let files = Files::new(&root, Tracker::new(&root), Box::new(Plain));
    files.refresh(&Budget::new(Duration::MAX)).unwrap();
    (folder, files)
}

fn count(files: &Files, needle: &str) -> Result<usize> {
    files.containing(&View::default(), &["rs", "md"], needle).map(|found| found.len())
}

#[test]
fn unreadable_code_is_an_error_and_no_failure_is_remembered() {
    let (_folder, files) = scanned(&["a.rs"]);
    // Unlike a mode, this stops root too.
    let path = files.root.join("a.rs");
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    assert_eq!(count(&files, "weigh").unwrap_err().kind, ErrorKind::Input);
    assert!(files.readable_containing(&View::default(), &["rs"], "weigh").unwrap().is_empty());
    fs::remove_dir(&path).and_then(|()| fs::write(&path, "weigh")).unwrap();
    assert_eq!(count(&files, "weigh"), Ok(1));
}

#[test]
fn a_search_follows_files_that_change_come_and_go() {
    let (_folder, files) = scanned(&["a.rs", "b.rs"]);
    let after = |change: &dyn Fn(&Path) -> std::io::Result<()>, name| {
        change(&files.root.join(name)).unwrap();
        files.refresh(&Budget::new(Duration::MAX)).unwrap();
        count(&files, "stamp").unwrap()
    };
    assert_eq!(count(&files, "stamp"), Ok(0));
    assert_eq!(after(&|path| fs::write(path, "stamp"), "a.rs"), 1);
    assert_eq!(after(&|path| fs::write(path, "stamp"), "c.txt"), 1);
    assert_eq!(after(&|path| std::os::unix::fs::symlink("c.txt", path), "c.rs"), 2);
    assert_eq!(after(&|path| fs::remove_file(path), "c.rs"), 1);
    assert_eq!(after(&|path| fs::remove_file(path), "a.rs"), 0);
}

#[test]
fn oversized_code_is_an_obstacle_only_if_it_holds_the_name() {
    let (_folder, files) = scanned(&["latin.rs", "table.rs"]);
    let table = fs::File::create(files.root.join("table.rs")).unwrap();
    table.write_all_at(b"stamp", MAX_FILE_BYTES - 2).unwrap();
    assert_eq!(count(&files, "weigh"), Ok(1));
    assert!(count(&files, "stamp").unwrap_err().to_string().starts_with("table.rs is over"));
}
