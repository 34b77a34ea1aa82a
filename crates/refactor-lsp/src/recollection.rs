//! Answers that need not be asked for again.
//!
//! A server that reads no file unless told gives the same answer to the same question about the same
//! texts, until its status changes. Asking again is dear after an overlay: the server has by then
//! thrown away its name resolution.

use std::collections::HashMap;

use refactor_text::Digest;
use serde_json::Value;

use crate::connection::Answer;

const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Recollection {
    /// That of the status under which the answers were given.
    epoch: u64,
    /// As JSON, which takes a fraction of a `Value`'s memory.
    answers: HashMap<Digest, Box<[u8]>>,
    bytes: usize,
    /// The last search for references in the files as they are. It shows where work goes on.
    pub last_search: Option<Value>,
}

impl Recollection {
    pub fn key(scene: Digest, method: &str, params: &[Value]) -> Option<Digest> {
        serde_json::to_vec(&(scene.to_string(), method, params)).ok().map(Digest::of)
    }

    pub fn holds(&self, key: Digest) -> bool {
        self.answers.contains_key(&key)
    }

    pub fn recall(&self, key: Digest, epoch: u64) -> Option<Vec<Answer>> {
        let json = self.answers.get(&key).filter(|_| epoch == self.epoch)?;
        Some(serde_json::from_slice::<Vec<Value>>(json).ok()?.into_iter().map(Ok).collect())
    }

    /// A batch with a failure in it is not kept.
    pub fn keep(&mut self, key: Digest, epoch: u64, answers: &[Answer]) {
        let values: Result<Vec<_>, _> = answers.iter().map(Result::as_ref).collect();
        let json = values.ok().and_then(|values| serde_json::to_vec(&values).ok());
        let Some(json) = json.filter(|json| json.len() <= MOST_BYTES) else { return };
        let size = json.len() + size_of::<(Digest, Box<[u8]>)>();
        if epoch != self.epoch || self.bytes + size > MOST_BYTES {
            (self.epoch, self.answers, self.bytes) = (epoch, HashMap::new(), 0);
        }
        self.bytes += size;
        self.answers.insert(key, json.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_size_is_bounded() {
        let mut recollection = Recollection::default();
        let keys = ["a", "b", "c"].map(Digest::of);
        for key in keys {
            recollection.keep(key, 0, &[Ok("x".repeat(MOST_BYTES * 2 / 5).into())]);
        }
        assert_eq!(keys.map(|key| recollection.holds(key)), [false, false, true]);
    }
}
