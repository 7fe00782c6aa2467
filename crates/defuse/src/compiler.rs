//! From input to output: choosing the target, reading, compiling and writing.

use std::time::Duration;

use defuse_llvm::{Outline, TargetInfo};
use defuse_mir::{Attributes, DataLayout, Program, text, verify_module};
use defuse_target::{Pass, Target};

use crate::error::catch_panic;
use crate::job::{Backend, Clock, Job, Products};
use crate::observer::Bisection;
use crate::optimize::Optimizer;
use crate::plan::{self, ENCODE, Plan, READ, VERIFY, WRITE};
use crate::source::{Provenance, Source};
use crate::{Error, Report, Settings, triple};

/// Compiles modules for any of a list of targets.
#[non_exhaustive]
pub struct Compiler<'t> {
    pub(crate) targets: &'t [&'t dyn Target],
    /// What to compile for, and how.
    pub settings: Settings,
    /// What the settings asked to be told about the last compilation.
    pub report: Report,
}

impl<'t> Compiler<'t> {
    /// A compiler with the default settings. The first of `targets` that accepts a triple compiles for it.
    pub fn new(targets: &'t [&'t dyn Target]) -> Compiler<'t> {
        Compiler { targets, settings: Settings::default(), report: Report::default() }
    }

    /// Compiles `input`: MIR text if it starts with MIR's header, and LLVM IR, as text or bitcode, otherwise.
    ///
    /// # Errors
    /// The first in input order. Its origin, if it has one, is a byte offset into `input`. An error in
    /// bitcode has none, and names its function or variable.
    pub fn compile(&mut self, input: &[u8]) -> Result<Vec<u8>, Error> {
        self.run(|compiler| compiler.read(input)).map_err(|error| error.placed_in(input))
    }

    pub(crate) fn read<'a>(&self, input: &'a [u8]) -> Result<(Source<'a>, Backend<'t>), Error> {
        if text::is_mir(input) {
            let backend = self.backend(text::triple_of(input).as_deref())?;
            let mut machine = |attributes: &Attributes| Ok(backend.subtarget(attributes)?.machine());
            let program = text::parse_program(input, data_layout(&backend)?, &mut machine)?;
            return Ok((checked_source(program, &backend)?, backend));
        }
        let outline = Outline::scan(input)?;
        let backend = self.backend(outline.triple())?;
        let layout = backend.target.data_layout(&backend.options.triple);
        let mut info = TargetInfo::new(layout, backend.target.intrinsic_prefix());
        info.alike_address_spaces = backend.target.alike_address_spaces();
        let reader = outline.read(&info)?;
        Ok((Source::Llvm(reader), backend))
    }

    /// Compiles `program`, after checking it.
    ///
    /// # Errors
    /// The first in the order of its functions.
    pub fn compile_program(&mut self, program: Program) -> Result<Vec<u8>, Error> {
        self.run(|compiler| {
            let backend = compiler.backend(program.module.triple.as_deref())?;
            Ok((checked_source(program, &backend)?, backend))
        })
    }

    /// The passes of the target that the settings name, or of every target if they name none.
    ///
    /// # Errors
    /// If no target accepts the triple.
    pub fn passes(&self) -> Result<Vec<Pass>, Error> {
        let passes = plan::all_passes(&self.named_targets()?, self.settings.level);
        Ok(if self.settings.optimize { plan::with_optimizer(passes) } else { passes })
    }

    /// The target that the settings name, or every target if they name none.
    pub(crate) fn named_targets(&self) -> Result<Vec<&'t dyn Target>, Error> {
        Ok(match self.settings.triple_for(None)? {
            Some(text) => vec![triple::select(self.targets, Some(&text))?.0],
            None => self.targets.to_vec(),
        })
    }

    fn backend(&self, own_triple: Option<&str>) -> Result<Backend<'t>, Error> {
        let (target, triple) =
            triple::select(self.targets, self.settings.triple_for(own_triple)?.as_deref())?;
        let name = target.name();
        if !target.writes(self.settings.file_type) {
            return Err(Error::Settings(format!("the target `{name}` cannot write this type of file")));
        }
        if let Some(abi) = self.settings.abi.as_deref().filter(|abi| !target.abis().contains(abi)) {
            return Err(Error::Settings(format!("the target `{name}` has no ABI `{}`", abi.escape_debug())));
        }
        let backend = Backend::new(target, self.settings.options(triple));
        // A mistake in the settings is one even if every function overrides them, or there is none.
        backend.subtarget(&Attributes::default()).map_err(|error| Error::Settings(error.to_string()))?;
        Ok(backend)
    }

    fn run<'a>(
        &mut self,
        read: impl FnOnce(&Self) -> Result<(Source<'a>, Backend<'t>), Error>,
    ) -> Result<Vec<u8>, Error> {
        let (mut clock, mut report) = (Clock::new(&self.settings), Report::default());
        let output = catch_panic(|| {
            let (source, backend) = clock.time(READ, || read(self))?;
            self.generate(source, &backend, &mut clock, &mut report)
        });
        for (step, time) in clock.report.times {
            report.add_time(step, time);
        }
        report.times.retain(|row| !row.1.is_zero());
        self.report = report;
        output.unwrap_or_else(|cause| Err(Error::Internal { step: clock.step, function: None, cause }))
    }

    fn generate(
        &self,
        source: Source<'_>,
        backend: &Backend<'_>,
        clock: &mut Clock,
        report: &mut Report,
    ) -> Result<Vec<u8>, Error> {
        let settings = &self.settings;
        let plan = Plan::new(backend.target, settings)?;
        let module = source.module();
        if !module.assembly.trim().is_empty() && !backend.target.assembles_modules() && !settings.writes_mir()
        {
            let message = "`module asm` is not supported on this target";
            return Err(defuse_mir::Error::at(module.assembly_origin, message).into());
        }
        // This fixes the order of the rows, whichever thread comes first.
        for step in [READ].into_iter().chain(plan.names()).chain([ENCODE, WRITE, VERIFY]) {
            report.add_time(step, Duration::ZERO);
        }
        let (source, products) = self.transform(source, backend, &plan, report)?;
        clock.time(WRITE, || {
            let module = source.into_module();
            if !settings.writes_mir() {
                return Ok(backend.target.write(&module, &backend.options, products.code)?);
            }
            let mut program = Program::new(module);
            program.module.triple = settings.triple_for(program.module.triple.as_deref())?;
            program.functions = products.functions;
            Ok(text::print_program(&program).into_bytes())
        })
    }

    /// Takes the functions of `source` through `plan`. The source that comes back has the module.
    pub(crate) fn transform<'a>(
        &self,
        mut source: Source<'a>,
        backend: &Backend<'_>,
        plan: &Plan,
        report: &mut Report,
    ) -> Result<(Source<'a>, Products), Error> {
        let (settings, bisection) = (&self.settings, &Bisection::default());
        let run = |source: &mut Source<'a>, plan: &Plan, report: &mut Report| {
            let functions = source.functions();
            Job { source, backend, plan, settings, bisection }.run(&functions, report)
        };
        if !plan.stage.is_empty() {
            let functions = run(&mut source, &Plan::reading(), report)?.functions;
            let mut program = Program::new(source.into_module());
            program.functions = functions;
            if let Some(kept) = plan.kept.as_ref().and_then(|name| program.module.lookup(name.as_bytes())) {
                program.module.symbol_mut(kept).is_used = true;
            }
            let program =
                Optimizer { backend, passes: &plan.stage, settings, bisection }.run(program, report)?;
            source = Source::from_program(program, Provenance::Optimizer);
        }
        let products = run(&mut source, plan, report)?;
        Ok((source, products))
    }
}

fn data_layout(backend: &Backend<'_>) -> defuse_mir::Result<DataLayout> {
    defuse_llvm::data_layout(backend.target.data_layout(&backend.options.triple))
}

/// `program` as a source, if its module is valid and suits the target.
fn checked_source<'a>(program: Program, backend: &Backend<'_>) -> defuse_mir::Result<Source<'a>> {
    let [own, machine] = [program.module.layout, data_layout(backend)?];
    if own != machine {
        let [own, machine] = [own, machine]
            .map(|layout| format!("{} {}", layout.pointer, if layout.big_endian { "big" } else { "little" }));
        return Err(defuse_mir::Error::new(format!(
            "the module's layout `{own}` does not fit the target's, `{machine}`"
        )));
    }
    verify_module(&program).map(|()| Source::from_program(program, Provenance::FrontEnd))
}
