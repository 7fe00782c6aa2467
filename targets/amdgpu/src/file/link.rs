//! Makes a loadable code object of one relocatable object, as `ld.lld -shared` would.
//!
//! Each loaded section becomes a segment of its own, whose address is its offset in the file. Every
//! symbol binds within the object, so only addresses in data and in the global offset table are left
//! for the loader.

use defuse_mir::{Error, IndexMap, Result};
use object::read::elf::{ElfFile64, FileHeader as _, SectionHeader as _};
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer};
use object::{Endianness, Object as _, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, elf};

use super::{R_AMDGPU_ABS64, R_AMDGPU_REL32, R_AMDGPU_REL64};
use crate::encode::{R_AMDGPU_GOTPCREL32_LO, R_AMDGPU_REL32_LO};

const R_AMDGPU_RELATIVE64: u32 = 13;
const PAGE: usize = 0x1000;
const LITTLE: Endianness = Endianness::Little;
/// The most zeros that are written for variables with no content.
const MAX_BYTES: u64 = 1 << 30;

type Input<'a> = ElfFile64<'a, Endianness>;

/// A section of the output.
struct Part<'a> {
    name: &'a [u8],
    kind: u32,
    flags: u32,
    bytes: Vec<u8>,
    index: SectionIndex,
    address: usize,
}

