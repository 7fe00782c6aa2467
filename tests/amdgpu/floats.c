// Arithmetic that IEEE 754 defines to the bit, on numbers of every size: subnormal ones and infinities too.

static inline double any_double(u32 key) {
  u64 bits = (u64)hash(key) << 32 | hash(~key);
  // Most are near 1, so that sums and conversions have something to round.
  if (key % 4) bits = bits & 0x83ffffffffffffff | 0x4000000000000000;
  if (key % 16 == 1) bits &= 0x800fffffffffffff;
  return (union { u64 bits; double value; }){bits}.value;
}

static inline float any_float(u32 key) {
  u32 bits = key % 2 ? hash(key) & 0x87ffffff | 0x40000000 : hash(key);
  return (union { u32 bits; float value; }){key % 16 == 2 ? bits & 0x807fffff : bits}.value;
}

static inline u64 of_double(double value) { return value != value ? 1 : (union { double value; u64 bits; }){value}.bits; }
static inline u64 of_float(float value) { return value != value ? 1 : (union { float value; u32 bits; }){value}.bits; }

#define DOUBLES(name, result)                                             \
  EACH_ITEM(name) {                                                       \
    double a = any_double(id + seed), b = any_double(id * 3 + 1);         \
    return result;                                                        \
  }
#define FLOATS(name, result)                                              \
  EACH_ITEM(name) {                                                       \
    float a = any_float(id + seed), b = any_float(id * 3 + 1);            \
    return result;                                                        \
  }

DOUBLES(double_sums, of_double(a + b) ^ of_double(-a * __builtin_fabs(b)) * 3 ^ of_double(__builtin_fma(a, b, -a)) * 5)
DOUBLES(double_quotient, of_double(a / b))
DOUBLES(double_root, of_double(__builtin_sqrt(a)))
DOUBLES(double_rounding, of_double(__builtin_floor(a)) ^ of_double(__builtin_ceil(b)) * 3 ^
                             of_double(__builtin_round(a)) * 5 ^ of_double(__builtin_rint(b)) * 7)
DOUBLES(double_order, (a < b) + 2 * !(a >= b) + of_double(a > 100 ? b : __builtin_copysign(a, b)))
DOUBLES(double_to_integer, __builtin_fabs(a) < 9e18 ? (s64)a * 3 + (u64)__builtin_fabs(a) : 0)
DOUBLES(integer_to_double, of_double((s64)of_double(a)) ^ of_double(of_double(b)) * 3)
DOUBLES(double_narrowing, of_float(a) ^ of_float((_Float16)(b / 4096)) << 32)

FLOATS(float_quotient, of_float(a / b))
FLOATS(float_root, of_float(__builtin_sqrtf(a)))
FLOATS(float_to_integer, __builtin_fabsf(a) < 9e18f ? (s64)a * 3 + (u64)__builtin_fabsf(a) : 0)
FLOATS(integer_to_float, of_float((s64)(of_float(a) * of_float(b))) ^ of_float(of_float(a) << id % 33) << 32)

EACH_ITEM(halves) {
  _Float16 a = (s16)hash(id) / 64.0f, b = (s16)hash(id + seed) / 4096.0f, sum = a + b, product = a * b, quotient = a / b;
  return of_float(sum) ^ of_float(product) << 16 ^ of_float(quotient) << 32;
}

EACH_ITEM(packed) {
  typedef float pair __attribute__((vector_size(8)));
  typedef _Float16 half_pair __attribute__((vector_size(4)));
  pair a = {any_float(id), any_float(seed)}, b = {any_float(id + 1), 2.5f}, c = a * b + (pair){b[1], a[0]};
  half_pair d = {(s8)id, (s8)seed}, e = {0.375, (s8)hash(id)}, f = d * e;
  f = f - d;
  return of_float(c[0]) ^ of_float(c[1]) << 32 ^ of_float(f[0]) * 3 ^ of_float(f[1]) * 5;
}
