//! What a file's `use` items import, and taking parts out of them.

use ra_ap_syntax::SyntaxKind::*;
use ra_ap_syntax::ast::{self, AstNode, AstToken, HasName, HasVisibility};
use refactor_text::{Edit, TextRange, TextSize, indentation, line_ending, removals};

use super::cfg::Cfg;
use super::declarations::own_start;
use super::file::RustFile;
use super::macro_trees::Layer;

/// One leaf of a `use` tree.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Import {
    /// A leading `::` is an empty segment. A glob's `*` and a final `self` are left out.
    pub path: Vec<String>,
    pub alias: Option<String>,
    pub is_glob: bool,
    pub leaf: TextRange,
    /// As written; empty if private.
    pub visibility: String,
    /// The block, or the module's body, that it imports into.
    pub scope: TextRange,
    pub is_in_block: bool,
    pub is_in_macro: bool,
    pub condition: Cfg,
    /// Whether its `use` has attributes or comments, which would be lost with it.
    pub is_annotated: bool,
    /// The lints that its `use` allows.
    pub allows: Vec<String>,
}

impl Import {
    /// The name that it brings in. For `Trait as _`, the trait's.
    pub fn name(&self) -> Option<&str> {
        let name = self.alias.as_ref().filter(|it| *it != "_").or(self.path.last());
        name.filter(|_| !self.is_glob).map(|it| it.trim_start_matches("r#"))
    }

    /// What would follow `use`, if it imported from `path`.
    pub fn with_path(&self, path: &[String]) -> String {
        let end = if self.is_glob {
            Some("::*".to_owned())
        } else {
            self.alias.as_ref().map(|it| format!(" as {it}"))
        };
        path.join("::") + &end.unwrap_or_default()
    }
}

impl RustFile {
    fn use_items(&self) -> impl Iterator<Item = (ast::Use, Layer)> {
        self.all_tokens().filter(|it| it.kind() == USE_KW).filter_map(|keyword| {
            let layer = self.layers(keyword).pop()?;
            Some((ast::Use::cast(layer.token(keyword.start())?.parent()?)?, layer))
        })
    }

    pub fn imports(&self) -> Vec<Import> {
        let mut imports = Vec::new();
        for (item, layer) in self.use_items() {
            let Some(keyword) = item
                .use_token()
                .and_then(|it| self.token_at(layer.in_file(it.text_range())?.start()))
            else {
                continue;
            };
            let is_scope = |kind| matches!(kind, STMT_LIST | ITEM_LIST);
            let scope =
                self.ancestors(keyword).into_iter().find(|(node, ..)| is_scope(node.kind()));
            let end = layer.range(item.syntax()).map_or(keyword.start(), TextRange::end);
            let mut parts = item.syntax().descendants_with_tokens();
            let is_annotated = parts.any(|it| matches!(it.kind(), ATTR | COMMENT))
                || self.after_line_comment(end) != end;
            let leaves = item
                .syntax()
                .descendants()
                .filter_map(ast::UseTree::cast)
                .filter(|it| it.use_tree_list().is_none());
            imports.extend(leaves.filter_map(|leaf| {
                let trees: Vec<_> =
                    leaf.syntax().ancestors().filter_map(ast::UseTree::cast).collect();
                let segments = trees
                    .iter()
                    .rev()
                    .filter_map(|it| it.path())
                    .flat_map(|it| it.segments().collect::<Vec<_>>());
                let written = segments.map(|it| {
                    self.written_range(it.syntax(), &layer).map(|range| &self.text()[range])
                });
                let written = written.collect::<Option<Vec<_>>>()?.join("::");
                let written = written.strip_suffix("::self").unwrap_or(&written);
                Some(Import {
                    path: written.split("::").map(|it| it.trim().to_owned()).collect(),
                    alias: leaf
                        .rename()
                        .map(|it| it.name().map_or("_".into(), |name| name.to_string())),
                    is_glob: leaf.star_token().is_some(),
                    leaf: self.written_range(leaf.syntax(), &layer)?,
                    visibility: item.visibility().map(|it| it.to_string()).unwrap_or_default(),
                    scope: scope
                        .as_ref()
                        .map_or(TextRange::up_to(TextSize::of(&**self.text())), |it| it.1),
                    is_in_block: scope.as_ref().is_some_and(|it| it.0.kind() == STMT_LIST),
                    is_in_macro: self.layers(keyword).len() > 1,
                    condition: self.condition_at(keyword.start()),
                    is_annotated,
                    allows: self.lints_of(item.syntax(), &layer, &["allow"]),
                })
            }));
        }
        imports
    }

    /// The file's own `use` items and inner attributes, which say how its other items are read.
    pub fn preamble(&self) -> Vec<TextRange> {
        let parts = self.root().children().filter(|it| matches!(it.kind(), USE | ATTR));
        parts
            .map(|it| it.text_range().cover_offset(self.after_line_comment(it.text_range().end())))
            .collect()
    }

    /// The file's own `//!` and `/*!` comments.
    pub fn inner_docs(&self) -> Vec<TextRange> {
        let tokens = self.root().children_with_tokens().filter_map(|it| it.into_token());
        let comments = tokens.filter_map(ast::Comment::cast).filter(ast::Comment::is_inner);
        comments.map(|it| it.syntax().text_range()).collect()
    }

    /// The innermost `use` tree whose own path holds `offset`.
    pub fn use_tree_at(&self, offset: TextSize) -> Option<TextRange> {
        let (node, _, layer) = self
            .ancestors(self.token_at(offset)?)
            .into_iter()
            .find(|it| it.0.kind() == USE_TREE)?;
        self.written_range(&node, &layer)
    }

