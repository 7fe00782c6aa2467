//! Each file in `tests/files` against its snapshot.

fn main() {
    defuse_testkit::run_file_tests("tests/files", |arguments, stdin, stdout, stderr| {
        defuse::cli::run(&[&defuse_riscv::RiscV], arguments, stdin, stdout, stderr)
    })
}
