//! A new function, as rust-analyzer proposes it, with the caller's name and without its blemishes.

use std::collections::BTreeSet;

use refactor_syntax::code::{
    Function, always_leaves, descendants, ends_its_function, field, has, is_block, is_field,
    is_function, is_loop, member, projection, statements,
};
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::{Edit, TextRange, TextSize, removals};

use crate::api::{Error, Result};
use crate::operations::action;
use crate::operations::code::{
    Context, File, Replacement, Rewriting, Snippet, Substitution, Value,
};
use crate::operations::extract::Selection;
use crate::workspace::{Draft, Plan, Sequence};

/// What a slice offers as well as the `Vec` or the `String` that lends it.
const OF_SLICES: &str = "len is_empty iter first last get contains chars bytes trim lines split \
    starts_with ends_with find parse to_lowercase to_uppercase windows chunks join";

type Mend = fn(&Context, &New) -> Result<Vec<Replacement>>;

pub(super) fn plan(context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
    // The server would write code that cannot be reached.
    if let Some(&last) =
        selection.nodes.last().filter(|it| always_leaves(**it) && !ends_its_function(**it))
    {
        let hint = "leave its last statement out, or select the value that it returns";
        return Err(selection.file.refusal(
            last,
            "the selection always leaves the code around it",
            hint,
        ));
    }
    let (Context { session, view, language, .. }, file) = (*context, selection.file);
    let refusal = || {
        let hint = "select whole statements or one expression, inside a function that is compiled";
        file.refusal(selection.nodes[0], "rust-analyzer offers no extraction here", hint)
    };
    let (mut sequence, mut selected) = (Sequence::new(view), selection.range);
    // The server extracts nothing from a macro's arguments, so it is given a copy of them.
    let is_in_a_macro = ancestors(selection.nodes[0]).any(|it| file.macro_name(it).is_some());
    if is_in_a_macro {
        let anchor =
            file.anchor(selection.nodes[0]).filter(|it| !it.needs_block).ok_or_else(refusal)?;
        let (at, head) = (range(anchor.statement).start(), "let _ = ");
        let mut draft = Draft::default();
        draft.edit(
            &file.source,
            Edit::insert(at, format!("{head}{}; ", &file.source.text[selected])),
        );
        sequence.push(draft.finish(session.files(), view, String::new())?);
        selected = TextRange::at(at + TextSize::of(head), selected.len());
    }
    let source = session.files().require(&sequence.view, &file.source.path)?;
    let at = language.question(session, &sequence.view, &source, selected.start())?;
    let proposed =
        action::by_id(session, &sequence.view, (&at, selected.len()), "extract_function")?;
    let done = sequence.count();
    sequence.push(proposed.ok_or_else(refusal)?.finish(String::new()));
    let old: BTreeSet<_> = functions(file).map(|it| it.0).collect();
    let now = File::of(&session.files().require(&sequence.view, &source.path)?)?;
    if functions(&now).all(|it| old.contains(it.0)) {
        let start = sequence.map(done, &source.location(selected.start())).ok_or_else(refusal)?;
        let names = provisional_names(file, &now, &sequence, start.offset).ok_or_else(refusal)?;
        let view = sequence.view.clone();
        sequence.push(Rewriting::of(&now, names).finish(&Context { view: &view, ..*context })?);
    }
    let apply = |sequence: &mut Sequence,
                 mend: &dyn Fn(&Context, &New) -> Result<Vec<Replacement>>| {
        let now = sequence.view.clone();
        let (context, file) = (
            Context { view: &now, ..*context },
            File::of(&session.files().require(&now, &source.path)?)?,
        );
        let (name, node) = functions(&file).find(|it| !old.contains(it.0)).ok_or_else(refusal)?;
        let new = New { file: &file, name, function: file.function(node).ok_or_else(refusal)? };
        sequence.push(Rewriting::of(&file, mend(&context, &new)?).finish(&context)?);
        Ok::<_, Error>(())
    };
    if is_in_a_macro {
        let offset = |it: TextSize| sequence.map(0, &file.source.location(it)).map(|it| it.offset);
        let start = offset(selection.range.start()).ok_or_else(refusal)?;
        let original = TextRange::at(start, selection.range.len());
        let is_there = |new: &New| {
            new.file.source.text.get(std::ops::Range::<usize>::from(original))
                == Some(&file.source.text[selection.range])
        };
        apply(&mut sequence, &|_, new| {
            into_the_macro(new, original).filter(|_| is_there(new)).ok_or_else(refusal)
        })?;
    }
    let mends: [Mend; 6] =
        [assigned_parameters, lifetimes, slices, returned_variables, idle_marks, attributes];
    mends.iter().try_for_each(|it| apply(&mut sequence, it))?;
    // Traced before it is named, since its name may be one that the moved code has too.
    let cursor = language.question(session, view, &file.source, selection.range.start())?;
    let traced = action::traced(session, view, sequence.finish(String::new()), &cursor)?;
    let mut sequence = Sequence::new(view);
    sequence.push(traced);
    apply(&mut sequence, &|_, new| {
        let names = new.call().and_then(|it| {
            descendants(field(it, "function")?).filter(|it| new.file.text(*it) == new.name).last()
        });
        Ok(names
            .into_iter()
            .chain(field(new.function.node, "name"))
            .map(|it| (range(it), name.into()))
            .collect())
    })?;
    Ok(sequence.finish(String::new()))
}

