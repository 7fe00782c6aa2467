//! Control flow, calls and stack frames.

use defuse_mir::entity::EntityRef;
use defuse_mir::{
    AbiParam, Constant, Definition, Error, Flags, Function, HashMap, Inst, MemInfo, Op, ParamRole, Phase,
    Program, Result, Symbol, Type, Value,
};
use num_bigint::BigUint;

use crate::datum::{Datum, JUNK};
use crate::libc::Process;
use crate::memory::Memory;
use crate::{host, pure, unsupported};

/// The most calls in progress.
const MAX_DEPTH: usize = 100_000;

/// One call in progress.
struct Frame<'p> {
    func: &'p Function,
    inst: Inst,
    values: Vec<Option<Datum>>,
    /// The objects that end with the call: the slots first, in order.
    objects: Vec<u64>,
    /// Where the variadic arguments are.
    varargs: u64,
}

/// Runs the functions of one program. Its variables keep their content from call to call.
pub struct Interpreter<'p> {
    program: &'p Program,
    memory: Memory,
    process: Process,
    bodies: HashMap<Symbol, &'p Function>,
    addresses: HashMap<Symbol, u64>,
    symbols: HashMap<u64, Symbol>,
    frames: Vec<Frame<'p>>,
    steps_left: u64,
}

impl<'p> Interpreter<'p> {
    /// Lays out and initialises the variables of `program`, which must pass the verifier.
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn new(program: &'p Program) -> Result<Interpreter<'p>> {
        let mut this = Interpreter {
            program,
            memory: Memory::new(program.module.layout),
            process: Process::default(),
            bodies: program.functions.iter().map(|func| (func.symbol, func)).collect(),
            addresses: HashMap::default(),
            symbols: HashMap::default(),
            frames: Vec::new(),
            steps_left: u64::MAX,
        };
        for (symbol, data) in program.module.symbols() {
            let address = this.address(symbol)?;
            let Definition::Data(content) = &data.definition else { continue };
            let initial = content.bytes.iter().copied().chain(std::iter::repeat(0));
            for (byte, initial) in this.memory.bytes(address, data.size, 1, true)?.iter_mut().zip(initial) {
                *byte = Some(initial);
            }
            for reloc in &content.relocs {
                let origin = reloc.minus.map_or(Ok(0), |minus| this.address(minus))?;
                let target =
                    this.address(reloc.symbol)?.wrapping_add_signed(reloc.addend).wrapping_sub(origin);
                let value = Datum::new(Type::int(8 * u32::from(reloc.size)), target.into());
                this.memory.store(address + reloc.offset, &value, 1)?;
            }
            this.memory.objects.entry(address).and_modify(|object| object.is_constant = data.is_constant);
        }
        Ok(this)
    }

    /// Makes it an error to run more than `steps` further instructions.
    pub fn limit_steps(&mut self, steps: u64) {
        self.steps_left = steps;
    }

    /// The content of the variable `symbol`, with `None` for each byte of poison.
    pub fn variable(&self, symbol: Symbol) -> &[Option<u8>] {
        let object = self.addresses.get(&symbol).and_then(|address| self.memory.objects.get(address));
        object.map_or(&[], |object| &object.bytes)
    }

    /// What the program has printed.
    pub fn output(&self) -> &[u8] {
        &self.process.output
    }

    /// Runs `function` and gives its results, or the argument of `exit` if it calls that.
    ///
    /// # Errors
    /// If the program's behaviour is undefined, it reaches the limit of steps, or it does something
    /// that only a machine can, such as inline assembly.
    pub fn call(&mut self, function: Symbol, args: &[Datum]) -> Result<Vec<Datum>> {
        let name = self.program.module.symbol(function).display_name();
        let func = *self.bodies.get(&function).ok_or_else(|| Error::new(format!("`@{name}` has no body")))?;
        self.frames.clear();
        self.enter(func, args.to_vec(), &args.iter().map(|arg| AbiParam::new(arg.ty)).collect::<Vec<_>>())?;
        loop {
            let Frame { func, inst, .. } = *self.frame();
            if let Some(results) = self.step(func, inst).map_err(|error| error.or_at(func.origin(inst)))? {
                return Ok(results);
            }
        }
    }

    fn frame(&mut self) -> &mut Frame<'p> {
        self.frames.last_mut().expect("a function is running")
    }

