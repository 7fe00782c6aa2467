//! The note that tells the loader each kernel's arguments and needs, in MessagePack.

use defuse_emit::Chunk;
use defuse_mir::{Error, Module, ParamRole, Result};
use rmpv::Value;

use super::descriptor::{Described, SUFFIX};
use crate::abi::{CONSTANT, GLOBAL, Input, LOCAL};
use crate::chip::Chip;

const NT_AMDGPU_METADATA: u32 = 32;

/// The arguments that the loader adds, by offset, size and kind. Those with `*` come once for each axis.
const HIDDEN: [(u32, u32, &str); 5] = [
    (0, 4, "block_count_*"),
    (12, 2, "group_size_*"),
    (18, 2, "remainder_*"),
    (40, 8, "global_offset_*"),
    (64, 2, "grid_dims"),
];
/// Those that cost the loader work, and that only some programs read.
const SERVICES: [(u32, u32, &str); 7] = [
    (80, 8, "hostcall_buffer"),
    (88, 8, "multigrid_sync_arg"),
    (96, 8, "heap_v1"),
    (104, 8, "default_queue"),
    (112, 8, "completion_action"),
    (120, 4, "dynamic_lds_size"),
    (200, 8, "queue_ptr"),
];

pub(super) fn target_id(chip: &Chip) -> String {
    format!("amdgcn-amd-amdhsa--{}", chip.name)
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(
        entries
            .into_iter()
            .filter(|entry| !entry.1.is_nil())
            .map(|(key, value)| (key.into(), value))
            .collect(),
    )
}

fn arguments(described: &Described<'_>) -> Vec<Value> {
    let own =
        described.signature.params.iter().zip(&described.segment.places).map(|(param, &(offset, size))| {
            let (kind, space, align) =
                match param.space.filter(|_| !matches!(param.role, ParamRole::ByReference(_))) {
                    None => ("by_value", Value::Nil, Value::Nil),
                    Some(LOCAL) => ("dynamic_shared_pointer", "local".into(), 16.into()),
                    Some(GLOBAL) => ("global_buffer", "global".into(), Value::Nil),
                    Some(CONSTANT) => ("global_buffer", "constant".into(), Value::Nil),
                    Some(_) => ("global_buffer", "generic".into(), Value::Nil),
                };
            map([
                (".address_space", space),
                (".offset", offset.into()),
                (".pointee_align", align),
                (".size", size.into()),
                (".value_kind", kind.into()),
            ])
        });
    let inputs = described.kernel.inputs;
    let hidden = HIDDEN
        .iter()
        .chain(SERVICES.iter().filter(|_| inputs.has(Input::Services)))
        .filter(|_| inputs.has(Input::Hidden));
    let hidden = hidden.flat_map(|&(start, size, kind)| {
        (0..).zip(["x", "y", "z"]).take(if kind.ends_with('*') { 3 } else { 1 }).map(move |(index, axis)| {
            let (offset, kind) = (
                described.segment.hidden_offset() + start + index * size,
                format!("hidden_{}", kind.replace('*', axis)),
            );
            map([(".offset", offset.into()), (".size", size.into()), (".value_kind", kind.into())])
        })
    });
    own.chain(hidden).collect()
}

fn kernel(module: &Module, chip: &Chip, described: &Described<'_>) -> Result<Value> {
    let (declared, needs) = (module.symbol(described.symbol), described.needs);
    let name = str::from_utf8(&declared.name)
        .map_err(|_| Error::at(declared.origin, "the name of a kernel must be UTF-8"))?;
    let align = described.segment.align.max(if described.kernel.inputs.has(Input::Hidden) { 8 } else { 4 });
    Ok(map([
        (".agpr_count", 0.into()),
        (".args", arguments(described).into()),
        (".group_segment_fixed_size", needs.local_bytes.into()),
        (".kernarg_segment_align", align.into()),
        (".kernarg_segment_size", described.argument_bytes().into()),
        (".max_flat_workgroup_size", described.kernel.group_size.into()),
        (".name", name.into()),
        (".private_segment_fixed_size", needs.stack_bytes.into()),
        (".sgpr_count", needs.scalars.into()),
        (".symbol", [name, SUFFIX].concat().into()),
        (".uniform_work_group_size", if described.kernel.has_uniform_groups { 1.into() } else { Value::Nil }),
        (".uses_dynamic_stack", needs.is_stack_open.into()),
        (".vgpr_count", needs.vectors.into()),
        (".wavefront_size", chip.wave_size.into()),
    ]))
}

pub(super) fn note(
    module: &Module,
    chip: &Chip,
    kernels: &[Described<'_>],
    with_text: bool,
) -> Result<Chunk> {
    let kernels: Vec<Value> =
        kernels.iter().map(|described| kernel(module, chip, described)).collect::<Result<_>>()?;
    let version = vec![Value::from(1), 2.into()];
    let document = map([
        ("amdhsa.kernels", kernels.into()),
        ("amdhsa.target", target_id(chip).into()),
        ("amdhsa.version", version.into()),
    ]);
    let mut content = Vec::new();
    rmpv::encode::write_value(&mut content, &document).expect("a vector takes any bytes");
    let mut out = Chunk::new(with_text);
    [7, content.len() as u32, NT_AMDGPU_METADATA].iter().for_each(|word| out.put(&word.to_le_bytes()));
    out.put(b"AMDGPU\0\0");
    content.resize(content.len().next_multiple_of(4), 0);
    out.put(&content);
    out.spell_bytes();
    Ok(out)
}
