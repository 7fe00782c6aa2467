//! Groups the cases of a switch into ranges, jump tables and bit tests.

use std::ops::Range;

/// The longest run of ranges that one table or bit test is looked for in from each start, which
/// keeps the search linear. Neighbouring tables are joined afterwards.
const WINDOW: usize = 256;
/// The most destinations of one bit test.
const MAX_BIT_TEST_ARMS: usize = 3;

/// Consecutive values with one destination.
#[derive(Clone, Copy, Debug)]
pub(super) struct CaseRange {
    pub(super) low: i64,
    pub(super) high: i64,
    pub(super) arm: u32,
    pub(super) weight: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    Compare,
    Table,
    BitTest,
}

/// Neighbouring ranges that are told apart together.
#[derive(Clone, Debug)]
pub(super) struct Cluster {
    pub(super) method: Method,
    pub(super) ranges: Range<usize>,
    pub(super) low: i64,
    pub(super) high: i64,
    pub(super) weight: f32,
}

/// What the target and the function allow.
pub(super) struct Limits {
    pub(super) min_table_ranges: usize,
    /// The least share of a table's entries that are cases, in percent.
    pub(super) min_density: u64,
    pub(super) mask_bits: u32,
}

/// The number of values from the first of `ranges` to the last, less one.
fn span(ranges: &[CaseRange]) -> u64 {
    ranges[ranges.len() - 1].high.abs_diff(ranges[0].low)
}

/// Whether a few masks test `ranges` in fewer steps than compares do.
fn suits_bit_test(ranges: &[CaseRange], limits: &Limits) -> bool {
    if span(ranges) >= limits.mask_bits.into() {
        return false;
    }
    let mut arms = smallvec::SmallVec::<[u32; MAX_BIT_TEST_ARMS + 1]>::new();
    for range in ranges {
        if !arms.contains(&range.arm) && arms.len() <= MAX_BIT_TEST_ARMS {
            arms.push(range.arm);
        }
    }
    let compares: usize = ranges.iter().map(|range| 1 + usize::from(range.low != range.high)).sum();
    ranges.len() > 1 && [3, 5, 6].get(arms.len() - 1).is_some_and(|&needed| compares >= needed)
}

/// Covers the sorted `ranges` with few clusters.
pub(super) fn find(ranges: &[CaseRange], limits: &Limits) -> Vec<Cluster> {
    let mut cases_before = vec![0];
    for (index, range) in ranges.iter().enumerate() {
        cases_before.push(cases_before[index] + range.high.abs_diff(range.low) + 1);
    }
    let widest_dense =
        |run: Range<usize>| (cases_before[run.end] - cases_before[run.start]) * 100 / limits.min_density;
    let is_dense = |run: Range<usize>| {
        run.len() >= limits.min_table_ranges && span(&ranges[run.clone()]) < widest_dense(run)
    };
    // For each start, the fewest clusters that cover the rest, and where the first of them ends.
    let mut best = vec![(0, ranges.len()); ranges.len() + 1];
    if !ranges.is_empty() && !is_dense(0..ranges.len()) {
        for start in (0..ranges.len()).rev() {
            best[start] = (best[start + 1].0 + 1, start + 1);
            let last = ranges.len().min(start + WINDOW);
            let widest = widest_dense(start..last);
            for end in (start + 2..=last).take_while(|&end| span(&ranges[start..end]) < widest) {
                if best[end].0 < best[start].0 && is_dense(start..end) {
                    best[start] = (best[end].0 + 1, end);
                }
            }
        }
    }
    let mut runs: Vec<(Method, Range<usize>)> = Vec::new();
    let mut start = 0;
    while start < ranges.len() {
        let mut end = best[start].1;
        if is_dense(start..end) {
            match runs.last_mut() {
                Some((Method::Table, last)) if is_dense(last.start..end) => last.end = end,
                _ if suits_bit_test(&ranges[start..end], limits) => runs.push((Method::BitTest, start..end)),
                _ => runs.push((Method::Table, start..end)),
            }
        } else {
            let reach = (start..ranges.len()).take_while(|&last| {
                best[last].1 == last + 1 && span(&ranges[start..=last]) < limits.mask_bits.into()
            });
            let tested = (start..start + reach.count())
                .rev()
                .find(|&last| suits_bit_test(&ranges[start..=last], limits));
            end = tested.unwrap_or(start) + 1;
            runs.push((if tested.is_some() { Method::BitTest } else { Method::Compare }, start..end));
        }
        start = end;
    }
    let cluster = |(method, run): (Method, Range<usize>)| Cluster {
        method,
        low: ranges[run.start].low,
        high: ranges[run.end - 1].high,
        weight: ranges[run.clone()].iter().map(|range| range.weight).sum(),
        ranges: run,
    };
    runs.into_iter().map(cluster).collect()
}
