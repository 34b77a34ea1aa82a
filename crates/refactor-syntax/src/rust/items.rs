//! What moving an item needs to know of it: its module, its visibility and the names that it uses.

use std::collections::BTreeSet;

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasVisibility};
use refactor_text::{TextRange, TextSize, is_word_char};

use super::cfg::Cfg;
use super::file::RustFile;
use super::macro_trees::Layer;
use super::occurrences::{Occurrence, Place};
use super::roles::Role;
use super::tokens::Token;
use crate::Kind;

const PRIMITIVE_TYPES: [&str; 17] = [
    "bool", "char", "str", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16",
    "u32", "u64", "u128", "usize",
];

/// A name in code.
#[derive(Debug, Clone)]
pub struct Word {
    pub name: String,
    pub occurrence: Occurrence,
    /// Whether it is looked up in the module's scope, as opposed to in a path, a type or a body.
    pub is_head: bool,
}

impl Word {
    pub fn start(&self) -> TextSize {
        self.occurrence.range.start()
    }

    /// Whether it could be a trait's member, reached through a value or a type.
    pub fn may_need_a_trait(&self) -> bool {
        let is_a_type = |it: &String| {
            !it.starts_with(char::is_lowercase)
                || it.starts_with("c_")
                || it.ends_with("_t")
                || PRIMITIVE_TYPES.contains(&it.as_str())
        };
        match self.occurrence.role {
            Role::Method { .. } => true,
            Role::Path(_) => self.occurrence.qualifier.last().is_some_and(is_a_type),
            _ => false,
        }
    }

    /// Whether it could be this field or associated item, as far as its own place shows.
    pub fn may_be_member(&self, member: &crate::Declaration) -> bool {
        match self.occurrence.role {
            Role::Field | Role::Shorthand { .. } => member.kind == Kind::Field,
            Role::Method { .. } => member.kind == Kind::Method,
            _ => {
                let owner = self.occurrence.qualifier.last();
                let is_another = |it: &String| {
                    it.starts_with(char::is_alphabetic)
                        && it != "Self"
                        && member.parent().is_some_and(|own| own.name != *it)
                };
                member.is_associated() && !owner.is_some_and(is_another)
            }
        }
    }

    pub fn is_primitive(&self) -> bool {
        PRIMITIVE_TYPES.contains(&self.name.as_str())
    }

    pub fn is_macro_call(&self) -> bool {
        self.occurrence.role == Role::Path(Some(crate::Namespace::Macros))
    }
}

/// A path that starts with `self` or `super`.
#[derive(Debug, Clone)]
pub struct RelativePath {
    /// Those keywords, and the name after them if there is one.
    pub segments: Vec<String>,
    pub range: TextRange,
}

impl RustFile {
    /// Every name in `range`, those in format and attribute strings included.
    pub fn words_in(&self, range: TextRange) -> Vec<Word> {
        let tokens = self.tokens_in(range).filter(|it| matches!(it.kind(), IDENT | STRING));
        let names: BTreeSet<_> =
            tokens.flat_map(|it| it.name().split(|c| !is_word_char(c))).collect();
        let mut words: Vec<_> = names
            .into_iter()
            .filter(|it| !it.is_empty())
            .flat_map(|name| self.words_named(name, range))
            .collect();
        words.sort_by_key(Word::start);
        words
    }

    pub fn words_named(&self, name: &str, range: TextRange) -> Vec<Word> {
        let mut occurrences = self.occurrences_within(name, range);
        occurrences.retain(|it| it.place != Place::Prose && it.role != Role::Word);
        let scopes = |kind: Kind| {
            let declaring = occurrences.iter().filter(|it| match it.role {
                Role::Shorthand { in_pattern, .. } => in_pattern && kind == Kind::Local,
                ref role => *role == Role::Declaration(kind),
            });
            let scope = |at| self.variable_scope(at).or_else(|| self.local_scope(at, kind));
            declaring.filter_map(|it| scope(it.range.start())).collect::<Vec<_>>()
        };
        let is_capital = name.starts_with(char::is_uppercase);
        let shadowed = scopes(if is_capital { Kind::Generic } else { Kind::Local });
        let word = |occurrence: &Occurrence| {
            let token = self.token_at(occurrence.range.start());
            let is_shadowed = shadowed.iter().any(|it| it.contains_range(occurrence.range));
            let is_called = token.is_some_and(|it| it.next_if(L_PAREN).is_some());
            let is_looked_up = match occurrence.role {
                Role::Declaration(Kind::Local) => is_capital,
                Role::Prefix | Role::Import { .. } | Role::Path(Some(crate::Namespace::Macros)) => {
                    !(is_capital && is_shadowed)
                }
                Role::Path(_) | Role::Unknown | Role::Shorthand { in_pattern: false, .. } => {
                    !is_shadowed || is_called
                }
                _ => false,
            };
            let starts_a_path = occurrence.qualifier.is_empty()
                && token.is_none_or(|it| it.after_pair(COLON, COLON).is_none());
            Word {
                name: name.to_owned(),
                occurrence: occurrence.clone(),
                is_head: is_looked_up && starts_a_path,
            }
        };
        occurrences.iter().map(word).collect()
    }

