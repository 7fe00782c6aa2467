//! Signatures, calls and returns, and calls of the run-time library.

use defuse_mir::{
    AbiParam, CallFlags, CallInfo, Constant, Extension, Function, Head, MemInfo, Op, ParamRole, Signature,
    Type, Value,
};
use smallvec::SmallVec;

use super::forms::Passing;
use super::{Legalizer, Values};

const PURE: CallFlags =
    CallFlags::NO_READ.union(CallFlags::NO_WRITE).union(CallFlags::NO_UNWIND).union(CallFlags::WILL_RETURN);

/// Whether `call` must copy arguments over the function's own, from which they may come.
#[inline]
pub(super) fn copies_in_place(call: &CallInfo) -> bool {
    call.flags.contains(CallFlags::MUST_TAIL)
        && call.signature.params.iter().any(|param| matches!(param.role, ParamRole::ByValue(_)))
}

impl Legalizer<'_> {
    /// The letters for `ty` in the names of libgcc's functions.
    pub(super) fn libgcc_mode(&self, ty: Type) -> Option<&'static str> {
        Some(match ty {
            Type::I32 => "si",
            Type::I64 => "di",
            Type::I128 => "ti",
            Type::F16 => "hf",
            Type::BF16 => "bf",
            Type::F32 => "sf",
            Type::F64 => "df",
            Type::F128 => self.legal.quad_names.0,
            Type::F64X2 => "tf",
            _ => return None,
        })
    }

    /// Whether results of these types are returned in registers.
    pub(super) fn fit_in_registers(&self, types: impl Iterator<Item = Type>) -> bool {
        let mut parts = SmallVec::new();
        types.for_each(|ty| self.flat_types(ty, Passing::Call, &mut parts));
        let integers = parts.iter().filter(|ty| ty.is_int()).count() as u32;
        let bytes = parts.iter().fold(0u32, |end, ty| end.next_multiple_of(ty.bytes()) + ty.bytes());
        parts.len() as u32 <= self.legal.max_results
            && bytes <= self.legal.max_result_bytes
            && integers <= self.legal.max_int_results
            && parts.len() as u32 - integers <= self.legal.max_float_results
    }

    /// Appends the legal parameters for `params`. The parts of one value join its unit, or form one.
    fn flatten_params(&self, params: &[AbiParam], out: &mut Vec<AbiParam>) {
        let mut unit_start = out.len();
        for param in params {
            if param.unit_len != 0 {
                unit_start = out.len();
            }
            let mut types = SmallVec::new();
            self.flat_types(param.ty, Passing::Call, &mut types);
            for ty in types {
                let mut part = *param;
                (part.ty, part.unit_len) = (ty, 0);
                if ty != param.ty {
                    part.align_log2 = part.align_log2.max(AbiParam::new(ty).align_log2);
                }
                out.push(part);
            }
            out[unit_start].unit_len = (out.len() - unit_start) as u16;
        }
    }

    /// The legal form of `signature`, with a first parameter for the address of the results if
    /// they are `in_memory`.
    fn flatten_signature(&self, signature: &Signature, in_memory: bool) -> Signature {
        let (mut params, mut returns) = (Vec::new(), Vec::new());
        if in_memory {
            let mut address = AbiParam::new(self.pointer);
            address.role = ParamRole::StructReturn;
            params.push(address);
        } else {
            self.flatten_params(&signature.returns, &mut returns);
        }
        let fixed = signature.fixed_params.map_or(signature.params.len(), |count| count as usize);
        let mut flat = Signature::default();
        self.flatten_params(&signature.params[..fixed], &mut params);
        flat.fixed_params = signature.fixed_params.map(|_| params.len() as u32);
        self.flatten_params(&signature.params[fixed..], &mut params);
        (flat.params, flat.returns, flat.conv) = (params.into(), returns.into(), signature.conv);
        flat
    }

    /// The offset and access of each result that is returned in memory, and the size of them all.
    fn result_layout(&self, types: impl Iterator<Item = Type>) -> (Vec<(u64, MemInfo)>, u64) {
        let mut size = 0u64;
        let places = types.map(|ty| {
            let mem = self.stack_access(ty);
            let offset = size.next_multiple_of(mem.align());
            size = offset + u64::from(ty.bytes()).next_multiple_of(mem.align());
            (offset, mem)
        });
        (places.collect(), size)
    }

    /// Makes the function's own signature legal.
    pub(super) fn lower_signature(&mut self) {
        let signature = &self.func.signature;
        self.plan.result_extensions.clear();
        self.plan.result_extensions.extend(signature.returns.iter().map(|result| result.extension));
        let in_memory = !self.fit_in_registers(signature.returns.iter().map(|result| result.ty));
        if !in_memory
            && signature
                .params
                .iter()
                .chain(&signature.returns)
                .all(|param| self.legal.has_register(param.ty))
        {
            return;
        }
        let flat = self.flatten_signature(signature, in_memory);
        let original = std::mem::replace(&mut self.func.signature, flat);
        let entry = self.func.entry();
        let old = self.func.take_params(entry);
        let parts: Values = (0..self.func.signature.params.len())
            .map(|index| self.func.add_param(entry, self.func.signature.params[index].ty))
            .collect();
        let mut parts = parts.into_iter();
        self.result_address = if in_memory { parts.next() } else { None };
        for (old, param) in old.into_iter().zip(&original.params) {
            let new = self.assemble(param.ty, param.extension, Passing::Call, &mut parts);
            self.func.replace_value(old, new);
        }
    }

    pub(super) fn ret(&mut self, values: &[Value]) {
        let mut parts = Values::new();
        if let Some(address) = self.result_address {
            let (places, _) = self.result_layout(values.iter().map(|&value| self.ty(value)));
            for (&value, (offset, mem)) in values.iter().zip(places) {
                let address = self.offset(address, offset);
                self.store(address, value, mem);
            }
        } else {
            for (index, &value) in values.iter().enumerate() {
                self.flatten(value, self.plan.result_extensions[index], Passing::Call, &mut parts);
            }
        }
        self.builder().ret(&parts);
    }

    /// Emits a call or an intrinsic. Unless `may_use_memory`, its results stay in registers however
    /// many they are.
    pub(super) fn call(
        &mut self,
        head: Head,
        callee: Value,
        args: &[Value],
        info: CallInfo,
        may_use_memory: bool,
    ) -> Values {
        let signature = &info.signature;
        let result_types = || signature.returns.iter().map(|result| result.ty);
        let in_memory = may_use_memory && !self.fit_in_registers(result_types());
        let mut flat = CallInfo::new(self.flatten_signature(signature, in_memory), info.flags);
        let mut inputs: Values = smallvec::smallvec![callee];
        let mut places = Vec::new();
        if in_memory {
            if info.flags.contains(CallFlags::MUST_TAIL) {
                self.refuse(
                    Type::I1,
                    "a `musttail` call cannot have results that do not fit in registers".to_owned(),
                );
            }
            let size;
            (places, size) = self.result_layout(result_types());
            inputs.push(self.temporary(size, places.iter().map(|place| place.1.align()).max().unwrap_or(1)));
            flat.flags -= CallFlags::TAIL | CallFlags::NO_WRITE | CallFlags::NO_READ;
        }
        for (mut arg, param) in args.iter().copied().zip(&signature.params) {
            if let ParamRole::ByValue(bytes) = param.role
                && info.flags.contains(CallFlags::MUST_TAIL)
            {
                let mem = MemInfo::new(Type::I8, 1 << param.align_log2);
                let (copy, length) =
                    (self.temporary(bytes.into(), mem.align()), self.func.int(self.pointer, bytes.into()));
                self.copy_memory(Op::MemCopy, (copy, mem), (arg, mem), length);
                arg = copy;
            }
            self.flatten(arg, param.extension, Passing::Call, &mut inputs);
        }
        let results: Values =
            flat.signature.returns.iter().map(|result| self.func.new_value(result.ty)).collect();
        let aux = self.func.add_call_info(flat);
        self.define_many(head.with_aux(aux), &results, &inputs);
        if in_memory {
            let load = |(offset, mem)| {
                let address = self.offset(inputs[1], offset);
                self.load(address, mem, Extension::None)
            };
            return places.into_iter().map(load).collect();
        }
        let mut parts = results.into_iter();
        signature
            .returns
            .iter()
            .map(|result| self.assemble(result.ty, result.extension, Passing::Call, &mut parts))
            .collect()
    }

    pub(super) fn define_many(&mut self, head: Head, results: &[Value], inputs: &[Value]) {
        if results.len() > Function::MAX_RESULTS || results.len() + inputs.len() > Function::MAX_OPERANDS {
            let (name, most_results, most) = (head.op.name(), Function::MAX_RESULTS, Function::MAX_OPERANDS);
            self.refuse(
                Type::I1,
                format!(
                    "this `{name}` is past the limit of {most_results} result registers or {most} in all"
                ),
            );
        } else {
            self.builder().define(head, results, inputs);
        }
    }

    fn named_call(
        &mut self,
        name: &str,
        args: &[Value],
        extension: Extension,
        mut info: CallInfo,
        may_use_memory: bool,
    ) -> Values {
        for &arg in args {
            let mut param = AbiParam::new(self.ty(arg));
            if !self.legal.has_register(param.ty)
                || param.ty.is_int() && param.ty.bits() < self.pointer.bits()
            {
                param.extension = extension;
            }
            info.signature.params.push(param);
        }
        let callee = self.func.constant(self.pointer, Constant::Symbol(self.module.import(name), 0));
        self.call(Op::Call.into(), callee, args, info, may_use_memory)
    }

    /// Calls the C function `name`, whose narrow parameters are unsigned.
    pub(super) fn library_call(
        &mut self,
        name: &str,
        args: &[Value],
        returns: &[Type],
        flags: CallFlags,
    ) -> Values {
        self.named_call(name, args, Extension::Zero, CallInfo::new(Signature::new(&[], returns), flags), true)
    }

    /// Hands the exception at `address` back to the unwinder.
    pub(super) fn resume(&mut self, address: Value) {
        let personality = self.func.personality.as_ref().map(|own| &*self.module.symbol(own.routine).name);
        let function = self.legal.resume.expect("the target has exceptions");
        let (name, takes_exception) = function(personality.unwrap_or_default());
        self.library_call(name, &[address][..takes_exception.into()], &[], CallFlags::NO_RETURN);
    }

    /// Calls the C function `name`, which only computes a `ty`.
    pub(super) fn pure_call(&mut self, name: &str, ty: Type, args: &[Value], extension: Extension) -> Value {
        self.named_call(name, args, extension, CallInfo::new(Signature::new(&[], &[ty]), PURE), true)[0]
    }

    /// Calls the function that the target names for `op`, or else the one with the `usual_name`.
    pub(super) fn runtime_op(
        &mut self,
        op: Op,
        ty: Type,
        args: &[Value],
        extension: Extension,
        usual_name: impl FnOnce() -> String,
    ) -> Value {
        let Some(call) = self.legal.runtime_call(op, self.ty(args[0]), ty) else {
            return self.pure_call(&usual_name(), ty, args, extension);
        };
        let has_two = call.returns_quotient_first;
        let mut signature = Signature::new(&[], &[ty, ty][..1 + usize::from(has_two)]);
        signature.conv = call.conv;
        let results = self.named_call(call.name, args, extension, CallInfo::new(signature, PURE), !has_two);
        results[usize::from(has_two && matches!(op, Op::URem | Op::SRem))]
    }
}
