//! Loop strength reduction keeps the meaning of random loops, for several sets of addressing modes.
//!
//! `DEFUSE_SEEDS=100..200` picks the programs, for a longer campaign or to repeat a failure.

mod support;

use std::fmt::Write;

use defuse_codegen::LOOP_STRENGTH_REDUCE;
use defuse_interp::{Datum, Interpreter};
use defuse_mir::text::{parse_program, print_program};
use defuse_mir::{DataLayout, Function, Inst, Machine, Program, Result, Type};
use defuse_target::{AddressMode, AddressingHooks, Context, Legality, LoopCosts, Options, Triple, Workspace};
use fastrand::Rng;

/// How far from the middle of the variable an access may lie.
const REACH: u64 = 4000;
/// The most iterations of a loop, and the largest small argument.
const SMALL: u64 = 5;

struct Modes {
    costs: LoopCosts,
    has_mode: fn(AddressMode) -> bool,
}

impl AddressingHooks for Modes {
    fn loop_costs(&self) -> Option<LoopCosts> {
        Some(self.costs)
    }

    fn has_mode(&self, _: &Function, _: Inst, mode: AddressMode) -> bool {
        (self.has_mode)(mode)
    }
}

/// A value or a constant, and a bound on its magnitude.
type Number = (String, u64);

struct Generator {
    rng: Rng,
    ty: Type,
    text: String,
    names: u32,
    /// The numbers that dominate the place being written.
    scope: Vec<Number>,
}