    /// The scope of the variable that a `let` or an arm declares at `offset`.
    fn variable_scope(&self, offset: TextSize) -> Option<TextRange> {
        let layer = Some(self.root_layer()).filter(|_| self.is_plain_at(offset))?;
        let mut around = layer.ancestors(offset).skip_while(|it| !ast::Pat::can_cast(it.0.kind()));
        let is_pattern = |kind| {
            ast::Pat::can_cast(kind) || matches!(kind, RECORD_PAT_FIELD | RECORD_PAT_FIELD_LIST)
        };
        let (owner, range) = around.find(|it| !is_pattern(it.0.kind()))?;
        match owner.kind() {
            LET_STMT => Some(TextRange::new(range.end(), layer.range(&owner.parent()?)?.end())),
            MATCH_ARM => Some(range),
            _ => None,
        }
    }

    /// From the statement around `offset` to the end of its block.
    pub fn rest_of_block(&self, offset: TextSize) -> Option<TextRange> {
        let layer = self.root_layer();
        let is_in_a_block = |it: &SyntaxNode| it.parent().is_some_and(|it| it.kind() == STMT_LIST);
        let (statement, range) = layer.ancestors(offset).find(|it| is_in_a_block(&it.0))?;
        Some(range.cover_offset(layer.range(&statement.parent()?)?.end()))
    }

