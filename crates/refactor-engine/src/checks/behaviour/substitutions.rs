//! Code that the caller has given other code for. That the two mean the same is the caller's claim,
//! but the operands that pass from one to the other must be evaluated as they were.
//!
//! ```text
//! square($N) -> $N * $N       square(next(ids))    would take two ids
//! ```

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use refactor_syntax::flow::{Code, Family, Flow, Function, Op, Pattern};
use refactor_syntax::tree;
use refactor_text::{TextRange, TextSize};

use super::compare::Verdict;
use super::files::{File, Spot};
use super::units::Units;
use super::{Context, bodies};
use crate::api::Result;
use crate::api::report::Site;
use crate::semantics::{Effect, Found};
use crate::workspace::{Destinations, Plan, Substitution};

const DROPPED: &str = "may have effects, and would no longer be evaluated";
const REPEATED: &str = "may have effects, and would be evaluated more than once";
const GUARDED: &str = "may have effects, and would not be evaluated as often as it is now";
const REORDERED: &str = "may have effects, and would change places with code that they concern";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Call,
    /// An assignment, or a way out.
    Action,
    Allocation,
    Variable,
    /// A read through a variable.
    Access,
}

/// One thing that is evaluated.
struct Step<'a> {
    kind: Kind,
    code: &'a Code,
    /// A character of its own, by which the origin map finds it again.
    anchor: TextSize,
    guards: Vec<Guard>,
    is_a_statement: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Guard {
    construct: TextRange,
    /// `None` for a closure.
    arm: Option<usize>,
}

impl Step<'_> {
    /// Whether nothing says which of the two comes first.
    fn is_apart_from(&self, other: &Self) -> bool {
        let closure = |it: &Self| it.guards.iter().rev().find(|it| it.arm.is_none()).copied();
        let mut both = self.guards.iter().zip(&other.guards);
        closure(self) != closure(other) || both.any(|(a, b)| a.construct == b.construct && a != b)
    }
}

/// Everything in the file, in the order of evaluation.
fn steps(flow: &Flow) -> Vec<Step<'_>> {
    fn walk<'a>(flow: &'a Flow, code: &'a Code, guards: &mut Vec<Guard>, all: &mut Vec<Step<'a>>) {
        let body = match code.op {
            Op::Function(index) if flow.functions[index].is_nested => &flow.functions[index].body,
            _ => &None,
        };
        for (index, part) in code.parts.iter().chain(body).enumerate() {
            let arm = match code.op {
                Op::Branch("with" | "try") => None,
                Op::Branch(_) | Op::Loop if index > 0 => Some(Some(index)),
                Op::Function(_) => Some(None),
                _ => None,
            };
            guards.extend(arm.map(|arm| Guard { construct: code.range, arm }));
            walk(flow, part, guards, all);
            guards.truncate(guards.len() - arm.iter().len());
            if let Some(last) = all.last_mut().filter(|it| std::ptr::eq(it.code, part)) {
                last.is_a_statement = matches!(code.op, Op::Statement);
            }
        }
        let (start, last) = (code.range.start(), code.range.end().checked_sub(1.into()));
        let leading = code.parts.first().filter(|it| it.range.start() == start);
        let (kind, anchor) = match &code.op {
            Op::Call(callee) => (Kind::Call, Some(callee.range.start())),
            Op::Assign(_) => (Kind::Action, leading.map(|it| it.range.end())),
            Op::Exit(_) => (Kind::Action, leading.and(last)),
            Op::Allocate => (Kind::Allocation, None),
            Op::Name(_) => (Kind::Variable, None),
            Op::Member(_) | Op::Index => (Kind::Access, last),
            Op::Dereference => (Kind::Access, None),
            _ => return,
        };
        let (anchor, guards) = (anchor.unwrap_or(start), guards.clone());
        all.push(Step { kind, code, anchor, guards, is_a_statement: false });
    }
    let mut all = Vec::new();
    let bodies = flow.functions.iter().filter(|it| !it.is_nested).flat_map(|it| &it.body);
    flow.top_level.iter().chain(bodies).for_each(|it| walk(flow, it, &mut Vec::new(), &mut all));
    all
}

