// TARGETS: hexagon
// Each test shares a full packet with its jump, which is taken to be near and turns out to lack an extender: the
// stores between take two words each.
volatile unsigned sink[16];
unsigned sums[3];

#define FOUR(n) sink[(n) & 15] = a, sink[(n) + 1 & 15] = b, sink[(n) + 2 & 15] = c, sink[(n) + 3 & 15] = a;
#define FORTY(n) FOUR(n) FOUR(n + 1) FOUR(n + 2) FOUR(n + 3) FOUR(n + 4) FOUR(n + 5) FOUR(n + 6) FOUR(n + 7) FOUR(n + 8) FOUR(n + 9)

__attribute__((noinline)) unsigned skips(unsigned a, unsigned b, unsigned c, unsigned skip) {
  a += 3, b += 5, c += 7;
  if (skip != 1) {
    FORTY(0) FORTY(1) FORTY(2) FORTY(3) FORTY(4)
    a ^= 64;
  }
  sums[0] = a, sums[1] = b, sums[2] = c;
  return a + b + c;
}

int main(void) {
  volatile unsigned one = 1;
  if (skips(one, one, one, one) != 18 || sink[0] != 0) return 1;
  return skips(one, one, one, one - 1) != 82 || sink[0] == 0;
}