impl Generator {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, line: &str) {
        writeln!(self.text, "{line}").unwrap();
    }

    fn define(&mut self, ty: Type, operation: &str) -> String {
        let value = self.name("v");
        self.line(&format!("{value}: {ty} = {operation}"));
        value
    }

    fn constant(&self, number: i64) -> Number {
        (format!("{} {number}", self.ty), number.unsigned_abs())
    }

    /// A number of at most `bound`, by preference a recent one.
    fn pick(&mut self, bound: u64) -> Number {
        let recent = self.scope.iter().rev().filter(|number| number.1 <= bound);
        let skipped = self.rng.usize(..4) * self.rng.usize(..3);
        recent.cycle().nth(skipped).expect("an argument is small").clone()
    }

    fn step(&mut self) -> Number {
        let (sign, top) = (1i64 << (self.ty.bits() - 1), 1 << (self.ty.bits() - 2));
        match self.rng.choice([1, 1, 1, -1, -1, 2, 4, -4, 3, 12, top, sign, 0, 0]).unwrap() {
            0 => self.pick(SMALL),
            number => self.constant(self.ty.sign_extend(number as u64)),
        }
    }

    fn observe(&mut self, value: &str) {
        let old = self.define(self.ty, "load @hash");
        let mixed = self.define(self.ty, &format!("mul {old}, 31"));
        let new = self.define(self.ty, &format!("add {mixed}, {value}"));
        self.line(&format!("store @hash, {new}"));
    }

    fn arithmetic(&mut self) {
        let bound = if self.rng.bool() { REACH } else { u64::MAX };
        let ((a, first), (b, second)) = (self.pick(bound), self.pick(bound));
        let number = self.rng.i64(-12..13);
        let (operation, bound) = match self.rng.u8(..7) {
            0 => (format!("add {a}, {b}"), first.saturating_add(second)),
            1 => (format!("sub {a}, {b}"), first.saturating_add(second)),
            2 => (format!("mul {a}, {b}"), first.saturating_mul(second)),
            3 => (format!("mul {a}, {number}"), first.saturating_mul(12)),
            4 => (format!("shl {a}, {}", number & 3), first.saturating_mul(8)),
            5 => (format!("xor {a}, -1"), first.saturating_add(1)),
            _ => (format!("add {a}, {number}"), first.saturating_add(12)),
        };
        let value = self.define(self.ty, &operation);
        self.scope.push((value, bound));
    }

    fn access(&mut self) {
        let (index, _) = self.pick(REACH);
        let base = format!("@data+{}", REACH + 4 * self.rng.u64(..3));
        let address = self.define(self.ty, &format!("add based {base}, {index}"));
        if self.rng.bool() {
            let value = self.define(self.ty, &format!("zload {address} [i8]"));
            self.observe(&value);
        } else {
            let value = if self.rng.bool() { self.scope[0].0.clone() } else { self.pick(u64::MAX).0 };
            self.line(&format!("store {address}, {value} [i8]"));
        }
    }

    /// Branches to `taken` on some comparison, and goes on in a new block otherwise.
    fn branch(&mut self, taken: &str) {
        let cond = self.rng.choice(["eq", "eq", "eq", "ne", "slt", "ugt"]).unwrap();
        let (a, b, next) = (self.pick(u64::MAX).0, self.pick(u64::MAX).0, self.name("block"));
        let holds = self.define(Type::I1, &format!("icmp {cond} {a}, {b}"));
        self.line(&format!("branch {holds}, {taken} chance 0.125, {next} chance 0.875\n{next}:"));
    }

    fn statements(&mut self, depth: u32, exit: Option<&str>) {
        for _ in 0..self.rng.u8(1..7) {
            match (self.rng.u8(..14), exit) {
                (0..6, _) => self.arithmetic(),
                (6..10, _) => self.access(),
                (10, _) => {
                    let (value, _) = self.pick(u64::MAX);
                    self.observe(&value);
                }
                (11, Some(exit)) => {
                    let (value, _) = self.pick(u64::MAX);
                    self.branch(&format!("{exit}({value})"));
                }
                (12, _) if depth < 3 => {
                    let (join, visible) = (self.name("block"), self.scope.len());
                    self.branch(&join);
                    self.statements(depth + 1, exit);
                    self.line(&format!("jump {join}\n{join}:"));
                    self.scope.truncate(visible);
                }
                _ if depth < 3 => self.counted_loop(depth + 1),
                _ => {}
            }
        }
    }

    /// A loop whose first variable meets its limit, perhaps by wrapping round.
    fn counted_loop(&mut self, depth: u32) {
        let (ty, header, exit) = (self.ty, self.name("block"), self.name("block"));
        let variables: Vec<_> = (0..self.rng.u8(1..4))
            .map(|_| {
                let start = match self.rng.u8(..3) {
                    0 => self.constant(0),
                    1 => self.pick(REACH / 16),
                    _ => self.pick(u64::MAX),
                };
                (self.name("v"), start, self.step())
            })
            .collect();
        let span = self.define(ty, &format!("mul v0, {}", variables[0].2.0));
        let limit = self.define(ty, &format!("add {span}, {}", variables[0].1.0));
        let starts: Vec<_> = variables.iter().map(|variable| variable.1.0.clone()).collect();
        let params: Vec<_> = variables.iter().map(|variable| format!("{}: {ty}", variable.0)).collect();
        self.line(&format!("jump {header}({})\n{header}({}):", starts.join(", "), params.join(", ")));
        let bound = |start: &Number, step: &Number| start.1.saturating_add(step.1.saturating_mul(SMALL + 1));
        self.scope.extend(variables.iter().map(|(value, start, step)| (value.clone(), bound(start, step))));
        self.arithmetic();
        let visible = self.scope.len();
        self.statements(depth, Some(&exit));
        let mut nexts = Vec::new();
        for (value, start, step) in &variables {
            nexts.push(self.define(ty, &format!("add {value}, {}", step.0)));
            self.scope.push((nexts[nexts.len() - 1].clone(), bound(start, step)));
        }
        if self.rng.bool() {
            self.statements(depth, Some(&exit));
        }
        let tested = if self.rng.bool() { &nexts[0] } else { &variables[0].0 };
        let is_done = self.define(Type::I1, &format!("icmp eq {tested}, {limit}"));
        let left = if self.rng.bool() { "v0".to_owned() } else { self.pick(u64::MAX).0 };
        let (result, nexts) = (self.name("v"), nexts.join(", "));
        self.line(&format!(
            "branch {is_done}, {exit}({left}) chance 0.0625, {header}({nexts}) chance 0.9375"
        ));
        self.line(&format!("{exit}({result}: {ty}):"));
        self.scope.truncate(visible);
        self.observe(&result);
    }
}

