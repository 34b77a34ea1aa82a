//! What a file evaluates, and in which order, in one form for every language.
//!
//! Types, comments and layout are left out. A construct that no table knows becomes an
//! [`Op::Operator`] over its parts, which are then evaluated from left to right.

mod control;
mod declarations;
mod lower;
mod macros;

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

pub(crate) use macros::may_skip;
use refactor_text::TextRange;

use crate::{Language, PastLimit};

/// The languages that evaluate alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Rust,
    Python,
    Script,
    Go,
    C,
    Cpp,
}

impl Family {
    pub fn of(language: Language) -> Option<Self> {
        use Language::*;
        Some(match language {
            Rust => Self::Rust,
            Python => Self::Python,
            TypeScript | TypeScriptDeclarations | Tsx | JavaScript => Self::Script,
            Go => Self::Go,
            C => Self::C,
            Cpp => Self::Cpp,
            _ => return None,
        })
    }

    /// Whether code can change only what it is lent. Elsewhere a call may change any object.
    pub fn has_ownership(self) -> bool {
        self == Self::Rust
    }

    /// Whether assigning a struct or an array makes a second one.
    pub fn copies_objects(self) -> bool {
        !matches!(self, Self::Python | Self::Script)
    }

    pub fn has_destructors(self) -> bool {
        matches!(self, Self::Rust | Self::Cpp)
    }

    /// Whether another file can assign to a top-level variable by its plain name.
    pub fn shares_variables(self) -> bool {
        matches!(self, Self::Go | Self::C | Self::Cpp)
    }

    /// Whether an import runs the module there and then, even in a cycle.
    pub fn loads_on_import(self) -> bool {
        matches!(self, Self::Python | Self::Script)
    }

