//! The syntactic role of a name at one position.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasArgList, HasName};
use refactor_text::TextSize;

use super::declarations::kind_of;
use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::{Group, Token};
use crate::{Kind, Namespace};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    /// A lone name in a pattern counts as a local, although it may name a constant.
    Declaration(Kind),
    /// A segment of a path that more segments follow.
    Prefix,
    /// The end of a path, in the namespace that its position calls for, if that is known.
    Path(Option<Namespace>),
    /// The end of a `use` path. It declares the name here unless it has an alias.
    Import {
        alias: Option<String>,
    },
    /// The `b` of `use a as b`.
    Alias,
    Method {
        arguments: Option<usize>,
    },
    Field,
    /// `Point { x }`: a field and a variable at once. In a pattern, `start` precedes `ref` and `mut`.
    Shorthand {
        start: TextSize,
        in_pattern: bool,
    },
    Lifetime,
    /// A token whose meaning only a macro knows.
    Unknown,
    /// A word that cannot refer to anything: a metavariable, an attribute's key, a format argument's name.
    Word,
}

impl Role {
    /// Whether a name in this role could be a symbol of `kind`. `qualified` says that a path leads to it.
    pub fn admits(&self, kind: Kind, associated: bool, qualified: bool) -> bool {
        let constructs = matches!(kind, Kind::Struct | Kind::Variant);
        let reachable =
            if qualified { !kind.is_local() } else { !associated || kind == Kind::Type };
        match self {
            Self::Word => false,
            Self::Unknown => true,
            Self::Declaration(Kind::Local) => {
                !associated
                    && (constructs || matches!(kind, Kind::Local | Kind::Constant | Kind::Static))
            }
            Self::Declaration(declared) => declared.namespace() == kind.namespace(),
            Self::Prefix => reachable && kind.namespace() == Namespace::Types,
            // A constant given as a generic argument stands where a type would.
            Self::Path(Some(Namespace::Types)) => {
                reachable && (kind.namespace() == Namespace::Types || kind == Kind::Constant)
            }
            Self::Path(Some(Namespace::Values)) => {
                reachable
                    && (kind.namespace() == Namespace::Values
                        || constructs
                        || kind == Kind::Generic)
            }
            Self::Path(Some(namespace)) => kind.namespace() == *namespace,
            Self::Path(None) => qualified || !associated && kind != Kind::Field,
            Self::Import { .. } | Self::Alias => {
                !associated && !kind.is_local() && kind != Kind::Field
            }
            Self::Method { .. } => kind == Kind::Method,
            Self::Field => kind == Kind::Field,
            Self::Shorthand { .. } => {
                !associated && (kind == Kind::Field || kind.namespace() == Namespace::Values)
            }
            Self::Lifetime => kind == Kind::Lifetime,
        }
    }
}

impl RustFile {
    pub(super) fn role(&self, token: Token) -> Role {
        let in_matcher = token.parents().any(|open| matches!(open.group(), Group::Matcher { .. }));
        if in_matcher || token.previous_if(DOLLAR).is_some() || is_format_argument_name(token) {
            return Role::Word;
        }
        let layer = self.layers(token).pop().filter(|layer| layer.clean);
        let by_tree =
            layer.and_then(|layer| role_in_tree(&layer.token(token.start())?.parent()?, &layer));
        by_tree.unwrap_or_else(|| role_by_neighbours(token))
    }
}

fn role_in_tree(name: &SyntaxNode, layer: &Layer) -> Option<Role> {
    let owner = name.parent().filter(|_| matches!(name.kind(), NAME | NAME_REF | LIFETIME))?;
    let shorthand = |start: &SyntaxNode, in_pattern| {
        Some(Role::Shorthand { start: layer.range(start)?.start(), in_pattern })
    };
    match owner.kind() {
        IDENT_PAT
            if owner
                .parent()
                .and_then(ast::RecordPatField::cast)
                .is_some_and(|it| it.colon_token().is_none()) =>
        {
            shorthand(&owner, true)
        }
        RENAME => Some(Role::Alias),
        _ if name.kind() == LIFETIME => {
            Some(kind_of(&owner).map_or(Role::Lifetime, Role::Declaration))
        }
        _ if name.kind() == NAME => kind_of(&owner).map(Role::Declaration),
        METHOD_CALL_EXPR => {
            let arguments =
                ast::MethodCallExpr::cast(owner)?.arg_list().map(|list| list.args().count());
            Some(Role::Method { arguments })
        }
        FIELD_EXPR | RECORD_EXPR_FIELD | RECORD_PAT_FIELD | OFFSET_OF_EXPR => Some(Role::Field),
        ASSOC_TYPE_ARG | USE_BOUND_GENERIC_ARGS => Some(Role::Path(Some(Namespace::Types))),
        EXTERN_CRATE => Some(Role::Word),
        PATH_SEGMENT => {
            let user = owner.parent()?.parent()?;
            match user.kind() {
                PATH => Some(Role::Prefix),
                USE_TREE => Some(import_role(&ast::UseTree::cast(user)?)),
                // Among items, the parser takes any path for a macro: an `include!`d expression.
                MACRO_CALL if ast::MacroCall::cast(user.clone())?.excl_token().is_none() => None,
                MACRO_CALL | PATH_META | TOKEN_TREE_META => {
                    Some(Role::Path(Some(Namespace::Macros)))
                }
                PATH_EXPR
                    if user
                        .parent()
                        .and_then(ast::RecordExprField::cast)
                        .is_some_and(|it| it.colon_token().is_none()) =>
                {
                    shorthand(&user, false)
                }
                PATH_EXPR | PATH_PAT | TUPLE_STRUCT_PAT => {
                    Some(Role::Path(Some(Namespace::Values)))
                }
                _ => Some(Role::Path(Some(Namespace::Types))),
            }
        }
        _ => None,
    }
}

