// What a linker would do: data, the table, constructors, the stack, weak symbols and imports.
__attribute__((import_module("wasi_snapshot_preview1"), import_name("proc_exit"))) _Noreturn void leave(int);
__attribute__((weak)) extern int absent, missing(void);
extern char __heap_base;

static volatile int order;
__attribute__((constructor(300))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor(200))) static void first(void) { order = order * 10 + 1; }

static int twice(int x) { return 2 * x; }
static int square(int x) { return x * x; }
int (*volatile operations[])(int) = {twice, square};
int zeros[1000], numbers[] = {3, 4, 5}, *volatile inside = &numbers[1];
_Thread_local volatile int own = 6;

__attribute__((noinline)) static int sum(int count, ...) {
    __builtin_va_list list;
    __builtin_va_start(list, count);
    int total = 0;
    while (count--) total += __builtin_va_arg(list, int);
    return total;
}

__attribute__((export_name("_start"))) void run(void) {
    if (order != 12) leave(1);
    if (operations[0](*inside) != 8 || operations[1](own) != 36) leave(2);
    if (&absent || missing) leave(3);
    if (sum(3, zeros[999], numbers[0], numbers[2]) != 8) leave(4);
    if ((unsigned long)&__heap_base < (unsigned long)&zeros[1000]) leave(5);
}
