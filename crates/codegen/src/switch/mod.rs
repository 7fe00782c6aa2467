//! Switch lowering: turns each switch into compares, jump tables and bit tests.
//!
//! Needs: generic MIR. Guarantees: no `switch`; each destination keeps its probability.
//! Method: the cases are sorted and grouped into clusters, over which a search tree is built that is
//! balanced by probability. A leaf tests its few clusters, likeliest first. No test checks a bound
//! that the tree has established, or guards against a default that is unreachable.

mod clusters;

use clusters::{CaseRange, Cluster, Limits, Method};
use defuse_mir::{
    Block, Builder, Function, Head, IndexMap, Inst, IntCond, Op, Origin, Position, Result, Type, Value,
};
use defuse_target::{Context, Pass};

/// Turns switches into compares, jump tables and bit tests.
pub const LOWER_SWITCHES: Pass =
    Pass::required("lower-switches", "turns switches into compares, tables and bit tests", run);

/// The most clusters that are tested one after another.
const LEAF_CLUSTERS: usize = 3;
/// What every case weighs at least, so that unlikely ones still get a balanced tree.
const LEAST_WEIGHT: f32 = 1e-6;

fn run(func: &mut Function, cx: &mut Context<'_>) -> Result<()> {
    let mut next = Some(func.entry());
    while let Some(block) = next {
        next = func.next_block(block);
        if func.op(func.terminator(block)) == Op::Switch {
            lower(func, cx, func.terminator(block));
        }
    }
    Ok(())
}

/// The largest unsigned number that the definition of `value` allows.
fn largest_value(func: &Function, value: Value) -> u64 {
    let all = func.ty(value).mask();
    let bound = func.def_inst(value).and_then(|inst| match func.op(inst) {
        Op::And => func.as_bits(func.arg(inst, 1)),
        Op::LShr => all.checked_shr(func.as_bits(func.arg(inst, 1))?.try_into().ok()?),
        Op::ZExt => Some(func.ty(func.arg(inst, 0)).mask()),
        _ => None,
    });
    bound.unwrap_or(all)
}

/// A block to go to, with its arguments.
type Destination = (Block, Vec<Value>);

/// A part of the search that is still to be emitted.
struct Search {
    block: Block,
    clusters: std::ops::Range<usize>,
    /// The values that can reach it.
    bounds: (i64, i64),
    /// The chance of reaching it with a value that is no case.
    default_weight: f32,
}

struct Lowering<'a> {
    func: &'a mut Function,
    origin: Origin,
    value: Value,
    pointer: Type,
    /// The distinct destinations, the default first.
    arms: Vec<Destination>,
    ranges: Vec<CaseRange>,
    has_default: bool,
    /// The block after which the next new one is laid out.
    latest: Block,
}

