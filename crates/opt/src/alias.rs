//! Alias analysis: which bytes an instruction may read or write.
//!
//! Two places are told apart by their objects, by constant offsets from one address, by whether a
//! stack slot or a `noalias` argument escapes, by type tags, and by address spaces that the
//! target calls disjoint. Answers hold within one iteration of any
//! loop: a query that crosses the definition of an address starts from [`Place::anywhere_in_object`].

use defuse_mir::entity::EntityRef;
use defuse_mir::{
    CallFlags, Constant, Definition, Effects, Flags, Function, Inst, MemFlags, MemInfo, Module, Op, Ordering,
    ParamRole, Slot, SlotKind, Symbol, TypeTag, Value, ValueDef,
};
use defuse_target::Context;
use smallvec::SmallVec;

/// How many additions are followed from an address to its object. An object with a chain half as
/// long counts as escaped, so giving up is safe.
const MAX_STEPS: usize = 16;

/// The allocation that an address points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Object {
    /// A local variable.
    Slot(Slot),
    /// A global variable.
    Symbol(Symbol),
    /// What a `noalias` or by-value argument points to.
    Exclusive(Value),
    /// What any other argument points to.
    Argument,
    /// Anything that has escaped.
    Unknown,
}

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Slot(Slot),
    Symbol(Symbol),
    Value(Value),
}

/// Some bytes of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub(crate) object: Object,
    pub(crate) start: Option<(Base, i64)>,
    pub(crate) size: Option<u64>,
    pub(crate) tag: TypeTag,
    space: u8,
    /// Whether an access stated `space`. A bare address may be in any.
    knows_space: bool,
    address_bits: u8,
    is_invariant: bool,
}

/// The base and constant offset of `address`, the value at the root of all its additions, and their number.
fn decompose(func: &Function, address: Value) -> ((Base, i64), Value, usize) {
    let (mut root, mut steps) = (func.resolve(address), 0);
    let (mut base, mut offset) = (root, 0i64);
    while let Some(add) = func.defined_by(root, Op::Add)
        && func.flags(add).contains(Flags::BASED)
        && steps < MAX_STEPS
    {
        let is_exact = base == root;
        (root, steps) = (func.arg(add, 0), steps + 1);
        if is_exact && let Some(distance) = func.as_signed(func.arg(add, 1)) {
            (base, offset) = (root, offset.wrapping_add(distance));
        }
    }
    let start = match func.as_constant(base) {
        Some(&Constant::Slot(slot, start)) => (Base::Slot(slot), offset.wrapping_add(start)),
        Some(&Constant::Symbol(symbol, start)) => (Base::Symbol(symbol), offset.wrapping_add(start)),
        _ => (Base::Value(base), offset),
    };
    (start, root, steps)
}

/// The value at the root of the additions that make `address`, which points into the same object.
pub(crate) fn root_of(func: &Function, address: Value) -> Value {
    decompose(func, address).1
}

fn object_at(func: &Function, root: Value) -> Object {
    match func.as_constant(root) {
        Some(&Constant::Slot(slot, _)) if func.frame.slots[slot].kind == SlotKind::Local => {
            Object::Slot(slot)
        }
        Some(&Constant::Symbol(symbol, _)) => Object::Symbol(symbol),
        None if func.def(root) == ValueDef::Param(func.entry()) => {
            let mut params = func.params(func.entry()).iter().zip(&func.signature.params);
            match params.find(|pair| *pair.0 == root) {
                Some((_, param)) if param.no_alias || matches!(param.role, ParamRole::ByValue(_)) => {
                    Object::Exclusive(root)
                }
                _ => Object::Argument,
            }
        }
        _ => Object::Unknown,
    }
}

impl Place {
    /// The `size` bytes at `address`, or if that is `None`, any bytes of its object.
    pub fn new(func: &Function, address: Value, size: Option<u64>) -> Place {
        let (start, root, _) = decompose(func, address);
        Place {
            object: object_at(func, root),
            start: Some(start),
            size,
            tag: TypeTag::ANY,
            space: 0,
            knows_space: false,
            address_bits: func.ty(address).lane_bits().min(64) as u8,
            is_invariant: false,
        }
    }

    /// The bytes that `inst` accesses through its first input, if it describes that access.
    pub fn of(func: &Function, inst: Inst) -> Option<Place> {
        let mem = func.mem_info(inst)?;
        let size = match func.op(inst) {
            Op::Fence | Op::Target => return None,
            Op::MemCopy | Op::MemMove | Op::MemSet => func.as_bits(func.arg(inst, 2)),
            _ => Some(mem.ty.bytes().into()),
        };
        Some(Place::new(func, func.arg(inst, 0), size).described_by(mem))
    }

    fn described_by(self, mem: &MemInfo) -> Place {
        Place {
            tag: mem.tag,
            space: mem.space,
            knows_space: true,
            is_invariant: mem.flags.contains(MemFlags::INVARIANT),
            ..self
        }
    }

    /// The allocation that holds the place.
    pub fn object(&self) -> Object {
        self.object
    }

