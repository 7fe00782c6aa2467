// Globals in each section, the stack, packed structs, copies, a map, and more values than registers.
#include "harness.h"

u64 total;
static u32 calls = 5;
static const s16 table[8] = {3, -1, 400, -32768, 32767, 9, -77, 0};
struct __attribute__((packed)) packed { u8 tag; u64 wide; s16 half; u32 word; } record;
struct __attribute__((preserve_static_offset)) triple { u64 first, second, third; };
struct fields { u32 low : 3; s32 middle : 11; u64 high : 40; };

int memcmp(const void *, const void *, unsigned long);

#ifdef NATIVE
static u64 cells[4];
#define LOOK_UP(key) (&cells[*(key)])
#else
struct {
	int (*type)[2]; // An array.
	int (*max_entries)[4];
	u32 *key;
	u64 *value;
} cells SEC(".maps");
#define LOOK_UP(key) ((u64 *(*)(void *, u32 *))1)(&cells, key)
#endif

SUBPROGRAM u64 mix(u64 value)
{
	return total = total * 33 + value + calls++;
}

SUBPROGRAM u64 sum_of(struct triple *triple)
{
	triple->third += 9;
	return triple->first + 3 * triple->second + 5 * triple->third;
}

SUBPROGRAM u64 crowded(u64 a, u64 b)
{
	u64 c = mix(a), d = mix(b), e = mix(c), f = mix(d), g = mix(e), h = mix(f);
	u32 i = mix(g), j = mix(h);
	return mix(i) + a * b + c * d + e * f + g * h + i * j;
}

RUN {
	char text[14] = "hello, kernel";
	struct triple triple = {io->a, io->b}, copy;
	volatile struct fields fields = {io->a, io->b, io->c};
	u32 key = io->d & 3;
	u64 *cell = LOOK_UP(&key);

	if (!cell)
		return -1;
	io->out[0] = *cell += io->a;
	io->out[1] = table[io->a & 7];
	io->out[2] = record.wide + record.half + record.word;
	record = (struct packed){io->a, io->b, io->c, io->d};
	copy = triple;
	io->out[3] = sum_of(&copy);
	io->out[4] = fields.low + fields.middle + (u64)fields.high;
	text[io->b & 7] = io->c;
	io->out[5] = text[io->c & 7] + text[12];
	int order = memcmp(text, "hello", 5);
	io->out[6] = (order > 0) - (order < 0);
	io->out[7] = crowded(io->c, io->d);
	for (int index = 0; index < 13; index++)
		io->out[8] = io->out[8] * 3 + ((volatile s8 *)text)[index & 7];
	return calls;
}
