//! What a processor can do, from the triple, its name and the feature strings.

use defuse_mir::{Attributes, Error, Reg, Result};
use defuse_target::triple::{Architecture, Environment};
use defuse_target::{FeatureSwitch, FloatAbi, Options};

use crate::fields::{a32_immediate, t32_immediate};
use crate::regs::r;
use crate::schedule::Core;

/// The features that the code depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Features {
    pub(crate) thumb: bool,
    /// Cortex-M: no A32, and no 64-bit exclusive accesses.
    pub(crate) microcontroller: bool,
    /// The multiplications and extensions that ARMv7-M leaves out.
    pub(crate) dsp: bool,
    pub(crate) divide_in_thumb: bool,
    pub(crate) divide_in_a32: bool,
    /// The version of VFP, or 0 without one.
    pub(crate) vfp: u8,
    pub(crate) double_precision: bool,
    pub(crate) d32: bool,
    pub(crate) neon: bool,
    /// Whether calls pass floats in floating-point registers.
    pub(crate) hard_float: bool,
    pub(crate) strict_align: bool,
    pub(crate) no_movt: bool,
    pub(crate) long_calls: bool,
    pub(crate) reserve_r9: bool,
    pub(crate) reads_thread_register: bool,
    /// Whose timing the code is scheduled for.
    pub(crate) core: Core,
}

/// Each supported processor, with what it has beyond its triple's architecture.
const PROCESSORS: &[(&str, &str)] = &[
    ("generic", ""),
    ("cortex-a8 cortex-a9", "+armv7-a"),
    ("cortex-a5", "+armv7-a,+vfp4"),
    ("cortex-a7 cortex-a12 cortex-a15 cortex-a17 krait swift", "+armv7ve,+vfp4"),
    (
        "cortex-a32 cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a72 cortex-a73 cortex-a75 cortex-a76 \
         cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-a510 cortex-a710 cortex-x1 cortex-x1c \
         cyclone exynos-m3 exynos-m4 exynos-m5 kryo neoverse-n1 neoverse-n2 neoverse-v1 cortex-r52 cortex-r52plus",
        "+armv8-a",
    ),
    ("cortex-r4", "+armv7-r"),
    ("cortex-r4f", "+armv7-r,+vfp3d16"),
    ("cortex-r5 cortex-r7 cortex-r8", "+armv7-r,+vfp3d16,+hwdiv-arm"),
    ("cortex-m3 sc300", "+armv7-m"),
    ("cortex-m4 cortex-m33 cortex-m35p star-mc1", "+armv7e-m,+vfp4d16sp"),
    ("cortex-m7 cortex-m52 cortex-m55 cortex-m85 star-mc3", "+armv7e-m,+vfp4d16"),
];

pub(crate) fn processors() -> impl Iterator<Item = &'static str> {
    PROCESSORS.iter().flat_map(|row| row.0.split_whitespace())
}

/// The features that change the code, for help.
pub(crate) const SWITCHES: &str = "armv7-a armv7-m armv7-r armv7e-m armv7ve armv8-a d32 dsp fp-armv8 fp64 fpregs \
    hwdiv hwdiv-arm long-calls neon no-movt read-tp-tpidruro reserve-r9 soft-float strict-align thumb-mode vfp2 \
    vfp3 vfp3d16 vfp4 vfp4d16 vfp4d16sp";

