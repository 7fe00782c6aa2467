//! Loop strength reduction: gives each loop the induction variables that serve it most cheaply.
//!
//! Needs and keeps: legal MIR. Gives every loop a preheader.
//! Method: loops innermost first. The survey finds the values that are affine in the number of the
//! iteration, and their uses: addresses, tests for equality, and the rest. The plan picks variables
//! by the target's addressing modes: the loop's own, pointers, and counters that run down to zero.
//! Every rewritten value is the same number as before in wrapping arithmetic, so nothing rests on a
//! promise that the program does not overflow. Comparisons of order keep their operands for that reason.

mod linear;
mod plan;
mod survey;

use defuse_mir::analysis::Location;
use defuse_mir::{Function, MemObject, Op, Result, Value};
use defuse_target::{Context, Pass};
use smallvec::SmallVec;

use crate::preheader::{make_preheaders, ways_in};
use linear::{Linear, add_multiple};
use plan::{Candidate, Formula, Plan};
use survey::{Site, Survey, Use, Want};

/// Loop strength reduction.
pub const LOOP_STRENGTH_REDUCE: Pass =
    Pass::optional("loop-strength-reduce", "gives loops the variables that suit the addressing modes", run);

fn run(func: &mut Function, context: &mut Context<'_>) -> Result<()> {
    let hooks = context.subtarget.addressing();
    let Some(costs) = hooks.loop_costs() else { return Ok(()) };
    if context.analyses.loops(func).iter().len() == 0 {
        return Ok(());
    }
    make_preheaders(func, context);
    let (loops, dominators) = (&*context.analyses.loops(func), &*context.analyses.dominators(func));
    let (frequencies, ty) = (&*context.analyses.frequencies(func), context.module.layout.pointer);
    context.with_scratch(|survey: &mut Survey, context| {
        survey.clear();
        for current in loops.iter() {
            let Some((entry, back)) = ways_in(func, loops, current) else { continue };
            let site = Site { loops, dominators, frequencies, hooks, costs, ty, current, entry, back };
            if let Some(plan) = survey.run(func, &site).and_then(|()| plan::choose(func, &site, survey)) {
                Rewriter { func, site: &site, invariants: Vec::new() }.apply(survey, &plan, context);
            }
        }
    });
    Ok(())
}

struct Rewriter<'a> {
    func: &'a mut Function,
    site: &'a Site<'a>,
    /// The sums that the preheader computes so far.
    invariants: Vec<(Linear, Value)>,
}

impl Rewriter<'_> {
    fn apply(&mut self, survey: &Survey, plan: &Plan, context: &mut Context<'_>) {
        context.count("loop-strength-reduce.loops");
        // Every step is in place before any use, so that a use at the same place comes after it.
        let mut variables: SmallVec<[_; 8]> = smallvec::smallvec![None; plan.candidates.len()];
        for formula in plan.formulas.iter().flatten() {
            variables[formula.candidate]
                .get_or_insert_with(|| self.add_variable(&plan.candidates[formula.candidate]));
        }
        // Addresses are traced to their objects while all the old arithmetic still stands.
        let rewritten = || {
            survey
                .uses
                .iter()
                .zip(&plan.formulas)
                .filter_map(|(each, formula)| Some((each, formula.as_ref()?)))
        };
        rewritten()
            .filter(|(each, _)| each.want == Want::Address)
            .for_each(|(each, _)| self.note_object(each));
        for (each, formula) in rewritten() {
            let variable =
                variables[formula.candidate].expect("the plan uses it")[usize::from(formula.is_stepped)];
            context.count(self.serve(survey, each, formula, variable));
        }

        let header = self.site.header();
        let mut keep: SmallVec<[bool; 16]> = smallvec::smallvec![true; self.func.params(header).len()];
        for (_, node) in survey.nodes.iter().enumerate().filter(|(number, _)| plan.kept >> number & 1 == 0) {
            if let Some((index, _)) = node.variable {
                keep[index] = false;
                context.count("loop-strength-reduce.variables-removed");
            } else {
                if self.func.op(node.place.inst) == Op::Mul {
                    context.count("loop-strength-reduce.multiplications");
                }
                self.func.remove(node.place.inst);
            }
        }
        self.func.retain_params(header, &keep);
    }

    /// The value of `sum`, computed in the preheader.
    fn invariant(&mut self, sum: &Linear) -> Value {
        if let Some(known) = self.invariants.iter().find(|known| known.0 == *sum) {
            return known.1;
        }
        let jump = self.func.terminator(self.func.edge_source(self.site.entry));
        let value = sum.emit(&mut self.func.before(jump));
        self.invariants.push((sum.clone(), value));
        value
    }

    /// Adds `candidate` to the loop, and gives its values before and after its step.
    fn add_variable(&mut self, candidate: &Candidate) -> [Value; 2] {
        let (start, step) = (self.invariant(&candidate.affine.start), self.invariant(&candidate.affine.step));
        let param = self.func.add_param(self.site.header(), self.site.ty);
        let next = self.func.before(candidate.place.inst).binary(Op::Add, param, step);
        self.func.push_edge_arg(self.site.entry, start);
        self.func.push_edge_arg(self.site.back, next);
        [param, next]
    }

    /// Records which object the access of `each` lies in, which its new address will not show.
    fn note_object(&mut self, each: &Use) {
        let location = Location::of(self.func, each.place.inst);
        if let Some(found) = location.filter(|found| found.mem.object != MemObject::Unknown) {
            self.func.set_mem_info(each.place.inst, found.mem);
        }
    }

    /// Makes `each` read `formula` of `variable`, and names the counter for that.
    fn serve(&mut self, survey: &Survey, each: &Use, formula: &Formula, variable: Value) -> &'static str {
        let (inst, Formula { scale, base, offset, .. }) = (each.place.inst, formula);
        if each.want == Want::Test {
            let limit = self.invariant(base);
            self.func.set_arg(inst, 0, variable);
            self.func.set_arg(inst, 1, limit);
            return if base.is_zero() {
                "loop-strength-reduce.countdowns"
            } else {
                "loop-strength-reduce.limits"
            };
        }
        let (base, offset) = match base.as_number() {
            Some(number) if *scale > 0 => (None, number + offset),
            _ => (Some(self.invariant(base)), *offset),
        };
        let mut builder = self.func.before(inst);
        let sum = add_multiple(&mut builder, base, *scale, variable);
        let value = if offset == 0 { sum } else { builder.binary_imm(Op::Add, sum, offset) };
        if let Want::Value(node) = each.want {
            self.func.replace_value(survey.nodes[node].value, value);
            "loop-strength-reduce.values"
        } else {
            self.func.set_arg(inst, 0, value);
            "loop-strength-reduce.addresses"
        }
    }
}
