// TARGETS: arm thumb neon softfp cortex
// Inline and module assembly: every kind of constraint, modifier and label.
#include <stdint.h>

#define CHECK(condition) if (!(condition)) return __LINE__
#define APART __attribute__((noinline))

asm(".pushsection .rodata.table, \"a\"\n"
    ".balign 4\n"
    ".hidden table\n.globl table\n"
    "table: .word 10, 20, 30\n"
    ".set table_bytes, . - table\n"
    ".section .data\n.p2align 2\n"
    ".globl pointers\n.hidden pointers\npointers: .word triple, table + 4, table_bytes\n"
    ".popsection\n"
    ".globl triple\n.hidden triple\n.type triple, %function\n.p2align 2\n"
    "triple: add r0, r0, r0, lsl #1\nbx lr\n"
    ".size triple, . - triple\n"
    ".globl thrice\n.hidden thrice\n.set thrice, triple\n"
    ".type helper, %function\n"
    "helper: push {r4, lr}\nmovs r4, #0\n"
    "again: add r4, r4, r0\nsubs r0, #1\nbne again\n"
    "mov r0, r4\nbl in_c\npop {r4, pc}\n");
extern const int table[3];
extern const struct { int (*function)(int); const int *second; int bytes; } pointers;
int triple(int), thrice(int), helper(int);
__attribute__((used)) static int in_c(int x) { return x + 1000; }

__attribute__((naked)) APART static int bare(int a, int b) { asm("subs r0, r0, r1\n\tbx lr"); }

APART static uint64_t add_wide(uint64_t a, uint64_t b) {
  asm("adds %Q0, %Q0, %Q1\n\tadc %R0, %R0, %R1" : "+r"(a) : "r"(b) : "cc");
  return a;
}

APART static uint64_t load_pair(const uint64_t *from) {
  uint64_t pair;
  asm("ldrd %0, %H0, %1" : "=&r"(pair) : "Q"(*from));
  return pair;
}

APART static int exchange(int *at, int new) {
  int old, failed;
  asm volatile("1: ldrex %0, %2\n\tstrex %1, %3, %2\n\tcmp %1, #0\n\tbne 1b\n\tdmb sy"
               : "=&r"(old), "=&r"(failed), "+Q"(*at) : "r"(new) : "cc", "memory");
  return old;
}

APART static int classify(int x) {
  asm goto("cmp %0, #0\n\tbeq %l[zero]\n\tblt %l[negative]" : : "r"(x) : "cc" : zero, negative);
  return x * 2;
zero:
  return 77;
negative:
  return x - 1;
}

APART static int least(int a, int b) {
  asm("CMP %0, %1\n\tIT GT\n\tMOVGT %0, %1" : "+l"(a) : "rI"(b) : "cc");
  return a;
}

APART static int constants(int x) {
  int big;
  asm("add %0, %0, %2\n\tadd %0, %0, %3\n\tldr %1, =0x12345678" : "+&r"(x), "=&r"(big) : "rI"(255), "rI"(0x12345));
  asm("b 1f\n\t.p2align 2\n2: .word %c1\n1: ldr r3, 2b\n\tadd %0, r3" : "+r"(x) : "n"(-7) : "r3");
  return x + big;
}

APART static int crowded(int a, int b) {
  int product = a * b, sum = a + b;
  asm volatile("mov r0, #0; mov r1, #0; mov r2, #0; mov r3, #0; mov r4, #0; mov r5, #0; mov r8, #0; mov ip, #0; mov lr, #0"
               : : : "r0", "r1", "r2", "r3", "r4", "r5", "r8", "ip", "lr");
  return product - sum;
}

APART static int named(int x) {
  register int first asm("r0") = x, second asm("r1") = 5;
  asm volatile("bl %c2" : "+r"(first), "+r"(second) : "i"(bare) : "lr", "cc", "r2", "r3", "ip");
  return first;
}

APART static uint32_t bits_of(float x) {
  uint32_t bits;
  asm("mov %0, %1" : "=r"(bits) : "r"(x));
  return bits;
}

#ifdef __ARM_FP
APART static int truncated(float x) {
  int whole;
  asm("vadd.f32 %0, %1, %1\n\tvcvt.s32.f32 %0, %0" : "=t"(whole) : "t"(x));
  return whole;
}
#endif

#ifdef __ARM_NEON
typedef int lanes __attribute__((vector_size(16)));
APART static lanes folded(lanes x) {
  asm("vadd.i32 %q0, %q0, %q0\n\tvadd.i32 %e0, %e0, %f0" : "+w"(x));
  return x;
}
#endif

int main(void) {
  static volatile int five = 5;
  static uint64_t wide = 0x1122334455667788;
  int cell = 3;
  CHECK(triple(five) == 15 && thrice(2) == 6 && helper(4) == 1010);
  CHECK(table[2] == 30 && pointers.function(3) == 9 && *pointers.second == 20 && pointers.bytes == 12);
  CHECK(bare(five, 7) == -2 && named(five + 4) == 4);
  CHECK(add_wide(0xffffffff, five) == 0x100000004 && load_pair(&wide) == wide);
  CHECK(exchange(&cell, five) == 3 && cell == 5);
  CHECK(classify(five) == 10 && classify(five - 5) == 77 && classify(-five) == -6);
  CHECK(least(five, 3) == 3 && least(five, 9) == 5);
  CHECK(constants(five) == 5 + 255 + 0x12345 - 7 + 0x12345678);
  CHECK(crowded(five, 4) == 11 && bits_of(five) == 0x40a00000);
#ifdef __ARM_FP
  CHECK(truncated(five * 0.75f) == 7);
#endif
#ifdef __ARM_NEON
  lanes sums = folded((lanes){ 1, 2, 3, five });
  CHECK(sums[0] == 8 && sums[1] == 14 && sums[3] == 10);
#endif
  return 0;
}
