//! The register allocators of the defuse code generator, and their checker.
