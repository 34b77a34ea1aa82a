//! Moving declarations to an exact place: `--before` and `--after`.

use refactor_text::TextSize;

use super::buffer::Buffer;
use super::declarations::{Selection, choose};
use super::layout::delete_lines;
use super::loading;
use super::module::Module;
use super::project::Project;
use crate::api::{Error, ErrorKind, Result};
use crate::operations::relocate::{Anchor, Side};
use crate::semantics::Candidate;
use crate::workspace::Plan;

/// The line start beside the anchor in `module`, which is what `buffer` holds.
pub(super) fn beside(module: &Module, buffer: &Buffer, anchor: &Anchor) -> Result<TextSize> {
    let Anchor { side, source, declaration } = anchor;
    let name = buffer.map(declaration.name_range.start());
    let is_it = |it: &&super::Item| {
        it.range.contains(name) && (it.owner.is_some() || it.declares(&declaration.name))
    };
    let Some(item) = module.items.iter().find(is_it) else {
        let message = format!("`{}` is not declared at the top level of a file", declaration.name);
        return Err(Error::new(ErrorKind::Unsupported, message, "name a top-level declaration")
            .at([source.site(declaration.name_range.start())]));
    };
    Ok(if *side == Side::Before { item.range.start() } else { item.range.end() })
}

/// Within the anchor's own file, where no import changes.
pub(super) fn plan(project: &Project, found: &[Candidate], anchor: &Anchor) -> Result<Plan> {
    let (files, source) = (project.session.files(), &anchor.source);
    let module = project.module(&source.path)?;
    let chosen = choose(&module, Selection::Named(found))?;
    let items: Vec<_> = chosen.iter().map(|it| &module.items[*it]).collect();
    if items.iter().any(|it| it.range.contains(anchor.declaration.name_range.start())) {
        return Err(anchor.moves_too());
    }
    let [original, mut buffer] = [(); 2].map(|()| Buffer::of(files, source, source.path.clone()));
    for item in items.iter().rev() {
        buffer.edit(files, vec![delete_lines(&buffer.now.text, item.range)])?;
    }
    let rest = project.system.read(project, &buffer.now)?;
    let mut at = beside(&rest, &buffer, anchor)?;
    let mut above = rest.items.iter().rfind(|it| it.range.end() <= at).map_or(1, |it| it.gap);
    let below = rest.items.iter().find(|it| it.range.start() >= at).map_or(1, |it| it.gap);
    for (index, item) in items.iter().enumerate() {
        let gaps =
            (above.max(item.gap), if index + 1 == items.len() { below.max(item.gap) } else { 0 });
        (at, above) = (buffer.paste(files, at, (&original, item.range), gaps)?, item.gap);
    }
    let names: Vec<_> = found.iter().map(|it| format!("`{}`", it.name())).collect();
    let summary = format!("move {} within {}", names.join(", "), source.name);
    let mut plan = Plan::new(summary, [buffer.finish()]);

    let after = project.in_view(&plan.applied_to(&project.view))?;
    let entries = [(module.key.clone(), Some(module.key.clone()))];
    let loading = loading::compare(project, &after, entries.into())?;
    if let Some(name) = loading.early_reads.keys().next() {
        let message =
            format!("`{name}` would be read before it exists (places are in the proposed text)");
        let hint = "choose a place above its first use, and below what it needs";
        return Err(Error::new(ErrorKind::Conflict, message, hint).at(loading.sites()));
    }
    let now = after.module(&source.path)?;
    let declared = now.items.iter().flat_map(|it| &it.names);
    let declared = declared.filter(|it| found.iter().any(|own| own.name() == it.0));
    plan.declared = declared.map(|it| now.source.location(it.1.start())).collect();
    Ok(plan)
}
