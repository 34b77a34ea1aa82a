//! Pairs runs of new tokens with equal runs of old ones, the largest nodes first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ops::Range;

use refactor_text::{TextRange, range_of};

use super::Relation;
use super::tokens::{RollingHash, Tokens, hash};

/// One file, before and after.
pub(super) struct Sides<'a> {
    pub old: Tokens<'a>,
    pub new: Tokens<'a>,
    pub copyable: &'a [TextRange],
}

/// Tokens of one file, by index.
#[derive(Clone)]
pub(super) struct Run {
    pub file: usize,
    pub tokens: Range<usize>,
}

pub(super) struct Pair {
    pub new: Run,
    pub old: Run,
    pub relation: Relation,
}

/// A node that may still be paired.
struct Candidate {
    run: Run,
    /// Equal for equal tokens. `None` for what may only be kept.
    content: Option<u64>,
    /// Equal for equal tokens under the same ancestors in the same file.
    place: u64,
}

/// The old nodes that have one content.
#[derive(Default)]
struct Sources {
    unseen: VecDeque<Run>,
    moved: Option<Run>,
    copyable: Option<Run>,
}

struct Pairing<'a> {
    files: &'a [Sides<'a>],
    /// What has become of each old token, and where each new one comes from.
    old: Vec<Vec<Option<Relation>>>,
    new: Vec<Vec<Option<Relation>>>,
    pairs: Vec<Pair>,
}

/// In the order of the new text.
pub(super) fn pair(files: &[Sides]) -> Vec<Pair> {
    let old = files.iter().map(|it| vec![None; it.old.list.len()]).collect();
    let new = files.iter().map(|it| vec![None; it.new.list.len()]).collect();
    let mut pairing = Pairing { files, old, new, pairs: Vec::new() };
    (0..files.len()).for_each(|file| pairing.keep_ends(file));
    pairing.pair_nodes();
    let mut pairs = pairing.pairs;
    pairs.sort_by_key(|it| (it.new.file, it.new.tokens.start));
    for of_file in pairs.chunk_by_mut(|a, b| a.new.file == b.new.file) {
        demote_out_of_order(of_file);
    }
    pairs.retain(|it| {
        it.relation == Relation::Kept || can_move(&files[it.new.file].new, &it.new.tokens)
    });
    pairs
}

fn can_move(tokens: &Tokens, run: &Range<usize>) -> bool {
    run.len() > 1 || tokens.list[run.start].kind.is_some()
}

/// Larger nodes are paired first, so whatever covers a part of `run` covers one of its ends.
fn ends(states: &[Vec<Option<Relation>>], run: &Run) -> [Option<Relation>; 2] {
    [run.tokens.start, run.tokens.end - 1].map(|it| states[run.file][it])
}

fn is_free(states: &[Vec<Option<Relation>>], run: &Run) -> bool {
    ends(states, run) == [None; 2]
}

/// In the order of the text, among nodes of one size.
fn candidates(file: usize, of: &Tokens, is_wanted: impl Fn(&Run) -> bool) -> Vec<Candidate> {
    let texts = || (0..of.list.len()).map(|it| hash(of.text_of(it)));
    let contents = RollingHash::new(texts());
    let places = RollingHash::new(texts().zip(&of.list).map(|(text, it)| text ^ it.ancestors));
    let runs = of.nodes.iter().map(|it| Run { file, tokens: it.clone() });
    let candidate = |run: Run| {
        let kind = of.list[run.tokens.start].kind.filter(|_| run.tokens.len() == 1);
        let content = can_move(of, &run.tokens).then(|| hash((contents.of(&run.tokens), kind)));
        Candidate { content, place: hash((file, places.of(&run.tokens))), run }
    };
    runs.filter(is_wanted).map(candidate).collect()
}

