//! Errors and reports as the command prints them.

use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use defuse_target::{Pass, Target};

use crate::{Report, triple};

/// The most bytes of a line that are shown on each side of an error.
const CONTEXT_BYTES: usize = 64;

/// An error that has no place in the input.
pub(super) fn plain_error(message: &str) -> String {
    format!("error: {}\n", printable(message.as_bytes()))
}

/// An error about `input`, which is called `name`; with the line at `offset`, if that is known.
pub(super) fn input_error(message: &str, name: &str, input: &[u8], offset: Option<usize>) -> String {
    let Some((before, after)) = offset.and_then(|offset| input.split_at_checked(offset)) else {
        return format!("{name}: {}", plain_error(message));
    };
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let ends_line =
        |at: &usize| input[*at] == b'\n' || input[*at] == b'\r' && input.get(at + 1) != Some(&b'\n');
    let line = 1 + (0..before.len()).filter(ends_line).count();
    let head = before.rsplit(is_line_end).next().unwrap_or_default();
    let tail = after.split(is_line_end).next().unwrap_or_default();
    let column = 1 + String::from_utf8_lossy(head).chars().count();
    let (hidden, head) = head.split_at(head.len().saturating_sub(CONTEXT_BYTES));
    let (tail, rest) = tail.split_at(tail.len().min(CONTEXT_BYTES));
    let dots = |cut: &[u8]| if cut.is_empty() { "" } else { "..." };
    let head = format!("{}{}", dots(hidden), printable(head));
    let source = format!("{head}{}{}", printable(tail), dots(rest));
    let snippet = Snippet::source(&source)
        .line_start(line)
        .annotation(AnnotationKind::Primary.span(head.len()..head.len()));
    let shown = Renderer::plain()
        .term_width(4 * CONTEXT_BYTES)
        .render(&[Group::with_level(Level::ERROR).element(snippet)]);
    format!("{name}:{line}:{column}: {}{shown}\n", plain_error(message))
}

fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

/// In the form in which build systems look for a target in what `llc --version` prints.
pub(super) fn version(targets: &[&dyn Target]) -> String {
    let mut text = format!("defuse {}\n\n  Registered Targets:\n", env!("CARGO_PKG_VERSION"));
    for target in targets {
        let is_own = |start| triple::select(&[*target], Some(start)).is_ok();
        let names: Vec<_> =
            triple::ARCHITECTURES.iter().filter(|row| is_own(row.1)).map(|row| row.0).collect();
        let names = if names.is_empty() { vec![target.name()] } else { names };
        text.extend(names.into_iter().map(|name| format!("    {name:8} - {}\n", target.name())));
    }
    text
}

pub(super) fn processors(targets: &[&dyn Target]) -> String {
    let mut text = String::new();
    for target in targets {
        for (title, names) in [("Processors", target.processors()), ("Features", target.features())] {
            text.extend((!names.is_empty()).then(|| format!("{title} of {}:\n", target.name())));
            text.extend(names.iter().map(|name| format!("  {name}\n")));
        }
    }
    text
}

pub(super) fn passes(passes: &[Pass]) -> String {
    let width = passes.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let row = |pass: &Pass| {
        format!(
            "{:width$}  {}  {}\n",
            pass.name,
            if pass.is_required { "required" } else { "optional" },
            pass.summary
        )
    };
    passes.iter().map(row).collect()
}

pub(super) fn report(report: &Report) -> String {
    let mut text = report.dumps.clone() + &report.remarks;
    text.extend(report.counters.iter().map(|(name, count)| format!("{count:>10}  {name}\n")));
    let total: Duration = report.times.iter().map(|row| row.1).sum();
    let rows = report.times.iter().copied().chain((!total.is_zero()).then_some(("total", total)));
    text.extend(rows.map(|(step, time)| {
        format!(
            "{:>10.2} ms  {:>5.1}%  {step}\n",
            1e3 * time.as_secs_f64(),
            100.0 * time.div_duration_f64(total)
        )
    }));
    text
}
