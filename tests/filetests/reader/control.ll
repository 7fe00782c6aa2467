; RUN: -mtriple=riscv32 --stop-after=read
@targets = constant [2 x ptr] [ptr blockaddress(@computed, %one), ptr blockaddress(@computed, %lost)]

define i32 @blocks(i32 %0) {
  br label %"a b"
uses_later:
  %sum = add i32 %defined, 1
  br i1 true, label %5, label %5, !prof !0
"a b":
  %defined = mul i32 %0, 3
  br label %uses_later
dead:
  %itself = add i32 %itself, 1
  br label %5
5:
  %6 = phi i32 [ %sum, %uses_later ], [ %itself, %dead ], [ %sum, %uses_later ]
  %7 = phi i64 [ ptrtoint (ptr @targets to i64), %uses_later ], [ 0, %dead ], [ ptrtoint (ptr @targets to i64), %uses_later ]
  ret i32 %6
}

define i8 @switches(i8 %x, i128 %wide) {
entry:
  switch i8 %x, label %done [ i8 1, label %more  i8 -1, label %more  i8 2, label %done ], !prof !1
more:
  switch i128 %wide, label %done [ i128 18446744073709551616, label %other  i128 -1, label %other ]
other:
  unreachable
done:
  %r = phi i8 [ 0, %entry ], [ 0, %entry ], [ 1, %more ]
  ret i8 %r
}

define ptr @computed(ptr %to) {
  indirectbr ptr %to, [label %one, label %two, label %one]
one:
  ret ptr blockaddress(@computed, %two)
two:
  ret ptr blockaddress(@computed, %one)
lost:
  unreachable
}

!0 = !{!"branch_weights", !"expected", i32 -2147483648, i32 715827883}
!1 = !{!"branch_weights", i32 1, i32 3, i32 3, i32 1}
