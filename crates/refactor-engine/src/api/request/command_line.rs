//! A request as the command line that asks for it, derived from the grammar that parses it.

use clap::Subcommand;
use serde_json::Value;

use super::Request;
use crate::api::quoted;

impl Request {
    /// Text that comes from stdin is left out.
    pub(crate) fn command_line(&self) -> String {
        let fields = serde_json::to_value(self).unwrap_or_default();
        let name = fields["op"].as_str().unwrap_or_default().replace('_', "-");
        let grammar = Self::augment_subcommands(clap::Command::new("refactor"));
        let mut words = vec![format!("refactor {name}")];
        for argument in grammar.find_subcommand(&name).into_iter().flat_map(|it| it.get_arguments())
        {
            let flag = argument.get_long().map(|long| format!("--{long}"));
            let given = &fields[argument.get_id().as_str()];
            for value in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
                let value = match value {
                    Value::Null | Value::Bool(false) => continue,
                    Value::Bool(true) => None,
                    Value::String(text) => Some(quoted(text)),
                    other => Some(quoted(&other.to_string())),
                };
                words.extend(flag.clone().into_iter().chain(value));
            }
        }
        words.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_request_is_spelled_as_a_shell_needs_it() {
        for (request, line) in [
            (json!({"op": "rename", "symbol": "a", "new_name": "b"}), "refactor rename a b"),
            (json!({"op": "refs", "symbol": "a", "ids": true}), "refactor refs a --ids"),
            (
                json!({"op": "signature", "symbol": "f", "add": "n: u8 = 1", "edit_site": ["a", "b"]}),
                "refactor signature f --add 'n: u8 = 1' --edit-site a --edit-site b",
            ),
        ] {
            assert_eq!(serde_json::from_value::<Request>(request).unwrap().command_line(), line);
        }
    }
}
