//! MFMA: products of matrices that are spread over the registers of a whole wave.

use crate::float;
use crate::inst::{Inst, LANES, Operand, Ty};
use crate::wave::Wave;

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    I8,
    F16,
    Bf16,
    F32,
    F64,
}

/// `blocks` products of a `size` × `depth` and a `depth` × `size` matrix.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    size: usize,
    depth: usize,
    blocks: usize,
    pub element: Element,
    /// How long the instruction runs, in units of four cycles.
    pub passes: u64,
}

impl Shape {
    pub fn of(opcode: u32) -> Option<Self> {
        use Element::{Bf16, F16, F32, F64, I8};
        let (size, depth, blocks, element, passes) = match opcode {
            64 => (32, 1, 2, F32, 16),
            65 => (16, 1, 4, F32, 8),
            66 => (4, 1, 16, F32, 2),
            68 => (32, 2, 1, F32, 16),
            69 => (16, 4, 1, F32, 8),
            72 => (32, 4, 2, F16, 16),
            73 => (16, 4, 4, F16, 8),
            74 => (4, 4, 16, F16, 2),
            76 => (32, 8, 1, F16, 8),
            77 => (16, 16, 1, F16, 4),
            80 => (32, 4, 2, I8, 16),
            81 => (16, 4, 4, I8, 8),
            82 => (4, 4, 16, I8, 2),
            86 => (32, 16, 1, I8, 8),
            87 => (16, 32, 1, I8, 4),
            93 => (32, 4, 2, Bf16, 16),
            94 => (16, 4, 4, Bf16, 8),
            95 => (4, 4, 16, Bf16, 2),
            96 => (32, 8, 1, Bf16, 8),
            97 => (16, 16, 1, Bf16, 4),
            110 => (16, 4, 1, F64, 8),
            _ => return None,
        };
        Some(Self { size, depth, blocks, element, passes })
    }

    pub fn name(self) -> String {
        let Self { size, depth, .. } = self;
        let (result, element) = match self.element {
            Element::I8 => ("i32", "i8"),
            Element::F16 => ("f32", "f16"),
            Element::Bf16 => ("f32", "bf16"),
            Element::F32 => ("f32", "f32"),
            Element::F64 => ("f64", "f64"),
        };
        let blocks = if self.blocks > 1 { format!("_{}b", self.blocks) } else { String::new() };
        format!("v_mfma_{result}_{size}x{size}x{depth}{blocks}_{element}")
    }

    pub fn result(self) -> Ty {
        match self.element {
            Element::I8 => Ty::I32,
            Element::F64 => Ty::F64,
            _ => Ty::F32,
        }
    }

    fn element_bits(self) -> usize {
        match self.element {
            Element::I8 => 8,
            Element::F16 | Element::Bf16 => 16,
            Element::F32 => 32,
            Element::F64 => 64,
        }
    }

    fn factors_per_lane(self) -> usize {
        self.size * self.depth * self.blocks / LANES
    }

    pub fn factor_dwords(self) -> usize {
        self.factors_per_lane() * self.element_bits() / 32
    }

    pub fn result_dwords(self) -> usize {
        self.size * self.size * self.blocks / LANES * self.result().dwords()
    }

    /// Element `k` of a row of the first factor, or of a column of the second.
    fn factor(self, block: usize, line: usize, k: usize, read: impl Fn(usize) -> u64) -> f64 {
        let per_lane = self.factors_per_lane();
        let bits = read(line + self.size * (block + self.blocks * (k / per_lane)))
            >> (k % per_lane * self.element_bits());
        match self.element {
            Element::I8 => (bits as i8).into(),
            Element::F16 => float::value(Ty::F16, bits),
            Element::Bf16 => float::value(Ty::F32, bits << 16),
            Element::F32 | Element::F64 => float::value(self.result(), bits),
        }
    }

    /// Ignores EXEC, as the hardware does.
    pub fn multiply(self, broadcast: u32, chosen_block: u32, pattern: u32, inst: &Inst, wave: &mut Wave) {
        let ty = self.result();
        let item = |operand: &Operand, index: usize| match operand.is_vector() {
            true => Operand::register(operand.registers().start + index * ty.dwords(), ty.dwords()),
            false => *operand,
        };
        // For doubles the pattern negates sources; for the rest it picks the lanes of the second factor.
        let sign = |source: u32| if ty == Ty::F64 && pattern >> source & 1 != 0 { -1.0 } else { 1.0 };
        let second_lane = |lane: usize| match if ty == Ty::F64 { 0 } else { pattern as usize } {
            0 => lane,
            half @ (1 | 2) => lane % 32 + (half - 1) * 32,
            3 => (lane + 16) % LANES,
            quarter => lane % 16 + (quarter - 4) * 16,
        };
        // Runs of rows go to consecutive registers, then to groups of lanes, then to further registers.
        let (run, groups) = (if ty == Ty::F64 { 1 } else { 4 }, LANES / self.size);
        let mut results = Vec::new();
        for index in 0..self.result_dwords() / ty.dwords() {
            for lane in 0..LANES {
                let position = (index / run * groups + lane / self.size) * run + index % run;
                let (block, row, column) = (position / self.size, position % self.size, lane % self.size);
                let first_block =
                    block >> broadcast << broadcast | chosen_block as usize & ((1 << broadcast) - 1);
                let terms = (0..self.depth).map(|k| {
                    let a =
                        self.factor(first_block % self.blocks, row, k, |lane| wave.read(&inst.uses[0], lane));
                    let b = self.factor(block, column, k, |lane| wave.read(&inst.uses[1], second_lane(lane)));
                    (a * sign(0), b * sign(1))
                });
                let addend = wave.read(&item(&inst.uses[2], index), lane);
                let bits = if ty == Ty::I32 {
                    terms.fold(addend, |sum, (a, b)| sum.wrapping_add_signed((a * b) as i64))
                } else {
                    let fma = if ty == Ty::F64 { f64::mul_add } else { float::fma32 };
                    float::bits(
                        ty,
                        terms.fold(float::value(ty, addend) * sign(2), |sum, (a, b)| fma(a, b, sum)),
                    )
                };
                results.push((item(&inst.defs[0], index), lane, bits));
            }
        }
        for (destination, lane, bits) in results {
            wave.write(&destination, lane, bits);
        }
    }
}
