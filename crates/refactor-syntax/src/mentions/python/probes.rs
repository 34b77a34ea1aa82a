//! Spells out as code what Python runs or looks up from a string, so that a server can resolve it.
//!
//! ```text
//! patch("shop.tax.rate")    ->    from shop.tax import rate
//! getattr(book, "title")    ->    getattr((book).title and "title", ..)
//! ```

use refactor_text::{Edit, TextSize, is_word_char, size_of, whole_words};
use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;

use super::imports::Imports;
use super::{is_dotted, last_name, looked_up};

/// Text to insert, in which some words mean what the file's own do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Probe {
    pub edit: Edit,
    /// Where a word is in the file, and where it is in the new text. A word may have several.
    pub asked: Vec<(TextSize, TextSize)>,
}

/// How to learn what the words of one name mean, where the server alone cannot tell.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Probes {
    /// In order.
    pub probes: Vec<Probe>,
    /// The words that come from an absolute import, each with its top-level package.
    pub packages: Vec<(TextSize, String)>,
    /// The same for the end of a longer path. That may lead to a value which passes lookups on to an
    /// object or to a module's variables, as a library's settings do.
    pub paths: Vec<(TextSize, String)>,
}

pub(in crate::mentions) fn probes(text: &str, name: &str) -> Probes {
    let parsed = crate::python::parse(text);
    let end = Probe { edit: Edit::insert(TextSize::of(text), "\n"), asked: Vec::new() };
    let imports = Imports::of(parsed.suite());
    let mut writer = Writer { text, name, imports, found: Probes::default(), end };
    writer.visit_body(parsed.suite());
    for token in parsed.tokens().iter().filter(|it| it.kind() == TokenKind::String) {
        writer.doctest(token.start().into(), &text[token.range()]);
    }
    let Writer { mut found, end, .. } = writer;
    found.probes.sort_by_key(|it| it.edit.range.start());
    found.probes.extend(Some(end).filter(|it| !it.asked.is_empty()));
    found
}

struct Writer<'a> {
    text: &'a str,
    name: &'a str,
    imports: Imports<'a>,
    found: Probes,
    /// Functions for the end of the file, where they see all that the module declares.
    end: Probe,
}

impl Writer<'_> {
    /// Adds a function that ends with the name.
    fn ask(&mut self, word: usize, lead: &str) {
        let new = &mut self.end.edit.new;
        *new += &format!("def _probe():\n    {lead}");
        self.end.asked.push((size_of(word), TextSize::of(&*new)));
        *new += &format!("{}\n", self.name);
    }

    fn note_package(&mut self, word: usize, path: &str) {
        let top = path.split('.').next().filter(|it| !it.is_empty());
        self.found.packages.extend(top.map(|it| (size_of(word), it.to_owned())));
    }

    /// `owner` is a module, or a class in one.
    fn ask_by_path(&mut self, word: usize, owner: &str) {
        self.ask(word, &format!("from {owner} import "));
        let class = owner.rsplit_once('.').filter(|it| !it.0.is_empty() && !it.1.is_empty());
        if let Some((module, class)) = class {
            self.ask(word, &format!("from {module} import {class}\n    {class}."));
        }
    }

    fn note_module(&mut self, word: usize, owner: &str) {
        match owner.split_once('.') {
            None => self.note_package(word, owner),
            Some(("", _)) => {}
            Some((top, _)) => self.found.paths.push((size_of(word), top.to_owned())),
        }
    }

    /// Where the name stands in a string literal.
    fn words_in(&self, string: &Expr) -> Vec<usize> {
        let words = whole_words(&self.text[string.range()], self.name);
        words.map(|it| usize::from(string.start()) + usize::from(it.start())).collect()
    }

    /// The paths that lead up to the name, in a string that is a dotted path.
    fn paths_in(&self, string: &Expr) -> Vec<(usize, String)> {
        if !string.as_string_literal_expr().is_some_and(|it| is_dotted(it.value.to_str())) {
            return Vec::new();
        }
        let owner = |word: usize| {
            let before = self.text[..word].strip_suffix('.')?;
            let start = before.trim_end_matches(|c| is_word_char(c) || c == '.').len();
            Some((word, before[start..].to_owned()))
        };
        self.words_in(string).into_iter().filter_map(owner).collect()
    }

    fn doctest(&mut self, start: usize, string: &str) {
        if !string.contains(">>> ") {
            return;
        }
        let content = string.trim_end_matches(['"', '\'']);
        let (mut code, mut asked) = ("def _probe():\n".to_owned(), Vec::new());
        let (mut end, mut goes_on) = (start, false);
        for line in content.split_inclusive('\n') {
            end += line.len();
            let bare = line.trim_start().trim_start_matches(['r', '"', '\'']);
            let source =
                bare.strip_prefix(">>> ").or(bare.strip_prefix("... ").filter(|_| goes_on));
            goes_on = source.is_some() || goes_on && bare.trim_end() == "...";
            let Some(source) = source else { continue };
            code += "    ";
            // A method that an example declares may override, which its definition does not show.
            let words = whole_words(source, self.name).map(|it| usize::from(it.start()));
            let words = words.filter(|at| !source[..*at].ends_with(" def "));
            asked.extend(words.map(|at| (end - source.len() + at, code.len() + at)));
            code += source.trim_end();
            code += "\n";
        }
        let is_code = || crate::python::parse(&code).errors().is_empty();
        if !asked.is_empty() && is_code() {
            let shift = self.end.edit.new.len();
            let asked = asked.into_iter().map(|(word, at)| (size_of(word), size_of(shift + at)));
            self.end.asked.extend(asked);
            self.end.edit.new += &code;
        }
    }
}