pub(super) fn shared_object(relocatable: &[u8]) -> Result<Vec<u8>> {
    let input = Input::parse(relocatable).expect("it was just written");
    let mut parts = IndexMap::default();
    for section in input.sections() {
        let header = section.elf_section_header();
        let (kind, flags) = (
            header.sh_type(LITTLE),
            header.sh_flags(LITTLE) as u32 & (elf::SHF_ALLOC | elf::SHF_WRITE | elf::SHF_EXECINSTR),
        );
        if section.size() > MAX_BYTES || section.align() > PAGE as u64 {
            return Err(Error::new(
                "a section of a finished code object is past the limit of 1 GiB, or of an alignment of 4 KiB",
            ));
        }
        if flags & elf::SHF_ALLOC != 0 {
            let mut bytes = section.data().unwrap_or_default().to_vec();
            bytes.resize(section.size() as usize, 0);
            let (name, kind) = (
                section.name_bytes().unwrap_or_default(),
                if kind == elf::SHT_NOBITS { elf::SHT_PROGBITS } else { kind },
            );
            parts.insert(
                Some(section.index()),
                Part { name, kind, flags, bytes, index: SectionIndex(0), address: 0 },
            );
        }
    }
    let relocations = || {
        let loaded = input
            .sections()
            .filter(|it| it.elf_section_header().sh_flags(LITTLE) as u32 & elf::SHF_ALLOC != 0);
        loaded.flat_map(|section| section.relocations().map(move |entry| (section.index(), entry)))
    };
    let kind_of = |flags| if let RelocationFlags::Elf { r_type } = flags { r_type } else { 0 };
    let symbol_of =
        |target| if let RelocationTarget::Symbol(index) = target { index } else { object::SymbolIndex(0) };
    let table: IndexMap<_, ()> = relocations()
        .filter(|(_, (_, reloc))| kind_of(reloc.flags()) == R_AMDGPU_GOTPCREL32_LO)
        .map(|(_, (_, reloc))| (symbol_of(reloc.target()), ()))
        .collect();
    let got = Part {
        name: b".got",
        kind: elf::SHT_PROGBITS,
        flags: elf::SHF_ALLOC | elf::SHF_WRITE,
        bytes: vec![0; 8 * table.len()],
        index: SectionIndex(0),
        address: 0,
    };
    parts.extend((!table.is_empty()).then_some((None, got)));
    let exported: Vec<_> =
        input.symbols().filter(|symbol| symbol.is_global() && symbol.section_index().is_some()).collect();
    let dynamic_relocs = table.len()
        + relocations().filter(|(_, (_, reloc))| kind_of(reloc.flags()) == R_AMDGPU_ABS64).count();
    let note = parts.values().position(|part| part.kind == elf::SHT_NOTE);

    let mut file = Vec::new();
    let mut out = Writer::new(LITTLE, true, &mut file);
    out.reserve_file_header();
    out.reserve_program_headers(parts.len() as u32 + 2 + u32::from(note.is_some()));
    let dynsym_index = out.reserve_dynsym_section_index();
    out.reserve_hash_section_index();
    out.reserve_dynstr_section_index();
    out.reserve_section_index();
    out.reserve_dynamic_section_index();
    let rela_name = out.add_section_name(b".rela.dyn");
    let part_names: Vec<_> = parts.values().map(|part| out.add_section_name(part.name)).collect();
    parts.values_mut().for_each(|part| part.index = out.reserve_section_index());
    out.reserve_shstrtab_section_index();
    out.reserve_null_dynamic_symbol_index();
    let names: Vec<_> = exported
        .iter()
        .map(|symbol| {
            (
                out.reserve_dynamic_symbol_index(),
                out.add_dynamic_string(symbol.name_bytes().unwrap_or_default()),
            )
                .1
        })
        .collect();
    let chains = exported.len() as u32 + 1;
    let (dynsym, hash, dynstr) =
        (out.reserve_dynsym(), out.reserve_hash(chains, chains), out.reserve_dynstr());
    let rela = out.reserve_relocations(dynamic_relocs, true);
    let tags = [
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, 24),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, out.dynstr_len()),
        (elf::DT_HASH, hash),
        (elf::DT_RELA, rela),
        (elf::DT_RELASZ, 24 * dynamic_relocs),
        (elf::DT_RELAENT, 24),
        (elf::DT_NULL, 0),
    ];
    let dynamic = out.reserve_dynamic(tags.len());
    let tables_end = out.reserved_len();
    parts.values_mut().for_each(|part| part.address = out.reserve(part.bytes.len(), PAGE));
    out.reserve_shstrtab();
    out.reserve_section_headers();

    let address_of = |parts: &IndexMap<_, Part<'_>>, index| {
        let symbol = input.symbol_by_index(index).expect("a relocation has a symbol");
        let part = symbol.section_index().and_then(|section| parts.get(&Some(section)));
        part.map(|part| part.address as i64 + symbol.address() as i64).ok_or_else(|| {
            Error::new(format!(
                "a finished code object needs a definition of `@{}`",
                symbol.name_bytes().unwrap_or_default().escape_ascii()
            ))
        })
    };
    let relative = |place: usize, r_addend| Rel {
        r_offset: place as u64,
        r_sym: 0,
        r_type: R_AMDGPU_RELATIVE64,
        r_addend,
    };
    let mut for_loader = Vec::new();
    for (slot, &symbol) in table.keys().enumerate() {
        for_loader.push(relative(parts[&None].address + 8 * slot, address_of(&parts, symbol)?));
    }
    for (section, (offset, reloc)) in relocations() {
        let (kind, symbol, place) = (
            kind_of(reloc.flags()),
            symbol_of(reloc.target()),
            parts[&Some(section)].address + offset as usize,
        );
        let target = match table.get_index_of(&symbol).filter(|_| kind & !1 == R_AMDGPU_GOTPCREL32_LO) {
            Some(slot) => (parts[&None].address + 8 * slot) as i64,
            None => address_of(&parts, symbol)?,
        };
        let distance = (target + reloc.addend() - place as i64).to_le_bytes();
        let bytes = match kind {
            R_AMDGPU_ABS64 => {
                for_loader.push(relative(place, target + reloc.addend()));
                continue;
            }
            R_AMDGPU_REL64 => &distance[..],
            R_AMDGPU_REL32 | R_AMDGPU_REL32_LO | R_AMDGPU_GOTPCREL32_LO => &distance[..4],
            _ => &distance[4..],
        };
        parts[&Some(section)].bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }

    let (header, ident) = (input.elf_header(), input.elf_header().e_ident());
    let header = FileHeader {
        os_abi: ident.os_abi,
        abi_version: ident.abi_version,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: header.e_flags(LITTLE),
    };
    out.write_file_header(&header)
        .map_err(|error| Error::new(format!("cannot write the code object: {error}")))?;
    out.write_align_program_headers();
    let mut segment = |p_type, p_flags, start: usize, size: usize, align: usize| {
        let [start, size] = [start, size].map(|number| number as u64);
        out.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset: start,
            p_vaddr: start,
            p_paddr: start,
            p_filesz: size,
            p_memsz: size,
            p_align: align as u64,
        });
    };
    segment(elf::PT_LOAD, elf::PF_R, 0, tables_end, PAGE);
    for part in parts.values() {
        let rights = [(elf::SHF_WRITE, elf::PF_W), (elf::SHF_EXECINSTR, elf::PF_X)]
            .iter()
            .filter(|right| part.flags & right.0 != 0)
            .map(|right| right.1);
        segment(elf::PT_LOAD, elf::PF_R | rights.sum::<u32>(), part.address, part.bytes.len(), PAGE);
    }
    segment(elf::PT_DYNAMIC, elf::PF_R, dynamic, 16 * tags.len(), 8);
    note.into_iter()
        .for_each(|at| segment(elf::PT_NOTE, elf::PF_R, parts[at].address, parts[at].bytes.len(), 4));
    out.write_null_dynamic_symbol();
    for (symbol, name) in exported.iter().zip(names) {
        let (raw, section) = (symbol.elf_symbol(), parts.get(&symbol.section_index()).map(|part| part.index));
        let st_value = address_of(&parts, symbol.index())? as u64;
        out.write_dynamic_symbol(&Sym {
            name: Some(name),
            section,
            st_info: raw.st_info,
            st_other: raw.st_other,
            st_shndx: 0,
            st_value,
            st_size: symbol.size(),
        });
    }
    out.write_hash(chains, chains, |index| {
        Some(elf::hash(exported.get((index as usize).checked_sub(1)?)?.name_bytes().ok()?))
    });
    out.write_dynstr();
    out.write_align_relocation();
    for_loader.iter().for_each(|reloc| out.write_relocation(true, reloc));
    out.write_align_dynamic();
    tags.into_iter().for_each(|(tag, value)| out.write_dynamic(tag, value as u64));
    for part in parts.values() {
        out.pad_until(part.address);
        out.write(&part.bytes);
    }
    out.write_shstrtab();
    let loaded = |name, sh_type, flags: u32, start: usize, size: usize| SectionHeader {
        name: Some(name),
        sh_type,
        sh_flags: flags.into(),
        sh_addr: start as u64,
        sh_offset: start as u64,
        sh_size: size as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 4,
        sh_entsize: 0,
    };
    out.write_null_section_header();
    out.write_dynsym_section_header(dynsym as u64, 1);
    out.write_hash_section_header(hash as u64);
    out.write_dynstr_section_header(dynstr as u64);
    out.write_section_header(&SectionHeader {
        sh_link: dynsym_index.0,
        sh_entsize: 24,
        ..loaded(rela_name, elf::SHT_RELA, elf::SHF_ALLOC, rela, 24 * dynamic_relocs)
    });
    out.write_dynamic_section_header(dynamic as u64);
    for (part, name) in parts.values().zip(part_names) {
        out.write_section_header(&loaded(name, part.kind, part.flags, part.address, part.bytes.len()));
    }
    out.write_shstrtab_section_header();
    Ok(file)
}
