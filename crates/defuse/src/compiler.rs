//! From input to output: choosing the target, reading, compiling and writing.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use defuse_llvm::{Outline, TargetInfo};
use defuse_mir::{Attributes, Definition, Module, Program, SymbolData, SymbolKind, text, verify_module};
use defuse_target::{Pass, Target};

use crate::backend::Backend;
use crate::error::catch_panic;
use crate::job::{Clock, Job, Products};
use crate::observer::Watch;
use crate::optimize::Optimizer;
use crate::plan::{self, ENCODE, Plan, READ, VERIFY, WRITE};
use crate::source::{Provenance, Source};
use crate::suggest::suggestion;
use crate::{Error, Report, Settings, triple};

/// Compiles modules for any of a list of targets.
///
/// It keeps its tables and buffers for as long as the settings stay, so reuse it. Compilers share nothing.
pub struct Compiler<'t> {
    pub(crate) targets: &'t [&'t dyn Target],
    /// What to compile for, and how.
    pub settings: Settings,
    /// What the settings asked to be told about the last compilation.
    pub report: Report,
    last_backend: Mutex<Option<Arc<Backend<'t>>>>,
}

impl<'t> Compiler<'t> {
    /// A compiler with the default settings. The first of `targets` that accepts a triple compiles for it.
    pub fn new(targets: &'t [&'t dyn Target]) -> Compiler<'t> {
        Compiler {
            targets,
            settings: Settings::default(),
            report: Report::default(),
            last_backend: Mutex::default(),
        }
    }

    /// An empty module for the triple of the settings, for a front end to fill.
    ///
    /// # Errors
    /// If they have none, or no target accepts them.
    pub fn new_module(&self) -> Result<Module, Error> {
        let mut module = Module::new(self.backend(None)?.layout);
        module.triple = self.settings.triple_for(None)?;
        Ok(module)
    }

    /// Compiles `input`: MIR text if it starts with MIR's header, and LLVM IR, as text or bitcode, otherwise.
    ///
    /// # Errors
    /// The first in input order. Its origin, if it has one, is a byte offset into `input`. An error in
    /// bitcode has none, and names its function or variable.
    pub fn compile(&mut self, input: &[u8]) -> Result<Vec<u8>, Error> {
        self.run(|compiler| compiler.read(input)).map_err(|error| error.placed_in(input))
    }

    pub(crate) fn read<'a>(&self, input: &'a [u8]) -> Result<(Source<'a>, Arc<Backend<'t>>), Error> {
        if text::is_mir(input) {
            let backend = self.backend(text::triple_of(input).as_deref())?;
            let mut machine = |attributes: &Attributes| Ok(backend.subtarget(attributes)?.machine());
            let program = text::parse_program(input, backend.layout, &mut machine)?;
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
        let mut passes = plan::all_passes(&self.named_targets()?, self.settings.level);
        passes.extend(self.settings.added_passes.iter().map(|added| added.1));
        Ok(if self.settings.optimize { plan::with_optimizer(passes) } else { passes })
    }

    /// The target that the settings name, or every target if they name none.
    pub(crate) fn named_targets(&self) -> Result<Vec<&'t dyn Target>, Error> {
        Ok(match self.settings.triple_for(None)? {
            Some(text) => vec![triple::select(self.targets, Some(&text))?.0],
            None => self.targets.to_vec(),
        })
    }

    fn backend(&self, own_triple: Option<&str>) -> Result<Arc<Backend<'t>>, Error> {
        let (target, triple) =
            triple::select(self.targets, self.settings.triple_for(own_triple)?.as_deref())?;
        let options = self.settings.options(triple);
        let mut last = self.last_backend.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(backend) = last.as_ref().filter(|backend| backend.options == options) {
            return Ok(backend.clone());
        }
        let name = target.name();
        if !target.writes(self.settings.file_type) {
            return Err(Error::Settings(format!("the target `{name}` cannot write this type of file")));
        }
        if let Some(abi) = self.settings.abi.as_deref().filter(|abi| !target.abis().contains(abi)) {
            return Err(Error::Settings(format!("the target `{name}` has no ABI `{}`", abi.escape_debug())));
        }
        let backend = Backend::new(target, options)?;
        // A mistake in the settings is one even if every function overrides them, or there is none.
        backend.subtarget(&Attributes::default()).map_err(|error| Error::Settings(error.to_string()))?;
        Ok(last.insert(Arc::new(backend)).clone())
    }

    fn run<'a>(
        &mut self,
        read: impl FnOnce(&Self) -> Result<(Source<'a>, Arc<Backend<'t>>), Error>,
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
        if let Some(name) = &settings.explore {
            check_explored(module, name)?;
        }
        if settings.time {
            // This fixes the order of the rows, whichever thread comes first.
            let steps = [READ].into_iter().chain(plan.names()).chain([ENCODE, WRITE, VERIFY]);
            steps.for_each(|step| report.add_time(step, Duration::ZERO));
        }
        let watch = Watch::default();
        let transformed = self.transform(source, backend, &plan, &watch, report);
        report.page = watch.page();
        let (source, products) = transformed?;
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
        watch: &Watch,
        report: &mut Report,
    ) -> Result<(Source<'a>, Products), Error> {
        let settings = &self.settings;
        let run = |source: &mut Source<'a>, plan: &Plan, report: &mut Report| {
            let functions = source.functions();
            Job { source, backend, plan, settings, watch }.run(&functions, report)
        };
        if !plan.stage.is_empty() {
            let functions = run(&mut source, &Plan::reading(), report)?.functions;
            let mut program = Program::new(source.into_module());
            program.functions = functions;
            if let Some(kept) = plan.kept.as_ref().and_then(|name| program.module.lookup(name.as_bytes())) {
                program.module.symbol_mut(kept).is_used = true;
            }
            let program = Optimizer { backend, passes: &plan.stage, settings, watch }.run(program, report)?;
            source = Source::from_program(program, Provenance::Optimizer);
        }
        let products = run(&mut source, plan, report)?;
        Ok((source, products))
    }
}

/// Refuses a `name` that no body in `module` has.
fn check_explored(module: &Module, name: &str) -> Result<(), Error> {
    let has_body =
        |data: &&SymbolData| data.kind == SymbolKind::Function && data.definition == Definition::Code;
    if module.lookup(name.as_bytes()).map(|symbol| module.symbol(symbol)).as_ref().is_some_and(has_body) {
        return Ok(());
    }
    let bodies = module.symbols().map(|entry| entry.1).filter(has_body);
    let known: Vec<String> = bodies.map(|data| data.display_name().to_string()).collect();
    let (shown, hint) = (name.escape_debug(), suggestion(name, &known));
    Err(Error::Settings(format!("the input defines no function `{shown}`{hint}")))
}

/// `program` as a source, if its module is valid and suits the target.
fn checked_source<'a>(program: Program, backend: &Backend<'_>) -> defuse_mir::Result<Source<'a>> {
    let [own, machine] = [program.module.layout, backend.layout];
    if own != machine {
        let [own, machine] = [own, machine]
            .map(|layout| format!("{} {}", layout.pointer, if layout.big_endian { "big" } else { "little" }));
        return Err(defuse_mir::Error::new(format!(
            "the module's layout `{own}` does not fit the target's, `{machine}`"
        )));
    }
    verify_module(&program).map(|()| Source::from_program(program, Provenance::FrontEnd))
}
