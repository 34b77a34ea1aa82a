//! From each token's definitions to symbols.

use refactor_syntax::{Kind, Role, Usage};

use super::tokens::{Half, Target, Token};
use crate::semantics::Verdict;

/// Sets of names that are one symbol. Each token has two places here, since shorthand is two names:
/// the second is its property's.
#[derive(Default)]
pub(crate) struct Symbols {
    parents: Vec<usize>,
    anchor: usize,
}

impl Symbols {
    pub fn of(tokens: &[Token], anchor: usize) -> Self {
        let mut symbols = Self { parents: (0..2 * tokens.len()).collect(), anchor: 2 * anchor };
        let those = |fits: fn(&Token) -> bool| {
            (0..tokens.len()).filter(|id| fits(&tokens[*id])).collect::<Vec<_>>()
        };
        let declaring = those(|it| it.declaration.is_some());
        let aliases = those(|it| it.role == Role::Alias);
        for (id, token) in tokens.iter().enumerate() {
            if !token.has_halves() {
                symbols.join(2 * id, 2 * id + 1);
            }
            // A member may also be a library's, for some types of its receiver.
            let is_mixed = token.usage != Usage::Name
                && !token.has_halves()
                && token.targets.iter().any(Target::is_out_of_reach);
            if id == anchor || !token.is_guessed && !is_mixed {
                for other in token_ids(&token.targets).filter(|it| *it != id) {
                    let half = usize::from(means_a_property(token, &tokens[other]));
                    symbols.join(2 * id + half, 2 * other + half);
                }
            }
            let twins = declaring.iter().copied().filter(|it| are_twins(token, &tokens[*it]));
            for other in token_ids(&token.inherits).chain(token_ids(&token.implements)) {
                symbols.join(2 * id + 1, 2 * other + 1);
            }
            for other in twins.chain(alias_of(token, tokens, &aliases)) {
                symbols.join(2 * id, 2 * other);
            }
            if matches!(token.claim, Some(Half::Whole | Half::Variable)) {
                symbols.join(2 * id, 2 * anchor);
            }
            if matches!(token.claim, Some(Half::Whole | Half::Property)) {
                symbols.join(2 * id + 1, 2 * anchor);
            }
        }
        symbols
    }

    fn root(&self, mut place: usize) -> usize {
        while self.parents[place] != place {
            place = self.parents[place];
        }
        place
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b);
    }

    pub fn are_one(&self, a: usize, b: usize) -> bool {
        self.root(2 * a) == self.root(2 * b)
    }

    /// How much of a token is the symbol that was asked for.
    pub fn our_half(&self, id: usize) -> Option<Half> {
        match [2 * id, 2 * id + 1].map(|it| self.root(it) == self.root(self.anchor)) {
            [true, true] => Some(Half::Whole),
            [true, false] => Some(Half::Variable),
            [false, true] => Some(Half::Property),
            [false, false] => None,
        }
    }
}

fn token_ids(targets: &[Target]) -> impl Iterator<Item = usize> {
    targets.iter().filter_map(Target::token)
}

fn is_in_a_macro(token: &Token) -> bool {
    token.within.as_ref().is_some_and(|it| it.kind == Kind::Macro)
}

fn means_a_property(token: &Token, target: &Token) -> bool {
    match token.usage {
        Usage::Name | Usage::Export => false,
        Usage::Shorthand => !matches!(target.usage, Usage::Name | Usage::Pattern),
        _ => true,
    }
}

/// Servers look through an alias, so its uses are those that lead to the same place.
fn alias_of(token: &Token, tokens: &[Token], aliases: &[usize]) -> Option<usize> {
    let fits = |id: &usize| {
        let targets = &tokens[*id].targets;
        !targets.is_empty()
            && targets.iter().all(|it| it.token().is_none() && token.targets.contains(it))
    };
    let is_beside = |id: &usize| tokens[*id].source.path == token.source.path;
    let is_an_item =
        |it: &Target| matches!(it, Target::Elsewhere(location) if location.offset > 0.into());
    let mut fitting = aliases.iter().copied().filter(fits);
    match fitting.clone().find(is_beside) {
        Some(own) => Some(own).filter(|_| token.usage != Usage::Member),
        None => fitting.next().filter(|_| token.targets.iter().all(is_an_item)),
    }
}

