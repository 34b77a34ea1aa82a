//! The functions and calls of TypeScript and JavaScript, for `signature`.

mod coroutines;
mod declarations;
mod members;
mod uses;

use refactor_syntax::Language;
use refactor_syntax::tree::Node;
use refactor_text::{Piece, TextRange, indentation, is_word_char, range_of};

use crate::operations::signature::{
    Class, Coroutines, Field, File, Function, Grammar, Members, Parts, Rules, Use, ancestors,
    children, descendants, field, joined, range,
};

pub(super) struct Signatures;

const RULES: Rules = Rules {
    language: Language::TypeScript,
    has_keywords: false,
    has_defaults: true,
    has_shorthand: true,
    requires_types: false,
    rejects_unfit_calls: false,
    declares_by_assignment: false,
    omitted: Some("undefined"),
    arrow: ": ",
    around_type: ["let _: [", "];"],
    around_value: ["_ = [", "];"],
    literals: &["string", "number", "true", "false", "null", "undefined"],
    member: ["member_expression", "object"],
    calls: &[
        "call_expression",
        "new_expression",
        "await_expression",
        "update_expression",
        "assignment_expression",
    ],
};

fn has_types(file: &File) -> bool {
    file.source.language != Some(Language::JavaScript)
}

/// A line of a comment without its leading `*`.
fn content(line: &str) -> &str {
    line.trim_start().trim_start_matches('*').trim_start()
}

impl Grammar for Signatures {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn members(&self) -> &'static dyn Members {
        &members::Classes
    }

    fn function(&self, file: &File, name: Node) -> Option<Function> {
        declarations::function(file, name)
    }

    fn class(&self, file: &File, name: Node) -> Option<Class> {
        declarations::class(file, name)
    }

    fn usage(&self, file: &File, name: Node) -> Use {
        uses::of_function(file, name)
    }

    fn coroutines(&self) -> Option<&'static dyn Coroutines> {
        Some(&coroutines::Async)
    }

    fn class_usage(&self, file: &File, name: Node) -> Use {
        uses::of_class(file, name)
    }

    fn is_assigned(&self, name: Node) -> bool {
        let target =
            ancestors(name).take_while(|it| it.kind().ends_with("_pattern")).last().unwrap_or(name);
        target.parent().is_some_and(|it| match it.kind() {
            "assignment_expression" | "augmented_assignment_expression" | "for_in_statement" => {
                field(it, "left") == Some(target)
            }
            kind => kind == "update_expression",
        })
    }

    /// `@param {number} [a=1]`
    fn documented(&self, line: &str) -> Option<TextRange> {
        let rest = content(line).strip_prefix("@param ")?.trim_start();
        let rest = if rest.starts_with('{') { rest.split_once("} ")?.1 } else { rest };
        let rest = rest.trim_start_matches([' ', '[', '.']);
        let start = line.len() - rest.len();
        Some(range_of(start..start + rest.find(|it| !is_word_char(it) && it != '$')?))
    }

    fn continues(&self, _: &str, line: &str) -> bool {
        !content(line).is_empty() && !content(line).starts_with(['@', '/'])
    }

    fn parameter(
        &self,
        file: &File,
        Parts { mut head, written_type, default, has_body }: Parts,
    ) -> Vec<Piece> {
        head.extend((default.is_some() && !has_body).then(|| "?".into()));
        for (lead, part) in [
            (": ", written_type.filter(|_| has_types(file))),
            (" = ", default.filter(|_| has_body)),
        ] {
            head.extend(part.into_iter().flat_map(|it| [vec![lead.into()], it].concat()));
        }
        head
    }

    fn variable(
        &self,
        name: Vec<Piece>,
        written_type: Option<&str>,
        value: Vec<Piece>,
        is_assigned: bool,
    ) -> Vec<Piece> {
        let annotation = written_type.map(|it| format!(": {it}")).unwrap_or_default();
        let keyword = if is_assigned { "let " } else { "const " };
        [vec![keyword.into()], name, vec![Piece::Text(annotation + " = ")], value, vec![";".into()]]
            .concat()
    }

    fn wrapper(&self, parameters: &[Field], _: Option<&str>) -> [String; 2] {
        let names: Vec<_> = parameters.iter().map(|it| it.name.as_str()).collect();
        [format!("({}) => ", names.join(", ")), String::new()]
    }

    fn record_type(
        &self,
        file: &File,
        name: &str,
        fields: &[Field],
    ) -> Result<(String, Vec<&'static str>), &'static str> {
        if !has_types(file) {
            return Ok(Default::default());
        }
        let mut indents =
            descendants(file.root()).map(|it| indentation(&file.source.text, range(it).start()));
        let indent = indents.find(|it| !it.is_empty()).unwrap_or("  ");
        let line = |it: &Field| {
            let inferred = it.default.and_then(|(text, _)| match text {
                "true" | "false" => Some("boolean"),
                _ if text.starts_with(['"', '\'']) => Some("string"),
                _ => text.parse::<f64>().ok().map(|_| "number"),
            });
            let mark = if it.is_optional { "?" } else { "" };
            Some(format!("{indent}{}{mark}: {};\n", it.name, it.written_type.or(inferred)?))
        };
        let lines = fields.iter().map(line).collect::<Option<String>>();
        let lines = lines.ok_or("has a parameter without a type among those to bundle")?;
        let exports = children(file.root()).iter().any(|it| it.kind() == "export_statement");
        Ok((
            format!("{}interface {name} {{\n{lines}}}\n\n", if exports { "export " } else { "" }),
            Vec::new(),
        ))
    }

    fn record(&self, _: Vec<Piece>, fields: Vec<(String, Option<Vec<Piece>>)>) -> Vec<Piece> {
        if fields.is_empty() {
            return vec!["{}".into()];
        }
        let field = |(name, value): (String, Option<Vec<Piece>>)| match value {
            Some(value) => [vec![Piece::Text(name + ": ")], value].concat(),
            None => vec![Piece::Text(name)],
        };
        [vec!["{ ".into()], joined(fields.into_iter().map(field)), vec![" }".into()]].concat()
    }

    fn fields_have_defaults(&self) -> bool {
        false
    }
}