/// A function of a trip count, another small number, and any number.
fn program(seed: u64, layout: DataLayout) -> Program {
    let ty = layout.pointer;
    let scope =
        [("v0", SMALL), ("v2", u64::MAX), ("v1", SMALL)].map(|(name, bound)| (name.to_owned(), bound));
    let text = format!(
        "defuse mir 1 dump\nvariable @data size {} = \"\"\nvariable @hash size 8 align 8 = \"\"\n\
         function @main({ty}, {ty}, {ty}) legal {{\nblock0(v0: {ty}, v1: {ty}, v2: {ty}):\n",
        2 * REACH + 16
    );
    let mut generator = Generator { rng: Rng::with_seed(seed), ty, text, names: 2, scope: scope.into() };
    generator.counted_loop(1);
    generator.statements(1, None);
    generator.line("return\n}");
    parse_program(generator.text.as_bytes(), layout, &mut |_| Ok(Machine::NONE))
        .unwrap_or_else(|error| panic!("{}\nseed {seed}: {error:?}", generator.text))
}

/// The variables after calls whose last argument lies at the edges of both ranges.
fn outcome(program: &Program) -> Result<Vec<Option<u8>>> {
    let (ty, symbol) =
        (program.module.layout.pointer, |name: &str| program.module.lookup(name.as_bytes()).unwrap());
    let mut interpreter = Interpreter::new(program)?;
    interpreter.limit_steps(1_000_000);
    for args in [[1, 0, 7], [SMALL, 3, ty.mask() - 1], [4, 1, ty.mask() / 2 - 1], [2, SMALL, 0]] {
        interpreter.call(symbol("main"), &args.map(|arg| Datum::new(ty, arg.into())))?;
    }
    Ok([interpreter.variable(symbol("data")), interpreter.variable(symbol("hash"))].concat())
}

fn check(bits: u32, costs: LoopCosts, has_mode: fn(AddressMode) -> bool) {
    let layout = DataLayout::new(bits, false);
    let modes =
        support::Stub { legality: Legality::new(&[layout.pointer]), modes: Modes { costs, has_mode } };
    let range = std::env::var("DEFUSE_SEEDS").unwrap_or_else(|_| "0..300".into());
    let (start, end) = range.split_once("..").expect("the seeds are a range");
    let (options, mut workspace) = (Options::new(Triple::unknown()), Workspace::counting());
    for seed in start.parse().unwrap()..end.parse().unwrap() {
        let mut program = program(seed, layout);
        let expected = outcome(&program).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        assert!(expected.iter().all(Option::is_some), "seed {seed} computes poison");
        let before = print_program(&program);
        let func = &mut program.functions[0];
        (LOOP_STRENGTH_REDUCE.run)(
            func,
            &mut Context::new(&program.module, &options, &modes, &mut workspace),
        )
        .unwrap();
        func.flush_replacements();
        let found = defuse_mir::verify(&program.module, func).and_then(|()| outcome(&program));
        assert!(
            found.as_ref().is_ok_and(|found| *found == expected),
            "before:\n{before}\nafter:\n{}\nseed {seed}: {:?}",
            print_program(&program),
            found.err()
        );
    }
    for what in ["addresses", "values", "multiplications", "variables-removed", "limits", "countdowns"] {
        assert!(workspace.counters().any(|(name, _)| name.ends_with(what)), "no loop exercises `{what}`");
    }
}

#[test]
fn rich_modes_and_few_registers() {
    let mut costs = LoopCosts::new(14, 8);
    (costs.adds_shifted, costs.multiplies_and_adds, costs.addition_tests_zero) = (true, true, true);
    check(32, costs, |mode| !matches!(mode, AddressMode::Indexed(4..) | AddressMode::Offset(..-255)));
}

#[test]
fn offsets_only_with_64_bits() {
    check(64, LoopCosts::new(30, 18), |mode| matches!(mode, AddressMode::Offset(0..)));
}
