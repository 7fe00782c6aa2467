// One half of the test of what only PowerPC passes: each function returns 0 if its arguments arrived.

#include "powerpc.h"

int floats(Floats a, Floats b, int n, Floats c) {
    return !(a.x[0] == 1 && a.x[6] == 7 && b.x[5] == 6 && b.x[6] == 7 && n == -3 && c.x[0] == 1 && c.x[6] == 7);
}

int doubles(int n, Doubles a, Doubles b, float last) { return !(n == 1 && a.x[7] == 8 && b.x[4] == 5 && b.x[7] == 8 && last == 2); }

int wide(int n, __int128 a, Aligned b, long c, __int128 d) { return !(n == 1 && a == WIDE && b.x == WIDE && c == 2 && d == -WIDE); }

int long_doubles(double a, long double b, long double c, Pairs d, Pairs e, long double f) {
    return !(a == 1 && b == THIRD && c == 2.5 && d.x[2] == 3 && e.x[1] == THIRD && e.x[2] == 3 && f == -THIRD);
}

int vectors(int n, Vectors a, Vectors b, long m) { return !(n == 1 && a.x[0][1] == 2 && b.x[6][3] == 9 && m == 5); }

int large(long n, Large a, int m) { return !(n == 1 && a.x[0] == 1 && a.x[202] == 9 && m == 2); }

int variadic(float first, ...) {
    va_list list;
    va_start(list, first);
    int wrong = first != 1 || va_arg(list, Vector)[2] != 3 || va_arg(list, long double) != THIRD;
    wrong |= va_arg(list, Floats).x[6] != 7 || va_arg(list, long double) != 2.5 || va_arg(list, Large).x[202] != 9;
    va_end(list);
    return wrong;
}

Doubles reversed(Doubles a) { return (Doubles){{a.x[7], a.x[6], a.x[5], a.x[4], a.x[3], a.x[2], a.x[1], a.x[0]}}; }
Pairs scaled(Pairs a, long double by) { return (Pairs){{a.x[0] * (double)by, __builtin_fabsl(-a.x[1]), (long)a.x[2]}}; }
__int128 negated(__int128 a) { return -a; }
