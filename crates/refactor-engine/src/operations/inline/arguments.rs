//! What becomes of one call's arguments: each takes its parameter's place, or gets a variable.

use std::collections::{BTreeMap, BTreeSet};

use refactor_syntax::code::{
    Access, Call, Form, Locals, Name, Parameter, descendants, function_around, has, is_call,
    is_constant, is_function, is_loop, is_path, own_nodes, projection,
};
use refactor_syntax::tree::{Node, ancestors, range};
use refactor_text::TextRange;

use super::callee::Callee;
use super::has_calls;
use crate::api::{Result, text};
use crate::operations::code::{Context, Declared, File, Snippet, Substitution, Value};

/// A parameter, and what one call gives it.
struct Passed<'t> {
    /// `None` for `this`.
    parameter: Option<Parameter<'t>>,
    file: &'t File,
    node: Node<'t>,
    value: Value,
    /// Its names in the body.
    uses: Vec<(TextRange, Form)>,
    is_assigned: bool,
}

/// What the callee's code needs at one call.
pub(super) struct Instance {
    pub substitutions: Vec<Substitution>,
    /// The statements that evaluate the other arguments.
    pub bindings: Vec<Snippet>,
    /// The callee's variables that come into the caller's block.
    pub variables: Vec<TextRange>,
}

pub(super) struct Site<'a, 't> {
    pub context: &'a Context<'a>,
    pub callee: &'a Callee<'t>,
    pub file: &'t File,
    pub call: &'a Call<'t>,
    pub locals: &'a Locals,
    /// Whether statements can be put before the call.
    pub has_room: bool,
    /// The callee's variable that takes the name of the caller's.
    pub adopted: Option<(usize, Node<'t>)>,
}

impl<'t> Site<'_, 't> {
    pub fn instance(&self) -> Result<Instance> {
        let (Callee { home, locals, function, .. }, idiom) = (self.callee, self.context.idiom);
        let passed = self.passed()?;
        let bound = self.to_bind(&passed);
        let mut substitutions =
            idiom.respellings((home, function.body), (self.file, self.call.node));
        let replaced = passed.iter().zip(&bound).filter(|it| !it.1).filter_map(|it| it.0.parameter);
        let replaced: Vec<_> = replaced.map(|it| range(it.pattern)).collect();
        let (variables, mut bindings) = (self.renamed(&replaced), Vec::new());
        for (variable, new) in variables.iter().filter_map(|(it, new)| Some((it, new.as_ref()?))) {
            let own = |it: &Name| Substitution {
                range: it.range,
                form: it.form,
                value: Value::name(new.clone()),
            };
            substitutions.extend(locals.of(*variable).map(own));
        }
        for (it, is_bound) in passed.into_iter().zip(bound) {
            let written = it.parameter.and_then(|it| it.written_type);
            let value = match written {
                Some(written) => {
                    idiom.typed(self.context, it.value, (it.file, it.node), (home, written))?
                }
                None => it.value,
            };
            let mut substitute = |value: &Value| {
                let own = |&(range, form): &_| Substitution { range, form, value: value.clone() };
                substitutions.extend(it.uses.iter().map(own));
            };
            if !is_bound {
                substitute(&value);
                continue;
            }
            let pattern = it
                .parameter
                .map(|it| it.pattern)
                .filter(|it| home.text(*it) != "self" || !home.family.has_ownership());
            if it.uses.is_empty() && pattern.is_none_or(|it| it.named_child_count() == 0) {
                bindings
                    .push(idiom.discarded(value.text, is_call(it.node)) + self.file.terminator());
                continue;
            }
            let name = match pattern {
                Some(pattern) => home.copy(range(pattern), &home.replacements(&substitutions)),
                None => {
                    let name = self.fresh("receiver", &BTreeSet::new());
                    substitute(&Value::name(name.clone()));
                    name.into()
                }
            };
            let is_mutable = it.is_assigned
                || it
                    .parameter
                    .is_some_and(|it| has(it.node, "mutable_specifier") && !has(it.node, "&"));
            let value = Some(value.alone(self.file));
            bindings.push(
                idiom.declaration(Declared { name, written_type: None, value, is_mutable })
                    + self.file.terminator(),
            );
        }
        let is_outermost =
            |it: &&usize| locals.variables[**it].scope.end() >= range(function.body).end();
        let variables =
            variables.keys().filter(is_outermost).map(|it| locals.variables[*it].declared);
        Ok(Instance { substitutions, bindings, variables: variables.collect() })
    }

