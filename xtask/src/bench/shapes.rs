//! LLVM IR of the shapes on which code generators go superlinear.
//!
//! A module names no triple, calls no external function and defines `i32 @run(i32)`. Its text grows
//! linearly with its size, and depends on nothing else.

use std::fmt::Write;

pub(super) struct Shape {
    pub(super) name: &'static str,
    pub(super) usual: u32,
    build: fn(&mut String, u32),
}

pub(super) static SHAPES: &[Shape] = &[
    Shape { name: "huge-block", usual: 2200, build: huge_block },
    Shape { name: "diamonds", usual: 900, build: diamonds },
    Shape { name: "huge-switch", usual: 1800, build: huge_switch },
    Shape { name: "phi-web", usual: 700, build: phi_web },
    Shape { name: "loop-nest", usual: 200, build: loop_nest },
    Shape { name: "live-across-calls", usual: 3500, build: live_across_calls },
    Shape { name: "many-allocas", usual: 3000, build: many_allocas },
    Shape { name: "store-chain", usual: 1500, build: store_chain },
    Shape { name: "many-functions", usual: 1500, build: many_functions },
    Shape { name: "huge-initialiser", usual: 50000, build: huge_initialiser },
    Shape { name: "irreducible", usual: 350, build: irreducible },
    Shape { name: "select-chain", usual: 1500, build: select_chain },
];

impl Shape {
    pub(super) fn module(&self, size: u32) -> String {
        let mut out = String::new();
        (self.build)(&mut out, size);
        out
    }
}

macro_rules! emit {
    ($out:expr, $($format:tt)*) => { writeln!($out, $($format)*).expect("a string takes any text") };
}

const RUN: &str = "define i32 @run(i32 %x) {\nentry:";

/// A well-mixed 31-bit number that depends only on the arguments.
fn noise(index: u32, salt: u32) -> u32 {
    let mut value =
        index.wrapping_mul(0x9E37_79B1).wrapping_add(salt.wrapping_mul(0x7F4A_7C15)).wrapping_add(1);
    for factor in [0x85EB_CA6B, 0xC2B2_AE35] {
        value = (value ^ (value >> 15)).wrapping_mul(factor);
    }
    (value ^ (value >> 16)) >> 1
}

/// Ends a function by returning an order-sensitive hash of the values.
fn return_hash(out: &mut String, values: impl IntoIterator<Item = String>) {
    let mut last = "%x".to_owned();
    for (i, value) in values.into_iter().enumerate() {
        emit!(out, "  %hash.m{i} = mul i32 {last}, 33\n  %hash{i} = xor i32 %hash.m{i}, {value}");
        last = format!("%hash{i}");
    }
    emit!(out, "  ret i32 {last}\n}}");
}

/// The edges of a phi.
fn join(edges: impl Iterator<Item = String>) -> String {
    edges.collect::<Vec<_>>().join(", ")
}

/// One block of `n` arithmetic steps over a sliding window of live values.
fn huge_block(out: &mut String, n: u32) {
    const WINDOW: u32 = 24;
    emit!(out, "{RUN}");
    for i in 0..WINDOW {
        emit!(out, "  %v{i} = mul i32 %x, {}", noise(i, 0) | 1);
    }
    for i in WINDOW..WINDOW + n {
        let other = i - 2 - noise(i, 1) % (WINDOW - 2);
        let shift = ["shl", "lshr", "ashr"][noise(i, 2) as usize % 3];
        let mix = ["add", "sub", "mul", "xor"][noise(i, 3) as usize % 4];
        emit!(out, "  %s{i} = {shift} i32 %v{other}, {}", 1 + noise(i, 4) % 15);
        emit!(out, "  %t{i} = {mix} i32 %v{}, %s{i}", i - 1);
        emit!(out, "  %v{i} = add i32 %t{i}, %v{}", i - WINDOW);
    }
    return_hash(out, (n..n + WINDOW).map(|i| format!("%v{i}")));
}

/// `n` if/else diamonds in a row; a volatile store keeps each one a branch.
fn diamonds(out: &mut String, n: u32) {
    emit!(out, "@sink = global i32 0\n{RUN}\n  %v0 = add i32 %x, 1\n  br label %join0\njoin0:");
    for i in 0..n {
        let next = i + 1;
        emit!(out, "  %bit{i} = and i32 %v{i}, {}\n  %c{i} = icmp eq i32 %bit{i}, 0", 1 << (i % 31));
        emit!(out, "  br i1 %c{i}, label %left{i}, label %right{i}");
        emit!(out, "left{i}:\n  %l{i} = add i32 %v{i}, {}", noise(i, 0));
        emit!(out, "  store volatile i32 %l{i}, ptr @sink\n  br label %join{next}");
        emit!(out, "right{i}:\n  %m{i} = mul i32 %v{i}, {}", noise(i, 1) | 1);
        emit!(out, "  %r{i} = xor i32 %m{i}, %x\n  br label %join{next}");
        emit!(out, "join{next}:\n  %v{next} = phi i32 [ %l{i}, %left{i} ], [ %r{i}, %right{i} ]");
    }
    emit!(out, "  ret i32 %v{n}\n}}");
}

