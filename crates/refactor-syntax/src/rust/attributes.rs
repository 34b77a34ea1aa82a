//! Attributes, and the names that derive crates read out of their strings.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;

use super::cfg::Cfg;
use super::conditions::predicate;
use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::{Group, Token};

/// Attributes whose arguments name nothing that the program declares.
const INERT: [&str; 21] = [
    "cfg",
    "doc",
    "allow",
    "expect",
    "warn",
    "deny",
    "forbid",
    "repr",
    "inline",
    "feature",
    "deprecated",
    "must_use",
    "link",
    "link_name",
    "export_name",
    "path",
    "should_panic",
    "ignore",
    "target_feature",
    "stable",
    "unstable",
];

/// Keys whose string holds a path, a type, a bound or an expression.
const CODE_KEYS: [(&str, &[&str]); 12] = [
    (
        "serde",
        &[
            "default",
            "with",
            "serialize_with",
            "deserialize_with",
            "skip_serializing_if",
            "from",
            "try_from",
            "into",
            "remote",
            "getter",
            "bound",
            "crate",
        ],
    ),
    ("serde_as", &["as", "serialize_as", "deserialize_as"]),
    ("schemars", &["default", "with", "schema_with", "skip_serializing_if", "bound", "example"]),
    ("builder", &["default", "validate", "error", "ty", "build"]),
    ("derivative", &["value", "bound", "format_with", "compare_with", "hash_with", "clone_with"]),
    ("validate", &["function", "custom", "path"]),
    ("darling", &["default", "with", "map", "and_then"]),
    ("proptest", &["strategy", "value", "filter", "params"]),
    ("strum", &["default_with"]),
    ("borsh", &["serialize_with", "deserialize_with", "bound"]),
    ("sqlx", &["try_from"]),
    ("new", &["value"]),
];

/// clap's keys whose strings name another field of the same type.
const FIELD_KEYS: [&str; 7] = [
    "requires",
    "conflicts_with",
    "overrides_with",
    "required_unless",
    "required_if",
    "default_value_if",
    "args",
];
pub(super) const CLAP: [&str; 5] = ["arg", "clap", "structopt", "command", "group"];
/// Attributes that take a format string over the fields of their item.
const FORMATTING: [&str; 6] = ["error", "display", "debug", "snafu", "diagnostic", "strum"];

/// One attribute, taken out of any `cfg_attr` or `unsafe` around it.
pub(super) struct Meta<'a> {
    pub tokens: Vec<Token<'a>>,
    pub condition: Cfg,
}

impl<'a> Meta<'a> {
    /// The attributes that the brackets opened by `open` hold.
    pub fn all_in(open: Token<'a>) -> Vec<Self> {
        let mut found = Vec::new();
        Self { tokens: open.children().collect(), condition: Cfg::TRUE }.unwrap_into(&mut found);
        found
    }

    fn unwrap_into(self, found: &mut Vec<Self>) {
        let mut entries = self.arguments().map(Token::list).unwrap_or_default().into_iter();
        let condition = match self.name() {
            "cfg_attr" => {
                self.condition.and(entries.next().map_or(Cfg::TRUE, |first| predicate(&first)))
            }
            "unsafe" => self.condition,
            _ => return found.push(self),
        };
        entries.for_each(|tokens| Self { tokens, condition: condition.clone() }.unwrap_into(found));
    }

    /// The last segment of the attribute's path.
    pub fn name(&self) -> &'a str {
        let path = self.tokens.iter().take_while(|token| !token.is_open() && token.kind() != EQ);
        path.last().map_or("", |last| last.text())
    }

    pub fn arguments(&self) -> Option<Token<'a>> {
        self.tokens
            .iter()
            .copied()
            .take_while(|token| token.kind() != EQ)
            .find(|token| token.is_open())
    }

    /// What follows the `=` of `name = value`.
    pub fn value(&self) -> &[Token<'a>] {
        self.tokens
            .iter()
            .position(|token| token.kind() == EQ)
            .map_or(&[], |equals| &self.tokens[equals + 1..])
    }

    /// The argument that starts with `key`.
    pub fn entry(&self, key: &str) -> Option<Vec<Token<'a>>> {
        self.arguments()?.list().into_iter().find(|entry| entry[0].text() == key)
    }
}

/// How an attribute interprets one of its tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    /// The attribute's own vocabulary, or plain text.
    Nothing,
    /// Part of the attribute's own path, or of a derive's.
    MacroPath,
    Code,
    SiblingField,
    FormatOverFields,
}

