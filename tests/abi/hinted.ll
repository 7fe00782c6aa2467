; Accesses through the global offset table that the linker may merge with their address load.
@shared = global i32 11

define i32 @read() noinline {
  %value = load i32, ptr @shared
  ret i32 %value
}

; Merged, this store must still come after the load.
define i32 @exchange(ptr %place, i32 %new) noinline {
  %old = load i32, ptr %place
  store i32 %new, ptr @shared
  ret i32 %old
}

define i32 @main() {
  %old = call i32 @exchange(ptr @shared, i32 22)
  %new = call i32 @read()
  %sum = add i32 %old, %new
  %wrong = icmp ne i32 %sum, 33
  %status = zext i1 %wrong to i32
  ret i32 %status
}
