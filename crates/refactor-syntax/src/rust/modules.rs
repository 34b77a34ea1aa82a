//! What a file contributes to the module tree.

use ra_ap_syntax::SyntaxKind::*;
use refactor_text::TextSize;

use super::cfg::Cfg;
use super::conditions::attribute_condition;
use super::file::RustFile;
use super::tokens::{Group, Token};

/// How the path of an `include!` starts if it is built on `env!("CARGO_MANIFEST_DIR")`.
pub const PACKAGE_FOLDER: &str = "$CARGO_MANIFEST_DIR/";

/// `mod name;`, or `mod name { .. }`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ModuleDeclaration {
    pub name: String,
    pub is_inline: bool,
    /// The inline modules around it, outermost first, each with the folder that it stands for.
    pub inside: Vec<(String, String)>,
    pub condition: Cfg,
    /// Its `#[path]` attributes, each with the condition of its `cfg_attr`.
    pub paths: Vec<(Cfg, String)>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ModuleFacts {
    pub modules: Vec<ModuleDeclaration>,
    /// Files named by `include!`.
    pub includes: Vec<(Cfg, String)>,
    /// Macros that put a condition on each item that they are given.
    pub gates: Vec<(String, Cfg)>,
    /// The file's own `#![cfg]`, if it has one.
    pub condition: Option<Cfg>,
}

impl RustFile {
    pub fn module_facts(&self) -> ModuleFacts {
        let mut facts = ModuleFacts {
            condition: Some(self.file_condition()).filter(|it| *it != Cfg::TRUE),
            ..Default::default()
        };
        for token in self.all_tokens() {
            match (token.kind(), token.is_open().then(|| token.group())) {
                (MOD_KW, _) => {
                    facts.modules.extend(token.next_if(IDENT).and_then(|name| self.module(name)))
                }
                (_, Some(Group::MacroArguments { name })) if name.text() == "include" => {
                    let path = token.next().and_then(included_path);
                    facts.includes.extend(path.map(|path| (self.condition_at(name.start()), path)));
                }
                (_, Some(Group::MacroRules { name })) => {
                    facts.gates.extend(gate(token).map(|cfg| (name.name().to_owned(), cfg)))
                }
                _ => {}
            }
        }
        facts
    }

    /// Each `include!`, `include_str!` and `include_bytes!`, with its path.
    pub fn included_files(&self) -> Vec<(TextSize, String)> {
        let included = |open: Token| match open.is_open().then(|| open.group())? {
            Group::MacroArguments { name }
                if matches!(name.text(), "include" | "include_str" | "include_bytes") =>
            {
                Some((name.start(), included_path(open.next()?)?))
            }
            _ => None,
        };
        self.all_tokens().filter_map(included).collect()
    }

    /// The inline modules around `offset`, outermost first.
    pub fn inline_modules_at(&self, offset: TextSize) -> Vec<String> {
        self.token_from(offset)
            .map(inline_modules)
            .unwrap_or_default()
            .iter()
            .map(|name| name.name().to_owned())
            .collect()
    }

    /// The path in a `#[path]` or an `include!` of any kind, if one holds `offset`.
    pub fn file_path_at(&self, offset: TextSize) -> Option<refactor_text::TextRange> {
        let string = self.token_at(offset)?;
        let is_attribute = string
            .previous_if(EQ)
            .and_then(Token::previous)
            .is_some_and(|key| key.text() == "path");
        let is_include = |open: Token| matches!(open.group(), Group::MacroArguments { name } if name.text().starts_with("include"));
        string.string_contents().filter(|_| is_attribute || string.parents().any(is_include))
    }

