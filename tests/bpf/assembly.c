// Inline assembly, `asm goto` and a naked function, beside C that does the same.
#include "harness.h"

u64 counter;

#ifdef NATIVE

static u64 triangle(u64 count) { return (count & 15) * ((count & 15) + 1) / 2; }
static u64 blend(u64 a, u32 b) { return (a * 8 | 5) + (u32)(b + 3) + ++counter; }
static int is_below(u64 a, u64 b) { return a < b; }

#else

__attribute__((naked, noinline)) static u64 triangle(u64 count)
{
	asm volatile("r0 = 0; r1 &= 0xf\n"
		     "1: if r1 == 0 goto 2f # A comment; with a separator in it.\n"
		     "   r0 += r1; r1 += -1; goto 1b\n"
		     "2: exit");
}

static u64 blend(u64 a, u32 b)
{
	u64 count;
	asm(".rept 3; %0 += %0; .endr; %0 |= %1" : "+r"(a) : "i"(5));
#if VERSION >= 3
	asm("%0 += 1 + 2" : "+w"(b));
#else
	asm("%0 += 1 + 2" : "+r"(b));
#endif
	asm volatile("r1 = %1 ll; %0 = *(u64 *)(r1 + 0); %0 += 1; *(u64 *)(r1 + 0) = %0"
		     : "=&r"(count) : "i"(&counter) : "r1", "memory");
	return a + b + count;
}

static int is_below(u64 a, u64 b)
{
	asm goto("if %0 < %1 goto %l[below]" : : "r"(a), "r"(b) : : below);
	return 0;
below:
	return 1;
}

#endif

RUN {
	io->out[0] = triangle(io->a);
	io->out[1] = blend(io->b, io->c);
	io->out[2] = is_below(io->a, io->b) ? io->c : io->d + triangle(io->d);
	return is_below(io->c, 1000);
}
