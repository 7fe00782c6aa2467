//! Places literals among the code, each within reach of its loads.
//!
//! Distances are taken with every branch in its longest form, so they hold however relaxation ends.
//! An island goes at the last barrier in reach, and costs a jump only if there is none.

use defuse_mir::{IndexMap, Symbol};

use crate::assembler::{Kind, Piece};
use crate::{Label, Relaxable};

/// Room for the jump over an island and for its alignment.
const OVERHEAD: u32 = 16;

/// A constant that code loads from nearby.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Literal {
    /// Known bits.
    Words {
        /// The 32-bit words, in memory order.
        words: [u32; 4],
        /// How many of them count.
        count: u8,
    },
    /// A 32-bit word that the linker fills in.
    Address {
        /// The symbol that it refers to.
        symbol: Symbol,
        /// What is added.
        addend: i32,
        /// The kind of relocation.
        kind: u32,
        /// What follows the symbol in assembly to ask for that kind.
        modifier: &'static str,
        /// For a kind that is relative to the word's own place, the label to make it relative to instead.
        anchor: Option<Label>,
    },
}

impl Literal {
    /// Up to four 32-bit `words`.
    pub fn words(words: &[u32]) -> Literal {
        let mut all = [0; 4];
        all[..words.len()].copy_from_slice(words);
        Literal::Words { words: all, count: words.len() as u8 }
    }

    pub(crate) fn size(&self) -> u32 {
        match self {
            Literal::Words { count, .. } => u32::from(*count) * 4,
            Literal::Address { .. } => 4,
        }
    }
}

/// The literals that wait for the next island.
#[derive(Default)]
struct Pending {
    /// Each with its offset in the island and the labels that will name it.
    entries: IndexMap<Literal, (u32, Vec<Label>)>,
    size: u32,
    /// The last offset at which the island may start.
    deadline: Option<u32>,
}

impl Pending {
    fn add(&mut self, literal: Literal, label: Label, limit: u32) {
        let entry = self.entries.entry(literal).or_insert_with(|| {
            self.size += literal.size();
            (self.size - literal.size(), Vec::new())
        });
        entry.1.push(label);
        let latest = limit.saturating_sub(entry.0 + OVERHEAD);
        self.deadline = Some(self.deadline.map_or(latest, |deadline| deadline.min(latest)));
    }
}

/// For each piece, bounds that hold up to the next break and up to the next barrier after it.
#[derive(Clone, Copy, Default)]
struct Ahead {
    /// The offset there.
    offset: u32,
    /// The shortest reach of a load on the way.
    reach: u32,
    /// The size of the literals wanted on the way.
    size: u32,
}

/// Returns `pieces`, which end with a barrier, with islands in place of some of their breaks.
pub(crate) fn place<R: Relaxable>(
    pieces: Vec<Piece<R>>,
    mode: R::Mode,
    mut new_label: impl FnMut() -> Label,
) -> Vec<Piece<R>> {
    let mut added = 0;
    let offsets: Vec<u32> = pieces
        .iter()
        .map(|piece| {
            let offset = piece.bytes + added;
            added += match &piece.kind {
                Kind::Align(bytes) | Kind::Together { bytes, .. } => *bytes,
                Kind::Variable(code) => code.max_size(),
                Kind::Written(statement) => statement.max_size(),
                _ => 0,
            };
            offset
        })
        .collect();

    let never = Ahead { offset: u32::MAX, reach: u32::MAX, size: 0 };
    let mut ahead = vec![[never; 2]; pieces.len()];
    let mut next = [never; 2];
    for (index, piece) in pieces.iter().enumerate().rev() {
        ahead[index] = next;
        match piece.kind {
            Kind::Break { is_barrier } => {
                next[..1 + usize::from(is_barrier)].fill(Ahead { offset: offsets[index], ..never });
            }
            Kind::Wants { literal, reach, .. } => {
                next =
                    next.map(|to| Ahead { reach: to.reach.min(reach), size: to.size + literal.size(), ..to });
            }
            _ => {}
        }
    }

    let mut placed = Vec::with_capacity(pieces.len() + 16);
    let mut pending = Pending::default();
    for (index, piece) in pieces.into_iter().enumerate() {
        let Piece { bytes, text, starts, .. } = piece;
        match piece.kind {
            Kind::Wants { literal, label, reach } => pending.add(literal, label, offsets[index] + reach),
            Kind::Break { is_barrier } => {
                let Some(deadline) = pending.deadline else { continue };
                let to = ahead[index][usize::from(is_barrier)];
                let newcomers_fit = to.offset.saturating_add(pending.size + to.size + OVERHEAD)
                    <= offsets[index].saturating_add(to.reach);
                if to.offset <= deadline && newcomers_fit {
                    continue;
                }
                let mut push = |kind| placed.push(Piece { bytes, text, starts, kind });
                let after = (!is_barrier).then(&mut new_label);
                after.into_iter().for_each(|label| push(Kind::Variable(R::jump(mode, label))));
                push(Kind::Align(4));
                for (literal, (_, labels)) in std::mem::take(&mut pending).entries {
                    labels.into_iter().for_each(|label| push(Kind::Bind(label)));
                    push(Kind::Data(literal));
                }
                push(Kind::Resume);
                after.into_iter().for_each(|label| push(Kind::Bind(label)));
            }
            _ => placed.push(piece),
        }
    }
    placed
}
