//! Calls and closures.

use refactor_syntax::flow::{CallForm, Callee, Code, Op, Pattern};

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
        let (function, given) = (routine.function(), code.parts.len() - 1);
        let receivers =
            usize::from(function.receiver.is_some() && callee.form == CallForm::Function);
        let fits = callee.is_positional && given == function.parameters.len() + receivers;
        (fits && function.body.is_some() && self.depth < MOST_DEPTH).then(|| routine.clone())
    }

    pub fn is_expanded(&self, code: &Code) -> bool {
        self.expansion(code).is_some()
    }

    pub fn call(&mut self, code: &Code, callee: &Callee, position: Position) -> Value {
        let expansion = self.expansion(code);
        let is_plain = match &code.parts[0].op {
            _ if callee.form == CallForm::Method => false,
            Op::Name(name) => expansion.is_some() || !self.is_variable(name),
            op => matches!(op, Op::Path(_) | Op::Literal(_) | Op::Sequence),
        };
        let parts = &code.parts[usize::from(is_plain)..];
        let mut given = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let place = self.place(part);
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
            Some(routine) => self.expand(&routine, callee, given, position),
            None => self.invoke(code, callee, parts, given),
        }
    }

    fn expand(
        &mut self,
        routine: &Routine,
        callee: &Callee,
        mut given: Vec<(Place, Value)>,
        position: Position,
    ) -> Value {
        let function = routine.function();
        let Some(body) = &function.body else { return Value::default() };
        if callee.form == CallForm::Method && function.receiver.is_none() {
            given.remove(0);
        }
        let is_inner = self.frame.is_inner || position == Position::Inside;
        let outer = std::mem::replace(&mut self.frame, Frame::of(&routine.file, body, is_inner));
        self.depth += 1;
        let value = self.scope(|this| {
            let receiver = function.receiver.clone().map(Pattern::Variable);
            for (pattern, (place, value)) in receiver.iter().chain(&function.parameters).zip(given)
            {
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
        let (name, at) = (self.known.spell(&callee.name), self.spot(callee.range));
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
            return Value { maker: value.base, inputs, ..value };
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
