//! The names in the assembly of one function or module, and what each turns out to mean.

use defuse_mir::entity::EntityRef;
use defuse_mir::{Block, Error, Function, IndexMap, Module, Result, Value};

use super::expression::Term;

const BLOCK: &str = ".Lblock$";
const CONSTANT: &str = ".Laddress$";

/// What a template is given for `block`.
pub(super) fn block_name(block: Block) -> String {
    format!("{BLOCK}{}", block.index())
}

/// What a template is given for the address `constant`.
pub(super) fn constant_name(constant: Value) -> String {
    format!("{CONSTANT}{}", constant.index())
}

pub(super) struct Labels {
    blocks: usize,
    /// Each name that was seen, and whether it is a label. A numbered label is named with its turn.
    names: IndexMap<(String, u32), bool>,
    /// How often each numbered label has been defined.
    turns: IndexMap<String, u32>,
    /// The names that `.set` has defined, with their numbers if those are known at once.
    assigned: IndexMap<String, Option<i64>>,
    /// How far `.` is from the start of the statement.
    pub(super) dot_offset: i64,
}

fn is_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

impl Labels {
    pub(super) fn new(blocks: usize) -> Labels {
        Labels {
            blocks,
            names: IndexMap::default(),
            turns: IndexMap::default(),
            assigned: IndexMap::default(),
            dot_offset: 0,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.blocks + self.names.len()
    }

    /// The number of the new label `name`, unless there is one.
    pub(super) fn define(&mut self, name: &str) -> Option<u32> {
        let turn = (is_number(name) || name == ".")
            .then(|| *self.turns.entry(name.into()).and_modify(|turn| *turn += 1).or_insert(1));
        let (index, was_defined) = self.names.insert_full((name.into(), turn.unwrap_or(0)), true);
        (was_defined != Some(true)).then_some((self.blocks + index) as u32)
    }

    /// A number for `word` until its meaning is known, if it is a name or such as `1b` and `1f`.
    pub(super) fn mention(&mut self, word: &str) -> Option<u32> {
        let key = match word.strip_suffix(['b', 'f']).filter(|number| is_number(number)) {
            Some(number) => (number, self.turns.get(number).unwrap_or(&0) + u32::from(word.ends_with('f'))),
            None if word.starts_with(|first: char| first.is_ascii_digit()) => return None,
            None => (word, self.turns.get(word).copied().unwrap_or(0)),
        };
        let entry = self.names.entry((key.0.into(), key.1));
        let index = entry.index();
        entry.or_insert(false);
        Some(index as u32)
    }

    pub(super) fn assign(&mut self, name: &str, value: Option<i64>) {
        self.assigned.insert(name.into(), value);
    }

    /// The number that `.set` has last let `name` stand for.
    pub(super) fn assigned(&self, name: &str) -> Option<i64> {
        *self.assigned.get(name)?
    }

    /// The name of a module's `label` as a symbol.
    pub(super) fn symbol_name(&self, label: u32) -> String {
        match self.names.get_index(label as usize).expect("it is a label").0 {
            (name, 0) => name.clone(),
            _ => format!(".Lplace${label}"),
        }
    }

    /// What a name means, once all labels are defined. Module assembly has no `func`.
    pub(super) fn meaning(&self, mention: u32, func: Option<&Function>, module: &Module) -> Result<Term> {
        let ((name, _), &is_label) = self.names.get_index(mention as usize).expect("it was mentioned");
        let numbered =
            |prefix, count| name.strip_prefix(prefix)?.parse().ok().filter(|&index: &usize| index < count);
        if is_label {
            Ok(Term::Label(self.blocks as u32 + mention))
        } else if let Some(block) = numbered(BLOCK, self.blocks) {
            Ok(Term::Label(block as u32))
        } else if let Some((symbol, offset)) =
            func.and_then(|func| func.as_symbol(Value::new(numbered(CONSTANT, func.value_count())?)))
        {
            Ok(Term::Symbol(symbol, offset))
        } else if func.is_some() && self.assigned.contains_key(name) {
            Err(Error::new(format!("inline assembly: `{name}` is used before it is set")))
        } else if is_number(name) || name.starts_with(".L") && !self.assigned.contains_key(name) {
            let scope = if func.is_some() { "function" } else { "module" };
            Err(Error::new(format!("inline assembly: this {scope} has no label `{name}`")))
        } else {
            Ok(Term::Symbol(module.import(name), 0))
        }
    }
}