fn lower(func: &mut Function, cx: &mut Context<'_>, switch: Inst) {
    let (block, pointer, legal) = (func.block_of(switch), cx.module.layout.pointer, cx.subtarget.legality());
    let mut arms: IndexMap<Destination, ()> = IndexMap::default();
    let arm_of: Vec<u32> = func
        .successors(block)
        .map(|edge| arms.insert_full((func.edge_target(edge), func.edge_args(edge).to_vec()), ()).0 as u32)
        .collect();
    let arms: Vec<Destination> = arms.into_keys().collect();
    let has_default = func.first_inst(arms[0].0).is_none_or(|first| func.op(first) != Op::Unreachable);

    // A narrow value is extended once, for all the tests.
    let (narrow, original) = (func.ty(func.arg(switch, 0)), func.arg(switch, 0));
    let ty = legal.int_holding(narrow.bits()).unwrap_or(Type::I64);
    let value = func.before(switch).resize(original, ty, Op::ZExt);
    let (largest, signed_most) = (largest_value(func, original), (ty.mask() >> 1) as i64);
    let bounds = if largest > signed_most as u64 { (!signed_most, signed_most) } else { (0, largest as i64) };

    let mut sharers = vec![0u32; arm_of.len()];
    sharers[0] = 1;
    func.switch_cases(switch).iter().for_each(|case| sharers[case.successor as usize] += 1);
    let share = |index: usize| {
        (func.probability(func.successor(block, index)) / sharers[index] as f32).max(LEAST_WEIGHT)
    };
    let mut default_weight = share(0);
    let mut ranges = Vec::with_capacity(func.switch_cases(switch).len());
    for case in func.switch_cases(switch) {
        let (key, arm, weight) =
            (ty.sign_extend(case.value), arm_of[case.successor as usize], share(case.successor as usize));
        if arm == 0 {
            default_weight += weight;
        } else if case.value <= largest {
            ranges.push(CaseRange { low: key, high: key, arm, weight });
        }
    }
    ranges.sort_unstable_by_key(|range| range.low);
    ranges.dedup_by(|next, last| {
        let continues = next.arm == last.arm && next.low - 1 == last.high;
        if continues {
            (last.high, last.weight) = (next.high, last.weight + next.weight);
        }
        continues
    });

    let wants_small = func.attributes.optimize_size || func.attributes.minimize_size;
    let limits = Limits {
        min_table_ranges: if func.attributes.no_jump_tables {
            usize::MAX
        } else {
            legal.min_jump_table_cases.max(2) as usize
        },
        min_density: if wants_small { 40 } else { 10 },
        mask_bits: if legal.prefers_bit_tests { pointer.bits() } else { 0 },
    };
    let mut clusters = clusters::find(&ranges, &limits);
    for cluster in &clusters {
        cx.count(match cluster.method {
            Method::Compare => "lower-switches.compares",
            Method::Table => "lower-switches.tables",
            Method::BitTest => "lower-switches.bit-tests",
        });
    }
    let origin = func.origin(switch);
    func.remove(switch);
    func.clear_successors(block);
    let mut lowering = Lowering { func, origin, value, pointer, arms, ranges, has_default, latest: block };
    let default_weight = if has_default { default_weight } else { 0.0 };
    let mut pending = vec![Search { block, clusters: 0..clusters.len(), bounds, default_weight }];
    while let Some(search) = pending.pop() {
        if search.clusters.len() <= LEAF_CLUSTERS {
            lowering.leaf(&mut clusters[search.clusters.clone()], &search);
        } else {
            lowering.divide(&clusters[search.clusters.clone()], &search, &mut pending);
        }
    }
}

