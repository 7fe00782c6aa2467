// A test defines `RUN { ... }`, which reads four inputs from `io` and leaves results there. It is
// compiled for BPF and, with NATIVE defined, for the host. VERSION is that of the instruction set.

typedef unsigned char u8;
typedef signed char s8;
typedef unsigned short u16;
typedef short s16;
typedef unsigned u32;
typedef int s32;
typedef unsigned long long u64;
typedef long long s64;

struct io {
	u64 a, b, c, d;
	u64 out[60];
};

#define SUBPROGRAM static __attribute__((noinline))

#ifdef NATIVE
#define SEC(name)
#else
#define SEC(name) __attribute__((section(name), used))
#endif

#define RUN SEC("syscall") int run(struct io *io)

char LICENSE[] SEC("license") = "GPL";
