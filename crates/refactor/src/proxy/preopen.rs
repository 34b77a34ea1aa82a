//! Opens files before a references request, for servers that silently search only open files.

use refactor_engine::editor::name_at;
use refactor_lsp::relay::uri_of;
use refactor_text::LineMap;
use serde_json::json;

use super::Proxy;
use super::documents::{clamped, document_of, position};
use super::lifecycle::Purpose;
use super::message::Message;

impl Proxy {
    /// Opens the files that hold the name which `request` searches for. Says whether it must wait for them.
    pub(super) fn open_matching_files(&mut self, request: &Message) -> bool {
        if !self.profile.relay.searches_open_files || request.method != "textDocument/references" {
            return false;
        }
        let params = request.params();
        let asked = self.documents.text(&document_of(&params)).zip(position(&params["position"]));
        let Some((text, at)) = asked else { return false };
        let offset = clamped(&text, &LineMap::new(&text), at, self.documents.encoding);
        let files =
            self.roots.files_containing(name_at(&document_of(&params), &text, offset.into()).1);
        for path in &files {
            if !self.documents.buffers.contains_key(path) && !self.documents.is_proxy_opened(path) {
                self.show_saved(path);
            }
            // It is answered only once the file has been parsed.
            let params = json!({ "textDocument": { "uri": uri_of(path) } });
            if let Some(server) = &mut self.server {
                server.ask("textDocument/documentSymbol", params, Purpose::Wait);
            }
        }
        !files.is_empty()
    }
}