fn import_role(tree: &ast::UseTree) -> Role {
    if tree.use_tree_list().is_some() || tree.star_token().is_some() {
        return Role::Prefix;
    }
    let alias = tree.rename().map(|rename| {
        rename.name().map_or("_".into(), |name| name.text().trim_start_matches("r#").to_owned())
    });
    Role::Import { alias }
}

/// For tokens that no tree accounts for.
pub(super) fn role_by_neighbours(token: Token) -> Role {
    let before = token.previous().map(Token::kind);
    let declared = match before {
        Some(FN_KW) => {
            let parameters = std::iter::successors(Some(token), |it| it.next_sibling())
                .find(|it| it.kind() == L_PAREN);
            let takes_self = parameters
                .is_some_and(|open| open.children().take(4).any(|it| it.kind() == SELF_KW));
            Some(if takes_self { Kind::Method } else { Kind::Function })
        }
        Some(STRUCT_KW) => Some(Kind::Struct),
        Some(ENUM_KW) => Some(Kind::Enum),
        Some(TRAIT_KW) => Some(Kind::Trait),
        Some(TYPE_KW) => Some(Kind::Type),
        Some(MOD_KW) => Some(Kind::Module),
        Some(CONST_KW)
            if token.next_if(COLON).is_some() && token.before_pair(COLON, COLON).is_none() =>
        {
            Some(Kind::Constant)
        }
        Some(STATIC_KW) => Some(Kind::Static),
        _ => None,
    };
    let continues = token.before_pair(COLON, COLON);
    let has_turbofish = continues.is_some_and(|colons| colons.next_if(L_ANGLE).is_some());
    match declared {
        Some(kind) => Role::Declaration(kind),
        None if token.kind() == LIFETIME_IDENT => Role::Lifetime,
        None if before == Some(AT) => Role::Word,
        None if before == Some(DOT) && token.after_pair(DOT, DOT).is_none() => {
            if has_turbofish || token.next_if(L_PAREN).is_some() {
                Role::Method { arguments: None }
            } else {
                Role::Field
            }
        }
        None if token.next_if(BANG).and_then(Token::next).is_some_and(Token::is_open) => {
            Role::Path(Some(Namespace::Macros))
        }
        None if continues.is_some() && !has_turbofish => Role::Prefix,
        None if token.after_pair(COLON, COLON).is_some()
            && token.text().starts_with(char::is_lowercase)
            && token.next_if(L_PAREN).is_some() =>
        {
            Role::Path(Some(Namespace::Values))
        }
        None if has_turbofish || token.after_pair(COLON, COLON).is_some() => Role::Path(None),
        None if looks_like_shorthand(token) => {
            Role::Shorthand { start: token.start(), in_pattern: false }
        }
        None => Role::Unknown,
    }
}

fn looks_like_shorthand(token: Token) -> bool {
    let record = token.parent().filter(|open| open.kind() == L_CURLY).and_then(Token::previous);
    record.is_some_and(|name| name.text().starts_with(char::is_uppercase))
        && token.previous().is_some_and(|before| matches!(before.kind(), L_CURLY | COMMA))
        && token.next().is_some_and(|after| matches!(after.kind(), R_CURLY | COMMA))
}

/// The `x` of `format!("{x}", x = 1)`.
pub(super) fn is_format_argument_name(token: Token) -> bool {
    let assigned = token.previous_if(COMMA).is_some()
        && token.next_if(EQ).is_some()
        && token.before_pair(EQ, EQ).is_none();
    assigned
        && token.before_pair(EQ, R_ANGLE).is_none()
        && token.parent().is_some_and(|open| {
            matches!(open.group(), Group::MacroArguments { .. })
                && open
                    .children()
                    .take_while(|it| it.index < token.index)
                    .any(|it| it.kind() == STRING)
        })
}

/// The segments before `token` in its path, through the braces of a `use` tree. A segment that is
/// no plain name (`<T as Tr>`, `$t`) reads `?`.
pub(super) fn qualifier(token: Token) -> Vec<String> {
    let (mut segments, mut at) = (Vec::new(), token);
    loop {
        let starts_entry =
            at.previous().is_some_and(|before| matches!(before.kind(), L_CURLY | COMMA));
        let braces = at.parent().filter(|open| starts_entry && open.kind() == L_CURLY);
        let Some(segment) = braces.unwrap_or(at).after_pair(COLON, COLON).and_then(Token::previous)
        else {
            break;
        };
        match (segment.kind(), segment.previous_if(DOLLAR)) {
            (CRATE_KW, Some(_)) => segments.push("$crate".into()),
            (IDENT | CRATE_KW | SELF_KW | SUPER_KW | SELF_TYPE_KW, None) => {
                segments.push(segment.name().into())
            }
            (IDENT, Some(_)) => segments.push("?".into()),
            (R_ANGLE, _)
                if segment.previous().is_some_and(|it| !matches!(it.kind(), EQ | MINUS)) =>
            {
                segments.push("?".into());
                break;
            }
            _ => break,
        }
        at = segment;
    }
    segments.reverse();
    segments
}
