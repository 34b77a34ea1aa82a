//! Which Cargo features the server is loaded with.
//!
//! Code behind a feature that is off costs an analysis of its own, and its optional dependencies
//! have no types. So every feature is on, less those that a `compile_error!` forbids together.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use cargo_metadata::Package;
use refactor_lsp::Profile;
use refactor_syntax::rust::{Atom, Cfg, Edition, Place, RustFile};
use serde_json::{Value, json};

/// It swaps `core` for a stub that only the standard library's own build can use.
const ONLY_FOR_STD: &str = "rustc-dep-of-std";

/// How many features are tried. A project that the server fails to load is tried with the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Breadth {
    #[default]
    All,
    /// Those that ask for nothing outside the workspace, which may be missing or fail to build.
    Local,
    Default,
}

impl Breadth {
    pub const IN_ORDER: [Self; 3] = [Self::All, Self::Local, Self::Default];
}

/// Features of different packages are different atoms.
pub(super) fn atom(package: &str, feature: &str) -> Atom {
    Atom::new("feature", Some(&format!("{package}/{feature}")))
}

/// The workspace's features, and how they depend on each other.
pub(crate) struct Features {
    /// Each feature, with those that it turns on.
    pub implications: BTreeMap<Atom, Vec<Atom>>,
    /// The combinations that are a compile error.
    pub forbidden: Vec<Cfg>,
    /// Those that cargo turns on unless it is told otherwise.
    pub by_default: BTreeSet<Atom>,
    pub loaded: BTreeSet<Atom>,
    /// The server's `cargo` settings that give `loaded`.
    pub settings: Vec<(&'static str, Value)>,
    /// The next breadth that loads fewer.
    pub narrower: Option<Breadth>,
}

/// What decides the features to load.
pub(super) struct Choice<'a> {
    pub root: &'a Path,
    pub profile: &'a Profile,
    pub breadth: Breadth,
    /// Whether the root holds one workspace. The server gives each the same list of features.
    pub is_one_workspace: bool,
}

impl Features {
    /// `host` has the atoms that are no features.
    pub(super) fn of(packages: &[Package], host: &BTreeSet<Atom>, choice: &Choice) -> Self {
        let named = || packages.iter().flat_map(|it| it.features.iter().map(move |own| (it, own)));
        let known: BTreeSet<_> = named().map(|(it, (name, _))| atom(&it.name, name)).collect();
        let own = named().map(|(package, (name, entries))| {
            let implied = entries.iter().flat_map(|it| implied(package, it));
            (atom(&package.name, name), implied.filter(|it| known.contains(it)).collect())
        });
        let mut features = Self {
            implications: own.collect(),
            forbidden: Vec::new(),
            by_default: BTreeSet::new(),
            loaded: BTreeSet::new(),
            settings: Vec::new(),
            narrower: None,
        };
        let dependencies = || packages.iter().flat_map(|it| &it.dependencies);
        let defaults = packages.iter().map(|it| atom(&it.name, "default"));
        features.by_default = features.closure(dependencies().flat_map(required).chain(defaults));
        if !features.implications.is_empty() {
            features.forbidden = packages.iter().flat_map(compile_errors).collect();
            features.forbidden.retain(|it| !holds(it, host, &features.by_default));
        }
        match Own::of(choice) {
            Some(own) => features.follow(own, packages),
            None => features.widen(packages, host, choice),
        }
        features
    }

    /// Those of `wanted` that the workspace has, with all that they turn on.
    fn closure(&self, wanted: impl IntoIterator<Item = Atom>) -> BTreeSet<Atom> {
        let (mut on, mut pending) = (BTreeSet::new(), Vec::from_iter(wanted));
        while let Some(feature) = pending.pop() {
            if let Some(implied) = self.implications.get(&feature).filter(|_| on.insert(feature)) {
                pending.extend(implied.iter().cloned());
            }
        }
        on
    }

    fn follow(&mut self, own: Own, packages: &[Package]) {
        let names = own.features.as_array().into_iter().flatten().filter_map(Value::as_str);
        let names: Vec<_> = names.chain((!own.no_default).then_some("default")).collect();
        let is_named = |atom: &&Atom| {
            let full = atom.feature().unwrap_or_default();
            let bare = full.split_once('/').map_or(full, |(_, bare)| bare);
            own.features == "all" || names.contains(&full) || names.contains(&bare)
        };
        let named = self.implications.keys().filter(is_named).cloned();
        let dependencies = packages.iter().flat_map(|it| &it.dependencies);
        self.loaded = self.closure(dependencies.flat_map(required).chain(named));
        self.settings =
            vec![("features", own.features), ("noDefaultFeatures", own.no_default.into())];
    }

