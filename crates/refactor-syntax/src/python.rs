//! Python 3, through Ruff's parser.

use std::ops::Range;
use std::rc::Rc;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{ExceptHandler, Expr, ModModule, PySourceType, Stmt};
use ruff_python_parser::{Mode, Parsed, lexer, parse_unchecked_source};
use ruff_text_size::Ranged;

use crate::nesting::{self, Step};
use crate::outline::Outline;
use crate::recent::Recent;
use crate::{Kind, Language, PastLimit, Reading, SyntaxError};

/// A shorter text cannot nest deep enough to do harm, so it is measured from the parser's own
/// tokens and not lexed twice.
const HARMLESS_BYTES: usize = 64 << 10;

thread_local!(static RECENT: Recent<Rc<Parsed<ModModule>>> = const { Recent::new() });

fn recent(text: &str) -> Option<Rc<Parsed<ModModule>>> {
    RECENT.with(|it| it.get(Language::Python, text))
}

/// The text must have passed [`read`], which refuses what nests too deep for the parser.
pub(crate) fn parse(text: &str) -> Rc<Parsed<ModModule>> {
    recent(text).unwrap_or_else(|| {
        let parsed = Rc::new(parse_unchecked_source(text, PySourceType::Python));
        RECENT.with(|it| it.keep(Language::Python, text, parsed))
    })
}

pub(crate) fn read(text: &str, outline: Option<&mut Outline>) -> Result<Reading, PastLimit> {
    if text.len() > HARMLESS_BYTES && recent(text).is_none() {
        let mut lexer = lexer::lex(text, Mode::Module);
        let kinds = std::iter::repeat_with(|| lexer.next_token());
        nesting::check(kinds.take_while(|kind| *kind != TokenKind::EndOfFile).map(step))?;
    }
    let parsed = parse(text);
    nesting::check(parsed.tokens().iter().map(|token| step(token.kind())))?;
    if let Some(outline) = outline {
        declare(outline, parsed.suite());
    }
    let errors = parsed.errors().iter().map(|it| SyntaxError::at(it.location.into(), &it.error));
    Ok(errors.collect::<Vec<_>>().into())
}

fn step(kind: TokenKind) -> Step {
    use TokenKind::*;
    match kind {
        Lpar | Lsqb | Lbrace | Indent => Step::Open,
        Rpar | Rsqb | Rbrace | Dedent => Step::Close,
        Newline | Semi => Step::End,
        Comma | Comment => Step::Comma,
        Lambda => Step::Spanning,
        Plus | Minus | Tilde | Not | Star | DoubleStar | Await | Exclamation => Step::Prefix,
        _ => Step::Other,
    }
}

fn span(node: &impl Ranged) -> Range<usize> {
    node.range().into()
}

fn declare(outline: &mut Outline, statements: &[Stmt]) {
    for statement in statements {
        let whole = span(statement);
        let suite =
            |body: &[Stmt]| outline.lines_of(span(body.first()?).start..span(body.last()?).end);
        let commented = whole.start..outline.with_comment(whole.end);
        match statement {
            Stmt::FunctionDef(function) => {
                let kind = if outline.is_in_type() { Kind::Method } else { Kind::Function };
                outline.add(kind, span(&function.name), commented, suite(&function.body));
            }
            Stmt::ClassDef(class) => {
                outline.add(Kind::Class, span(&class.name), commented, suite(&class.body));
                outline.inside(Kind::Class, &class.name, |it| declare(it, &class.body));
            }
            Stmt::TypeAlias(alias) => outline.add(Kind::Type, span(&*alias.name), whole, None),
            Stmt::Assign(it) => it.targets.iter().for_each(|to| assign(outline, to, whole.clone())),
            Stmt::AnnAssign(it) => assign(outline, &it.target, whole),
            Stmt::If(choice) => {
                declare(outline, &choice.body);
                choice.elif_else_clauses.iter().for_each(|it| declare(outline, &it.body));
            }
            Stmt::Try(attempt) => {
                let handlers =
                    attempt.handlers.iter().map(|ExceptHandler::ExceptHandler(it)| &it.body);
                let blocks = [&attempt.body, &attempt.orelse, &attempt.finalbody];
                blocks.into_iter().chain(handlers).for_each(|block| declare(outline, block));
            }
            _ => {}
        }
    }
}

fn assign(outline: &mut Outline, target: &Expr, whole: Range<usize>) {
    if let Expr::Tuple(tuple) = target {
        return tuple.elts.iter().for_each(|it| assign(outline, it, whole.clone()));
    }
    let Expr::Name(name) = target else { return };
    let kind = match () {
        () if outline.is_in_type() => Kind::Field,
        () if name.id.chars().any(char::is_lowercase) => Kind::Variable,
        () => Kind::Constant,
    };
    outline.add(kind, span(name), whole, None);
}
