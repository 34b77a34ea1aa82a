//! The parts of a function's declaration.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasGenericArgs, HasGenericParams, HasName};
use refactor_text::{TextRange, TextSize};

use super::file::RustFile;
use super::macro_trees::Layer;
use crate::lists::List;

pub(super) const PRIMITIVES: [&str; 17] = [
    "bool", "char", "str", "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64",
    "i128", "isize", "f32", "f64",
];

#[derive(Debug, Clone)]
pub struct Function {
    pub list: List,
    pub receiver: Option<Passing>,
    /// Without `self` and `...`.
    pub parameters: Vec<Parameter>,
    pub is_variadic: bool,
    pub return_type: Option<TextRange>,
    /// Whether the result may hold a reference that it was given.
    pub may_return_a_borrow: bool,
    pub body: Option<TextRange>,
    pub is_async: bool,
    pub is_unsafe: bool,
    /// `extern "C" fn`, or a declaration in an `extern` block.
    pub has_abi: bool,
    /// The attribute, such as `test`, by which the toolchain calls it.
    pub harness: Option<String>,
    /// Whether the return type leaves out a lifetime that the parameters do not settle.
    pub lacks_a_lifetime: bool,
    /// Generic parameters that a call cannot infer.
    pub uninferred: Vec<String>,
    /// In a trait, the trait's generic parameters. In an impl, its arguments for them.
    pub trait_generics: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Parameter {
    /// `None` if its pattern is more than a name.
    pub name: Option<String>,
    pub bindings: Vec<(String, TextRange)>,
    pub type_range: TextRange,
    pub passing: Passing,
    /// Whether its type tells an argument's parts what to coerce to.
    pub guides_coercion: bool,
    /// Whether it takes a closure, whose parameters get their types from it.
    pub takes_a_closure: bool,
    /// Whether it is a reference of any lifetime that the caller likes.
    pub elides_its_lifetime: bool,
    /// The types whose values it may own.
    pub owned_types: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    Copied,
    Shared,
    Mutable,
    /// Moved, unless the type is `Copy`.
    Owned,
}

impl Function {
    /// How many entries of the list come before the first parameter.
    pub fn receivers(&self) -> usize {
        usize::from(self.receiver.is_some())
    }
}

impl RustFile {
    /// The function declared at `offset`, if its parameters can be told apart.
    pub fn function_at(&self, offset: TextSize) -> Option<Function> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let function = ast::Fn::cast(node.clone())?;
        let written = function.param_list()?;
        let range = layer.range(written.syntax())?;
        let open = self.token_at(range.start()).filter(|open| open.tree_range() == range)?;
        let (variadic, fixed): (Vec<_>, Vec<_>) =
            written.params().partition(|it| it.dotdotdot_token().is_some());
        let parameters =
            fixed.iter().map(|it| self.parameter(&function, it, &layer)).collect::<Option<_>>()?;
        let returned = function.ret_type().and_then(|it| it.ty());
        let is_foreign = node.parent().is_some_and(|it| it.kind() == EXTERN_ITEM_LIST);
        let is_harness = |name: &&str| {
            matches!(*name, "test" | "bench" | "panic_handler") || name.starts_with("proc_macro")
        };
        let attributes = self.attributes(&node, &layer);
        let returned_lifetimes =
            returned.as_ref().map(|it| lifetimes(it.syntax())).unwrap_or_default();
        let borrows_self =
            written.self_param().is_some_and(|it| it.syntax().text().contains_char('&'));
        // A macro's `$body` reads as a block that is shorter than the metavariable.
        let body = function.body().and_then(|it| self.written_range(it.syntax(), &layer));
        Some(Function {
            list: self.list(written.syntax(), &layer, open)?,
            receiver: written.self_param().as_ref().map(receiver),
            parameters,
            is_variadic: !variadic.is_empty(),
            return_type: returned.as_ref().and_then(|it| self.written_range(it.syntax(), &layer)),
            may_return_a_borrow: !returned_lifetimes.is_empty()
                || matches!(returned, Some(ast::Type::ImplTraitType(_))),
            body,
            is_async: function.async_token().is_some(),
            is_unsafe: function.unsafe_token().is_some()
                || is_foreign && function.safe_token().is_none(),
            has_abi: is_foreign || function.abi().is_some(),
            harness: attributes.iter().map(|it| it.name()).find(is_harness).map(str::to_owned),
            lacks_a_lifetime: returned_lifetimes.contains(&None)
                && !borrows_self
                && lifetimes(written.syntax()).len() != 1,
            uninferred: uninferred(&function),
            trait_generics: (trait_generics(&node).iter())
                .filter_map(|it| Some(self.text()[self.written_range(it, &layer)?].to_owned()))
                .collect(),
        })
    }

