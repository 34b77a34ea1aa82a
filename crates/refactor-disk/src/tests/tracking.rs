//! What both kinds of tracker must see.

use proptest::prelude::*;
use rustix::io::Errno;

use super::*;

/// The changes as `+created ~modified -deleted`.
pub(super) fn changes(tracker: &mut Tracker) -> String {
    let words = tracker.refresh(&ample()).unwrap().into_iter().map(|TreeChange { path, kind }| {
        let sign = match kind {
            ChangeKind::Created => '+',
            ChangeKind::Modified => '~',
            ChangeKind::Deleted => '-',
        };
        format!("{sign}{}", path.display())
    });
    words.collect::<Vec<_>>().join(" ")
}

struct Both([Tracker; 2]);

impl Both {
    #[track_caller]
    fn start(project: &Project, expected: &str) -> Self {
        let mut both = Self([Tracker::new(&project.root), Tracker::watching(&project.root)]);
        both.see(expected);
        both
    }

    #[track_caller]
    fn see(&mut self, expected: &str) {
        for (tracker, kind) in self.0.iter_mut().zip(["scanning", "watching"]) {
            assert_eq!(changes(tracker), expected, "{kind}");
            assert_eq!(changes(tracker), "", "{kind}, again");
        }
    }
}

#[test]
fn files_are_created_modified_deleted_and_moved_with_their_folder() {
    let project = Project::new(&[(".cargo/config.toml", ""), ("a", "1"), ("d/e/b", "")]);
    let mut both = Both::start(&project, "+.cargo/config.toml +a +d/e/b");
    project.write("a", "22");
    project.write("new/deep/c", "");
    fs::rename(project.at("d"), project.at("c")).unwrap();
    both.see("~a +c/e/b -d/e/b +new/deep/c");
    project.write("c/e/b", "1");
    fs::remove_dir_all(project.at("new")).unwrap();
    project.write("new", "");
    both.see("~c/e/b +new -new/deep/c");
    let listed: Vec<_> =
        both.0[1].files().map(|(path, info)| (path.to_str().unwrap(), info.len)).collect();
    assert_eq!(listed, [(".cargo/config.toml", 0), ("a", 2), ("c/e/b", 1), ("new", 0)]);
}

#[test]
fn a_change_that_keeps_size_and_mtime_is_seen() {
    let project = Project::new(&[("a", "one")]);
    let mut both = Both::start(&project, "+a");
    let mtime = fs::metadata(project.at("a")).unwrap().modified().unwrap();
    project.write("a", "two");
    fs::File::open(project.at("a")).unwrap().set_modified(mtime).unwrap();
    both.see("~a");
}

#[test]
fn a_commit_shows_as_its_files_and_no_others() {
    let project = Project::new(&[("a", "1"), ("b", "1"), ("c", "1")]);
    let mut both = Both::start(&project, "+a +b +c");
    let store = Store::new(&project.at("state"), &project.root);
    let change = transaction(vec![modify("a", "1", "2"), relocate("b", "1", "d/b", "1")]);
    store.commit(&project.lock(), &change, &ample()).unwrap();
    both.see("~a -b +d/b");
}

#[test]
fn what_is_no_part_of_the_tree_is_pruned() {
    let pruned = [
        ".git/a",
        ".hg/a",
        ".jj/a",
        "target/a",
        "x/node_modules/a",
        "__pycache__/a",
        "cache/CACHEDIR.TAG",
        "env/pyvenv.cfg",
        "tree/.git",
        "tree/a",
        "clone/.git/a",
        "clone/a",
        ".refactor-0-0.tmp",
    ];
    let project = Project::new(&[("Cargo.toml", ""), ("src/target/a", ""), ("CACHEDIR.TAG", "")]);
    let mut both = Both::start(&project, "+CACHEDIR.TAG +Cargo.toml +src/target/a");
    for text in ["created", "modified"] {
        pruned.iter().for_each(|path| project.write(path, text));
        both.see("");
    }
    std::os::unix::net::UnixListener::bind(project.at("socket")).unwrap();
    both.see("");
}

#[test]
fn a_folder_leaves_and_rejoins_the_tree_with_its_marker() {
    let project = Project::new(&[("d/target/a", "")]);
    let mut both = Both::start(&project, "+d/target/a");
    project.write("d/.git", "");
    both.see("-d/target/a");
    fs::remove_file(project.at("d/.git")).unwrap();
    both.see("+d/target/a");
    project.write("d/Cargo.toml", "");
    both.see("+d/Cargo.toml -d/target/a");
    fs::remove_file(project.at("d/Cargo.toml")).unwrap();
    both.see("-d/Cargo.toml +d/target/a");
}

