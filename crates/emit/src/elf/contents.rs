//! The bytes, relocations and marks of one ELF section.

use defuse_mir::{DataReloc, Definition, Error, Result, Symbol};
use object::elf;

use crate::sections::{Item, Place, resolve_alias};
use crate::{Chunk, Object, RelocTarget};

/// What an entry of the symbol table stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target {
    Symbol(Symbol),
    Section(usize),
    Nothing,
}

pub(super) struct SectionReloc {
    pub(super) offset: u64,
    pub(super) kind: u32,
    pub(super) target: Target,
    pub(super) addend: i64,
}

#[derive(Default)]
pub(super) struct Contents {
    pub(super) bytes: Vec<u8>,
    pub(super) relocs: Vec<SectionReloc>,
    pub(super) marks: Vec<(u64, &'static str)>,
}

impl Contents {
    pub(super) fn new(object: &Object<'_>, index: usize) -> Result<Contents> {
        let section = &object.sections.all[index];
        let mut contents = Contents::default();
        if section.kind == elf::SHT_NOBITS {
            return Ok(contents);
        }
        contents.bytes = vec![0; section.size as usize];
        for &(offset, item) in &section.items {
            let place = Place { section: index, offset };
            match item {
                Item::Function(function) => {
                    contents.add_chunk(object, function, offset, &object.functions[function].chunk)
                }
                Item::Companion(function, which) => {
                    contents.add_chunk(
                        object,
                        function,
                        offset,
                        &object.functions[function].companions[which].chunk,
                    );
                }
                Item::Description(which) => {
                    contents.add_chunk(object, 0, offset, &object.descriptions[which])
                }
                Item::Assembled(which) => contents.add_chunk(object, 0, offset, &object.assembled[which]),
                Item::Variable(symbol) => {
                    let declared = object.module.symbol(symbol);
                    let Definition::Data(data) = &declared.definition else { continue };
                    contents.bytes[offset as usize..][..data.bytes.len()].copy_from_slice(&data.bytes);
                    for reloc in &data.relocs {
                        contents
                            .add_address(object, place, reloc)
                            .map_err(|error| error.or_at(declared.origin))?;
                    }
                }
                Item::Cell(symbol) => {
                    contents.add_address(object, place, &DataReloc::new(0, section.size as u8, symbol, 0))?
                }
                Item::Initializer(symbol) => {
                    contents.add_address(
                        object,
                        place,
                        &DataReloc::new(0, object.module.layout.pointer.bytes() as u8, symbol, 0),
                    )?;
                    if let (Some((kind, _)), Some(last)) =
                        (object.format.initializer_reloc, contents.relocs.last_mut())
                    {
                        last.kind = kind;
                    }
                }
            }
        }
        if let Some(add_offset) = object.format.section_relative {
            for reloc in &mut contents.relocs {
                if let Target::Symbol(symbol) = reloc.target
                    && object.module.symbol(symbol).linkage.is_local()
                    && let Some(place) = object.sections.symbols.get(&symbol)
                {
                    add_offset(
                        object.module,
                        reloc.kind,
                        &mut contents.bytes[reloc.offset as usize..],
                        place.offset,
                    );
                    (reloc.target, reloc.addend) =
                        (Target::Section(place.section), reloc.addend + place.offset as i64);
                }
            }
        }
        Ok(contents)
    }