/// The server names the function after its variable, even if the file has a function of that name.
/// These set it and its call, the first after `start`, apart.
fn provisional_names(
    old: &File,
    now: &File,
    steps: &Sequence,
    start: TextSize,
) -> Option<Vec<Replacement>> {
    let kept = functions(old).filter_map(|it| {
        steps.surviving(0, &old.source.location(range(field(it.1, "name")?).start()))
    });
    let kept: BTreeSet<_> = kept.map(|it| it.offset).collect();
    let mut names = functions(now).filter_map(|it| field(it.1, "name"));
    let declared = names.find(|it| !kept.contains(&range(*it).start()))?;
    let called = descendants(now.root()).find(|it| {
        range(*it).start() >= start
            && it.child_count() == 0
            && now.text(*it) == now.text(declared)
            && now.call(*it).is_some()
    })?;
    Some([called, declared].map(|it| (range(it), "extracted_function__".into())).into())
}

/// Takes the call from the copy's statement to the place of the `original`.
fn into_the_macro(new: &New, original: TextRange) -> Option<Vec<Replacement>> {
    let statement = ancestors(new.call()?).find(|it| it.kind() == "let_declaration")?;
    let next = statement.next_sibling()?;
    let copy = TextRange::new(range(statement).start(), range(next).start());
    Some(vec![
        (copy, Snippet::default()),
        (original, new.file.copy(range(field(statement, "value")?), &[])),
    ])
}

/// The server passes a reference by value even where the code assigns to it for its caller.
fn assigned_parameters(_: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, Some(call)) = (new.file, new.call()) else { return Ok(Vec::new()) };
    let (own, outer, mut all) = (file.locals(new.function.body), file.locals(call), Vec::new());
    let arguments = field(call, "arguments").map(children).unwrap_or_default();
    for (parameter, argument) in new.function.parameters.iter().zip(arguments) {
        let variable = own.at(range(parameter.pattern)).and_then(|it| it.variable);
        let given = outer.at(range(argument)).and_then(|it| it.variable);
        let (Some(variable), Some(given), Some(written)) =
            (variable, given, parameter.written_type)
        else {
            continue;
        };
        let declared = outer.variables[given].declared;
        let is_repeated = ancestors(call)
            .any(|it| (is_loop(it) || is_function(it)) && !range(it).contains_range(declared));
        let is_live = is_repeated
            || outer.of(given).any(|it| it.reads() && it.range.start() >= range(call).end());
        if !own.is_reassigned(variable) || !is_live {
            continue;
        }
        let name = file.text(parameter.pattern);
        let uses = own.of(variable).filter(|it| !it.declares);
        let uses = uses.map(|it| Substitution {
            range: it.range,
            form: it.form,
            value: Value::name(name).behind("*"),
        });
        all.extend(file.replacements(&Vec::from_iter(uses)));
        all.push((range(parameter.node), format!("{name}: &mut {}", file.text(written)).into()));
        all.push((TextRange::empty(range(argument).start()), "&mut ".into()));
    }
    Ok(all)
}

fn functions(file: &File) -> impl Iterator<Item = (&str, Node<'_>)> {
    let all = descendants(file.root()).filter(|it| it.kind() == "function_item");
    all.filter_map(|it| Some((file.text(field(it, "name")?), it)))
}

struct New<'t> {
    file: &'t File,
    name: &'t str,
    function: Function<'t>,
}