/// Features that LLVM has and that change nothing here: later extensions, and hints for tuning.
const IGNORED: &str = "32bit 8msecext a5 a7 a8 a9 a12 a15 a17 a32 a35 a53 a55 a57 a72 a73 a75 a76 a77 a78c aclass \
    acquire-release aes atomics-32 avoid-movs-shop avoid-muls avoid-partial-cpsr bf16 branch-align-64 cde \
    cheap-predicable-cpsr clrbhb crc crypto db dfb disable-postra-scheduler dont-widen-vmovs dotprod expand-fp-mlx \
    exynos fp16 fp16fml fpao fpregs16 fpregs64 fullfp16 fuse-aes fuse-literals i8mm krait kryo lob loop-align m3 m7 \
    m55 m85 mclass mp muxed-units mve mve.fp mve1beat mve2beat mve4beat neon-fpmovs neonfp no-branch-predictor \
    no-neg-immediates noarm nonpipelined-vfp pacbti perfmon prefer-ishst prefer-vmovsr prof-unpr r4 r5 r7 r52 ras \
    rclass ret-addr-stack sb sha2 slow-fp-brcc slow-load-D-subreg slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvfmx \
    slowfpvmlx splat-vfp-neon swift thumb2 trustzone use-mipipeliner use-misched v4t v5t v5te v6 v6k v6m v6t2 v7 \
    v7clrex v8 v8m v8m.main virtualization vldn-align vmlx-forwarding vmlx-hazards wide-stride-vfp zcz";

/// Features that ask for code of a kind that this back end does not make.
const UNSUPPORTED: &[&str] = &[
    "execute-only",
    "harden-sls-blr",
    "harden-sls-retbr",
    "big-endian-instructions",
    "read-tp-tpidrprw",
    "read-tp-tpidrurw",
];

impl Features {
    pub(crate) fn new(options: &Options, attributes: &Attributes) -> Result<Features> {
        let Architecture::Arm(architecture) = options.triple.architecture else {
            return Err(Error::new(format!("`{}` is no ARM triple", options.triple)));
        };
        let mut features = Features { thumb: architecture.is_thumb(), ..Features::default() };
        let version = architecture.to_string();
        let mut is_known = match version.trim_start_matches("arm").trim_start_matches("thumb") {
            "v7" | "v7a" | "v7neon" | "v7k" => features.enable("armv7-a"),
            "v7s" | "v7ve" => features.enable("armv7ve"),
            "v7r" => features.enable("armv7-r"),
            "v7m" | "v8m.main" => features.enable("armv7-m"),
            "v7em" => features.enable("armv7e-m"),
            later if later.starts_with("v8") && later != "v8m.base" => features.enable("armv8-a"),
            _ => false,
        };
        let cpu = options.cpu_for(attributes).unwrap_or("generic");
        let Some((_, implied)) =
            PROCESSORS.iter().find(|row| row.0.split_whitespace().any(|name| name == cpu))
        else {
            return Err(Error::new(format!(
                "`{}` is no ARMv7 or later processor that defuse knows",
                cpu.escape_debug()
            )));
        };
        for FeatureSwitch { name, is_on, is_typed, .. } in options.feature_switches(implied, attributes) {
            if is_on && UNSUPPORTED.contains(&name) {
                return Err(Error::new(format!("the ARM feature `{name}` is not supported")));
            }
            let has_effect = if is_on { features.enable(name) } else { features.disable(name) };
            is_known |= has_effect && name.starts_with("armv");
            if is_typed
                && !has_effect
                && !IGNORED.split_whitespace().chain(UNSUPPORTED.iter().copied()).any(|known| known == name)
            {
                return Err(Error::new(format!("`{}` is no feature of ARMv7 or later", name.escape_debug())));
            }
        }
        if !is_known || version.contains("eb") {
            return Err(Error::new(format!(
                "`{}` is not supported: ARM needs version 7 or later, little-endian",
                options.triple
            )));
        }
        let is_hard_triple = matches!(
            options.triple.environment,
            Environment::Gnueabihf
                | Environment::Eabihf
                | Environment::Musleabihf
                | Environment::Uclibceabihf
        );
        features.hard_float = features.vfp != 0
            && (options.float_abi == FloatAbi::Hard
                || options.float_abi == FloatAbi::Default && is_hard_triple);
        features.thumb |= features.microcontroller;
        features.double_precision &= features.vfp != 0;
        features.d32 &= features.double_precision;
        features.neon &= features.d32;
        features.core = Core::named(cpu, features.microcontroller);
        Ok(features)
    }

