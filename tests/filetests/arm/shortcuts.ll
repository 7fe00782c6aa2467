; The combiner would see this first.
; RUN: -mtriple=thumbv7a-none-eabihf --disable-pass=combine,combine-legal
; FIRES: peephole.branches-shortcut
define void @branch_on_choice(i32 %a, i32 %b, ptr %p) {
  %t = icmp ult i32 %a, %b
  %k = select i1 %t, i32 3, i32 5
  store i32 %k, ptr %p
  %u = icmp eq i32 %k, 3
  br i1 %u, label %yes, label %no
yes:
  call void @g()
  br label %no
no:
  ret void
}
declare void @g()
; ---
; HOLDS: peephole.branches-shortcut
define void @choice_of_unknown(i32 %a, i32 %b, ptr %p) {
  %t = icmp ult i32 %a, %b
  %k = select i1 %t, i32 3, i32 %b
  store i32 %k, ptr %p
  %u = icmp eq i32 %k, 3
  br i1 %u, label %yes, label %no
yes:
  call void @g()
  br label %no
no:
  ret void
}
declare void @g()
