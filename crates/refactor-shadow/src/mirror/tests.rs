use std::cell::RefCell;
use std::os::unix::fs::symlink;
use std::sync::Arc;
use std::time::Duration;

use refactor_process::Environment;

use super::*;

/// A root `w`, with the shadow inside it.
struct Tree {
    top: PathBuf,
    folder: Folder,
    cache: RefCell<FolderCache>,
    _scratch: tempfile::TempDir,
}

impl Tree {
    fn new(files: &[&str]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        for file in files {
            fs::create_dir_all(parent(&top.join(file))).unwrap();
            fs::write(top.join(file), file).unwrap();
        }
        let folder =
            Folder::lock(&top.join("w/state"), &top.join("w"), &Budget::new(Duration::MAX))
                .unwrap();
        Self { top, folder, cache: RefCell::default(), _scratch: scratch }
    }

    fn update(&self, overlay: &[(&str, Option<&str>)]) -> Mirror {
        let bytes = |text: &str| Arc::from(text.as_bytes());
        let overlay: Vec<_> =
            overlay.iter().map(|(path, text)| (self.top.join(path), text.map(bytes))).collect();
        let environment = &Environment::default();
        let job = Job {
            overlay: &overlay,
            changed: &[],
            feature_sets: &[],
            args: None,
            doc_tests: &[],
            conditions: &[],
            environment,
        };
        let cache = &mut self.cache.borrow_mut();
        Mirror::update(
            &self.folder,
            cache,
            &self.top.join("w"),
            &job,
            &[],
            &Budget::new(Duration::MAX),
        )
        .unwrap()
    }

    /// Updates until the updates' own writes have died down.
    fn settle(&self) -> Mirror {
        self.update(&[]);
        self.update(&[]);
        let mirror = self.update(&[]);
        assert_eq!(self.cache.borrow().has_skipped(), cfg!(target_os = "linux"));
        mirror
    }

    fn copy(&self, path: &str) -> PathBuf {
        PathMap::new(self.folder.dir()).copy_of(&self.top.join(path))
    }

    fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.copy(path)).ok()
    }
}

#[test]
fn an_overlay_comes_and_goes() {
    let tree = Tree::new(&["w/a", "w/old/b", "w/c"]);
    tree.update(&[("w/a", Some("new")), ("w/old/b", None), ("w/c", None), ("w/c/d/e", Some("e"))]);
    assert_eq!((tree.text("w/a"), tree.text("w/c/d/e")), (Some("new".into()), Some("e".into())));
    assert!(!tree.copy("w/old").exists());
    tree.update(&[]);
    for file in ["w/a", "w/old/b", "w/c"] {
        assert_eq!(tree.text(file).as_deref(), Some(file));
    }
}

#[test]
fn bulk_is_left_out_until_a_failure_names_it() {
    let bulk = [
        "w/target/CACHEDIR.TAG",
        "w/untagged/.rustc_info.json",
        "w/node_modules/x/y.js",
        "w/big",
        "beside/z",
    ];
    let tree = Tree::new(&bulk);
    fs::File::create(tree.top.join("w/big")).unwrap().set_len(listing::LARGE_FILE + 1).unwrap();
    let mirror = tree.update(&[]);
    assert!(bulk.iter().chain(&["w/state"]).all(|path| !tree.copy(path).exists()));

    let error_texts = [(
        tree.copy("w"),
        "`node_modules/x` `big` `../beside/z` `target` `..` `state/lock`".to_owned(),
    )];
    let adopt = |mirror| {
        add_missing_inputs(&tree.folder, &tree.top.join("w"), mirror, &error_texts).unwrap()
    };
    assert!(adopt(&mirror));
    assert_eq!(missing::extra_inputs(&tree.folder).len(), 3);
    assert!(!adopt(&tree.update(&[])));
    assert!(bulk[2..].iter().all(|path| tree.copy(path).exists()));
}

