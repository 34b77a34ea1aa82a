//! The Markdown that rustdoc puts together from comments and `#[doc]` attributes, with a way back
//! from each of its bytes to the file.

use ra_ap_syntax::SyntaxKind::*;
use refactor_text::{TextRange, TextSize, range_of, size_of};

use super::attributes::Meta;
use super::cfg::Cfg;
use super::file::RustFile;
use super::tokens::{Group, Token};

/// Text assembled from pieces of another.
#[derive(Debug, Clone, Default)]
pub(super) struct Mapped {
    pub text: String,
    /// Where each piece stands here, and where it starts in the source.
    pieces: Vec<(TextRange, TextSize)>,
}

impl Mapped {
    pub fn whole(text: &str) -> Self {
        let mut mapped = Self::default();
        mapped.push(text, 0.into());
        mapped
    }

    pub fn push(&mut self, piece: &str, from: TextSize) {
        self.pieces.push((TextRange::at(size_of(self.text.len()), TextSize::of(piece)), from));
        self.text.push_str(piece);
    }

    /// Appends part of `other`, with its mapping to the source.
    pub fn push_from(&mut self, other: &Self, part: TextRange) {
        let base = size_of(self.text.len());
        let first = other.pieces.partition_point(|(range, _)| range.end() <= part.start());
        for (range, from) in
            other.pieces[first..].iter().take_while(|(range, _)| range.start() < part.end())
        {
            if let Some(shared) = range.intersect(part) {
                self.pieces
                    .push((shared - part.start() + base, from + (shared.start() - range.start())));
            }
        }
        self.text.push_str(&other.text[part]);
    }

    pub fn extent(&self) -> Option<TextRange> {
        self.pieces
            .iter()
            .map(|(range, from)| TextRange::at(*from, range.len()))
            .reduce(TextRange::cover)
    }

    pub fn source(&self, offset: TextSize) -> Option<TextSize> {
        let (range, from) =
            self.pieces.get(self.pieces.partition_point(|(range, _)| range.end() <= offset))?;
        range.contains(offset).then(|| from + (offset - range.start()))
    }

    /// The stretch of the source from a range's first byte to its last.
    pub fn source_range(&self, range: TextRange) -> Option<TextRange> {
        let start = self.source(range.start())?;
        let end = if range.is_empty() {
            start
        } else {
            self.source(range.end() - TextSize::new(1))? + TextSize::new(1)
        };
        (start <= end).then(|| TextRange::new(start, end))
    }

    pub fn lines(&self, within: TextRange) -> impl Iterator<Item = TextRange> {
        self.text[within].split_inclusive('\n').scan(within.start(), |at, line| {
            let range = TextRange::at(*at, TextSize::of(line));
            *at = range.end();
            Some(range)
        })
    }

    fn unindented(&self) -> Self {
        let all = || self.lines(range_of(0..self.text.len()));
        let indent = |line: TextRange| {
            self.text[line].len() - self.text[line].trim_start_matches([' ', '\t']).len()
        };
        let common =
            all().filter(|&line| !self.text[line].trim().is_empty()).map(indent).min().unwrap_or(0);
        let mut result = Self::default();
        for line in all() {
            result.push_from(
                self,
                TextRange::new(line.start() + size_of(indent(line).min(common)), line.end()),
            );
        }
        result
    }
}

/// The docs of one item.
pub(super) struct DocText {
    pub start: TextSize,
    pub is_inner: bool,
    pub markdown: Mapped,
    /// Files named by `include_str!`, each with the condition of its `cfg_attr`.
    pub includes: Vec<(Cfg, String)>,
    /// The first token after the docs so far and any attributes among them.
    resumes_at: Option<usize>,
    after_conditional_fence: bool,
}

/// Whether a comment is an inner doc comment, and its text, if it is a doc comment at all.
pub(super) fn doc_comment(comment: &str) -> Option<(bool, TextRange)> {
    let is_inner = match comment.get(..3)? {
        "//!" | "/*!" => true,
        "///" if !comment.starts_with("////") => false,
        "/**" if !comment.starts_with("/***") && !comment.starts_with("/**/") => false,
        _ => return None,
    };
    let end = if comment.starts_with("/*") {
        comment.strip_suffix("*/").unwrap_or(comment).len()
    } else {
        comment.len()
    };
    Some((is_inner, range_of(3..end)))
}

enum Piece<'a> {
    Comment(TextRange),
    Attribute(Meta<'a>),
}

