// Every operation on vectors of 8, 16 and 32 bytes must give, lane by lane, what it gives on scalars.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static int failures;
static uint64_t state = 1;

static uint64_t next(void) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  // Often an edge, so that comparisons find equal lanes and sums saturate.
  return state >> 61 == 0 ? (state >> 20) % 3 - 1 : state >> 11 ^ state << 40;
}

static uint64_t funnel_left(uint64_t high, uint64_t low, unsigned by, int bits) {
  by %= bits;
  return by ? high << by | low << (64 - bits) >> (64 - by) : high;
}

#define FUNNEL(way, U, high, low, by) __builtin_elementwise_fsh##way((U)high, (U)low, (U){0} + by)
#define LANES(V) (int)(sizeof(V) / sizeof(((V){0})[0]))

// `a`, `b` and `c` are vectors in `vector`, and `x`, `y` and `z` their lanes number `i` in `scalar`.
#define CASE(name, V, R, vector, scalar)                                            \
  __attribute__((noinline)) static R name##_##V(V a, V b, V c) { return vector; }   \
  static void check_##name##_##V(V a, V b, V c) {                                   \
    R result = name##_##V(a, b, c);                                                 \
    enum { N = LANES(V), BITS = sizeof(a[0]) * 8 };                                 \
    for (volatile int i = 0; i < N; i++) {                                          \
      __typeof__(a[0]) x = a[i], y = b[i], z = c[i];                                \
      __typeof__(result[0]) expected = scalar;                                      \
      if (result[i] != expected) failures += printf(#name " " #V " lane %d\n", i);  \
    }                                                                               \
  }
#define RUN(name, V, ...) check_##name##_##V(a, b, c);

#define ANY(DO, V, M)                                                                           \
  DO(less, V, M, a < b, -(x < y))                                                               \
  DO(unequal, V, M, a != b, -(x != y))                                                          \
  DO(both, V, M, (a >= b) & (b > c), -(x >= y && y > z))                                        \
  DO(choose, V, V, (V)((a <= b) & (M)c | (a > b) & (M)a), x <= y ? z : x)                       \
  DO(splat, V, V, a[LANES(V) - 1] - (V){0}, a[N - 1])                                           \
  DO(insert, V, V, (a[LANES(V) / 2] = b[0], a), i == N / 2 ? b[0] : x)                          \
  DO(either, V, V, c[0] > b[0] ? a : b, c[0] > b[0] ? x : y)

#define INTEGER(DO, V, M, U)                                                                    \
  ANY(DO, V, M)                                                                                 \
  DO(sum, V, V, (V)((U)a + (U)b * (U)c), (uint64_t)x + (uint64_t)y * z)                         \
  DO(difference, V, V, (V)((U)a - (U)b * (U)c - 77), (uint64_t)x - (uint64_t)y * z - 77)        \
  DO(bits, V, V, a & ~b | ~c ^ 5, x & ~y | ~z ^ 5)                                              \
  DO(shifts, V, V, (V)((U)a << 3) ^ b >> 5, (uint64_t)x << 3 ^ y >> 5)                          \
  DO(by_lanes, V, V, (V)((U)a << ((U)c & 7)) ^ b >> (c & 7), (uint64_t)x << (z & 7) ^ y >> (z & 7)) \
  DO(turn, V, V, (V)FUNNEL(l, U, a, a, 75), funnel_left(x, x, 75, BITS))                        \
  DO(funnel, V, V, (V)FUNNEL(r, U, a, b, 3), funnel_left(x, y, -3, BITS))                       \
  DO(turn_left, V, V, (V)FUNNEL(l, U, a, a, (U)c), funnel_left(x, x, z, BITS))                  \
  DO(turn_right, V, V, (V)FUNNEL(r, U, a, a, (U)c), funnel_left(x, x, -(unsigned)z, BITS))      \
  DO(quotient, V, V, a / (b & 15 | 1), x / (y & 15 | 1))                                        \
  DO(least, V, V, __builtin_elementwise_min(a, b), x < y ? x : y)                               \
  DO(most, V, V, __builtin_elementwise_max(a, b), x > y ? x : y)                                \
  DO(largest, V, V, __builtin_reduce_max(a) - (V){0}, ({                                        \
       __typeof__(x) found = x;                                                                 \
       for (volatile int j = 0; j < N; j++) found = a[j] > found ? a[j] : found;                \
       found;                                                                                   \
     }))

