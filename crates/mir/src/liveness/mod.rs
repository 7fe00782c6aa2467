//! Liveness: which values and register units may still be read. It is computed, never stored on operands.

mod units;

pub use units::LiveUnits;
