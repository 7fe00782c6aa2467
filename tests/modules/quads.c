// The built-in helpers for long double, against what the front end folds, on every pair of hard numbers.
typedef long double quad;
#define NUMBERS(X, ...) \
    X(0.0L, __VA_ARGS__) X(-0.0L, __VA_ARGS__) X(1.0L, __VA_ARGS__) X(-3.0L, __VA_ARGS__) X(0.1L, __VA_ARGS__) \
    X(0x1.0000000000000000000000000001p0L, __VA_ARGS__) X(-0x1.ffffffffffffffffffffffffffffp-1L, __VA_ARGS__) \
    X(0x1p-113L, __VA_ARGS__) X(0x1.8p-114L, __VA_ARGS__) X(0x1.000001p0L, __VA_ARGS__) X(-1e-310L, __VA_ARGS__) \
    X(123456789012345678901.0L, __VA_ARGS__) X(__LDBL_MAX__, __VA_ARGS__) X(-__LDBL_MIN__, __VA_ARGS__) \
    X(__LDBL_DENORM_MIN__, __VA_ARGS__) X(0x3p-16494L, __VA_ARGS__) X(0.5L, __VA_ARGS__) \
    X(__builtin_infl(), __VA_ARGS__) X(-__builtin_infl(), __VA_ARGS__) X(__builtin_nanl(""), __VA_ARGS__)
// A macro does not expand within itself, so the inner list waits for another scan.
#define NOTHING
#define NUMBERS_LATER() NUMBERS
#define AGAIN(...) __VA_ARGS__
#define ROW(a, _) NUMBERS_LATER NOTHING()(CASE, a)
#define CASE(b, a) {a, b, {(a) + (b), (a) - (b), (a) * (b), (a) / (b), (double)(a), (float)(a)}, {(a) < (b), (a) == (b), (a) >= (b)}},

static const volatile struct { quad a, b, results[6]; int tests[3]; } cases[] = {AGAIN(NUMBERS(ROW, _))};

static void same(quad a, quad b) {
    if (a != a ? b == b : __builtin_bit_cast(__int128, a) != __builtin_bit_cast(__int128, b)) __builtin_trap();
}

void _start(void) {
    for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
        quad a = cases[i].a, b = cases[i].b, results[] = {a + b, a - b, a * b, a / b, (double)a, (float)a};
        int tests[] = {a < b, a == b, a >= b};
        for (int j = 0; j < 6; j++) same(results[j], cases[i].results[j]);
        for (int j = 0; j < 3; j++) if (tests[j] != cases[i].tests[j]) __builtin_trap();
    }
    volatile int small = -7;
    volatile unsigned __int128 large = -1;
    volatile quad real = -123456789012.75L;
    same(small, -7.0L), same(large, 0x1p128L), same((unsigned long long)large, 0x1p64L - 1);
    if ((long long)real != -123456789012 || (unsigned __int128)-real != 123456789012) __builtin_trap();
}
