//! How Python writes what is extracted and inlined.

use refactor_syntax::code::{Function, descendants, field, has};
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::{TextSize, is_word_char};

use super::Python;
use crate::api::{Result, text};
use crate::operations::code::{Context, Declared, File, Idiom, Rewriting, Snippet, Value};
use crate::operations::extract::{Carried, Ending, Extraction, Placement, Selection};
use crate::workspace::Plan;

/// The types that need no import.
const BUILT_IN: &str = "None bool bytearray bytes complex dict float frozenset int list object \
    range set slice str tuple type Exception";

/// A variable whose type the server is asked for.
const PROBE: &str = "__probe";

impl Idiom for Python {
    fn declaration(&self, Declared { name, value, .. }: Declared) -> Snippet {
        value.map(|it| name + " = " + it).unwrap_or_default()
    }

    fn nothing(&self) -> &'static str {
        "None"
    }

    fn receiver(
        &self,
        context: &Context,
        (home, method): (&File, &Function),
        (file, base): (&File, Node),
    ) -> Result<Option<Value>> {
        let last = descendants(base).last().unwrap_or(base);
        let hover = context.hover(file, range(last).start())?;
        let is_a_class = base.kind() != "call"
            && (["<class '", "type[", "(class)"].iter().any(|it| shown(&hover).starts_with(it))
                || method
                    .owner
                    .and_then(|it| field(it, "name"))
                    .is_some_and(|it| home.text(it) == file.text(base)));
        let value = file.value(base, &[]);
        Ok(match (is_a_class_method(home, method), is_a_class) {
            (true, false) => Some(Value::name(Snippet::from("type") + value.text.bracketed())),
            (false, true) => None,
            _ => Some(value),
        })
    }

    fn function(&self, context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
        let (mut extraction, file) = (Extraction::of(context, selection)?, selection.file);
        extraction.require_one_ending()?;
        let first = selection.nodes[0];
        let mut nodes = selection.nodes.iter().flat_map(|it| descendants(*it));
        let holder = ancestors(first).find(|it| it.kind().ends_with("_definition"));
        let bound = nodes.find(|it| {
            matches!(it.kind(), "global_statement" | "nonlocal_statement")
                || file.text(*it) == "locals()"
        });
        if let Some(at) =
            bound.or(holder.filter(|it| it.kind() == "class_definition").and(Some(first)))
        {
            let problem = "the code depends on the scope that it stands in";
            return Err(file.refusal(at, problem, text!["select less, or use ", Command::Edit]));
        }
        // `super()` and a private name need their class.
        let needs_its_class = extraction
            .locals
            .within(selection.range)
            .any(|it| &file.source.text[it.range] == "super");
        let private = selection.nodes.iter().find_map(|it| file.mangled(*it));
        let needs_its_class = needs_its_class || private.is_some();
        let taken = extraction.take_receiver().map(|it| it.0);
        let method = taken.or(extraction
            .functions
            .iter()
            .position(|it| needs_its_class && it.receiver.is_some()));
        if let Some(at) = private.filter(|_| method.is_none()) {
            let problem = format!("`{}` would be another name outside its class", file.text(at));
            return Err(file.refusal(at, problem, "first start it with one underscore"));
        }
        let writer = Writer {
            context,
            extraction: &extraction,
            method: method.map(|it| &extraction.functions[it]),
            name,
        };
        Rewriting::of(file, writer.replacements()?).finish(context)
    }
}

fn is_a_class_method(file: &File, method: &Function) -> bool {
    method.decorators.iter().any(|it| file.text(*it) == "@classmethod")
}

/// The first line of code in a hover.
fn shown(hover: &str) -> &str {
    hover.lines().find(|it| !it.starts_with("```") && !it.trim().is_empty()).unwrap_or_default()
}

struct Writer<'a, 't> {
    context: &'a Context<'a>,
    extraction: &'a Extraction<'t>,
    method: Option<&'a Function<'t>>,
    name: &'a str,
}

