//! The rows of a function's line table.
//!
//! An instruction without a location continues the row before it. At the start of a block, where that
//! row may belong to unrelated code, it takes the next location in its block, or else line 0.

use defuse_mir::{Function, Origin, Result};

use super::scopes::{Spot, Tree};
use super::{Position, Row, Start};

/// Returns the rows, and tells `tree` which code each scope covers.
pub(super) fn rows(func: &Function, tree: &mut Tree<'_>, starts: &[Start], size: u32) -> Result<Vec<Row>> {
    let ends = starts.iter().skip(1).map(|next| next.offset).chain([size]);
    let with_code: Vec<Start> =
        starts.iter().zip(ends).filter(|(start, end)| start.offset < *end).map(|pair| *pair.0).collect();
    let locations = tree.debug.locations_of(with_code.iter().map(|start| func.origin(start.inst)));
    let first = Row { offset: 0, text: 0, position: tree.start, is_statement: true, ends_prologue: false };
    let mut rows = Vec::with_capacity(with_code.len() / 2 + 1);
    rows.push(first);
    let (mut spot, mut origin) = (Spot { position: tree.start, scope: 0 }, Origin::UNKNOWN);
    let (mut is_in_prologue, mut last_line, mut locations) = (true, tree.start, &locations[..]);
    for run in with_code.chunk_by(|a, b| func.block_of(a.inst) == func.block_of(b.inst)) {
        let own = locations.split_off(..run.len()).expect("each has an entry");
        for (index, (start, &location)) in run.iter().zip(own).enumerate() {
            let is_repeat = std::mem::replace(&mut origin, func.origin(start.inst)) == origin && index != 0;
            match location {
                Some(location) if !is_repeat => spot = tree.locate(location)?.0,
                None if index == 0 && !is_in_prologue => match own.iter().flatten().next() {
                    Some(&next) => spot = tree.locate(next)?.0,
                    None => spot.position = Position { line: 0, column: 0, ..spot.position },
                },
                _ => {}
            }
            tree.enter(spot.scope, start.offset);
            // Every call must pass the end of the prologue, so it is in the first block.
            let position = spot.position;
            let ends_prologue =
                is_in_prologue && (location.is_some() && position.line != 0 || index + 1 == run.len());
            is_in_prologue &= !ends_prologue;
            if ends_prologue || rows.last().is_some_and(|last| last.position != position) {
                let is_new =
                    position.line != 0 && (last_line.file, last_line.line) != (position.file, position.line);
                let is_statement = is_new || ends_prologue;
                rows.push(Row {
                    offset: start.offset,
                    text: start.text,
                    position,
                    is_statement,
                    ends_prologue,
                });
                last_line = if position.line == 0 { last_line } else { position };
            }
        }
    }
    tree.close(size);
    Ok(rows)
}
