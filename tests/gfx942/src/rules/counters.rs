//! `s_waitcnt`: a load's destination is off limits until a wait proves that the load is complete.

use anyhow::{Result, bail};

use crate::inst::{Action, Control, Inst, Operand, REGISTERS, Segment};

/// The values that ask for no wait.
const ANY_VMCNT: u64 = 63;
const ANY_LGKMCNT: u64 = 15;

/// Operations that are counted alike. Only the first two queues complete in order.
#[derive(Clone, Copy, PartialEq)]
enum Queue {
    Vector,
    Lds,
    Scalar,
    /// A flat access counts as both of these, and may leave either early.
    FlatAsVector,
    FlatAsLds,
}

const QUEUES: usize = 5;

#[derive(Clone, Copy, Default)]
struct Load {
    /// Its position in each queue, from 1; or 0.
    tickets: [u64; QUEUES],
    address: u64,
}

pub struct Counters {
    issued: [u64; QUEUES],
    complete: [u64; QUEUES],
    /// The last load into each register.
    loads: Vec<Load>,
}

fn queues(inst: &Inst) -> &'static [Queue] {
    match inst.action {
        Action::ScalarLoad { .. } | Action::Control(Control::Clock) => &[Queue::Scalar],
        Action::Memory { segment: Segment::Flat, .. } => &[Queue::FlatAsVector, Queue::FlatAsLds],
        Action::Memory { segment: Segment::Lds, .. } | Action::Swizzle { .. } | Action::Permute { .. } => {
            &[Queue::Lds]
        }
        Action::Memory { .. } | Action::CacheControl => &[Queue::Vector],
        _ => &[],
    }
}

impl Counters {
    pub fn new() -> Self {
        Self { issued: [0; QUEUES], complete: [0; QUEUES], loads: vec![Load::default(); REGISTERS] }
    }

    pub fn admit(&mut self, inst: &Inst, address: u64) -> Result<()> {
        if let Action::Control(Control::Wait { vector, lgkm }) = inst.action {
            self.wait(vector, ANY_VMCNT, Queue::Vector, &[Queue::FlatAsVector]);
            self.wait(lgkm, ANY_LGKMCNT, Queue::Lds, &[Queue::FlatAsLds, Queue::Scalar]);
        }
        let queues = queues(inst);
        let ordered = queues.first().copied().filter(|queue| matches!(queue, Queue::Vector | Queue::Lds));
        inst.uses.iter().try_for_each(|operand| self.check(operand, "read", None))?;
        inst.defs.iter().try_for_each(|operand| self.check(operand, "overwritten", ordered))?;
        if !queues.is_empty() {
            let mut load = Load { address, ..Load::default() };
            for &queue in queues {
                self.issued[queue as usize] += 1;
                load.tickets[queue as usize] = self.issued[queue as usize];
            }
            inst.defs.iter().for_each(|operand| self.loads[operand.registers()].fill(load));
        }
        Ok(())
    }

    fn wait(&mut self, left: u64, any: u64, ordered: Queue, unordered: &[Queue]) {
        if left != any {
            let complete = &mut self.complete[ordered as usize];
            *complete = self.issued[ordered as usize].saturating_sub(left).max(*complete);
        }
        for &queue in unordered.iter().filter(|_| left == 0) {
            self.complete[queue as usize] = self.issued[queue as usize];
        }
    }

    fn check(&self, operand: &Operand, verb: &str, exempt: Option<Queue>) -> Result<()> {
        for register in operand.registers() {
            let load = &self.loads[register];
            for queue in [Queue::Vector, Queue::Lds, Queue::Scalar, Queue::FlatAsVector, Queue::FlatAsLds] {
                let ticket = load.tickets[queue as usize];
                if ticket > self.complete[queue as usize] && Some(queue) != exempt {
                    let later = self.issued[queue as usize] - ticket;
                    let (counter, left) = match queue {
                        Queue::Vector => ("vmcnt", later),
                        Queue::Lds => ("lgkmcnt", later),
                        Queue::FlatAsVector => ("vmcnt", 0),
                        Queue::Scalar | Queue::FlatAsLds => ("lgkmcnt", 0),
                    };
                    let (register, address) = (Operand::register(register, 1), load.address);
                    bail!(
                        "missing wait: {register} is {verb} before {counter}({left}) for the load at {address:#x}"
                    );
                }
            }
        }
        Ok(())
    }
}