#[test]
fn changes_behind_symlinks_are_seen() {
    let links = [("dir", "-> ../out"), ("file", "-> ../out/a"), ("later", "-> ../later")];
    let project = Project::new(&[&links[..], &[("../out/a", ""), ("plain", "")]].concat());
    let mut both = Both::start(&project, "+dir/a +file +plain");
    let real = |path| both.0[1].info(Path::new(path)).unwrap().real.clone();
    let outside = Some(project.scratch.join("out/a"));
    assert_eq!([real("dir/a"), real("file"), real("plain")], [outside.clone(), outside, None]);
    for path in ["../out/a", "../out/b", "../later"] {
        project.write(path, "1");
    }
    both.see("~dir/a +dir/b ~file +later");
}

#[test]
fn symlink_loops_end() {
    let project = Project::new(&[
        ("a/file", ""),
        ("a/to_b", "-> ../b"),
        ("b/to_a", "-> ../a"),
        ("a/up", "-> ../.."),
        ("itself", "-> itself"),
        ("here", "-> ."),
    ]);
    Both::start(&project, "+a/file +b/to_a/file");
}

#[test]
fn a_write_through_another_hard_link_is_seen() {
    let project = Project::new(&[("a", ""), ("d/b", "")]);
    fs::hard_link(project.at("a"), project.at("../outside")).unwrap();
    let mut both = Both::start(&project, "+a +d/b");
    project.write("../outside", "1");
    both.see("~a");
    fs::hard_link(project.at("d/b"), project.at("c")).unwrap();
    project.write("c", "1");
    both.see("+c ~d/b");
}

#[test]
fn a_replaced_root_is_scanned_afresh() {
    let mut project = Project::new(&[("p/q/a", "")]);
    let outer = project.root.clone();
    project.root = project.at("p/q");
    let mut both = Both::start(&project, "+a");
    fs::rename(outer.join("p"), outer.join("moved")).unwrap();
    project.write("b", "");
    both.see("-a +b");
    fs::remove_dir_all(&project.root).unwrap();
    project.write("c", "");
    both.see("-b +c");
    fs::remove_dir_all(&project.root).unwrap();
    assert!(both.0.iter_mut().all(|tracker| tracker.refresh(&ample()).is_err()));
}

#[test]
fn an_unreadable_folder_is_no_error_but_our_own_failure_is() {
    for start in [Tracker::new, Tracker::watching] {
        let project = Project::new(&[("a", ""), ("closed/b", "")]);
        let mut tracker = start(&project.root);
        let denied = once_at("list", "closed", || Err(Errno::ACCESS.into()));
        assert_eq!(fault::with_hook(denied, || changes(&mut tracker)).unwrap(), "+a");
        assert_eq!(Vec::from_iter(tracker.closed()), [Path::new("closed")]);
        project.chmod("closed", 0o700);
        project.write("a", "1");
        let exhausted = once_at("list", "closed", || Err(Errno::MFILE.into()));
        assert!(fault::with_hook(exhausted, || tracker.refresh(&ample())).unwrap().is_err());
        assert_eq!(changes(&mut tracker), "~a +closed/b");
        assert_eq!(tracker.closed().count(), 0);
    }
}

#[test]
fn ignore_rules_nest_as_in_git() {
    let project = Project::new(&[
        ("../.git", "gitdir: main/.git/worktrees/w\n"),
        ("../main/.git/worktrees/w/commondir", "../..\n"),
        ("../main/.git/info/exclude", "excluded\n"),
        ("../.gitignore", "/root/above\n"),
        (".gitignore", "*.gen\nout/\n!out/kept\n"),
        ("d/.gitignore", "!kept.gen\n/local\n"),
        ("a.gen", ""),
    ]);
    let mut tracker = Tracker::new(&project.root);
    assert_eq!(changes(&mut tracker), "+.gitignore +a.gen +d/.gitignore");
    for path in ["a.gen", "d/b.gen", "out/kept", "d/local", "above", "d/excluded"] {
        assert!(tracker.is_ignored(Path::new(path)), "{path}");
    }
    for path in ["a", "out", "d/kept.gen", "local", "d/above", "", "/elsewhere"] {
        assert!(!tracker.is_ignored(Path::new(path)), "{path}");
    }
    project.write(".gitignore", "");
    changes(&mut tracker);
    assert!(!tracker.is_ignored(Path::new("a.gen")));
}

