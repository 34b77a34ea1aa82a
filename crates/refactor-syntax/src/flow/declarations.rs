//! Variables, functions and imports.

use super::lower::{Lowering, children, field, fields, has};
use super::{Code, Exit, Family, Function, Holds, Import, Op, Pattern, Variable};
use crate::tree::Node;

fn is_function(kind: &str) -> bool {
    matches!(
        kind,
        "function_item"
            | "function_signature_item"
            | "closure_expression"
            | "function_definition"
            | "lambda"
            | "function_declaration"
            | "generator_function_declaration"
            | "function_expression"
            | "generator_function"
            | "arrow_function"
            | "method_definition"
            | "method_signature"
            | "abstract_method_signature"
            | "function_signature"
            | "method_declaration"
            | "method_elem"
            | "func_literal"
            | "lambda_expression"
    )
}

/// These evaluate nothing, and hold nothing that does.
fn is_inert(kind: &str) -> bool {
    matches!(
        kind,
        "use_declaration"
            | "extern_crate_declaration"
            | "attribute_item"
            | "inner_attribute_item"
            | "struct_item"
            | "enum_item"
            | "union_item"
            | "type_item"
            | "associated_type"
            | "foreign_mod_item"
            | "empty_statement"
            | "pass_statement"
            | "package_clause"
            | "type_alias_declaration"
            | "type_alias_statement"
            | "ambient_declaration"
            | "future_import_statement"
            | "preproc_include"
            | "preproc_call"
            | "using_declaration"
            | "type_definition"
            | "alias_declaration"
            | "enum_specifier"
            | "access_specifier"
            | "property_signature"
            | "index_signature"
            | "enum_declaration"
            | "export_clause"
            | "hash_bang_line"
            | "shebang"
    )
}

fn innermost_declarator(mut node: Node) -> Node {
    while let Some(inner) = field(node, &["declarator"])
        .or_else(|| node.named_child(0).filter(|_| node.kind() == "reference_declarator"))
    {
        node = inner;
    }
    node
}

fn function_declarator(node: Node) -> Option<Node> {
    let inner = |it: &Node<'_>| {
        field(*it, &["declarator"]).is_some() || it.kind() == "reference_declarator"
    };
    let mut at = field(node, &["declarator"])?;
    while !at.kind().ends_with("function_declarator") {
        at = field(at, &["declarator"]).or(at.named_child(0)).filter(|_| inner(&at))?;
    }
    Some(at)
}

