//! Which module each file is, under every configuration at once.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use refactor_syntax::rust::{Cfg, ModuleDeclaration, ModuleFacts, PACKAGE_FOLDER};
use refactor_text::TextSize;

use super::EXTENSIONS;
use super::project::{Package, Project, Target};
use crate::api::Result;
use crate::languages::rust::RustSource;
use crate::workspace::{Files, Needle, Source, View, real_path};

/// A file that `#[path]` mounts more often than this, or in itself, is not followed further.
const MAX_PLACEMENTS: usize = 256;

type ReadFacts<'a> = &'a dyn Fn(&Path) -> Option<Arc<ModuleFacts>>;

/// One place of a file in one crate.
#[derive(Debug, Clone)]
pub(crate) struct Placement {
    pub package: usize,
    pub target: usize,
    pub module: Vec<String>,
    pub condition: Cfg,
    /// The path that the compiler reads, which may be a symlink.
    pub served: PathBuf,
    /// Where the files of its child modules are.
    pub children: PathBuf,
    /// The file that declares it, by real path.
    pub parent: Option<PathBuf>,
}

impl Placement {
    pub fn same_crate(&self, other: &Self) -> bool {
        (self.package, self.target) == (other.package, other.target)
    }
}

pub(crate) struct ModuleTree {
    pub project: Arc<Project>,
    /// By real path, a library's placement first.
    placements: HashMap<PathBuf, Vec<Placement>>,
    /// Macros that put a condition on the items that they are given, by package and name.
    gates: HashMap<(usize, String), Cfg>,
    /// Files of the crates that no listing of the root's `.rs` files has: those with another
    /// extension, in a nested work tree or outside the root, and targets' roots that are missing.
    pub unlisted: BTreeSet<PathBuf>,
    /// Where a module's file could be, and is not.
    pub absent: HashSet<PathBuf>,
}

impl ModuleTree {
    pub fn build(project: Arc<Project>, files: &Files, view: &View, facts: ReadFacts) -> Self {
        let (placements, gates, unlisted, absent) = Default::default();
        let mut tree = Self { project: project.clone(), placements, gates, unlisted, absent };
        let mut roots = Vec::new();
        for (package, owner) in project.packages.iter().enumerate() {
            for (target, Target { root, kind, .. }) in owner.targets.iter().enumerate() {
                let (module, children) = (Vec::new(), folder_of(root));
                roots.push((
                    kind,
                    Placement {
                        package,
                        target,
                        module,
                        condition: Cfg::TRUE,
                        served: root.clone(),
                        children,
                        parent: None,
                    },
                ));
            }
        }
        roots.sort_by_key(|(kind, _)| **kind);
        for (_, root) in roots {
            let mut pending = VecDeque::from([root]);
            while let Some(placement) = pending.pop_front() {
                pending.extend(tree.place(placement, files, view, facts));
            }
        }
        tree
    }

    /// Records a placement, if its file exists, and gives those of the modules that it declares.
    fn place(
        &mut self,
        mut placement: Placement,
        files: &Files,
        view: &View,
        facts: ReadFacts,
    ) -> Vec<Placement> {
        let served = &placement.served;
        let is_proposed = view.overlay().contains_key(served);
        let listed = if is_proposed { Some(served.clone()) } else { files.real_if_tracked(served) };
        let is_listed = listed.is_some();
        // Of a module's two possible files one is missing, and resolving its path would be slow.
        if !is_listed && placement.parent.is_some() && is_absent(view, served) {
            self.absent.insert(placement.served);
            return Vec::new();
        }
        let real = listed.unwrap_or_else(|| real_path(served));
        let Some(facts) = facts(&real) else {
            self.unlisted.extend(placement.parent.is_none().then_some(real));
            return Vec::new();
        };
        let known = self.placements.entry(real.clone()).or_insert_with(|| Vec::with_capacity(1));
        if known.len() >= MAX_PLACEMENTS {
            return Vec::new();
        }
        placement.condition = placement.condition.and(facts.condition.clone().unwrap_or(Cfg::TRUE));
        known.push(placement.clone());
        let is_listed = is_listed || view.overlay().contains_key(&real);
        if real.extension().is_none_or(|it| it != "rs") || !is_listed {
            self.unlisted.insert(real.clone());
        }
        self.gates.extend(
            facts
                .gates
                .iter()
                .map(|(name, gate)| ((placement.package, name.clone()), gate.clone())),
        );
        let parent = Placement { parent: Some(real), ..placement };
        let included = facts.includes.iter().map(|(condition, path)| Placement {
            condition: parent.condition.clone().and(condition.clone()),
            served: path_clean::clean(match path.strip_prefix(PACKAGE_FOLDER) {
                Some(below) => self.project.packages[parent.package].folder.join(below),
                None => folder_of(&parent.served).join(path),
            }),
            ..parent.clone()
        });
        let declared = facts
            .modules
            .iter()
            .filter(|module| !module.is_inline)
            .flat_map(|module| candidates(&parent, module));
        declared.chain(included).collect()
    }