    /// Switches on `name` and what it implies. Returns whether it is one that matters.
    fn enable(&mut self, name: &str) -> bool {
        let implied: &[&str] = match name {
            "armv7-a" | "armv7k" => &["dsp", "neon"],
            "armv7ve" | "armv7s" => &["armv7-a", "hwdiv", "hwdiv-arm"],
            "armv7-r" => &["dsp", "hwdiv"],
            "armv7-m" | "armv8-m.main" | "armv8.1-m.main" => {
                self.microcontroller = true;
                &["hwdiv"]
            }
            "armv7e-m" => &["armv7-m", "dsp"],
            _ if name != "armv8-m.base" && (name.starts_with("armv8") || name.starts_with("armv9")) => {
                &["armv7ve", "vfp4"]
            }
            "neon" => {
                self.neon = true;
                &["vfp3"]
            }
            "soft-float" => return self.disable("fpregs"),
            "fpregs" => &[],
            _ => match float_unit(name) {
                Some(version) => {
                    self.vfp = self.vfp.max(version);
                    self.double_precision |= !name.ends_with("sp");
                    self.d32 |= version > 2 && !name.contains("d16");
                    &[]
                }
                None => return self.switch(name).map(|switch| *switch = true).is_some(),
            },
        };
        implied.iter().all(|name| self.enable(name))
    }

    /// Switches off `name` and what needs it. Returns whether it is one that matters.
    fn disable(&mut self, name: &str) -> bool {
        match (name, float_unit(name)) {
            ("fpregs" | "vfp2sp", _) => self.vfp = 0,
            ("vfp3d16sp", _) => self.vfp = self.vfp.min(2),
            ("vfp4d16sp", _) => self.vfp = self.vfp.min(3),
            ("neon" | "vfp3", _) => self.neon = false,
            ("soft-float", _) | (_, Some(_)) => {}
            _ => return self.switch(name).map(|switch| *switch = false).is_some(),
        }
        true
    }

    fn switch(&mut self, name: &str) -> Option<&mut bool> {
        Some(match name {
            "thumb-mode" => &mut self.thumb,
            "dsp" => &mut self.dsp,
            "hwdiv" => &mut self.divide_in_thumb,
            "hwdiv-arm" => &mut self.divide_in_a32,
            "fp64" => &mut self.double_precision,
            "d32" => &mut self.d32,
            "strict-align" => &mut self.strict_align,
            "no-movt" => &mut self.no_movt,
            "long-calls" => &mut self.long_calls,
            "reserve-r9" => &mut self.reserve_r9,
            "read-tp-tpidruro" => &mut self.reads_thread_register,
            _ => return None,
        })
    }

    pub(crate) fn divides(&self) -> bool {
        if self.thumb { self.divide_in_thumb } else { self.divide_in_a32 }
    }

    pub(crate) fn frame_pointer(&self) -> Reg {
        r(if self.thumb { 7 } else { 11 })
    }

    /// Whether `value` fits a data-processing instruction.
    #[inline]
    pub(crate) fn is_immediate(&self, value: i32) -> bool {
        if self.thumb { t32_immediate(value as u32).is_some() } else { a32_immediate(value as u32).is_some() }
    }

    /// Whether `value` fits an `add` or `sub` that sets no flags.
    #[inline]
    pub(crate) fn is_addend(&self, value: i32) -> bool {
        self.thumb && (0..4096).contains(&value) || self.is_immediate(value)
    }

    /// Whether one instruction puts `value` in a register.
    #[inline]
    pub(crate) fn is_movable(&self, value: i32) -> bool {
        (0..1 << 16).contains(&value) || self.is_immediate(value) || self.is_immediate(!value)
    }
}

/// The version of VFP that the feature `name` gives, counting that of ARMv8 as 4.
fn float_unit(name: &str) -> Option<u8> {
    match name.trim_end_matches("sp").trim_end_matches("d16") {
        "vfp2" => Some(2),
        "vfp3" => Some(3),
        "vfp4" | "fp-armv8" => Some(4),
        _ => None,
    }
}
