// Matrix products on the MFMA units. The elements are small integers, so the order of the sums does not matter.

enum { INNER = 64 };

#ifndef HOST
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))

// `a` has a row for each row of the product and `b` one for each column. A lane gives `run` neighbours of each
// to an instruction, and `row` says where its result `i` belongs.
#define PRODUCT(name, size, Sum, sums, Factor, Element, run, instruction, row)                        \
  KERNEL name(GLOBAL s32 *c, const GLOBAL s8 *a, const GLOBAL s8 *b, u32 inner) {                     \
    u32 line = ITEM_X % size, part = ITEM_X / size;                                                   \
    VECTOR(Sum, sums) sum = 1;                                                                        \
    for (u32 start = 0; start < inner; start += 64 / size * run) {                                    \
      union { Factor whole; Element each[run]; } left, right;                                         \
      for (u32 i = 0; i < run; i++) {                                                                 \
        u32 at = line * inner + start + part * run + i;                                               \
        left.each[i] = a[at], right.each[i] = b[at];                                                  \
      }                                                                                               \
      sum = __builtin_amdgcn_mfma_##instruction(left.whole, right.whole, sum, 0, 0, 0);               \
    }                                                                                                 \
    for (u32 i = 0; i < sums; i++) c[(row) * size + line] = sum[i];                                   \
  }
typedef VECTOR(_Float16, 4) halves;

#else
static void launch_product(const char *kernel, int size) {
  s8 a[size][INNER], b[size][INNER];
  s32 c[size][size];
  for (int i = 0; i < size * INNER; i++) ((s8 *)a)[i] = (s8)hash(i) / 4, ((s8 *)b)[i] = (s8)hash(~i) / 4;
  for (int row = 0; row < size; row++)
    for (int column = 0; column < size; column++) {
      c[row][column] = 1;
      for (int k = 0; k < INNER; k++) c[row][column] += a[row][k] * b[column][k];
    }
  launch(kernel, 64, 1, 64, 1), OUTPUT(c), INPUT(a), INPUT(b), NUMBER(INNER);
}
#define PRODUCT(name, size, ...) REFERENCE(name) { launch_product(#name, size); }
#endif

PRODUCT(floats16, 16, float, 4, float, float, 1, f32_16x16x4f32, 4 * part + i)
PRODUCT(floats32, 32, float, 16, float, float, 1, f32_32x32x2f32, i / 4 * 8 + 4 * part + i % 4)
PRODUCT(halves16, 16, float, 4, halves, _Float16, 4, f32_16x16x16f16, 4 * part + i)
PRODUCT(halves32, 32, float, 16, halves, _Float16, 4, f32_32x32x8f16, i / 4 * 8 + 4 * part + i % 4)
PRODUCT(bytes16, 16, s32, 4, s64, s8, 8, i32_16x16x32_i8, 4 * part + i)
PRODUCT(doubles16, 16, double, 4, double, double, 1, f64_16x16x4f64, 4 * i + part)
