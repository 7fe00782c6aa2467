//! What selection handles. There is no run-time library for the rest.

use defuse_mir::Op::*;
use defuse_mir::Type;
use defuse_target::Legality;

use crate::features::Features;

pub(crate) fn legality(features: Features) -> Legality {
    let types: &[Type] = if features.alu32 { &[Type::I32, Type::I64] } else { &[Type::I64] };
    let mut legality = Legality::new(types);
    legality.is_checked_on_load = true;
    legality.unaligned_integers = features.allows_misaligned;
    (legality.atomic_bits, legality.atomic_rmw_bits, legality.has_atomic_nand) = (64, 64, false);
    legality.max_inline_stores = 4096;
    // The verifier learns a value's range from comparisons, and nothing from a table or a mask.
    (legality.min_jump_table_cases, legality.prefers_bit_tests) = (u32::MAX, false);
    legality.max_results = 1;
    for &ty in types {
        // Selection refuses a signed division before v4, in better words than a missing helper would.
        legality.allow(ty, &[UDiv, URem, SDiv, SRem, ByteSwap, SpaceCast]);
        if features.is_v4() {
            legality.allow(ty, &[SExtInReg]);
        }
    }
    legality
}
