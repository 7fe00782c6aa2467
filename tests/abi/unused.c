// A program with a function and a variable that nothing uses, beside some that are used.
#ifdef FAR
#define PLACED __attribute__((section(".far")))
#else
#define PLACED
#endif

int unused_variable = 1;
PLACED int numbers[4] = {3, 5, 7, 11};
PLACED static volatile int step = 2;
static const char *const names[] = {"zero", "one", "two"};
static volatile long zeros[3];

int unused_function(int x) { return x * 3; }

__attribute__((noinline)) static int pick(int index) {
    switch (index) {
    case 0: return numbers[step];
    case 1: return names[step][1];
    case 2: return zeros[step] += 4;
    case 3: return numbers[0]++;
    case 4: return step++;
    default: return pick(index - 5) * 2 + zeros[0];
    }
}

int main(void) {
    int sum = 0;
    for (int index = 0; index < 2 + 2 * step - zeros[1] && index < 6; index++) sum += pick(index);
    return sum != 7 + 'w' + 4 + 3 + 2 + 2 * 11;
}
