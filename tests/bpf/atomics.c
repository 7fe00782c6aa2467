// Each atomic operation in both widths, with its result and without.
#include "harness.h"

#define OPERATIONS(name, type)                                                          \
	type name##_cell;                                                               \
	SUBPROGRAM u64 name(type a, type b)                                             \
	{                                                                               \
		type *cell = &name##_cell, expected = b & 1 ? *cell : b;                \
		u64 sum = __atomic_compare_exchange_n(cell, &expected, a, 0, 5, 5);     \
		sum = sum * 31 + expected;                                              \
		sum = sum * 31 + __sync_fetch_and_add(cell, a);                         \
		sum = sum * 31 + __sync_fetch_and_sub(cell, b);                         \
		sum = sum * 31 + __sync_sub_and_fetch(cell, 3);                         \
		sum = sum * 31 + __sync_fetch_and_or(cell, a);                          \
		sum = sum * 31 + __sync_fetch_and_and(cell, ~b);                        \
		sum = sum * 31 + __sync_fetch_and_xor(cell, a);                         \
		__sync_fetch_and_add(cell, 7);                                          \
		__atomic_fetch_add(cell, b, __ATOMIC_RELAXED);                          \
		__atomic_fetch_or(cell, 16, __ATOMIC_RELAXED);                          \
		__atomic_fetch_and(cell, -3, __ATOMIC_RELAXED);                         \
		__atomic_fetch_xor(cell, b, __ATOMIC_RELAXED);                          \
		sum = sum * 31 + __atomic_exchange_n(cell, b, __ATOMIC_SEQ_CST);        \
		sum = sum * 31 + __atomic_load_n(cell, __ATOMIC_ACQUIRE);               \
		__atomic_store_n(cell, sum, __ATOMIC_RELEASE);                          \
		return sum + __atomic_load_n(cell, __ATOMIC_RELAXED);                   \
	}

OPERATIONS(narrow, s32)
OPERATIONS(wide, u64)

RUN {
	io->out[0] = narrow(io->a, io->b);
	io->out[1] = wide(io->c, io->d);
	return narrow_cell;
}
