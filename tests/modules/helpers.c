// The helpers that a finished module has built in, against arithmetic that needs none of them.
typedef unsigned __int128 u128;
typedef unsigned long long u64;
#define CHECK(condition) ((condition) ? (void)0 : __builtin_trap())

void *memmove(void *, const void *, unsigned long), *memset(void *, int, unsigned long);

static volatile u64 seed = 88172645463325252;
static u64 next(void) {
    u64 x = seed;
    x ^= x << 13, x ^= x >> 7, x ^= x << 17;
    return seed = x;
}

static void wide(void) {
    for (int round = 0; round < 500; round++) {
        volatile u128 a = ((u128)next() << 64 | next()) >> 1, b = ((u128)next() << 64 | next()) >> (1 + round % 120) | 1;
        volatile u128 quotient = a / b, remainder = a % b;
        CHECK(remainder < b && quotient * b + remainder == a);
        volatile __int128 negative = -(__int128)a;
        CHECK(negative / (__int128)b == -(__int128)quotient && negative % (__int128)b == -(__int128)remainder);
        volatile u128 exact = (u128)(next() >> 41) << round % 100;
        volatile double real = exact, below = -(__int128)exact;
        volatile float single = exact;
        CHECK(real == single && below == -real && (u128)real == exact && (__int128)-single == -(__int128)exact);
    }
}

static void extremes(void) {
    volatile double one = 1, two = 2, nan = __builtin_nan("");
    CHECK(__builtin_fmin(one, two) == 1 && __builtin_fmax(one, two) == 2);
    CHECK(__builtin_fmin(nan, two) == 2 && __builtin_fmaxf(one, nan) == 1);
}

static void memory(void) {
    static char bytes[100];
    volatile unsigned long length = 50;
    for (int i = 0; i < 100; i++) bytes[i] = i;
    memmove(bytes + 10, bytes, length);
    CHECK(bytes[9] == 9 && bytes[10] == 0 && bytes[59] == 49 && bytes[60] == 60);
    memmove(bytes, bytes + 10, length);
    memset(bytes + 50, 7, length - 1);
    CHECK(bytes[0] == 0 && bytes[49] == 49 && bytes[50] == 7 && bytes[98] == 7 && bytes[99] == 99);
}

void _start(void) { wide(), extremes(), memory(); }