/// One verdict for each file with substitutions. The code that holds them is taken out of `units`.
pub(super) fn check(context: &Context, units: &mut Units) -> Result<Vec<Verdict>> {
    let substitutions = &context.proposed.plan.substitutions;
    let of = |file: &File| substitutions.get(&file.source.path).map_or(&[][..], Vec::as_slice);
    // They are replaced, whether or not any of their text stays.
    let count = units.removed.len();
    units.removed.retain(|unit| {
        !of(unit.file()).iter().any(|it| it.range.intersect(unit.spot().range).is_some())
    });
    let pairs: Vec<_> = units.pairs.extract_if(.., |it| !of(it.0.file()).is_empty()).collect();
    let mut verdicts = Vec::new();
    for (old, new) in units.files.iter().filter_map(|it| it.old.as_ref().zip(it.new.as_ref())) {
        let Some(first) = of(old).first() else { continue };
        let file = Substituted::new(context, (old, new), of(old));
        let mut is_same = !file.writes_a_call && count == units.removed.len();
        // The template may be the body of the function that the pattern calls.
        let calls: BTreeSet<_> = file
            .old
            .iter()
            .filter(|it| it.kind == Kind::Call)
            .map(|it| (it.code.range.start(), it.code.range.end()))
            .collect();
        is_same &= of(old).iter().all(|it| calls.contains(&(it.range.start(), it.range.end())))
            && pairs.iter().any(|it| Rc::ptr_eq(it.0.file(), old));
        // A number that was an argument had its parameter's type.
        let is_a_number = |it: &TextRange| {
            old.source.text[*it].trim_start_matches('-').starts_with(|it: char| it.is_ascii_digit())
        };
        is_same &= !old.flow.family.copies_objects()
            || !of(old).iter().flat_map(|it| &it.operands).any(is_a_number);
        for (before, after) in pairs.iter().filter(|it| Rc::ptr_eq(it.0.file(), old)) {
            is_same = is_same && bodies::check(context, units, before, after)?.is_same();
        }
        if !is_same {
            let doubt = "is replaced as asked, by code that is not shown to do the same";
            verdicts.push(file.verdict()?.and(Verdict::Doubt(Spot::new(old, first.range), doubt)));
        }
    }
    Ok(verdicts)
}

/// One file's steps, before and after.
struct Substituted<'a> {
    context: &'a Context<'a>,
    file: &'a Rc<File>,
    substitutions: &'a [Substitution],
    old: Vec<Step<'a>>,
    new: Vec<Step<'a>>,
    /// The new steps that each old one has become.
    successors: HashMap<(TextSize, Kind), Vec<usize>>,
    writes_a_call: bool,
    effects: RefCell<HashMap<TextSize, bool>>,
}

impl<'a> Substituted<'a> {
    fn new(
        context: &'a Context<'a>,
        (file, after): (&'a Rc<File>, &'a Rc<File>),
        substitutions: &'a [Substitution],
    ) -> Self {
        let (old, new) = (steps(&file.flow), steps(&after.flow));
        let (mut successors, mut writes_a_call) = (HashMap::<_, Vec<_>>::new(), false);
        for (index, step) in new.iter().enumerate() {
            match context.origin(&after.source.location(step.anchor)) {
                Some(from) => successors.entry((from.offset, step.kind)).or_default().push(index),
                None => writes_a_call |= matches!(step.kind, Kind::Call | Kind::Action),
            }
        }
        let effects = RefCell::default();
        Self { context, file, substitutions, old, new, successors, writes_a_call, effects }
    }

    fn fault(&self, step: &Step, problem: &'static str) -> Result<Verdict> {
        Ok(Verdict::Fault(Spot::new(self.file, step.code.range), problem))
    }

    fn verdict(&self) -> Result<Verdict> {
        let (mut groups, mut rest) = (Vec::new(), self.substitutions);
        while let Some(outer) = rest.first() {
            let (group, later) = rest
                .split_at(rest.partition_point(|it| it.range.start() < outer.range.end()).max(1));
            groups.push((group, Vec::new()));
            rest = later;
        }
        for step in &self.old {
            let at = groups.partition_point(|it| it.0[0].range.end() <= step.anchor);
            let group = groups.get_mut(at).filter(|it| it.0[0].range.contains(step.anchor));
            group.into_iter().for_each(|it| it.1.push(step));
        }
        for (group, steps) in groups {
            self.context.session.task.budget.check()?;
            if let fault @ Verdict::Fault(..) = self.judge(group, &steps)? {
                return Ok(fault);
            }
        }
        Ok(Verdict::Same)
    }

