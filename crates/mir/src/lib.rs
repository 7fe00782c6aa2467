//! The target-independent IR of defuse.
