//! The passes that all back ends of the defuse code generator share.
