//! The attributes that bear on code, and signatures with their aggregates flattened.

use defuse_mir::{
    AbiParam, Attributes, CallConv, CallFlags, Error, Extension, MemFlags, ParamRole, Result, Signature,
    StackProtector,
};
use smallvec::SmallVec;

use super::types::{Ty, Types};

/// The length from which `ssp` guards an array of characters, unless the function states another.
const MIN_GUARDED_CHARACTERS: u32 = 8;

/// A parameter's or a result's special meaning, in LLVM's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Normal,
    StructReturn,
    Nest,
    /// The callee gets a copy of the pointee, which has this type.
    ByValue(Ty),
    /// The callee only reads the pointee, which has this type.
    ByReference(Ty),
    /// An operand of inline assembly that points to this type.
    PointsTo(Ty),
}

/// The attributes of one parameter or result.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ParamAttributes {
    pub(crate) role: Role,
    pub(crate) extension: Extension,
    pub(crate) no_alias: bool,
    /// The alignment of what the pointer points to.
    pub(crate) align_log2: Option<u8>,
    /// The alignment of the argument on the stack.
    pub(crate) stack_align_log2: Option<u8>,
}

/// A parameter or a result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Param {
    pub(crate) ty: Ty,
    pub(crate) attributes: ParamAttributes,
}

impl Param {
    /// Adds what the callee's declaration says of this argument or result.
    fn inherit(&mut self, declared: &Param) {
        let (own, other) = (&mut self.attributes, declared.attributes);
        if self.ty == declared.ty {
            own.role = if own.role == Role::Normal { other.role } else { own.role };
            own.extension = if own.extension == Extension::None { other.extension } else { own.extension };
            own.no_alias |= other.no_alias;
            own.align_log2 = own.align_log2.or(other.align_log2);
            own.stack_align_log2 = own.stack_align_log2.or(other.stack_align_log2);
        }
    }

    fn lower<A: smallvec::Array<Item = AbiParam>>(
        &self,
        types: &Types,
        is_of_kernel: bool,
        list: &mut SmallVec<A>,
    ) -> Result<()> {
        let ParamAttributes { role, extension, no_alias, align_log2, stack_align_log2 } = self.attributes;
        let required = |ty| types.alignment(ty).required.trailing_zeros() as u8;
        if let Some(ty) = self.ty.single() {
            let mut param = AbiParam::new(ty);
            (param.extension, param.no_alias) = (extension, no_alias);
            if let (true, Ty::Pointer(_, space)) = (is_of_kernel && !ty.is_vector(), self.ty) {
                param.space = Some(space);
            }
            match role {
                Role::Normal | Role::PointsTo(_) => {}
                Role::ByReference(_) if !is_of_kernel => {}
                Role::StructReturn => param.role = ParamRole::StructReturn,
                Role::Nest => param.role = ParamRole::Nest,
                Role::ByValue(pointee) | Role::ByReference(pointee) => {
                    let size = i32::try_from(types.size(pointee)?)
                        .map_err(|_| Error::new("an argument in memory is past the limit of 2 GiB"))?;
                    let role = if role == Role::ByValue(pointee) {
                        ParamRole::ByValue
                    } else {
                        ParamRole::ByReference
                    };
                    param.role = role(size as u32);
                    param.align_log2 = align_log2.unwrap_or_else(|| required(pointee));
                }
            }
            param.align_log2 = stack_align_log2.unwrap_or(param.align_log2);
            list.push(param);
            return Ok(());
        }
        if is_of_kernel {
            return Err(super::unsupported("an aggregate argument of a kernel without `byref`"));
        }
        let parts = types.flatten(self.ty)?;
        let is_unit = parts.iter().all(|part| part.0 == parts[0].0);
        for (index, &(ty, _)) in parts.iter().enumerate() {
            let mut param = AbiParam::new(ty);
            if is_unit {
                param.unit_len = if index == 0 { parts.len() as u16 } else { 0 };
                param.is_aggregate = true;
                param.align_log2 = stack_align_log2.unwrap_or_else(|| required(self.ty));
            }
            list.push(param);
        }
        Ok(())
    }
}

/// How a function is called, as its declaration or one call says.
#[derive(Clone, Debug)]
pub(crate) struct Prototype {
    pub(crate) result: Param,
    /// For a call, its variadic arguments too.
    pub(crate) params: Vec<Param>,
    /// If the function is variadic, how many parameters it declares.
    pub(crate) fixed_params: Option<usize>,
    pub(crate) conv: CallConv,
    pub(crate) flags: CallFlags,
}

impl Default for Prototype {
    fn default() -> Prototype {
        Prototype {
            result: Param { ty: Ty::Void, attributes: ParamAttributes::default() },
            params: Vec::new(),
            fixed_params: None,
            conv: CallConv::C,
            flags: CallFlags::empty(),
        }
    }
}

