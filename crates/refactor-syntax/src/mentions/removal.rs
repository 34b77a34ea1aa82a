//! What else changes when an unused declaration is deleted.

use std::ops::Range;

use oxc_ast::AstKind;
use oxc_ast_visit::Visit;
use oxc_span::Span;
use refactor_text::{TextRange, range_of};
use ruff_python_ast::{Stmt, StmtClassDef};
use ruff_text_size::Ranged;
use tree_sitter::Node;

use super::grammars::{ancestors, descendants};
use super::python::last_name;
use crate::{Declaration, Kind, Language};

/// Python's decorators and functions that only make a value.
const PURE_PYTHON: &[&str] = &[
    "property",
    "setter",
    "deleter",
    "cached_property",
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
    "dataclass",
    "field",
    "total_ordering",
    "cache",
    "lru_cache",
    "wraps",
    "contextmanager",
    "asynccontextmanager",
    "runtime_checkable",
    "unique",
    "auto",
    "TypeVar",
    "NewType",
    "namedtuple",
    "compile",
    "getLogger",
    "object",
    "set",
    "frozenset",
    "dict",
    "list",
    "tuple",
    "defaultdict",
    "range",
    "len",
    "Path",
];
/// The same in the other languages.
const PURE: &[&str] = &[
    "Map",
    "Set",
    "WeakMap",
    "WeakSet",
    "RegExp",
    "Error",
    "Symbol",
    "Symbol.for",
    "Object.freeze",
    "make",
    "new",
    "len",
    "errors.New",
    "fmt.Errorf",
    "regexp.MustCompile",
];

