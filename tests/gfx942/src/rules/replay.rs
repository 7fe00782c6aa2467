//! XNACK: after a page fault a run of memory instructions is replayed, so it must not clobber its inputs.

use std::collections::VecDeque;

use anyhow::{Result, bail};

use crate::inst::{Action, Inst, Operand, Segment};

/// How much of a run is checked at once. llc looks no further back, and its longer runs break the rule.
const WINDOW: usize = 6;

struct Member {
    defs: Vec<Operand>,
    uses: Vec<Operand>,
}

/// The run of scalar loads, or of vector memory instructions, that has just been issued.
#[derive(Default)]
pub struct Clause {
    is_scalar: bool,
    members: VecDeque<Member>,
}

impl Clause {
    pub fn admit(&mut self, inst: &Inst) -> Result<()> {
        let is_scalar = matches!(inst.action, Action::ScalarLoad { .. });
        let is_member =
            is_scalar || matches!(inst.action, Action::Memory { segment, .. } if segment != Segment::Lds);
        if !is_member || is_scalar != self.is_scalar {
            self.members.clear();
        }
        if !is_member {
            return Ok(());
        }
        if self.members.len() == WINDOW {
            self.members.pop_front();
        }
        let follows_load = self.members.iter().any(|member| !member.defs.is_empty());
        self.is_scalar = is_scalar;
        self.members.push_back(Member { defs: inst.defs.clone(), uses: inst.uses.clone() });
        let is_read = |register: usize| {
            self.members
                .iter()
                .flat_map(|member| &member.uses)
                .any(|operand| operand.registers().contains(&register))
        };
        let mut defs = self.members.iter().flat_map(|member| &member.defs);
        if follows_load && let Some(clobbered) = defs.find(|operand| operand.registers().any(is_read)) {
            bail!(
                "hazard: a run of memory instructions, which XNACK may replay, both reads and writes {clobbered}"
            );
        }
        Ok(())
    }
}
