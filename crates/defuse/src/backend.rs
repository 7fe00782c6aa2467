//! What a compiler keeps from one compilation to the next.

use std::sync::{Arc, Mutex, PoisonError};

use defuse_mir::{Attributes, DataLayout, HashMap};
use defuse_target::{Options, Subtarget, Target, Workspace};

use crate::suggest::suggestion;

/// A target with its options, and what has been made for them so far.
pub(crate) struct Backend<'t> {
    pub(crate) target: &'t dyn Target,
    pub(crate) options: Options,
    pub(crate) layout: DataLayout,
    subtargets: Mutex<HashMap<SubtargetKey, Arc<dyn Subtarget>>>,
    /// Those that no thread is using.
    workspaces: Mutex<Vec<Workspace>>,
}

type SubtargetKey = [Option<Arc<str>>; 2];

impl<'t> Backend<'t> {
    pub(crate) fn new(target: &'t dyn Target, options: Options) -> defuse_mir::Result<Backend<'t>> {
        let layout = defuse_llvm::data_layout(target.data_layout(&options.triple))?;
        Ok(Backend { target, options, layout, subtargets: Mutex::default(), workspaces: Mutex::default() })
    }

    /// A workspace with the buffers of an earlier compilation, if there was one.
    pub(crate) fn take_workspace(&self) -> Workspace {
        self.workspaces.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default()
    }

    pub(crate) fn keep_workspace(&self, workspace: Workspace) {
        self.workspaces.lock().unwrap_or_else(PoisonError::into_inner).push(workspace);
    }

    pub(crate) fn subtarget(&self, attributes: &Attributes) -> defuse_mir::Result<Arc<dyn Subtarget>> {
        let key = [attributes.cpu.clone(), attributes.features.clone()];
        let mut known = self.subtargets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(subtarget) = known.get(&key) {
            return Ok(subtarget.clone());
        }
        let made = self.target.subtarget(&self.options, attributes);
        let subtarget: Arc<dyn Subtarget> =
            made.map_err(|error| self.with_suggestion(error, attributes))?.into();
        known.insert(key, subtarget.clone());
        Ok(subtarget)
    }

    /// Adds to `error` what is most like the processor or the feature that it names.
    fn with_suggestion(&self, error: defuse_mir::Error, attributes: &Attributes) -> defuse_mir::Error {
        let (processors, features) = (self.target.processors(), self.target.features());
        let cpus = [attributes.cpu.as_deref(), self.options.cpu.as_deref()].into_iter().flatten();
        let switches = self.options.feature_switches("", attributes).map(|switch| (switch.name, &features));
        let mut names = cpus.map(|cpu| (cpu, &processors)).chain(switches);
        match names.find(|(name, _)| error.message().contains(&format!("`{name}`"))) {
            Some((name, known)) => defuse_mir::Error::at(
                error.origin(),
                format!("{}{}", error.message(), suggestion(name, known)),
            ),
            None => error,
        }
    }
}
