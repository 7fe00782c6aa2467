//! Reads LLVM IR into the MIR of the defuse code generator.
