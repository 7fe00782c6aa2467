/* Spilled vectors share the frame with odd numbers of spilled words. Some machines' vector loads and
   stores ignore the low bits of an address, so a slot that is off by a word overwrites its neighbour. */
#include <stdio.h>

typedef unsigned long long Pair __attribute__((vector_size(16)));

static volatile unsigned long long seed = 3;

__attribute__((noinline)) static unsigned long long next(void) { return seed = seed * 5 + 1; }

#define WORD(n) unsigned long long w##n = next();
#define PAIR(n) Pair p##n = {next(), next()};
#define MIX(n) sum = sum * 3 + (p##n ^ (Pair){w##n, next()});
#define EIGHT(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define ALL(f) EIGHT(f, 1) EIGHT(f, 2) EIGHT(f, 3) EIGHT(f, 4) f(50)

int main(void) {
  ALL(WORD) ALL(PAIR)
  Pair sum = {0, 0};
  for (int round = 0; round < (int)(seed & 1) + 2; round++) {
    ALL(MIX)
  }
  printf("%llx %llx\n", sum[0], sum[1]);
  return 0;
}
