// The last call reads, through a va_list on the heap, arguments that its caller's frame holds.
#include <stdarg.h>
#include <stdlib.h>

static volatile int total;

__attribute__((noinline)) static void add_up(va_list list) {
  volatile int scratch[8] = {0};
  total = scratch[7] + va_arg(list, int) + 10 * va_arg(list, int);
}

__attribute__((noinline)) static void start(va_list *list, ...) {
  va_start(*list, list);
  add_up(*list);
}

int main(void) {
  start(malloc(sizeof(va_list)), 3, 3);
  return total != 33;
}
