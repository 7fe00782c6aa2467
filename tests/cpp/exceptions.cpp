// Each way in which an exception meets a frame. The exit code is the line of the failed check.
#include <alloca.h>
#include <exception>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(ok) do { if (!(ok)) _Exit(__LINE__ % 255 + 1); } while (0)
#define APART __attribute__((noinline))

static char trace[256];
static int traced;
static volatile int zero;

static bool took(const char *expected) {
  trace[traced] = 0;
  traced = 0;
  return strcmp(trace, expected) == 0;
}

struct Note {
  char letter;
  ~Note() { trace[traced++] = letter; }
};
struct Base { virtual ~Base() {} virtual int id() const { return 1; } };
struct Other { long long padding = 7; virtual ~Other() {} };
struct Derived : Other, Base { int id() const override { return 2; } };
namespace { struct Hidden { double weight; }; }

// Overwrites the preserved registers of every kind before it throws.
APART static int raise(int kind) {
#if defined(__arm__) && defined(__ARM_FP)
  __asm__ volatile("" ::: "r4", "r5", "r8", "r10", "d8", "d9", "d15");
#elif defined(__powerpc__)
  __asm__ volatile("" ::: "r14", "r29", "r30", "f14", "f31", "v20", "v31");
#endif
  switch (kind + zero) {
  case 1: throw 11;
  case 2: throw Derived();
  case 3: throw Hidden{2.5};
  case 4: throw "text";
  case 5: throw 5.0f;
  }
  return kind * 3;
}

APART static int classify(int kind) {
  try {
    Note outer{'o'};
    try {
      Note inner{'i'};
      return raise(kind);
    } catch (int number) {
      return number;
    } catch (Hidden hidden) {
      return hidden.weight * 10;
    }
  } catch (const Base &base) {
    return 100 + base.id();
  } catch (const char *text) {
    return text[1];
  } catch (...) {
    return -1;
  }
}

// More values live across the calls, into the handler and out of it, than there are registers.
APART static double crowded(int rounds) {
#define EACH(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) X(17) X(18) X(19)
#define DECLARE(n) unsigned i##n = n + zero; double d##n = n + zero;
#define STEP(n) i##n = i##n * 3 + round; d##n += i##n & 7;
#define MEND(n) i##n ^= n * caught;
#define SUM(n) + i##n % 1000 + d##n
  EACH(DECLARE)
  for (int round = 0; round < abs(rounds); round++) {
    int caught = 11;
    if (rounds < 0) {
      EACH(STEP)
      if (round % 3 == 1) { EACH(MEND) continue; }
      EACH(STEP)
      if (round % 2 == 1) { EACH(MEND) }
      continue;
    }
    try {
      EACH(STEP)
      raise(round % 3 == 1);
      EACH(STEP)
      raise(round % 2);
    } catch (int caught) {
      EACH(MEND)
    }
  }
  return 0 EACH(SUM);
}

typedef int Vector __attribute__((vector_size(16)));
APART static Vector keeps_vector(Vector kept) {
  kept += kept;
  try { raise(1); } catch (int number) { kept += number; }
  return kept;
}

struct Large { long long words[6]; };
APART static Large large(int kind) { return {{1, 2, 3, 4, 5, raise(kind)}}; }
APART static long long wide(int kind) { return (long long)raise(kind) << 33; }
APART static double real(int kind) { return raise(kind) + 0.5; }
APART static int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, Large j) {
  return raise(a) + b + c + d + e + f + g + h + i + j.words[5];
}
APART static int variadic(int count, ...) {
  va_list list;
  va_start(list, count);
  Note note{'v'};
  int sum = 0;
  while (count--) sum += raise(va_arg(list, int));
  va_end(list);
  return sum;
}
int (*volatile by_pointer)(int) = raise;

