//! The target's own intrinsics. Like calls, they take and give truth values as numbers, and long
//! vectors lane by lane.

use defuse_codegen::select::Results;
use defuse_mir::{Error, Function, Inst, Module, Op, Operand, Result, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::Isel;
use super::float::precision;
use crate::abi::{self, Input, Inputs, LOCAL, Segment};
use crate::insts::Opcode::{self, *};
use crate::intrinsics::Intrinsic;
use crate::operands::Mods;
use crate::regs::{EXEC, M0, PRIVATE_BASE, SHARED_BASE, vector_class};

/// What the kernel `func` asks of its launch.
pub(super) fn inputs_read(func: &Function, module: &Module) -> Inputs {
    func.all_insts().fold(Inputs::default(), |inputs, inst| match Intrinsic::of(func, module, inst) {
        Some(Intrinsic::Input(input)) if !func.is_dead(inst) => inputs.with(input),
        _ if inputs.has(Input::Hidden) && may_reach_services(func, module, inst) => {
            inputs.with(Input::Services)
        }
        _ => inputs,
    })
}

/// Whether `inst` does more with the address of the hidden arguments than read the launch's sizes.
fn may_reach_services(func: &Function, module: &Module, inst: Inst) -> bool {
    const SIZES_END: i64 = 80;
    let is_start = |value| {
        func.def_inst(value).is_some_and(|def| {
            matches!(Intrinsic::of(func, module, def), Some(Intrinsic::Input(Input::Hidden)))
        })
    };
    let is_near = |sum| {
        is_start(func.arg(sum, 0))
            && func.as_signed(func.arg(sum, 1)).is_some_and(|offset| offset < SIZES_END)
    };
    let is_hidden = |value| is_start(value) || func.defined_by(value, Op::Add).is_some_and(is_near);
    match func.op(inst) {
        Op::Load | Op::LoadZExt | Op::LoadSExt => false,
        Op::Add if is_near(inst) => false,
        _ if func.next_inst(inst).is_none() => func
            .successors(func.block_of(inst))
            .any(|edge| (0..func.edge_args(edge).len()).any(|index| is_hidden(func.edge_arg(edge, index)))),
        _ => func.args(inst).any(is_hidden),
    }
}

fn misfit() -> Error {
    Error::new("the arguments or the result of this call do not fit the intrinsic")
}

impl Isel<'_> {
    pub(super) fn intrinsic(&mut self, inst: Inst) -> Result<Results> {
        let func = &*self.at.func;
        let intrinsic =
            Intrinsic::of(func, self.at.module, inst).ok_or_else(|| self.at.unsupported(inst, "AMDGPU"))?;
        let (args, results): (SmallVec<[Value; 4]>, Results) =
            (func.args(inst).skip(1).collect(), func.results(inst).collect());
        let number =
            |isel: &Self, value| isel.at.func.as_bits(value).map(|bits| bits as i32).ok_or_else(misfit);
        let made: SmallVec<[Operand; 2]> = match (intrinsic, &args[..]) {
            (Intrinsic::Input(input), []) => smallvec![self.launch_value(input)?],
            (Intrinsic::Direct(opcode), _) => self.direct(opcode, &args)?,
            (Intrinsic::ByFloat(first), &[a, ..]) if func.ty(a).is_float() => {
                self.direct(first.twin(precision(func.ty(a))), &args)?
            }
            (Intrinsic::DivScale, &[a, b, picks]) if matches!(func.ty(a), Type::F32 | Type::F64) => {
                let opcode = VDivScaleF32.twin(precision(func.ty(a)) - 1);
                let sources =
                    [if number(self, picks)? & 1 != 0 { a } else { b }, b, a].map(|arg| self.source(arg));
                let scale = self.vector_inst(opcode, &sources, Mods::NONE);
                self.at.func.results(scale).map(Operand::value).collect()
            }
            (Intrinsic::ReadFirstLane, _) => (args.iter())
                .map(|&arg| {
                    let value = self.in_file(arg, false);
                    self.first_lane(value).into()
                })
                .collect(),
            (Intrinsic::ReadLane, &[value, lane]) => {
                let lane = self.source(lane);
                smallvec![self.by_words(&[value], |isel, words| isel.valu(VReadlaneB32, &[words[0], lane]))]
            }
            (Intrinsic::WriteLane, &[value, lane, old]) => {
                let below = self.valu(VMbcntLoU32B32, &[(-1).into(), 0.into()]);
                let (own, lane) = (self.valu(VMbcntHiU32B32, &[(-1).into(), below]), self.source(lane));
                let is_other = self.differs(VCmpU32, lane, own);
                smallvec![self.by_words(&[value, old], |isel, words| {
                    isel.valu(VCndmaskB32, &[words[0], words[1], is_other])
                })]
            }
            (Intrinsic::Ballot, &[condition])
                if results.iter().all(|&result| func.ty(result) == Type::I64) =>
            {
                let mask = self.number_to_mask(condition);
                smallvec![self.scalar(SAndB64, &[EXEC.into(), mask])]
            }
            (Intrinsic::Dpp, &[ref values @ .., control, rows, banks, bound])
                if matches!(values.len(), 1 | 2) =>
            {
                let [control, rows, banks, bound] =
                    [number(self, control)?, number(self, rows)?, number(self, banks)?, number(self, bound)?];
                let bits = Operand::imm(
                    (control & 0x1ff) << 8 | (bound & 1) << 19 | (banks & 15) << 24 | rows << 28,
                );
                smallvec![self.by_words(values, |isel, words| {
                    let [old, source] = [words[0], words[words.len() - 1]]
                        .map(|word| Operand::value(isel.register(word, true)));
                    isel.at.machine_value(VMovDpp, &[source, bits, old.tied(0)]).into()
                })]
            }
            (Intrinsic::Permute(DsSwizzleB32), &[value, pattern]) => {
                let inputs = [self.in_file(value, true).into(), (number(self, pattern)? & 0xffff).into()];
                smallvec![self.at.machine_value(DsSwizzleB32, &inputs).into()]
            }
            (Intrinsic::Permute(opcode), &[lane, value]) => {
                let inputs = [self.in_file(lane, true).into(), 0.into(), self.in_file(value, true).into()];
                smallvec![self.at.machine_value(opcode, &inputs).into()]
            }
            (Intrinsic::Mfma(opcode), &[ref data @ .., broadcast, block, swizzle]) => {
                let mods = number(self, broadcast)? & 7
                    | (number(self, block)? & 15) << 3
                    | (number(self, swizzle)? & 7) << 7;
                self.multiply_matrices(opcode, data, mods, &results)?
            }
            (Intrinsic::Control(opcode), _) if args.len() >= opcode.row().sources.len() => {
                if let Some(&payload) = args.get(1) {
                    let payload = self.in_file(payload, false);
                    let payload = self.first_lane(payload);
                    self.at.emit(SMovB32, &[M0.into()], &[payload.into()]);
                }
                let immediate = args
                    .first()
                    .map(|&first| number(self, first))
                    .transpose()?
                    .map(|bits| Operand::imm(bits & 0xffff));
                self.at.machine_inst(
                    opcode,
                    &immediate.into_iter().chain(args.get(1).map(|_| M0.into())).collect::<Vec<_>>(),
                );
                smallvec![]
            }
            (Intrinsic::CompilerBarrier, _) => {
                self.at.compiler_barrier();
                smallvec![]
            }
            (Intrinsic::IsIn(space), &[address]) if func.ty(address) == Type::I64 => {
                let sources = [
                    self.aperture(if space == LOCAL { SHARED_BASE } else { PRIVATE_BASE }),
                    self.halves(address)[1],
                ];
                smallvec![self.valu_with(VCmpU32, &sources, Mods::comparing(2))]
            }
            (Intrinsic::WaveSize, []) => smallvec![64.into()],
            _ => return Err(misfit()),
        };
        if made.len() != results.len() {
            return Err(misfit());
        }
        made.into_iter().zip(results).map(|(made, result)| self.deliver(intrinsic, made, result)).collect()
    }

    /// `made` as the register that `result` needs.
    fn deliver(&mut self, intrinsic: Intrinsic, mut made: Operand, result: Value) -> Result<Value> {
        let is_mask = made.as_value().and_then(|value| self.at.func.class(value)) == Some(crate::regs::MASK);
        if is_mask && self.at.func.ty(result) == Type::I32 && !matches!(intrinsic, Intrinsic::Input(_)) {
            made = self.valu(VCndmaskB32, &[0.into(), 1.into(), made]);
        }
        let made = self.register(made, self.is_vector(result.into()));
        let func = &*self.at.func;
        let classes = func.class(made).zip(func.class(result));
        classes
            .and_then(|(own, wanted)| func.machine.common_subclass(own, wanted))
            .map(|_| made)
            .ok_or_else(misfit)
    }

    fn direct(&mut self, opcode: Opcode, args: &[Value]) -> Result<SmallVec<[Operand; 2]>> {
        let kinds = opcode.row().sources.as_bytes();
        let fits = |(&kind, &arg): (&u8, &Value)| (self.at.func.ty(arg).bits() == 64) == (kind == b'd');
        if kinds.len() != args.len() || !kinds.iter().zip(args).all(fits) {
            return Err(misfit());
        }
        let inst = self.float_inst(opcode, args, 0, Mods::NONE);
        Ok(smallvec![self.at.func.result(inst).into()])
    }

    /// The value whose each word `compute` makes of that word of each of `args`.
    fn by_words(
        &mut self,
        args: &[Value],
        mut compute: impl FnMut(&mut Self, &[Operand]) -> Operand,
    ) -> Operand {
        let all: SmallVec<[_; 2]> = args.iter().map(|&arg| self.words(arg)).collect();
        let count = all.iter().map(|words| words.len()).min().unwrap_or(0);
        let words: SmallVec<[Operand; 2]> = (0..count)
            .map(|index| compute(self, &all.iter().map(|words| words[index]).collect::<SmallVec<[_; 2]>>()))
            .collect();
        self.of_words(&words)
    }

    /// The register `value` as its first active lane has it.
    pub(super) fn first_lane(&mut self, value: Value) -> Value {
        let read = |isel: &mut Self, word| isel.valu(VReadfirstlaneB32, &[word]);
        match self.at.func.class(value) {
            Some(class) if class == vector_class(1) => {
                read(self, value.into()).as_value().expect("it is a register")
            }
            Some(class) if class == vector_class(2) => {
                let words = self.split::<2>(value).map(|word| read(self, word));
                self.join(&words, false)
            }
            _ => value,
        }
    }

    /// If `address` is that of a kernel's hidden arguments: the address of its own, and how far they reach.
    pub(super) fn among_arguments(&self, address: Value) -> Option<(Operand, i32)> {
        let (func, reg) = (&*self.at.func, self.inputs.register(Input::Arguments));
        let Intrinsic::Input(Input::Hidden) = Intrinsic::of(func, self.at.module, func.def_inst(address)?)?
        else {
            return None;
        };
        let start = self.launched.iter().find(|def| def.as_reg() == Some(reg))?.unconstrained();
        let offset = Segment::new(self.at.module.symbol(func.symbol).signature.as_deref()?).hidden_offset();
        (offset < 1 << 19).then_some((start, offset as i32))
    }

    fn launch_value(&mut self, input: Input) -> Result<Operand> {
        let reg = self.inputs.register(input);
        let launched =
            self.launched.iter().find(|def| def.as_reg() == Some(reg)).map(|def| def.unconstrained());
        let whole = match (launched, input) {
            (Some(start), Input::Hidden) => {
                let signature =
                    self.at.module.symbol(self.at.func.symbol).signature.as_deref().ok_or_else(misfit)?;
                let [low, high] = self.split(start.as_value().expect("it is a register"));
                let offset = Operand::imm(Segment::new(signature).hidden_offset() as i32);
                return Ok(self.at.machine_value(SAdd64, &[low, high, offset, 0.into()]).into());
            }
            (Some(value), _) => value,
            (None, Input::Arguments) => return Err(Error::new("only a kernel has an argument segment")),
            (None, _) => self.read_reserved(input.reserved_register()),
        };
        Ok(match input {
            Input::Item(0) if self.inputs.last_item_axis() == 0 && abi::is_kernel(self.at.func) => whole,
            Input::Item(axis) => self.field(whole, 10 * i32::from(axis), 10, false),
            _ => whole,
        })
    }

    /// A matrix multiply-add. `data` holds the lanes of its three operands, one after another.
    fn multiply_matrices(
        &mut self,
        opcode: Opcode,
        data: &[Value],
        mods: i32,
        results: &[Value],
    ) -> Result<SmallVec<[Operand; 2]>> {
        let mut words = Vec::new();
        let mut rest = data.iter().copied();
        while let Some(lane) = rest.next() {
            if self.at.func.ty(lane) == Type::F16 {
                let halves = [self.source(lane), self.source(rest.next().ok_or_else(misfit)?)];
                words.push(self.pack_halves(halves[0], halves[1]));
            } else {
                words.extend(self.words(lane));
            }
        }
        let sizes = opcode
            .row()
            .sources
            .chars()
            .map(|size| size.to_digit(10).unwrap_or(16) as usize)
            .collect::<Vec<_>>();
        let result_words: u32 = results.iter().map(|&result| abi::words(self.at.func.ty(result))).sum();
        if words.len() != sizes.iter().sum() || result_words as usize != sizes[2] {
            return Err(misfit());
        }
        let mut inputs: Vec<Operand> = Vec::new();
        for size in sizes {
            let parts: Vec<Operand> = words.drain(..size).collect();
            inputs
                .push(if size == 1 { self.register(parts[0], true) } else { self.join(&parts, true) }.into());
        }
        let sum = self.at.machine_value(opcode, &[inputs[0], inputs[1], inputs[2].tied(0), mods.into()]);
        let func = &mut *self.at.func;
        let parts: SmallVec<[Operand; 2]> = results
            .iter()
            .map(|&result| func.new_reg_value(vector_class(abi::words(func.ty(result)))).into())
            .collect();
        self.at.emit(Op::Split, &parts, &[sum.into()]);
        Ok(parts)
    }
}
