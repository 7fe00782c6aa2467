// More live values than there are registers, of both kinds, in divergent code and across calls.

#define FOUR(F, n) F(n##0) F(n##1) F(n##2) F(n##3)
#define SIXTEEN(F, n) FOUR(F, n##0) FOUR(F, n##1) FOUR(F, n##2) FOUR(F, n##3)
#define NINETY_SIX(F) SIXTEEN(F, 1) SIXTEEN(F, 2) SIXTEEN(F, 3) SIXTEEN(F, 4) SIXTEEN(F, 5) SIXTEEN(F, 6)

#define DECLARE(n) u64 x##n = (u64)key * n << 20 ^ n;
#define STIR(n) x##n += carry, carry = x##n ^ carry >> 7;
#define CROWDED(name, source, trips, between)     \
  EACH_ITEM(name) {                               \
    u32 key = source;                             \
    u64 carry = key, other = id;                  \
    NINETY_SIX(DECLARE)                           \
    for (u32 round = 0; round < trips; round++) { \
      NINETY_SIX(STIR)                            \
      between;                                    \
    }                                             \
    NINETY_SIX(STIR)                              \
    return carry + other;                         \
  }

struct record {
  u64 sum;
  u16 parts[9];
};

static __attribute__((noinline)) struct record step(struct record record, u32 *counter, u32 key) {
  record.parts[key % 9] += ++*counter;
  record.sum = record.sum * 3 + record.parts[*counter % 9];
  return record;
}

static __attribute__((noinline)) u64 outer(u64 value, u32 key) {
  struct record record = {value, {1, 2, 3}};
  u32 counter = key;
  for (u32 round = key % 3; round > 0; round--) record = step(record, &counter, key + round);
  return record.sum + counter;
}

CROWDED(vector_spills, id ^ seed, id % 4, if (carry & 1) other += carry)
CROWDED(scalar_spills, seed, seed % 4 + 1, if (id & carry & 3) other += carry)
CROWDED(scalars_leaving_a_divergent_loop, seed, id % 4, other++)
CROWDED(vectors_across_calls, id ^ seed, id % 3, if (carry & 2) other = outer(other, id))
CROWDED(scalars_across_calls, seed, seed % 3 + 1, if (id & 1) other = outer(other, id))

// The address of an array that is aligned more than the stack is computed, and the same in all lanes.
EACH_ITEM(overaligned) {
  _Alignas(64) volatile u32 words[4] = {id, seed, 3, 4};
  volatile u64 address = (u64)words;
  return words[id & 3] + (address & 63);
}