    /// The Rust files whose text holds `needle`, in order, the unlisted ones included.
    pub fn containing<'a>(
        &self,
        files: &Files,
        view: &View,
        needle: impl Into<Needle<'a>>,
    ) -> Result<Vec<Arc<Source>>> {
        let needle = needle.into();
        let mut found = files.containing(view, EXTENSIONS, needle)?;
        for path in &self.unlisted {
            found.extend(
                files.get(view, path).ok().flatten().filter(|source| needle.is_in(&source.text)),
            );
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        Ok(found)
    }

    pub fn placements(&self, path: &Path) -> &[Placement] {
        self.placements.get(path).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = (&PathBuf, &Placement)> {
        self.placements.iter().flat_map(|(path, placements)| {
            placements.iter().map(move |placement| (path, placement))
        })
    }

    /// The placements of the files that `mod name;` at `offset` stands for.
    pub fn files_of(&self, source: &Source, offset: TextSize, name: &str) -> Vec<&Placement> {
        let mut tail = source.rust().map(|file| file.inline_modules_at(offset)).unwrap_or_default();
        tail.push(name.to_owned());
        let is_child = |child: &&Placement| {
            child.parent.as_ref() == Some(&source.path)
                && self
                    .placements(&source.path)
                    .iter()
                    .any(|parent| child.module.strip_prefix(&parent.module[..]) == Some(&tail[..]))
        };
        self.all().map(|(_, placement)| placement).filter(is_child).collect()
    }

    /// The path under which the server knows a file.
    pub fn served(&self, path: &Path) -> PathBuf {
        self.placements(path).first().map_or(path, |placement| &placement.served).to_owned()
    }

    pub fn package_index(&self, path: &Path) -> Option<usize> {
        self.placements(path)
            .first()
            .map(|placement| placement.package)
            .or_else(|| self.project.package_of(path))
    }

    pub fn package(&self, path: &Path) -> Option<&Package> {
        self.package_index(path).map(|index| &self.project.packages[index])
    }

    pub fn target(&self, placement: &Placement) -> &Target {
        &self.project.packages[placement.package].targets[placement.target]
    }

    /// The whole condition of something that stands in `path` under `own`.
    pub fn condition(&self, path: &Path, own: &Cfg) -> Cfg {
        // The server sees a file that several crates share as part of only one of them.
        let placements = self.placements(path);
        let in_first_crate = placements.iter().filter(|it| it.same_crate(&placements[0]));
        let file = if placements.is_empty() {
            Cfg::TRUE
        } else {
            Cfg::Any(in_first_crate.map(|it| it.condition.clone()).collect())
        };
        self.package_index(path)
            .map_or(Cfg::TRUE, |package| self.qualify(package, &file.and(own.clone())))
    }

    pub fn condition_at(&self, source: &Source, offset: TextSize) -> Result<Cfg> {
        Ok(self.condition(&source.path, &source.rust()?.condition_at(offset)))
    }

    /// Whether the macro only puts a known condition on the items that it is given.
    pub fn is_gate(&self, package: usize, name: &str) -> bool {
        // One that only hands its items on is no better than the macro that gets them.
        let gate = self.gates.get(&(package, name.to_owned()));
        gate.is_some_and(|it| it.beyond(&Cfg::TRUE) != Cfg::TRUE)
    }

    pub fn qualify(&self, package: usize, condition: &Cfg) -> Cfg {
        self.qualify_within(package, condition, &[])
    }

    /// `macros` are those whose gates are being read. A macro may call itself.
    fn qualify_within(&self, package: usize, condition: &Cfg, macros: &[&str]) -> Cfg {
        condition.map(&|leaf| match leaf {
            Cfg::InsideMacro(name) => self
                .gates
                .get(&(package, name.clone()))
                .filter(|_| !macros.contains(&name.as_str()))
                .map_or(Cfg::TRUE, |gate| {
                    self.qualify_within(package, gate, &[macros, &[name.as_str()]].concat())
                }),
            Cfg::Atom(atom) if let Some(feature) = atom.feature() => {
                Cfg::Atom(self.project.packages[package].feature(feature))
            }
            _ => leaf.clone(),
        })
    }
}

/// Whether nothing is at this path, not even a link, whatever its folders lead to.
fn is_absent(view: &View, path: &Path) -> bool {
    view.overlay().keys().all(|it| it.file_name() != path.file_name())
        && path.symlink_metadata().is_err()
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

/// Every file that could be `module`.
fn candidates(parent: &Placement, module: &ModuleDeclaration) -> Vec<Placement> {
    let mut folder = parent.children.clone();
    folder.extend(module.inside.iter().map(|(_, folder)| folder));
    let names = module.inside.iter().map(|(name, _)| name).chain([&module.name]);
    let mut child = Placement {
        module: parent.module.iter().chain(names).cloned().collect(),
        condition: parent.condition.clone().and(module.condition.clone()),
        ..parent.clone()
    };
    let mut found = Vec::new();
    for (condition, path) in &module.paths {
        let served = path_clean::clean(
            if module.inside.is_empty() { folder_of(&parent.served) } else { folder.clone() }
                .join(path),
        );
        found.push(Placement {
            condition: child.condition.clone().and(condition.clone()),
            children: folder_of(&served),
            served,
            ..child.clone()
        });
        if *condition == Cfg::TRUE {
            return found;
        }
        child.condition = child.condition.and(condition.clone().negated());
    }
    let children = path_clean::clean(folder.join(&module.name));
    for served in [children.with_extension("rs"), children.join("mod.rs")] {
        found.push(Placement { served, children: children.clone(), ..child.clone() });
    }
    found
}
