//! The 64 bytes from which the hardware learns how to launch a kernel.

use defuse_emit::{Chunk, Companion, RelocTarget, abi as elf, symbol_name};
use defuse_mir::{Module, Signature, Symbol};

use crate::abi::{HIDDEN_BYTES, Input, Segment};
use crate::chip::Chip;
use crate::encode::{Kernel, Needs};

/// What follows a kernel's name in that of its descriptor.
pub(super) const SUFFIX: &str = ".kd";

/// A kernel, with everything that its descriptor and its metadata say.
pub(super) struct Described<'a> {
    pub(super) symbol: Symbol,
    pub(super) signature: &'a Signature,
    pub(super) segment: Segment,
    pub(super) kernel: Kernel,
    /// With the registers that the launch fills and that the hardware adds.
    pub(super) needs: Needs,
    vector_granule: u32,
}

impl<'a> Described<'a> {
    pub(super) fn new(
        chip: &Chip,
        symbol: Symbol,
        signature: &'a Signature,
        segment: Segment,
        kernel: Kernel,
        mut needs: Needs,
    ) -> Self {
        needs.vectors = needs.vectors.max(1);
        needs.scalars = needs.scalars.max(kernel.inputs.scalar_counts().1) + chip.extra_scalars;
        Described { symbol, signature, segment, kernel, needs, vector_granule: chip.vector_granule }
    }

    pub(super) fn argument_bytes(&self) -> u32 {
        if self.kernel.inputs.has(Input::Hidden) {
            self.segment.hidden_offset() + HIDDEN_BYTES
        } else {
            self.segment.bytes.next_multiple_of(4)
        }
    }

    pub(super) fn descriptor(&self, module: &Module, with_text: bool) -> Companion {
        let (Needs { vectors, scalars, local_bytes, stack_bytes, is_stack_open }, inputs) =
            (self.needs, self.kernel.inputs);
        let has = |input| u32::from(inputs.has(input));
        let float_modes = if self.kernel.flushes_subnormals { 0xac0 } else { 0xaf0 };
        let groups = (0..3).map(|axis| has(Input::Group(axis)) << axis).sum::<u32>();
        let before = [
            ("local bytes", local_bytes),
            ("scratch bytes", stack_bytes),
            ("argument bytes", self.argument_bytes()),
            ("", 0),
        ];
        let after = [
            ("where accumulators start", vectors.div_ceil(4) - 1),
            (
                "registers and float modes",
                (vectors.div_ceil(self.vector_granule) - 1)
                    | (scalars.div_ceil(8) - 1) << 6
                    | float_modes << 12,
            ),
            (
                "scratch, user registers and ids",
                u32::from(stack_bytes != 0 || is_stack_open)
                    | inputs.scalar_counts().0 << 1
                    | groups << 7
                    | inputs.last_item_axis() << 11,
            ),
            (
                "pointers",
                has(Input::Dispatch) << 1 | has(Input::Arguments) << 3 | u32::from(is_stack_open) << 11,
            ),
            ("", 0),
        ];
        let mut out = Chunk::new(with_text);
        let put = |out: &mut Chunk, (meaning, word): (&str, u32)| {
            out.put(&word.to_le_bytes());
            out.line(format_args!(
                ".long\t{word:#x}{}{meaning}",
                if meaning.is_empty() { "" } else { " ; " }
            ));
        };
        before.into_iter().for_each(|field| put(&mut out, field));
        out.reloc(super::R_AMDGPU_REL64, RelocTarget::Function, 16);
        out.put(&[0; 28]);
        out.line(format_args!(".quad\t{}@rel64+16\n\t.zero\t20", symbol_name(module, self.symbol)));
        after.into_iter().for_each(|field| put(&mut out, field));
        let mut companion = super::pooled(".rodata", elf::SHT_PROGBITS, out);
        (companion.align_log2, companion.symbol_suffix) = (6, Some(SUFFIX));
        companion
    }
}
