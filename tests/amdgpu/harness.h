// Goes before each file. For the GPU, the file defines kernels. With HOST, it is a program that prints
// launches of them in piglit's format, with the results that they must give.

typedef unsigned char u8;
typedef signed char s8;
typedef unsigned short u16;
typedef short s16;
typedef unsigned u32;
typedef int s32;
typedef unsigned long long u64;
typedef long long s64;

static inline u32 hash(u32 x) {
  x = (x + 1) * 0x9e3779b1u;
  return (x ^ x >> 15) * 0x85ebca77u >> 3 ^ x;
}

#ifdef HOST
#include <stdio.h>

#define REFERENCE(name) __attribute__((constructor)) static void reference_##name(void)

static int next_argument;

static void launch(const char *kernel, int width, int height, int group_width, int group_height) {
  printf("[test]\nkernel_name: %s\ndimensions: 2\n", kernel);
  printf("global_size: %d %d\nlocal_size: %d %d\n", width, height, group_width, group_height);
  next_argument = 0;
}

static void buffer(const char *key, int index, const u8 *bytes, int size) {
  printf("%s: %d buffer uchar[%d]", key, index, size);
  for (int i = 0; i < size; i++) printf(" %u", bytes[i]);
  printf("\n");
}

// The arguments, in order.
#define INPUT(array) buffer("arg_in", next_argument++, (u8 *)array, sizeof array)
#define OUTPUT(array) buffer("arg_out", next_argument++, (u8 *)array, sizeof array)
#define UPDATED(before, after) (INPUT(before), next_argument--, OUTPUT(after))
#define NUMBER(value) printf("arg_in: %d uint %u\n", next_argument++, value)

// The second wave of each group is partial.
static void launch_items(const char *kernel, u64 item(u32, u32)) {
  for (u32 round = 0; round < 3; round++) {
    u64 expected[200];
    for (u32 id = 0; id < 200; id++) expected[id] = item(id, hash(round));
    launch(kernel, 200, 1, 100, 1), OUTPUT(expected), NUMBER(hash(round));
  }
}

// A function that each work-item computes alone, from its number and from one that all share.
#define EACH_ITEM(name)                                  \
  static u64 name##_item(u32 id, u32 seed);              \
  REFERENCE(name) { launch_items(#name, name##_item); }  \
  static u64 name##_item(u32 id, u32 seed)

int main(void) { return 0; }

#else
#define KERNEL __attribute__((amdgpu_kernel, visibility("protected"))) void
#define GLOBAL __attribute__((address_space(1)))
#define LOCAL static __attribute__((address_space(3), loader_uninitialized))

#define ITEM_X __builtin_amdgcn_workitem_id_x()
#define ITEM_Y __builtin_amdgcn_workitem_id_y()
#define GROUP_X __builtin_amdgcn_workgroup_id_x()
#define GROUP_Y __builtin_amdgcn_workgroup_id_y()

static inline void barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

#define EACH_ITEM(name)                                                           \
  static inline __attribute__((always_inline)) u64 name##_item(u32 id, u32 seed); \
  KERNEL name(GLOBAL u64 *out, u32 seed) {                                        \
    u32 id = GROUP_X * 100 + ITEM_X;                                              \
    out[id] = name##_item(id, seed);                                              \
  }                                                                               \
  static inline __attribute__((always_inline)) u64 name##_item(u32 id, u32 seed)
#endif
