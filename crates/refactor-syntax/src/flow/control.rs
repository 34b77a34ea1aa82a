//! Blocks, branches, loops and the ways out of them.

use super::lower::{Lowering, children, field, fields, has};
use super::{Code, Exit, Family, Op};
use crate::tree::Node;

/// The context managers of Python's library and of pytest that catch exceptions.
const CATCHING: [&str; 4] = ["suppress", "raises", "assertRaises", "assertRaisesRegex"];

fn exit(kind: &str) -> Option<Exit> {
    Some(match kind.trim_start_matches("co_").split('_').next()? {
        _ if kind.ends_with("specifier") || kind.ends_with("type") => return None,
        "return" => Exit::Return,
        "yield" => Exit::Yield,
        "await" => Exit::Await,
        "defer" => Exit::Defer,
        "throw" | "raise" => Exit::Throw,
        "break" | "goto" => Exit::Break,
        "continue" => Exit::Continue,
        _ => return None,
    })
}

fn is_case(kind: &str) -> bool {
    kind.ends_with("_case")
        || matches!(kind, "match_arm" | "case_clause" | "case_statement" | "switch_default")
}

impl Lowering<'_> {
    pub fn control(&mut self, node: Node) -> Option<Code> {
        let (kind, inner) = (node.kind(), children(node));
        Some(match kind {
            "block" | "statement_block" | "compound_statement" => self.block(node),
            "statement_list" | "else_clause" | "finally_clause" | "unsafe_block" => {
                self.over(Op::Sequence, node, inner)
            }
            "expression_statement"
                if self.family() == Family::Rust
                    && (!has(node, ";") || has(node, "return_expression")) =>
            {
                self.over(Op::Sequence, node, inner)
            }
            "expression_statement" => self.over(Op::Statement, node, inner),
            "if_expression" | "if_statement" | "elif_clause" | "ternary_expression" => {
                self.conditional(node)
            }
            "conditional_expression" => match inner[..] {
                [then, test, other] if self.family() == Family::Python => {
                    self.over(Op::Branch("if"), node, vec![test, then, other])
                }
                _ => self.conditional(node),
            },
            "binary_expression" | "boolean_operator" => {
                let operator = match self.text(field(node, &["operator"])?) {
                    "&&" | "and" => "&&",
                    "||" | "or" => "||",
                    "??" => "??",
                    _ => return None,
                };
                let (left, right) = (self.part(node, &["left"]), self.part(node, &["right"]));
                self.guarded(operator, node, left, right)
            }
            "let_chain" => {
                let tests = self.all(inner);
                tests.into_iter().reduce(|left, right| self.guarded("&&", node, left, right))?
            }
            "match_expression"
            | "match_statement"
            | "switch_statement"
            | "select_statement"
            | "expression_switch_statement"
            | "type_switch_statement" => self.switch(node),
            "loop_expression" | "while_expression" | "while_statement" | "do_statement"
            | "for_expression" | "for_statement" | "for_in_statement" | "for_range_loop" => {
                self.repetition(node)
            }
            "list_comprehension"
            | "set_comprehension"
            | "dictionary_comprehension"
            | "generator_expression" => {
                let mut body = self.code(*inner.first()?);
                for clause in inner[1..].iter().rev() {
                    body = match clause.kind() {
                        "for_in_clause" => self.each(*clause, *clause, body),
                        _ => {
                            let test = self.over(Op::Sequence, *clause, children(*clause));
                            self.guarded("if", *clause, test, body)
                        }
                    };
                }
                // One that is not used up at once reads its variables later, as a closure does.
                if kind == "generator_expression"
                    && node.parent().is_some_and(|it| it.kind() != "call")
                {
                    body = self.make(Op::Operator("generator".into()), node, vec![body]);
                }
                self.make(Op::Allocate, node, vec![body])
            }
            // Any part of these may be cut short, or runs under other conditions than its neighbours.
            "try_statement" | "go_statement" | "async_block" | "preproc_if" | "preproc_ifdef" => {
                let label = |it: &Node| match it.kind() {
                    _ if kind != "try_statement" => "apart",
                    "else_clause" => "apart",
                    clause if clause.ends_with("_clause") => "catch",
                    _ => "try",
                };
                let labels: Vec<_> = inner.iter().map(label).collect();
                let parts = labels.into_iter().zip(self.all(inner));
                let parts =
                    parts.map(|(label, it)| self.guarded(label, node, self.nothing(node), it));
                self.make(Op::Statement, node, parts.collect())
            }
            "with_statement" => {
                let (entered, body) = (self.code(*inner.first()?), self.part(node, &["body"]));
                let mut catches = false;
                self.flow.visit(&entered, &mut |it| {
                    catches |= matches!(&it.op, Op::Call(it) if CATCHING.contains(&&*it.name));
                });
                let body = if catches {
                    let arms = [("try", body), ("catch", self.nothing(node))];
                    let arms =
                        arms.map(|(label, it)| self.guarded(label, node, self.nothing(node), it));
                    self.make(Op::Statement, node, arms.into())
                } else {
                    body
                };
                self.guarded("with", node, entered, body)
            }
            _ => {
                let exit = exit(kind)?;
                let label = |it: &Node| {
                    matches!(it.kind(), "label" | "label_name" | "statement_identifier")
                };
                let parts = inner.into_iter().filter(|it| exit == Exit::Break || !label(it));
                self.over(Op::Exit(exit), node, parts.collect())
            }
        })
    }

    fn block(&mut self, node: Node) -> Code {
        let mut parts = Vec::new();
        let mut condition = None;
        for child in children(node) {
            if child.kind() == "attribute_item" {
                let label = self.label(child);
                condition =
                    condition.or(label.starts_with("# [ cfg ").then_some(Op::Literal(label)));
                continue;
            }
            let code = self.code(child);
            parts.push(match condition.take().filter(|_| !matches!(code.op, Op::Let(_))) {
                Some(test) => self.guarded("cfg", child, self.make(test, child, Vec::new()), code),
                None => code,
            });
        }
        // Python has no scope but the function's.
        self.make(
            if self.family() == Family::Python { Op::Sequence } else { Op::Block },
            node,
            parts,
        )
    }

    pub fn guarded(&self, label: &'static str, node: Node, test: Code, body: Code) -> Code {
        self.make(Op::Branch(label), node, vec![test, body, self.nothing(node)])
    }

    fn conditional(&mut self, node: Node) -> Code {
        let start = self.part(node, &["initializer"]);
        let (test, then) = (self.part(node, &["condition"]), self.part(node, &["consequence"]));
        let mut other = self.nothing(node);
        for alternative in fields(node, "alternative").into_iter().rev() {
            other = match alternative.kind() {
                "elif_clause" => {
                    let test = self.part(alternative, &["condition"]);
                    let then = self.part(alternative, &["consequence"]);
                    self.make(Op::Branch("if"), alternative, vec![test, then, other])
                }
                _ => self.code(alternative),
            };
        }
        let branch = self.make(Op::Branch("if"), node, vec![test, then, other]);
        self.make(Op::Block, node, vec![start, branch])
    }

    fn switch(&mut self, node: Node) -> Code {
        let start = self.part(node, &["initializer"]);
        let subject = self.part(node, &["value", "subject", "condition"]);
        let cases = children(field(node, &["body"]).unwrap_or(node));
        let cases = cases.into_iter().filter(|it| is_case(it.kind()));
        let mut arms: Vec<_> = cases.map(|it| self.arm(node, it)).collect();
        // A `match` with one arm only declares variables.
        if let (Family::Rust, [arm]) = (self.family(), &mut arms[..])
            && let Some(declaration @ Code { op: Op::Let(_), .. }) = arm.parts.first_mut()
        {
            declaration.parts = vec![subject];
            return arms.remove(0);
        }
        if self.family() != Family::Rust {
            arms.push(self.nothing(node));
        }
        let branch = self.make(Op::Branch("match"), node, [vec![subject], arms].concat());
        self.make(Op::Block, node, vec![start, branch])
    }

    fn arm(&mut self, switch: Node, node: Node) -> Code {
        let subject = self.make(Op::Subject, node, Vec::new());
        let head = field(node, &["pattern"]).filter(|it| it.kind() == "match_pattern");
        let Some(head) = head else {
            let alias =
                field(switch, &["alias"]).map(|it| self.declare(it, it, None, Some(subject)));
            let parts = alias.into_iter().chain(self.all(children(node))).collect();
            return self.make(Op::Block, node, parts);
        };
        let pattern = head.child(0).unwrap_or(head);
        let (declaration, mut body) =
            (self.declare(head, pattern, None, Some(subject)), self.part(node, &["value"]));
        if let Some(guard) = field(head, &["condition"]) {
            let test = self.code(guard);
            body = self.guarded("if", node, test, body);
        }
        self.make(Op::Block, node, vec![declaration, body])
    }

    fn repetition(&mut self, node: Node) -> Code {
        let clause = children(node)
            .into_iter()
            .find(|it| matches!(it.kind(), "for_clause" | "range_clause"));
        let (head, body) = (clause.unwrap_or(node), self.part(node, &["body"]));
        let whole = if field(head, &["right", "value"]).is_some() {
            self.each(node, head, body)
        } else {
            let start = self.part(head, &["initializer"]);
            // Go's `for test {}` has no field for the test.
            let bare = children(node).into_iter().next().filter(|it| {
                self.family() == Family::Go && clause.is_none() && it.kind() != "block"
            });
            let test = field(head, &["condition"]).or(bare).map(|it| self.code(it));
            let step = self.part(head, &["increment", "update"]);
            let round = self.make(Op::Statement, node, vec![body, step]);
            let round = match test {
                Some(test) if node.kind() == "do_statement" => {
                    let again = self.make(Op::Exit(Exit::Continue), node, Vec::new());
                    self.make(
                        Op::Statement,
                        node,
                        vec![round, self.guarded("while", node, test, again)],
                    )
                }
                Some(test) => self.guarded("while", node, test, round),
                None => round,
            };
            let repeated = self.make(Op::Loop, node, vec![self.nothing(node), round]);
            self.make(Op::Block, node, vec![start, repeated])
        };
        let otherwise = self.part(node, &["alternative"]);
        self.make(Op::Statement, node, vec![whole, otherwise])
    }

    /// A loop over the elements of something.
    fn each(&mut self, node: Node, head: Node, body: Code) -> Code {
        let (all, subject) =
            (self.part(head, &["right", "value"]), self.make(Op::Subject, head, Vec::new()));
        let element = self.make(Op::Operator("each".into()), head, vec![subject]);
        let test = match field(head, &["pattern", "left", "declarator"]) {
            Some(target) if self.family() == Family::Python && head.kind() == "for_statement" => {
                let target = self.code(target);
                self.make(Op::Assign(None), head, vec![target, element])
            }
            Some(pattern) => self.declare(head, pattern, None, Some(element)),
            None => element,
        };
        let round = self.make(Op::Block, node, vec![self.guarded("for", node, test, body)]);
        self.make(Op::Loop, node, vec![all, round])
    }
}