APART static long long results(int kind) {
  long long sum = 0;
  try { sum += large(kind).words[5]; } catch (int) { sum -= 1; }
  try { sum += wide(kind); } catch (int) { sum -= 2; }
  try { sum += real(kind) * 2; } catch (int) { sum -= 4; }
  try { sum += many(kind, 1, 1, 1, 1, 1, 1, 1, 1, large(0)); } catch (int) { sum -= 8; }
  try { sum += variadic(3, 6, kind, 7); } catch (int) { sum -= 16; }
  try { sum += by_pointer(kind); } catch (int) { sum -= 32; }
  return sum;
}

APART static int moving_stack(int bytes) {
  alignas(64) volatile char fixed[70000];
  fixed[69999] = 3;
  char *more = (char *)alloca(bytes);
  memset(more, 4, bytes);
  try {
    volatile char scoped[bytes];
    scoped[0] = 1;
    raise(scoped[0]);
  } catch (int number) {
    return number + fixed[69999] + more[bytes - 1] + raise(6);
  }
  return 0;
}

// The quick path needs no frame.
APART static int descend(int depth) {
  if (depth == 0) return raise(1);
  if (depth < 0) return 0;
  Note note{char('0' + depth)};
  return descend(depth - 1) + 1;
}

APART static void rethrows() {
  try { raise(2); } catch (Base &) { Note note{'r'}; throw; }
}
struct CatchesWhileUnwinding {
  ~CatchesWhileUnwinding() { try { Note note{'d'}; raise(4); } catch (const char *) { trace[traced++] = 'c'; } }
};
struct Member { Note note; Member(char letter, int kind) : note{letter} { raise(kind); } };
struct Whole { Member first{'1', 0}, second{'2', 0}, third{'3', 1}; };

APART static void allows(int kind) throw(int, Base) { raise(kind); }
APART static void allows_floats(int kind) throw(float) { try { allows(kind); } catch (char) { } }
APART static void must_not_throw() noexcept { raise(1); }

static void small(int kind) { Note note{'s'}; if (kind) throw kind; }

int main() {
  CHECK(classify(6) == 18 && took("io"));
  CHECK(classify(1) == 11 && took("io"));
  CHECK(classify(2) == 102 && took("io"));
  CHECK(classify(3) == 25 && took("io"));
  CHECK(classify(4) == 'e' && took("io"));
  CHECK(classify(5) == -1 && took("io"));
  CHECK(crowded(20) == crowded(-20));
  CHECK(keeps_vector(Vector{1, 2, 3, zero + 4})[3] == 19);
  CHECK(results(1) == -63 && took("v"));
  CHECK(results(6) == 18 + (18ll << 33) + 37 + 26 + 57 + 18 && took("v"));
  CHECK(moving_stack(1000 + zero) == 36);
  try { descend(5); } catch (int) { trace[traced++] = '!'; }
  CHECK(took("12345!"));
  try { rethrows(); } catch (Other &other) { CHECK(other.padding == 7 && took("r")); }
  try { CatchesWhileUnwinding local; raise(1); } catch (int number) { CHECK(number == 11); }
  CHECK(took("dc"));
  try { Whole whole; } catch (int) { }
  CHECK(took("321"));
  try { Note note{'m'}; small(zero); small(9 + zero); } catch (int number) { CHECK(number == 9); }
  CHECK(took("ssm"));

  std::exception_ptr saved;
  try { raise(3); } catch (...) { saved = std::current_exception(); }
  try { std::rethrow_exception(saved); } catch (Hidden &hidden) { trace[traced++] = hidden.weight * 20; }
  CHECK(took("2"));

  std::set_unexpected([] { trace[traced++] = 'u'; if (traced == 1) throw 12; throw 1.5f; });
  try { allows(2); } catch (Base &) { trace[traced++] = 'b'; }
  CHECK(took("b"));
  try { allows_floats(4); } catch (float) { trace[traced++] = 'f'; }
  CHECK(took("uuf"));

  std::set_terminate([] { _Exit(0); });
  try { must_not_throw(); } catch (...) { }
  return 255;
}