    /// Whether `offset` is in a function that only `cargo test` or `cargo bench` compiles.
    pub fn is_in_test(&self, offset: TextSize) -> bool {
        let layer = self.root_layer();
        let mut functions = layer.ancestors(offset).filter(|(node, _)| node.kind() == FN);
        functions.any(|(node, _)| {
            self.attributes(&node, &layer).iter().any(|it| matches!(it.name(), "test" | "bench"))
        })
    }

    fn parameter(
        &self,
        function: &ast::Fn,
        parameter: &ast::Param,
        layer: &Layer,
    ) -> Option<Parameter> {
        let written = parameter.ty()?;
        let patterns = parameter.pat().into_iter().flat_map(|it| it.syntax().descendants());
        let names = patterns.filter_map(|it| ast::IdentPat::cast(it)?.name());
        let bindings = names.map(|name| {
            let range = self.written_range(name.syntax(), layer)?;
            Some((self.text()[range].trim_start_matches("r#").to_owned(), range))
        });
        let bindings: Vec<_> = bindings.collect::<Option<_>>()?;
        let is_name = matches!(parameter.pat(), Some(ast::Pat::IdentPat(_)));
        let passing = passing(&written);
        let parts = || written.syntax().descendants();
        let is_owned = |it: &SyntaxNode| {
            it.kind() == NAME_REF
                && !it.ancestors().any(|it| matches!(it.kind(), REF_TYPE | PTR_TYPE))
        };
        Some(Parameter {
            name: bindings.first().filter(|_| is_name).map(|(name, _)| name.clone()),
            bindings,
            type_range: self.written_range(written.syntax(), layer)?,
            passing,
            guides_coercion: passing == Passing::Owned
                && parts().any(|it| matches!(it.kind(), DYN_TRAIT_TYPE | FN_PTR_TYPE)),
            takes_a_closure: takes_a_closure(function, &written),
            elides_its_lifetime: matches!(&written, ast::Type::RefType(it) if it.lifetime().is_none()),
            owned_types: parts().filter(is_owned).map(|it| it.text().to_string()).collect(),
        })
    }
}

fn passing(written: &ast::Type) -> Passing {
    match written {
        ast::Type::RefType(it) if it.mut_token().is_some() => Passing::Mutable,
        ast::Type::RefType(_) => Passing::Shared,
        ast::Type::PtrType(_) | ast::Type::FnPtrType(_) => Passing::Copied,
        _ if PRIMITIVES.iter().any(|it| written.syntax().text() == *it) => Passing::Copied,
        _ => Passing::Owned,
    }
}

fn receiver(receiver: &ast::SelfParam) -> Passing {
    match receiver.kind() {
        ast::SelfParamKind::Owned => receiver.ty().as_ref().map_or(Passing::Owned, passing),
        ast::SelfParamKind::Ref => Passing::Shared,
        ast::SelfParamKind::MutRef => Passing::Mutable,
    }
}

/// Whether the type holds an `Fn(..)` bound, or is a generic parameter that has one.
fn takes_a_closure(function: &ast::Fn, written: &ast::Type) -> bool {
    let has_bound =
        |it: &SyntaxNode| it.descendants().any(|it| it.kind() == PARENTHESIZED_ARG_LIST);
    let generics = function
        .syntax()
        .children()
        .filter(|it| matches!(it.kind(), GENERIC_PARAM_LIST | WHERE_CLAUSE));
    let is_about_it = |it: &SyntaxNode| {
        it.first_child().is_some_and(|name| name.text() == written.syntax().text())
    };
    has_bound(written.syntax())
        || generics.flat_map(|it| it.children()).any(|it| is_about_it(&it) && has_bound(&it))
}

