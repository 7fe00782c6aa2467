//! The relocatable object, as the WebAssembly tool conventions describe it.

use defuse_emit::dwarf::Anchor;
use defuse_mir::{Comdat, IndexMap, Result};
use wasm_encoder::{ConstExpr, Encode, ExportKind, ExportSection, ImportSection, RawSection, SectionId};

use super::sections::{Numbers, custom, global_type, memory_type, splice};
use super::{Flags, Kind, Link, Reloc, TABLE_NAME, Unit};

const LINKING_VERSION: u8 = 2;
/// The kinds of subsection in `linking`.
const SEGMENT_INFO: u8 = 5;
const INIT_FUNCS: u8 = 6;
const COMDAT_INFO: u8 = 7;
const SYMBOL_TABLE: u8 = 8;
/// The kind of symbol that stands for a custom section.
const SECTION_SYMBOL: u8 = 3;
/// The size of a number in code that the linker fills in.
const PADDED_BYTES: usize = 5;
/// The sections up to the code: types, imports, functions, exports and elements.
const CODE_SECTION: u32 = 5;

pub(super) fn write(unit: &Unit<'_>) -> Result<Vec<u8>> {
    let numbers = unit.numbers(0);
    let (mut imports, mut exports) = (ImportSection::new(), ExportSection::new());
    imports.import("env", "__linear_memory", memory_type(numbers.data_end));
    if let Some(table) = unit.table_type() {
        imports.import("env", TABLE_NAME, table);
    }
    for (entry, &number) in unit.entries.iter().zip(&numbers.of) {
        if let Kind::Global(global) = entry.kind {
            imports.import("env", &entry.name, global_type(global));
        } else if let Some(name) = entry.export_name() {
            exports.export(name, ExportKind::Func, number);
        }
    }
    let mut file = unit.start_file(imports);
    file.section(&exports).section(&unit.elements(&numbers));
    let ((code, starts), data) = (code(unit, &numbers), data(unit, &numbers));
    file.section(&RawSection { id: SectionId::Code.into(), data: &code.0 });
    file.section(&RawSection { id: SectionId::Data.into(), data: &data.0 });
    let mut relocated = vec![("CODE", code.1), ("DATA", data.1)];
    let (dwarf, ..) = unit.dwarf(|_| PADDED_BYTES)?;
    for section in &dwarf {
        custom(&mut file, section.name, &unit.resolve(section, &starts));
        let links = section.links.iter().map(|link| {
            // The symbols of these sections follow all others.
            let (reloc, target) = match link.anchor {
                Anchor::Start(symbol) => (Reloc::FunctionOffset, unit.described(symbol).0),
                Anchor::Section(index) => (Reloc::SectionOffset, unit.entries.len() + index),
                _ => unreachable!("a line table refers to nothing else"),
            };
            Link { at: link.offset, reloc, target, addend: link.addend as i32 }
        });
        relocated.push((section.name, links.collect()));
    }
    custom(&mut file, "linking", &linking(unit, &numbers, dwarf.len())?);
    for ((name, links), section) in relocated.into_iter().zip(CODE_SECTION..) {
        if !links.is_empty() {
            custom(&mut file, &format!("reloc.{name}"), &relocations(section, &links));
        }
    }
    unit.write_features(&mut file);
    Ok(file.finish())
}

