//! The macro with which a target states each of its instructions once.

/// Declares a target's instructions, one row each:
///
/// ```text
/// Name (results...) (inputs...) EFFECTS [cheap | variadic]... => row;
/// ```
///
/// Results and inputs are [`OperandDesc`](defuse_mir::OperandDesc)s, the effects name a constant of
/// type [`Effects`](defuse_mir::Effects), such as those in [`effects`](crate::effects), and `row` is whatever the target's encoder and printer need.
/// The macro defines the opcode enum with `ALL`, `DESCS` (for the [`Machine`](defuse_mir::Machine)),
/// `of` and `row`, and lets an opcode stand for an instruction's [`Head`](defuse_mir::Head).
#[macro_export]
macro_rules! instructions {
    (
        $(#[$meta:meta])* $vis:vis enum $opcode:ident: $row_type:ty;
        $($(#[$doc:meta])* $name:ident ($($def:expr),*) ($($use:expr),*) $effects:ident $($property:ident)* => $row:expr;)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        $vis enum $opcode { $($(#[$doc])* $name,)* }

        impl $opcode {
            /// Every opcode, in the order of the table.
            $vis const ALL: &[$opcode] = &[$($opcode::$name),*];

            /// What shared code knows of each instruction.
            $vis const DESCS: &[$crate::mir::InstDesc] = &[$(
                $crate::mir::InstDesc::new(stringify!($name), &[$($def),*], &[$($use),*], $effects)$(.$property())*
            ),*];

            /// The opcode of `inst`, if it is a target's instruction.
            #[inline]
            $vis fn of(func: &$crate::mir::Function, inst: $crate::mir::Inst) -> Option<$opcode> {
                (func.op(inst) == $crate::mir::Op::Target).then(|| $opcode::ALL[func.code(inst) as usize])
            }

            /// What shared code knows of this instruction.
            #[inline]
            $vis fn desc(self) -> &'static $crate::mir::InstDesc {
                &$opcode::DESCS[self as usize]
            }

            /// The target's own part of this instruction's row.
            #[inline]
            $vis fn row(self) -> &'static $row_type {
                static ROWS: &[$row_type] = &[$($row),*];
                &ROWS[self as usize]
            }
        }

        impl From<$opcode> for $crate::mir::Head {
            #[inline]
            fn from(opcode: $opcode) -> Self {
                Self::new($crate::mir::Op::Target).with_code(opcode as u16)
            }
        }
    };
}
