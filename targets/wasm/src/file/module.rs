//! The finished module: one input, linked with nothing but the built-in helpers.
//!
//! The stack comes first in memory, so that an overflow traps instead of overwriting data.

use defuse_mir::{HashSet, Result};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, Encode, ExportKind, ExportSection, GlobalSection, ImportSection,
    MemorySection, NameMap, NameSection, StartSection, TableSection,
};

use super::sections::{Numbers, custom, global_type, memory_type, splice};
use super::{Flags, Kind, Link, TABLE_NAME, Unit, builtins};
use crate::abi::FuncType;
use crate::encode::{Gap, Name};
use crate::frame::{Global, STACK_ALIGN};
use crate::insts::Opcode;

const STACK_BYTES: u64 = 1 << 20;
const CALL_CONSTRUCTORS: &str = "__wasm_call_ctors";

pub(super) fn write(mut unit: Unit<'_>) -> Result<Vec<u8>> {
    let start = define_missing_functions(&mut unit)?;
    let mut numbers = unit.numbers(STACK_BYTES);
    let heap_base = numbers.data_end.next_multiple_of(STACK_ALIGN);
    let (mut globals, mut exports) = (GlobalSection::new(), ExportSection::new());
    let mut exported = HashSet::from_iter(["memory", TABLE_NAME, "__heap_base"]);
    for (entry, number) in unit.entries.iter().zip(&mut numbers.of) {
        match entry.kind {
            _ if heap_base > i32::MAX as u64 => {
                return Err(entry.error("is in a module with more than 2 GiB of data"));
            }
            Kind::Data(None) if entry.name == "__heap_base" => *number = heap_base as u32,
            Kind::Data(None) if entry.name == "__data_end" => *number = numbers.data_end as u32,
            Kind::Data(None) if !entry.flags.contains(Flags::WEAK) => {
                return Err(entry.error("is not defined, and a module can import only functions"));
            }
            // There is one thread, whose variables are at their plain addresses.
            Kind::Global(global @ (Global::StackPointer | Global::TlsBase)) => {
                let value = if global == Global::StackPointer { STACK_BYTES as i32 } else { 0 };
                globals.global(global_type(global), &ConstExpr::i32_const(value));
            }
            Kind::Global(_) => return Err(entry.error("is not defined in a module, which has one thread")),
            Kind::Function { code: Some(_), .. }
                if entry.flags.contains(Flags::EXPORTED) || !entry.flags.contains(Flags::LOCAL) =>
            {
                let name = entry.export_name().unwrap_or(&entry.name);
                if !exported.insert(name) {
                    return Err(
                        entry.error(&format!("is exported as `{}`, which is taken", name.escape_debug()))
                    );
                }
                exports.export(name, ExportKind::Func, *number);
            }
            _ => {}
        }
    }
    exports.export("memory", ExportKind::Memory, 0).export("__heap_base", ExportKind::Global, globals.len());
    globals.global(global_type(Global::TlsSize), &ConstExpr::i32_const(heap_base as i32));

    let mut file = unit.start_file(ImportSection::new());
    if let Some(table) = unit.table_type() {
        file.section(TableSection::new().table(table));
        exports.export(TABLE_NAME, ExportKind::Table, 0);
    }
    file.section(MemorySection::new().memory(memory_type(heap_base))).section(&globals).section(&exports);
    if let Some(start) = start {
        file.section(&StartSection { function_index: numbers.of[start] });
    }
    let (code, starts) = code(&unit, &numbers);
    file.section(&unit.elements(&numbers)).section(&code).section(&data(&unit, &numbers));
    let size = |link: &Link| {
        let mut bytes = Vec::new();
        fill(&unit, &numbers, &mut bytes, link);
        bytes.len()
    };
    for section in unit.dwarf(size)?.0 {
        custom(&mut file, section.name, &unit.resolve(&section, &starts));
    }
    file.section(&names(&unit, &numbers));
    unit.write_features(&mut file);
    Ok(file.finish())
}

