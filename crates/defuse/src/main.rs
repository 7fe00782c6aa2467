//! The `defuse` command.

fn main() -> std::process::ExitCode {
    env_logger::init();
    defuse::cli::main(defuse::TARGETS)
}
