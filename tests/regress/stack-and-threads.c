// Thread-locals, wide atomics, clamps, and the builtins that look at the stack.
#include <stdint.h>
#include <string.h>

static _Thread_local int own = 5;
_Thread_local long long shared[3];
static _Alignas(8) uint64_t wide = 0xffffffffu;
static volatile int input = 70000;

__attribute__((noinline)) static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
#define CLAMPS(x, low, high) (((x) < (low) ? (low) : (x) > (high) ? (high) : (x)) == clamp(x, low, high))

__attribute__((noinline)) static int aligned_alloca(int n) {
  char *bytes = __builtin_alloca_with_align(n, 512);
  memset(bytes, 1, n);
  __asm__ volatile("" : "+r"(bytes) : : "memory");
  return (uintptr_t)bytes % 64 == 0 && bytes[n - 1] == 1;
}

int main(void) {
  int right = 1;
  shared[2] += own++ + input;
  right &= shared[2] == 70005 && own == 6;
#if __GCC_ATOMIC_LLONG_LOCK_FREE == 2
  uint64_t expected = 7;
  right &= __atomic_add_fetch(&wide, 1, __ATOMIC_SEQ_CST) == 1ull << 32;
  right &= !__atomic_compare_exchange_n(&wide, &expected, 9, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  right &= __atomic_compare_exchange_n(&wide, &expected, 9ull << 33, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  right &= __atomic_load_n(&wide, __ATOMIC_ACQUIRE) == 9ull << 33;
#endif
  for (int x = -input; x <= input; x += 997) {
    right &= CLAMPS(x, 0, 255) & CLAMPS(x, -32768, 32767) & CLAMPS(x, -128, 255) & CLAMPS(x, 0, 0x7fffffff);
  }
  return !(right && aligned_alloca(input / 1000));
}
