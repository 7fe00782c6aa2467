//! Printing blocks, instructions and their operands.

use cranelift_entity::EntityRef;

use super::print::{address, list, name_after, number_after, put, quoted_after, signature, signed_offset};
use super::spelling;
use crate::{
    AsmRole, AtomicOp, Block, Clause, Constant, DebugPoint, DebugValue, Edge, EdgeKind, FloatCond, Function,
    Head, Holder, InlineAsm, Inst, IntCond, MathFn, MemInfo, MemObject, Module, Op, Operand, OperandKind,
    Ordering, Type, UnitSet, Value,
};

/// One instruction as [`dump_function`](super::dump_function) has it, without indent or line end.
pub fn dump_inst(module: &Module, func: &Function, inst: Inst) -> String {
    let mut out = String::new();
    BodyPrinter { module, func, numbering: Numbering::default() }.inst(&mut out, inst);
    out
}

/// The numbers that values and blocks have in the text. By default they are their own.
#[derive(Default)]
pub(super) struct Numbering {
    values: Vec<usize>,
    blocks: Vec<usize>,
}

impl Numbering {
    pub(super) fn in_order(func: &Function) -> Numbering {
        let defined = func.blocks().flat_map(|block| {
            func.params(block).iter().copied().chain(func.insts(block).flat_map(|inst| func.results(inst)))
        });
        Numbering {
            values: ranks(func.value_count(), defined.map(Value::index)),
            blocks: ranks(func.block_count(), func.blocks().map(Block::index)),
        }
    }
}

/// For each index below `count` its place in `order`; those that are not in it get numbers past all others.
fn ranks(count: usize, order: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut ranks: Vec<usize> = (count..2 * count).collect();
    for (rank, index) in order.enumerate() {
        ranks[index] = rank;
    }
    ranks
}

pub(super) struct BodyPrinter<'a> {
    pub(super) module: &'a Module,
    pub(super) func: &'a Function,
    pub(super) numbering: Numbering,
}

