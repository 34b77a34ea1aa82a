//! Names that are looked up by their spelling at run time: serialised fields, registered functions,
//! special methods.

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use refactor_text::whole_words;
use ruff_python_ast::{PySourceType, Stmt};
use ruff_python_parser::parse_unchecked_source;
use ruff_text_size::Ranged;
use tree_sitter::Node;

use super::python::last_name;
use crate::{Declaration, Kind, Language};

/// Methods that the standard library looks for at run time, some through no interface with a name.
const GO_HOOKS: &[&str] = &[
    "String",
    "GoString",
    "Format",
    "Error",
    "Unwrap",
    "Is",
    "As",
    "Timeout",
    "Temporary",
    "MarshalJSON",
    "UnmarshalJSON",
    "MarshalText",
    "UnmarshalText",
    "MarshalYAML",
    "UnmarshalYAML",
];
const SCRIPT_HOOKS: &[&str] = &[
    "toString",
    "toLocaleString",
    "valueOf",
    "toJSON",
    "then",
    "handleEvent",
    "connectedCallback",
    "disconnectedCallback",
    "attributeChangedCallback",
    "observedAttributes",
];
/// Bases whose fields become the keys of a document or the columns of a table.
const PYTHON_MODELS: &[&str] =
    &["BaseModel", "BaseSettings", "Model", "SQLModel", "Schema", "Serializer", "Struct"];
/// Decorators that register a function under its own name.
const PYTHON_REGISTRARS: &[&str] = &["fixture", "command", "group", "task", "shared_task", "tool"];
const GO_ENCODINGS: &[&str] = &["json", "xml", "gob", "yaml", "toml", "bson", "db", "mapstructure"];

impl Language {
    /// Whether the language or its library calls a member of this name, if a value has one.
    pub fn is_hook(self, name: &str, kind: Kind) -> bool {
        use Language::*;
        match self {
            Go => kind == Kind::Method && GO_HOOKS.contains(&name),
            TypeScript | TypeScriptDeclarations | Tsx | JavaScript => {
                kind != Kind::Field && SCRIPT_HOOKS.contains(&name)
            }
            Python => kind == Kind::Method && self.calls_implicitly(name, kind),
            _ => false,
        }
    }

    /// Whether this file may encode or decode the type `owner` by the names of its fields.
    pub fn encodes(self, text: &str, owner: &str) -> bool {
        if self.is_script() {
            let mut search = Decoding { text, owner, returned: Vec::new(), is_found: false };
            super::script::with_program(self, text, |it| search.visit_program(it));
            return search.is_found;
        }
        let tree = (self == Self::Go).then(|| crate::grammars::parse(self, text).ok()).flatten();
        let is_encoder = |spec: Node| {
            let path = spec.child_by_field_name("path").and_then(|it| text.get(it.byte_range()));
            path.unwrap_or_default()
                .split(['"', '/', '.', '-'])
                .any(|it| it != "db" && GO_ENCODINGS.contains(&it))
        };
        tree.is_some_and(|it| {
            super::removal::go_imports(it.root_node()).into_iter().any(is_encoder)
        })
    }

    /// What would break outside the program if a declaration were renamed to `new`, or removed.
    pub fn exposure(
        self,
        text: &str,
        declaration: &Declaration,
        new: Option<&str>,
        is_encoded: bool,
    ) -> Option<&'static str> {
        match self {
            Self::Go if declaration.kind == Kind::Field => {
                of_go_field(text, declaration, new, is_encoded)
            }
            Self::Go => {
                let is_directive =
                    |it: &str| it.starts_with("//export ") || it.starts_with("//go:linkname ");
                text[declaration.range]
                    .lines()
                    .any(is_directive)
                    .then_some("the linker knows it by its name")
            }
            _ if self.is_script() && declaration.kind == Kind::Field && is_encoded => {
                new.and(Some("parsed JSON is taken to be of its type"))
            }
            Self::Python => {
                let parsed = parse_unchecked_source(text, PySourceType::Python);
                in_python(parsed.suite(), declaration)
            }
            _ => None,
        }
    }
}

