//! Runs code once with symbolic values, through every arm and loop, and notes what it does.

mod branches;
mod calls;
mod events;
mod value;
mod variables;

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use refactor_syntax::flow::{Code, Exit, Family, Function, Op, Pattern};
use refactor_text::TextRange;

pub(super) use self::events::{
    CallSite, Event, Guard, GuardKind, Kind, Knowledge, Release, Temporary, Trace,
};
use self::value::{Value, hash};
use self::variables::{Binding, Slot};
use super::files::{File, Routine, Spot};

/// A loop's body is run twice, so nested loops need a limit.
const MOST_STEPS: usize = 500_000;

/// The cell that stands for all memory which no variable holds.
const HEAP: usize = 0;

/// The code that is compared as one.
#[derive(Clone)]
pub(super) enum Unit {
    Function(Routine),
    TopLevel(Rc<File>, Code),
}

/// Whether the function ends with an expression.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Tail,
    Inside,
}

struct Frame {
    file: Rc<File>,
    assigned: BTreeSet<String>,
    is_inner: bool,
    /// Whether the plan inlines this call of the function.
    is_inlined: bool,
    /// Whether a `?` follows the call, so that a failure leaves the caller too.
    propagates: bool,
    /// The type that `Self` stands for.
    owner: String,
    failure: String,
}

struct Tracer<'a> {
    known: &'a Knowledge,
    family: Family,
    is_top_level: bool,
    frame: Frame,
    depth: usize,
    cells: Vec<Value>,
    slots: Vec<Slot>,
    names: Vec<(String, Binding)>,
    subjects: Vec<Value>,
    guards: Vec<Guard>,
    /// How often each call has been reached.
    reached: HashMap<u64, usize>,
    /// A rehearsal finds what a loop changes, and records nothing.
    is_rehearsal: bool,
    /// For each `try` around, the values that each cell has had where something could throw.
    watched: Vec<Vec<Vec<u64>>>,
    /// The same for the one that has just ended.
    interrupted: Vec<Vec<u64>>,
    /// Those whose statements have not ended.
    temporaries: Vec<Temporary>,
    constructs: usize,
    exits: usize,
    steps: usize,
    trace: Trace,
}

impl Unit {
    pub fn file(&self) -> &Rc<File> {
        match self {
            Self::Function(it) => &it.file,
            Self::TopLevel(file, _) => file,
        }
    }

    pub fn code(&self) -> Option<&Code> {
        match self {
            Self::Function(it) => it.function().body.as_ref(),
            Self::TopLevel(_, code) => Some(code),
        }
    }

    pub fn spot(&self) -> Spot {
        match self {
            Self::Function(it) => it.spot(),
            Self::TopLevel(file, code) => Spot::new(file, code.range),
        }
    }

    pub fn trace(&self, known: &Knowledge) -> Trace {
        let Some(code) = self.code() else { return Trace::default() };
        let mut tracer = Tracer {
            known,
            family: self.file().flow.family,
            is_top_level: matches!(self, Self::TopLevel(..)),
            frame: Frame::of(self.file(), code, false),
            depth: 0,
            cells: vec![Value::default()],
            slots: vec![Slot::default()],
            names: Vec::new(),
            subjects: Vec::new(),
            guards: Vec::new(),
            reached: HashMap::new(),
            is_rehearsal: false,
            watched: Vec::new(),
            interrupted: Vec::new(),
            temporaries: Vec::new(),
            constructs: 0,
            exits: 0,
            steps: 0,
            trace: Trace::default(),
        };
        match self {
            Self::Function(routine) => tracer.run_function(routine, code),
            Self::TopLevel(..) => {
                tracer.declare_assigned(code);
                tracer.eval(code, Position::Inside);
                let names: Vec<_> = tracer.names.iter().map(|it| it.0.clone()).collect();
                names.iter().for_each(|it| tracer.leave_behind(it, code.range));
            }
        }
        tracer.trace
    }
}

