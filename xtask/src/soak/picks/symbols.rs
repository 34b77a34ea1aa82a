//! The declarations under `src/` that a user could rightly change, whatever their `cfg`.

use std::collections::BTreeSet;

use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, Item};

use super::function::Function;
use crate::soak::text::{Position, has_word};
use crate::soak::tree::Tree;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Function,
    Method,
    Field,
    Type,
    Variant,
    Constant,
    Module,
}

#[derive(Debug, Clone)]
pub struct Symbol {
    pub kind: Kind,
    pub name: String,
    pub file: String,
    pub position: Position,
    /// Directly in a module that is not for tests, rather than in a body, a trait or an impl.
    pub is_free: bool,
    /// Declared in a trait or in an impl of one.
    pub is_trait_member: bool,
    pub function: Option<Function>,
}

impl Symbol {
    /// The symbol as it is given on the command line.
    pub fn address(&self, Position { line, column }: Position) -> String {
        format!("{}@{}:{line}:{column}", self.name, self.file)
    }
}

pub fn in_tree(tree: &Tree) -> Vec<Symbol> {
    let sources = tree.rust_files().filter(|(path, _)| path.starts_with("src/"));
    // A file that does not parse is a fragment for `include!`.
    let parsed = sources.filter_map(|(path, text)| Some((path, syn::parse_file(text).ok()?)));
    let mut collector = Collector::default();
    for (path, file) in parsed {
        collector.file = path.to_owned();
        collector.standard_imports.clear();
        collector.visit_file(&file);
    }
    let Collector { found, trait_members, .. } = collector;
    let is_ours = |(symbol, implemented): &(Symbol, Option<String>)| {
        implemented.clone().is_none_or(|it| trait_members.contains(&(it, symbol.name.clone())))
    };
    found.into_iter().filter(is_ours).map(|(symbol, _)| symbol).collect()
}

/// The files of the modules that are compiled under every `cfg`, the crate's root first.
pub fn unconditional_modules(tree: &Tree) -> Vec<String> {
    let root = ["src/lib.rs", "src/main.rs"].into_iter().find(|it| tree.0.contains_key(*it));
    let mut pending: Vec<_> =
        root.map(|it| (it.to_owned(), "src".to_owned())).into_iter().collect();
    let mut files = Vec::new();
    let is_plain = |attributes: &[Attribute]| !has_attribute(attributes, &["cfg", "path"]);
    while let Some((path, folder)) = pending.pop() {
        let file = tree.text(&path).and_then(|text| syn::parse_file(text).ok());
        let Some(file) = file.filter(|file| is_plain(&file.attrs)) else { continue };
        for item in &file.items {
            if let Item::Mod(module) = item
                && module.content.is_none()
                && is_plain(&module.attrs)
            {
                let child = format!("{folder}/{}", module.ident);
                pending.extend([".rs", "/mod.rs"].map(|end| (child.clone() + end, child.clone())));
            }
        }
        files.push(path);
    }
    files
}

#[derive(Default)]
struct Collector {
    /// Each with the trait that it implements, if any.
    found: Vec<(Symbol, Option<String>)>,
    trait_members: BTreeSet<(String, String)>,
    file: String,
    /// The text of the file's `use` items that name the standard library.
    standard_imports: String,
    scope: Scope,
}

#[derive(Default, Clone, PartialEq)]
enum Scope {
    #[default]
    Module,
    Inner,
    Trait(String),
    TraitImpl(String),
}

impl Collector {
    fn add(&mut self, kind: Kind, ident: &Ident, function: Option<Function>) {
        let name = ident.to_string();
        if name == "_" || name.starts_with("r#") {
            return;
        }
        if let Scope::Trait(owner) = &self.scope {
            self.trait_members.insert((owner.clone(), name.clone()));
        }
        let implemented = match &self.scope {
            Scope::TraitImpl(name) => Some(name.clone()),
            _ => None,
        };
        let start = ident.span().start();
        let symbol = Symbol {
            kind,
            name,
            file: self.file.clone(),
            position: Position { line: start.line, column: start.column + 1 },
            is_free: self.scope == Scope::Module,
            is_trait_member: matches!(self.scope, Scope::Trait(_) | Scope::TraitImpl(_)),
            function,
        };
        self.found.push((symbol, implemented));
    }

    fn within(&mut self, scope: Scope, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        visit(self);
        self.scope = outer;
    }

    /// The trait's name if the path may lead to one of this crate's, else a name that none has.
    fn local_trait_name(&self, path: &syn::Path) -> String {
        let names: Vec<_> = path.segments.iter().map(|it| it.ident.to_string()).collect();
        match &names[..] {
            [name] if !has_word(&self.standard_imports, name) => name.clone(),
            [first, .., name] if ["crate", "self", "super"].contains(&&**first) => name.clone(),
            _ => String::new(),
        }
    }
}