impl<'a> Visitor<'a> for Writer<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::ImportFrom(import) if import.level == 0 => {
                let module = import.module.as_ref().map_or("", |it| it.as_str());
                if let Some(alias) = import.names.iter().find(|it| it.name.as_str() == self.name) {
                    self.note_package(alias.name.start().into(), module);
                }
            }
            // A star import may bring what it exports.
            Stmt::Assign(it) if it.targets.iter().any(|it| last_name(it) == "__all__") => {
                self.words_in(&it.value).into_iter().for_each(|word| self.ask(word, ""));
            }
            _ => {}
        }
        walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(it) if it.id == *self.name => {
                if let Some(path) = self.imports.path_of(expression) {
                    self.note_package(it.start().into(), &path);
                }
            }
            // `import a.b` makes `a.c` visible too, if anything has imported that.
            Expr::Attribute(it) if it.attr.as_str() == self.name => {
                if let Some(owner) = self.imports.path_of(&it.value) {
                    self.ask_by_path(it.attr.start().into(), &owner);
                    self.note_module(it.attr.start().into(), &owner);
                }
            }
            Expr::StringLiteral(_) => {
                let paths = self.paths_in(expression);
                paths.into_iter().for_each(|(word, owner)| self.note_package(word, &owner));
            }
            Expr::Call(call) => {
                let takes_a_path = matches!(last_name(&call.func), "patch" | "setattr" | "delattr");
                let path = call.arguments.args.first().filter(|_| takes_a_path);
                for (word, owner) in path.map(|it| self.paths_in(it)).unwrap_or_default() {
                    self.ask_by_path(word, &owner);
                }
                if let Some((owner, key)) = looked_up(call)
                    && key.as_string_literal_expr().is_some_and(|it| it.value == *self.name)
                    && let [word] = self.words_in(key)[..]
                {
                    let lead = format!("({}).", &self.text[owner.range()]);
                    let new = format!("{lead}{} and ", self.name);
                    self.found.probes.push(Probe {
                        edit: Edit::insert(size_of(key.start().into()), new),
                        asked: vec![(size_of(word), TextSize::of(&lead))],
                    });
                    if let Some(path) = self.imports.path_of(owner) {
                        self.note_module(word, &path);
                    }
                }
            }
            _ => {}
        }
        walk_expr(self, expression);
    }
}

#[cfg(test)]
mod tests {
    use refactor_text::EditSet;

    use super::*;

    fn probed(text: &str) -> String {
        let found = probes(text, "f").probes;
        for (probe, (word, at)) in found.iter().flat_map(|p| p.asked.iter().map(move |it| (p, it)))
        {
            assert!(text[usize::from(*word)..].starts_with('f'));
            assert!(probe.edit.new[usize::from(*at)..].starts_with('f'));
        }
        EditSet::new(found.into_iter().map(|it| it.edit)).unwrap().apply(text)
    }

    #[test]
    fn a_doctest_becomes_a_function() {
        let text = "'''\r\n>>> if a:\r\n...     f()\r\n1\r\n'''\r\n";
        assert!(probed(text).ends_with("def _probe():\n    if a:\n        f()\n"));
        assert_eq!(probed("'''\n>>> f(\n'''"), "'''\n>>> f(\n'''");
    }

    #[test]
    fn a_lookup_becomes_an_attribute() {
        assert_eq!(probed("getattr(a.b, 'f')"), "getattr(a.b, (a.b).f and 'f')");
    }

    #[test]
    fn a_patch_target_is_tried_as_a_module_and_as_a_class() {
        let probed = probed("patch('a.b.f.g')");
        assert!(probed.contains("from a.b import f\n") && probed.contains("import b\n    b.f\n"));
    }

    #[test]
    fn only_absolute_imports_name_a_package() {
        let found = probes("import numpy as np\nfrom . import m\nnp.f(m.f)\n", "f").packages;
        assert_eq!(found.iter().map(|it| it.1.as_str()).collect::<Vec<_>>(), ["numpy"]);
    }
}
