//! The table of machines on which programs are tested.

use crate::musl::Musl;
use crate::packages::{self, Package};
use crate::platform::{Glibc, Platform};
use crate::process::Cmd;
use crate::wasi::Wasi;
use crate::{amdgpu, bpf};

/// How to compile for one machine, and run what was compiled.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub(crate) name: &'static str,
    /// The folder under `targets/`, and under `tests/samples/`.
    pub(crate) crate_name: &'static str,
    pub(crate) triple: &'static str,
    pub(crate) cpu: &'static str,
    /// Flags that select the ABI, for clang and GCC alike.
    pub(crate) cflags: &'static [&'static str],
    pub(crate) platform: &'static dyn Platform,
    pub(crate) cycle_model: Option<CycleModel>,
    /// Another processor for an earlier row's back end. It runs the suites that tell processors apart,
    /// and anything else only when named.
    pub(crate) is_variant: bool,
    /// Whether clang runs no passes, and the command under test does the work of `opt` too.
    pub(crate) optimizes: bool,
}

/// What it takes to find loops in a disassembly and have llvm-mca time them.
#[derive(Clone, Copy)]
pub(crate) struct CycleModel {
    pub(crate) cpu: &'static str,
    /// What starts a comment.
    pub(crate) comment: &'static str,
    /// Whether an instruction, given as mnemonic and operands, may change the flow of control.
    pub(crate) is_branch: fn(&str, &str) -> bool,
}

const ARM_LINUX: Glibc = Glibc {
    gnu_triple: "arm-linux-gnueabihf",
    cpp_library: Package::new(
        "libstdc++-12-dev-armhf-cross",
        "/usr/lib/gcc-cross/arm-linux-gnueabihf/12/libstdc++.a",
    ),
    qemu: &["qemu-arm"],
    packages: &[
        packages::LLD,
        Package::new("qemu-user", "qemu-arm"),
        Package::new("gcc-arm-linux-gnueabihf", "arm-linux-gnueabihf-gcc"),
        Package::new("libc6-dev-armhf-cross", "/usr/arm-linux-gnueabihf/lib/libc.a"),
    ],
    witness: None,
};

const ARM_SOFT_LINUX: Glibc = Glibc {
    gnu_triple: "arm-linux-gnueabi",
    cpp_library: Package::new(
        "libstdc++-12-dev-armel-cross",
        "/usr/lib/gcc-cross/arm-linux-gnueabi/12/libstdc++.a",
    ),
    qemu: &["qemu-arm"],
    packages: &[
        packages::LLD,
        Package::new("qemu-user", "qemu-arm"),
        Package::new("gcc-arm-linux-gnueabi", "arm-linux-gnueabi-gcc"),
        Package::new("libc6-dev-armel-cross", "/usr/arm-linux-gnueabi/lib/libc.a"),
    ],
    witness: Some("armv7a-linux-gnueabi"),
};

const POWERPC_PACKAGES: &[Package] = &[
    packages::LLD,
    Package::new("qemu-user", "qemu-ppc64le"),
    Package::new("gcc-powerpc64le-linux-gnu", "powerpc64le-linux-gnu-gcc"),
    Package::new("libc6-dev-ppc64el-cross", "/usr/powerpc64le-linux-gnu/lib/libc.a"),
];

/// Code for POWER8 runs here too: the C library has instructions that QEMU's POWER8 rejects.
const POWER9_LINUX: Glibc = Glibc {
    gnu_triple: "powerpc64le-linux-gnu",
    cpp_library: Package::new(
        "libstdc++-12-dev-ppc64el-cross",
        "/usr/lib/gcc-cross/powerpc64le-linux-gnu/12/libstdc++.a",
    ),
    qemu: &["qemu-ppc64le", "-cpu", "power9"],
    packages: POWERPC_PACKAGES,
    witness: None,
};

const POWER10_LINUX: Glibc = Glibc { qemu: &["qemu-ppc64le", "-cpu", "power10"], ..POWER9_LINUX };

const POWER9: CycleModel =
    CycleModel { cpu: "pwr9", comment: "#", is_branch: |mnemonic, _| mnemonic.starts_with('b') };

const HEXAGON_LINUX: Musl = Musl {
    architecture: "hexagon",
    cpu: "hexagonv68",
    // QEMU 7.2 knows no later processor, and the scalar core has hardly changed since.
    qemu: &["qemu-hexagon", "-cpu", "v67", "-R", "0x80000000"],
    packages: &[packages::LLD, packages::PIP, Package::new("qemu-user", "qemu-hexagon")],
};

const WASI_HEADERS: &str = "/usr/include/wasm32-wasi";

const CORTEX_A57: CycleModel = CycleModel { cpu: "cortex-a57", comment: "@", is_branch: is_arm_branch };

