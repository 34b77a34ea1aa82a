//! Adding a `use` to a module.

use std::collections::{BTreeMap, BTreeSet};

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasName, HasVisibility};
use refactor_text::{Edit, TextRange, TextSize, indentation, line_ending, line_start};

use super::cfg::{Atom, Cfg};
use super::file::RustFile;
use super::import_style::{Granularity, ImportStyle, braced, entries, families, segments};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NewImport {
    /// What follows `use`.
    pub path: String,
    pub condition: Cfg,
    pub visibility: String,
    /// Lints.
    pub allows: Vec<String>,
}

impl NewImport {
    pub fn plain(path: String) -> Self {
        Self { path, condition: Cfg::TRUE, visibility: String::new(), allows: Vec::new() }
    }

    /// Its parent and its last part, if it can share a `use` with others.
    fn parts(&self) -> Option<(&str, &str)> {
        let is_single = !self.path.contains(['{', '*']);
        let is_bare = self.condition == Cfg::TRUE && self.allows.is_empty();
        self.path.rsplit_once("::").filter(|_| is_single && is_bare)
    }

    fn written(&self, line_break: &str) -> String {
        let item = format!("{} use {};", self.visibility, self.path);
        written_attributes(&self.condition, &self.allows, line_break) + item.trim_start()
    }
}

/// A `cfg` and an `allow`, each only if it says anything, and each followed by `separator`.
pub fn written_attributes(condition: &Cfg, allows: &[String], separator: &str) -> String {
    let as_usual = |leaf: &Cfg| match leaf {
        Cfg::Atom(Atom { key, value: Some(family) })
            if key == "target_family" && matches!(family.as_str(), "unix" | "windows") =>
        {
            Cfg::Atom(Atom { key: family.clone(), value: None })
        }
        leaf => leaf.clone(),
    };
    let gate = (*condition != Cfg::TRUE).then(|| format!("cfg({})", condition.map(&as_usual)));
    let allow = (!allows.is_empty()).then(|| format!("allow({})", allows.join(", ")));
    gate.into_iter().chain(allow).map(|it| format!("#[{it}]{separator}")).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Standard,
    Dependency,
    Own,
}

/// Where an import belongs among others. A blank line separates the groups.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Re-exports come last.
    group: (bool, Origin),
    /// As rustfmt has it: `self`, `super`, `crate`, then the rest by name.
    place: (u8, Vec<String>),
}

/// How one module orders its imports.
struct Order {
    is_grouped: bool,
    /// The modules that it declares.
    children: Vec<String>,
}

impl Order {
    fn rank(&self, visibility: &str, path: &str) -> Rank {
        let segments: Vec<_> = path.split("::").map(str::to_owned).collect();
        let (origin, keyword) = match segments[0].as_str() {
            "std" | "core" | "alloc" => (Origin::Standard, 3),
            "self" => (Origin::Own, 0),
            "super" => (Origin::Own, 1),
            "crate" => (Origin::Own, 2),
            _ if self.children.contains(&segments[0]) => (Origin::Own, 3),
            _ => (Origin::Dependency, 3),
        };
        let origin = if self.is_grouped { origin } else { Origin::Own };
        Rank { group: (!visibility.is_empty(), origin), place: (keyword, segments) }
    }
}

type Ranked = (Rank, NewImport);

fn visibility_of(item: &ast::Use) -> String {
    item.visibility().map(|it| it.to_string()).unwrap_or_default()
}

impl RustFile {
    /// The file, or the braces of the inline module around `offset`.
    pub(super) fn item_list_at(&self, offset: TextSize) -> SyntaxNode {
        let layer = self.root_layer();
        let list = layer.ancestors(offset).map(|(node, _)| node).find(|it| it.kind() == ITEM_LIST);
        list.unwrap_or(layer.root)
    }

    /// Where the module around `offset` starts. Two offsets with the same start share their imports.
    pub fn module_start(&self, offset: TextSize) -> TextSize {
        self.item_list_at(offset).text_range().start()
    }

    /// Whether the item declared at `offset` stands directly in a module.
    pub fn is_module_level(&self, offset: TextSize) -> bool {
        let item =
            self.root_layer().ancestors(offset).find(|(node, _)| ast::Item::can_cast(node.kind()));
        item.and_then(|(node, _)| node.parent())
            .is_some_and(|it| matches!(it.kind(), SOURCE_FILE | ITEM_LIST))
    }

    fn item_list_of(&self, body: TextRange) -> SyntaxNode {
        if body.start() == 0.into() { self.root() } else { self.item_list_at(body.start()) }
    }