impl Prototype {
    /// Adds what the callee's declaration says to what this call says.
    pub(crate) fn inherit(&mut self, declared: &Prototype) {
        self.flags |= declared.flags;
        self.result.inherit(&declared.result);
        for (param, declared) in self.params.iter_mut().zip(&declared.params) {
            param.inherit(declared);
        }
    }

    pub(crate) fn signature(&self, types: &Types) -> Result<Signature> {
        let mut signature = Signature::default();
        signature.conv = self.conv;
        let is_kernel = self.conv == CallConv::KERNEL;
        let (fixed, variadic) = self.params.split_at(self.fixed_params.unwrap_or(self.params.len()));
        fixed.iter().try_for_each(|param| param.lower(types, is_kernel, &mut signature.params))?;
        signature.fixed_params = self.fixed_params.map(|_| signature.params.len() as u32);
        variadic.iter().try_for_each(|param| param.lower(types, is_kernel, &mut signature.params))?;
        if self.result.ty != Ty::Void {
            self.result.lower(types, false, &mut signature.returns)?;
        }
        Ok(signature)
    }
}

/// What the synchronisation scope `name` says of an access. An unknown scope is the whole system.
pub(crate) fn scope_flags(name: &[u8]) -> MemFlags {
    match name.strip_suffix(b"-one-as").unwrap_or(name) {
        b"singlethread" => MemFlags::SINGLE_THREAD,
        b"wavefront" | b"workgroup" => MemFlags::GROUP_SCOPE,
        b"agent" => MemFlags::DEVICE_SCOPE,
        _ => MemFlags::empty(),
    }
}

/// The attributes of a function or of a call.
#[derive(Clone, Debug, Default)]
pub(crate) struct FunctionAttributes {
    pub(crate) flags: CallFlags,
    pub(crate) code: Attributes,
    pub(crate) uses_soft_float: bool,
    min_guarded_characters: Option<u32>,
    pub(crate) lacks_prototype: bool,
    /// The module and the name that it is imported from, and the name that it is exported under.
    pub(crate) host_names: [Option<Box<[u8]>>; 3],
    pub(crate) align_log2: u8,
    /// One that asks for something in the function's code that defuse does not do.
    pub(crate) unsupported: Option<String>,
}

impl FunctionAttributes {
    /// Notes the attribute that is the keyword `name`.
    pub(crate) fn apply_keyword(&mut self, name: &[u8]) {
        match name {
            b"noreturn" => self.flags |= CallFlags::NO_RETURN,
            b"returns_twice" => self.flags |= CallFlags::RETURNS_TWICE,
            b"cold" => self.flags |= CallFlags::COLD,
            b"nounwind" => self.flags |= CallFlags::NO_UNWIND,
            b"willreturn" => self.flags |= CallFlags::WILL_RETURN,
            b"readnone" => self.flags |= CallFlags::NO_READ | CallFlags::NO_WRITE,
            b"readonly" => self.flags |= CallFlags::NO_WRITE,
            b"writeonly" => self.flags |= CallFlags::NO_READ,
            b"argmemonly" => self.flags |= CallFlags::ARG_MEMORY_ONLY,
            b"convergent" => self.flags |= CallFlags::CONVERGENT,
            b"nobuiltin" => self.flags |= CallFlags::NO_BUILTIN,
            b"optsize" => self.code.optimize_size = true,
            b"minsize" => (self.code.optimize_size, self.code.minimize_size) = (true, true),
            b"optnone" => self.code.optimize_none = true,
            b"noinline" => self.code.no_inline = true,
            b"alwaysinline" => self.code.always_inline = true,
            b"inlinehint" => self.code.inline_hint = true,
            b"uwtable" => self.code.unwind_table = true,
            b"naked" => (self.code.naked, self.code.no_inline) = (true, true),
            b"ssp" => self.protect(Some(StackProtector::Arrays(MIN_GUARDED_CHARACTERS))),
            b"sspstrong" => self.protect(Some(StackProtector::Strong)),
            b"sspreq" => self.protect(Some(StackProtector::Always)),
            b"safestack" | b"shadowcallstack" | b"alignstack" | b"speculative_load_hardening" => {
                self.unsupported = Some(name.escape_ascii().to_string())
            }
            _ => {}
        }
    }

    fn protect(&mut self, protector: Option<StackProtector>) {
        self.code.stack_protector = self.code.stack_protector.max(protector);
    }

