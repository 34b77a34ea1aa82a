//! Parses a crate into its modules, each with the names that it binds and the paths that it writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use proc_macro2::{Spacing, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItem, Item, ItemMod, UseTree};

/// The segments of a path. A module's own path starts below the crate root, which has none.
pub type Segments = Vec<String>;

/// Gives the text of a file by its path under `src`, or `None` if there is no such file.
pub type Read<'a> = &'a dyn Fn(&Path) -> Option<String>;

#[derive(Default)]
pub struct Module {
    pub file: PathBuf,
    /// Every path that may lead to another module, with its line.
    pub paths: Vec<(Segments, usize)>,
    /// The name and the path of each `use`. One inside a function counts for the whole module.
    pub uses: Vec<(String, Segments)>,
    pub globs: Vec<Segments>,
    /// The items that it declares, each with the paths written inside.
    pub items: BTreeMap<String, Vec<Segments>>,
}

pub struct Modules(pub BTreeMap<Segments, Module>);

impl Modules {
    pub fn load(read: Read) -> Result<Self> {
        let mut modules = Self(BTreeMap::new());
        modules.add_file(&[], ["lib.rs".into(), "main.rs".into()], read)?;
        Ok(modules)
    }

    fn add_file(&mut self, path: &[String], candidates: [PathBuf; 2], read: Read) -> Result<()> {
        let found = candidates.iter().find_map(|file| Some((file, read(file)?)));
        let (file, text) = found.with_context(|| format!("none of {candidates:?} exists"))?;
        let parsed = syn::parse_file(&text).with_context(|| file.display().to_string())?;
        self.add(path, file, &parsed.items, read)
    }

    fn add(&mut self, path: &[String], file: &Path, items: &[Item], read: Read) -> Result<()> {
        let mut module = Module { file: file.to_owned(), ..Module::default() };
        for item in items {
            if let Item::Mod(child) = item {
                self.add_child(path, file, child, read)?;
                continue;
            }
            let first = module.paths.len();
            module.visit_item(item);
            if let (Some(name), _) = name_and_attributes(item) {
                let inside = module.paths[first..].iter().map(|(path, _)| path.clone());
                module.items.entry(name.to_string()).or_default().extend(inside);
            }
        }
        self.0.insert(path.to_vec(), module);
        Ok(())
    }

    fn add_child(
        &mut self,
        parent: &[String],
        file: &Path,
        child: &ItemMod,
        read: Read,
    ) -> Result<()> {
        if is_test_only(&child.attrs) {
            return Ok(());
        }
        let has_path = child.attrs.iter().any(|it| it.path().is_ident("path"));
        ensure!(!has_path, "{}: `#[path]` is not supported", file.display());
        let path = [parent, &[child.ident.to_string()]].concat();
        let folder = PathBuf::from_iter(&path);
        match &child.content {
            Some((_, items)) => self.add(&path, file, items, read),
            None => {
                self.add_file(&path, [folder.with_extension("rs"), folder.join("mod.rs")], read)
            }
        }
    }
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree) {
        let joined = |name: &Ident| match name == "self" && !prefix.is_empty() {
            true => prefix.to_vec(),
            false => [prefix, &[name.to_string()]].concat(),
        };
        let (name, alias) = match tree {
            UseTree::Path(it) => return self.add_use(&joined(&it.ident), &it.tree),
            UseTree::Group(it) => return it.items.iter().for_each(|it| self.add_use(prefix, it)),
            UseTree::Glob(it) => {
                self.paths.push((prefix.to_vec(), it.star_token.span.start().line));
                return self.globs.push(prefix.to_vec());
            }
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        let path = joined(name);
        self.uses.extend(alias.or(path.last().cloned()).map(|bound| (bound, path.clone())));
        self.paths.push((path, name.span().start().line));
    }

    /// A macro's arguments have no syntax tree, so any names joined by `::` count as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Ident(name) => {
                    let mut path = vec![name.to_string()];
                    while let [
                        TokenTree::Punct(a),
                        TokenTree::Punct(b),
                        TokenTree::Ident(next),
                        after @ ..,
                    ] = rest
                        && (a.as_char(), a.spacing(), b.as_char()) == (':', Spacing::Joint, ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    if path.len() > 1 {
                        self.paths.push((path, name.span().start().line));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            _ if is_test_only(name_and_attributes(item).1) => {}
            Item::Use(it) => self.add_use(&[], &it.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        if !matches!(item, ImplItem::Fn(it) if is_test_only(&it.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    /// A single name is either a local or was imported by a `use`, which is counted itself.
    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() && path.segments.len() > 1 {
            let segments = path.segments.iter().map(|it| it.ident.to_string()).collect();
            self.paths.push((segments, path.segments[0].ident.span().start().line));
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn name_and_attributes(item: &Item) -> (Option<&Ident>, &[Attribute]) {
    match item {
        Item::Const(it) => (Some(&it.ident), &it.attrs),
        Item::Enum(it) => (Some(&it.ident), &it.attrs),
        Item::Fn(it) => (Some(&it.sig.ident), &it.attrs),
        Item::Static(it) => (Some(&it.ident), &it.attrs),
        Item::Struct(it) => (Some(&it.ident), &it.attrs),
        Item::Trait(it) => (Some(&it.ident), &it.attrs),
        Item::Type(it) => (Some(&it.ident), &it.attrs),
        Item::Macro(it) => (it.ident.as_ref(), &it.attrs),
        Item::Impl(it) => (None, &it.attrs),
        Item::Use(it) => (None, &it.attrs),
        _ => (None, &[]),
    }
}

fn is_test_only(attributes: &[Attribute]) -> bool {
    let mut cfgs = attributes.iter().filter(|it| it.path().is_ident("cfg"));
    cfgs.any(|it| it.parse_args::<Ident>().is_ok_and(|name| name == "test"))
}
