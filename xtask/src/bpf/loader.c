// Puts BPF programs before the running kernel. Nothing is attached, registered or pinned, so everything
// is gone when the process exits.
//
//   loader OBJECT        for each program: name, verdict, instructions, those processed, reason
//   loader OBJECT --run  test-runs the program `run` on fixed inputs, and prints what it leaves
//   loader --probe       succeeds if this process may load programs
//
// With -DNATIVE it is linked with a test program instead, and prints what --run must print.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 200, INPUTS = 4, WORDS = 64 };
typedef unsigned long long word;

// Numbers at the edges of each width, and random ones of any length.
static word next_input(void)
{
	static word state = 1;
	state = state * 6364136223846793005 + 1442695040888963407;
	word bits = state ^ state >> 29, edge = 1ULL << ((8 << (bits >> 8 & 3)) - 1);
	switch (state >> 61) {
	case 0: return edge - (bits & 1);
	case 1: return -edge - (bits & 1);
	case 2: return (bits & 7) - 3;
	case 3: return bits >> (state >> 40 & 63);
	default: return bits;
	}
}

static void run_rounds(int (*call)(word *words))
{
	for (int round = 0; round < ROUNDS; round++) {
		word words[WORDS] = {0};
		for (int i = 0; i < INPUTS; i++)
			words[i] = next_input();
		printf("%d:", call(words));
		for (int i = 0; i < WORDS; i++)
			printf(" %llx", words[i]);
		putchar('\n');
	}
}

#ifdef NATIVE

int run(word *words);

int main(void)
{
	run_rounds(run);
}

#else

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

enum { LOG_STATISTICS = 4 };

static char verifier_log[1 << 20], first_warning[256];
static bool kernel_refused;
static int program_fd;

static int on_message(enum libbpf_print_level level, const char *format, va_list args)
{
	if (level != LIBBPF_WARN)
		return 0;
	kernel_refused |= strstr(format, "BPF program load failed") != NULL;
	if (!first_warning[0]) {
		vsnprintf(first_warning, sizeof first_warning, format, args);
		first_warning[strcspn(first_warning, "\n")] = '\0';
	}
	return 0;
}

static struct bpf_object *open_object(const char *path)
{
	struct bpf_object *object = bpf_object__open(path);
	if (!object) {
		fprintf(stderr, "libbpf cannot open the object: %s\n", first_warning);
		exit(2);
	}
	return object;
}

// Loads only `wanted`, and prints its line to `report`.
static bool load(struct bpf_object *object, struct bpf_program *wanted, FILE *report)
{
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, program == wanted);
	bpf_object__for_each_map(map, object) {
		bpf_map__set_pin_path(map, NULL); // An object can ask for pinning.
		if (bpf_map__type(map) == BPF_MAP_TYPE_STRUCT_OPS)
			bpf_map__set_autocreate(map, false);
	}
	verifier_log[0] = first_warning[0] = '\0';
	kernel_refused = false;
	bpf_program__set_log_buf(wanted, verifier_log, sizeof verifier_log);
	bpf_program__set_log_level(wanted, LOG_STATISTICS);
	bool is_loaded = bpf_object__load(object) == 0, in_statistics = false;

	// The log ends with the complaint, if there is one, and then the statistics.
	const char *reason = first_warning;
	unsigned processed = 0;
	for (char *line = strtok(verifier_log, "\n"); line; line = strtok(NULL, "\n")) {
		in_statistics |= strncmp(line, "verification time", 17) == 0;
		if (in_statistics)
			sscanf(line, "processed %u insns", &processed);
		else if (kernel_refused && line[0] != ';')
			reason = line;
	}
	fprintf(report, "%s\t%s\t%zu\t%u\t%s\n", bpf_program__name(wanted),
		is_loaded ? "accept" : kernel_refused ? "reject" : "error", bpf_program__insn_cnt(wanted), processed,
		is_loaded ? "" : reason);
	return is_loaded;
}

static int test_run(word *words)
{
	LIBBPF_OPTS(bpf_test_run_opts, options, .ctx_in = words, .ctx_size_in = WORDS * sizeof *words);
	if (bpf_prog_test_run_opts(program_fd, &options) != 0) {
		perror("test run");
		exit(1);
	}
	return options.retval;
}

int main(int argc, char **argv)
{
	libbpf_set_print(on_message);
	if (argc < 2)
		return 2;
	if (strcmp(argv[1], "--probe") == 0)
		return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SYSCALL, NULL) != 1;

	struct bpf_object *object = open_object(argv[1]);
	struct bpf_program *program;
	if (argc == 3) {
		program = bpf_object__find_program_by_name(object, "run");
		if (!program || !load(object, program, stderr))
			return 1;
		program_fd = bpf_program__fd(program);
		run_rounds(test_run);
		return 0;
	}
	bpf_object__for_each_program(program, object) {
		// These kinds are loaded for one place in the kernel or in another program.
		enum bpf_prog_type type = bpf_program__type(program);
		if (type == BPF_PROG_TYPE_TRACING || type == BPF_PROG_TYPE_LSM || type == BPF_PROG_TYPE_EXT ||
		    type == BPF_PROG_TYPE_STRUCT_OPS)
			continue;
		// An object loads only once.
		struct bpf_object *copy = open_object(argv[1]);
		load(copy, bpf_object__find_program_by_name(copy, bpf_program__name(program)), stdout);
		bpf_object__close(copy);
	}
}

#endif
