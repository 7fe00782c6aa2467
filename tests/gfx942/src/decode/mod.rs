//! From bytes to instructions. What the hardware does not allow in an encoding is an error here.

mod memory;
mod scalar;
mod vector;

use anyhow::{Context, Result, bail, ensure};

use crate::float;
use crate::inst::{
    AGPR0, Action, EXEC, Inst, M0, ORDINARY_SGPRS, Operand, Place, REGISTERS, Ty, VCC, VGPR0, sign_extend,
};
use crate::memory::{LDS_APERTURE, SCRATCH_APERTURE};

const LITERAL: u32 = 255;
const UNKNOWN: &str = "an opcode that is invalid or not emulated";

/// One word of an instruction.
#[derive(Clone, Copy)]
struct Word(u32);

impl Word {
    fn bits(self, low: u32, count: u32) -> u32 {
        self.0 >> low & ((1 << count) - 1)
    }

    fn signed(self, low: u32, count: u32) -> i64 {
        sign_extend(self.bits(low, count).into(), count)
    }

    fn bit(self, index: u32) -> bool {
        self.bits(index, 1) != 0
    }
}

struct Decoder {
    first: Word,
    following: Word,
    is_long: bool,
    /// The second word holds fields, and so cannot hold a literal.
    has_second_word: bool,
}

/// Decodes the instruction that starts with the first of two words.
pub fn decode([first, following]: [u32; 2]) -> Result<Inst> {
    let mut decoder =
        Decoder { first: Word(first), following: Word(following), is_long: false, has_second_word: false };
    let inst = decoder.any().with_context(|| format!("cannot decode {:08X?}", [first, following]))?;
    check_registers(&inst).with_context(|| inst.to_string())?;
    Ok(inst)
}

fn check_registers(inst: &Inst) -> Result<()> {
    for operand in inst.defs.iter().chain(&inst.uses) {
        let Place::Register(first) = operand.place else { continue };
        let (alignment, end) = match first {
            AGPR0.. => (2, REGISTERS),
            VGPR0.. => (2, AGPR0),
            ..ORDINARY_SGPRS => (4, ORDINARY_SGPRS),
            M0 => (1, M0 + 1),
            _ if [VCC, EXEC].contains(&(first & !1)) => (2, (first | 1) + 1),
            _ => bail!("{operand} is reserved"),
        };
        ensure!(first % operand.dwords.min(alignment) == 0, "{operand} is not aligned");
        ensure!(first + operand.dwords <= end, "{operand} runs past the last register");
    }
    Ok(())
}

impl Decoder {
    fn any(&mut self) -> Result<Inst> {
        match self.first.bits(23, 9) {
            ..0x100 => self.short_vector(),
            0x17d => self.sop1(),
            0x17e => self.sopc(),
            0x17f => self.sopp(),
            0x160..0x17d => self.sopk(),
            0x100..0x160 => self.sop2(),
            0x180..0x188 => self.smem(),
            0x1a7 => self.vop3p(),
            0x1a0..0x1a7 => self.vop3(),
            0x1b0..0x1b8 => self.ds(),
            0x1b8..0x1c0 => self.flat(),
            0x1c0..0x1c8 => self.mubuf(),
            _ => bail!(UNKNOWN),
        }
    }

    fn second_word(&mut self) -> Word {
        (self.is_long, self.has_second_word) = (true, true);
        self.following
    }

    fn finish(&self, name: &str, action: Action, defs: Vec<Operand>, uses: Vec<Operand>) -> Result<Inst> {
        let words = [self.first.0, self.following.0][..1 + usize::from(self.is_long)].to_vec();
        Ok(Inst { name: name.to_owned(), words, action, defs, uses })
    }

    /// A source in the nine-bit encoding that all arithmetic shares.
    fn source(&mut self, code: u32, ty: Ty) -> Result<Operand> {
        const FLOATS: [f64; 9] =
            [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];
        let fit = |bits: u64| Place::Inline(if ty.dwords() == 1 { Ty::U32.truncate(bits) } else { bits });
        let place = match code {
            ..128 | 256.. => Place::Register(code as usize),
            128..=192 => fit((code - 128).into()),
            193..=208 => fit((192 - i64::from(code)) as u64),
            235 => fit(LDS_APERTURE),
            236 => fit(LDS_APERTURE | 0xffff_ffff),
            237 => fit(SCRATCH_APERTURE),
            238 => fit(SCRATCH_APERTURE | 0xffff_ffff),
            240..=248 => {
                let format = if ty == Ty::F16 { ty } else { [Ty::F32, Ty::F64][ty.dwords() - 1] };
                Place::Inline(float::bits(format, FLOATS[code as usize - 240]))
            }
            251 => Place::VccIsZero,
            252 => Place::ExecIsZero,
            253 => Place::Scc,
            LITERAL => {
                ensure!(!self.has_second_word, "a 64-bit encoding cannot have a literal");
                self.is_long = true;
                let bits = u64::from(self.following.0);
                Place::Literal(match ty {
                    Ty::F64 => bits << 32,
                    Ty::I64 => sign_extend(bits, 32) as u64,
                    _ => bits,
                })
            }
            _ => bail!("source {code} is reserved"),
        };
        Ok(Operand::new(place, ty.dwords()))
    }
}

fn scalar_register(number: u32, dwords: usize) -> Operand {
    Operand::register(number as usize, dwords)
}

fn vector_register(number: u32, dwords: usize, is_accumulation: bool) -> Operand {
    Operand::register(if is_accumulation { AGPR0 } else { VGPR0 } + number as usize, dwords)
}
