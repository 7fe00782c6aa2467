//! Loading a linked code object, as the ROCm runtime does.

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader};
use object::{
    LittleEndian as LE, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, elf,
};
use rmpv::Value;

use crate::kernel::{DESCRIPTOR_BYTES, Kernel, text};
use crate::memory::{Block, Memory};

const GFX942: u32 = 0x4c;
const XNACK_OFF: u32 = 2;
const METADATA_NOTE: u32 = 32;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const PAGE_BYTES: usize = 4096;

type Elf<'a> = ElfFile64<'a, LE>;

pub struct CodeObject {
    /// Where address 0 of the file is in memory.
    pub base: u64,
    pub executable: Vec<std::ops::Range<usize>>,
    pub may_replay: bool,
    pub kernels: Vec<Kernel>,
}

impl CodeObject {
    pub fn load(bytes: &[u8], memory: &mut Memory) -> Result<Self> {
        let file = Elf::parse(bytes)?;
        let header = file.elf_header();
        ensure!(
            header.e_machine(LE) == elf::EM_AMDGPU && header.e_flags(LE) & 0xff == GFX942,
            "not code for gfx942"
        );
        ensure!(header.e_type(LE) == elf::ET_DYN, "not a linked code object");
        ensure!(
            header.e_ident.os_abi == 64 && (2..=4).contains(&header.e_ident.abi_version),
            "not an HSA code object of version 4 to 6"
        );
        let (mut image, mut writable, mut executable) = (Vec::new(), Vec::new(), Vec::new());
        for segment in file.elf_program_headers().iter().filter(|segment| segment.p_type(LE) == elf::PT_LOAD)
        {
            let start = segment.p_vaddr(LE) as usize;
            let range = start..start + segment.p_memsz(LE) as usize;
            let data = segment
                .data(LE, bytes)
                .ok()
                .filter(|data| data.len() <= range.len())
                .context("a bad segment")?;
            image.resize(image.len().max(range.end), 0);
            image[start..][..data.len()].copy_from_slice(data);
            writable.extend((segment.p_flags(LE) & elf::PF_W != 0).then(|| range.clone()));
            executable.extend((segment.p_flags(LE) & elf::PF_X != 0).then_some(range));
        }
        let base = memory.next_address(image.len(), PAGE_BYTES);
        relocate(&file, &mut image, base)?;

        let metadata = metadata(&file)?;
        ensure!(metadata["amdhsa.version"][0].as_u64() == Some(1), "the metadata's version is not 1.x");
        ensure!(
            text(&metadata, "amdhsa.target")?.starts_with("amdgcn-amd-amdhsa--gfx942"),
            "another amdhsa.target"
        );
        let mut kernels = Vec::new();
        for kernel in metadata["amdhsa.kernels"].as_array().context("the metadata has no amdhsa.kernels")? {
            let name = text(kernel, ".symbol")?;
            let symbol =
                file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name) && symbol.is_definition());
            let at = symbol.with_context(|| format!("{name} is not a dynamic symbol"))?.address();
            let descriptor = image
                .get(at as usize..at as usize + DESCRIPTOR_BYTES)
                .context("a descriptor is not loaded")?;
            kernels.push(Kernel::new(kernel, descriptor, base + at).with_context(|| name.to_owned())?);
        }
        memory.allocate(Block::new("the code object", image).writable_only_in(writable), PAGE_BYTES);
        Ok(Self { base, executable, may_replay: header.e_flags(LE) >> 8 & 3 != XNACK_OFF, kernels })
    }
}

fn relocate(file: &Elf<'_>, image: &mut [u8], base: u64) -> Result<()> {
    for (offset, relocation) in file.dynamic_relocations().into_iter().flatten() {
        let target = match (relocation.flags(), relocation.target()) {
            (RelocationFlags::Elf { r_type: R_AMDGPU_RELATIVE64 }, _) => 0,
            (RelocationFlags::Elf { r_type: R_AMDGPU_ABS64 }, RelocationTarget::Symbol(index)) => {
                let symbol =
                    file.dynamic_symbol_table().context("no dynamic symbols")?.symbol_by_index(index)?;
                ensure!(!symbol.is_undefined(), "{} is undefined", symbol.name()?);
                symbol.address()
            }
            (flags, _) => bail!("the loader has no relocation {flags:?}"),
        };
        let place = image
            .get_mut(offset as usize..offset as usize + 8)
            .context("a relocation is outside the image")?;
        place.copy_from_slice(&(base + target).wrapping_add_signed(relocation.addend()).to_le_bytes());
    }
    Ok(())
}

fn metadata(file: &Elf<'_>) -> Result<Value> {
    for segment in file.elf_program_headers() {
        for note in segment.notes(LE, file.data())?.into_iter().flatten() {
            let note = note?;
            if note.name() == b"AMDGPU" && note.n_type(LE) == METADATA_NOTE {
                return Ok(rmpv::decode::read_value(&mut note.desc())?);
            }
        }
    }
    bail!("no segment holds the metadata note")
}