/// One switch of `n` cases, the first half dense and the rest sparse.
fn huge_switch(out: &mut String, n: u32) {
    let dense = n / 2;
    emit!(out, "{RUN}\n  switch i32 %x, label %done [");
    for i in 0..n {
        let key = if i < dense { i } else { dense + (i - dense) * 97 + noise(i, 0) % 64 };
        emit!(out, "    i32 {key}, label %case{i}");
    }
    emit!(out, "  ]");
    for i in 0..n {
        emit!(out, "case{i}:\n  %m{i} = mul i32 %x, {}", noise(i, 1));
        emit!(out, "  %r{i} = xor i32 %m{i}, {}\n  br label %done", noise(i, 2));
    }
    let edges = join((0..n).map(|i| format!("[ %r{i}, %case{i} ]")));
    emit!(out, "done:\n  %r = phi i32 [ %x, %entry ], {edges}\n  ret i32 %r\n}}");
}

/// An interpreter loop: `n` handlers permute the registers, which `n`-way phis merge.
fn phi_web(out: &mut String, n: u32) {
    const REGISTERS: u32 = 16;
    let operands = |i| {
        let a = noise(i, 1) % REGISTERS;
        (a, (a + 1 + noise(i, 2) % (REGISTERS - 1)) % REGISTERS)
    };
    emit!(out, "{RUN}\n  br label %dispatch\ndispatch:");
    emit!(out, "  %fuel = phi i32 [ {n}, %entry ], [ %fuel.next, %latch ]");
    for r in 0..REGISTERS {
        let start = if r == 0 { "%x".into() } else { noise(r, 0).to_string() };
        emit!(out, "  %r{r} = phi i32 [ {start}, %entry ], [ %n{r}, %latch ]");
    }
    emit!(out, "  %pc = add i32 %r0, %fuel\n  %op = urem i32 %pc, {}", n + 1);
    emit!(out, "  switch i32 %op, label %latch [");
    (0..n).for_each(|i| emit!(out, "    i32 {i}, label %op{i}"));
    emit!(out, "  ]");
    for i in 0..n {
        let (a, b) = operands(i);
        emit!(out, "op{i}:\n  %t{i} = mul i32 %r{b}, {}", noise(i, 3) | 1);
        emit!(out, "  %u{i} = add i32 %t{i}, %r{a}\n  br label %latch");
    }
    emit!(out, "latch:");
    for r in 0..REGISTERS {
        let edges = join((0..n).map(|i| match operands(i) {
            (a, b) if a == r => format!("[ %r{b}, %op{i} ]"),
            (_, b) if b == r => format!("[ %u{i}, %op{i} ]"),
            _ => format!("[ %r{r}, %op{i} ]"),
        }));
        emit!(out, "  %n{r} = phi i32 [ %r{r}, %dispatch ], {edges}");
    }
    emit!(out, "  %fuel.next = sub i32 %fuel, 1\n  %more = icmp ne i32 %fuel.next, 0");
    emit!(out, "  br i1 %more, label %dispatch, label %done\ndone:");
    return_hash(out, (0..REGISTERS).map(|r| format!("%n{r}")));
}

/// Counted loops nested `n` deep; at run time only three of them repeat.
fn loop_nest(out: &mut String, n: u32) {
    emit!(out, "@once = global i32 1\n@twice = global i32 2\n{RUN}");
    emit!(out, "  %one = load volatile i32, ptr @once\n  %two = load volatile i32, ptr @twice");
    emit!(out, "  br label %head0");
    for i in 0..n {
        let (outer, value) = match i {
            0 => ("entry".into(), "%x".into()),
            _ => (format!("head{}", i - 1), format!("%in{}", i - 1)),
        };
        let inner = if i + 1 < n { format!("head{}", i + 1) } else { format!("tail{i}") };
        emit!(out, "head{i}:\n  %i{i} = phi i32 [ 0, %{outer} ], [ %next{i}, %tail{i} ]");
        emit!(out, "  %acc{i} = phi i32 [ {value}, %{outer} ], [ %out{i}, %tail{i} ]");
        emit!(out, "  %in{i} = xor i32 %acc{i}, %i{i}\n  br label %{inner}");
    }
    for i in (0..n).rev() {
        let inner = if i + 1 < n { format!("%out{}", i + 1) } else { format!("%in{i}") };
        let bound = if i.is_multiple_of(n / 3 + 1) { "%two" } else { "%one" };
        let exit = if i > 0 { format!("tail{}", i - 1) } else { "done".into() };
        emit!(out, "tail{i}:\n  %m{i} = mul i32 {inner}, {}", noise(i, 0) | 1);
        emit!(out, "  %out{i} = xor i32 %m{i}, {}", noise(i, 1) % 256);
        emit!(out, "  %next{i} = add i32 %i{i}, 1\n  %c{i} = icmp ult i32 %next{i}, {bound}");
        emit!(out, "  br i1 %c{i}, label %head{i}, label %{exit}");
    }
    emit!(out, "done:\n  ret i32 %out0\n}}");
}

