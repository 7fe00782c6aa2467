//! The helpers that a finished module has no library for, as MIR that is compiled on demand.
//!
//! The legaliser calls a helper for 128-bit integers but expands wider ones in place, so most of
//! these just do their operation in 192 bits. None of them calls another function.

mod float;

use defuse_mir::{Attributes, DataLayout, Module, Program, Result, SymbolData, SymbolKind, text};
use defuse_target::{Context, OptLevel, Options, Target, Workspace};

use crate::encode::{self, Compiled};
use crate::{Engine, Wasm, regs};

/// The compiled helper `name`, if there is one.
pub(super) fn compile(name: &str, engine: &Engine, options: &Options) -> Result<Option<Compiled>> {
    let layout = DataLayout::new(32, false);
    let mut program = Program::new(Module::new(layout));
    let symbol = program.module.declare(SymbolData::new(name, SymbolKind::Function))?;
    if let Some(func) = float::build(name, symbol) {
        program.functions.push(func);
    } else if let Some(source) = source(name) {
        let source = format!("defuse mir 1\nfunction @helper{source}\n}}\n");
        program = text::parse_program(source.as_bytes(), layout, &mut |_: &Attributes| Ok(&regs::MACHINE))?;
    } else {
        return Ok(None);
    }
    let (func, mut workspace) = (&mut program.functions[0], Workspace::default());
    let mut context = Context::new(&program.module, options, engine, &mut workspace);
    // The first combiner would find the narrower operation again, which is a call of this helper.
    for pass in
        Wasm.pipeline(OptLevel::Default).into_iter().filter(|pass| pass.name != defuse_codegen::COMBINE.name)
    {
        (pass.run)(func, &mut context)?;
        func.flush_replacements();
    }
    encode::run(func, engine, &mut context).map(Some)
}

/// The signature and the blocks of the helper `name`.
fn source(name: &str) -> Option<String> {
    Some(match name {
        "__multi3" => wide_binary("mul", "zext"),
        "__udivti3" => wide_binary("udiv", "zext"),
        "__umodti3" => wide_binary("urem", "zext"),
        "__divti3" => wide_binary("sdiv", "sext"),
        "__modti3" => wide_binary("srem", "sext"),
        "fminf" => extremum("f32", "olt"),
        "fmaxf" => extremum("f32", "ogt"),
        "fmin" => extremum("f64", "olt"),
        "fmax" => extremum("f64", "ogt"),
        "memcpy" | "memmove" => MOVE.to_owned(),
        "memset" => FILL.to_owned(),
        _ => return conversion(name),
    })
}

fn wide_binary(op: &str, extend: &str) -> String {
    format!(
        "(i128, i128) -> i128 {{
        block0(v0: i128, v1: i128):
          v2: i192 = {extend} v0
          v3: i192 = {extend} v1
          v4: i192 = {op} v2, v3
          v5: i128 = trunc v4
          return v5"
    )
}

fn extremum(ty: &str, cond: &str) -> String {
    format!(
        "({ty}, {ty}) -> {ty} {{
        block0(v0: {ty}, v1: {ty}):
          v2: i1 = fcmp {cond} v0, v1
          v3: i1 = fcmp uno v1, v1
          v4: i1 = or v2, v3
          v5: {ty} = select v4, v0, v1
          return v5"
    )
}

/// The conversions between 128-bit integers and floats, by libgcc's names.
fn conversion(name: &str) -> Option<String> {
    let (from, to, first, second) =
        [("sf", "f32"), ("df", "f64")].into_iter().find_map(|(mode, float)| {
            Some(match name.replacen(mode, "", 1).as_str() {
                _ if !name.contains(mode) => return None,
                "__fixti" | "__fixunsti" => (float, "i128", "ftos", "trunc"),
                "__floatti" => ("i128", float, "sext", "stof"),
                "__floatunti" => ("i128", float, "zext", "utof"),
                _ => return None,
            })
        })?;
    Some(format!(
        "({from}) -> {to} {{
        block0(v0: {from}):
          v1: i192 = {first} v0
          v2: {to} = {second} v1
          return v2"
    ))
}

/// Copies upwards unless that would overwrite bytes that are still to be read.
const MOVE: &str = "(i32, i32, i32) -> i32 {
    block0(v0: i32, v1: i32, v2: i32):
      v3: i32 = sub v0, v1
      v4: i1 = icmp uge v3, v2
      v5: i32 = add v2, -1
      v6: i32 = select v4, 0, v5
      v7: i32 = select v4, 1, -1
      jump block1(v6, v2)
    block1(v8: i32, v9: i32):
      v10: i1 = icmp ne v9, 0
      branch v10, block2, block3
    block2:
      v11: i32 = add v1, v8
      v12: i8 = load v11
      v13: i32 = add v0, v8
      store v13, v12
      v14: i32 = add v8, v7
      v15: i32 = add v9, -1
      jump block1(v14, v15)
    block3:
      return v0";

const FILL: &str = "(i32, i32, i32) -> i32 {
    block0(v0: i32, v1: i32, v2: i32):
      v3: i8 = trunc v1
      jump block1(v2)
    block1(v4: i32):
      v5: i1 = icmp ne v4, 0
      branch v5, block2, block3
    block2:
      v6: i32 = add v4, -1
      v7: i32 = add v0, v6
      store v7, v3
      jump block1(v6)
    block3:
      return v0";
