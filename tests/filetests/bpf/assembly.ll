; RUN: -mtriple=bpfel -O2 -filetype=asm -o -
; BRIEF
@map = global i64 0

define i64 @operands(i64 %a, i32 %b, i32 %c) {
  %r = call i64 asm "$0 += $1; w1 = $2; r2 = $3 ll; $0 $|= ${4:n} * (1 << 2)", "=&r,r,w,i,i,0,~{r1},~{w2}"(i32 %b, i32 %c, ptr @map, i32 -3, i64 %a)
  ret i64 %r
}

define void @naked() naked {
  call void asm sideeffect "again${:uid}: /* ; */ r0 = 0; .rept 2; r0 += 1; .endr // ;\0A 1: if r0 s< -1 goto 1f; goto 1b; 1: may_goto again${:uid}; .ifc r0, r1; bad; .else; exit; .endif", ""()
  unreachable
}

define i64 @jumps(i64 %a) {
  callbr void asm sideeffect "if $0 > 1 goto ${1:l}; if $0 & 1 goto ${2:l}", "r,!i,!i"(i64 %a) to label %none [label %done, label %odd]
none:
  br label %done
odd:
  br label %done
done:
  %result = phi i64 [ 1, %none ], [ 2, %0 ], [ 3, %odd ]
  ret i64 %result
}

define i64 @classic_load(ptr %packet) {
  %half = call i64 @llvm.bpf.load.half(ptr %packet, i64 12)
  ret i64 %half
}
; ---
define void @data_with_a_distance() {
  callbr void asm sideeffect "1: .byte 0xe5, 0; .long ((${0:l} - 1b - 8) / 8) & 0xffff; .short 0", "!i"() to label %call [label %done]
call:
  call void inttoptr (i64 7 to ptr)()
  br label %done
done:
  ret void
}
