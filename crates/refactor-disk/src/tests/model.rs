//! Random commits, kills, saves and checkouts, after which nothing that the user did is undone.

use std::time::SystemTime;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::*;

const PATHS: [&str; 4] = ["a", "b", "d/c", "d/e"];
/// So few that the user often writes just what a commit would have.
const TEXTS: [&str; 3] = ["1", "2", "3"];

/// What each of `PATHS` holds.
type Contents = [Option<&'static str>; 4];
type Wanted = BTreeMap<usize, Option<&'static str>>;

#[derive(Debug, Clone)]
enum Work {
    Save(Wanted),
    /// Makes by hand the first so many files of the killed commit.
    Finish(usize),
    /// Goes to an earlier state as git does: it replaces only the files that differ.
    Checkout(usize),
}

#[derive(Debug, Clone)]
struct Round {
    commit: Wanted,
    /// The operations at which the commit, and then a first recovery, are killed.
    kills: (usize, usize),
    work: Vec<Work>,
}

fn round() -> impl Strategy<Value = Round> {
    let text = || proptest::option::weighted(0.8, proptest::sample::select(&TEXTS[..]));
    let wanted = |count| btree_map(0..PATHS.len(), text(), count);
    let work = prop_oneof![
        wanted(1..2).prop_map(Work::Save),
        (1..5_usize).prop_map(Work::Finish),
        (0..8_usize).prop_map(Work::Checkout),
    ];
    (wanted(1..5), (10..55_usize, 0..40_usize), vec(work, 0..3))
        .prop_map(|(commit, kills, work)| Round { commit, kills, work })
}

fn contents(project: &Project) -> Contents {
    PATHS.map(|path| {
        let text = fs::read_to_string(project.at(path)).ok()?;
        Some(*TEXTS.iter().find(|it| **it == text).expect("a file is torn"))
    })
}

fn killed_at<T>(operation: usize, work: impl FnOnce() -> T) -> Option<T> {
    let mut seen = 0;
    let hook = move |_, _: &Path| {
        seen += 1;
        if seen > operation { fault::abort() } else { Ok(()) }
    };
    fault::with_hook(hook, work)
}

fn save(project: &Project, index: usize, text: Option<&str>) {
    let path = PATHS[index];
    let Some(text) = text else { return fs::remove_file(project.at(path)).unwrap() };
    project.write(path, text);
    // A person is slower than the file system's clock, and this test is not.
    let later = SystemTime::now() + Duration::from_secs(1);
    fs::File::open(project.at(path)).unwrap().set_modified(later).unwrap();
}

fn play(project: &Project, round: &Round, earlier: &[Contents]) {
    let old = contents(project);
    let mut new = old;
    round.commit.iter().for_each(|(index, text)| new[*index] = *text);
    let changed: Vec<_> = (0..PATHS.len()).filter(|index| old[*index] != new[*index]).collect();
    let side = |contents: &Contents, index: usize| state(PATHS[index], contents[index]?);
    let change =
        |index: &usize| FileChange { before: side(&old, *index), after: side(&new, *index) };
    let files = changed.iter().map(change).collect();
    killed_at(round.kills.0, || project.commit(files).unwrap());

    let mut saved = Wanted::new();
    for work in &round.work {
        let now = contents(project);
        let wanted: Wanted = match work {
            Work::Save(wanted) => wanted.clone(),
            Work::Finish(count) => changed.iter().take(*count).map(|it| (*it, new[*it])).collect(),
            Work::Checkout(which) => {
                let target = earlier[which % earlier.len()].into_iter().enumerate();
                target.filter(|(index, text)| now[*index] != *text).collect()
            }
        };
        for (index, text) in wanted.into_iter().filter(|(at, it)| it.or(now[*at]).is_some()) {
            save(project, index, text);
            saved.insert(index, text);
        }
    }

    let left = contents(project);
    let first = killed_at(round.kills.1, || project.recover().unwrap());
    let outcome = first.flatten().or(project.recover().unwrap()).map(|it| it.settled);
    let now = contents(project);
    for index in 0..PATHS.len() {
        match saved.get(&index) {
            Some(Some(text)) => assert_eq!(now[index], Some(*text), "a save was undone"),
            _ => assert!(now[index] == left[index] || now[index] == old[index]),
        }
    }
    match outcome {
        _ if saved.is_empty() => assert!(now == old || now == new, "the tree is not whole"),
        Some(Settled::TakenBack(_)) => assert!(changed.iter().all(|it| now[*it] == old[*it])),
        Some(Settled::HalfDone(kept)) => {
            assert_eq!(now, left);
            for index in changed {
                let copy = fs::read_to_string(kept.old.join(PATHS[index])).ok();
                assert_eq!(copy.as_deref(), old[index]);
            }
        }
        _ => {}
    }
    assert!(!project.snapshot().keys().any(|it| steps::is_temporary(it.file_name().unwrap())));
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn recovery_never_undoes_the_users_work(rounds in vec(round(), 1..5)) {
        let project = Project::new(&[("a", "1"), ("b", "1"), ("d/c", "1")]);
        let mut earlier = Vec::new();
        for round in &rounds {
            earlier.push(contents(&project));
            play(&project, round, &earlier);
        }
    }
}
