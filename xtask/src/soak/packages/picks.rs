//! Choosing the next refactoring of a package, from the tool's own outlines and lists of actions.

use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use serde_json::Value;

use super::Workspace;
use super::catalogue::Package;
use crate::soak::picks::Operation;

/// In the names that the soak gives, so that nothing is picked twice.
const MARK: &str = "Soak";

pub struct Pick {
    /// Results are counted by this.
    pub category: String,
    pub arguments: Vec<String>,
}

pub struct Picker<'a> {
    pub workspace: &'a Workspace<'a>,
    pub package: Package,
    pub files: Vec<&'a str>,
    pub seed: u64,
}

impl Picker<'_> {
    /// `None` if this draw found nothing to do.
    pub fn pick(&self, operation: Operation, draw: usize) -> Result<Option<Pick>> {
        let Some(file) = self.one_of(&self.files, (draw, "file")) else { return Ok(None) };
        match operation {
            Operation::Action => return self.action(file, draw),
            Operation::Extract => return self.extraction(file, draw),
            Operation::Inline => return self.inlining(file, draw),
            _ => {}
        }
        let is_move = operation == Operation::Restructure && !draw.is_multiple_of(4);
        let is_member = |it: &Value| it["qualified"] != it["name"];
        let mut symbols = self.workspace.symbols(file)?;
        symbols.retain(|it| {
            let is_function = it["kind"] == "function" || it["kind"] == "method";
            is_free_to_change(it["name"].as_str().unwrap_or_default())
                && (is_function || operation != Operation::Signature)
                && !(is_move && (is_member(it) || it["kind"] == "method"))
        });
        let Some(symbol) = self.one_of(&symbols, (draw, "symbol")) else { return Ok(None) };
        let name = symbol["name"].as_str().unwrap_or_default();
        let address = format!("{name}@{file}:{}:{}", symbol["line"], symbol["column"]);
        let (command, rest) = match operation {
            Operation::Rename => ("rename", vec![format!("{name}{MARK}{draw}")]),
            Operation::Signature => {
                ("signature", vec!["--add".into(), self.package.parameter(&format!("extra{draw}"))])
            }
            _ if is_move => {
                let beside = std::path::Path::new(file);
                let beside = beside
                    .with_file_name(format!("moved{draw}"))
                    .with_extension(beside.extension().unwrap_or_default());
                ("move", vec!["--to".into(), beside.display().to_string()])
            }
            _ => ("delete", Vec::new()),
        };
        let category =
            format!("{command}, {}", if is_member(symbol) { "member" } else { "top level" });
        Ok(Some(Pick { category, arguments: [vec![command.into(), address], rest].concat() }))
    }

    /// One of the server's extractions and inlinings, at a statement, its value or its start.
    fn action(&self, file: &str, draw: usize) -> Result<Option<Pick>> {
        let text = std::fs::read_to_string(self.workspace.root.join(file))?;
        let mut selections = Vec::new();
        for line in text.lines().filter(|it| it.starts_with([' ', '\t'])).map(str::trim) {
            let value =
                ["return ", " = ", " := "].iter().find_map(|it| Some(line.split_once(it)?.1));
            let declared = ["let ", "const ", "var "].iter().find_map(|it| line.strip_prefix(it));
            let parts = value.map(|it| [line, it.trim_end_matches(';'), declared.unwrap_or(line)]);
            selections
                .extend(parts.into_iter().flatten().filter(|it| text.matches(it).count() == 1));
        }
        let Some(at) = self.one_of(&selections, (draw, "place")) else { return Ok(None) };
        let mut arguments = vec!["action", file, "--at", at];
        let offered = self.workspace.ask(&arguments)?;
        let of_kind = |it: &Value| {
            let kind = ["extract", "inline"]
                .into_iter()
                .find(|own| it["kind"].as_str().is_some_and(|it| it.contains(own)))?;
            Some((kind, it["title"].as_str()?.to_owned()))
        };
        let actions: Vec<_> =
            offered["actions"].as_array().into_iter().flatten().filter_map(of_kind).collect();
        let Some((kind, title)) = self.one_of(&actions, (draw, "action")) else { return Ok(None) };
        arguments.push(title);
        Ok(Some(Pick {
            category: (*kind).into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
        }))
    }

    pub fn one_of<'t, T>(&self, all: &'t [T], salt: impl Hash) -> Option<&'t T> {
        let mut hasher = DefaultHasher::new();
        (self.seed, salt).hash(&mut hasher);
        all.get((hasher.finish() as usize).checked_rem(all.len())?)
    }
}

/// Names that the language itself calls are left out.
fn is_free_to_change(name: &str) -> bool {
    !name.ends_with("__")
        && !name.contains(MARK)
        && !["constructor", "main", "init", "_"].contains(&name)
        && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}
