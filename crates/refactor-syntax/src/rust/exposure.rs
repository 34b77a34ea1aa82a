//! Names that are visible outside the program, where the compiler cannot check a rename.

use ra_ap_syntax::SyntaxKind::*;
use refactor_text::TextSize;

use super::attributes::{CLAP, Meta};
use super::file::RustFile;

const BINDING_GENERATORS: [&str; 7] =
    ["wasm_bindgen", "pyfunction", "pyclass", "pymethods", "pymodule", "napi", "export"];

/// Derives that turn member names into data, the attribute that configures each, and its keys that
/// give a member another name or none.
const NAMING_DERIVES: [(&[&str], &str, &[&str]); 5] = [
    (&["Serialize", "Deserialize"], "serde", &["rename", "skip", "flatten", "other", "untagged"]),
    (
        &["EnumString", "AsRefStr", "IntoStaticStr", "VariantNames"],
        "strum",
        &["serialize", "to_string", "disabled"],
    ),
    (&["FromRow"], "sqlx", &["rename", "skip", "flatten"]),
    (&["Queryable", "Insertable", "AsChangeset", "Selectable"], "diesel", &["column_name"]),
    (&["FromArgs"], "argh", &["long", "positional", "subcommand"]),
];

impl RustFile {
    /// How the name declared at `offset` shows outside the program, if it does.
    pub fn exposure_at(&self, offset: TextSize) -> Option<String> {
        let (node, layer) = self.declaring_node(self.token_at(offset)?)?;
        let own = self.attributes(&node, &layer);
        let has = |name: &str| own.iter().any(|meta| meta.name() == name);
        let owners = node
            .ancestors()
            .skip(1)
            .filter(|it| matches!(it.kind(), STRUCT | ENUM | VARIANT | IMPL));
        let outer: Vec<_> =
            owners.take(2).flat_map(|owner| self.attributes(&owner, &layer)).collect();
        match node.kind() {
            RECORD_FIELD | VARIANT => member_exposure(node.kind() == VARIANT, &own, &outer),
            STRUCT if is_tagged(&own) => Some("#[serde(tag)] writes it as the tag's value".into()),
            IDENT_PAT | TYPE_PARAM | CONST_PARAM | LIFETIME_PARAM => None,
            _ if has("export_name") || has("link_name") => None,
            _ if has("no_mangle") => Some("#[no_mangle] exports it under this name".into()),
            FN | STATIC if node.parent()?.kind() == EXTERN_ITEM_LIST => {
                Some("the linker finds it by this name (#[link_name] would keep that)".into())
            }
            _ => {
                let generator = own
                    .iter()
                    .chain(&outer)
                    .find(|meta| BINDING_GENERATORS.contains(&meta.name()))?;
                let renamed =
                    own.iter().any(|meta| meta.entry("name").or(meta.entry("js_name")).is_some());
                (!renamed).then(|| format!("#[{}] exports it under this name", generator.name()))
            }
        }
    }

    /// Whether `#[derive(Error)]` would take the field declared at `offset` for the error's cause
    /// just because it is named `source`.
    pub fn may_be_implied_source(&self, offset: TextSize) -> bool {
        let declared = self.token_at(offset).and_then(|token| self.declaring_node(token));
        let Some((field, layer)) = declared.filter(|(node, _)| node.kind() == RECORD_FIELD) else {
            return false;
        };
        let owner = field.ancestors().find(|it| matches!(it.kind(), STRUCT | ENUM));
        let fields = field.parent().into_iter().flat_map(|list| list.children());
        let mut marks = fields.flat_map(|field| self.attributes(&field, &layer));
        owner.is_some_and(|owner| derives(&self.attributes(&owner, &layer)).contains(&"Error"))
            && !marks.any(|meta| matches!(meta.name(), "source" | "from"))
    }
}

fn derives<'a>(attributes: &[Meta<'a>]) -> Vec<&'a str> {
    let lists =
        attributes.iter().filter(|meta| meta.name() == "derive").filter_map(Meta::arguments);
    lists.flat_map(|list| list.list()).filter_map(|path| Some(path.last()?.text())).collect()
}

