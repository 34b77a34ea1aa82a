//! Finds the function's declarations and uses: under its name, its aliases and, for a constructor,
//! the names of its classes.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use refactor_syntax::Kind;
use refactor_text::TextRange;

use super::asked::Notation;
use super::grammar::Grammar;
use super::syntax::{Class, File, Function, Receiver, Use};
use crate::api::{Error, ErrorKind, Result, text};
use crate::semantics::{
    Aliases, Candidate, Exposure, Found, Language, Ledger, Occurrence, Session, Verdict,
};
use crate::workspace::{Location, Source, View};

/// What every step of the planner reads through.
pub(super) struct Reader<'a> {
    pub session: &'a Session<'a>,
    pub view: &'a View,
    pub language: &'a dyn Language,
    pub grammar: &'a dyn Grammar,
    /// Whether arguments change their positions, which no type need show.
    pub shifts_arguments: bool,
    pub files: RefCell<BTreeMap<PathBuf, Rc<File>>>,
}

/// One ledger for all the names that the function is called by.
pub(super) struct Uses {
    pub ledger: Ledger,
    /// The occurrence that the caller named.
    pub named: usize,
    pub exposure: Exposure,
    is_constructor: bool,
    /// The occurrences that call the constructor without naming a class.
    unnamed: BTreeSet<usize>,
}

pub(super) fn unsupported(source: &Source, range: TextRange, problem: &str) -> Error {
    let message = format!("`{}` at {} {problem}", &source.text[range], source.place(range.start()));
    let hint = text!["change it with edit steps in a ", Command::Batch];
    Error::new(ErrorKind::Unsupported, message, hint).at([source.site(range.start())])
}

fn token(source: &Arc<Source>, range: TextRange) -> Candidate {
    Candidate { source: source.clone(), range, declaration: None }
}

