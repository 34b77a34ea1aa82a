//! `--async`: the function becomes a coroutine, and its calls are awaited.
//!
//! ```text
//! def load(): ..          async def load(): ..
//! load().name        ->   (await load()).name
//! ```

use refactor_syntax::tree::Node;
use refactor_text::{Piece, Rewrite};

use super::job::Job;
use super::refusals::unfit_callers;
use super::rewrites::parenthesized;
use super::syntax::{Call, File, Function, Use, range};
use super::uses::unsupported;
use super::writer::Writer;
use crate::api::Result;

/// How a language writes `async` and `await`.
pub(crate) trait Coroutines: Sync {
    /// Whether the function that `name` declares is one.
    fn is_async(&self, name: Node) -> bool;

    /// What makes it one. An `Err` says why nothing can.
    fn make_async(
        &self,
        file: &File,
        name: Node,
        function: &Function,
    ) -> Result<Vec<Rewrite>, &'static str>;

    /// Whether the code around the call takes its result for something to await, and so would break.
    fn expects_an_awaitable(&self, file: &File, call: Node) -> bool;

    /// `becomes_async` is about the named function around the call.
    fn can_await(&self, call: Node, becomes_async: bool) -> bool;

    /// Whether what follows the call binds tighter than `await`.
    fn binds_tighter(&self, call: Node) -> bool;
}

impl Job<'_> {
    /// Why the use cannot be awaited, whatever the caller says to write.
    pub fn hides_its_calls(&self, id: usize) -> Result<Option<&'static str>> {
        let it = self.occurrence(id);
        Ok(match self.reader.usage(&self.uses, id)? {
            _ if !self.change.is_async => None,
            Use::Value(_) | Use::Call(Call { leading: 1.., .. }) => {
                Some("it is used as a value, and whatever calls it would not await it")
            }
            Use::Unclear(reason) => Some(reason),
            Use::Call(call) => {
                let file = self.reader.file(&it.source)?;
                let is_code =
                    file.is_some_and(|file| range(file.node(call.list.range)) == call.list.range);
                (!is_code).then_some("it is in an example, which cannot await")
            }
            _ => None,
        })
    }

    pub fn write_awaits(&self, writer: &mut Writer) -> Result<()> {
        let Some(language) = self.reader.grammar.coroutines().filter(|_| self.change.is_async)
        else {
            return Ok(());
        };
        for declared in &self.declarations {
            let (file, name) = (&declared.file, self.occurrence(declared.id).range);
            let made = match language.is_async(file.node(name)) {
                true => Err("is `async` already"),
                false => language.make_async(file, file.node(name), &declared.function),
            };
            let made = made.map_err(|it| unsupported(&file.source, name, it))?;
            made.into_iter().for_each(|it| writer.add(&file.source, it));
        }
        let mut unfit = Vec::new();
        for (id, used) in self.uses.ledger.ours() {
            let (Use::Call(call), Some(file)) =
                (self.reader.usage(&self.uses, id)?, self.reader.file(&used.source)?)
            else {
                continue;
            };
            let Some(node) = file.node(call.list.range).parent() else { continue };
            if language.expects_an_awaitable(&file, node) {
                let reason = "returns something to await already, which this call relies on";
                return Err(unsupported(&used.source, used.range, reason));
            }
            let whole = vec![Piece::Source(range(node))];
            let becomes_async =
                self.paths.inner.contains(&used.location()) || self.around(id).is_some();
            let pieces = match &self.change.at_calls {
                _ if node.parent().is_some_and(|it| it.kind().starts_with("await")) => continue,
                _ if language.can_await(node, becomes_async) => parenthesized(
                    [vec!["await ".into()], whole].concat(),
                    language.binds_tighter(node),
                ),
                Some(value) => {
                    let stands_alone = node.parent().is_some_and(|it| {
                        ["statement", "argument", "declarator", "assignment"]
                            .iter()
                            .any(|word| it.kind().contains(word))
                    });
                    let pieces = writer.fragment_with(&used.source, value, |_| whole.clone())?;
                    parenthesized(pieces, !value.is_term && !stands_alone)
                }
                None => {
                    unfit.push(used.site());
                    continue;
                }
            };
            writer.add(&used.source, Rewrite { range: range(node), pieces });
        }
        if unfit.is_empty() { Ok(()) } else { Err(unfit_callers(self.name(), "await", unfit)) }
    }
}