impl Visit<'_> for Collector {
    fn visit_item(&mut self, item: &Item) {
        let mut scope = Scope::Inner;
        match item {
            Item::Fn(it) if it.sig.ident != "main" && !is_called_from_outside(&it.attrs) => {
                let function = Function::of(&it.sig, Some(&it.block));
                self.add(Kind::Function, &it.sig.ident, function);
            }
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Type(syn::ItemType { ident, .. }) => self.add(Kind::Type, ident, None),
            Item::Const(syn::ItemConst { ident, attrs, .. })
            | Item::Static(syn::ItemStatic { ident, attrs, .. })
                if !is_called_from_outside(attrs) =>
            {
                self.add(Kind::Constant, ident, None);
            }
            Item::Trait(it) => {
                self.add(Kind::Type, &it.ident, None);
                scope = Scope::Trait(it.ident.to_string());
            }
            Item::Impl(syn::ItemImpl { trait_: Some((_, path, _)), .. }) => {
                scope = Scope::TraitImpl(self.local_trait_name(path));
            }
            // Like test functions, test modules have no uses and would flatter the figures.
            Item::Mod(it) if it.ident != "tests" && it.ident != "test" => {
                self.add(Kind::Module, &it.ident, None);
                scope = self.scope.clone();
            }
            Item::Use(it) => {
                let text = it.tree.span().source_text().unwrap_or_default();
                if ["std::", "core::", "alloc::"].iter().any(|root| text.starts_with(root)) {
                    self.standard_imports += &(text + ";");
                }
            }
            _ => {}
        }
        self.within(scope, |this| visit::visit_item(this, item));
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        match item {
            syn::TraitItem::Fn(it) => {
                self.add(Kind::Method, &it.sig.ident, Function::of(&it.sig, it.default.as_ref()));
            }
            syn::TraitItem::Const(it) => self.add(Kind::Constant, &it.ident, None),
            syn::TraitItem::Type(it) => self.add(Kind::Type, &it.ident, None),
            _ => {}
        }
        self.within(Scope::Inner, |this| visit::visit_trait_item(this, item));
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        match item {
            syn::ImplItem::Fn(it) if !is_called_from_outside(&it.attrs) => {
                self.add(Kind::Method, &it.sig.ident, Function::of(&it.sig, Some(&it.block)));
            }
            syn::ImplItem::Const(it) => self.add(Kind::Constant, &it.ident, None),
            syn::ImplItem::Type(it) => self.add(Kind::Type, &it.ident, None),
            _ => {}
        }
        self.within(Scope::Inner, |this| visit::visit_impl_item(this, item));
    }

    fn visit_field(&mut self, field: &syn::Field) {
        if let Some(ident) = &field.ident {
            self.add(Kind::Field, ident, None);
        }
    }

    fn visit_variant(&mut self, variant: &syn::Variant) {
        self.add(Kind::Variant, &variant.ident, None);
        visit::visit_variant(self, variant);
    }
}

/// By the test harness, the linker or the compiler.
fn is_called_from_outside(attributes: &[Attribute]) -> bool {
    let harness = ["test", "bench", "panic_handler"];
    let linker = ["no_mangle", "export_name", "unsafe"];
    let compiler = ["proc_macro", "proc_macro_derive", "proc_macro_attribute"];
    has_attribute(attributes, &[harness, linker, compiler].concat())
}

fn has_attribute(attributes: &[Attribute], names: &[&str]) -> bool {
    let mut last_segments = attributes.iter().filter_map(|it| it.path().segments.last());
    last_segments.any(|segment| names.iter().any(|name| segment.ident == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_user_could_rename_is_listed() {
        let source = "fn main() {} #[test] fn check() {} trait Own { fn run(); }\n\
            impl Own for S { fn run() {} } impl Clone for S { fn clone(&self) {} }\n\
            impl other::Own for S { fn run() {} } #[cfg(windows)] struct É { x: u8 }";
        let symbols = in_tree(&Tree::of(&[("src/a.rs", source)]));
        let addresses: Vec<_> = symbols.iter().map(|it| it.address(it.position)).collect();
        let expected = "Own@src/a.rs:1:42 run@src/a.rs:1:51 run@src/a.rs:2:21 É@src/a.rs:3:62 \
            x@src/a.rs:3:66";
        assert_eq!(addresses.join(" "), expected);
    }

    #[test]
    fn a_gated_module_is_no_destination() {
        let root = ("src/lib.rs", "mod a; #[cfg(unix)] mod b;");
        let tree = Tree::of(&[root, ("src/a/mod.rs", ""), ("src/b.rs", "")]);
        assert_eq!(unconditional_modules(&tree), ["src/lib.rs", "src/a/mod.rs"]);
    }
}
