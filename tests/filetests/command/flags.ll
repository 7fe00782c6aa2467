; RUN: -mtriple=riscv32
; RUN: --mtriple riscv32-unknown-elf -O0 -filetype=obj -relocation-model pic -float-abi=soft - -o -
; RUN: -mtriple=riscv32 -O1 -O3 -mcpu=turbo -mattr -a,+b --mattr=+c -float-abi=hard --disable-pass sweep
; RUN: -mtriple=riscv32 -O1 -filetype=null -stats -print-after=all
; RUN: -mtriple=riscv32 -stop-after=check
; RUN: -mtriple=riscv32 -O0 -run-pass=sweep
; RUN: -mtriple=riscv32 --list-passes
; RUN: -mtriple=riscv32 --disable-pass=check
; RUN: -mtriple=riscv32 --print-after=swep
; RUN: -mtriple=riscv32 -O0 --stop-after=sweep
define void @usual(i32 %x) {
  %unused = add i32 %x, 1
  ret void
}

define void @as_written(i32 %x) optnone noinline "target-cpu"="generic" "target-features"="+own" {
  %unused = add i32 %x, 1
  ret void
}
