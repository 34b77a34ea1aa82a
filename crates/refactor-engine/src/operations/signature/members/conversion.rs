//! Makes one function a method, or one method a function, with all its uses.

use std::collections::BTreeSet;
use std::rc::Rc;

use heck::{ToLowerCamelCase, ToSnakeCase};
use refactor_syntax::NameRole;
use refactor_text::{Edit, TextRange, whole_words};

use super::super::job::Declared;
use super::super::refusals::explain_unclear;
use super::super::syntax::{File, Use};
use super::super::uses::{Reader, Uses, unsupported};
use super::super::writer::Writer;
use super::{Members, Subject};
use crate::api::report::CheckName;
use crate::api::request::Move;
use crate::api::{Error, ErrorKind, Result, text};
use crate::operations::rename::allow_exposure;
use crate::semantics::{Aliases, Candidate, Verdict};
use crate::workspace::{Location, Plan};

pub(super) struct Conversion<'a> {
    pub reader: &'a Reader<'a>,
    pub members: &'static dyn Members,
    pub uses: Uses,
    pub declared: Declared,
    pub owner: &'a str,
    pub has_receiver: bool,
    /// Whether the function becomes a method.
    pub is_joining: bool,
    request: &'a Move,
}

impl<'a> Conversion<'a> {
    pub fn new(
        reader: &'a Reader<'a>,
        request: &'a Move,
        named: &Candidate,
        owner: &'a str,
    ) -> Result<Self> {
        let refuse = |problem| unsupported(&named.source, named.range, problem);
        let (file, function) =
            reader.function(&named.source, named.range)?.ok_or_else(|| refuse("is no function"))?;
        let obstacle = match () {
            () if function.body.is_none() => Some("has no body"),
            () if reader.grammar.class(&file, file.node(named.range)).is_some() => {
                Some("is a constructor")
            }
            () => function.obstacle,
        };
        obstacle.map_or(Ok(()), |it| Err(refuse(it)))?;
        let uses = reader.uses(named.name(), vec![named.clone()])?;
        let is_another = |it: &&crate::semantics::Occurrence| {
            it.declaration.is_some() && it.location() != named.source.location(named.range.start())
        };
        if let Some(other) = uses.ledger.ours().map(|it| it.1).find(is_another) {
            let error =
                refuse("has an overload, an override or an interface, which could not follow");
            return Err(error.at([other.site()]));
        }
        let declared = Declared {
            id: uses.named,
            file,
            function,
            counterparts: Vec::new(),
            places: Vec::new(),
        };
        let members = reader.grammar.members();
        Ok(Self {
            reader,
            members,
            uses,
            declared,
            owner,
            has_receiver: false,
            is_joining: false,
            request,
        })
    }

    pub fn name(&self) -> TextRange {
        self.uses.ledger.occurrences[self.declared.id].range
    }