/// Defines the functions that a linker or its libraries would. Returns the one to start with.
fn define_missing_functions(unit: &mut Unit<'_>) -> Result<Option<usize>> {
    let plain = FuncType::default();
    let mut constructors = unit.new_body();
    for &(_, entry) in &unit.constructors {
        constructors.op(Opcode::Call).gap(Gap::Callee(Name::Entry(entry), plain.clone()));
    }
    let mut constructors = Some(constructors);
    for index in 0..unit.entries.len() {
        let entry = &unit.entries[index];
        let Kind::Function { ty: Some(ty), code: None } = entry.kind else { continue };
        if entry.data.is_some_and(|data| data.import_module.is_some() || data.import_name.is_some()) {
            continue;
        }
        let ty = unit.type_at(ty).clone();
        let body = if entry.name == CALL_CONSTRUCTORS && ty == plain {
            constructors.take().map(|body| body.finish())
        } else if entry.flags.contains(Flags::WEAK) {
            unit.table.as_mut().map(|table| table.shift_remove(&index));
            let mut body = unit.new_body();
            body.op(Opcode::Unreachable);
            Some(body.finish())
        } else {
            builtins::compile(&entry.name, &unit.engine, unit.options)?
                .filter(|built| built.ty == ty)
                .map(|built| built.body)
        };
        if let Some(body) = body {
            unit.define(index, &ty, body);
            unit.entries[index].flags = Flags::LOCAL;
        }
    }
    let start = constructors
        .filter(|_| !unit.constructors.is_empty())
        .map(|body| unit.add_private("start", &plain, body));
    unit.link_glue().map(|()| start)
}

fn fill(unit: &Unit<'_>, numbers: &Numbers, bytes: &mut Vec<u8>, link: &Link) {
    let value = unit.value(numbers, link, 0);
    if link.reloc.is_signed() { (value as i32).encode(bytes) } else { value.encode(bytes) }
}

/// The code section, and where each body starts in its content.
fn code(unit: &Unit<'_>, numbers: &Numbers) -> (CodeSection, Vec<usize>) {
    let (mut section, mut bytes, mut starts) = (CodeSection::new(), Vec::new(), Vec::new());
    unit.functions.len().encode(&mut bytes);
    let count_bytes = bytes.len();
    for function in &unit.functions {
        bytes.clear();
        splice(&mut bytes, &function.body.bytes, &function.links, |bytes, link| {
            fill(unit, numbers, bytes, link)
        });
        starts.push(count_bytes + section.raw(&bytes).byte_len() - bytes.len());
    }
    (section, starts)
}

/// Memory starts as zeros, so only the runs between long stretches of them are written.
fn data(unit: &Unit<'_>, numbers: &Numbers) -> DataSection {
    /// What the header of one more run takes, at most.
    const HEADER_BYTES: usize = 12;
    let mut runs: Vec<(usize, Vec<u8>)> = Vec::new();
    for (index, &address) in numbers.addresses.iter().enumerate() {
        let (address, content) = (address as usize, unit.content(numbers, index));
        let Some(last) = content.iter().rposition(|&byte| byte != 0) else { continue };
        match runs.last_mut() {
            Some((start, run)) if address <= *start + run.len() + HEADER_BYTES => {
                run.resize(address - *start, 0);
                run.extend_from_slice(&content[..=last]);
            }
            _ => runs.push((address, content[..=last].to_vec())),
        }
    }
    let mut section = DataSection::new();
    runs.into_iter().for_each(|(start, run)| _ = section.active(0, &ConstExpr::i32_const(start as i32), run));
    section
}

fn names(unit: &Unit<'_>, numbers: &Numbers) -> NameSection {
    let mut names = NameMap::new();
    let imported = (0..unit.entries.len())
        .filter(|&entry| matches!(unit.entries[entry].kind, Kind::Function { code: None, .. }));
    for entry in imported.chain(unit.functions.iter().map(|function| function.entry)) {
        names.append(numbers.of[entry], &unit.entries[entry].name);
    }
    let mut section = NameSection::new();
    section.functions(&names);
    section
}
