; RUN: --mtriple=thumbv7a-linux-gnueabihf --run-pass=delicm
; Column sums are interchanged.
; FIRES: delicm.interchanged
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %outer ], [ %k.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %add, %inner ]
  %from = getelementptr [64 x i32], ptr %in, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %j.next = add i32 %j, 1
  %again = icmp slt i32 %j.next, 64
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
; ---
; Row sums are consecutive already, and keep their scalar.
; HOLDS: delicm.interchanged
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %outer ], [ %k.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %add, %inner ]
  %from = getelementptr [64 x i32], ptr %in, i32 %j, i32 %k
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %j.next = add i32 %j, 1
  %again = icmp slt i32 %j.next, 64
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
; ---
; The arrays may overlap.
; HOLDS: delicm.interchanged
define void @f(ptr %out, ptr %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %outer ], [ %k.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %add, %inner ]
  %from = getelementptr [64 x i32], ptr %in, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %j.next = add i32 %j, 1
  %again = icmp slt i32 %j.next, 64
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
; ---
; The element's old content is still read.
; HOLDS: delicm.interchanged
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %outer ], [ %k.next, %inner ]
  %sum = phi i32 [ 0, %outer ], [ %add, %inner ]
  %from = getelementptr [64 x i32], ptr %in, i32 %k, i32 %j
  %v = load i32, ptr %from
  %old = load i32, ptr %to
  %w = mul i32 %v, %old
  %add = add i32 %sum, %w
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %j.next = add i32 %j, 1
  %again = icmp slt i32 %j.next, 64
  br i1 %again, label %outer, label %exit
exit:
  ret void
}
; ---
; The outermost of three loops goes innermost.
; FIRES: delicm.three-deep
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %latch ]
  br label %middle
middle:
  %i = phi i32 [ 0, %outer ], [ %i.next, %done ]
  %to = getelementptr [64 x i32], ptr %out, i32 %i, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %sum = phi i32 [ %i, %middle ], [ %add, %inner ]
  %from = getelementptr [128 x [64 x i32]], ptr %in, i32 %i, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %i.next = add i32 %i, 1
  %again = icmp slt i32 %i.next, 64
  br i1 %again, label %middle, label %latch
latch:
  %j.next = add i32 %j, 1
  %still = icmp slt i32 %j.next, 64
  br i1 %still, label %outer, label %exit
exit:
  ret void
}
; ---
; Its rows run into each other, so two sums would share an element.
; HOLDS: delicm.three-deep
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %latch ]
  br label %middle
middle:
  %i = phi i32 [ 0, %outer ], [ %i.next, %done ]
  %to = getelementptr [64 x i32], ptr %out, i32 %i, i32 %j
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %sum = phi i32 [ %i, %middle ], [ %add, %inner ]
  %from = getelementptr [128 x [64 x i32]], ptr %in, i32 %i, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %done
done:
  store i32 %add, ptr %to
  %i.next = add i32 %i, 1
  %again = icmp slt i32 %i.next, 64
  br i1 %again, label %middle, label %latch
latch:
  %j.next = add i32 %j, 1
  %still = icmp slt i32 %j.next, 65
  br i1 %still, label %outer, label %exit
exit:
  ret void
}
; ---
; Two loops carry the accumulator.
; FIRES: delicm.three-deep
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %middle
middle:
  %p = phi i32 [ 0, %outer ], [ %p.next, %latch ]
  %partial = phi i32 [ 0, %outer ], [ %add, %latch ]
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %sum = phi i32 [ %partial, %middle ], [ %add, %inner ]
  %from = getelementptr [64 x [64 x i32]], ptr %in, i32 %p, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %latch
latch:
  %p.next = add i32 %p, 1
  %again = icmp slt i32 %p.next, 64
  br i1 %again, label %middle, label %done
done:
  store i32 %add, ptr %to
  %j.next = add i32 %j, 1
  %still = icmp slt i32 %j.next, 64
  br i1 %still, label %outer, label %exit
exit:
  ret void
}
; ---
; A partial sum is used afterwards.
; HOLDS: delicm.three-deep
define void @f(ptr noalias %out, ptr noalias %in) {
entry:
  br label %outer
outer:
  %j = phi i32 [ 0, %entry ], [ %j.next, %done ]
  %to = getelementptr i32, ptr %out, i32 %j
  br label %middle
middle:
  %p = phi i32 [ 0, %outer ], [ %p.next, %latch ]
  %partial = phi i32 [ 0, %outer ], [ %add, %latch ]
  br label %inner
inner:
  %k = phi i32 [ 0, %middle ], [ %k.next, %inner ]
  %sum = phi i32 [ %partial, %middle ], [ %add, %inner ]
  %from = getelementptr [64 x [64 x i32]], ptr %in, i32 %p, i32 %k, i32 %j
  %v = load i32, ptr %from
  %add = add i32 %sum, %v
  %k.next = add i32 %k, 1
  %more = icmp slt i32 %k.next, 64
  br i1 %more, label %inner, label %latch
latch:
  %p.next = add i32 %p, 1
  %again = icmp slt i32 %p.next, 64
  br i1 %again, label %middle, label %done
done:
  store i32 %partial, ptr %to
  %j.next = add i32 %j, 1
  %still = icmp slt i32 %j.next, 64
  br i1 %still, label %outer, label %exit
exit:
  ret void
}
