; RUN: -mtriple=wasm32
; FIRES: make-reducible.headers
; FIRES: select.range-checks-folded
declare void @take(i32)

define void @swapping_loop(i32 %x, i32 %y) {
entry:
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %b, %loop ]
  %b = phi i32 [ %y, %entry ], [ %a, %loop ]
  call void @take(i32 %a)
  %more = icmp ult i32 %a, %b
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @table_checks_its_own_range(i32 %x) {
  switch i32 %x, label %done [ i32 5, label %a
                               i32 6, label %b
                               i32 8, label %a ]
a:
  call void @take(i32 1)
  br label %b
b:
  call void @take(i32 2)
  br label %done
done:
  ret void
}

define void @cycle_with_two_entries(i1 zeroext %c) {
  br i1 %c, label %a, label %b
a:
  call void @take(i32 1)
  br label %b
b:
  call void @take(i32 2)
  br label %a
}

define i32 @labels_are_numbers(i1 zeroext %c) {
  %to = select i1 %c, ptr blockaddress(@labels_are_numbers, %a), ptr blockaddress(@labels_are_numbers, %b)
  indirectbr ptr %to, [label %a, label %b]
a:
  ret i32 1
b:
  ret i32 2
}
