//! What the runtime and the command processor prepare for a launch: arguments and initial registers.

use anyhow::{Result, bail, ensure};

use crate::inst::{EXEC, LANES, Operand, VGPR0};
use crate::kernel::{Kernel, LDS_BYTES};
use crate::memory::{Block, Memory, junk};
use crate::wave::Wave;

/// The work-items of a launch. The last group of a dimension may be smaller than the rest.
#[derive(Clone, Copy)]
pub struct Grid {
    pub dimensions: usize,
    pub size: [usize; 3],
    pub group: [usize; 3],
    pub offset: [usize; 3],
}

pub enum Argument {
    /// A value, or the address of a buffer.
    Bytes(Vec<u8>),
    /// A null pointer, or for a pointer to LDS this many bytes of it.
    Unallocated(usize),
}

pub struct Dispatch<'a> {
    pub kernel: &'a Kernel,
    grid: Grid,
    pub lds_bytes: usize,
    /// The dispatch pointer, queue pointer, kernarg pointer and dispatch id.
    user_pairs: [u64; 4],
}

/// The positions in a box, with x varying fastest.
fn positions([width, height, depth]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..width * height * depth).map(move |at| [at % width, at / width % height, at / width / height])
}

fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    bytes[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
}

impl<'a> Dispatch<'a> {
    pub fn new(kernel: &'a Kernel, grid: Grid, arguments: &[Argument], memory: &mut Memory) -> Result<Self> {
        ensure!(grid.group.iter().product::<usize>() <= kernel.max_group_size, "the work-group is too large");
        ensure!(
            kernel.required_group_size.as_ref().is_none_or(|size| *size == grid.group),
            "the kernel requires another group size"
        );
        let mut constant =
            |name, bytes| memory.allocate(Block::new(name, bytes).writable_only_in(Vec::new()), 64);
        let queue = constant("the queue", junk(256));

        let (mut kernarg, mut lds_bytes) = (junk(kernel.kernarg_bytes), kernel.lds_bytes);
        let (hidden, explicit): (Vec<_>, Vec<_>) =
            kernel.parameters.iter().partition(|parameter| parameter.kind.starts_with("hidden_"));
        ensure!(
            explicit.len() == arguments.len(),
            "{} arguments for {} parameters",
            arguments.len(),
            explicit.len()
        );
        for (parameter, argument) in explicit.into_iter().zip(arguments) {
            let (offset, size) = (parameter.offset, parameter.size);
            match (&*parameter.kind, argument) {
                ("by_value" | "global_buffer", Argument::Bytes(bytes)) if bytes.len() == size => {
                    kernarg[offset..offset + size].copy_from_slice(bytes);
                }
                ("global_buffer", Argument::Unallocated(_)) if size == 8 => {
                    put(&mut kernarg, offset, size, 0)
                }
                ("dynamic_shared_pointer", Argument::Unallocated(bytes)) if size == 4 => {
                    let start = lds_bytes.next_multiple_of(parameter.pointee_alignment);
                    put(&mut kernarg, offset, size, start as u64);
                    lds_bytes = start + bytes;
                }
                (kind, _) => bail!("the argument does not suit the {size}-byte {kind} at offset {offset}"),
            }
        }
        ensure!(lds_bytes <= LDS_BYTES, "{lds_bytes} bytes of LDS are too many");
        for parameter in hidden {
            let axis = ["_x", "_y", "_z"].iter().position(|suffix| parameter.kind.ends_with(suffix));
            let value = match (&parameter.kind[..parameter.kind.len() - axis.map_or(0, |_| 2)], axis) {
                ("hidden_block_count", Some(axis)) => grid.size[axis] / grid.group[axis],
                ("hidden_group_size", Some(axis)) => grid.group[axis],
                ("hidden_remainder", Some(axis)) => grid.size[axis] % grid.group[axis],
                ("hidden_global_offset", Some(axis)) => grid.offset[axis],
                ("hidden_grid_dims", _) => grid.dimensions,
                ("hidden_dynamic_lds_size", _) => lds_bytes - kernel.lds_bytes,
                ("hidden_queue_ptr", _) => queue as usize,
                ("hidden_none", _) => continue,
                // The runtime's services are absent.
                _ => 0,
            };
            put(&mut kernarg, parameter.offset, parameter.size.min(8), value as u64);
        }
        let kernarg = constant("the kernarg segment", kernarg);

        let mut packet = vec![0; 64];
        put(&mut packet, 2, 2, grid.dimensions as u64);
        for axis in 0..3 {
            put(&mut packet, 4 + 2 * axis, 2, grid.group[axis] as u64);
            put(&mut packet, 12 + 4 * axis, 4, grid.size[axis] as u64);
        }
        put(&mut packet, 24, 4, kernel.scratch_bytes as u64);
        put(&mut packet, 28, 4, lds_bytes as u64);
        put(&mut packet, 32, 8, kernel.descriptor);
        put(&mut packet, 40, 8, kernarg);
        Ok(Self {
            kernel,
            grid,
            lds_bytes,
            user_pairs: [constant("the dispatch packet", packet), queue, kernarg, 0],
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = [usize; 3]> {
        positions([0, 1, 2].map(|axis| self.grid.size[axis].div_ceil(self.grid.group[axis])))
    }

    /// The waves of a work-group, about to start.
    pub fn waves(&self, group: [usize; 3]) -> Vec<Wave> {
        let Grid { size, group: full, .. } = self.grid;
        let items: Vec<_> =
            positions([0, 1, 2].map(|axis| full[axis].min(size[axis] - group[axis] * full[axis]))).collect();
        items.chunks(LANES).zip(0..).map(|(items, seed)| self.wave(group, items, seed)).collect()
    }

    fn wave(&self, group: [usize; 3], items: &[[usize; 3]], seed: u64) -> Wave {
        let kernel = self.kernel;
        let scratch = vec![Block::new("scratch", junk(kernel.scratch_bytes)); LANES];
        let mut wave = Wave::new(kernel.entry, kernel.mode, scratch, seed);
        for (at, pair) in (0..4).filter(|&pair| kernel.user_pairs[pair]).enumerate() {
            wave.write(&Operand::register(2 * at, 2), 0, self.user_pairs[pair]);
        }
        for (at, axis) in (0..3).filter(|&axis| kernel.group_ids[axis]).enumerate() {
            wave.set(kernel.user_sgprs + at, 0, group[axis] as u32);
        }
        for (lane, item) in items.iter().enumerate() {
            let ids = item.iter().take(kernel.item_id_dimensions).rev().fold(0, |ids, &id| ids << 10 | id);
            wave.set(VGPR0, lane, ids as u32);
        }
        wave.write(&Operand::register(EXEC, 2), 0, u64::MAX >> (LANES - items.len()));
        wave
    }
}
