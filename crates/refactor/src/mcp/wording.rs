//! The engine's advice names commands and flags. A caller here has tools and arguments.

use std::collections::BTreeMap;

use refactor_engine::report::Report;
use rmcp::model::Tool;
use serde_json::Value;

use super::tools::elements;

/// In place of the command line that the engine spells out for unresolved sites.
const DECIDING: &str = "read each site, then repeat the call with --unresolved keep, and add to \
--edit-site the id of each that is this symbol; --unresolved edit takes them all";

pub struct Wording {
    /// Longest first, so that `--verify compile` is found before `--verify`.
    phrases: Vec<(String, String)>,
}

impl Wording {
    pub fn new(tools: &[Tool]) -> Self {
        let fixed = [
            ("-C", "`root`"),
            ("`refactor read --json`", "`read`"),
            ("`refactor refs --ids`", "`refs` with `ids`"),
            ("relative to the current folder", "relative to the server's folder, or to `root`"),
            ("`refactor check --verify compile`", r#"`check` with verify: "compile""#),
            ("pipe the declaration in", "give the declaration as `text`"),
        ];
        let mut phrases = BTreeMap::from(fixed.map(|(old, new)| (old.to_owned(), new.to_owned())));
        for Tool { name, input_schema, .. } in tools {
            phrases.insert(format!("`refactor {name}"), format!("`{name}"));
            for (argument, schema) in input_schema["properties"].as_object().into_iter().flatten() {
                let flag = format!("--{}", argument.replace('_', "-"));
                let single = elements(&schema["enum"]).map(|it| (it, it.to_string()));
                let listed = elements(&schema["items"]["enum"]).map(|it| (it, format!("[{it}]")));
                for (choice, json) in single.chain(listed) {
                    let choice = Value::as_str(choice).unwrap_or_default();
                    phrases.insert(format!("{flag} {choice}"), format!("{argument}: {json}"));
                    phrases.insert(format!("`{flag} {choice}`"), format!("{argument}: {json}"));
                }
                phrases.insert(format!("`{flag}`"), format!("`{argument}`"));
                phrases.insert(flag, format!("`{argument}`"));
            }
        }
        let mut phrases = Vec::from_iter(phrases);
        phrases.sort_by_key(|(old, _)| std::cmp::Reverse(old.len()));
        Self { phrases }
    }

    pub fn apply(&self, report: &mut Report) {
        if let Some(error) = &mut report.error
            && error.hint.starts_with("read each site, then run `refactor ")
        {
            error.hint = DECIDING.into();
        }
        let error = report.error.iter_mut().flat_map(|it| [&mut it.message, &mut it.hint]);
        let warnings = report.warnings.iter_mut().map(|it| &mut it.message);
        let details = report.checks.iter_mut().filter_map(|it| it.detail.as_mut());
        for advice in error.chain(warnings).chain(details) {
            *advice = self.reword(advice);
        }
    }

    /// Only whole words on the first line, outside backquotes: the rest may be the user's text.
    fn reword(&self, advice: &str) -> String {
        let is_word = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
        let (mut rest, quotation) = advice.split_at(advice.find('\n').unwrap_or(advice.len()));
        let (mut worded, mut quoted) = (String::new(), false);
        while let Some(next) = rest.chars().next() {
            let is_here = |(old, _): &&(String, String)| {
                rest.strip_prefix(old.as_str()).is_some_and(|after| !after.starts_with(is_word))
            };
            let may_start = !quoted && !worded.ends_with(is_word);
            let found = may_start.then(|| self.phrases.iter().find(is_here)).flatten();
            let plain = &rest[..next.len_utf8()];
            let (old, new) = found.map_or((plain, plain), |(old, new)| (old, new));
            quoted ^= old.matches('`').count() % 2 == 1;
            worded += new;
            rest = &rest[old.len()..];
        }
        worded + quotation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_become_arguments_and_quoted_text_stays() {
        let wording = Wording::new(&crate::mcp::tools::list(false));
        for (advice, worded) in [
            ("accept it with --allow new-errors", r#"accept it with allow: ["new-errors"]"#),
            ("add --verify compile, or use -C", r#"add verify: "compile", or use `root`"#),
            ("`refactor find é` or --edit-site ab", "`find é` or `edit_site` ab"),
            ("`--unresolved edit` or `--exact`", r#"unresolved: "edit" or `exact`"#),
            ("run `refactor stop`; --all-features", "run `refactor stop`; --all-features"),
            ("no `x --exact` in a--to.rs\n--exact", "no `x --exact` in a--to.rs\n--exact"),
        ] {
            assert_eq!(wording.reword(advice), worded);
        }
    }
}
