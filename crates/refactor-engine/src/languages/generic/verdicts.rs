//! What each token is that the server's answers do not tie to the symbol.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use refactor_syntax::{Declaration, Kind, Role, Usage};
use refactor_text::TextRange;

use super::owners::Reach;
use super::symbols::{Symbols, token_ids};
use super::tokens::{Target, Token};
use crate::semantics::Verdict;

fn is_in_a_macro(token: &Token) -> bool {
    token.within.as_ref().is_some_and(|it| it.kind == Kind::Macro)
}

fn is_in_a_header(token: &Token) -> bool {
    token.source.language.is_none_or(|it| it.is_header(&token.source.path))
}

fn unresolved(reason: &str) -> Verdict {
    Verdict::Unresolved(reason.into())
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

/// The files that hold some tokens.
#[derive(Default)]
struct Sight<'a> {
    files: HashSet<&'a Path>,
    has_a_header: bool,
}

impl<'a> Sight<'a> {
    fn of(tokens: impl Iterator<Item = &'a Token>) -> Self {
        let mut sight = Self::default();
        for token in tokens {
            sight.files.insert(&token.source.path);
            sight.has_a_header |= is_in_a_header(token);
        }
        sight
    }

    /// Whether one of them may be included together with `token`.
    fn meets(&self, token: &Token) -> bool {
        self.has_a_header
            || self.files.contains(&*token.source.path)
            || is_in_a_header(token) && !self.files.is_empty()
    }
}

/// What is known of the symbol as a whole. It is worked out once, so that a verdict costs the same
/// however many tokens there are.
struct Subject<'a> {
    tokens: &'a [Token],
    symbols: &'a Symbols,
    reach: Reach,
    ours: Vec<&'a Token>,
    declarations: Vec<(&'a Token, &'a Declaration)>,
    /// The items that its tokens stand in, by file. `None` is the top of the file.
    items: HashMap<&'a Path, HashSet<Option<TextRange>>>,
    roles: Vec<Role>,
    member: Option<Kind>,
    is_local: bool,
    /// Whether it stands as a name outside every item, as a loop's variable may without a declaration.
    is_global: bool,
    /// The files in which the name has a meaning outside every item.
    providers: HashSet<&'a Path>,
    /// The files with a borrowed key that name the member's type.
    near_its_type: HashSet<&'a Path>,
    declared: Sight<'a>,
    rivals: OnceCell<Sight<'a>>,
}

/// A verdict for each token, and the symbol's declaration if that is no token.
pub(super) fn judge(
    tokens: &[Token],
    symbols: &Symbols,
    reach: Reach,
) -> (Vec<Verdict>, Option<Target>) {
    let subject = Subject::of(tokens, symbols, reach);
    ((0..tokens.len()).map(|id| subject.verdict(id)).collect(), subject.origin())
}

impl<'a> Subject<'a> {
    fn of(tokens: &'a [Token], symbols: &'a Symbols, reach: Reach) -> Self {
        let ours = (0..tokens.len()).filter(|id| symbols.our_half(*id).is_some());
        let ours: Vec<_> = ours.map(|id| &tokens[id]).collect();
        let declarations: Vec<_> =
            ours.iter().filter_map(|it| Some((*it, it.declaration.as_ref()?))).collect();
        let (mut items, mut roles) = (HashMap::<_, HashSet<_>>::new(), Vec::new());
        for token in &ours {
            let item = token.within.as_ref().map(|it| it.range);
            items.entry(&*token.source.path).or_default().insert(item);
            roles.extend(Some(token.role).filter(|it| !roles.contains(it)));
        }
        let is_global = |it: &Token| it.within.is_none() && it.usage == Usage::Name;
        let providers = tokens.iter().filter(|it| is_global(it) && !it.targets.is_empty());
        let types: BTreeSet<_> =
            declarations.iter().filter_map(|it| Some(&it.1.parent()?.name)).collect();
        let near_its_type = tokens
            .chunk_by(|a, b| a.source.path == b.source.path)
            .filter_map(|file| Some(&file.iter().find(|it| it.role == Role::Borrowed)?.source))
            .filter(|source| types.iter().any(|it| super::search::holds(source, it)));
        let member = member_kind(&ours);
        Self {
            is_local: member.is_none() && declarations.is_empty(),
            is_global: ours.iter().any(|it| is_global(it)),
            providers: providers.map(|it| &*it.source.path).collect(),
            near_its_type: near_its_type.map(|it| &*it.path).collect(),
            declared: Sight::of(declarations.iter().map(|it| it.0)),
            rivals: OnceCell::new(),
            tokens,
            symbols,
            reach,
            ours,
            declarations,
            items,
            roles,
            member,
        }
    }

    fn is_ours(&self, id: usize) -> bool {
        self.symbols.our_half(id).is_some()
    }

    fn has(&self, role: Role) -> bool {
        self.roles.contains(&role)
    }

    fn is_a(&self, kinds: &[Kind]) -> bool {
        self.declarations.first().is_some_and(|it| kinds.contains(&it.1.kind))
    }

    /// Whether the symbol can be seen from there. A local can only in its own item, or in a macro.
    fn reaches(&self, token: &Token) -> bool {
        let holds = |it: &Option<TextRange>| it.is_none_or(|it| it.contains_range(token.range));
        !self.is_local
            || (self.items.get(&*token.source.path))
                .is_some_and(|items| is_in_a_macro(token) || items.iter().any(holds))
    }

