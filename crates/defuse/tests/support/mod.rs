//! Runs the command in this process, with the built-in targets and a toy.

mod toy;

/// What one run of the command did.
#[derive(Debug, PartialEq, Eq)]
pub struct Run {
    pub code: u8,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub fn targets() -> Vec<&'static dyn defuse::target::Target> {
    [defuse::TARGETS, &[&toy::Toy]].concat()
}

pub fn run<'f>(flags: impl IntoIterator<Item = &'f str>, mut stdin: &[u8]) -> Run {
    let targets = targets();
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let code =
        defuse::cli::run(&targets, ["defuse"].into_iter().chain(flags), &mut stdin, &mut stdout, &mut stderr);
    Run { code, stdout, stderr: String::from_utf8(stderr).expect("messages are UTF-8") }
}
