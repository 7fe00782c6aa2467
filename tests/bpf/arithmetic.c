// Each operation in both widths, conversions, comparisons, and what has to be expanded.
#include "harness.h"

#define OPERATIONS(name, unsigned_type, signed_type, bits)                                          \
	SUBPROGRAM u64 name(unsigned_type a, unsigned_type b)                                       \
	{                                                                                           \
		u64 sum = a + b;                                                                    \
		sum = sum * 31 + (a - b) + (a * b ^ -a) + (a | b) * 3 + (a & b) * 5 + (7 - a);      \
		sum = sum * 31 + a / (b | 1) + a % (b | 1) * 3 + a / 10 + a % 1000;                 \
		sum = sum * 31 + (a << b % bits) + (a >> b % bits) + ((signed_type)a >> b % bits);  \
		return sum * 31 + (a << 7 | a >> (bits - 7)) + (a & 0xfffffff0) + (a | 0x80000000); \
	}

OPERATIONS(narrow, u32, s32, 32)
OPERATIONS(wide, u64, s64, 64)

#define COMPARISONS(name, type)                                                                     \
	__attribute__((noinline)) u32 name(type a, type b)                                          \
	{                                                                                           \
		return (a < b) | (a <= b) << 1 | (a == b) << 2 | (a < (type)-2) << 3 |              \
		       (a <= (type)0x80000000) << 4 | (a > 100) << 5;                               \
	}

COMPARISONS(compare_u8, u8)
COMPARISONS(compare_s16, s16)
COMPARISONS(compare_u32, u32)
COMPARISONS(compare_s32, s32)
COMPARISONS(compare_u64, u64)
COMPARISONS(compare_s64, s64)

__attribute__((noinline)) u64 choose(u64 a, s32 b)
{
	switch (a & 15) {
	case 0: return b < 0 ? -b : b;
	case 1: case 2: case 9: return a < (u64)b ? a : b;
	case 3: return __builtin_popcountll(a);
	case 4: return __builtin_clz(b | 1);
	case 5: return __builtin_ctzll(a);
	case 7: return (u32)b > 77 && (s8)a < 0;
	default: return 0x123456789;
	}
}

RUN {
	u64 a = io->a, b = io->b;
	io->out[0] = narrow(a, b);
	io->out[1] = wide(a, b);
	io->out[2] = compare_u8(a, b) | compare_s16(a, b) << 8;
	io->out[3] = compare_u32(a, b) | compare_s32(a, b) << 8;
	io->out[4] = compare_u64(a, b) | compare_s64(a, b) << 8;
	io->out[5] = (s8)a;
	io->out[6] = (s16)a;
	io->out[7] = (s32)a;
	io->out[8] = (u32)(s8)b;
	io->out[9] = __builtin_bswap16(a);
	io->out[10] = __builtin_bswap32(a);
	io->out[11] = __builtin_bswap64(a);
	io->out[12] = choose(io->c, io->d);
	io->out[13] = (((unsigned __int128)a << 64 | b) + io->c) >> 40;
#if VERSION == 4
	io->out[14] = (s64)a / ((s16)b & ~1 | 4) + (s64)a % -7;
	io->out[15] = (s32)a / ((s16)b & ~1 | 4) + (s32)a % ((s8)b & ~1 | 4);
#endif
	return a ^ b;
}
