// A type of each kind that BTF has, and the tags.
#include "harness.h"

#ifdef NATIVE
#define TAG(text)
#define TYPE_TAG(text)
#else
#define TAG(text) __attribute__((btf_decl_tag(text)))
#define TYPE_TAG(text) __attribute__((btf_type_tag(text)))
#endif

struct only_pointed_to { int unseen; };
struct incomplete;
enum small { NEGATIVE = -1, ZERO };
enum large { HUGE = 1ULL << 40 };
typedef int TYPE_TAG("inner") TYPE_TAG("outer") *tagged_pointer TAG("typedef");

struct TAG("struct") everything {
	_Bool flag;
	double ratio;
	enum small small TAG("member");
	enum large large;
	union { const volatile char letter; u32 bits : 5; } either;
	short grid[2][3];
	struct only_pointed_to *restrict pointer;
	struct incomplete *opaque;
	tagged_pointer tagged;
	int (*callback)(struct everything *, ...);
	_Atomic int shared;
} everything TAG("variable") = {.small = NEGATIVE};

SUBPROGRAM TAG("function") int corner(int row TAG("parameter"))
{
	return everything.grid[row & 1][2] += row;
}

RUN {
	return corner(io->a) + everything.small;
}
