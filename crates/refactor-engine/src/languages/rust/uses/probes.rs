//! Showing the server the code that it skips.
//!
//! | hidden code | what the server is shown |
//! |---|---|
//! | an inactive `cfg` | its condition, overwritten |
//! | a doc example, a stray file | a module at the end of a test target, or else of the library |
//! | a doc link | another link, cut off after the name |
//! | the value in `Table { handler }` | `Table { handler: handler }` |
//! | a path in an attribute, or after `$crate` | a constant whose body names that path |

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use refactor_syntax::Namespace;
use refactor_syntax::rust::{Cfg, Lookup, Role};
use refactor_text::TextSize;

use super::entries::{Entry, Program, Setting};
use super::evidence::Inquiry;
use super::overlay::{Mark, Overlay, Splice, Splices, weave};
use crate::api::Result;
use crate::languages::rust::{CfgOverrides, Placement, TargetKind};

/// What a program that stands in the library itself lacks, if the library has no `std`.
const STANDARD_NAMES: &str =
    "use crate::__std::{self as std, prelude::v1::*, format, println, vec};";

pub(super) struct Probe<'a> {
    pub configuration: &'a CfgOverrides,
    /// The entries to make visible.
    pub shown: &'a [usize],
    /// Whether macro calls around them are shown as plain calls.
    pub unwraps_macros: bool,
}

impl Inquiry<'_> {
    pub(super) fn probe(&self, probe: &Probe) -> Result<Overlay> {
        let files = self.session.files();
        let mut splices = Splices::new();
        let mut edits = probe.configuration.edits(self.modules, files, self.view)?;
        // No other crate can depend on a test or a program, so one without the name can stay as it is.
        let crate_of = |it: &Placement| (it.package, it.target);
        let holders = self.entries.iter().flat_map(|it| self.modules.placements(&it.owner));
        let holders: BTreeSet<_> = holders.map(crate_of).collect();
        let matters = |it: &Placement| {
            self.modules.target(it).kind <= TargetKind::ProcMacro || holders.contains(&crate_of(it))
        };
        edits.retain(|(source, _)| {
            let placements = self.modules.placements(&source.path);
            placements.is_empty() || placements.iter().any(matters)
        });
        for (source, edits) in edits {
            splices
                .entry(source.path.clone())
                .or_default()
                .extend(edits.into_iter().map(Splice::from));
        }
        // In order of first appearance, so that the same entries always give the same text.
        let mut programs: Vec<(&Arc<Program>, Vec<Splice>)> = Vec::new();
        for &id in probe.shown {
            let entry = &self.entries[id];
            let beside = self.splices_beside(id, probe.unwraps_macros)?;
            match entry.program() {
                Some(program) => {
                    match programs.iter_mut().find(|(known, _)| Arc::ptr_eq(known, program)) {
                        Some((_, known)) => known.extend(beside),
                        None => programs.push((program, beside)),
                    }
                }
                None => splices.entry(entry.owner.clone()).or_default().extend(beside),
            }
            if let Some((root, splice)) = self.crate_path_probe(id)? {
                splices.entry(root).or_default().push(splice);
            }
        }
        let mut hosts = BTreeMap::<usize, Vec<_>>::new();
        for (program, own) in programs {
            program
                .package
                .into_iter()
                .zip([own])
                .for_each(|(package, own)| hosts.entry(package).or_default().push((program, own)));
        }
        for (package, programs) in hosts {
            self.host(package, programs, probe.configuration)
                .into_iter()
                .for_each(|(root, splice)| splices.entry(root).or_default().push(splice));
        }
        Ok(Overlay::plain(self.view, self.entries).spliced(files, splices))
    }

    fn splices_beside(&self, id: usize, unwraps_macros: bool) -> Result<Vec<Splice>> {
        let entry = &self.entries[id];
        let mut splices = Vec::new();
        if let Setting::Link { docs, is_inner, disambiguator } = &entry.setting {
            let marker = if *is_inner { "//!" } else { "///" };
            let prefix = disambiguator.as_ref().map(|it| format!("{it}@")).unwrap_or_default();
            let head = format!("{marker} [link]({prefix}{}", qualifier(entry));
            splices.push(
                Splice::at(*docs)
                    .text(&head)
                    .marked(&entry.name, id)
                    .text(&format!(")\n{marker}\n")),
            );
        }
        if let Some(Lookup::PathAt(offset)) =
            entry.occurrence.lookup.as_ref().filter(|_| !entry.in_macro_body())
        {
            splices.extend(path_probe(entry, id, *offset));
        }
        if matches!(entry.occurrence.role, Role::Shorthand { in_pattern: false, .. })
            && !entry.in_macro_body()
            && entry.has_plain_role()
        {
            let token = &entry.source.text[entry.range];
            splices.push(Splice::at(entry.occurrence.range.end()).text(": ").marked(token, id));
        }
        if unwraps_macros
            && !entry.in_macro_body()
            && entry.occurrence.place != refactor_syntax::rust::Place::DocLink
        {
            splices
                .extend(entry.tree()?.as_plain_arguments(entry.offset_in_tree()).map(Splice::from));
        }
        Ok(splices)
    }

    fn crate_path_probe(&self, id: usize) -> Result<Option<(PathBuf, Splice)>> {
        let entry = &self.entries[id];
        let Some(placement) =
            self.modules.placements(&entry.owner).first().filter(|_| is_crate_path(entry))
        else {
            return Ok(None);
        };
        let root = self
            .session
            .files()
            .require(self.view, &self.session.files().real(&self.modules.target(placement).root))?;
        Ok(path_probe(entry, id, TextSize::of(&*root.text))
            .map(|splice| (root.path.clone(), splice)))
    }

    /// Appends the programs to a crate that sees the package's library as they do. A test target
    /// or a program sees only what is public, and changing it leaves the server's work on the library intact.
    fn host(
        &self,
        package: usize,
        programs: Vec<(&Arc<Program>, Vec<Splice>)>,
        configuration: &CfgOverrides,
    ) -> Option<(PathBuf, Splice)> {
        let (files, owner) = (self.session.files(), &self.modules.project.packages[package]);
        let root = |target: &crate::languages::rust::Target| {
            files.get(self.view, &files.real(&target.root)).ok().flatten()
        };
        let outer = owner
            .targets
            .iter()
            .filter(|target| matches!(target.kind, TargetKind::Development | TargetKind::Binary))
            .filter_map(root);
        let outer = outer.filter(|it| {
            let condition = self.modules.condition(&it.path, &Cfg::TRUE);
            [configuration, &CfgOverrides::default()]
                .iter()
                .all(|it| it.holds(&self.modules.project, &condition))
                && !it.text.contains("#![no_")
                && self.modules.placements(&it.path).len() == 1
        });
        let outer = outer.min_by_key(|it| it.text.len());
        let library = owner.library().map(|library| library.name.as_str());
        let (host, preamble, in_library) = match (outer, library) {
            (Some(host), Some(name)) => {
                (host, format!("#[macro_use] extern crate {name} as __library;"), false)
            }
            _ => (
                root(owner.targets.first()?)?,
                format!(
                    "extern crate self as {}; extern crate std as __std;",
                    owner.targets[0].name
                ),
                true,
            ),
        };
        let mut splice = Splice::at(TextSize::of(&*host.text)).text(&format!("\n{preamble}\n"));
        for (index, (program, mut splices)) in programs.into_iter().enumerate() {
            let Some((has_main, root_only)) = program.file.as_program(library.unwrap_or_default())
            else {
                continue;
            };
            splices.extend(
                root_only
                    .into_iter()
                    .chain(configuration.edits_of(self.modules, package, &program.file))
                    .map(Splice::from),
            );
            let own = self.entries.iter().enumerate().filter(|(_, entry)| {
                entry.program().is_some_and(|it| Arc::ptr_eq(it, program)) && !entry.is_prose()
            });
            let marks: Vec<_> = own
                .map(|(id, entry)| Mark {
                    offset: entry.offset_in_tree(),
                    entry: id,
                    is_asked: is_asked_in_host(entry),
                })
                .collect();
            let (text, marks, _) = weave(program.file.text(), &marks, splices);
            let macros =
                if program.file.text().contains("macro_use") { "use crate::*;" } else { "" };
            let imports =
                if in_library { format!("{STANDARD_NAMES} {macros}") } else { String::new() };
            let (open, close) =
                if has_main || program.example.is_none() { ("", "") } else { ("fn main() {", "}") };
            splice = splice
                .text(&format!("mod __program{index} {{ {imports} {open}\n"))
                .with_marks(&text, marks)
                .text(&format!("\n{close} }}\n"));
        }
        Some((host.path.clone(), splice))
    }
}

