//! The `defuse` command, for RISC-V.

fn main() -> std::process::ExitCode {
    defuse::cli::main(&[&defuse_riscv::RiscV])
}
