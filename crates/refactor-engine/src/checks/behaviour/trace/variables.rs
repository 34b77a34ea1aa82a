//! Variables, and the places that are reached through them.

use refactor_syntax::flow::{Code, Family, Holds, Op, Pattern, Variable};
use refactor_text::TextRange;

use super::value::{Value, hash};
use super::{Frame, GuardKind, HEAP, Kind, Position, Release, Temporary, Tracer};
use crate::checks::behaviour::files::Spot;

/// How many bodies deep calls and top-level variables are followed.
pub(super) const MOST_DEPTH: usize = 4;

/// What is known of a cell besides its value.
#[derive(Clone, Default)]
pub(super) struct Slot {
    /// Whether any call may change it, through a closure or a pointer.
    pub has_escaped: bool,
    /// Its value when a closure first named it.
    pub captured: Option<u64>,
    is_read: bool,
    /// The variable and its written type, until the value is moved away.
    owner: Option<(Spot, Option<Spot>)>,
}

#[derive(Clone)]
pub(super) struct Binding {
    place: Place,
    /// Whether the cell ends with the name.
    is_owner: bool,
}

#[derive(Clone)]
pub(super) struct Place {
    root: Root,
    steps: Vec<Step>,
    /// Whether this is a pointer to the place, and may change it.
    borrow: Option<bool>,
}

#[derive(Clone)]
enum Root {
    Cell(usize),
    Global(String),
    Temporary(Value),
}

#[derive(Clone)]
enum Step {
    Member(String),
    Index(Value),
    Dereference,
}

impl Place {
    fn at(root: Root) -> Self {
        Self { root, steps: Vec::new(), borrow: None }
    }

    pub fn temporary(value: Value) -> Self {
        Self::at(Root::Temporary(value))
    }

    pub fn unborrowed(self) -> Self {
        Self { borrow: None, ..self }
    }

    pub fn is_borrowed(&self) -> bool {
        self.borrow.is_some()
    }

    fn first_field(&self) -> Option<u64> {
        match self.steps.iter().find(|it| !matches!(it, Step::Dereference))? {
            Step::Member(name) => Some(hash(name)),
            _ => None,
        }
    }
}

/// Whether the caller sees what is done to a parameter.
pub(super) fn is_lent(variable: &Variable) -> bool {
    matches!(variable.holds, Holds::Pointer | Holds::Reference)
}

