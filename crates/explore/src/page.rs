//! The HTML. Each word that can be clicked is a label of a hidden radio button, and a style rule
//! highlights the labels of the one that is checked.

use std::collections::BTreeSet;

use html_escape::encode_text;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::listing::{Line, Subject, texts};
use crate::{Exploration, Snapshot};

/// The height of half a line, as the style sheet has it, and the width of a live range's lane, in pixels.
const HALF_LINE: usize = 8;
const LANE: usize = 6;

struct Page<'e> {
    exploration: &'e Exploration,
    /// The ids of the radio buttons.
    subjects: BTreeSet<String>,
}

/// Which of the `old` lines are not among the `new` ones, and the other way round.
fn differences(old: &[Line], new: &[Line]) -> [Vec<bool>; 2] {
    let mut marks = [vec![false; old.len()], vec![false; new.len()]];
    for change in capture_diff_slices(Algorithm::Patience, &texts(old), &texts(new)) {
        if let (DiffTag::Insert | DiffTag::Delete | DiffTag::Replace, gone, added) = change.as_tag_tuple() {
            marks[0][gone].fill(true);
            marks[1][added].fill(true);
        }
    }
    marks
}

pub(crate) fn write(exploration: &Exploration) -> String {
    let mut page = Page { exploration, subjects: BTreeSet::new() };
    let snapshots: Vec<&Snapshot> = exploration.steps.iter().filter_map(|step| step.1.as_ref()).collect();
    let changes: Vec<_> =
        snapshots.windows(2).map(|pair| differences(&pair[0].lines, &pair[1].lines)).collect();
    let (mut columns, mut index) = (String::new(), 0usize);
    for (name, snapshot) in &exploration.steps {
        let name = encode_text(name);
        let Some(snapshot) = snapshot else {
            columns += &format!("<section class=\"same\"><h2>{name}: no change</h2></section>\n");
            continue;
        };
        let added = index.checked_sub(1).map_or(&[][..], |earlier| &changes[earlier][1]);
        let gone = changes.get(index).map_or(&[][..], |change| &change[0]);
        let (bars, code, graph) = (page.bars(snapshot), page.code(snapshot, added, gone), &snapshot.graph);
        columns += &format!(
            "<section><details open><summary><h2>{name}</h2></summary>\
             <div class=\"listing\">{bars}<pre>{code}</pre></div>{graph}</details></section>\n"
        );
        index += 1;
    }

    let (name, style) = (encode_text(&exploration.name), include_str!("page.css"));
    let each = |text: fn(&str) -> String| page.subjects.iter().map(|id| text(id)).collect::<String>();
    let rules = each(|id| format!("#{id}:checked ~ main .{id} {{ background: gold; fill: darkorange }}\n"));
    let buttons = each(|id| format!(r#"<input type="radio" name="chosen" id="{id}">"#));
    format!(
        r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>@{name}</title>
<style>
{style}{rules}</style>
<header><h1>@{name}</h1>
<p><span class="added">New in this pass.</span> <span class="gone">Changed or removed next.</span>
The bars are live ranges. Click a value, a register or a block to follow it, and a pass to fold it.</p></header>
<svg width="0" height="0" style="position:absolute"><marker id="arrow" orient="auto" refX="6" refY="3"
markerWidth="6" markerHeight="6"><path d="M0 0L6 3L0 6" fill="gray"/></marker></svg>
{buttons}
<main>
{columns}</main>
</html>
"#
    )
}

impl Page<'_> {
    fn id(&mut self, subject: Subject) -> String {
        let id = match subject {
            Subject::Value(value) => self.exploration.identities.representative(value).to_string(),
            Subject::Block(block) => block.to_string(),
        };
        self.subjects.insert(id.clone());
        id
    }

    fn code(&mut self, snapshot: &Snapshot, added: &[bool], gone: &[bool]) -> String {
        let mut html = String::new();
        for (row, line) in snapshot.lines.iter().enumerate() {
            let mark = |marks: &[bool], class| if marks.get(row) == Some(&true) { class } else { "" };
            html += &format!(r#"<div class="{} {}">"#, mark(added, "added"), mark(gone, "gone"));
            let mut done = 0;
            for (range, subject) in &line.words {
                let [before, word] =
                    [done..range.start, range.clone()].map(|part| encode_text(&line.text[part]));
                let id = self.id(*subject);
                html += &format!(r#"{before}<label for="{id}" class="{id}">{word}</label>"#);
                done = range.end;
            }
            html += &format!("{}</div>", encode_text(&line.text[done..]));
        }
        html
    }

    fn bars(&mut self, snapshot: &Snapshot) -> String {
        let width = snapshot.bars.iter().map(|bar| (bar.lane + 1) * LANE).max().unwrap_or(0);
        let mut svg = format!(r#"<svg width="{width}" height="{}">"#, 2 * HALF_LINE * snapshot.lines.len());
        for bar in &snapshot.bars {
            let id = bar.value.map(|value| self.id(Subject::Value(value))).unwrap_or_default();
            let (x, y, height) =
                (bar.lane * LANE, bar.span.start * HALF_LINE, bar.span.len() * HALF_LINE - 1);
            let name = encode_text(&bar.name);
            svg += &format!(
                r#"<rect class="{id}" x="{x}" y="{y}" width="4" height="{height}"><title>{name}</title></rect>"#
            );
        }
        svg + "</svg>"
    }
}