    fn widen(&mut self, packages: &[Package], host: &BTreeSet<Atom>, choice: &Choice) {
        let at = |breadth| {
            Some(self.widest(packages, host, breadth))
                .filter(|on| choice.is_one_workspace || on.len() == self.implications.len())
                .unwrap_or_else(|| self.by_default.clone())
        };
        let loaded = at(choice.breadth);
        let later = Breadth::IN_ORDER.into_iter().skip_while(|it| *it != choice.breadth);
        let narrower = later.skip(1).find(|it| at(*it) != loaded);
        let added = loaded.difference(&self.by_default).filter_map(Atom::feature);
        // Cargo's first resolver rejects the root package's own name before a feature.
        let spelled = |full: &str| {
            let (owner, bare) = full.split_once('/').unwrap_or_default();
            let mut owners = packages.iter().filter(|it| it.features.contains_key(bare));
            if owners.all(|it| it.name.as_str() == owner) { json!(bare) } else { json!(full) }
        };
        let named: Vec<_> = added.map(spelled).collect();
        self.settings = match () {
            () if named.is_empty() => Vec::new(),
            () if loaded.len() == self.implications.len() => vec![("features", json!("all"))],
            () => vec![("features", named.into())],
        };
        (self.loaded, self.narrower) = (loaded, narrower);
    }

    fn widest(
        &self,
        packages: &[Package],
        host: &BTreeSet<Atom>,
        breadth: Breadth,
    ) -> BTreeSet<Atom> {
        let mut left_out = BTreeSet::new();
        for package in packages {
            for (name, entries) in &package.features {
                let is_local = |entry: &String| is_local(packages, package, entry);
                let is_tried = match breadth {
                    Breadth::All => {
                        name != ONLY_FOR_STD && !entries.iter().any(is_std_stub(package))
                    }
                    Breadth::Local => entries.iter().all(is_local),
                    Breadth::Default => false,
                };
                left_out.extend((!is_tried).then(|| atom(&package.name, name)));
            }
        }
        let needs = self.implications.keys().map(|it| self.closure([it.clone()]));
        let is_tried = |it: &Atom| self.by_default.contains(it) || !left_out.contains(it);
        let candidates: Vec<_> = needs.filter(|it| it.iter().all(is_tried)).collect();
        let is_allowed = |on: &BTreeSet<Atom>| !self.forbidden.iter().any(|it| holds(it, host, on));
        let all = candidates.iter().flatten().chain(&self.by_default).cloned().collect();
        if is_allowed(&all) {
            return all;
        }
        // Twice, since a feature may be allowed only together with a later one.
        candidates.iter().chain(&candidates).fold(self.by_default.clone(), |on, more| {
            Some(&on | more).filter(is_allowed).unwrap_or(on)
        })
    }
}

/// The user's own setting of the server's features.
struct Own {
    features: Value,
    no_default: bool,
}

impl Own {
    fn of(choice: &Choice) -> Option<Self> {
        let text = std::fs::read_to_string(choice.root.join("rust-analyzer.toml"));
        let file: Value = text.ok().and_then(|it| toml::from_str(&it).ok()).unwrap_or_default();
        let setting = |key: &str| {
            let both = [&file, choice.profile.settings()].map(|it| &it["cargo"][key]);
            both.into_iter().find(|it| !it.is_null())
        };
        let (features, no_default) = (setting("features"), setting("noDefaultFeatures"));
        features.or(no_default).map(|_| Self {
            features: features.cloned().unwrap_or(json!([])),
            no_default: no_default.is_some_and(|it| *it == true),
        })
    }
}

fn holds(condition: &Cfg, host: &BTreeSet<Atom>, features: &BTreeSet<Atom>) -> bool {
    condition.holds(&|atom| Some(host.contains(atom) || features.contains(atom))) == Some(true)
}

/// The features that a package always turns on in this dependency.
pub(super) fn required(dependency: &cargo_metadata::Dependency) -> Vec<Atom> {
    let default = dependency.uses_default_features.then_some("default");
    let names = dependency.features.iter().map(String::as_str).chain(default);
    let is_member = !dependency.optional && dependency.path.is_some();
    names.filter(|_| is_member).map(|it| atom(&dependency.name, it)).collect()
}

/// The dependency that one entry of a feature's list names, if it names one.
fn dependency_in<'a>(package: &'a Package, entry: &str) -> Option<&'a cargo_metadata::Dependency> {
    let key = entry.strip_prefix("dep:").or(entry.split_once('/').map(|it| it.0))?;
    let mut dependencies = package.dependencies.iter();
    dependencies.find(|it| it.rename.as_ref().unwrap_or(&it.name) == key.trim_end_matches('?'))
}

