// The library half of the test of thread-local storage: a variable in each model that a shared library
// may use. threads-main.c has the checks.

#define MODEL(name) __attribute__((tls_model(name)))

_Thread_local int general = 1;
extern _Thread_local int of_main;
static _Thread_local long long own[3] MODEL("local-dynamic") = {2, 3, 4};
__attribute__((visibility("hidden"))) _Thread_local char hidden;
_Thread_local short initial MODEL("initial-exec") = 5;
static _Thread_local _Alignas(64) char large[70000];

int *address_of_general(void) { return &general; }

long long advance(int rounds) {
    for (int i = 0; i < rounds; i++) {
        general += 1;
        of_main += 10;
        own[i % 3] += 100;
        hidden += 1;
        initial += 1000;
        large[69999 - i] += 2;
    }
    return general + of_main + own[0] + own[1] + own[2] + hidden + initial + large[69999] + (long)large % 64;
}