impl Writer<'_, '_> {
    fn replacements(&self) -> Result<Vec<crate::operations::code::Replacement>> {
        let (it, file, name) = (self.extraction, self.extraction.file(), self.name);
        let is_annotated = it.functions.iter().any(|it| {
            it.result.is_some() || it.parameters.iter().any(|it| it.written_type.is_some())
        });
        let receiver = self.method.and_then(|it| it.receiver).map(|it| file.text(it.pattern));
        if let Some(receiver) = receiver {
            it.require_new_method(self.context, receiver, name)?;
        }
        let mut parameters = Vec::from_iter(receiver.map(str::to_owned));
        for input in &it.inputs {
            let written =
                if is_annotated { self.type_of(input, it.asked_at(input))? } else { None };
            parameters
                .push(written.map_or(input.name.clone(), |it| format!("{}: {it}", input.name)));
        }
        let result = if is_annotated { self.result()? } else { None };
        let rest = format!(
            "({}){}",
            parameters.join(", "),
            result.map(|it| format!(" -> {it}")).unwrap_or_default()
        );
        let lists: Vec<_> =
            it.functions.iter().filter_map(|it| field(it.node, "type_parameters")).collect();
        let generics =
            Some(it.type_parameters(&lists, &rest).join(", ")).filter(|it| !it.is_empty());
        let generics = generics.map(|it| format!("[{it}]")).unwrap_or_default();
        let decorator = if self.method.is_some_and(|it| is_a_class_method(file, it)) {
            "@classmethod\n"
        } else {
            ""
        };
        let (keyword, awaited) = if it.is_async { ("async def", "await ") } else { ("def", "") };
        let (outputs, through) =
            (Carried::names(&it.outputs), receiver.map(|it| format!("{it}.")).unwrap_or_default());
        let lead = match it.ending {
            Ending::Returns
                if self.returns_values()
                    || !refactor_syntax::code::ends_its_function(
                        it.selection.nodes[it.selection.nodes.len() - 1],
                    ) =>
            {
                "return ".into()
            }
            _ if outputs.is_empty() => String::new(),
            _ => format!("{outputs} = "),
        };
        let call = format!("{lead}{awaited}{through}{name}({})", Carried::names(&it.inputs));
        let shape = if it.is_async {
            refactor_syntax::code::Shape::PREFIXED
        } else {
            refactor_syntax::code::Shape::PRIMARY
        };
        let function =
            file.block(format!("{decorator}{keyword} {name}{generics}{rest}"), self.body());
        let placement =
            self.method.map_or((it.top_level(), 2), |it| (Placement::After(it.node), 1));
        Ok(it.replacements(Value::new(call, shape), function, placement))
    }

    fn returns_values(&self) -> bool {
        let returns = refactor_syntax::code::exits(
            &self.extraction.selection.nodes,
            refactor_syntax::flow::Exit::Return,
        );
        returns.iter().any(|it| it.named_child_count() > 0)
    }

    fn body(&self) -> Snippet {
        let (it, file) = (self.extraction, self.extraction.file());
        let assigned =
            it.locals.within(it.selection.range).filter(|it| it.writes() && it.variable.is_none());
        let assigned = assigned.filter(|own| {
            !ancestors(file.node(own.range))
                .take_while(|node| it.selection.range.contains_range(range(*node)))
                .any(|it| has(it, "class"))
        });
        let globals: std::collections::BTreeSet<_> =
            assigned.map(|it| &file.source.text[it.range]).filter(|it| *it != "_").collect();
        let globals = Vec::from_iter(globals).join(", ");
        let first = if globals.is_empty() { String::new() } else { format!("global {globals}") };
        Snippet::lines([first.into(), it.body_with_outputs(&[], |names| names.to_owned())])
    }