impl Frame {
    fn of(file: &Rc<File>, code: &Code, is_inner: bool) -> Self {
        let assigned = file.flow.assigned(code).into_iter().map(str::to_owned).collect();
        let (is_inlined, propagates, owner, failure) = Default::default();
        Self { file: file.clone(), assigned, is_inner, is_inlined, propagates, owner, failure }
    }

    fn enter(&mut self, function: &Function) {
        let owner = function.owner.rsplit("for ").next().and_then(|it| it.split(' ').next());
        (self.owner, self.failure) = (owner.unwrap_or_default().into(), function.failure.clone());
    }

    fn spell<'a>(&'a self, name: &'a str) -> &'a str {
        if name == "Self" && !self.owner.is_empty() { &self.owner } else { name }
    }
}

impl Tracer<'_> {
    fn run_function(&mut self, routine: &Routine, body: &Code) {
        let function = routine.function();
        self.frame.enter(function);
        let parameters = function.parameters.iter().flat_map(Pattern::variables);
        let all: Vec<_> = parameters.chain(&function.receiver).chain(&function.results).collect();
        all.iter().for_each(|it| self.declare_input(it, 0));
        self.declare_assigned(body);
        let mut recovers = false;
        routine.file.flow.visit(body, &mut |it| {
            recovers |= matches!(&it.op, Op::Call(it) if it.name == "recover");
        });
        self.watched.extend(recovers.then(|| vec![Vec::new(); self.cells.len()]));
        let result = self.moved(body, Position::Tail);
        self.drop_temporaries(0);
        // After a panic, Go's named results are what they were at that moment.
        for (cell, seen) in self.watched.pop().into_iter().flatten().enumerate().skip(1) {
            self.cells[cell].change(None, seen);
        }
        if function.has_result {
            let operands = vec![(result.digest(), self.spot(function.name_range))];
            self.record(Kind::Result, hash("result"), function.name_range, operands, 0);
        }
        for variable in all {
            let is_result = function.results.iter().any(|it| it.name == variable.name);
            if is_result
                || variables::is_lent(variable) && !self.frame.assigned.contains(&variable.name)
            {
                self.leave_behind(&variable.name, variable.range);
            }
        }
    }

    fn spot(&self, range: TextRange) -> Spot {
        Spot::new(&self.frame.file, range)
    }

    fn record(
        &mut self,
        kind: Kind,
        id: u64,
        at: TextRange,
        operands: Vec<(u64, Spot)>,
        inputs: u64,
    ) {
        if !matches!(kind, Kind::Result | Kind::Allocation | Kind::Access) {
            self.may_throw();
        }
        if !self.is_rehearsal {
            let (at, guards, exits) = (self.spot(at), self.guards.clone(), self.exits);
            self.trace.events.push(Event { kind, id, at, operands, guards, exits, inputs });
        }
    }

    /// An event that is known by the value that it gives.
    fn record_value(&mut self, kind: Kind, value: &Value, at: TextRange) {
        self.record(kind, value.digest(), at, Vec::new(), value.inputs);
    }

    fn count(&mut self, operation: &str) {
        if !self.is_rehearsal {
            *self.trace.operations.entry(operation.to_owned()).or_default() += 1;
        }
    }

    fn count_control(&mut self, label: &'static str) {
        if !self.is_rehearsal {
            *self.trace.control.entry(label).or_default() += 1;
        }
    }

    fn all(&mut self, parts: &[Code]) -> Vec<Value> {
        parts.iter().map(|it| self.moved(it, Position::Inside)).collect()
    }

    fn operands(&self, values: &[Value], parts: &[Code]) -> Vec<(u64, Spot)> {
        values.iter().zip(parts).map(|(value, it)| (value.digest(), self.spot(it.range))).collect()
    }

    fn eval(&mut self, code: &Code, position: Position) -> Value {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            self.trace.is_cut_short = true;
            return Value::default();
        }
        let parts = &code.parts[..];
        match &code.op {
            Op::Sequence => self.sequence(parts, position),
            Op::Block => self.scope(|this| this.sequence(parts, position)),
            Op::Statement => {
                self.sequence(parts, position);
                Value::default()
            }
            Op::Name(_) | Op::Member(_) | Op::Index | Op::Dereference | Op::Borrow { .. } => {
                let place = self.place(code);
                self.read(&place)
            }
            Op::Path(name) => self.global(name),
            Op::Literal(text) => {
                if text.starts_with(|it: char| it.is_ascii_digit()) && !self.is_rehearsal {
                    self.trace.inferred.push(self.spot(code.range));
                }
                let text = self.frame.spell(text);
                self.trace.leaves.insert(text.to_owned());
                Value::constant(text)
            }
            Op::Operator(label) if label == "global" || label == "nonlocal" => Value::default(),
            Op::Operator(label) | Op::Fallible(label) => {
                if label == "generator" {
                    self.capture(code);
                }
                let values = self.all(parts);
                let mut value = self.operate(label, values);
                if matches!(code.op, Op::Fallible(_)) {
                    self.record_value(Kind::Failure, &value, code.range);
                }
                // A struct's literal makes a value as a call does.
                value.maker = if label == "struct_expression" { value.base } else { 0 };
                value
            }
            Op::Allocate => {
                let made = self.sequence(parts, Position::Inside);
                self.allocate(made, code.range)
            }
            Op::Tuple(keys) => {
                let values = self.all(parts);
                let whole = Value::of(keys, &values);
                Value { items: keys.iter().cloned().zip(values).collect(), ..whole }
            }
            Op::Call(callee) => self.call(code, callee, position, false),
            Op::Let(pattern) => self.declare(pattern, parts.first()),
            Op::Assign(operator) => {
                let value = self.assign(code, operator.as_deref());
                // Go's is a statement, and must not pass for the function's result.
                if self.family == Family::Go { Value::default() } else { value }
            }
            Op::Branch(label @ ("&&" | "||")) => self.lazy(label, parts, position),
            Op::Branch(label) => self.branch(label, parts, position),
            Op::Loop => {
                self.count_control("loop");
                let subject = self.moved(&parts[0], Position::Inside);
                let guard = self.guard(GuardKind::Loop, subject.digest(), 0);
                self.subjects.push(subject);
                let value = self.repeat(guard, &|this| this.eval(&parts[1], Position::Inside));
                self.subjects.pop();
                value
            }
            Op::Subject => self.subjects.last().cloned().unwrap_or_default(),
            Op::Function(index) => {
                let (value, file) = (self.closure(*index), self.frame.file.clone());
                let Function { name, is_nested, .. } = &file.flow.functions[*index];
                let is_a_variable = *is_nested && !name.is_empty() && !self.family.has_ownership();
                if is_a_variable && !self.known.own_functions.contains_key(name) {
                    self.new_variable(name, value.clone());
                }
                value
            }
            Op::Exit(exit) => self.exit(code, *exit, position),
        }
    }

    fn allocate(&mut self, made: Value, at: TextRange) -> Value {
        let repeats = self.guards.iter().filter(|it| it.kind != GuardKind::Branch).count();
        let value = Value { base: hash((made.base, repeats)), ..made };
        self.record_value(Kind::Allocation, &value, at);
        value
    }

    fn operate(&mut self, label: &str, mut values: Vec<Value>) -> Value {
        let opposites = [("!=", "=="), ("!==", "==="), ("is not", "is"), ("not in", "in")];
        if let Some((_, opposite)) = opposites.iter().find(|it| it.0 == label) {
            let value = self.operate(opposite, values);
            return self.operate("!", vec![value]);
        }
        let label = if label == "not" { "!" } else { label };
        self.count(label);
        // Elsewhere `!!a` makes a boolean of anything.
        if let ("!", [Value { terms: ("!", terms), .. }]) = (label, &values[..])
            && let [(base, inputs)] = terms[..]
            && matches!(self.family, Family::Rust | Family::Go)
        {
            return Value { base, inputs, ..Value::default() };
        }
        if matches!(label, "==" | "===" | "*" | "&" | "|" | "^") {
            values.sort_by_key(Value::digest);
        }
        let mut value = Value::of(label, &values);
        if let ("!", [operand]) = (label, &values[..]) {
            value.terms = ("!", vec![(operand.digest(), operand.inputs)]);
        }
        value
    }

    fn sequence(&mut self, parts: &[Code], position: Position) -> Value {
        let is_empty = |it: &Code| matches!(it.op, Op::Sequence) && it.parts.is_empty();
        // A function may be declared below the `return` that calls it.
        let is_hoisted = |it: &Code| match it.op {
            Op::Function(index) => !self.frame.file.flow.functions[index].name.is_empty(),
            _ => false,
        };
        let last = parts.iter().rposition(|it| !is_empty(it) && !is_hoisted(it));
        let mut value = Value::default();
        for (index, part) in parts.iter().enumerate() {
            if let Some(whole) = self.with_the_rest(part, &parts[index + 1..], position) {
                return self.eval(&whole, position);
            }
            let outer = self.temporaries.len();
            if Some(index) != last {
                self.eval(part, Position::Inside);
            } else if matches!(part.op, Op::Let(_)) {
                self.eval(part, position);
            } else {
                value = self.moved(part, position);
            }
            if Some(index) != last || matches!(part.op, Op::Let(_) | Op::Statement) {
                self.drop_temporaries(outer);
            }
        }
        value
    }

    fn exit(&mut self, code: &Code, exit: Exit, position: Position) -> Value {
        let inside = if exit == Exit::Return && (position == Position::Tail || !self.frame.is_inner)
        {
            Position::Tail
        } else {
            Position::Inside
        };
        let values: Vec<_> = match code
            .parts
            .first()
            .filter(|_| exit == Exit::Try)
            .and_then(|it| self.propagated(it))
        {
            Some((value, true)) => return value,
            Some((value, false)) => vec![value],
            None => code.parts.iter().map(|it| self.moved(it, inside)).collect(),
        };
        let awaits_a_body =
            exit == Exit::Await && code.parts.first().is_some_and(|it| self.is_expanded(it));
        if exit == Exit::Return && position == Position::Tail || awaits_a_body {
            let is_inner = exit == Exit::Return && self.frame.is_inner && !self.is_rehearsal;
            self.trace.inner_results += usize::from(is_inner);
            return values.into_iter().next().unwrap_or_default();
        }
        self.count_control(exit.keyword());
        let is_a_failure = |it: &Code| match &it.op {
            Op::Call(callee) => callee.name == "Err",
            op => matches!(op, Op::Name(name) if name == "None"),
        };
        let fails = exit == Exit::Try || code.parts.first().is_some_and(is_a_failure);
        // Go's `recover` works only in the deferred function itself.
        let is_recovery = exit == Exit::Defer && code.parts.is_empty();
        let is_inner = (self.frame.is_inner || is_recovery && self.depth > 0)
            && exit.belongs_to_a_function()
            && !(self.frame.propagates && fails);
        let operands = self.operands(&values, &code.parts);
        self.record(Kind::Exit { exit, is_inner }, hash(exit), code.range, operands, 0);
        self.exits += usize::from(
            !self.is_rehearsal && !matches!(exit, Exit::Await | Exit::Yield | Exit::Defer),
        );
        let mut value = Value::of(exit, &values);
        value.maker = values.first().map_or(0, |it| it.maker);
        match exit {
            Exit::Await | Exit::Yield => self.cells[HEAP] = Value::constant(value.base),
            Exit::Try => {}
            _ => value = Value::default(),
        }
        value
    }
}
