//! The parts of documentation that are code: examples and intra-doc links.

use pulldown_cmark::{BrokenLink, CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use ra_ap_syntax::Edition;
use ra_ap_syntax::SyntaxKind::*;
use refactor_text::{Edit, TextRange, TextSize, is_word_char, range_of, size_of, whole_words};

use super::cfg::Cfg;
use super::doc_text::Mapped;
use super::file::RustFile;
use super::tokens::{Group, Token};

/// The examples and links of some documentation.
#[derive(Debug, Clone, Default)]
pub struct Docs {
    /// Where the docs start, in the Rust file that holds or includes them.
    pub start: TextSize,
    pub is_inner: bool,
    pub examples: Vec<DocExample>,
    pub links: Vec<DocLink>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IncludedDoc {
    pub start: TextSize,
    pub is_inner: bool,
    pub path: String,
    pub condition: Cfg,
}

/// A code block that rustdoc takes for Rust, with its hidden lines shown.
#[derive(Debug, Clone)]
pub struct DocExample {
    code: Mapped,
    /// False for `ignore` and `compile_fail`.
    pub must_compile: bool,
    pub edition: Option<Edition>,
}

/// The path that a link points to.
#[derive(Debug, Clone)]
pub struct DocLink {
    path: Mapped,
    /// What a `fn@` before the path, or a `()` or `!` after it, says that it names.
    pub disambiguator: Option<String>,
}

impl DocExample {
    pub fn code(&self) -> &str {
        &self.code.text
    }

    /// Where the whole example stands in the file.
    pub fn range(&self) -> Option<TextRange> {
        self.code.extent()
    }

    /// Where a range of the code stands in the file.
    pub fn in_file(&self, range: TextRange) -> Option<TextRange> {
        self.code.source_range(range)
    }

    /// Like `in_file`, but whitespace at either end also covers line prefixes such as `///`.
    pub fn stretch_in_file(&self, range: TextRange) -> Option<TextRange> {
        let place = |offset: TextSize| {
            let before = self.code()[..offset.into()].chars().next_back();
            let is_after_text = before.is_some_and(|it| !it.is_whitespace());
            match offset.checked_sub(1.into()).filter(|_| is_after_text) {
                Some(last) => Some(self.code.source(last)? + TextSize::new(1)),
                None => self.code.source(offset),
            }
        };
        let (start, end) = (place(range.start())?, place(range.end())?);
        (start <= end).then(|| TextRange::new(start, end))
    }
}

impl DocLink {
    /// Each segment named `name`: its range in the file, the segments before it, and whether it is the last.
    pub fn segments_named<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (TextRange, Vec<String>, bool)> + 'a {
        let path = &self.path.text;
        whole_words(path, name).filter_map(move |word| {
            let before =
                path[..word.start().into()].split("::").filter(|it| !it.is_empty() && *it != "r#");
            let is_last = usize::from(word.end()) == path.len();
            Some((self.path.source_range(word)?, before.map(str::to_owned).collect(), is_last))
        })
    }
}

impl Docs {
    /// The docs in a Markdown file that `included` names.
    pub fn included(markdown: &str, included: &IncludedDoc) -> Self {
        let body = markdown.trim_start_matches(refactor_text::BOM);
        let mut mapped = Mapped::default();
        mapped.push_from(
            &Mapped::whole(markdown),
            range_of(markdown.len() - body.len()..markdown.len()),
        );
        Self::read(&mapped, included.start, included.is_inner)
    }

    fn read(markdown: &Mapped, start: TextSize, is_inner: bool) -> Self {
        let mut docs = Self { start, is_inner, ..Self::default() };
        let as_link = |link: BrokenLink<'_>| Some((link.reference.to_string().into(), "".into()));
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS;
        let events = Parser::new_with_broken_link_callback(&markdown.text, options, Some(as_link))
            .into_offset_iter();
        let definitions = events.reference_definitions().iter();
        let mut targets: Vec<_> =
            definitions.map(|(_, it)| (it.dest.to_string(), it.span.clone())).collect();
        let mut example = None;
        for (event, range) in events {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => example = example_for(""),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    example = example_for(&info)
                }
                Event::End(TagEnd::CodeBlock) => docs.examples.extend(example.take()),
                Event::Text(_) => example
                    .iter_mut()
                    .for_each(|it| push_code(&mut it.code, markdown, range_of(range.clone()))),
                Event::Start(Tag::Link {
                    link_type:
                        LinkType::Inline
                        | LinkType::ShortcutUnknown
                        | LinkType::ReferenceUnknown
                        | LinkType::CollapsedUnknown,
                    dest_url,
                    ..
                }) => targets.push((dest_url.to_string(), range)),
                _ => {}
            }
        }
        docs.links = targets
            .into_iter()
            .filter_map(|(target, span)| link(markdown, &target, span))
            .collect();
        docs
    }
}

