//! The rules for what functions share: symbols, their data, and which of them have code.

use super::{Check, require};
use crate::{Data, Definition, Error, HashMap, Module, Program, Result, Symbol, SymbolData, SymbolKind};

/// Checks everything of `program` but the code in its functions, which is for [`verify`](crate::verify()).
///
/// # Errors
/// Names the first broken rule, and the symbol that breaks it.
pub fn verify_module(program: &Program) -> Result<()> {
    let module = &program.module;
    if module.type_parents.iter().enumerate().any(|(index, parent)| parent.0 as usize > index) {
        return Err(Error::new("invalid MIR: the parent of a type tag must have a lower number"));
    }
    // How many bodies or blocks each symbol names, and the bytes in its stack slots.
    let mut code: HashMap<Symbol, (usize, u64)> = HashMap::default();
    for func in &program.functions {
        let labels = func.blocks().filter_map(|block| func.block_label(block)).chain(func.orphaned_labels());
        for symbol in labels.chain([func.symbol]) {
            code.entry(symbol).or_default().0 += 1;
        }
        code.entry(func.symbol).or_default().1 =
            func.frame.slots.values().fold(0, |sum, slot| slot.size.saturating_add(sum));
    }
    module.symbols().try_for_each(|(symbol, data)| {
        let (places, frame_bytes) = code.get(&symbol).copied().unwrap_or_default();
        check_symbol(module, data, places, frame_bytes).map_err(|rule| {
            Error::at(data.origin, format!("invalid MIR in `@{}`: {rule}", data.display_name()))
        })
    })
}

fn check_symbol(module: &Module, data: &SymbolData, places: usize, frame_bytes: u64) -> Check {
    let names =
        [Some(&data.name), data.section.as_ref(), data.comdat.map(|comdat| &module.comdats[comdat].name)];
    require!(
        names.iter().flatten().all(|name| !name.is_empty() && !name.contains(&0)),
        "a name is empty or has a zero byte"
    );
    let (bytes, limit) = (data.size.max(frame_bytes), module.layout.max_object_bytes());
    require!(bytes <= limit, "it takes {bytes} bytes, past the limit of {limit}");
    let expected = usize::from(data.definition == Definition::Code);
    require!(places == expected, "it names {places} bodies or blocks, not {expected}");
    match &data.definition {
        Definition::Code => require!(data.kind != SymbolKind::Variable, "a variable cannot have code"),
        Definition::Elsewhere => require!(!data.linkage.is_local(), "a local symbol needs a definition"),
        Definition::Alias(target, _) => {
            let is_definition =
                matches!(module.symbol(*target).definition, Definition::Code | Definition::Data(_));
            require!(is_definition, "an alias must name a function or a variable of its module");
        }
        Definition::Data(content) => {
            require!(data.kind == SymbolKind::Variable, "only a variable can have data");
            check_data(content, data.size)?;
        }
    }
    Ok(())
}

fn check_data(data: &Data, size: u64) -> Check {
    require!(data.bytes.len() as u64 <= size, "its data is longer than its size");
    let mut free = 0;
    for reloc in &data.relocs {
        let end = reloc.offset.saturating_add(reloc.size.into());
        let fits =
            matches!(reloc.size, 1 | 2 | 4 | 8) && reloc.offset >= free && end <= data.bytes.len() as u64;
        require!(fits, "the address at offset {} overlaps another, or the end of the data", reloc.offset);
        free = end;
    }
    if let Some(unit) = data.string_unit {
        let is_zero = |unit: &[u8]| unit.iter().all(|&byte| byte == 0);
        let is_string = matches!(unit, 1 | 2 | 4) && data.relocs.is_empty() && {
            let length = data.bytes.chunks(unit.into()).take_while(|unit| !is_zero(unit)).count();
            (length as u64 + 1) * u64::from(unit) == size
        };
        require!(is_string, "its data is no string of {unit}-byte units");
    }
    Ok(())
}
