// Breakpoints, backtraces through inlined calls, and arguments of every kind.
#include <stdint.h>

typedef struct node { const char *name; struct node *next; unsigned low : 3; int high : 7; } node;
enum colour { RED, GREEN = 5, BLUE = -2 };
union bits { float number; uint32_t word; };

static node last = { "last", 0, 5, -9 };
node first = { "first", &last, 1, 2 };
int table[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
union bits one = { 1.0f };
_Thread_local int mine = 77;
volatile int sink, seed = 3;

__attribute__((noinline, weak)) void keep(const void *address) { sink = address != 0; }

__attribute__((noinline)) int leaf(int small, long long wide, double real, float single, enum colour colour) {
    sink = small; // leaf
    return small + (wide >> 32) + (int)wide + real + single + colour;
}

static inline __attribute__((always_inline)) int inlined(int doubled) {
    int result = leaf(doubled, 0x500000000 + doubled, doubled / 4.0, doubled / 8.0f, doubled ? GREEN : BLUE);
    return result + doubled;
}

__attribute__((noinline)) int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
    int sum = inlined(a * 2);
    return sum + a + b + c + d + e + f + g + h + i + j;
}

__attribute__((noinline)) int framed(const node *list, int length) {
    static int calls = 40;
    int varying[length];
    _Alignas(64) short aligned[2] = { 7, 8 };
    for (int index = 0; index < length; index++) varying[index] = index * index;
    keep(varying), keep(aligned), keep(&calls);
    int total = many(seed, 2, 3, 4, 5, 6, 7, 8, 9, 10);
    keep(varying), keep(aligned);
    return total + list->low + length;
}

int main(void) {
    sink = framed(&first, seed) + mine;
    return 0;
}

// gdb: break calls.c:18
// gdb: continue
// gdb: backtrace
// shows: #0  leaf (small=6, wide=21474836486, real=1.5, single=0.75, colour=GREEN) at calls.c:18
// shows: in inlined (doubled=
// shows unoptimised: 6
// shows: ) at calls.c:23
// shows: many (a=3, b=2, c=3, d=4, e=5, f=6, g=7, h=8, i=9, j=10) at calls.c:28
// shows: in framed (list=
// shows: <first>, length=3) at calls.c:38
// shows: in main () at calls.c:44
// gdb: frame 3
// gdb: print *list->next
// shows: "last", next = 0x0, low = 5, high = -9}
// gdb: print aligned
// shows: {7, 8}
// gdb: print calls
// shows: 40
// gdb unoptimised: print varying[2]
// shows unoptimised: = 4
// gdb: print table
// shows: {{1, 2, 3}, {4, 5, 6}}
// gdb: print/x one.word
// shows: 0x3f800000
// gdb: print (enum colour)-2
// shows: BLUE
// gdb: info address mine
// shows: thread-local variable at offset 0x
// gdb: ptype leaf
// shows: int (int, long long, double, float, enum colour)
// gdb: frame 0
// gdb: finish
// shows: Value returned is $
// shows: = 24
// gdb: break keep
// gdb: continue
// shows: keep (address=0x
// gdb: backtrace
// shows: length=3) at calls.c:39