    fn address(&mut self, mut symbol: Symbol) -> Result<u64> {
        let (module, mut offset) = (&self.program.module, 0i64);
        for _ in 0..module.symbols().len() {
            let Definition::Alias(target, distance) = module.symbol(symbol).definition else { break };
            (symbol, offset) = (target, offset.wrapping_add(distance));
        }
        if !self.addresses.contains_key(&symbol) {
            let data = module.symbol(symbol);
            let address = self.memory.allocate(data.size, data.align_log2)?;
            self.addresses.insert(symbol, address);
            self.symbols.insert(address, symbol);
        }
        Ok(self.addresses[&symbol].wrapping_add_signed(offset))
    }

    /// The address of an object that lasts as long as the running call.
    fn allocate_local(&mut self, size: u64, align_log2: u8) -> Result<u64> {
        let address = self.memory.allocate(size, align_log2)?;
        self.frame().objects.push(address);
        Ok(address)
    }

    fn free_locals_from(&mut self, first: usize) {
        let objects = &mut self.frame().objects;
        for address in objects.split_off(first.min(objects.len())) {
            self.memory.objects.remove(&address);
        }
    }

    fn read(&mut self, func: &Function, value: Value) -> Result<Datum> {
        let (value, ty) = (func.resolve(value), func.ty(value));
        let lane = match func.as_constant(value) {
            None => {
                return self.frame().values[value.index()]
                    .clone()
                    .ok_or_else(|| Error::new(format!("{value} has no value yet")));
            }
            Some(Constant::Vector(lanes)) => {
                let lanes = lanes.iter().map(|&lane| Ok(self.read(func, lane)?.lanes.remove(0)));
                return Ok(Datum { ty, lanes: lanes.collect::<Result<_>>()? });
            }
            Some(&Constant::Bits(bits)) => bits.into(),
            Some(Constant::Wide(words)) => {
                words.iter().rev().fold(BigUint::ZERO, |high, &word| high << 64u8 | BigUint::from(word))
            }
            Some(&Constant::Symbol(symbol, offset)) => {
                self.address(symbol)?.wrapping_add_signed(offset).into()
            }
            Some(&Constant::Slot(slot, offset)) => {
                self.frame().objects[slot.index()].wrapping_add_signed(offset).into()
            }
            Some(Constant::Poison) if func.phase == Phase::Generic => return Ok(Datum::splat(ty, None)),
            Some(_) => return Ok(Datum::splat(ty, None).frozen()),
        };
        Ok(Datum::splat(ty, Some(lane)))
    }

    fn write(&mut self, values: impl Iterator<Item = Value>, data: Vec<Datum>) -> Result<()> {
        let (frame, mut data) = (self.frame(), data.into_iter());
        for value in values {
            let datum = data.next().filter(|datum| datum.ty == frame.func.ty(value));
            let datum =
                datum.ok_or_else(|| Error::new("the call does not match the function's signature"))?;
            frame.values[value.index()] =
                Some(if frame.func.phase == Phase::Generic { datum } else { datum.frozen() });
        }
        Ok(())
    }

    /// Finishes the current instruction.
    fn advance(&mut self, results: Vec<Datum>) -> Result<()> {
        let Frame { func, inst, .. } = *self.frame();
        self.frame().inst = func.next_inst(inst).expect("a terminator follows");
        self.write(func.results(inst), results)
    }

