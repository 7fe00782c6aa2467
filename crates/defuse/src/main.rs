//! The `defuse` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Pooled = allocator::Pooled;

fn main() -> std::process::ExitCode {
    env_logger::init();
    defuse::cli::main(defuse::TARGETS)
}
