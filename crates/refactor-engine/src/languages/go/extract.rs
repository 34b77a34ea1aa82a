//! A new Go function: the types of its variables, and how a `return` in it reaches the caller.

use refactor_syntax::Kind;
use refactor_syntax::code::{
    Access, Conditional, descendants, ends_its_function, exits, field, is_constant, is_field,
    member, prefixed, projection,
};
use refactor_syntax::flow::Exit;
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::TextRange;

use super::effects::hovered_type;
use crate::api::{Result, text};
use crate::operations::code::{
    Context, File, Replacement, Rewriting, Snippet, Substitution, Value,
};
use crate::operations::extract::{Carried, Ending, Extraction, Selection};
use crate::workspace::Plan;

/// A variable whose type the server is asked for.
const PROBE: &str = "probe__";

pub(super) fn plan(context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
    let (mut extraction, file) = (Extraction::of(context, selection)?, selection.file);
    let mut writer = Writer { context, file, name, receiver: None, lent: Vec::new() };
    for input in &extraction.inputs {
        writer.lent.extend(writer.need(&extraction, input)?.map(|_| input.clone()));
    }
    for output in extraction.outputs.iter().filter(|it| it.is_new) {
        if writer.need(&extraction, output)? == Some(Need::Address) {
            let problem = format!(
                "the address of `{}` is taken, and the caller would get a copy",
                output.name
            );
            return Err(file.refusal(
                file.node(output.declared),
                problem,
                "leave its declaration out of the selection",
            ));
        }
    }
    extraction.outputs.retain(|it| writer.lent.iter().all(|own| own.variable != it.variable));
    let receivers: Vec<_> = extraction.functions.iter().filter_map(|it| it.receiver).collect();
    if !writer.lent.iter().any(|it| receivers.iter().any(|own| range(own.pattern) == it.declared)) {
        writer.receiver =
            extraction.take_receiver().map(|(method, it)| (extraction.functions[method].node, it));
    }
    Rewriting::of(file, writer.replacements(&extraction)?).finish(context)
}

struct Writer<'a, 't> {
    context: &'a Context<'a>,
    file: &'t File,
    name: &'a str,
    /// With its method.
    receiver: Option<(Node<'t>, Carried)>,
    /// The inputs that are passed by pointer.
    lent: Vec<Carried>,
}

/// Why a copy of a variable would not do.
#[derive(PartialEq)]
enum Need {
    /// A struct or an array is changed.
    Change,
    Address,
}

/// The parts of the function and its call that depend on how the selection ends.
struct Results {
    types: Vec<String>,
    body: Snippet,
    /// With `{}` for the call.
    caller: String,
}

impl<'t> Writer<'_, 't> {
    fn type_of(&self, variable: &Carried) -> Result<String> {
        let (file, node) = (self.file, self.file.node(variable.declared));
        let holder =
            node.parent().filter(|it| matches!(it.kind(), "parameter_declaration" | "var_spec"));
        if let Some(written) = holder.and_then(|it| field(it, "type")) {
            return Ok(file.text(written).to_owned());
        }
        hovered_type(&self.context.hover(file, variable.first.start())?).ok_or_else(|| {
            let problem = format!("the server gives no type for `{}`", variable.name);
            file.refusal(node, problem, text!["mend the errors that ", Command::Check, " reports"])
        })
    }

    fn need(&self, extraction: &Extraction, input: &Carried) -> Result<Option<Need>> {
        let (written, mut need) = (self.type_of(input)?, None);
        let is_shared = is_a_reference(&written);
        let names = extraction.locals.within(extraction.selection.range);
        for name in names.filter(|it| it.variable == Some(input.variable)) {
            let node = self.file.node(name.range);
            let whole =
                std::iter::successors(Some(node), |it| projection(*it)).last().unwrap_or(node);
            let is_borrowed = whole.parent().and_then(prefixed).is_some_and(|it| it.0 == "&");
            if is_shared && whole != node {
                continue;
            }
            let method = member(whole).filter(|_| is_field(whole, &["function"]));
            let hover =
                method.map(|it| self.context.hover(self.file, range(it.1).start())).transpose()?;
            let signature =
                hover.iter().flat_map(|it| it.lines()).find_map(|it| it.strip_prefix("func ("));
            let takes_a_pointer =
                signature.and_then(|it| it.split(')').next()).is_some_and(|it| it.contains('*'));
            // A slice of an array points into it.
            let is_sliced = written.starts_with('[')
                && node.parent().is_some_and(|it| {
                    it.kind() == "slice_expression" && projection(node).is_some()
                });
            if is_borrowed || takes_a_pointer || is_sliced {
                return Ok(Some(Need::Address));
            } else if whole != node && self.file.access(whole) != Access::Read {
                need = Some(Need::Change);
            }
        }
        Ok(need)
    }

