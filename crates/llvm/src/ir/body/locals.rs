//! Local values and blocks: forward references, phis, and the rules of SSA form.

use defuse_mir::analysis::{Cfg, DomTree};
use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Edge, Error, HashSet, Op, Origin, Position, Result, Symbol, Value};

use super::{Body, Val};
use crate::ir::types::Ty;

/// A value or a block that the function names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Local(u32);

#[derive(Clone, Copy, Debug)]
enum State {
    Unseen,
    /// A phi has used it as this type.
    Expected(Ty),
    /// It has been used, as this stand-in.
    Forward(Val),
    Defined(Val, Block),
}

/// What a phi takes from one predecessor.
#[derive(Clone, Copy, Debug)]
pub(crate) enum PhiOperand {
    Local(Local),
    Constant(Val),
}

#[derive(Clone, Copy, Debug)]
struct Incoming {
    operand: PhiOperand,
    source: Block,
    origin: Origin,
}

#[derive(Clone, Copy, Debug)]
struct Phi {
    block: Block,
    origin: Origin,
    /// Its entries in [`Locals::incoming`] end here, and start where those of the phi before it end.
    end: usize,
}

/// A use that is valid if the definition dominates the end of `block`.
#[derive(Clone, Copy, Debug)]
struct Use {
    local: Local,
    block: Block,
    /// Whether it came before the definition, which then must be in another block.
    is_forward: bool,
    origin: Origin,
}

#[derive(Debug, Default)]
pub(super) struct Locals {
    /// Each with the place where it was first named.
    states: Vec<(State, Origin)>,
    defined_count: usize,
    has_blocks: bool,
    uses: Vec<Use>,
    /// The results of terminators.
    of_terminators: Vec<Local>,
    phis: Vec<Phi>,
    incoming: Vec<Incoming>,
    /// By block, what a phi takes from it: the phi's number plus one, and an index into `incoming`.
    by_source: Vec<(usize, usize)>,
    edges: Vec<Edge>,
}

impl Locals {
    pub(super) fn clear(&mut self) {
        self.states.clear();
        self.uses.clear();
        self.of_terminators.clear();
        self.phis.clear();
        self.incoming.clear();
        (self.defined_count, self.has_blocks) = (0, false);
    }
}