impl<'t> New<'t> {
    fn call(&self) -> Option<Node<'t>> {
        let names = descendants(self.file.root())
            .filter(|it| it.child_count() == 0 && self.file.text(*it) == self.name);
        // The server may name it after a variable, and so after a method that is called elsewhere.
        let calls = names.filter_map(|it| self.file.call(it));
        calls
            .filter(|it| it.base.is_none_or(|it| self.file.text(it) == "self"))
            .map(|it| it.node)
            .next()
    }

    fn caller(&self) -> Option<Node<'t>> {
        ancestors(self.call()?).find(|it| it.kind() == "function_item")
    }
}

/// The server leaves a result's lifetime out even where that is ambiguous.
fn lifetimes(_: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, function) = (new.file, &new.function);
    let elided = |node: Node| -> Vec<(TextRange, &str)> {
        let own = descendants(node).filter(|it| {
            !ancestors(*it)
                .take_while(|it| range(node).contains_range(range(*it)))
                .any(|it| it.kind() == "function_type")
        });
        own.filter_map(|it| match it.kind() {
            "reference_type" | "self_parameter" if has(it, "&") && !has(it, "lifetime") => {
                Some((TextRange::empty(range(it.child(0)?).end()), " "))
            }
            "lifetime" if file.text(it) == "'_" => Some((range(it), "")),
            _ => None,
        })
        .collect()
    };
    let outputs = function.result.map(elided).unwrap_or_default();
    let inputs: Vec<_> =
        function.parameters.iter().filter_map(|it| it.written_type).flat_map(elided).collect();
    let lends_itself = function.receiver.is_some_and(|it| has(it.node, "&"));
    let header = children(function.node).into_iter().filter(|it| *it != function.body);
    let named: BTreeSet<_> = header
        .flat_map(descendants)
        .filter(|it| it.kind() == "lifetime")
        .map(|it| file.text(it))
        .collect();
    let lists = [function.node]
        .into_iter()
        .chain(function.owner)
        .filter_map(|it| field(it, "type_parameters"));
    let declared: BTreeSet<_> =
        lists.flat_map(descendants).map(|it| file.text(it)).chain(["'_", "'static"]).collect();
    let mut missing: Vec<_> = named.difference(&declared).map(|it| it.to_string()).collect();
    let mut replacements = Vec::new();
    if !outputs.is_empty()
        && !lends_itself
        && inputs.len() + named.iter().filter(|it| **it != "'_").count() != 1
    {
        let fresh = ('a'..='z')
            .map(|it| format!("'{it}"))
            .find(|it| !named.contains(&**it) && !declared.contains(&**it));
        let name = fresh.filter(|_| !inputs.is_empty() || !named.is_empty());
        missing.extend(name.clone());
        let name = name.unwrap_or("'static".into());
        // What is lent for changing is most often used again while the result lives.
        let is_shared =
            |it: &&(TextRange, &str)| !file.source.text[it.0.end().into()..].starts_with("mut ");
        let has_shared =
            inputs.iter().any(|it| is_shared(&it)) && outputs.iter().all(|it| is_shared(&it));
        let all = inputs.iter().filter(|it| !has_shared || is_shared(it)).chain(&outputs);
        replacements.extend(all.map(|(at, gap)| (*at, format!("{name}{gap}").into())));
    }
    let list = field(function.node, "type_parameters").and_then(|it| it.child(0));
    if let Some(before) = list.or(field(function.node, "name")).filter(|_| !missing.is_empty()) {
        let text = if list.is_some() {
            format!("{}, ", missing.join(", "))
        } else {
            format!("<{}>", missing.join(", "))
        };
        replacements.push((TextRange::empty(range(before).end()), text.into()));
    }
    Ok(replacements)
}

