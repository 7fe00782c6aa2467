// Nests that walk large arrays by columns. `KERNEL` names the one to run; it prints a hash of the result's bits.
#include <stdio.h>
#include <string.h>

enum { N = 1000, ROWS = 4000 };
static float a[ROWS * N], b[N * N], result[N * N];

__attribute__((noinline)) void product(int n, int rows, float *restrict out, float *restrict x, float *restrict y) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < n; k++) sum += x[i * n + k] * y[k * n + j];
      out[i * n + j] = sum;
    }
}

__attribute__((noinline)) void sums(int n, int rows, float *restrict out, float *restrict x, float *restrict y) {
  for (int round = 0; round < 100; round++)
    for (int j = 0; j < n; j++) {
      float sum = y[round];
      for (int k = 0; k < rows; k++) sum += x[k * n + j];
      out[round * n + j] = sum;
    }
}

__attribute__((noinline)) void covariance(int n, int rows, float *restrict out, float *restrict x, float *restrict mean) {
  for (int i = 0; i < n; i += 4)
    for (int j = i; j < n; j++) {
      float sum = 0;
      for (int k = 0; k < rows; k++) sum += (x[k * n + i] - mean[i]) * (x[k * n + j] - mean[j]);
      out[i * n + j] = sum / (rows - 1);
    }
}

int main(void) {
  for (int i = 0; i < ROWS * N; i++) a[i] = (i * 37 % 101) / 7.0f;
  for (int i = 0; i < N * N; i++) b[i] = (i * 53 % 89) / 3.0f - 9;
  KERNEL(N, ROWS, result, a, b);
  unsigned hash = 0, bits;
  for (int i = 0; i < N * N; i++) memcpy(&bits, &result[i], sizeof bits), hash = hash * 31 + bits;
  printf("%08x\n", hash);
}
