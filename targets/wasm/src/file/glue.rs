//! The small functions that the C conventions need around a module's own.

use std::collections::BTreeMap;

use defuse_mir::{Op, RegClass, Result, Type};

use super::{Code, Flags, Kind, Unit};
use crate::abi::FuncType;
use crate::encode::{Body, Gap, Name};
use crate::features::Features;
use crate::insts::Opcode;
use crate::regs::{self, I32};

/// The instruction that gives the bits of a `from` as a `to`.
fn reinterpretation(from: RegClass, to: RegClass) -> Option<Opcode> {
    let ty =
        [Type::I32, Type::I64, Type::F32, Type::F64].into_iter().find(|&ty| regs::class_of(ty) == from)?;
    Opcode::find(Op::Bitcast, 0, ty, to)
}

impl Unit<'_> {
    pub(super) fn new_body(&self) -> Body {
        Body::new(self.is_text(), &[])
    }

    /// Makes `body` the code of the function `entry`.
    pub(super) fn define(&mut self, entry: usize, ty: &FuncType, body: Body) {
        self.entries[entry].kind =
            Kind::Function { ty: Some(self.type_index(ty)), code: Some(self.functions.len()) };
        self.entries[entry].flags -= Flags::UNDEFINED;
        self.functions.push(Code { entry, body, links: Vec::new(), comdat: None });
    }

    /// Adds a function that no other file sees.
    pub(super) fn add_private(&mut self, stem: &str, ty: &FuncType, body: Body) -> usize {
        let mut name = format!(".L{stem}");
        while self.by_name.contains_key(&name) {
            name.push('_');
        }
        let entry = self.add_entry(name, Kind::Data(None), Flags::LOCAL, None);
        self.define(entry, ty, body.finish());
        entry
    }

    /// The function to call for `entry`, from one with `features` that takes it to be of type `ty`.
    pub(super) fn callee(&mut self, entry: usize, ty: &FuncType, features: Features) -> Result<usize> {
        let actual = match self.entries[entry].kind {
            Kind::Function { ty: Some(actual), .. } if self.type_at(actual) == ty => return Ok(entry),
            Kind::Function { ty: Some(actual), .. } => self.type_at(actual).clone(),
            Kind::Function { ty: None, code } => {
                self.entries[entry].kind = Kind::Function { ty: Some(self.type_index(ty)), code };
                return Ok(entry);
            }
            _ => return Err(self.entries[entry].error("is called, but is no function")),
        };
        let has_vectors =
            |ty: &FuncType| ty.params.iter().chain(&ty.results).any(|&class| class == regs::V128);
        let may_lack_simd = !features.contains(Features::SIMD128) || self.entries[entry].is_defined();
        if has_vectors(ty) != has_vectors(&actual) && may_lack_simd {
            return Err(self.entries[entry]
                .error("and a caller disagree about vectors: both need the feature `simd128`, or neither"));
        }
        let key = (entry, self.type_index(ty));
        if !self.adapters.contains_key(&key) {
            let body = self.adapter(entry, ty, &actual);
            let adapter = self.add_private(&format!("{}.as.{}", self.entries[entry].name, key.1), ty, body);
            self.adapters.insert(key, adapter);
        }
        Ok(self.adapters[&key])
    }

    /// The code, of type `wanted`, that calls `callee`. It drops the values that are too many, makes up
    /// those that are missing, and traps if one has another size.
    fn adapter(&self, callee: usize, wanted: &FuncType, actual: &FuncType) -> Body {
        let mut body = self.new_body();
        let fits = |(&from, &to): (&RegClass, &RegClass)| from == to || reinterpretation(from, to).is_some();
        let results_fit = actual.results.iter().zip(&wanted.results).enumerate().all(|(index, pair)| {
            pair.0 == pair.1 || fits(pair) && index + 1 == actual.results.len().min(wanted.results.len())
        });
        if !results_fit || !wanted.params.iter().zip(&actual.params).all(fits) {
            body.op(Opcode::Unreachable);
            return body;
        }
        for (index, &class) in actual.params.iter().enumerate() {
            let Some(&given) = wanted.params.get(index) else {
                body.zero(class);
                continue;
            };
            body.op(Opcode::LocalGet).number(index);
            reinterpretation(given, class).map(|opcode| body.op(opcode));
        }
        body.op(Opcode::Call).gap(Gap::Callee(Name::Entry(callee), actual.clone()));
        (wanted.results.len()..actual.results.len()).for_each(|_| _ = body.op(Opcode::Drop));
        let last = actual.results.iter().zip(&wanted.results).next_back();
        last.and_then(|(&from, &to)| reinterpretation(from, to)).map(|opcode| body.op(opcode));
        wanted.results.iter().skip(actual.results.len()).for_each(|&class| body.zero(class));
        body
    }

    /// Start-up code calls `main` with two arguments, so one that takes none gets another name.
    pub(super) fn adapt_main(&mut self) {
        const RENAMED: &str = "__original_main";
        let (plain, usual) = (FuncType::new(&[], &[I32]), FuncType::new(&[I32, I32], &[I32]));
        let Some(&main) = self.by_name.get("main") else { return };
        let Kind::Function { ty: Some(ty), code: Some(_) } = self.entries[main].kind else { return };
        let is_linked = self.options.file_type != defuse_target::FileType::Module;
        if is_linked && *self.type_at(ty) == plain && self.module.lookup(RENAMED.as_bytes()).is_none() {
            self.entries[main].name = RENAMED.to_owned();
            let body = self.adapter(main, &usual, &plain).finish();
            let entry = self.add_entry(
                "main".to_owned(),
                Kind::Data(None),
                self.entries[main].flags - Flags::EXPORTED,
                None,
            );
            self.define(entry, &usual, body);
        }
    }

    /// Lists the constructors. Destructors have no list: a constructor gives them to `__cxa_atexit`.
    pub(super) fn add_initializers(&mut self) -> Result<()> {
        let (module, plain) = (self.module, FuncType::default());
        for constructor in &module.constructors {
            let entry = self.entry(constructor.function)?;
            let entry = self.callee(entry, &plain, self.engine.features)?;
            self.constructors.push((constructor.priority, entry));
        }
        let mut destructors: BTreeMap<u32, Body> = BTreeMap::new();
        for destructor in module.destructors.iter().rev() {
            let body = destructors.entry(destructor.priority).or_insert_with(|| self.new_body());
            body.op(Opcode::Call).gap(Gap::Callee(Name::Symbol(destructor.function), plain.clone()));
        }
        for (priority, calls) in destructors {
            let calls =
                self.add_private(&format!("call_dtors.{priority}"), &FuncType::new(&[I32], &[]), calls);
            let handle = self.external("__dso_handle", Kind::Data(None), Flags::WEAK | Flags::HIDDEN)?;
            let at_exit =
                self.external("__cxa_atexit", Kind::Function { ty: None, code: None }, Flags::empty())?;
            let mut body = self.new_body();
            body.op(Opcode::I32Const).gap(Gap::Address(Name::Entry(calls), 0));
            body.zero(I32);
            body.op(Opcode::I32Const).gap(Gap::Address(Name::Entry(handle), 0));
            body.op(Opcode::Call).gap(Gap::Callee(Name::Entry(at_exit), FuncType::new(&[I32; 3], &[I32])));
            body.open(Opcode::If);
            body.op(Opcode::Unreachable).close(Opcode::If);
            let register = self.add_private(&format!("register_call_dtors.{priority}"), &plain, body);
            self.constructors.push((priority, register));
        }
        self.constructors.sort_by_key(|constructor| constructor.0);
        Ok(())
    }
}