/// Looks for parsed JSON that is given a type which names `owner`.
struct Decoding<'a> {
    text: &'a str,
    owner: &'a str,
    /// The return type of each function around the node.
    returned: Vec<Option<Span>>,
    is_found: bool,
}

impl<'a> Visit<'a> for Decoding<'_> {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let (value, written) = match kind {
            AstKind::Function(it) => {
                return self.returned.push(it.return_type.as_ref().map(|it| it.span));
            }
            AstKind::ArrowFunctionExpression(it) => {
                return self.returned.push(it.return_type.as_ref().map(|it| it.span));
            }
            AstKind::TSAsExpression(it) => (Some(&it.expression), Some(it.type_annotation.span())),
            AstKind::VariableDeclarator(it) => {
                (it.init.as_ref(), it.type_annotation.as_ref().map(|it| it.span))
            }
            AstKind::ReturnStatement(it) => {
                (it.argument.as_ref(), self.returned.last().copied().flatten())
            }
            _ => return,
        };
        let value = value.map(|it| match it.get_inner_expression() {
            Expression::AwaitExpression(awaited) => &awaited.argument,
            value => value,
        });
        if let (Some(Expression::CallExpression(call)), Some(written)) = (value, written) {
            let callee = call.callee.span().source_text(self.text);
            self.is_found |= (callee == "JSON.parse" || callee.ends_with(".json"))
                && whole_words(written.source_text(self.text), self.owner).next().is_some();
        }
    }

    fn leave_node(&mut self, kind: AstKind<'a>) {
        if matches!(kind, AstKind::Function(_) | AstKind::ArrowFunctionExpression(_)) {
            self.returned.pop();
        }
    }
}

fn of_go_field(
    text: &str,
    declaration: &Declaration,
    new: Option<&str>,
    is_encoded: bool,
) -> Option<&'static str> {
    let tree = crate::grammars::parse(Language::Go, text).ok()?;
    let name = std::ops::Range::<usize>::from(declaration.name_range);
    let field = tree.root_node().descendant_for_byte_range(name.start, name.end)?.parent()?;
    // What each encoding's tag calls the field: empty for its own name, `-` for left out.
    let tags = |field: Node| {
        let tag = field.child_by_field_name("tag").and_then(|it| text.get(it.byte_range()));
        let pairs = tag.unwrap_or_default().trim_matches('`').split_whitespace();
        let pairs = pairs.filter_map(|it| it.split_once(":\""));
        let known = pairs.filter(|(key, _)| GO_ENCODINGS.contains(key));
        known.filter_map(|(_, value)| value.split([',', '"']).next()).collect::<Vec<_>>()
    };
    let (own, siblings) = (tags(field), field.parent()?);
    let is_encoded =
        is_encoded || siblings.named_children(&mut siblings.walk()).any(|it| !tags(it).is_empty());
    let is_exported = |name: &str| name.starts_with(char::is_uppercase);
    match (is_exported(&declaration.name), new.is_some_and(is_exported)) {
        _ if !is_encoded || !own.is_empty() && own.iter().all(|it| *it == "-") => None,
        (true, true) if own.is_empty() || own.contains(&"") => {
            Some("its struct may be encoded, and no tag gives the field's name there")
        }
        (true, false) => Some("its struct may be encoded, and would lose the field"),
        (false, true) => Some("its struct may be encoded, and would gain the field"),
        _ => None,
    }
}

fn in_python(statements: &[Stmt], declaration: &Declaration) -> Option<&'static str> {
    let at = usize::from(declaration.name_range.start());
    let around =
        statements.iter().find(|it| std::ops::Range::<usize>::from(it.range()).contains(&at))?;
    match around {
        Stmt::FunctionDef(function) => {
            let mut decorators = function.decorator_list.iter().map(|it| last_name(&it.expression));
            decorators
                .any(|it| PYTHON_REGISTRARS.contains(&it))
                .then_some("a decorator registers it under its name")
        }
        Stmt::ClassDef(class)
            if declaration.kind == Kind::Field
                && !declaration.name.starts_with('_')
                && class.bases().iter().any(|it| PYTHON_MODELS.contains(&last_name(it))) =>
        {
            Some("a model's field is a key or a column")
        }
        Stmt::ClassDef(class) => in_python(&class.body, declaration),
        _ => None,
    }
}
