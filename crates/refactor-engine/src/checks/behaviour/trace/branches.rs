//! Branches, loops, and what a handler of exceptions sees.

use refactor_syntax::flow::{Code, Exit, Op, Pattern};

use super::events::Guard;
use super::value::{Value, hash};
use super::{GuardKind, HEAP, Kind, Position, Tracer};

impl Tracer<'_> {
    pub fn guard(&mut self, kind: GuardKind, test: u64, inputs: u64) -> Guard {
        self.constructs += 1;
        Guard { kind, test, inputs, construct: self.constructs, catches: false }
    }

    pub fn under(&mut self, guard: Guard, run: impl FnOnce(&mut Self) -> Value) -> Value {
        self.guards.push(guard);
        let value = run(self);
        self.guards.pop();
        value
    }

    pub fn branch(&mut self, label: &'static str, parts: &[Code], position: Position) -> Value {
        self.count_control(label);
        let outer = self.temporaries.len();
        let subject = self.moved(&parts[0], Position::Inside);
        if matches!(label, "if" | "while") && !matches!(parts[0].op, Op::Let(_)) {
            self.drop_temporaries(outer);
        }
        // `if !a { b } else { c }` is `if a { c } else { b }`.
        let test = if label == "if" { subject.terms_of("!")[0].0 } else { subject.digest() };
        let is_negated = test != subject.digest();
        let guard = self.guard(GuardKind::Branch, hash((label, test)), subject.inputs);
        // Even a loop that does nothing else must end when it did.
        if label == "while" {
            let operands = vec![(subject.digest(), self.spot(parts[0].range))];
            self.record(Kind::Result, hash(label), parts[0].range, operands, 0);
        }
        self.subjects.push(subject);
        // A `return` in a `try` is followed by its `finally`.
        let position =
            if matches!(label, "try" | "catch" | "apart") { Position::Inside } else { position };
        let (start, mut ends, mut values) = (self.cells.clone(), Vec::new(), Vec::new());
        for (index, arm) in parts[1..].iter().enumerate() {
            self.cells[..start.len()].clone_from_slice(&start);
            let head = arm.parts.first().map(|it| &it.op);
            let pattern =
                if let Some(Op::Let(Pattern::Other(text, _))) = head.filter(|_| label == "match") {
                    &**text
                } else {
                    ""
                };
            if label == "match" && !self.is_rehearsal {
                let takes_all = matches!(head, Some(Op::Let(Pattern::Variable(it))) if !it.name.starts_with(char::is_uppercase));
                self.trace.arms.push((self.spot(arm.range), takes_all));
            }
            let own = Guard {
                test: hash((guard.test, index ^ usize::from(is_negated), pattern)),
                catches: label == "try",
                ..guard
            };
            let label = if index == 0 { label } else { "" };
            values.push(self.under(own, |this| this.arm(label, arm, position)));
            ends.push(self.cells[..start.len()].to_vec());
        }
        self.steps += start.len() / 8;
        self.subjects.pop();
        if is_negated {
            ends.reverse();
            values.reverse();
        }
        for cell in (0..start.len()).filter(|_| !ends.is_empty()) {
            self.cells[cell] =
                Value::merge(guard.test, &ends.iter().map(|it| &it[cell]).collect::<Vec<_>>());
        }
        let mut value = Value::merge(guard.test, &values.iter().collect::<Vec<_>>());
        value.inputs |= guard.inputs;
        value
    }

    /// Runs `body` as if it may have run any number of times before.
    pub fn repeat(&mut self, guard: Guard, body: &dyn Fn(&mut Self) -> Value) -> Value {
        let mut start = self.cells.clone();
        let (slots, was_rehearsal) =
            (self.slots.clone(), std::mem::replace(&mut self.is_rehearsal, true));
        self.under(guard, |this| this.scope(body));
        self.is_rehearsal = was_rehearsal;
        let join = |start: &mut Vec<Value>, ends: &[Value]| {
            start
                .iter_mut()
                .zip(ends)
                .for_each(|(it, end)| *it = Value::merge(guard.test, &[it, end]));
        };
        join(&mut start, &self.cells);
        (self.cells, self.slots) = (start.clone(), slots);
        let value = self.under(guard, |this| this.scope(body));
        join(&mut start, &self.cells);
        self.cells[..start.len()].clone_from_slice(&start);
        value
    }

    /// `a && (b && c)` runs as `a && b && c` does.
    pub fn lazy(&mut self, label: &'static str, parts: &[Code], position: Position) -> Value {
        self.count_control(label);
        let mut terms = self.moved(&parts[0], Position::Inside).terms_of(label);
        let (outer, start) = (self.guards.len(), self.cells.clone());
        for (test, inputs) in &terms {
            let guard = self.guard(GuardKind::Branch, hash((label, test)), *inputs);
            self.guards.push(guard);
        }
        let (choice, last) = (hash((label, &terms)), self.moved(&parts[1], position));
        self.guards.truncate(outer);
        self.steps += start.len() / 8;
        // What changes the heap is an event, and is compared with its guards.
        for (cell, old) in start.iter().enumerate().filter(|it| it.0 != HEAP) {
            self.cells[cell] = Value::merge(choice, &[&self.cells[cell], old]);
        }
        terms.extend(last.terms_of(label));
        let inputs = terms.iter().fold(0, |all, it| all | it.1);
        Value { inputs, terms: (label, terms.clone()), ..Value::constant((label, terms)) }
    }

    /// In an inlined body, `if c { return a } rest` is `if c { a } else { rest }`.
    pub fn with_the_rest(&self, first: &Code, rest: &[Code], position: Position) -> Option<Code> {
        let frame = &self.frame;
        let applies = frame.is_inlined && frame.is_inner && !frame.propagates;
        if !applies || position != Position::Tail || rest.is_empty() {
            return None;
        }
        let mut whole = first.clone();
        let mut open = &mut whole;
        while !matches!(open.op, Op::Sequence) || !open.parts.is_empty() {
            open = match (&open.op, &open.parts[..]) {
                (Op::Branch("if"), [_, then, _])
                    if matches!(then.last().op, Op::Exit(Exit::Return)) =>
                {
                    &mut open.parts[2]
                }
                (Op::Block | Op::Sequence, [.., last])
                    if matches!(last.last().op, Op::Branch("if")) =>
                {
                    open.parts.last_mut()?
                }
                _ => return None,
            };
        }
        open.parts = rest.to_vec();
        matches!(first.last().op, Op::Branch("if")).then_some(whole)
    }

    /// Notes what the variables hold, for the handlers around.
    pub fn may_throw(&mut self) {
        for (cell, seen) in self.watched.iter_mut().flat_map(|it| it.iter_mut().enumerate()) {
            let now = self.cells[cell].digest();
            seen.extend((seen.last() != Some(&now)).then_some(now));
            self.steps += usize::from(cell % 8 == 0);
        }
    }

    /// A handler sees the variables as they were wherever its `try` was cut short.
    fn arm(&mut self, label: &str, arm: &Code, position: Position) -> Value {
        if label == "try" {
            self.watched.push(vec![Vec::new(); self.cells.len()]);
            let value = self.moved(arm, position);
            self.interrupted = self.watched.pop().unwrap_or_default();
            return value;
        }
        if label != "catch" {
            return self.moved(arm, position);
        }
        let (start, interrupted) = (self.cells.clone(), self.interrupted.clone());
        for (cell, seen) in interrupted.iter().enumerate().take(start.len()).skip(1) {
            if seen.iter().any(|it| *it != start[cell].digest()) {
                self.cells[cell].change(None, seen);
            }
        }
        let value = self.moved(arm, position);
        let last = if matches!(arm.op, Op::Operator(_)) { arm.parts.last() } else { Some(arm) };
        if last.is_some_and(|it| matches!(it.last().op, Op::Exit(Exit::Return | Exit::Throw))) {
            self.cells[1..start.len()].clone_from_slice(&start[1..]);
        }
        self.interrupted = interrupted;
        value
    }
}
