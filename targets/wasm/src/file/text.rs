//! Assembly text, in the syntax that LLVM's assembler reads.

use std::fmt::{self, Display};
use std::io::Write;

use defuse_emit::dwarf;
use defuse_mir::{Comdat, Result};

use super::sections::splice;
use super::{Entry, Flags, Kind, Link, Reloc, Segment, Unit};

/// The most bytes in one line of data.
const LINE_BYTES: usize = 64;

macro_rules! put {
    ($out:expr, $($text:tt)*) => {
        writeln!($out, $($text)*).expect("a vector takes any text")
    };
}

/// `bytes` as a string literal.
fn quoted(bytes: &[u8]) -> impl Display + '_ {
    fmt::from_fn(move |out| write!(out, "\"{}\"", defuse_emit::escaped(bytes)))
}

/// Whether the assembler takes `name` as one word. Most of its directives take no other names.
fn is_word(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte))
        && name.starts_with(|first: char| !first.is_ascii_digit() && first != '$')
        && name != "."
}

pub(super) fn write(unit: &Unit<'_>) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for entry in &unit.entries {
        if !is_word(&entry.name) {
            return Err(entry.error("has a name that WebAssembly assembly cannot spell"));
        }
        declare(&mut out, unit, entry);
    }
    let (dwarf, files, descriptions) = unit.dwarf(|link| operand(unit, link).len())?;
    out.extend(files.to_string().bytes());
    for (function, description) in unit.functions.iter().zip(descriptions) {
        let name = &unit.entries[function.entry].name;
        section(&mut out, unit, &format!(".text.{name}"), "", function.comdat);
        put!(out, "{name}:");
        let mut body =
            format!("\t.functype\t{name} {}", unit.type_at(unit.type_of(function.entry))).into_bytes();
        let (mut description, header) = (description, body.len() as u32);
        description
            .iter_mut()
            .for_each(|it| it.shift(|offset| if offset == 0 { 0 } else { header + offset }));
        splice(&mut body, &function.body.bytes, &function.links, |out, link| {
            out.extend(operand(unit, link).bytes())
        });
        put!(body, "");
        out.extend(files.annotate(description.as_deref(), &String::from_utf8_lossy(&body)).bytes());
    }
    for own in &dwarf {
        section(&mut out, unit, own.name, if own.is_strings() { "S" } else { "" }, None);
        let text = own.to_text(|out, link| {
            let address = dwarf::address(unit.module, &dwarf, link, "", 0);
            fmt::Write::write_fmt(out, format_args!("\t.int32\t{address}\n"))
        });
        out.extend(text.bytes());
    }
    unit.segments.iter().for_each(|segment| data(&mut out, unit, segment));
    for (index, entry) in unit.entries.iter().enumerate() {
        let (target, offset) = match entry.kind {
            Kind::Function { code: Some(code), .. } => (unit.functions[code].entry, 0),
            Kind::Data(Some((segment, offset))) => (unit.segments[segment].entry, offset),
            _ => continue,
        };
        if target != index {
            let link = Link { at: 0, reloc: Reloc::Address, target, addend: offset as i32 };
            put!(out, "{} = {}", entry.name, operand(unit, &link));
        }
    }
    for &(priority, entry) in &unit.constructors {
        section(&mut out, unit, &format!(".init_array.{priority}"), "", None);
        put!(out, "\t.p2align\t2\n\t.int32\t{}", unit.entries[entry].name);
    }
    let features = unit.feature_list();
    let mut bytes = vec![features.len() as u8];
    features
        .into_iter()
        .for_each(|(prefix, name)| bytes.extend([prefix, name.len() as u8].into_iter().chain(name.bytes())));
    section(&mut out, unit, ".custom_section.target_features", "", None);
    put!(out, "\t.ascii\t{}", quoted(&bytes));
    Ok(out)
}

