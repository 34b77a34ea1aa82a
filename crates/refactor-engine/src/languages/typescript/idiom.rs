//! How TypeScript and JavaScript write what is extracted and inlined.

use refactor_syntax::Language;
use refactor_syntax::code::{
    Function, Parsed, Shape, descendants, ends_its_function, exits, field, has, is_constant,
    is_function,
};
use refactor_syntax::flow::Exit;
use refactor_syntax::tree::{Node, ancestors, range};
use refactor_text::TextSize;

use super::TypeScript;
use crate::api::{Result, text};
use crate::operations::code::{
    Context, Declared, File, Idiom, Replacement, Rewriting, Snippet, Value,
};
use crate::operations::extract::{Carried, Ending, Extraction, Placement, Selection};
use crate::workspace::Plan;

impl Idiom for TypeScript {
    fn declaration(&self, Declared { name, written_type, value, is_mutable }: Declared) -> Snippet {
        let written = written_type.map(|it| Snippet::from(": ") + it).unwrap_or_default();
        let value = value.map(|it| Snippet::from(" = ") + it).unwrap_or_default();
        Snippet::from(if is_mutable { "let " } else { "const " }) + name + written + value
    }

    fn nothing(&self) -> &'static str {
        "undefined"
    }

    fn may_count_as_absent(&self, context: &Context, file: &File, node: Node) -> Result<bool> {
        Ok(has_type(context, file, node, &["undefined", "void"])? != Some(false))
    }

    fn is_pending(&self, context: &Context, file: &File, node: Node) -> Result<Option<bool>> {
        match node.kind() {
            "await_expression" => Ok(Some(false)),
            _ => has_type(context, file, node, &["Promise", "PromiseLike"]),
        }
    }

    fn function(&self, context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
        let (extraction, file) = (Extraction::of(context, selection)?, selection.file);
        extraction.require_one_ending()?;
        require_nothing_pending(context, &extraction)?;
        let writer = Writer { context, extraction: &extraction, member: member(selection)?, name };
        if writer.member.is_some() {
            extraction.require_new_method(context, "this", name)?;
        }
        let mut replacements = writer.replacements("")?;
        // The result's type is written only where the function around has one.
        if extraction.functions.iter().any(|it| it.result.is_some()) {
            let hover = context.hover_after(file, replacements.clone(), name)?;
            let own = extraction.functions.first().filter(|it| it.is_async == extraction.is_async);
            let written = own.and_then(|it| it.result).filter(|it| {
                matches!(extraction.ending, Ending::Returns)
                    && !it.kind().contains("predicate")
                    && it.kind() != "asserts"
            });
            if let Some(result) =
                written.map(|it| file.text(it).to_owned()).or(result_in(&hover, name))
            {
                replacements = writer.replacements(&format!(": {result}"))?;
            }
        }
        Rewriting::of(file, replacements).finish(context)
    }
}

/// Whether the expression's type names one of these. `None` if it may be anything.
fn has_type(context: &Context, file: &File, node: Node, names: &[&str]) -> Result<Option<bool>> {
    let shown = |named: Node, read: fn(&str, &str) -> Option<String>| -> Result<_> {
        let name = refactor_syntax::code::member(named).map_or(named, |it| it.1);
        let hover = context.hover(file, range(name).start())?;
        // An optional property's hover has its `undefined` only in the question mark.
        let is_optional = hover.contains(&format!("{}?:", file.text(name)))
            || descendants(node).any(|it| it.kind() == "optional_chain");
        Ok(read(&hover, file.text(name))
            .map(|it| if is_optional { it + " | undefined" } else { it }))
    };
    let written = match node.kind() {
        "identifier" | "member_expression" => shown(node, type_in)?,
        "call_expression" => shown(field(node, "function").unwrap_or(node), result_in)?,
        "new_expression" => field(node, "constructor").map(|it| file.text(it).into()),
        "object" | "array" | "template_string" | "regex" => return Ok(Some(false)),
        "binary_expression" if !["&&", "||", "??"].iter().any(|it| has(node, it)) => {
            return Ok(Some(false));
        }
        _ if is_function(node) => return Ok(Some(false)),
        _ if is_constant(node) => Some(file.text(node).into())
            .filter(|_| node.kind() == "undefined" || has(node, "void"))
            .or(Some(String::new())),
        _ => None,
    };
    let has_any = |written: &String, names: &[&str]| {
        names.iter().any(|it| refactor_text::whole_words(written, it).next().is_some())
    };
    Ok(written.and_then(|it| match has_any(&it, names) {
        false if matches!(&*it, "any" | "unknown") => None,
        found => Some(found),
    }))
}

