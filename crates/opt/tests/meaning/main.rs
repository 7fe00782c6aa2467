//! Each pass keeps the meaning of random programs, in the pipeline's order and in random ones.
//!
//! `DEFUSE_SEEDS=100..200` picks the programs, for a longer campaign or to repeat a failure.

mod generate;
mod records;

use defuse_interp::{Datum, Interpreter};
use defuse_mir::text::print_program;
use defuse_mir::{Constant, Function, Machine, MemInfo, Op, Program, Result, Type};
use defuse_opt::alias::{Aliases, Place};
use defuse_opt::memory_ssa::{AccessKind, MemorySsa};
use defuse_opt::{PIPELINE, SROA, Stage};
use defuse_target::{Code, Context, Legality, Options, Pass, Registers, Subtarget, Triple, Workspace};

struct Plain(Legality);

impl Subtarget for Plain {
    fn machine(&self) -> &'static Machine {
        Machine::NONE
    }

    fn legality(&self) -> &Legality {
        &self.0
    }

    fn registers(&self, _: &Function) -> Registers {
        Registers::default()
    }

    fn disjoint_address_spaces(&self) -> &'static [(u8, u8)] {
        &[(1, 3)]
    }

    fn encode(&self, _: &mut Function, _: &mut Context<'_>) -> Result<Code> {
        unreachable!("these tests stop before selection")
    }
}

fn seeds(usual: std::ops::Range<u64>) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("DEFUSE_SEEDS") else { return usual };
    let (start, end) = range.split_once("..").expect("the seeds are a range");
    start.parse().unwrap()..end.parse().unwrap()
}

type Outcome = Vec<(Vec<Datum>, Vec<Option<u8>>)>;

/// The results of `main` for a few arguments, and the variable after each.
fn outcome(program: &Program) -> Result<Outcome> {
    let symbol = |name: &str| program.module.lookup(name.as_bytes()).unwrap();
    let mut interpreter = Interpreter::new(program)?;
    interpreter.limit_steps(10_000_000);
    let mut call = |argument| {
        let results = interpreter.call(symbol("main"), &[Datum::new(Type::I32, argument)])?;
        Ok((results, interpreter.variable(symbol("data")).to_vec()))
    };
    [0, 1, 0xffff_fff2].into_iter().map(&mut call).collect()
}

fn after(pass: &Pass, program: Program, workspace: &mut Workspace) -> Program {
    let (options, subtarget) = (Options::new(Triple::unknown()), Plain(Legality::new(&[Type::I32])));
    let mut stage = Stage::new(program);
    while let Some(mut wave) = stage.next_wave() {
        for func in &mut wave {
            stage
                .run(pass, func, &mut Context::new(stage.module(), &options, &subtarget, workspace))
                .unwrap();
        }
        stage.finish_wave(wave);
    }
    stage.finish(&[*pass]).0
}

#[test]
fn every_pass_keeps_the_meaning() {
    let mut workspace = Workspace::counting();
    for seed in seeds(0..80) {
        let mut program = generate::program(seed);
        let expected = outcome(&program).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        let mut passes = PIPELINE.to_vec();
        if seed % 2 == 1 {
            fastrand::Rng::with_seed(seed).shuffle(&mut passes);
        }
        for pass in passes {
            let before = program.functions.clone();
            program = after(&pass, program, &mut workspace);
            let verified =
                program.functions.iter().try_for_each(|func| defuse_mir::verify(&program.module, func));
            let problem = match verified.and_then(|()| outcome(&program)) {
                Ok(found) if found == expected => continue,
                Ok(_) => "the outcome has changed".into(),
                Err(error) => error.to_string(),
            };
            let text = print_program(&program);
            program.functions = before;
            panic!(
                "before:\n{}\nafter:\n{text}\nseed {seed}, after `{}`: {problem}",
                print_program(&program),
                pass.name
            );
        }
    }
    let transforms = "constant-propagation.branches dce.instructions dce.parameters dse.dead dse.merged dse.redundant \
        dse.shortened early-cse.conditions early-cse.expressions early-cse.loads early-cse.stores inline.calls \
        inline.described-calls jump-threading.edges licm.hoisted licm.promoted loop-rotate.loops loop-unroll.loops \
        newgvn.phi-of-ops newgvn.values simplify-cfg.selects sroa.promoted sroa.split-copies";
    let idle: Vec<_> =
        transforms.split(' ').filter(|&name| workspace.counters().all(|fired| fired.0 != name)).collect();
    assert!(idle.is_empty(), "no program exercises {idle:?}");
}