    fn verdict(&self, id: usize) -> Verdict {
        let token = &self.tokens[id];
        let is_member = self.member.is_some();
        let is_generated = |it: &Target| matches!(it, Target::Generated(_));
        let declares_a_member =
            token.role == Role::Shape || member_kind(&[token]).is_some() && token.is_declaration();
        let stays_in_its_file = |it: &Target| match it {
            Target::Token(id) => self.tokens[*id].source.path == token.source.path,
            Target::Elsewhere(location) => location.path == token.source.path,
            _ => false,
        };
        let is_no_other_key = |it: &Target| {
            it.token().is_some_and(|it| it == id || self.tokens[it].usage == Usage::Name)
        };
        match token.usage {
            _ if self.is_ours(id) => Verdict::This,
            _ if token.is_ruled_out => Verdict::Other,
            _ if token.is_guessed && token.usage.is_code() => self.on_a_guess(token),
            _ if is_member
                && declares_a_member
                && (token.role == Role::Shape || self.has(Role::Shape)) =>
            {
                unresolved("one type may stand in for the other, by the name of this member alone")
            }
            _ if token.role == Role::Import
                && !is_member
                && !self.is_local
                && token.targets.iter().all(stays_in_its_file) =>
            {
                unresolved("the server cannot find the module that it comes from")
            }
            _ if token.role == Role::Borrowed
                && is_member
                && token.targets.iter().all(is_no_other_key)
                && (self.items.contains_key(&*token.source.path)
                    || self.near_its_type.contains(&*token.source.path)) =>
            {
                unresolved("its literal takes keys from another type, by a spread or `keyof`")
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
            _ => self.without_an_answer(token),
        }
    }

    fn without_an_answer(&self, token: &Token) -> Verdict {
        let (is_member, is_parameter) = (self.member.is_some(), self.has(Role::Parameter));
        let is_an_attribute = is_member
            || self.has(Role::Embedded)
            || self.reach.is_an_attribute
            || self.reach.is_looked_up && token.usage == Usage::Lookup;
        match token.usage {
            Usage::Text | Usage::Lookup if self.reach.is_a_string && token.is_a_whole_string() => {
                unresolved("it is a string, and so are the keys of this member's type")
            }
            Usage::Text if self.reach.is_registered && token.is_a_whole_string() => unresolved(
                "it is a string, which may be looked up in a module that is loaded by name",
            ),
            Usage::Text if self.reach.is_a_key && token.role == Role::Entry => {
                unresolved("it is a key, which may be passed on as an argument's name")
            }
            Usage::Prose | Usage::Text => Verdict::Prose,
            Usage::Member if token.role == Role::Attribute && !is_an_attribute => Verdict::Other,
            _ if token.role == Role::Attribute && !is_an_attribute => Verdict::Prose,
            Usage::Export if self.is_local || is_member => Verdict::Other,
            Usage::Export => self.on_an_export(token),
            Usage::Key if is_member || is_parameter => {
                unresolved("the server cannot tell what takes this argument")
            }
            Usage::Key => Verdict::Other,
            // A string that lists a function's parameters.
            Usage::Name if token.role == Role::Argument && !is_parameter => Verdict::Prose,
            Usage::Name | Usage::Shorthand | Usage::Pattern if self.reaches(token) => {
                unresolved("the server resolves nothing there")
            }
            Usage::Dynamic if self.is_global => {
                unresolved("it is in a string that is run or looked up")
            }
            _ if self.is_local => Verdict::Other,
            Usage::Dynamic | Usage::Lookup => {
                unresolved("it is in a string that is run or looked up")
            }
            Usage::Derived => self
                .on_an_example(token)
                .unwrap_or_else(|| unresolved("this longer name may be made from it")),
            Usage::Foreign => unresolved("no server reads this file"),
            _ => unresolved("the server cannot tell the type of its receiver"),
        }
    }

    /// The string means what the name means in the rest of its file. If that is silent, a star import may bring it.
    fn on_an_export(&self, token: &Token) -> Verdict {
        match &*token.source.path {
            path if self.items.contains_key(path) => Verdict::This,
            path if self.providers.contains(path) => Verdict::Other,
            _ => unresolved("a star import may bring it here"),
        }
    }

    /// `ExampleType_Method` names what its own folder declares.
    fn on_an_example(&self, token: &Token) -> Option<Verdict> {
        let owner = token.source.language?.example_owner(&token.source.text, token.range)?;
        let is_named = |(declared, declaration): &(&Token, &Declaration)| {
            declared.source.path.parent() == token.source.path.parent()
                && declaration.parent().map_or("", |it| &it.name) == owner
        };
        Some(if self.declarations.iter().any(is_named) { Verdict::This } else { Verdict::Other })
    }

    /// In a macro, a template or code that is left out. A guess will do if the name has no other meaning.
    fn on_a_guess(&self, token: &Token) -> Verdict {
        if !self.reaches(token)
            || token.usage == Usage::Member && self.member.is_none() && !self.is_a(&[Kind::Macro])
        {
            return Verdict::Other;
        }
        let rivals = self.rivals.get_or_init(|| {
            let others = self.tokens.iter().enumerate().filter(|it| !self.is_ours(it.0));
            let known =
                others.map(|it| it.1).filter(|it| it.is_resolved() || it.declaration.is_some());
            Sight::of(known.filter(|it| self.reaches(it)))
        });
        let is_a_type =
            self.is_a(&[Kind::Struct, Kind::Class, Kind::Enum, Kind::Union, Kind::Type]);
        let is_in_sight = self.is_local || is_a_type && self.declared.meets(token);
        let is_likely = is_in_sight && !is_in_a_macro(token) && token.targets.is_empty()
            || token_ids(&token.targets).any(|it| self.is_ours(it));
        if is_likely && !rivals.meets(token) {
            return Verdict::This;
        }
        unresolved("it is in a macro, a template or code that is not compiled here")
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