impl BodyPrinter<'_> {
    pub(super) fn block(&self, out: &mut String, block: Block) {
        self.block_name(out, block);
        if !self.func.params(block).is_empty() {
            out.push('(');
            list(out, self.func.params(block), |out, &param| self.definition(out, param));
            out.push(')');
        }
        if let Some(label) = self.func.block_label(block) {
            out.push(' ');
            address(out, self.module, label, 0);
        }
        out.push_str(":\n");
        self.records(out, DebugPoint::Start(block));
        for inst in self.func.insts(block) {
            out.push_str("  ");
            self.inst(out, inst);
            super::print_debug::node_after(out, "", self.module.debug.location(self.func.origin(inst)));
            out.push('\n');
            self.records(out, DebugPoint::After(inst));
        }
    }

    fn records(&self, out: &mut String, point: DebugPoint) {
        for record in self.func.debug_records(point) {
            if let DebugValue::Holder(holder) = record.value {
                put!(out, "  dbg_name {} ", record.variable);
                match holder {
                    Holder::Result(index) => put!(out, "result {index}\n"),
                    Holder::Reg(reg) => put!(out, "${}\n", self.func.machine.reg(reg).name),
                    Holder::Slot(slot) => put!(out, "{slot}\n"),
                }
                continue;
            }
            out.push_str(if record.is_address { "  dbg_address " } else { "  dbg_value " });
            match &record.value {
                DebugValue::Unknown | DebugValue::Holder(_) => out.push_str("unknown"),
                DebugValue::Named(name) => put!(out, "name {name}"),
                DebugValue::Value(value) => self.value_name(out, *value),
                DebugValue::Constant(ty, constant) => self.constant(out, *ty, constant, None),
            }
            put!(out, " [variable {} location {}", record.variable, record.location);
            if let Some((offset, bits)) = record.fragment {
                put!(out, " fragment {offset} {bits}");
            }
            out.push_str(if record.expression.is_empty() { "" } else { " expression" });
            record.expression.iter().for_each(|number| put!(out, " {number}"));
            out.push_str("]\n");
        }
    }

    fn block_name(&self, out: &mut String, block: Block) {
        put!(out, "block{}", self.numbering.blocks.get(block.index()).unwrap_or(&block.index()));
    }

    fn value_name(&self, out: &mut String, value: Value) {
        put!(out, "v{}", self.numbering.values.get(value.index()).unwrap_or(&value.index()));
    }

    fn definition(&self, out: &mut String, value: Value) {
        let (ty, class, machine) = (self.func.ty(value), self.func.class(value), self.func.machine);
        self.value_name(out, value);
        out.push(':');
        if class.is_none_or(|class| ty != Type::int((machine.class_bytes(class) * 8).max(1))) {
            put!(out, " {ty}");
        }
        if let Some(class) = class {
            name_after(out, " %", machine.class(class).name);
        }
    }

    fn inst(&self, out: &mut String, inst: Inst) {
        let func = self.func;
        list(out, func.defs(inst), |out, &def| {
            match def.as_value() {
                Some(value) => self.definition(out, value),
                None => self.operand(out, def, None),
            }
            self.constraints(out, def);
        });
        out.push_str(if func.defs(inst).is_empty() { "" } else { " = " });
        let code_is_named = self.operation(out, inst);
        let input = |out: &mut String, index: usize| {
            let operand = func.input(inst, index);
            self.operand(out, operand, spelling::implied_type(self.module, func, inst, index));
            self.constraints(out, operand);
        };
        let count = func.uses(inst).len();
        out.push_str(if count == 0 { "" } else { " " });
        if count != 0 && matches!(func.op(inst), Op::Call | Op::Intrinsic) {
            input(out, 0);
            out.push('(');
            list(out, 1..count, input);
            out.push(')');
        } else {
            list(out, 0..count, input);
        }
        if !func.is_removed(inst) && func.next_inst(inst).is_none() {
            self.edges(out, inst);
        }
        let mut details = String::new();
        if !code_is_named {
            number_after(&mut details, spelling::code_keyword(func.op(inst)), func.code(inst));
        }
        self.side_table_entry(&mut details, inst);
        if let Some(details) = details.strip_prefix(' ') {
            put!(out, " [{details}]");
        }
    }

    /// Prints the name and flags of `inst`, and says whether that covers its code.
    fn operation(&self, out: &mut String, inst: Inst) -> bool {
        let Head { op, code, flags, .. } = self.func.head(inst);
        let code = code as usize;
        let code_name = match op {
            Op::ICmp | Op::ICmpPair | Op::ICmpMask => IntCond::ALL.get(code).map(|cond| cond.name()),
            Op::FCmp | Op::FCmpMask => FloatCond::ALL.get(code).map(|cond| cond.name()),
            Op::Math => MathFn::ALL.get(code).map(|function| function.name()),
            Op::AtomicRmw => AtomicOp::ALL.get(code).map(|update| update.name()),
            Op::Reduce => Op::ALL.get(code).map(|step| step.name()),
            Op::Target => self.func.machine.insts.get(code).map(|desc| desc.name),
            _ => None,
        };
        match code_name {
            Some(name) if op == Op::Target => out.push_str(name),
            Some(name) => put!(out, "{} {name}", op.name()),
            None if self.func.machine.insts.iter().any(|desc| desc.name == op.name()) => {
                put!(out, "{}{}", spelling::SHARED_PREFIX, op.name());
            }
            None => out.push_str(op.name()),
        }
        set_words(out, spelling::FLAGS, flags);
        code_name.is_some()
    }

    fn constraints(&self, out: &mut String, operand: Operand) {
        if let Some(reg) = operand.as_reg().filter(|_| operand.kind() != OperandKind::Reg) {
            name_after(out, " in $", self.func.machine.reg(reg).name);
        }
        if let Some(def) = operand.tied_to() {
            put!(out, " tied {def}");
        }
        out.push_str(if operand.is_early_clobber() { " early" } else { "" });
    }

    fn operand(&self, out: &mut String, operand: Operand, implied: Option<Type>) {
        let is_machine = spelling::has_machine_operands(self.func);
        let value = operand.as_value().or(operand.as_constant());
        // The word that marks a kind of operand which is unusual in this phase.
        let marker = match operand.kind() {
            OperandKind::Imm if !is_machine => "imm ",
            OperandKind::Const if !is_machine => "const ",
            OperandKind::Value if is_machine && value.and_then(|it| self.func.as_constant(it)).is_some() => {
                "value "
            }
            _ => "",
        };
        out.push_str(marker);
        if let Some(value) = value {
            self.value(out, value, implied);
        } else if let Some(imm) = operand.as_imm() {
            put!(out, "{imm}");
        } else if let Some(reg) = operand.as_reg() {
            name_after(out, "$", self.func.machine.reg(reg).name);
        }
    }

    fn value(&self, out: &mut String, value: Value, implied: Option<Type>) {
        let value = self.func.resolve(value);
        let Some(constant) = self.func.as_constant(value) else { return self.value_name(out, value) };
        self.constant(out, self.func.ty(value), constant, implied);
    }

    fn constant(&self, out: &mut String, ty: Type, constant: &Constant, implied: Option<Type>) {
        let is_address = matches!(constant, Constant::Symbol(..) | Constant::Slot(..));
        if Some(ty) != if is_address { Some(self.module.layout.pointer) } else { implied } {
            put!(out, "{ty} ");
        }
        match constant {
            Constant::Bits(bits) => scalar(out, ty, *bits),
            Constant::Wide(words) => {
                let used = words.iter().rposition(|&word| word != 0).unwrap_or(0);
                put!(out, "{:#x}", words[used]);
                for word in words[..used].iter().rev() {
                    put!(out, "{word:016x}");
                }
            }
            Constant::Vector(lanes) if lanes.iter().all(|&lane| lane == lanes[0]) => {
                out.push_str("splat ");
                self.value(out, lanes[0], Some(ty.lane()));
            }
            Constant::Vector(lanes) => {
                out.push('(');
                list(out, lanes, |out, &lane| self.value(out, lane, Some(ty.lane())));
                out.push(')');
            }
            Constant::Symbol(symbol, offset) => address(out, self.module, *symbol, *offset),
            Constant::Slot(slot, offset) => {
                put!(out, "{slot}");
                signed_offset(out, *offset);
            }
            Constant::Undef => out.push_str("undef"),
            Constant::Poison => out.push_str("poison"),
        }
    }

    fn edges(&self, out: &mut String, terminator: Inst) {
        let func = self.func;
        let edges = func.successors(func.block_of(terminator));
        let mut cases = vec![Vec::new(); edges.len()];
        if func.op(terminator) == Op::Switch && func.head(terminator).aux != Head::NO_AUX {
            for case in func.switch_cases(terminator) {
                if let Some(values) = cases.get_mut(case.successor as usize) {
                    values.push(case.value);
                }
            }
        }
        for (index, (edge, cases)) in edges.zip(cases).enumerate() {
            out.push_str(if index == 0 && func.uses(terminator).is_empty() { " " } else { ", " });
            self.edge(out, edge);
            out.push_str(if cases.is_empty() { "" } else { " case" });
            for value in cases {
                put!(out, " {value}");
            }
        }
    }

    fn edge(&self, out: &mut String, edge: Edge) {
        let func = self.func;
        let target = func.edge_target(edge);
        self.block_name(out, target);
        if !func.edge_args(edge).is_empty() {
            out.push('(');
            list(out, func.edge_args(edge).iter().enumerate(), |out, (index, &arg)| {
                self.value(out, arg, func.params(target).get(index).map(|&param| func.ty(param)));
            });
            out.push(')');
        }
        if func.edge_kind(edge) != EdgeKind::Direct {
            put!(out, " {}", func.edge_kind(edge).name());
        }
        if let Some(probability) = func.known_probability(edge) {
            put!(out, " chance {probability:?}");
        }
    }

    fn side_table_entry(&self, out: &mut String, inst: Inst) {
        let func = self.func;
        if func.head(inst).aux == Head::NO_AUX {
            return;
        }
        if let Some(mem) = func.mem_info(inst) {
            let implied = spelling::implied_memory_type(func, inst);
            self.access(out, mem, implied);
            if matches!(func.op(inst), Op::MemCopy | Op::MemMove) {
                let mut source = String::new();
                self.access(&mut source, func.source_mem_info(inst), implied);
                put!(out, "{}{source}", if source.is_empty() { "" } else { " from" });
            }
        } else if let Some(call) = func.call_info(inst) {
            if func.op(inst) == Op::Target || call.signature != spelling::implied_signature(func, inst) {
                out.push(' ');
                signature(out, &call.signature);
            }
            set_words(out, spelling::CALL_FLAGS, call.flags);
            clobbered_units(out, &call.clobbers);
        } else if let Some(asm) = func.inline_asm(inst) {
            inline_asm(out, asm);
        } else if let Some(handlers) = func.handlers(inst) {
            for clause in &handlers.clauses {
                match clause {
                    Clause::Catch(ty) => put!(out, " catch {ty}"),
                    Clause::Filter(types) => {
                        out.push_str(" filter");
                        types.iter().for_each(|ty| put!(out, " {ty}"));
                    }
                }
            }
            out.push_str(if handlers.is_cleanup { " cleanup" } else { "" });
        } else if let Some(table) = func.jump_table(inst) {
            out.push_str(" table");
            for successor in table {
                put!(out, " {successor}");
            }
        }
    }

    fn access(&self, out: &mut String, mem: &MemInfo, implied: Option<Type>) {
        if implied != Some(mem.ty) {
            put!(out, " {}", mem.ty);
        }
        if mem.align_log2 != spelling::plain_access(mem.ty).align_log2 {
            put!(out, " align {}", mem.align());
        }
        set_words(out, spelling::MEM_FLAGS, mem.flags);
        if mem.ordering != Ordering::NotAtomic {
            put!(out, " {}", mem.ordering.name());
        }
        number_after(out, "space", mem.space);
        number_after(out, "tag", mem.tag.0);
        match mem.object {
            MemObject::Unknown => {}
            MemObject::Slot(slot) => put!(out, " in {slot}"),
            MemObject::Argument { number, is_exclusive } => {
                put!(out, " {} {number}", if is_exclusive { "only_through" } else { "through" });
            }
            MemObject::Symbol(symbol) => {
                out.push_str(" in ");
                address(out, self.module, symbol, 0);
            }
        }
        if let Some(offset) = mem.offset {
            put!(out, " at {offset}");
        }
    }
}

