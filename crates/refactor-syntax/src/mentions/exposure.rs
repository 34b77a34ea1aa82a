//! Names that are looked up by their spelling at run time: serialised fields, registered functions,
//! special methods.

use oxc_ast::AstKind;
use oxc_ast::ast::Expression;
use oxc_ast_visit::Visit;
use oxc_span::{GetSpan, Span};
use refactor_text::{TextRange, whole_words};
use ruff_python_ast::Stmt;
use ruff_text_size::Ranged;
use tree_sitter::Node;

use super::grammars::{GO_ENCODINGS, field_of};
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
const PYTHON_REGISTRARS: &[&str] =
    &["fixture", "command", "group", "task", "shared_task", "tool", "filter", "simple_tag"];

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

    /// Whether a test runner finds a function by this name, in the file at `path`.
    pub fn is_test(self, path: &str, name: &str) -> bool {
        match self {
            Self::Python => {
                name.starts_with("test")
                    && path.rsplit('/').next().is_some_and(|it| it.contains("test"))
            }
            Self::Go => {
                let rest = ["Test", "Benchmark", "Fuzz", "Example"]
                    .iter()
                    .find_map(|it| name.strip_prefix(it));
                path.ends_with("_test.go")
                    && rest.is_some_and(|it| !it.starts_with(char::is_lowercase))
            }
            _ => false,
        }
    }

    /// The encodings in which this file may write or read the type `owner` by the names of its fields.
    pub fn encodings(self, text: &str, owner: &str) -> Vec<&'static str> {
        if self.is_script() {
            let mut search = Decoding { text, owner, returned: Vec::new(), is_found: false };
            super::script::with_program(self, text, |it| search.visit_program(it));
            return search.is_found.then_some("json").into_iter().collect();
        }
        let paths = self.imported_packages(text);
        let is_imported = |name: &&str| {
            *name != "db" && paths.iter().any(|it| it.split(['/', '.', '-']).any(|it| it == *name))
        };
        GO_ENCODINGS.iter().copied().filter(is_imported).collect()
    }

    /// The name in a Go file's package clause.
    pub fn package_name(self, text: &str) -> Option<&str> {
        let tree = (self == Self::Go).then(|| crate::grammars::parse(self, text).ok())??;
        let root = tree.root_node();
        let clause =
            root.named_children(&mut root.walk()).find(|it| it.kind() == "package_clause")?;
        text.get(clause.named_child(0)?.byte_range())
    }

    /// The paths that a Go file imports.
    pub fn imported_packages(self, text: &str) -> Vec<&str> {
        let tree = (self == Self::Go).then(|| crate::grammars::parse(self, text).ok()).flatten();
        let path = |spec: Node| {
            Some(text.get(spec.child_by_field_name("path")?.byte_range())?.trim_matches('"'))
        };
        let imports = tree.iter().flat_map(|it| super::removal::go_imports(it.root_node()));
        imports.filter_map(path).collect()
    }

    /// The same as `exposure`, for the Go field that the embedded type at `name` is.
    pub fn exposure_of_embedded(
        self,
        text: &str,
        name: TextRange,
        new: Option<&str>,
        encodings: &[&str],
    ) -> Option<&'static str> {
        (self == Self::Go).then(|| of_go_field(text, name, new, encodings)).flatten()
    }

    /// What would break outside the program if a declaration were renamed to `new`, or removed.
    pub fn exposure(
        self,
        text: &str,
        declaration: &Declaration,
        new: Option<&str>,
        encodings: &[&str],
    ) -> Option<&'static str> {
        match self {
            Self::Go if declaration.kind == Kind::Field => {
                of_go_field(text, declaration.name_range, new, encodings)
            }
            Self::Go => {
                let is_directive =
                    |it: &str| it.starts_with("//export ") || it.starts_with("//go:linkname ");
                text[declaration.range]
                    .lines()
                    .any(is_directive)
                    .then_some("the linker knows it by its name")
            }
            _ if self.is_script() && declaration.kind == Kind::Field && !encodings.is_empty() => {
                new.and(Some("parsed JSON is taken to be of its type"))
            }
            Self::Python => {
                let parsed = crate::python::parse(text);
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
    name: TextRange,
    new: Option<&str>,
    encodings: &[&str],
) -> Option<&'static str> {
    let tree = crate::grammars::parse(Language::Go, text).ok()?;
    let root = tree.root_node();
    let field = field_of(root.descendant_for_byte_range(name.start().into(), name.end().into())?)?;
    // What each encoding's tag calls the field: empty for its own name, `-` for left out.
    let tags = |field: Node| {
        let tag = field.child_by_field_name("tag").and_then(|it| text.get(it.byte_range()));
        let pairs = tag.unwrap_or_default().trim_matches('`').split_whitespace();
        let pairs = pairs.filter_map(|it| it.split_once(":\""));
        let known = pairs.filter(|(key, _)| GO_ENCODINGS.contains(key));
        known.filter_map(|(key, it)| Some((key, it.split([',', '"']).next()?))).collect::<Vec<_>>()
    };
    let (own, siblings) = (tags(field), field.parent()?);
    let tagged: Vec<_> = siblings.named_children(&mut siblings.walk()).flat_map(tags).collect();
    let name_in = |key: &str| own.iter().find(|it| it.0 == key).map_or("", |it| it.1);
    let keys = encodings.iter().copied().chain(tagged.iter().map(|it| it.0));
    let own: Vec<_> = keys.map(name_in).collect();
    let is_exported = |name: &str| name.starts_with(char::is_uppercase);
    match (is_exported(&text[name]), new.is_some_and(is_exported)) {
        _ if own.iter().all(|it| *it == "-") => None,
        (true, true) if own.contains(&"") => {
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