/// Follows every path back from each load of a constant address, and then edits the form.
#[test]
fn no_write_lies_between_a_load_and_its_clobber() {
    let (options, subtarget) = (Options::new(Triple::unknown()), Plain(Legality::new(&[Type::I32])));
    let (mut workspace, mut skipped) = (Workspace::default(), 0);
    for seed in seeds(0..30) {
        let mut program = after(&SROA, generate::program(seed), &mut workspace);
        for func in &mut program.functions {
            let cx = &mut Context::new(&program.module, &options, &subtarget, &mut workspace);
            let mut memory = MemorySsa::new(func, cx);
            let is_fixed =
                |&inst: &_| func.op(inst) == Op::Load && func.as_constant(func.arg(inst, 0)).is_some();
            let loads: Vec<_> = func.all_insts().filter(is_fixed).collect();
            for &load in &loads {
                let (place, clobber) = (Place::of(func, load).unwrap(), memory.clobber(func, load));
                skipped += usize::from(clobber != memory.previous(memory.access(load).unwrap()));
                let (mut pending, mut seen) = (vec![load], Vec::new());
                while let Some(inst) = pending.pop() {
                    if seen.contains(&inst) || memory.kind(clobber) == AccessKind::Def(inst) && inst != load {
                        continue;
                    }
                    seen.push(inst);
                    assert!(!memory.aliases().may_write(func, inst, &place), "seed {seed}: {inst} is passed");
                    let block = func.block_of(inst);
                    match func.prev_inst(inst) {
                        Some(previous) => pending.push(previous),
                        None if memory.kind(clobber) == AccessKind::Phi(block) => {}
                        None if block == func.entry() => assert_eq!(clobber, MemorySsa::ENTRY),
                        None => pending.extend(
                            func.predecessors(block).map(|edge| func.terminator(func.edge_source(edge))),
                        ),
                    }
                }
            }
            if let Some(store) = func.all_insts().filter(|&inst| func.op(inst) == Op::Store).last() {
                let (address, mem) = (func.arg(store, 0), *func.mem_info(store).unwrap());
                let value = func.after(store).load(address, mem);
                assert!(memory.verify(func).is_err(), "the verifier misses a new load");
                memory.insert(func, cx, func.def_inst(value).unwrap());
                memory.remove(store);
                func.remove(store);
                memory.verify(func).unwrap();
            }
        }
    }
    assert!(skipped > 0, "the walker never passes a write");
}

/// Adds stores at random places, and compares the updated form with one that is built afresh.
#[test]
fn an_updated_form_is_a_rebuilt_one() {
    let (options, subtarget) = (Options::new(Triple::unknown()), Plain(Legality::new(&[Type::I32])));
    let (mut workspace, mut new_phis) = (Workspace::default(), 0);
    for seed in seeds(0..30) {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut program = after(&SROA, generate::program(seed), &mut workspace);
        let data = program.module.lookup(b"data").unwrap();
        for func in &mut program.functions {
            let cx = &mut Context::new(&program.module, &options, &subtarget, &mut workspace);
            // With few writes left, new ones need new phis.
            for store in func.all_insts().filter(|&inst| func.op(inst) == Op::Store).collect::<Vec<_>>() {
                if rng.u8(..4) != 0 {
                    func.remove(store);
                }
            }
            let mut memory = MemorySsa::new(func, cx);
            for _ in 0..12 {
                let insts: Vec<_> = func.all_insts().collect();
                let is_phi = |memory: &MemorySsa<'_>, block| {
                    memory.kind(memory.state_at_start(block)) == AccessKind::Phi(block)
                };
                let phis = func.blocks().filter(|&block| is_phi(&memory, block)).count();
                let address = func.constant(Type::I32, Constant::Symbol(data, 4 * rng.i64(0..8)));
                let store = func.before(insts[rng.usize(..insts.len())]).store(
                    address,
                    address,
                    MemInfo::new(Type::I32, 4),
                );
                memory.insert(func, cx, store);
                memory.verify(func).unwrap();
                new_phis += func.blocks().filter(|&block| is_phi(&memory, block)).count() - phis;
                let mut fresh = MemorySsa::new(func, cx);
                for inst in func.all_insts() {
                    let [updated, rebuilt] = [&mut memory, &mut fresh].map(|form| {
                        let before = form.previous(form.access(inst)?);
                        let (clobber, own) = (form.clobber(func, inst), form.access(store)?);
                        Some((form.kind(before), form.kind(clobber), form.dominates(own, before)))
                    });
                    assert_eq!(updated, rebuilt, "seed {seed}: {inst}");
                }
            }
        }
    }
    assert!(new_phis > 0, "no write needs a phi");
}

#[test]
fn only_disjoint_address_spaces_separate_places() {
    let (options, subtarget) = (Options::new(Triple::unknown()), Plain(Legality::new(&[Type::I32])));
    let mut program = generate::program(0);
    let (func, mut workspace) = (&mut program.functions[0], Workspace::default());
    let (&[a, b], end) = (func.params(func.entry()), func.terminator(func.entry())) else { unreachable!() };
    let [generic, first, second] = [(a, 0), (a, 1), (b, 3)].map(|(address, space)| {
        let mut mem = MemInfo::new(Type::I32, 4);
        mem.space = space;
        let store = func.before(end).store(address, address, mem);
        Place::of(func, store).unwrap()
    });
    let aliases =
        Aliases::for_target(func, &Context::new(&program.module, &options, &subtarget, &mut workspace));
    assert!(!aliases.may_alias(&first, &second) && !aliases.may_alias(&second, &first));
    assert!(aliases.may_alias(&generic, &second) && aliases.may_alias(&Place::new(func, a, None), &second));
    assert!(Aliases::new(func, &program.module).may_alias(&first, &second));
}
