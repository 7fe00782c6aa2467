; Euclid's algorithm by subtraction: compares, selects and a loop.

define i32 @gcd(i32 %x, i32 %y) nounwind {
entry:
  br label %loop
loop:
  %a = phi i32 [ %x, %entry ], [ %smaller, %loop ]
  %b = phi i32 [ %y, %entry ], [ %difference, %loop ]
  %less = icmp ult i32 %a, %b
  %smaller = select i1 %less, i32 %a, i32 %b
  %larger = select i1 %less, i32 %b, i32 %a
  %difference = sub i32 %larger, %smaller
  %finished = icmp eq i32 %smaller, 0
  br i1 %finished, label %done, label %loop
done:
  ret i32 %larger
}
