//! The syntax of an archive: a script of cases, then files.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Archive {
    /// The name of the root folder, if the archive gives one.
    pub root: Option<String>,
    pub cases: Vec<Case>,
    /// Paths and marked texts.
    pub files: Vec<(String, String)>,
}

pub struct Case {
    /// `None` for an archive without `case` lines, which is one test.
    pub name: Option<String>,
    pub script: Vec<Line>,
}

pub struct Line {
    pub number: usize,
    /// At the margin a line is a step; indented, it is an expectation of the command above.
    pub indented: bool,
    pub verb: String,
    pub rest: String,
    /// The `|` lines that follow it.
    pub block: String,
}

impl Archive {
    pub fn parse(text: &str) -> Result<Self> {
        let (mut archive, mut script) = (Self::default(), Vec::<Line>::new());
        for (number, line) in (1..).zip(text.lines()) {
            let content = line.trim_start();
            if let Some(path) = file_header(line) {
                archive.files.push((path.to_owned(), String::new()));
            } else if let Some((_, body)) = archive.files.last_mut() {
                *body += &format!("{line}\n");
            } else if let Some(text) = content.strip_prefix('|') {
                let owner = script.last_mut().context("a `|` line follows nothing")?;
                owner.block += &format!("{}\n", text.strip_prefix(' ').unwrap_or(text));
            } else if !content.is_empty() && !content.starts_with('#') {
                let (verb, rest) = content.split_once(' ').unwrap_or((content, ""));
                let (verb, rest, indented) = (verb.into(), rest.into(), content != line);
                script.push(Line { number, indented, verb, rest, block: String::new() });
            }
        }
        archive.root = script.extract_if(.., |line| line.verb == "root").last().map(|it| it.rest);
        archive.cases = cases(script)?;
        Ok(archive)
    }
}

fn cases(script: Vec<Line>) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Vec::new();
    for line in script {
        if line.verb == "case" {
            let is_free = |case: &Case| case.name.as_ref().is_some_and(|it| *it != line.rest);
            let place = line.place();
            ensure!(cases.iter().all(is_free), "{place}: it is there twice, or follows a step");
            cases.push(Case { name: Some(line.rest), script: Vec::new() });
        } else if let Some(case) = cases.last_mut() {
            case.script.push(line);
        } else {
            cases.push(Case { name: None, script: vec![line] });
        }
    }
    let tests = |case: &Case| case.script.iter().any(|it| it.verb == "$" || it.verb == "run");
    ensure!(!cases.is_empty() && cases.iter().all(tests), "a case runs no command");
    Ok(cases)
}

pub fn file_header(line: &str) -> Option<&str> {
    line.strip_prefix("-- ")?.strip_suffix(" --")
}

impl Line {
    /// What follows the verb, with each `${NAME}` filled in.
    pub fn text(&self, variables: &BTreeMap<String, String>) -> String {
        let fill = |text: String, (name, value): (_, &String)| {
            text.replace(&format!("${{{name}}}"), value)
        };
        variables.iter().fold(self.rest.clone(), fill)
    }

    pub fn place(&self) -> String {
        format!("line {}, `{} {}`", self.number, self.verb, self.rest)
    }
}

/// Splits at spaces, except between single quotes.
pub fn words(mut text: &str) -> Result<Vec<&str>> {
    let mut words = Vec::new();
    while !text.trim_start().is_empty() {
        text = text.trim_start();
        let (word, rest) = match text.strip_prefix('\'') {
            Some(quoted) => quoted.split_once('\'').context("a quote is not closed")?,
            None => text.split_once(' ').unwrap_or((text, "")),
        };
        words.push(word);
        text = rest;
    }
    Ok(words)
}
