//! One `Cargo.toml`, edited so that its comments and layout stay.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_text::{BOM, Conventions, Edit, edits_between};
use toml_edit::{Array, DocumentMut, Item, Key, Table, TableLike, Value};

use crate::workspace::Source;

const KINDS: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// A TOML file, and what has been made of it.
pub(crate) struct Document {
    pub source: Arc<Source>,
    pub toml: DocumentMut,
    /// How it prints unchanged, which may differ from the file.
    printed: String,
}

impl Document {
    pub fn parse(source: Arc<Source>) -> Option<Self> {
        let toml: DocumentMut = source.text.trim_start_matches(BOM).parse().ok()?;
        Some(Self { printed: toml.to_string(), source, toml })
    }

    pub fn edits(&self) -> Vec<Edit> {
        let (old, new) = (&*self.source.text, self.toml.to_string());
        if new == self.printed {
            return Vec::new();
        }
        let new = Conventions::of(old).with_line_endings(&new);
        let new = if old.ends_with('\n') { &*new } else { new.trim_end_matches(['\r', '\n']) };
        let mark = if old.starts_with(BOM) { BOM } else { "" };
        edits_between(old, &format!("{mark}{new}")).edits().to_vec()
    }
}

pub(crate) struct Manifest(pub Document);

/// An entry of a table of dependencies, `[workspace.dependencies]` and `[patch]` included.
#[derive(Clone)]
pub(crate) struct Dependency {
    /// The keys that lead to its table.
    pub section: Vec<String>,
    pub key: String,
    pub entry: Item,
}

impl Dependency {
    pub fn field(&self, name: &str) -> Option<&Item> {
        self.entry.as_table_like()?.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.field(name)?.as_str()
    }

    pub fn is(&self, flag: &str) -> bool {
        self.field(flag).and_then(Item::as_bool) == Some(true)
    }

    /// `dependencies`, `dev-dependencies` or `build-dependencies`, if it is the package's own.
    pub fn kind(&self) -> Option<String> {
        let is_own = !matches!(&*self.section[0], "workspace" | "patch");
        self.section.last().filter(|_| is_own).map(|it| it.replace('_', "-"))
    }

    /// Whether some platform or choice of features is without it.
    pub fn is_conditional(&self) -> bool {
        self.section[0] == "target" || self.is("optional")
    }

    pub fn features(&self) -> Vec<&str> {
        let listed = self.field("features").and_then(Item::as_array);
        listed.into_iter().flatten().filter_map(Value::as_str).collect()
    }
}

impl Manifest {
    pub fn folder(&self) -> &Path {
        self.0.source.path.parent().unwrap_or(&self.0.source.path)
    }

    pub fn get(&self, keys: &[impl AsRef<str>]) -> Option<&Item> {
        keys.iter().try_fold(self.0.toml.as_item(), |it, key| it.as_table_like()?.get(key.as_ref()))
    }

    pub fn get_mut(&mut self, keys: &[impl AsRef<str>]) -> Option<&mut Item> {
        let root = self.0.toml.as_item_mut();
        keys.iter().try_fold(root, |it, key| it.as_table_like_mut()?.get_mut(key.as_ref()))
    }

    pub fn name(&self) -> Option<&str> {
        self.get(&["package", "name"])?.as_str()
    }

    pub fn keys(&self, table: &[impl AsRef<str>]) -> Vec<String> {
        let entries = self.get(table).and_then(Item::as_table_like).into_iter();
        entries.flat_map(|it| it.iter().map(|(key, _)| key.to_owned())).collect()
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        let mut holders = vec![Vec::new(), vec!["workspace".to_owned()]];
        holders.extend(self.keys(&["target"]).into_iter().map(|it| vec!["target".to_owned(), it]));
        let tables = holders.iter().flat_map(|holder| {
            let kinds = self.keys(holder).into_iter();
            let kinds = kinds.filter(|it| KINDS.contains(&&*it.replace('_', "-")));
            kinds.map(|kind| [&holder[..], &[kind]].concat())
        });
        let patches = self.keys(&["patch"]).into_iter().map(|it| vec!["patch".to_owned(), it]);
        let mut found = Vec::new();
        for section in tables.chain(patches) {
            let entries = self.get(&section).and_then(Item::as_table_like).into_iter();
            found.extend(entries.flat_map(|it| it.iter()).map(|(key, entry)| Dependency {
                section: section.clone(),
                key: key.to_owned(),
                entry: entry.clone(),
            }));
        }
        found
    }

    pub fn path_of(&self, dependency: &Dependency) -> Option<PathBuf> {
        Some(path_clean::clean(self.folder().join(dependency.text("path")?)))
    }

    pub fn field_mut(&mut self, dependency: &Dependency, name: &str) -> Option<&mut Item> {
        let keys = [&dependency.section[..], &[dependency.key.clone(), name.to_owned()]].concat();
        self.get_mut(&keys)
    }

