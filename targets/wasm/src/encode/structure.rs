//! Structured control flow: turns a reducible graph into nested blocks, loops and conditionals.
//!
//! Method: Ramsey's "Beyond Relooper", on a work list. The code of a block that has one way in stands
//! at that edge. Any other follows the `end` of a `block` that encloses its immediate dominator's code.
//! A branch to where control would fall anyway is left out, and so is a `block` that none needs.

use defuse_mir::analysis::{Cfg, DomTree};
use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{Block, Edge, Function, Inst, Op};
use smallvec::SmallVec;

use super::trees::{Label, Token, Tokens};
use crate::insts::Opcode;
use crate::regs::is_written_at_use;

/// The label of the end of the function, which takes no results there.
const EXIT: Label = 0;

/// A step that is still to be taken. A label in it is where control falls to at the end.
#[derive(Clone, Copy)]
enum Step {
    /// A block and all that it dominates.
    Tree(Block, Label),
    Edge(Edge, Label),
    End(Opcode, Label),
    /// The other arm of the innermost `if`.
    Else(Edge, Label),
    EndIf,
}

#[derive(Clone, Copy, Default)]
struct Plan {
    is_header: bool,
    /// Whether its code follows the end of a `block`, rather than standing at its one edge.
    is_labelled: bool,
    /// The label that a forward edge to it can branch to. If it does nothing, that is further on.
    entrance: Option<Label>,
}

struct Structurer<'a, 'f> {
    func: &'f Function,
    cfg: &'a Cfg,
    dominators: &'a DomTree,
    out: &'a mut Tokens<'f>,
    plans: SecondaryMap<Block, Plan>,
    is_used: Vec<bool>,
    steps: Vec<Step>,
    /// Whether control can fall out of the tokens so far.
    falls: bool,
}

fn block_label(block: Block) -> Label {
    2 * block.as_u32() + 1
}

fn loop_label(block: Block) -> Label {
    2 * block.as_u32() + 2
}

/// The number of labels that `func` may have: its own, two for each block, and one for each edge.
pub(super) fn label_count(func: &Function) -> usize {
    1 + 2 * func.block_count() + func.edge_count()
}

/// Appends the whole function to `out`.
pub(super) fn run(out: &mut Tokens<'_>, cfg: &Cfg, dominators: &DomTree) {
    let func = out.func;
    let (plans, is_used) = (SecondaryMap::with_capacity(func.block_count()), vec![false; label_count(func)]);
    let steps = vec![Step::Tree(func.entry(), EXIT)];
    let mut structurer = Structurer { func, cfg, dominators, out, plans, is_used, steps, falls: true };
    structurer.plan();
    while let Some(step) = structurer.steps.pop() {
        structurer.take(step);
    }
    let Structurer { out, is_used, .. } = structurer;
    out.list.retain(|token| match *token {
        Token::Open(Opcode::Block, label) | Token::End(Opcode::Block, label) => is_used[label as usize],
        _ => true,
    });
    match out.list.last() {
        Some(Token::Plain(Opcode::Return)) => _ = out.list.pop(),
        // The validator does not know that no path reaches this `end`.
        Some(Token::End(..)) if !func.signature.returns.is_empty() => {
            out.list.push(Token::Plain(Opcode::Unreachable))
        }
        _ => {}
    }
}

impl Structurer<'_, '_> {
    fn plan(&mut self) {
        let func = self.func;
        for &block in self.cfg.order().iter().rev() {
            let mut plan = Plan::default();
            let mut ways_in = 0;
            for edge in func.predecessors(block) {
                if self.cfg.is_retreating(func, edge) {
                    plan.is_header = true;
                } else {
                    ways_in += 1;
                    plan.is_labelled |=
                        ways_in > 1 || func.jump_table(func.terminator(func.edge_source(edge))).is_some();
                }
            }
            let end = func.terminator(block);
            let is_silent =
                |inst: Inst| inst == end || is_written_at_use(func, inst) && func.args(inst).next().is_none();
            let is_empty = func.op(end) == Op::Jump && !plan.is_header && func.insts(block).all(is_silent);
            // Branches can go past an empty block, unless the code of its successor stands within its own.
            let is_leaf = self.dominators.subtree(block).len() == 1;
            let onward = (is_empty && is_leaf).then(|| self.plain_branch(func.successor(block, 0))).flatten();
            let only_returns = func.first_inst(block) == Some(end)
                && Opcode::of(func, end) == Some(Opcode::Return)
                && func.uses(end).is_empty();
            plan.entrance =
                onward.or(only_returns.then_some(EXIT)).or(plan.is_labelled.then(|| block_label(block)));
            self.plans[block] = plan;
        }
    }

    /// The label that `edge` leads to, unless its target's code stands at the edge.
    fn destination(&self, edge: Edge) -> Option<Label> {
        let target = self.func.edge_target(edge);
        if self.cfg.is_retreating(self.func, edge) {
            Some(loop_label(target))
        } else {
            self.plans[target].entrance
        }
    }

    /// The label that `edge` leads to, if a branch is all that it takes.
    fn plain_branch(&self, edge: Edge) -> Option<Label> {
        self.destination(edge).filter(|_| !self.out.has_copies(edge))
    }

