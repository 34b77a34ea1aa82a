//! Reads a schema, and those it refers to, from the workspace and from nowhere else.

use std::collections::HashMap;
use std::path::Path;

use jsonschema::{Retrieve, Uri, Validator};
use refactor_syntax::Language;
use serde_json::{Value, json};
use url::Url;

use crate::semantics::Session;
use crate::workspace::{View, real_path};

const MOST_FILES: usize = 1_000;

pub(super) struct Schema {
    pub name: String,
    pub validator: Validator,
    /// Why each reference that was not followed was not. It accepts everything.
    pub skipped: Vec<String>,
}

impl Schema {
    /// `reference` is relative to `folder`. The error says why there is no schema to apply.
    pub fn load(
        session: &Session,
        view: &View,
        folder: &Path,
        reference: &str,
    ) -> Result<Self, String> {
        let base = Url::from_directory_path(folder).map_err(|()| "its folder has no URL")?;
        let mut loader = Loader { session, view, files: HashMap::new(), unlinked: Vec::new() };
        let (url, name) = loader.load(&base, reference)?;
        let mut skipped = Vec::new();
        while let Some(next) = loader.unlinked.pop() {
            let mut schema =
                loader.files.get_mut(next.as_str()).map(Value::take).unwrap_or_default();
            let own = identifiers(&schema);
            loader.link(&mut schema, &next, &own, &mut skipped);
            loader.files.insert(next.into(), schema);
        }
        let mut file = url.clone();
        file.set_fragment(None);
        let mut entry = json!({"$ref": url.as_str()});
        if let Some(dialect) = loader.files.get(file.as_str()).and_then(|it| it.get("$schema")) {
            entry["$schema"] = dialect.clone();
        }
        let options = jsonschema::options().should_validate_formats(false);
        let validator = options.with_retriever(Loaded(loader.files)).build(&entry);
        let validator =
            validator.map_err(|cause| format!("{name} is not a valid schema: {cause}"))?;
        Ok(Self { name, validator, skipped })
    }

    /// Whether a `$schema` only says which version of JSON Schema its file is written in.
    pub fn is_dialect(reference: &str) -> bool {
        reference.contains("://json-schema.org/")
    }
}

struct Loader<'a> {
    session: &'a Session<'a>,
    view: &'a View,
    /// By URL.
    files: HashMap<String, Value>,
    unlinked: Vec<Url>,
}

impl Loader<'_> {
    /// The URL that `reference` resolves to, and its file's name.
    fn load(&mut self, base: &Url, reference: &str) -> Result<(Url, String), String> {
        let url = base.join(reference).map_err(|cause| format!("{reference}: {cause}"))?;
        let path = url.to_file_path().ok().filter(|_| url.scheme() == "file");
        let path =
            real_path(&path.ok_or(format!("{reference} is remote, and nothing is fetched"))?);
        let (files, mut file) = (self.session.files(), url.clone());
        let name = files.name(&path);
        file.set_fragment(None);
        if !path.starts_with(&files.root) {
            return Err(format!("{reference} is outside the root"));
        } else if self.files.len() >= MOST_FILES {
            return Err(format!("it has more than {MOST_FILES} files"));
        } else if !self.files.contains_key(file.as_str()) {
            let source = files.require(self.view, &path).map_err(|error| error.to_string())?;
            let language =
                Language::of_path(&path).filter(|it| matches!(it, Language::Yaml | Language::Toml));
            let documents = language.unwrap_or(Language::JsonWithComments).documents(&source.text);
            let document = documents.ok().and_then(|it| it.into_iter().next());
            let mut schema = document.ok_or(format!("{name} does not parse"))?.value;
            if let Some(map) = schema.as_object_mut() {
                map.retain(|key, value| {
                    key != "$schema" || value.as_str().is_some_and(Schema::is_dialect)
                });
            }
            self.files.insert(file.to_string(), schema);
            self.unlinked.push(file);
        }
        Ok((url, name))
    }

    /// Points each `$ref` to another file at that file's place on disk, whatever `$id` says.
    fn link(&mut self, schema: &mut Value, base: &Url, own: &[String], skipped: &mut Vec<String>) {
        match schema {
            Value::Array(items) => {
                items.iter_mut().for_each(|it| self.link(it, base, own, skipped))
            }
            Value::Object(map) => {
                let reference = map.get("$ref").and_then(Value::as_str).filter(|it| {
                    let file = it.split('#').next().unwrap_or_default();
                    !file.is_empty() && !own.iter().any(|id| id == file)
                });
                match reference.map(|it| self.load(base, it)) {
                    Some(Ok((url, _))) => map["$ref"] = url.as_str().into(),
                    Some(Err(cause)) => {
                        map.remove("$ref");
                        skipped.push(cause);
                    }
                    None => {}
                }
                map.values_mut().for_each(|it| self.link(it, base, own, skipped));
            }
            _ => {}
        }
    }
}

/// Every `$id` in a schema.
fn identifiers(schema: &Value) -> Vec<String> {
    match schema {
        Value::Array(items) => items.iter().flat_map(identifiers).collect(),
        Value::Object(map) => {
            let own =
                map.get("$id").and_then(Value::as_str).map(|it| it.trim_end_matches('#').into());
            map.values().flat_map(identifiers).chain(own).collect()
        }
        _ => Vec::new(),
    }
}

struct Loaded(HashMap<String, Value>);

impl Retrieve for Loaded {
    fn retrieve(
        &self,
        uri: &Uri<String>,
    ) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        self.0.get(uri.as_str()).cloned().ok_or_else(|| "nothing is fetched".into())
    }
}
