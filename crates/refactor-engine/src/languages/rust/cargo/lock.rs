//! Keeping `Cargo.lock` as cargo would write it, so that `--locked` goes on working.

use toml_edit::{Array, Item, Table, Value};

use super::manifest::{Document, respell};

pub(super) struct Lock(pub Document);

fn text<'a>(package: &'a Table, key: &str) -> &'a str {
    package.get(key).and_then(Item::as_str).unwrap_or_default()
}

fn is_local(package: &Table, name: &str) -> bool {
    text(package, "name") == name && !package.contains_key("source")
}

fn dependencies(package: &Table) -> Vec<String> {
    let listed = package.get("dependencies").and_then(Item::as_array).into_iter().flatten();
    listed.filter_map(Value::as_str).map(str::to_owned).collect()
}

fn set_dependencies(package: &mut Table, mut entries: Vec<String>) {
    // Versions of one package stay in their order.
    entries.sort_by_key(|it| it.split(' ').next().map(str::to_owned));
    let mut listed = Array::new();
    entries.iter().for_each(|it| listed.push_formatted(Value::from(it).decorated("\n ", "")));
    listed.set_trailing_comma(true);
    listed.set_trailing("\n");
    package["dependencies"] = toml_edit::value(listed);
}

impl Lock {
    fn packages(&self) -> Vec<Table> {
        let all = self.0.toml.get("package").and_then(Item::as_array_of_tables);
        all.into_iter().flatten().cloned().collect()
    }

    /// Sorts them by name, each taking the place and the comments of the one that stood there.
    fn set_packages(&mut self, mut packages: Vec<Table>) {
        packages.sort_by_key(|it| text(it, "name").to_owned());
        let all = self.0.toml.get_mut("package").and_then(Item::as_array_of_tables_mut);
        for (old, mut new) in all.into_iter().flat_map(|it| it.iter_mut()).zip(packages) {
            new.set_position(old.position());
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
    }

    /// How other packages list the local one of this name.
    fn entry_for(&self, name: &str) -> Option<String> {
        let mut namesakes = self.packages();
        namesakes.retain(|it| text(it, "name") == name);
        let version = text(namesakes.iter().find(|it| is_local(it, name))?, "version");
        Some(if namesakes.len() == 1 { name.to_owned() } else { format!("{name} {version}") })
    }

    pub fn has(&self, name: &str) -> bool {
        self.packages().iter().any(|it| text(it, "name") == name)
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        let (Some(entry), mut packages) = (self.entry_for(old), self.packages()) else { return };
        for package in &mut packages {
            if is_local(package, old) {
                respell(package.get_mut("name"), &|_| Some(new.to_owned()));
            }
            let mut listed = dependencies(package);
            if let Some(own) = listed.iter_mut().find(|it| **it == entry) {
                new.clone_into(own);
                set_dependencies(package, listed);
            }
        }
        self.set_packages(packages);
    }

    /// Has `user` depend on `name`: the one that `like` has, or else the local one.
    pub fn add_dependency(&mut self, user: &str, name: &str, like: &str) {
        let mut packages = self.packages();
        let mut theirs = packages.iter().filter(|it| is_local(it, like)).flat_map(dependencies);
        let entry = theirs.find(|it| it.split(' ').next() == Some(name));
        let Some(entry) = entry.or_else(|| self.entry_for(name)) else { return };
        for package in packages.iter_mut().filter(|it| is_local(it, user)) {
            let listed = dependencies(package);
            if !listed.contains(&entry) {
                set_dependencies(package, [listed, vec![entry.clone()]].concat());
            }
        }
        self.set_packages(packages);
    }
}
