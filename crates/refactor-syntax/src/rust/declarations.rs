//! The declarations of a file, those written inside macro calls and macro bodies included.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, HasGenericParams, HasName};
use ra_ap_syntax::{NodeOrToken, SyntaxNode};
use refactor_text::{TextRange, TextSize};

use super::doc_text::doc_comment;
use super::file::RustFile;
use super::macro_trees::Layer;
use super::tokens::Token;
use crate::{Container, Declaration, Kind};

/// Where a declaration may be named from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Visibility {
    Module,
    Crate,
    Public,
}

impl RustFile {
    /// Items, their members and impls, in order. Locals and generics are left out.
    pub fn declarations(&self) -> Vec<Declaration> {
        let could_declare = |token: &Token| match token.kind() {
            IMPL_KW => true,
            IDENT => token.previous().is_some_and(|before| {
                before.kind().is_keyword(self.edition)
                    || before.text() == "union"
                    || matches!(before.kind(), BANG | L_CURLY | COMMA | R_BRACK | R_PAREN)
                        && (before.kind() == BANG
                            || token.parent().is_some_and(|open| open.kind() == L_CURLY))
            }),
            _ => false,
        };
        let candidates = self.all_tokens().filter(could_declare);
        candidates.filter_map(|token| self.declared_by(token, false)).collect()
    }

    /// The declaration whose name stands at `offset`, a local's too.
    pub fn declaration_at(&self, offset: TextSize) -> Option<Declaration> {
        self.declared_by(self.token_at(offset)?, true)
    }

    /// The node that `token` names, if it is the name of a declaration.
    pub(super) fn declaring_node(&self, token: Token) -> Option<(SyntaxNode, Layer)> {
        let layer = self.layers(token).pop().filter(|_| token.previous_if(DOLLAR).is_none())?;
        let parent = layer.token(token.start())?.parent()?;
        let node = if token.kind() == IMPL_KW {
            parent
        } else {
            Some(parent).filter(|it| matches!(it.kind(), NAME | LIFETIME))?.parent()?
        };
        // A tree with errors may have read anything as a field or a variant.
        let certain = layer.clean
            || token.previous().is_some_and(|before| before.kind().is_keyword(self.edition));
        (kind_of(&node).is_some() && (certain || node.kind() == IMPL)).then_some((node, layer))
    }

    fn declared_by(&self, token: Token, with_locals: bool) -> Option<Declaration> {
        let (node, layer) = self.declaring_node(token)?;
        let mut kind = kind_of(&node).filter(|kind| with_locals || !kind.is_local())?;
        if self
            .attributes(&node, &layer)
            .iter()
            .any(|meta| matches!(meta.name(), "proc_macro" | "proc_macro_attribute"))
        {
            kind = Kind::Macro;
        }
        let whole = layer.range(&node).unwrap_or(token.range());
        let start = own_start(&node).and_then(|start| layer.in_file(TextRange::empty(start)));
        let range = TextRange::new(
            start.map_or(whole.start(), TextRange::start).min(token.start()),
            whole.end(),
        );
        let enclosing = self
            .ancestors(token)
            .into_iter()
            .rev()
            .filter(|(it, ..)| *it != node || kind == Kind::Impl);
        let containers: Vec<_> = enclosing.filter_map(|(it, ..)| container(&it)).collect();
        let name = match containers.last().filter(|_| kind == Kind::Impl) {
            Some(Container { name, implements: Some(implemented), .. }) => {
                format!("impl {implemented} for {name}")
            }
            Some(Container { name, .. }) => format!("impl {name}"),
            None => token.name().to_owned(),
        };
        let body = inside_braces(&node).and_then(|inside| layer.in_file(inside));
        Some(Declaration { name, kind, name_range: token.range(), range, body, containers })
    }

    /// How far the declaration named at `offset` says that it is visible. Members of traits and
    /// enums, and whatever a macro writes, count as public.
    pub fn visibility_at(&self, offset: TextSize) -> Visibility {
        let declared = self
            .token_at(offset)
            .filter(|token| self.layers(*token).len() == 1)
            .and_then(|it| self.declaring_node(it));
        let Some((node, _)) = declared else { return Visibility::Public };
        let owner = node.parent().and_then(|list| list.parent());
        let inherits = owner.is_some_and(|owner| match ast::Impl::cast(owner.clone()) {
            Some(block) => block.trait_().is_some(),
            None => matches!(owner.kind(), TRAIT | ENUM | VARIANT),
        });
        match node.children().find(|child| child.kind() == VISIBILITY) {
            _ if inherits || node.kind() == MACRO_RULES => Visibility::Public,
            Some(written) if written.text() == "pub" => Visibility::Public,
            Some(_) => Visibility::Crate,
            None => Visibility::Module,
        }
    }

    /// Whether `offset` names a struct with braces, which unlike other structs is no value.
    pub fn declares_record(&self, offset: TextSize) -> bool {
        let declared = self.token_at(offset).and_then(|token| self.declaring_node(token));
        declared.is_some_and(|(node, _)| node.children().any(|it| it.kind() == RECORD_FIELD_LIST))
    }

    /// The outermost item around `offset` that is not a module or a macro call: nothing outside it
    /// can see a local declared there.
    pub fn local_scope(&self, offset: TextSize, kind: Kind) -> Option<TextRange> {
        let holds = |node: &SyntaxNode| match kind {
            Kind::Local => matches!(node.kind(), FN | CONST | STATIC | MACRO_RULES),
            _ => ast::Item::can_cast(node.kind()) && !matches!(node.kind(), MODULE | MACRO_CALL),
        };
        self.ancestors(self.token_at(offset)?)
            .into_iter()
            .rfind(|(node, ..)| holds(node))
            .map(|(_, range, _)| range)
    }

