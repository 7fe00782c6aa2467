//! The object file: ELF as libbpf reads it.

use defuse_emit::{Chunk, Format, FunctionCode, Object, abi as elf};
use defuse_mir::{Module, Result};
use defuse_target::{FileType, Options};

use crate::btf::Btf;
use crate::encode::Notes;

/// An address in a 64-bit immediate.
pub(crate) const R_BPF_64_64: u32 = 1;
const R_BPF_64_ABS64: u32 = 2;
pub(crate) const R_BPF_64_ABS32: u32 = 3;
/// An offset in a section, which only a static linker adjusts.
pub(crate) const R_BPF_64_NODYLD32: u32 = 4;
/// A call.
pub(crate) const R_BPF_64_32: u32 = 10;

/// Where an instruction has its immediate.
pub(crate) const IMM_BYTES: std::ops::Range<usize> = 4..8;

pub(crate) fn write(
    module: &Module,
    options: &Options,
    compiled: Vec<(FunctionCode, Notes)>,
) -> Result<Vec<u8>> {
    let with_text = options.file_type == FileType::Assembly;
    let (mut functions, notes): (Vec<FunctionCode>, Vec<Notes>) = compiled.into_iter().unzip();
    let mut format = Format::new(elf::EM_BPF, options, |size, is_relative| match (size, is_relative) {
        (8, false) => Some(R_BPF_64_ABS64),
        (4, false) => Some(R_BPF_64_ABS32),
        _ => None,
    });
    // The loader relocates whatever it maps, read-only data too.
    (format.explicit_addends, format.position_independent) = (false, false);
    // libbpf knows a static function by its section and offset only.
    format.section_relative = Some(|module, kind, bytes, offset| match kind {
        R_BPF_64_32 => add_in_place(module, &mut bytes[IMM_BYTES], offset / 8),
        R_BPF_64_64 => add_in_place(module, &mut bytes[IMM_BYTES], offset),
        R_BPF_64_ABS64 => add_in_place(module, &mut bytes[..8], offset),
        _ => add_in_place(module, &mut bytes[..4], offset),
    });
    format.space_section = Some(".addr_space.");

    let btf = Btf::of_functions(module, &mut functions, &notes)?;
    let mut object = Object::new(module, &format, &functions)?;
    if let Some(btf) = btf {
        btf.add_sections(&mut object, with_text)?;
    }
    object.write()
}

/// Appends the low `size` bytes of `number`.
#[inline]
pub(crate) fn put_number(out: &mut Chunk, module: &Module, number: u64, size: usize) {
    if module.layout.big_endian {
        out.put(&number.to_be_bytes()[8 - size..])
    } else {
        out.put(&number.to_le_bytes()[..size])
    }
}

/// Adds `amount` to the number that `field` holds.
pub(crate) fn add_in_place(module: &Module, field: &mut [u8], amount: u64) {
    defuse_emit::add_in_place(field, module.layout.big_endian, amount as i64);
}
