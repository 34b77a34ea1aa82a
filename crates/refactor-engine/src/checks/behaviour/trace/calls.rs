//! Calls and closures.

use refactor_syntax::flow::{CallForm, Callee, Code, Exit, Family, Function, Op, Pattern};

use super::value::{Value, hash};
use super::variables::{MOST_DEPTH, Place};
use super::{CallSite, Frame, GuardKind, HEAP, Kind, Position, Tracer};
use crate::checks::behaviour::files::Routine;
use crate::semantics::{CallEffect, Effect};

impl Tracer<'_> {
    /// The function whose body is traced in place of the call.
    fn expansion(&self, code: &Code) -> Option<Routine> {
        let Op::Call(callee) = &code.op else { return None };
        let inlined = self.known.inlined.get(&self.spot(callee.range).location());
        let routine =
            inlined.filter(|_| self.depth == 0).or(self.known.own_functions.get(&callee.name))?;
        let fits = callee.is_positional && self.places(routine.function(), code, callee).is_some();
        (fits && routine.function().body.is_some() && self.depth < MOST_DEPTH)
            .then(|| routine.clone())
    }

    /// For the receiver and each parameter, the index of the call's part that it gets, if any.
    fn places(
        &self,
        function: &Function,
        code: &Code,
        callee: &Callee,
    ) -> Option<Vec<Option<usize>>> {
        let (given, wanted) = (code.parts.len() - 1, function.parameters.len());
        let is_unbound =
            callee.form == CallForm::Function || self.family == Family::Python && given > wanted;
        let name = |it: &Pattern| {
            if let Pattern::Variable(it) = it { it.name.clone() } else { String::new() }
        };
        let mut names: Vec<_> = function.receiver.iter().map(|it| it.name.clone()).collect();
        names.extend(function.parameters.iter().map(name));
        let mut places = vec![None; names.len()];
        if function.receiver.is_some() && !is_unbound {
            places[0] = Some(0);
        }
        for index in 1..=given {
            let place = match callee.keywords.get(index - 1).and_then(Option::as_ref) {
                Some(keyword) => names.iter().position(|it| it == keyword),
                None => places.iter().position(Option::is_none),
            };
            places[place?] = Some(index);
        }
        let has_default = |name: &String| function.defaults.iter().any(|it| it.0 == *name);
        places
            .iter()
            .zip(&names)
            .all(|(place, name)| place.is_some() || has_default(name))
            .then_some(places)
    }

    /// The value of a call that is traced through its body and followed by `?`, and whether that
    /// body ends with the `Ok` which the `?` undoes.
    pub fn propagated(&mut self, code: &Code) -> Option<(Value, bool)> {
        let code =
            if matches!(code.op, Op::Exit(Exit::Await)) { code.parts.first()? } else { code };
        let (Op::Call(callee), routine) = (&code.op, self.expansion(code)?) else { return None };
        let succeeds = routine.function().body.as_ref().and_then(success).is_some();
        Some((self.call(code, callee, Position::Inside, true), succeeds))
    }

    pub fn is_expanded(&self, code: &Code) -> bool {
        self.expansion(code).is_some()
    }

    pub fn call(
        &mut self,
        code: &Code,
        callee: &Callee,
        position: Position,
        propagates: bool,
    ) -> Value {
        let expansion = self.expansion(code);
        let is_plain = match &code.parts[0].op {
            // A module or a class only says where the function is.
            _ if callee.form == CallForm::Method => {
                let is_a_path = matches!(&code.parts[0].op, Op::Name(name) if !self.is_variable(name) && name != "this");
                let takes_none = |it: &Routine| {
                    let is_passed = self
                        .places(it.function(), code, callee)
                        .is_some_and(|it| it.contains(&Some(0)));
                    !is_passed && (self.family != Family::Script || it.function().owner.is_empty())
                };
                is_a_path
                    && (expansion.as_ref().is_some_and(takes_none)
                        || self.is_a_module(&code.parts[0]))
            }
            Op::Name(name) => expansion.is_some() || !self.is_variable(name),
            op => matches!(op, Op::Path(_) | Op::Literal(_) | Op::Sequence),
        };
        let parts = &code.parts[usize::from(is_plain)..];
        let mut given = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let mut place = self.place(part);
            if index == 0 && !is_plain {
                self.note_temporary(part, &place);
            }
            // Go's `(&b).f()` is `b.f()`.
            if index == 0 && !is_plain && self.family == Family::Go && expansion.is_none() {
                place = place.unborrowed();
            }
            let is_kept =
                index == 0 && !is_plain || callee.form == CallForm::Macro || expansion.is_some();
            let value = if is_kept { self.read(&place) } else { self.take(&place, part.range) };
            given.push((place, value));
        }
        // A method that borrows its receiver sees it as the arguments leave it.
        if let Some((place, value)) = given
            .first_mut()
            .filter(|_| callee.form == CallForm::Method && self.family.has_ownership())
        {
            *value = self.read(place);
        }
        match expansion {
            Some(routine) => {
                let places = self.places(routine.function(), code, callee).unwrap_or_default();
                let of =
                    |index: usize| given.get(index.checked_sub(usize::from(is_plain))?).cloned();
                let arguments = places.into_iter().map(|it| of(it?)).collect();
                let this = of(0)
                    .filter(|_| callee.form == CallForm::Method && self.family == Family::Script);
                self.expand(
                    &routine,
                    callee,
                    (this.map(|it| it.1), arguments),
                    (position, propagates),
                )
            }
            None => self.invoke(code, callee, parts, given),
        }
    }

    fn expand(
        &mut self,
        routine: &Routine,
        callee: &Callee,
        (this, given): (Option<Value>, Vec<Option<(Place, Value)>>),
        (position, propagates): (Position, bool),
    ) -> Value {
        let function = routine.function();
        let Some(body) = &function.body else { return Value::default() };

        let is_inner = self.frame.is_inner || position == Position::Inside;
        let mut frame = Frame::of(&routine.file, body, is_inner);
        frame.enter(function);
        frame.is_inlined = self.known.inlined.contains_key(&self.spot(callee.range).location());
        frame.propagates = propagates && (!self.frame.is_inner || self.frame.propagates);
        let mut unwrapped = None;
        if propagates {
            let mut converts = false;
            routine
                .file
                .flow
                .visit(body, &mut |it| converts |= matches!(it.op, Op::Exit(Exit::Try)));
            if converts && frame.is_inlined && frame.failure != self.frame.failure {
                self.trace.conversion = Some(self.spot(callee.range));
            }
            unwrapped = success(body).map(|it| with_last(body, it));
        }
        let (body, receiver) = (unwrapped.as_ref().unwrap_or(body), this);
        let (outer, temporaries) =
            (std::mem::replace(&mut self.frame, frame), self.temporaries.len());
        self.depth += 1;
        let value = self.scope(|this| {
            if let Some(receiver) = receiver {
                this.new_variable("this", receiver);
            }
            let receiver = function.receiver.clone().map(Pattern::Variable);
            for (pattern, argument) in receiver.iter().chain(&function.parameters).zip(given) {
                let (place, value) = argument.unwrap_or_else(|| {
                    let is_its_own = |it: &&(String, Code)| {
                        pattern.variables().iter().any(|own| own.name == it.0)
                    };
                    let default = function.defaults.iter().find(is_its_own);
                    let value =
                        default.map(|it| this.eval(&it.1, Position::Inside)).unwrap_or_default();
                    (Place::temporary(value.clone()), value)
                });
                this.bind(pattern, &place, value, function.name_range);
            }
            for result in &function.results {
                this.new_variable(&result.name, Value::default());
            }
            for name in this.locals(body) {
                if !function
                    .parameters
                    .iter()
                    .flat_map(Pattern::variables)
                    .any(|it| it.name == name)
                {
                    this.new_variable(&name, Value::default());
                }
            }
            this.moved(body, Position::Tail)
        });
        self.drop_temporaries(temporaries);
        self.depth -= 1;
        self.frame = outer;
        if function.has_result { value } else { Value::default() }
    }

    fn invoke(
        &mut self,
        code: &Code,
        callee: &Callee,
        parts: &[Code],
        given: Vec<(Place, Value)>,
    ) -> Value {
        let (name, at) =
            (self.known.spell(self.frame.spell(&callee.name)), self.spot(callee.range));
        let location = at.location();
        let partner = self.known.partners.as_ref().map_or(Some(&location), |it| it.get(&location));
        let (is_new, id) =
            (partner.is_none(), hash((partner.unwrap_or(&location), partner.is_none())));
        let turn = self.reached.entry(id).or_default();
        let this_call = hash((id, *turn));
        *turn += usize::from(!self.is_rehearsal);
        self.count(&format!("{name}()"));
        let known = self.known.effects.get(&name).copied().unwrap_or(CallEffect::UNKNOWN);
        if !self.is_rehearsal {
            let is_inner = self.frame.is_inner;
            let is_in_a_closure = self.guards.iter().any(|it| it.kind == GuardKind::Closure);
            self.trace.calls.push(CallSite {
                name: name.clone(),
                form: callee.form,
                at: at.clone(),
                is_inner,
                is_in_a_closure,
            });
        }
        let (places, values): (Vec<_>, Vec<_>) = given.into_iter().unzip();
        let mut operands = self.operands(&values, parts);
        let inputs = values.iter().fold(0, |all, it| all | it.inputs);
        let is_lent = |index: usize| match callee.form {
            CallForm::Macro => known.changes_receiver,
            CallForm::Method if index == 0 => known.changes_receiver,
            _ => values[index].is_pointer,
        };
        let is_pure = match known.effect {
            Effect::None => true,
            Effect::Presumed => self.known.trusts_presumptions,
            Effect::Possible => false,
        };
        if let Some(exit) = known.exit {
            self.count_control(exit.keyword());
            self.record(
                Kind::Exit { exit, is_inner: self.frame.is_inner },
                hash(exit),
                code.range,
                Vec::new(),
                0,
            );
        }
        if is_pure {
            // It may read any object, but in Rust only those that it is given.
            let heap = if self.family.has_ownership() || known.is_constant {
                0
            } else {
                self.cells[HEAP].digest()
            };
            let computed = Value::of((&name, heap), &values);
            operands.push((heap, at));
            let value =
                if self.known.changes_signatures { Value::constant(this_call) } else { computed };
            let id = if self.known.changes_signatures { id } else { value.base };
            self.record(Kind::Query, id, code.range, operands, inputs);
            if known.allocates && !self.family.has_ownership() && !self.known.changes_signatures {
                return self.allocate(value, code.range);
            }
            return Value { maker: value.base, inputs, ..value };
        }
        if !self.family.has_ownership() && !self.known.changes_signatures {
            operands.push((self.seen_by_closures(), at));
        }
        self.record(Kind::Call(callee.form), id, code.range, operands, inputs);
        // What a new call does is unknown, and must not make all that follows look different.
        if !is_new {
            self.cells[HEAP] = Value::constant(this_call);
            for (_, place) in places.iter().enumerate().filter(|it| is_lent(it.0)) {
                self.lend(place, this_call);
            }
        }
        Value { maker: this_call, inputs, ..Value::constant(this_call) }
    }

    /// A closure may run at any later time, and any number of times.
    pub fn closure(&mut self, index: usize) -> Value {
        let file = self.frame.file.clone();
        let function = &file.flow.functions[index];
        let is_traced_at_its_calls = self.known.own_functions.contains_key(&function.name);
        let Some(body) =
            function.body.as_ref().filter(|_| function.is_nested && !is_traced_at_its_calls)
        else {
            return Value::default();
        };
        self.count_control("closure");
        self.capture(body);
        let level = 1 + self.guards.iter().filter(|it| it.kind == GuardKind::Closure).count();
        let guard = self.guard(GuardKind::Closure, 0, 0);
        let (start, exits, heap) = (self.cells.clone(), self.exits, self.cells[HEAP].clone());
        let mut captured = Vec::new();
        if !self.family.has_ownership() {
            captured = self.assigned_cells();
            captured.retain(|it| !std::mem::replace(&mut self.slots[*it].has_escaped, true));
        }
        let is_inner = std::mem::replace(&mut self.frame.is_inner, false);
        let result = self.repeat(guard, &|this| {
            this.cells[HEAP] = Value::constant(("later", level));
            this.scope(|this| {
                function
                    .parameters
                    .iter()
                    .flat_map(Pattern::variables)
                    .for_each(|it| this.declare_input(it, level));
                this.moved(body, Position::Tail)
            })
        });
        (self.frame.is_inner, self.exits, self.cells[HEAP]) = (is_inner, exits, heap);
        for cell in captured {
            self.slots[cell].has_escaped = self.cells[cell] != start[cell];
        }
        // It may be the function whose signature changes, and is still the same function.
        if self.known.changes_signatures {
            return Value::constant("closure");
        }
        // A call's result may be `()`, which a statement in its place gives too.
        let is_a_call = result.base == result.maker;
        Value::of(
            ("closure", function.parameters.len()),
            &[if is_a_call { Value::default() } else { result }],
        )
    }
}

/// The `x` of the `Ok(x)` or `Some(x)` that ends a body.
fn success(body: &Code) -> Option<&Code> {
    match (&body.last().op, &body.last().parts[..]) {
        (Op::Call(callee), [_, value]) if matches!(&*callee.name, "Ok" | "Some") => Some(value),
        _ => None,
    }
}

/// `code`, with `new` for what it evaluates last.
fn with_last(code: &Code, new: &Code) -> Code {
    let last = code.last();
    if std::ptr::eq(code, last) {
        return new.clone();
    }
    let part =
        |it: &Code| if std::ptr::eq(it.last(), last) { with_last(it, new) } else { it.clone() };
    Code { op: code.op.clone(), range: code.range, parts: code.parts.iter().map(part).collect() }
}