impl Reader<'_> {
    pub fn file(&self, source: &Arc<Source>) -> Result<Option<Rc<File>>> {
        let known = self
            .files
            .borrow()
            .get(&source.path)
            .filter(|it| it.source.text == source.text)
            .cloned();
        if known.is_some() || !self.language.owns(&source.path) {
            return Ok(known);
        }
        let file = File::parse(source)?.map(Rc::new);
        self.files.borrow_mut().extend(file.clone().map(|it| (source.path.clone(), it)));
        Ok(file)
    }

    pub fn function(
        &self,
        source: &Arc<Source>,
        name: TextRange,
    ) -> Result<Option<(Rc<File>, Function)>> {
        let file = self.file(source)?;
        Ok(file.and_then(|it| Some((it.clone(), self.grammar.function(&it, it.node(name))?))))
    }

    fn class(&self, source: &Arc<Source>, name: TextRange) -> Result<Option<Class>> {
        Ok(self.file(source)?.and_then(|it| self.grammar.class(&it, it.node(name))))
    }

    pub fn resolve(&self, tokens: &[Location]) -> Result<Vec<Vec<Found>>> {
        match tokens {
            [] => Ok(Vec::new()),
            _ => self.language.resolve(self.session, self.view, tokens),
        }
    }

    /// Which of the names before a method's, as in `Base.method`, are those of types.
    pub fn types_among(&self, names: Vec<Location>) -> Result<BTreeSet<Location>> {
        let (mut types, mut outlines) = (BTreeSet::new(), BTreeMap::new());
        for (found, name) in self.resolve(&names)?.into_iter().zip(names) {
            let Some(Found::Inside(source, range)) = found.first() else { continue };
            if !outlines.contains_key(&source.path) {
                outlines.insert(source.path.clone(), source.declarations()?);
            }
            let mut declared = outlines[&source.path].iter().filter(|it| is_type(it.kind));
            types.extend(declared.any(|it| it.name_range.contains(range.start())).then_some(name));
        }
        Ok(types)
    }

    pub fn uses(&self, given: &str, found: Vec<Candidate>) -> Result<Uses> {
        let first = found[0].clone();
        let class = self.class(&first.source, first.range)?.filter(|_| found.len() == 1);
        let start = class.as_ref().map_or(found, |it| vec![token(&first.source, it.name)]);
        let mut symbol =
            self.language.symbol(self.session, self.view, given, start, Aliases::Follow)?;
        if self.shifts_arguments {
            symbol.doubt_namesakes();
        }
        let mut ledger = symbol.ledger().clone();
        symbol.prepare_rename(&ledger.name)?;
        // Of the strings that a rename takes along, only an example is code that can be rewritten.
        for (id, it) in symbol.ledger().ours() {
            let is_an_example = |file: Rc<File>| self.grammar.example(&file, it.range).is_some();
            if !ledger.verdicts[id].is_ours() && self.file(&it.source)?.is_some_and(is_an_example) {
                ledger.verdicts[id] = Verdict::This;
            }
        }
        let exposure =
            if class.is_some() { Exposure::default() } else { symbol.exposure(&ledger.name)? };
        let (named, unnamed) = (ledger.anchor, BTreeSet::new());
        let mut uses = Uses { ledger, named, exposure, is_constructor: class.is_some(), unnamed };
        match class {
            Some(class) => {
                let lacking =
                    || unsupported(&first.source, class.name, "has no constructor of its own");
                uses.named =
                    uses.add(&first.source, class.constructor.ok_or_else(lacking)?, Verdict::This);
                uses.add_calls(&first.source, &class.own_calls);
            }
            None => uses.named = self.fullest(&uses.ledger, &first)?,
        }
        self.follow(&mut uses).map(|()| uses)
    }

    /// Among the overloads of what the caller named, the last with the most parameters.
    fn fullest(&self, ledger: &Ledger, named: &Candidate) -> Result<usize> {
        let owner = |it: Option<&refactor_syntax::Declaration>| it.map(|it| it.containers.clone());
        let mut ranked = Vec::new();
        for (id, it) in ledger.ours() {
            let Some((_, function)) = self.function(&it.source, it.range)? else { continue };
            let is_beside = it.source.path == named.source.path
                && owner(it.declaration.as_ref()) == owner(named.declaration.as_ref());
            let fixed = function.parameters.iter().filter(|it| !it.passing.is_variadic()).count();
            ranked.push((is_beside, fixed, id));
        }
        let refusal =
            || unsupported(&named.source, named.range, "is not declared with a list of parameters");
        ranked.into_iter().max().map(|it| it.2).ok_or_else(refusal)
    }

    /// Adds the occurrences of each other name that leads to the function.
    fn follow(&self, uses: &mut Uses) -> Result<()> {
        let (mut id, mut is_overridden, mut own_calls) = (0, false, uses.unnamed.clone());
        let mut followed = BTreeSet::new();
        while let Some(it) = uses.ledger.occurrences.get(id).cloned() {
            match uses.ledger.verdicts[id].is_ours().then(|| self.usage(uses, id)).transpose()? {
                Some(Use::Alias(name)) if followed.insert(it.source.location(name.start())) => {
                    self.include(uses, token(&it.source, name))?
                }
                Some(Use::Exported) => {
                    let at = self.language.question(
                        self.session,
                        self.view,
                        &it.source,
                        it.range.start(),
                    )?;
                    for found in self.session.references(self.view, at)? {
                        let Found::Inside(source, range) = found else { continue };
                        let is_it =
                            |it: &Occurrence| it.source.path == source.path && it.range == range;
                        let is_known = uses.ledger.ours().any(|(_, it)| is_it(it));
                        let name = &source.text[range];
                        if !is_known && name != "default" && self.grammar.rules().name(name).is_ok()
                        {
                            self.include(uses, token(&source, range))?;
                        }
                    }
                }
                Some(Use::Base(name)) => {
                    let unread = || unsupported(&it.source, name, "could not be read as a class");
                    let class = self.class(&it.source, name)?.ok_or_else(unread)?;
                    uses.add_calls(&it.source, &class.base_calls);
                    is_overridden |= class.constructor.is_some();
                    if class.constructor.is_none() {
                        own_calls.extend(uses.add_calls(&it.source, &class.own_calls));
                        self.include(uses, token(&it.source, name))?;
                    }
                }
                _ => {}
            }
            id += 1;
        }
        for id in own_calls.into_iter().filter(|_| is_overridden) {
            let reason = "it may make a subclass that has a constructor of its own";
            uses.ledger.verdicts[id] = Verdict::Unresolved(reason.into());
        }
        Ok(())
    }

    fn include(&self, uses: &mut Uses, name: Candidate) -> Result<()> {
        let ledger = &mut uses.ledger;
        let given = name.name().to_owned();
        let symbol =
            self.language.symbol(self.session, self.view, &given, vec![name], Aliases::Follow)?;
        let is_open = |it: &Verdict| it.is_ours() || matches!(it, Verdict::Unresolved(_));
        let known = ledger.occurrences.iter().zip(&ledger.verdicts).filter(|it| is_open(it.1));
        let known: BTreeSet<_> = known.map(|it| it.0.location()).collect();
        for (it, verdict) in symbol.ledger().occurrences.iter().zip(&symbol.ledger().verdicts) {
            if is_open(verdict) && !known.contains(&it.location()) {
                ledger.occurrences.push(Occurrence { follows: None, ..it.clone() });
                ledger.verdicts.push(verdict.clone());
            }
        }
        Ok(())
    }

    pub fn usage(&self, uses: &Uses, id: usize) -> Result<Use> {
        let it = &uses.ledger.occurrences[id];
        let Some(file) = self.file(&it.source)? else {
            return Ok(Use::Unclear("its file cannot be read as code"));
        };
        let example =
            self.grammar.example(&file, it.range).map(|code| file.only(code)).transpose()?;
        let example = example.flatten();
        let is_an_example = example.is_some();
        let file = example.map_or(file, Rc::new);
        let node = file.node(it.range);
        let is_named_class = uses.is_constructor && !uses.unnamed.contains(&id) && id != uses.named;
        let usage = match is_named_class {
            true => self.grammar.class_usage(&file, node),
            false => self.grammar.usage(&file, node),
        };
        Ok(match usage {
            Use::Name if it.is_decided && !refactor_syntax::tree::is_name(node.kind()) => {
                Use::Unclear("it is in a string")
            }
            Use::Call(mut call) if uses.is_constructor && call.receiver != Receiver::Passed => {
                call.receiver = Receiver::Bound;
                Use::Call(call)
            }
            Use::Base(_) if is_an_example => Use::Unclear("an example derives a class from it"),
            Use::Value(_) if uses.is_constructor => {
                Use::Unclear("the class is used as a value, and may be called there")
            }
            usage => usage,
        })
    }
}

pub(super) fn is_type(kind: Kind) -> bool {
    matches!(kind, Kind::Class | Kind::Struct | Kind::Interface | Kind::Type | Kind::Enum)
}

impl Uses {
    /// Adds a token that does not have the function's name.
    pub fn add(&mut self, source: &Arc<Source>, range: TextRange, verdict: Verdict) -> usize {
        self.ledger.occurrences.push(Occurrence {
            source: source.clone(),
            range,
            declaration: None,
            is_resolved: false,
            is_code: true,
            is_optional: false,
            is_decided: false,
            follows: None,
        });
        self.ledger.verdicts.push(verdict);
        self.ledger.verdicts.len() - 1
    }

    fn add_calls(&mut self, source: &Arc<Source>, callees: &[TextRange]) -> Vec<usize> {
        let ids: Vec<_> = callees.iter().map(|it| self.add(source, *it, Verdict::This)).collect();
        self.unnamed.extend(&ids);
        ids
    }
}
