//! The uses of a function that becomes a method, or of a method that becomes a function.

use std::collections::BTreeSet;
use std::rc::Rc;

use refactor_syntax::lists::ListEntry;
use refactor_syntax::tree::{self, Node};
use refactor_text::{Piece, Rewrite, TextRange};

use super::super::asked::Notation;
use super::super::rewrites::parenthesized;
use super::super::syntax::{Call, File, Form, Given, Receiver, Use, field, range};
use super::super::uses::unsupported;
use super::super::writer::Writer;
use super::Obstacle;
use super::conversion::Conversion;
use crate::api::Result;

/// Besides a name, what a member can be taken of without parentheses.
const POSTFIX_KINDS: &[&str] =
    &["subscript", "index_expression", "subscript_expression", "parenthesized_expression"];

/// A use that is written anew.
pub(super) struct Site {
    id: usize,
    file: Rc<File>,
    /// The name, with its module, type or receiver.
    path: TextRange,
    pub call: Option<Call>,
    /// The receiver, if the path starts with one.
    bound: Option<TextRange>,
}

impl Conversion<'_> {
    /// `None` for what stays as it is, such as an import.
    pub(super) fn site(&self, id: usize) -> Result<Result<Option<Site>, Obstacle>> {
        let (it, rules) = (&self.uses.ledger.occurrences[id], self.reader.grammar.rules());
        let Some(file) = self.reader.file(&it.source)? else {
            return Ok(Err("its file cannot be read as code"));
        };
        let name = file.node(it.range);
        if name.kind() == "comment" {
            return Ok(Ok(None));
        }
        if !tree::is_name(name.kind()) {
            return Ok(Err("it is in a string"));
        }
        let member = name
            .parent()
            .filter(|it| it.kind() == rules.member[0] && field(*it, rules.member[1]) != Some(name));
        let (path, base) =
            (member.unwrap_or(name), member.and_then(|it| field(it, rules.member[1])));
        let (call, receiver) = match self.reader.usage(&self.uses, id)? {
            Use::Name | Use::Alias(_)
                if name.parent().is_some_and(|it| it.kind().starts_with("export")) =>
            {
                return Ok(Err("it is exported by name"));
            }
            Use::Name | Use::Alias(_) if id == self.declared.id || is_imported(name) => {
                return Ok(Ok(None));
            }
            Use::Call(call) if call.is_super => return Ok(Err("it is called through `super`")),
            Use::Call(call)
                if call.leading == 0 && path.parent() == file.node(call.list.range).parent() =>
            {
                let receiver = call.receiver;
                (Some(call), receiver)
            }
            Use::Call(call) => (None, call.receiver),
            Use::Value(value) => (None, value.receiver),
            Use::Unclear(reason) => return Ok(Err(reason)),
            _ => return Ok(Err("it is neither called nor passed there")),
        };
        let is_a_type = match receiver {
            Receiver::IfType(name) if !self.is_joining => {
                !self.reader.types_among(vec![it.source.location(name.start())])?.is_empty()
            }
            receiver => receiver == Receiver::IfAny,
        };
        let bound = base.filter(|_| !self.is_joining && !is_a_type);
        let is_optional =
            |it: Node| tree::children(it).iter().any(|it| it.kind() == "optional_chain");
        let first = call
            .as_ref()
            .map(|it| it.arguments.first().is_some_and(|it| it.given == Given::Positional));
        let is_keyword = |call: &Call| {
            let parameter =
                self.declared.function.parameters.first().and_then(|it| it.name.clone());
            call.arguments.iter().any(|it| {
                it.given == Given::Keywords
                    || Some(it.given.clone()) == parameter.clone().map(Given::Keyword)
            })
        };
        Ok(match bound {
            _ if base.is_some() && super::super::descendants(path).any(is_optional) => {
                Err("it is in an optional chain")
            }
            Some(_) if self.has_receiver && call.is_none() => {
                Err("it is a value that holds its receiver")
            }
            Some(base) if !self.has_receiver && rules.form(base) != Form::Path => {
                Err("what it is called on would no longer be evaluated")
            }
            None if self.has_receiver
                && first != Some(true)
                && self.members.through_type(self.subject(), Vec::new()).is_none() =>
            {
                Err("no first argument could be its receiver")
            }
            None if self.has_receiver
                && first == Some(false)
                && call.as_ref().is_some_and(is_keyword) =>
            {
                Err("it may pass the receiver by its name")
            }
            _ => {
                let (path, bound) = (range(path), bound.map(range));
                Ok(Some(Site { id, file: file.clone(), path, call, bound }))
            }
        })
    }

    pub(super) fn sites(&self) -> Result<Vec<Site>> {
        let mut sites = Vec::new();
        for (id, it) in self.uses.ledger.ours() {
            let refusal = |reason| {
                unsupported(&it.source, it.range, &format!("cannot be rewritten: {reason}"))
            };
            sites.extend(self.site(id)?.map_err(refusal)?);
        }
        Ok(sites)
    }

    /// The function's own name, in place of any alias.
    fn spelled(&self, site: &Site) -> Piece {
        let (own, name) = (self.uses.ledger.occurrences[site.id].range, &self.uses.ledger.name);
        if site.file.source.text[own] == **name { Piece::Source(own) } else { name.as_str().into() }
    }

    /// The uses in `unbound` go through the type. Each of the other calls is marked with its id.
    pub(super) fn write_members(
        &self,
        writer: &mut Writer,
        unbound: &BTreeSet<usize>,
    ) -> Result<()> {
        let rules = self.reader.grammar.rules();
        let owner = rules
            .value(self.owner)
            .map_err(|it| unsupported(&self.declared.file.source, self.name(), &it))?;
        for site in self.sites()? {
            let (file, name) = (&site.file, self.spelled(&site));
            let is_bindable =
                |it: &&Call| it.arguments.first().is_some_and(|it| it.given == Given::Positional);
            let call = site.call.as_ref().filter(is_bindable).filter(|_| self.has_receiver);
            let has_no_other_form = self.members.through_type(self.subject(), Vec::new()).is_none();
            let Some(call) = call.filter(|_| has_no_other_form || !unbound.contains(&site.id))
            else {
                let owner = writer.fragment(&file.source, &owner)?;
                let through = self
                    .members
                    .through_type(self.subject(), owner.clone())
                    .filter(|_| self.has_receiver);
                let pieces = [through.unwrap_or(owner), vec![".".into(), name]].concat();
                writer.add(&file.source, Rewrite { range: site.path, pieces });
                continue;
            };
            let receiver = self.members.as_receiver(file.node(call.arguments[0].value));
            let is_postfix = rules.form(receiver) == Form::Path
                || [rules.member[0], rules.calls[0]]
                    .iter()
                    .chain(POSTFIX_KINDS)
                    .any(|it| *it == receiver.kind())
                || receiver.kind() == "new_expression" && field(receiver, "arguments").is_some();
            let is_bare = call.arguments[0].is_bare;
            let receiver = if is_bare { call.arguments[0].value } else { range(receiver) };
            let pieces = [
                parenthesized(vec![Piece::Source(receiver)], is_bare || !is_postfix),
                vec![".".into(), writer.mark(site.id), name],
                vec![Piece::Source(TextRange::new(site.path.end(), call.list.range.start()))],
                call.list.rewrite((1..call.arguments.len()).map(ListEntry::Kept).collect()).pieces,
            ];
            writer.add(
                &file.source,
                Rewrite { range: site.path.cover(call.list.range), pieces: pieces.concat() },
            );
        }
        Ok(())
    }

    pub(super) fn write_functions(&self, writer: &mut Writer) -> Result<()> {
        let (reader, name) = (self.reader, &self.uses.ledger.name);
        let fragment = reader.grammar.rules().name(name).and_then(|it| {
            reader
                .grammar
                .rules()
                .value(it)
                .map_err(|it| unsupported(&self.declared.file.source, self.name(), &it))
        })?;
        for site in self.sites()? {
            let source = &site.file.source;
            // The name itself is kept, so that the call can be told to be the same one.
            let mut pieces = writer.fragment(source, &fragment)?;
            let qualifier = pieces.iter().find_map(|it| match it {
                Piece::Text(text) => text.strip_suffix(name.as_str()).map(Piece::from),
                _ => None,
            });
            pieces = qualifier.into_iter().chain([self.spelled(&site)]).collect();
            let (Some(receiver), Some(call), true) = (site.bound, &site.call, self.has_receiver)
            else {
                writer.add(source, Rewrite { range: site.path, pieces });
                continue;
            };
            let last = source.location(receiver.end() - refactor_text::TextSize::new(1));
            let found =
                reader.language.types(reader.session, reader.view, &[last])?.pop().flatten();
            let node = site.file.node(receiver);
            let lead = self.members.as_argument(self.subject(), node, found.as_deref());
            let is_plain = |it: &Node| {
                node.kind() == "parenthesized_expression"
                    && lead.is_empty()
                    && it.kind() != "sequence_expression"
                    && it.kind() != "yield"
            };
            let receiver = node.named_child(0).filter(is_plain).map_or(receiver, range);
            let first = ListEntry::New(vec![lead.into(), Piece::Source(receiver)]);
            let rest = call.arguments.iter().enumerate().map(|(at, it)| match it.is_bare {
                true => ListEntry::Replaced(at, parenthesized(vec![Piece::Source(it.value)], true)),
                false => ListEntry::Kept(at),
            });
            pieces.push(Piece::Source(TextRange::new(site.path.end(), call.list.range.start())));
            pieces.extend(call.list.rewrite([first].into_iter().chain(rest).collect()).pieces);
            writer.add(source, Rewrite { range: site.path.cover(call.list.range), pieces });
        }
        Ok(())
    }
}

fn is_imported(name: Node) -> bool {
    tree::ancestors(name).any(|it| it.kind().starts_with("import_"))
}