/// What kind of member of a type these tokens are, if they are one.
pub(crate) fn member_kind(ours: &[&Token]) -> Option<Kind> {
    let mut declarations = ours.iter().filter_map(|it| it.declaration.as_ref()).peekable();
    if declarations.peek().is_some() {
        let member = declarations.find(|it| it.parent().is_some_and(|it| it.kind != Kind::Module));
        return member.map(|it| it.kind);
    }
    let is_parameter = ours.iter().any(|it| it.role == Role::Parameter);
    let is_member = |it: &&Token| {
        it.usage == Usage::Member
            || it.usage == Usage::Key && !is_parameter
            || it.role == Role::Shape
    };
    ours.iter().any(is_member).then_some(Kind::Field)
}

/// What is known of the symbol as a whole.
struct Subject<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    ours: Vec<&'a Token>,
    member: Option<Kind>,
    is_local: bool,
}

/// A verdict for each token, and the symbol's declaration if that is no token.
pub(super) fn judge(tokens: &[Token], symbols: &Symbols) -> (Vec<Verdict>, Option<Target>) {
    let ours = (0..tokens.len()).filter(|id| symbols.our_half(*id).is_some());
    let ours: Vec<_> = ours.map(|id| &tokens[id]).collect();
    let member = member_kind(&ours);
    let is_local = member.is_none() && ours.iter().all(|it| it.declaration.is_none());
    let subject = Subject { tokens, symbols, ours, member, is_local };
    ((0..tokens.len()).map(|id| subject.verdict(id)).collect(), subject.origin())
}