    pub(super) fn tokens_in(&self, range: TextRange) -> impl Iterator<Item = Token<'_>> {
        std::iter::successors(self.token_from(range.start()), |it| it.next())
            .take_while(move |it| it.start() < range.end())
    }

    /// The `0` of each `value.0` in `range`.
    pub fn tuple_indexes_in(&self, range: TextRange) -> Vec<TextSize> {
        let is_index = |it: &Token| {
            matches!(it.kind(), INT_NUMBER | FLOAT_NUMBER)
                && it.previous_if(DOT).is_some()
                && it.after_pair(DOT, DOT).is_none()
        };
        let both_halves = |it: Token| {
            [Some(0), it.text().find('.').map(|at| at + 1).filter(|at| *at < it.text().len())]
                .map(|at| Some(it.start() + refactor_text::size_of(at?)))
        };
        self.tokens_in(range).filter(is_index).flat_map(both_halves).flatten().collect()
    }

    pub fn relative_paths_in(&self, range: TextRange) -> Vec<RelativePath> {
        let is_keyword = |it: &Token| matches!(it.kind(), SELF_KW | SUPER_KW);
        let is_in_use_list = |it: &Token| {
            it.parent().is_some_and(|open| {
                open.kind() == L_CURLY && open.after_pair(COLON, COLON).is_some()
            })
        };
        let starts = self.tokens_in(range).filter(|it| {
            is_keyword(it)
                && it.after_pair(COLON, COLON).is_none()
                && it.before_pair(COLON, COLON).is_some()
                && it.previous_if(IN_KW).is_none_or(|it| it.previous_if(L_PAREN).is_none())
                && !is_in_use_list(it)
        });
        let path = |first: Token| {
            let next = |it: &Token<'_>| {
                it.before_pair(COLON, COLON)?
                    .next()
                    .filter(|next| is_keyword(it) && (is_keyword(next) || next.kind() == IDENT))
                    .map(|next| next.start())
            };
            let tokens: Vec<_> =
                std::iter::successors(Some(first), |it| self.token_at(next(it)?)).collect();
            RelativePath {
                segments: tokens.iter().map(|it| it.text().to_owned()).collect(),
                range: tokens.iter().fold(first.range(), |range, it| range.cover(it.range())),
            }
        };
        starts.map(path).collect()
    }

    /// The files that `range` names by a relative path, with `#[path]` or an `include` macro.
    pub fn relative_files_in(&self, range: TextRange) -> Vec<TextRange> {
        let paths = self
            .tokens_in(range)
            .filter(|it| it.kind() == STRING && it.previous_if(COMMA).is_none());
        let relative = paths.filter_map(|it| {
            self.file_path_at(it.start()).filter(|_| {
                it.parent()
                    .and_then(Token::previous)
                    .and_then(Token::previous)
                    .is_none_or(|name| name.text() != "env")
            })
        });
        relative.collect()
    }

    /// Where the path before the name at `offset` starts, if it is made of plain names.
    pub fn path_start(&self, offset: TextSize, qualifier: &[String]) -> Option<TextSize> {
        let mut token = self.token_at(offset)?;
        if token.kind() != IDENT {
            let written = qualifier.iter().map(|it| format!("{it}::")).collect::<String>();
            return self.text()[..offset.into()].strip_suffix(&written).map(TextSize::of);
        }
        for _ in qualifier {
            token = token.after_pair(COLON, COLON)?.previous()?;
        }
        Some(token.after_pair(COLON, COLON).or(token.previous_if(DOLLAR)).unwrap_or(token).start())
    }

    /// The visibility of the item or field declared at `offset`, or the empty range where one would
    /// go. `None` if it takes its visibility from its trait or its enum.
    pub fn visibility_range(&self, offset: TextSize) -> Option<TextRange> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (node, _, layer) = around.find(|(node, ..)| {
            ast::AnyHasVisibility::can_cast(node.kind())
                || super::declarations::kind_of(node).is_some()
        })?;
        let owner = node.parent().and_then(|list| list.parent());
        // The impl may lie outside a macro's arguments, which can read as any item.
        let outer = around.find(|(it, ..)| super::declarations::kind_of(it).is_some());
        let block = outer.and_then(|(it, ..)| ast::Impl::cast(it));
        let inherits = owner.is_some_and(|it| matches!(it.kind(), TRAIT | ENUM | VARIANT))
            || block.is_some_and(|it| it.trait_().is_some());
        let holder = ast::AnyHasVisibility::cast(node.clone())
            .filter(|_| !inherits && !matches!(node.kind(), MACRO_RULES | IMPL))?;
        let first =
            || node.children_with_tokens().find(|it| !it.kind().is_trivia() && it.kind() != ATTR);
        let written = holder.visibility().map(|it| it.syntax().text_range());
        layer.in_file(written.or_else(|| Some(TextRange::empty(first()?.text_range().start())))?)
    }

    /// Where each field of the struct or union declared at `offset` starts, after its attributes.
    pub fn fields_of(&self, offset: TextSize) -> Vec<TextSize> {
        let Some((node, layer)) = self.token_at(offset).and_then(|it| self.declaring_node(it))
        else {
            return Vec::new();
        };
        let lists =
            node.children().filter(|it| matches!(it.kind(), TUPLE_FIELD_LIST | RECORD_FIELD_LIST));
        let fields = lists.flat_map(|list| list.children());
        let starts = fields.filter_map(|field| field.children().find(|it| it.kind() != ATTR));
        starts.filter_map(|it| Some(layer.range(&it)?.start())).collect()
    }

    pub fn is_tuple_field(&self, offset: TextSize) -> bool {
        self.token_at(offset).is_some_and(|it| {
            self.ancestors(it).iter().any(|(node, ..)| node.kind() == TUPLE_FIELD)
        })
    }

    /// Whether the name at `offset` builds or matches a struct without naming each field that it needs.
    pub fn needs_every_field(&self, offset: TextSize) -> bool {
        let Some(token) = self.token_at(offset) else { return false };
        let mut around = self.ancestors(token).into_iter().map(|it| it.0);
        let user = around.find(|it| !matches!(it.kind(), NAME_REF | PATH_SEGMENT | PATH));
        let is_last =
            token.before_pair(COLON, COLON).is_none_or(|it| it.next_if(L_ANGLE).is_some());
        is_last
            && user
                .is_some_and(|it| matches!(it.kind(), PATH_EXPR | TUPLE_STRUCT_PAT | RECORD_EXPR))
    }

    /// The part of the declaration at `offset` whose types must be as visible as it is.
    pub fn interface_at(&self, offset: TextSize) -> Option<TextRange> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (node, range, layer) =
            around.find(|(node, ..)| ast::AnyHasVisibility::can_cast(node.kind()))?;
        let is_hidden = |it: &SyntaxNode| {
            ast::Expr::can_cast(it.kind())
                || matches!(it.kind(), ITEM_LIST | RECORD_FIELD_LIST | TUPLE_FIELD_LIST)
        };
        let hidden = node.children().find(is_hidden).and_then(|it| layer.range(&it));
        Some(TextRange::new(
            offset.min(range.end()),
            hidden.map_or(range.end(), |it| it.start()).max(offset),
        ))
    }

    /// Whether the method named at `offset` is called on a parameter whose type has `bound` as a
    /// bound. The trait then need not be in scope.
    pub fn is_called_through(&self, offset: TextSize, bound: &str) -> bool {
        let states_it = |node: &SyntaxNode| {
            refactor_text::whole_words(&node.to_string(), bound).next().is_some()
        };
        let found = || {
            let call = self
                .root_layer()
                .ancestors(offset)
                .find_map(|(node, _)| ast::MethodCallExpr::cast(node))?;
            let receiver = call.receiver()?.to_string();
            let function = call.syntax().ancestors().find_map(ast::Fn::cast)?;
            let is_receiver = |it: &ast::Param| {
                it.pat().is_some_and(|it| it.to_string().trim_start_matches("mut ") == receiver)
            };
            let name = match function.param_list()?.params().find(is_receiver)?.ty()? {
                ast::Type::RefType(reference) => reference.ty()?,
                plain => plain,
            };
            if matches!(name, ast::Type::ImplTraitType(_) | ast::Type::DynTraitType(_)) {
                return Some(states_it(name.syntax()));
            }
            let mut clauses = function
                .syntax()
                .descendants()
                .filter(|it| matches!(it.kind(), TYPE_PARAM | WHERE_PRED));
            let is_about_it = |clause: &SyntaxNode| {
                clause.first_child().is_some_and(|it| it.to_string() == name.to_string())
            };
            Some(clauses.any(|it| is_about_it(&it) && states_it(&it)))
        };
        found() == Some(true)
    }

    /// Where an attribute would go on the item declared at `offset`: after its docs.
    pub fn attribute_place(&self, offset: TextSize) -> Option<TextSize> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let first = node.children_with_tokens().find(|it| !it.kind().is_trivia())?;
        Some(layer.in_file(first.text_range())?.start())
    }

    /// The lints that the item declared at `offset` gives one of these levels, or without one the file.
    pub fn lints_at(&self, offset: Option<TextSize>, levels: &[&str]) -> Vec<String> {
        let owner = match offset {
            Some(offset) => self.token_at(offset).and_then(|it| self.declaring_node(it)),
            None => Some((self.root_layer().root, self.root_layer())),
        };
        owner.map(|(node, layer)| self.lints_of(&node, &layer, levels)).unwrap_or_default()
    }

    pub(super) fn lints_of(
        &self,
        node: &SyntaxNode,
        layer: &Layer,
        levels: &[&str],
    ) -> Vec<String> {
        let mut attributes = self.attributes(node, layer);
        attributes.retain(|it| levels.contains(&it.name()) && it.condition == Cfg::TRUE);
        let entries = attributes.iter().filter_map(|it| it.arguments()).flat_map(Token::list);
        let lints = entries.filter(|entry| entry.iter().all(|it| it.kind() != EQ));
        lints.map(|entry| entry.iter().map(|it| it.text()).collect()).collect()
    }

    pub fn unsafe_in(&self, range: TextRange) -> Option<TextSize> {
        self.tokens_in(range).find(|it| it.kind() == UNSAFE_KW).map(Token::start)
    }

    /// Whether `offset` is outside every macro call and macro body.
    pub fn is_plain_at(&self, offset: TextSize) -> bool {
        self.token_at(offset).is_some_and(|token| self.layers(token).len() == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(text: &str) -> (RustFile, TextRange) {
        (RustFile::fixture(text), TextRange::up_to(TextSize::of(text)))
    }

    #[test]
    fn heads_are_the_names_that_a_module_must_provide() {
        let (file, range) = whole(
            "fn f<T>(iter: T) -> io::Result<A> { g(iter.h(), m!(\"{B}\"), ::c::D, E { e }) }",
        );
        let heads: Vec<_> =
            file.words_in(range).into_iter().filter(|it| it.is_head).map(|it| it.name).collect();
        assert_eq!(heads, ["io", "A", "g", "m", "B", "E", "e"]);
    }

    #[test]
    fn a_relative_path_reaches_to_its_first_name() {
        let (file, range) = whole(
            "pub(in super::a) fn f(&self) { use super::{self, b}; self.c; super::super::d::e() }",
        );
        let paths: Vec<_> =
            file.relative_paths_in(range).iter().map(|it| it.segments.join("::")).collect();
        assert_eq!(paths, ["super", "super::super::d"]);
    }
}