fn is_local(packages: &[Package], package: &Package, entry: &str) -> bool {
    dependency_in(package, entry).is_none_or(|named| {
        named.path.is_some() && packages.iter().any(|it| it.name.as_str() == named.name)
    })
}

fn is_std_stub(package: &Package) -> impl Fn(&String) -> bool {
    |entry| {
        dependency_in(package, entry).is_some_and(|it| it.name.starts_with("rustc-std-workspace-"))
    }
}

/// The features that one entry of a feature's list turns on.
fn implied(package: &Package, entry: &str) -> Vec<Atom> {
    let Some((key, feature)) = entry.split_once('/') else {
        return vec![atom(&package.name, entry)];
    };
    let name = dependency_in(package, entry).map_or(key, |it| &it.name);
    vec![atom(&package.name, key), atom(name, feature)]
}

/// The conditions of the `compile_error!` calls at the roots of the package's own crates.
fn compile_errors(package: &Package) -> Vec<Cfg> {
    const MACRO: &str = "compile_error";
    let own =
        package.targets.iter().filter(|it| !(it.is_test() || it.is_example() || it.is_bench()));
    let texts = own.filter_map(|it| std::fs::read_to_string(&it.src_path).ok());
    let files = texts.filter(|it| it.contains(MACRO));
    let files = files.filter_map(|it| RustFile::parse(it.into(), Edition::Edition2021).ok());
    let calls = files.flat_map(|it| it.occurrences(MACRO));
    let qualified = |leaf: &Cfg| match leaf {
        Cfg::Atom(it) if let Some(name) = it.feature() => Cfg::Atom(atom(&package.name, name)),
        Cfg::InsideMacro(_) => Cfg::TRUE,
        _ => leaf.clone(),
    };
    let calls = calls.filter(|it| matches!(it.place, Place::Code | Place::MacroArguments(_)));
    calls.map(|it| it.condition.map(&qualified)).collect()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use refactor_process::{Budget, Environment};

    use super::*;
    use crate::languages::rust::project::metadata;

    const MANIFEST: &str = "[workspace]\n[package]\nname = 'p'\nedition = '2021'\n\
        [dependencies]\nfar = { version = '1', optional = true }\n\
        [features]\ndefault = ['b']\na = []\nb = []\nc = ['a']\nd = []\nnet = ['dep:far']";
    const EXCLUSION: &str = r#"#[cfg(all(feature = "a", feature = "b"))] compile_error!("one");"#;

    /// The loaded features, the server's setting, and what to try next.
    fn loaded(library: &str, own: &str, breadth: Breadth) -> (String, String, Option<Breadth>) {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        std::fs::create_dir(root.join("src")).unwrap();
        let files =
            [("Cargo.toml", MANIFEST), ("src/lib.rs", library), ("rust-analyzer.toml", own)];
        files.iter().for_each(|(path, text)| std::fs::write(root.join(path), text).unwrap());
        let (environment, budget) = (Environment::current(), Budget::new(Duration::MAX));
        let read = metadata(&root.join("Cargo.toml"), &["--no-deps"], &environment, &budget);
        let profile = Profile::built_in_rust();
        let choice = Choice { root, profile, breadth, is_one_workspace: true };
        let features = Features::of(&read.unwrap().packages, &BTreeSet::new(), &choice);
        let names = features.loaded.iter().filter_map(|it| it.feature()?.strip_prefix("p/"));
        let setting = features.settings.first().map(|it| it.1.to_string()).unwrap_or_default();
        (Vec::from_iter(names).join(" "), setting, features.narrower)
    }

    #[test]
    fn each_breadth_loads_fewer() {
        let expected = [
            ("a b c d default net", r#""all""#, Some(Breadth::Local)),
            ("a b c d default", r#"["a","c","d"]"#, Some(Breadth::Default)),
            ("b default", "", None),
        ];
        for (breadth, (names, setting, next)) in Breadth::IN_ORDER.into_iter().zip(expected) {
            assert_eq!(loaded("", "", breadth), (names.into(), setting.into(), next));
        }
    }

    #[test]
    fn of_two_that_exclude_each_other_the_default_one_stays() {
        assert_eq!(loaded(EXCLUSION, "", Breadth::All).0, "b d default net");
    }

    #[test]
    fn the_users_setting_is_kept() {
        let own = "cargo.features = ['c']\ncargo.noDefaultFeatures = true";
        assert_eq!(loaded("", own, Breadth::All), ("a c".into(), r#"["c"]"#.into(), None));
    }
}
