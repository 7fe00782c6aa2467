//! The build attributes, by which a linker checks that objects can be combined, as the Addenda to the
//! ABI for the Arm Architecture number them.

use std::fmt::Write;

use defuse_mir::Module;
use defuse_target::Options;

use crate::features::Features;

impl Features {
    /// The directives that let an assembler accept this processor's instructions.
    pub(crate) fn directives(&self) -> String {
        let architecture = match (self.microcontroller, self.dsp) {
            (true, false) => "armv7-m",
            (true, true) => "armv7e-m",
            _ if self.divide_in_a32 || self.divide_in_thumb => "armv7-a\n\t.arch_extension\tidiv",
            _ => "armv7-a",
        };
        let unit = match (self.vfp, self.neon, self.d32, self.double_precision) {
            (0, ..) => "softvfp",
            (2, ..) => "vfpv2",
            (3, true, ..) => "neon",
            (3, _, true, _) => "vfpv3",
            (3, .., true) => "vfpv3-d16",
            (3, ..) => "vfpv3xd",
            (_, true, ..) => "neon-vfpv4",
            (_, _, true, _) => "vfpv4",
            (.., true) => "vfpv4-d16",
            _ => "fpv4-sp-d16",
        };
        format!("\t.arch\t{architecture}\n\t.fpu\t{unit}\n")
    }
}

/// The tags and values of the attributes of `module`.
fn list(module: &Module, options: &Options, features: &Features) -> Vec<(u8, u8)> {
    let is_m = features.microcontroller;
    let float_architecture = match features.vfp {
        version @ 0..=2 => version,
        version => 2 * version - 3 + u8::from(!features.d32),
    };
    let is_pic = u8::from(options.position_independent);
    let all = [
        (6, if is_m && features.dsp { 13 } else { 10 }), // CPU_arch: v7E-M or v7
        (7, if is_m { b'M' } else { b'A' }),             // CPU_arch_profile
        (8, u8::from(!is_m)),                            // ARM_ISA_use
        (9, 2),                                          // THUMB_ISA_use: Thumb-2
        (10, float_architecture),                        // FP_arch
        (12, if features.neon { features.vfp - 2 } else { 0 }), // Advanced_SIMD_arch
        (15, is_pic),                                    // ABI_PCS_RW_data: relative to pc
        (16, is_pic),                                    // ABI_PCS_RO_data
        (17, 1 + is_pic),                                // ABI_PCS_GOT_use
        (18, module.flag("wchar_size").unwrap_or(0) as u8), // ABI_PCS_wchar_t
        (20, 1),                                         // ABI_FP_denormal: IEEE 754
        (23, 3),                                         // ABI_FP_number_model: IEEE 754
        (24, 1),                                         // ABI_align_needed: 8 bytes
        (25, 1),                                         // ABI_align_preserved: 8 bytes
        (26, module.flag("min_enum_size").map_or(0, |size| if size == 1 { 1 } else { 2 })), // ABI_enum_size
        (27, u8::from(features.vfp != 0 && !features.double_precision)), // ABI_HardFP_use: single only
        (28, u8::from(features.hard_float)),             // ABI_VFP_args
        (34, u8::from(!features.strict_align)),          // CPU_unaligned_access
        (44, if !is_m && features.divides() { 2 } else { 0 }), // DIV_use: as an extension
    ];
    all.into_iter().filter(|attribute| attribute.1 != 0).collect()
}

/// The content of `.ARM.attributes`. Every tag and value is below 128, and so its own ULEB128.
pub(crate) fn section(module: &Module, options: &Options, features: &Features) -> Vec<u8> {
    const WHOLE_FILE: u8 = 1;
    let with_length = |before: &[u8], after: &[u8]| {
        [before, &((before.len() + 4 + after.len()) as u32).to_le_bytes(), after].concat()
    };
    let attributes: Vec<u8> = list(module, options, features).into_iter().flat_map(<[u8; 2]>::from).collect();
    let vendor = [b"aeabi\0", &with_length(&[WHOLE_FILE], &attributes)[..]].concat();
    [b"A", &with_length(&[], &vendor)[..]].concat()
}

/// The start of an assembly file.
pub(crate) fn preamble(module: &Module, options: &Options, features: &Features) -> String {
    let mut text = format!("\t.syntax\tunified\n{}", features.directives());
    for (tag, value) in list(module, options, features) {
        writeln!(text, "\t.eabi_attribute\t{tag}, {value}").expect("a string takes any text");
    }
    text
}
