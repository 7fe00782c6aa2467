//! A kernel, as its descriptor and its metadata describe it.

use anyhow::{Context, Result, ensure};
use rmpv::Value;

use crate::inst::{Field, LANES, ORDINARY_SGPRS};
use crate::memory::number;
use crate::wave::Mode;

pub const DESCRIPTOR_BYTES: usize = 64;
pub const LDS_BYTES: usize = 64 << 10;
/// VCC, the XNACK mask and the flat scratch base.
const RESERVED_SGPRS: usize = 6;
/// What the runtime adds for a kernel that cannot bound its stack.
const DYNAMIC_STACK_BYTES: usize = 16 << 10;

/// How many registers of each file a wave may use.
#[derive(Clone, Copy)]
pub struct Registers {
    pub scalar: usize,
    pub vector: usize,
    pub accumulation: usize,
}

#[derive(Clone)]
pub struct Parameter {
    pub kind: String,
    pub offset: usize,
    pub size: usize,
    pub pointee_alignment: usize,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub descriptor: u64,
    pub entry: u64,
    pub lds_bytes: usize,
    pub scratch_bytes: usize,
    pub kernarg_bytes: usize,
    pub parameters: Vec<Parameter>,
    pub registers: Registers,
    /// The counts in the metadata, which are not rounded up.
    pub vgpr_count: usize,
    pub sgpr_count: usize,
    pub max_group_size: usize,
    pub required_group_size: Option<Vec<usize>>,
    pub mode: Mode,
    /// Whether the dispatch pointer, queue pointer, kernarg pointer and dispatch id are passed.
    pub user_pairs: [bool; 4],
    pub user_sgprs: usize,
    pub group_ids: [bool; 3],
    pub item_id_dimensions: usize,
}

fn integer(map: &Value, key: &str) -> Result<usize> {
    Ok(map[key].as_u64().with_context(|| format!("the metadata has no number {key}"))? as usize)
}

pub fn text<'a>(map: &'a Value, key: &str) -> Result<&'a str> {
    map[key].as_str().with_context(|| format!("the metadata has no string {key}"))
}

fn parameter(map: &Value) -> Result<Parameter> {
    Ok(Parameter {
        kind: text(map, ".value_kind")?.to_owned(),
        offset: integer(map, ".offset")?,
        size: integer(map, ".size")?,
        pointee_alignment: integer(map, ".pointee_align").unwrap_or(1),
    })
}

impl Kernel {
    /// Reads the descriptor, which is at `address`, and checks it against the metadata.
    pub fn new(metadata: &Value, descriptor: &[u8], address: u64) -> Result<Self> {
        let bits = |byte: usize, low, count| {
            Field::new(low, count).extract(number(&descriptor[byte..byte + 4])) as usize
        };
        let (rsrc3, rsrc1, rsrc2, properties) = (44, 48, 52, 56);
        for (byte, key) in [
            (0, ".group_segment_fixed_size"),
            (4, ".private_segment_fixed_size"),
            (8, ".kernarg_segment_size"),
        ] {
            ensure!(
                bits(byte, 0, 32) == integer(metadata, key)?,
                "the descriptor and the metadata differ on {key}"
            );
        }
        ensure!(
            integer(metadata, ".wavefront_size")? == LANES && bits(properties, 10, 1) == 0,
            "waves have 64 lanes"
        );
        ensure!(integer(metadata, ".kernarg_segment_align")?.is_power_of_two(), "bad kernarg alignment");
        ensure!(
            bits(properties, 0, 32) & !0x81e == 0 && bits(rsrc2, 10, 1) == 0,
            "the descriptor asks for initial registers that are not emulated"
        );
        let has_dynamic_stack = bits(properties, 11, 1) != 0;
        ensure!(
            has_dynamic_stack == metadata[".uses_dynamic_stack"].as_bool().unwrap_or(false),
            "the descriptor and the metadata differ on .uses_dynamic_stack"
        );
        let scratch_bytes = bits(4, 0, 32) + if has_dynamic_stack { DYNAMIC_STACK_BYTES } else { 0 };
        let (all_vectors, vector) = ((bits(rsrc1, 0, 6) + 1) * 8, (bits(rsrc3, 0, 6) + 1) * 4);
        ensure!(vector <= all_vectors, "the accumulation registers start past the last register");
        let scalar = ((bits(rsrc1, 6, 4) + 1) * 8 - RESERVED_SGPRS).min(ORDINARY_SGPRS);
        let sizes =
            |list: &Vec<Value>| list.iter().filter_map(|size| Some(size.as_u64()? as usize)).collect();
        let kernel = Self {
            name: text(metadata, ".name")?.to_owned(),
            descriptor: address,
            entry: address.wrapping_add(number(&descriptor[16..24])),
            lds_bytes: bits(0, 0, 32),
            scratch_bytes: scratch_bytes * bits(rsrc2, 0, 1),
            kernarg_bytes: bits(8, 0, 32),
            parameters: metadata[".args"]
                .as_array()
                .into_iter()
                .flatten()
                .map(parameter)
                .collect::<Result<_>>()?,
            registers: Registers { scalar, vector, accumulation: all_vectors - vector },
            vgpr_count: integer(metadata, ".vgpr_count")?,
            sgpr_count: integer(metadata, ".sgpr_count")?,
            max_group_size: integer(metadata, ".max_flat_workgroup_size")?,
            required_group_size: metadata[".reqd_workgroup_size"].as_array().map(sizes),
            mode: Mode((bits(rsrc1, 12, 8) | bits(rsrc1, 21, 1) << 8 | bits(rsrc1, 23, 1) << 9) as u64),
            user_pairs: [1, 2, 3, 4].map(|bit| bits(properties, bit, 1) != 0),
            user_sgprs: bits(rsrc2, 1, 5),
            group_ids: [7, 8, 9].map(|bit| bits(rsrc2, bit, 1) != 0),
            item_id_dimensions: bits(rsrc2, 11, 2) + 1,
        };
        ensure!(
            address.is_multiple_of(64) && kernel.entry.is_multiple_of(256),
            "the descriptor or the code is not aligned"
        );
        ensure!(kernel.vgpr_count <= all_vectors, "the metadata counts more VGPRs than the descriptor");
        ensure!(kernel.user_sgprs >= 2 * bits(properties, 1, 4).count_ones() as usize, "too few user SGPRs");
        let fits = |parameter: &Parameter| parameter.offset + parameter.size <= kernel.kernarg_bytes;
        ensure!(kernel.parameters.iter().all(fits), "an argument lies past the kernarg segment");
        Ok(kernel)
    }

    /// How many waves one SIMD can hold, with work-groups of the greatest size.
    pub fn occupancy(&self) -> usize {
        let by_vectors = 512 / (self.registers.vector + self.registers.accumulation);
        let by_scalars = if self.sgpr_count > 100 { 7 } else { 8 };
        let by_lds = (LDS_BYTES / self.lds_bytes.max(1) * self.max_group_size.div_ceil(LANES)).div_ceil(4);
        by_vectors.min(by_scalars).min(by_lds)
    }
}