pub(crate) fn presumes_pure(is_python: bool, name: &str) -> bool {
    let known = if is_python { PURE_PYTHON } else { PURE };
    known.iter().any(|it| it.rsplit('.').next() == Some(name))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hazard {
    /// The constants after it take their values from their places.
    Renumbers,
    /// The fields after it can be given by position.
    Shifts,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Removal {
    pub hazard: Option<Hazard>,
    /// What must take its place, in a block that may not be empty.
    pub filler: Option<&'static str>,
    /// The string after an attribute, which would otherwise document something else.
    pub docstring: Option<TextRange>,
}

impl Language {
    /// Whether a function's declaration only announces it: a prototype, or one of its overloads.
    pub fn is_signature(self, text: &str, declaration: &Declaration) -> bool {
        let head = &text[TextRange::new(declaration.range.start(), declaration.name_range.start())];
        matches!(declaration.kind, Kind::Function | Kind::Method)
            && match self {
                Self::Python => refactor_text::whole_words(head, "overload").next().is_some(),
                Self::Go => false,
                _ => declaration.body.is_none(),
            }
    }

    pub fn removal(self, text: &str, declaration: &Declaration) -> Removal {
        use Language::*;
        let (name, whole): (Range<usize>, Range<usize>) =
            (declaration.name_range.into(), declaration.range.into());
        match self {
            Python => {
                let parsed = crate::python::parse(text);
                let is_nested = |it: &Stmt| usize::from(it.start()) < whole.start;
                let may_be_empty =
                    parsed.suite().len() == 1 && !parsed.suite().iter().any(is_nested);
                in_python(parsed.suite(), None, &name)
                    .map(|it| Removal { filler: it.filler.filter(|_| !may_be_empty), ..it })
            }
            TypeScript | TypeScriptDeclarations | Tsx | JavaScript => {
                let mut search = Search { whole, hazard: None };
                super::script::with_program(self, text, |it| search.visit_program(it));
                Some(Removal { hazard: search.hazard, ..Removal::default() })
            }
            Go | C | Cpp => crate::grammars::parse(self, text).ok().and_then(|tree| {
                let root = tree.root_node();
                let name = root.descendant_for_byte_range(name.start, name.end)?;
                Some(Removal {
                    hazard: in_grammar(self, name, declaration.kind),
                    ..Removal::default()
                })
            }),
            _ => None,
        }
        .unwrap_or_default()
    }
}

fn in_python(block: &[Stmt], class: Option<&StmtClassDef>, name: &Range<usize>) -> Option<Removal> {
    let index =
        block.iter().position(|it| Range::<usize>::from(it.range()).contains(&name.start))?;
    let inner = |blocks: Vec<&[Stmt]>| blocks.into_iter().find_map(|it| in_python(it, class, name));
    match &block[index] {
        Stmt::ClassDef(it) if Range::<usize>::from(it.name.range()) != *name => {
            return in_python(&it.body, Some(it), name);
        }
        Stmt::If(it) => {
            let others = it.elif_else_clauses.iter().map(|it| &it.body[..]);
            return inner(others.chain([&it.body[..]]).collect());
        }
        Stmt::Try(it) => {
            let handlers =
                it.handlers.iter().filter_map(|it| Some(&it.as_except_handler()?.body[..]));
            return inner(
                handlers.chain([&it.body[..], &it.orelse[..], &it.finalbody[..]]).collect(),
            );
        }
        _ => {}
    }
    let is_positional = class.is_some_and(|class| {
        let decorators = class.decorator_list.iter().map(|it| &it.expression);
        let mut marks = decorators.chain(class.bases()).map(last_name);
        marks.any(|it| matches!(it, "dataclass" | "define" | "NamedTuple"))
    });
    let (own, later) = (&block[index], &block[index + 1..]);
    let is_automatic =
        |it: &Stmt| it.as_assign_stmt().is_some_and(|it| last_name(&it.value) == "auto");
    let hazard = match () {
        () if own.is_assign_stmt() && later.first().is_some_and(is_automatic) => {
            Some(Hazard::Renumbers)
        }
        () if is_positional
            && own.is_ann_assign_stmt()
            && later.iter().any(Stmt::is_ann_assign_stmt) =>
        {
            Some(Hazard::Shifts)
        }
        () => None,
    };
    let is_a_string =
        |it: &&Stmt| it.as_expr_stmt().is_some_and(|it| it.value.is_string_literal_expr());
    let is_attribute = own.is_assign_stmt() || own.is_ann_assign_stmt();
    let docstring = later.first().filter(|it| is_attribute && is_a_string(it));
    let filler = (block.len() == 1 + docstring.iter().len()).then_some("pass");
    let docstring = docstring.map(|it| range_of(it.range().into()));
    Some(Removal { hazard, filler, docstring })
}

struct Search {
    whole: Range<usize>,
    hazard: Option<Hazard>,
}

impl<'a> Visit<'a> for Search {
    fn enter_node(&mut self, kind: AstKind<'a>) {
        let is_removed =
            |it: Span| self.whole.start <= it.start as usize && it.end as usize <= self.whole.end;
        if let AstKind::TSEnumDeclaration(it) = kind {
            let pairs = it.body.members.windows(2);
            let mut due = pairs.filter(|it| is_removed(it[0].span) && !is_removed(it[1].span));
            if due.any(|it| it[1].initializer.is_none()) {
                self.hazard = Some(Hazard::Renumbers);
            }
        }
    }
}

fn in_grammar(language: Language, name: Node, kind: Kind) -> Option<Hazard> {
    const OWNERS: [&str; 5] =
        ["enumerator", "const_spec", "var_spec", "declaration", "field_declaration"];
    let own = ancestors(name).find(|it| OWNERS.contains(&it.kind()))?;
    let later: Vec<_> = std::iter::successors(own.next_named_sibling(), Node::next_named_sibling)
        .filter(|it| it.kind() == own.kind())
        .collect();
    let is_counted = |it: &Node| {
        let value = it.child_by_field_name("value");
        value.is_none_or(|it| descendants(it, |_| false).iter().any(|it| it.kind() == "iota"))
    };
    // In a class with private fields, nothing is given by position.
    let is_aggregate = || ancestors(own).nth(1).is_some_and(|it| it.kind() == "struct_specifier");
    match kind {
        Kind::Variant => later.first().is_some_and(is_counted).then_some(Hazard::Renumbers),
        Kind::Constant => later.iter().any(is_counted).then_some(Hazard::Renumbers),
        Kind::Field if language != Language::Go && is_aggregate() => {
            (!later.is_empty()).then_some(Hazard::Shifts)
        }
        _ => None,
    }
}

pub(super) fn go_imports(root: Node) -> Vec<Node> {
    let is_code = |it: Node| it != root && !it.kind().starts_with("import_");
    descendants(root, is_code).into_iter().filter(|it| it.kind() == "import_spec").collect()
}
