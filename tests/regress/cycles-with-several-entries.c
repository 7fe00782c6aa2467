// Two nested cycles that are entered in several places and carry values, against a table-driven walk.
static volatile unsigned start = 1;

__attribute__((noinline)) static unsigned jumps(unsigned x, int fuel) {
    unsigned long long sum = 0;
    if (x % 3 == 0) goto b;
    if (x % 3 == 1) goto c;
a:  x = x * 5 + 1, sum += x;
    if (--fuel < 0) return sum ^ sum >> 32;
    if (x & 16) goto d;
b:  x = x * 7 + 3, sum ^= x;
    if (x & 32) goto e;
c:  x = x * 9 + 5, sum *= 3;
    if (x & 64) goto a;
d:  x = x * 11 + 7, sum -= x;
    if (--fuel < 0) return sum + 1;
    if (x & 128) goto b;
e:  x = x * 13 + 9, sum += 5;
    if (x & 256) goto d;
    goto a;
}

__attribute__((noinline)) static unsigned walk(unsigned x, int fuel) {
    unsigned long long sum = 0;
    for (volatile int at = (x % 3 + 1) % 3;;) {
        int here = at;
        x = x * (5 + 2 * here) + 1 + 2 * here;
        sum = here == 0 ? sum + x : here == 1 ? sum ^ x : here == 2 ? sum * 3 : here == 3 ? sum - x : sum + 5;
        if (here % 3 == 0 && --fuel < 0) return here ? sum + 1 : sum ^ sum >> 32;
        at = x & 16 << here ? "\3\4\0\1\3"[here] : (here + 1) % 5;
    }
}

int main(void) {
    for (unsigned x = start; x < 300; x++)
        if (jumps(x, x % 40) != walk(x, x % 40)) return 1;
    return 0;
}