/// A program's own `crate` is not its host.
fn is_asked_in_host(entry: &Entry) -> bool {
    !entry.in_macro_body()
        && entry.occurrence.qualifier.first().is_none_or(|first| first != "crate")
}

pub(super) fn is_crate_path(entry: &Entry) -> bool {
    let path = &entry.occurrence.qualifier;
    entry.program().is_none()
        && path.first().is_some_and(|first| first == "$crate")
        && !path.iter().any(|it| it == "?")
}

fn qualifier(entry: &Entry) -> String {
    let spelled = |segment: &String| {
        refactor_syntax::rust::spell(segment, refactor_syntax::rust::Edition::Edition2021)
            .unwrap_or_else(|_| segment.replace('$', ""))
    };
    entry.occurrence.qualifier.iter().map(|segment| format!("{}::", spelled(segment))).collect()
}

/// An item that names the entry's path once in each namespace that it could be in.
fn path_probe(entry: &Entry, id: usize, offset: TextSize) -> Option<Splice> {
    const VALUE: (&str, &str) = ("", ";");
    const TYPE: (&str, &str) = ("let _: ", ";");
    const MACRO: (&str, &str) = ("", "!();");
    let forms: &[_] = match entry.occurrence.role {
        Role::Prefix | Role::Path(Some(Namespace::Types)) => &[TYPE, ("use ", " as _;")],
        Role::Path(Some(Namespace::Values)) => &[VALUE],
        Role::Path(Some(Namespace::Macros)) => &[MACRO],
        _ => &[VALUE, TYPE, MACRO],
    };
    let (path, token) = (
        Some(qualifier(entry)).filter(|path| !path.contains('?'))?,
        &entry.source.text[entry.range],
    );
    let statement = |splice: Splice, (before, after): &(&str, &str)| {
        splice.text(&format!("{{ {before}{path}")).marked(token, id).text(&format!("{after} }}"))
    };
    Some(forms.iter().fold(Splice::at(offset).text("\nconst _: () = {"), statement).text("};\n"))
}
