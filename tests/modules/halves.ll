; Every half survives a round trip, and a number between two rounds to the even one.
define void @_start() {
entry:
  br label %loop
loop:
  %bits = phi i16 [ 0, %entry ], [ %above, %loop ]
  %fine = phi i1 [ true, %entry ], [ %all, %loop ]
  %above = add i16 %bits, 1
  %low = bitcast i16 %bits to half
  %high = bitcast i16 %above to half
  %a = fpext half %low to float
  %b = fpext half %high to float
  %negative = fneg float %a
  %back = fptrunc float %negative to half
  %back.bits = bitcast half %back to i16
  %signed = or i16 %bits, -32768
  %same = icmp eq i16 %back.bits, %signed
  %sum = fadd float %a, %b
  %middle = fmul float %sum, 0.5
  %rounded = fptrunc float %middle to half
  %rounded.bits = bitcast half %rounded to i16
  %even = and i16 %above, -2
  %ties = icmp eq i16 %rounded.bits, %even
  %rises = fcmp olt float %a, %b
  %both = and i1 %same, %ties
  %three = and i1 %both, %rises
  %all = and i1 %fine, %three
  %more = icmp ult i16 %above, 31744
  br i1 %more, label %loop, label %done
done:
  %largest = fcmp oeq float %a, 65504.0
  %passes = and i1 %all, %largest
  br i1 %passes, label %pass, label %fail
pass:
  ret void
fail:
  call void @llvm.trap()
  unreachable
}
