//! Describes a function's frame to unwinders, as the Exception Handling ABI for the Arm Architecture
//! lays down: an entry in `.ARM.exidx`, and one in `.ARM.extab` if the description is long or
//! the function has an exception table.

use defuse_emit::{
    Addresses, Chunk, Companion, ExceptionTable, RelocTarget, TypeReference, abi, symbol_name,
};
use defuse_mir::{Function, Module};

use super::asm::{list, name};
use crate::features::Features;
use crate::frame::Saved;

const CANNOT_UNWIND: u32 = 1;
const FINISH: u8 = 0xb0;

/// How a function is unwound: the unwinder's instructions, unless no exception may pass through it.
pub(super) struct Unwinding(Option<Vec<u8>>);

impl Unwinding {
    /// Writes the directives that come before the code of `func` to `text`.
    pub(super) fn new(func: &Function, features: &Features, catches: bool, text: &mut Chunk) -> Unwinding {
        text.line(format_args!(".fnstart"));
        if func.attributes.no_unwind && !func.attributes.unwind_table && !catches {
            text.line(format_args!(".cantunwind"));
            return Unwinding(None);
        }
        Unwinding(Some(steps(func, features, text)))
    }

    /// Writes the directives that come after the code to `text`, and returns the table entries that
    /// they all stand for.
    pub(super) fn finish(
        self,
        module: &Module,
        exceptions: Option<&ExceptionTable<'_>>,
        labels: &Addresses,
        text: &mut Chunk,
    ) -> Vec<Companion> {
        let (mut index, mut table) = (Chunk::new(false), Chunk::new(text.text.is_some()));
        index.reloc(abi::R_ARM_PREL31, RelocTarget::Function, 0);
        let mut needs_routine =
            |name| index.reloc(abi::R_ARM_NONE, RelocTarget::Symbol(module.import(name)), 0);
        let entry = match (self.0, exceptions) {
            (None, _) => Some(CANNOT_UNWIND),
            (Some(steps), Some(exceptions)) => {
                let routine = exceptions.routine();
                table.line(format_args!(".personality\t{}\n\t.handlerdata", symbol_name(module, routine)));
                table.reloc(abi::R_ARM_PREL31, RelocTarget::Symbol(routine), 0);
                put_words(&mut table, &[0]);
                put_words(&mut table, &pack(&[(steps.len() / 4) as u8], &steps));
                exceptions.write(
                    module,
                    labels,
                    TypeReference::Platform(abi::R_ARM_TARGET2, "(target2)"),
                    &mut table,
                );
                None
            }
            (Some(steps), None) if steps.len() <= 3 => {
                needs_routine("__aeabi_unwind_cpp_pr0");
                Some(pack(&[0x80], &steps)[0])
            }
            (Some(steps), None) => {
                needs_routine("__aeabi_unwind_cpp_pr1");
                put_words(&mut table, &pack(&[0x81, ((steps.len() + 1) / 4) as u8], &steps));
                // An empty list of handlers.
                put_words(&mut table, &[0]);
                None
            }
        };
        put_words(&mut index, &[0]);
        if entry.is_none() {
            index.reloc(abi::R_ARM_PREL31, RelocTarget::Companion(1), 0);
        }
        put_words(&mut index, &[entry.unwrap_or(0)]);
        if let (Some(text), Some(handler_data)) = (&mut text.text, table.text.take()) {
            text.push_str(&handler_data);
        }
        text.line(format_args!(".fnend"));
        let table = entry.is_none().then(|| Companion::new(".ARM.extab", abi::SHT_PROGBITS, false, table));
        std::iter::once(Companion::new(".ARM.exidx", abi::SHT_ARM_EXIDX, true, index)).chain(table).collect()
    }
}

/// The words that hold `header` and then `steps`.
fn pack(header: &[u8], steps: &[u8]) -> Vec<u32> {
    let mut bytes = [header, steps].concat();
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect()
}

fn put_words(chunk: &mut Chunk, words: &[u32]) {
    words.iter().for_each(|word| chunk.put(&word.to_le_bytes()));
}

/// The unwinder's instructions, which undo the prologue from its last step to its first.
fn steps(func: &Function, features: &Features, text: &mut Chunk) -> Vec<u8> {
    let (frame, saved) = (&func.frame, Saved::of(&func.frame));
    let pointer = features.frame_pointer();
    if frame.home_bytes != 0 {
        text.line(format_args!(".pad\t#{}", frame.home_bytes));
    }
    if saved.core != 0 {
        text.line(format_args!(".save\t{}", list(saved.core.into())));
    }
    if frame.has_frame_pointer {
        text.line(format_args!(".setfp\t{}, sp, #{}", name(pointer.0.into()), saved.offset_of(pointer)));
    }
    if saved.doubles != 0 {
        text.line(format_args!(".vsave\t{{d8-d{}}}", 7 + saved.doubles));
    }
    if frame.local_bytes != 0 {
        text.line(format_args!(".pad\t#{}", frame.local_bytes));
    }

    let mut steps = Vec::new();
    if frame.has_frame_pointer {
        steps.push(0x90 | pointer.0 as u8);
        let distance = saved.offset_of(pointer) + 8 * saved.doubles;
        steps.extend((distance != 0).then(|| 0x40 | (distance / 4 - 1) as u8));
    } else {
        release(&mut steps, frame.local_bytes);
    }
    if saved.doubles != 0 {
        steps.extend([0xc9, 0x80 | (saved.doubles - 1) as u8]);
    }
    if saved.core & 15 != 0 {
        steps.extend([0xb1, saved.core as u8 & 15]);
    }
    let (upper, link) = (saved.core >> 4, u8::from(saved.core >> 14 & 1 != 0));
    let run = upper & !(1 << 10);
    if run != 0 && run < 256 && (run + 1).is_power_of_two() {
        steps.push(0xa0 | link << 3 | (run.count_ones() - 1) as u8);
    } else if upper != 0 {
        steps.extend((0x8000 | upper).to_be_bytes());
    }
    release(&mut steps, frame.home_bytes.into());
    steps
}

/// Adds the instructions that move the stack pointer up by `bytes`.
fn release(steps: &mut Vec<u8>, bytes: u64) {
    match bytes {
        0 => {}
        1..=0x100 => steps.push((bytes / 4 - 1) as u8),
        0x101..=0x200 => steps.extend([0x3f, ((bytes - 0x100) / 4 - 1) as u8]),
        _ => {
            steps.push(0xb2);
            let mut rest = (bytes - 0x204) / 4;
            while rest >= 0x80 {
                steps.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            steps.push(rest as u8);
        }
    }
}
