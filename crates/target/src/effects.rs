//! The usual effects of instructions, for the rows of [`instructions!`](crate::instructions).

use defuse_mir::Effects;

/// It only computes its results.
pub const PURE: Effects = Effects::empty();
/// It may fault, as a division may.
pub const TRAPS: Effects = Effects::MAY_TRAP;
/// It reads memory.
pub const LOAD: Effects = Effects::READS.union(TRAPS);
/// It writes memory.
pub const STORE: Effects = Effects::WRITES.union(TRAPS);
/// It does both.
pub const UPDATE: Effects = LOAD.union(STORE);
/// It stays, and keeps its order with accesses and with others of its kind.
pub const ORDERED: Effects = Effects::ORDERED;
/// It does that and accesses memory, as a fence or an atomic update does.
pub const FENCE: Effects = UPDATE.union(ORDERED);
/// It calls a function.
pub const CALL: Effects = FENCE.union(Effects::CALL);
/// It ends its block.
pub const BRANCH: Effects = Effects::TERMINATOR;
/// It leaves the function.
pub const RETURN: Effects = BRANCH.union(Effects::RETURN);
/// It leaves the function for another.
pub const TAIL_CALL: Effects = CALL.union(RETURN);