    fn result(&self) -> Result<Option<String>> {
        let (it, file) = (self.extraction, self.extraction.file());
        Ok(match it.ending {
            Ending::Value(node) => {
                let probe =
                    Snippet::from(format!("({PROBE} := ")) + file.value(node, &[]).tight() + ")";
                self.readable(&self.context.hover_after(file, vec![(range(node), probe)], PROBE)?)
            }
            Ending::Returns => {
                it.functions.first().and_then(|it| it.result).map(|it| file.text(it).to_owned())
            }
            _ if it.outputs.is_empty() => Some("None".into()),
            _ => {
                let later = |own: &Carried| {
                    let mut names = it.locals.of(own.variable);
                    let next = names.find(|name| {
                        name.reads() && name.range.start() >= it.selection.range.end()
                    });
                    next.map_or(own.declared, |it| it.range).start()
                };
                let types = it.outputs.iter().map(|own| self.type_of(own, later(own)));
                let types = types.collect::<Result<Option<Vec<_>>>>()?;
                types.map(|all| match &all[..] {
                    [only] => only.clone(),
                    _ => format!("tuple[{}]", all.join(", ")),
                })
            }
        })
    }

    /// As it is declared, unless a test may have narrowed it.
    fn type_of(&self, variable: &Carried, at: TextSize) -> Result<Option<String>> {
        let file = self.extraction.file();
        let written = file.node(variable.declared).parent().and_then(|it| field(it, "type"));
        let written = written.map(|it| file.text(it).to_owned());
        let is_wide =
            |it: &String| ["|", "Optional", "Union", "object"].iter().any(|word| it.contains(word));
        if written.as_ref().is_some_and(|it| !is_wide(it)) {
            return Ok(written);
        }
        Ok(self.readable(&self.context.hover(file, at)?).or(written))
    }

    /// The type in a hover, if the file can spell it.
    fn readable(&self, hover: &str) -> Option<String> {
        let (file, shown) = (self.extraction.file(), shown(hover));
        let shown =
            shown.strip_prefix('(').and_then(|it| it.split_once(": ")).map_or(shown, |it| it.1);
        let mut members: Vec<_> = match shown.replace("int | float", "float") {
            whole if whole.contains("Literal") => {
                whole.split(" | ").map(|it| widened(it).to_owned()).collect()
            }
            whole => vec![whole],
        };
        members.dedup();
        let (written, start) = (members.join(" | "), self.extraction.selection.range.start());
        let is_plain = written.chars().all(|it| is_word_char(it) || "[]|,. ".contains(it));
        let mut needs_quotes = false;
        for word in written.split(|it| !is_word_char(it)).filter(|it| !it.is_empty()) {
            let binds = |it: &Node| match it.kind() {
                "class_definition" => field(*it, "name").is_some_and(|it| file.text(it) == word),
                kind => {
                    kind.starts_with("import_")
                        && it
                            .children_by_field_name("name", &mut it.walk())
                            .any(|it| file.text(field(it, "alias").unwrap_or(it)) == word)
                }
            };
            if !BUILT_IN.split_whitespace().any(|it| it == word) {
                let provider = descendants(file.root()).find(binds)?;
                let is_top = ancestors(provider)
                    .all(|it| matches!(it.kind(), "module" | "decorated_definition"));
                needs_quotes |= !is_top || range(provider).end() > start;
            }
        }
        let is_lazy = children(file.root()).iter().any(|it| {
            it.kind() == "future_import_statement" && file.text(*it).contains("annotations")
        });
        let written = if needs_quotes && !is_lazy { format!("\"{written}\"") } else { written };
        (is_plain && !written.is_empty()).then_some(written)
    }
}

/// `int` for `Literal[3]`.
fn widened(written: &str) -> &str {
    match written.strip_prefix("Literal[") {
        _ if written == "LiteralString" => "str",
        Some(it) if it.starts_with('"') => "str",
        Some(it) if it.starts_with("b\"") => "bytes",
        Some(it) if it.starts_with("True") || it.starts_with("False") => "bool",
        Some(it) if it.starts_with(|it: char| it == '-' || it.is_ascii_digit()) => "int",
        _ => written,
    }
}