    /// Whether the module with this body calls a macro that may declare items.
    pub fn calls_item_macros(&self, body: TextRange) -> bool {
        self.item_list_of(body).children().any(|it| it.kind() == MACRO_CALL)
    }

    /// Where the module with this body has an `extern crate` that gives it `name`.
    pub fn extern_crates_named(&self, body: TextRange, name: &str) -> Vec<TextSize> {
        let gives_it = |item: &ast::ExternCrate| match item.rename() {
            Some(alias) => alias.name().is_some_and(|it| it.to_string() == name),
            None => item.name_ref().is_some_and(|it| it.to_string() == name),
        };
        let items = self.item_list_of(body).children().filter_map(ast::ExternCrate::cast);
        items
            .filter(gives_it)
            .filter_map(|it| Some(it.crate_token()?.text_range().start()))
            .collect()
    }

    pub fn add_imports(&self, offset: TextSize, paths: &[String]) -> Vec<Edit> {
        self.add_uses(offset, &paths.iter().cloned().map(NewImport::plain).collect::<Vec<_>>())
    }

    /// The edits that add these imports to the module around `offset`, in its own style.
    pub fn add_uses(&self, offset: TextSize, imports: &[NewImport]) -> Vec<Edit> {
        self.add_uses_in(self.import_style(offset), offset, imports)
    }

    pub fn add_uses_in(
        &self,
        style: ImportStyle,
        offset: TextSize,
        imports: &[NewImport],
    ) -> Vec<Edit> {
        let list = self.item_list_at(offset);
        let uses: Vec<_> = list.children().filter_map(ast::Use::cast).collect();
        let (shareable, mut separate): (Vec<_>, Vec<_>) =
            imports.iter().cloned().partition(|it| it.parts().is_some());
        let mut edits = Vec::new();
        for visibility in shareable.iter().map(|it| &it.visibility).collect::<BTreeSet<_>>() {
            let is_open =
                |it: &&ast::Use| visibility_of(it) == *visibility && it.attrs().next().is_none();
            let open: Vec<_> = uses.iter().filter(is_open).filter_map(ast::Use::use_tree).collect();
            let own: Vec<_> = shareable.iter().filter(|it| it.visibility == *visibility).collect();
            let left = match style.granularity.unwrap_or(Granularity::Module) {
                Granularity::Crate => self.join_by_crate(&open, &own, &mut edits),
                Granularity::Module => self.join_by_module(&open, &own, &mut edits),
                Granularity::Item => {
                    let paths = own.iter().map(|it| it.path.clone());
                    paths.filter(|path| open.iter().all(|it| it.to_string() != *path)).collect()
                }
            };
            let import = |it| NewImport { visibility: visibility.clone(), ..NewImport::plain(it) };
            separate.extend(left.into_iter().map(import));
        }
        let children = list.children().filter_map(|it| ast::Module::cast(it)?.name());
        let order = Order {
            is_grouped: style.is_grouped.unwrap_or(true),
            children: children.map(|it| it.to_string()).collect(),
        };
        let mut separate: Vec<Ranked> =
            separate.into_iter().map(|it| (order.rank(&it.visibility, &it.path), it)).collect();
        separate.sort();
        separate.dedup();
        let ranked = |it: &ast::Use| {
            Some((order.rank(&visibility_of(it), &it.use_tree()?.to_string()), it.syntax().clone()))
        };
        let existing: Vec<_> = uses.iter().filter_map(ranked).collect();
        if existing.is_empty() {
            edits.extend(
                (!separate.is_empty()).then(|| self.first_imports(style, &list, &separate)),
            );
        } else {
            edits.extend(groups(&separate).flat_map(|group| self.placed(&existing, group)));
        }
        edits
    }

    /// Adds each import to the one of `open` that is for its module. Gives trees for the rest.
    fn join_by_module(
        &self,
        open: &[ast::UseTree],
        imports: &[&NewImport],
        edits: &mut Vec<Edit>,
    ) -> Vec<String> {
        let (mut by_parent, mut left) = (BTreeMap::<_, BTreeSet<_>>::new(), Vec::new());
        for (parent, leaf) in imports.iter().filter_map(|it| it.parts()) {
            by_parent.entry(parent).or_default().insert(leaf);
        }
        for (parent, leaves) in by_parent {
            let leaves = Vec::from_iter(leaves);
            match open.iter().find_map(|it| self.joined(it, parent, &leaves)) {
                Some(joining) => edits.extend(joining),
                None => left.push(format!("{parent}::{}", braced(&leaves))),
            }
        }
        left
    }

