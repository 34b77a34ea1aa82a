//! Adding a `use` to a module.

use std::collections::BTreeMap;

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::SyntaxNode;
use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasVisibility};
use refactor_text::{Edit, TextRange, TextSize, indentation, line_ending, line_start};

use super::cfg::{Atom, Cfg};
use super::file::RustFile;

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

    fn rank(&self) -> Rank {
        Rank::of(&self.visibility, &self.path)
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
    /// As rustfmt has it: `self`, then `super`, then the rest by name.
    place: (u8, Vec<String>),
}

impl Rank {
    fn of(visibility: &str, path: &str) -> Self {
        let segments: Vec<_> = path.split("::").map(str::to_owned).collect();
        let (origin, keyword) = match segments[0].as_str() {
            "std" | "core" | "alloc" => (Origin::Standard, 2),
            "self" => (Origin::Own, 0),
            "super" => (Origin::Own, 1),
            "crate" => (Origin::Own, 2),
            _ => (Origin::Dependency, 2),
        };
        Self { group: (!visibility.is_empty(), origin), place: (keyword, segments) }
    }
}

fn visibility_of(item: &ast::Use) -> String {
    item.visibility().map(|it| it.to_string()).unwrap_or_default()
}

impl RustFile {
    /// The file, or the braces of the inline module around `offset`.
    fn item_list_at(&self, offset: TextSize) -> SyntaxNode {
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
            Some(alias) => ast::HasName::name(&alias).is_some_and(|it| it.to_string() == name),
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

    /// The edits that add these imports to the module around `offset`, each in its group.
    pub fn add_uses(&self, offset: TextSize, imports: &[NewImport]) -> Vec<Edit> {
        let list = self.item_list_at(offset);
        let uses: Vec<_> = list.children().filter_map(ast::Use::cast).collect();
        let (mut edits, mut separate, mut families) =
            (Vec::new(), Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for import in imports {
            match import.parts() {
                Some((parent, leaf)) => {
                    families.entry((&import.visibility, parent)).or_default().push(leaf)
                }
                None => separate.push(import.clone()),
            }
        }
        for ((visibility, parent), mut leaves) in families {
            leaves.sort();
            leaves.dedup();
            let mut open = uses
                .iter()
                .filter(|it| visibility_of(it) == *visibility && it.attrs().next().is_none());
            match open.find_map(|it| self.joined(&it.use_tree()?, parent, &leaves)) {
                Some(joining) => edits.extend(joining),
                None => separate.push(NewImport {
                    visibility: visibility.clone(),
                    ..NewImport::plain(format!("{parent}::{}", braced(&leaves)))
                }),
            }
        }
        separate.sort_by_cached_key(|it| (it.rank(), it.clone()));
        separate.dedup();
        let ranked = |it: &ast::Use| {
            Some((Rank::of(&visibility_of(it), &it.use_tree()?.to_string()), it.syntax().clone()))
        };
        let existing: Vec<_> = uses.iter().filter_map(ranked).collect();
        if existing.is_empty() {
            edits.extend((!separate.is_empty()).then(|| self.first_imports(&list, &separate)));
        } else {
            edits.extend(groups(&separate).flat_map(|group| self.placed(&existing, group)));
        }
        edits
    }

    /// The edits that put the imports of one group among the `existing` ones, of which there are some.
    fn placed(&self, existing: &[(Rank, SyntaxNode)], new: &[NewImport]) -> Vec<Edit> {
        let (group, ending) = (new[0].rank().group, line_ending(self.text()));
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
        let place = |import: &NewImport| {
            let (rank, written) = (import.rank(), import.written(&line_break));
            match like.iter().find(|it| it.0 > rank) {
                Some((_, next)) => Edit::insert(self.above(next), written + &line_break),
                None => Edit::insert(end(last), format!("{line_break}{written}")),
            }
        };
        new.iter().map(place).collect()
    }

    fn block(&self, imports: &[NewImport], indent: &str) -> String {
        let ending = line_ending(self.text());
        let line_break = format!("{ending}{indent}");
        let lines = |group: &[NewImport]| {
            group.iter().map(|it| it.written(&line_break)).collect::<Vec<_>>().join(&line_break)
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
        let (text, written) = (self.text(), tree.to_string());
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
        let entries: Vec<_> = list.use_trees().map(|it| it.syntax().text_range()).collect();
        let last =
            *entries.last().filter(|_| tree.path().is_some_and(|it| it.to_string() == parent))?;
        let starts_line =
            |at: TextSize| text[TextRange::new(line_start(text, at), at)].trim().is_empty();
        let separator = match entries.iter().all(|it| starts_line(it.start())) {
            true => format!(",{}{}", line_ending(text), indentation(text, last.start())),
            false => ", ".to_owned(),
        };
        let new = leaves.iter().filter(|leaf| entries.iter().all(|it| &text[*it] != **leaf));
        let add = |leaf: &&str| match entries
            .iter()
            .find(|it| &text[**it] > *leaf && &text[**it] != "self")
        {
            Some(next) => Edit::insert(next.start(), format!("{leaf}{separator}")),
            None => Edit::insert(last.end(), format!("{separator}{leaf}")),
        };
        Some(new.map(add).collect())
    }

    /// A block of imports for a module that has none. It goes after any `mod name;` that the module starts with.
    fn first_imports(&self, list: &SyntaxNode, imports: &[NewImport]) -> Edit {
        let (text, ending) = (self.text(), line_ending(self.text()));
        let is_heading = |it: &SyntaxNode| {
            it.kind() == EXTERN_CRATE
                || ast::Module::cast(it.clone()).is_some_and(|it| it.item_list().is_none())
        };
        let items: Vec<_> = list.children().filter(|it| ast::Item::can_cast(it.kind())).collect();
        let block = |indent: &str| self.block(imports, indent);
        match (items.iter().find(|it| !is_heading(it)), items.last()) {
            (Some(first), _) => {
                let start = self.above(first);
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

fn braced(leaves: &[&str]) -> String {
    if let [only] = leaves { (*only).to_owned() } else { format!("{{{}}}", leaves.join(", ")) }
}

fn groups(sorted: &[NewImport]) -> impl Iterator<Item = &[NewImport]> {
    sorted.chunk_by(|a, b| a.rank().group == b.rank().group)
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
    fn the_first_import_follows_inner_docs_and_keeps_the_layout() {
        let text = "use a;\r\nmod m {\r\n\t//! Docs.\r\n\r\n\t/// F.\r\n\tfn f() {}\r\n}";
        let expected = "use a;\r\nmod m {\r\n\t//! Docs.\r\n\r\n\tuse b::C;\r\n\r\n\t/// F.\r\n\tfn f() {}\r\n}";
        assert_eq!(importing(text, &["b::C"]), expected);
    }
}
