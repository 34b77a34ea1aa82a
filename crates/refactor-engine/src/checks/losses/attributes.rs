//! Attributes, decorators, annotations and directives that a declaration no longer has.

use std::collections::HashMap;

use refactor_syntax::Declaration;
use refactor_text::TextRange;

use super::{MOST_NAMED, Side};
use crate::api::request::Risk;
use crate::api::{Error, ErrorKind};
use crate::workspace::qualified;

const KINDS: [&str; 6] = [
    "attribute_item",
    "decorator",
    "attribute_declaration",
    "attribute_specifier",
    "annotation",
    "marker_annotation",
];

/// An attribute is known by its name, so its arguments may change.
pub(super) fn lost(old: &Side, new: &Side) -> Option<Error> {
    let mut successors = HashMap::<_, Vec<_>>::new();
    new.declarations.iter().for_each(|it| successors.entry(qualified(it)).or_default().push(it));
    let renamed: HashMap<_, _> = new
        .declarations
        .iter()
        .filter(|it| !old.has(it))
        .map(|it| (it.range.start(), it))
        .collect();
    let changed = old.declarations.iter().filter_map(|was| {
        let in_its_place = || Some(vec![*renamed.get(&was.range.start())?]);
        let now = successors.get(&qualified(was)).cloned().or_else(in_its_place)?;
        let is_same = |it: &&Declaration| new.source.text[head(it)] == old.source.text[head(was)];
        (!now.iter().any(is_same)).then_some((was, now))
    });
    let changed: Vec<_> = changed.collect();
    let had = changed.first().and_then(|_| all(old)).filter(|it| !it.is_empty())?;
    let has = all(new).filter(|_| new.parses())?;
    let mut lost = Vec::new();
    for (was, now) in changed {
        let kept: Vec<_> =
            now.iter().flat_map(|it| own(&has, it)).map(|it| name(new, it)).collect();
        lost.extend(
            own(&had, was).filter(|it| !kept.contains(&name(old, *it))).map(|it| (was, it)),
        );
    }
    let (declaration, first) = lost.first()?;
    let more =
        if lost.len() > 1 { format!(", and {} more", lost.len() - 1) } else { String::new() };
    let first = old.source.text[*first].lines().next().unwrap_or_default();
    let message = format!("`{}` would lose `{first}`{more}", declaration.name);
    let hint = "repeat the attributes and decorators in the new text";
    let sites = lost.iter().take(MOST_NAMED).map(|(_, it)| old.source.site(it.start()));
    Some(Error::new(ErrorKind::Risk(Risk::LostAttributes), message, hint).at(sites))
}

/// What stands before its name.
fn head(declaration: &Declaration) -> TextRange {
    let start = declaration.range.start();
    TextRange::new(start, declaration.name_range.start().max(start))
}

fn all(side: &Side) -> Option<Vec<TextRange>> {
    side.nodes(|node, text| {
        KINDS.contains(&node.kind()) || node.kind() == "comment" && text.starts_with("//go:")
    })
}

fn own(all: &[TextRange], declaration: &Declaration) -> impl Iterator<Item = TextRange> {
    let head = head(declaration);
    let first = all.partition_point(|it| it.start() < head.start());
    all[first..].iter().copied().take_while(move |it| it.end() <= head.end())
}

/// `derive` of `#[derive(Clone)]`, `app.route` of `@app.route("/")`.
fn name<'a>(side: &'a Side, attribute: TextRange) -> &'a str {
    let text = side.source.text[attribute].trim_start_matches(['#', '[', '@', '/', ' ']);
    text.split(|it: char| it.is_whitespace() || "(=]".contains(it)).next().unwrap_or(text)
}