impl Lowering<'_> {
    fn builder(&mut self, block: Block) -> Builder<'_> {
        Builder::new(self.func, Position::End(block), self.origin)
    }

    fn new_block(&mut self) -> Block {
        self.latest = self.func.add_block_after(self.latest);
        self.latest
    }

    /// Ends `block` with a branch to two destinations, each with its weight.
    fn branch(
        &mut self,
        block: Block,
        condition: Value,
        taken: (&Destination, f32),
        other: (&Destination, f32),
    ) {
        self.builder(block).branch(condition, (taken.0.0, &taken.0.1), (other.0.0, &other.0.1));
        let weights = [taken.1, other.1].map(|weight| weight.max(LEAST_WEIGHT));
        for (edge, weight) in self.func.successors(block).zip(weights) {
            self.func.set_probability(edge, weight / (weights[0] + weights[1]));
        }
    }

    /// Splits a search in two of about equal weight.
    fn divide(&mut self, clusters: &[Cluster], search: &Search, pending: &mut Vec<Search>) {
        // Neither half gets less than a sixteenth of the clusters, which bounds the depth.
        let least = (clusters.len() / 16).max(1);
        let total: f32 = clusters.iter().map(|cluster| cluster.weight).sum();
        let (mut split, mut below) = (0, 0.0);
        while split < least
            || split < clusters.len() - least && below + clusters[split].weight / 2.0 < total / 2.0
        {
            below += clusters[split].weight;
            split += 1;
        }
        let (pivot, middle) = (clusters[split].low, search.clusters.start + split);
        let default_weight = search.default_weight / 2.0;
        let [low, high] = [
            (search.clusters.start..middle, (search.bounds.0, pivot - 1), &clusters[..split]),
            (middle..search.clusters.end, (pivot, search.bounds.1), &clusters[split..]),
        ]
        .map(|(range, bounds, half)| match half {
            [only]
                if only.method == Method::Compare
                    && (!self.has_default || (only.low, only.high) == bounds) =>
            {
                self.arms[self.ranges[only.ranges.start].arm as usize].clone()
            }
            _ => {
                let block = self.new_block();
                pending.push(Search { block, clusters: range, bounds, default_weight });
                (block, Vec::new())
            }
        });
        let value = self.value;
        let is_below = self.builder(search.block).icmp_imm(IntCond::Slt, value, pivot);
        self.branch(
            search.block,
            is_below,
            (&low, below + default_weight),
            (&high, total - below + default_weight),
        );
    }

    /// Tests `clusters` one after another.
    fn leaf(&mut self, clusters: &mut [Cluster], search: &Search) {
        let (mut block, mut bounds) = (search.block, search.bounds);
        if clusters.is_empty() {
            return self.jump(block, 0);
        }
        clusters.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let mut remaining =
            search.default_weight + clusters.iter().map(|cluster| cluster.weight).sum::<f32>();
        for (index, cluster) in clusters.iter().enumerate() {
            let is_last = index + 1 == clusters.len();
            let missed = if is_last { self.arms[0].clone() } else { (self.new_block(), Vec::new()) };
            // The holes of a cluster take their share of the values that are no case.
            let has_holes =
                self.ranges[cluster.ranges.clone()].windows(2).any(|pair| pair[0].high + 1 != pair[1].low);
            let holes = if has_holes { search.default_weight / (2 * clusters.len()) as f32 } else { 0.0 };
            remaining -= cluster.weight + holes;
            let reaching = if is_last && !self.has_default { (cluster.low, cluster.high) } else { bounds };
            self.test(block, cluster, reaching, (&missed, remaining), holes);
            block = missed.0;
            if !is_last && cluster.low == bounds.0 {
                bounds.0 = cluster.high + 1;
            } else if !is_last && cluster.high == bounds.1 {
                bounds.1 = cluster.low - 1;
            }
        }
    }

    fn jump(&mut self, block: Block, arm: u32) {
        let (target, args) = self.arms[arm as usize].clone();
        self.builder(block).jump(target, &args);
    }

    /// Ends `block`, which values within `bounds` reach, with the test of one cluster.
    fn test(
        &mut self,
        mut block: Block,
        cluster: &Cluster,
        bounds: (i64, i64),
        missed: (&Destination, f32),
        holes: f32,
    ) {
        let (value, pointer) = (self.value, self.pointer);
        let Cluster { method, mut low, high, .. } = *cluster;
        let is_certain = (low, high) == bounds;
        if method == Method::Compare {
            let arm = self.ranges[cluster.ranges.start].arm;
            if is_certain {
                return self.jump(block, arm);
            }
            let mut builder = self.builder(block);
            let is_inside = if low == high {
                builder.icmp_imm(IntCond::Eq, value, low)
            } else if low == bounds.0 {
                builder.icmp_imm(IntCond::Sle, value, high)
            } else if high == bounds.1 {
                builder.icmp_imm(IntCond::Sge, value, low)
            } else {
                let offset = builder.binary_imm(Op::Add, value, low.wrapping_neg());
                builder.icmp_imm(IntCond::Ule, offset, high.wrapping_sub(low))
            };
            return self.branch(block, is_inside, (&self.arms[arm as usize].clone(), cluster.weight), missed);
        }
        // Starting at zero saves a subtraction. The values below the cluster then count as holes,
        // which is right only if no other cluster can have them.
        let is_alone = *missed.0 == self.arms[0];
        let fits_from_zero = if method == Method::Table { low <= 2 } else { high < pointer.bits().into() };
        if low > 0 && fits_from_zero && is_alone {
            low = 0;
        }
        let offset =
            if low == 0 { value } else { self.builder(block).binary_imm(Op::Add, value, low.wrapping_neg()) };
        if !is_certain {
            let inside = (self.new_block(), Vec::new());
            let is_outside = self.builder(block).icmp_imm(IntCond::Ugt, offset, high.wrapping_sub(low));
            self.branch(block, is_outside, missed, (&inside, cluster.weight + holes));
            block = inside.0;
        }
        let index = self.builder(block).resize(offset, pointer, Op::ZExt);
        if method == Method::Table {
            self.table(block, cluster, (index, low), holes);
        } else {
            self.bit_tests(block, cluster, (index, low), holes);
        }
    }

    /// Ends `block` with a jump through a table. `index` is the value less `base`.
    fn table(&mut self, block: Block, cluster: &Cluster, (index, base): (Value, i64), holes: f32) {
        let mut weights: IndexMap<u32, f32> = IndexMap::default();
        let mut entries = Vec::new();
        for range in &self.ranges[cluster.ranges.clone()] {
            let entry = weights.entry(range.arm);
            let successor = entry.index() as u32;
            *entry.or_default() += range.weight;
            let start = range.low.abs_diff(base) as usize;
            if entries.len() < start {
                let filler = if self.has_default {
                    weights.insert_full(0, holes.max(LEAST_WEIGHT)).0 as u32
                } else {
                    successor
                };
                entries.resize(start, filler);
            }
            entries.resize(range.high.abs_diff(base) as usize + 1, successor);
        }
        let total: f32 = weights.values().sum();
        for (arm, weight) in weights {
            let (target, args) = &self.arms[arm as usize];
            let edge = self.func.add_successor(block, *target, args);
            self.func.set_probability(edge, weight / total);
        }
        let aux = self.func.add_jump_table(entries);
        self.builder(block).define(Head::new(Op::JumpTable).with_aux(aux), &[], &[index]);
    }

    /// Ends `block` with a test of one mask for each destination. `index` is the value less `base`.
    fn bit_tests(&mut self, mut block: Block, cluster: &Cluster, (index, base): (Value, i64), holes: f32) {
        let bits = |low: i64, high: i64| (u64::MAX >> (63 - (high - low))) << (low - base);
        let mut masks: IndexMap<u32, (u64, f32)> = IndexMap::default();
        for range in &self.ranges[cluster.ranges.clone()] {
            let (mask, weight) = masks.entry(range.arm).or_default();
            *mask |= bits(range.low, range.high);
            *weight += range.weight;
        }
        masks.sort_by(|_, a, _, b| b.1.total_cmp(&a.1));
        let covered = masks.values().fold(0, |covered, mask| covered | mask.0);
        let is_exhaustive = !self.has_default || covered == bits(base, cluster.high);
        let last_arm = if is_exhaustive { masks.pop().map_or(0, |last| last.0) } else { 0 };
        if masks.is_empty() {
            return self.jump(block, last_arm);
        }
        let one = self.func.int(self.pointer, 1);
        let bit = self.builder(block).binary(Op::Shl, one, index);
        let mut remaining = cluster.weight + holes;
        for (place, (&arm, &(mask, weight))) in masks.iter().enumerate() {
            let missed = if place + 1 == masks.len() {
                self.arms[last_arm as usize].clone()
            } else {
                (self.new_block(), Vec::new())
            };
            let mut builder = self.builder(block);
            let matches = if mask.is_power_of_two() {
                builder.icmp_imm(IntCond::Eq, index, mask.trailing_zeros().into())
            } else {
                let masked = builder.binary_imm(Op::And, bit, mask as i64);
                builder.icmp_imm(IntCond::Ne, masked, 0)
            };
            remaining -= weight;
            self.branch(block, matches, (&self.arms[arm as usize].clone(), weight), (&missed, remaining));
            block = missed.0;
        }
    }
}
