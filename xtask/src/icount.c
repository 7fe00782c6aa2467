/* QEMU user-mode plugin: counts how often each block of guest instructions runs.
 *
 *   qemu-arm -plugin ./icount.so,out=profile.txt program
 *
 * Each line of the output is a block: its count, then the address of each instruction (of each
 * packet, on a VLIW machine), all in hexadecimal. Blocks may overlap. Debian ships no plugin
 * header, so the prototypes of API version 1 (QEMU 7.2) are declared here. The counters are not
 * atomic: single-threaded guests only.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct tb;
struct insn;
enum { INLINE_ADD_U64 = 0 };
size_t qemu_plugin_tb_n_insns(const struct tb *);
struct insn *qemu_plugin_tb_get_insn(const struct tb *, size_t);
uint64_t qemu_plugin_insn_vaddr(const struct insn *);
void qemu_plugin_register_vcpu_tb_exec_inline(struct tb *, int op, void *counter, uint64_t);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = 1;

static struct block {
    struct block *next;
    uint64_t count;
    size_t length;
    uint64_t addresses[];
} *blocks;

static void on_translate(uint64_t id, struct tb *tb) {
    size_t length = qemu_plugin_tb_n_insns(tb);
    struct block *block = calloc(1, sizeof *block + length * sizeof(uint64_t));
    if (!block) abort();
    block->length = length;
    for (size_t i = 0; i < length; i++)
        block->addresses[i] = qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(tb, i));
    block->next = blocks;
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_inline(tb, INLINE_ADD_U64, &block->count, 1);
}

static void on_guest_exit(uint64_t id, void *out) {
    for (struct block *block = blocks; block; block = block->next) {
        fprintf(out, "%" PRIx64, block->count);
        for (size_t i = 0; i < block->length; i++) fprintf(out, " %" PRIx64, block->addresses[i]);
        fputc('\n', out);
    }
    fclose(out);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    FILE *out = argc == 1 && strncmp(argv[0], "out=", 4) == 0 ? fopen(argv[0] + 4, "w") : NULL;
    if (!out) return 1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    qemu_plugin_register_atexit_cb(id, on_guest_exit, out);
    return 0;
}