impl Subject<'_> {
    fn is_ours(&self, id: usize) -> bool {
        self.symbols.our_half(id).is_some()
    }

    fn has(&self, role: Role) -> bool {
        self.ours.iter().any(|it| it.role == role)
    }

    /// Whether the symbol can be seen from there. A local can only in its own item, or in a macro.
    fn reaches(&self, token: &Token) -> bool {
        let item = |it: &Token| it.within.as_ref().map(|it| it.range);
        let is_near = |it: &&Token| {
            it.source.path == token.source.path
                && (is_in_a_macro(token)
                    || item(it).is_none_or(|it| it.contains_range(token.range)))
        };
        !self.is_local || self.ours.iter().any(is_near)
    }

    fn verdict(&self, id: usize) -> Verdict {
        let token = &self.tokens[id];
        let unresolved = |reason: &str| Verdict::Unresolved(reason.into());
        let is_member = self.member.is_some();
        let is_generated = |it: &Target| matches!(it, Target::Generated(_));
        let declares_a_member =
            token.role == Role::Shape || member_kind(&[token]).is_some() && token.is_declaration();
        match token.usage {
            _ if self.is_ours(id) => Verdict::This,
            _ if token.is_guessed && token.usage.is_code() => self.on_a_guess(token),
            _ if is_member
                && declares_a_member
                && (token.role == Role::Shape || self.has(Role::Shape)) =>
            {
                unresolved("one type may stand in for the other, by the name of this member alone")
            }
            // Its own variable is all that the server knows of it.
            Usage::Pattern if token.targets.iter().all(|it| it.token() == Some(id)) => {
                match self.is_local {
                    true => Verdict::Other,
                    false => unresolved("the server cannot tell the type of what it takes apart"),
                }
            }
            _ if !token.has_halves()
                && token_ids(&token.targets)
                    .any(|it| self.is_ours(it) && !self.tokens[it].has_halves()) =>
            {
                unresolved("it is this symbol for some types of its receiver, and not for others")
            }
            _ if !self.is_local && token.targets.iter().any(is_generated) => unresolved(
                "it leads to a file that git ignores, which may be made from this symbol",
            ),
            _ if !token.targets.is_empty() => Verdict::Other,
            Usage::Prose | Usage::Text => Verdict::Prose,
            Usage::Export if self.is_local || is_member => Verdict::Other,
            Usage::Export => self.on_an_export(token),
            Usage::Key if is_member || self.has(Role::Parameter) => {
                unresolved("the server cannot tell what takes this argument")
            }
            Usage::Key => Verdict::Other,
            Usage::Name | Usage::Shorthand | Usage::Pattern if self.reaches(token) => {
                unresolved("the server resolves nothing there")
            }
            // The variable of a loop at the top of a module has no declaration, but is no local.
            Usage::Dynamic
                if self.ours.iter().any(|it| it.within.is_none() && it.usage == Usage::Name) =>
            {
                unresolved("it is in a string that is run or looked up")
            }
            _ if self.is_local => Verdict::Other,
            Usage::Dynamic | Usage::Lookup => {
                unresolved("it is in a string that is run or looked up")
            }
            Usage::Derived => unresolved("this longer name may be made from it"),
            Usage::Foreign => unresolved("no server reads this file"),
            _ => unresolved("the server cannot tell the type of its receiver"),
        }
    }

    /// The string means what the name means in the rest of its file. If that is silent, a star import may bring it.
    fn on_an_export(&self, token: &Token) -> Verdict {
        let is_beside = |it: &Token| it.source.path == token.source.path;
        let is_declared_here = |it: &Token| {
            is_beside(it)
                && it.usage == Usage::Name
                && it.within.is_none()
                && !it.targets.is_empty()
        };
        match () {
            () if self.ours.iter().any(|it| is_beside(it)) => Verdict::This,
            () if self.tokens.iter().any(is_declared_here) => Verdict::Other,
            () => Verdict::Unresolved("a star import may bring it here".into()),
        }
    }

    /// In a macro, a template or code that is left out. A guess will do if the name has no other meaning.
    fn on_a_guess(&self, token: &Token) -> Verdict {
        let is_a_macro = self
            .ours
            .iter()
            .any(|it| it.declaration.as_ref().is_some_and(|it| it.kind == Kind::Macro));
        if !self.reaches(token)
            || token.usage == Usage::Member && self.member.is_none() && !is_a_macro
        {
            return Verdict::Other;
        }
        let is_header =
            |it: &Token| it.source.language.is_none_or(|own| own.is_header(&it.source.path));
        let is_in_sight = |it: &Token| {
            self.reaches(it)
                && (it.source.path == token.source.path || is_header(it) || is_header(token))
        };
        let is_rival = |(id, it): (usize, &Token)| {
            !self.is_ours(id) && (it.is_resolved() || it.declaration.is_some()) && is_in_sight(it)
        };
        let is_in_its_function = self.is_local && !is_in_a_macro(token) && token.targets.is_empty();
        let is_likely = is_in_its_function || token_ids(&token.targets).any(|it| self.is_ours(it));
        if is_likely && !self.tokens.iter().enumerate().any(is_rival) {
            return Verdict::This;
        }
        Verdict::Unresolved("it is in a macro, a template or code that is not compiled here".into())
    }

    fn origin(&self) -> Option<Target> {
        if let Some(package) = self.ours.iter().find(|it| it.role == Role::Package) {
            return Some(Target::Elsewhere(package.location()));
        }
        let leads_nowhere =
            |it: &Token| token_ids(&it.targets).next().is_none() && it.declaration.is_none();
        let is_undeclared = self.ours.iter().all(|it| leads_nowhere(it));
        let is_foreign = |it: &&Target| {
            it.is_out_of_reach() || is_undeclared && matches!(it, Target::Elsewhere(_))
        };
        let origin = self.ours.iter().find_map(|it| {
            let only_foreign = leads_nowhere(it)
                && !self.has(Role::Alias)
                && (is_undeclared || it.usage != Usage::Name && !it.has_halves());
            it.inherits.iter().chain(it.targets.iter().filter(|_| only_foreign)).find(is_foreign)
        });
        origin.cloned()
    }
}

/// Two declarations of one name in one scope: for other platforms, or a getter and its setter.
fn are_twins(a: &Token, b: &Token) -> bool {
    let (Some(first), Some(second), Some(language)) =
        (&a.declaration, &b.declaration, a.source.language)
    else {
        return false;
    };
    let stem = |it: &Token| it.source.path.with_extension("");
    let is_stub = |it: &Token| it.source.path.extension().is_some_and(|it| it == "pyi");
    let same_scope = a.source.path == b.source.path
        || (is_stub(a) || is_stub(b)) && stem(a) == stem(b)
        || language.shares_a_scope_per_folder() && a.source.path.parent() == b.source.path.parent();
    let is_overload = language.overloads() && matches!(first.kind, Kind::Function | Kind::Method);
    same_scope && first.containers == second.containers && first.kind == second.kind && !is_overload
}
