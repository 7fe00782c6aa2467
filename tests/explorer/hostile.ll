; Names that would be markup, a value, a block or a register if a page took them for more than text.
@"<img src=x onerror=alert(1)>" = external global i32
@"\22 v1 block1 $r0 &amp; <b>" = external global i32
@v1 = external global i32

define i32 @"</title></style><script>document.title='pwned'</script>"(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %a = load volatile i32, ptr @"<img src=x onerror=alert(1)>"
  store volatile i32 %a, ptr @"\22 v1 block1 $r0 &amp; <b>"
  store volatile i32 %i, ptr @v1
  %next = add i32 %i, %a
  %again = icmp ult i32 %next, %n
  br i1 %again, label %loop, label %done
done:
  ret i32 %next
}
