// TARGETS: arm thumb neon softfp cortex-m3 cortex-m4 pwr8 pwr9 pwr10
// Calls that must not grow the stack, whose arguments change places in registers and in memory.
#define APART __attribute__((noinline))
#define TAIL __attribute__((musttail)) return
#define ROUNDS 1000003

static volatile int zero;

APART int odd(unsigned n);
APART int even(unsigned n) { if (n == zero) return 1; TAIL odd(n - 1); }
APART int odd(unsigned n) { if (n == zero) return 0; TAIL even(n - 1); }

#define MANY int n, int a, long long b, int c, int d, int e, int f, int g, int h, long long i, char j, int k
APART long long turn(MANY);
APART long long rotate(MANY) {
  if (n == zero) return a + 10 * (c + 10 * (d + 10 * (e + 10 * (f + 10 * (g + 10 * (h + 10 * k)))))) + (b - i) * j;
  TAIL turn(n - 1, c, i, d, e, f, g, h, k, b, j, a);
}
APART long long turn(MANY) {
  volatile char local[100];
  local[99] = j;
  TAIL rotate(n, a, b, c, d, e, f, g, h, i, local[99], k);
}

#define REALS int n, double a, double b, double c, double d, double e, double f, double g, double h, \
  double i, double j, double k, double l, double m, float o, double p
APART double stay(REALS);
APART double exchange(REALS) {
  if (n == zero) return a - p + o + b + c + d + e + f + g + h + i + j + k + l + m;
  TAIL stay(n - 1, p, b, c, d, e, f, g, h, i, j, k, l, m, o + 1, a);
}
APART double stay(REALS) { TAIL exchange(n + zero, a, b, c, d, e, f, g, h, i, j, k, l, m, o, p); }

// Large enough to be passed as copies.
struct Record { int words[40]; };
APART int pass(int n, struct Record x, struct Record y);
APART int swap(int n, struct Record x, struct Record y) {
  if (n == zero) return x.words[0] * 1000 + x.words[39] * 100 + y.words[1] * 10 + y.words[39];
  TAIL pass(n - 1, y, x);
}
APART int pass(int n, struct Record x, struct Record y) { TAIL swap(n + zero, x, y); }

int main(void) {
  if (even(ROUNDS + zero)) return 1;
  if (rotate(ROUNDS + zero, 1 + zero, 1ll << 40, 2, 3, 4, 5, 6, 7, 0, 2 + zero, 8) != 32187654 - (1ll << 41)) return 2;
  if (exchange(ROUNDS + zero, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 101) != 112 + ROUNDS) return 3;
  struct Record x = {{1, 2, [39] = 3}}, y = {{4, 5, [39] = 6}};
  return swap(100001 + zero, x, y) == 4623 ? 0 : 4;
}
