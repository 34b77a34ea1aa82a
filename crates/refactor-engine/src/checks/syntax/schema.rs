//! Data files, against the JSON Schema that they name or that `refactor.toml` gives them.

use std::path::Path;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Broken;
use refactor_syntax::{Document, PastLimit, SyntaxError, Verdict};
use refactor_text::{BOM, edits_between};

use super::schema_files::Schema;
use crate::api::Result;
use crate::semantics::Session;
use crate::workspace::{Source, View};

const MOST_VIOLATIONS: usize = 1_000;
const LONGEST_VALUE: usize = 60;

struct Violation {
    error: SyntaxError,
    pointer: String,
    /// What is wrong, in words that do not quote the value.
    rule: String,
    /// The value that breaks the rule, unless it has members.
    scalar: Option<String>,
}

/// The original is judged by the schema on disk, the result by the one in `proposed`.
pub(super) fn judge(
    session: &Session,
    proposed: &View,
    before: Option<&Source>,
    after: &Source,
    gaps: &mut Vec<String>,
) -> Result<Verdict> {
    let now = violations(session, proposed, after, gaps)?;
    let errors = |list: Vec<Violation>| list.into_iter().map(|it| it.error).collect();
    let Some(before) = before.filter(|it| !now.is_empty() && !it.text.trim().is_empty()) else {
        return Ok(Verdict { new: errors(now), ..Verdict::default() });
    };
    let edits = edits_between(&before.text, &after.text);
    let was_broken =
        before.language.is_some_and(|it| it.errors(&before.text).is_ok_and(|it| !it.is_empty()));
    let mut was = violations(session, &View::default(), before, &mut Vec::new())?;
    let (old, new) = now.into_iter().partition(|now| {
        // An original that did not parse could not be judged: the change answers for what it wrote.
        if was_broken {
            return edits.unmap(now.error.range.start()).is_some();
        }
        let find = |is_same: &dyn Fn(&Violation) -> bool| {
            was.iter().position(|it| it.rule == now.rule && is_same(it))
        };
        let same = find(&|it| edits.map(it.error.range.start()) == now.error.range.start())
            .or_else(|| {
                find(&|it| it.scalar == now.scalar && shape(&it.pointer).eq(shape(&now.pointer)))
            });
        same.map(|index| was.remove(index)).is_some()
    });
    Ok(Verdict { new: errors(new), old: errors(old), ..Verdict::default() })
}

/// A pointer without its indexes, which shift when a list changes.
fn shape(pointer: &str) -> impl Iterator<Item = &str> {
    pointer.split('/').filter(|it| it.parse::<usize>().is_err())
}

fn violations(
    session: &Session,
    view: &View,
    source: &Source,
    gaps: &mut Vec<String>,
) -> Result<Vec<Violation>> {
    let mapped = session.task.settings.schema(&source.name)?;
    let may_name_one = source.text.contains("$schema") || source.text.contains("#:schema");
    let Some(language) = source.language.filter(|_| mapped.is_some() || may_name_one) else {
        return Ok(Vec::new());
    };
    let mut gap = |cause: String| {
        let gap = format!("{}: {cause}", source.name);
        if !gaps.contains(&gap) {
            gaps.push(gap);
        }
    };
    let documents = language.documents(&source.text).unwrap_or_else(|limit| {
        let how =
            if matches!(limit, PastLimit::Dense(_)) { "" } else { "with its aliases expanded, " };
        gap(format!("no schema was applied: {how}{limit}"));
        Vec::new()
    });
    let (root, folder) = (&session.files().root, source.path.parent().unwrap_or(Path::new("/")));
    let (modeline, mut found) = (modeline(&source.text), Vec::new());
    let mut loaded = None::<(&str, Result<Schema, String>)>;
    for document in &documents {
        session.task.budget.check()?;
        let named = modeline.or(document.value.get("$schema").and_then(|it| it.as_str()));
        // A mapping can stand in for a schema that is elsewhere.
        let (base, reference) = match (named, mapped) {
            (Some(named), Some(_)) if !named.contains("://") => (folder, named),
            (_, Some(mapped)) => (root.as_path(), mapped),
            (Some(named), None) if !Schema::is_dialect(named) && named != "none" => (folder, named),
            _ => continue,
        };
        loaded.take_if(|(known, _)| *known != reference);
        match &loaded
            .get_or_insert_with(|| (reference, Schema::load(session, view, base, reference)))
            .1
        {
            Ok(schema) => {
                schema
                    .skipped
                    .iter()
                    .for_each(|cause| gap(format!("part of its schema was skipped: {cause}")));
                let errors = schema.validator.iter_errors(&document.value);
                let certain =
                    errors.filter(|it| schema.skipped.is_empty() || !could_be_from_a_skip(it));
                found.extend(
                    certain
                        .flat_map(|it| describe(document, &schema.name, &it))
                        .take(MOST_VIOLATIONS),
                );
            }
            Err(cause) => gap(format!("its schema was skipped: {cause}")),
        }
    }
    found.sort_by_key(|it| it.error.range.start());
    Ok(found)
}

/// The schema in a comment of the YAML language server's kind, or of Taplo's.
fn modeline(text: &str) -> Option<&str> {
    let comments = text.trim_start_matches(BOM).lines().filter_map(|it| it.strip_prefix('#'));
    comments.map(str::trim_start).find_map(|comment| {
        let reference = match comment.strip_prefix("yaml-language-server") {
            Some(settings) => settings.split_once("$schema=")?.1,
            None => comment.strip_prefix(":schema ").or(comment.strip_prefix("$schema:"))?,
        };
        reference.split_whitespace().next()
    })
}

/// A part that was skipped accepts everything, which these rules can take amiss.
fn could_be_from_a_skip(error: &ValidationError) -> bool {
    matches!(
        error.kind(),
        Broken::Not { .. }
            | Broken::OneOfMultipleValid { .. }
            | Broken::UnevaluatedProperties { .. }
            | Broken::UnevaluatedItems { .. }
    )
}

fn describe(document: &Document, schema: &str, error: &ValidationError) -> Vec<Violation> {
    let pointer = error.instance_path().as_str();
    let violation = |pointer: String, rule: String, words: &str| {
        let place = if pointer.is_empty() { String::new() } else { format!("{pointer}: ") };
        let message = format!("{place}{words} (schema {schema})");
        let value = error.instance();
        let scalar = (!value.is_object() && !value.is_array()).then(|| value.to_string());
        Violation {
            error: SyntaxError { range: document.place(&pointer), message },
            pointer,
            rule,
            scalar,
        }
    };
    match error.kind() {
        Broken::AdditionalProperties { unexpected }
        | Broken::UnevaluatedProperties { unexpected } => {
            let keys = unexpected.iter().filter(|key| !pointer.is_empty() || *key != "$schema");
            let rule = "this key is not allowed";
            keys.map(|key| violation(Document::pointer(pointer, key), rule.into(), rule)).collect()
        }
        _ if document.is_opaque(pointer) => Vec::new(),
        _ => {
            let rule = error.masked().to_string();
            let is_short = error.instance().to_string().len() <= LONGEST_VALUE;
            let words = if is_short { error.to_string() } else { rule.clone() };
            vec![violation(pointer.into(), rule, &words)]
        }
    }
}
