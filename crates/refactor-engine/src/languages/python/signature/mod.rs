//! Python's functions and calls, for `signature`.

mod coroutines;
mod declarations;
mod members;
mod uses;

use refactor_syntax::Language;
use refactor_syntax::tree::Node;
use refactor_text::{Piece, TextRange, indentation, is_word_char, range_of};

use crate::operations::signature::{
    Class, Coroutines, Field, File, Form, Function, Grammar, Members, Parts, Rules, Use, ancestors,
    children, field, joined, parenthesized, range,
};

pub(super) struct Signatures;

const RULES: Rules = Rules {
    language: Language::Python,
    has_keywords: true,
    has_defaults: true,
    has_shorthand: false,
    requires_types: false,
    rejects_unfit_calls: true,
    declares_by_assignment: true,
    omitted: None,
    arrow: " -> ",
    around_type: ["_ = [", "]"],
    around_value: ["_ = [", "]"],
    literals: &["string", "concatenated_string", "integer", "float", "true", "false", "none"],
    member: ["attribute", "object"],
    calls: &["call", "await", "named_expression", "yield"],
};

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

    fn is_data(&self, file: &File, name: Node) -> bool {
        uses::is_data(file, name)
    }

    fn example(&self, file: &File, name: TextRange) -> Option<TextRange> {
        let line = file
            .source
            .lines()
            .line(&file.source.text, file.source.lines().line_of(name.start()))?;
        let code = file.source.text[line].trim_start().strip_prefix(">>> ")?;
        let code = TextRange::new(line.end() - refactor_text::size_of(code.len()), line.end());
        (file.node(name).kind() == "string_content").then_some(code)
    }

    fn coroutines(&self) -> Option<&'static dyn Coroutines> {
        Some(&coroutines::Async)
    }

    fn class_usage(&self, file: &File, name: Node) -> Use {
        uses::of_class(file, name)
    }

    fn is_assigned(&self, name: Node) -> bool {
        let is_group = |it: &Node| it.kind().ends_with("pattern") || it.kind() == "pattern_list";
        let target = ancestors(name).take_while(is_group).last().unwrap_or(name);
        target.parent().is_some_and(|it| match it.kind() {
            "assignment" | "augmented_assignment" | "for_statement" => {
                field(it, "left") == Some(target)
            }
            "named_expression" => field(it, "name") == Some(target),
            // `f"{name=}"` prints the name.
            "interpolation" => target.next_sibling().is_some_and(|it| it.kind() == "="),
            kind => matches!(kind, "as_pattern_target" | "delete_statement" | "nonlocal_statement"),
        })
    }

    fn forwards(&self, file: &File, name: Node) -> bool {
        declarations::forwards(file, name)
    }

    /// Sphinx's `:param int a:`, Google's `a (int):` and NumPy's `a : int`.
    fn documented(&self, line: &str) -> Option<TextRange> {
        let tags = [":param ", ":type ", ":arg ", ":keyword "];
        let tagged = tags.iter().find_map(|it| line.trim_start().strip_prefix(it));
        let rest = tagged.unwrap_or(line.trim_start());
        let head = rest[..rest.find(':')?].trim_end();
        let head = if tagged.is_some() { head } else { head.split(" (").next()? };
        let lead = head.trim_end_matches(is_word_char);
        let start = line.len() - rest.len();
        (tagged.is_some() || lead.chars().all(|it| it == '*'))
            .then(|| range_of(start + lead.len()..start + head.len()))
    }

    fn continues(&self, first: &str, line: &str) -> bool {
        let depth = |it: &str| it.len() - it.trim_start().len();
        !line.trim().is_empty() && depth(line) > depth(first)
    }

    fn parameter(
        &self,
        _: &File,
        Parts { mut head, written_type, default, .. }: Parts,
    ) -> Vec<Piece> {
        let equals = if written_type.is_some() { " = " } else { "=" };
        for (lead, part) in [(": ", written_type), (equals, default)] {
            head.extend(part.into_iter().flat_map(|it| [vec![lead.into()], it].concat()));
        }
        head
    }

    fn variable(
        &self,
        name: Vec<Piece>,
        _: Option<&str>,
        value: Vec<Piece>,
        _: bool,
    ) -> Vec<Piece> {
        [name, vec![" = ".into()], value].concat()
    }

    fn wrapper(&self, parameters: &[Field], _: Option<&str>) -> [String; 2] {
        let names: Vec<_> = parameters.iter().map(|it| format!(" {}", it.name)).collect();
        [format!("lambda{}: ", names.join(",")), String::new()]
    }

    fn record_type(
        &self,
        file: &File,
        name: &str,
        fields: &[Field],
    ) -> Result<(String, Vec<&'static str>), &'static str> {
        // A dataclass rejects a list or a dictionary as a default, and only when it is imported.
        let is_plain = |(text, form): (&str, Form)| {
            matches!(form, Form::Literal | Form::Path)
                || text == "()"
                || text.parse::<f64>().is_ok()
        };
        if !fields.iter().filter_map(|it| it.default).all(is_plain) {
            return Err("has a default among those to bundle that is neither a literal nor a name");
        }
        let bodies = children(file.root())
            .into_iter()
            .filter_map(|it| field(field(it, "definition").unwrap_or(it), "body"));
        let mut indents = bodies.map(|it| indentation(&file.source.text, range(it).start()));
        let indent = indents.find(|it| !it.is_empty()).unwrap_or("    ");
        let mut sorted: Vec<_> = fields.iter().collect();
        sorted.sort_by_key(|it| it.default.is_some());
        let line = |it: &&Field| {
            let default = it.default.map(|it| format!(" = {}", it.0)).unwrap_or_default();
            format!("{indent}{}: {}{default}\n", it.name, it.written_type.unwrap_or("Any"))
        };
        let untyped = fields.iter().any(|it| it.written_type.is_none()).then_some("Any");
        let text = format!(
            "@dataclass\nclass {name}:\n{}\n\n",
            sorted.iter().map(line).collect::<String>()
        );
        Ok((text, ["dataclass"].into_iter().chain(untyped).collect()))
    }

    fn record(
        &self,
        written_type: Vec<Piece>,
        fields: Vec<(String, Option<Vec<Piece>>)>,
    ) -> Vec<Piece> {
        let fields = fields.into_iter().map(|(name, value)| {
            [vec![Piece::Text(name + "=")], value.unwrap_or_default()].concat()
        });
        [written_type, parenthesized(joined(fields), true)].concat()
    }
}

/// The last name of `a.b`, or of what `a.b(c)` calls.
fn last_name(node: Node<'_>) -> Node<'_> {
    let callee = field(node, "function").unwrap_or(node);
    field(callee, "attribute").unwrap_or(callee)
}

#[cfg(test)]
mod tests;
