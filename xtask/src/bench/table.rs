//! The results, printed as Markdown while they come in.

use std::fmt::Display;

use super::timing::Samples;

pub struct Table {
    misses: usize,
}

impl Table {
    pub fn start() -> Self {
        println!(
            "| measure | on | `refactor` | against | ratio | bar |\n|---|---|---|---|---|---|"
        );
        Self { misses: 0 }
    }

    pub fn times(&mut self, measure: &str, on: &str, sides: [&Samples; 2], bar: Option<f64>) {
        self.line(measure, on, sides, sides[0].median() / sides[1].median(), bar);
    }

    /// Milliseconds that were measured once.
    pub fn totals(&mut self, measure: &str, on: &str, sides: [f64; 2], bar: f64) {
        let shown = sides.map(|it| format!("{:.2} s", it / 1000.0));
        self.line(measure, on, shown, sides[0] / sides[1], Some(bar));
    }

    pub fn megabytes(&mut self, measure: &str, on: &str, sides: [f64; 2], bar: f64) {
        self.line(
            measure,
            on,
            sides.map(|it| format!("{it:.0} MB")),
            sides[0] / sides[1],
            Some(bar),
        );
    }

    /// A line without a target is only informative, and cannot fail.
    pub fn line(
        &mut self,
        measure: &str,
        on: &str,
        [ours, theirs]: [impl Display; 2],
        ratio: f64,
        bar: Option<f64>,
    ) {
        let is_miss = bar.is_some_and(|bar| ratio > bar);
        self.misses += usize::from(is_miss);
        let bar = bar.map(|bar| bar.to_string()).unwrap_or_default();
        let verdict = if is_miss { ", **missed**" } else { "" };
        println!("| {measure} | {on} | {ours} | {theirs} | {ratio:.2} | {bar}{verdict} |");
    }

    pub fn misses(&self) -> usize {
        self.misses
    }
}