    /// Starts a call with `args`, which are `passed` as the caller's signature says.
    fn enter(&mut self, func: &'p Function, mut args: Vec<Datum>, passed: &[AbiParam]) -> Result<()> {
        if self.frames.len() == MAX_DEPTH || func.phase > Phase::Legal {
            return Err(Error::new("the interpreter cannot run machine code, or calls nested so deeply"));
        }
        let inst = func.first_inst(func.entry()).expect("a block has a terminator");
        self.frames.push(Frame {
            func,
            inst,
            values: vec![None; func.value_count()],
            objects: Vec::new(),
            varargs: 0,
        });
        for slot in func.frame.slots.values() {
            self.allocate_local(slot.size, slot.align_log2)?;
        }
        for (arg, param) in args.iter_mut().zip(&func.signature.params) {
            if let ParamRole::ByValue(size) = param.role {
                let bytes = self.memory.bytes(arg.number()?, size.into(), 1, false)?.to_vec();
                let copy = self.allocate_local(size.into(), param.align_log2)?;
                self.memory.bytes(copy, size.into(), 1, true)?.copy_from_slice(&bytes);
                *arg = Datum::new(arg.ty, copy.into());
            }
        }
        if func.signature.fixed_params.is_some() {
            let fixed = func.signature.params.len();
            let variadic = args.split_off(fixed.min(args.len()));
            self.frame().varargs = self.store_varargs(&variadic, passed.get(fixed..).unwrap_or_default())?;
        }
        self.write(func.params(func.entry()).iter().copied(), args)
    }

    /// Lays out variadic arguments as on a stack, and returns the address of the first.
    fn store_varargs(&mut self, args: &[Datum], params: &[AbiParam]) -> Result<u64> {
        let size = |param: &AbiParam| {
            if let ParamRole::ByValue(size) = param.role { size } else { param.ty.bytes() }
        };
        let start = self.allocate_local(params.iter().map(|param| u64::from(size(param)) + 32).sum(), 4)?;
        let mut next = start;
        for (arg, param) in args.iter().zip(params) {
            let align = if param.unit_len == 0 { 1 } else { 1 << param.align_log2 };
            let address = self.vararg_address(&mut next, size(param).into(), align);
            if let ParamRole::ByValue(size) = param.role {
                let bytes = self.memory.bytes(arg.number()?, size.into(), 1, false)?.to_vec();
                self.memory.bytes(address, size.into(), 1, true)?.copy_from_slice(&bytes);
            } else {
                self.memory.store(address, arg, 1)?;
            }
        }
        Ok(start)
    }

    /// The place of a variadic argument, in address-sized slots from `next` on, which moves past it.
    fn vararg_address(&self, next: &mut u64, size: u64, align: u64) -> u64 {
        let slot = u64::from(self.memory.layout.pointer.bytes());
        let start = next.next_multiple_of(align.min(2 * slot));
        *next = start + size.next_multiple_of(slot);
        if self.memory.layout.big_endian { *next - size } else { start }
    }

