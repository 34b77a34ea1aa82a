//! The function that is inlined: its statements, its result, and its other ways out.

use refactor_syntax::code::{Function, Locals, exits, has, is_block, returned, statements};
use refactor_syntax::flow::Exit;
use refactor_syntax::tree::{Node, children, range};
use refactor_text::{TextRange, TextSize};

use crate::api::{Result, text};
use crate::operations::code::File;

pub(super) struct Callee<'t> {
    pub home: &'t File,
    pub name: &'t str,
    pub function: Function<'t>,
    pub locals: Locals,
    /// All of them, less a docstring.
    pub statements: Vec<Node<'t>>,
    /// The statements and comments before the last `return` or the value that ends it.
    pub lead: Option<TextRange>,
    pub result: Option<Node<'t>>,
    /// The comments after the result.
    pub remarks: Vec<Node<'t>>,
    /// The `return`s in the lead.
    pub early_returns: Vec<Node<'t>>,
}

impl<'t> Callee<'t> {
    pub fn of(home: &'t File, function: Function<'t>, name: Node<'t>) -> Result<Self> {
        let body = function.body;
        require_plain(home, &function)?;
        let mut all = if is_block(body) { statements(body) } else { Vec::new() };
        let docstring = all.first().copied().filter(|it| {
            let inner = children(*it).pop().filter(|_| it.kind() == "expression_statement");
            inner.unwrap_or(*it).kind() == "string"
        });
        all.retain(|it| Some(*it) != docstring && it.kind() != "pass_statement");
        let has_result = function.result.is_some() || function.node.kind() == "closure_expression";
        let ending = match all.last() {
            _ if !is_block(body) => Some((body, Some(body))),
            Some(&last) if let Some(value) = returned(last) => Some((last, value)),
            Some(&last) => home.tail(last).filter(|_| has_result).map(|it| (last, Some(it))),
            None => None,
        };
        let comments = comments(body)
            .filter(|it| docstring.is_none_or(|own| own.end_byte() <= it.start_byte()));
        let end = ending.map_or(usize::MAX, |it| it.0.start_byte());
        let (before, remarks): (Vec<_>, Vec<_>) = comments.partition(|it| it.start_byte() < end);
        let leading: Vec<_> = all.iter().copied().filter(|it| it.start_byte() < end).collect();
        let lead = leading.iter().chain(&before).map(|it| range(*it)).reduce(TextRange::cover);
        let lead = lead.and_then(|it| it.intersect(home.source.whole()));
        let result = ending.and_then(|it| it.1);
        let inside: Vec<_> = leading.iter().copied().chain(result).collect();
        Ok(Self {
            home,
            name: home.text(name),
            locals: home.locals(body),
            early_returns: exits(&inside, Exit::Return),
            lead: lead
                .map(|it| TextRange::at(it.start(), TextSize::of(home.source.text[it].trim_end()))),
            statements: if is_block(body) { all } else { vec![body] },
            result,
            remarks,
            function,
        })
    }

    /// Whether more than comments comes before the result.
    pub fn has_statements(&self) -> bool {
        self.lead
            .is_some_and(|lead| self.statements.iter().any(|it| lead.contains(range(*it).start())))
    }

    pub fn exits(&self, kind: Exit) -> Vec<Node<'t>> {
        exits(&self.statements, kind)
    }
}

/// Those between the statements of a block.
fn comments(body: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let own = |it: Node<'_>| it.is_extra();
    let lists = children(body).into_iter().filter(|it| it.kind() == "statement_list");
    // Python's parser puts a body's first comments before the body.
    let before = std::iter::successors(body.prev_sibling(), Node::prev_sibling)
        .take_while(move |it| own(*it));
    let holders = [body].into_iter().filter(|it| is_block(*it)).chain(lists);
    let inside = holders.flat_map(|it| Vec::from_iter(it.named_children(&mut it.walk())));
    let is_below = move |it: &Node| {
        body.parent().is_some_and(|head| it.start_position().row > head.start_position().row)
    };
    before.filter(is_below).chain(inside.filter(move |it| own(*it)))
}

fn require_plain(home: &File, function: &Function) -> Result<()> {
    let is_neutral =
        |it: &&Node| matches!(home.text(**it), "@staticmethod" | "@classmethod" | "@final");
    let variadic = function.parameters.iter().find(|it| it.is_variadic).map(|it| it.node);
    let own = || refactor_syntax::code::own_nodes(function.body);
    let scoped = own().find(|it| {
        matches!(it.kind(), "global_statement" | "nonlocal_statement" | "super")
            || it.kind() == "identifier"
                && matches!(home.text(*it), "super" | "recover" | "locals" | "arguments")
                && (home.call(*it).is_some()
                    || home.text(*it) == "arguments"
                        && home.family == refactor_syntax::flow::Family::Script)
    });
    let named_result = home.results(function).into_iter().find(|it| it.pattern != it.node);
    let locals = home.locals(function.body);
    let copies = has(function.node, "move");
    let mut captured = locals.within(range(function.body)).filter(|_| copies).filter(|it| {
        it.variable.is_some_and(|it| {
            !range(function.node).contains_range(locals.variables[it].declared)
                && locals.of(it).any(|own| !own.declares && home.may_change(home.node(own.range)))
        })
    });
    let obstacles = [
        (
            captured.next().map(|it| home.node(it.range)),
            "the closure has its own copy of a variable that changes",
        ),
        (
            function.decorators.iter().find(|it| !is_neutral(it)).copied(),
            "a decorator may change what a call does",
        ),
        (variadic, "the function takes any number of arguments"),
        (exits(&[function.body], Exit::Yield).pop(), "the function is a generator"),
        (scoped, "the code depends on the function that it stands in"),
        (named_result.map(|it| it.node), "the function's results have names"),
        (Some(function.node).filter(Node::has_error), "the function does not parse"),
    ];
    match obstacles.into_iter().find_map(|(at, problem)| Some((at?, problem))) {
        Some((at, problem)) => {
            Err(home.refusal(at, problem, text!["make the change with ", Command::Edit]))
        }
        None => Ok(()),
    }
}
