//! The tokens that the server had no answer for: it is asked again, about code that spells them out.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

use refactor_lsp::Profile;
use refactor_syntax::{Kind, Probes};
use refactor_text::EditSet;

use super::tokens::Token;
use super::uses::{Uses, spells};
use crate::api::Result;
use crate::semantics::{Question, Session};
use crate::workspace::{Source, View};

/// Settings with which a package may be installed under another name than its folder's.
const FOLDER_MAPS: [&str; 2] = ["package_dir", "package-dir"];

impl Uses {
    fn is_a_top_level_definition(&self) -> bool {
        let start = &self.tokens[self.start];
        let mut meant =
            start.targets.iter().filter_map(|it| Some(&self.tokens[it.token()?])).chain([start]);
        let declared = meant.find_map(|it| it.declaration.as_ref());
        declared.is_some_and(|it| {
            it.parent().is_none() && matches!(it.kind, Kind::Function | Kind::Class)
        })
    }

    pub(super) fn probe(
        &mut self,
        session: &Session,
        view: &View,
        profile: &Profile,
    ) -> Result<()> {
        let (mut probed, mut edits) = (view.clone(), HashMap::new());
        let (mut asked, mut questions, mut imported) = (Vec::new(), Vec::new(), Vec::new());
        for file in self.tokens.chunk_by(|a, b| a.source.path == b.source.path) {
            let source = &file[0].source;
            let is_wanted = profile.language_id(&source.path).is_some()
                && file.iter().any(Token::is_unanswered);
            let Some(language) = source.language.filter(|_| is_wanted) else { continue };
            let open = |at| {
                self.token_at(&source.location(at)).filter(|id| self.tokens[*id].is_unanswered())
            };
            let Probes { mut probes, mut packages, paths } =
                language.probes(&source.text, &self.name);
            packages.extend(paths.into_iter().filter(|_| self.is_a_top_level_definition()));
            imported.extend(packages.into_iter().filter_map(|(at, it)| Some((open(at)?, it))));
            probes.retain(|probe| probe.asked.iter().any(|it| open(it.0).is_some()));
            let set = EditSet::new(probes.iter().map(|it| it.edit.clone()));
            let Some(set) = set.ok().filter(|_| !probes.is_empty()) else { continue };
            let shown = session.files().source(source.path.clone(), set.apply(&source.text));
            for (probe, result) in probes.iter().zip(set.results()) {
                for (id, at) in probe.asked.iter().filter_map(|it| Some((open(it.0)?, it.1))) {
                    let (served, offset) = (source.path.clone(), result.start() + at);
                    questions.push(Question { source: shown.clone(), served, offset });
                    asked.push(id);
                }
            }
            probed.set(source.path.clone(), Some(shown));
            edits.insert(source.path.clone(), set);
        }
        for (id, found) in asked.into_iter().zip(session.definitions(&probed, &questions)?) {
            for found in
                found.into_iter().filter(|it| spells(it, &self.ledger.name)).collect::<Vec<_>>()
            {
                let target = self.probed_target(session, found, &edits);
                if !self.tokens[id].targets.contains(&target) {
                    self.tokens[id].targets.push(target);
                }
            }
        }
        let is_a_manifest = |it: &Path| profile.is_project_file(it) || profile.is_root_marker(it);
        let maps_folders = |it: &Source| FOLDER_MAPS.iter().any(|key| it.text.contains(key));
        if imported.is_empty()
            || !super::search::sources(session, view, is_a_manifest, maps_folders)?.is_empty()
        {
            return Ok(());
        }
        // What comes from a package that no file or folder here is named after is not declared here.
        let paths = session.files().paths(view, |it| profile.language_id(it).is_some())?;
        let paths = paths.iter().filter(|it| !session.files().is_ignored(it));
        let own: HashSet<_> = paths.flat_map(|it| it.iter().chain(it.file_stem())).collect();
        for (id, package) in imported {
            self.tokens[id].is_ruled_out |= !own.contains(OsStr::new(&package));
        }
        Ok(())
    }
}
