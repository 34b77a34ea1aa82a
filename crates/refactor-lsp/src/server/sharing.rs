//! Lets one process answer for another work tree than the one that it has loaded.
//!
//! The caller speaks of that tree's paths, and gives the texts that differ. The server hears of the
//! loaded tree's paths only.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Server;
use crate::uri;

/// The fields of the protocol that name a file.
const URI_FIELDS: [&str; 4] = ["uri", "targetUri", "oldUri", "newUri"];

impl Server {
    /// From now on, the paths that are given and returned are those under `root`.
    pub fn speak_for(&mut self, root: &Path) {
        self.spoken_root = Some(root.to_owned()).filter(|it| *it != self.root);
    }

    /// A shared process never reads the disk again, which may have changed since the trees were
    /// compared: it builds nothing anew, and is not replaced when it is lost.
    pub fn set_shared(&mut self, is_shared: bool) {
        self.is_shared = is_shared;
    }

    /// The files that it has been given a text for, or told to be without.
    pub fn given_files(&self) -> Vec<PathBuf> {
        self.documents.all().map(|(path, _)| self.spoken(path)).collect()
    }

    /// The files that it was told to be without, and sees empty because the loaded tree has them.
    pub fn emptied_files(&self) -> Vec<PathBuf> {
        let emptied = self.documents.all().filter(|(path, text)| text.is_none() && path.is_file());
        emptied.map(|(path, _)| self.spoken(path)).collect()
    }

    /// The path under which the process knows a file.
    pub(crate) fn loaded(&self, path: &Path) -> PathBuf {
        self.spoken_root.as_ref().map_or(path.to_owned(), |root| moved(path, root, &self.root))
    }

    fn spoken(&self, path: &Path) -> PathBuf {
        self.spoken_root.as_ref().map_or(path.to_owned(), |root| moved(path, &self.root, root))
    }

    pub(super) fn translate_question(&self, params: &mut Value) {
        translate(params, &|path| self.loaded(path));
    }

    pub(super) fn translate_answer(&self, answer: &mut Value) {
        translate(answer, &|path| self.spoken(path));
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or(path.to_owned(), |below| to.join(below))
}

fn translate(message: &mut Value, path_of: &dyn Fn(&Path) -> PathBuf) {
    let translated =
        |text: &str| uri::to_path(text).map_or(text.to_owned(), |it| uri::from_path(&path_of(&it)));
    match message {
        Value::Array(items) => items.iter_mut().for_each(|it| translate(it, path_of)),
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(text) if URI_FIELDS.contains(&name.as_str()) => {
                        *text = translated(text)
                    }
                    Value::Object(files) if name == "changes" => {
                        let edits = std::mem::take(files).into_iter();
                        *files = edits.map(|(uri, edits)| (translated(&uri), edits)).collect();
                    }
                    value => translate(value, path_of),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_names_of_files_in_the_root_change() {
        let message = |root: &str| {
            let own = format!("file://{root}/x.rs");
            json!([
                { "uri": own, "newText": "file:///a/x.rs" },
                { "targetUri": "file:///ab/x.rs" },
                { "edit": { "changes": { own: [] } } },
            ])
        };
        let mut translated = message("/a");
        translate(&mut translated, &|path| moved(path, "/a".as_ref(), "/a/b".as_ref()));
        assert_eq!(translated, message("/a/b"));
    }
}
