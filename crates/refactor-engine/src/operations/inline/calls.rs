//! One call gives way to the callee's code: as an expression, or with statements before its own.

use refactor_syntax::code::{
    Anchor, Assignment, Form, Locals, Shape, always_leaves, ends_its_function, exit,
    function_around, has, is_call, own_nodes, returned,
};
use refactor_syntax::flow::Exit;
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::{TextRange, removals};

use super::arguments::{Instance, Site};
use super::callee::Callee;
use super::has_calls;
use super::returns::{Branches, Sink};
use crate::api::{Error, Result, text};
use crate::operations::code::{Context, Declared, File, Replacement, Snippet, Substitution, Value};

pub(super) struct Inlined {
    pub replacements: Vec<Replacement>,
    /// No other call in here can be inlined in the same round.
    pub reach: TextRange,
}

/// What the caller does with the call's value.
#[derive(Clone, Copy)]
enum Usage<'t> {
    /// With the statement.
    Discards(Node<'t>),
    Returns(Node<'t>),
    Assigns(Assignment<'t>),
    Computes,
}

struct Job<'a, 't> {
    context: &'a Context<'a>,
    callee: &'a Callee<'t>,
    file: &'t File,
    /// The call, with the `await` and the `?` that the callee's code makes needless.
    place: Node<'t>,
    /// The callee's result, less an `Ok` that the `?` undoes.
    result: Option<Node<'t>>,
    usage: Usage<'t>,
    anchor: Option<Anchor<'t>>,
    /// Whether the callee's `return`s and `?`s do in the caller what they did.
    keeps_exits: bool,
}

pub(super) fn inline<'t>(
    context: &Context,
    callee: &Callee<'t>,
    file: &'t File,
    name: Node<'t>,
) -> Result<Inlined> {
    let Some(call) = file.call(name) else {
        let problem = format!("`{}` is not called, or is among a macro's tokens", callee.name);
        let hint =
            format!("change this use first, or inline single calls, as {}@FILE:LINE", callee.name);
        return Err(file.refusal(name, problem, hint));
    };
    file.require_unquoted(name)?;
    if file.cuts_a_chain(file.qualified(name))
        || has(call.node, "?.")
        || has(call.node, "optional_chain")
    {
        return Err(refusal(file, name, "a `?.` may skip the call"));
    }
    let (job, locals) = (Job::new(context, callee, file, call.node)?, file.locals(call.node));
    let adopted = job.adopted(&locals);
    let has_room = job.anchor.is_some_and(|it| !it.is_guarded) || file.family.has_ownership();
    let site = Site { context, callee, file, call: &call, locals: &locals, has_room, adopted };
    let instance = site.instance()?;
    let reach = match instance.variables.is_empty() {
        false => function_around(call.node).unwrap_or(file.root()),
        true if instance.bindings.is_empty() && callee.lead.is_none() => job.place,
        true => job.anchor.map_or(job.place, |it| it.statement),
    };
    let replacements = match callee.early_returns.is_empty() || job.keeps_exits {
        true => job.straight(instance, adopted.is_some())?,
        false => job.branching(instance)?,
    };
    Ok(Inlined { replacements, reach: range(reach) })
}

impl<'a, 't> Job<'a, 't> {
    fn new(
        context: &'a Context<'a>,
        callee: &'a Callee<'t>,
        file: &'t File,
        call: Node<'t>,
    ) -> Result<Self> {
        let (home, mut result) = (callee.home, callee.result);
        let under = |node: Node<'t>, kind| node.parent().filter(|it| exit(*it) == Some(kind));
        let mut place = match callee.function.is_async {
            true => under(call, Exit::Await)
                .ok_or_else(|| refusal(file, call, "the call is not awaited at once"))?,
            false => call,
        };
        let fails = |it: &Node| returned(*it).flatten().is_some_and(|it| home.is_failure(it));
        let propagation =
            under(place, Exit::Try).filter(|_| callee.early_returns.iter().all(fails));
        if let Some((whole, inner)) = propagation.zip(result.and_then(|it| home.success(it))) {
            (place, result) = (whole, Some(inner).filter(|it| it.kind() != "unit_expression"));
        }
        let anchor = file.anchor(place);
        let is_whole = anchor.is_some_and(|it| it.statement == place);
        let returns = anchor.map(|it| it.statement).filter(|it| returned(*it) == Some(Some(place)));
        let usage = match (file.as_statement(place), returns, file.assignment(place)) {
            (Some(statement), ..) => Usage::Discards(statement),
            _ if is_whole
                && result.is_none()
                && file.family.has_ownership()
                && callee.function.result.is_none() =>
            {
                Usage::Discards(place)
            }
            (_, Some(statement), _) => Usage::Returns(statement),
            _ if is_whole && ends_its_function(place) => Usage::Returns(place),
            (.., Some(it)) if anchor.is_some_and(|own| own.statement == it.node) => {
                Usage::Assigns(it)
            }
            _ => Usage::Computes,
        };
        let is_bare = |it: &Node| returned(*it) == Some(None);
        let keeps_exits = propagation.is_some()
            || match usage {
                Usage::Returns(_) => true,
                Usage::Discards(it) => {
                    let has_results = function_around(it)
                        .and_then(|it| file.function(it))
                        .is_some_and(|it| it.result.is_some() && file.family.shares_variables());
                    ends_its_function(it)
                        && !has_results
                        && callee.early_returns.iter().all(is_bare)
                }
                _ => false,
            };
        if !keeps_exits && let Some(at) = callee.exits(Exit::Try).pop() {
            let problem = format!(
                "the `?` at {} would leave the caller",
                home.source.place(range(at).start())
            );
            return Err(refusal(file, call, &problem));
        }
        // A `return` that stays one is not awaited, so the handler would miss its failure.
        if callee.function.is_async
            && keeps_exits
            && ancestors(call).any(|it| it.kind() == "try_statement")
        {
            for value in callee.early_returns.iter().filter_map(|it| returned(*it).flatten()) {
                if context.idiom.is_pending(context, home, value)? != Some(false) {
                    return Err(refusal(
                        file,
                        call,
                        "an early `return` may give a promise, which the `try` awaits",
                    ));
                }
            }
        }
        Ok(Self { context, callee, file, place, result, usage, anchor, keeps_exits })
    }

    /// In `x = f()`, a variable that `f` declares and returns can be `x` itself.
    fn adopted(&self, locals: &Locals) -> Option<(usize, Node<'t>)> {
        let Callee { home, locals: own, early_returns, function, .. } = self.callee;
        let Usage::Assigns(assignment) = self.usage else { return None };
        let variable = own.at(range(self.result?))?.variable?;
        let declared = home.assignment(home.node(own.variables[variable].declared))?;
        let target = locals.at(range(assignment.target))?.variable?;
        let name = self.file.text(assignment.target);
        let is_taken =
            locals.within(range(self.place)).any(|it| self.file.source.text[it.range] == *name)
                || own
                    .within(range(function.node))
                    .any(|it| home.source.text[it.range] == *name && it.variable != Some(variable));
        let fits = (early_returns.is_empty() || self.keeps_exits)
            && assignment.declares
            && assignment.written_type.is_none()
            && (declared.is_mutable || !assignment.is_mutable)
            && range(function.body).contains_range(range(declared.node))
            && locals.variables[target].declared == range(assignment.target);
        (fits && !is_taken).then_some((variable, assignment.target))
    }

    fn value(&self, node: Node, instance: &Instance) -> Result<Value> {
        let (home, function) = (self.callee.home, &self.callee.function);
        let value = home.value(node, &instance.substitutions);
        if function.is_async
            && self.context.idiom.is_pending(self.context, home, node)? != Some(false)
        {
            return Ok(Value::new(Snippet::from("await ") + value.tight(), Shape::PREFIXED));
        }
        match function.result.filter(|_| self.callee.result == Some(node) || !self.keeps_exits) {
            Some(written) => {
                self.context.idiom.typed(self.context, value, (home, node), (home, written))
            }
            None => Ok(value),
        }
    }

    /// For a body that leaves only at its end, or whose exits can stay.
    fn straight(&self, instance: Instance, is_adopted: bool) -> Result<Vec<Replacement>> {
        let (Callee { home, lead, remarks, .. }, file) = (self.callee, self.file);
        let (value, idiom) =
            (self.result.map(|it| self.value(it, &instance)).transpose()?, self.context.idiom);
        let mut body = lead
            .map(|it| home.copy(it, &home.replacements(&instance.substitutions)))
            .unwrap_or_default();
        let last = self.callee.statements.last().filter(|_| self.callee.result.is_none());
        if last
            .and_then(|it| home.tail(*it))
            .is_some_and(|it| home.shape(it) != Shape::BLOCK && !home.text(it).ends_with('}'))
        {
            body = body + file.terminator();
        }
        let has_code = self.callee.has_statements() || !instance.bindings.is_empty();
        let remarks = remarks.iter().map(|it| home.text(*it).trim_end().into());
        let lead = Snippet::lines(instance.bindings.iter().cloned().chain([body]).chain(remarks));
        let may_outlive =
            !has_code || idiom.may_outlive(self.context, home, &instance.variables)?;
        match (self.usage, value) {
            (Usage::Assigns(it), _) if is_adopted && may_outlive => {
                Ok(self.instead_of(it.node, lead))
            }
            (Usage::Discards(statement), value) => {
                let acting = value
                    .zip(self.result.filter(|it| has_calls(*it) || !self.is_plain_argument(*it)));
                let last = acting.map(|(value, node)| {
                    let value = value.alone(file);
                    idiom.discarded(value, is_call(node)) + file.terminator()
                });
                let all = Snippet::lines([lead].into_iter().chain(last));
                let is_scoped = !may_outlive && !ends_its_function(statement);
                Ok(self.instead_of(statement, if is_scoped { file.block("", all) } else { all }))
            }
            (Usage::Returns(statement), None) => {
                let leaves = ends_its_function(statement)
                    || self
                        .callee
                        .statements
                        .last()
                        .is_some_and(|it| always_leaves(*it) && lead_holds(self.callee, *it));
                let last = (!leaves).then(|| Snippet::from("return") + file.terminator());
                Ok(self.instead_of(statement, Snippet::lines([lead].into_iter().chain(last))))
            }
            (_, value) => {
                let value = value.unwrap_or_else(|| Value::name(idiom.nothing()));
                self.after(
                    lead,
                    has_code,
                    value,
                    may_outlive || matches!(self.usage, Usage::Returns(_)),
                )
            }
        }
    }

    /// Whether no argument with a call is substituted in it.
    fn is_plain_argument(&self, result: Node) -> bool {
        let call = own_nodes(self.place).find(|it| is_call(*it) && exit(*it).is_none());
        let mut inner = call.into_iter().flat_map(own_nodes).skip(1);
        self.callee.locals.within(range(result)).next().is_none() || !inner.any(is_call)
    }

    /// Puts `value` in the call's place, and `lead` before it.
    fn after(
        &self,
        lead: Snippet,
        has_code: bool,
        value: Value,
        may_hoist: bool,
    ) -> Result<Vec<Replacement>> {
        let file = self.file;
        let replace = |value| {
            file.replacements(&[Substitution {
                range: range(self.place),
                form: Form::Plain,
                value,
            }])
        };
        let overtakes = |it: &Anchor| {
            own_nodes(it.statement)
                .any(|it| is_call(it) && it.end_byte() <= self.place.start_byte())
        };
        let has_blocks = file.family.has_ownership();
        let anchor = self.anchor.filter(|it| match has_code {
            true => may_hoist && !it.is_guarded && !(has_blocks && overtakes(it)),
            false => !it.needs_block && file.starts_its_line(range(it.statement).start()),
        });
        match anchor {
            Some(anchor) if !lead.is_empty() => file.lead_into(anchor, lead, replace(value)),
            _ if !has_code => Ok(replace(value)),
            _ if has_blocks => Ok(replace(Value::new(
                file.block("", Snippet::lines([lead, value.text])),
                Shape::BLOCK,
            ))),
            _ => Err(self.no_room()),
        }
    }

    fn no_room(&self) -> Error {
        let problem =
            format!("the statements of `{}` have no place before this call", self.callee.name);
        let hint = text!["first give the call a statement of its own, with ", Command::Edit];
        self.file.refusal(self.place, problem, hint)
    }

    /// Statements in the place of one.
    fn instead_of(&self, statement: Node, new: Snippet) -> Vec<Replacement> {
        let (file, old) = (self.file, range(statement));
        let is_alone =
            statement.parent().is_some_and(|it| refactor_syntax::code::statements(it).len() == 1);
        if self.anchor.is_some_and(|it| it.needs_block) {
            let comma = statement.next_sibling().filter(|it| it.kind() == ",");
            return vec![(comma.map_or(old, |it| old.cover(range(it))), file.block("", new))];
        }
        match () {
            () if !new.is_empty() => vec![(old, new)],
            () if is_alone && file.language.nests_by_indentation() => vec![(old, "pass".into())],
            () => Vec::from_iter(
                removals(&file.source.text, vec![old]).iter().map(|it| (it.range, new.clone())),
            ),
        }
    }

    /// For Go's `a, b := f()`: a declaration for each target that is new.
    fn declarations_of_results(&self, assignment: Assignment) -> Option<Snippet> {
        let (file, home, locals) = (self.file, self.callee.home, self.file.locals(self.place));
        let (targets, results) = (children(assignment.target), home.results(&self.callee.function));
        if assignment.target.kind() != "expression_list" || targets.len() != results.len() {
            return None;
        }
        let mut lines = Vec::new();
        for (target, result) in targets.into_iter().zip(results) {
            let variable = locals.at(range(target)).and_then(|it| it.variable);
            if variable.is_some_and(|it| locals.variables[it].declared == range(target)) {
                let (name, written) =
                    (file.copy(range(target), &[]), home.copy(range(result.written_type?), &[]));
                lines.push(self.context.idiom.declaration(Declared {
                    name,
                    written_type: Some(written),
                    value: None,
                    is_mutable: true,
                }));
            }
        }
        Some(Snippet::lines(lines))
    }

    /// For a body with `return`s that must become the ends of branches.
    fn branching(&self, instance: Instance) -> Result<Vec<Replacement>> {
        let (file, idiom, callee) = (self.file, self.context.idiom, self.callee);
        let value = |node: Node| self.value(node, &instance);
        let branches =
            Branches { callee, file, idiom, substitutions: &instance.substitutions, value: &value };
        let (bindings, has_code) =
            (Snippet::lines(instance.bindings.iter().cloned()), !instance.bindings.is_empty());
        let statements = |sink: &Sink, first: Snippet| -> Result<_> {
            Ok(branches.statements(sink)?.map(|it| Snippet::lines([bindings.clone(), first, it])))
        };
        if let Usage::Discards(statement) = self.usage
            && let Some(all) = statements(&Sink::Nothing, Snippet::default())?
        {
            return Ok(self.instead_of(statement, all));
        }
        if let Some((lead, choice)) = branches.expression()? {
            let has_code = has_code || !lead.is_empty();
            let may_hoist = idiom.may_outlive(self.context, callee.home, &instance.variables)?;
            return self.after(
                Snippet::lines([bindings.clone(), lead]),
                has_code,
                choice,
                may_hoist,
            );
        }
        if let Usage::Assigns(it) = self.usage
            && let Some(first) = self.declarations_of_results(it)
            && let Some(all) = statements(&Sink::Variable(file.text(it.target)), first)?
        {
            return Ok(self.instead_of(it.node, all));
        }
        if let Usage::Assigns(it) = self.usage {
            let target = file.copy(range(it.target), &[]);
            let written = it.written_type.map(|it| file.copy(range(it), &[]));
            let written_type = written.or(callee
                .function
                .result
                .map(|it| callee.home.copy(range(it), &[]))
                .filter(|_| !callee.function.is_async));
            let declared =
                Declared { name: target.clone(), written_type, value: None, is_mutable: true };
            let declaration =
                Some(idiom.declaration(declared)).filter(|own| it.declares && !own.is_empty());
            let first = declaration.map(|it| it + file.terminator()).unwrap_or_default();
            let is_single = it.target.kind() != "expression_list"
                && (!it.declares || it.target.named_child_count() == 0 || first.is_empty());
            if is_single
                && let Some(all) = statements(&Sink::Variable(file.text(it.target)), first)?
            {
                return Ok(self.instead_of(it.node, all));
            }
        }
        let at = callee.home.source.place(range(callee.early_returns[0]).start());
        Err(refusal(
            file,
            self.place,
            &format!("the `return` at {at} has no counterpart in the caller"),
        ))
    }
}

fn lead_holds(callee: &Callee, statement: Node) -> bool {
    callee.lead.is_some_and(|it| it.contains(range(statement).start()))
}

fn refusal(file: &File, at: Node, problem: &str) -> Error {
    file.refusal(at, problem, text!["change this call with ", Command::Edit])
}