/// An empty example, unless the block's info string says that it is not Rust.
fn example_for(info: &str) -> Option<DocExample> {
    let words: Vec<_> = info
        .split([',', ' ', '\t'])
        .filter(|word| !word.is_empty() && !word.starts_with('{'))
        .collect();
    let is_attribute = |word: &&str| {
        ["should_panic", "no_run", "compile_fail", "test_harness", "standalone_crate"]
            .contains(word)
            || word.starts_with("ignore")
            || word.starts_with("edition")
    };
    let is_rust = words.contains(&"rust") || words.first().is_none_or(is_attribute);
    (is_rust && !words.contains(&"custom")).then(|| DocExample {
        code: Mapped::default(),
        must_compile: !words.iter().any(|word| matches!(*word, "ignore" | "compile_fail")),
        edition: words.iter().find_map(|word| word.strip_prefix("edition")?.parse().ok()),
    })
}

fn push_code(code: &mut Mapped, markdown: &Mapped, lines: TextRange) {
    for line in markdown.lines(lines) {
        let text = &markdown.text[line];
        let indent = text.len() - text.trim_start().len();
        let starts_line = code.text.is_empty() || code.text.ends_with('\n');
        let hidden = text[indent..].strip_prefix('#').filter(|_| starts_line);
        let has_marker = hidden
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', ' ', '\t', '\r', '\n']));
        let skipped = if has_marker { indent + 1 } else { 0 };
        code.push_from(markdown, TextRange::new(line.start() + size_of(skipped), line.end()));
    }
}

fn link(markdown: &Mapped, target: &str, span: std::ops::Range<usize>) -> Option<DocLink> {
    let bare = target.trim_matches('`').split('#').next()?.trim_matches('`');
    let (prefix, rest) =
        bare.split_once('@').map_or((None, bare), |(prefix, rest)| (Some(prefix), rest));
    let written =
        rest.trim_end_matches(['(', ')', '!', '[', ']', '{', '}']).trim_start_matches('&');
    let suffix = [("!", "macro"), ("()", "fn")]
        .into_iter()
        .find(|(mark, _)| rest.contains(mark))
        .map(|(_, kind)| kind);
    let start = span.start + markdown.text[span].rfind(written).filter(|_| !written.is_empty())?;
    let (mut path, mut generics) = (Mapped::default(), 0_usize);
    for (at, c) in written.char_indices() {
        match c {
            '<' => generics += 1,
            '>' => generics = generics.checked_sub(1)?,
            _ if generics > 0 => {}
            _ if is_word_char(c) || c == ':' => {
                path.push_from(markdown, range_of(start + at..start + at + c.len_utf8()))
            }
            _ => return None,
        }
    }
    Some(DocLink { path, disambiguator: prefix.or(suffix).map(str::to_owned) })
}

impl RustFile {
    /// The docs that hold `word`, or all of them if it is empty.
    pub fn docs_with(&self, word: &str) -> Vec<Docs> {
        let texts = self.doc_texts().into_iter().filter(|text| text.markdown.text.contains(word));
        texts.map(|text| Docs::read(&text.markdown, text.start, text.is_inner)).collect()
    }