/// The content of the code section, and its links by their places in that; and where each body starts.
fn code(unit: &Unit<'_>, numbers: &Numbers) -> ((Vec<u8>, Vec<Link>), Vec<usize>) {
    let (mut bytes, mut links, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    unit.functions.len().encode(&mut bytes);
    for function in &unit.functions {
        (function.body.bytes.len() + PADDED_BYTES * function.links.len()).encode(&mut bytes);
        starts.push(bytes.len());
        splice(&mut bytes, &function.body.bytes, &function.links, |bytes, link| {
            links.push(Link { at: bytes.len(), ..*link });
            let value = unit.value(numbers, link, 0);
            let value = if link.reloc.is_signed() { i64::from(value as i32) } else { value.into() };
            let more = |group: usize| if group + 1 < PADDED_BYTES { 0x80 } else { 0 };
            bytes.extend((0..PADDED_BYTES).map(|group| (value >> (7 * group)) as u8 & 0x7f | more(group)));
        });
    }
    ((bytes, links), starts)
}

/// The same for the data section.
fn data(unit: &Unit<'_>, numbers: &Numbers) -> (Vec<u8>, Vec<Link>) {
    let (mut bytes, mut links) = (Vec::new(), Vec::new());
    unit.segments.len().encode(&mut bytes);
    for (index, segment) in unit.segments.iter().enumerate() {
        bytes.push(0);
        ConstExpr::i32_const(numbers.addresses[index] as i32).encode(&mut bytes);
        segment.data.size.encode(&mut bytes);
        let start = bytes.len();
        links.extend(segment.links.iter().map(|link| Link { at: start + link.at, ..*link }));
        bytes.extend(unit.content(numbers, index));
        bytes.resize(start + segment.data.size as usize, 0);
    }
    (bytes, links)
}

fn relocations(section: u32, links: &[Link]) -> Vec<u8> {
    let mut bytes = Vec::new();
    section.encode(&mut bytes);
    links.len().encode(&mut bytes);
    for link in links {
        bytes.push(link.reloc as u8);
        link.at.encode(&mut bytes);
        link.target.encode(&mut bytes);
        if matches!(
            link.reloc,
            Reloc::Offset
                | Reloc::Address
                | Reloc::AddressWord
                | Reloc::TlsAddress
                | Reloc::RelativeWord
                | Reloc::FunctionOffset
                | Reloc::SectionOffset
        ) {
            link.addend.encode(&mut bytes);
        }
    }
    bytes
}

/// Appends a subsection that lists `items`, if there are any.
fn subsection<T>(
    out: &mut Vec<u8>,
    kind: u8,
    items: impl ExactSizeIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    if items.len() != 0 {
        let mut bytes = Vec::new();
        items.len().encode(&mut bytes);
        items.for_each(|item| write(&mut bytes, item));
        out.push(kind);
        bytes.encode(out);
    }
}

fn linking(unit: &Unit<'_>, numbers: &Numbers, debug_sections: usize) -> Result<Vec<u8>> {
    let mut out = vec![LINKING_VERSION];
    subsection(&mut out, SYMBOL_TABLE, 0..unit.entries.len() + debug_sections, |out, index| {
        let Some((entry, number)) = unit.entries.get(index).zip(numbers.of.get(index)) else {
            out.extend([SECTION_SYMBOL, Flags::LOCAL.bits() as u8]);
            return (CODE_SECTION as usize + 2 + index - unit.entries.len()).encode(out);
        };
        out.push(match entry.kind {
            Kind::Function { .. } => 0,
            Kind::Data(_) => 1,
            Kind::Global(_) => 2,
            Kind::Table => 5,
        });
        entry.flags.bits().encode(out);
        if let Kind::Data(place) = entry.kind {
            entry.name.encode(out);
            if let Some((segment, offset)) = place {
                let rest = unit.segments[segment].data.size as u32 - offset;
                [segment as u32, offset, rest].iter().for_each(|number| number.encode(out));
            }
        } else {
            number.encode(out);
            if entry.is_defined() || entry.flags.contains(Flags::EXPLICIT_NAME) {
                entry.name.encode(out);
            }
        }
    });
    subsection(&mut out, SEGMENT_INFO, unit.segments.iter(), |out, segment| {
        let is_thread_local = unit.entries[segment.entry].flags.contains(Flags::TLS);
        segment.name.encode(out);
        out.push(segment.data.align_log2);
        out.push(
            u8::from(segment.is_string)
                | u8::from(is_thread_local) << 1
                | u8::from(segment.data.is_retained) << 2,
        );
    });
    subsection(&mut out, INIT_FUNCS, unit.constructors.iter(), |out, (priority, entry)| {
        priority.encode(out);
        entry.encode(out);
    });
    let mut comdats: IndexMap<Comdat, Vec<[u32; 2]>> = IndexMap::default();
    let functions = (numbers.imported_functions..)
        .zip(&unit.functions)
        .map(|(index, code)| (code.entry, code.comdat, [1, index]));
    let segments =
        (0..).zip(&unit.segments).map(|(index, segment)| (segment.entry, segment.data.comdat, [0, index]));
    for (entry, comdat, member) in functions.chain(segments) {
        let Some(comdat) = comdat else { continue };
        if !unit.module.comdats[comdat].deduplicate {
            return Err(
                unit.entries[entry].error("is in a `nodeduplicate` comdat, which WebAssembly does not have")
            );
        }
        comdats.entry(comdat).or_default().push(member);
    }
    subsection(&mut out, COMDAT_INFO, comdats.into_iter(), |out, (comdat, members)| {
        unit.module.comdats[comdat].name.encode(out);
        out.push(0);
        members.len().encode(out);
        members.as_flattened().iter().for_each(|number| number.encode(out));
    });
    Ok(out)
}
