; RUN: -mtriple=armv7a-linux-gnueabihf --optimize --stop-after=dead-symbols
@_ZTIi = external constant ptr
declare i32 @personality(...)
declare void @may_throw(i32)

define internal void @cleans_up() personality ptr @personality {
  call void @may_throw(i32 1)
  invoke void @may_throw(i32 2) to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad {ptr, i32} cleanup
  call void @may_throw(i32 3) nounwind
  resume {ptr, i32} %caught
}

define i32 @quiet(i32 %x) noinline {
  ret i32 %x
}

; The copy's calls get the caller's clauses, its `resume` becomes a jump, and `@quiet` needs no landing pad.
define i32 @catches(i32 %x) personality ptr @personality {
  invoke void @cleans_up() to label %next unwind label %pad
next:
  %y = invoke i32 @quiet(i32 %x) to label %done unwind label %pad
done:
  ret i32 %y
pad:
  %caught = landingpad {ptr, i32} catch ptr @_ZTIi
  %selector = extractvalue {ptr, i32} %caught, 1
  ret i32 %selector
}