fn declare(out: &mut Vec<u8>, unit: &Unit<'_>, entry: &Entry<'_>) {
    let name = &entry.name;
    match entry.kind {
        Kind::Function { ty, .. } => {
            put!(out, "\t.functype\t{name} {}", unit.type_at(ty.expect("it has a type")))
        }
        Kind::Data(_) => put!(out, "\t.type\t{name},@object"),
        Kind::Global(global) => {
            put!(out, "\t.globaltype\t{name}, i32{}", if global.is_mutable() { "" } else { ", immutable" })
        }
        Kind::Table => put!(out, "\t.tabletype\t{name}, funcref"),
    }
    if !entry.flags.intersects(Flags::WEAK | Flags::LOCAL | Flags::UNDEFINED) {
        put!(out, "\t.globl\t{name}");
    }
    for (flag, directive) in
        [(Flags::WEAK, "weak"), (Flags::HIDDEN, "hidden"), (Flags::NO_STRIP, "no_dead_strip")]
    {
        if entry.flags.contains(flag) {
            put!(out, "\t.{directive}\t{name}");
        }
    }
    let imported = |pick| entry.host_name(pick).filter(|_| !entry.is_defined());
    let host_names = [
        ("import_module", imported(|data| &data.import_module)),
        ("import_name", imported(|data| &data.import_name)),
        ("export_name", entry.export_name()),
    ];
    for (directive, host_name) in host_names {
        match host_name {
            Some(word) if is_word(word) => put!(out, "\t.{directive}\t{name}, {word}"),
            Some(other) => put!(out, "\t.{directive}\t{name}, {}", quoted(other.as_bytes())),
            None => {}
        }
    }
}

fn section(out: &mut Vec<u8>, unit: &Unit<'_>, name: &str, flags: &str, comdat: Option<Comdat>) {
    let token = |name: &[u8]| match str::from_utf8(name) {
        Ok(word) if is_word(word) => word.to_owned(),
        _ => quoted(name).to_string(),
    };
    let name = token(name.as_bytes());
    match comdat {
        Some(comdat) => put!(
            out,
            "\n\t.section\t{name},\"G{flags}\",@,{},comdat",
            token(&unit.module.comdats[comdat].name)
        ),
        None => put!(out, "\n\t.section\t{name},\"{flags}\",@"),
    }
}

fn operand(unit: &Unit<'_>, link: &Link) -> String {
    if link.reloc == Reloc::TypeIndex {
        return unit.type_at(link.target as u32).to_string();
    }
    let name = &unit.entries[link.target].name;
    let suffix = if link.reloc == Reloc::TlsAddress { "@TLSREL" } else { "" };
    if link.addend == 0 { format!("{name}{suffix}") } else { format!("{name}{suffix}{:+}", link.addend) }
}

fn data(out: &mut Vec<u8>, unit: &Unit<'_>, segment: &Segment<'_>) {
    let (entry, data) = (&unit.entries[segment.entry], segment.data);
    let flags = [(segment.is_string, "S"), (entry.flags.contains(Flags::TLS), "T"), (data.is_retained, "R")];
    let flags: String = flags.into_iter().filter_map(|(is_set, letter)| is_set.then_some(letter)).collect();
    section(out, unit, &segment.name, &flags, data.comdat);
    put!(out, "\t.p2align\t{}\n{}:", data.align_log2, entry.name);
    let plain = |out: &mut Vec<u8>, bytes: &[u8]| {
        bytes.chunks(LINE_BYTES).for_each(|bytes| put!(out, "\t.ascii\t{}", quoted(bytes)))
    };
    let mut done = 0;
    for link in &segment.links {
        plain(out, &segment.bytes[done..link.at]);
        put!(
            out,
            "\t.int32\t{}{}",
            operand(unit, link),
            if link.reloc == Reloc::RelativeWord { "-." } else { "" }
        );
        done = link.at + 4;
    }
    plain(out, &segment.bytes[done..]);
    if data.size > segment.bytes.len() as u64 {
        put!(out, "\t.skip\t{}", data.size - segment.bytes.len() as u64);
    }
    put!(out, "\t.size\t{}, {}", entry.name, data.size);
}
