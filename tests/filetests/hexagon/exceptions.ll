; RUN: -mtriple=hexagon-unknown-linux-musl
@_ZTIi = external constant ptr
declare i32 @__gxx_personality_v0(...)
declare i32 @may_throw(i32)
declare void @release(i32) nounwind

define i32 @twice(i32 %x) personality ptr @__gxx_personality_v0 {
  %a = invoke i32 @may_throw(i32 %x) to label %next unwind label %pad
next:
  %b = invoke i32 @may_throw(i32 %a) to label %done unwind label %pad
done:
  %result = phi i32 [%b, %next], [-1, %pad]
  ret i32 %result
pad:
  %caught = landingpad {ptr, i32} cleanup catch ptr @_ZTIi filter [1 x ptr] [ptr @_ZTIi]
  call void @release(i32 %x)
  %selector = extractvalue {ptr, i32} %caught, 1
  %wanted = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %matches = icmp eq i32 %selector, %wanted
  br i1 %matches, label %done, label %onward
onward:
  resume {ptr, i32} %caught
}