    fn module(&self, name: Token) -> Option<ModuleDeclaration> {
        let is_inline =
            name.next().filter(|next| matches!(next.kind(), SEMICOLON | L_CURLY))?.kind()
                == L_CURLY;
        let inside = inline_modules(name).into_iter().map(|outer| {
            let folder = self
                .paths_of(outer)
                .pop()
                .map_or_else(|| outer.name().to_owned(), |(_, path)| path);
            (outer.name().to_owned(), folder)
        });
        Some(ModuleDeclaration {
            name: name.name().to_owned(),
            is_inline,
            inside: inside.collect(),
            condition: self.condition_at(name.start()),
            paths: self.paths_of(name),
        })
    }

    fn paths_of(&self, name: Token) -> Vec<(Cfg, String)> {
        let attributes = self
            .declaring_node(name)
            .map(|(node, layer)| self.attributes(&node, &layer))
            .unwrap_or_default();
        let paths = attributes.iter().filter(|meta| meta.name() == "path");
        paths
            .filter_map(|meta| {
                Some((meta.condition.clone(), meta.value().first()?.string()?.to_owned()))
            })
            .collect()
    }
}

/// The value of a string, or of a `concat!` of strings and the package's folder.
fn included_path(first: Token) -> Option<String> {
    let arguments = || first.next_if(BANG)?.next();
    match first.text() {
        "concat" => arguments()?.list().iter().map(|part| included_path(part[0])).collect(),
        "env" => (arguments()?.next()?.string()? == "CARGO_MANIFEST_DIR")
            .then(|| PACKAGE_FOLDER.trim_end_matches('/').to_owned()),
        _ => first.string().map(str::to_owned),
    }
}

fn inline_modules(token: Token) -> Vec<Token> {
    let names = token.parents().filter_map(|open| {
        open.previous_if(IDENT).filter(|name| name.previous_if(MOD_KW).is_some())
    });
    names.collect::<Vec<_>>().into_iter().rev().collect()
}

/// The condition in a body such as `$(#[cfg(unix)] $item)*`, or `#[cfg(unix)] other! { $($item)* }`.
fn gate(rules: Token) -> Option<Cfg> {
    let [_, _, _, body, ..] = rules.children().collect::<Vec<_>>()[..] else { return None };
    let body = body.next_if(DOLLAR).and_then(|dollar| dollar.next_if(L_PAREN)).unwrap_or(body);
    let children: Vec<_> = body.children().collect();
    let (attributes, inner) = match &children[..] {
        [attributes @ .., dollar, _] if dollar.kind() == DOLLAR => (attributes, None),
        [attributes @ .., name, bang, open]
            if bang.kind() == BANG && open.next_if(DOLLAR).is_some() =>
        {
            (attributes, Some(Cfg::InsideMacro(name.name().to_owned())))
        }
        _ => return None,
    };
    let only_attributes = attributes.iter().all(|it| matches!(it.kind(), POUND | L_BRACK));
    let conditions = attributes.iter().filter_map(|open| attribute_condition(*open));
    conditions.chain(inner).reduce(Cfg::and).filter(|_| only_attributes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_with_their_paths_and_gates() {
        let facts = RustFile::fixture(
            "mod a { #[cfg_attr(x, path = \"p.rs\")] mod b; }\n\
             macro_rules! on_x { ($($i:item)*) => { $(#[cfg(x)] #[inline] $i)* } }\ninclude!(\"c.rs\");",
        )
        .module_facts();
        let inner = &facts.modules[1];
        assert_eq!(
            (inner.inside[0].0.as_str(), inner.paths[0].0.to_string(), inner.paths[0].1.as_str()),
            ("a", "x".into(), "p.rs")
        );
        assert_eq!((facts.gates[0].0.as_str(), facts.gates[0].1.to_string()), ("on_x", "x".into()));
        assert_eq!(facts.includes[0].1, "c.rs");
        let nested = "macro_rules! on_y { ($($i:item)*) => { #[cfg(y)] on_x! { $($i)* } } }";
        assert_eq!(
            RustFile::fixture(nested).module_facts().gates[0].1.to_string(),
            "all(y, on_x!)"
        );
    }
}
