//! Taking every function of one module through its pipeline, on one thread or several.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use defuse_llvm::Scratch;
use defuse_mir::{Function, Phase, Signature, Symbol, verify};
use defuse_target::{Code, Context, Workspace};

use crate::backend::Backend;
use crate::error::catch_panic;
use crate::observer::{Observer, Watch};
use crate::plan::{ENCODE, Plan, READ, VERIFY};
use crate::source::Source;
use crate::{Error, Report, Settings};

/// The fewest instructions for which one more thread is worth starting.
const INSTRUCTIONS_PER_THREAD: usize = 500;
/// As much as a main thread usually has.
const STACK_BYTES: usize = 8 << 20;

/// What the pipeline has made of the functions, in input order: code, or else MIR.
#[derive(Default)]
pub(crate) struct Products {
    pub(crate) code: Vec<Code>,
    pub(crate) functions: Vec<Function>,
}

enum Product {
    Code(Code),
    Mir(Box<Function>),
}

struct Outcome {
    index: usize,
    dumps: String,
    remarks: String,
    product: Result<Product, Error>,
}

/// What the threads share.
pub(crate) struct Job<'j, 'a> {
    pub(crate) source: &'j Source<'a>,
    pub(crate) backend: &'j Backend<'j>,
    pub(crate) plan: &'j Plan,
    pub(crate) settings: &'j Settings,
    pub(crate) watch: &'j Watch,
}

impl Job<'_, '_> {
    /// Compiles `functions`, which are those of the source with their sizes.
    pub(crate) fn run(&self, functions: &[(Symbol, usize)], report: &mut Report) -> Result<Products, Error> {
        let size: usize = functions.iter().map(|function| function.1).sum();
        let pool = thread_pool(self.settings, functions.len(), size)?;
        let mut order: Vec<usize> = (0..functions.len()).collect();
        if pool.is_some() {
            order.sort_by_key(|&index| Reverse(functions[index].1));
        }
        let (next, first_failure) = (AtomicUsize::new(0), AtomicUsize::new(usize::MAX));
        let work = || {
            let (mut worker, mut func) = (Worker::new(self), None);
            let mut outcomes = Vec::new();
            while let Some(&index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
                // Only the first error in input order is reported, so functions after one do not matter.
                if index < first_failure.load(Ordering::Relaxed) {
                    let outcome = worker.outcome(index, functions[index].0, &mut func);
                    if outcome.product.is_err() {
                        first_failure.fetch_min(index, Ordering::Relaxed);
                    }
                    outcomes.push(outcome);
                }
            }
            let counters: Vec<_> = worker.workspace.counters().collect();
            if !self.settings.count {
                self.backend.keep_workspace(worker.workspace);
            }
            (outcomes, worker.clock.report, counters)
        };
        let shares = pool.map_or_else(|| vec![work()], |pool| pool.broadcast(|_| work()));

        let mut outcomes = Vec::with_capacity(functions.len());
        for (share, timed, counters) in shares {
            outcomes.extend(share);
            for (step, time) in timed.times {
                report.add_time(step, time);
            }
            for (name, count) in counters {
                *report.counters.entry(name).or_default() += count;
            }
        }
        outcomes.sort_unstable_by_key(|outcome| outcome.index);
        let mut products = Products::default();
        for outcome in outcomes {
            report.dumps += &outcome.dumps;
            report.remarks += &outcome.remarks;
            match outcome.product? {
                Product::Code(code) => products.code.push(code),
                Product::Mir(func) => products.functions.push(*func),
            }
        }
        Ok(products)
    }
}

/// The threads for `functions` functions of `size` instructions in all, unless one will do.
pub(crate) fn thread_pool(
    settings: &Settings,
    functions: usize,
    size: usize,
) -> Result<Option<rayon::ThreadPool>, Error> {
    let threads = settings.threads.map_or(1, usize::from).min(functions).min(size / INSTRUCTIONS_PER_THREAD);
    let start = || rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pool = (threads > 1 && settings.bisect_limit.is_none()).then(start).transpose();
    pool.map_err(|error| Error::Settings(format!("cannot start {threads} threads: {error}")))
}

