//! The generic parameters and bounds of a declaration, and the types that it names.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasGenericArgs};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::macro_trees::Layer;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Generic {
    pub name: String,
    /// As written, without a default.
    pub written: String,
    pub bounds: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Header {
    /// With its brackets, or empty where it would go.
    pub generic_list: TextRange,
    pub generics: Vec<Generic>,
    /// From the end of what precedes it. Empty if there is none.
    pub where_clause: TextRange,
    pub predicates: Vec<String>,
    /// An impl's type.
    pub self_type: Option<TextRange>,
}

/// A type such as `&'a mut a::Name<'b, T>`.
#[derive(Debug, Clone)]
pub struct NamedType {
    /// All of it but the `&'a mut`.
    pub path: TextRange,
    pub name: TextRange,
    pub arguments: Vec<String>,
}

impl RustFile {
    /// Of the function, type or impl declared at `offset`.
    pub fn header_at(&self, offset: TextSize) -> Option<Header> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let child = |kind| node.children().find(|it| it.kind() == kind);
        let written = |it: &SyntaxNode| Some(self.text()[layer.range(it)?].to_owned());
        let generic = |parameter: SyntaxNode| {
            let name = parameter.children().find(|it| matches!(it.kind(), NAME | LIFETIME))?;
            let bounds = parameter.children().find(|it| it.kind() == TYPE_BOUND_LIST);
            let mut whole = layer.range(&parameter)?;
            if let Some(default) = parameter.children_with_tokens().find(|it| it.kind() == EQ) {
                whole = TextRange::new(whole.start(), layer.in_file(default.text_range())?.start());
            }
            Some(Generic {
                name: written(&name)?,
                written: self.text()[whole].trim_end().to_owned(),
                bounds: bounds.as_ref().and_then(written),
            })
        };
        let (list, clause) = (child(GENERIC_PARAM_LIST), child(WHERE_CLAUSE));
        let rest = clause.clone().or_else(|| node.last_child())?;
        let before = match rest.prev_sibling() {
            Some(previous) => layer.range(&previous)?.end(),
            None => self.token_at(offset)?.range().end(),
        };
        let end = clause.as_ref().and_then(|it| layer.range(it)).map_or(before, TextRange::end);
        let after_the_name = TextRange::empty(self.token_at(offset)?.range().end());
        let block = ast::Impl::cast(node.clone());
        Some(Header {
            generic_list: list.as_ref().and_then(|it| layer.range(it)).unwrap_or(after_the_name),
            generics: list
                .iter()
                .flat_map(SyntaxNode::children)
                .map(generic)
                .collect::<Option<_>>()?,
            where_clause: TextRange::new(before, end),
            predicates: (clause.iter().flat_map(SyntaxNode::children))
                .map(|it| written(&it))
                .collect::<Option<_>>()?,
            self_type: block.and_then(|it| layer.range(it.self_ty()?.syntax())),
        })
    }

    /// The type that fills `range`, if it is a path or a reference to one.
    pub fn named_type(&self, range: TextRange) -> Option<NamedType> {
        let around = self.ancestors(self.token_at(range.start())?);
        let mut fitting = around.into_iter().filter(|it| it.1 == range);
        let (written, layer) = fitting.find_map(|it| Some((ast::Type::cast(it.0)?, it.2)))?;
        match written {
            ast::Type::RefType(reference) => self.named(reference.ty()?.syntax(), &layer),
            plain => self.named(plain.syntax(), &layer),
        }
    }

    /// The type whose path ends in the name at `offset`.
    pub fn type_named_at(&self, offset: TextSize) -> Option<NamedType> {
        let mut around = self.ancestors(self.token_at(offset)?).into_iter();
        let (node, _, layer) = around.find(|it| it.0.kind() == PATH_TYPE)?;
        self.named(&node, &layer).filter(|it| it.name.start() == offset)
    }

    fn named(&self, node: &SyntaxNode, layer: &Layer) -> Option<NamedType> {
        let last = ast::PathType::cast(node.clone())?.path()?.segment()?;
        let arguments = last.generic_arg_list().into_iter().flat_map(|it| it.generic_args());
        Some(NamedType {
            path: layer.range(node)?,
            name: layer.range(last.name_ref()?.syntax())?,
            arguments: arguments.map(|it| it.to_string().split_whitespace().collect()).collect(),
        })
    }

    /// Each place in a type where a lifetime is left out: a `'_`, or the empty range after a `&`.
    pub fn elided_lifetimes(&self, range: TextRange) -> Vec<TextRange> {
        let has_its_own = |token| {
            let around = self.ancestors(token).into_iter().filter(|it| range.contains_range(it.1));
            around.map(|it| it.0).any(|node| {
                node.kind() == FN_PTR_TYPE
                    || node.children().any(|it| it.kind() == PARENTHESIZED_ARG_LIST)
            })
        };
        let elided = self.tokens_in(range).filter_map(|it| match it.kind() {
            AMP if it.next_if(LIFETIME_IDENT).is_none() => {
                Some((it, TextRange::empty(it.range().end())))
            }
            LIFETIME_IDENT if it.text() == "'_" => Some((it, it.range())),
            _ => None,
        });
        elided.filter(|it| !has_its_own(it.0)).map(|it| it.1).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impls_header_is_taken_apart() {
        let text = "impl<'a, T: A + B, const N: usize> m::S<'a, Vec<T>> where T: C, {}";
        let file = RustFile::fixture(text);
        let header = file.header_at(0.into()).unwrap();
        let names: Vec<_> = header.generics.iter().map(|it| &it.name).collect();
        assert_eq!(names, ["'a", "T", "N"]);
        assert_eq!(header.generics[1].bounds.as_deref(), Some("A + B"));
        assert_eq!((&text[header.where_clause], &*header.predicates[0]), (" where T: C,", "T: C"));
        let own = file.named_type(header.self_type.unwrap()).unwrap();
        assert_eq!((&text[own.name], own.arguments.join("|")), ("S", "'a|Vec<T>".into()));
    }

    #[test]
    fn a_closures_references_are_its_own() {
        let text = "type A = (&u8, &'a u8, I<'_>, Box<dyn Fn(&u8) -> &u8>);";
        let whole = TextRange::new(9.into(), TextSize::of(text));
        let found = RustFile::fixture(text).elided_lifetimes(whole);
        assert_eq!(found.iter().map(|it| &text[*it]).collect::<Vec<_>>(), ["", "'_"]);
    }
}
