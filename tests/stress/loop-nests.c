// Nests whose accumulator can live in the element that receives it, checked against volatile twins
// that no pass may reorder. The sizes include empty loops, and the last call has overlapping arrays.
#include <stdlib.h>
#include <string.h>

enum { N = 40 };
#define KERNELS(prefix, V)                                                                         \
  __attribute__((noinline)) void prefix##product(int n, int depth, V float *restrict c,            \
                                                 V float *restrict a, V float *restrict b) {       \
    for (int i = 0; i < n; i++)                                                                    \
      for (int j = 0; j < n; j++) {                                                                \
        float sum = 0;                                                                             \
        for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * n + j];                    \
        c[i * n + j] = sum;                                                                        \
      }                                                                                            \
  }                                                                                                \
  __attribute__((noinline)) void prefix##sums(int n, int rows, V float *restrict out,              \
                                              V float *restrict in) {                              \
    for (int j = 0; j < n; j++) {                                                                  \
      float sum = 0;                                                                               \
      for (int k = 0; k < rows; k++) sum += in[k * n + j];                                         \
      out[j] = sum;                                                                                \
    }                                                                                              \
  }                                                                                                \
  __attribute__((noinline)) void prefix##covariance(int n, int rows, V float *restrict out,        \
                                                    V float *restrict in, V float *restrict mean) { \
    for (int i = 0; i < n; i++)                                                                    \
      for (int j = i; j < n; j++) {                                                                \
        float sum = 0;                                                                             \
        for (int k = 0; k < rows; k++) sum += (in[k * n + i] - mean[i]) * (in[k * n + j] - mean[j]); \
        out[i * n + j] = sum / (rows + 1);                                                         \
      }                                                                                            \
  }                                                                                                \
  __attribute__((noinline)) void prefix##by_columns(int n, int depth, V float *restrict c,         \
                                                    V float *restrict a, V float *restrict b) {    \
    for (int j = 0; j < n; j++)                                                                    \
      for (int i = 0; i < depth; i++) {                                                            \
        float sum = 0;                                                                             \
        for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * n + j];                    \
        c[i * n + j] = sum + j;                                                                    \
      }                                                                                            \
  }                                                                                                \
  __attribute__((noinline)) void prefix##colliding(int n, int depth, V float *restrict c,          \
                                                   V float *restrict a, V float *restrict b) {     \
    for (int j = 0; j < n; j++)                                                                    \
      for (int i = 0; i < depth; i++) {                                                            \
        float sum = 0;                                                                             \
        for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * n + j];                    \
        c[i * 3 + j] = sum;                                                                        \
      }                                                                                            \
  }                                                                                                \
  __attribute__((noinline)) void prefix##planes(int n, int rows, int planes, V float *restrict out, \
                                                V float *restrict in) {                            \
    for (int j = 0; j < n; j++) {                                                                  \
      float sum = j;                                                                               \
      for (int p = 0; p < planes; p++)                                                             \
        for (int k = 0; k < rows; k++) sum = sum * 0.5f + in[(p + k) * n + j];                     \
      out[j] = sum;                                                                                \
    }                                                                                              \
  }                                                                                                \
  __attribute__((noinline)) void prefix##overlapping(int n, int rows, V float *out, V float *in) { \
    for (int j = 0; j < n; j++) {                                                                  \
      float sum = 0;                                                                               \
      for (int k = 0; k < rows; k++) sum += in[k * n + j];                                         \
      out[j] = sum;                                                                                \
    }                                                                                              \
  }

KERNELS(plain_, )
KERNELS(ordered_, volatile)

static float a[N * N], b[N * N], found[N * N], expected[N * N];

static void compare(void) {
  if (memcmp(found, expected, sizeof found)) abort();
}

int main(void) {
  static const int sizes[][2] = {{N, N}, {7, 13}, {1, 1}, {5, 0}, {0, 5}};
  for (int i = 0; i < N * N; i++) a[i] = (i * 37 % 101) / 7.0f, b[i] = (i * 53 % 89) / 3.0f - 9;
  for (unsigned size = 0; size < sizeof sizes / sizeof *sizes; size++) {
    int n = sizes[size][0], m = sizes[size][1];
    plain_product(n, m, found, a, b), ordered_product(n, m, expected, a, b), compare();
    plain_sums(n, m, found, a), ordered_sums(n, m, expected, a), compare();
    plain_covariance(n, m, found, a, b), ordered_covariance(n, m, expected, a, b), compare();
    plain_by_columns(n, m, found, a, b), ordered_by_columns(n, m, expected, a, b), compare();
    plain_colliding(n, m, found, a, b), ordered_colliding(n, m, expected, a, b), compare();
    for (int p = 0; p < 4; p += 3)
      plain_planes(n, m / 2, p, found, a), ordered_planes(n, m / 2, p, expected, a), compare();
    plain_overlapping(n, m, found + 1, found), ordered_overlapping(n, m, expected + 1, expected), compare();
  }
  return 0;
}