impl Tracer<'_> {
    fn look_up(&self, name: &str) -> Option<&Binding> {
        self.names.iter().rev().find(|it| it.0 == name).map(|it| &it.1)
    }

    pub fn is_variable(&self, name: &str) -> bool {
        self.look_up(name).is_some()
    }

    /// Whether it is the name of a module, and cannot be an imported object's.
    pub fn is_a_module(&self, code: &Code) -> bool {
        let Op::Name(name) = &code.op else { return false };
        let mut imports = self.frame.file.flow.imports.iter();
        !self.is_variable(name) && imports.any(|it| it.binds_modules && it.names.contains(name))
    }

    pub fn new_variable(&mut self, name: &str, value: Value) -> usize {
        let has_escaped = self.is_top_level
            && self.guards.is_empty()
            && self.depth == 0
            && self.frame.file.assigned.contains(name);
        self.cells.push(value);
        self.slots.push(Slot { has_escaped, ..Slot::default() });
        let cell = self.cells.len() - 1;
        self.names
            .push((name.into(), Binding { place: Place::at(Root::Cell(cell)), is_owner: true }));
        cell
    }

    /// `level` tells a closure's parameter from its function's of the same name.
    pub fn declare_input(&mut self, variable: &Variable, level: usize) {
        let value = Value::input((self.known.spell(&variable.name), level));
        self.new_variable(
            &variable.name,
            Value { is_pointer: variable.holds == Holds::Pointer, ..value },
        );
    }

    /// In Python an assignment declares its variable for the whole function.
    pub fn locals(&self, body: &Code) -> Vec<String> {
        let flow = &self.frame.file.flow;
        let mut names =
            if self.family == Family::Python { flow.assigned(body) } else { return Vec::new() };
        flow.visit(body, &mut |code| {
            if matches!(&code.op, Op::Operator(it) if it == "global" || it == "nonlocal") {
                names.retain(|name| {
                    !code.parts.iter().any(|it| matches!(&it.op, Op::Name(it) if it == name))
                });
            }
        });
        names.into_iter().map(str::to_owned).collect()
    }

    pub fn declare_assigned(&mut self, body: &Code) {
        for name in self.locals(body) {
            if !self.is_variable(&name) {
                self.new_variable(&name, Value::default());
            }
        }
    }

    pub fn leave_behind(&mut self, name: &str, range: TextRange) {
        let Some(Binding { place, .. }) = self.look_up(name).cloned() else { return };
        let operands = vec![(self.peek(&place).digest(), self.spot(range))];
        self.record(Kind::Result, hash(("variable", self.known.spell(name))), range, operands, 0);
    }

    pub fn scope(&mut self, run: impl FnOnce(&mut Self) -> Value) -> Value {
        let outer = self.names.len();
        let value = run(self);
        for (_, Binding { place, is_owner }) in self.names.split_off(outer).into_iter().rev() {
            if let (Root::Cell(cell), true) = (place.root, is_owner && !self.is_rehearsal)
                && let Some((variable, written_type)) = self.slots[cell].owner.take()
            {
                let (maker, is_read) = (self.cells[cell].maker, self.slots[cell].is_read);
                let position = self.trace.events.len();
                self.trace.drops.push(Release { maker, variable, written_type, is_read, position });
            }
        }
        value
    }

    /// The value of `code`, which is taken from its variable if it is one.
    pub fn moved(&mut self, code: &Code, position: Position) -> Value {
        if let Op::Name(_) = code.op {
            let place = self.place(code);
            return self.take(&place, code.range);
        }
        self.eval(code, position)
    }

    pub fn take(&mut self, place: &Place, range: TextRange) -> Value {
        if let (Root::Cell(cell), [], None) = (&place.root, &place.steps[..], place.borrow)
            && self.family.has_ownership()
            && self.slots[*cell].owner.take().is_some()
            && !self.is_rehearsal
        {
            let (maker, variable) = (self.cells[*cell].maker, self.spot(range));
            let position = Release::MOVED;
            self.trace.drops.push(Release {
                maker,
                variable,
                written_type: None,
                is_read: true,
                position,
            });
        }
        self.read(place)
    }

    pub fn place(&mut self, code: &Code) -> Place {
        let Some(first) = code.parts.first() else {
            let Op::Name(name) = &code.op else {
                return Place::temporary(self.eval(code, Position::Inside));
            };
            return match self.look_up(name) {
                Some(binding) => binding.place.clone(),
                None if self.known.own_variables.contains_key(name) => {
                    Place::temporary(self.global(name))
                }
                None => Place::at(Root::Global(name.clone())),
            };
        };
        if !matches!(code.op, Op::Member(_) | Op::Index | Op::Dereference | Op::Borrow { .. }) {
            return Place::temporary(self.eval(code, Position::Inside));
        }
        if let Op::Member(name) = &code.op {
            // A constant that is inlined may be reached through its module or its class.
            let is_a_path = matches!(&first.op, Op::Name(name) if !self.is_variable(name));
            if is_a_path
                && self.known.own_variables.contains_key(name)
                && self.frame.file.flow.is_module(first)
            {
                return Place::temporary(self.global(name));
            }
            if self.family == Family::Go && self.is_a_module(first) {
                return Place::at(Root::Global(name.clone()));
            }
        }
        let mut place = self.place(first);
        self.note_temporary(first, &place);
        let was_borrowed = place.borrow.take().is_some();
        match &code.op {
            Op::Borrow { is_mutable } => place.borrow = Some(*is_mutable),
            Op::Dereference if was_borrowed => {}
            Op::Dereference => place.steps.push(Step::Dereference),
            Op::Member(name) => {
                self.count(&format!(".{}", self.known.spell(name)));
                place.steps.push(Step::Member(self.known.spell(name)));
            }
            _ => {
                let indices = self.all(&code.parts[1..]);
                place.steps.push(Step::Index(self.operate("[]", indices)));
            }
        }
        let kind = match (&code.op, self.family.has_ownership()) {
            (Op::Index, _) => Some(Kind::Failure),
            (Op::Member(_) | Op::Dereference, false) if !was_borrowed => Some(Kind::Access),
            _ => None,
        };
        if let Some(kind) = kind {
            let value = self.peek(&place);
            self.record_value(kind, &value, code.range);
        }
        place
    }

    pub fn global(&mut self, name: &str) -> Value {
        let own = self.known.own_variables.get(name).filter(|_| self.depth < MOST_DEPTH);
        if let Some((file, code)) = own {
            let outer = std::mem::replace(&mut self.frame, Frame::of(file, code, true));
            let (names, heap) =
                (std::mem::take(&mut self.names), std::mem::take(&mut self.cells[HEAP]));
            let guard = self.guard(GuardKind::Load, 0, 0);
            self.depth += 1;
            let value = self.under(guard, |this| this.eval(code, Position::Inside));
            self.depth -= 1;
            (self.frame, self.names, self.cells[HEAP]) = (outer, names, heap);
            return value;
        }
        let (file, old) = (&self.frame.file, self.known.spell(self.frame.spell(name)));
        let may_change = file.assigned.contains(name)
            || self.family.shares_variables()
                && !file.flow.constants.contains(name)
                && !self.known.constants.contains(name);
        let value = Value::input((&old, may_change.then(|| self.cells[HEAP].digest())));
        self.trace.leaves.insert(old);
        value
    }

    pub fn read(&mut self, place: &Place) -> Value {
        if let Root::Cell(cell) = place.root {
            self.slots[cell].is_read = true;
        }
        self.peek(place)
    }

    fn peek(&mut self, place: &Place) -> Value {
        let heap = self.cells[HEAP].digest();
        let mut value = match &place.root {
            Root::Cell(cell) if self.slots[*cell].has_escaped && place.borrow.is_none() => {
                Value::of(heap, &self.cells[*cell..=*cell])
            }
            Root::Cell(cell) => self.cells[*cell].clone(),
            Root::Global(name) => self.global(name),
            Root::Temporary(value) => value.clone(),
        };
        for step in &place.steps {
            value = match step {
                Step::Member(name) => value.field(hash(name)),
                Step::Index(index) => Value::of("[]", &[value, index.clone()]),
                Step::Dereference => Value { is_pointer: false, maker: 0, ..value },
            };
            if !self.family.has_ownership()
                && !matches!(step, Step::Dereference if place.steps.len() > 1)
            {
                value.change(None, heap);
            }
        }
        value.is_pointer = place.borrow.unwrap_or(value.is_pointer);
        value
    }

    /// Notes that something in the place has changed.
    pub fn change(&mut self, place: &Place, how: u64) {
        let is_behind_a_pointer =
            place.steps.iter().skip(1).any(|it| !matches!(it, Step::Member(_)));
        let is_in_the_cell =
            self.family.has_ownership() || self.family.copies_objects() && !is_behind_a_pointer;
        if let (Root::Cell(cell), true) = (&place.root, is_in_the_cell) {
            self.cells[*cell].change(place.first_field(), how);
        }
    }

    /// A call has got a pointer to the place, and may keep it.
    pub fn lend(&mut self, place: &Place, call: u64) {
        self.change(place, call);
        if let (Root::Cell(cell), [], true) = (&place.root, &place.steps[..], place.is_borrowed()) {
            self.slots[*cell].has_escaped |= !self.family.has_ownership();
        }
    }

    pub fn assign(&mut self, code: &Code, operator: Option<&str>) -> Value {
        let [target, source] = &code.parts[..] else { return Value::default() };
        let Some(operator) = operator else {
            let value = self.moved(source, Position::Inside);
            self.store(target, value.clone(), code.range);
            return if self.family.has_ownership() { Value::default() } else { value };
        };
        let place = self.place(target);
        let early = (!self.family.has_ownership()).then(|| self.read(&place));
        let operand = self.moved(source, Position::Inside);
        let old = early.unwrap_or_else(|| self.read(&place));
        let value = self.operate(operator, vec![old, operand]);
        self.write(&place, target, value.clone(), code.range);
        if self.family.has_ownership() { Value::default() } else { value }
    }

    fn store(&mut self, target: &Code, value: Value, at: TextRange) {
        match &target.op {
            Op::Allocate => target.parts.iter().for_each(|it| self.store(it, value.clone(), at)),
            Op::Tuple(keys) => {
                keys.iter()
                    .zip(&target.parts)
                    .for_each(|(key, it)| self.store(it, item(&value, key), at));
            }
            Op::Name(name) if name == "_" => {}
            _ => {
                let place = self.place(target);
                self.write(&place, target, value, at);
            }
        }
    }

    fn write(&mut self, place: &Place, target: &Code, value: Value, at: TextRange) {
        if let (Root::Cell(cell), []) = (&place.root, &place.steps[..]) {
            self.cells[*cell] = value;
            return;
        }
        let mut written = vec![value];
        written.extend(
            place
                .steps
                .iter()
                .filter_map(|it| if let Step::Index(it) = it { Some(it.clone()) } else { None }),
        );
        let name = match (place.steps.last(), &place.root) {
            (Some(Step::Member(name)), _) | (None, Root::Global(name)) => self.known.spell(name),
            _ => String::new(),
        };
        let how = Value::of(&name, &written).digest();
        // Elsewhere than in a cell, the object is known by its value.
        if let Some((_, steps)) = place.steps.split_last().filter(|_| !self.family.copies_objects())
        {
            written.push(self.peek(&Place { steps: steps.to_vec(), ..place.clone() }));
        }
        let operands = written.iter().map(|it| (it.digest(), self.spot(target.range))).collect();
        self.record(Kind::Store, hash(("store", name)), at, operands, 0);
        self.change(place, how);
        self.cells[HEAP].change(None, how);
    }

    pub fn declare(&mut self, pattern: &Pattern, source: Option<&Code>) -> Value {
        let Some(source) = source else {
            pattern.variables().into_iter().for_each(|it| self.own(it, Value::default()));
            return Value::default();
        };
        let place = self.place(source);
        if let Pattern::Variable(variable) = pattern
            && variable.written_type.is_none()
            && !self.is_rehearsal
        {
            let spot = self.spot(variable.range);
            let is_a_part = !place.steps.is_empty() && !place.is_borrowed();
            self.trace.copies.extend(is_a_part.then(|| spot.clone()));
            self.trace.inferred.extend((self.depth == 0).then_some(spot));
        }
        let value = self.read(&place);
        let test = Value::of(
            if let Pattern::Other(text, _) = pattern { &**text } else { "" },
            std::slice::from_ref(&value),
        );
        self.bind(pattern, &place, value, source.range);
        test
    }

    /// Gives a pattern what stands at `place`, whose value is `value`.
    pub fn bind(&mut self, pattern: &Pattern, place: &Place, value: Value, range: TextRange) {
        match pattern {
            Pattern::Variable(variable) if self.is_alias(variable, place, &value) => {
                let borrow = place.borrow.filter(|_| variable.holds != Holds::Reference);
                let binding = Binding { place: Place { borrow, ..place.clone() }, is_owner: false };
                self.names.push((variable.name.clone(), binding));
            }
            Pattern::Other(_, variables) if variables.is_empty() => {}
            _ => {
                self.take(place, range);
                self.bind_value(pattern, value);
            }
        }
    }

    /// Whether what is done through the variable is done to the place.
    fn is_alias(&self, variable: &Variable, place: &Place, value: &Value) -> bool {
        let is_a_known_pointer =
            self.known.pointers.contains(&self.spot(variable.range).location());
        let is_pointer = || {
            place.is_borrowed()
                || is_a_known_pointer
                || place.steps.is_empty() && (value.is_pointer || variable.holds != Holds::Value)
                || variable.holds != Holds::Value && self.depth > 0
        };
        // Without ownership, the pointer's own variable may be assigned to while this one lives.
        let is_stable = || {
            self.family.has_ownership()
                || place.is_borrowed()
                || is_a_known_pointer
                || self.depth > 0 && place.steps.is_empty()
        };
        matches!(place.root, Root::Cell(_))
            && (variable.holds == Holds::Reference
                || is_pointer() && is_stable() && !self.frame.assigned.contains(&variable.name))
    }

    pub fn bind_value(&mut self, pattern: &Pattern, value: Value) {
        match pattern {
            Pattern::Variable(variable) => self.own(variable, value),
            Pattern::Tuple(parts) => {
                parts.iter().for_each(|(key, it)| self.bind_value(it, item(&value, key)))
            }
            Pattern::Other(text, variables) => {
                for (index, variable) in variables.iter().enumerate() {
                    let part = Value::of((text, index), std::slice::from_ref(&value));
                    self.own(variable, Value { maker: value.maker, ..part });
                }
            }
        }
    }

    fn own(&mut self, variable: &Variable, value: Value) {
        let is_owner =
            value.maker != 0 && self.family.has_destructors() && variable.holds == Holds::Value;
        let cell = self.new_variable(&variable.name, value);
        self.slots[cell].owner = is_owner
            .then(|| (self.spot(variable.range), variable.written_type.map(|it| self.spot(it))));
    }

    /// Notes that a closure can see the variables that `body` names.
    pub fn capture(&mut self, body: &Code) {
        let file = self.frame.file.clone();
        file.flow.visit(body, &mut |code| {
            if let Op::Name(name) = &code.op
                && let Some(Root::Cell(cell)) = self.look_up(name).map(|it| it.place.root.clone())
            {
                self.slots[cell].captured.get_or_insert(self.cells[cell].digest());
            }
        });
    }

    /// What has become of the variables that closures see, since any call may run one.
    pub fn seen_by_closures(&self) -> u64 {
        let all = self.slots.iter().zip(&self.cells);
        let changed = all.filter_map(|(slot, value)| {
            Some(value.digest()).filter(|now| slot.captured.is_some_and(|it| it != *now))
        });
        hash(changed.collect::<std::collections::BTreeSet<_>>())
    }

    /// `code`, whose value is at `place`, is borrowed for a member or a method.
    pub fn note_temporary(&mut self, code: &Code, place: &Place) {
        if let (Op::Call(callee), Root::Temporary(value)) = (&code.op, &place.root)
            && self.family.has_ownership()
            && !self.is_rehearsal
        {
            let (at, now) = (self.spot(callee.range), self.trace.events.len());
            self.temporaries.push(Temporary { maker: value.maker, at, events: now..now });
        }
    }

    /// Ends all but the first `outer`.
    pub fn drop_temporaries(&mut self, outer: usize) {
        for mut temporary in self.temporaries.drain(outer.min(self.temporaries.len())..) {
            temporary.events.end = self.trace.events.len();
            self.trace.temporaries.push(temporary);
        }
    }

    /// The cells of the variables that the function assigns to.
    pub fn assigned_cells(&self) -> Vec<usize> {
        let assigned = self.names.iter().filter(|it| self.frame.assigned.contains(&it.0));
        assigned
            .filter_map(|it| if let Root::Cell(cell) = it.1.place.root { Some(cell) } else { None })
            .collect()
    }
}

fn item(tuple: &Value, key: &str) -> Value {
    match tuple.items.iter().find(|it| it.0 == key) {
        Some((_, value)) => value.clone(),
        None => Value { maker: tuple.maker, ..Value::of(key, std::slice::from_ref(tuple)) },
    }
}