/// `n` call results, each live across the next `n` calls.
fn live_across_calls(out: &mut String, n: u32) {
    emit!(out, "@state = global i32 1");
    emit!(out, "define i32 @step(i32 %a) noinline {{\n  %s = load volatile i32, ptr @state");
    emit!(out, "  %m = mul i32 %s, 69069\n  %r = add i32 %m, %a");
    emit!(out, "  store volatile i32 %r, ptr @state\n  ret i32 %r\n}}\n{RUN}");
    (0..n).for_each(|i| emit!(out, "  %v{i} = call i32 @step(i32 %x)"));
    (0..n).for_each(|i| emit!(out, "  %w{i} = call i32 @step(i32 %v{i})"));
    emit!(out, "  ret i32 %w{}\n}}", n - 1);
}

/// `n` escaping stack objects of mixed sizes, a few of them alive at a time.
fn many_allocas(out: &mut String, n: u32) {
    const ALIVE: u32 = 16;
    emit!(out, "define i32 @swap(ptr %p, i32 %a) noinline {{\n  %old = load volatile i32, ptr %p");
    emit!(out, "  store volatile i32 %a, ptr %p\n  %m = mul i32 %a, 33");
    emit!(out, "  %r = add i32 %m, %old\n  ret i32 %r\n}}\n{RUN}");
    for i in 0..n {
        emit!(out, "  %p{i} = alloca [{} x i32], align {}", 1 + noise(i, 0) % 6, 4 << (i % 2));
    }
    let mut value = "%x".to_owned();
    for i in 0..n + ALIVE {
        if i < n {
            emit!(out, "  call void @llvm.lifetime.start.p0(ptr %p{i})\n  store i32 {value}, ptr %p{i}");
        }
        if let Some(oldest) = i.checked_sub(ALIVE) {
            emit!(out, "  %v{i} = call i32 @swap(ptr %p{oldest}, i32 {value})");
            emit!(out, "  call void @llvm.lifetime.end.p0(ptr %p{oldest})");
            value = format!("%v{i}");
        }
    }
    emit!(out, "  ret i32 {value}\n}}");
    emit!(out, "declare void @llvm.lifetime.start.p0(ptr)\ndeclare void @llvm.lifetime.end.p0(ptr)");
}

/// `n` stores to one array in one block: adjacent bytes and strided words.
fn store_chain(out: &mut String, n: u32) {
    let size = 8 * n;
    emit!(out, "@buffer = global [{size} x i8] zeroinitializer, align 4\n{RUN}");
    for i in 0..n {
        let offset = 32 * (i / 4) + [0, 1, 2, 16][i as usize % 4];
        emit!(out, "  %p{i} = getelementptr i8, ptr @buffer, i32 {offset}");
        if i % 4 < 3 {
            emit!(out, "  store i8 {}, ptr %p{i}", noise(i, 0) % 128);
        } else {
            emit!(out, "  %v{i} = add i32 %x, {i}\n  store i32 %v{i}, ptr %p{i}, align 4");
        }
    }
    emit!(out, "  br label %sum\nsum:\n  %i = phi i32 [ 0, %entry ], [ %next, %sum ]");
    emit!(out, "  %h = phi i32 [ %x, %entry ], [ %h.next, %sum ]");
    emit!(out, "  %p = getelementptr i8, ptr @buffer, i32 %i\n  %byte = load i8, ptr %p");
    emit!(out, "  %word = zext i8 %byte to i32\n  %m = mul i32 %h, 33");
    emit!(out, "  %h.next = xor i32 %m, %word\n  %next = add i32 %i, 1");
    emit!(out, "  %more = icmp ult i32 %next, {size}\n  br i1 %more, label %sum, label %done");
    emit!(out, "done:\n  ret i32 %h.next\n}}");
}

