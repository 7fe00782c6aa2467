; A shifted operand, a scaled address, and floats in VFP registers.

define i32 @add_shifted(i32 %a, i32 %b) nounwind {
  %shifted = lshr i32 %b, 3
  %sum = add i32 %a, %shifted
  ret i32 %sum
}

define i32 @element(ptr %array, i32 %index) nounwind {
  %at = getelementptr inbounds i32, ptr %array, i32 %index
  %value = load i32, ptr %at, align 4
  ret i32 %value
}

define double @scale(double %x, float %factor) nounwind {
  %wide = fpext float %factor to double
  %product = fmul double %x, %wide
  ret double %product
}
