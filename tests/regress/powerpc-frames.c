// TARGETS: pwr8 pwr9 pwr10
// Unwinding through every shape of frame, wide atomics, spilled conditions and merged selects.

#include <unwind.h>

#define CHECK(ok) do { if (!(ok)) return __LINE__; } while (0)
#define APART __attribute__((noinline, disable_tail_calls))

typedef int Vector __attribute__((vector_size(16)));

static int frames;
static volatile int one = 1;

static _Unwind_Reason_Code count(struct _Unwind_Context *context, void *unused) {
    frames++;
    return _URC_NO_REASON;
}

APART void walk(void *escaped) { _Unwind_Backtrace(count, escaped); }

APART void large(void) {
    char buffer[70000];
    walk(buffer);
}

APART void dynamic(int size) {
    char buffer[size];
    large();
    __asm__ volatile("" : : "r"(buffer) : "memory");
}

APART int wrapped(int early, double x, Vector v) {
    if (early) return 0;
    dynamic(one * 100);
    return (int)(x * 2) + (v + v)[one];
}

APART double choose(int k, double a, double b, double c) {
    double x = k ? a : b, y = k ? c : x, z = k ? c * c : a;
    return x * 100 + y * 10 + z;
}

#define EACH(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9)
#define COMPARE(i) _Bool c##i = keys[i] < limit;
#define PICK(i) sum = sum * 3 + (c##i ? values[n] : n + i);

APART unsigned long many_conditions(const long *keys, long limit, const long *values, int rounds) {
    unsigned long sum = 0;
    EACH(COMPARE)
    for (int n = 0; n < rounds; n++) {
        EACH(PICK)
        if (n == 1) walk(0);
    }
    return sum;
}

int main(void) {
    walk(0);
    int below = frames;
    frames = 0;
    CHECK(wrapped(one, 0, (Vector){0}) == 0);
    CHECK(wrapped(one - 1, 2.5, (Vector){1, 2, 3, 4}) == 9);
    CHECK(frames == below + 3);

    CHECK(choose(one, 1, 2, 3) == 139 && choose(one - 1, 1, 2, 3) == 221);

    static const long keys[10] = {5, 1, 7, 2, 2, 9, 0, 8, 3, 6}, values[3] = {40, 50, 60};
    unsigned long expected = 0;
    for (volatile int n = 0; n < 3; n++)
        for (volatile int i = 0; i < 10; i++) expected = expected * 3 + (keys[i] < 4 ? values[n] : n + i);
    CHECK(many_conditions(keys, one * 4, values, one * 3) == expected);

    // Under QEMU 7.2 a conditional store of 16 bytes never succeeds, so none is tried.
    static volatile _Atomic __int128 wide = (__int128)1 << 64 | 7;
    __int128 held = (__int128)one << 64 | 7, seen = 7;
    CHECK(wide == held);
    CHECK(!__c11_atomic_compare_exchange_strong(&wide, &seen, 1, 5, 5) && seen == held);
    return 0;
}
