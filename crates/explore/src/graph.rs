//! The control-flow graph as a drawing, in layers from the entry down.

use defuse_mir::analysis::Cfg;
use defuse_mir::entity::SecondaryMap;
use defuse_mir::{Block, Function};

/// The size of a block's box, and the distances between boxes, in pixels.
const BOX: [i64; 2] = [68, 18];
const PITCH: [i64; 2] = [84, 40];
/// The room at each side for edges that pass layers by.
const MARGIN: i64 = 44;

/// The layer of each reachable block, and its place in that: as near as may be to its predecessors.
fn places(func: &Function, cfg: &Cfg) -> (SecondaryMap<Block, [i64; 2]>, [i64; 2]) {
    let mut places = SecondaryMap::<Block, [i64; 2]>::new();
    let above = |block| {
        let forward = func.predecessors(block).filter(|&edge| cfg.is_reachable(func.edge_source(edge)));
        forward.filter(|&edge| !cfg.is_retreating(func, edge)).map(|edge| func.edge_source(edge))
    };
    let mut layers: Vec<Vec<Block>> = Vec::new();
    for &block in cfg.order() {
        let layer = above(block).map(|source| places[source][1] + 1).max().unwrap_or(0);
        places[block][1] = layer;
        layers.resize(layers.len().max(layer as usize + 1), Vec::new());
        layers[layer as usize].push(block);
    }
    let width = layers.iter().map(Vec::len).max().unwrap_or(1) as i64 * PITCH[0];
    for (row, layer) in (0..).zip(&mut layers) {
        let pull =
            |block| above(block).map(|it| places[it][0]).sum::<i64>() / above(block).count().max(1) as i64;
        layer.sort_by_cached_key(|&block| pull(block));
        let left = MARGIN + (width - layer.len() as i64 * PITCH[0] + PITCH[0]) / 2;
        for (column, &block) in (0..).zip(layer.iter()) {
            places[block] = [left + column * PITCH[0], row * PITCH[1] + BOX[1]];
        }
    }
    (places, [width + 2 * MARGIN, layers.len() as i64 * PITCH[1]])
}

/// The edges as SVG, and over that a label for each block.
pub(crate) fn draw(func: &Function) -> String {
    let cfg = Cfg::new(func);
    let (places, [width, height]) = places(func, &cfg);
    let [half_width, half_height] = BOX.map(|size| size / 2);
    let (mut edges, mut boxes) = (String::new(), String::new());
    for &block in cfg.order() {
        let [x, y] = places[block];
        let (left, top) = (x - half_width, y - half_height);
        boxes += &format!(
            r#"<label for="{block}" class="{block}" style="left:{left}px;top:{top}px">{block}</label>"#
        );
        for edge in func.successors(block) {
            let [to_x, to_y] = places[func.edge_target(edge)];
            let is_back = cfg.is_retreating(func, edge);
            let path = if to_y - y == PITCH[1] {
                format!("M{x} {} L{to_x} {}", y + half_height, to_y - half_height)
            } else {
                // Back edges go round the right, and those that skip a layer round the nearer side.
                let side = if is_back || 2 * x > width { 1 } else { -1 };
                let [from, to] = [x, to_x].map(|middle| middle + side * half_width);
                let far =
                    side * ((side * from).max(side * to) + (16 + (to_y - y).abs() / 8).min(MARGIN + 16));
                format!("M{from} {} C{far} {} {far} {} {to} {}", y + 3, y + 12, to_y - 12, to_y - 3)
            };
            edges += &format!(
                r#"<path d="{path}" marker-end="url(#arrow)"{}/>"#,
                if is_back { r#" class="back""# } else { "" }
            );
        }
    }
    format!(r#"<div class="graph"><svg width="{width}" height="{height}">{edges}</svg>{boxes}</div>"#)
}
