//! DWARF's line tables, as custom sections.

use defuse_emit::debug::Description;
use defuse_emit::dwarf::{self, Anchor, Files, Section, Style};
use defuse_mir::{Result, Symbol};

use super::{Kind, Link, Unit};

type Descriptions = Vec<Option<Box<Description>>>;

impl Unit<'_> {
    /// The sections of DWARF, and the description of each function once its links have the sizes that `size` gives.
    pub(super) fn dwarf(&self, size: impl Fn(&Link) -> usize) -> Result<(Vec<Section>, Files, Descriptions)> {
        let mut descriptions = Vec::with_capacity(self.functions.len());
        for function in &self.functions {
            let mut description = function.body.description.clone();
            if let Some(description) = &mut description {
                let mut added = vec![0];
                function.links.iter().for_each(|link| added.push(added[added.len() - 1] + size(link) as u32));
                // A link is part of the instruction before it.
                description.shift(|offset| {
                    offset + added[function.links.partition_point(|link| link.at <= offset as usize)]
                });
            }
            descriptions.push(description);
        }
        let described: Vec<&Description> = descriptions.iter().filter_map(Option::as_deref).collect();
        let (sections, files) = dwarf::write(self.module, &described, Style::new(self.is_text(), false))?;
        Ok((sections, files, descriptions))
    }

    /// The entry of the function `symbol`, and its place in [`Unit::functions`].
    pub(super) fn described(&self, symbol: Symbol) -> (usize, usize) {
        let entry = self.by_symbol[&symbol];
        let Kind::Function { code: Some(code), .. } = self.entries[entry].kind else {
            unreachable!("it was compiled")
        };
        (entry, code)
    }

    /// The content of `section`, if the functions' bodies are at `starts` in the code section.
    pub(super) fn resolve(&self, section: &Section, starts: &[usize]) -> Vec<u8> {
        let mut bytes = section.bytes.clone();
        for link in &section.links {
            let start =
                if let Anchor::Start(symbol) = link.anchor { starts[self.described(symbol).1] } else { 0 };
            bytes[link.offset..][..4].copy_from_slice(&(start as u32 + link.addend as u32).to_le_bytes());
        }
        bytes
    }
}
