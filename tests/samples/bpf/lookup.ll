; Counts a call in a map: a helper, a null check and an atomic.
@counts = global [4 x ptr] zeroinitializer, section ".maps"

define i32 @count(ptr %context) section "tc" {
  %key = alloca i32
  %protocol = getelementptr i8, ptr %context, i64 16
  %value = load i32, ptr %protocol
  store i32 %value, ptr %key
  %cell = call ptr inttoptr (i64 1 to ptr)(ptr @counts, ptr %key)
  %is_missing = icmp eq ptr %cell, null
  br i1 %is_missing, label %done, label %add
add:
  %old = atomicrmw add ptr %cell, i64 1 monotonic
  br label %done
done:
  ret i32 0
}