/// An `async` function waits for the promise that it returns, which the selection left pending.
fn require_nothing_pending(context: &Context, extraction: &Extraction) -> Result<()> {
    let (file, nodes) = (extraction.file(), &extraction.selection.nodes);
    let results = match (&extraction.ending, &extraction.outputs[..]) {
        _ if !extraction.is_async => Vec::new(),
        (Ending::Value(node), _) => vec![*node],
        (Ending::Falls, [only]) => vec![file.node(only.declared)],
        (Ending::Returns, _) if ancestors(nodes[0]).any(|it| it.kind() == "try_statement") => {
            exits(nodes, Exit::Return).iter().filter_map(|it| it.named_child(0)).collect()
        }
        _ => Vec::new(),
    };
    for result in results {
        if TypeScript.is_pending(context, file, result)? == Some(true) {
            let problem = "the new function would wait for a promise that is left pending here";
            return Err(file.refusal(result, problem, "select less, or on to where it is awaited"));
        }
    }
    Ok(())
}

/// The member of a class whose `this` the selection uses.
fn member<'t>(selection: &Selection<'t>) -> Result<Option<Node<'t>>> {
    let has_its_own = |it: &Node| {
        is_function(*it) && it.kind() != "arrow_function" || it.kind() == "public_field_definition"
    };
    let nodes = selection.nodes.iter().flat_map(|it| descendants(*it));
    let bound = nodes.filter(|it| {
        matches!(it.kind(), "this" | "super")
            || it.kind() == "identifier" && selection.file.text(*it) == "arguments"
    });
    let mut member = None;
    for node in bound {
        let holder = ancestors(node).find(has_its_own);
        if holder.is_some_and(|it| selection.range.contains_range(range(it))) {
            continue;
        }
        let is_a_member = |it: &Node| it.parent().is_some_and(|it| it.kind() == "class_body");
        member = holder.filter(|it| is_a_member(it) && node.kind() != "identifier");
        if member.is_none() {
            let problem = format!(
                "`{}` would mean something else in a new function",
                selection.file.text(node)
            );
            return Err(selection.file.refusal(
                node,
                problem,
                text!["first give it a name with ", Command::Extract],
            ));
        }
    }
    Ok(member)
}

/// The code in a hover, on one line. `None` if the server has shortened it.
fn shown(hover: &str) -> Option<String> {
    let lines = hover.lines().skip_while(|it| it.trim().is_empty() || it.starts_with("```"));
    let code =
        lines.take_while(|it| !it.starts_with("```")).map(str::trim).collect::<Vec<_>>().join(" ");
    let is_whole = !code.contains("...;")
        && !code.contains("more ...")
        && !code.contains("<...>")
        && !code.ends_with("...");
    is_whole.then(|| code.replace("; }", " }"))
}

/// A function's signature in a hover, parsed.
fn signature(hover: &str, name: &str) -> Option<Parsed> {
    let code = shown(hover)?;
    let start = refactor_text::whole_words(&code, name)
        .find(|it| code[it.end().into()..].starts_with(['(', '<']))?;
    let text = format!("function f{} {{}}", &code[start.end().into()..]);
    let parsed = Parsed::of(Language::TypeScript, &text.as_str().into()).ok()??;
    (!parsed.root().has_error()).then_some(parsed)
}

fn result_in(hover: &str, name: &str) -> Option<String> {
    let parsed = signature(hover, name)?;
    let function = parsed.function(parsed.root().named_child(0)?)?;
    Some(parsed.text(function.result?).to_owned()).filter(|it| it != "any")
}

/// The type of a variable or a local function.
fn type_in(hover: &str, name: &str) -> Option<String> {
    let code = shown(hover)?;
    let rest = refactor_text::whole_words(&code, name)
        .map(|it| &code[it.end().into()..])
        .find(|it| it.starts_with([':', '?', '(', '<']))?;
    let Some(written) = rest.trim_start_matches('?').strip_prefix(": ") else {
        let parsed = signature(hover, name)?;
        let function = parsed.function(parsed.root().named_child(0)?)?;
        let list = parsed.text(field(function.node, "parameters")?);
        return Some(format!("{list} => {}", parsed.text(function.result?)));
    };
    let is_one_literal = !written.contains(" | ") && code.starts_with("const ");
    Some(
        match written {
            "true" | "false" if is_one_literal => "boolean",
            _ if is_one_literal && written.parse::<f64>().is_ok() => "number",
            _ if is_one_literal && written.starts_with('"') => "string",
            _ => written,
        }
        .to_owned(),
    )
}

struct Writer<'a, 't> {
    context: &'a Context<'a>,
    extraction: &'a Extraction<'t>,
    member: Option<Node<'t>>,
    name: &'a str,
}

impl Writer<'_, '_> {
    fn file(&self) -> &File {
        self.extraction.file()
    }