    /// Whether a library function of this name usually only makes a value. That proves nothing.
    pub fn presumes_pure(self, name: &str) -> bool {
        match self {
            Self::Rust => crate::rust::presumes_pure(name),
            _ => crate::mentions::presumes_pure(self == Self::Python, name),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Code {
    pub op: Op,
    pub range: TextRange,
    pub parts: Vec<Code>,
}

#[derive(Debug, Clone)]
pub enum Op {
    /// The parts in a scope of their own. Its value is that of the last.
    Block,
    /// The same, without a scope.
    Sequence,
    /// The same, without a value.
    Statement,
    Name(String),
    /// The last name of a path, which is never a variable.
    Path(String),
    Literal(String),
    /// A value that depends on its parts alone.
    Operator(String),
    /// An operator that some operands make fail, such as a division.
    Fallible(String),
    /// A new object, which differs from every other.
    Allocate,
    /// The parts under these keys, for a pattern to take apart.
    Tuple(Vec<String>),
    Member(String),
    Index,
    Dereference,
    Borrow {
        is_mutable: bool,
    },
    /// The first part is the receiver or the function, and the rest are the arguments.
    Call(Callee),
    /// Declares variables, with the value of its part if it has one.
    Let(Pattern),
    /// Target and value, with the operator of `+=`.
    Assign(Option<String>),
    /// The first part decides which one of the others runs.
    Branch(&'static str),
    /// The first part runs once, and the second any number of times.
    Loop,
    /// The value of the first part of the innermost branch or loop.
    Subject,
    /// By its index in [`Flow::functions`].
    Function(usize),
    Exit(Exit),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Exit {
    Return,
    /// Rust's `?`.
    Try,
    Yield,
    Defer,
    Await,
    Throw,
    Break,
    Continue,
}

impl Exit {
    pub fn keyword(self) -> &'static str {
        ["return", "?", "yield", "defer", "await", "throw", "break", "continue"][self as usize]
    }

    /// Whether its meaning depends on which function holds it.
    pub fn belongs_to_a_function(self) -> bool {
        self <= Self::Defer
    }
}

#[derive(Debug, Clone)]
pub struct Callee {
    pub name: String,
    pub range: TextRange,
    pub form: CallForm,
    /// Whether each argument goes to one parameter: that of its keyword, or else the one in its place.
    pub is_positional: bool,
    /// One for each argument.
    pub keywords: Vec<Option<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CallForm {
    Function,
    Method,
    Macro,
}

#[derive(Debug, Clone)]
pub enum Pattern {
    Variable(Variable),
    Tuple(Vec<(String, Pattern)>),
    /// Any other, by its text without its variables.
    Other(String, Vec<Variable>),
}

impl Pattern {
    pub fn variables(&self) -> Vec<&Variable> {
        match self {
            Self::Variable(it) => vec![it],
            Self::Tuple(parts) => parts.iter().flat_map(|it| it.1.variables()).collect(),
            Self::Other(_, variables) => variables.iter().collect(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub range: TextRange,
    pub written_type: Option<TextRange>,
    pub holds: Holds,
}

/// What a variable's written type says that it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    Value,
    /// A way to reach a value, through which it cannot be changed.
    Shared,
    Pointer,
    /// Another name for a variable, as `int &` is in C++.
    Reference,
}

#[derive(Debug, Clone)]
pub struct Function {
    /// Empty for a closure.
    pub name: String,
    /// For a closure, that of the variable which it is given to, or else its own.
    pub name_range: TextRange,
    pub range: TextRange,
    /// The type, class or trait that it is a member of.
    pub owner: String,
    /// Its parameters and result, without qualifiers and layout.
    pub signature: String,
    pub receiver: Option<Variable>,
    pub parameters: Vec<Pattern>,
    /// The values of the parameters that a call may leave out, by their names.
    pub defaults: Vec<(String, Code)>,
    /// Rust's result type without its first argument, which tells what a `?` converts to.
    pub failure: String,
    /// Go's named results.
    pub results: Vec<Variable>,
    pub body: Option<Code>,
    pub has_result: bool,
    pub type_parameters: Vec<String>,
    /// Whether it has any, named or not.
    pub is_generic: bool,
    /// Whether it is inside another function, or has no name.
    pub is_nested: bool,
    /// Whether it runs without being named: a constructor, a destructor or Go's `init`.
    pub is_implicit: bool,
}

#[derive(Debug, Clone)]
pub struct Import {
    pub module: String,
    /// The token that leads to the module.
    pub range: TextRange,
    /// None for an import that is there only for its effect.
    pub names: Vec<String>,
    /// Whether they are sure to be names of modules, as in Python's `import a` and in Go.
    pub binds_modules: bool,
}

#[derive(Debug, Clone)]
pub struct Flow {
    pub family: Family,
    /// What runs when the file is loaded.
    pub top_level: Vec<Code>,
    pub functions: Vec<Function>,
    /// Those that run when the file is loaded.
    pub imports: Vec<Import>,
    /// Those in a function or under a condition, which need not run when the file is loaded.
    inner_imports: Vec<Import>,
    /// The names that are declared as constants.
    pub constants: BTreeSet<String>,
    /// Code that is not read: the bodies of macros, and syntax errors.
    pub unread: Vec<TextRange>,
}

impl Flow {
    /// `None` for a language without a table.
    pub fn of(language: Language, text: &str) -> Result<Option<Self>, PastLimit> {
        let Some(family) = Family::of(language) else { return Ok(None) };
        Ok(crate::tree::parse(language, text)?.map(|it| lower::file(family, text, &it)))
    }

    /// Visits `code` and all in it, closures and nested functions included.
    pub fn visit<'a>(&'a self, code: &'a Code, visitor: &mut impl FnMut(&'a Code)) {
        visitor(code);
        if let Op::Function(index) = code.op {
            let function = &self.functions[index];
            function
                .body
                .iter()
                .filter(|_| function.is_nested)
                .for_each(|it| self.visit(it, visitor));
        }
        code.parts.iter().for_each(|it| self.visit(it, visitor));
    }

    /// The variables that `code` gives a new value by their plain names.
    pub fn assigned<'a>(&'a self, code: &'a Code) -> BTreeSet<&'a str> {
        let mut names = BTreeSet::new();
        self.visit(code, &mut |it| {
            if let (Op::Assign(_), Some(target)) = (&it.op, it.parts.first()) {
                target.plain_names(&mut names);
            }
        });
        names
    }

    /// Those of them that may belong to the file. Python says which do.
    pub fn assigned_globals<'a>(&'a self, code: &'a Code) -> BTreeSet<&'a str> {
        if self.family != Family::Python {
            return self.assigned(code);
        }
        let mut names = BTreeSet::new();
        self.visit(code, &mut |it| {
            if matches!(&it.op, Op::Operator(keyword) if keyword == "global") {
                it.parts.iter().for_each(|it| it.plain_names(&mut names));
            }
        });
        names
    }

    /// Equal for code that differs only in layout, types, the modules that qualify its names, and
    /// names that `spell` maps to one.
    pub fn outline(&self, code: &Code, spell: &dyn Fn(&str) -> String) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash_into(code, spell, &mut hasher);
        hasher.finish()
    }

    pub fn is_module(&self, code: &Code) -> bool {
        match &code.op {
            Op::Name(name) => {
                self.imports.iter().chain(&self.inner_imports).any(|it| it.names.contains(name))
            }
            Op::Member(_) => code.parts.first().is_some_and(|it| self.is_module(it)),
            _ => false,
        }
    }

    fn hash_into(&self, code: &Code, spell: &dyn Fn(&str) -> String, hasher: &mut DefaultHasher) {
        let mut parts = &code.parts[..];
        let names = |pattern: &Pattern| -> Vec<_> {
            pattern.variables().iter().map(|it| spell(&it.name)).collect()
        };
        match &code.op {
            Op::Name(name) | Op::Path(name) => return spell(name).hash(hasher),
            Op::Member(name) if self.is_module(code) => return spell(name).hash(hasher),
            Op::Call(callee) => {
                spell(&callee.name).hash(hasher);
                if self.is_module(&parts[0])
                    || matches!(parts[0].op, Op::Name(_) | Op::Path(_))
                        && callee.form != CallForm::Method
                {
                    parts = &parts[1..];
                }
            }
            Op::Let(Pattern::Other(label, _)) => label.hash(hasher),
            Op::Let(pattern) => names(pattern).hash(hasher),
            Op::Function(index) => {
                let function = &self.functions[*index];
                if let Some(body) = function.body.as_ref().filter(|_| function.is_nested) {
                    function.parameters.iter().for_each(|it| names(it).hash(hasher));
                    self.hash_into(body, spell, hasher);
                }
            }
            op => format!("{op:?}").hash(hasher),
        }
        parts.len().hash(hasher);
        parts.iter().for_each(|it| self.hash_into(it, spell, hasher));
    }
}

impl Code {
    /// What is evaluated last, inside any blocks.
    pub fn last(&self) -> &Code {
        let is_empty = |it: &&Code| matches!(it.op, Op::Sequence) && it.parts.is_empty();
        match (&self.op, self.parts.iter().rfind(|it| !is_empty(it))) {
            (Op::Block | Op::Sequence | Op::Statement, Some(last)) => last.last(),
            _ => self,
        }
    }

    fn plain_names<'a>(&'a self, names: &mut BTreeSet<&'a str>) {
        match &self.op {
            Op::Name(name) => drop(names.insert(name)),
            Op::Tuple(_) | Op::Allocate => self.parts.iter().for_each(|it| it.plain_names(names)),
            _ => {}
        }
    }
}