/// How the attribute around `token` reads it, if there is one. A macro call in an attribute is
/// ordinary code.
pub(super) fn reading(token: Token) -> Option<Reading> {
    let open = token.parents().find(|open| !matches!(open.group(), Group::Plain))?;
    let open = Some(open).filter(|open| matches!(open.group(), Group::Attribute))?;
    let holds_token =
        |meta: &Meta| meta.tokens.iter().any(|tree| tree.tree_range().contains(token.start()));
    let Some(meta) = Meta::all_in(open).into_iter().find(holds_token) else {
        return Some(Reading::Nothing);
    };
    let (name, is_string) = (meta.name(), token.kind() == STRING);
    let Some(arguments) = meta.arguments().filter(|arguments| arguments.index < token.index) else {
        let is_value = meta.value().first().is_some_and(|value| value.index <= token.index);
        return Some(match (is_string, is_value) {
            (false, true) => Reading::Code,
            (false, false) if !INERT.contains(&name) && meta.value().is_empty() => {
                Reading::MacroPath
            }
            _ => Reading::Nothing,
        });
    };
    let keys = keys_of(token, arguments);
    let code_keys =
        CODE_KEYS.iter().find(|(attribute, _)| *attribute == name).map(|(_, keys)| *keys);
    let names_field = |key: &&str| FIELD_KEYS.iter().any(|prefix| key.starts_with(prefix));
    let starts_entry =
        token.previous().is_some_and(|before| matches!(before.kind(), L_PAREN | COMMA));
    let is_path = token.before_pair(COLON, COLON).is_some();
    let has_vocabulary = code_keys.is_some() || CLAP.contains(&name);
    Some(match is_string {
        _ if INERT.contains(&name) => Reading::Nothing,
        false if name == "derive" => Reading::MacroPath,
        true if keys.iter().any(|key| code_keys.is_some_and(|known| known.contains(key))) => {
            Reading::Code
        }
        true if CLAP.contains(&name) && keys.iter().any(names_field) => Reading::SiblingField,
        true if name == "validate" && keys.contains(&"must_match") => Reading::SiblingField,
        true if FORMATTING.contains(&name) => Reading::FormatOverFields,
        true => Reading::Nothing,
        false if starts_entry && token.next_if(EQ).is_some() => Reading::Nothing,
        false if starts_entry && has_vocabulary && !is_path && keys.len() == 1 => Reading::Nothing,
        false if FORMATTING.contains(&name) && is_leading_dot(token) => Reading::SiblingField,
        false => Reading::Code,
    })
}

/// thiserror's `.field`.
fn is_leading_dot(token: Token) -> bool {
    let before = token.previous_if(DOT).and_then(Token::previous);
    before.is_some_and(|before| matches!(before.kind(), COMMA | EQ | L_PAREN | AMP | STAR))
}

/// The first word of each list entry that holds `token`, up to the attribute's own list.
fn keys_of<'a>(token: Token<'a>, arguments: Token<'a>) -> Vec<&'a str> {
    let lists = token.parents().take_while(|open| open.index >= arguments.index);
    let entries = lists
        .filter_map(|open| open.list().into_iter().rfind(|entry| entry[0].index <= token.index));
    entries.map(|entry| entry[0].text()).collect()
}

impl RustFile {
    /// The opening brackets of a node's attributes, outer and inner.
    pub(super) fn attribute_groups(&self, node: &SyntaxNode, layer: &Layer) -> Vec<Token<'_>> {
        let bodies = node
            .children()
            .filter(|child| matches!(child.kind(), ITEM_LIST | ASSOC_ITEM_LIST | EXTERN_ITEM_LIST));
        let leading = |owner: SyntaxNode| owner.children().take_while(|child| child.kind() == ATTR);
        let attributes = leading(node.clone()).chain(bodies.flat_map(leading));
        let pounds =
            attributes.filter_map(|attribute| self.token_at(layer.range(&attribute)?.start()));
        pounds.filter_map(|pound| pound.next_if(BANG).unwrap_or(pound).next_if(L_BRACK)).collect()
    }

    pub(super) fn attributes(&self, node: &SyntaxNode, layer: &Layer) -> Vec<Meta<'_>> {
        self.attribute_groups(node, layer).into_iter().flat_map(Meta::all_in).collect()
    }
}
