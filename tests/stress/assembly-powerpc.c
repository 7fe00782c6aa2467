// TARGETS: pwr8 pwr9 pwr10
// Inline and module assembly: every kind of constraint, modifier and label.
#include <stdint.h>

#define CHECK(condition) if (!(condition)) return __LINE__
#define APART __attribute__((noinline))

asm(".pushsection .data\n.p2align 3\n"
    ".globl table\n.hidden table\ntable: .quad 10, 20, fetch\n"
    ".popsection\n"
    ".globl fetch\n.hidden fetch\n.type fetch, @function\n.p2align 4\n"
    "fetch:\n0: addis 2, 12, .TOC.-0b@ha\naddi 2, 2, .TOC.-0b@l\n"
    ".localentry fetch, . - fetch\n"
    "addis 4, 2, table@toc@ha\naddi 4, 4, table@toc@l\nsldi %r3, %r3, 3\nldx 3, 4, 3\nblr\n"
    ".size fetch, . - fetch\n");
extern struct { long numbers[2]; long (*function)(long); } table;
long fetch(long);

APART static unsigned __int128 add_wide(unsigned __int128 a, uint64_t b) {
  uint64_t low = a, high = a >> 64;
  asm("addc %0, %0, %2\n\taddze %1, %1" : "+&r"(low), "+r"(high) : "r"(b) : "xer");
  return (unsigned __int128)high << 64 | low;
}

APART static int exchange(int *at, int new) {
  int old;
  asm volatile("1: lwarx %0, %y1\n\tstwcx. %2, %y1\n\tbne- 1b\n\tisync" : "=&r"(old), "+Z"(*at) : "r"(new) : "cc", "memory");
  return old;
}

APART static long load(const long *from) {
  long value;
  asm("ld%U1%X1 %0, %1" : "=r"(value) : "m"(from[1]));
  return value;
}

APART static long classify(long x) {
  asm goto("cmpdi %0, 0\n\tbeq %l[zero]\n\tblt %l[negative]" : : "r"(x) : "cr0" : zero, negative);
  return x * 2;
zero:
  return 77;
negative:
  return x - 1;
}

APART static long constants(long x) {
  asm("add%I1 %0, %0, %1\n\tadd%I2 %0, %0, %2" : "+&b"(x) : "rI"(-5L), "rI"(0x12345L));
  return x;
}

// The frame is too large for an offset, so reloads need `r0` too.
APART static long write_nothing(long descriptor) {
  volatile char room[70000];
  room[69999] = 0;
  register long number asm("r0") = 4, first asm("r3") = descriptor, second asm("r4") = (long)room, third asm("r5") = 0;
  asm volatile("sc\n\tmfcr %0" : "+r"(number), "+r"(first), "+r"(second), "+r"(third)
               : : "r6", "r7", "r8", "r9", "r10", "r11", "r12", "cr0", "ctr", "xer", "memory");
  return number >> 28 & 1 ? -first : first + room[69999];
}

APART static long crowded(long a, long b) {
  long product = a * b;
  asm volatile("bcl 20, 31, 1f\n1: li 3, 0; li 4, 0; li 14, 0; li 30, 0; cmpd 2, 3, 4; mtctr 3"
               : : : "r3", "r4", "r14", "r30", "cr2", "lr", "ctr");
  return product - a;
}

APART static long rounded(double x) {
  long whole;
  asm("fctid %0, %1" : "=d"(whole) : "d"(x));
  return whole;
}

typedef int lanes __attribute__((vector_size(16)));
APART static lanes doubled(lanes x) {
  asm("vadduwm %0, %0, %0" : "+v"(x));
  asm("xxswapd %x0, %x0" : "+wa"(x));
  return x;
}

int main(void) {
  static volatile long five = 5;
  int cell = 3;
  CHECK(fetch(1) == 20 && table.function(0) == 10 && load(table.numbers) == 20);
  CHECK(add_wide(UINT64_MAX, five) == ((unsigned __int128)1 << 64) + 4);
  CHECK(exchange(&cell, five) == 3 && cell == 5);
  CHECK(classify(five) == 10 && classify(five - 5) == 77 && classify(-five) == -6);
  CHECK(constants(five) == 0x12345 && crowded(five, 4) == 15 && rounded(five * 0.75) == 4);
  CHECK(write_nothing(1) == 0 && write_nothing(-five) == -9);
  lanes swapped = doubled((lanes){ 1, 2, 3, five });
  CHECK(swapped[0] == 6 && swapped[1] == 10 && swapped[2] == 2);
  return 0;
}
