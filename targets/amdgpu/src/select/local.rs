//! Where variables lie in the local data share.
//!
//! A kernel that calls nothing has only its own. Any function may run under any kernel that calls, so
//! for those the variables of the whole module have fixed places.

use defuse_mir::{Error, Function, HashMap, Module, Result, Symbol};

use crate::abi::{LOCAL, is_kernel};
use crate::chip::Chip;

#[derive(Default)]
pub(super) struct Layout {
    pub(super) offsets: HashMap<Symbol, u32>,
    /// The end of what the function uses. Memory whose size the launch chooses starts there.
    pub(super) bytes: u32,
}

impl Layout {
    pub(super) fn new(func: &Function, module: &Module, chip: &Chip, has_calls: bool) -> Result<Layout> {
        let values = (0..func.value_count() as u32)
            .map(defuse_mir::Value::from_u32)
            .filter(|&value| func.use_count(value) != 0);
        let mut used: Vec<Symbol> = values
            .filter_map(|value| Some(func.as_symbol(value)?.0))
            .filter(|&symbol| module.symbol(symbol).space == LOCAL)
            .collect();
        let mut layout = Layout::default();
        if used.is_empty() {
            return Ok(layout);
        }
        used.sort_unstable();
        used.dedup();
        let all = || module.symbols().filter(|entry| entry.1.space == LOCAL).map(|entry| entry.0).collect();
        let mut placed: Vec<Symbol> = if has_calls { all() } else { used.clone() };
        placed.sort_by_key(|&symbol| {
            (!module.symbol(symbol).is_defined(), std::cmp::Reverse(module.symbol(symbol).align_log2))
        });
        let (mut end, mut needed) = (0u64, 0);
        for symbol in placed {
            let declared = module.symbol(symbol);
            let offset = end.next_multiple_of(1 << declared.align_log2);
            end = offset.saturating_add(if declared.is_defined() { declared.size } else { 0 });
            if used.binary_search(&symbol).is_ok() {
                layout.offsets.insert(symbol, offset as u32);
                needed = end;
            }
        }
        if needed > chip.local_bytes.into() {
            let whose = if is_kernel(func) && !has_calls { "this kernel" } else { "a module with calls" };
            return Err(Error::new(format!(
                "the local variables of {whose} take {needed} bytes, past the limit of {}",
                chip.local_bytes
            )));
        }
        layout.bytes = needed as u32;
        Ok(layout)
    }
}