    /// The entry keeps its place and its comments.
    pub fn rename_key(&mut self, table: &[impl AsRef<str>], old: &str, new: &str) {
        let Some(table) = self.get_mut(table).and_then(Item::as_table_like_mut) else { return };
        rebuild(table, |entries| {
            for (key, _) in entries.iter_mut().filter(|it| it.0.get() == old) {
                *key = Key::new(new)
                    .with_leaf_decor(key.leaf_decor().clone())
                    .with_dotted_decor(key.dotted_decor().clone());
            }
        });
    }

    /// In its sorted place, if the table is sorted.
    pub fn add_dependency(&mut self, kind: &str, key: &str, entry: Value) {
        let table = self.0.toml.entry(kind).or_insert_with(|| Item::Table(Table::new()));
        let Some(table) = table.as_table_like_mut() else { return };
        rebuild(table, |entries| {
            let at = match entries.is_sorted_by_key(|it| it.0.get().to_owned()) {
                true => entries.partition_point(|it| it.0.get() < key),
                false => entries.len(),
            };
            entries.insert(at, (Key::new(key), Item::Value(entry)));
        });
    }

    pub fn add_features(&mut self, dependency: &Dependency, features: &[&str]) {
        let keys = [&dependency.section[..], std::slice::from_ref(&dependency.key)].concat();
        let Some(entry) = self.get_mut(&keys).filter(|_| !features.is_empty()) else { return };
        if let Some(version) = entry.as_value().filter(|it| it.is_str()).cloned() {
            let mut table = Value::from_iter([("version", version.as_str().unwrap_or_default())]);
            *table.decor_mut() = version.decor().clone();
            *entry = Item::Value(table);
        }
        let Some(table) = entry.as_table_like_mut() else { return };
        let listed = table.entry("features").or_insert(toml_edit::value(Array::new()));
        if let Some(listed) = listed.as_array_mut() {
            features.iter().for_each(|it| listed.push(*it));
        }
        if let Some(table) = entry.as_inline_table_mut() {
            table.fmt();
        }
    }
}

fn rebuild(table: &mut dyn TableLike, change: impl FnOnce(&mut Vec<(Key, Item)>)) {
    let pair = |(key, item): (&str, &Item)| Some((table.key(key)?.clone(), item.clone()));
    let mut entries: Vec<_> = table.iter().filter_map(pair).collect();
    change(&mut entries);
    table.clear();
    for (key, item) in entries {
        table.entry_format(&key).or_insert(item);
    }
}

/// Replaces a string, or each string of an array, for which `new` has another.
pub(super) fn respell(item: Option<&mut Item>, new: &dyn Fn(&str) -> Option<String>) {
    let one = |value: &mut Value| {
        if let Some(text) = value.as_str().and_then(new) {
            let decor = value.decor().clone();
            *value = text.into();
            *value.decor_mut() = decor;
        }
    };
    match item.and_then(Item::as_value_mut) {
        Some(Value::Array(values)) => values.iter_mut().for_each(one),
        Some(value) => one(value),
        None => {}
    }
}

#[cfg(test)]
mod tests {
    use refactor_text::EditSet;

    use super::*;

    fn edited(text: &str, change: impl FnOnce(&mut Manifest)) -> String {
        let source =
            Source::new("/".as_ref(), "/Cargo.toml".into(), text.into(), Default::default());
        let mut manifest = Manifest(Document::parse(source.into()).unwrap());
        change(&mut manifest);
        EditSet::new(manifest.0.edits()).unwrap().apply(text)
    }

    #[test]
    fn a_key_keeps_its_place_its_comments_and_the_files_conventions() {
        for text in [
            "[dependencies]\n# why\nold = '1' # ours\na = '2'\n",
            "\u{feff}[dependencies]\r\nold.path = 'x'\r\nold.optional = true\r\na = '2'",
            "[dependencies.old]\npath = 'x'\n\n[lib]\n\n[dependencies.a]\npath = 'y'\n",
            "dependencies = { old = '1', a = '2' }\n",
        ] {
            let renamed = edited(text, |it| it.rename_key(&["dependencies"], "old", "new"));
            assert_eq!(renamed, text.replace("old", "new"));
        }
    }

    #[test]
    fn a_dependency_joins_a_sorted_table_in_order() {
        let add = |it: &mut Manifest| it.add_dependency("dependencies", "b", "1".into());
        assert_eq!(
            edited("[dependencies]\na = '1'\nc = '1'\n", add),
            "[dependencies]\na = '1'\nb = \"1\"\nc = '1'\n"
        );
        assert_eq!(edited("[package]\n", add), "[package]\n\n[dependencies]\nb = \"1\"\n");
    }

    #[test]
    fn a_bare_version_gains_features() {
        let add = |it: &mut Manifest| it.add_features(&it.dependencies()[0], &["x"]);
        assert_eq!(
            edited("[dependencies]\na = \"1\" # why\n", add),
            "[dependencies]\na = { version = \"1\", features = [\"x\"] } # why\n"
        );
    }
}
