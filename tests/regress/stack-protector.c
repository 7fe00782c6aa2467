// TARGETS: arm thumb neon softfp cortex-m3 cortex-m4 pwr8 pwr9 pwr10 hexagon
// FLAGS: -fstack-protector-strong
// An overflow is noticed on each way out of a frame, and spares the variables that are no arrays.
#include <setjmp.h>
#include <string.h>

#define APART __attribute__((noinline))

static jmp_buf back;
static volatile int excess, zero;

#ifdef __hexagon__
// musl has this in one object with the function below.
unsigned long __stack_chk_guard = 0x5a17c300;
#endif

void __stack_chk_fail(void) { longjmp(back, 1); }

// Eight bytes too many reach the guard, wherever padding has put it.
APART static void fill(char *bytes, int length) { memset(bytes, 0x55, length + excess); }
APART static void keep(volatile int *number) { *number += zero; }
APART static int onward(int number) { return number + zero; }

static volatile int neighbour_survived;
APART static int plain(void) {
  char bytes[32];
  volatile int neighbour = 7;
  keep(&neighbour);
  fill(bytes, 32);
  neighbour_survived = neighbour == 7;
  return 1;
}

APART static int nested(int way) {
  struct { int count; int numbers[7]; } record;
  fill((char *)&record, 32);
  if (way) return 1;
  return onward(1);
}

APART static int addressed(void) {
  long long number;
  fill((char *)&number, 8);
  return 1;
}

APART static int run(int which) {
  volatile char room[64];
  room[0] = 0;
  return (which == 0 ? plain() : which == 3 ? addressed() : nested(which - 1)) + room[0];
}

int main(void) {
  for (volatile int which = 0; which < 4; which++) {
    excess = 0;
    if (setjmp(back)) return 10 + which;
    if (run(which) != 1) return 20 + which;
    excess = 8;
    neighbour_survived = 0;
    if (!setjmp(back)) return run(which), 30 + which;
    if (which == 0 && !neighbour_survived) return 40;
  }
  return 0;
}