    /// `group` is one substitution, and then those in it.
    fn judge(&self, group: &[Substitution], steps: &[&Step]) -> Result<Verdict> {
        let mut carried = Vec::new();
        for &step in steps {
            let innermost = group.iter().rfind(|it| it.range.contains(step.anchor));
            let mut operands = innermost.into_iter().flat_map(|it| &it.operands);
            let Some(operand) = operands.find(|it| it.contains(step.anchor)) else {
                if !self.writes_a_call && self.is_there_to_act(step)? {
                    return self.fault(step, DROPPED);
                }
                continue;
            };
            let successors =
                self.successors.get(&(step.anchor, step.kind)).map_or(&[][..], Vec::as_slice);
            let is_own = |it: &&Guard| {
                group[0].range.contains_range(it.construct) && !operand.contains_range(it.construct)
            };
            let own = step.guards.iter().filter(is_own).count();
            let is_guarded = |it: &usize| self.new[*it].guards.len() + own > step.guards.len();
            let problem = match successors {
                [] => Some(DROPPED),
                [_, _, ..] if step.kind == Kind::Allocation => {
                    return self.fault(step, "would make several objects in place of one");
                }
                [only] => (is_guarded(only) != (own > 0)).then_some(GUARDED),
                _ => Some(REPEATED),
            };
            if let Some(problem) = problem
                && self.acts(step)?
            {
                return self.fault(step, problem);
            }
            carried.extend(successors.iter().map(|it| (step, *it)));
        }
        let mut latest = 0;
        for (at, &(later, index)) in carried.iter().enumerate() {
            let before = if index < latest { &carried[..at] } else { &[] };
            for &(earlier, other) in before.iter().filter(|it| it.1 > index) {
                if earlier.is_apart_from(later) || self.new[other].is_apart_from(&self.new[index]) {
                    continue;
                }
                for (first, second) in [(earlier, later), (later, earlier)] {
                    if (self.concerns(first, second) || self.acts(second)?) && self.acts(first)? {
                        return self.fault(first, REORDERED);
                    }
                }
            }
            latest = latest.max(index);
        }
        Ok(Verdict::Same)
    }

    /// Apart from what its operands do.
    fn acts(&self, step: &Step) -> Result<bool> {
        let Op::Call(callee) = &step.code.op else { return Ok(step.kind == Kind::Action) };
        if let Some(known) = self.effects.borrow().get(&step.anchor) {
            return Ok(*known);
        }
        let acts = self.context.effect_of_callees(self.file, [callee.clone()])? == Effect::Possible;
        self.effects.borrow_mut().insert(step.anchor, acts);
        Ok(acts)
    }

    /// Whether a call that the pattern spells does more than the operators that replace it could.
    /// Of a library's function that is known only where its result is not used.
    fn is_there_to_act(&self, step: &Step) -> Result<bool> {
        let Op::Call(callee) = &step.code.op else { return Ok(false) };
        let is_own = || -> Result<bool> {
            let name = Spot::new(self.file, callee.range);
            let found = self.context.definitions(self.context.proposed.before, &[&name])?;
            Ok(found.iter().flatten().any(|it| matches!(it, Found::Inside(..))))
        };
        Ok((step.is_a_statement || is_own()?) && self.acts(step)?)
    }

    /// Whether `actor`, if it has effects, could change what `reader` gives.
    fn concerns(&self, actor: &Step, reader: &Step) -> bool {
        let flow = &self.file.flow;
        match (&reader.code.op, &actor.code.op) {
            _ if !matches!(actor.kind, Kind::Call | Kind::Action) => false,
            (Op::Name(name), Op::Assign(_)) => names_in(flow, actor.code).contains(name),
            // A variable that is passed as it is cannot be given another value.
            (Op::Name(name), _) if flow.family.has_ownership() => {
                let parts = actor.code.parts.iter().enumerate();
                let mut lent = parts.filter(|(at, it)| *at == 0 || !matches!(it.op, Op::Name(_)));
                lent.any(|it| names_in(flow, it.1).contains(name))
            }
            (Op::Name(name), _) => flow.functions.iter().any(|it| assigns_outside(flow, it, name)),
            (Op::Allocate, _) => false,
            _ if flow.family.has_ownership() => {
                !names_in(flow, actor.code).is_disjoint(&names_in(flow, reader.code))
            }
            _ => true,
        }
    }
}

