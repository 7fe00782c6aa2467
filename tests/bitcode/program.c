// As many kinds of record as one program can have that every target compiles. It is never run.
#include <stdarg.h>
#include <stdatomic.h>

typedef unsigned long long u64;
enum colour { RED = -1, GREEN = 7, BLUE = 1 << 30 };
enum wide : u64 { TOP = 0xffffffffffffffffull };
struct bits { unsigned low : 3; signed middle : 11; u64 high : 40; };
struct __attribute__((packed)) tight { char tag; int value; };
struct node { struct node *next; union { int number; char bytes[4]; }; const char *name; };

static const char greeting[] = "bytes: \0\x01\xff\"\\";
const short squares[2][4] = {{0, 1, 4, 9}, {16, 25, 36, -49}};
const double ratios[] = {0.1, -0.0, 1e300};
struct node ring[2] = {{&ring[1], {1}, greeting + 3}, {&ring[0], {.bytes = "abc"}, "second"}};
struct bits fields = {5, -3, 1ull << 39};
struct tight tight = {'t', -1};
enum wide widest = TOP;
__attribute__((weak, aligned(64))) long sparse[40] = {[37] = -5};
__attribute__((section(".data.own"), used)) static volatile int kept = 3;
__attribute__((visibility("hidden"))) _Atomic u64 counter;

static inline int clamp(int value, int low, int high) { return value < low ? low : value > high ? high : value; }

int walk(const struct node *restrict start, enum colour colour) {
    int sum = 0;
    for (const struct node *node = start; node; node = node->next) {
        int part = clamp(node->number, -100, 100);
        if (__builtin_expect(part == colour, 0)) goto done;
        sum += part * squares[part & 1][sum & 3] + node->name[0];
    }
done:
    return sum;
}

u64 choose(unsigned which, u64 a, u64 b) {
    switch (which) {
    case 0: return a / (b | 1);
    case 1: return (long long)a >> (b & 63);
    case 2: return __builtin_bswap64(a) ^ ~b;
    case 3: return (signed char)a + (unsigned short)b;
    case 4: fields.middle = a; return fields.high + tight.value;
    case 5: return __builtin_add_overflow(a, b, &a) ? widest : a;
    case 6: __builtin_unreachable();
    case 4000000000u: return kept + sparse[b % 40];
    default: return a - b;
    }
}

u64 count(u64 step) {
    u64 seen = atomic_fetch_add_explicit(&counter, step, memory_order_relaxed);
    atomic_compare_exchange_strong(&counter, &seen, step);
    return seen + atomic_exchange(&counter, 1);
}

void copy(struct node *to, int index) {
    struct node local[2] = {0};
    local[index & 1] = ring[0];
    __asm__ volatile("" : : "r"(index) : "memory");
    *to = local[1];
}

#ifndef __bpf__
typedef float floats __attribute__((vector_size(16)));

floats mix(floats a, floats b, int lane) {
    a = __builtin_shufflevector(a, -b, 7, 0, 2, 5) * (floats){1, 2, 3, 4} + 0.5f;
    a[lane & 3] = b[1];
    return a;
}

double measure(float x, int n) {
    atomic_thread_fence(memory_order_seq_cst);
    double sum = atomic_load_explicit(&counter, memory_order_acquire) & 0xffff;
    for (int i = 0; i < n; i++) sum += x > ratios[i % 3] ? __builtin_fabs(sum) : (unsigned)(x / 3);
    return sum;
}
#endif

#if !defined __bpf__ && !defined __AMDGPU__
extern int elsewhere(const char *, ...) __attribute__((weak));
int stroll(const struct node *, enum colour) __attribute__((alias("walk")));
_Thread_local int depth = 2;
long double precise = 1.0L / 3;
unsigned _BitInt(100) odd = 0xfffffffffffffffffffuwb;

__attribute__((constructor(200))) static void start(void) { depth += elsewhere ? elsewhere("%d", 1, 2.0, tight) : 0; }

int interpret(const unsigned char *code, int length, ...) {
    static const void *const steps[] = {&&add, &&call, &&stop};
    int stack[length], top = 0;
    va_list list;
    va_start(list, length);
    goto *steps[*code++];
add:
    stack[top++] = va_arg(list, int) + (int)(odd = odd * 3 >> 1) + (int)(precise *= 2);
    goto *steps[*code++];
call:
    top = va_arg(list, int (*)(int *))(stack);
    goto *steps[*code++];
stop:
    va_end(list);
    return stack[0];
}
#endif
