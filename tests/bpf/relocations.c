// Every kind of CO-RE relocation. The types here are wrong on purpose, so each result is the expected
// one only if the loader has put in what the running kernel has.
#include "harness.h"

#ifdef NATIVE
#define EXPECT(index, query, answer) io->out[index] = (answer)
#else
#define EXPECT(index, query, answer) io->out[index] = (query)

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct task_struct { int tgid; int no_such_field; };
struct iphdr { u64 padding[8]; s16 daddr; u32 version : 9; };
struct udphdr { char far[40000]; u16 len; u16 check; };
struct tcphdr { u64 padding; u32 ack_seq; u16 window; };
#pragma clang attribute pop
struct no_such_type { int field; };
struct list_head { struct list_head *next, *prev; };
enum bpf_map_type { BPF_MAP_TYPE_ARRAY = 99, NO_SUCH_MAP };

enum { OFFSET, SIZE, EXISTS, SIGNED, LEFT_SHIFT, RIGHT_SHIFT };
#define FIELD(type, field, query) __builtin_preserve_field_info(((struct type *)0)->field, query)
#define TYPE(type, query) __builtin_preserve_type_info(*(struct type *)0, query)
#define TYPE_ID(type, query) __builtin_btf_type_id(*(struct type *)0, query)
#define ENUM(name, query) __builtin_preserve_enum_value(*(enum bpf_map_type *)name, query)

static u64 (*const get_current_pid_tgid)(void) = (void *)14;
static struct task_struct *(*const get_current_task_btf)(void) = (void *)158;
#endif

u64 header[4];

RUN {
	header[0] = io->a;
	header[1] = io->b;
	EXPECT(0, ((struct tcphdr *)header)->ack_seq, (u32)io->b);
	EXPECT(1, (((struct tcphdr *)header)->window = 7, *(volatile u64 *)&header[1] >> 48), 7);
	EXPECT(2, ((struct udphdr *)header)->check, io->a >> 48);
	EXPECT(3, get_current_task_btf()->tgid == get_current_pid_tgid() >> 32, 1);
	EXPECT(4, FIELD(iphdr, daddr, OFFSET), 16);
	EXPECT(5, FIELD(iphdr, daddr, SIZE), 4);
	EXPECT(6, FIELD(task_struct, no_such_field, EXISTS), 0);
	EXPECT(7, FIELD(iphdr, daddr, SIGNED), 0);
	EXPECT(8, io->a << FIELD(iphdr, version, LEFT_SHIFT) >> FIELD(iphdr, version, RIGHT_SHIFT), io->a >> 4 & 15);
	EXPECT(9, TYPE_ID(iphdr, 0) != TYPE_ID(tcphdr, 0), 1);
	EXPECT(10, TYPE_ID(iphdr, 1) > 100 && !TYPE_ID(no_such_type, 1), 1);
	EXPECT(11, TYPE(no_such_type, 0), 0);
	EXPECT(12, TYPE(iphdr, 1), 20);
	EXPECT(13, TYPE(list_head, 2) + 2 * TYPE(iphdr, 2), 1);
	EXPECT(14, ENUM(NO_SUCH_MAP, 0), 0);
	EXPECT(15, ENUM(BPF_MAP_TYPE_ARRAY, 1), 2);
	return 0;
}
