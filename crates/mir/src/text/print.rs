//! Printing modules, symbols and the outline of functions.

use cranelift_entity::EntityRef;

use super::print_debug::{self, node_after};
use super::print_inst::{BodyPrinter, Numbering};
use super::spelling::{self, Switch};
use super::{HEADER, VERSION};
use crate::{
    AbiParam, CallConv, Data, Definition, Exposure, Extension, Function, HashSet, Linkage, Module, ParamRole,
    Phase, Program, Signature, StackProtector, Symbol, SymbolData, Visibility,
};

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut *$out, format_args!($($format)*));
    }};
}
pub(super) use put;

/// The text of `program`, with its header. Values and blocks are numbered in order.
pub fn print_program(program: &Program) -> String {
    let module = &program.module;
    let mut text = String::new();
    let out = &mut text;
    let is_dump = program.functions.iter().any(|func| func.phase != Phase::Generic);
    put!(out, "{HEADER} {VERSION}{}\n", if is_dump { " dump" } else { "" });
    module_facts(out, module);
    let with_body: HashSet<Symbol> = program.functions.iter().map(|func| func.symbol).collect();
    // Bodies take the places of their symbols, but keep their own order.
    let mut bodies = program.functions.iter();
    let mut needs_gap = true;
    for (symbol, data) in module.symbols() {
        let body = with_body.contains(&symbol).then(|| bodies.next()).flatten();
        if std::mem::replace(&mut needs_gap, body.is_some()) || body.is_some() {
            out.push('\n');
        }
        match body {
            Some(func) => function(out, module, func, Numbering::in_order(func)),
            None => symbol_without_body(out, module, data),
        }
    }
    for symbol in imports(program) {
        out.push_str(if std::mem::take(&mut needs_gap) { "\n" } else { "" });
        symbol_without_body(out, module, module.symbol(symbol));
    }
    print_debug::metadata(out, &module.debug);
    text
}

/// The symbols that passes have imported and that the functions still use, in the order of their first uses.
fn imports(program: &Program) -> impl Iterator<Item = Symbol> {
    let used = program.functions.iter().flat_map(|func| {
        let inputs = func
            .all_insts()
            .flat_map(|inst| func.uses(inst))
            .filter_map(|input| input.as_value().or(input.as_constant()));
        let passed =
            func.blocks().flat_map(|block| func.successors(block)).flat_map(|edge| func.edge_args(edge));
        inputs.chain(passed.copied()).filter_map(|value| Some(func.as_symbol(value)?.0))
    });
    let (declared, mut seen) = (program.module.symbols().len(), HashSet::default());
    used.filter(move |&symbol| symbol.index() >= declared && seen.insert(symbol))
}

/// The text of `func` as [`print_program`] has it.
pub fn print_function(module: &Module, func: &Function) -> String {
    let mut out = String::new();
    function(&mut out, module, func, Numbering::in_order(func));
    out
}

/// Like [`print_function`], but values and blocks keep the numbers that logs and messages give them.
pub fn dump_function(module: &Module, func: &Function) -> String {
    let mut out = String::new();
    function(&mut out, module, func, Numbering::default());
    out
}

fn module_facts(out: &mut String, module: &Module) {
    if let Some(triple) = &module.triple {
        quoted_after(out, "triple ", triple);
        out.push('\n');
    }
    put!(
        out,
        "layout {} {}\n",
        module.layout.pointer,
        if module.layout.big_endian { "big" } else { "little" }
    );
    if let Some(name) = &module.source_name {
        quoted_after(out, "source ", name);
        out.push('\n');
    }
    for line in module.assembly.split_terminator('\n') {
        quoted_after(out, "assembly ", line);
        out.push('\n');
    }
    for (name, number) in &module.flags {
        quoted_after(out, "flag ", name);
        put!(out, " {number}\n");
    }
    if !module.type_parents.is_empty() {
        out.push_str("tag_parents");
        for parent in &module.type_parents {
            put!(out, " {}", parent.0);
        }
        out.push('\n');
    }
    for comdat in module.comdats.values() {
        quoted_after(out, "comdat ", &comdat.name);
        out.push_str(if comdat.deduplicate { "\n" } else { " nodeduplicate\n" });
    }
    for (word, list) in [("constructor", &module.constructors), ("destructor", &module.destructors)] {
        for entry in list {
            put!(out, "{word} ");
            address(out, module, entry.function, 0);
            put!(out, " priority {}", entry.priority);
            if let Some(key) = entry.key {
                out.push_str(" key ");
                address(out, module, key, 0);
            }
            out.push('\n');
        }
    }
}

