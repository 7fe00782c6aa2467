//! What the lowering of arguments, calls and returns has in common on every target.

use defuse_mir::{
    CallFlags, CallInfo, Constant, Head, Inst, Linkage, MemFlags, MemInfo, MemObject, Op, Operand, Reg,
    Signature, SlotData, SlotKind, SymbolData, Type, UnitSet, Value,
};
use smallvec::SmallVec;

use super::{Results, Selection};

/// A call that is yet to be selected.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// The address that it calls.
    pub callee: Value,
    /// One argument for each parameter of its signature.
    pub args: SmallVec<[Value; 8]>,
    /// Its signature, and what is known of it.
    pub info: CallInfo,
}

impl<'f> Selection<'f> {
    /// The parts of the generic call `inst`.
    pub fn call_at(&self, inst: Inst) -> Call {
        let info = self.func.call_info(inst).expect("it is a call").clone();
        Call { callee: self.func.arg(inst, 0), args: self.func.args(inst).skip(1).collect(), info }
    }

    /// A call of the function `name` of the run-time library.
    pub fn helper_call(&mut self, name: &str, args: &[Value], signature: Signature) -> Call {
        let (pointer, helper) = (self.module.layout.pointer, self.module.import(name));
        let callee = self.func.constant(pointer, Constant::Symbol(helper, 0));
        Call { callee, args: args.into(), info: CallInfo::new(signature, CallFlags::NO_UNWIND) }
    }

    /// The symbol that `callee` is the address of, if a call can name it.
    pub fn named_callee(&self, callee: Value) -> Option<&'f SymbolData> {
        let (symbol, _) = self.func.as_symbol(callee).filter(|address| address.1 == 0)?;
        Some(self.module.symbol(symbol))
    }

    /// Whether `callee` is a weak function that the program may lack. Some linkers turn a call of that into
    /// nothing, so that a tail call would fall through.
    pub fn may_be_missing(&self, callee: Value) -> bool {
        self.named_callee(callee).is_some_and(|it| it.linkage == Linkage::Weak && !it.is_defined())
    }

    /// Emits the target's call `head`, which overwrites `clobbers`, and returns what it leaves in the
    /// registers `results`. Its `inputs` are the callee and the arguments, fixed to their registers.
    pub fn emit_call(
        &mut self,
        head: impl Into<Head>,
        mut info: CallInfo,
        clobbers: UnitSet,
        inputs: &[Operand],
        results: impl IntoIterator<Item = Reg>,
    ) -> Results {
        let defs: SmallVec<[Operand; 4]> = results.into_iter().map(|reg| self.fixed_result(reg)).collect();
        info.clobbers = clobbers;
        let aux = self.func.add_call_info(info);
        self.emit(head.into().with_aux(aux), &defs, inputs);
        defs.iter().filter_map(|def| def.as_value()).collect()
    }

    /// A new value that must be in `reg`, as the result of a call or of an [`Op::Entry`].
    pub fn fixed_result(&mut self, reg: Reg) -> Operand {
        let class = self.func.machine.reg(reg).class;
        Operand::value(self.func.new_reg_value(class)).fixed(reg)
    }

    /// The side table entry for a store of an argument of type `ty` at `offset` from the stack pointer,
    /// which is a multiple of `align`.
    pub fn outgoing_access(&mut self, ty: Type, offset: u32, align: u64) -> u32 {
        let slots = &mut self.func.frame.slots;
        let slot = match slots.last() {
            Some((slot, data)) if data.kind == SlotKind::Outgoing => slot,
            _ => slots.push(SlotData::new(SlotKind::Outgoing, 0, align)),
        };
        let mut mem = MemInfo::new(ty, align).part(ty, offset.into());
        (mem.object, mem.offset) = (MemObject::Slot(slot), Some(offset as i32));
        self.func.add_mem_info(mem)
    }

    /// The address of `bytes` of the function's own arguments, which start `offset` bytes above the stack
    /// pointer on entry. That is a multiple of `align`.
    pub fn incoming_area(&mut self, offset: u32, bytes: u32, align: u64) -> Value {
        let align = 1 << (u64::from(offset) | align).trailing_zeros();
        let mut data = SlotData::new(SlotKind::Incoming, bytes.into(), align);
        data.offset = offset.into();
        let slot = self.func.frame.slots.push(data);
        let pointer = self.module.layout.pointer;
        self.func.constant(pointer, Constant::Slot(slot, 0))
    }

    /// Emits a generic load of the argument of type `ty` at the start of the stack slot `area`. If it
    /// `is_kept`, as [`Selection::keeps_arguments`] tells, later passes may move or repeat the load.
    pub fn load_argument(&mut self, area: Value, ty: Type, is_kept: bool) -> Value {
        let (slot, _) = self.func.as_slot(area).expect("an argument is in a slot");
        let align = 1 << self.func.frame.slots[slot].align_log2;
        let mut mem = MemInfo::new(ty, u64::from(ty.bytes()).min(align));
        (mem.object, mem.offset) = (MemObject::Slot(slot), Some(0));
        mem.flags.set(MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE, is_kept);
        self.load(area, mem)
    }

    /// Whether the function is variadic, and looks at those arguments.
    pub fn reads_variadic_arguments(&self) -> bool {
        let func = &*self.func;
        func.signature.fixed_params.is_some() && func.all_insts().any(|inst| func.op(inst) == Op::VaStart)
    }

    /// Whether the function's arguments on the stack keep their values, as they do unless a `musttail` call
    /// replaces them.
    pub fn keeps_arguments(&self) -> bool {
        let func = &*self.func;
        let mut calls =
            func.blocks().filter_map(|block| func.call_info(func.prev_inst(func.terminator(block))?));
        !calls.any(|call| call.flags.contains(CallFlags::MUST_TAIL))
    }

    /// The call just before the return `inst`, if it may be a tail call as far as shared code can
    /// tell. A target that makes it one removes it.
    pub fn tail_call_before(&self, inst: Inst) -> Option<Inst> {
        let func = &*self.func;
        let call = func.prev_inst(inst).filter(|&call| func.op(call) == Op::Call)?;
        let flags = func.call_info(call)?.flags;
        let is_allowed = flags.contains(CallFlags::TAIL)
            && self.optimizes
            && !func.attributes.no_tail_calls
            && !func.frame.calls_returns_twice;
        let returns_its_results = func.uses(inst).len()
            <= func.defs(call).len().max(func.args(inst).filter(|&arg| func.is_undefined(arg)).count())
            && func
                .args(inst)
                .zip(func.results(call).map(Some).chain(std::iter::repeat(None)))
                .all(|(arg, result)| Some(arg) == result || func.is_undefined(arg));
        (returns_its_results && (is_allowed || flags.contains(CallFlags::MUST_TAIL))).then_some(call)
    }
}