/// Knows which step a thread is in, and times the steps if asked to.
pub(crate) struct Clock {
    pub(crate) step: &'static str,
    is_on: bool,
    pub(crate) report: Report,
}

impl Clock {
    pub(crate) fn new(settings: &Settings) -> Clock {
        Clock { step: READ, is_on: settings.time, report: Report::default() }
    }

    pub(crate) fn time<T>(&mut self, step: &'static str, work: impl FnOnce() -> T) -> T {
        self.step = step;
        let start = self.is_on.then(Instant::now);
        let result = work();
        if let Some(start) = start {
            self.report.add_time(step, start.elapsed());
        }
        result
    }
}

/// What one thread keeps from function to function.
struct Worker<'j, 'a> {
    job: &'j Job<'j, 'a>,
    scratch: Scratch<'a>,
    workspace: Workspace,
    clock: Clock,
}

impl<'j, 'a> Worker<'j, 'a> {
    fn new(job: &'j Job<'j, 'a>) -> Worker<'j, 'a> {
        let workspace = if job.settings.count { Workspace::counting() } else { job.backend.take_workspace() };
        Worker { job, scratch: Scratch::default(), workspace, clock: Clock::new(job.settings) }
    }

    /// Compiles the function at `index` in the memory of `reused`.
    fn outcome(&mut self, index: usize, symbol: Symbol, reused: &mut Option<Function>) -> Outcome {
        let data = self.job.source.module().symbol(symbol);
        let mut func = reused.take().unwrap_or_else(|| Function::new(symbol, Signature::default()));
        let mut dumps = String::new();
        let compiled = catch_panic(|| self.compile(index, &mut func, &mut dumps)).unwrap_or_else(|cause| {
            Err(Error::Internal {
                step: self.clock.step,
                function: Some(data.display_name().to_string()),
                cause,
            })
        });
        let product = match compiled {
            Ok(Some(code)) => {
                *reused = Some(func);
                Ok(Product::Code(code))
            }
            Ok(None) => Ok(Product::Mir(Box::new(func))),
            Err(Error::Input(error)) => {
                Err(self.job.source.module().with_source_place(error.or_at(data.origin)).into())
            }
            Err(error) => Err(error),
        };
        Outcome { index, dumps, remarks: self.workspace.take_remarks(), product }
    }

    /// Loads a function into `func` and runs its passes. Returns its code, unless the output is MIR.
    fn compile(
        &mut self,
        index: usize,
        func: &mut Function,
        dumps: &mut String,
    ) -> Result<Option<Code>, Error> {
        let Job { source, backend, plan, settings, watch } = *self.job;
        let (module, clock) = (source.module(), &mut self.clock);
        clock.time(READ, || source.load(index, func, &mut self.scratch))?;
        settings.frame_pointer.apply(&mut func.attributes);
        if source.is_unchecked() {
            clock.time(VERIFY, || verify(module, func))?;
            if func.phase != Phase::Generic
                && settings.run_passes.is_empty()
                && settings.stop_after.as_deref() != Some(READ)
            {
                let message =
                    format!("this function is already {}: name the passes to run on it", func.phase.name());
                return Err(defuse_mir::Error::new(message).into());
            }
        }
        let mut observer = Observer::new(settings, watch, module, func, clock, dumps);
        if !source.is_optimized() {
            observer.after(READ, func)?;
        }
        let subtarget = backend.subtarget(&func.attributes)?;
        let mut context = Context::new(module, &backend.options, &*subtarget, &mut self.workspace);
        for pass in plan.passes_for(func) {
            observer.run(pass, func, &mut context, pass.run)?;
        }
        if plan.writes_mir {
            return Ok(None);
        }
        Ok(Some(clock.time(ENCODE, || subtarget.encode(func, &mut context))?))
    }
}