    /// This place in any iteration: the same object and type, at an unknown address.
    #[must_use]
    pub fn anywhere_in_object(self) -> Place {
        Place { start: None, ..self }
    }

    /// The value that the address counts from, unless that is the same throughout the function.
    pub(crate) fn base_value(&self) -> Option<Value> {
        match self.start? {
            (Base::Value(value), _) => Some(value),
            _ => None,
        }
    }

    /// This place if its base were `address`.
    pub(crate) fn rebased(self, func: &Function, address: Value) -> Place {
        let ((base, offset), root, _) = decompose(func, address);
        let start = self.start.map(|start| (base, offset.wrapping_add(start.1)));
        Place { object: object_at(func, root), start, ..self }
    }

    /// How many bytes after the start of this place `other` starts, if that is known.
    pub fn distance_to(&self, other: &Place) -> Option<i64> {
        let ((base, from), (other_base, to)) = (self.start?, other.start?);
        let unused = 64 - self.address_bits;
        (base == other_base && self.space == other.space).then(|| to.wrapping_sub(from) << unused >> unused)
    }

    /// Whether the two are certainly the same bytes.
    pub fn is_same(&self, other: &Place) -> bool {
        self.size.is_some() && self.size == other.size && self.distance_to(other) == Some(0)
    }

    /// The start and the address space, which name the place together with a type.
    pub(crate) fn key(&self) -> (Option<(Base, i64)>, u8) {
        (self.start, self.space)
    }
}

/// The memory that one instruction may read, or may write.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub(crate) places: SmallVec<[Place; 1]>,
    /// Whether it also has all that other functions and threads can reach.
    pub(crate) is_open: bool,
}

impl Region {
    pub(crate) fn is_empty(&self) -> bool {
        self.places.is_empty() && !self.is_open
    }

    pub(crate) fn read_by(func: &Function, inst: Inst) -> Region {
        let mut region = Region::of(func, inst, Effects::READS);
        if matches!(func.op(inst), Op::MemCopy | Op::MemMove) {
            let source = Place::new(func, func.arg(inst, 1), func.as_bits(func.arg(inst, 2)));
            region.places[0] = source.described_by(func.source_mem_info(inst));
        }
        region
    }

    pub(crate) fn written_by(func: &Function, inst: Inst) -> Region {
        if !matches!(func.op(inst), Op::LifetimeStart | Op::LifetimeEnd) {
            return Region::of(func, inst, Effects::WRITES);
        }
        Region { places: [Place::new(func, func.arg(inst, 0), None)].into(), is_open: false }
    }

    fn of(func: &Function, inst: Inst, kind: Effects) -> Region {
        let (mut region, accesses) = (Region::default(), func.effects(inst).contains(kind));
        if let Some(mem) = func.mem_info(inst).filter(|_| func.op(inst) != Op::Target) {
            region.places.extend(accesses.then(|| Place::of(func, inst)).flatten());
            // An acquire shows this thread what others wrote, and a release lets them read.
            let is_strong = mem.ordering.acquires() || mem.ordering.releases();
            let only_releases = func.op(inst) == Op::Fence && mem.ordering == Ordering::Release;
            region.is_open = is_strong && !(kind == Effects::WRITES && only_releases);
        } else if accesses {
            let call = func.call_info(inst).filter(|call| call.flags.contains(CallFlags::ARG_MEMORY_ONLY));
            region.is_open = call.is_none();
            let args = func.args(inst).skip(1).filter(|&arg| call.is_some() && !func.ty(arg).is_float());
            region.places.extend(args.map(|arg| Place::new(func, arg, None)));
        }
        region
    }
}

/// What is known of the objects of one function. It stays true while no address gets a new kind of use.
#[derive(Debug)]
pub struct Aliases<'m> {
    module: &'m Module,
    escaped_slots: Vec<bool>,
    escaped_arguments: SmallVec<[Value; 4]>,
    /// After a second return, a call has in effect read and written the frame.
    returns_twice: bool,
    trusts_tags: bool,
    disjoint_spaces: &'static [(u8, u8)],
}

