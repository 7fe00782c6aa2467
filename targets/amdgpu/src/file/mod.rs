//! The code object: code, kernel descriptors and the metadata note, as the ROCm loader expects them.

mod descriptor;
mod link;
mod metadata;

use defuse_emit::{Chunk, Companion, Format, Object, abi as elf};
use defuse_mir::{Attributes, Error, HashMap, Module, Result};
use defuse_target::{FileType, Options};

use crate::abi::{LOCAL, Segment};
use crate::chip::Chip;
use crate::encode::{Compiled, Needs};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_REL32: u32 = 4;
const R_AMDGPU_REL64: u32 = 5;
/// The hardware fetches this far past the last instruction.
const PREFETCH_WORDS: usize = 256;

pub(crate) fn write(module: &Module, options: &Options, mut functions: Vec<Compiled>) -> Result<Vec<u8>> {
    let (chip, with_text) =
        (Chip::new(options, &Attributes::default())?, options.file_type == FileType::Assembly);
    let version = match module.flag("amdhsa_code_object_version").unwrap_or(600) {
        version @ (500 | 600) => version / 100,
        other => {
            return Err(Error::new(format!(
                "code object version {} is not supported; 5 and 6 are",
                other / 100
            )));
        }
    };
    let mut kernels = Vec::new();
    for (needs, function) in total_needs(&functions).into_iter().zip(&mut functions) {
        let (Some(kernel), declared) = (function.kernel, module.symbol(function.code.symbol)) else {
            continue;
        };
        if needs.stack_bytes > chip.scratch_bytes {
            return Err(Error::at(
                declared.origin,
                format!("the stack is past the limit of {} bytes", chip.scratch_bytes),
            ));
        }
        let signature = declared
            .signature
            .as_deref()
            .ok_or_else(|| Error::at(declared.origin, "a kernel must declare its signature"))?;
        let described = descriptor::Described::new(
            chip,
            function.code.symbol,
            signature,
            Segment::new(signature),
            kernel,
            needs,
        );
        function.code.companions.push(described.descriptor(module, with_text));
        kernels.push(described);
    }
    if let Some(last) = functions.last_mut() {
        let mut padding = Chunk::new(with_text);
        padding.put(&0xbf80_0000u32.to_le_bytes().repeat(PREFETCH_WORDS));
        padding.line(format_args!(".fill\t{PREFETCH_WORDS}, 4, 0xbf800000"));
        let note = metadata::note(module, chip, &kernels, with_text)?;
        last.code
            .companions
            .extend([pooled(".text", elf::SHT_PROGBITS, padding), pooled(".note", elf::SHT_NOTE, note)]);
    }

    let mut format = Format::new(elf::EM_AMDGPU, options, |size, is_relative| match (size, is_relative) {
        (8, false) => Some(R_AMDGPU_ABS64),
        (4, false) => Some(R_AMDGPU_ABS32),
        (4, true) => Some(R_AMDGPU_REL32),
        (8, true) => Some(R_AMDGPU_REL64),
        _ => None,
    });
    (format.flags, format.os_abi) = (chip.elf_flags(), Some((ELFOSABI_AMDGPU_HSA, version as u8 - 2)));
    (format.position_independent, format.absent_space) = (true, Some(LOCAL));
    format.preamble = format!(
        "\t.amdgcn_target \"{}\"\n\t.amdhsa_code_object_version {version}\n",
        metadata::target_id(chip)
    );
    let code: Vec<_> = functions.into_iter().map(|function| function.code).collect();
    let file = Object::new(module, &format, &code)?.write()?;
    if options.file_type == FileType::Module { link::shared_object(&file) } else { Ok(file) }
}

fn pooled(section: &'static str, kind: u32, chunk: Chunk) -> Companion {
    let mut companion = Companion::new(section, kind, false, chunk);
    companion.is_pooled = true;
    companion
}

impl Needs {
    /// What a function that needs this needs if it calls one that needs `callee`, whose frame starts at `base`.
    fn calling(self, callee: Needs, base: u32) -> Needs {
        Needs {
            vectors: self.vectors.max(callee.vectors),
            scalars: self.scalars.max(callee.scalars),
            local_bytes: self.local_bytes.max(callee.local_bytes),
            stack_bytes: self.stack_bytes.max(base.saturating_add(callee.stack_bytes)),
            is_stack_open: self.is_stack_open || callee.is_stack_open,
        }
    }
}

/// What each function needs with all that it calls. One that may reach any function needs what all do.
fn total_needs(functions: &[Compiled]) -> Vec<Needs> {
    let indices: HashMap<_, _> =
        functions.iter().enumerate().map(|(index, function)| (function.code.symbol, index)).collect();
    let (mut callers, mut waiting) = (vec![Vec::new(); functions.len()], vec![0; functions.len()]);
    for (index, function) in functions.iter().enumerate() {
        // An alias hides which function is meant, and so waits for ever.
        waiting[index] = function.callees.len() + usize::from(function.needs.is_stack_open);
        function
            .callees
            .iter()
            .filter_map(|callee| indices.get(callee))
            .for_each(|&callee| callers[callee].push(index));
    }
    let mut totals: Vec<Needs> = functions.iter().map(|function| function.needs).collect();
    let mut ready: Vec<usize> = (0..functions.len()).filter(|&index| waiting[index] == 0).collect();
    while let Some(callee) = ready.pop() {
        for &caller in &callers[callee] {
            totals[caller] = totals[caller].calling(totals[callee], functions[caller].needs.stack_bytes);
            waiting[caller] -= 1;
            ready.extend((waiting[caller] == 0).then_some(caller));
        }
    }
    let callable = functions.iter().zip(&totals).filter(|entry| entry.0.kernel.is_none());
    let any = callable
        .fold(Needs { is_stack_open: true, ..Needs::default() }, |all, (_, &total)| all.calling(total, 0));
    for index in (0..functions.len()).filter(|&index| waiting[index] != 0) {
        totals[index] = totals[index].calling(any, functions[index].needs.stack_bytes);
    }
    totals
}