impl Pairing<'_> {
    /// Keeps the common prefix and suffix, as far as their ancestors stay the same.
    fn keep_ends(&mut self, file: usize) {
        let Sides { old, new, .. } = &self.files[file];
        let is_same = |&(a, b): &(usize, usize)| {
            old.text_of(a) == new.text_of(b) && old.list[a].ancestors == new.list[b].ancestors
        };
        let (olds, news) = (old.list.len(), new.list.len());
        let prefix = (0..olds - 1).zip(0..news - 1).take_while(is_same).count();
        let suffix = (prefix..olds).rev().zip((prefix..news).rev()).take_while(is_same).count();
        for (new, old) in [(0..prefix, 0..prefix), (news - suffix..news, olds - suffix..olds)] {
            self.record(&Run { file, tokens: new }, Run { file, tokens: old }, Relation::Kept);
        }
    }

    fn pair_nodes(&mut self) {
        let mut wanted = Vec::new();
        let mut by_place = HashMap::<u64, VecDeque<Run>>::new();
        let mut by_content = HashMap::<u64, Sources>::new();
        for (file, sides) in self.files.iter().enumerate() {
            wanted.extend(candidates(file, &sides.new, |it| is_free(&self.new, it)));
            let is_source = |it: &Run| is_free(&self.old, it) || self.is_copyable(it);
            for Candidate { run, content, place } in candidates(file, &sides.old, is_source) {
                if let Some(content) = content {
                    by_content.entry(content).or_default().unseen.push_back(run.clone());
                }
                by_place.entry(place).or_default().push_back(run);
            }
        }
        wanted.sort_by_key(|it| Reverse(it.run.tokens.len()));
        for of_size in wanted.chunk_by(|a, b| a.run.tokens.len() == b.run.tokens.len()) {
            for it in of_size {
                if is_free(&self.new, &it.run)
                    && let Some(equal) = by_place.get_mut(&it.place)
                    && let Some(old) =
                        std::iter::from_fn(|| equal.pop_front()).find(|it| is_free(&self.old, it))
                {
                    self.record(&it.run, old, Relation::Kept);
                }
            }
            for it in of_size {
                if is_free(&self.new, &it.run)
                    && let Some(sources) = it.content.and_then(|it| by_content.get_mut(&it))
                    && let Some((old, relation)) = self.take(sources)
                {
                    self.record(&it.run, old, relation);
                }
            }
        }
    }

    fn is_copyable(&self, run: &Run) -> bool {
        let Sides { old, copyable, .. } = &self.files[run.file];
        copyable.iter().any(|it| it.contains_range(range_of(old.bytes_of(&run.tokens))))
    }

    fn take(&self, sources: &mut Sources) -> Option<(Run, Relation)> {
        while let Some(run) = sources.unseen.pop_front() {
            if is_free(&self.old, &run) {
                sources.moved.get_or_insert(run.clone());
                return Some((run, Relation::Moved));
            } else if ends(&self.old, &run) == [Some(Relation::Moved); 2] {
                sources.moved.get_or_insert(run);
            } else if self.is_copyable(&run) {
                sources.copyable.get_or_insert(run);
            }
        }
        Some((sources.moved.as_ref().or(sources.copyable.as_ref())?.clone(), Relation::Copied))
    }

    fn record(&mut self, new: &Run, old: Run, relation: Relation) {
        // Equal hashes do not prove equal text.
        let before = old.tokens.clone().map(|it| self.files[old.file].old.text_of(it));
        if !before.eq(new.tokens.clone().map(|it| self.files[new.file].new.text_of(it))) {
            return;
        }
        self.new[new.file][new.tokens.clone()].fill(Some(relation));
        if relation != Relation::Copied {
            self.old[old.file][old.tokens.clone()].fill(Some(relation));
        }
        self.pairs.push(Pair { new: new.clone(), old, relation });
    }
}

/// Leaves as kept the chain with the most tokens that is in order in the old text too.
fn demote_out_of_order(pairs: &mut [Pair]) {
    // By where a chain ends in the old text: its weight, which rises with the key, and last pair.
    let mut chains = BTreeMap::<usize, (usize, usize)>::new();
    let mut previous = vec![None; pairs.len()];
    for (index, pair) in pairs.iter_mut().enumerate() {
        if pair.relation != Relation::Kept {
            continue;
        }
        pair.relation = Relation::Moved;
        let at = pair.old.tokens.start;
        let best = chains.range(..at).next_back().map(|it| *it.1);
        let weight = best.map_or(0, |it| it.0) + pair.old.tokens.len();
        previous[index] = best.map(|it| it.1);
        while let Some((&lighter, _)) = chains.range(at..).next().filter(|it| it.1.0 <= weight) {
            chains.remove(&lighter);
        }
        chains.insert(at, (weight, index));
    }
    let last = chains.last_key_value().map(|it| it.1.1);
    for index in std::iter::successors(last, |&it| previous[it]) {
        pairs[index].relation = Relation::Kept;
    }
}
