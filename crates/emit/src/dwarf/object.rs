//! Adds the sections of DWARF to an ELF object or its assembly.

use std::fmt::Write;

use defuse_mir::{Error, Result};

use super::{Anchor, Link, Style, address};
use crate::{Chunk, Object, Reloc, RelocTarget, add_in_place};

impl Object<'_> {
    pub(crate) fn add_dwarf(&mut self, is_text: bool) -> Result<()> {
        let (module, format) = (self.module, self.format);
        let functions: Vec<_> =
            self.functions.iter().filter_map(|code| code.description.as_deref()).collect();
        let (sections, files) =
            super::write(module, &functions, Style::new(is_text, format.describes_variables))?;
        self.files = files;
        if is_text {
            for section in &sections {
                let text = section.to_text(|out, link| {
                    let (suffix, bias) = match (link.anchor, format.thread_offset_reloc) {
                        (Anchor::ThreadOffset(_), Some((_, suffix))) => (suffix, format.thread_offset_bias),
                        _ => ("", 0),
                    };
                    writeln!(out, "\t.{}byte\t{}", link.size, address(module, &sections, link, suffix, bias))
                });
                self.describe(section.name, 0, Chunk { text: Some(text), ..Chunk::default() });
                if section.is_strings() {
                    self.sections.merge_description();
                }
            }
            return Ok(());
        }
        let first = self.descriptions.len();
        for mut section in sections {
            let relocs = section.links.iter().map(|link| self.relocation(link, first));
            let relocs: Vec<Reloc> = relocs.collect::<Result<_>>()?;
            for (reloc, link) in relocs.iter().zip(&section.links).filter(|_| !format.explicit_addends) {
                add_in_place(
                    &mut section.bytes[link.offset..][..link.size.into()],
                    module.layout.big_endian,
                    reloc.addend,
                );
            }
            let is_strings = section.is_strings();
            self.describe(section.name, 0, Chunk { bytes: section.bytes, relocs, ..Chunk::default() });
            if is_strings {
                self.sections.merge_description();
            }
        }
        Ok(())
    }

    /// The relocation for `link`, if the first section of DWARF is the description `first`.
    fn relocation(&self, link: &Link, first: usize) -> Result<Reloc> {
        let mut kind = (self.format.data_reloc)(link.size, false);
        let (target, start) = match link.anchor {
            Anchor::Start(function) => {
                (RelocTarget::SectionOf(function), self.sections.symbols[&function].offset as i64)
            }
            Anchor::End(_) => unreachable!("an object knows the sizes of its functions"),
            Anchor::Symbol(symbol) => (RelocTarget::Symbol(symbol), 0),
            Anchor::ThreadOffset(symbol) => {
                kind = self.format.thread_offset_reloc.map(|reloc| reloc.0);
                (RelocTarget::Symbol(symbol), self.format.thread_offset_bias)
            }
            Anchor::Section(index) => (RelocTarget::Description((first + index) as u32), 0),
        };
        let kind = kind.ok_or_else(|| Error::new("the target lacks a relocation that DWARF needs"))?;
        Ok(Reloc { offset: link.offset as u64, kind, target, addend: start.wrapping_add(link.addend) })
    }
}