    /// In the order of evaluation.
    fn passed(&self) -> Result<Vec<Passed<'t>>> {
        let (Callee { home, function, .. }, Self { file, call, .. }) = (self.callee, self);
        let unfit = |at: Node, problem: &str| {
            file.refusal(at, problem, text!["change this call with ", Command::Edit])
        };
        let this: Vec<_> = this_in(function.body).map(|it| (range(it), Form::Plain)).collect();
        let (mut all, mut open) = (Vec::new(), function.parameters.clone());
        if function.receiver.is_some()
            || !this.is_empty() && function.node.kind() != "arrow_function"
        {
            let receiver = call
                .base
                .map(|it| self.context.idiom.receiver(self.context, (home, function), (file, it)));
            match (call.base.zip(receiver.transpose()?.flatten()), function.receiver) {
                (Some((node, value)), Some(own)) if this.is_empty() => {
                    all.push(Passed { value, ..self.pair(own, file, node) })
                }
                (Some((node, value)), _) => all.push(Passed {
                    parameter: None,
                    file,
                    node,
                    value,
                    uses: this,
                    is_assigned: false,
                }),
                (None, Some(own)) => open.insert(0, own),
                (None, None) => {
                    return Err(unfit(call.node, "the call does not say what `this` is"));
                }
            }
        }
        for argument in &call.arguments {
            let is_it = |it: &Parameter| {
                argument.keyword.is_none_or(|name| file.text(name) == home.text(it.pattern))
            };
            let Some(index) = open.iter().position(is_it).filter(|_| !argument.is_spread) else {
                return Err(unfit(argument.value, "the argument has no one parameter"));
            };
            let (parameter, context) = (open.remove(index), self.context);
            if parameter.default.is_some()
                && context.idiom.may_count_as_absent(context, file, argument.value)?
            {
                let problem = format!(
                    "the argument may be `{}`, for which the default would be taken",
                    context.idiom.nothing()
                );
                return Err(unfit(argument.value, &problem));
            }
            all.push(self.pair(parameter, file, argument.value));
        }
        for parameter in open {
            // Python evaluates a default once, where the function is declared.
            let is_reassigned = |name: Node| {
                let all = descendants(home.root()).filter(|it| home.text(*it) == home.text(name));
                all.filter(|it| {
                    it.kind() == name.kind() && home.access(home.qualified(*it)) != Access::Read
                })
                .count()
                    > 1
            };
            let is_shared = |it: &Node| {
                home.language.nests_by_indentation()
                    && (!is_constant(*it) && !is_path(*it) && it.kind() != "tuple"
                        || descendants(*it).any(|it| {
                            is_call(it) || it.kind() == "identifier" && is_reassigned(it)
                        }))
            };
            let names_a_parameter =
                |it: &Node| self.callee.locals.within(range(*it)).any(|it| it.variable.is_some());
            all.push(match parameter.default {
                Some(it) if is_shared(&it) || names_a_parameter(&it) => {
                    return Err(unfit(call.node, "the call needs a default that cannot be copied"));
                }
                Some(default) => self.pair(parameter, home, default),
                None if parameter.node.kind() == "optional_parameter" => {
                    let value = Value::name(self.context.idiom.nothing());
                    Passed { value, ..self.pair(parameter, home, parameter.pattern) }
                }
                None => return Err(unfit(call.node, "the call has no argument for a parameter")),
            });
        }
        Ok(all)
    }

    fn pair(&self, parameter: Parameter<'t>, file: &'t File, node: Node<'t>) -> Passed<'t> {
        let locals = &self.callee.locals;
        let variable = locals.at(range(parameter.pattern)).and_then(|it| it.variable);
        let uses = variable.into_iter().flat_map(|it| locals.of(it));
        let uses = uses.filter(|it| it.range != range(parameter.pattern));
        Passed {
            parameter: Some(parameter),
            file,
            node,
            value: file.value(node, &[]),
            uses: uses.map(|it| (it.range, it.form)).collect(),
            is_assigned: variable.is_some_and(|it| locals.is_reassigned(it)),
        }
    }

    /// For each, whether it must be evaluated before the body.
    fn to_bind(&self, passed: &[Passed]) -> Vec<bool> {
        let (mut bound, mut later) = (vec![false; passed.len()], None);
        for (index, it) in passed.iter().enumerate().rev() {
            let acts = has_calls(it.node);
            let is_first = |own: TextRange| {
                later.is_none_or(|later| own.start() < later) && self.is_reached_first(own)
            };
            let is_fixed = is_constant(it.node)
                || is_function(it.node)
                || !acts
                    && own_nodes(it.node).all(|it| {
                        self.file.family.has_ownership()
                            || it.named_child(0).and_then(projection).is_none()
                    });
            let is_simple = is_path(it.node) || is_constant(it.node);
            let fits = match it.uses[..] {
                _ if self.needs_a_variable(it) => false,
                [] => !acts,
                [(only, _)] if acts => is_first(only),
                _ if !self.has_room => true,
                _ if is_simple && is_fixed => true,
                [(only, _)] => is_fixed && !self.is_repeated(only) || is_first(only),
                _ => is_simple && it.uses.iter().all(|it| !self.follows_an_effect(it.0)),
            };
            bound[index] = !fits;
            if acts {
                later = Some(if fits { it.uses[0].0.start() } else { 0.into() });
            }
        }
        bound
    }

    /// Whether the body changes the parameter itself, or takes it apart.
    fn needs_a_variable(&self, passed: &Passed) -> bool {
        let (Some(parameter), home) = (passed.parameter, self.callee.home) else { return false };
        let is_a_copy = home.family.shares_variables()
            && parameter
                .written_type
                .is_some_and(|it| !matches!(it.kind(), "pointer_type" | "slice_type" | "map_type"));
        let is_changed = |&(at, _): &(TextRange, Form)| home.may_change(home.node(at));
        passed.is_assigned
            || has(parameter.node, "mutable_specifier") && !has(parameter.node, "&")
            || parameter.pattern != parameter.node && parameter.pattern.named_child_count() > 0
            || is_a_copy && passed.uses.iter().any(is_changed)
    }

    fn inside_the_body(&self, at: TextRange) -> impl Iterator<Item = Node<'t>> {
        let (node, body) = (self.callee.home.node(at), self.callee.function.body);
        [node].into_iter().chain(ancestors(node)).take_while(move |it| *it != body)
    }

    fn is_repeated(&self, at: TextRange) -> bool {
        let repeats = |it: Node| {
            is_loop(it)
                || is_function(it)
                || it.kind().contains("comprehension")
                || it.kind() == "generator_expression"
        };
        self.inside_the_body(at)
            .any(|it| it.parent().is_some_and(repeats) && self.callee.home.is_guarded(it))
    }

    fn follows_an_effect(&self, at: TextRange) -> bool {
        let home = self.callee.home;
        let acts = |it: Node| {
            is_call(it)
                || refactor_syntax::code::exit(it) == Some(refactor_syntax::flow::Exit::Await)
                || it.named_child(0).and_then(projection) == Some(it)
                    && home.access(it) != refactor_syntax::code::Access::Read
        };
        let mut earlier =
            own_nodes(self.callee.function.body).filter(|it| range(*it).end() <= at.start());
        self.is_repeated(at) || earlier.any(acts)
    }

    /// Whether the body evaluates it once, before anything that could have an effect.
    fn is_reached_first(&self, at: TextRange) -> bool {
        !self.follows_an_effect(at)
            && !self.inside_the_body(at).any(|it| self.callee.home.is_guarded(it))
    }

    /// The callee's variables that stay, each with a new name if it needs one.
    fn renamed(&self, replaced: &[TextRange]) -> BTreeMap<usize, Option<Snippet>> {
        let (Callee { locals, function, .. }, text) = (self.callee, &self.file.source.text);
        let (mut all, mut taken) = (BTreeMap::new(), BTreeSet::new());
        let start = self
            .file
            .anchor(self.call.node)
            .map_or(range(self.call.node), |it| range(it.statement))
            .start();
        // Each early `return` may become an assignment to the caller's variables.
        let assigns = !self.callee.early_returns.is_empty() && !self.file.family.has_ownership();
        let assignment = self.file.assignment(self.call.node).filter(|_| assigns);
        let reach = range(assignment.map_or(self.call.node, |it| it.node));
        let function_range = function_around(self.call.node).map(range);
        for (index, variable) in locals.variables.iter().enumerate() {
            let is_own = range(function.node).contains_range(variable.scope) && !variable.is_type;
            if !is_own
                || replaced.contains(&variable.declared)
                || variable.name == "self" && self.file.family.has_ownership()
            {
                continue;
            }
            let is_outermost = variable.scope.end() >= range(function.body).end();
            // Rust's `let` only hides a name from the code after it.
            let is_hidden = |it: &Name| match self.file.family.has_ownership() {
                true => {
                    it.range.start() >= start
                        && !it.declares
                        && it
                            .variable
                            .is_none_or(|it| self.locals.variables[it].declared.start() < start)
                }
                false => {
                    !range(function.node).contains_range(it.range)
                        || self.callee.home.source.path != self.file.source.path
                }
            };
            let is_near = |it: &Name| {
                function_range.is_none_or(|own| own.contains_range(it.range)) || it.declares
            };
            let clashes =
                self.locals.names.iter().filter(|it| text[it.range] == variable.name).any(|it| {
                    reach.contains_range(it.range) || is_outermost && is_near(it) && is_hidden(it)
                });
            let new = match self.adopted.filter(|it| it.0 == index) {
                Some((_, target)) => Some(self.file.copy(range(target), &[])),
                None if clashes => {
                    let name = self.fresh(&variable.name, &taken);
                    taken.insert(name.clone());
                    Some(name.into())
                }
                None => None,
            };
            all.insert(index, new);
        }
        all
    }

    fn fresh(&self, stem: &str, taken: &BTreeSet<String>) -> String {
        let around = function_around(self.call.node)
            .map_or(&*self.file.source.text, |it| self.file.text(it));
        let texts = [around, self.callee.home.text(self.callee.function.node)];
        let is_free = |name: &String| {
            !taken.contains(name)
                && texts.iter().all(|it| refactor_text::whole_words(it, name).next().is_none())
        };
        let numbered = (2..).map(|it| format!("{stem}{it}"));
        [stem.to_owned()].into_iter().chain(numbered).find(is_free).unwrap_or_default()
    }
}

/// The `this` of the function whose body it is.
fn this_in(body: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants(body).filter(move |it| {
        let mut inner = ancestors(*it).take_while(|it| range(body).contains_range(range(*it)));
        it.kind() == "this" && !inner.any(|it| is_function(it) && it.kind() != "arrow_function")
    })
}
