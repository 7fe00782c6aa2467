//! Terminators, and the probabilities of their edges.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, EdgeKind, Error, Head, IntCond, Op, Result, SwitchCase, Type, Value};
use smallvec::SmallVec;

use super::{Body, Val};
use crate::ir::constant::Const;
use crate::ir::types::Ty;

/// How often a terminator goes to each of the targets that it lists; empty if that is unknown.
pub(crate) type Weights = SmallVec<[u64; 2]>;

/// For each block, the position of the last edge that was made to it. An entry may be stale.
#[derive(Debug, Default)]
pub(super) struct EdgeNumbers(Vec<u32>);

impl Body<'_> {
    #[inline]
    pub(super) fn terminate(&mut self, head: impl Into<Head>, args: &[Value]) {
        self.build().define(head, &[], args);
        self.is_open = false;
    }

    pub(crate) fn ret(&mut self, val: Val) -> Result<()> {
        let values = self.values(val);
        Self::check_operand_counts(values.len(), 0)?;
        self.terminate(Op::Return, &values);
        Ok(())
    }

    pub(crate) fn unreachable(&mut self) {
        self.terminate(Op::Unreachable, &[]);
    }

    #[inline]
    pub(crate) fn jump(&mut self, target: Block) {
        self.func.add_successor(self.block, target, &[]);
        self.build().emit(Op::Jump, &[], &[]);
        self.is_open = false;
    }

    #[inline]
    pub(crate) fn branch(&mut self, condition: Val, targets: [Block; 2], weights: &[u64]) -> Result<()> {
        self.types.expect(Ty::I1, condition.ty)?;
        for target in targets {
            self.func.add_successor(self.block, target, &[]);
        }
        self.weigh_edges(&[0, 1], weights);
        self.build().emit(Op::Branch, &[], &[condition.value().into()]);
        self.is_open = false;
        Ok(())
    }

    /// Gives the block one edge to each of `targets`, and returns the position of each one's edge.
    fn distinct_edges(&mut self, targets: impl Iterator<Item = Block>) -> Vec<u32> {
        let numbers = &mut self.buffers.edge_numbers.0;
        numbers.resize(numbers.len().max(self.func.block_count()), 0);
        let mut position_of = |target: Block| {
            let (number, count) = (&mut numbers[target.index()], self.func.successors(self.block).len());
            let is_current = (*number as usize) < count
                && self.func.edge_target(self.func.successor(self.block, *number as usize)) == target;
            if !is_current {
                self.func.add_successor(self.block, target, &[]);
                *number = count as u32;
            }
            *number
        };
        targets.map(&mut position_of).collect()
    }

    /// Sets the probabilities of the block's edges, given the position of the edge that each weight is for.
    #[inline]
    fn weigh_edges(&mut self, positions: &[u32], weights: &[u64]) {
        if weights.len() != positions.len() {
            return;
        }
        // A weight of zero says that an edge is rare, not that it is never taken.
        let mut shares = SmallVec::<[f64; 2]>::from_elem(0.0, self.func.successors(self.block).len());
        for (&position, &weight) in positions.iter().zip(weights) {
            shares[position as usize] += (weight as f64).max(0.001);
        }
        let total: f64 = shares.iter().sum();
        for (edge, share) in self.func.successors(self.block).zip(shares) {
            self.func.set_probability(edge, (share / total) as f32);
        }
    }

    pub(crate) fn switch(
        &mut self,
        val: Val,
        default: Block,
        arms: &[(Const, Block)],
        weights: &[u64],
    ) -> Result<()> {
        let mut value = self.integer(val)?;
        let ty = self.func.ty(value);
        let mut keys = Vec::with_capacity(arms.len());
        for (constant, _) in arms {
            keys.push(match constant {
                Const::Bits(bits) => std::slice::from_ref(bits),
                Const::Wide(words) => words,
                _ => return Err(Error::new("the cases of a switch are integers")),
            });
        }
        let positions = self.distinct_edges(std::iter::once(default).chain(arms.iter().map(|arm| arm.1)));
        self.weigh_edges(&positions, weights);
        let arms = keys.iter().zip(&positions[1..]).filter(|arm| *arm.1 != 0);
        let cases = if ty.bits() <= 64 {
            arms.map(|(key, &successor)| SwitchCase { value: key[0], successor }).collect()
        } else {
            // Comparisons find the position of the edge, and the switch is on that.
            let mut position = self.func.int(Type::I32, 0);
            for (key, &successor) in arms {
                let (key, successor) =
                    (self.func.int_from_words(ty, key), self.func.int(Type::I32, successor.into()));
                let matches = self.build().icmp(IntCond::Eq, value, key);
                position = self.build().select(matches, successor, position);
            }
            value = position;
            let count = self.func.successors(self.block).len() as u32;
            (1..count).map(|successor| SwitchCase { value: successor.into(), successor }).collect()
        };
        keys.sort_unstable();
        if keys.windows(2).any(|pair| pair[0] == pair[1]) {
            return Err(Error::new("the switch has two cases for one value"));
        }
        let aux = self.func.add_switch_cases(cases);
        self.terminate(Head::new(Op::Switch).with_aux(aux), &[value]);
        Ok(())
    }

    pub(crate) fn jump_indirect(&mut self, address: Val, targets: &[Block], weights: &[u64]) -> Result<()> {
        let (address, _) = self.address(address)?;
        if targets.is_empty() {
            self.unreachable();
            return Ok(());
        }
        let positions = self.distinct_edges(targets.iter().copied());
        self.weigh_edges(&positions, weights);
        for edge in self.func.successors(self.block) {
            self.func.set_edge_kind(edge, EdgeKind::Indirect);
        }
        self.terminate(Op::JumpIndirect, &[address]);
        Ok(())
    }
}
