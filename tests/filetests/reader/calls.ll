; RUN: -mtriple=riscv32 --stop-after=read
%big = type { [20 x i32] }
declare signext i8 @narrow(i16 zeroext, i1) nounwind willreturn memory(argmem: read)
declare i32 @printf(ptr, ...)
declare void @by_value(ptr byval(%big) align 8) memory(none)
declare i32 @setjmp(ptr) returns_twice
declare fastcc { float, float } @units([2 x i64], { i32, float }, {}, [2 x { double }] alignstack(16))

define void @calls(ptr noalias sret(%big) %out, ptr %callee) #0 {
  %a = tail call i8 @narrow(i16 7, i1 zeroext true)
  call i32 (ptr, ...) @printf(ptr null, [2 x i32] [i32 1, i32 2], double 1.5) cold
  tail call void @by_value(ptr byval(%big) align 8 %out)
  call cc 68 void %callee(ptr nest %out) #1
  call i32 @setjmp(ptr %out)
  %pair = call fastcc { float, float } @units([2 x i64] zeroinitializer, { i32, float } undef, {} {},
                                             [2 x { double }] poison)
  %second = extractvalue { float, float } %pair, 1
  store float %second, ptr %out
  ret void
}

define { i32, [2 x i8] } @aggregates(ptr %p, i1 %c) optnone noinline "frame-pointer"="all" {
  %a = load { i32, [2 x i8] }, ptr %p, align 4
  %b = insertvalue { i32, [2 x i8] } %a, i8 9, 1, 1
  store { i32, [2 x i8] } %b, ptr %p
  %r = select i1 %c, { i32, [2 x i8] } %b, { i32, [2 x i8] } { i32 1, [2 x i8] c"ab" }
  ret { i32, [2 x i8] } %r
}

define i32 @assembly(i32 %x, ptr %p) {
  call void asm sideeffect "", "~{memory},~{cc}"()
  %two = call { i32, i32 } asm "op $0, $3", "=&r,={r1},0,i,=*m,*m"(i32 %x, i32 4, ptr elementtype(i32) %p,
                                                                  ptr elementtype(i32) %p)
  call void asm "", "=*imr,0"(ptr elementtype(i32) %p, i32 %x)
  %r = extractvalue { i32, i32 } %two, 1
  ret i32 %r
}

attributes #0 = { minsize nounwind uwtable(sync) "target-cpu"="turbo" "target-features"="+a,-b" "use-soft-float"="true" }
attributes #1 = { noreturn allocsize(0) memory(read, inaccessiblemem: none) }
