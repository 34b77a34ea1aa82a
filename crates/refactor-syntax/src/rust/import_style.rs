//! How a module writes its imports, and merging new ones into a `use` that holds a whole crate's.

use std::collections::{BTreeMap, BTreeSet};

use ra_ap_syntax::ast::{self, AstNode, HasAttrs, HasVisibility};
use refactor_text::{Edit, TextRange, TextSize, indentation, line_ending, line_start};

use super::file::RustFile;

/// What one `use` holds, in the terms of rustfmt's `imports_granularity`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Granularity {
    Crate,
    Module,
    Item,
}

/// A field is `None` where the imports do not show it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ImportStyle {
    pub granularity: Option<Granularity>,
    /// Whether blank lines part the standard library, dependencies and the crate itself.
    pub is_grouped: Option<bool>,
    /// Whether a comment that opens the file is known to be its first item's, and so no title.
    pub has_no_title: bool,
}

impl ImportStyle {
    pub fn or(self, other: Self) -> Self {
        Self {
            granularity: self.granularity.or(other.granularity),
            is_grouped: self.is_grouped.or(other.is_grouped),
            has_no_title: self.has_no_title,
        }
    }
}

pub(super) fn segments(tree: &ast::UseTree) -> Vec<String> {
    tree.path().iter().flat_map(ast::Path::segments).map(|it| it.to_string()).collect()
}

impl RustFile {
    /// The style of the module around `offset`.
    pub fn import_style(&self, offset: TextSize) -> ImportStyle {
        let uses: Vec<_> =
            self.item_list_at(offset).children().filter_map(ast::Use::cast).collect();
        let private: Vec<_> = uses.iter().filter(|it| it.visibility().is_none()).collect();
        let plain = private.iter().filter(|it| it.attrs().next().is_none());
        let trees: Vec<_> = plain.filter_map(|it| it.use_tree()).collect();
        let paths: Vec<_> = trees.iter().map(segments).filter(|it| !it.is_empty()).collect();
        let repeats = |length: fn(&[String]) -> usize| {
            paths.iter().map(|it| &it[..length(it)]).collect::<BTreeSet<_>>().len() < paths.len()
        };
        let lists: Vec<_> = trees.iter().filter_map(ast::UseTree::use_tree_list).collect();
        let is_nested = |it: ast::UseTree| segments(&it).len() > 1 || it.use_tree_list().is_some();
        let granularity = match () {
            () if lists.is_empty() && repeats(|it| (it.len() - 1).max(1)) => {
                Some(Granularity::Item)
            }
            () if repeats(|_| 1) => Some(Granularity::Module),
            () if lists.iter().flat_map(|it| it.use_trees()).any(is_nested) => {
                Some(Granularity::Crate)
            }
            () => None,
        };
        let is_parted = |pair: &[&ast::Use]| {
            let [first, next] = [pair[0], pair[1]].map(|it| it.syntax().text_range());
            self.text()[TextRange::new(first.end(), next.start())].matches('\n').count() > 1
        };
        let starts_with = |roots: [&str; 3]| paths.iter().any(|it| roots.contains(&&*it[0]));
        let is_mixed =
            starts_with(["std", "core", "alloc"]) && starts_with(["crate", "self", "super"]);
        let has_a_gap = private.windows(2).any(is_parted);
        ImportStyle {
            granularity,
            is_grouped: (has_a_gap || is_mixed).then_some(has_a_gap),
            has_no_title: false,
        }
    }

    /// The edits that add `paths` to `tree`, whose first segment they share. `None` if it cannot take them.
    pub(super) fn merged(&self, tree: &ast::UseTree, paths: &[&[&str]]) -> Option<Vec<Edit>> {
        let (own, text) = (segments(tree), self.text());
        let is_a_leaf = tree.use_tree_list().is_none() && tree.star_token().is_none();
        let shared = |path: &&[&str]| {
            path[..path.len() - 1].iter().zip(&own).take_while(|(new, old)| **new == **old).count()
        };
        let common = paths.iter().map(shared).min()?.min(own.len() - usize::from(is_a_leaf));
        let last_shared = tree.path()?.segments().nth(common.checked_sub(1)?)?;
        let rests: Vec<_> = paths.iter().map(|it| &it[common..]).collect();
        let Some(list) = tree.use_tree_list().filter(|_| common == own.len()) else {
            let start = last_shared.syntax().text_range().end();
            let tail = TextRange::new(start, tree.syntax().text_range().end());
            let mut all = entries(&rests);
            all.push(text[tail].trim_start().strip_prefix("::")?.to_owned());
            all.sort();
            all.dedup();
            return Some(vec![Edit::replace(tail, format!("::{}", braced(&all)))]);
        };
        let (mut edits, mut new) = (Vec::new(), Vec::new());
        for (first, family) in families(&rests) {
            let mut alike =
                list.use_trees().filter(|it| segments(it).first().is_some_and(|it| it == first));
            match alike.find_map(|it| self.merged(&it, &family)) {
                Some(inner) => edits.extend(inner),
                None => new.extend(entries(&family)),
            }
        }
        edits.extend(self.listed(&list, &new)?);
        Some(edits)
    }

    /// The edits that put each of `new` in its sorted place in a list that has entries.
    pub(super) fn listed(
        &self,
        list: &ast::UseTreeList,
        new: &[impl AsRef<str>],
    ) -> Option<Vec<Edit>> {
        let text = self.text();
        let entries: Vec<_> = list.use_trees().map(|it| it.syntax().text_range()).collect();
        let last = *entries.last()?;
        let starts_line =
            |at: TextSize| text[TextRange::new(line_start(text, at), at)].trim().is_empty();
        let separator = match entries.iter().all(|it| starts_line(it.start())) {
            true => format!(",{}{}", line_ending(text), indentation(text, last.start())),
            false => ", ".to_owned(),
        };
        let new = new.iter().map(AsRef::as_ref);
        let add = |leaf: &str| match entries
            .iter()
            .find(|it| &text[**it] > leaf && &text[**it] != "self")
        {
            Some(next) => Edit::insert(next.start(), format!("{leaf}{separator}")),
            None => Edit::insert(last.end(), format!("{separator}{leaf}")),
        };
        Some(new.filter(|leaf| entries.iter().all(|it| &text[*it] != *leaf)).map(add).collect())
    }
}

/// By their first segments.
pub(super) fn families<'a>(paths: &[&'a [&'a str]]) -> BTreeMap<&'a str, Vec<&'a [&'a str]>> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    paths.iter().for_each(|it| found.entry(it[0]).or_default().push(*it));
    found
}

/// The trees that import all of `paths`.
pub(super) fn entries(paths: &[&[&str]]) -> Vec<String> {
    let tree = |(first, family): (&str, Vec<&[&str]>)| {
        let rests: Vec<_> = family.iter().map(|it| &it[1..]).filter(|it| !it.is_empty()).collect();
        let alone = (rests.len() < family.len()).then(|| first.to_owned());
        let nested = (!rests.is_empty()).then(|| format!("{first}::{}", braced(&entries(&rests))));
        alone.into_iter().chain(nested)
    };
    families(paths).into_iter().flat_map(tree).collect()
}

pub(super) fn braced<T: std::borrow::Borrow<str>>(leaves: &[T]) -> String {
    match leaves {
        [only] => only.borrow().to_owned(),
        _ => format!("{{{}}}", leaves.join(", ")),
    }
}