    fn branch(&mut self, opcode: Opcode, label: Label) {
        self.is_used[label as usize] = true;
        let returns = (opcode, label) == (Opcode::Br, EXIT);
        self.out.list.push(if returns { Token::Plain(Opcode::Return) } else { Token::Branch(opcode, label) });
        self.falls = opcode == Opcode::BrIf;
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::Tree(block, next) => self.tree(block, next),
            Step::Edge(edge, next) => {
                self.out.copies(edge);
                match self.destination(edge) {
                    None => self.steps.push(Step::Tree(self.func.edge_target(edge), next)),
                    Some(label) if label == next => self.falls = true,
                    Some(label) => self.branch(Opcode::Br, label),
                }
            }
            Step::End(opener, label) => {
                self.out.list.push(Token::End(opener, label));
                self.falls |= opener == Opcode::Block && self.is_used[label as usize];
            }
            Step::Else(edge, next) => {
                if !self.falls {
                    self.take(Step::EndIf);
                } else if self.plain_branch(edge) == Some(next) {
                    return self.take(Step::EndIf);
                } else {
                    self.out.list.push(Token::Plain(Opcode::Else));
                    self.steps.push(Step::EndIf);
                }
                self.steps.push(Step::Edge(edge, next));
            }
            Step::EndIf => {
                self.out.list.pop_if(|last| matches!(last, Token::Plain(Opcode::Else)));
                self.out.list.push(Token::End(Opcode::If, EXIT));
                self.falls = true;
            }
        }
    }

    fn tree(&mut self, block: Block, mut next: Label) {
        let func = self.func;
        if self.plans[block].is_header {
            self.out.list.push(Token::Open(Opcode::Loop, loop_label(block)));
            self.steps.push(Step::End(Opcode::Loop, loop_label(block)));
        }
        let has_place = |&child: &Block| self.plans[child].entrance == Some(block_label(child));
        let followers: SmallVec<[Block; 8]> = self.dominators.children(block).filter(has_place).collect();
        for follower in followers.into_iter().rev() {
            self.out.list.push(Token::Open(Opcode::Block, block_label(follower)));
            self.steps.extend([Step::Tree(follower, next), Step::End(Opcode::Block, block_label(follower))]);
            next = block_label(follower);
        }
        self.out.statements(block);
        let end = func.terminator(block);
        match Opcode::of(func, end) {
            None if func.op(end) == Op::Jump => {
                return self.steps.push(Step::Edge(func.successor(block, 0), next));
            }
            Some(Opcode::BrIf) => return self.two_ways(end, next),
            Some(Opcode::BrTable) => self.table(end, next),
            Some(Opcode::Return) if next == EXIT && func.uses(end).is_empty() => return self.falls = true,
            None => self.out.unreachable(),
            Some(_) => self.out.tree(end),
        }
        self.falls = false;
    }

    fn two_ways(&mut self, branch: Inst, next: Label) {
        let block = self.func.block_of(branch);
        let edges = [0, 1].map(|index| self.func.successor(block, index));
        let labels = edges.map(|edge| self.plain_branch(edge));
        self.out.inputs(branch);
        let inverts_freely = self.out.can_invert();
        let size = |edge| self.dominators.subtree(self.func.edge_target(edge)).len();
        let code_size = |edge| if self.destination(edge).is_some() { 0 } else { size(edge) };
        // The edge that the condition is made to choose, and the label if that is by `br_if`.
        let (chosen, label) = match labels {
            [None, Some(label)] if label == next => (0, None),
            [Some(label), None] if label == next && inverts_freely => (1, None),
            [Some(first), Some(second)] if first == next => (1, Some(second)),
            [Some(label), _] => (0, Some(label)),
            [None, Some(label)] => (1, Some(label)),
            [None, None] => (usize::from(inverts_freely && code_size(edges[1]) < code_size(edges[0])), None),
        };
        if chosen == 1 {
            self.out.invert();
        }
        let other = edges[1 - chosen];
        if let Some(label) = label {
            self.branch(Opcode::BrIf, label);
            self.steps.push(Step::Edge(other, next));
        } else {
            self.out.list.push(Token::Open(Opcode::If, EXIT));
            self.steps.extend([Step::Else(other, next), Step::Edge(edges[chosen], next)]);
        }
    }

    /// An edge with copies gets a `block` of its own, after whose end they stand.
    fn table(&mut self, jump: Inst, mut next: Label) {
        let func = self.func;
        let mut labels = Vec::new();
        for edge in func.successors(func.block_of(jump)) {
            let label = self.plain_branch(edge).unwrap_or_else(|| {
                let own = (1 + 2 * func.block_count() + edge.index()) as Label;
                self.out.list.push(Token::Open(Opcode::Block, own));
                self.steps.extend([Step::Edge(edge, next), Step::End(Opcode::Block, own)]);
                next = own;
                own
            });
            self.is_used[label as usize] = true;
            labels.push(label);
        }
        self.out.inputs(jump);
        let entries = func.jump_table(jump).expect("it has a table").iter();
        self.out.list.push(Token::Table(self.out.tables.len() as u32));
        self.out.tables.push(entries.map(|&entry| labels[entry as usize]).collect());
    }
}
