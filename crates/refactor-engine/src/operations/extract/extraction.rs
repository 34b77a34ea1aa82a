//! What a new function takes and gives back, for the languages whose functions are written here.

use refactor_syntax::code::{
    Assignment, Form, Function, Locals, always_leaves, ends_its_function, exits, function_around,
    is_function, is_loop,
};
use refactor_syntax::flow::Exit;
use refactor_syntax::tree::{Node, ancestors, range};
use refactor_text::{TextRange, TextSize, line_start};

use super::Selection;
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::code::{
    Context, File, Replacement, Rewriting, Snippet, Substitution, Value,
};

/// A variable that crosses the edge of the selection.
#[derive(Clone)]
pub(crate) struct Carried {
    pub name: String,
    pub variable: usize,
    pub declared: TextRange,
    /// Its first name in the selection.
    pub first: TextRange,
    /// It is declared in the selection.
    pub is_new: bool,
}

pub(crate) enum Ending<'t> {
    /// The selection is an expression.
    Value(Node<'t>),
    /// The caller goes on, with the outputs.
    Falls,
    /// What the new function returns, its caller does.
    Returns,
    /// These `return`s leave the caller, which otherwise goes on.
    Both(Vec<Node<'t>>),
}

#[derive(Clone, Copy)]
pub(crate) enum Placement<'t> {
    Before(Node<'t>),
    After(Node<'t>),
}

pub(crate) struct Extraction<'t> {
    pub selection: &'t Selection<'t>,
    pub locals: Locals,
    /// The functions around it, from the innermost.
    pub functions: Vec<Function<'t>>,
    pub inputs: Vec<Carried>,
    pub outputs: Vec<Carried>,
    /// Those that are declared outside, and only assigned inside before they are read.
    pub undeclared: Vec<Carried>,
    pub ending: Ending<'t>,
    pub is_async: bool,
}

impl<'t> Extraction<'t> {
    pub fn of(context: &Context, selection: &'t Selection<'t>) -> Result<Self> {
        let (file, nodes) = (selection.file, &selection.nodes[..]);
        if let Some(stray) = file.stray_jump(nodes).or(exits(nodes, Exit::Yield).pop()) {
            let problem =
                format!("`{}` would be cut off from what it belongs to", file.text(stray));
            return Err(file.refusal(stray, problem, "select the whole loop, or leave it out"));
        }
        let (returns, last) = (exits(nodes, Exit::Return), nodes[nodes.len() - 1]);
        let ending = match () {
            () if selection.is_expression => Ending::Value(last),
            () if returns.is_empty() => Ending::Falls,
            () if always_leaves(last) || ends_its_function(last) => Ending::Returns,
            () => Ending::Both(returns),
        };
        let mut extraction = Self {
            selection,
            locals: file.locals(last),
            functions: ancestors(last).filter_map(|it| file.function(it)).collect(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            undeclared: Vec::new(),
            ending,
            is_async: !exits(nodes, Exit::Await).is_empty(),
        };
        extraction.follow_variables(context)?;
        match (&extraction.ending, extraction.outputs.first()) {
            (Ending::Value(_), Some(it)) => {
                let problem = format!("the expression assigns to `{}`", it.name);
                Err(file.refusal(last, problem, "select whole statements"))
            }
            _ => Ok(extraction),
        }
    }

    pub fn file(&self) -> &'t File {
        self.selection.file
    }

    fn follow_variables(&mut self, context: &Context) -> Result<()> {
        let (file, Selection { range: selected, nodes, .. }) = (self.file(), self.selection);
        let mut all = Vec::<Carried>::new();
        for name in self.locals.within(*selected) {
            let Some(variable) =
                name.variable.filter(|it| all.iter().all(|own| own.variable != *it))
            else {
                continue;
            };
            let own = &self.locals.variables[variable];
            let is_new = selected.contains_range(own.declared);
            let (name, declared, first) = (own.name.clone(), own.declared, name.range);
            all.extend((!own.is_type).then_some(Carried {
                name,
                variable,
                declared,
                first,
                is_new,
            }));
        }
        // In Python, a variable exists from its first assignment that runs.
        let by_assignment = file.language.nests_by_indentation();
        for carried in all {
            let (locals, variable) = (&self.locals, carried.variable);
            let inside = || locals.of(variable).filter(|it| selected.contains_range(it.range));
            let is_written = inside().any(|it| it.writes() || it.declares);
            let is_shared = locals.variables[variable].is_global
                && (!is_written || !carried.is_new && !by_assignment);
            if is_shared {
                continue;
            }
            let is_output = is_written && self.is_live(context, &carried)?;
            let is_assigned = locals.is_assigned_by(variable, nodes);
            let needs_old = is_output && !is_assigned
                || inside().any(|it| {
                    it.reads()
                        && !locals.is_assigned_before(
                            variable,
                            file.node(it.range),
                            selected.start(),
                        )
                });
            let is_own = function_around(file.node(carried.declared)) == function_around(nodes[0]);
            let exists = !is_own || locals.is_assigned_before(variable, nodes[0], 0.into());
            let is_inner = selected.contains_range(locals.variables[variable].scope);
            let is_only_here = locals.of(variable).all(|it| selected.contains_range(it.range));
            if by_assignment && needs_old && !exists && !is_inner && (is_output || !is_only_here) {
                let problem =
                    format!("`{}` may have no value yet when it is handed over", carried.name);
                let hint = "select every assignment and use of it, or give it a value first";
                return Err(file.refusal(file.node(carried.first), problem, hint));
            }
            match needs_old {
                _ if carried.is_new => {}
                true => self.inputs.push(carried.clone()),
                false => self.undeclared.push(carried.clone()),
            }
            self.outputs.extend(is_output.then_some(carried));
        }
        self.inputs.sort_by_key(|it| it.declared.start());
        Ok(())
    }

    /// Whether a value that the selection gives it may be read afterwards.
    fn is_live(&self, context: &Context, carried: &Carried) -> Result<bool> {
        let (file, selected, locals) = (self.file(), self.selection.range, &self.locals);
        let (variable, first) = (&locals.variables[carried.variable], self.selection.nodes[0]);
        if selected.contains_range(variable.scope) && !variable.is_global {
            return Ok(false);
        }
        if variable.is_global
            && context.language.search(context.session, context.view, &variable.name)?.len() > 1
        {
            return Ok(true);
        }
        let own = function_around(first);
        let is_a_result =
            |it: &Function| it.result.is_some_and(|it| range(it).contains_range(variable.declared));
        let outlives = own.is_some_and(|it| !range(it).contains_range(variable.scope));
        if matches!(self.ending, Ending::Returns)
            && !outlives
            && !ancestors(first).any(|it| it.kind() == "try_statement")
        {
            return Ok(false);
        }
        let loops = ancestors(first).take_while(|it| !is_function(*it)).filter(|it| is_loop(*it));
        let repeated = loops.map(range).filter(|it| !it.contains_range(variable.scope)).last();
        Ok(outlives
            || self.functions.iter().any(is_a_result)
            || locals.of(carried.variable).filter(|it| it.reads()).any(|read| {
                let node = file.node(read.range);
                let lacks = |since| !locals.is_assigned_before(carried.variable, node, since);
                read.range.start() >= selected.end() && lacks(selected.end())
                    || !selected.contains_range(read.range) && function_around(node) != own
                    || repeated.is_some_and(|it| it.contains_range(read.range) && lacks(it.start()))
            }))
    }

    /// Refuses a `return` that only some paths reach.
    pub fn require_one_ending(&self) -> Result<()> {
        let at = match &self.ending {
            Ending::Both(returns) => returns[0],
            Ending::Returns if !self.outputs.is_empty() => self.selection.nodes[0],
            _ => return Ok(()),
        };
        let hint = text![
            "leave the `return` out, or select on to the end of the function with ",
            Flag::Until
        ];
        Err(self.file().refusal(
            at,
            "the selection both returns and hands on to the code after it",
            hint,
        ))
    }

    /// The method whose receiver the selection uses. That is then no longer among the inputs.
    pub fn take_receiver(&mut self) -> Option<(usize, Carried)> {
        let is_it = |function: &Function, it: &Carried| {
            function.receiver.is_some_and(|own| range(own.pattern) == it.declared)
                && self.outputs.iter().all(|output| output.variable != it.variable)
        };
        let (method, input) = self.functions.iter().enumerate().find_map(|(index, function)| {
            Some((index, self.inputs.iter().position(|it| is_it(function, it))?))
        })?;
        Some((method, self.inputs.remove(input)))
    }

    /// Refuses a new method that could override another, or be overridden.
    pub fn require_new_method(&self, context: &Context, receiver: &str, name: &str) -> Result<()> {
        let Context { session, view, language, .. } = *context;
        let (file, mut sites) = (self.file(), Vec::new());
        for source in language.search(session, view, name)? {
            let all = source.declarations().unwrap_or_default();
            let members = all.iter().filter(|it| {
                it.name == name
                    && it.parent().is_some_and(|it| it.kind == refactor_syntax::Kind::Class)
            });
            sites.extend(members.map(|it| source.site(it.name_range.start())));
        }
        let probe = vec![(self.selection.range, format!("{receiver}.{name}").into())];
        let probe = Rewriting::of(file, probe).finish(context)?.applied_to(view);
        let at = self.selection.range.start() + TextSize::of(receiver) + TextSize::of('.');
        let found = language.resolve(session, &probe, &[file.source.location(at)])?;
        if sites.is_empty() && found.iter().all(Vec::is_empty) {
            return Ok(());
        }
        let message =
            format!("a class has a member `{name}` already, and one might override the other");
        Err(Error::new(ErrorKind::Conflict, message, "choose another name").at(sites))
    }

    /// Beside the top-level statement that holds it. One that runs at once needs it first.
    pub fn top_level(&self) -> Placement<'t> {
        let first = self.selection.nodes[0];
        let all = [first].into_iter().chain(ancestors(first));
        let top = all.take_while(|it| it.parent().is_some()).last().unwrap_or(first);
        if self.functions.is_empty() { Placement::Before(top) } else { Placement::After(top) }
    }

    /// The selected code, with `return` before it if it is an expression.
    pub fn body(&self, substitutions: &[Substitution], more: Vec<Replacement>) -> Snippet {
        let file = self.file();
        match self.ending {
            Ending::Value(node) => {
                Snippet::from("return ")
                    + file.value(node, substitutions).alone(file)
                    + file.terminator()
            }
            _ => {
                file.copy(self.selection.range, &[file.replacements(substitutions), more].concat())
            }
        }
    }

    /// The same, ended by a `return` of the outputs. `bundled` makes one value of their names.
    pub fn body_with_outputs(
        &self,
        substitutions: &[Substitution],
        bundled: impl Fn(&str) -> String,
    ) -> Snippet {
        match self.last_assignment() {
            Some(it) => {
                let head = TextRange::new(range(it.node).start(), range(it.value).start());
                self.body(substitutions, vec![(head, "return ".into())])
            }
            None if self.outputs.is_empty() => self.body(substitutions, Vec::new()),
            None => {
                let names = bundled(&Carried::names(&self.outputs));
                let end = format!("return {names}{}", self.file().terminator());
                Snippet::lines([self.body(substitutions, Vec::new()), end.into()])
            }
        }
    }

    /// The statement that ends the selection by assigning its only output, and so can return it.
    fn last_assignment(&self) -> Option<Assignment<'t>> {
        let ([only], Ending::Falls) = (&self.outputs[..], &self.ending) else { return None };
        let (file, last) = (self.file(), *self.selection.nodes.last()?);
        let first =
            self.locals.within(range(last)).find(|it| it.variable == Some(only.variable))?;
        file.assignment(file.node(first.range)).filter(|it| {
            it.node == last
                && range(it.target) == first.range
                && it.written_type.is_none()
                && self.undeclared.iter().all(|it| it.variable != only.variable)
        })
    }

    /// Puts `call` in the selection's place, and `function` at its own, `gap` blank lines apart.
    pub fn replacements(
        &self,
        call: Value,
        function: Snippet,
        (placement, gap): (Placement, usize),
    ) -> Vec<Replacement> {
        let (file, selected) = (self.file(), self.selection.range);
        let (text, breaks) = (&*file.source.text, "\n".repeat(gap + 1));
        let mut all = match self.ending {
            Ending::Value(_) => file.replacements(&[Substitution {
                range: selected,
                form: Form::Plain,
                value: call,
            }]),
            _ => {
                // The target of that assignment stays the caller's.
                let (written, target) =
                    (call.text.to_string(), self.last_assignment().map(|it| it.target));
                let kept = target.and_then(|it| {
                    let at = refactor_text::whole_words(&written, file.text(it)).next()?;
                    let (before, after) =
                        (&written[..at.start().into()], &written[at.end().into()..]);
                    Some(Snippet::from(before) + file.copy(range(it), &[]) + after)
                });
                vec![(selected, kept.unwrap_or(call.text))]
            }
        };
        match placement {
            Placement::After(item) => {
                let end = text[..item.end_byte().min(text.len())].trim_end().len();
                let end = end + text[end..].find(['\r', '\n']).unwrap_or(text.len() - end);
                let at = TextRange::empty(refactor_text::size_of(end));
                let outer = refactor_text::indentation(text, range(item).start());
                all.push((at, (Snippet::from(breaks) + function).indented(outer).unanchored()));
            }
            Placement::Before(item) => {
                let first = std::iter::successors(Some(item), |it| comment_above(file, *it)).last();
                let start = range(first.unwrap_or(item)).start().min(selected.start());
                let start = line_start(text, start);
                let before = text[..start.into()].trim_start_matches(refactor_text::BOM);
                let blank = before[before.trim_end().len()..].matches('\n').count();
                let missing =
                    if before.trim().is_empty() { 0 } else { (gap + 1).saturating_sub(blank) };
                let lead = Snippet::from("\n".repeat(missing));
                all.insert(0, (TextRange::empty(start), lead + function + breaks));
            }
        }
        all
    }

    /// Where the type of a variable is asked for: at its first use, where a test may have narrowed it.
    pub fn asked_at(&self, carried: &Carried) -> TextSize {
        let is_written = self
            .locals
            .within(self.selection.range)
            .any(|it| it.variable == Some(carried.variable) && it.writes());
        let is_plain = self.locals.at(carried.first).is_some_and(|it| it.form == Form::Plain);
        if is_written || !is_plain { carried.declared.start() } else { carried.first.start() }
    }

    /// The type parameters of `lists` that `text` names, and those that these name.
    pub fn type_parameters(&self, lists: &[Node], text: &str) -> Vec<String> {
        let all = lists.iter().flat_map(|it| refactor_syntax::tree::children(*it));
        let all: Vec<_> = all.map(|it| self.file().text(it)).collect();
        let is_named = |own: &str, text: &str| {
            let head = own.trim_start_matches('*').split([':', '=']).next().unwrap_or_default();
            let names = head.split(',').filter_map(|it| it.split_whitespace().next());
            names.into_iter().any(|name| refactor_text::whole_words(text, name).next().is_some())
        };
        let bounds: Vec<_> = all.iter().copied().filter(|it| is_named(it, text)).collect();
        let bounds = bounds.join(" ");
        all.into_iter().filter(|it| is_named(it, &bounds)).map(str::to_owned).collect()
    }
}

impl Carried {
    pub fn names(all: &[Self]) -> String {
        all.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ")
    }
}

/// The comment on the line above, unless it is the file's first line.
fn comment_above<'t>(file: &File, node: Node<'t>) -> Option<Node<'t>> {
    let comment = node.prev_sibling().filter(Node::is_extra)?;
    let is_close = comment.end_position().row + 1 == node.start_position().row;
    (is_close && file.starts_its_line(range(comment).start()) && comment.start_position().row > 0)
        .then_some(comment)
}