#define FLOAT(DO, V, M, U)                                                                      \
  ANY(DO, V, M)                                                                                 \
  DO(sum, V, V, (a + b) * -c, (x + y) * -z)                                                     \
  DO(quotient, V, V, (a - b) / (c * c + 1), (x - y) / (z * z + 1))                              \
  DO(whole, V, M, __builtin_convertvector(a, M), x)                                             \
  DO(back, V, V, __builtin_convertvector(__builtin_convertvector(a, M), V), (int)x)

#define TYPE(V, T, bytes) typedef T V __attribute__((vector_size(bytes)));
#define SIZES(bits, bytes)                                                                      \
  TYPE(s##bits##_##bytes, int##bits##_t, bytes) TYPE(u##bits##_##bytes, uint##bits##_t, bytes)
SIZES(8, 8) SIZES(8, 16) SIZES(16, 8) SIZES(16, 16) SIZES(16, 32) SIZES(32, 8) SIZES(32, 16) SIZES(32, 32) SIZES(64, 16)
TYPE(f32_8, float, 8) TYPE(f32_16, float, 16) TYPE(f32_32, float, 32) TYPE(f64_16, double, 16)

#define FAMILY(KIND, V, M, U, lane, MORE)                                                       \
  KIND(CASE, V, M, U)                                                                           \
  MORE(CASE, V)                                                                                 \
  static void check_##V(void) {                                                                 \
    V a, b, c;                                                                                  \
    for (int i = 0; i < LANES(V); i++) a[i] = lane, b[i] = lane, c[i] = lane;                   \
    KIND(RUN, V, M, U)                                                                          \
    MORE(RUN, V)                                                                                \
  }

#define NONE(DO, V)
#define TWO(DO, V)                                                                              \
  DO(swap, V, V, __builtin_shufflevector(a, a, 1, 0), a[1 - i])                                 \
  DO(zip, V, V, __builtin_shufflevector(a, b, 1, 3), i ? b[1] : a[1])
#define FOUR(DO, V)                                                                             \
  DO(reverse, V, V, __builtin_shufflevector(a, a, 3, 2, 1, 0), a[3 - i])                        \
  DO(slide, V, V, __builtin_shufflevector(a, b, 5, 6, 7, 0), i < 3 ? b[i + 1] : a[0])           \
  DO(rotate, V, V, __builtin_shufflevector(a, a, 3, 0, 1, 2), a[(i + 3) % 4])                   \
  DO(zip, V, V, __builtin_shufflevector(a, b, 0, 4, 1, 5), i % 2 ? b[i / 2] : a[i / 2])
#define WIDEN(DO, V, W) \
  DO(product, V, W, __builtin_convertvector(a, W) * __builtin_convertvector(b, W), (int64_t)x * y) \
  DO(widen, V, W, __builtin_convertvector(a, W), x)
#define S16(DO, V) FOUR(DO, V) WIDEN(DO, V, s32_16)
#define U8(DO, V) WIDEN(DO, V, u16_16)
#define U32(DO, V) FOUR(DO, V) DO(narrow, V, u16_8, __builtin_convertvector(a, u16_8), x)

#define SMALL ((int)(next() % 64) - 32) / 4.0f
#define ALL(DO)                                                                                 \
  DO(INTEGER, u8_8, s8_8, u8_8, next(), U8)                                                     \
  DO(INTEGER, s8_16, s8_16, u8_16, next(), NONE)                                                \
  DO(INTEGER, s16_8, s16_8, u16_8, next(), S16)                                                 \
  DO(INTEGER, u16_16, s16_16, u16_16, next(), NONE)                                             \
  DO(INTEGER, s32_8, s32_8, u32_8, next(), TWO)                                                 \
  DO(INTEGER, u32_16, s32_16, u32_16, next(), U32)                                              \
  DO(INTEGER, s32_32, s32_32, u32_32, next(), NONE)                                             \
  DO(INTEGER, s64_16, s64_16, u64_16, next(), TWO)                                              \
  DO(FLOAT, f32_8, s32_8, u32_8, SMALL, TWO)                                                    \
  DO(FLOAT, f32_16, s32_16, u32_16, SMALL, FOUR)                                                \
  DO(FLOAT, f32_32, s32_32, u32_32, SMALL, NONE)                                                \
  DO(FLOAT, f64_16, s64_16, u64_16, SMALL, TWO)
ALL(FAMILY)

int main(void) {
  for (int round = 0; round < 20 && !failures; round++) {
#define CALL(KIND, V, ...) check_##V();
    ALL(CALL)
  }
  return failures != 0;
}
