//! Why a compilation failed.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Why a compilation failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is invalid, or has something that defuse cannot compile.
    #[error(transparent)]
    Input(#[from] defuse_mir::Error),
    /// The settings name a target, a processor or a pass that does not exist, or cannot be met.
    #[error("{0}")]
    Settings(String),
    /// defuse or a back end has a bug: it panicked, or a pass left invalid MIR.
    #[error("internal error in `{step}`{}: {cause}", .function.as_ref().map_or(String::new(), |name| format!(" on `@{name}`")))]
    #[non_exhaustive]
    Internal {
        /// The pass, or `read`, `encode` or `write`.
        step: &'static str,
        /// The function that it was working on.
        function: Option<String>,
        /// What went wrong.
        cause: String,
    },
}

impl Error {
    /// This error about `input`, with its place in a form that a user can find.
    pub(crate) fn placed_in(self, input: &[u8]) -> Error {
        match self {
            Error::Input(error) => Error::Input(defuse_llvm::with_symbol_place(input, error)),
            other => other,
        }
    }
}

/// Runs `work`, and gives the message of its panic if it has one.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str);
        message.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic").into()
    })
}
