//! Links in docs, which resolve through a module's names without counting as uses of them.

use refactor_text::{Edit, TextRange, TextSize};

use crate::languages::rust::Module;

/// How a link that is only a name opens and closes.
const SHORTCUTS: [(&str, &str); 2] = [("[`", "`]"), ("[", "]")];

/// The doc links in `range` whose path starts with `name`.
pub(crate) fn bare_links(module: &Module, range: TextRange, name: &str) -> Vec<TextRange> {
    let docs = module.file.docs_with(name);
    let segments = docs.iter().flat_map(|it| &it.links).flat_map(|it| it.segments_named(name));
    let heads = segments.filter(|(at, before, _)| {
        before.is_empty() && range.contains_range(*at) && module.holds(at.start())
    });
    heads.map(|(at, ..)| at).collect()
}

/// The edit that makes the link whose name is at `name` lead to `path`, with the same text if it can.
pub(crate) fn pointed_link(text: &str, name: TextRange, path: &str) -> Edit {
    let (before, after) = (&text[..name.start().into()], &text[name.end().into()..]);
    let is_shortcut = |(open, close): &(&str, &str)| {
        before.ends_with(open)
            && !before[..before.len() - open.len()].ends_with(']')
            && after.strip_prefix(close).is_some_and(|rest| !rest.starts_with(['(', '[', ':']))
    };
    match SHORTCUTS.into_iter().find(is_shortcut) {
        Some((_, close)) => Edit::insert(name.end() + TextSize::of(close), format!("({path})")),
        None => Edit::replace(name, path),
    }
}

/// The edit that makes `[name](path)` just `[name]`. Where the name is in scope, the path is a warning.
pub(crate) fn shortened_link(text: &str, path: TextRange, name: &str) -> Option<Edit> {
    let (before, after) = (&text[..path.start().into()], &text[path.end().into()..]);
    let is_labelled =
        SHORTCUTS.iter().any(|(open, close)| before.ends_with(&format!("{open}{name}{close}(")));
    let parenthesis = TextSize::of('(');
    (is_labelled && after.starts_with(')'))
        .then(|| Edit::delete(TextRange::new(path.start() - parenthesis, path.end() + parenthesis)))
}
