//! Errors about the input, with the place that they come from.

/// Where something came from: a byte offset into the input, or a number of a front end's choosing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(u32);

impl Origin {
    /// No known place.
    pub const UNKNOWN: Origin = Origin(u32::MAX);

    /// The place `offset`; unknown if that does not fit in 32 bits.
    #[inline]
    pub fn at(offset: usize) -> Origin {
        u32::try_from(offset).map_or(Origin::UNKNOWN, Origin)
    }

    /// The offset, if the place is known.
    pub fn offset(self) -> Option<usize> {
        (self != Origin::UNKNOWN).then_some(self.0 as usize)
    }
}

impl Default for Origin {
    fn default() -> Origin {
        Origin::UNKNOWN
    }
}

/// Input that is invalid, or that defuse cannot compile.
// Boxed, so that the results of the readers' hot paths fit in registers.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.0)]
pub struct Error(Box<(String, Origin)>);

/// The result of a step that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error about the input as a whole, or one whose place the caller adds with [`Error::or_at`].
    #[cold]
    pub fn new(message: impl Into<String>) -> Error {
        Error::at(Origin::UNKNOWN, message)
    }

    /// An error about the construct at `origin`.
    #[cold]
    pub fn at(origin: Origin, message: impl Into<String>) -> Error {
        Error(Box::new((message.into(), origin)))
    }

    /// Gives the error the place `origin`, unless it has one.
    #[must_use]
    pub fn or_at(mut self, origin: Origin) -> Error {
        if self.0.1 == Origin::UNKNOWN {
            self.0.1 = origin;
        }
        self
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.0
    }

    /// Where it is wrong.
    pub fn origin(&self) -> Origin {
        self.0.1
    }
}
