// The other half of the test of what only PowerPC passes. The exit code is the line of the failed check.

#include "powerpc.h"

#define CHECK(ok) do { if (!(ok)) return __LINE__; } while (0)

Floats f = {{1, 2, 3, 4, 5, 6, 7}};
Doubles d = {{1, 2, 3, 4, 5, 6, 7, 8}};
Pairs p = {{1, THIRD, 3}};
Vectors v = {{{1, 2, 3, 4}, [6] = {6, 7, 8, 9}}};
Large l = {{1, [202] = 9}};

int main(void) {
    CHECK(!floats(f, f, -3, f));
    CHECK(!doubles(1, d, d, 2));
    CHECK(!wide(1, WIDE, (Aligned){WIDE}, 2, -WIDE));
    CHECK(!long_doubles(1, THIRD, 2.5, p, p, -THIRD));
    CHECK(!vectors(1, v, v, 5));
    CHECK(!large(1, l, 2));
    CHECK(!variadic(1, v.x[0], THIRD, f, 2.5L, l));
    CHECK(reversed(d).x[0] == 8 && reversed(d).x[7] == 1);
    Pairs q = scaled(p, 2.5);
    CHECK(q.x[0] == 2.5 && q.x[1] == THIRD && q.x[1] > (double)THIRD && q.x[2] == 3);
    CHECK(negated(WIDE) == -WIDE);
    return 0;
}