    fn replacements(&self, it: &Extraction<'t>) -> Result<Vec<Replacement>> {
        let is_lent = |own: &Carried| self.lent.iter().any(|it| it.variable == own.variable);
        let (mut parameters, mut arguments, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for input in &it.inputs {
            let (pointer, address) = if is_lent(input) { ("*", "&") } else { ("", "") };
            parameters.push(format!("{} {pointer}{}", input.name, self.type_of(input)?));
            arguments.push(format!("{address}{}", input.name));
        }
        for variable in it
            .undeclared
            .iter()
            .filter(|own| it.locals.at(own.first).is_some_and(|it| !it.declares))
        {
            lines.push(format!("var {} {}", variable.name, self.type_of(variable)?).into());
        }
        let Results { types, body, caller } = self.results(it)?;
        let body = Snippet::lines(lines.into_iter().chain([body]));
        let results = match &types[..] {
            [] => String::new(),
            [only] => format!(" {only}"),
            _ => format!(" ({})", types.join(", ")),
        };
        let parameters = parameters.join(", ");
        let lists: Vec<_> =
            it.functions.iter().filter_map(|it| field(it.node, "type_parameters")).collect();
        let generics =
            Some(it.type_parameters(&lists, &format!("{parameters}{results} {body}")).join(", "));
        let generics =
            generics.filter(|it| !it.is_empty()).map(|it| format!("[{it}]")).unwrap_or_default();
        let (receiver, through) = match &self.receiver {
            Some((method, it)) => {
                let list = field(*method, "receiver").map_or("", |it| self.file.text(it));
                (format!("{list} "), format!("{}.", it.name))
            }
            None => Default::default(),
        };
        let function = self
            .file
            .block(format!("func {receiver}{}{generics}({parameters}){results}", self.name), body);
        let call =
            caller.replacen("{}", &format!("{through}{}({})", self.name, arguments.join(", ")), 1);
        Ok(it.replacements(Value::name(call), function, (it.top_level(), 1)))
    }

    /// `*p` for each name of a variable that is passed by pointer.
    fn dereferences(&self, it: &Extraction) -> Vec<Substitution> {
        let names = it.locals.within(it.selection.range);
        let lent =
            names.filter(|name| self.lent.iter().any(|it| Some(it.variable) == name.variable));
        let pointer = |at: TextRange| Value::name(self.file.copy(at, &[])).behind("*");
        lent.map(|it| Substitution { range: it.range, form: it.form, value: pointer(it.range) })
            .collect()
    }

    fn results(&self, it: &Extraction<'t>) -> Result<Results> {
        let (file, substitutions, nodes) = (self.file, self.dereferences(it), &it.selection.nodes);
        let outer = it.functions.first().map(|it| file.results(it)).unwrap_or_default();
        let outer: Vec<_> = outer
            .iter()
            .filter_map(|it| it.written_type)
            .map(|it| file.text(it).to_owned())
            .collect();
        if let Some(bare) = exits(nodes, Exit::Return)
            .into_iter()
            .find(|it| children(*it).is_empty() && !outer.is_empty())
        {
            return Err(file.refusal(
                bare,
                "the `return` gives the named results",
                "first write its values out",
            ));
        }
        let types = it.outputs.iter().map(|it| self.type_of(it)).collect::<Result<Vec<_>>>()?;
        let body = || it.body(&substitutions, Vec::new());
        Ok(match &it.ending {
            Ending::Value(node) => Results {
                types: self.types_of(*node, outer.len())?,
                body: body(),
                caller: "{}".into(),
            },
            Ending::Returns => {
                it.require_one_ending()?;
                let caller = match (outer.is_empty(), ends_its_function(nodes[nodes.len() - 1])) {
                    (true, true) => "{}",
                    (true, false) => "{}\nreturn",
                    (false, _) => "return {}",
                };
                Results { types: outer, body: body(), caller: caller.into() }
            }
            Ending::Falls => {
                let body = it.body_with_outputs(&substitutions, str::to_owned);
                Results { caller: self.assignment(it, &[])?, types, body }
            }
            Ending::Both(returns) => self.with_exit(it, returns, (types, outer))?,
        })
    }

    /// The types of an expression's values. `results` is how many its function has.
    fn types_of(&self, node: Node, results: usize) -> Result<Vec<String>> {
        let list =
            node.parent().filter(|it| it.kind() == "expression_list" && children(*it).len() == 1);
        let count =
            match list.and_then(|it| it.parent()).filter(|_| node.kind() == "call_expression") {
                Some(it) if it.kind() == "return_statement" => results,
                Some(it) if it.kind() != "range_clause" => {
                    field(it, "left").map_or(1, |it| children(it).len())
                }
                _ => 1,
            };
        let names: Vec<_> = (0..count).map(|it| format!("{PROBE}{it}")).collect();
        let probe = Snippet::from(format!("func() {{ {} := ", names.join(", ")))
            + self.file.value(node, &[]).text
            + " }";
        let of = |name: &String| {
            let hover =
                self.context.hover_after(self.file, vec![(range(node), probe.clone())], name)?;
            hovered_type(&hover).ok_or_else(|| {
                self.file.refusal(
                    node,
                    "the server gives no type for the expression",
                    "select whole statements",
                )
            })
        };
        names.iter().map(of).collect()
    }

    /// `a, b := {}` for the outputs, and for `more`, each with its type.
    fn assignment(&self, it: &Extraction, more: &[(String, String)]) -> Result<String> {
        let names = it.outputs.iter().map(|it| &*it.name).chain(more.iter().map(|it| &*it.0));
        let names = names.collect::<Vec<_>>().join(", ");
        let block = it.selection.nodes[0].parent().and_then(|it| it.parent()).map(range);
        let is_here = |own: &Carried| {
            let scope = it.locals.variables[own.variable].scope;
            block.is_some_and(|it| {
                it.end() == scope.end()
                    && (it.contains_range(scope) || ends_with_its_function(self.file, it))
            })
        };
        let is_known = |name: &str| {
            it.locals.variables.iter().any(|own| {
                own.name == name
                    && own.declared.end() <= it.selection.range.start()
                    && block.is_some_and(|it| {
                        it.end() == own.scope.end() && it.contains_range(own.scope)
                    })
            })
        };
        let mut new = Vec::from_iter(more.iter().filter(|it| !is_known(&it.0)).cloned());
        for output in it.outputs.iter().filter(|it| it.is_new) {
            new.push((output.name.clone(), self.type_of(output)?));
        }
        Ok(match () {
            () if names.is_empty() => "{}".into(),
            () if !new.is_empty() && it.outputs.iter().all(is_here) => format!("{names} := {{}}"),
            () => {
                new.iter()
                    .map(|(name, written)| format!("var {name} {}\n", written.replace("{}", "{ }")))
                    .collect::<String>()
                    + &names
                    + " = {}"
            }
        })
    }

    /// The new function gives the error that it would return, or else all its results and a flag.
    fn with_exit(
        &self,
        it: &Extraction<'t>,
        returns: &[Node<'t>],
        (mut types, outer): (Vec<String>, Vec<String>),
    ) -> Result<Results> {
        let file = self.file;
        let values = |it: Node<'t>| children(it).pop().map(children).unwrap_or_default();
        let others = |it: Node<'t>| {
            values(it).split_last().map(|it| Vec::from_iter(it.1.iter().map(|it| file.text(*it))))
        };
        let is_zero = |it: &Node| {
            is_constant(*it) || it.kind() == "composite_literal" && file.text(*it).ends_with("{}")
        };
        let only_fails = outer.last().is_some_and(|it| it == "error")
            && returns.iter().all(|own| {
                let all = values(*own);
                all.len() == outer.len()
                    && others(*own) == others(returns[0])
                    && all[..all.len() - 1].iter().all(is_zero)
                    && is_an_error(file, all[all.len() - 1])
            });
        let zeros = |all: &[String]| all.iter().map(|it| self.zero(it)).collect::<Result<Vec<_>>>();
        let (mut outputs, idle) =
            (it.outputs.iter().map(|it| it.name.clone()).collect::<Vec<_>>(), zeros(&types)?);
        let free = |stem: &str| {
            let is_free = |name: &String| {
                it.locals.names.iter().all(|own| {
                    file.source.text[own.range] != *name || stem == "err" && is_dead(it, own)
                })
            };
            [stem.to_owned()]
                .into_iter()
                .chain((2..).map(|it| format!("{stem}{it}")))
                .find(|it| is_free(it) && !outputs.contains(it))
                .unwrap_or_default()
        };
        let more: Vec<_> = match only_fails {
            true => vec![(free("err"), "error".to_owned())],
            false => {
                let results = outer.iter().enumerate().map(|(at, it)| {
                    (
                        free(&match at {
                            _ if it == "error" && at + 1 == outer.len() => "err".into(),
                            0 => "result".into(),
                            _ => format!("result{}", at + 1),
                        }),
                        it.clone(),
                    )
                });
                results.chain([(free("done"), "bool".to_owned())]).collect()
            }
        };
        let mut changes = Vec::new();
        for own in returns {
            let (all, end) = (values(*own), TextRange::empty(range(*own).end()));
            let lead: String = idle.iter().map(|it| format!("{it}, ")).collect();
            match (all.first(), all.last()) {
                (Some(first), Some(last)) if only_fails => changes.push((
                    TextRange::new(range(*first).start(), range(*last).start()),
                    lead.into(),
                )),
                (Some(first), _) => changes.extend([
                    (TextRange::empty(range(*first).start()), lead.into()),
                    (end, ", true".into()),
                ]),
                _ => changes.push((end, format!(" {lead}true").into())),
            }
        }
        let names: Vec<_> = more.iter().map(|it| it.0.clone()).collect();
        let (flag, carried) = (&names[names.len() - 1], &names[..names.len() - 1]);
        let (test, passed_on) = match others(returns[0]).filter(|_| only_fails) {
            Some(first) => (format!("{flag} != nil"), [first, vec![flag]].concat().join(", ")),
            None => (flag.clone(), carried.join(", ")),
        };
        let header = match it.outputs.is_empty() {
            true if names.len() == 1 && !only_fails => "if {}".to_owned(),
            true => format!("if {} := {{}}; {test}", names.join(", ")),
            false => format!("{}\nif {test}", self.assignment(it, &more)?),
        };
        types.extend(more.into_iter().map(|it| it.1));
        outputs.extend(zeros(&types[it.outputs.len()..])?);
        let body = Snippet::lines([
            it.body(&self.dereferences(it), changes),
            format!("return {}", outputs.join(", ")).into(),
        ]);
        let caller =
            file.block(header, format!("return {passed_on}").trim_end().into()).to_string();
        Ok(Results { types, body, caller })
    }

    fn zero(&self, written: &str) -> Result<String> {
        let Context { session, view, language, .. } = *self.context;
        let starts = |all: &[&str]| all.iter().any(|it| written.starts_with(it));
        let is_a_number = written.trim_end_matches(|it: char| it.is_ascii_digit());
        let name =
            written.split('[').next().and_then(|it| it.rsplit('.').next()).unwrap_or_default();
        Ok(match is_a_number {
            "int" | "uint" | "float" | "byte" | "rune" | "uintptr" | "time.Duration" => "0".into(),
            "string" => "\"\"".into(),
            "bool" => "false".into(),
            "error" | "any" => "nil".into(),
            _ if starts(&["*", "[]", "map[", "chan ", "<-", "func(", "interface", "io."]) => {
                "nil".into()
            }
            _ if starts(&["[", "struct", "time.Time"]) => format!("{written}{{}}"),
            _ => {
                let holders = language.search(session, view, name)?;
                let declared = holders.iter().flat_map(|it| it.declarations().unwrap_or_default());
                match declared
                    .into_iter()
                    .find(|it| it.name == name && it.containers.is_empty())
                    .map(|it| it.kind)
                {
                    Some(Kind::Struct) => format!("{written}{{}}"),
                    Some(Kind::Interface) => "nil".into(),
                    _ => format!("*new({written})"),
                }
            }
        })
    }
}

/// Whether copies of a value of this type share what it holds.
pub(super) fn is_a_reference(written: &str) -> bool {
    ["*", "[]", "map[", "chan ", "func("].iter().any(|it| written.starts_with(it))
}

/// Whether no value that the name has after the selection comes from before it.
fn is_dead(extraction: &Extraction, name: &refactor_syntax::code::Name) -> bool {
    let (selected, node) = (extraction.selection.range, extraction.file().node(name.range));
    !name.reads()
        || name.range.start() < selected.end()
        || name
            .variable
            .is_some_and(|it| extraction.locals.is_assigned_before(it, node, selected.end()))
}

/// Whether the block at `block` is a function's body, which shares its scope with the parameters.
fn ends_with_its_function(file: &File, block: TextRange) -> bool {
    file.node(block).parent().is_some_and(refactor_syntax::code::is_function)
}

/// Whether it cannot be `nil`: it is made here, or has just been tested.
fn is_an_error(file: &File, value: Node) -> bool {
    let is_made = field(value, "function")
        .is_some_and(|it| matches!(file.text(it), "errors.New" | "fmt.Errorf"))
        || prefixed(value).is_some_and(|it| it.0 == "&")
        || file
            .text(value)
            .rsplit('.')
            .next()
            .is_some_and(|it| it.starts_with("Err") && !it.contains('('));
    let branches =
        ancestors(value).find_map(Conditional::of).map(|it| it.branches).unwrap_or_default();
    is_made
        || branches.iter().any(|(test, block)| {
            let is_kept = descendants(*block)
                .all(|it| file.text(it) != file.text(value) || file.access(it) == Access::Read);
            range(*block).contains_range(range(value))
                && file.text(*test) == format!("{} != nil", file.text(value))
                && is_kept
        })
}
