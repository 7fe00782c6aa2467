// TARGETS: wasm32
// Calls through other function types, aliases, destructors, and an empty copy from past the memory.
#include <stdlib.h>
#include <string.h>

static volatile int seen, failed = 1;
static volatile size_t nothing;
__attribute__((noinline)) int note(int a, int b) { return seen = a + b; }
int other_name(int, int) __attribute__((alias("note")));
__attribute__((weak)) int replaceable(void) { return 3; }

__attribute__((destructor(200))) static void last(void) { _Exit(failed || seen != 99); }
__attribute__((destructor(300))) static void earlier(void) { seen = 99; }

int main(void) {
    ((void (*)(int, int, int))note)(1, 2, 3);
    if (seen != 3 || other_name(4, replaceable()) != 7) abort();
    memcpy((char *)-16, (char *)-32, nothing);
    failed = 0;
    return 1;
}
