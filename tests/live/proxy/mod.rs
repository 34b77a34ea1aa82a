//! `refactor lsp`. In most of these tests the test plays the server as well as the editor.

mod editor;
mod faults;
mod languages;
mod peer;
mod real;
mod traffic;

pub use peer::{PUPPET_FLAG, puppet};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [traffic::trials(), faults::trials(), real::trials(), languages::trials()]
        .into_iter()
        .flatten()
        .collect()
}
