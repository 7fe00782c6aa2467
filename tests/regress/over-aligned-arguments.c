// TARGETS: hexagon
// A copy on the stack is aligned as its type asks, even beyond what the stack is: va_arg rounds the address itself.
#include <stdarg.h>

struct wide { _Alignas(32) long long first; long long second; };

__attribute__((noinline)) long long last(int count, ...) {
  va_list list;
  va_start(list, count);
  while (count--) va_arg(list, int);
  struct wide found = va_arg(list, struct wide);
  va_end(list);
  return found.first - found.second;
}

int main(void) {
  for (volatile int depth = 1; depth <= 32; depth += 8) {
    volatile char padding[depth];
    struct wide given = {padding[0] = 50, 8};
    if (last(0, given) != 42 || last(6, 1, 2, 3, 4, 5, 6, given) != 42) return 1;
  }
  return 0;
}
