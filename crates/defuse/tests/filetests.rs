//! The files under `tests/filetests`. `INSTA_UPDATE=always cargo test -p defuse --test filetests` writes their
//! snapshots.

#[expect(dead_code, reason = "the runner makes its own runs")]
mod support;

fn main() {
    defuse_testkit::run_file_tests("../../tests/filetests", support::COMMAND)
}
