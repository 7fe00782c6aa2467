//! The whole-module stage: every function is read, and then optimised after its callees.

use std::time::Duration;

use defuse_mir::{Function, Phase, Program};
use defuse_opt::Stage;
use defuse_target::{Context, Workspace};
use rayon::prelude::*;

use crate::backend::Backend;
use crate::error::catch_panic;
use crate::job::{Clock, thread_pool};
use crate::observer::{Observer, Watch};
use crate::{Error, Report, Settings};

/// What the threads of the stage share.
pub(crate) struct Optimizer<'j> {
    pub(crate) backend: &'j Backend<'j>,
    pub(crate) passes: &'j [defuse_target::Pass],
    pub(crate) settings: &'j Settings,
    pub(crate) watch: &'j Watch,
}

impl Optimizer<'_> {
    pub(crate) fn run(&self, program: Program, report: &mut Report) -> Result<Program, Error> {
        if let Some(func) = program.functions.iter().find(|func| func.phase != Phase::Generic) {
            let message = format!("this function is already {}, and cannot be optimised", func.phase.name());
            return Err(defuse_mir::Error::at(program.module.symbol(func.symbol).origin, message).into());
        }
        self.passes.iter().for_each(|pass| report.add_time(pass.name, Duration::ZERO));
        let size = program.functions.iter().map(Function::inst_count).sum();
        let pool = thread_pool(self.settings, program.functions.len(), size)?;
        let mut stage = Stage::new(program);
        while let Some(mut wave) = stage.next_wave() {
            let optimize =
                |workspace: &mut Workspace, func: &mut Function| self.function(&stage, func, workspace);
            let outcomes: Vec<_> = match &pool {
                Some(pool) => {
                    pool.install(|| wave.par_iter_mut().map_init(Workspace::default, optimize).collect())
                }
                None => {
                    let mut workspace = Workspace::default();
                    wave.iter_mut().map(|func| optimize(&mut workspace, func)).collect()
                }
            };
            for (own, result) in outcomes {
                report.add(own);
                result?;
            }
            stage.finish_wave(wave);
        }
        let (program, removed) = stage.finish(self.passes);
        if self.settings.count && removed > 0 {
            report.counters.insert("dead-symbols.removed", removed);
        }
        Ok(program)
    }

    fn function(
        &self,
        stage: &Stage,
        func: &mut Function,
        workspace: &mut Workspace,
    ) -> (Report, Result<(), Error>) {
        let (module, symbol) = (stage.module(), func.symbol);
        let (mut clock, mut dumps) = (Clock::new(self.settings), String::new());
        if self.settings.count {
            *workspace = Workspace::counting();
        }
        let result = catch_panic(|| {
            let subtarget = self.backend.subtarget(&func.attributes)?;
            let mut context = Context::new(module, &self.backend.options, &*subtarget, workspace);
            let mut observer = Observer::new(self.settings, self.watch, module, func, &mut clock, &mut dumps);
            (self.passes.iter()).try_for_each(|pass| {
                observer.run(pass, func, &mut context, |func, context| stage.run(pass, func, context))
            })
        });
        let result = match result {
            Ok(Err(Error::Input(error))) => Err(error.or_at(module.symbol(symbol).origin).into()),
            Ok(result) => result,
            Err(cause) => {
                let function = Some(module.symbol(symbol).display_name().to_string());
                Err(Error::Internal { step: clock.step, function, cause })
            }
        };
        (
            Report {
                dumps,
                counters: workspace.counters().collect(),
                times: clock.report.times,
                ..Report::default()
            },
            result,
        )
    }
}
