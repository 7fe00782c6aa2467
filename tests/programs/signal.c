/* Ten loops of signal processing, each run once for 1,000 iterations. Prints a checksum of each result. */
#include <stdint.h>
#include <stdio.h>

#define KERNEL __attribute__((noinline))
enum { N = 1000, TAPS = 4 };

KERNEL int32_t kernel_dot_product(const int16_t *a, const int16_t *b, int n) {
  int32_t sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[i];
  return sum;
}

KERNEL void kernel_saxpy(float *restrict y, const float *restrict x, float a, int n) {
  for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
}

KERNEL void kernel_fir(int32_t *restrict y, const int16_t *restrict x, const int16_t *restrict h, int n) {
  for (int i = 0; i < n; i++) {
    int32_t sum = 0;
    for (int k = 0; k < TAPS; k++) sum += x[i + k] * h[k];
    y[i] = sum >> 4;
  }
}

KERNEL void kernel_biquad(float *restrict y, const float *restrict x, const float *restrict c, int n) {
  float x1 = 0, x2 = 0, y1 = 0, y2 = 0;
  for (int i = 0; i < n; i++) {
    float out = c[0] * x[i] + c[1] * x1 + c[2] * x2 - c[3] * y1 - c[4] * y2;
    x2 = x1, x1 = x[i], y2 = y1, y1 = y[i] = out;
  }
}

KERNEL void kernel_complex_multiply(float *restrict z, const float *restrict a, const float *restrict b, int n) {
  for (int i = 0; i < n; i++) {
    z[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
    z[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
  }
}

KERNEL uint32_t kernel_absolute_differences(const uint8_t *a, const uint8_t *b, int n) {
  uint32_t sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] > b[i] ? a[i] - b[i] : b[i] - a[i];
  return sum;
}

KERNEL void kernel_prefix_sum(int32_t *restrict y, const int32_t *restrict x, int n) {
  int32_t sum = 0;
  for (int i = 0; i < n; i++) y[i] = sum += x[i];
}

KERNEL uint32_t kernel_table_crc(const uint32_t *table, const uint8_t *bytes, int n) {
  uint32_t crc = -1;
  for (int i = 0; i < n; i++) crc = table[(crc ^ bytes[i]) & 255] ^ crc >> 8;
  return ~crc;
}

KERNEL int32_t kernel_maximum(const int32_t *x, int n) {
  int32_t best = INT32_MIN;
  for (int i = 0; i < n; i++) best = x[i] > best ? x[i] : best;
  return best;
}

KERNEL void kernel_saturating_mix(int16_t *restrict y, const int16_t *restrict a, const int16_t *restrict b, int gain, int n) {
  for (int i = 0; i < n; i++) {
    int32_t mixed = a[i] + (b[i] * gain >> 8);
    y[i] = mixed > INT16_MAX ? INT16_MAX : mixed < INT16_MIN ? INT16_MIN : mixed;
  }
}

static void show(const void *data, size_t bytes) {
  uint32_t hash = 0;
  for (size_t i = 0; i < bytes; i++) hash = hash * 31 + ((const uint8_t *)data)[i];
  printf("%08x\n", hash);
}

int16_t halves[3][N + TAPS];
int32_t words[2][N];
uint8_t bytes[2][N];
float floats[3][2 * N], coefficients[5] = {0.5f, 0.25f, 2, 1, 0};
volatile int count = N;

int main(void) {
  uint32_t seed = 1;
  for (int i = 0; i < 2 * N; i++) {
    seed = seed * 1664525 + 1013904223;
    /* Small whole numbers are exact, whether or not products are fused. */
    floats[i & 1][i] = (int)(seed >> 26) - 32, floats[~i & 1][i] = (int)(seed >> 20 & 63) - 32;
    halves[i & 1][i / 2] = (int32_t)seed >> 22, words[i & 1][i / 2] = (int32_t)seed >> 11, bytes[i & 1][i / 2] = seed >> 13;
  }
  int n = count;
  uint32_t scalars[] = {kernel_dot_product(halves[0], halves[1], n), kernel_absolute_differences(bytes[0], bytes[1], n),
                        kernel_table_crc((uint32_t *)words[0], bytes[0], n), kernel_maximum(words[0], n)};
  show(scalars, sizeof scalars);
  kernel_saxpy(floats[0], floats[1], n / 250, n), show(floats[0], sizeof floats[0]);
  kernel_fir(words[1], halves[0], halves[1], n), show(words[1], sizeof words[1]);
  kernel_biquad(floats[2], floats[0], coefficients, n), show(floats[2], sizeof floats[2]);
  kernel_complex_multiply(floats[2], floats[0], floats[1], n), show(floats[2], sizeof floats[2]);
  kernel_prefix_sum(words[1], words[0], n), show(words[1], sizeof words[1]);
  kernel_saturating_mix(halves[2], halves[0], halves[1], 30 * n, n), show(halves[2], sizeof halves[2]);
}