/// `&Vec<T>` and `&String` become `&[T]` and `&str`, where the body needs no more.
fn slices(_: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, locals, mut replacements) =
        (new.file, new.file.locals(new.function.body), Vec::new());
    for parameter in &new.function.parameters {
        let reference = parameter
            .written_type
            .filter(|it| it.kind() == "reference_type" && !has(*it, "mutable_specifier"));
        let Some(owner) = reference.and_then(|it| field(it, "type")) else { continue };
        let element = field(owner, "type_arguments")
            .filter(|_| file.text(owner).starts_with("Vec<"))
            .and_then(|it| it.named_child(0));
        let slice = element
            .map(|it| format!("[{}]", file.text(it)))
            .or((file.text(owner) == "String").then(|| "str".into()));
        let suits = |it: &refactor_syntax::code::Name| {
            let node = file.node(it.range);
            match projection(node) {
                Some(whole) => member(whole).is_none_or(|it| {
                    OF_SLICES.split_whitespace().any(|own| own == file.text(it.1))
                }),
                None => {
                    it.declares
                        || range(node) != it.range
                        || file.macro_around(node).and_then(|it| file.format_string(it)).is_some()
                        || is_field(node, &["value"])
                            && node.parent().is_some_and(|it| it.kind() == "for_expression")
                }
            }
        };
        let variable = locals.at(range(parameter.pattern)).and_then(|it| it.variable);
        if let Some(slice) = slice.filter(|_| variable.is_some_and(|it| locals.of(it).all(suits))) {
            replacements.push((range(owner), slice.into()));
        }
    }
    Ok(replacements)
}

/// `let x = value; x` becomes `value`.
fn returned_variables(_: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, body) = (new.file, new.function.body);
    let all = if is_block(body) { statements(body) } else { Vec::new() };
    let [.., declaration, last] = all[..] else { return Ok(Vec::new()) };
    let (result, declared) = (
        file.success(last).unwrap_or(last),
        field(declaration, "pattern").and_then(|it| file.assignment(it)),
    );
    let is_it = |it: &refactor_syntax::code::Assignment| {
        file.text(it.target) == file.text(result)
            && declaration.next_sibling() == Some(last)
            && declaration.prev_named_sibling().is_none_or(|it| it.kind() != "attribute_item")
    };
    let Some(declared) = declared.filter(is_it).filter(|_| result.kind() == "identifier") else {
        return Ok(Vec::new());
    };
    let value = file.copy(range(declared.value), &[]);
    let value = if result == last && file.needs_brackets(file.shape(declared.value), last) {
        value.bracketed()
    } else {
        value
    };
    Ok(vec![(
        range(declaration).cover(range(last)),
        file.copy(range(last), &[(range(result), value)]),
    )])
}

/// A variable that only one of the two functions changes is `mut` in both.
fn idle_marks(context: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, both) =
        (new.file, Vec::from_iter(new.caller().into_iter().chain([new.function.node])));
    let marks =
        both.iter().flat_map(|it| descendants(*it)).filter(|it| it.kind() == "mutable_specifier");
    let marks: Vec<_> = marks
        .filter(|it| it.parent().is_some_and(|it| !it.kind().starts_with("reference_")))
        .map(range)
        .collect();
    if marks.is_empty() {
        return Ok(Vec::new());
    }
    let found = context
        .language
        .diagnostics(context.session, context.view, std::slice::from_ref(&file.source))?
        .findings;
    let is_idle = |mark: &TextRange| {
        found
            .iter()
            .any(|it| it.code.as_deref() == Some("unused_mut") && it.range.contains_range(*mark))
    };
    let edits = removals(&file.source.text, marks.into_iter().filter(is_idle).collect());
    Ok(edits.into_iter().map(|it| (it.range, Snippet::default())).collect())
}

/// What a function under a `cfg` or a test calls is under the same.
fn attributes(_: &Context, new: &New) -> Result<Vec<Replacement>> {
    let (file, Some(caller)) = (new.file, new.caller()) else { return Ok(Vec::new()) };
    let attributes = |node: Node<'_>| -> Vec<String> {
        let above = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        above
            .take_while(|it| it.is_extra() || it.kind() == "attribute_item")
            .map(|it| file.text(it).to_owned())
            .collect()
    };
    let own = attributes(new.function.node);
    let is_in_tests = ancestors(caller)
        .any(|it| attributes(it).iter().any(|it| it == "#[cfg(test)]"))
        || file.source.is_named_as_a_test();
    let inherited = attributes(caller).into_iter().rev().filter_map(|it| match &*it {
        "#[test]" if !is_in_tests => Some("#[cfg(test)]".to_owned()),
        text if text.starts_with("#[cfg(") || text.starts_with("#[allow(") => Some(it),
        _ => None,
    });
    let lines: String = inherited.filter(|it| !own.contains(it)).map(|it| it + "\n").collect();
    Ok(Vec::from_iter(
        (!lines.is_empty())
            .then(|| (TextRange::empty(range(new.function.node).start()), lines.into())),
    ))
}