    /// The same with the one that is for its crate.
    fn join_by_crate(
        &self,
        open: &[ast::UseTree],
        imports: &[&NewImport],
        edits: &mut Vec<Edit>,
    ) -> Vec<String> {
        let paths: Vec<Vec<_>> = imports.iter().map(|it| it.path.split("::").collect()).collect();
        let (paths, mut left) = (Vec::from_iter(paths.iter().map(Vec::as_slice)), Vec::new());
        for (root, family) in families(&paths) {
            let mut alike =
                open.iter().filter(|it| segments(it).first().is_some_and(|it| it == root));
            match alike.find_map(|it| self.merged(it, &family)) {
                Some(merging) => edits.extend(merging),
                None => left.extend(entries(&family)),
            }
        }
        left
    }

    /// The edits that put the imports of one group among the `existing` ones, of which there are some.
    fn placed(&self, existing: &[(Rank, SyntaxNode)], new: &[Ranked]) -> Vec<Edit> {
        let (group, ending) = (new[0].0.group, line_ending(self.text()));
        let indent = indentation(self.text(), existing[0].1.text_range().start());
        let line_break = format!("{ending}{indent}");
        let end = |item: &SyntaxNode| self.after_line_comment(item.text_range().end());
        let like: Vec<_> = existing.iter().filter(|it| it.0.group == group).collect();
        let Some((_, last)) = like.last() else {
            let block = self.block(new, indent);
            let first = existing.iter().find(|it| it.0.group.0 == group.0).unwrap_or(&existing[0]);
            return vec![match existing.iter().rfind(|it| it.0.group < group) {
                Some((_, previous)) => {
                    Edit::insert(end(previous), format!("{ending}{line_break}{block}"))
                }
                None => Edit::insert(self.above(&first.1), format!("{block}{ending}{line_break}")),
            }];
        };
        let place = |(rank, import): &Ranked| {
            let written = import.written(&line_break);
            match like.iter().find(|it| it.0 > *rank) {
                Some((_, next)) => Edit::insert(self.above(next), written + &line_break),
                None => Edit::insert(end(last), format!("{line_break}{written}")),
            }
        };
        new.iter().map(place).collect()
    }

    fn block(&self, imports: &[Ranked], indent: &str) -> String {
        let ending = line_ending(self.text());
        let line_break = format!("{ending}{indent}");
        let lines = |group: &[Ranked]| {
            group.iter().map(|it| it.1.written(&line_break)).collect::<Vec<_>>().join(&line_break)
        };
        groups(imports).map(lines).collect::<Vec<_>>().join(&format!("{ending}{line_break}"))
    }

    /// Where an item starts with its comments, unless they open the file, as a licence or a title does.
    fn above(&self, item: &SyntaxNode) -> TextSize {
        let start = item.text_range().start();
        let line = line_start(self.text(), start);
        let opens_the_file = line <= TextSize::of(refactor_text::BOM);
        // The parser gives an item the comment at the end of the line before it.
        let ends_a_line = !self.text()[TextRange::new(line, start)].trim().is_empty();
        super::declarations::own_start(item)
            .filter(|_| opens_the_file || ends_a_line)
            .unwrap_or(start)
    }

    /// The edits that add `leaves` to `tree`, if that imports from `parent`.
    fn joined(&self, tree: &ast::UseTree, parent: &str, leaves: &[&str]) -> Option<Vec<Edit>> {
        let written = tree.to_string();
        let Some(list) = tree.use_tree_list() else {
            let own = written
                .strip_prefix(parent)?
                .strip_prefix("::")
                .filter(|it| !it.contains([':', '*']))?;
            let mut all = [leaves, &[own]].concat();
            all.sort();
            all.dedup();
            let end = tree.syntax().text_range().end();
            return Some(vec![Edit::replace(
                TextRange::new(end - TextSize::of(own), end),
                braced(&all),
            )]);
        };
        let prefix = tree.path().map(|it| format!("{it}::")).unwrap_or_default();
        if let Some(rest) = parent.strip_prefix(&prefix) {
            return list.use_trees().find_map(|it| self.joined(&it, rest, leaves));
        }
        tree.path().filter(|it| it.to_string() == parent).and_then(|_| self.listed(&list, leaves))
    }

