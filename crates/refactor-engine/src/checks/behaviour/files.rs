//! Files with their flow, and places in them.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::flow::{Code, Flow, Function, Op, Pattern};
use refactor_text::TextRange;

use crate::api::Result;
use crate::workspace::{Location, Source};

/// How much of an expression a message quotes.
const QUOTED: usize = 60;

pub(super) struct File {
    pub source: Arc<Source>,
    pub flow: Flow,
    /// The names that its functions assign to.
    pub assigned: BTreeSet<String>,
}

/// Reads each version of a file once.
#[derive(Default)]
pub(super) struct Files(RefCell<Vec<Rc<File>>>);

impl Files {
    /// `None` for a language whose flow is not known.
    pub fn get(&self, source: &Arc<Source>) -> Result<Option<Rc<File>>> {
        let is_it = |it: &&Rc<File>| it.source.path == source.path && it.source.text == source.text;
        if let Some(known) = self.0.borrow().iter().find(is_it) {
            return Ok(Some(known.clone()));
        }
        let flow = source.language.map(|it| Flow::of(it, &source.text)).transpose();
        let Some(flow) = flow.map_err(|limit| source.past_limit(limit))?.flatten() else {
            return Ok(None);
        };
        let bodies = flow.functions.iter().filter(|it| !it.is_nested).flat_map(|it| &it.body);
        let assigned = bodies.flat_map(|it| flow.assigned_globals(it)).map(str::to_owned).collect();
        let file = Rc::new(File { source: source.clone(), flow, assigned });
        self.0.borrow_mut().push(file.clone());
        Ok(Some(file))
    }
}

#[derive(Clone)]
pub(super) struct Spot {
    pub file: Rc<File>,
    pub range: TextRange,
}

impl Spot {
    pub fn new(file: &Rc<File>, range: TextRange) -> Self {
        Self { file: file.clone(), range }
    }

    pub fn location(&self) -> Location {
        self.file.source.location(self.range.start())
    }

    pub fn text(&self) -> &str {
        self.file.source.text.get(std::ops::Range::<usize>::from(self.range)).unwrap_or_default()
    }

    pub fn quoted(&self) -> String {
        format!("`{:.QUOTED$}`", self.text().lines().next().unwrap_or_default())
    }
}

/// A function of a file.
#[derive(Clone)]
pub(super) struct Routine {
    pub file: Rc<File>,
    pub index: usize,
}

impl Routine {
    /// Those with a name.
    pub fn all(file: &Rc<File>) -> impl Iterator<Item = Self> {
        let all = (0..file.flow.functions.len()).map(|index| Self { file: file.clone(), index });
        all.filter(|it| !it.function().name.is_empty())
    }

    pub fn function(&self) -> &Function {
        &self.file.flow.functions[self.index]
    }

    pub fn spot(&self) -> Spot {
        Spot::new(&self.file, self.function().name_range)
    }

    pub fn parameter_names(&self) -> Vec<&str> {
        self.function().parameters.iter().flat_map(Pattern::variables).map(|it| &*it.name).collect()
    }
}

/// The name and the value, if a top-level statement declares one variable.
pub(super) fn definition(code: &Code) -> Option<(&str, &Code)> {
    match (&code.op, &code.parts[..]) {
        (Op::Let(Pattern::Variable(it)), [value]) => Some((&it.name, value)),
        (Op::Assign(None), [Code { op: Op::Name(name), .. }, value]) => Some((name, value)),
        (Op::Statement, [only]) => definition(only),
        _ => None,
    }
}
