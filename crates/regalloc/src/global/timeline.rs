//! A set of points for each register unit.

use std::ops::Range;

use smallvec::SmallVec;

/// Points as the words of a bit set that have any, since one piece is tried against many registers.
pub(super) struct Points(SmallVec<[(usize, u64); 8]>);

impl Points {
    /// The points of `segments`, none of which is empty.
    #[inline]
    pub fn new(segments: &[Range<u32>]) -> Points {
        let mut words = SmallVec::<[(usize, u64); 8]>::new();
        for (word, mask) in segments.iter().flat_map(masks) {
            match words.last_mut() {
                Some(last) if last.0 == word => last.1 |= mask,
                _ => words.push((word, mask)),
            }
        }
        Points(words)
    }
}

#[derive(Default)]
pub(super) struct Timeline {
    /// For each 64 points, a word for each unit.
    words: Vec<u64>,
    units: usize,
}

/// The words that `points`, which is not empty, lies in, each with its bits.
#[inline]
fn masks(points: &Range<u32>) -> impl Iterator<Item = (usize, u64)> + use<> {
    let (first, last) = (points.start as usize / 64, (points.end as usize - 1) / 64);
    let (head, tail) = (u64::MAX << (points.start % 64), u64::MAX >> (63 - (points.end - 1) % 64));
    (first..last + 1).map(move |word| {
        (word, if word == first { head } else { u64::MAX } & if word == last { tail } else { u64::MAX })
    })
}

impl Timeline {
    pub fn reset(&mut self, units: usize, points: u32) {
        self.units = units;
        self.words.clear();
        self.words.resize((points as usize / 64 + 1) * units, 0);
    }

    /// Adds `point` to each of `units`.
    #[inline]
    pub fn mark(&mut self, units: impl Iterator<Item = usize>, point: u32) {
        let row = &mut self.words[point as usize / 64 * self.units..];
        units.for_each(|unit| row[unit] |= 1 << (point % 64));
    }

    #[inline]
    pub fn insert(&mut self, units: Range<usize>, points: &Range<u32>) {
        for unit in units {
            masks(points).for_each(|(word, mask)| self.words[word * self.units + unit] |= mask);
        }
    }

    /// Whether any of `units` has any of `points`.
    #[inline(always)]
    pub fn meets(&self, mut units: Range<usize>, points: &Points) -> bool {
        let points = &points.0[..];
        units.any(|unit| points.iter().any(|&(word, mask)| self.words[word * self.units + unit] & mask != 0))
    }

    /// Like [`Timeline::meets`], for a single question.
    #[inline]
    pub fn meets_range(&self, mut units: Range<usize>, points: &Range<u32>) -> bool {
        units.any(|unit| masks(points).any(|(word, mask)| self.words[word * self.units + unit] & mask != 0))
    }
}