    /// Runs one instruction. Gives the results if it returns from the outermost call.
    fn step(&mut self, func: &'p Function, inst: Inst) -> Result<Option<Vec<Datum>>> {
        self.steps_left = self
            .steps_left
            .checked_sub(1)
            .ok_or_else(|| Error::new("the program ran past its limit of steps"))?;
        let mut head = func.head(inst);
        let args: Vec<Datum> = func.args(inst).map(|arg| self.read(func, arg)).collect::<Result<_>>()?;
        let types: Vec<Type> = func.results(inst).map(|result| func.ty(result)).collect();
        let pointer = self.memory.layout.pointer;
        let (address, list_mem) =
            (|address: u64| Datum::new(pointer, address.into()), MemInfo::new(pointer, 1));
        let results = match head.op {
            Op::Return => {
                self.free_locals_from(0);
                self.frames.pop();
                return if self.frames.is_empty() {
                    Ok(Some(args))
                } else {
                    self.advance(args).map(|()| None)
                };
            }
            // Nothing here throws, so a caught call has returned.
            Op::CheckUnwind | Op::Jump | Op::Branch | Op::Switch | Op::JumpTable | Op::JumpIndirect => {
                return self.take_edge(func, inst, args.first().map_or(Ok(1), Datum::number)?).map(|()| None);
            }
            Op::Unreachable | Op::Trap => {
                return Err(Error::new(format!("the program reached `{}`", head.op.name())));
            }
            Op::Call => {
                let callee = *self
                    .symbols
                    .get(&args[0].number()?)
                    .ok_or_else(|| Error::new("the callee is no function"))?;
                let signature = &func.call_info(inst).expect("it is a call").signature;
                if let Some(&body) = self.bodies.get(&callee) {
                    return self.enter(body, args[1..].to_vec(), &signature.params).map(|()| None);
                }
                let name = self.program.module.symbol(callee).display_name().to_string();
                match self.process.call(&mut self.memory, &name, &args[1..])? {
                    Some(_) if let Some(status) = self.process.status.take() => {
                        return Ok(Some(vec![status]));
                    }
                    Some(number) => types.iter().map(|&ty| Datum::new(ty, number.into())).collect(),
                    None => host::call(&mut self.memory, &name, signature, &args[1..])?,
                }
            }
            Op::Alloca => vec![address(self.allocate_local(args[0].number()?, head.code as u8)?)],
            Op::StackSave => vec![address(self.frame().objects.len() as u64)],
            Op::StackRestore => {
                self.free_locals_from((args[0].number()? as usize).max(func.frame.slots.len()));
                Vec::new()
            }
            Op::LifetimeStart | Op::LifetimeEnd => {
                self.memory.objects.entry(args[0].number()?).and_modify(|object| {
                    object.is_live = head.op == Op::LifetimeStart;
                    object.bytes.fill(Some(JUNK));
                });
                Vec::new()
            }
            Op::VaStart | Op::VaCopy => {
                let start = match args.get(1) {
                    Some(from) => self.memory.load(from.number()?, &list_mem)?,
                    None => address(self.frame().varargs),
                };
                self.memory.store(args[0].number()?, &start, 1).map(|()| Vec::new())?
            }
            Op::VaArg => {
                let mut next = self.memory.load(args[0].number()?, &list_mem)?.number()?;
                let size = u64::from(types[0].bytes());
                let place = self.vararg_address(&mut next, size, size.next_power_of_two());
                self.memory.store(args[0].number()?, &address(next), 1)?;
                vec![self.memory.load(place, &MemInfo::new(types[0], 1))?]
            }
            Op::ThreadLocal => args,
            Op::Prefetch | Op::DebugTrap => Vec::new(),
            op if op.has_mem_info() => {
                let is_copy = matches!(op, Op::MemCopy | Op::MemMove);
                let source_align = if is_copy { func.source_mem_info(inst).align() } else { 1 };
                self.memory.access(
                    head,
                    func.mem_info(inst).expect("it accesses memory"),
                    source_align,
                    &args,
                    &types,
                )?
            }
            op if op.effects().is_observable() || args.is_empty() => return unsupported(op),
            _ => {
                if func.phase == Phase::Legal {
                    head.flags = Flags::empty();
                }
                pure::evaluate(head, &args, &types, self.memory.layout.big_endian)?
            }
        };
        self.advance(results).map(|()| None)
    }

    /// Follows the edge that the terminator `inst` picks for `choice`.
    fn take_edge(&mut self, func: &'p Function, inst: Inst, choice: u64) -> Result<()> {
        let block = func.block_of(inst);
        let successor = match func.op(inst) {
            Op::Switch => Some(
                func.switch_cases(inst)
                    .iter()
                    .find(|case| case.value == choice)
                    .map_or(0, |case| case.successor as usize),
            ),
            Op::JumpTable => {
                func.jump_table(inst).and_then(|table| Some(*table.get(choice as usize)? as usize))
            }
            Op::JumpIndirect => {
                let label = self.symbols.get(&choice).copied();
                func.successor_blocks(block)
                    .position(|target| label.is_some() && func.block_label(target) == label)
            }
            _ => Some(usize::from(choice == 0)),
        };
        let edge = func
            .successor(block, successor.ok_or_else(|| Error::new("the jump leads to none of its targets"))?);
        let (target, args) =
            (func.edge_target(edge), func.edge_args(edge).iter().map(|&arg| self.read(func, arg)));
        let args = args.collect::<Result<_>>()?;
        self.frame().inst = func.first_inst(target).expect("a block has a terminator");
        self.write(func.params(target).iter().copied(), args)
    }
}
