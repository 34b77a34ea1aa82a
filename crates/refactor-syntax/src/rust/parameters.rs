//! What it takes to put a value, or a struct's field, in the place of a parameter.

use std::collections::BTreeSet;

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, BinaryOp};
use refactor_text::{Edit, EditSet, TextRange, TextSize};

use super::file::RustFile;

/// The lifetime of the fields whose parameters leave theirs out.
pub const FIELD_LIFETIME: &str = "'a";

/// A parameter's type, as a struct outside the function would have to write it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldType {
    pub text: String,
    /// The lifetimes that it names, with `'_` for those that it leaves out.
    pub lifetimes: BTreeSet<String>,
}

impl RustFile {
    /// `None` if the type at `range` means something only in its function or impl.
    pub fn as_field_type(&self, range: TextRange) -> Option<FieldType> {
        let around = self.ancestors(self.token_at(range.start())?);
        let (written, _, layer) =
            around.iter().rfind(|it| it.1 == range && ast::Type::can_cast(it.0.kind()))?;
        let lists =
            around.iter().flat_map(|it| it.0.children()).filter_map(ast::GenericParamList::cast);
        let generics = lists.flat_map(|it| it.type_or_const_params()).filter_map(|it| it.name());
        let generics: Vec<_> = generics.map(|it| it.to_string()).chain(["Self".into()]).collect();
        let (mut edits, mut lifetimes) = (Vec::new(), BTreeSet::new());
        for node in written.descendants() {
            let has_its_own =
                node.ancestors().take_while(|it| Some(it) != written.parent().as_ref()).any(|it| {
                    it.kind() == FN_PTR_TYPE
                        || it.children().any(|it| it.kind() == PARENTHESIZED_ARG_LIST)
                });
            let (text, at) = (node.text().to_string(), layer.range(&node)? - range.start());
            match node.kind() {
                IMPL_TRAIT_TYPE => return None,
                NAME_REF if generics.contains(&text) => return None,
                _ if has_its_own => {}
                LIFETIME if text != "'static" => {
                    edits.extend((text == "'_").then(|| Edit::replace(at, FIELD_LIFETIME)));
                    lifetimes.insert(text);
                }
                REF_TYPE if node.children().all(|it| it.kind() != LIFETIME) => {
                    edits.push(Edit::insert(
                        at.start() + TextSize::of('&'),
                        format!("{FIELD_LIFETIME} "),
                    ));
                    lifetimes.insert("'_".into());
                }
                _ => {}
            }
        }
        Some(FieldType { text: EditSet::new(edits).ok()?.apply(&self.text()[range]), lifetimes })
    }

    /// Whether a bare number in the place of the variable at `offset` would get its type from what
    /// is around it.
    pub fn gives_a_type_to(&self, offset: TextSize) -> bool {
        let around = self.token_at(offset).map(|it| self.ancestors(it)).unwrap_or_default();
        let mut nodes = around.into_iter().map(|it| it.0).skip_while(|it| it.kind() != PATH_EXPR);
        let (Some(own), Some(user)) = (nodes.next(), nodes.next()) else { return false };
        match ast::Expr::cast(user.clone()) {
            Some(ast::Expr::BinExpr(it)) => {
                let is_a_shift = it
                    .op_token()
                    .is_some_and(|it| it.text().starts_with("<<") || it.text().starts_with(">>"));
                let is_assigned = matches!(it.op_kind(), Some(BinaryOp::Assignment { .. }))
                    && user.first_child().as_ref() == Some(&own);
                let is_typed = |it: ra_ap_syntax::SyntaxNode| {
                    it.text() != own.text()
                        && it
                            .descendants()
                            .any(|it| it.kind() == NAME_REF && it.text() != own.text())
                };
                !is_a_shift && !is_assigned && user.children().any(is_typed)
            }
            Some(ast::Expr::IndexExpr(_)) => user.first_child() != Some(own),
            _ => user.kind() == RECORD_EXPR_FIELD,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_names_the_lifetimes_that_a_parameter_leaves_out() {
        let text = "impl<T> A<T> { fn f<'b>(a: &mut [&'b str], b: I<'_>, c: fn(&u8), d: Vec<T>, e: &Self) {} }";
        let file = RustFile::fixture(text);
        let function = file.function_at(TextSize::of("impl<T> A<T> { fn ")).unwrap();
        let types = function
            .parameters
            .iter()
            .map(|it| file.as_field_type(it.type_range).map(|it| it.text));
        let expected = [Some("&'a mut [&'b str]"), Some("I<'a>"), Some("fn(&u8)"), None, None];
        assert_eq!(types.collect::<Vec<_>>(), expected.map(|it| it.map(String::from)));
    }

    #[test]
    fn a_number_needs_something_typed_beside_it() {
        let gives = |body: &str| {
            let text = format!("fn f() {{ {body} }}");
            RustFile::fixture(&text)
                .gives_a_type_to(refactor_text::whole_words(&text, "x").next().unwrap().start())
        };
        assert!(gives("a.len() + x") && gives("a[x]") && gives("P { a: x }"));
        assert!(
            !gives("x * 2")
                && !gives("x << a")
                && !gives("x.pow(2)")
                && !gives("g(x)")
                && !gives("x * x")
        );
    }
}
