//! What happens around each pass: bisecting, timing, printing, exploring and verifying.

use std::fmt::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use defuse_explore::Exploration;
use defuse_mir::{Function, Module, text, verify};
use defuse_target::{Context, Pass};

use crate::job::Clock;
use crate::plan::{ALL, VERIFY};
use crate::{Error, Settings};

/// What the observers of one compilation share.
#[derive(Default)]
pub(crate) struct Watch {
    /// How many runs of optional passes the compilation has come to.
    runs: AtomicUsize,
    exploration: Mutex<Exploration>,
}

impl Watch {
    /// The page of the explored function, if the compilation came to it.
    pub(crate) fn page(self) -> Option<String> {
        self.exploration.into_inner().unwrap_or_else(PoisonError::into_inner).page()
    }
}

/// Runs passes on one function as the settings ask.
pub(crate) struct Observer<'o> {
    settings: &'o Settings,
    watch: &'o Watch,
    module: &'o Module,
    /// The function's name, if anything will show it.
    name: Option<String>,
    is_explored: bool,
    clock: &'o mut Clock,
    dumps: &'o mut String,
}

impl<'o> Observer<'o> {
    pub(crate) fn new(
        settings: &'o Settings,
        watch: &'o Watch,
        module: &'o Module,
        func: &Function,
        clock: &'o mut Clock,
        dumps: &'o mut String,
    ) -> Observer<'o> {
        let is_named =
            settings.verify || settings.bisect_limit.is_some() || log::log_enabled!(log::Level::Debug);
        let name = is_named.then(|| module.symbol(func.symbol).display_name().to_string());
        let is_explored = settings
            .explore
            .as_ref()
            .is_some_and(|name| *name.as_bytes() == *module.symbol(func.symbol).name);
        Observer { settings, watch, module, name, is_explored, clock, dumps }
    }

    fn is_shown(&self, step: &str) -> bool {
        self.settings.print_after.iter().any(|wanted| wanted == step || wanted == ALL)
    }

    /// Shows `pass` if it is an analysis, and otherwise has `run` run it.
    pub(crate) fn run<'c>(
        &mut self,
        pass: &Pass,
        func: &mut Function,
        context: &mut Context<'c>,
        run: impl FnOnce(&mut Function, &mut Context<'c>) -> defuse_mir::Result<()>,
    ) -> Result<(), Error> {
        if let Some(describe) = pass.describe {
            if self.is_shown(pass.name) || !self.settings.run_passes.is_empty() {
                let (body, findings) = (text::dump_function(self.module, func), describe(func, context));
                let _ = writeln!(self.dumps, "; after {}\n{body}{findings}", pass.name);
            }
            return Ok(());
        }
        if let Some(limit) = self.settings.bisect_limit.filter(|_| !pass.is_required) {
            let number = self.watch.runs.fetch_add(1, Ordering::Relaxed) + 1;
            let verb = if number <= limit { "running" } else { "skipping" };
            let name = self.name.as_deref().unwrap_or_default();
            let _ = writeln!(self.dumps, "; {number}: {verb} {} on @{name}", pass.name);
            if number > limit {
                return Ok(());
            }
        }
        self.clock.time(pass.name, || run(func, context).map(|()| func.flush_replacements()))?;
        self.after(pass.name, func)
    }

    /// Prints and verifies `func` after `step`.
    pub(crate) fn after(&mut self, step: &'static str, func: &Function) -> Result<(), Error> {
        log::debug!("finished {step} of @{}", self.name.as_deref().unwrap_or_default());
        if self.is_shown(step) {
            let _ = writeln!(self.dumps, "; after {step}\n{}", text::dump_function(self.module, func));
        }
        let checked =
            if self.settings.verify { self.clock.time(VERIFY, || verify(self.module, func)) } else { Ok(()) };
        checked.map_err(|error| Error::Internal {
            step,
            function: self.name.clone(),
            cause: error.to_string(),
        })?;
        if self.is_explored {
            let mut exploration = self.watch.exploration.lock().unwrap_or_else(PoisonError::into_inner);
            exploration.record(step, self.module, func)?;
        }
        Ok(())
    }
}
