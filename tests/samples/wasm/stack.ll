; The load sinks to its use, the product is teed, and the switch becomes one br_table.
define i32 @classify(ptr %p, i32 %a, i32 %b) {
  %loaded = load i32, ptr %p
  %product = mul i32 %a, %b
  %mixed = xor i32 %product, %loaded
  switch i32 %mixed, label %other [ i32 0, label %zero
                                    i32 1, label %one
                                    i32 3, label %one ]
zero:
  ret i32 %product
one:
  ret i32 %a
other:
  ret i32 -1
}