pub(crate) static TARGETS: &[Target] = &[
    Target {
        name: "arm",
        crate_name: "arm",
        triple: "armv7a-unknown-linux-gnueabihf",
        cpu: "generic",
        cflags: &["-mfloat-abi=hard", "-mfpu=vfpv3-d16", "-marm"],
        platform: &ARM_LINUX,
        cycle_model: Some(CORTEX_A57),
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "thumb",
        crate_name: "arm",
        triple: "thumbv7a-unknown-linux-gnueabihf",
        cpu: "generic",
        cflags: &["-mfloat-abi=hard", "-mfpu=vfpv3-d16", "-mthumb"],
        platform: &ARM_LINUX,
        cycle_model: Some(CORTEX_A57),
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "neon",
        crate_name: "arm",
        triple: "thumbv7a-unknown-linux-gnueabihf",
        cpu: "cortex-a15",
        cflags: &["-mfloat-abi=hard", "-mfpu=neon-vfpv4", "-mthumb", "-mcpu=cortex-a15"],
        platform: &ARM_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "softfp",
        crate_name: "arm",
        triple: "armv7a-unknown-linux-gnueabi",
        cpu: "cortex-a9",
        cflags: &["-mfloat-abi=softfp", "-mfpu=neon", "-marm", "-mcpu=cortex-a9"],
        platform: &ARM_SOFT_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    // Code for these runs on QEMU's A-profile processor, with the C library for that.
    Target {
        name: "cortex-m3",
        crate_name: "arm",
        triple: "thumbv7m-unknown-linux-gnueabi",
        cpu: "cortex-m3",
        cflags: &["-mfloat-abi=soft", "-mthumb", "-mcpu=cortex-m3"],
        platform: &ARM_SOFT_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "cortex-m4",
        crate_name: "arm",
        triple: "thumbv7em-unknown-linux-gnueabihf",
        cpu: "cortex-m4",
        cflags: &["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16", "-mthumb", "-mcpu=cortex-m4"],
        platform: &ARM_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "pwr8",
        crate_name: "powerpc",
        triple: "powerpc64le-unknown-linux-gnu",
        cpu: "pwr8",
        cflags: &[],
        platform: &POWER9_LINUX,
        cycle_model: Some(POWER9),
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "pwr9",
        crate_name: "powerpc",
        triple: "powerpc64le-unknown-linux-gnu",
        cpu: "pwr9",
        cflags: &[],
        platform: &POWER9_LINUX,
        cycle_model: Some(POWER9),
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "pwr8-ieee",
        crate_name: "powerpc",
        triple: "powerpc64le-unknown-linux-gnu",
        cpu: "pwr8",
        cflags: &["-mabi=ieeelongdouble"],
        platform: &POWER9_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "pwr9-ieee",
        crate_name: "powerpc",
        triple: "powerpc64le-unknown-linux-gnu",
        cpu: "pwr9",
        cflags: &["-mabi=ieeelongdouble"],
        platform: &POWER9_LINUX,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "pwr10",
        crate_name: "powerpc",
        triple: "powerpc64le-unknown-linux-gnu",
        cpu: "pwr10",
        cflags: &[],
        platform: &POWER10_LINUX,
        cycle_model: None,
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "hexagon",
        crate_name: "hexagon",
        triple: "hexagon-unknown-linux-musl",
        cpu: "hexagonv68",
        // llc would address small objects through GP, which lld cannot link.
        cflags: &["-nostdlibinc", "-Xclang", "-target-feature", "-Xclang", "-small-data"],
        platform: &HEXAGON_LINUX,
        cycle_model: None,
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "wasm32",
        crate_name: "wasm",
        triple: "wasm32-unknown-wasip1",
        cpu: "generic",
        cflags: &["-nostdlibinc", "-idirafter", WASI_HEADERS],
        platform: &Wasi,
        cycle_model: None,
        is_variant: false,
        optimizes: false,
    },
    Target {
        name: "wasm32-mvp",
        crate_name: "wasm",
        triple: "wasm32-unknown-wasip1",
        cpu: "mvp",
        cflags: &["-nostdlibinc", "-idirafter", WASI_HEADERS],
        platform: &Wasi,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
    Target {
        name: "wasm32-edge",
        crate_name: "wasm",
        triple: "wasm32-unknown-wasip1",
        cpu: "bleeding-edge",
        cflags: &["-nostdlibinc", "-idirafter", WASI_HEADERS, "-mno-fp16", "-mno-relaxed-simd"],
        platform: &Wasi,
        cycle_model: None,
        is_variant: true,
        optimizes: false,
    },
];

/// The machine of `examples/riscv`, which only a `--backend` of that example compiles for.
pub(crate) static RISCV: Target = Target {
    name: "riscv",
    crate_name: "riscv",
    triple: "riscv64-unknown-linux-musl",
    cpu: "generic-rv64",
    cflags: &["-nostdlibinc", "-march=rv64im", "-mabi=lp64"],
    platform: &Musl {
        architecture: "riscv64",
        // musl itself needs atomics.
        cpu: "generic_rv64+m+a",
        qemu: &["qemu-riscv64"],
        packages: &[packages::LLD, packages::PIP, Package::new("qemu-user", "qemu-riscv64")],
    },
    cycle_model: None,
    is_variant: true,
    optimizes: false,
};

fn is_arm_branch(mnemonic: &str, operands: &str) -> bool {
    const CONDITIONS: [&str; 15] =
        ["", "eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
    let mnemonic = mnemonic.trim_end_matches(".w");
    let is = |base: &&str| mnemonic.strip_prefix(base).is_some_and(|rest| CONDITIONS.contains(&rest));
    ["b", "bl", "bx", "blx", "cbz", "cbnz", "tbb", "tbh"].iter().any(is)
        || operands.starts_with("pc,")
        || operands.ends_with("pc}")
}

impl Target {
    /// Looks a name up, for the command line.
    pub(crate) fn parse(name: &str) -> Result<&'static Self, String> {
        TARGETS.iter().chain([&RISCV]).find(|target| target.name == name).ok_or_else(|| {
            format!(
                "the targets are {}",
                TARGETS.iter().map(|target| target.name).collect::<Vec<_>>().join(", ")
            )
        })
    }

    /// This machine, for IR that the command under test must optimise.
    pub(crate) fn optimizing(&self) -> &'static Self {
        Box::leak(Box::new(Self { optimizes: true, ..*self }))
    }

    /// This machine, for IR with debug information.
    pub(crate) fn debugging(&self) -> &'static Self {
        let cflags = [self.cflags, &["-g", "-fdebug-compilation-dir=/source"]].concat().leak();
        Box::leak(Box::new(Self { cflags, ..*self }))
    }

    /// clang, set up for this machine.
    pub(crate) fn clang(&self) -> Cmd {
        Cmd::new("clang-22")
            .arg(format!("--target={}", self.triple))
            .arg(format!("-mcpu={}", self.cpu))
            .args(self.cflags)
    }

    /// The flags that select this machine in llc and its kin.
    pub(crate) fn llc_flags(&self) -> [String; 2] {
        [format!("-mtriple={}", self.triple), format!("-mcpu={}", self.cpu)]
    }

    /// What it takes to compile C for this machine and run it.
    pub(crate) fn packages(&self) -> Vec<Package> {
        [&[packages::CLANG], self.platform.packages()].concat()
    }
}

