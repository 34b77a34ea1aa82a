//! Writes a template in the place of each match.
//!
//! Where the template has the pattern's tokens, the match keeps its own line breaks and comments.

use std::collections::BTreeMap;

use refactor_text::{
    Edit, Piece, Rewrite, TextRange, TextSize, indentation, line_ending, line_start, removals,
    size_of,
};

use super::brackets::{self, Part};
use super::snippet::{Hole, Reading, Snippet, Sort, Token};
use super::tree::{Id, Tree};
use super::{Match, Pattern, PatternError, ReplaceError, Search};
use crate::Language;

/// A template that repeats a hole doubles each match in it, at each level.
const MOST_COPIES: usize = 256;

pub struct Template {
    snippet: Snippet,
    /// In order, with the holes that are only part of a token, as in `"$A"` or `get_$A`.
    tokens: Vec<Token>,
    /// For each hole, the pattern's hole of that name.
    sources: Vec<Option<usize>>,
    /// For each reading of the pattern, the token there that each of `tokens` stands for.
    counterparts: Vec<Vec<Option<usize>>>,
}

/// One match that is replaced.
#[derive(Debug, Clone)]
pub struct Substitution {
    pub range: TextRange,
    /// What its holes stand for, in order.
    pub operands: Vec<TextRange>,
}

pub struct Replacement {
    pub rewrites: Vec<Rewrite>,
    /// In order, with each before those in it.
    pub substitutions: Vec<Substitution>,
}

impl Template {
    pub fn parse(pattern: &Pattern, text: &str) -> Result<Self, PatternError> {
        let snippet = Snippet::parse(pattern.language, text)?;
        let source = |hole: &Hole| {
            pattern.snippet.holes.iter().position(|it| it.name.is_some() && it.name == hole.name)
        };
        let sources: Vec<_> = snippet.holes.iter().map(source).collect();
        let mut tokens = snippet.readings[0].tokens();
        tokens.retain(|it| !it.range.is_empty());
        let unbound = tokens.iter().find(|it| it.hole.is_some_and(|it| sources[it].is_none()));
        let is_quoted =
            |it: &&Token| snippet.text[..it.range.start().into()].ends_with(['"', '\'']);
        if let Some(token) =
            unbound.filter(|it| pattern.language != Language::Shell && !is_quoted(it))
        {
            return Err(PatternError::Unbound(token.key.0.clone()));
        }
        let counterparts = pattern.readings.iter().map(|it| aligned(&it.2, &tokens)).collect();
        Ok(Self { snippet, tokens, sources, counterparts })
    }

    pub(super) fn can_stand_as(&self, sort: Sort) -> bool {
        // `Some(x)` can be matched against, and `make(x)` cannot.
        let calls_a_function = |Reading { tree, .. }: &Reading| {
            let mut calls =
                (0..tree.nodes.len()).filter(|it| tree.kind(*it) == "tuple_struct_pattern");
            calls.any(|it| {
                let name = tree.text_of(tree.children(it)[0]).rsplit("::").next();
                name.is_some_and(|it| it.starts_with(char::is_lowercase))
            })
        };
        self.snippet.readings.iter().any(|it| it.sort == sort && !calls_a_function(it))
    }

    /// Whether nothing could bind to a hole from either side.
    fn is_delimited(&self, hole: TextRange) -> bool {
        let text = &self.snippet.text;
        text[..hole.start().into()].trim_end().ends_with(['(', '[', ','])
            && text[hole.end().into()..].trim_start().starts_with([')', ']', ','])
    }
}

/// For each of `new`, its place in `old` along a longest common subsequence.
fn aligned(old: &[Token], new: &[Token]) -> Vec<Option<usize>> {
    let mut lengths = vec![vec![0_u16; new.len() + 1]; old.len() + 1];
    for (i, j) in (0..old.len()).rev().flat_map(|i| (0..new.len()).rev().map(move |j| (i, j))) {
        lengths[i][j] = match old[i].key == new[j].key {
            true => lengths[i + 1][j + 1] + 1,
            false => lengths[i + 1][j].max(lengths[i][j + 1]),
        };
    }
    let (mut found, mut i, mut j) = (vec![None; new.len()], 0, 0);
    while i < old.len() && j < new.len() {
        match () {
            () if old[i].key == new[j].key => (found[j], i, j) = (Some(i), i + 1, j + 1),
            () if lengths[i + 1][j] >= lengths[i][j + 1] => i += 1,
            () => j += 1,
        }
    }
    found
}

/// The rewrites of one text, as they are made.
struct Writer<'a> {
    tree: &'a Tree,
    pattern: &'a Pattern,
    template: &'a Template,
    rewrites: Vec<Rewrite>,
    parts: Vec<Part>,
    /// The new indentation of some lines, by their starts.
    indents: BTreeMap<TextSize, String>,
    /// The comments that have no place in a template, by the start of the line that they go above.
    comments: BTreeMap<TextSize, Vec<TextRange>>,
    removed: Vec<TextRange>,
}

