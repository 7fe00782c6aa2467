//! What the tests of back ends share.

mod encodings;
mod files;

pub use encodings::check_encodings;
pub use files::{Command, Run, run_command, run_file_tests};