fn set_words<T: bitflags::Flags + Copy>(out: &mut String, table: &[(&str, T)], set: T) {
    for (word, _) in table.iter().filter(|entry| set.contains(entry.1)) {
        put!(out, " {word}");
    }
}

fn scalar(out: &mut String, ty: Type, bits: u64) {
    match ty {
        Type::F32 if f32::from_bits(bits as u32).is_finite() => {
            put!(out, "{:?}", f32::from_bits(bits as u32))
        }
        Type::F64 if f64::from_bits(bits).is_finite() => put!(out, "{:?}", f64::from_bits(bits)),
        Type::I1 => put!(out, "{bits}"),
        _ if ty.is_int() => put!(out, "{}", ty.sign_extend(bits)),
        _ => put!(out, "{bits:#x}"),
    }
}

fn clobbered_units(out: &mut String, units: &UnitSet) {
    out.push_str(if units.is_empty() { "" } else { " clobbers" });
    let units: Vec<usize> = units.iter().collect();
    for run in units.chunk_by(|&a, &b| a + 1 == b) {
        match run {
            [first, .., last] => put!(out, " {first}:{last}"),
            _ => put!(out, " {}", run[0]),
        }
    }
}

fn inline_asm(out: &mut String, asm: &InlineAsm) {
    quoted_after(out, " ", &asm.template);
    for operand in &asm.operands {
        match operand.role {
            AsmRole::Tied(def) => put!(out, " tied {def}"),
            role => put!(out, " {}", spelling::word_for(spelling::ASM_ROLES, &role).expect("it has a word")),
        }
        quoted_after(out, " ", &operand.constraint);
        out.push_str(if operand.is_continuation { " continued" } else { "" });
    }
    number_after(out, "labels", asm.labels);
    for name in &asm.clobber_names {
        quoted_after(out, " overwrites ", name);
    }
    clobbered_units(out, &asm.clobbers);
}