impl Body<'_> {
    /// A local that the text first names at `origin`.
    #[inline]
    pub(crate) fn new_local(&mut self, origin: Origin) -> Local {
        let states = &mut self.buffers.locals.states;
        states.push((State::Unseen, origin));
        Local(states.len() as u32 - 1)
    }

    #[inline]
    fn state(&mut self, local: Local) -> &mut State {
        &mut self.buffers.locals.states[local.0 as usize].0
    }

    /// The value of `local`, which the current instruction uses as a `ty` at `origin`.
    #[inline]
    pub(crate) fn use_local(&mut self, local: Local, ty: Ty, origin: Origin) -> Result<Val> {
        match *self.state(local) {
            State::Defined(val, home) if val.ty == ty => {
                if home != self.block && (home.index() != 0 || self.buffers.exceptions.starts_with_invoke()) {
                    self.buffers.locals.uses.push(Use {
                        local,
                        block: self.block,
                        is_forward: false,
                        origin,
                    });
                }
                Ok(val)
            }
            _ => self.use_undefined(local, ty, origin).map_err(|error| error.or_at(origin)),
        }
    }

    #[cold]
    fn use_undefined(&mut self, local: Local, ty: Ty, origin: Origin) -> Result<Val> {
        self.expect_type(local, ty)?;
        self.buffers.locals.uses.push(Use { local, block: self.block, is_forward: true, origin });
        if let State::Forward(stand_in) = *self.state(local) {
            return Ok(stand_in);
        }
        let stand_in = self.make(ty, |body, ty, _| body.func.new_value(ty))?;
        *self.state(local) = State::Forward(stand_in);
        Ok(stand_in)
    }

    fn expect_type(&mut self, local: Local, expected: Ty) -> Result<()> {
        match *self.state(local) {
            State::Unseen => *self.state(local) = State::Expected(expected),
            State::Expected(ty) | State::Forward(Val { ty, .. }) | State::Defined(Val { ty, .. }, _) => {
                self.types.expect(expected, ty)?;
            }
        }
        Ok(())
    }

    /// Makes `val` the value of `local`.
    #[inline]
    pub(crate) fn define_local(&mut self, local: Local, val: Val) -> Result<()> {
        let defined = State::Defined(val, self.block);
        if !self.is_open && self.buffers.locals.has_blocks {
            self.buffers.locals.of_terminators.push(local);
        }
        self.buffers.locals.defined_count += 1;
        match std::mem::replace(self.state(local), defined) {
            State::Unseen => Ok(()),
            State::Expected(ty) if ty == val.ty => Ok(()),
            State::Forward(stand_in) if stand_in.ty == val.ty => {
                self.replace_stand_in(stand_in, val);
                Ok(())
            }
            State::Expected(ty) | State::Forward(Val { ty, .. }) => Err(Error::new(format!(
                "this has the type `{}`, but was used as `{}`",
                self.types.name(val.ty),
                self.types.name(ty)
            ))),
            State::Defined(..) => Err(Error::new("this name is defined twice")),
        }
    }

    fn replace_stand_in(&mut self, stand_in: Val, val: Val) {
        for (old, new) in self.values(stand_in).into_iter().zip(self.values(val)) {
            // Unreachable code may define a value as itself.
            if self.func.resolve(new) != old {
                self.func.replace_value(old, new);
            }
        }
    }

    /// The next parameter of the function, of type `ty`.
    pub(crate) fn parameter(&mut self, ty: Ty) -> Result<Val> {
        self.make(ty, |body, ty, _| body.func.add_param(body.block, ty))
    }

    /// The block that `local` names.
    #[inline]
    pub(crate) fn use_block(&mut self, local: Local) -> Result<Block> {
        match *self.state(local) {
            State::Unseen => {
                let block = self.func.add_block();
                *self.state(local) = State::Forward(Val { ty: Ty::Label, index: block.as_u32() });
                Ok(block)
            }
            State::Forward(Val { ty: Ty::Label, index })
            | State::Defined(Val { ty: Ty::Label, index }, _) => Ok(Block::from_u32(index)),
            State::Expected(ty) | State::Forward(Val { ty, .. }) | State::Defined(Val { ty, .. }, _) => {
                Err(self.types.wrong_kind("a block", ty))
            }
        }
    }

    /// Whether the last block has yet to get its terminator.
    #[inline]
    pub(crate) fn is_block_open(&self) -> bool {
        self.is_open
    }

    /// Starts the block that `local` names, after the last one has ended.
    pub(crate) fn start_block(&mut self, local: Local) -> Result<()> {
        if std::mem::replace(&mut self.buffers.locals.has_blocks, true) {
            let block = self.use_block(local)?;
            if block != self.block && self.func.prev_block(block) != Some(self.block) {
                self.func.move_block_after(block, Some(self.block));
            }
            self.block = block;
        }
        (self.position, self.is_open) = (Position::End(self.block), true);
        self.define_local(local, Val { ty: Ty::Label, index: self.block.as_u32() })
    }

    /// Makes `label` the address of the block `local`, and says whether that is a block that can have one.
    pub(crate) fn label_block(&mut self, local: Local, label: Symbol) -> bool {
        let state = *self.state(local);
        match state {
            State::Defined(Val { ty: Ty::Label, .. }, block) if block != self.func.entry() => {
                self.func.set_block_label(block, Some(label));
                true
            }
            _ => false,
        }
    }

    /// Starts a phi of type `ty`. Until [`Body::end_phi`], constants are computed in the entry block.
    pub(crate) fn start_phi(&mut self, ty: Ty) -> Result<Val> {
        if self.block == self.func.entry() || self.func.first_inst(self.block).is_some() {
            return Err(Error::new("a phi must come first in its block, which cannot be the entry block"));
        }
        self.position = Position::Before(self.func.parting_inst(self.func.entry()));
        self.parameter(ty)
    }

    /// Gives the current phi, of type `ty`, the value `operand` from the block `source`.
    #[inline]
    pub(crate) fn add_incoming(
        &mut self,
        ty: Ty,
        operand: PhiOperand,
        source: Block,
        origin: Origin,
    ) -> Result<()> {
        if let PhiOperand::Local(local) = operand {
            self.expect_type(local, ty).map_err(|error| error.or_at(origin))?;
            self.buffers.locals.uses.push(Use { local, block: source, is_forward: false, origin });
        }
        self.buffers.locals.incoming.push(Incoming { operand, source, origin });
        Ok(())
    }

    pub(crate) fn end_phi(&mut self) {
        let locals = &mut self.buffers.locals;
        locals.phis.push(Phi { block: self.block, origin: self.origin, end: locals.incoming.len() });
        self.position = Position::End(self.block);
    }

    /// The place of the first use of something that has no definition.
    pub(crate) fn first_undefined(&self) -> Option<Origin> {
        let locals = &self.buffers.locals;
        let suspects = if locals.defined_count == locals.states.len() { &[] } else { &locals.states[..] };
        suspects.iter().find(|entry| !matches!(entry.0, State::Defined(..))).map(|entry| entry.1)
    }

    /// The MIR value of the defined `local`, if it has exactly one.
    pub(super) fn single_value(&self, local: Local) -> Option<Value> {
        let (val, _) = definition(&self.buffers.locals.states, local);
        val.ty.single().map(|_| val.value())
    }

    /// Completes the function, in which everything is defined, and drops its unreachable blocks.
    pub(crate) fn finish(mut self) -> Result<()> {
        let mut locals = std::mem::take(&mut self.buffers.locals);
        let outcome = self
            .pass_phi_arguments(&mut locals)
            .and_then(|()| self.connect_invokes())
            .and_then(|()| self.check_graph(&locals));
        self.buffers.locals = locals;
        self.add_debug_records();
        if !self.buffers.locations.is_empty() {
            self.module.debug.add_locations(self.buffers.locations.drain(..));
        }
        self.func.flush_replacements();
        outcome
    }

    fn pass_phi_arguments(&mut self, locals: &mut Locals) -> Result<()> {
        let Locals { states, phis, incoming, by_source, edges, .. } = locals;
        let val = |entry: &Incoming| match entry.operand {
            PhiOperand::Constant(val) => val,
            PhiOperand::Local(local) => definition(states, local).0,
        };
        by_source.clear();
        by_source.resize(self.func.block_count(), (0, 0));
        let mut start = 0;
        for (number, phi) in (1..).zip(phis.iter()) {
            edges.clear();
            edges.extend(self.func.predecessors(phi.block));
            for &edge in edges.iter() {
                by_source[self.func.edge_source(edge).index()] = (number, usize::MAX);
            }
            for (index, entry) in (start..).zip(&incoming[start..phi.end]) {
                let (owner, earlier) =
                    std::mem::replace(&mut by_source[entry.source.index()], (number, index));
                if owner != number {
                    return Err(Error::at(
                        entry.origin,
                        "this entry of the phi is for a block that is no predecessor",
                    ));
                }
                if incoming.get(earlier).is_some_and(|earlier| self.differ(val(earlier), val(entry))) {
                    return Err(Error::at(entry.origin, "the phi has another value for this predecessor"));
                }
            }
            for &edge in edges.iter() {
                let entry = incoming.get(by_source[self.func.edge_source(edge).index()].1);
                let entry =
                    entry.ok_or_else(|| Error::at(phi.origin, "the phi lacks an entry for a predecessor"))?;
                for value in self.values(val(entry)) {
                    self.func.push_edge_arg(edge, value);
                }
            }
            start = phi.end;
        }
        Ok(())
    }

    /// Whether two values are known not to be the same. Each use of a constant expression is computed anew.
    fn differ(&self, a: Val, b: Val) -> bool {
        let is_computed =
            |value| self.func.def_inst(value).is_some_and(|inst| self.func.block_of(inst).index() == 0);
        let pairs = self.values(a).into_iter().zip(self.values(b));
        pairs
            .map(|(a, b)| (self.func.resolve(a), self.func.resolve(b)))
            .any(|(a, b)| a != b && !(is_computed(a) && is_computed(b)))
    }

    fn check_graph(&mut self, locals: &Locals) -> Result<()> {
        let func = &mut *self.func;
        if let Some(edge) = func.predecessors(func.entry()).next() {
            return Err(func
                .error_at(func.terminator(func.edge_source(edge)), "no branch may lead to the entry block"));
        }
        if func.block_count() == 1 && locals.uses.is_empty() {
            return Ok(());
        }
        let mut cfg = Cfg::new(func);
        if !locals.uses.is_empty() {
            let dominators = DomTree::new(func, &cfg);
            let of_terminators: HashSet<u32> = locals.of_terminators.iter().map(|local| local.0).collect();
            for &Use { local, block, is_forward, origin } in &locals.uses {
                let home = definition(&locals.states, local).1;
                // The result of an `invoke` is there once it has returned, and for the phis that it returns to.
                let has_returned = || dominators.dominates(func.edge_target(func.successor(home, 0)), block);
                let is_available = match home == block {
                    true => !is_forward,
                    false
                        if func.op(func.terminator(home)) == Op::CheckUnwind
                            && of_terminators.contains(&local.0) =>
                    {
                        has_returned()
                    }
                    false => dominators.dominates(home, block),
                };
                if !is_available && cfg.is_reachable(block) {
                    return Err(Error::at(origin, "the definition of this value does not dominate this use"));
                }
            }
        }
        if self.drop_idle_invokes() {
            cfg = Cfg::new(self.func);
        }
        let func = &mut *self.func;
        if cfg.order().len() != func.block_count() {
            for block in (0..func.block_count()).map(Block::new).filter(|&block| !cfg.is_reachable(block)) {
                func.remove_block(block);
            }
        }
        Ok(())
    }
}

#[inline]
fn definition(states: &[(State, Origin)], local: Local) -> (Val, Block) {
    match states[local.0 as usize].0 {
        State::Defined(val, block) => (val, block),
        _ => unreachable!("the caller has refused undefined names"),
    }
}
