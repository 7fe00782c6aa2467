//! What objects and finished modules have in common: the index spaces and most sections.

use wasm_encoder::{
    ConstExpr, CustomSection, ElementSection, Elements, Encode, EntityType, FunctionSection, GlobalType,
    ImportSection, MemoryType, Module, RefType, TableType, TypeSection, ValType,
};

use super::{Kind, Link, Reloc, Unit};
use crate::frame::Global;

pub(super) const PAGE_BYTES: u64 = 1 << 16;

/// The numbers that a file gives to its entries.
pub(super) struct Numbers {
    /// For each entry, its index among the functions or the globals, or its address.
    pub(super) of: Vec<u32>,
    pub(super) imported_functions: u32,
    pub(super) addresses: Vec<u32>,
    /// The end of the last segment.
    pub(super) data_end: u64,
}

pub(super) fn memory_type(bytes: u64) -> MemoryType {
    MemoryType {
        minimum: bytes.div_ceil(PAGE_BYTES),
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    }
}

pub(super) fn global_type(global: Global) -> GlobalType {
    GlobalType { val_type: ValType::I32, mutable: global.is_mutable(), shared: false }
}

pub(super) fn custom(file: &mut Module, name: &str, data: &[u8]) {
    file.section(&CustomSection { name: name.into(), data: data.into() });
}

impl Unit<'_> {
    /// Numbers everything, with the data from the address `start` on.
    pub(super) fn numbers(&self, start: u64) -> Numbers {
        let mut data_end = start;
        let place = |segment: &super::Segment<'_>| {
            let address = data_end.next_multiple_of(1 << segment.data.align_log2);
            data_end = address + segment.data.size;
            address as u32
        };
        let addresses: Vec<u32> = self.segments.iter().map(place).collect();
        let imported_functions = self
            .entries
            .iter()
            .filter(|entry| matches!(entry.kind, Kind::Function { code: None, .. }))
            .count() as u32;
        let (mut functions, mut globals) = (0.., 0..);
        let number = |entry: &super::Entry<'_>| match entry.kind {
            Kind::Function { code: Some(code), .. } => imported_functions + code as u32,
            Kind::Function { code: None, .. } => functions.next().unwrap_or_default(),
            Kind::Global(_) => globals.next().unwrap_or_default(),
            Kind::Data(Some((segment, offset))) => addresses[segment].wrapping_add(offset),
            Kind::Data(None) | Kind::Table => 0,
        };
        Numbers { of: self.entries.iter().map(number).collect(), imported_functions, addresses, data_end }
    }

    /// The number that `link` stands for, in code or in the segment at the address `home`.
    pub(super) fn value(&self, numbers: &Numbers, link: &Link, home: u32) -> u32 {
        let address = || numbers.of[link.target].wrapping_add_signed(link.addend);
        match link.reloc {
            Reloc::TypeIndex => link.target as u32,
            Reloc::TableIndex | Reloc::TableIndexWord => self
                .table
                .as_ref()
                .and_then(|table| table.get_index_of(&link.target))
                .map_or(0, |index| index as u32 + 1),
            Reloc::RelativeWord => address().wrapping_sub(home.wrapping_add(link.at as u32)),
            _ => address(),
        }
    }

    /// The first bytes of segment number `index`, with its addresses in place.
    pub(super) fn content(&self, numbers: &Numbers, index: usize) -> Vec<u8> {
        let mut bytes = self.segments[index].bytes.clone();
        for link in &self.segments[index].links {
            bytes[link.at..link.at + 4]
                .copy_from_slice(&self.value(numbers, link, numbers.addresses[index]).to_le_bytes());
        }
        bytes
    }

    pub(super) fn table_type(&self) -> Option<TableType> {
        let minimum = self.table.as_ref()?.len() as u64 + 1;
        Some(TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum,
            maximum: None,
            shared: false,
        })
    }

    /// Starts a file with its types, its `imports` and the imported functions, and its own functions.
    pub(super) fn start_file(&self, mut imports: ImportSection) -> Module {
        const TYPES: [ValType; 5] = [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];
        let (mut types, mut functions) = (TypeSection::new(), FunctionSection::new());
        for ty in self.types.keys() {
            let [params, results] =
                [&ty.params, &ty.results].map(|list| list.iter().map(|class| TYPES[usize::from(class.0)]));
            types.ty().function(params, results);
        }
        for entry in &self.entries {
            if let Kind::Function { ty: Some(ty), code: None } = entry.kind {
                let (module, name) = entry.import();
                imports.import(module, name, EntityType::Function(ty));
            }
        }
        self.functions.iter().for_each(|function| _ = functions.function(self.type_of(function.entry)));
        let mut file = Module::new();
        file.section(&types).section(&imports).section(&functions);
        file
    }

    pub(super) fn elements(&self, numbers: &Numbers) -> ElementSection {
        let mut section = ElementSection::new();
        if let Some(table) = self.table.as_ref().filter(|table| !table.is_empty()) {
            let functions = table.keys().map(|&entry| numbers.of[entry]).collect();
            section.active(None, &ConstExpr::i32_const(1), Elements::Functions(functions));
        }
        section
    }

    pub(super) fn write_features(&self, file: &mut Module) {
        let (features, mut bytes) = (self.feature_list(), Vec::new());
        features.len().encode(&mut bytes);
        for (prefix, name) in features {
            bytes.push(prefix);
            name.encode(&mut bytes);
        }
        custom(file, "target_features", &bytes);
    }
}

/// Appends `bytes` to `out`, with what `fill` appends at each of `links`.
pub(super) fn splice(
    out: &mut Vec<u8>,
    bytes: &[u8],
    links: &[Link],
    mut fill: impl FnMut(&mut Vec<u8>, &Link),
) {
    let mut done = 0;
    for link in links {
        out.extend_from_slice(&bytes[done..link.at]);
        fill(out, link);
        done = link.at;
    }
    out.extend_from_slice(&bytes[done..]);
}

impl Reloc {
    /// Whether code holds its value as a signed number.
    pub(super) fn is_signed(self) -> bool {
        matches!(self, Reloc::TableIndex | Reloc::Address | Reloc::TlsAddress)
    }
}
