// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <setjmp.h>
#include <string.h>
/* Or libiberty's header would declare a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif
#undef ARRAY_SIZE

#include "base/alloc.h"
#include "perf/symbols/parser/read.h"

/* A short name can stand for an exponentially long one, so there is a limit on the work. */
#define MAX_WORK (1 << 20)
/* Of a longer name, the start has its class and the end its function. */
#define HEAD_LEN 3072
#define TAIL_LEN 1021

struct output {
	char head[HEAD_LEN];
	char tail[TAIL_LEN]; /* a ring, for what follows the head */
	size_t len;
	jmp_buf full;
};

static void append(const char *piece, size_t len, void *data)
{
	struct output *output = data;

	if (output->len + len > MAX_WORK)
		longjmp(output->full, 1);
	for (size_t i = 0; i < len; i++, output->len++) {
		if (output->len < HEAD_LEN)
			output->head[output->len] = piece[i];
		else
			output->tail[(output->len - HEAD_LEN) % TAIL_LEN] = piece[i];
	}
}

static char *join(const struct output *output)
{
	int rest = (int)output->len - HEAD_LEN, oldest = rest % TAIL_LEN;

	if (rest <= 0)
		return xstrndup(output->head, output->len);
	if (rest <= TAIL_LEN)
		return xasprintf("%.*s%.*s", HEAD_LEN, output->head, rest, output->tail);
	return xasprintf("%.*s...%.*s%.*s", HEAD_LEN, output->head, TAIL_LEN - oldest,
			 output->tail + oldest, oldest, output->tail);
}

char *demangle(const char *name)
{
	struct output output;

	if (setjmp(output.full))
		return NULL;
	/* Rust's older names are valid C++ names too, with a hash at the end. */
	output.len = 0;
	if (rust_demangle_callback(name, DMGL_NO_OPTS, append, &output))
		return join(&output);
	/* To spare its stack, libiberty refuses names above 1 KiB. Ours take 4 MiB of it at most. */
	output.len = 0;
	if (cplus_demangle_v3_callback(name, DMGL_NO_RECURSE_LIMIT, append, &output))
		return join(&output);
	return NULL;
}
