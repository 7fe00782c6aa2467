; What only BPF has so far is refused by name on other targets.
; RUN: -mtriple=hexagon-unknown-linux-musl -O2 -filetype=asm -o -
; RUN: -mtriple=wasm32 -O2 -filetype=asm -o -
define ptr @cast(ptr addrspace(1) %p) {
  %plain = addrspacecast ptr addrspace(1) %p to ptr
  ret ptr %plain
}
; ---
define void @naked() naked {
  unreachable
}
; ---
define i32 @jumps() {
  callbr void asm "", "!i"() to label %next [label %other]
next:
  ret i32 0
other:
  ret i32 1
}
