//! Printing debug metadata.

use std::collections::BTreeMap;

use super::print::{put, quoted_after};
use crate::debug::{Datum, DebugInfo, Field, NodeId};

/// Appends ` word !7`, if there is a node.
pub(super) fn node_after(out: &mut String, word: &str, id: Option<NodeId>) {
    if let Some(id) = id {
        put!(out, " {word}!{}", id.0);
    }
}

/// Appends the units and every node. One that cannot be decoded is left out, and so is still an error
/// for whatever needs it.
pub(super) fn metadata(out: &mut String, debug: &DebugInfo) {
    let Some(source) = &debug.source else { return };
    let (mut work, mut nodes) = (source.roots(), BTreeMap::new());
    while let Some(id) = work.pop() {
        nodes.entry(id).or_insert_with(|| {
            let node = source.node(id).ok()?;
            work.extend(node.fields.iter().filter_map(|field| field.1.as_node()));
            Some(node)
        });
    }
    out.push_str("\nunits");
    debug.units.iter().for_each(|&unit| node_after(out, "", Some(unit)));
    out.push('\n');
    for (id, node) in nodes.iter().filter_map(|(id, node)| Some((id, node.as_ref()?))) {
        put!(out, "node !{} {}", id.0, node.kind.name());
        for (field, datum) in &node.fields {
            if *field != Field::Item {
                put!(out, " {}", field.name());
            }
            match datum {
                Datum::Null => out.push_str(" null"),
                Datum::Number(number) => put!(out, " {number}"),
                Datum::Text(text) => quoted_after(out, " ", text),
                Datum::Node(other) => node_after(out, "", Some(*other)),
            }
        }
        out.push('\n');
    }
}
