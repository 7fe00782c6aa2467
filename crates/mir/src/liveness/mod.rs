//! Liveness: which values and register units may still be read. It is computed, never stored on operands.
//!
//! [`LiveIntervals`] gives each value segments over ordered positions, and follows edits.
//! [`LiveVariables`] answers by block and by operand. [`LiveUnits`] is about physical registers.

mod describe;
mod indexes;
mod intervals;
mod reach;
#[cfg(test)]
mod tests;
mod units;
mod variables;

pub use indexes::{SlotIndex, Stage};
pub use intervals::{LiveIntervals, UnitSegment};
pub use units::LiveUnits;
pub use variables::LiveVariables;
