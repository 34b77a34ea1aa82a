//! How a `def` enters a class, and leaves one.

use refactor_syntax::lists::ListEntry;
use refactor_syntax::tree::Node;
use refactor_text::{Edit, Piece, Rewrite, TextRange, TextSize, indentation, line_ending};

use super::declarations::decorators;
use crate::languages::generic::relocate::layout::{blank_lines, whole_lines};
use crate::languages::generic::relocate::reading::has_token;
use crate::operations::signature::{
    File, Freed, Function, Members, Obstacle, Subject, ancestors, children, descendants, field,
    holder, previous, range, reindent,
};

pub(super) struct Classes;

/// What asks whether a value is true.
const TESTS: &[&str] = &[
    "if_statement",
    "elif_clause",
    "while_statement",
    "conditional_expression",
    "boolean_operator",
    "not_operator",
];

/// The `def` or `class` of that name, with its decorators.
fn whole(name: Node<'_>) -> Node<'_> {
    let definition = name.parent().unwrap_or(name);
    holder(definition, "decorated_definition", "definition").unwrap_or(definition)
}

/// Its lines, and those of the comments that touch it from above.
fn lines(file: &File, statement: Node) -> TextRange {
    let text = &*file.source.text;
    let mut lines = whole_lines(text, range(statement));
    let indent = indentation(text, range(statement).start());
    while let Some(end) = lines.start().checked_sub(1.into())
        && let above = whole_lines(text, TextRange::empty(end))
        && text[above].strip_prefix(indent).is_some_and(|it| it.starts_with('#'))
        && file.node(TextRange::at(above.start() + TextSize::of(indent), 1.into())).kind()
            == "comment"
    {
        lines = lines.cover(above);
    }
    lines
}

/// A class respells such names, and gives `super()` its meaning.
fn require_no_class_magic(file: &File, definition: Node) -> Result<(), Obstacle> {
    let is_magic = |it: &str| {
        it.starts_with("__") && !it.ends_with("__") || matches!(it, "super" | "__class__")
    };
    match descendants(definition).any(|it| it.kind() == "identifier" && is_magic(file.text(it))) {
        true => Err(
            "uses `super` or a name that starts with `__`, which mean something else in a class",
        ),
        false => Ok(()),
    }
}

/// `eval` and `f"{self.size=}"` go by the receiver's spelling.
fn require_unspelled(file: &File, definition: Node, receiver: &str) -> Result<(), Obstacle> {
    let spells_it = |it: Node| match it.kind() {
        "identifier" => matches!(file.text(it), "eval" | "exec"),
        "interpolation" => {
            has_token(it, "=") && descendants(it).any(|it| file.text(it) == receiver)
        }
        _ => false,
    };
    match descendants(definition).any(spells_it) {
        true => Err("evaluates or prints the name of its receiver, which would change"),
        false => Ok(()),
    }
}

/// Decorators, defaults and annotations are evaluated among the names of the class.
fn require_own_header(subject: Subject, class: Node) -> Result<(), Obstacle> {
    let Subject { file, name, function, .. } = subject;
    let declared = file.source.declarations().unwrap_or_default();
    let is_a_member = |word: &str| {
        let mut own = declared
            .iter()
            .filter(|it| it.containers.len() == 1 && range(class).contains_range(it.name_range));
        own.any(|it| it.name == word && it.name_range != range(name))
    };
    let is_read = |it: &Node| {
        it.kind() == "identifier"
            && !function.body.is_some_and(|body| body.contains_range(range(*it)))
            && function.parameters.iter().all(|own| own.binding != range(*it))
            && holder(*it, "attribute", "attribute").is_none()
            && *it != name
    };
    match descendants(whole(name)).filter(is_read).any(|it| is_a_member(file.text(it))) {
        true => Err("has a name in its header that the class declares too"),
        false => Ok(()),
    }
}

impl Members for Classes {
    fn receiver(&self) -> Option<&'static str> {
        Some("self")
    }

    fn is_owner(&self, written_type: &str, owner: &str) -> bool {
        written_type.trim_matches(['"', '\'']).rsplit('.').next() == Some(owner)
            && !written_type.contains(['|', '['])
    }

    fn has_receiver(&self, _: Node, function: &Function) -> bool {
        function.has_receiver
    }

    fn is_tested(&self, used: Node) -> bool {
        let outer = ancestors(used).find(|it| it.kind() != "parenthesized_expression");
        outer.is_some_and(|it| match it.kind() {
            "comparison_operator" => children(it).iter().any(|it| it.kind() == "none"),
            kind => TESTS.contains(&kind),
        })
    }

    fn join(&self, subject: Subject, _: &[TextRange]) -> Result<Vec<Rewrite>, Obstacle> {
        let Subject { file, name, function, has_receiver, .. } = subject;
        let (text, own) = (&*file.source.text, whole(name));
        let class = previous(own).map(|it| field(it, "definition").unwrap_or(it));
        let class = class
            .filter(|it| it.kind() == "class_definition")
            .ok_or("or its class is not at the top level")?;
        let body = field(class, "body").unwrap_or(class);
        let indent = indentation(text, range(body).start());
        require_no_class_magic(file, own)?;
        require_own_header(subject, class)?;
        if own.kind() == "decorated_definition" {
            return Err("has a decorator, which may treat a method in another way");
        } else if indent.is_empty() {
            return Err("would join a class that is written on one line");
        } else if file.text(name).starts_with("__") {
            return Err("has a name that Python itself would call");
        } else if has_receiver
            && descendants(own)
                .any(|it| file.text(it) == "self" && range(it) != function.parameters[0].binding)
            && function.parameters[0].name.as_deref() != Some("self")
        {
            return Err("has a `self` already");
        }
        if let Some(name) =
            function.parameters.first().and_then(|it| it.name.as_ref()).filter(|_| has_receiver)
        {
            require_unspelled(file, own, name)?;
        }
        let (lines, end) = (lines(file, own), line_ending(text));
        let mut rewrites = reindent(file, lines, ["", indent]);
        let above =
            TextRange::new(whole_lines(text, range(class)).end().min(lines.start()), lines.start());
        // First, since the first line's indentation may go in at the same place.
        rewrites
            .splice(..0, text[above].trim().is_empty().then(|| Edit::replace(above, end).into()));
        rewrites.push(match has_receiver {
            true => Edit::replace(function.list.entry(0), "self").into(),
            false => Edit::replace(
                TextRange::at(range(own).start(), 1.into()),
                format!("@staticmethod{end}{indent}{}", &file.text(own)[..1]),
            )
            .into(),
        });
        Ok(rewrites)
    }

    fn leave(&self, subject: Subject, parameter: &str) -> Result<Freed, Obstacle> {
        let Subject { file, name, function, owner, has_receiver } = subject;
        let (text, own, end) = (&*file.source.text, whole(name), line_ending(&file.source.text));
        let class = ancestors(own)
            .nth(1)
            .filter(|it| it.kind() == "class_definition")
            .ok_or("is not directly in a class")?;
        let top = holder(class, "decorated_definition", "definition").unwrap_or(class);
        let applied = decorators(name.parent().unwrap_or(name));
        require_no_class_magic(file, own)?;
        require_own_header(subject, class)?;
        if top.parent().is_none_or(|it| it.kind() != "module") {
            return Err("is in a class that is not at the top level");
        } else if applied.iter().any(|it| file.text(*it) != "staticmethod") {
            return Err("has a decorator, which may treat a function in another way");
        } else if file.text(name).starts_with("__") {
            return Err("has a name that Python itself calls");
        } else if has_receiver && function.leading == 0 {
            return Err("has no parameter for its receiver");
        }
        let (lines, indent) = (lines(file, own), indentation(text, range(own).start()));
        let mut rewrites = reindent(file, lines, [indent, ""]);
        for decorator in applied.iter().map(|it| whole_lines(text, range(*it))) {
            rewrites.retain(|it| !decorator.contains_range(it.range));
            rewrites.push(Edit::delete(decorator).into());
        }
        let mut receivers = Vec::new();
        if has_receiver {
            let entry = file.node(function.list.entry(0));
            let old = file.text(entry.named_child(0).unwrap_or(entry));
            require_unspelled(file, own, old)?;
            let inside = descendants(file.node(function.body.unwrap_or_default()));
            for used in inside.filter(|it| it.kind() == "identifier" && file.text(*it) == old) {
                let parent = used.parent().map_or("", |it| it.kind());
                if parent.contains("parameter") {
                    return Err("gives the name of its receiver a second meaning");
                }
                let is_a_label = holder(used, "attribute", "attribute").or(holder(
                    used,
                    "keyword_argument",
                    "name",
                ));
                receivers.extend(is_a_label.is_none().then(|| range(used)));
            }
            let first = ListEntry::Replaced(0, vec![Piece::Text(format!("{parameter}: {owner}"))]);
            let rest = (1..function.list.entries().len()).map(ListEntry::Kept);
            rewrites.push(function.list.rewrite([first].into_iter().chain(rest).collect()));
        }
        let all = whole_lines(text, range(class)).cover(lines);
        let is_only = own.parent().is_some_and(|it| children(it).len() == 1);
        let code = TextRange::up_to(TextSize::of(text[..lines.start().into()].trim_end()));
        let above =
            TextRange::new(whole_lines(text, TextRange::empty(code.end())).end(), lines.start());
        let rest = TextRange::new(lines.end(), all.end());
        let is_first = own.prev_named_sibling().is_none();
        let blank = TextSize::of(if is_first { blank_lines(text, rest.start()).1 } else { "" });
        let rest = TextRange::new((rest.start() + blank).min(rest.end()), rest.end());
        let ends = |it: TextRange| if it.is_empty() || text[it].ends_with('\n') { "" } else { end };
        let gap = format!(
            "{}{}{end}{end}",
            ends(rest),
            if is_only { format!("{indent}pass{end}") } else { String::new() }
        );
        rewrites.push(match rest.is_empty() {
            true => Edit::replace(above, gap).into(),
            false => Rewrite {
                range: TextRange::new(above.start(), all.end()),
                pieces: vec![Piece::Source(rest), Piece::Text(gap), Piece::Source(lines)],
            },
        });
        Ok(Freed { rewrites, receivers })
    }

    fn through_type(&self, _: Subject, owner: Vec<Piece>) -> Option<Vec<Piece>> {
        Some(owner)
    }
}
