//! The signature changes that are valid for a function.

use syn::spanned::Spanned;
use syn::{Block, FnArg, Pat, Signature};

use crate::soak::text::has_word;

#[derive(Debug, Clone)]
pub struct Function {
    /// Without `self`. Empty if any is a pattern, since `--order` needs every name.
    pub parameters: Vec<String>,
    /// A parameter that neither the body nor the rest of the signature depends on.
    pub unused: Option<String>,
}

impl Function {
    /// `None` for a function whose shape is fixed by a foreign caller.
    pub fn of(signature: &Signature, body: Option<&Block>) -> Option<Self> {
        if signature.abi.is_some() {
            return None;
        }
        let typed = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let named = typed.map(|typed| match &*typed.pat {
            Pat::Ident(pattern) => Some((pattern.ident.to_string(), text_of(&typed.ty))),
            _ => None,
        });
        let named: Vec<_> = named.collect::<Option<_>>().unwrap_or_default();
        let may_guide_inference = !signature.generics.params.is_empty();
        let may_lend = |type_: &str| {
            type_.contains(['&', '\'']) && text_of(&signature.output).contains(['&', '\''])
        };
        let body = body.filter(|_| !may_guide_inference && !named.is_empty()).map(text_of);
        let unused = body.and_then(|body| {
            named.iter().find(|(name, type_)| !has_word(&body, name) && !may_lend(type_)).cloned()
        });
        let parameters = named.into_iter().map(|(name, _)| name).collect();
        Some(Self { parameters, unused: unused.map(|(name, _)| name) })
    }
}

fn text_of(node: &impl Spanned) -> String {
    node.span().source_text().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unused(source: &str) -> Option<String> {
        let function: syn::ItemFn = syn::parse_str(source).unwrap();
        Function::of(&function.sig, Some(&function.block))?.unused
    }

    #[test]
    fn a_parameter_is_unused_only_if_nothing_depends_on_it() {
        assert_eq!(unused("fn f(a: u8, b: u8) { g(a) }").as_deref(), Some("b"));
        assert_eq!(unused(r#"fn f(a: u8) { print!("{a}") }"#), None);
        assert_eq!(unused("fn f<T>(a: T) {}"), None);
        assert_eq!(unused(r#"fn f(a: &u8) -> &str { "" }"#), None);
    }
}
