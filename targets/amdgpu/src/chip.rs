//! The facts that differ from one chip to the next.

use defuse_mir::{Attributes, Error, Result};
use defuse_target::Options;

#[derive(Debug)]
pub(crate) struct Chip {
    pub(crate) name: &'static str,
    /// The machine number in `e_flags`.
    machine: u32,
    pub(crate) wave_size: u32,
    /// The vector registers of one SIMD unit, for each lane, and the multiple in which a wave takes them.
    pub(crate) vector_file: u32,
    pub(crate) vector_granule: u32,
    pub(crate) simds_per_unit: u32,
    pub(crate) max_waves: u32,
    /// The scalar registers that a wave has besides its numbered ones.
    pub(crate) extra_scalars: u32,
    pub(crate) local_bytes: u32,
    pub(crate) scratch_bytes: u32,
}

pub(crate) const CHIPS: &[Chip] = &[Chip {
    name: "gfx942",
    machine: 0x4c,
    wave_size: 64,
    vector_file: 512,
    vector_granule: 8,
    simds_per_unit: 4,
    max_waves: 8,
    extra_scalars: 6,
    local_bytes: 1 << 16,
    scratch_bytes: (1 << 17) - 16,
}];

impl Chip {
    pub(crate) fn new(options: &Options, attributes: &Attributes) -> Result<&'static Chip> {
        let name = options.cpu_for(attributes).unwrap_or(CHIPS[0].name);
        let chip = CHIPS.iter().find(|chip| chip.name == name).ok_or_else(|| {
            Error::new(format!("`{}` is no AMD GPU that defuse knows; it knows gfx942", name.escape_debug()))
        })?;
        for switch in options.feature_switches("", attributes) {
            let is_harmless = matches!(switch.name, "xnack" | "sramecc" | "wavefrontsize64");
            if switch.is_on && matches!(switch.name, "wavefrontsize32" | "tgsplit")
                || switch.is_typed && !is_harmless
            {
                return Err(Error::new(format!(
                    "the AMDGPU feature `{}` is not supported",
                    switch.name.escape_debug()
                )));
            }
        }
        Ok(chip)
    }

    /// The code runs whether or not memory faults are replayed and memory has error correction.
    pub(crate) fn elf_flags(&self) -> u32 {
        self.machine | 0x500
    }

    /// The vector registers that each wave of a work-group of `size` work-items can have.
    pub(crate) fn vector_budget(&self, size: u32) -> u32 {
        let waves = size.div_ceil(self.wave_size).div_ceil(self.simds_per_unit).max(1);
        (self.vector_file / waves / self.vector_granule * self.vector_granule).min(256)
    }
}