    /// For a member of an inherent impl: where its type is named, and that type's generic
    /// arguments unless the impl has parameters that could stand for any.
    pub fn inherent_type_at(&self, offset: TextSize) -> Option<(TextSize, Option<String>)> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let block =
            ast::Impl::cast(node.parent()?.parent()?).filter(|block| block.trait_().is_none())?;
        let segment = last_segment(&block.self_ty()?)?;
        let arguments = segment.syntax().children().find(|child| child.kind() == GENERIC_ARG_LIST);
        let is_generic = block
            .generic_param_list()
            .is_some_and(|list| list.type_or_const_params().next().is_some());
        Some((
            layer.range(segment.syntax())?.start(),
            arguments.filter(|_| !is_generic).map(|it| compact(&it)),
        ))
    }
}

pub(super) fn kind_of(node: &SyntaxNode) -> Option<Kind> {
    Some(match node.kind() {
        FN if ast::Fn::cast(node.clone())?
            .param_list()
            .is_some_and(|list| list.self_param().is_some()) =>
        {
            Kind::Method
        }
        FN => Kind::Function,
        STRUCT => Kind::Struct,
        ENUM => Kind::Enum,
        UNION => Kind::Union,
        TRAIT => Kind::Trait,
        TYPE_ALIAS => Kind::Type,
        MODULE => Kind::Module,
        CONST => Kind::Constant,
        STATIC => Kind::Static,
        MACRO_RULES | MACRO_DEF => Kind::Macro,
        RECORD_FIELD => Kind::Field,
        VARIANT => Kind::Variant,
        IMPL => Kind::Impl,
        IDENT_PAT => Kind::Local,
        TYPE_PARAM | CONST_PARAM => Kind::Generic,
        LIFETIME_PARAM | LABEL => Kind::Lifetime,
        _ => return None,
    })
}

/// Where a node starts once the plain comments that the parser attached to it are left out.
pub(super) fn own_start(node: &SyntaxNode) -> Option<TextSize> {
    let is_own = |child: &ra_ap_syntax::SyntaxElement| match child {
        NodeOrToken::Token(token) if token.kind() == COMMENT => doc_comment(token.text()).is_some(),
        _ => child.kind() != WHITESPACE,
    };
    node.children_with_tokens().find(is_own).map(|child| child.text_range().start())
}

fn inside_braces(node: &SyntaxNode) -> Option<TextRange> {
    let last = node.last_child()?;
    let list = if last.kind() == BLOCK_EXPR { last.last_child()? } else { last };
    let (open, close) = (list.first_child_or_token()?, list.last_child_or_token()?);
    (open.kind() == L_CURLY && close.kind() == R_CURLY)
        .then(|| TextRange::new(open.text_range().end(), close.text_range().start()))
}

fn container(node: &SyntaxNode) -> Option<Container> {
    let kind = kind_of(node).filter(|kind| !kind.is_local())?;
    let Some(block) = ast::Impl::cast(node.clone()) else {
        let name =
            ast::AnyHasName::cast(node.clone())?.name()?.text().trim_start_matches("r#").to_owned();
        return Some(Container { kind, name, implements: None, header: None });
    };
    let (own, implemented) = (block.self_ty()?, block.trait_());
    let header = implemented
        .iter()
        .chain([&own])
        .map(|it| compact(it.syntax()))
        .collect::<Vec<_>>()
        .join(" for ");
    Some(Container {
        kind,
        name: type_name(&own),
        implements: implemented.as_ref().map(type_name),
        header: Some(header),
    })
}

fn last_segment(written: &ast::Type) -> Option<ast::PathSegment> {
    match written {
        ast::Type::PathType(path) => path.path()?.segment(),
        ast::Type::RefType(reference) => last_segment(&reference.ty()?),
        ast::Type::DynTraitType(object) => {
            last_segment(&object.type_bound_list()?.bounds().next()?.ty()?)
        }
        _ => None,
    }
}

fn type_name(written: &ast::Type) -> String {
    let name = last_segment(written).and_then(|segment| segment.name_ref());
    name.map_or_else(
        || compact(written.syntax()),
        |name| name.text().trim_start_matches("r#").to_owned(),
    )
}

fn compact(node: &SyntaxNode) -> String {
    node.text().to_string().split_whitespace().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_and_declarations_inside_macros_are_found() {
        let file = RustFile::fixture(
            "// plain\n/// Doc.\npub struct S { a: u8 }\nenum E { A, B { b: u8 } }\n\
             impl<T> fmt::Display for &S<T> { fn fmt(&self, f: F) { let x = P { y: 1 }; } }\n\
             cfg_if! { if #[cfg(a)] { mod m { fn r#type() {} } } }\n\
             macro_rules! w { ($t:ty, $n:ident) => { impl W for $t { fn bits(&self) {} fn $n() {} } } }",
        );
        let found = file.declarations();
        let listed = found.iter().map(|it| {
            let path: String =
                it.containers.iter().map(|container| format!("{}::", container.name)).collect();
            format!("{} {path}{}\n", it.kind.name(), it.name)
        });
        expect_test::expect![[r#"
            struct S
            field S::a
            enum E
            variant E::A
            variant E::B
            field E::B::b
            impl S::impl Display for S
            method S::fmt
            module m
            function m::type
            macro w
            impl w::_t::impl W for _t
            method w::_t::bits
        "#]]
        .assert_eq(&listed.collect::<String>());
        assert!(file.text()[found[0].range].starts_with("/// Doc."));
    }
}