/// Each place for a lifetime under `node`, with the name that it has there unless that is elided.
fn lifetimes(node: &SyntaxNode) -> Vec<Option<String>> {
    let has_its_own = |it: &SyntaxNode| {
        let mut around = it.ancestors().take_while(|outer| outer != node);
        around.any(|outer| {
            outer.kind() == FN_PTR_TYPE
                || outer.children().any(|it| it.kind() == PARENTHESIZED_ARG_LIST)
        })
    };
    let places = node.descendants().filter_map(|it| match ast::RefType::cast(it.clone()) {
        _ if it.kind() == LIFETIME => {
            Some((Some(it.text().to_string()).filter(|it| it != "'_"), it))
        }
        reference => reference.filter(|it| it.lifetime().is_none()).map(|_| (None, it)),
    });
    places.filter(|(_, it)| !has_its_own(it)).map(|(name, _)| name).collect()
}

fn trait_generics(function: &SyntaxNode) -> Vec<SyntaxNode> {
    let Some(owner) = function.parent().and_then(|list| list.parent()) else { return Vec::new() };
    if let Some(declared) = ast::Trait::cast(owner.clone()) {
        let parameters =
            declared.generic_param_list().into_iter().flat_map(|it| it.generic_params());
        let name = |it: ast::GenericParam| {
            it.syntax().children().find(|it| matches!(it.kind(), NAME | LIFETIME))
        };
        return parameters.filter_map(name).collect();
    }
    let arguments = || match ast::Impl::cast(owner)?.trait_()? {
        ast::Type::PathType(it) => it.path()?.segment()?.generic_arg_list(),
        _ => None,
    };
    arguments().into_iter().flat_map(|it| it.syntax().children()).collect()
}

fn uninferred(function: &ast::Fn) -> Vec<String> {
    let declared =
        function.generic_param_list().into_iter().flat_map(|it| it.type_or_const_params());
    let is_in_signature = |it: &SyntaxNode| {
        let mut around = it.ancestors().take_while(|outer| outer != function.syntax());
        let is_in_body = function
            .body()
            .is_some_and(|body| body.syntax().text_range().contains_range(it.text_range()));
        !is_in_body && around.any(|it| matches!(it.kind(), PARAM_LIST | RET_TYPE | TYPE_BOUND_LIST))
    };
    let names = function.syntax().descendants().filter(|it| it.kind() == NAME_REF);
    let used: Vec<_> = names.filter(is_in_signature).map(|it| it.text().to_string()).collect();
    let declared = declared.filter_map(|it| Some(it.name()?.text().to_string()));
    declared.filter(|name| !used.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn function(text: &str) -> Option<Function> {
        let name = refactor_text::whole_words(text, "f").next().unwrap();
        RustFile::fixture(text).function_at(name.start())
    }

    #[test]
    fn self_and_the_ellipsis_are_not_parameters() {
        let method =
            function("impl A { fn f(&self, mut a: &mut u8, (b, c): P<A, B>) {} }").unwrap();
        let shapes: Vec<_> = method
            .parameters
            .iter()
            .map(|it| (it.name.as_deref(), it.bindings.len(), it.passing))
            .collect();
        assert_eq!(shapes, [(Some("a"), 1, Passing::Mutable), (None, 2, Passing::Owned)]);
        let foreign = function("extern \"C\" { fn f(a: u8, ...); }").unwrap();
        assert!(foreign.is_variadic && foreign.is_unsafe && foreign.parameters.len() == 1);
        assert!(
            function("macro_rules! m { ($($a:ident)*) => { fn f($($a: u8),*) {} } }").is_none()
        );
    }

    #[test]
    fn a_closure_is_told_by_its_bound() {
        let text = "fn f<A: Fn(u8), B, C>(a: A, b: B, c: C, d: impl FnMut()) where B: FnOnce() {}";
        let takes: Vec<_> =
            function(text).unwrap().parameters.iter().map(|it| it.takes_a_closure).collect();
        assert_eq!(takes, [true, true, false, true]);
    }

    #[test]
    fn what_a_signature_leaves_open_is_found() {
        let lacks = |text| function(text).unwrap().lacks_a_lifetime;
        assert!(lacks("fn f(a: &str, b: &str) -> &str {}") && lacks("fn f() -> I<'_> {}"));
        assert!(!lacks("fn f(a: &str, g: impl Fn(&u8) -> &u8) -> &str {}"));
        assert!(!lacks("impl A { fn f(&self, a: &str) -> &str {} }"));
        let generic = function("fn f<A: Copy, I: Iterator<Item = B>, B>(i: I) { A::g() }");
        assert_eq!(generic.unwrap().uninferred, ["A"]);
    }
}