impl RustFile {
    pub(super) fn doc_texts(&self) -> Vec<DocText> {
        let comments = self.tokens.comments.iter().filter_map(|&comment| {
            let (is_inner, contents) = doc_comment(&self.text()[comment])?;
            Some((comment, is_inner, Piece::Comment(contents + comment.start())))
        });
        let brackets = self
            .all_tokens()
            .filter(|token| token.kind() == L_BRACK && matches!(token.group(), Group::Attribute));
        let attributes = brackets.flat_map(|open| {
            let bang = open.previous_if(BANG);
            let range =
                bang.unwrap_or(open).previous().unwrap_or(open).range().cover(open.tree_range());
            let docs = Meta::all_in(open)
                .into_iter()
                .filter(|meta| meta.name() == "doc" && !meta.value().is_empty());
            docs.map(move |meta| (range, bang.is_some(), Piece::Attribute(meta)))
        });
        let mut pieces: Vec<_> = comments.chain(attributes).collect();
        pieces.sort_by_key(|(range, ..)| range.start());
        let mut texts: Vec<DocText> = Vec::new();
        for (range, is_inner, piece) in pieces {
            let resumes_at =
                self.token_from(range.start()).map(|token| past_attributes(token).index);
            if !texts
                .last()
                .is_some_and(|last| last.is_inner == is_inner && last.resumes_at == resumes_at)
            {
                let (markdown, includes) = Default::default();
                texts.push(DocText {
                    start: range.start(),
                    is_inner,
                    markdown,
                    includes,
                    resumes_at,
                    after_conditional_fence: false,
                });
            }
            let Some(text) = texts.last_mut() else { continue };
            match piece {
                Piece::Comment(contents) => self.push_comment(text, contents),
                Piece::Attribute(meta) => push_attribute(text, &meta),
            }
        }
        texts
            .into_iter()
            .map(|text| DocText { markdown: text.markdown.unindented(), ..text })
            .collect()
    }

    fn push_comment(&self, docs: &mut DocText, contents: TextRange) {
        let text = &self.text()[contents];
        let starred = text
            .lines()
            .skip(1)
            .all(|line| line.trim().is_empty() || line.trim_start().starts_with('*'));
        let mut at = contents.start();
        for (index, line) in text.split_inclusive('\n').enumerate() {
            let kept = if starred && index > 0 {
                line.trim_start_matches([' ', '\t']).strip_prefix('*').unwrap_or(line)
            } else {
                line
            };
            docs.markdown
                .push(kept.trim_end_matches(['\r', '\n']), at + size_of(line.len() - kept.len()));
            docs.markdown.text.push('\n');
            at += TextSize::of(line);
        }
        if text.is_empty() {
            docs.markdown.text.push('\n');
        }
        docs.after_conditional_fence = false;
    }
}

fn past_attributes(mut token: Token) -> Token {
    while let Some(open) = Some(token)
        .filter(|it| it.kind() == POUND)
        .and_then(|it| it.next_if(BANG).unwrap_or(it).next_if(L_BRACK))
    {
        match open.tree_end().next() {
            Some(next) => token = next,
            None => return open.tree_end(),
        }
    }
    token
}

fn push_attribute(docs: &mut DocText, meta: &Meta) {
    let value = meta.value();
    // Two `cfg_attr`s often open one code block, with and without `ignore`.
    let is_conditional_fence = meta.condition != Cfg::TRUE
        && value[0].string().is_some_and(|it| it.trim().starts_with("```"));
    if std::mem::replace(&mut docs.after_conditional_fence, is_conditional_fence)
        && is_conditional_fence
    {
        return;
    }
    // Comments usually have one space after their marker, which rustdoc allows for.
    docs.markdown.text.push(' ');
    push_expression(docs, value, &meta.condition);
    docs.markdown.text.push('\n');
}

fn push_expression(docs: &mut DocText, expression: &[Token], condition: &Cfg) {
    match expression {
        [string] if string.kind() == STRING => push_string(&mut docs.markdown, *string),
        [.., name, _, open] if name.text() == "concat" => {
            open.list().iter().for_each(|part| push_expression(docs, part, condition))
        }
        [.., name, _, open] if name.text() == "include_str" => {
            let path: String = open.inside().filter_map(Token::string).collect();
            docs.includes.push((condition.clone(), path));
        }
        _ => docs.markdown.text.push_str("__"),
    }
}

fn push_string(markdown: &mut Mapped, string: Token) {
    let (Some(contents), Some(text)) = (string.string_contents(), string.string()) else { return };
    if string.text().starts_with('r') {
        return markdown.push(text, contents.start());
    }
    let text = text.replace("\r\n", "\n ");
    ra_ap_syntax::unescape::unescape_str(&text, |range, unescaped| match unescaped {
        Ok(_) if !text[range.clone()].starts_with('\\') => {
            markdown.push(&text[range.clone()], contents.start() + size_of(range.start))
        }
        Ok(c) => markdown.text.push(c),
        Err(_) => {}
    });
}
