//! JSON-RPC messages. One that is passed on keeps its bytes, and its content is read only on demand.

use serde::Deserialize;
use serde_json::{Value, json};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const INVALID_PARAMS: i64 = -32602;
pub const NOT_INITIALIZED: i64 = -32002;
pub const CANCELLED: i64 = -32800;
pub const CONTENT_MODIFIED: i64 = -32801;
pub const SERVER_CANCELLED: i64 = -32802;
pub const REQUEST_FAILED: i64 = -32803;

pub const CANCEL: &str = "$/cancelRequest";

pub struct Message {
    pub body: Vec<u8>,
    /// Null in a notification.
    pub id: Value,
    /// Empty in a response.
    pub method: String,
    /// Null unless it is a response that failed.
    pub error: Value,
}

/// The error of a response.
#[derive(Debug, PartialEq)]
pub struct Failure(pub i64, pub String);

impl Failure {
    pub fn cancelled() -> Self {
        Self(CANCELLED, "the request was cancelled".into())
    }

    pub fn outdated() -> Self {
        Self(CONTENT_MODIFIED, "the text changed while the answer was made; ask again".into())
    }
}

impl From<refactor_engine::Error> for Failure {
    fn from(error: refactor_engine::Error) -> Self {
        let text = crate::render::text(&crate::outcome::failed(error), crate::render::Colour::Off);
        Self(REQUEST_FAILED, text.remarks.trim_end().to_owned())
    }
}

impl Message {
    pub fn parse(body: Vec<u8>) -> Result<Self, Failure> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            id: Value,
            method: String,
            error: Value,
        }
        let excerpt = || format!("`{:.80}`", String::from_utf8_lossy(&body[..body.len().min(320)]));
        let invalid =
            || Failure(INVALID_REQUEST, format!("{}, which is no JSON-RPC message", excerpt()));
        let Head { id, method, error } =
            serde_json::from_slice(&body).map_err(|cause| match cause.is_data() {
                true => invalid(),
                false => Failure(PARSE_ERROR, format!("{}, which is not JSON: {cause}", excerpt())),
            })?;
        let is_empty = method.is_empty() && id.is_null() && error.is_null();
        if is_empty || !body.trim_ascii_start().starts_with(b"{") {
            return Err(invalid());
        }
        Ok(Self { body, id, method, error })
    }

    pub fn is_request(&self) -> bool {
        !self.method.is_empty() && !self.id.is_null()
    }

    /// Null if it is nested too deeply to be read.
    pub fn whole(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn params(&self) -> Value {
        self.whole()["params"].take()
    }

    /// The same message with one member replaced.
    pub fn with(&self, member: &str, value: Value) -> Vec<u8> {
        let mut whole = self.whole();
        whole[member] = value;
        whole.to_string().into()
    }

    /// Whether it is a request that is known to change nothing, and so can be made twice.
    pub fn is_read_only(&self) -> bool {
        let families = ["textDocument/", "callHierarchy/", "typeHierarchy/", "workspace/will"];
        families.iter().any(|family| self.method.starts_with(family))
            || self.method.ends_with("/resolve")
            || matches!(&*self.method, "workspace/symbol" | "workspace/diagnostic")
    }
}

pub fn notification(method: &str, params: Value) -> Vec<u8> {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().into()
}

pub fn request(id: &Value, method: &str, params: Value) -> Vec<u8> {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string().into()
}

pub fn response(id: &Value, result: Result<Value, Failure>) -> Vec<u8> {
    let whole = match result {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(Failure(code, message)) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
        }
    };
    whole.to_string().into()
}

/// A warning that the editor shows to its user.
pub fn warning(text: &str) -> Vec<u8> {
    notification("window/showMessage", json!({ "type": 2, "message": format!("refactor: {text}") }))
}

/// A line for the editor's log.
pub fn log(text: &str) -> Vec<u8> {
    notification("window/logMessage", json!({ "type": 3, "message": format!("refactor: {text}") }))
}

/// The members of an array, and none of anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Sets the member at `path`, making an object of whatever is in the way.
pub fn put(mut target: &mut Value, path: &[&str], value: Value) {
    for name in path {
        if !target.is_object() {
            *target = json!({});
        }
        target = &mut target[name];
    }
    *target = value;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_no_message_gets_the_matching_code() {
        let code = |text: &str| Message::parse(text.into()).err().map(|failure| failure.0);
        assert_eq!(["", "{", "\u{0}"].map(code), [Some(PARSE_ERROR); 3]);
        assert_eq!(
            ["{}", "7", r#"[1,"a"]"#, r#"{"method":1}"#].map(code),
            [Some(INVALID_REQUEST); 4]
        );
    }

    #[test]
    fn content_of_any_depth_can_be_passed_on() {
        let text = format!(r#"{{"method":"a","params":{}{}}}"#, "[".repeat(9999), "]".repeat(9999));
        assert_eq!(Message::parse(text.into()).unwrap().params(), Value::Null);
    }
}
