//! The operations that only compute, on whole values.

use defuse_mir::{Error, Head, Op, Result, Type};
use num_bigint::BigUint;

use crate::datum::{Datum, Lane, Packed};
use crate::{float, integer};

/// The results, of the given `types`, of `head` on `args`.
pub(crate) fn evaluate(head: Head, args: &[Datum], types: &[Type], big_endian: bool) -> Result<Vec<Datum>> {
    let ty = types[0];
    let position = |index: &Lane| index.as_ref().and_then(|index| usize::try_from(index).ok());
    let as_lane = |datum: &Datum| datum.resized(ty.lane()).lanes.remove(0);
    let lanes = match (head.op, args) {
        (Op::Copy, [a]) => a.lanes.clone(),
        (Op::ICmpMask | Op::FCmpMask, _) => {
            let compare =
                Head::new(if head.op == Op::ICmpMask { Op::ICmp } else { Op::FCmp }).with_code(head.code);
            let truths = evaluate(compare, args, &[ty.with_lane(Type::I1)], big_endian)?;
            return evaluate(Op::SExt.into(), &truths, types, big_endian);
        }
        (Op::Freeze, [a]) => a.clone().frozen().lanes,
        (Op::Bitcast | Op::Join | Op::Split, _) => {
            let mut whole = Packed::default();
            args.iter().for_each(|part| whole.append(part.packed(big_endian)));
            return Ok(types.iter().map(|&ty| whole.take(ty, big_endian)).collect());
        }
        (Op::Select, [condition, a, b]) => {
            let choices = condition.lanes.iter().cycle().zip(a.lanes.iter().zip(&b.lanes));
            choices
                .map(|(condition, (a, b))| if condition.as_ref()?.bit(0) { a } else { b }.clone())
                .collect()
        }
        (Op::BuildVector, _) => args.iter().map(as_lane).collect(),
        (Op::ExtractLane, [vector, index]) => {
            vec![position(&index.lanes[0]).and_then(|index| vector.lanes.get(index)?.clone())]
        }
        (Op::InsertLane, [vector, lane, index]) => {
            let mut lanes = vector.lanes.clone();
            match position(&index.lanes[0]).filter(|&index| index < lanes.len()) {
                Some(index) => lanes[index] = as_lane(lane),
                None => lanes.fill(None),
            }
            lanes
        }
        (Op::Shuffle, [a, b, mask]) => {
            let pick = |index| a.lanes.iter().chain(&b.lanes).nth(position(index)?)?.clone();
            mask.lanes.iter().map(pick).collect()
        }
        (Op::Reduce, _) => {
            let step = Head::new(Op::from_code(head.code)).with_flags(head.flags);
            let mut terms = args.iter().flat_map(|arg| arg.lanes.iter().cloned());
            let first = terms.next().flatten();
            vec![
                terms.try_fold(first, |so_far, term| {
                    Ok(on_lanes(step, ty, ty, vec![so_far, term])?.remove(0))
                })?,
            ]
        }
        _ => {
            let mut results: Vec<Datum> = types.iter().map(|&ty| Datum { ty, lanes: Vec::new() }).collect();
            for index in 0..ty.lanes() as usize {
                let inputs = args.iter().map(|arg| arg.lanes[index % arg.lanes.len()].clone()).collect();
                for (result, lane) in
                    results.iter_mut().zip(on_lanes(head, args[0].ty.lane(), ty.lane(), inputs)?)
                {
                    result.lanes.push(lane);
                }
            }
            return Ok(results);
        }
    };
    Ok(vec![Datum { ty, lanes }])
}

fn on_lanes(head: Head, from: Type, to: Type, args: Vec<Lane>) -> Result<Vec<Lane>> {
    let divides = matches!(head.op, Op::UDiv | Op::SDiv | Op::URem | Op::SRem);
    if divides && args[1].as_ref().is_none_or(|divisor| *divisor == BigUint::ZERO) {
        return Err(Error::new("the division is by zero or by poison"));
    }
    let Some(args) = args.into_iter().collect::<Option<Vec<BigUint>>>() else { return Ok(vec![None, None]) };
    if from.is_float() || to.is_float() {
        Ok(vec![float::evaluate(head, from, to, &args)?])
    } else {
        integer::evaluate(head, from.bits(), to.bits(), &args)
    }
}