/// `n` small functions that call each other as a binary tree.
fn many_functions(out: &mut String, n: u32) {
    for i in 0..n {
        emit!(out, "define i32 @f{i}(i32 %x) noinline {{\n  %v = mul i32 %x, {}", noise(i, 0) | 1);
        let mut value = "%v".to_owned();
        for child in 2 * i + 1..n.min(2 * i + 3) {
            emit!(out, "  %c{child} = call i32 @f{child}(i32 {value})");
            value = format!("%c{child}");
        }
        emit!(out, "  %r = xor i32 {value}, {}\n  ret i32 %r\n}}", noise(i, 1));
    }
    emit!(out, "{RUN}\n  %r = call i32 @f0(i32 %x)\n  ret i32 %r\n}}");
}

/// A constant table of `n` padded records, each with a pointer into the table.
fn huge_initialiser(out: &mut String, n: u32) {
    emit!(out, "%record = type {{ i32, i8, i16, ptr }}\n@table = constant [{n} x %record] [");
    for i in 0..n {
        let fields = format!("i32 {}, i8 {}, i16 {}", noise(i, 0), noise(i, 1) % 128, noise(i, 2) % 32768);
        let link = format!("ptr getelementptr (%record, ptr @table, i32 {})", noise(i, 3) % n);
        emit!(out, "  %record {{ {fields}, {link} }}{}", if i + 1 < n { "," } else { "" });
    }
    emit!(out, "]\n{RUN}\n  %i = urem i32 %x, {n}");
    emit!(out, "  %link = getelementptr %record, ptr @table, i32 %i, i32 3");
    emit!(out, "  %p = load ptr, ptr %link\n  %word = load i32, ptr %p");
    emit!(out, "  %q = getelementptr %record, ptr %p, i32 0, i32 2\n  %half = load i16, ptr %q");
    emit!(out, "  %wide = zext i16 %half to i32");
    return_hash(out, ["%word".into(), "%wide".into()]);
}

/// A state machine of `n` states on a ring, with random chords and two entries.
fn irreducible(out: &mut String, n: u32) {
    let successors = |i| [(i + 1) % n, noise(i, 0) % n];
    let mut predecessors = vec![Vec::new(); n as usize];
    for i in 0..n {
        successors(i).into_iter().for_each(|next| predecessors[next as usize].push(i));
    }
    let entries = [0, n / 2];
    emit!(out, "{RUN}\n  %odd = trunc i32 %x to i1");
    emit!(out, "  br i1 %odd, label %state{}, label %state{}", entries[0], entries[1]);
    for i in 0..n {
        emit!(out, "state{i}:");
        for (name, start) in [("v", "%x".to_owned()), ("fuel", (4 * n).to_string())] {
            let outside = entries.iter().filter(|&&entry| entry == i).map(|_| format!("[ {start}, %entry ]"));
            let inside = predecessors[i as usize].iter().map(|p| format!("[ %{name}.out{p}, %step{p} ]"));
            emit!(out, "  %{name}{i} = phi i32 {}", join(outside.chain(inside)));
        }
        let [ring, chord] = successors(i);
        emit!(out, "  %m{i} = mul i32 %v{i}, {}\n  %v.out{i} = add i32 %m{i}, 1", noise(i, 1) | 1);
        emit!(out, "  %fuel.out{i} = sub i32 %fuel{i}, 1\n  %stop{i} = icmp eq i32 %fuel.out{i}, 0");
        emit!(out, "  br i1 %stop{i}, label %done, label %step{i}");
        emit!(out, "step{i}:\n  %c{i} = icmp slt i32 %v.out{i}, 0");
        emit!(out, "  br i1 %c{i}, label %state{ring}, label %state{chord}");
    }
    let edges = join((0..n).map(|i| format!("[ %v.out{i}, %state{i} ]")));
    emit!(out, "done:\n  %r = phi i32 {edges}\n  ret i32 %r\n}}");
}

/// One expression `n` selects deep; each level uses the one below three times.
fn select_chain(out: &mut String, n: u32) {
    emit!(out, "{RUN}");
    let mut value = "%x".to_owned();
    for i in 0..n {
        let test = ["ult", "sgt", "ugt", "slt"][i as usize % 4];
        emit!(out, "  %c{i} = icmp {test} i32 {value}, {}", noise(i, 0));
        emit!(out, "  %a{i} = add i32 {value}, {}\n  %b{i} = xor i32 {value}, %x", noise(i, 1));
        emit!(out, "  %v{i} = select i1 %c{i}, i32 %a{i}, i32 %b{i}");
        value = format!("%v{i}");
    }
    emit!(out, "  ret i32 {value}\n}}");
}