impl Lowering<'_> {
    pub fn declaration(&mut self, node: Node) -> Option<Code> {
        let (kind, inner) = (node.kind(), children(node));
        Some(match kind {
            _ if is_inert(kind) => self.nothing(node),
            _ if is_function(kind) => self.function(node, field(node, &["name"])),
            "macro_definition" | "preproc_def" | "preproc_function_def" => {
                self.flow.unread.push(self.range(node));
                self.flow
                    .constants
                    .extend(field(node, &["name"]).map(|it| self.text(it).to_owned()));
                self.nothing(node)
            }
            "import_statement" | "import_from_statement" | "import_spec" => {
                self.import(node);
                self.nothing(node)
            }
            "export_statement" if field(node, &["source"]).is_some() => {
                self.import(node);
                self.nothing(node)
            }
            "impl_item"
            | "trait_item"
            | "mod_item"
            | "class_declaration"
            | "class_definition"
            | "abstract_class_declaration"
            | "interface_declaration"
            | "class_specifier"
            | "struct_specifier"
            | "union_specifier"
            | "namespace_definition"
            | "internal_module"
            | "linkage_specification"
            | "type_spec" => self.container(node),
            "export_statement"
            | "decorated_definition"
            | "import_declaration"
            | "import_spec_list"
            | "type_declaration"
            | "var_declaration"
            | "var_spec_list"
            | "const_declaration"
            | "lexical_declaration"
            | "variable_declaration" => self.over(Op::Sequence, node, inner),
            "template_declaration" => self.code(*inner.last()?),
            "preproc_if" | "preproc_ifdef" | "preproc_else" | "preproc_elif" if self.depth == 0 => {
                let test = field(node, &["name", "condition"]);
                self.over(
                    Op::Sequence,
                    node,
                    inner.into_iter().filter(|it| Some(*it) != test).collect(),
                )
            }
            "let_declaration"
            | "let_condition"
            | "const_item"
            | "static_item"
            | "variable_declarator"
            | "short_var_declaration"
            | "public_field_definition" => self.variable(node)?,
            "var_spec" | "const_spec" => {
                let (names, written) = (fields(node, "name"), field(node, &["type"]));
                if kind == "const_spec" {
                    let names: Vec<_> = names.iter().map(|it| self.text(*it).to_owned()).collect();
                    self.flow.constants.extend(names);
                }
                let value = field(node, &["value"]).map(|it| self.code(it));
                let pattern = self.patterns(names, written);
                self.make(Op::Let(pattern), node, value.into_iter().collect())
            }
            "declaration" | "field_declaration" if self.family() != Family::Go => {
                let mut parts = Vec::new();
                if let Some(class) =
                    field(node, &["type"]).filter(|it| field(*it, &["body"]).is_some())
                {
                    parts.push(self.code(class));
                }
                if kind == "declaration" && function_declarator(node).is_none_or(|_| self.depth > 0)
                {
                    parts.extend(
                        fields(node, "declarator").into_iter().map(|it| self.declarator(node, it)),
                    );
                }
                self.make(Op::Sequence, node, parts)
            }
            _ => return None,
        })
    }

    fn container(&mut self, node: Node) -> Code {
        let name = field(node, &["name", "type"]).map(|it| self.label(it)).unwrap_or_default();
        let of = field(node, &["trait"]).map(|it| format!("{} for ", self.label(it)));
        let outer = std::mem::replace(&mut self.owner, of.unwrap_or_default() + &name);
        let body = field(node, &["body"])
            .or(field(node, &["type"]).filter(|it| it.kind() == "interface_type"));
        let mut bases = children(node);
        bases.retain(|it| matches!(it.kind(), "class_heritage" | "argument_list"));
        let members =
            [fields(node, "decorator"), bases, body.map(children).unwrap_or_default()].concat();
        let code = self.over(Op::Sequence, node, members);
        self.owner = outer;
        code
    }

    fn variable(&mut self, node: Node) -> Option<Code> {
        let (pattern, value) =
            (field(node, &["pattern", "name", "left"])?, field(node, &["value", "right"]));
        if let Some(function) = value.filter(|it| self.depth == 0 && is_function(it.kind())) {
            return Some(self.function(function, Some(pattern)));
        }
        let mut value = value.map(|it| self.code(it));
        if let Some(Code { op: Op::Function(index), .. }) = &value
            && self.flow.functions[*index].name.is_empty()
        {
            let range = self.range(pattern);
            self.flow.functions[*index].name_range = range;
        }
        // A field gets its value with each object, and not when its class is declared.
        if node.kind() == "public_field_definition" && !has(node, "static") {
            let function = Function { body: value, ..self.anonymous(node) };
            return Some(self.register(node, function));
        }
        if node.kind() == "const_item" {
            self.flow.constants.insert(self.text(pattern).into());
        }
        if let Some(otherwise) = field(node, &["alternative"]) {
            let (subject, otherwise) =
                (self.make(Op::Subject, node, Vec::new()), self.code(otherwise));
            value = Some(self.make(Op::Branch("else"), node, vec![value?, subject, otherwise]));
        }
        let declared = self.declare(node, pattern, field(node, &["type"]), value);
        if node.parent().is_some_and(|it| has(it, "using")) {
            let disposal = self.make(Op::Exit(Exit::Defer), node, Vec::new());
            return Some(self.make(Op::Sequence, node, vec![declared, disposal]));
        }
        Some(declared)
    }

    /// One variable of a C declaration. An object of a class is made by a call.
    fn declarator(&mut self, declaration: Node, node: Node) -> Code {
        let (written, value) = (field(declaration, &["type"]), field(node, &["value"]));
        let named = field(node, &["declarator"])
            .filter(|_| node.kind() == "init_declarator")
            .unwrap_or(node);
        let qualifiers =
            children(declaration).into_iter().filter(|it| it.kind() == "type_qualifier");
        if named.kind() == "identifier"
            && qualifiers.into_iter().any(|it| self.text(it).starts_with("const"))
        {
            self.flow.constants.insert(self.text(named).into());
        }
        let class = written.filter(|it| {
            self.family() == Family::Cpp
                && matches!(it.kind(), "type_identifier" | "qualified_identifier" | "template_type")
                && !matches!(named.kind(), "pointer_declarator" | "reference_declarator")
                && !children(declaration).iter().any(|it| self.text(*it) == "extern")
        });
        let is_list = |it: &Node| matches!(it.kind(), "argument_list" | "initializer_list");
        let value = match class {
            Some(class) if value.is_none_or(|it| is_list(&it)) => {
                Some(self.call_of(declaration, class, value.map(children).unwrap_or_default()))
            }
            _ => value.map(|it| self.code(it)),
        };
        self.declare(declaration, named, written, value)
    }

    pub fn declare(
        &self,
        node: Node,
        pattern: Node,
        written: Option<Node>,
        value: Option<Code>,
    ) -> Code {
        self.make(Op::Let(self.pattern(pattern, written)), node, value.into_iter().collect())
    }

    fn patterns(&self, nodes: Vec<Node>, written: Option<Node>) -> Pattern {
        match nodes[..] {
            [only] => self.pattern(only, written),
            _ => {
                let parts = nodes.iter().enumerate();
                Pattern::Tuple(
                    parts.map(|(at, it)| (at.to_string(), self.pattern(*it, written))).collect(),
                )
            }
        }
    }

    fn pattern(&self, node: Node, written: Option<Node>) -> Pattern {
        let inner = children(node);
        match node.kind() {
            _ if self.is_variable(node) => Pattern::Variable(self.named(node, written, None)),
            kind if kind.ends_with("_declarator") => {
                Pattern::Variable(self.named(innermost_declarator(node), written, Some(kind)))
            }
            "mut_pattern" if let Some(last) = inner.last() => self.pattern(*last, written),
            "expression_list" | "pattern_list" => self.patterns(inner, None),
            "tuple_pattern" | "array_pattern"
                if inner.len() > 1 && node.child_count() as usize == 2 * inner.len() + 1 =>
            {
                self.patterns(inner, None)
            }
            "object_pattern" if inner.iter().all(|it| self.is_variable(*it)) => Pattern::Tuple(
                inner.iter().map(|it| (self.text(*it).into(), self.pattern(*it, None))).collect(),
            ),
            _ => {
                let (mut variables, mut label, mut due) = (Vec::new(), String::new(), vec![node]);
                while let Some(it) = due.pop() {
                    match it.kind() {
                        "mutable_specifier" | "," => {}
                        _ if self.is_variable(it) => variables.push(self.named(it, None, None)),
                        kind if it.child_count() == 0 || kind.starts_with("scoped_") => {
                            label += &self.label(it)
                        }
                        _ => due.extend(
                            it.children(&mut it.walk()).collect::<Vec<_>>().into_iter().rev(),
                        ),
                    }
                }
                Pattern::Other(label, variables)
            }
        }
    }

    fn is_variable(&self, node: Node) -> bool {
        let is_constant = self.family() == Family::Rust
            && self.text(node).starts_with(char::is_uppercase)
            && node.parent().is_some_and(|it| !it.kind().ends_with("_item"));
        matches!(
            node.kind(),
            "identifier"
                | "self"
                | "shorthand_field_identifier"
                | "shorthand_property_identifier_pattern"
        ) && !is_constant
    }

    fn named(&self, name: Node, written: Option<Node>, declarator: Option<&str>) -> Variable {
        let holds = match declarator.or(written.map(|it| it.kind())) {
            Some("reference_declarator") => Holds::Reference,
            Some("reference_type" | "self_parameter") => match written {
                Some(it) if !has(it, "&") => Holds::Value,
                Some(it) if has(it, "mutable_specifier") => Holds::Pointer,
                _ => Holds::Shared,
            },
            Some(
                "pointer_declarator" | "pointer_type" | "slice_type" | "map_type" | "channel_type",
            ) => Holds::Pointer,
            _ => Holds::Value,
        };
        let written_type =
            written.filter(|it| it.kind() != "placeholder_type_specifier").map(|it| self.range(it));
        Variable { name: self.text(name).into(), range: self.range(name), written_type, holds }
    }

    fn parameters(&self, list: Option<Node>) -> Vec<Pattern> {
        let Some(list) = list else { return Vec::new() };
        let mut all = Vec::new();
        for node in if list.kind() == "identifier" { vec![list] } else { children(list) } {
            let written = field(node, &["type"]);
            let mut names =
                [fields(node, "pattern"), fields(node, "name"), fields(node, "declarator")]
                    .concat();
            match node.kind() {
                "self_parameter" if let Some(name) = children(node).last() => {
                    all.push(self.pattern(*name, Some(node)));
                }
                "typed_parameter" => names.extend(node.named_child(0)),
                "attribute_item" | "keyword_separator" | "positional_separator" => {}
                _ if names.is_empty() => names.push(node),
                _ => {}
            }
            all.extend(names.into_iter().map(|it| self.pattern(it, written)));
        }
        all
    }

    pub fn anonymous(&self, node: Node) -> Function {
        let (range, name, owner) = (self.range(node), String::new(), self.owner.clone());
        Function {
            name,
            name_range: range,
            range,
            owner,
            signature: String::new(),
            receiver: None,
            parameters: Vec::new(),
            defaults: Vec::new(),
            failure: String::new(),
            results: Vec::new(),
            body: None,
            has_result: true,
            type_parameters: Vec::new(),
            is_generic: false,
            is_nested: true,
            is_implicit: false,
        }
    }

    fn register(&mut self, node: Node, function: Function) -> Code {
        self.flow.functions.push(function);
        self.make(Op::Function(self.flow.functions.len() - 1), node, Vec::new())
    }

    fn function(&mut self, node: Node, name: Option<Node>) -> Code {
        let (mut function, declarator) = (self.anonymous(node), function_declarator(node));
        let mut name = name.or(declarator.and_then(|it| field(it, &["declarator"])));
        while let Some(path) = name.filter(|it| it.kind() == "qualified_identifier") {
            function.owner = field(path, &["scope"]).map(|it| self.label(it)).unwrap_or_default();
            name = field(path, &["name"]);
        }
        if let Some(name) = name {
            (function.name, function.name_range) = (self.text(name).into(), self.range(name));
            function.is_nested = self.depth > 0;
            self.flow.constants.insert(function.name.clone());
        }
        let list = field(declarator.unwrap_or(node), &["parameters", "parameter"]);
        let result = field(node, &["return_type", "result"]);
        let signature = list.into_iter().chain(result).map(|it| self.label(it));
        function.signature = signature.collect::<Vec<_>>().join(" ")
            + if has(node, "async") { " async" } else { "" };
        function.parameters = self.parameters(list);
        for parameter in list.map(children).unwrap_or_default() {
            let default = match field(parameter, &["value"]) {
                Some(value) => self.code(value),
                None if parameter.kind() == "optional_parameter" => {
                    self.make(Op::Literal("undefined".into()), parameter, Vec::new())
                }
                None => continue,
            };
            let name = field(parameter, &["name", "pattern"]);
            function.defaults.extend(name.map(|it| (self.text(it).to_owned(), default)));
        }
        if let Some(result) = result {
            let arguments = field(result, &["type_arguments"]).map(children).unwrap_or_default();
            let parts = field(result, &["type"]).into_iter().chain(arguments.into_iter().skip(1));
            function.failure = parts.map(|it| self.text(it)).collect();
        }
        let variable = |it: Pattern| if let Pattern::Variable(it) = it { Some(it) } else { None };
        function.receiver = self.parameters(field(node, &["receiver"])).pop().and_then(variable);
        if let Some(written) =
            field(node, &["receiver"]).and_then(|it| field(it.named_child(0)?, &["type"]))
        {
            function.owner = self.label(written);
        }
        if matches!(function.parameters.first(), Some(Pattern::Variable(it)) if it.name == "self" || it.name == "cls" && !function.owner.is_empty())
        {
            function.receiver = variable(function.parameters.remove(0));
        }
        let results = self.parameters(result.filter(|it| it.kind() == "parameter_list"));
        function.results = results.into_iter().filter_map(variable).collect();
        function.has_result = self.family() != Family::Rust || name.is_none() || result.is_some();
        for parameter in field(node, &["type_parameters"]).map(children).unwrap_or_default() {
            let name = field(parameter, &["name"]).unwrap_or(parameter);
            function
                .type_parameters
                .extend((name.kind() != "lifetime").then(|| self.text(name).to_owned()));
        }
        function.is_generic =
            field(node, &["type_parameters"]).is_some() || function.signature.contains("impl ");
        function.is_implicit = match (self.family(), &*function.name) {
            (Family::Rust, name) => name == "drop" && function.owner.starts_with("Drop for "),
            (Family::Go, name) => name == "init" && function.receiver.is_none(),
            (Family::Python, name) => matches!(name, "__init__" | "__del__"),
            (Family::Script, name) => name == "constructor",
            (_, name) => !name.is_empty() && name.trim_start_matches('~') == function.owner,
        };
        self.depth += 1;
        let initialisers =
            children(node).into_iter().filter(|it| it.kind() == "field_initializer_list");
        let body = field(node, &["body"]).map(|it| initialisers.chain([it]).collect());
        function.body = body.map(|it| self.over(Op::Sequence, node, it));
        self.depth -= 1;
        self.register(node, function)
    }

    fn import(&mut self, node: Node) {
        let is_conditional = self.family() == Family::Python
            && node.parent().is_some_and(|it| it.kind() != "module");
        if has(node, "type") {
            return;
        }
        let bound = |it: Node| {
            self.text(field(it, &["alias"]).or(it.named_child(0)).unwrap_or(it)).to_owned()
        };
        let last = |mut it: Node| {
            while let Some(inner) = children(it).pop() {
                it = inner;
            }
            self.range(it)
        };
        let binds_modules =
            self.family() != Family::Script && node.kind() != "import_from_statement";
        let import = |module: Node, names| {
            let text = self.text(module).trim_matches(['"', '\'', '`']);
            Import { module: text.into(), range: last(module), names, binds_modules }
        };
        let mut found = Vec::new();
        match (self.family(), field(node, &["module_name", "source", "path"])) {
            (Family::Python, None) => found.extend(
                fields(node, "name")
                    .into_iter()
                    .map(|it| import(field(it, &["name"]).unwrap_or(it), vec![bound(it)])),
            ),
            (Family::Python, Some(module)) => {
                let names = fields(node, "name").into_iter().map(bound);
                found.push(import(
                    module,
                    names.chain(has(node, "wildcard_import").then(|| "*".into())).collect(),
                ));
            }
            (Family::Go, Some(path)) => {
                let mut it = import(path, Vec::new());
                let name =
                    field(node, &["name"]).map(|it| self.text(it)).or(it.module.rsplit('/').next());
                it.names = name.filter(|it| *it != "_").map(str::to_owned).into_iter().collect();
                found.push(it);
            }
            (_, Some(module)) => {
                let (mut names, mut due) = (Vec::new(), children(node));
                names.extend(has(node, "export").then(|| "*".into()));
                while let Some(it) = due.pop() {
                    match it.kind() {
                        "identifier" => names.push(self.text(it).into()),
                        "import_specifier" => names.push(bound(it)),
                        _ => due.extend(children(it)),
                    }
                }
                found.push(import(module, names));
            }
            (_, None) => {}
        }
        match self.depth > 0 || is_conditional {
            true => self.flow.inner_imports.extend(found),
            false => self.flow.imports.extend(found),
        }
    }
}
