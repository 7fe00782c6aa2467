; RUN: -mtriple=riscv64-unknown-linux-musl
define void @by_value(ptr byval([4 x i64]) %copy) {
  ret void
}
; ---
define double @hard_float(double %a) "target-features"="+d" {
  ret double %a
}
