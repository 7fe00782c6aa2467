//! What a compilation says about itself.

use std::collections::BTreeMap;
use std::time::Duration;

/// What the [`Settings`](crate::Settings) ask to be told about a compilation, even one that fails.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The text of the functions after the passes that were named, in input order.
    pub dumps: String,
    /// How often the passes did each thing that they count.
    pub counters: BTreeMap<&'static str, u64>,
    /// What counting passes say of single decisions, a line for each, in input order.
    pub remarks: String,
    /// The web page about the function that was to be explored, as far as that came.
    pub page: Option<String>,
    /// The time in each step, summed over threads, in the order of the pipeline.
    pub times: Vec<(&'static str, Duration)>,
}

impl Report {
    pub(crate) fn add(&mut self, other: Report) {
        self.dumps += &other.dumps;
        self.remarks += &other.remarks;
        other.times.into_iter().for_each(|(step, time)| self.add_time(step, time));
        other.counters.into_iter().for_each(|(name, count)| *self.counters.entry(name).or_default() += count);
    }

    pub(crate) fn add_time(&mut self, step: &'static str, time: Duration) {
        match self.times.iter_mut().find(|row| row.0 == step) {
            Some(row) => row.1 += time,
            None => self.times.push((step, time)),
        }
    }
}