    /// Edits that take each of these trees out of its `use`. One that comes with a text gets a
    /// `use` of that text instead, with the same attributes and visibility.
    pub fn replace_use_trees(&self, trees: &[(TextRange, Option<String>)]) -> Vec<Edit> {
        let (text, mut edits, mut emptied) = (self.text(), Vec::new(), Vec::new());
        for (item, layer) in self.use_items() {
            let start = own_start(item.syntax()).and_then(|it| layer.in_file(TextRange::empty(it)));
            let root =
                item.use_tree().and_then(|it| Some((self.written_range(it.syntax(), &layer)?, it)));
            let (Some(start), Some(whole), Some((root_range, root))) =
                (start, layer.range(item.syntax()), root)
            else {
                continue;
            };
            let own: Vec<_> =
                trees.iter().filter(|(range, _)| whole.contains_range(*range)).collect();
            if own.is_empty() {
                continue;
            }
            let gone: Vec<_> = own.iter().map(|(range, _)| *range).collect();
            let mut new = own.iter().filter_map(|(_, new)| new.as_ref());
            let end = self.after_line_comment(whole.end());
            match self.pruned(&root, &layer, &gone) {
                Some(pruning) => edits.extend(pruning),
                None if let Some(first) = new.next() => {
                    edits.push(Edit::replace(root_range, first))
                }
                None => emptied.push(TextRange::new(start.start(), end)),
            }
            let head = &text[TextRange::new(start.start(), root_range.start())];
            let line_break = format!("{}{}", line_ending(text), indentation(text, start.start()));
            edits.extend(new.map(|new| Edit::insert(end, format!("{line_break}{head}{new};"))));
        }
        edits.extend(removals(text, self.with_emptied_macros(emptied)));
        edits
    }

    /// The edits that leave `tree` without the trees in `gone`, or `None` if nothing is left of it.
    fn pruned(&self, tree: &ast::UseTree, layer: &Layer, gone: &[TextRange]) -> Option<Vec<Edit>> {
        let range = self.written_range(tree.syntax(), layer).filter(|it| !gone.contains(it))?;
        let Some(list) =
            tree.use_tree_list().filter(|_| gone.iter().any(|it| range.contains_range(*it)))
        else {
            return Some(Vec::new());
        };
        let entries = list.use_trees().filter_map(|it| {
            Some((self.written_range(it.syntax(), layer)?, self.pruned(&it, layer, gone)))
        });
        let entries: Vec<_> = entries.collect();
        let last_kept = entries.iter().rposition(|(_, edits)| edits.is_some())?;
        let (braces, text) = (layer.range(list.syntax())?, self.text());
        let mut edits: Vec<_> =
            entries.iter().flat_map(|(_, edits)| edits.clone()).flatten().collect();
        let is_alone = entries.iter().filter(|(_, edits)| edits.is_some()).count() == 1
            && !text[braces].contains('/');
        let kept = entries[last_kept].0;
        match tree.path().and_then(|it| layer.range(it.syntax())) {
            Some(path) if is_alone && &text[kept] == "self" => {
                edits.push(Edit::delete(TextRange::new(path.end(), braces.end())))
            }
            _ if is_alone && !text[kept].starts_with("self ") => edits.extend([
                Edit::delete(TextRange::new(braces.start(), kept.start())),
                Edit::delete(TextRange::new(kept.end(), braces.end())),
            ]),
            _ => {
                let dropped = entries[..=last_kept].windows(2).filter(|pair| pair[0].1.is_none());
                edits.extend(dropped.map(|pair| {
                    Edit::delete(TextRange::new(pair[0].0.start(), pair[1].0.start()))
                }));
                let tail = TextRange::new(kept.end(), entries.last()?.0.end());
                edits.extend((!tail.is_empty()).then(|| Edit::delete(tail)));
            }
        }
        Some(edits)
    }
}

#[cfg(test)]
mod tests {
    use refactor_text::EditSet;

    use super::*;

    fn without_x(text: &str, new: Option<&str>) -> String {
        let file = RustFile::fixture(text);
        let leaves = file.imports().into_iter().filter(|it| it.name() == Some("x"));
        let trees: Vec<_> = leaves.map(|it| (it.leaf, new.map(str::to_owned))).collect();
        EditSet::new(file.replace_use_trees(&trees)).unwrap().apply(text)
    }

    #[test]
    fn a_leaf_has_its_whole_path() {
        let imports =
            RustFile::fixture("fn f() { pub use ::a::{self, b::{C as _, *}}; }").imports();
        let written: Vec<_> = imports.iter().map(|it| it.with_path(&it.path)).collect();
        assert_eq!(written, ["::a", "::a::b::C as _", "::a::b::*"]);
        assert!(imports.iter().all(|it| it.is_in_block && it.visibility == "pub"));
    }

    #[test]
    fn what_is_left_of_a_tree_is_tidy() {
        assert_eq!(without_x("use a::{b, x, c};", None), "use a::{b, c};");
        assert_eq!(
            without_x("use a::{\n  b,\n  c,\n  d::{x},\n};", None),
            "use a::{\n  b,\n  c,\n};"
        );
        assert_eq!(without_x("use a::{b::{x, y}, c::{self, x}};", None), "use a::{b::y, c};");
        assert_eq!(without_x("use a::x; // why\n\nfn f() {}\n", None), "fn f() {}\n");
    }

    #[test]
    fn a_replacement_keeps_attributes_and_visibility() {
        assert_eq!(without_x("pub use a::{x};", Some("b::x")), "pub use b::x;");
        let expected = "#[cfg(t)]\npub use a::y;\n#[cfg(t)]\npub use b::x;\n";
        assert_eq!(without_x("#[cfg(t)]\npub use a::{x, y};\n", Some("b::x")), expected);
    }
}