impl<'m> Aliases<'m> {
    /// Finds the objects of the generic or legal `func` whose addresses escape. Any two address
    /// spaces may overlap.
    pub fn new(func: &Function, module: &'m Module) -> Aliases<'m> {
        let mut this = Aliases {
            module,
            escaped_slots: vec![false; func.frame.slots.len()],
            escaped_arguments: SmallVec::new(),
            returns_twice: func.frame.calls_returns_twice,
            trusts_tags: !func.frame.shares_slots,
            disjoint_spaces: &[],
        };
        let is_exclusive = |&param| object_at(func, param) != Object::Argument;
        if func.frame.slots.is_empty() && !func.params(func.entry()).iter().any(is_exclusive) {
            return this;
        }
        for block in func.blocks() {
            func.insts(block).for_each(|inst| this.note(func, inst));
            for &arg in func.successors(block).flat_map(|edge| func.edge_args(edge)) {
                this.escape(func, arg);
            }
        }
        this
    }

    /// Like [`Aliases::new`], with what the target knows of its address spaces.
    pub fn for_target(func: &Function, cx: &Context<'m>) -> Aliases<'m> {
        Aliases { disjoint_spaces: cx.subtarget.disjoint_address_spaces(), ..Aliases::new(func, cx.module) }
    }

    /// Takes note of the addresses that `inst` lets escape.
    pub(crate) fn note(&mut self, func: &Function, inst: Inst) {
        let addresses = match func.op(inst) {
            Op::MemCopy | Op::MemMove => 2,
            Op::LifetimeStart | Op::LifetimeEnd | Op::Prefetch => 1,
            Op::Add if func.flags(inst).contains(Flags::BASED) => {
                usize::from(decompose(func, func.arg(inst, 0)).2 < MAX_STEPS / 2)
            }
            op => usize::from(op.has_mem_info()),
        };
        func.args(inst).skip(addresses).for_each(|arg| self.escape(func, arg));
    }

    fn escape(&mut self, func: &Function, value: Value) {
        if let Some(Constant::Vector(lanes)) = func.as_constant(value) {
            return lanes.iter().for_each(|&lane| self.escape(func, lane));
        }
        match object_at(func, decompose(func, value).1) {
            // A slot that is newer than the table counts as escaped anyway.
            Object::Slot(slot) if slot.index() < self.escaped_slots.len() => {
                self.escaped_slots[slot.index()] = true
            }
            Object::Exclusive(param) if !self.escaped_arguments.contains(&param) => {
                self.escaped_arguments.push(param)
            }
            _ => {}
        }
    }

    /// Whether only addresses that are visibly derived from `object` reach it during this call.
    pub fn is_private(&self, object: Object) -> bool {
        match object {
            _ if self.returns_twice => false,
            Object::Slot(slot) => self.escaped_slots.get(slot.index()) == Some(&false),
            Object::Exclusive(param) => !self.escaped_arguments.contains(&param),
            _ => false,
        }
    }

    /// Whether nothing ever changes `place`.
    pub fn is_constant(&self, place: &Place) -> bool {
        place.is_invariant
            || matches!(place.object, Object::Symbol(symbol) if self.module.symbol(symbol).is_constant)
    }

    /// Whether the two may share a byte.
    pub fn may_alias(&self, a: &Place, b: &Place) -> bool {
        if let (Some(distance), Some(a_size), Some(b_size)) = (a.distance_to(b), a.size, b.size) {
            return distance.unsigned_abs() < if distance >= 0 { a_size } else { b_size };
        }
        let are_apart =
            |first: &Place, second: &Place| self.disjoint_spaces.contains(&(first.space, second.space));
        if a.knows_space && b.knows_space && (are_apart(a, b) || are_apart(b, a)) {
            return false;
        }
        // The linker may give an alias, or a symbol that it can replace, the address of another.
        let is_own = |symbol| {
            let data = self.module.symbol(symbol);
            matches!(data.definition, Definition::Data(_)) && !data.linkage.is_replaceable()
        };
        let is_local = |symbol| self.module.symbol(symbol).linkage.is_local();
        let is_undefined = |symbol| !self.module.symbol(symbol).is_defined();
        let may_share = match (a.object, b.object) {
            (first, second) if first == second => true,
            (Object::Unknown, other) | (other, Object::Unknown) => !self.is_private(other),
            (Object::Symbol(x), Object::Symbol(y)) => ![(x, y), (y, x)]
                .into_iter()
                .any(|(x, y)| is_own(x) && (is_own(y) || is_local(x) && is_undefined(y))),
            (Object::Symbol(_), Object::Argument) | (Object::Argument, Object::Symbol(_)) => true,
            _ => false,
        };
        may_share && (!self.trusts_tags || self.module.tags_overlap(a.tag, b.tag))
    }

    pub(crate) fn touches(&self, region: &Region, place: &Place) -> bool {
        region.is_open && !self.is_private(place.object)
            || region.places.iter().any(|own| self.may_alias(own, place))
    }

    /// Whether `inst` may change `place`, or let another thread's change be seen.
    pub fn may_write(&self, func: &Function, inst: Inst, place: &Place) -> bool {
        !self.is_constant(place) && self.touches(&Region::written_by(func, inst), place)
    }

    /// Whether `inst` may read `place`, or let another thread do so.
    pub fn may_read(&self, func: &Function, inst: Inst, place: &Place) -> bool {
        self.touches(&Region::read_by(func, inst), place)
    }
}

/// The description of `inst`, if it is a load or a store, as `op` says, of the whole of its value, and
/// is neither volatile nor atomic.
pub(crate) fn plain(func: &Function, inst: Inst, op: Op) -> Option<MemInfo> {
    let mem = (func.op(inst) == op).then(|| func.mem_info(inst))??;
    let value = if op == Op::Store { func.arg(inst, 1) } else { func.result(inst) };
    (mem.is_simple() && mem.ty == func.ty(value)).then_some(*mem)
}