/// One name after `--target`.
#[derive(Clone, Copy)]
enum Choice {
    Row(&'static Target),
    /// A target that has no C library and no executables, and so no row.
    Apart(&'static str),
}

impl Choice {
    fn parse(name: &str) -> Result<Self, String> {
        let apart = [bpf::NAME, amdgpu::NAME];
        match apart.into_iter().find(|&known| known == name) {
            Some(name) => Ok(Self::Apart(name)),
            None => {
                Target::parse(name).map(Self::Row).map_err(|known| format!("{known}, {}", apart.join(", ")))
            }
        }
    }
}

/// The `--target` option.
#[derive(clap::Args)]
pub(crate) struct TargetChoice {
    /// Only these targets
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',', value_parser = Choice::parse)]
    chosen: Vec<Choice>,
    /// Compile IR that clang has not optimised, with --optimize; the reference is opt and then llc
    #[arg(long)]
    optimize: bool,
}

impl TargetChoice {
    /// The chosen targets, or else all but the variants.
    pub(crate) fn get(&self) -> Vec<&'static Target> {
        self.with_variants()
            .into_iter()
            .filter(|target| !target.is_variant || !self.chosen.is_empty())
            .collect()
    }

    /// Whether this target without a row was named.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.chosen.iter().any(|choice| matches!(*choice, Choice::Apart(chosen) if chosen == name))
    }

    /// Whether it or no target was named.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.chosen.is_empty() || self.names(name)
    }

    /// The chosen targets, or else all.
    pub(crate) fn with_variants(&self) -> Vec<&'static Target> {
        let rows = self
            .chosen
            .iter()
            .filter_map(|choice| if let Choice::Row(row) = *choice { Some(row) } else { None });
        let targets: Vec<_> = if self.chosen.is_empty() { TARGETS.iter().collect() } else { rows.collect() };
        if self.optimize { targets.into_iter().map(Target::optimizing).collect() } else { targets }
    }
}

#[cfg(test)]
mod tests {
    use super::is_arm_branch;

    #[test]
    fn arm_branches_are_told_from_lookalikes() {
        for (mnemonic, operands) in
            [("bls.w", "0x10"), ("bl", "0x10"), ("popne", "{r4, pc}"), ("mov", "pc, r0")]
        {
            assert!(is_arm_branch(mnemonic, operands), "{mnemonic}");
        }
        for (mnemonic, operands) in [("bic", "r0, r1"), ("bfi", "r0, r1, #0, #1"), ("ldr", "r0, [pc, #4]")] {
            assert!(!is_arm_branch(mnemonic, operands), "{mnemonic}");
        }
    }
}