/// Appends `before`, then `bytes` in quotes.
pub(super) fn quoted_after(out: &mut String, before: &str, bytes: impl AsRef<[u8]>) {
    put!(out, "{before}\"");
    for &byte in bytes.as_ref() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => out.push(char::from(byte)),
            _ => put!(out, "\\{byte:02X}"),
        }
    }
    out.push('"');
}

/// Appends `sigil` and `name`, in quotes if it needs them.
pub(super) fn name_after(out: &mut String, sigil: &str, name: impl AsRef<[u8]>) {
    let name = name.as_ref();
    if !name.is_empty() && name.iter().copied().all(spelling::is_name_byte) {
        put!(out, "{sigil}{}", name.escape_ascii());
    } else {
        quoted_after(out, sigil, name);
    }
}

pub(super) fn address(out: &mut String, module: &Module, symbol: Symbol, offset: i64) {
    name_after(out, "@", &module.symbol(symbol).name);
    signed_offset(out, offset);
}

pub(super) fn signed_offset(out: &mut String, offset: i64) {
    if offset != 0 {
        put!(out, "{offset:+}");
    }
}

/// Appends ` word number`, unless the number is zero.
pub(super) fn number_after(out: &mut String, word: &str, number: impl Into<i128>) {
    let number = number.into();
    if number != 0 {
        put!(out, " {word} {number}");
    }
}

/// Appends `items` with commas between them.
pub(super) fn list<T>(
    out: &mut String,
    items: impl IntoIterator<Item = T>,
    mut print: impl FnMut(&mut String, T),
) {
    for (index, item) in items.into_iter().enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        print(out, item);
    }
}

fn switches<T>(out: &mut String, table: &[Switch<T>], owner: &T) {
    for switch in table.iter().filter(|switch| (switch.get)(owner)) {
        put!(out, " {}", switch.word);
    }
}

fn alignment(out: &mut String, align_log2: u8) {
    if align_log2 != 0 {
        put!(out, " align {}", 1u128 << align_log2);
    }
}

fn abi_param(out: &mut String, param: &AbiParam) {
    put!(out, "{}", param.ty);
    out.push_str(match param.extension {
        Extension::None => "",
        Extension::Zero => " zext",
        Extension::Sign => " sext",
    });
    match param.role {
        ParamRole::Normal => {}
        ParamRole::StructReturn => out.push_str(" sret"),
        ParamRole::ByValue(bytes) => put!(out, " byval {bytes}"),
        ParamRole::ByReference(bytes) => put!(out, " byref {bytes}"),
        ParamRole::Nest => out.push_str(" nest"),
    }
    if param.unit_len != 1 {
        put!(out, " unit {}", param.unit_len);
    }
    if param.align_log2 != AbiParam::new(param.ty).align_log2 {
        put!(out, " align {}", 1u128 << param.align_log2);
    }
    out.push_str(if param.is_aggregate { " aggregate" } else { "" });
    out.push_str(if param.no_alias { " noalias" } else { "" });
    if let Some(space) = param.space {
        put!(out, " space {space}");
    }
}

pub(super) fn signature(out: &mut String, signature: &Signature) {
    let mut entries: Vec<Option<&AbiParam>> = signature.params.iter().map(Some).collect();
    if let Some(fixed) = signature.fixed_params {
        entries.insert(entries.len().min(fixed as usize), None);
    }
    out.push('(');
    list(out, entries, |out, entry| match entry {
        Some(param) => abi_param(out, param),
        None => out.push_str("..."),
    });
    out.push(')');
    match &signature.returns[..] {
        [] => {}
        [only] if *only == AbiParam::new(only.ty) => put!(out, " -> {}", only.ty),
        returns => {
            out.push_str(" -> (");
            list(out, returns, abi_param);
            out.push(')');
        }
    }
    match spelling::word_for(spelling::CONVENTIONS, &signature.conv) {
        Some(word) => put!(out, " {word}"),
        None if signature.conv == CallConv::C => {}
        None => put!(out, " cc {}", signature.conv.0),
    }
}

fn symbol_head(out: &mut String, module: &Module, data: &SymbolData, declared: Option<&Signature>) {
    put!(out, "{} ", data.kind.name());
    name_after(out, "@", &data.name);
    if let Some(declared) = declared {
        signature(out, declared);
    }
    if data.linkage != Linkage::External {
        put!(out, " {}", data.linkage.name());
    }
    if data.visibility != Visibility::Default {
        put!(out, " {}", data.visibility.name());
    }
    switches(out, spelling::SYMBOL_SWITCHES, data);
    if let Some(model) = data.thread_local {
        put!(out, " thread_local {}", model.name());
    }
    number_after(out, "size", data.size);
    alignment(out, data.align_log2);
    number_after(out, "space", data.space);
    let names = [
        (" section ", &data.section),
        (" import_module ", &data.import_module),
        (" import_name ", &data.import_name),
        (" export_name ", &data.export_name),
    ];
    for (keyword, name) in names {
        if let Some(name) = name {
            quoted_after(out, keyword, name);
        }
    }
    node_after(out, "debug ", data.debug);
    node_after(out, "subject ", data.subject_type);
    if let Some(comdat) = data.comdat {
        quoted_after(out, " comdat ", &module.comdats[comdat].name);
    }
}

