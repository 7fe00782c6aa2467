//! Describes a function's frame to unwinders, as the Exception Handling ABI for the Arm Architecture
//! lays down: an entry in `.ARM.exidx`, and one in `.ARM.extab` if the description is long.

use defuse_emit::{Chunk, Companion, RelocTarget, abi};
use defuse_mir::{Function, Module};

use super::asm::{list, name};
use crate::features::Features;
use crate::frame::Saved;

const CANNOT_UNWIND: u32 = 1;
const FINISH: u8 = 0xb0;

/// Writes the directives for `func` to `text`, and returns the table entries that they stand for.
pub(super) fn describe(
    func: &Function,
    features: &Features,
    module: &Module,
    text: &mut Chunk,
) -> Vec<Companion> {
    text.line(format_args!(".fnstart"));
    let mut index = Chunk::new(false);
    let mut table = None;
    index.reloc(abi::R_ARM_PREL31, RelocTarget::Function, 0);
    if func.attributes.no_unwind && !func.attributes.unwind_table {
        text.line(format_args!(".cantunwind"));
        put_words(&mut index, &[0, CANNOT_UNWIND]);
    } else {
        let steps = steps(func, features, text);
        let is_short = steps.len() <= 3;
        let routine =
            module.import(if is_short { "__aeabi_unwind_cpp_pr0" } else { "__aeabi_unwind_cpp_pr1" });
        index.reloc(abi::R_ARM_NONE, RelocTarget::Symbol(routine), 0);
        put_words(&mut index, &[0]);
        let mut bytes = if is_short { vec![0x80] } else { vec![0x81, ((steps.len() + 1) / 4) as u8] };
        bytes.extend(steps);
        bytes.resize(bytes.len().next_multiple_of(4), FINISH);
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect();
        if is_short {
            put_words(&mut index, &words);
        } else {
            index.reloc(abi::R_ARM_PREL31, RelocTarget::Companion(1), 0);
            put_words(&mut index, &[0]);
            let chunk = table.insert(Chunk::new(false));
            put_words(chunk, &words);
            // An empty list of handlers.
            put_words(chunk, &[0]);
        }
    }
    let table = table.map(|chunk| Companion::new(".ARM.extab", abi::SHT_PROGBITS, false, chunk));
    std::iter::once(Companion::new(".ARM.exidx", abi::SHT_ARM_EXIDX, true, index)).chain(table).collect()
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
