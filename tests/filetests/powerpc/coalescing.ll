; RUN: -mtriple=powerpc64le-linux-gnu -mcpu=pwr8
; FIRES: ppc-branch-coalescing.merged
define double @same(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %y = select i1 %t, double %c, double %a
  %r = fdiv double %x, %y
  ret double %r
}
; ---
; HOLDS: ppc-branch-coalescing.merged
define double @different(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %u = icmp eq i32 %j, 0
  %y = select i1 %u, double %c, double %a
  %r = fdiv double %x, %y
  ret double %r
}
; ---
; The product reads the first join and feeds the second.
; HOLDS: ppc-branch-coalescing.merged
define double @both_ways(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %u = xor i1 %t, true
  %z = zext i1 %u to i32
  store volatile i32 %z, ptr null
  %m = fmul double %x, %x
  %y = select i1 %t, double %m, double %a
  %r = fdiv double %x, %y
  ret double %r
}
; ---
; FIRES: ppc-branch-coalescing.moved-up
define double @up(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %m = fmul double %c, %c
  %y = select i1 %t, double %m, double %a
  %r = fdiv double %x, %y
  ret double %r
}
; ---
; FIRES: ppc-branch-coalescing.moved-down
define double @down(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %m = fmul double %x, %x
  %y = select i1 %t, double %c, double %a
  %r = fdiv double %m, %y
  ret double %r
}
; ---
; FIRES: ppc-branch-coalescing.merged
define double @dependent(i32 %k, i32 %j, double %a, double %b, double %c) nounwind {
  %t = icmp eq i32 %k, 0
  %x = select i1 %t, double %a, double %b
  %y = select i1 %t, double %c, double %x
  %r = fdiv double %x, %y
  ret double %r
}
; ---
; FIRES: ppc-branch-coalescing.merged
define <2 x i64> @three(i1 %t, <2 x i64> %a, <2 x i64> %b, <2 x i64> %c) nounwind {
  %x = select i1 %t, <2 x i64> %a, <2 x i64> %b
  %y = select i1 %t, <2 x i64> %b, <2 x i64> %c
  %z = select i1 %t, <2 x i64> %c, <2 x i64> %a
  %s = add <2 x i64> %x, %y
  %r = sub <2 x i64> %s, %z
  ret <2 x i64> %r
}
