//! Facts computed from a function. Each is a snapshot: it does not follow later edits.

mod alias;
mod cfg;
mod dominators;
mod frequency;
mod loops;

pub use alias::Location;
pub use cfg::Cfg;
pub use dominators::DomTree;
pub use frequency::Frequencies;
pub use loops::{Loop, Loops};
