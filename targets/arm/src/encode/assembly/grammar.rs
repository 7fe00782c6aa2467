//! The syntax of every instruction that assembly may have.
//!
//! The first letter of a register field's name is its class. `c` in a mnemonic is the condition with
//! `.n` or `.w`, and `f` is that after an optional `s`.

use std::sync::LazyLock;

use defuse_emit::asm::{Dialect, Grammar, Site};
use defuse_mir::OperandDesc;

use super::patterns;
use crate::constraints;
use crate::fields::{Cond, ShiftKind};
use crate::insts::{Alu, Form, Indexing, Opcode, Source, Width};
use crate::regs::MACHINE;

/// How a statement is encoded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Row {
    Mode {
        is_thumb: bool,
        starts_function: bool,
    },
    It,
    /// `.inst`, of this size or of the one that its bits imply.
    Inst(Option<u32>),
    /// A row whose syntax the table has, and the base-2 logarithm of its lanes' bytes. Its fields end
    /// with the numbers of its operands.
    Table(Opcode, i32),
    Data(Alu),
    Shift(ShiftKind),
    Access(Opcode),
    Special(Opcode),
    MoveHalf(Opcode),
    LoadConstant,
    /// A load from a label.
    Literal(Opcode),
    Address,
    Branch,
    Call {
        exchanges: bool,
    },
    IfZero {
        is_inverted: bool,
    },
    /// The [`patterns`] for A32 and for Thumb-2.
    Patterns(&'static str, &'static str),
    /// A load or store of a list of floating-point registers, with these bits.
    FloatList(u32),
    Structure {
        is_load: bool,
        size: u32,
    },
    Lane(Opcode, i32),
    /// A constant in every lane of so many bits.
    Splat(u32),
}

/// What follows a mnemonic.
pub(super) struct Suffixes {
    pub(super) cond: Cond,
    pub(super) sets_flags: bool,
    /// The size in bytes that is asked for.
    pub(super) width: Option<u64>,
}

impl Suffixes {
    pub(super) fn of(site: &Site<'_>) -> Option<Suffixes> {
        let packed = site.number_or("c", site.number_or("f", Cond::Always as i64)?)?;
        let width = Some(packed as u64 >> 5).filter(|&bytes| bytes != 0);
        Some(Suffixes { cond: Cond::from_number(packed as i32 & 15), sets_flags: packed & 16 != 0, width })
    }
}

fn condition(word: &str) -> Option<i64> {
    let usual = [("cs", "hs"), ("cc", "lo"), ("al", "")]
        .into_iter()
        .find(|alias| alias.0 == word)
        .map_or(word, |alias| alias.1);
    (0..15).find(|&number| Cond::from_number(number).suffix() == usual).map(i64::from)
}

fn suffixes(word: &str) -> Option<i64> {
    let sized = [(".n", 2), (".w", 4), ("", 0)]
        .into_iter()
        .find_map(|(end, bytes)| Some((word.strip_suffix(end)?, bytes)));
    sized.and_then(|(rest, bytes)| Some(condition(rest)? | bytes << 5))
}

fn word(field: &str, word: &str) -> Option<i64> {
    match field {
        "c" => suffixes(word),
        "f" => suffixes(word).or_else(|| Some(suffixes(word.strip_prefix('s')?)? | 16)),
        "cond" => condition(word),
        "letters" => {
            let bits = word.bytes().try_fold(0, |bits, letter| {
                Some(bits << 1 | b"te".iter().position(|&known| known == letter)? as i64)
            });
            Some((bits.filter(|_| word.len() < 4)? << 1 | 1) << (3 - word.len()))
        }
        "kind" => (0..4)
            .find(|&kind| ShiftKind::from_number(kind).name() == word || kind == 0 && word == "asl")
            .map(i64::from),
        _ if !field.contains('_') => {
            let desc = MACHINE.reg(constraints::named(word)?);
            (b"rsdq".get(usize::from(desc.class.0)) == field.as_bytes().first()).then_some(desc.number.into())
        }
        _ => patterns::word(field, word),
    }
}

