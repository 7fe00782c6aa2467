//! The passes that all back ends of the defuse code generator share.

mod branches;
mod combine;
mod fold;
mod indirect;
mod legalize;
mod switch;

pub use branches::PREPARE_BRANCHES;
pub use combine::{COMBINE, COMBINE_LEGAL};
pub use indirect::ISOLATE_INDIRECT;
pub use legalize::LEGALIZE;
pub use switch::LOWER_SWITCHES;
