//! Writes an [`Object`] as a relocatable ELF file.

mod contents;
mod symbols;

use defuse_mir::{Comdat, Error, IndexMap, Result};
use object::write::elf::{FileHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, elf};

pub use contents::add_in_place;
pub(crate) use symbols::referenced_symbols;

use crate::Object;
use contents::Contents;
use symbols::{Home, SymbolTable};

/// Where the parts of one section go in the file.
#[derive(Clone, Copy, Default)]
struct Reserved {
    index: SectionIndex,
    data: usize,
    relocs: usize,
}

/// Refuses what [`write`] would for the sake of a difference of addresses.
pub(crate) fn check_differences(object: &Object<'_>) -> Result<()> {
    for (symbol, declared) in object.module.symbols() {
        if let defuse_mir::Definition::Data(data) = &declared.definition {
            for reloc in data.relocs.iter().filter(|reloc| reloc.minus.is_some()) {
                contents::resolve(object, object.sections.symbols[&symbol], reloc)
                    .map_err(|error| error.or_at(declared.origin))?;
            }
        }
    }
    Ok(())
}

pub(crate) fn write(object: &Object<'_>) -> Result<Vec<u8>> {
    let Object { module, format, sections, .. } = object;
    let contents: Vec<Contents> =
        (0..sections.all.len()).map(|index| Contents::new(object, index)).collect::<Result<_>>()?;
    let mut groups: IndexMap<Comdat, Vec<usize>> = IndexMap::default();
    for (index, key) in sections.all.keys().enumerate() {
        key.group.into_iter().for_each(|group| groups.entry(group).or_default().push(index));
    }
    let table = SymbolTable::new(object, &contents, groups.keys().copied())?;
    let prefix: &[u8] = if format.explicit_addends { b".rela" } else { b".rel" };
    let reloc_names: Vec<Vec<u8>> = sections.all.keys().map(|key| [prefix, &key.name].concat()).collect();
    let has_relocs = |index: usize| !contents[index].relocs.is_empty();
    let group_size =
        |members: &[usize]| members.len() + members.iter().filter(|&&index| has_relocs(index)).count();
    let stack_note = (".note.GNU-stack", elf::SHT_PROGBITS, Vec::new());
    let notes: Vec<_> = format.notes.iter().chain([&stack_note]).collect();

    let mut file = Vec::new();
    let endian = if module.layout.big_endian { Endianness::Big } else { Endianness::Little };
    let mut writer = Writer::new(endian, module.layout.pointer.bits() == 64, &mut file);

    writer.reserve_file_header();
    let group_name = (!groups.is_empty()).then(|| writer.add_section_name(b".group"));
    let group_offsets: Vec<usize> = groups
        .values()
        .map(|members| {
            writer.reserve_section_index();
            writer.reserve_comdat(group_size(members))
        })
        .collect();
    let mut reserved = vec![Reserved::default(); contents.len()];
    let mut names = Vec::new();
    for (index, (key, section)) in sections.all.iter().enumerate() {
        reserved[index].index = writer.reserve_section_index();
        reserved[index].data = writer.reserve(contents[index].bytes.len(), 1 << section.align_log2.min(12));
        let reloc_name = has_relocs(index).then(|| {
            writer.reserve_section_index();
            writer.add_section_name(&reloc_names[index])
        });
        names.push((writer.add_section_name(&key.name), reloc_name));
    }
    let note_places: Vec<_> = notes
        .iter()
        .map(|(name, _, bytes)| {
            writer.reserve_section_index();
            (writer.add_section_name(name.as_bytes()), writer.reserve(bytes.len(), 1))
        })
        .collect();
    let section_of = |home: Home| match home {
        Home::Section(index) => Some(reserved[index].index),
        Home::Special(_) => None,
    };
    let symbols: Vec<Sym> = table
        .entries
        .iter()
        .map(|entry| {
            writer.reserve_symbol_index(section_of(entry.home));
            Sym {
                name: (!entry.name.is_empty()).then(|| writer.add_string(&entry.name)),
                section: section_of(entry.home),
                st_info: entry.binding << 4 | entry.kind,
                st_other: entry.visibility,
                st_shndx: if let Home::Special(index) = entry.home { index } else { 0 },
                st_value: entry.value,
                st_size: entry.size,
            }
        })
        .collect();
    let symtab = writer.reserve_symtab_section_index();
    writer.reserve_symtab();
    if writer.symtab_shndx_needed() {
        writer.reserve_symtab_shndx_section_index();
    }
    writer.reserve_symtab_shndx();
    writer.reserve_strtab_section_index();
    writer.reserve_strtab();
    for index in (0..contents.len()).filter(|&index| has_relocs(index)) {
        reserved[index].relocs =
            writer.reserve_relocations(contents[index].relocs.len(), format.explicit_addends);
    }
    writer.reserve_shstrtab_section_index();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let retains = sections.all.values().any(|section| section.flags & elf::SHF_GNU_RETAIN != 0);
    let header = FileHeader {
        os_abi: object
            .format
            .os_abi
            .map_or(if retains { elf::ELFOSABI_GNU } else { elf::ELFOSABI_NONE }, |abi| abi.0),
        abi_version: object.format.os_abi.map_or(0, |abi| abi.1),
        e_type: elf::ET_REL,
        e_machine: format.machine,
        e_entry: 0,
        e_flags: format.flags,
    };
    writer
        .write_file_header(&header)
        .map_err(|error| Error::new(format!("cannot write the object: {error}")))?;
    for (&group, members) in &groups {
        writer.write_align(4);
        // The flags word has the shape of an entry, and the writer's own always asks for deduplication.
        writer.write_comdat_entry(SectionIndex(if module.comdats[group].deduplicate {
            elf::GRP_COMDAT
        } else {
            0
        }));
        for &index in members {
            for next in 0..=u32::from(has_relocs(index)) {
                writer.write_comdat_entry(SectionIndex(reserved[index].index.0 + next));
            }
        }
    }
    let section_data = reserved.iter().zip(&contents).map(|(place, contents)| (place.data, &contents.bytes));
    for (offset, bytes) in
        section_data.chain(note_places.iter().zip(&notes).map(|(place, note)| (place.1, &note.2)))
    {
        writer.pad_until(offset);
        writer.write(bytes);
    }
    writer.write_null_symbol();
    symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_symtab_shndx();
    writer.write_strtab();
    for contents in contents.iter().filter(|contents| !contents.relocs.is_empty()) {
        writer.write_align_relocation();
        for reloc in &contents.relocs {
            let rel = Rel {
                r_offset: reloc.offset,
                r_sym: table.index(reloc.target),
                r_type: reloc.kind,
                r_addend: reloc.addend,
            };
            writer.write_relocation(format.explicit_addends, &rel);
        }
    }
    writer.write_shstrtab();

    let plain = |name, sh_type, offset: usize, sh_size| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: offset as u64,
        sh_size,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    };
    writer.write_null_section_header();
    for (((&group, members), offset), name) in groups.iter().zip(group_offsets).zip(group_name.iter().cycle())
    {
        writer.write_comdat_section_header(
            *name,
            symtab,
            table.signature(group),
            offset,
            group_size(members),
        );
    }
    for (index, (key, section)) in sections.all.iter().enumerate() {
        let in_group = key.group.map_or(0, |_| elf::SHF_GROUP);
        writer.write_section_header(&SectionHeader {
            sh_flags: u64::from(section.flags | in_group),
            sh_link: key
                .owner
                .filter(|_| section.flags & elf::SHF_LINK_ORDER != 0)
                .map_or(0, |owner| reserved[owner].index.0),
            sh_addralign: 1 << section.align_log2,
            sh_entsize: section.entry_size,
            ..plain(names[index].0, section.kind, reserved[index].data, section.size)
        });
        if let Some(name) = names[index].1 {
            let word = u64::from(module.layout.pointer.bytes());
            let (kind, words) = if format.explicit_addends { (elf::SHT_RELA, 3) } else { (elf::SHT_REL, 2) };
            writer.write_section_header(&SectionHeader {
                sh_flags: u64::from(elf::SHF_INFO_LINK | in_group),
                sh_link: symtab.0,
                sh_info: reserved[index].index.0,
                sh_addralign: word,
                sh_entsize: word * words,
                ..plain(
                    name,
                    kind,
                    reserved[index].relocs,
                    contents[index].relocs.len() as u64 * word * words,
                )
            });
        }
    }
    for (&(name, offset), (_, kind, bytes)) in note_places.iter().zip(notes) {
        writer.write_section_header(&plain(name, *kind, offset, bytes.len() as u64));
    }
    writer.write_symtab_section_header(table.first_global());
    writer.write_symtab_shndx_section_header();
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(file)
}