    fn replacements(&self, result: &str) -> Result<Vec<Replacement>> {
        let (it, file, name) = (self.extraction, self.file(), self.name);
        let typed =
            |own: &Carried| Ok(format!("{}{}", own.name, self.annotation(own, it.asked_at(own))?));
        let parameters = it.inputs.iter().map(typed).collect::<Result<Vec<_>>>()?.join(", ");
        let mut lines = Vec::new();
        for variable in &it.undeclared {
            lines.push(format!("let {}{}", typed(variable)?, file.terminator()).into());
        }
        let bundled = |names: &str| {
            if names.contains(',') { format!("{{ {names} }}") } else { names.to_owned() }
        };
        lines.push(it.body_with_outputs(&[], bundled));
        let body = Snippet::lines(lines);
        let classes = ancestors(it.selection.nodes[0])
            .filter(|it| self.member.is_none() && it.kind().contains("class"));
        let owners = it.functions.iter().map(|it: &Function| it.node).chain(classes);
        let lists: Vec<_> = owners.filter_map(|it| field(it, "type_parameters")).collect();
        let generics = it.type_parameters(&lists, &format!("{parameters} {result} {body}"));
        let angled = |all: &[String]| {
            if all.is_empty() { String::new() } else { format!("<{}>", all.join(", ")) }
        };
        let names: Vec<String> =
            generics.iter().filter_map(|it| it.split([' ', '=']).next()).map(Into::into).collect();
        let is_inferred =
            names.iter().all(|it| refactor_text::whole_words(&parameters, it).next().is_some());
        let keyword = if it.is_async { "async " } else { "" };
        let keywords = match self.member {
            None => format!("{keyword}function "),
            Some(member) => {
                let is_private = self.is_typed() && !name.starts_with('#');
                format!(
                    "{}{}{keyword}",
                    if is_private { "private " } else { "" },
                    if has(member, "static") { "static " } else { "" }
                )
            }
        };
        let function = file
            .block(format!("{keywords}{name}{}({parameters}){result}", angled(&generics)), body);
        let call = format!(
            "{}{}{name}{}({})",
            if it.is_async { "await " } else { "" },
            if self.member.is_some() { "this." } else { "" },
            if is_inferred { String::new() } else { angled(&names) },
            Carried::names(&it.inputs)
        );
        let call = Value::new(
            self.statement(call, bundled(&Carried::names(&it.outputs)))?,
            if it.is_async { Shape::PREFIXED } else { Shape::PRIMARY },
        );
        Ok(it.replacements(
            call,
            function,
            (self.member.map_or(it.top_level(), Placement::After), 1),
        ))
    }

    /// The call, with what takes its result.
    fn statement(&self, call: String, outputs: String) -> Result<String> {
        let (it, end) = (self.extraction, self.file().terminator());
        let nodes = &it.selection.nodes;
        let has_values = exits(nodes, Exit::Return).iter().any(|it| it.named_child_count() > 0);
        let is_assigned_later = |own: &Carried| {
            it.locals
                .of(own.variable)
                .any(|name| name.writes() && name.range.start() >= it.selection.range.end())
        };
        let mut lead = String::new();
        for new in it.outputs.iter().filter(|it| it.is_new) {
            lead +=
                &format!("let {}{}{end}\n", new.name, self.annotation(new, new.declared.start())?);
        }
        Ok(match it.ending {
            Ending::Value(_) => call,
            Ending::Returns if has_values || !ends_its_function(nodes[nodes.len() - 1]) => {
                format!("return {call}{end}")
            }
            _ if outputs.is_empty() => format!("{call}{end}"),
            _ if it.outputs.iter().all(|it| it.is_new) => {
                format!(
                    "{} {outputs} = {call}{end}",
                    if it.outputs.iter().any(is_assigned_later) { "let" } else { "const" }
                )
            }
            _ if it.outputs.len() == 1 => format!("{outputs} = {call}{end}"),
            _ => {
                format!("{lead}{}({outputs} = {call}){end}", if end.is_empty() { ";" } else { "" })
            }
        })
    }

    fn is_typed(&self) -> bool {
        self.file().language != Language::JavaScript
    }

    /// `: T`, or nothing in JavaScript.
    fn annotation(&self, variable: &Carried, at: TextSize) -> Result<String> {
        let file = self.file();
        if !self.is_typed() {
            return Ok(String::new());
        }
        let holder =
            file.node(variable.declared).parent().filter(|it| it.kind() != "optional_parameter");
        let written = holder.and_then(|it| field(it, "type")).and_then(|it| it.named_child(0));
        let written = written.map(|it| file.text(it).to_owned());
        let here = type_in(&self.context.hover(file, at)?, &variable.name);
        let declared =
            type_in(&self.context.hover(file, variable.declared.start())?, &variable.name);
        // As it is declared, unless a test has narrowed it.
        let found = if here == declared { written.or(here) } else { here.or(written) };
        found.map(|it| format!(": {it}")).ok_or_else(|| {
            let problem = format!("the server gives no whole type for `{}`", variable.name);
            file.refusal(file.node(variable.declared), problem, "first write its type there")
        })
    }
}
