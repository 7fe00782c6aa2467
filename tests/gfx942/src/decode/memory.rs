//! The encodings SMEM, DS, FLAT and, for cache control only, MUBUF.

use anyhow::{Context, Result, bail, ensure};

use super::{Decoder, UNKNOWN, scalar_register, vector_register};
use crate::inst::{Action, Control, Inst, Role, Segment};
use crate::ops::memory::{self, LdsOp, Transfer};

const NO_SCALAR_ADDRESS: u32 = 0x7f;

impl Decoder {
    pub(super) fn smem(&mut self) -> Result<Inst> {
        let (word, second) = (self.first, self.second_word());
        let destination = |dwords| vec![scalar_register(word.bits(6, 7), dwords)];
        let opcode = word.bits(18, 8);
        let name = match opcode {
            0..5 => ["s_load_dword", "s_load_dwordx2", "s_load_dwordx4", "s_load_dwordx8", "s_load_dwordx16"]
                [opcode as usize],
            32 => return self.finish("s_dcache_inv", Action::Control(Control::Idle(1)), vec![], vec![]),
            33 => return self.finish("s_dcache_wb", Action::Control(Control::Idle(1)), vec![], vec![]),
            36 => return self.finish("s_memtime", Action::Control(Control::Clock), destination(2), vec![]),
            37 => {
                return self.finish("s_memrealtime", Action::Control(Control::Clock), destination(2), vec![]);
            }
            _ => bail!(UNKNOWN),
        };
        let mut uses = vec![scalar_register(word.bits(0, 6) * 2, 2)];
        let is_immediate = word.bit(17);
        if word.bit(14) {
            uses.push(scalar_register(second.bits(25, 7), 1));
        } else if !is_immediate {
            uses.push(scalar_register(second.bits(0, 7), 1));
        }
        let offset = if is_immediate { second.signed(0, 21) } else { 0 };
        self.finish(name, Action::ScalarLoad { offset }, destination(1 << opcode), uses)
    }

    pub(super) fn ds(&mut self) -> Result<Inst> {
        let (word, second) = (self.first, self.second_word());
        ensure!(!word.bit(16), "gfx942 has no GDS");
        let data = |low, dwords| vector_register(second.bits(low, 8), dwords, word.bit(25));
        let (mut uses, offset) = (vec![vector_register(second.bits(0, 8), 1, false)], word.bits(0, 16));
        let LdsOp { name, transfer, returns, pair_stride } = match word.bits(17, 8) {
            61 => {
                return self.finish(
                    "ds_swizzle_b32",
                    Action::Swizzle { pattern: offset },
                    vec![data(24, 1)],
                    uses,
                );
            }
            opcode @ (62 | 63) => {
                let backward = opcode == 63;
                let name = if backward { "ds_bpermute_b32" } else { "ds_permute_b32" };
                uses.push(data(8, 1));
                return self.finish(name, Action::Permute { offset, backward }, vec![data(24, 1)], uses);
            }
            opcode => memory::lds(opcode).context(UNKNOWN)?,
        };
        let offsets = match pair_stride {
            Some(stride) => {
                [0, 8].map(|low| Some(i64::from(word.bits(low, 8)) * (stride * transfer.bytes()) as i64))
            }
            None => [Some(offset.into()), None],
        };
        let (dwords, elements) = (transfer.bytes().div_ceil(4), offsets.iter().flatten().count());
        let operands = match transfer {
            Transfer::Load { .. } => 0,
            Transfer::Store { .. } => elements,
            Transfer::Atomic { operands, .. } => operands,
        };
        uses.extend([8, 16][..operands].iter().map(|&low| data(low, dwords)));
        let defs = returns.then(|| data(24, dwords * elements)).into_iter().collect();
        self.finish(
            &name,
            Action::Memory { segment: Segment::Lds, transfer, addends: 1, offsets },
            defs,
            uses,
        )
    }

    pub(super) fn flat(&mut self) -> Result<Inst> {
        let (word, second) = (self.first, self.second_word());
        let (name, transfer) = memory::flat(word.bits(18, 7)).context(UNKNOWN)?;
        let vector = |dwords| vector_register(second.bits(0, 8), dwords, false);
        let scalar = |dwords| {
            Some(second.bits(16, 7))
                .filter(|&at| at != NO_SCALAR_ADDRESS)
                .map(|at| scalar_register(at, dwords))
        };
        let (prefix, segment, mut uses) = match word.bits(14, 2) {
            0 => ("flat", Segment::Flat, vec![vector(2)]),
            1 => (
                "scratch",
                Segment::Scratch,
                word.bit(13).then(|| vector(1)).into_iter().chain(scalar(1)).collect(),
            ),
            2 => ("global", Segment::Global, scalar(2).map_or(vec![vector(2)], |base| vec![vector(1), base])),
            _ => bail!("segment 3 is reserved"),
        };
        let offset = word.signed(0, 13);
        ensure!(segment != Segment::Flat || offset >= 0, "a flat offset cannot be negative");
        let (addends, dwords) = (uses.len(), transfer.bytes().div_ceil(4));
        let data = |low, dwords| vector_register(second.bits(low, 8), dwords, second.bit(23));
        let (operands, returns) = match transfer {
            Transfer::Load { .. } => (0, true),
            Transfer::Store { .. } => (1, false),
            Transfer::Atomic { .. } if segment == Segment::Scratch => {
                bail!("scratch has no atomic operations")
            }
            Transfer::Atomic { operands, .. } => (operands, word.bit(16)),
        };
        uses.extend((operands > 0).then(|| data(8, dwords * operands).in_role(Role::StoreData)));
        let defs = returns.then(|| data(24, dwords)).into_iter().collect();
        let action = Action::Memory { segment, transfer, addends, offsets: [Some(offset), None] };
        self.finish(&format!("{prefix}_{name}"), action, defs, uses)
    }

    pub(super) fn mubuf(&mut self) -> Result<Inst> {
        self.second_word();
        let name = match self.first.bits(18, 7) {
            40 => "buffer_wbl2",
            41 => "buffer_inv",
            _ => bail!("buffer accesses are not emulated"),
        };
        self.finish(name, Action::CacheControl, vec![], vec![])
    }
}
