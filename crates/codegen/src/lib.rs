//! The passes that all back ends of the defuse code generator share.

mod fold;
mod indirect;
mod legalize;
mod switch;

pub use indirect::ISOLATE_INDIRECT;
pub use legalize::LEGALIZE;
pub use switch::LOWER_SWITCHES;