fn symbol_without_body(out: &mut String, module: &Module, data: &SymbolData) {
    symbol_head(out, module, data, data.signature.as_deref());
    match &data.definition {
        Definition::Elsewhere | Definition::Code => {}
        Definition::Data(data) => content(out, module, data),
        Definition::Alias(symbol, offset) => {
            out.push_str(" = ");
            address(out, module, *symbol, *offset);
        }
    }
    out.push('\n');
}

fn content(out: &mut String, module: &Module, data: &Data) {
    out.push_str(" =");
    let mut done = 0;
    for reloc in &data.relocs {
        let start = reloc.offset as usize;
        if start > done {
            quoted_after(out, " ", &data.bytes[done..start]);
        }
        put!(out, " i{} ", u32::from(reloc.size) * 8);
        address(out, module, reloc.symbol, reloc.addend);
        if let Some(minus) = reloc.minus {
            out.push_str(" minus ");
            address(out, module, minus, 0);
        }
        done = start + reloc.size as usize;
    }
    if done < data.bytes.len() || done == 0 {
        quoted_after(out, " ", &data.bytes[done..]);
    }
    number_after(out, "string", data.string_unit.unwrap_or(0));
}

fn function(out: &mut String, module: &Module, func: &Function, numbering: Numbering) {
    let data = module.symbol(func.symbol);
    symbol_head(out, module, data, Some(&func.signature));
    if let Some(declared) = data.signature.as_deref().filter(|&declared| *declared != func.signature) {
        out.push_str(" declared ");
        signature(out, declared);
    }
    switches(out, spelling::ATTRIBUTE_SWITCHES, &func.attributes);
    for (word, text) in [(" cpu ", &func.attributes.cpu), (" features ", &func.attributes.features)] {
        if let Some(text) = text {
            quoted_after(out, word, text.as_bytes());
        }
    }
    match func.attributes.stack_protector {
        None => {}
        Some(StackProtector::Arrays(bytes)) => put!(out, " stack_protector {bytes}"),
        Some(StackProtector::Strong) => out.push_str(" stack_protector strong"),
        Some(StackProtector::Always) => out.push_str(" stack_protector always"),
    }
    if let Some(size) = func.attributes.max_group_size {
        put!(out, " max_group_size {size}");
    }
    if func.phase != Phase::Generic {
        put!(out, " {}", func.phase.name());
    }
    out.push_str(" {\n");
    frame(out, func);
    if let Some(personality) = &func.personality {
        out.push_str("  personality ");
        address(out, module, personality.routine, 0);
        out.push_str(if personality.types.is_empty() { "" } else { " types" });
        for ty in &personality.types {
            match *ty {
                Some(symbol) => name_after(out, " @", &module.symbol(symbol).name),
                None => out.push_str(" any"),
            }
        }
        out.push('\n');
    }
    for label in func.orphaned_labels() {
        out.push_str("  orphan ");
        address(out, module, label, 0);
        out.push('\n');
    }
    let printer = BodyPrinter { module, func, numbering };
    for block in func.blocks() {
        printer.block(out, block);
    }
    out.push_str("}\n");
}

fn frame(out: &mut String, func: &Function) {
    let frame = &func.frame;
    let mut facts = String::new();
    switches(&mut facts, spelling::FRAME_SWITCHES, frame);
    number_after(&mut facts, "outgoing", frame.outgoing_bytes);
    number_after(&mut facts, "home", frame.home_bytes);
    number_after(&mut facts, "locals", frame.local_bytes);
    facts.push_str(if frame.saved.is_empty() { "" } else { " saved" });
    for &reg in &frame.saved {
        name_after(&mut facts, " $", func.machine.reg(reg).name);
    }
    if !facts.is_empty() {
        put!(out, "  frame{facts}\n");
    }
    for (slot, data) in &frame.slots {
        let kind = spelling::word_for(spelling::SLOT_KINDS, &data.kind).expect("every kind has a word");
        put!(out, "  slot{}: {kind} {}", slot.index(), data.size);
        alignment(out, data.align_log2);
        number_after(out, "at", data.offset);
        if data.exposure != Exposure::Plain {
            put!(out, " {}", data.exposure.name());
        }
        out.push('\n');
    }
}
