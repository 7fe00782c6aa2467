// Jumps over more than 32767 instructions, forwards and backwards.
#include "harness.h"

#define TEN(text) text text text text text text text text text text

#ifdef NATIVE
#define ADD_THOUSAND sum += 1000;
#else
#define ADD_THOUSAND asm volatile(TEN(TEN(TEN("%0 += 1;"))) : "+r"(sum));
#endif

// The test keeps each stretch a block of its own.
#define STEP ADD_THOUSAND if (*stop) goto done;

RUN {
	volatile u64 *stop = &io->out[1];
	u64 sum = io->a;

	*stop = io->b & 1;
#pragma nounroll
	for (int round = 0; round < 2; round++) {
		TEN(STEP) TEN(STEP) TEN(STEP) TEN(STEP)
	}
done:
	io->out[0] = sum;
	return 0;
}
