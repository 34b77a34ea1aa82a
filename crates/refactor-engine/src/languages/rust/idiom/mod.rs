//! How Rust writes what is extracted and inlined. A new function starts as rust-analyzer's.

mod function;
mod names;
mod numbers;
mod variable;

use refactor_syntax::code::{Form, Function, descendants, field, has, is_path, member, prefixed};
use refactor_syntax::tree::{Node, ancestors, children, range};
use refactor_text::TextRange;

use super::{RustSession, effects};
use crate::api::Result;
use crate::operations::code::{
    Context, Declared, Extracted, File, Idiom, Replacement, Rewriting, Snippet, Substitution, Value,
};
use crate::operations::extract::Selection;
use crate::semantics::{Effect, Language};
use crate::workspace::{Plan, Relation, View};

struct RustIdiom;

/// Runs a planner that carries code elsewhere, and then has the imports follow.
pub(super) fn carry(
    session: RustSession,
    view: &View,
    language: &dyn Language,
    planner: impl FnOnce(&Context) -> Result<Plan>,
) -> Result<Plan> {
    let plan = planner(&Context { session: &session, view, language, idiom: &RustIdiom })?;
    names::with_imports(&session, view, plan)
}

impl Idiom for RustIdiom {
    fn declaration(&self, Declared { name, written_type, value, is_mutable }: Declared) -> Snippet {
        let written = written_type.map(|it| Snippet::from(": ") + it).unwrap_or_default();
        let value = value.map(|it| Snippet::from(" = ") + it).unwrap_or_default();
        Snippet::from(if is_mutable { "let mut " } else { "let " }) + name + written + value
    }

    fn discarded(&self, value: Snippet, is_a_call: bool) -> Snippet {
        if is_a_call { value } else { Snippet::from("let _ = ") + value }
    }

    fn nothing(&self) -> &'static str {
        "()"
    }

    fn variable<'t>(
        &self,
        context: &Context,
        file: &'t File,
        node: Node<'t>,
        name: &str,
    ) -> Result<Extracted<'t>> {
        variable::extracted(context, file, node, name)
    }

    fn function(&self, context: &Context, selection: &Selection, name: &str) -> Result<Plan> {
        function::plan(context, selection, name)
    }

    fn typed(
        &self,
        _: &Context,
        value: Value,
        node: (&File, Node),
        written: (&File, Node),
    ) -> Result<Value> {
        Ok(numbers::typed(value, node, written))
    }

    fn receiver(
        &self,
        context: &Context,
        (_, method): (&File, &Function),
        (file, base): (&File, Node),
    ) -> Result<Option<Value>> {
        let (value, Some(receiver)) = (file.value(base, &[]), method.receiver) else {
            return Ok(None);
        };
        let given = match prefixed(refactor_syntax::code::without_brackets(base)) {
            Some((operator, _)) => operator.to_owned(),
            None if is_path(base) => {
                type_of_name(context, file, member(base).map_or(base, |it| it.1))?
                    .unwrap_or_default()
            }
            None => type_of(context, file, base)?.unwrap_or_default(),
        };
        let is_a_box = ["Box<", "Rc<", "Arc<"].iter().any(|it| given.starts_with(it))
            || given.contains("Guard<");
        let target = if is_a_box { value.clone().behind("*") } else { value.clone() };
        Ok(Some(match (has(receiver.node, "&"), given.starts_with('&')) {
            _ if receiver.written_type.is_some() => value,
            (true, false) => {
                target.behind(if has(receiver.node, "mutable_specifier") { "&mut " } else { "&" })
            }
            (false, true) => value.behind("*"),
            _ => value,
        }))
    }

    /// Outside the impls of its type, `Self` is that type's name.
    fn respellings(
        &self,
        (home, code): (&File, Node),
        (file, place): (&File, Node),
    ) -> Vec<Substitution> {
        let own = |node| {
            ancestors(node).find(|it| it.kind() == "impl_item").and_then(|it| field(it, "type"))
        };
        let Some(written) = own(code) else { return Vec::new() };
        let is_the_same = ancestors(place)
            .find(|it| it.kind() == "impl_item")
            .and_then(|it| field(it, "type"))
            .is_some_and(|it| file.text(it) == home.text(written));
        let name =
            field(written, "type").filter(|_| written.kind() == "generic_type").unwrap_or(written);
        let selves = descendants(code)
            .filter(|it| !is_the_same && it.child_count() == 0 && home.text(*it) == "Self");
        let value = Value::name(home.copy(range(name), &[]));
        selves
            .map(|it| Substitution { range: range(it), form: Form::Plain, value: value.clone() })
            .collect()
    }

    fn may_outlive(&self, context: &Context, home: &File, names: &[TextRange]) -> Result<bool> {
        for name in names {
            let Some(written) = type_of_name(context, home, home.node(*name))? else { continue };
            if context.language.drop_effect(context.session, context.view, &written)?
                == Some(Effect::Possible)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn tidy(&self, context: &Context, plan: &Plan) -> Result<Rewriting> {
        let mut rewriting = numbers::needless_suffixes(context, plan)?;
        for (change, source) in plan.changes.iter().filter_map(|it| Some((it, it.after.as_ref()?)))
        {
            let file = File::of(source)?;
            let is_new = |it: &Node| {
                change
                    .origins
                    .at(range(*it).start())
                    .is_some_and(|it| it.relation() != Some(Relation::Kept))
            };
            let blocks =
                descendants(file.root()).filter(|it| it.kind() == "unsafe_block").filter(is_new);
            rewriting.add(&file, blocks.filter_map(|it| without_unsafe(&file, it)).flatten());
        }
        Ok(rewriting)
    }
}

/// An `unsafe` block inside another is a warning. These leave only its expression.
fn without_unsafe(file: &File, block: Node) -> Option<[Replacement; 2]> {
    let mut around = ancestors(block).take_while(|it| it.kind() != "function_item");
    around.find(|it| it.kind() == "unsafe_block")?;
    let [only] = children(block.named_child(0)?)[..] else { return None };
    let (whole, inner) = (range(block), range(file.tail(only)?));
    let brackets = if file.needs_brackets(file.shape(only), block) { ["(", ")"] } else { ["", ""] };
    let around =
        [TextRange::new(whole.start(), inner.start()), TextRange::new(inner.end(), whole.end())];
    Some([0, 1].map(|it| (around[it], brackets[it].into())))
}

/// The type of a variable or a field.
fn type_of_name(context: &Context, file: &File, name: Node) -> Result<Option<String>> {
    Ok(declared_type(&context.hover(file, range(name).start())?, file.text(name)))
}

fn declared_type(hover: &str, name: &str) -> Option<String> {
    let line = hover.lines().find(|it| it.contains(&format!("{name}: ")))?;
    effects::hovered_type(line.split(" = ").next()?)
}

/// The type of any expression.
fn type_of(context: &Context, file: &File, node: Node) -> Result<Option<String>> {
    const PROBE: &str = "__probe";
    let probe = Snippet::from(format!("({{ let {PROBE} = "))
        + file.value(node, &[]).text
        + format!("; {PROBE} }})");
    Ok(declared_type(&context.hover_after(file, vec![(range(node), probe)], PROBE)?, PROBE))
}
