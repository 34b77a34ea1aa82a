//! Which copy of a module another one is built with.

use std::sync::Arc;

use crate::api::Result;
use crate::semantics::Session;
use crate::workspace::{Source, View};

/// Whether the module of `user` requires a published version of that of `declarer`.
pub(super) fn uses_a_published_copy(
    session: &Session,
    view: &View,
    declarer: &Source,
    user: &Source,
) -> Result<bool> {
    let nearest = |source: &Source, name: &str| -> Result<Option<Arc<Source>>> {
        let files = session.files();
        let folders = source.path.ancestors().skip(1).take_while(|it| it.starts_with(&files.root));
        folders.map(|it| files.get(view, &it.join(name))).find_map(Result::transpose).transpose()
    };
    let (Some(own), Some(other)) = (nearest(declarer, "go.mod")?, nearest(user, "go.mod")?) else {
        return Ok(false);
    };
    Ok(nearest(user, "go.work")?.is_none() && requires_published(&other.text, &own.text))
}

fn requires_published(manifest: &str, required: &str) -> bool {
    let Some(module) =
        lines(required).find(|it| it.first() == Some(&"module")).and_then(|it| it.get(1).copied())
    else {
        return false;
    };
    let naming: Vec<_> = lines(manifest).filter(|it| it.contains(&module)).collect();
    !naming.is_empty() && naming.iter().all(|it| !it.contains(&"=>") && it[0] != "module")
}

/// The words of each line of a `go.mod`.
fn lines(manifest: &str) -> impl Iterator<Item = Vec<&str>> {
    manifest.trim_start_matches(refactor_text::BOM).lines().map(|line| {
        let words = line.split_whitespace().take_while(|it| !it.starts_with("//"));
        words.map(|it| it.trim_matches('"')).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_leads_back_to_the_workspace() {
        let is_published = |manifest| requires_published(manifest, "module a.test/m // ours\n");
        assert!(is_published("module x\nrequire (\n\ta.test/m v1.0.0\n)\n// a.test/m => ..\n"));
        assert!(!is_published("module x\nrequire a.test/m v1.0.0\nreplace a.test/m => ..\n"));
        assert!(!is_published("module x\nrequire a.test/more v1.0.0\n"));
        assert!(!is_published("module a.test/m\n"));
    }
}
