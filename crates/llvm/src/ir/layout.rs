//! LLVM's data layout strings: the sizes of addresses and the alignments of types.

use std::collections::BTreeMap;

use defuse_mir::{DataLayout, Error, Origin, Result, Type};

/// In bytes: what the ABI demands, and what an object gets if the IR states no alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Alignment {
    pub(crate) required: u64,
    pub(crate) preferred: u64,
}

impl Alignment {
    const fn exactly(bytes: u64) -> Alignment {
        Alignment { required: bytes, preferred: bytes }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) big_endian: bool,
    pub(crate) aggregate: Alignment,
    pub(crate) alike_spaces: Vec<u8>,
    /// By address space.
    pointers: BTreeMap<u32, (Type, Alignment)>,
    /// These three are by width in bits.
    ints: BTreeMap<u32, Alignment>,
    floats: BTreeMap<u32, Alignment>,
    vectors: BTreeMap<u32, Alignment>,
}

impl Layout {
    /// The layout of a module that states `own`, at its place, for `target`.
    pub(crate) fn of_module(
        own: Option<&(String, Origin)>,
        target: &crate::TargetInfo<'_>,
    ) -> Result<Layout> {
        Ok(Layout {
            alike_spaces: target.alike_address_spaces.into(),
            ..Layout::agreeing(own, target.data_layout)?
        })
    }

    fn agreeing(own: Option<&(String, Origin)>, machine: &str) -> Result<Layout> {
        let of_machine = Layout::parse(machine)?;
        let Some((text, origin)) = own else { return Ok(of_machine) };
        let own = Layout::parse(text).map_err(|error| error.or_at(*origin))?;
        if own.is_compatible(&of_machine) {
            return Ok(own);
        }
        let own = super::Excerpt(text.as_bytes());
        Err(Error::at(
            *origin,
            format!("the module's data layout `{own}` does not fit the target's, `{machine}`"),
        ))
    }

    /// What MIR keeps of it.
    pub(crate) fn for_mir(&self) -> DataLayout {
        DataLayout::new(self.pointer(0).0.bits(), self.big_endian)
    }

    pub(crate) fn parse(text: &str) -> Result<Layout> {
        let mut layout = Layout {
            big_endian: false,
            alike_spaces: Vec::new(),
            aggregate: Alignment { required: 1, preferred: 8 },
            pointers: [(0, (Type::I64, Alignment::exactly(8)))].into(),
            ints: [8, 16, 32].map(|bits| (bits, Alignment::exactly(u64::from(bits) / 8))).into(),
            floats: BTreeMap::new(),
            vectors: BTreeMap::new(),
        };
        layout.ints.insert(64, Alignment { required: 4, preferred: 8 });
        for part in text.split('-').filter(|part| !part.is_empty()) {
            layout.apply(part).ok_or_else(|| {
                Error::new(format!("`{}` is not a valid part of a data layout", part.escape_debug()))
            })?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (kind, rest) = part.split_at_checked(1)?;
        let mut numbers =
            rest.split(':').map(|field| if field.is_empty() { Some(0) } else { field.parse().ok() });
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "p" => {
                let (space, bits) = (numbers.next()??, numbers.next()??);
                let ty = (8..=256).contains(&bits).then(|| Type::int(bits))?;
                self.pointers.insert(space, (ty, alignment(numbers)?));
            }
            "i" => drop(self.ints.insert(numbers.next()??, alignment(numbers)?)),
            "f" => drop(self.floats.insert(numbers.next()??, alignment(numbers)?)),
            "v" => drop(self.vectors.insert(numbers.next()??, alignment(numbers)?)),
            "a" => self.aggregate = alignment(numbers.skip(1))?,
            // Mangling, native widths, the stack and default address spaces: all are the target's to know.
            "m" | "n" | "s" | "S" | "F" | "P" | "A" | "G" => {}
            _ => return None,
        }
        Some(())
    }

    /// Whether code that assumes this layout works on a machine of `other`. The alignments of wide
    /// integers and vectors differ between releases of LLVM, so a module may keep its own.
    pub(crate) fn is_compatible(&self, other: &Layout) -> bool {
        let scalars = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64];
        self.big_endian == other.big_endian
            && self.pointers.keys().all(|&space| self.pointer(space).0 == other.pointer(space).0)
            && scalars.iter().all(|&ty| self.alignment(ty).required == other.alignment(ty).required)
    }

    /// The integer type of addresses in `space`, and their alignment.
    pub(crate) fn pointer(&self, space: u32) -> (Type, Alignment) {
        *self.pointers.get(&space).unwrap_or_else(|| &self.pointers[&0])
    }

    pub(crate) fn alignment(&self, ty: Type) -> Alignment {
        let stated = if ty.is_int() {
            self.ints.range(ty.bits()..).next().or(self.ints.last_key_value()).map(|entry| entry.1)
        } else {
            if ty.is_vector() { &self.vectors } else { &self.floats }.get(&ty.bits())
        };
        stated.copied().unwrap_or(Alignment::exactly(ty.bytes().next_power_of_two().into()))
    }
}

/// Reads the required and the optional preferred alignment, which are given in bits.
fn alignment(mut fields: impl Iterator<Item = Option<u32>>) -> Option<Alignment> {
    let bytes = |bits: u32| Some(u64::from(bits / 8).max(1)).filter(|bytes| bytes.is_power_of_two());
    let required = bytes(fields.next()??)?;
    let preferred = fields.next().map_or(Some(required), |bits| bytes(bits?))?;
    Some(Alignment { required, preferred: preferred.max(required) })
}