    /// The files whose text this one makes into docs.
    pub fn included_docs(&self) -> Vec<IncludedDoc> {
        let by_attribute = self.doc_texts().into_iter().flat_map(|text| {
            let (start, is_inner) = (text.start, text.is_inner);
            text.includes.into_iter().map(move |(condition, path)| IncludedDoc {
                start,
                is_inner,
                path,
                condition,
            })
        });
        let by_macro = self.all_tokens().filter(|token| token.is_open()).filter_map(|open| {
            let Group::MacroArguments { name } = open.group() else { return None };
            let path = match name.text() {
                "doctest" => open.next()?.string()?,
                _ => open
                    .children()
                    .find(|it| it.text() == "include_str" && name.text().contains("doc"))?
                    .next()?
                    .next()?
                    .next()?
                    .string()?,
            };
            let start = self.outermost_macro_call(name.start())?.range.start();
            Some(IncludedDoc {
                start,
                is_inner: false,
                path: path.to_owned(),
                condition: Cfg::TRUE,
            })
        });
        by_attribute.chain(by_macro).collect()
    }

    /// For a program of its own, such as a doc example: whether it has a `main`, and the edits that
    /// let it stand in a module. `None` if its brackets do not match.
    pub fn as_program(&self, crate_name: &str) -> Option<(bool, Vec<Edit>)> {
        let top = || std::iter::successors(self.all_tokens().next(), |token| token.next_sibling());
        let has_main =
            top().any(|token| token.text() == "main" && token.previous_if(FN_KW).is_some());
        let root_only = |token: Token| match token.kind() {
            POUND => Some(Edit::delete(
                token.range().cover(token.next_if(BANG)?.next_if(L_BRACK)?.tree_range()),
            )),
            EXTERN_KW => {
                let name =
                    token.next_if(CRATE_KW)?.next().filter(|name| name.text() == crate_name)?;
                let attribute = token
                    .previous_if(R_BRACK)
                    .and_then(|close| close.partner()?.previous_if(POUND));
                let start = attribute.unwrap_or(token).start();
                Some(match name.next_if(SEMICOLON) {
                    Some(end) => Edit::delete(TextRange::new(start, end.range().end())),
                    None => Edit::replace(TextRange::new(start, name.start()), "use "),
                })
            }
            _ => None,
        };
        self.tokens.balanced.then(|| (has_main, top().filter_map(root_only).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with each `x` that is in an example as `E`, and in a link as `L`.
    fn marked(text: &str) -> String {
        let mut marked = text.to_owned();
        let mut mark = |range: TextRange, with| {
            marked.replace_range(std::ops::Range::<usize>::from(range), with)
        };
        for docs in RustFile::fixture(text).docs_with("x") {
            for example in &docs.examples {
                whole_words(example.code(), "x")
                    .for_each(|word| mark(example.in_file(word).unwrap(), "E"));
            }
            docs.links
                .iter()
                .flat_map(|link| link.segments_named("x"))
                .for_each(|(range, ..)| mark(range, "L"));
        }
        marked
    }

    #[test]
    fn examples_and_links_are_told_from_prose() {
        for expected in [
            "/// x [`L`] [x](a::L) [`L::L()`] [x](x.html) [`k`]\r\n///\r\n/// [`k`]: fn@L\r\nfn f() {}",
            "/// ```\n/// # use E;\n#[inline]\n/// E();\n/// ```\n/// ```text\n/// x\n/// ```\n///\n///     E\nfn f() {}",
            "/**\n * x\n * ```no_run\n * E\n * ```\n */\nfn f() {}",
            "#[doc = \"```\\n\"]\n#[doc = concat!(\"E(\", stringify!(a), \");\")]\n/// ```\n/// x\nfn f() {}",
            "#[cfg_attr(a, doc = \"```ignore\")]\n#[cfg_attr(not(a), doc = \"```\")]\n/// E\n/// ```\nfn f() {}",
            "macro_rules! m { () => {\n/// ```\n/// E\n/// ```\nfn f() {} } }\n//// [x]",
        ] {
            assert_eq!(marked(&expected.replace(['E', 'L'], "x")), expected);
        }
    }
}
