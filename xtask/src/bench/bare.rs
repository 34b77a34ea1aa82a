//! What a minimal client asks of the server for the same job. It never writes to the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::project::Function;
use crate::bare_server::{Answer, BareServer, Language, path_of, uri_of};

pub struct Bare {
    server: BareServer,
    language: Language,
    root: PathBuf,
    /// The texts that the server has been sent.
    open: BTreeMap<PathBuf, String>,
    version: u32,
}

impl Bare {
    pub fn start(root: &Path) -> Result<Self> {
        Self::start_as(Command::new("rust-analyzer"), root)
    }

    /// With another program in the server's place.
    pub fn start_as(program: Command, root: &Path) -> Result<Self> {
        let server =
            BareServer::start_like_refactor(program, root, &root.with_extension("target"))?;
        Ok(Self {
            server,
            language: Language::Rust,
            root: root.into(),
            open: BTreeMap::new(),
            version: 0,
        })
    }

    /// That language's usual server. Rust's has every feature on.
    pub fn start_for(language: Language, root: &Path) -> Result<Self> {
        let server = BareServer::start_for(language, root, &root.with_extension("target"))?;
        Ok(Self { server, language, root: root.into(), open: BTreeMap::new(), version: 0 })
    }

    pub fn references(&mut self, function: &Function) -> Result<()> {
        let place = self.place_of((function.file, &format!("fn {}", function.name)))?;
        self.references_at(place)
    }

    fn references_at(&mut self, mut place: Value) -> Result<()> {
        place["context"] = json!({"includeDeclaration": true});
        let found = self.ask("textDocument/references", &place)?;
        ensure!(found[0].is_object(), "the server found nothing at {place}");
        Ok(())
    }

    /// Gives `function` its next name.
    pub fn rename(&mut self, function: &mut Function) -> Result<()> {
        let name = function.next_name();
        self.rename_at((function.file, &format!("fn {}", function.name)), &name)?;
        function.name = name;
        Ok(())
    }

    /// Renames what `heading` declares in `file`, then asks for its references and the changed
    /// files' diagnostics.
    pub fn rename_at(&mut self, (file, heading): (&str, &str), name: &str) -> Result<()> {
        let path = self.root.join(file);
        if self.language != Language::Rust && !self.open.contains_key(&path) {
            self.send(path.clone(), self.text(&path)?)?;
        }
        let place = self.place_of((file, heading))?;
        let mut params = place.clone();
        params["newName"] = name.into();
        let change = self.ask("textDocument/rename", &params)?;
        let listed = change["documentChanges"].as_array().into_iter().flatten();
        let listed =
            listed.filter_map(|it| Some((it["textDocument"]["uri"].as_str()?, &it["edits"])));
        let mapped = change["changes"].as_object().into_iter().flatten();
        let mut changed = Vec::new();
        for (uri, edits) in listed.chain(mapped.map(|(uri, edits)| (uri.as_str(), edits))) {
            let path = path_of(uri).context("an edit names no file")?;
            let text = edited(self.text(&path)?, edits).context("an edit is misplaced")?;
            self.send(path, text)?;
            changed.push(uri);
        }
        ensure!(!changed.is_empty(), "the rename of `{heading}` has no edits");
        self.references_at(place)?;
        let (method, params): (_, fn(&str) -> Value) = match self.language {
            // This server answers no request for diagnostics, but the compiler behind it does.
            Language::TypeScript => ("workspace/executeCommand", |uri| {
                let arguments = json!(["semanticDiagnosticsSync", {"file": uri}]);
                json!({"command": "typescript.tsserverRequest", "arguments": arguments})
            }),
            _ => ("textDocument/diagnostic", |uri| json!({"textDocument": {"uri": uri}})),
        };
        self.server.request_all(method, &Vec::from_iter(changed.into_iter().map(params)))
    }

    /// Gives `file` this text, then asks for the diagnostics of `files`.
    pub fn diagnose_after<'a>(
        &mut self,
        file: &str,
        text: String,
        files: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        self.send(self.root.join(file), text)?;
        let each = files.map(|it| json!({"textDocument": {"uri": uri_of(&self.root.join(it))}}));
        self.server.request_all("textDocument/diagnostic", &Vec::from_iter(each))
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<Value> {
        match self.server.request(method, params)? {
            Answer::Result(result) => Ok(result),
            Answer::Error(message) => bail!("{method} failed: {message}"),
        }
    }

    fn text(&self, path: &Path) -> Result<String> {
        Ok(self.open.get(path).cloned().map_or_else(|| fs::read_to_string(path), Ok)?)
    }

    fn send(&mut self, path: PathBuf, text: String) -> Result<()> {
        self.version += 1;
        let mut document = json!({"uri": uri_of(&path), "version": self.version});
        if self.open.insert(path, text.clone()).is_some() {
            let params = json!({"textDocument": document, "contentChanges": [{"text": text}]});
            return self.server.notify("textDocument/didChange", &params);
        }
        (document["languageId"], document["text"]) = (self.language.id().into(), text.into());
        self.server.notify("textDocument/didOpen", &json!({"textDocument": document}))
    }

    fn place_of(&self, (file, heading): (&str, &str)) -> Result<Value> {
        let path = self.root.join(file);
        let (line, character) = place_in(&self.text(&path)?, heading)?;
        let position = json!({"line": line, "character": character});
        Ok(json!({"textDocument": {"uri": uri_of(&path)}, "position": position}))
    }
}

/// The line and the column, from 0, of the name that ends the first `heading` in `text`.
pub fn place_in(text: &str, heading: &str) -> Result<(usize, usize)> {
    let is_whole = |(at, _): &(usize, &str)| {
        !text[at + heading.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    };
    let found = text.match_indices(heading).find(is_whole);
    let (start, _) = found.with_context(|| format!("there is no `{heading}`"))?;
    let before = &text[..start + heading.rfind(' ').map_or(0, |it| it + 1)];
    Ok((before.matches('\n').count(), before.chars().rev().take_while(|c| *c != '\n').count()))
}

fn edited(mut text: String, edits: &Value) -> Option<String> {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let starts: Vec<_> = starts.collect();
    let offset = |at: &Value| {
        let start = *starts.get(at["line"].as_u64()? as usize)?;
        Some(start + text[start..].char_indices().nth(at["character"].as_u64()? as usize)?.0)
    };
    let splice = |edit: &Value| {
        let range = offset(&edit["range"]["start"])?..offset(&edit["range"]["end"])?;
        Some((range, edit["newText"].as_str()?.to_owned()))
    };
    let mut splices = edits.as_array()?.iter().map(splice).collect::<Option<Vec<_>>>()?;
    splices.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
    splices.into_iter().for_each(|(range, new)| text.replace_range(range, &new));
    Some(text)
}
