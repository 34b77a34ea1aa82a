//! Picks for `extract` and `inline`. Each says whether the language server offers the same.

use anyhow::Result;

use super::catalogue::Package;
use super::picks::{Pick, Picker};
use super::places::{self, Word};
use crate::soak::text::has_word;

impl Picker<'_> {
    pub fn extraction(&self, file: &str, draw: usize) -> Result<Option<Pick>> {
        let text = std::fs::read_to_string(self.workspace.root.join(file))?;
        let (flag, what, mut all) = match draw % 4 {
            0 | 1 => ("function", "statements", places::statements(&text)),
            2 => ("function", "expression", places::expressions(&text)),
            _ => ("variable", "expression", places::expressions(&text)),
        };
        all.retain(|it| text.matches(it).count() == 1);
        let Some(at) = self.one_of(&all, (draw, "place")) else { return Ok(None) };
        let titles = if flag == "function" {
            &["function", "method"]
        } else {
            &["variable", "constant in enclosing"]
        };
        let offer = self.offer(file, at, "extract", titles)?;
        let arguments = ["extract", file, "--at", at, &format!("--{flag}"), &format!("part{draw}")];
        let (category, arguments) =
            (format!("{what} to {flag}, {offer}"), arguments.map(Into::into).into());
        // Where a server offers nothing, the place is most often no whole code.
        Ok((offer != NOT_OFFERED).then_some(Pick { category, arguments }))
    }

    pub fn inlining(&self, file: &str, draw: usize) -> Result<Option<Pick>> {
        let text = std::fs::read_to_string(self.workspace.root.join(file))?;
        let (what, mut all) = match draw % 3 {
            0 => ("variable", places::variables(&text)),
            1 => ("one call", places::calls(&text)),
            _ => ("every call", places::calls(&text)),
        };
        all.retain(|it| text.matches(it.rest).count() == 1);
        let Some(Word { name, line, column, rest }) = self.one_of(&all, (draw, "place")) else {
            return Ok(None);
        };
        let (mut address, mut at) = (format!("{name}@{file}:{line}:{column}"), *rest);
        if what != "variable" {
            let found = self.workspace.ask(&["find", name])?;
            let Some([only]) = found["symbols"].as_array().map(Vec::as_slice) else {
                return Ok(None);
            };
            let home = only["path"].as_str().unwrap_or_default();
            if !["function", "method"].iter().any(|it| only["kind"] == *it)
                || !self.files.contains(&home)
            {
                return Ok(None);
            }
            if what == "every call" {
                address = format!("{name}@{home}:{}:{}", only["line"], only["column"]);
            }
        } else if matches!(self.package, Package::Pflag | Package::Goldmark) {
            // gopls offers it at a use.
            let later = text.lines().skip(*line).find(|it| has_word(it, name)).unwrap_or_default();
            at = later.find(name).map_or(at, |start| &later[start..]);
        }
        let offer = self.offer(file, at, "inline", &["nline"])?;
        let arguments = vec!["inline".into(), address];
        Ok(Some(Pick { category: format!("{what}, {offer}"), arguments }))
    }

    /// Whether the server has an action of this kind there, with one of these words in its title.
    fn offer(&self, file: &str, at: &str, kind: &str, titles: &[&str]) -> Result<&'static str> {
        if matches!(self.package, Package::Tomlkit | Package::Pygments) {
            return Ok("the server has none");
        }
        let offered = self.workspace.ask(&["action", file, "--at", at])?;
        let is_offered = offered["actions"].as_array().into_iter().flatten().any(|it| {
            let (own, title) = (it["kind"].as_str(), it["title"].as_str().unwrap_or_default());
            own.is_some_and(|it| it.contains(kind)) && titles.iter().any(|it| title.contains(it))
        });
        Ok(if is_offered { "offered" } else { NOT_OFFERED })
    }
}

const NOT_OFFERED: &str = "not offered";
