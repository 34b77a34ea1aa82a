//! Go's functions and calls, for `signature`.

mod members;

use refactor_syntax::Language;
use refactor_syntax::tree::Node;
use refactor_text::{Piece, TextRange, range_of};

use crate::operations::signature::{
    Argument, Call, Field, File, Function, Given, Grammar, Members, Parameter, Parts, Passing,
    Receiver, Rules, Use, Value, ancestors, children, descendants, field, holder, joined, range,
};

pub(super) struct Signatures;

const RULES: Rules = Rules {
    language: Language::Go,
    has_keywords: false,
    has_defaults: false,
    has_shorthand: false,
    requires_types: true,
    rejects_unfit_calls: false,
    declares_by_assignment: false,
    omitted: None,
    arrow: " ",
    around_type: ["package p\nfunc _() ", " {}"],
    around_value: ["package p\nvar _ = f(0, ", ")"],
    literals: &[
        "int_literal",
        "float_literal",
        "interpreted_string_literal",
        "raw_string_literal",
        "rune_literal",
        "true",
        "false",
        "nil",
    ],
    member: ["selector_expression", "operand"],
    calls: &["call_expression"],
};

impl Grammar for Signatures {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn members(&self) -> &'static dyn Members {
        &members::Methods
    }

    fn function(&self, file: &File, name: Node) -> Option<Function> {
        let node = declared(name)?;
        let (list, body) = (field(node, "parameters")?, field(node, "body"));
        let (mut parameters, mut entries) = (Vec::new(), Vec::new());
        for group in children(list) {
            let names: Vec<_> = group.children_by_field_name("name", &mut group.walk()).collect();
            let dots = group.children(&mut group.walk()).find(|it| it.kind() == "...");
            let written_type =
                range_of(dots.or(field(group, "type"))?.start_byte()..group.end_byte());
            for at in 0..names.len().max(1) {
                let binding =
                    names.get(at).map_or(TextRange::empty(written_type.start()), |it| range(*it));
                parameters.push(Parameter {
                    name: names.get(at).map(|it| file.text(*it).to_owned()),
                    binding,
                    head: binding,
                    entry: entries.len(),
                    written_type: Some(written_type),
                    default: None,
                    is_optional: false,
                    passing: if dots.is_some() { Passing::Rest } else { Passing::Positional },
                });
                entries.push(if at + 1 < names.len() {
                    binding
                } else {
                    binding.cover(written_type)
                });
            }
        }
        Some(Function {
            list: file.list(list, &entries)?,
            parameters,
            leading: 0,
            has_receiver: node.kind() != "function_declaration",
            returns: field(node, "result").map(range),
            body: body.map(range),
            first_statement: body.and_then(|it| it.named_child(0)).map(range),
            docs: None,
            decorators: Vec::new(),
            obstacle: None,
        })
    }

    fn usage(&self, file: &File, name: Node) -> Use {
        if declared(name).is_some() || name.kind() == "comment" {
            return Use::Name;
        }
        if !matches!(name.kind(), "identifier" | "field_identifier") {
            return Use::Unclear("it could not be read as a call");
        }
        let path = holder(name, "selector_expression", "field").unwrap_or(name);
        let whole = holder(path, "index_expression", "operand").unwrap_or(path);
        let whole = ancestors(whole)
            .take_while(|it| it.kind() == "parenthesized_expression")
            .last()
            .unwrap_or(whole);
        // The last name of `T`, `(*T)` or `pkg.T`.
        let mut owner = field(path, "operand");
        while let Some(inner) =
            owner.filter(|it| matches!(it.kind(), "parenthesized_expression" | "unary_expression"))
        {
            owner = inner.named_child(0);
        }
        let owner = owner
            .map(|it| field(it, "field").unwrap_or(it))
            .filter(|it| it.kind().ends_with("identifier"));
        let receiver = owner.map_or(Receiver::Bound, |it| Receiver::IfType(range(it)));
        let Some(call) = holder(whole, "call_expression", "function") else {
            // Functions cannot be compared, so a wrapper always does as well.
            return Use::Value(Value {
                range: range(whole),
                receiver,
                is_replaceable: true,
                is_delimited: true,
            });
        };
        let read = |list: Node| {
            let argument = |node: Node| {
                let given = if node.kind() == "variadic_argument" {
                    Given::Spread
                } else {
                    Given::Positional
                };
                Argument { given, value: range(node), form: RULES.form(node), is_bare: false }
            };
            let arguments: Vec<_> = children(list).into_iter().map(argument).collect();
            let list = file.list(list, &arguments.iter().map(|it| it.value).collect::<Vec<_>>())?;
            Some(Use::Call(Call {
                list,
                arguments,
                leading: 0,
                receiver,
                is_super: false,
                may_omit: false,
            }))
        };
        field(call, "arguments")
            .and_then(read)
            .unwrap_or(Use::Unclear("its arguments could not be read"))
    }

    fn is_assigned(&self, name: Node) -> bool {
        let is_path =
            |it: &Node| it.kind() == "selector_expression" || it.kind() == "expression_list";
        let target = ancestors(name).take_while(is_path).last().unwrap_or(name);
        target.parent().is_some_and(|it| match it.kind() {
            "assignment_statement" | "short_var_declaration" | "range_clause" => {
                field(it, "left") == Some(target)
            }
            "unary_expression" => field(it, "operator").is_some_and(|it| it.kind() == "&"),
            kind => matches!(kind, "inc_statement" | "dec_statement"),
        })
    }

    fn parameter(&self, _: &File, Parts { head, written_type, .. }: Parts) -> Vec<Piece> {
        let parts: Vec<_> =
            [head].into_iter().chain(written_type).filter(|it| !it.is_empty()).collect();
        parts.join(&Piece::from(" "))
    }

    fn variable(
        &self,
        name: Vec<Piece>,
        written_type: Option<&str>,
        value: Vec<Piece>,
        _: bool,
    ) -> Vec<Piece> {
        let written_type = written_type.unwrap_or_default().replacen("...", "[]", 1);
        [vec!["var ".into()], name, vec![Piece::Text(format!(" {written_type} = "))], value]
            .concat()
    }

    fn keeps_type(&self, literal: &str, written_type: Option<&str>) -> bool {
        match written_type {
            Some("int") => literal.parse::<i64>().is_ok(),
            written_type => matches!(written_type, Some("string" | "bool")),
        }
    }

    fn wrapper(&self, parameters: &[Field], returns: Option<&str>) -> [String; 2] {
        let list: Vec<_> = parameters
            .iter()
            .map(|it| format!("{} {}", it.name, it.written_type.unwrap_or_default()))
            .collect();
        let start = returns.map_or("{ ".to_owned(), |it| format!("{it} {{ return "));
        [format!("func({}) {start}", list.join(", ")), " }".into()]
    }

    fn record_type(
        &self,
        _: &File,
        name: &str,
        fields: &[Field],
    ) -> Result<(String, Vec<&'static str>), &'static str> {
        let width = fields.iter().map(|it| it.name.chars().count()).max().unwrap_or_default();
        let line =
            |it: &Field| format!("\t{:width$} {}\n", it.name, it.written_type.unwrap_or_default());
        Ok((
            format!("type {name} struct {{\n{}}}\n\n", fields.iter().map(line).collect::<String>()),
            Vec::new(),
        ))
    }

    fn record(
        &self,
        written_type: Vec<Piece>,
        fields: Vec<(String, Option<Vec<Piece>>)>,
    ) -> Vec<Piece> {
        let fields = fields.into_iter().map(|(name, value)| {
            [vec![Piece::Text(name + ": ")], value.unwrap_or_default()].concat()
        });
        [written_type, vec!["{".into()], joined(fields), vec!["}".into()]].concat()
    }

    /// An exported type has exported fields.
    fn field_name(&self, record: &str, parameter: &str) -> String {
        let mut letters = parameter.chars();
        match letters.next().filter(|_| record.starts_with(char::is_uppercase)) {
            Some(first) => first.to_uppercase().chain(letters).collect(),
            None => parameter.to_owned(),
        }
    }

    fn qualifier(&self, file: &File, declarer: &File) -> Option<String> {
        let package = |it: &File| {
            let name = descendants(it.root()).find(|it| it.kind() == "package_identifier")?;
            Some((it.source.path.parent()?.to_owned(), it.text(name).to_owned()))
        };
        package(declarer).filter(|it| Some(it) != package(file).as_ref()).map(|it| it.1)
    }
}

fn declared(name: Node<'_>) -> Option<Node<'_>> {
    ["function_declaration", "method_declaration", "method_elem"]
        .into_iter()
        .find_map(|kind| holder(name, kind, "name"))
}