/// A match that is being replaced, as far as those in it need to know.
struct Outer {
    range: TextRange,
    node: Id,
    /// What the template reuses, and how often.
    reused: Vec<(TextRange, usize)>,
}

impl Search<'_> {
    /// Of two matches that overlap, the inner one is replaced only if it lies in a hole that stays.
    pub fn replace(&self, template: &Template) -> Result<Replacement, ReplaceError> {
        let (tree, pattern) = (self.searched.tree(), self.pattern);
        let (rewrites, parts, indents, comments, removed) = Default::default();
        let mut writer =
            Writer { tree, pattern, template, rewrites, parts, indents, comments, removed };
        let (mut around, mut substitutions) = (Vec::<Outer>::new(), Vec::new());
        for found in &self.matches {
            around.truncate(around.partition_point(|it| it.range.contains_range(found.range)));
            let holder =
                |it: &Outer| it.reused.iter().find(|it| it.0.contains_range(found.range)).copied();
            let Some((_, copies)) = around.last().map_or(Some((found.range, 1)), holder) else {
                continue;
            };
            if copies > MOST_COPIES {
                return Err(ReplaceError::Copies(around[0].range));
            }
            let outermost = around.first().map_or(found.node, |it| it.node);
            let reused = writer.write(found, around.len(), outermost);
            let times = |own: &TextRange| copies * reused.iter().filter(|it| *it == own).count();
            let reused = reused.iter().map(|it| (*it, times(it))).collect();
            around.push(Outer { range: found.range, node: found.node, reused });
            let tokens = pattern.readings[found.reading].2.iter().zip(&found.tokens);
            let operands = tokens.filter_map(|(token, range)| token.hole.and(*range)).collect();
            substitutions.push(Substitution { range: found.range, operands });
        }
        let parts = std::mem::take(&mut writer.parts);
        Ok(Replacement { rewrites: brackets::add(tree, writer.finish(), &parts)?, substitutions })
    }
}

