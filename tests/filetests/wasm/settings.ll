; RUN: -mtriple=wasm32 -target-abi=experimental-mv -mcpu=mvp
; RUN: -mtriple=wasm32 -target-abi=other
; RUN: -mtriple=wasm32 -mcpu=other
; RUN: -mtriple=wasm32 -mattr=+simd
; RUN: -mtriple=wasm32 -relocation-model=pic
; RUN: -mtriple=armv7a-none-eabi -filetype=module