/// The syntax of the row `opcode` as a grammar has it, for lanes of `size`.
fn from_table(opcode: Opcode, syntax: &str, size: i32) -> String {
    let rules = [opcode.desc().defs, opcode.desc().uses].concat();
    let (mut text, mut rest) = (String::new(), syntax.chars());
    while let Some(letter) = rest.next() {
        let mut operand =
            || rest.next().and_then(|digit| digit.to_digit(10)).expect("a number follows") as usize;
        match letter {
            '?' => text += "{%c}",
            '#' => {}
            '%' => {
                let index = operand();
                let rule = if let OperandDesc::Tied(def) = rules[index] {
                    rules[usize::from(def)]
                } else {
                    rules[index]
                };
                let class = if let OperandDesc::Reg(class) = rule { class.0 } else { 0 };
                text += &format!("{{%{}{index}}}", &"rsdq"[class.into()..][..1]);
            }
            '$' => text += &format!("{{i{}}}", operand()),
            '*' | '^' => {
                operand();
                text += &((if letter == '*' { 8 } else { 16 }) << size).to_string();
            }
            _ => text.push(letter),
        }
    }
    text
}

#[derive(Default)]
struct Rows(Vec<(Row, &'static str)>);

impl Rows {
    /// Adds a row for `mnemonic` with each of `operands`, which have `|` between them.
    fn add(&mut self, row: Row, mnemonic: &str, operands: &str) {
        self.0.extend(operands.split('|').map(|operands| (row, &*format!("{mnemonic} {operands}").leak())));
    }

    fn table(&mut self, opcode: Opcode) {
        match *opcode.row() {
            Form::Core { syntax, .. }
            | Form::Short { syntax, .. }
            | Form::Float { syntax, .. }
            | Form::Neon { syntax, .. }
                if !syntax.contains('{') =>
            {
                let sizes = if syntax.contains(['*', '^']) { super::listed::lane_sizes(opcode) } else { 1 };
                for size in 0..sizes {
                    let text = from_table(opcode, syntax, size);
                    // Lanes that are integers may also be called signed or unsigned.
                    let kinds = [".i", ".s", ".u"].into_iter().take(if text.contains(".i") { 3 } else { 1 });
                    self.0.extend(
                        kinds.map(|kind| (Row::Table(opcode, size), &*text.replace(".i", kind).leak())),
                    );
                }
            }
            Form::Extend(name, .., narrow) => {
                let registers = if narrow == 0 { "{%r0}, {%r1}, {%r2}" } else { "{%r0}, {%r1}" };
                self.add(
                    Row::Special(opcode),
                    &format!("{name}{{%c}}"),
                    &format!("{registers}|{registers}, ror {{amount}}"),
                );
            }
            Form::Load(width, indexing) | Form::Store(width, indexing) => {
                let verb = if matches!(opcode.row(), Form::Load(..)) { "ldr" } else { "str" };
                let mnemonic = format!("{verb}{}{{%c}}", ["", "b", "h", "sb", "sh"][width as usize]);
                let operands = match indexing {
                    Indexing::Offset => "{%rt}, [{%rn}]|{%rt}, [{%rn}, {offset}]",
                    Indexing::Register => "{%rt}, [{%rn}, {%rm}]|{%rt}, [{%rn}, {%rm}, lsl {amount}]",
                    Indexing::Pre => "{%rt}, [{%rn}, {offset}]!",
                    Indexing::Post => "{%rt}, [{%rn}], {offset}",
                };
                self.add(Row::Access(opcode), &mnemonic, operands);
                if (verb, indexing, width) == ("ldr", Indexing::Offset, Width::Word) {
                    self.add(Row::LoadConstant, &mnemonic, "{%rt}, ={value}");
                    self.add(Row::Literal(opcode), &mnemonic, "{%rt}, {label}");
                }
            }
            Form::Data(alu, Source::Reg) => {
                let starts: &[&str] = match alu {
                    _ if alu.is_test() => &["{%rn}"],
                    _ if alu.is_move() => &["{%rd}"],
                    _ => &["{%rd}, {%rn}", "{%rd}"],
                };
                let mnemonic = format!(
                    "{}{{%{}}}",
                    super::super::data::describe(alu).0,
                    if alu.is_test() { "c" } else { "f" }
                );
                for start in starts {
                    for last in ["{%rm}", "{%rm}, {%kind} {%rs}", "{%rm}, {%kind} {amount}", "{value}"] {
                        self.add(Row::Data(alu), &mnemonic, &format!("{start}, {last}"));
                    }
                }
            }
            _ => {}
        }
    }

    fn core(&mut self) {
        use Opcode::*;
        for (directive, is_thumb) in [
            (".arm", false),
            (".code 32", false),
            (".thumb", true),
            (".code 16", true),
            (".thumb_func", true),
        ] {
            self.add(Row::Mode { is_thumb, starts_function: directive == ".thumb_func" }, directive, "");
        }
        for (directive, bytes) in [(".inst", None), (".inst.n", Some(2)), (".inst.w", Some(4))] {
            self.add(Row::Inst(bytes), directive, "{bits}");
        }
        self.add(Row::It, "it{%letters}", "{%cond}");
        for kind in (0..4).map(ShiftKind::from_number) {
            let operands = "{%rd}, {%rm}, {%rs}|{%rd}, {%rm}, {amount}|{%rd}, {%rs}|{%rd}, {amount}";
            self.add(Row::Shift(kind), &format!("{}{{%f}}", kind.name()), operands);
        }
        self.add(Row::Data(Alu::Rsb), "neg{%f}", "{%rd}, {%rn}");
        self.add(Row::Special(Mul), "mul{%f}", "{%rd}, {%rn}, {%rm}|{%rd}, {%rn}");
        self.add(Row::MoveHalf(Movw), "movw{%c}", "{%rd}, :lower16:{address}|{%rd}, {value}");
        self.add(Row::MoveHalf(Movt), "movt{%c}", "{%rd}, :upper16:{address}|{%rd}, {value}");
        for (opcode, name) in [(Ubfx, "ubfx"), (Sbfx, "sbfx"), (Bfi, "bfi")] {
            self.add(Row::Special(opcode), &format!("{name}{{%c}}"), "{%rd}, {%rn}, {low}, {count}");
        }
        self.add(Row::Special(Bfc), "bfc{%c}", "{%rd}, {low}, {count}");
        self.add(Row::Special(Ssat), "ssat{%c}", "{%rd}, {count}, {%rn}");
        self.add(Row::Special(Usat), "usat{%c}", "{%rd}, {count}, {%rn}");
        for (opcode, name) in [(Ldrd, "ldrd{%c}"), (Strd, "strd{%c}")] {
            for address in ["[{%rn}]", "[{%rn}, {offset}]", "[{%rn}, {pre}]!", "[{%rn}], {post}"] {
                self.add(
                    Row::Special(opcode),
                    name,
                    &format!("{{%rt}}, {{%ru}}, {address}|{{%rt}}, {address}"),
                );
            }
        }
        self.add(Row::Special(Ldrexd), "ldrexd{%c}", "{%rt}, {%ru}, [{%rn}]|{%rt}, [{%rn}]");
        self.add(Row::Special(Strexd), "strexd{%c}", "{%rd}, {%rt}, {%ru}, [{%rn}]|{%rd}, {%rt}, [{%rn}]");
        self.add(Row::Special(Push), "push{%c}", "{*rlist}");
        self.add(Row::Special(Pop), "pop{%c}", "{*rlist}");
        self.add(Row::Special(TailCallReg), "bx{%c}", "{%rm}");
        self.add(Row::Special(CallReg), "blx{%c}", "{%rm}");
        self.add(Row::Address, "adr{%c}", "{%rd}, {label}");
        self.add(Row::Branch, "b{%c}", "{label}");
        self.add(Row::Call { exchanges: false }, "bl{%c}", "{label}");
        self.add(Row::Call { exchanges: true }, "blx{%c}", "{label}");
        self.add(Row::IfZero { is_inverted: false }, "cbz", "{%rn}, {label}");
        self.add(Row::IfZero { is_inverted: true }, "cbnz", "{%rn}, {label}");
    }

    fn vectors(&mut self) {
        use Opcode::*;
        for (class, load, store, bits) in [("s", VldrS, VstrS, ".32"), ("d", VldrD, VstrD, ".64")] {
            for size in ["", bits] {
                let operands = format!("{{%{class}t}}, [{{%rn}}]|{{%{class}t}}, [{{%rn}}, {{offset}}]");
                self.add(Row::Special(load), &format!("vldr{{%c}}{size}"), &operands);
                self.add(Row::Special(store), &format!("vstr{{%c}}{size}"), &operands);
                self.add(
                    Row::Literal(load),
                    &format!("vldr{{%c}}{size}"),
                    &format!("{{%{class}t}}, {{label}}"),
                );
            }
            let list = format!("{{*{class}list}}");
            self.add(Row::FloatList(0xed2d_0a00), "vpush{%c}", &list);
            self.add(Row::FloatList(0xecbd_0a00), "vpop{%c}", &list);
            for (verb, load) in [("vldm", 1 << 20), ("vstm", 0)] {
                for mode in ["", "ia"] {
                    self.add(
                        Row::FloatList(0xec80_0a00 | load),
                        &format!("{verb}{mode}{{%c}}"),
                        &format!("{{%rn}}, {list}"),
                    );
                    self.add(
                        Row::FloatList(0xeca0_0a00 | load),
                        &format!("{verb}{mode}{{%c}}"),
                        &format!("{{%rn}}!, {list}"),
                    );
                }
                self.add(
                    Row::FloatList(0xed20_0a00 | load),
                    &format!("{verb}db{{%c}}"),
                    &format!("{{%rn}}!, {list}"),
                );
            }
        }
        self.add(Row::Lane(VorrD, 0), "vmov", "{%dd}, {%dm}");
        self.add(Row::Lane(VorrQ, 0), "vmov", "{%qd}, {%qm}");
        for size in 0..4 {
            let bits = 8 << size;
            for (name, is_load) in [("vld1", true), ("vst1", false)] {
                for list in ["{*dlist}", "{*qlist}"] {
                    for base in ["[{%rn}]", "[{%rn}:{align}]"] {
                        let operands =
                            format!("{list}, {base}|{list}, [{{%rw}}{}!|{list}, {base}, {{%rm}}", &base[6..]);
                        self.add(
                            Row::Structure { is_load, size: size as u32 },
                            &format!("{name}.{bits}"),
                            &operands,
                        );
                    }
                }
            }
            if size < 3 {
                self.add(Row::Splat(bits), &format!("vmov.i{bits}"), "{%dd}, {value}|{%qd}, {value}");
                self.add(Row::Lane(VdupD, size), &format!("vdup.{bits}"), "{%dd}, {%rt}|{%qd}, {%rt}");
                self.add(
                    Row::Lane(VdupLaneD, size),
                    &format!("vdup.{bits}"),
                    "{%dd}, {%dm}[{lane}]|{%qd}, {%dm}[{lane}]",
                );
                self.add(Row::Lane(VsetLaneD, size), &format!("vmov.{bits}"), "{%dd}[{lane}], {%rt}");
                self.add(
                    Row::Lane(VgetLaneD, size),
                    &format!("vmov.{}{bits}", if size < 2 { "u" } else { "" }),
                    "{%rt}, {%dm}[{lane}]",
                );
            }
        }
    }
}

pub(super) static GRAMMAR: LazyLock<Grammar<Row>> = LazyLock::new(|| {
    let mut rows = Rows::default();
    rows.core();
    for (mnemonic, operands, a32, thumb) in patterns::rows() {
        rows.add(Row::Patterns(a32, thumb), &mnemonic, operands);
    }
    Opcode::ALL.iter().for_each(|&opcode| rows.table(opcode));
    rows.vectors();
    let mut dialect =
        Dialect::new(Some('@'), word, |word| constraints::named(&word.to_ascii_lowercase()).is_some());
    (dialect.idle_mark, dialect.word_bytes) = (Some("#"), Some(4));
    dialect.idle_directives = "syntax arch arch_extension cpu fpu eabi_attribute ltorg pool fnstart fnend cantunwind cfi_startproc cfi_endproc";
    Grammar::new(dialect, rows.0)
});
