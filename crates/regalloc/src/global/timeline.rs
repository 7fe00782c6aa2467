//! A set of points for each register unit.

use std::ops::Range;

#[derive(Default)]
pub(super) struct Timeline {
    /// A row of bits for each unit.
    words: Vec<u64>,
    row: usize,
}

/// The words that `points`, which is not empty, lies in, each with its bits.
#[inline]
fn masks(points: &Range<u32>) -> impl Iterator<Item = (usize, u64)> {
    let (first, last) = (points.start as usize / 64, (points.end as usize - 1) / 64);
    let (head, tail) = (u64::MAX << (points.start % 64), u64::MAX >> (63 - (points.end - 1) % 64));
    (first..last + 1).map(move |word| {
        (word, if word == first { head } else { u64::MAX } & if word == last { tail } else { u64::MAX })
    })
}

impl Timeline {
    pub fn reset(&mut self, units: usize, points: u32) {
        self.row = points as usize / 64 + 1;
        self.words.clear();
        self.words.resize(self.row * units, 0);
    }

    #[inline]
    pub fn insert(&mut self, units: Range<usize>, points: &Range<u32>) {
        for unit in units {
            masks(points).for_each(|(word, mask)| self.words[unit * self.row + word] |= mask);
        }
    }

    /// Whether any of `units` has a point in any of `segments`.
    #[inline]
    pub fn meets(&self, mut units: Range<usize>, segments: &[Range<u32>]) -> bool {
        units.any(|unit| {
            let row = &self.words[unit * self.row..][..self.row];
            segments.iter().any(|points| masks(points).any(|(word, mask)| row[word] & mask != 0))
        })
    }
}
