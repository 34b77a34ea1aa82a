//! What is inlined, at which uses, and how its declaration goes afterwards.

use refactor_syntax::tree::{Node, ancestors, range};

use crate::api::report::{CheckName, WarningKind};
use crate::api::request::{Inline, Risk};
use crate::api::{Error, ErrorKind, Result, count, text};
use crate::operations::code::{Context, File};
use crate::semantics::{Aliases, Candidate, Ledger, Occurrence, Verdict, ambiguous};
use crate::workspace::{Location, Plan, Sequence};

pub(super) enum Removal {
    None,
    Local,
    Item,
}

pub(super) struct Subject {
    pub name: String,
    /// Its name.
    pub declared: Location,
    /// In order.
    pub uses: Vec<Location>,
    pub removal: Removal,
}

impl Subject {
    pub fn of(context: &Context, request: &Inline, found: &[Candidate]) -> Result<Self> {
        let subject = match Self::local(request, found)? {
            Some(local) => local,
            None => Self::item(context, request, found)?,
        };
        if subject.uses.is_empty() {
            let message = format!("`{}` has no use to inline", subject.name);
            let hint = text!["remove it with ", Command::Delete, " or ", Command::Edit];
            return Err(Error::new(ErrorKind::Unsupported, message, hint).at([found[0].site()]));
        }
        Ok(subject)
    }

    /// `None` unless the candidates are a function's own variable.
    fn local(request: &Inline, found: &[Candidate]) -> Result<Option<Self>> {
        let file = File::of(&found[0].source)?;
        let mut named = Vec::new();
        for candidate in found.iter().filter(|it| it.source.path == file.source.path) {
            let locals = file.locals(file.node(candidate.range));
            let name = locals.at(candidate.range);
            let variable = name.and_then(|it| it.variable).map(|it| &locals.variables[it]);
            let variable = variable.filter(|it| !it.is_global);
            named.extend(variable.map(|it| (it.declared, candidate)));
        }
        if named.iter().any(|it| it.0 == it.1.range) {
            named.retain(|it| it.0 == it.1.range);
        }
        let Some(&(declared, first)) = named.first() else { return Ok(None) };
        if named.iter().any(|it| it.0 != declared) {
            return Err(ambiguous(
                &request.symbol,
                &Vec::from_iter(named.iter().map(|it| it.1.clone())),
            ));
        }
        let locals = file.locals(file.node(first.range));
        let variable = locals.variables.iter().position(|it| it.declared == declared);
        let others =
            variable.into_iter().flat_map(|it| locals.of(it)).filter(|it| it.range != declared);
        let (others, name) = (Vec::from_iter(others), &file.source.text[declared]);
        if let Some(again) = others.iter().find(|it| it.writes()) {
            let (problem, hint) = (
                format!("`{name}` gets another value"),
                "only what keeps its first value can be inlined",
            );
            return Err(file.refusal(file.node(again.range), problem, hint));
        }
        let statement = file.assignment(file.node(declared)).map(|it| it.node);
        let above = statement.and_then(|it| it.prev_named_sibling());
        if let Some(attribute) = above.filter(|it| it.kind() == "attribute_item") {
            let problem = format!("`{name}` has an attribute, which its uses cannot take");
            return Err(file.refusal(
                attribute,
                problem,
                text!["make the change with ", Command::Edit],
            ));
        }
        let is_everywhere = first.range == declared;
        let uses = others
            .iter()
            .filter(|it| is_everywhere || named.iter().any(|own| own.1.range == it.range));
        let uses: Vec<_> = uses.map(|it| file.source.location(it.range.start())).collect();
        // A variable that is left without a use is an error or a warning.
        let removal = if uses.len() == others.len() { Removal::Local } else { Removal::None };
        let subject = Self {
            name: name.into(),
            declared: file.source.location(declared.start()),
            uses,
            removal,
        };
        subject.require_no_recursion(&file, file.node(declared))?;
        Ok(Some(subject))
    }

    fn item(context: &Context, request: &Inline, found: &[Candidate]) -> Result<Self> {
        let Context { session, view, language, .. } = *context;
        let mut symbol =
            language.symbol(session, view, &request.symbol, found.to_vec(), Aliases::Follow)?;
        let ledger = symbol.ledger_mut();
        let declaration = only_declaration(ledger)?;
        let home = File::of(&declaration.source)?;
        if let Some(variable) = home.assignment(home.node(declaration.range)) {
            require_unchanged(ledger)?;
            if home.holds_an_object(variable) {
                let message = format!(
                    "`{}` is one object that its uses share, and each would make its own",
                    ledger.name
                );
                let sites = vec![declaration.site()];
                session.task.risk(Risk::SideEffects, message, "leave it a variable", sites)?;
            }
        }
        let is_everywhere = found.iter().any(|it| it.declaration.is_some());
        let mut uses: Vec<_> =
            found.iter().map(|it| it.source.location(it.range.start())).collect();
        if is_everywhere {
            let whole = declaration.declaration.as_ref().map_or(declaration.range, |it| it.range);
            for (occurrence, verdict) in ledger.occurrences.iter().zip(&mut ledger.verdicts) {
                let is_inside = occurrence.source.path == home.source.path
                    && whole.contains_range(occurrence.range);
                if is_inside && !verdict.is_ours() {
                    *verdict = Verdict::Other;
                }
            }
            session
                .task
                .check(CheckName::Coverage, || ledger.settle(session, &request.decisions))?;
            uses = in_code(ledger)?;
        }
        let removal = if is_everywhere { Removal::Item } else { Removal::None };
        let subject =
            Self { name: ledger.name.clone(), declared: declaration.location(), uses, removal };
        subject.require_no_recursion(&home, home.node(declaration.range))?;
        Ok(subject)
    }

