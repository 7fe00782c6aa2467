// Kernels whose work-items cooperate through local memory, barriers and atomics. No size is a multiple of 64.

enum { COUNT = 1000, GROUP = 160, GROUPS = 7, TILE = 12, ROWS = 30, INNER = 29, COLUMNS = 20, WIDTH = 45, HEIGHT = 13 };

#ifndef HOST
KERNEL reduction(GLOBAL s64 *total, const GLOBAL s32 *in, u32 count) {
  LOCAL s64 sums[GROUP];
  u32 item = ITEM_X;
  s64 sum = 0;
  for (u32 at = GROUP_X * GROUP + item; at < count; at += 2 * GROUP) sum += in[at];
  sums[item] = sum;
  for (u32 step = 128; step > 0; step /= 2) {
    barrier();
    if (item < step && item + step < GROUP) sums[item] += sums[item + step];
  }
  if (item == 0) __atomic_fetch_add(total, sums[0], __ATOMIC_RELAXED);
}

KERNEL scan(GLOBAL u32 *out, const GLOBAL u32 *in, u32 count) {
  LOCAL u32 sums[2][GROUP];
  u32 item = ITEM_X, at = GROUP_X * GROUP + item, side = 0;
  sums[0][item] = at < count ? in[at] : 0;
  for (u32 step = 1; step < GROUP; step *= 2, side ^= 1) {
    barrier();
    u32 sum = sums[side][item];
    if (item >= step) sum += sums[side][item - step];
    sums[side ^ 1][item] = sum;
  }
  if (at < count) out[at] = sums[side][item];
}

KERNEL product(GLOBAL float *c, const GLOBAL float *a, const GLOBAL float *b, u32 rows, u32 inner, u32 columns) {
  LOCAL float left[TILE][TILE], right[TILE][TILE];
  u32 x = ITEM_X, y = ITEM_Y, column = GROUP_X * TILE + x, row = GROUP_Y * TILE + y;
  float sum = 0;
  for (u32 start = 0; start < inner; start += TILE) {
    left[y][x] = row < rows && start + x < inner ? a[row * inner + start + x] : 0;
    right[y][x] = column < columns && start + y < inner ? b[(start + y) * columns + column] : 0;
    barrier();
    for (u32 k = 0; k < TILE; k++) sum = __builtin_fmaf(left[y][k], right[k][x], sum);
    barrier();
  }
  if (row < rows && column < columns) c[row * columns + column] = sum;
}

KERNEL histogram(GLOBAL u32 *bins, const GLOBAL u8 *in, u32 count) {
  LOCAL u32 counts[256];
  for (u32 bin = ITEM_X; bin < 256; bin += GROUP) counts[bin] = 0;
  barrier();
  for (u32 at = GROUP_X * GROUP + ITEM_X; at < count; at += 2 * GROUP)
    __scoped_atomic_fetch_add(&counts[in[at]], 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  barrier();
  for (u32 bin = ITEM_X; bin < 256; bin += GROUP)
    if (counts[bin]) __scoped_atomic_fetch_add(&bins[bin], counts[bin], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

typedef u8 pixel __attribute__((ext_vector_type(4)));
typedef s32 wide_pixel __attribute__((ext_vector_type(4)));

KERNEL sharpen(GLOBAL pixel *out, const GLOBAL pixel *in, s32 width, s32 height) {
  s32 x = GROUP_X * 10 + ITEM_X, y = GROUP_Y * 7 + ITEM_Y, at = y * width + x;
  if (x >= width || y >= height) return;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
    out[at] = in[at];
    return;
  }
#define WIDE(offset) __builtin_convertvector(in[at + offset], wide_pixel)
  wide_pixel sum = (8 * WIDE(0) - WIDE(-1) - WIDE(1) - WIDE(-width) - WIDE(width)) >> 2;
  sum = __builtin_elementwise_min(__builtin_elementwise_max(sum, (wide_pixel)0), (wide_pixel)255);
  out[at] = __builtin_convertvector(sum, pixel);
}

#else
REFERENCE(sums) {
  s32 in[COUNT];
  u32 prefixes[COUNT], bins[256] = {0}, no_bins[256] = {0};
  u8 bytes[COUNT];
  s64 start[1] = {5}, total[1] = {5};
  for (int i = 0; i < COUNT; i++) {
    total[0] += in[i] = hash(i);
    prefixes[i] = in[i] + (i % GROUP ? prefixes[i - 1] : 0);
    bins[bytes[i] = in[i] & in[i] >> 8]++;
  }
  launch("reduction", 2 * GROUP, 1, GROUP, 1), UPDATED(start, total), INPUT(in), NUMBER(COUNT);
  launch("scan", GROUPS * GROUP, 1, GROUP, 1), OUTPUT(prefixes), INPUT(in), NUMBER(COUNT);
  launch("histogram", 2 * GROUP, 1, GROUP, 1), UPDATED(no_bins, bins), INPUT(bytes), NUMBER(COUNT);
}

REFERENCE(product) {
  float a[ROWS * INNER], b[INNER * COLUMNS], c[ROWS * COLUMNS] = {0};
  for (int i = 0; i < ROWS * INNER; i++) a[i] = (s8)hash(i) / 7.0f;
  for (int i = 0; i < INNER * COLUMNS; i++) b[i] = (s8)hash(~i) / 3.0f;
  for (int i = 0; i < ROWS * COLUMNS; i++)
    for (int k = 0; k < INNER; k++) c[i] = __builtin_fmaf(a[i / COLUMNS * INNER + k], b[k * COLUMNS + i % COLUMNS], c[i]);
  launch("product", 2 * TILE, 3 * TILE, TILE, TILE), OUTPUT(c), INPUT(a), INPUT(b);
  NUMBER(ROWS), NUMBER(INNER), NUMBER(COLUMNS);
}

REFERENCE(sharpen) {
  u8 in[HEIGHT][WIDTH][4], out[HEIGHT][WIDTH][4];
  for (int i = 0; i < sizeof in; i++) ((u8 *)out)[i] = ((u8 *)in)[i] = hash(i);
  for (int y = 1; y < HEIGHT - 1; y++)
    for (int x = 1; x < WIDTH - 1; x++)
      for (int c = 0; c < 4; c++) {
        int sum = (8 * in[y][x][c] - in[y][x - 1][c] - in[y][x + 1][c] - in[y - 1][x][c] - in[y + 1][x][c]) >> 2;
        out[y][x][c] = sum < 0 ? 0 : sum > 255 ? 255 : sum;
      }
  launch("sharpen", 50, 14, 10, 7), OUTPUT(out), INPUT(in), NUMBER(WIDTH), NUMBER(HEIGHT);
}
#endif
