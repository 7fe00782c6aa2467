//! The `llvm.amdgcn.*` intrinsics, by name.

use defuse_mir::{
    Builder, CallFlags, CallInfo, Constant, Function, Head, Inst, Module, Op, Signature, Type, Value,
};
use smallvec::SmallVec;

use crate::abi::Input;
use crate::insts::Opcode::{self, *};

const PREFIX: &str = "llvm.amdgcn.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    Input(Input),
    /// One vector instruction, whose sources are the arguments. If its rows for `f16`, `f32` and `f64`
    /// follow each other, this is the first.
    Direct(Opcode),
    ByFloat(Opcode),
    DivScale,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Ballot,
    /// `update.dpp`, or `mov.dpp`, which has no old value.
    Dpp,
    /// A permutation through the local data share.
    Permute(Opcode),
    Mfma(Opcode),
    /// A scalar instruction whose immediate, if it has one, is the first argument.
    Control(Opcode),
    /// Only the compiler must keep the order.
    CompilerBarrier,
    /// Whether a flat address is in this address space.
    IsIn(u8),
    WaveSize,
}

impl Intrinsic {
    pub(crate) fn of(func: &Function, module: &Module, inst: Inst) -> Option<Intrinsic> {
        let (callee, _) = (func.op(inst) == Op::Intrinsic).then(|| func.as_symbol(func.arg(inst, 0)))??;
        let name = str::from_utf8(&module.symbol(callee).name).ok()?.strip_prefix(PREFIX)?;
        // The type of an overloaded argument may follow the name.
        Intrinsic::named(name).or_else(|| Intrinsic::named(name.rsplit_once('.')?.0))
    }

    fn named(name: &str) -> Option<Intrinsic> {
        use Intrinsic::{Ballot, ByFloat, Control, Direct, Mfma, Permute};
        let axis = || name.bytes().last().map_or(0, |letter| letter - b'x');
        Some(match name {
            "workitem.id.x" | "workitem.id.y" | "workitem.id.z" => Intrinsic::Input(Input::Item(axis())),
            "workgroup.id.x" | "workgroup.id.y" | "workgroup.id.z" => Intrinsic::Input(Input::Group(axis())),
            "implicitarg.ptr" => Intrinsic::Input(Input::Hidden),
            "kernarg.segment.ptr" => Intrinsic::Input(Input::Arguments),
            "dispatch.ptr" => Intrinsic::Input(Input::Dispatch),
            "rcp" => ByFloat(VRcpF16),
            "rsq" => ByFloat(VRsqF16),
            "sqrt" => ByFloat(VSqrtF16),
            "fract" => ByFloat(VFractF16),
            "frexp.mant" => ByFloat(VFrexpMantF16),
            "div.fixup" => ByFloat(VDivFixupF16),
            "class" => ByFloat(VCmpClassF16),
            "frexp.exp.i32.f32" => Direct(VFrexpExpI32F32),
            "frexp.exp.i32.f64" => Direct(VFrexpExpI32F64),
            "exp2.f32" => Direct(VExpF32),
            "log.f32" => Direct(VLogF32),
            "sin.f32" => Direct(VSinF32),
            "cos.f32" => Direct(VCosF32),
            "fmed3.f32" => Direct(VMed3F32),
            "trig.preop.f64" => Direct(VTrigPreopF64),
            "div.fmas.f32" => Direct(VDivFmasF32),
            "div.fmas.f64" => Direct(VDivFmasF64),
            "div.scale" => Intrinsic::DivScale,
            "mul.u24.i32" => Direct(VMulU32U24),
            "mul.i24.i32" => Direct(VMulI32I24),
            "ubfe.i32" => Direct(VBfeU32),
            "sbfe.i32" => Direct(VBfeI32),
            "perm" => Direct(VPermB32),
            "alignbyte" => Direct(VAlignbyteB32),
            "mbcnt.lo" => Direct(VMbcntLoU32B32),
            "mbcnt.hi" => Direct(VMbcntHiU32B32),
            "readfirstlane" => Intrinsic::ReadFirstLane,
            "readlane" => Intrinsic::ReadLane,
            "writelane" => Intrinsic::WriteLane,
            "ballot" => Ballot,
            "update.dpp" | "mov.dpp" => Intrinsic::Dpp,
            "ds.swizzle" => Permute(DsSwizzleB32),
            "ds.permute" => Permute(DsPermuteB32),
            "ds.bpermute" => Permute(DsBpermuteB32),
            "mfma.f32.4x4x1f32" => Mfma(VMfmaF324x4x116bF32),
            "mfma.f32.16x16x4f32" => Mfma(VMfmaF3216x16x4F32),
            "mfma.f32.32x32x2f32" => Mfma(VMfmaF3232x32x2F32),
            "mfma.f32.16x16x1f32" => Mfma(VMfmaF3216x16x14bF32),
            "mfma.f32.4x4x4f16" => Mfma(VMfmaF324x4x416bF16),
            "mfma.f32.16x16x16f16" => Mfma(VMfmaF3216x16x16F16),
            "mfma.f32.32x32x8f16" => Mfma(VMfmaF3232x32x8F16),
            "mfma.f32.16x16x16bf16.1k" => Mfma(VMfmaF3216x16x16Bf16),
            "mfma.f32.32x32x8bf16.1k" => Mfma(VMfmaF3232x32x8Bf16),
            "mfma.i32.16x16x32.i8" => Mfma(VMfmaI3216x16x32I8),
            "mfma.i32.32x32x16.i8" => Mfma(VMfmaI3232x32x16I8),
            "mfma.f64.16x16x4f64" => Mfma(VMfmaF6416x16x4F64),
            "s.barrier" => Control(SBarrier),
            "s.waitcnt" => Control(SWaitcnt),
            "s.nop" => Control(SNop),
            "s.sleep" => Control(SSleep),
            "s.sendmsg" => Control(SSendmsg),
            "s.sendmsghalt" => Control(SSendmsghalt),
            "wave.barrier" | "sched.barrier" => Intrinsic::CompilerBarrier,
            "is.shared" => Intrinsic::IsIn(crate::abi::LOCAL),
            "is.private" => Intrinsic::IsIn(crate::abi::PRIVATE),
            "wavefrontsize" => Intrinsic::WaveSize,
            _ => return None,
        })
    }
}

/// Adds a call of the intrinsic `name`, which only computes values of the types `results`.
pub(crate) fn emit(
    at: &mut Builder<'_>,
    module: &Module,
    name: &str,
    results: &[Type],
    args: &[Value],
) -> Inst {
    let callee = at.func.constant(Type::I64, Constant::Symbol(module.import(&[PREFIX, name].concat()), 0));
    let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| at.func.ty(arg)).collect();
    let flags = CallFlags::NO_READ | CallFlags::NO_WRITE | CallFlags::NO_UNWIND | CallFlags::WILL_RETURN;
    let call = at.call(callee, args, CallInfo::new(Signature::new(&params, results), flags));
    at.func.set_head(call, Head::new(Op::Intrinsic).with_aux(at.func.head(call).aux));
    call
}