    fn require_no_recursion(&self, home: &File, name: Node) -> Result<()> {
        let whole =
            home.assignment(name).map(|it| it.node).or(name.parent()).map_or(range(name), range);
        let is_inside = |it: &&Location| it.path == home.source.path && whole.contains(it.offset);
        let Some(inner) = self.uses.iter().find(is_inside) else { return Ok(()) };
        let message = format!("`{}` uses itself", self.name);
        let hint = format!("name one of its other uses, as {}@FILE:LINE", self.name);
        Err(Error::new(ErrorKind::Unsupported, message, hint).at([home.source.site(inner.offset)]))
    }
}

/// With several, a call may run any of them.
fn only_declaration(ledger: &Ledger) -> Result<Occurrence> {
    let declarations = ledger.ours().map(|it| it.1).filter(|it| it.declaration.is_some());
    let declarations: Vec<_> = declarations.collect();
    let is_shared =
        |it: &Occurrence| it.declaration.as_ref().is_some_and(|it| it.owning_trait().is_some());
    let (name, hint) = (&ledger.name, text!["make the change with ", Command::Edit]);
    let message = match declarations[..] {
        [only] if !is_shared(only) => return Ok(only.clone()),
        [] => format!("`{name}` is not declared in the workspace"),
        [_] => format!("`{name}` belongs to a trait, so a use may mean another implementation"),
        _ => format!(
            "`{name}` has {}, and a use may mean any",
            count(declarations.len(), "declaration")
        ),
    };
    Err(Error::new(ErrorKind::Unsupported, message, hint)
        .at(declarations.iter().map(|it| it.site())))
}

/// A variable has its first value at one use only if no other may change it.
fn require_unchanged(ledger: &Ledger) -> Result<()> {
    let all = ledger.occurrences.iter().zip(&ledger.verdicts);
    let uses = all.filter(|it| *it.1 != Verdict::Other && it.0.declaration.is_none());
    let uses: Vec<_> = uses.map(|it| it.0).collect();
    for of_file in uses.chunk_by(|a, b| a.source.path == b.source.path) {
        let Ok(file) = File::of(&of_file[0].source) else { continue };
        let mut names = of_file.iter().map(|it| file.node(it.range));
        if let Some(name) = names.find(|it| file.may_change(file.qualified(*it))) {
            let problem = format!("`{}` may get another value", ledger.name);
            return Err(file.refusal(
                name,
                problem,
                "only what keeps its first value can be inlined",
            ));
        }
    }
    Ok(())
}

/// The uses that are evaluated. Imports, examples and the like are left for the removal to judge.
fn in_code(ledger: &Ledger) -> Result<Vec<Location>> {
    let ours: Vec<_> = ledger.ours().map(|it| it.1).filter(|it| it.declaration.is_none()).collect();
    let mut uses = Vec::new();
    for of_file in ours.chunk_by(|a, b| a.source.path == b.source.path) {
        let Ok(file) = File::of(&of_file[0].source) else { continue };
        let is_evaluated = |it: &&&Occurrence| {
            let node = file.node(it.range);
            let is_inert = |it: Node| {
                it.is_extra()
                    || it.kind().starts_with("import_")
                    || matches!(it.kind(), "use_declaration" | "export_clause" | "attribute_item")
            };
            let is_a_name = range(node) == it.range && node.kind().ends_with("identifier");
            let is_default_export = node.parent().is_some_and(|it| it.kind() == "export_statement");
            (is_a_name || file.locals(node).at(it.range).is_some())
                && !is_default_export
                && !ancestors(node).any(is_inert)
        };
        uses.extend(of_file.iter().filter(is_evaluated).map(|it| it.location()));
    }
    Ok(uses)
}

/// Deletes the declaration, now that only imports and prose name it.
pub(super) fn remove_item(context: &Context, declared: &Location) -> Result<Plan> {
    let Context { session, view, language, .. } = *context;
    let source = session.files().require(view, &session.files().confined(&declared.path)?)?;
    let all = source.declarations()?;
    let Some(declaration) = all.iter().find(|it| it.name_range.contains(declared.offset)) else {
        return super::remove_local(context, declared);
    };
    if all.iter().any(|it| it.range == declaration.range && it.name != declaration.name) {
        return super::remove_local(context, declared);
    }
    let mut deletion = language.deletion(session, view, &source, declaration)?;
    let (mut ledger, mut left, mut links) = (deletion.ledger(declaration)?, Vec::new(), Vec::new());
    for (id, occurrence) in ledger.occurrences.iter().enumerate() {
        let verdict = &mut ledger.verdicts[id];
        match () {
            () if !verdict.is_ours() || deletion.holds(id, occurrence) => {}
            () if deletion.is_removable_import(id)? => continue,
            () if occurrence.is_optional => links.push(occurrence.site()),
            () => left.push(occurrence.site()),
        }
        *verdict = Verdict::Other;
    }
    if !left.is_empty() {
        let message =
            format!("`{}` has {} that cannot be inlined", ledger.name, count(left.len(), "use"));
        let hint =
            format!("change those first, or inline single uses, as {}@FILE:LINE", ledger.name);
        return Err(Error::new(ErrorKind::InUse, message, hint).at(left));
    }
    if !links.is_empty() {
        let message = format!("the documentation still links to `{}`", ledger.name);
        session.task.warn(WarningKind::Mention, message, links);
    }
    deletion.record(&ledger)?;
    let mut steps = Sequence::new(view);
    deletion.remove(&mut steps)?;
    language.mend_imports(session, view, steps.finish(String::new()), &[])
}
