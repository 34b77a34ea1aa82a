//! Converts rustc's diagnostics, with real paths in place of the copy's.

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use refactor_text::range_of;

use super::{Findings, Runner};
use crate::CompilerDiagnostic;

pub fn is_error(diagnostic: &Diagnostic) -> bool {
    matches!(diagnostic.level, DiagnosticLevel::Error | DiagnosticLevel::Ice)
        && !diagnostic.message.starts_with("aborting due to")
}

pub fn report(runner: &Runner, diagnostic: &Diagnostic, findings: &mut Findings) {
    if !is_error(diagnostic) && diagnostic.level != DiagnosticLevel::Warning {
        return;
    }
    let dir = runner.dir();
    let primary = diagnostic.spans.iter().filter(|span| span.is_primary);
    let spans = primary.clone().chain(diagnostic.spans.iter().filter(|span| !span.is_primary));
    let locations: Vec<_> = spans
        .flat_map(with_call_sites)
        .filter_map(|span| {
            Some((runner.path_map.real(&dir.join(&span.file_name).canonicalize().ok()?)?, span))
        })
        .collect();
    let location =
        locations.iter().find(|(path, _)| path.starts_with(runner.root)).or(locations.first());

    let mut rendered = diagnostic.rendered.clone().unwrap_or_else(|| diagnostic.message.clone());
    // rustc's paths start at the workspace and may pass through `..` or a link.
    for (path, span) in &locations {
        for arrow in ["-->", ":::"] {
            rendered = rendered.replace(
                &format!("{arrow} {}:", span.file_name),
                &format!("{arrow} {}:", runner.shown(path)),
            );
        }
    }
    let call = primary
        .flat_map(with_call_sites)
        .last()
        .map(|span| (span.file_name.clone(), span.byte_start));
    let found = CompilerDiagnostic {
        is_error: is_error(diagnostic),
        path: location.map(|(path, _)| path.clone()),
        range: location.map(|(_, span)| range_of(span.byte_start as usize..span.byte_end as usize)),
        code: diagnostic.code.as_ref().map(|code| code.code.clone()),
        message: runner.with_real_paths(&diagnostic.message),
        rendered: runner.with_real_paths(&rendered),
    };
    findings.add(found, call);
}

fn with_call_sites(span: &DiagnosticSpan) -> impl Iterator<Item = &DiagnosticSpan> {
    std::iter::successors(Some(span), |span| {
        span.expansion.as_ref().map(|expansion| &expansion.span)
    })
}
