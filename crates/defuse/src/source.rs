//! Where functions come from: text that is read on demand, or a program in memory.

use std::sync::{Mutex, PoisonError};

use defuse_llvm::{Reader, Scratch};
use defuse_mir::{Function, Module, Program, Result, Symbol};

#[expect(clippy::large_enum_variant, reason = "a compilation has one")]
pub(crate) enum Source<'a> {
    Llvm(Reader<'a>),
    /// Each function is taken once, by whichever thread compiles it.
    Mir(Module, Vec<Mutex<Option<Function>>>, Provenance),
}

/// Who made a program in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Provenance {
    FrontEnd,
    Optimizer,
}

impl<'a> Source<'a> {
    pub(crate) fn from_program(program: Program, provenance: Provenance) -> Source<'a> {
        Source::Mir(
            program.module,
            program.functions.into_iter().map(Some).map(Mutex::new).collect(),
            provenance,
        )
    }

    pub(crate) fn module(&self) -> &Module {
        match self {
            Source::Llvm(reader) => reader.module(),
            Source::Mir(module, ..) => module,
        }
    }

    pub(crate) fn into_module(self) -> Module {
        match self {
            Source::Llvm(reader) => reader.into_module(),
            Source::Mir(module, ..) => module,
        }
    }

    /// The symbol of each function, and roughly how many instructions it has.
    pub(crate) fn functions(&mut self) -> Vec<(Symbol, usize)> {
        const BYTES_PER_INSTRUCTION: usize = 60;
        match self {
            Source::Llvm(reader) => {
                reader.bodies().map(|(symbol, bytes)| (symbol, bytes / BYTES_PER_INSTRUCTION)).collect()
            }
            Source::Mir(_, functions, _) => (functions.iter_mut())
                .filter_map(|func| func.get_mut().ok()?.as_ref())
                .map(|func| (func.symbol, func.inst_count()))
                .collect(),
        }
    }

    /// Whether the functions come from a front end that nothing has checked.
    pub(crate) fn is_unchecked(&self) -> bool {
        matches!(self, Source::Mir(.., Provenance::FrontEnd))
    }

    /// Whether the functions have been read before, and optimised since.
    pub(crate) fn is_optimized(&self) -> bool {
        matches!(self, Source::Mir(.., Provenance::Optimizer))
    }

    /// Makes `func` the function at `index` among [`Source::functions`].
    pub(crate) fn load(&self, index: usize, func: &mut Function, scratch: &mut Scratch<'a>) -> Result<()> {
        match self {
            Source::Llvm(reader) => reader.read_body(index, func, scratch),
            Source::Mir(_, functions, _) => {
                let taken = functions[index].lock().unwrap_or_else(PoisonError::into_inner).take();
                *func = taken.expect("each function is compiled once");
                Ok(())
            }
        }
    }
}
