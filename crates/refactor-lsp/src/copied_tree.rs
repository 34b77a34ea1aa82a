//! Translates paths for a server that reads a copy of the tree, so that its callers see only real ones.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::uri;

const SCHEME: &str = "file://";
/// The fields that hold a file's text, in which nothing is translated.
const CONTENT: [&str; 2] = ["text", "newText"];
/// The fields in which a server may write a path for people to read.
const PROSE: [&str; 3] = ["message", "value", "text"];

/// The copy of `/a/b` is `top/a/b`.
#[derive(Clone)]
pub(crate) struct CopiedTree {
    pub top: PathBuf,
    pub root: PathBuf,
}

impl CopiedTree {
    pub fn copy_of(&self, real: &Path) -> PathBuf {
        self.top.join(real.strip_prefix("/").unwrap_or(real))
    }

    pub fn to_server(&self, message: &mut Value) {
        translate("", message, &|field, text| {
            let path = path_in(field, text).filter(|it| it.starts_with(&self.root))?;
            Some(uri::from_path(&self.copy_of(&path)))
        });
    }

    pub fn to_client(&self, message: &mut Value) {
        let top = self.top.to_string_lossy();
        translate("", message, &|field, text| match path_in(field, text) {
            Some(path) => {
                Some(uri::from_path(&Path::new("/").join(path.strip_prefix(&self.top).ok()?)))
            }
            None => PROSE.contains(&field).then(|| text.replace(top.trim_end_matches('/'), "")),
        });
    }
}

fn path_in(field: &str, text: &str) -> Option<PathBuf> {
    (text.starts_with(SCHEME) && !CONTENT.contains(&field)).then(|| uri::to_path(text).ok())?
}

/// `new` gets each string with the name of its field, and each key too.
fn translate(field: &str, value: &mut Value, new: &dyn Fn(&str, &str) -> Option<String>) {
    match value {
        Value::String(text) => new(field, text).into_iter().for_each(|it| *text = it),
        Value::Array(items) => items.iter_mut().for_each(|it| translate(field, it, new)),
        Value::Object(fields) => {
            for (key, mut value) in std::mem::take(fields) {
                translate(&key, &mut value, new);
                fields.insert(new("", &key).unwrap_or(key), value);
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
    fn places_go_there_and_back_and_a_files_text_stays() {
        let tree = CopiedTree { top: "/s t".into(), root: "/r".into() };
        let message = |top: &str| {
            let own = format!("file://{top}/r/a.py");
            json!({"uri": own, "changes": {&own: ["file:///lib/b.py"]}, "text": "file:///r/a.py"})
        };
        let mut sent = message("");
        tree.to_server(&mut sent);
        assert_eq!(sent, message("/s%20t"));
        tree.to_client(&mut sent);
        assert_eq!(sent, message(""));
        let mut error = json!({"message": "`/s t/r/a.py` is no module"});
        tree.to_client(&mut error);
        assert_eq!(error["message"], "`/r/a.py` is no module");
    }
}
