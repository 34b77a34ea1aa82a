//! What a minimal client asks of the server for the same job. It never writes to the disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::project::Function;
use crate::bare_server::{Answer, BareServer, path_of, uri_of};

pub struct Bare {
    server: BareServer,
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
        Ok(Self { server, root: root.into(), open: BTreeMap::new(), version: 0 })
    }

    pub fn references(&mut self, function: &Function) -> Result<()> {
        let mut params = self.place_of(function)?;
        params["context"] = json!({"includeDeclaration": true});
        let found = self.ask("textDocument/references", &params)?;
        ensure!(found[1].is_object(), "the server found no use of `{}`", function.name);
        Ok(())
    }

    /// Gives `function` its next name, then asks for its references and the changed files' diagnostics.
    pub fn rename(&mut self, function: &mut Function) -> Result<()> {
        let (mut params, name) = (self.place_of(function)?, function.next_name());
        params["newName"] = name.clone().into();
        let change = self.ask("textDocument/rename", &params)?;
        let mut changed = Vec::new();
        for file in change["documentChanges"].as_array().context("the rename has no edits")? {
            let uri = &file["textDocument"]["uri"];
            let path = uri.as_str().and_then(path_of).context("an edit names no file")?;
            let text = edited(self.text(&path)?, &file["edits"]).context("an edit is misplaced")?;
            self.send(path, text)?;
            changed.push(json!({"textDocument": {"uri": uri}}));
        }
        function.name = name;
        self.references(function)?;
        self.server.request_all("textDocument/diagnostic", &changed)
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
        (document["languageId"], document["text"]) = ("rust".into(), text.into());
        self.server.notify("textDocument/didOpen", &json!({"textDocument": document}))
    }

    fn place_of(&self, function: &Function) -> Result<Value> {
        let (path, heading) = (self.root.join(function.file), format!("fn {}(", function.name));
        let text = self.text(&path)?;
        let (line, character) = (text.lines().enumerate())
            .find_map(|(line, text)| Some((line, text.find(&heading)? + "fn ".len())))
            .with_context(|| format!("{} has no `{heading}`", function.file))?;
        let position = json!({"line": line, "character": character});
        Ok(json!({"textDocument": {"uri": uri_of(&path)}, "position": position}))
    }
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
