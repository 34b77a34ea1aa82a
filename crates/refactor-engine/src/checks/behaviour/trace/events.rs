//! What a run of some code shows.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use refactor_syntax::flow::{CallForm, Code, Exit};

use crate::checks::behaviour::files::{File, Routine, Spot};
use crate::semantics::CallEffect;
use crate::workspace::Location;

#[derive(Default)]
pub struct Trace {
    /// In the order of evaluation.
    pub events: Vec<Event>,
    /// How often each operator, member and call occurs. Variables, parameters, tuples and borrows
    /// only carry values, and do not count.
    pub operations: BTreeMap<String, usize>,
    /// The same for branches, loops, closures and exits.
    pub control: BTreeMap<&'static str, usize>,
    /// The arms of each `match`, with whether their pattern is a mere variable.
    pub arms: Vec<(Spot, bool)>,
    /// Literals and globals.
    pub leaves: BTreeSet<String>,
    pub calls: Vec<CallSite>,
    pub drops: Vec<Release>,
    pub temporaries: Vec<Temporary>,
    /// The numbers, and the variables whose types are inferred.
    pub inferred: Vec<Spot>,
    /// The variables that start as a field or an element, and so may be a copy of it.
    pub copies: Vec<Spot>,
    /// How many `return`s end a body that is traced in the middle of its caller.
    pub inner_results: usize,
    /// A `?` of an inlined function whose errors are of another type than its caller's.
    pub conversion: Option<Spot>,
    /// Whether it ran out of steps.
    pub is_cut_short: bool,
}

pub struct CallSite {
    pub name: String,
    pub form: CallForm,
    /// The name's token.
    pub at: Spot,
    /// Whether leaving its function would not leave the traced one.
    pub is_inner: bool,
    pub is_in_a_closure: bool,
}

/// The end of a variable that still owns its value.
pub struct Release {
    pub maker: u64,
    pub variable: Spot,
    pub written_type: Option<Spot>,
    pub is_read: bool,
    /// How many events come first.
    pub position: usize,
}

/// A call's result that no variable holds. Rust drops it when its statement ends.
pub struct Temporary {
    pub maker: u64,
    /// The call's name.
    pub at: Spot,
    /// The events during which it lives.
    pub events: std::ops::Range<usize>,
}

impl Release {
    /// The position of one that hands its value on.
    pub const MOVED: usize = usize::MAX;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A call that may have effects.
    Call(CallForm),
    /// A call that has none.
    Query,
    /// A write to a field, an element or a global.
    Store,
    Exit {
        exit: Exit,
        is_inner: bool,
    },
    /// An operation that some values make fail.
    Failure,
    /// A member of something that may be null.
    Access,
    Allocation,
    /// What is left at the end: the result, or a variable that others can see.
    Result,
}

pub struct Event {
    pub kind: Kind,
    /// Equal for the events that may stand for each other, before and after.
    pub id: u64,
    pub at: Spot,
    pub operands: Vec<(u64, Spot)>,
    pub guards: Vec<Guard>,
    /// How many ways out have been passed.
    pub exits: usize,
    pub inputs: u64,
}

impl Event {
    pub fn acts(&self) -> bool {
        matches!(self.kind, Kind::Call(_) | Kind::Store | Kind::Exit { .. })
    }

    /// The innermost closure around it.
    pub fn closure(&self) -> Option<usize> {
        self.guards.iter().rev().find(|it| it.kind == GuardKind::Closure).map(|it| it.construct)
    }

    /// Its guards inside that closure, the closure included.
    pub fn conditions(&self) -> impl Iterator<Item = (GuardKind, u64)> {
        let start = self.guards.iter().rposition(|it| it.kind == GuardKind::Closure);
        self.guards[start.unwrap_or(0)..].iter().map(|it| (it.kind, it.test))
    }

    /// Whether the two are in different arms of one branch.
    pub fn excludes(&self, other: &Self) -> bool {
        let mut both = self.guards.iter().zip(&other.guards);
        both.any(|(a, b)| a.construct == b.construct && a.test != b.test)
    }
}

#[derive(Clone, Copy)]
pub struct Guard {
    pub kind: GuardKind,
    /// The value that decides, and which way.
    pub test: u64,
    pub inputs: u64,
    /// Tells the branches, loops and closures of one trace apart.
    pub construct: usize,
    /// Whether what fails under it is caught.
    pub catches: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GuardKind {
    Branch,
    Loop,
    Closure,
    /// It runs once, when its file is loaded.
    Load,
}

/// What a trace is told besides the code.
#[derive(Clone, Default)]
pub struct Knowledge {
    /// Functions that only this side has, by name. Their calls are traced through their bodies.
    pub own_functions: Rc<HashMap<String, Routine>>,
    /// The same for top-level variables.
    pub own_variables: Rc<HashMap<String, (Rc<File>, Code)>>,
    /// The same for single calls, by their names' places.
    pub inlined: HashMap<Location, Routine>,
    /// For the new text: which old call each call is.
    pub partners: Option<HashMap<Location, Location>>,
    /// By the callee's name. One that is missing may do anything.
    pub effects: HashMap<String, CallEffect>,
    /// Whether a call that is only presumed to have no effects counts as having none.
    pub trusts_presumptions: bool,
    /// The places of those `Trace::copies` that are pointers.
    pub pointers: BTreeSet<Location>,
    /// The constants of the files that code is taken from or to.
    pub constants: Rc<BTreeSet<String>>,
    /// The old name of each new one.
    pub old_names: Rc<HashMap<String, String>>,
    /// Whether the plan changes a signature, so that equal calls may have other arguments.
    pub changes_signatures: bool,
}

impl Knowledge {
    pub fn spell(&self, name: &str) -> String {
        self.old_names.get(name).map_or(name, |it| it).to_owned()
    }
}