    /// A block of imports for a module that has none. It goes after any `mod name;` that the module starts with.
    fn first_imports(&self, style: ImportStyle, list: &SyntaxNode, imports: &[Ranked]) -> Edit {
        let (text, ending) = (self.text(), line_ending(self.text()));
        let is_heading = |it: &SyntaxNode| {
            it.kind() == EXTERN_CRATE
                || ast::Module::cast(it.clone()).is_some_and(|it| it.item_list().is_none())
        };
        let items: Vec<_> = list.children().filter(|it| ast::Item::can_cast(it.kind())).collect();
        let block = |indent: &str| self.block(imports, indent);
        match (items.iter().find(|it| !is_heading(it)), items.last()) {
            (Some(first), _) => {
                let start =
                    if style.has_no_title { first.text_range().start() } else { self.above(first) };
                let indent = indentation(text, start);
                Edit::insert(start, format!("{}{ending}{ending}{indent}", block(indent)))
            }
            (None, Some(last)) => {
                let indent = indentation(text, last.text_range().start());
                Edit::insert(
                    self.after_line_comment(last.text_range().end()),
                    format!("{ending}{ending}{indent}{}", block(indent)),
                )
            }
            (None, None) if list.kind() == ITEM_LIST => Edit::insert(
                list.text_range().end() - TextSize::of('}'),
                format!(" {} ", block("")),
            ),
            (None, None) => {
                let gap = if text.trim_start_matches(refactor_text::BOM).is_empty() {
                    ""
                } else {
                    ending
                };
                Edit::insert(TextSize::of(&**text), format!("{gap}{}{ending}", block("")))
            }
        }
    }

    /// `offset`, or the end of a comment that follows it on its line.
    pub(super) fn after_line_comment(&self, offset: TextSize) -> TextSize {
        let comments = &self.tokens.comments;
        let next = comments.get(comments.partition_point(|it| it.start() < offset));
        let is_beside = |comment: &&TextRange| {
            self.text()[offset.into()..comment.start().into()]
                .chars()
                .all(|c| c == ' ' || c == '\t')
        };
        next.filter(is_beside).map_or(offset, |comment| comment.end())
    }
}

fn groups(sorted: &[Ranked]) -> impl Iterator<Item = &[Ranked]> {
    sorted.chunk_by(|a, b| a.0.group == b.0.group)
}

#[cfg(test)]
mod tests {
    use refactor_text::EditSet;

    use super::*;

    fn importing(text: &str, paths: &[&str]) -> String {
        let offset = refactor_text::whole_words(text, "f").next().unwrap().start();
        let paths: Vec<_> = paths.iter().map(|it| it.to_string()).collect();
        EditSet::new(RustFile::fixture(text).add_imports(offset, &paths)).unwrap().apply(text)
    }

    #[test]
    fn an_import_joins_its_like() {
        let text =
            "use std::io::Read; // why\n\nuse crate::b::{self, Y};\nuse crate::c::B;\nfn f() {}\n";
        let paths = ["crate::a::A", "crate::b::X", "crate::c::A", "std::path::P", "std::path::Q"];
        let expected = "use std::io::Read; // why\nuse std::path::{P, Q};\n\nuse crate::a::A;\n\
                        use crate::b::{self, X, Y};\nuse crate::c::{A, B};\nfn f() {}\n";
        assert_eq!(importing(text, &paths), expected);
    }

    #[test]
    fn a_new_group_is_set_apart_and_a_nested_tree_is_joined() {
        let text = "use log::info;\nfn f() {}\n";
        let expected = "use std::a;\n\nuse log::info;\n\nuse super::c;\nuse crate::b;\nfn f() {}\n";
        assert_eq!(importing(text, &["crate::b", "std::a", "super::c"]), expected);
        let nested = importing("use crate::{a::X, b::{Y, Z}}; fn f() {}", &["crate::b::A"]);
        assert_eq!(nested, "use crate::{a::X, b::{A, Y, Z}}; fn f() {}");
    }

    #[test]
    fn the_modules_own_style_is_followed() {
        let by_crate = "use std::{a::X, b::Y};\n\nuse crate::c::Z;\nfn f() {}";
        assert_eq!(
            importing(by_crate, &["std::a::W", "std::d::e::V", "crate::b::U", "x::p::Q", "x::R"]),
            "use std::{a::{W, X}, b::Y, d::e::V};\n\nuse x::{R, p::Q};\n\nuse crate::{b::U, c::Z};\nfn f() {}"
        );
        let by_item = "use crate::a::X;\nuse crate::a::Z;\nuse std::b::B;\nfn f() {}";
        assert_eq!(
            importing(by_item, &["crate::a::Y", "log::info"]),
            "use crate::a::X;\nuse crate::a::Y;\nuse crate::a::Z;\nuse log::info;\nuse std::b::B;\nfn f() {}"
        );
    }

    #[test]
    fn the_first_import_follows_inner_docs_and_keeps_the_layout() {
        let text = "use a;\r\nmod m {\r\n\t//! Docs.\r\n\r\n\t/// F.\r\n\tfn f() {}\r\n}";
        let expected = "use a;\r\nmod m {\r\n\t//! Docs.\r\n\r\n\tuse b::C;\r\n\r\n\t/// F.\r\n\tfn f() {}\r\n}";
        assert_eq!(importing(text, &["b::C"]), expected);
    }
}