    fn add_chunk(&mut self, object: &Object<'_>, function: usize, start: u64, chunk: &Chunk) {
        self.bytes[start as usize..][..chunk.bytes.len()].copy_from_slice(&chunk.bytes);
        for &(offset, name) in &chunk.marks {
            if self.marks.last().is_none_or(|last| last.1 != name) {
                self.marks.push((start + offset, name));
            }
        }
        for reloc in &chunk.relocs {
            let offset = start + reloc.offset;
            let mut in_section = |place: Place| {
                if !object.format.explicit_addends {
                    self.add_in_place(object, offset, 4, place.offset as i64);
                }
                (Target::Section(place.section), reloc.addend + place.offset as i64)
            };
            let (target, addend) = match reloc.target {
                RelocTarget::Symbol(symbol) => (Target::Symbol(symbol), reloc.addend),
                RelocTarget::Nothing => (Target::Nothing, reloc.addend),
                RelocTarget::SectionOf(symbol) => {
                    (Target::Section(object.sections.symbols[&symbol].section), reloc.addend)
                }
                RelocTarget::Cell(symbol) => in_section(object.sections.cells[&symbol]),
                RelocTarget::Description(index) => {
                    (Target::Section(object.sections.descriptions[index as usize]), reloc.addend)
                }
                RelocTarget::Function => {
                    in_section(object.sections.symbols[&object.functions[function].symbol])
                }
                RelocTarget::Companion(which) => {
                    in_section(object.sections.companions[function][usize::from(which)])
                }
            };
            self.relocs.push(SectionReloc { offset, kind: reloc.kind, target, addend });
        }
    }

    /// Writes the address `reloc` of the data that starts at `start`.
    fn add_address(&mut self, object: &Object<'_>, start: Place, reloc: &DataReloc) -> Result<()> {
        let (offset, (kind, addend)) = (start.offset + reloc.offset, resolve(object, start, reloc)?);
        if kind.is_none() || !object.format.explicit_addends {
            self.add_in_place(object, offset, reloc.size, addend);
        }
        self.relocs.extend(kind.map(|kind| SectionReloc {
            offset,
            kind,
            target: Target::Symbol(reloc.symbol),
            addend,
        }));
        Ok(())
    }

    fn add_in_place(&mut self, object: &Object<'_>, offset: u64, size: u8, amount: i64) {
        let field = &mut self.bytes[offset as usize..][..usize::from(size)];
        add_in_place(field, object.module.layout.big_endian, amount);
    }
}

/// Adds `amount` to the number that `field` holds.
pub fn add_in_place(field: &mut [u8], big_endian: bool, amount: i64) {
    let mut carry = i128::from(amount);
    for index in 0..field.len() {
        let byte = &mut field[if big_endian { field.len() - 1 - index } else { index }];
        carry += i128::from(*byte);
        *byte = carry as u8;
        carry >>= 8;
    }
}

/// The kind of relocation for the address `reloc` of the data at `start`, if it needs one, and its addend.
pub(super) fn resolve(object: &Object<'_>, start: Place, reloc: &DataReloc) -> Result<(Option<u32>, i64)> {
    let locate = |symbol| -> Result<Option<(usize, i64)>> {
        let (symbol, extra) = resolve_alias(object.module, symbol)?;
        Ok(object.sections.symbols.get(&symbol).map(|place| (place.section, place.offset as i64 + extra)))
    };
    let mut addend = reloc.addend;
    if let Some(minus) = reloc.minus {
        let is_fixed = object.module.symbol(reloc.symbol).kind == defuse_mir::SymbolKind::Label;
        match (locate(reloc.symbol)?, locate(minus)?) {
            (Some(to), Some(from)) if to.0 == from.0 && is_fixed => {
                return Ok((None, addend.wrapping_add(to.1 - from.1)));
            }
            (_, Some(from)) if from.0 == start.section => {
                addend = addend.wrapping_add((start.offset + reloc.offset) as i64 - from.1)
            }
            _ => {
                let name = object.module.symbol(minus).display_name();
                return Err(Error::new(format!(
                    "data cannot subtract the address of `@{name}`, which is in another section"
                )));
            }
        }
    }
    let kind = (object.format.data_reloc)(reloc.size, reloc.minus.is_some());
    let missing =
        || Error::new(format!("the target has no relocation for an address of {} bytes", reloc.size));
    Ok((Some(kind.ok_or_else(missing)?), addend))
}