    /// Notes the attribute `"key"="value"`.
    pub(crate) fn apply_string(&mut self, key: &[u8], value: &[u8]) {
        let text = || Some(String::from_utf8_lossy(value).into());
        match (key, value) {
            (b"target-cpu", [_, ..]) => self.code.cpu = text(),
            (b"target-features", _) => self.code.features = text(),
            (b"stack-protector-buffer-size", _) => {
                self.min_guarded_characters = String::from_utf8_lossy(value).parse().ok()
            }
            (b"no-prototype", _) => self.lacks_prototype = true,
            _ if key.ends_with(b"-import-module") => self.host_names[0] = Some(value.into()),
            _ if key.ends_with(b"-import-name") => self.host_names[1] = Some(value.into()),
            _ if key.ends_with(b"-export-name") => self.host_names[2] = Some(value.into()),
            _ if key.ends_with(b"-flat-work-group-size") => {
                let most = String::from_utf8_lossy(value).rsplit(',').next().map(|most| most.trim().parse());
                self.code.max_group_size = most.and_then(Result::ok);
            }
            (b"uniform-work-group-size", b"true" | b"") => self.code.uniform_groups = true,
            (b"denormal-fp-math-f32", b"preserve-sign,preserve-sign" | b"preserve-sign") => {
                self.code.flushes_subnormals = true
            }
            (b"use-soft-float", b"true") => self.uses_soft_float = true,
            (b"frame-pointer", b"all") => self.code.frame_pointer = true,
            (b"frame-pointer", b"non-leaf" | b"non-leaf-no-reserve") => {
                self.code.frame_pointer_if_calls = true
            }
            (b"disable-tail-calls", b"true") => self.code.no_tail_calls = true,
            (b"no-jump-tables", b"true") => self.code.no_jump_tables = true,
            (b"patchable-function-entry" | b"patchable-function-prefix", b"0")
            | (b"zero-call-used-regs", b"skip") => {}
            (
                b"interrupt"
                | b"split-stack"
                | b"fentry-call"
                | b"instrument-function-entry-inlined"
                | b"instrument-function-exit-inlined"
                | b"patchable-function-entry"
                | b"patchable-function-prefix"
                | b"zero-call-used-regs",
                _,
            ) => self.unsupported = Some(key.escape_ascii().to_string()),
            _ => {}
        }
    }

    /// Adds the attributes of `group`.
    pub(crate) fn merge(&mut self, group: &FunctionAttributes) {
        self.flags |= group.flags;
        self.uses_soft_float |= group.uses_soft_float;
        self.protect(group.code.stack_protector);
        self.min_guarded_characters = group.min_guarded_characters.or(self.min_guarded_characters);
        self.lacks_prototype |= group.lacks_prototype;
        for (own, other) in self.host_names.iter_mut().zip(&group.host_names).filter(|pair| pair.1.is_some())
        {
            own.clone_from(other);
        }
        self.align_log2 = self.align_log2.max(group.align_log2);
        self.unsupported = self.unsupported.take().or_else(|| group.unsupported.clone());
        let (own, other) = (&mut self.code, &group.code);
        own.cpu = other.cpu.clone().or(own.cpu.take());
        own.features = other.features.clone().or(own.features.take());
        own.optimize_size |= other.optimize_size;
        own.minimize_size |= other.minimize_size;
        own.optimize_none |= other.optimize_none;
        own.no_inline |= other.no_inline;
        own.always_inline |= other.always_inline;
        own.inline_hint |= other.inline_hint;
        own.frame_pointer |= other.frame_pointer;
        own.frame_pointer_if_calls |= other.frame_pointer_if_calls;
        own.no_tail_calls |= other.no_tail_calls;
        own.no_jump_tables |= other.no_jump_tables;
        own.unwind_table |= other.unwind_table;
        own.naked |= other.naked;
        own.max_group_size = other.max_group_size.or(own.max_group_size);
        own.uniform_groups |= other.uniform_groups;
        own.flushes_subnormals |= other.flushes_subnormals;
    }

    /// What these attributes say of a call that has them.
    pub(crate) fn for_call(&self) -> CallFlags {
        if self.code.no_inline { self.flags | CallFlags::NO_INLINE } else { self.flags }
    }

    /// What these attributes ask of the code of a function that has them.
    pub(crate) fn for_definition(self) -> Result<Attributes> {
        if let Some(name) = self.unsupported {
            return Err(super::unsupported(format_args!("the function attribute `{name}`")));
        }
        let mut code = self.code;
        if let (Some(StackProtector::Arrays(least)), Some(stated)) =
            (&mut code.stack_protector, self.min_guarded_characters)
        {
            *least = stated;
        }
        code.no_return = self.flags.contains(CallFlags::NO_RETURN);
        code.no_unwind = self.flags.contains(CallFlags::NO_UNWIND);
        if self.uses_soft_float {
            let others = code.features.iter().map(|features| &**features).filter(|list| !list.is_empty());
            code.features = Some(others.chain(["+soft-float"]).collect::<Vec<_>>().join(",").into());
        }
        Ok(code)
    }
}
