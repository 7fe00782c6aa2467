//! The timing of POWER9 and POWER10, for the scheduler and code motion. POWER8 is scheduled as POWER9.

use defuse_mir::{Effects, Function, Inst};
use defuse_target::{IssueModel, ScheduleHooks, Timing};

use crate::Processor;
use crate::features::Isa;
use crate::insts::Indexing;
use crate::insts::Opcode::{self, *};
use crate::regs::{FPR, GPR, VR};

/// Two pairs of execution slices, two load-store pairs, the divider and the branch unit.
const EXECUTE: u8 = 0b11;
const MEMORY: u8 = 0b1100;
const DIVIDE: u8 = 0b1_0000;
const BRANCH: u8 = 0b10_0000;

/// The units that run `opcode`, its latency on POWER9 and on POWER10, and how long it keeps its unit.
fn class_of(opcode: Opcode) -> (u8, [u8; 2], u8) {
    let desc = opcode.desc();
    let gives = |class| desc.defs.first() == Some(&defuse_mir::OperandDesc::Reg(class));
    let is_in = |first: Opcode, last: Opcode| (first as u16..=last as u16).contains(&(opcode as u16));
    match opcode.plain() {
        _ if desc.effects.intersects(Effects::TERMINATOR | Effects::CALL) => (BRANCH, [2, 2], 1),
        _ if desc.effects.contains(Effects::WRITES) => (MEMORY, [1, 1], 1),
        Lha | Lwa | Lfs => (MEMORY, [6, 6], 1),
        GotEntry | InitialExec | FloatLiteral | VectorLiteral => (MEMORY, [6, 6], 1),
        _ if desc.effects.contains(Effects::READS) => (MEMORY, if gives(GPR) { [4, 4] } else { [5, 6] }, 1),
        Mulli | Mullw | Mulld | Mulhw | Mulhwu | Mulhd | Mulhdu | Maddld => (EXECUTE, [5, 5], 1),
        Divw | Divwu | Modsw | Moduw => (DIVIDE, [16, 20], 8),
        Divd | Divdu | Modsd | Modud => (DIVIDE, [24, 25], 8),
        Fdivs | Fsqrts | Xvdivsp | Xvsqrtsp => (DIVIDE, [24, 24], 5),
        Fdiv | Fsqrt | Xvdivdp | Xvsqrtdp => (DIVIDE, [33, 27], 8),
        Xsdivqp | Xssqrtqp => (DIVIDE, [58, 59], 44),
        Xsaddqp | Xssubqp | Xsmulqp => (DIVIDE, [18, 18], 6),
        Fmr | Fneg | Fabs | Fcpsgn | ZeroFloat => (EXECUTE, [2, 3], 1),
        _ if is_in(Fadd, Fctiduz) || is_in(Vmladduhm, Vmulld) || is_in(Xvaddsp, Xvcvuxddp) => {
            (EXECUTE, [7, 7], 1)
        }
        SwapWord | SwapDouble | AddPair | SubPair | LongConstant => (EXECUTE, [6, 5], 2),
        _ if gives(VR) || gives(FPR) => (EXECUTE, [3, 4], 1),
        _ => (EXECUTE, [2, 2], 1),
    }
}

impl ScheduleHooks for Processor {
    fn issue_model(&self) -> Option<IssueModel> {
        Some(IssueModel::new(if self.features.tuning == Isa::Power10 { 6 } else { 4 }, false))
    }

    fn timing(&self, func: &Function, inst: Inst) -> Timing {
        Opcode::of(func, inst).map_or(Timing::FREE, |opcode| {
            let (units, latencies, busy) = class_of(opcode);
            Timing::new(latencies[usize::from(self.features.tuning == Isa::Power10)], units, busy)
        })
    }

    fn operand_latency(
        &self,
        func: &Function,
        (def, result): (Inst, usize),
        _: (Inst, usize),
        latency: u8,
    ) -> u8 {
        // An updated base comes from the adder, not from memory.
        let updates =
            Opcode::of(func, def).and_then(Opcode::access).is_some_and(|access| access.1 == Indexing::Update);
        if updates && result + 1 == func.defs(def).len() { 2 } else { latency }
    }

    fn has_high_latency(&self, func: &Function, inst: Inst) -> bool {
        self.timing(func, inst).latency > 6
    }

    fn has_low_latency(&self, func: &Function, inst: Inst) -> bool {
        self.timing(func, inst).latency <= 2
    }
}
