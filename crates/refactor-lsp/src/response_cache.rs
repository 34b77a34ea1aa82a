//! A cache of a server's responses.
//!
//! A server that does not watch files gives the same response for the same request and texts, until
//! its status changes. The cache matters after an overlay, when the server would have to redo its
//! name resolution.

use std::collections::HashMap;

use refactor_text::Digest;
use serde_json::Value;

use crate::connection::Answer;

const MAX_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct ResponseCache {
    /// The status epoch in which the responses were given.
    epoch: u64,
    /// As JSON, which takes a fraction of a `Value`'s memory.
    answers: HashMap<Digest, Box<[u8]>>,
    bytes: usize,
    /// The last references request on the saved files. It is repeated to warm the server up.
    pub last_references: Option<Value>,
}

impl ResponseCache {
    pub fn key(cache_key: Digest, method: &str, params: &[Value]) -> Option<Digest> {
        serde_json::to_vec(&(cache_key.to_string(), method, params)).ok().map(Digest::of)
    }

    pub fn contains(&self, key: Digest) -> bool {
        self.answers.contains_key(&key)
    }

    pub fn get(&self, key: Digest, epoch: u64) -> Option<Vec<Answer>> {
        let json = self.answers.get(&key).filter(|_| epoch == self.epoch)?;
        Some(serde_json::from_slice::<Vec<Value>>(json).ok()?.into_iter().map(Ok).collect())
    }

    /// A batch with a failure in it is not kept.
    pub fn insert(&mut self, key: Digest, epoch: u64, answers: &[Answer]) {
        let values: Result<Vec<_>, _> = answers.iter().map(Result::as_ref).collect();
        let json = values.ok().and_then(|values| serde_json::to_vec(&values).ok());
        let Some(json) = json.filter(|json| json.len() <= MAX_BYTES) else { return };
        let size = json.len() + size_of::<(Digest, Box<[u8]>)>();
        if epoch != self.epoch || self.bytes + size > MAX_BYTES {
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
        let mut response_cache = ResponseCache::default();
        let keys = ["a", "b", "c"].map(Digest::of);
        for key in keys {
            response_cache.insert(key, 0, &[Ok("x".repeat(MAX_BYTES * 2 / 5).into())]);
        }
        assert_eq!(keys.map(|key| response_cache.contains(key)), [false, false, true]);
    }
}