fn is_tagged(own: &[Meta]) -> bool {
    let has = |key| own.iter().any(|meta| meta.name() == "serde" && meta.entry(key).is_some());
    has("tag") && !has("rename")
}

fn member_exposure(is_variant: bool, own: &[Meta], outer: &[Meta]) -> Option<String> {
    let derives = derives(outer);
    let entry = |metas: &[Meta], attributes: &[&str], key: &str| {
        metas
            .iter()
            .filter(|meta| attributes.contains(&meta.name()))
            .find_map(|meta| meta.entry(key))
            .map(|entry| {
                // `rename(serialize = "x")` leaves the other direction under the member's own name.
                let one_sided = entry
                    .get(1)
                    .is_some_and(|list| list.kind() == L_PAREN && list.list().len() < 2);
                (entry.len() > 1, one_sided && key == "rename")
            })
    };
    for (names, attribute, hiding) in NAMING_DERIVES {
        let Some(derive) = derives.iter().find(|derive| names.contains(derive)) else { continue };
        let hidden = hiding
            .iter()
            .any(|key| entry(own, &[attribute], key).is_some_and(|(_, one_sided)| !one_sided));
        let in_outer = |key| entry(outer, &[attribute], key).is_some();
        let delegated = derives.iter().all(|derive| match *derive {
            "Serialize" => in_outer("into"),
            "Deserialize" => in_outer("from") || in_outer("try_from"),
            other => !names.contains(&other),
        });
        if !(hidden || delegated || in_outer("transparent") || is_variant && in_outer("untagged")) {
            return Some(format!("#[derive({derive})] reads or writes it under this name"));
        }
    }
    let derive = derives
        .iter()
        .find(|it| ["Parser", "Args", "Subcommand", "ValueEnum", "StructOpt"].contains(it))?;
    let clap = [&CLAP[..], &["value"]].concat();
    let given = |key| entry(own, &clap, key).map(|(has_value, _)| has_value);
    let shows = match is_variant {
        true => ["name", "skip", "flatten", "external_subcommand"]
            .iter()
            .all(|key| given(key).is_none()),
        false => ["long", "short", "env"].iter().any(|key| given(key) == Some(false)),
    };
    shows.then(|| format!("#[derive({derive})] makes this name part of the command line"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exposed(text: &str) -> bool {
        RustFile::fixture(text)
            .exposure_at(refactor_text::size_of(text.find("here").unwrap()))
            .is_some()
    }

    #[test]
    fn names_that_reach_the_outside() {
        for text in [
            "#[cfg_attr(feature = \"s\", derive(serde::Serialize))] enum E { A { here: u8 } }",
            "#[derive(Deserialize)] struct S { #[serde(rename(serialize = \"x\"))] here: u8 }",
            "#[derive(Parser)] struct S { #[arg(long)] here: u8 }",
            "#[derive(Subcommand)] enum E { here }",
            "#[derive(Serialize)] #[serde(tag = \"t\")] struct here { a: u8 }",
            "#[unsafe(no_mangle)] fn here() {}",
            "extern \"C\" { fn here(); }",
        ] {
            assert!(exposed(text), "{text}");
        }
    }

    #[test]
    fn a_marked_cause_does_not_depend_on_its_name() {
        let implied = |fields: &str| {
            let text = format!("#[derive(thiserror::Error)] enum E {{ A {{ {fields} }} }}");
            let here = refactor_text::size_of(text.find("here").unwrap());
            RustFile::fixture(&text).may_be_implied_source(here)
        };
        assert!(implied("here: u8"));
        assert!(!implied("#[source] here: u8") && !implied("here: u8, #[from] b: u8"));
    }

    #[test]
    fn names_that_are_pinned_or_never_shown() {
        for text in [
            "#[derive(Serialize)] struct S { #[serde(rename = \"x\")] here: u8 }",
            "#[derive(Serialize)] #[serde(untagged)] enum E { here }",
            "#[derive(Serialize)] struct here { a: u8 }",
            "#[derive(Parser)] struct S { #[arg(long = \"x\")] here: u8 }",
            "extern \"C\" { #[link_name = \"x\"] fn here(); }",
        ] {
            assert!(!exposed(text), "{text}");
        }
    }
}