fn git(project: &Project, line: &str) {
    let mut git = std::process::Command::new("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(line.split(' '));
    assert!(git.current_dir(&project.root).output().unwrap().status.success(), "git {line}");
}

#[test]
fn git_decides_what_a_pattern_excludes() {
    let names = ["out/tracked", "out/other", "a.js"];
    let project = Project::new(&[(".gitignore", "out/\n*.{js,map}\n")]);
    names.iter().for_each(|name| project.write(name, ""));
    git(&project, "init -q");
    git(&project, "add -f out/tracked");
    let tracker = Tracker::new(&project.root);
    assert_eq!(names.map(|it| tracker.is_ignored(it.as_ref())), [false, true, false]);
}

#[test]
fn a_sparse_checkout_names_the_absent_files_that_hold_a_word() {
    let project = Project::new(&[("in/a", "word"), ("out/b", "word"), ("out/c", "words")]);
    let absent = || Tracker::new(&project.root).not_checked_out("word", &ample());
    ["init -q", "add .", "commit -qm first"].iter().for_each(|line| git(&project, line));
    assert_eq!(absent(), Some(Vec::new()));
    git(&project, "sparse-checkout set in");
    assert_eq!(absent(), Some(vec!["out/b".into()]));
}

#[test]
fn vendored_dependencies_are_left_out() {
    let files =
        ["go/vendor/modules.txt", "vendor/a/.cargo-checksum.json", "vendor/a/a.rs", "vendor/own"];
    let project = Project::new(&files.map(|it| (it, "")));
    assert_eq!(changes(&mut Tracker::new(&project.root)), "+vendor/own");
}

fn any_path() -> impl Strategy<Value = PathBuf> {
    let name = prop::sample::select(&["a", "a", "b", "b", "target", "Cargo.toml", ".git"][..]);
    prop::collection::vec(name, 1..4).prop_map(PathBuf::from_iter)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn watching_agrees_with_scanning(
        rounds in prop::collection::vec(prop::collection::vec((0..6, any_path(), any_path()), 1..5), 1..12),
    ) {
        let project = Project::new(&[]);
        let Both([mut scanning, mut watching]) = Both::start(&project, "");
        let mut text = String::new();
        for round in rounds {
            for (action, path, other) in round {
                let (place, other) = (project.root.join(path), project.root.join(other));
                text.push('x');
                // Many of these fail, which is as good a case as any.
                let _ = fs::create_dir_all(place.parent().unwrap());
                let _ = match action {
                    0 => fs::remove_file(&place).or_else(|_| fs::remove_dir_all(&place)),
                    1 | 2 => fs::rename(other, place),
                    3 => std::os::unix::fs::symlink(other, place),
                    _ => fs::write(place, &text),
                };
            }
            prop_assert_eq!(changes(&mut watching), changes(&mut scanning));
        }
    }
}

#[test]
fn a_scan_ends_with_its_budget_and_the_next_one_loses_nothing() {
    let project = Project::new(&[("a/b", "")]);
    let mut both = Both::start(&project, "+a/b");
    project.write("c/d", "");
    for tracker in &mut both.0 {
        let error = tracker.refresh(&Budget::new(Duration::ZERO)).unwrap_err();
        assert!(matches!(error.kind(), DiskErrorKind::Stopped(_)));
    }
    both.see("+c/d");
}

#[test]
fn a_link_to_too_much_outside_the_root_is_given_up_once() {
    let project = Project::new(&[("../small/a", ""), ("../large/a", ""), ("../large/deep/a", "")]);
    for number in 0..Tracker::MOST_BEHIND_LINK {
        fs::File::create(project.at(&format!("../large/deep/{number}"))).unwrap();
    }
    for name in ["small", "large"] {
        std::os::unix::fs::symlink(format!("../{name}"), project.at(name)).unwrap();
    }
    let mut both = Both::start(&project, "+small/a");
    let seen = trace(|| both.see(""));
    assert!(!seen.iter().any(|(_, path)| path.ends_with("large")));
    assert!(both.0.iter().all(|tracker| tracker.unfollowed().eq([Path::new("large")])));
}
