//! Runs the command in this process, with the built-in targets and a toy.

mod toy;

pub use defuse_testkit::Run;

pub const COMMAND: defuse_testkit::Command =
    |arguments, stdin, stdout, stderr| defuse::cli::run(&targets(), arguments, stdin, stdout, stderr);

pub fn targets() -> Vec<&'static dyn defuse::target::Target> {
    [defuse::TARGETS, &[&toy::Toy]].concat()
}

pub fn run<'f>(flags: impl IntoIterator<Item = &'f str>, stdin: &[u8]) -> Run {
    defuse_testkit::run_command(COMMAND, flags, stdin)
}