impl Writer<'_> {
    fn indent(&self, offset: TextSize) -> String {
        let known = self.indents.get(&line_start(&self.tree.text, offset));
        known.map_or(indentation(&self.tree.text, offset), |it| it).to_owned()
    }

    fn starts_its_line(&self, offset: TextSize) -> bool {
        let text = &self.tree.text;
        line_start(text, offset) + TextSize::of(indentation(text, offset)) == offset
    }

    /// Marks `pieces` as a part that must be read as one.
    fn part(&mut self, part: Part, pieces: Vec<Piece>) -> Vec<Piece> {
        self.parts.push(part);
        brackets::marked(self.parts.len() - 1, pieces)
    }

    /// Gives the text that the holes reuse.
    fn write(&mut self, found: &Match, depth: usize, outermost: Id) -> Vec<TextRange> {
        let (tree, template) = (self.tree, self.template);
        let text = &template.snippet.text;
        if text.is_empty() {
            let statement =
                tree.parent(found.node).filter(|it| tree.kind(*it) == "expression_statement");
            self.removed.push(statement.map_or(found.range, |it| tree.range(it)));
            return Vec::new();
        }
        let (old, counterparts) =
            (&self.pattern.readings[found.reading].2, &template.counterparts[found.reading]);
        let (mut pieces, mut reused) = (Vec::new(), Vec::new());
        // The last token that was written, its counterpart, and the template's text since then.
        let (mut done, mut previous, mut gap) = (TextSize::new(0), None::<usize>, None::<String>);
        for (token, counterpart) in template.tokens.iter().zip(counterparts) {
            let own = &text[TextRange::new(done, token.range.start())];
            // Beside a hole that holds nothing, one of the two commas is too many.
            let between = gap.take().map_or(own.to_owned(), |first| match own.contains(',') {
                true => first,
                false if first.contains(',') => own.to_owned(),
                false => {
                    if first.len() < own.len() {
                        first
                    } else {
                        own.to_owned()
                    }
                }
            });
            done = token.range.end();
            let source = token.hole.and_then(|it| template.sources[it]);
            if source.is_some_and(|it| found.holes[it].is_empty()) {
                gap = Some(between);
                continue;
            }
            let kept = previous.zip(*counterpart).and_then(|(first, second)| {
                let is_next = found.tokens[first + 1..second].iter().all(Option::is_none);
                let written = &self.pattern.snippet.text
                    [TextRange::new(old[first].range.end(), old[second].range.start())];
                let is_alike = first + 1 < second
                    || written.trim() == between.trim()
                        && (written == between
                            || !written.contains('\n') && !between.contains('\n'));
                let range =
                    TextRange::new(found.tokens[first]?.end(), found.tokens[second]?.start());
                (is_next && is_alike && written.contains(',') == between.contains(','))
                    .then_some(range)
            });
            pieces.push(kept.map_or_else(|| self.laid_out(&between, found), Piece::Source));
            previous = *counterpart;
            match source {
                Some(source) => {
                    pieces.extend(self.fill(found, token.range, source, depth, &mut reused))
                }
                None => pieces.extend(self.literal(found, token.range, &mut reused)),
            }
        }
        pieces.push(self.laid_out(&text[done.into()..], found));
        self.keep_comments(found, &pieces, outermost);
        let reading = &template.snippet.readings[0];
        let is_bare = template.tokens.first().is_some_and(|it| it.range.start() == 0.into())
            && text[done.into()..].trim_end_matches(';').is_empty();
        if is_bare {
            let root = reading.root().map(|it| (&reading.tree, it));
            pieces = self.part(Part::new(found.range, 2 * depth, root), pieces);
        }
        self.rewrites.push(Rewrite { range: self.replaced_range(found), pieces });
        reused
    }

    /// With the parentheses that only the old text needed, and without a `;` that nobody spoke of.
    fn replaced_range(&self, found: &Match) -> TextRange {
        let (tree, reading) = (self.tree, &self.template.snippet.readings[0]);
        let texts = [&self.pattern.snippet.text, &self.template.snippet.text];
        let last = found.tokens.iter().flatten().last().map_or(found.range.end(), |it| it.end());
        if tree.text[found.range].ends_with(';') && texts.iter().all(|it| !it.ends_with(';')) {
            return TextRange::new(found.range.start(), last);
        }
        let is_idle = |id: &Id| {
            let user = tree.parent(*id).map_or("", |it| tree.kind(it));
            tree.kind(*id) == "parenthesized_expression"
                && tree.range(*id).len() == found.range.len() + TextSize::of("()")
                && brackets::is_compound(tree.kind(found.node))
                && reading.root().is_some_and(|it| !brackets::is_compound(reading.tree.kind(it)))
                && (user.ends_with("_expression")
                    || user.ends_with("_operator")
                    || user == "attribute")
                && user != "switch_expression"
        };
        tree.parent(found.node).filter(is_idle).map_or(found.range, |it| tree.range(it))
    }

    /// The template's own text, with the line ends and the indentation of the match.
    fn laid_out(&self, text: &str, found: &Match) -> Piece {
        if !text.contains('\n') {
            return text.into();
        }
        let (newline, indent) = (line_ending(&self.tree.text), self.indent(found.range.start()));
        let lines: Vec<_> = text.split('\n').collect();
        let line = |(index, line): (usize, &&str)| match index {
            0 => (*line).to_owned(),
            _ if line.is_empty() && index + 1 < lines.len() => newline.to_owned(),
            _ => format!("{newline}{indent}{line}"),
        };
        Piece::Text(lines.iter().enumerate().map(line).collect())
    }

    /// A token of the template. A string or a name may have holes in it.
    fn literal(&self, found: &Match, token: TextRange, reused: &mut Vec<TextRange>) -> Vec<Piece> {
        let Template { snippet: Snippet { text, holes, .. }, sources, .. } = self.template;
        let (mut pieces, mut done) = (Vec::new(), token.start());
        let plain =
            |range: TextRange| Piece::Text(text[range].replace('\n', line_ending(&self.tree.text)));
        for (hole, source) in
            holes.iter().zip(sources).filter(|it| token.contains_range(it.0.range))
        {
            let Some(nodes) = source.map(|it| &found.holes[it]) else { continue };
            let range = nodes.iter().map(|it| self.tree.range(*it)).reduce(TextRange::cover);
            pieces.push(plain(TextRange::new(done, hole.range.start())));
            pieces.extend(range.map(Piece::Source));
            reused.extend(range);
            done = hole.range.end();
        }
        pieces.push(plain(TextRange::new(done, token.end())));
        pieces
    }

    fn fill(
        &mut self,
        found: &Match,
        hole: TextRange,
        source: usize,
        depth: usize,
        reused: &mut Vec<TextRange>,
    ) -> Vec<Piece> {
        let (tree, template, nodes) = (self.tree, self.template, &found.holes[source]);
        let mut range = tree.range(nodes[0]).cover(tree.range(nodes[nodes.len() - 1]));
        let mut node = (nodes.len() == 1).then(|| tree.covering(range));
        if let Some(id) = node.filter(|it| tree.kind(*it) == "parenthesized_expression")
            && let [_, inner, _] = tree.children(id)
            && tree.range(*inner).len() + TextSize::of("()") == range.len()
            && template.is_delimited(hole)
            && tree.parent(id).is_some_and(|it| !tree.kind(it).contains("argument"))
        {
            (node, range) = (Some(tree.covering(tree.range(*inner))), tree.range(*inner));
        }
        let text = &template.snippet.text;
        let own = indentation(text, hole.start());
        if hole.start() > 0.into()
            && line_start(text, hole.start()) + TextSize::of(own) == hole.start()
        {
            self.shift_lines(range, self.indent(found.range.start()) + own);
        }
        reused.push(range);
        let pieces = vec![Piece::Source(range)];
        match text[..hole.start().into()].ends_with(['"', '\'', '`']) {
            true => pieces,
            false => self.part(Part::new(range, 2 * depth + 1, node.map(|it| (tree, it))), pieces),
        }
    }

    /// Moves the later lines of `range` along with its first, which gets the indentation `new`.
    fn shift_lines(&mut self, range: TextRange, new: String) {
        let old = self.indent(range.start());
        let breaks = self.tree.text[range].match_indices('\n').filter(|_| old != new);
        for start in breaks.map(|(at, _)| range.start() + size_of(at + 1)) {
            let is_blank = self.tree.text[start.into()..].starts_with(['\r', '\n']);
            if let Some(rest) = self.indent(start).strip_prefix(&old)
                && !is_blank
                && !self.tree.is_in_a_token(start)
            {
                self.indents.insert(start, format!("{new}{rest}"));
            }
        }
    }

    /// A comment between tokens that are gone goes above the statement.
    fn keep_comments(&mut self, found: &Match, pieces: &[Piece], outermost: Id) {
        let tree = self.tree;
        let first = tree.comments.partition_point(|it| it.start() < found.range.start());
        let inside = tree.comments[first..].iter().take_while(|it| it.start() < found.range.end());
        let kept =
            pieces.iter().filter_map(|it| if let Piece::Source(it) = it { Some(it) } else { None });
        let kept: Vec<_> = kept.chain(found.tokens.iter().flatten()).collect();
        let lost: Vec<_> =
            inside.filter(|own| !kept.iter().any(|it| it.contains_range(**own))).collect();
        let can_hold = |id: &Id| {
            self.starts_its_line(tree.range(*id).start())
                && tree.parent(*id).is_none_or(|it| !tree.kind(it).starts_with("jsx"))
                && tree.ancestors(*id).all(|it| !tree.kind(it).contains("string"))
        };
        if !lost.is_empty() {
            let holder = tree.ancestors(outermost).find(can_hold).unwrap_or_default();
            self.comments.entry(tree.range(holder).start()).or_default().extend(lost);
        }
    }

    fn finish(self) -> Vec<Rewrite> {
        let (text, mut edits) = (&self.tree.text, Vec::new());
        for (at, comments) in &self.comments {
            let end = format!("{}{}", line_ending(text), self.indent(*at));
            let lines = comments.iter().map(|it| format!("{}{end}", text[*it].trim_end()));
            edits.push(Edit::insert(*at, lines.collect::<String>()));
        }
        for (start, new) in &self.indents {
            edits.push(Edit::replace(
                TextRange::at(*start, TextSize::of(indentation(text, *start))),
                new,
            ));
        }
        edits.extend(self.removals());
        self.rewrites.into_iter().chain(edits.into_iter().map(Rewrite::from)).collect()
    }

    /// A statement that must be there leaves one that does nothing.
    fn removals(&self) -> Vec<Edit> {
        let (tree, mut edits, mut ranges) = (self.tree, Vec::new(), Vec::new());
        let is_removed = |id: &Id| {
            self.removed
                .binary_search_by_key(&tree.range(*id).start(), |it| it.start())
                .is_ok_and(|it| self.removed[it] == tree.range(*id))
        };
        for range in &self.removed {
            let own =
                tree.ancestors(tree.covering(*range)).take_while(|it| tree.range(*it) == *range);
            let own = own.take_while(|it| *it != 0 && tree.kind(*it) != "block").last();
            let (siblings, kind) = own
                .and_then(|it| tree.parent(it))
                .map_or((&[][..], ""), |it| (tree.children(it), tree.kind(it)));
            let is_emptied = siblings.first().copied() == own && siblings.iter().all(is_removed);
            let is_a_body = ["if", "else", "for", "while", "do"]
                .iter()
                .any(|it| kind.split('_').any(|word| word == *it));
            match tree.language {
                Language::Python if kind == "block" && is_emptied => {
                    edits.push(Edit::replace(*range, "pass"))
                }
                Language::Python | Language::Shell => ranges.push(*range),
                _ if is_a_body => edits.push(Edit::replace(*range, "{}")),
                _ => ranges.push(*range),
            }
        }
        edits.into_iter().chain(removals(&tree.text, ranges)).collect()
    }
}
