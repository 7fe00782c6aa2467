; RUN: -mtriple=armv7a-linux-gnueabihf --stop-after=read
@_ZTIi = external constant ptr
declare i32 @__gxx_personality_v0(...)
declare i32 @may_throw(i32)
declare void @release(i32) nounwind

; Both calls share one entry of the table, and the call that resumes has one without a landing pad.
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
; ---
declare i32 @personality(...)
declare void @quiet() nounwind
define void @cannot_throw() personality ptr @personality {
  invoke void @quiet() to label %done unwind label %pad
done:
  ret void
pad:
  landingpad {ptr, i32} catch ptr null
  unreachable
}
; ---
declare i32 @f(...)
define i32 @result_after_throw() personality ptr @f {
  %x = invoke i32 @f() to label %done unwind label %pad
pad:
  landingpad {ptr, i32} cleanup
  br label %done
done:
  ret i32 %x
}
; ---
declare i32 @f(...)
define i32 @result_in_phi() personality ptr @f {
  %x = invoke i32 @f() to label %done unwind label %pad
pad:
  %y = phi i32 [%x, %0]
  landingpad {ptr, i32} cleanup
  ret i32 %y
done:
  ret i32 %x
}
; ---
declare void @f(...)
define void @no_pad() personality ptr @f {
  invoke void @f() to label %done unwind label %done
done:
  ret void
}
; ---
declare void @f(...)
define void @jump_to_pad() personality ptr @f {
  br label %pad
pad:
  landingpad {ptr, i32} cleanup
  ret void
}
; ---
define void @no_personality({ptr, i32} %caught) {
  resume {ptr, i32} %caught
}