fn names_in(flow: &Flow, code: &Code) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    flow.visit(code, &mut |it| {
        if let Op::Name(name) = &it.op {
            found.insert(name.clone());
        }
    });
    found
}

/// Whether the function gives a value to a variable of this name that is not its own.
fn assigns_outside(flow: &Flow, function: &Function, name: &str) -> bool {
    let Some(body) = function.body.as_ref().filter(|it| flow.assigned(it).contains(name)) else {
        return false;
    };
    let declares = |it: &Pattern| it.variables().iter().any(|it| it.name == name);
    let mut is_own = flow.family == Family::Python || function.parameters.iter().any(declares);
    flow.visit(body, &mut |code| match &code.op {
        Op::Let(pattern) if flow.family != Family::Python => is_own |= declares(pattern),
        Op::Operator(it) if it == "global" || it == "nonlocal" => {
            is_own &= !names_in(flow, code).contains(name)
        }
        _ => {}
    });
    !is_own
}

/// The same rules for code whose flow is not known, such as Java or the body of a macro. There any
/// operand that is more than names, literals and arithmetic may act.
pub(super) fn faults_in_unread_code(plan: &Plan) -> Result<Vec<(String, Site)>> {
    let (destinations, mut faults) = (Destinations::of(plan), Vec::new());
    for (path, substitutions) in &plan.substitutions {
        let Some(source) = plan.change_from(path).and_then(|it| it.before.as_ref()) else {
            continue;
        };
        let unread = super::files::Files::default().get(source)?.map(|it| it.flow.unread.clone());
        let is_unread = |it: &&Substitution| {
            unread.as_ref().is_none_or(|all| all.iter().any(|own| own.contains_range(it.range)))
        };
        if !substitutions.iter().any(|it| is_unread(&it)) {
            continue;
        }
        let tree = source.language.map(|it| tree::parse(it, &source.text)).transpose();
        let tree = tree.map_err(|it| source.past_limit(it))?.flatten();
        let root = tree.as_ref().map(|it| it.root_node());
        for Substitution { operands, .. } in substitutions.iter().filter(is_unread) {
            let mut latest = None;
            for &operand in operands.iter().filter(|it| may_act(root, **it)) {
                let ends = [operand.start(), operand.end() - TextSize::new(1)];
                let places = ends.map(|it| destinations.all(&source.location(it)));
                let is_replaced = substitutions
                    .binary_search_by_key(&operand.start(), |it| it.range.start())
                    .is_ok();
                let problem =
                    match &places.iter().max_by_key(|it| it.len()).map_or(&[][..], Vec::as_slice) {
                        [] if is_replaced => continue,
                        [] => DROPPED,
                        [(_, place)] if latest.replace(place.offset) <= Some(place.offset) => {
                            continue;
                        }
                        [_] => REORDERED,
                        _ => REPEATED,
                    };
                let note = format!(
                    "`{:.60}` {problem}",
                    source.text[operand].lines().next().unwrap_or_default()
                );
                faults.push((
                    format!("at {}, {note}", source.place(operand.start())),
                    source.site(operand.start()).noted(note),
                ));
            }
        }
    }
    Ok(faults)
}

/// Whether it has a token that calls, substitutes or assigns.
fn may_act(root: Option<tree::Node>, operand: TextRange) -> bool {
    let (start, end) = (operand.start().into(), operand.end().into());
    let Some(around) = root.and_then(|it| it.descendant_for_byte_range(start, end)) else {
        return true;
    };
    let mut open = vec![around];
    let nodes =
        std::iter::from_fn(|| open.pop().inspect(|it| open.extend(it.children(&mut it.walk()))));
    nodes.filter(|it| operand.contains_range(tree::range(*it))).any(|it| match it.kind() {
        "==" | "!=" | "<=" | ">=" => false,
        "`" | "++" | "--" | "$" | "metavariable" => true,
        kind => kind.ends_with(['(', '=']),
    })
}