#[test]
fn no_link_leads_out_of_the_copy() {
    let tree = Tree::new(&["w/a", "out/b"]);
    let climbing = format!("{}{}/out/b", "../".repeat(60), tree.top.display());
    for (link, target) in [
        ("absolute", tree.top.join("w/a")),
        ("folder", "../out".into()),
        ("climbing", climbing.into()),
    ] {
        symlink(target, tree.top.join("w").join(link)).unwrap();
    }
    symlink("loop", tree.top.join("w/loop")).unwrap();
    symlink("..", tree.top.join("w/up")).unwrap();
    fs::write(tree.top.join("unrelated"), "").unwrap();
    tree.update(&[]);
    for path in ["w/absolute", "w/folder/b", "w/climbing"] {
        assert!(tree.copy(path).canonicalize().unwrap().starts_with(tree.folder.dir()), "{path}");
    }
    assert!(!tree.copy("unrelated").exists());

    fs::remove_file(tree.top.join("w/climbing")).unwrap();
    tree.update(&[("w/folder", None), ("w/folder/c", Some("c"))]);
    assert_eq!((tree.text("w/folder/b"), tree.text("w/folder/c")), (None, Some("c".into())));
    assert!(!tree.copy("out").exists() && !tree.top.join("out/c").exists());
}

#[test]
fn the_layout_follows_manifests_and_the_set_of_rust_files() {
    let tree = Tree::new(&["w/Cargo.toml", "w/a.rs"]);
    let layout = tree.update(&[]).layout;
    assert_eq!(tree.update(&[("w/a.rs", Some(""))]).layout, layout);
    assert_ne!(tree.update(&[("w/b.rs", Some(""))]).layout, layout);
    assert_ne!(tree.update(&[("w/Cargo.toml", Some(""))]).layout, layout);
}

#[test]
fn a_folder_that_is_passed_over_still_counts() {
    let tree = Tree::new(&["w/a/Cargo.toml", "w/a/lib.rs", "out/b"]);
    fs::write(tree.top.join("w/a/lib.rs"), "\"../b\"").unwrap();
    symlink("../../out", tree.top.join("w/a/link")).unwrap();
    let facts = |it: Mirror| (it.layout, it.manifests, it.mentions, it.links);
    assert_eq!(facts(tree.update(&[])), facts(tree.settle()));
    assert!(tree.copy("out/b").exists());
    // Its copies are still known for ours, and not for a build script's.
    let stamp = listing::Stat::of(&tree.copy("w/a/lib.rs")).unwrap().stamp;
    assert!(tree.cache.borrow().index.as_ref().unwrap().ours.contains(&stamp));
}

#[test]
fn nothing_that_happens_in_a_quiet_folder_is_missed() {
    let tree = Tree::new(&["w/a/b/file"]);
    let real = |path: &str| tree.top.join(path);
    let after = |change: &dyn Fn() -> std::io::Result<()>| {
        tree.settle();
        change().unwrap();
        tree.update(&[]);
        tree.text("w/a/b/file").unwrap()
    };
    assert_eq!(after(&|| fs::write(real("w/a/b/file"), "in place")), "in place");
    assert_eq!(after(&|| fs::write(tree.copy("w/a/b/file"), "by a build")), "in place");
    let replace_above = || {
        fs::rename(real("w/a"), real("old"))?;
        fs::create_dir_all(real("w/a/b"))?;
        fs::write(real("w/a/b/file"), "replaced")
    };
    assert_eq!(after(&replace_above), "replaced");
    let link = || fs::hard_link(real("w/a/b/file"), real("w/twin"));
    assert_eq!(after(&|| link().and_then(|()| fs::write(real("w/twin"), "new link"))), "new link");
    assert_eq!(after(&|| fs::write(real("w/twin"), "old link")), "old link");

    tree.settle();
    tree.update(&[("w/a/b/new", Some("proposed"))]);
    assert_eq!(tree.text("w/a/b/new").as_deref(), Some("proposed"));
}
