//! Which symbols refer to which, and the removal of those that nothing needs.

use defuse_mir::entity::{EntityRef, SecondaryMap};
use defuse_mir::{
    Comdat, Constant, DebugValue, Definition, Function, HashMap, Linkage, Program, Symbol, SymbolData,
    SymbolKind, Value, Visibility,
};

/// Calls `visit` for each use of a symbol in `func`.
pub(super) fn each_in_code(func: &Function, mut visit: impl FnMut(Symbol)) {
    if let Some(personality) = &func.personality {
        visit(personality.routine);
        personality.types.iter().flatten().copied().for_each(&mut visit);
    }
    let mut note = |value: Value| match func.as_constant(value) {
        Some(&Constant::Symbol(symbol, _)) => visit(symbol),
        Some(Constant::Vector(lanes)) => {
            lanes.iter().filter_map(|&lane| func.as_symbol(lane)).for_each(|lane| visit(lane.0))
        }
        _ => {}
    };
    for block in func.blocks() {
        func.insts(block).flat_map(|inst| func.args(inst)).for_each(&mut note);
        func.successors(block).flat_map(|edge| func.edge_args(edge)).copied().for_each(&mut note);
    }
}

/// The symbols that a variable or an alias refers to.
pub(super) fn in_definition(data: &SymbolData) -> impl Iterator<Item = Symbol> {
    let (relocs, target) = match &data.definition {
        Definition::Data(content) => (&content.relocs[..], None),
        Definition::Alias(target, _) => (&[][..], Some(*target)),
        _ => (&[][..], None),
    };
    relocs.iter().flat_map(|reloc| [Some(reloc.symbol), reloc.minus]).flatten().chain(target)
}

/// Whether the definition may go once nothing in the module refers to it.
pub(super) fn is_discardable(data: &SymbolData) -> bool {
    (data.linkage.is_local() || matches!(data.linkage, Linkage::LinkOnce | Linkage::LinkOnceOdr))
        && !data.is_retained
        && !data.is_used
        && data.section.is_none()
}

/// Turns the definitions that nothing needs into unused declarations, and returns their number.
pub(super) fn remove_unused(program: &mut Program) -> u64 {
    let module = &mut program.module;
    // A label and its function need each other, and so do the members of a group.
    let mut needs = HashMap::<Symbol, Vec<Symbol>>::default();
    for func in &program.functions {
        each_in_code(func, |symbol| needs.entry(func.symbol).or_default().push(symbol));
        for label in func.blocks().filter_map(|block| func.block_label(block)).chain(func.orphaned_labels()) {
            needs.entry(func.symbol).or_default().push(label);
            needs.entry(label).or_default().push(func.symbol);
        }
    }
    let mut groups = SecondaryMap::<Comdat, Vec<Symbol>>::new();
    let initializers = module.constructors.iter().chain(&module.destructors);
    let mut pending: Vec<Symbol> =
        initializers.flat_map(|entry| [Some(entry.function), entry.key]).flatten().collect();
    for (symbol, data) in module.symbols() {
        data.comdat.into_iter().for_each(|group| groups[group].push(symbol));
        if !is_discardable(data) && data.kind != SymbolKind::Label {
            pending.push(symbol);
        }
    }
    let mut is_needed = vec![false; module.symbols().len()];
    while let Some(symbol) = pending.pop() {
        if is_needed.get_mut(symbol.index()).is_some_and(|is_needed| !std::mem::replace(is_needed, true)) {
            let data = module.symbol(symbol);
            pending.extend(in_definition(data).chain(needs.remove(&symbol).unwrap_or_default()));
            pending.extend(data.comdat.into_iter().flat_map(|group| std::mem::take(&mut groups[group])));
        }
    }
    program.functions.retain(|func| is_needed[func.symbol.index()]);
    for func in &mut program.functions {
        func.retain_debug_records(|_, record| {
            if let DebugValue::Constant(_, Constant::Symbol(symbol, _)) = record.value
                && is_needed.get(symbol.index()) == Some(&false)
            {
                record.value = DebugValue::Unknown;
            }
            true
        });
    }
    let unused: Vec<Symbol> =
        (0..is_needed.len()).filter(|&index| !is_needed[index]).map(Symbol::new).collect();
    for &symbol in &unused {
        let data = module.symbol_mut(symbol);
        (data.definition, data.linkage, data.comdat) = (Definition::Elsewhere, Linkage::External, None);
        data.visibility = Visibility::Default;
    }
    unused.len() as u64
}