    pub fn subject(&self) -> Subject<'_> {
        let Declared { file, function, .. } = &self.declared;
        Subject {
            file,
            name: file.node(self.name()),
            function,
            owner: self.owner,
            has_receiver: self.has_receiver,
        }
    }

    fn refusal(&self, problem: &str) -> Error {
        unsupported(&self.declared.file.source, self.name(), problem)
    }

    pub fn join(mut self, has_receiver: bool) -> Result<Plan> {
        (self.has_receiver, self.is_joining) = (has_receiver, true);
        self.settle()?;
        let (Declared { file, function, .. }, mut names) = (&self.declared, Vec::new());
        let receiver = self.members.receiver().filter(|_| has_receiver);
        if receiver.is_some() {
            names = self.reader.uses_of(&self.declared, &function.parameters[0])?;
        }
        if names.iter().any(|it| self.reader.grammar.is_assigned(file.node(it.range))) {
            return Err(self.refusal("assigns to the parameter that would be its receiver"));
        }
        if names.iter().any(|it| self.members.is_tested(file.node(it.range))) {
            return Err(self
                .refusal("tests the parameter that would be its receiver, which may be missing"));
        }
        if receiver.is_some() && self.reader.grammar.rules().has_keywords {
            self.require_unnamed_receiver()?;
        }
        let ranges = Vec::from_iter(names.iter().map(|it| it.range));
        let mut own = self.members.join(self.subject(), &ranges).map_err(|it| self.refusal(it))?;
        for name in &names {
            let key = (name.role == NameRole::Shorthand).then(|| format!("{}: ", name.text()));
            own.push(
                Edit::replace(name.range, key.unwrap_or_default() + receiver.unwrap_or_default())
                    .into(),
            );
        }
        let write = |unbound: &BTreeSet<usize>| -> Result<Writer> {
            let mut writer = Writer::new(self.reader, Rc::clone(file));
            own.iter().for_each(|it| writer.add(&file.source, it.clone()));
            self.write_members(&mut writer, unbound).map(|()| writer)
        };
        // A value that the server cannot tell to be of the type goes on being passed.
        let unbound = write(&BTreeSet::new())?.unresolved_marks()?;
        self.finish(
            write(&unbound)?,
            format!("make `{}` a member of `{}`", self.uses.ledger.name, self.owner),
        )
    }

    pub fn leave(mut self) -> Result<Plan> {
        let file = self.declared.file.clone();
        self.has_receiver =
            self.members.has_receiver(file.node(self.name()), &self.declared.function);
        self.settle()?;
        let mut parameter = match self.reader.grammar.rules().has_keywords {
            true => self.owner.to_snake_case(),
            false => self.owner.to_lower_camel_case(),
        };
        let function = &self.declared.function;
        let own = &file.source.text
            [function.body.map_or(function.list.range, |it| it.cover(function.list.range))];
        while whole_words(own, &parameter).next().is_some() || !self.is_a_name(&parameter) {
            parameter.push('_');
        }
        let freed =
            self.members.leave(self.subject(), &parameter).map_err(|it| self.refusal(it))?;
        let mut writer = Writer::new(self.reader, file.clone());
        writer.declare(&self.uses.ledger.name, &[]);
        let renamed = freed.receivers.iter().map(|it| Edit::replace(*it, &parameter).into());
        freed.rewrites.into_iter().chain(renamed).for_each(|it| writer.add(&file.source, it));
        self.write_functions(&mut writer)?;
        self.finish(
            writer,
            format!("make `{}` of `{}` a function", self.uses.ledger.name, self.owner),
        )
    }

    /// Whatever hands the function on may hand on a keyword for its first parameter too.
    fn require_unnamed_receiver(&self) -> Result<()> {
        if self.sites()?.iter().all(|it| it.call.is_some()) {
            return Ok(());
        }
        let (Reader { session, view, language, .. }, Declared { file, function, .. }) =
            (self.reader, &self.declared);
        let token = Candidate {
            source: file.source.clone(),
            range: function.parameters[0].binding,
            declaration: None,
        };
        let symbol =
            language.symbol(session, view, token.name(), vec![token.clone()], Aliases::Ignore)?;
        let (ledger, own) = (
            symbol.ledger(),
            function.list.range.cover(function.body.unwrap_or(function.list.range)),
        );
        let outside = ledger.occurrences.iter().zip(&ledger.verdicts).find(|(it, verdict)| {
            let is_inside = it.source.path == file.source.path && own.contains_range(it.range);
            !is_inside && (verdict.is_ours() || matches!(verdict, Verdict::Unresolved(_)))
        });
        let refusal = || self.refusal("is handed on, and may be given its receiver by name");
        outside.map_or(Ok(()), |it| Err(refusal().at([it.0.site()])))
    }

    fn is_a_name(&self, text: &str) -> bool {
        use super::super::asked::Notation;
        text.ends_with('_') || self.reader.grammar.rules().name(text).is_ok()
    }

    /// Makes each use that cannot follow unresolved, and settles the ledger.
    fn settle(&mut self) -> Result<()> {
        let (session, name, mut unclear) =
            (self.reader.session, self.uses.ledger.name.clone(), Vec::new());
        for id in Vec::from_iter(self.uses.ledger.ours().map(|it| it.0)) {
            if let Err(reason) = self.site(id)? {
                unclear.extend(self.uses.ledger.occurrences[id].site_with_id().id);
                self.uses.ledger.verdicts[id] = Verdict::Unresolved(reason.into());
            }
        }
        session.task.check(CheckName::Coverage, || {
            let outcome = self.uses.ledger.settle(session, &self.request.decisions);
            outcome.map_err(|it| explain_unclear(it, &unclear, &name))
        })?;
        allow_exposure(session, &name, std::mem::take(&mut self.uses.exposure))
    }

    fn finish(&self, writer: Writer, summary: String) -> Result<Plan> {
        let mut plan = writer.finish(summary)?;
        let source = &self.declared.file.source;
        let destinations = crate::workspace::Destinations::of(&plan);
        let declared = destinations.all(&source.location(self.name().start())).pop().map(|it| it.1);
        let declared = declared.ok_or_else(|| self.refusal("could not be written anew"))?;
        self.require_name_free(&plan, &declared)?;
        plan.declared = vec![declared];
        Ok(plan)
    }

    /// In its new place the name must have the uses that it had, and no others.
    fn require_name_free(&self, plan: &Plan, declared: &Location) -> Result<()> {
        let (Reader { session, language, grammar, .. }, name) =
            (self.reader, &self.uses.ledger.name);
        let after = plan.applied_to(self.reader.view);
        let source = session.files().require(&after, &declared.path)?;
        let range = TextRange::at(declared.offset, self.name().len());
        let token = Candidate { source, range, declaration: None };
        let mut symbol = language.symbol(session, &after, name, vec![token], Aliases::Ignore)?;
        symbol.prepare_rename(name)?;
        let (mut used, mut rivals) = (Vec::new(), Vec::new());
        for (_, it) in symbol
            .ledger()
            .ours()
            .filter(|it| it.1.range != range || it.1.source.path != declared.path)
        {
            let is_used = |file: Rc<File>| {
                !matches!(grammar.usage(&file, file.node(it.range)), Use::Name | Use::Alias(_))
            };
            match () {
                // A string that looks it up found nothing before.
                () if it.declaration.is_some()
                    || it.source.text[..it.range.start().into()].ends_with(['"', '\'']) =>
                {
                    rivals.push(it.site())
                }
                () => used
                    .extend(self.reader.file(&it.source)?.is_some_and(is_used).then(|| it.site())),
            }
        }
        if rivals.is_empty() && used.len() == self.sites()?.len() {
            return allow_exposure(session, name, symbol.exposure(name)?);
        }
        let message = format!(
            "something else is called `{name}` where it would be declared or used (places are in the proposed text)"
        );
        let hint = text!["give one of them another name first, with ", Command::Rename];
        let own = || vec![symbol.ledger().occurrences[symbol.ledger().anchor].site()];
        let sites = [rivals, used].into_iter().find(|it| !it.is_empty()).unwrap_or_else(own);
        Err(Error::new(ErrorKind::Conflict, message, hint).at(sites))
    }
}
