// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * server COMM MS [jit]: take the name COMM and use MS milliseconds of CPU, in the program and in its
 * library, or with "jit" in generated code that it lists in /tmp/perf-PID.map.
 *
 * Each build has the same code under other names: with -DBUILD=a they are a_outer, a_inner and so on.
 * So a name that comes from another build's file gives itself away. -DLIBRARY makes the library.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#ifndef BUILD
#define BUILD a
#endif
#define PASTE(build, name) build##_##name
#define JOIN(build, name) PASTE(build, name)
#define NAME(name) JOIN(BUILD, name)
#define QUOTE(name) #name
#define TEXT(name) QUOTE(name)
#define ROUNDS 200000

void NAME(library)(void);

#ifdef LIBRARY
void NAME(library)(void)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		;
}
#else
static inline __attribute__((always_inline)) void NAME(inlined)(void)
{
	for (volatile int i = 0; i < ROUNDS; i++)
		;
}

static void NAME(inner)(void)
{
	NAME(inlined)();
}

static void (*generated)(long rounds);

static void generate(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };
	void *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	generated = (void (*)(long))memcpy(code, loop, sizeof(loop));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	/* A test may have put something else in the map's place. */
	map = fopen(path, "wx");
	if (!map)
		return;
	fprintf(map, "%p 10 replaced_jitted\n%p %zx %s\n", code, code, sizeof(loop),
		TEXT(NAME(jitted)));
	fclose(map);
	/* For one tick of the clock that dates the file, either line may be true. */
	usleep(30000);
}

static void NAME(outer)(long ms)
{
	while (clock() / (CLOCKS_PER_SEC / 1000) < ms) {
		if (generated) {
			generated(5 * ROUNDS);
		} else {
			NAME(inner)();
			NAME(library)();
		}
	}
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	prctl(PR_SET_NAME, argv[1]);
	if (argc > 3)
		generate();
	NAME(outer)(clock() / (CLOCKS_PER_SEC / 1000) + atol(argv[2]));
	/* The compiler's code for a normal exit has no proper symbols. */
	_exit(0);
}
#endif
