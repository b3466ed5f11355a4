// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * odd MODE MS: use MS milliseconds of CPU in some way that makes names or stacks hard to get.
 * While it runs generated code, its comm is "w." and that code's true name.
 */
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096UL
#define FIXED_PLACE ((void *)0x20000000)
#define ROUNDS 200000
#define APART __attribute__((noinline))

static long ms;
static unsigned char *arena;

static void repeat(void (*work)(long rounds))
{
	for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
		work(ROUNDS);
}

static void list(const char *mode, long offset, int size, const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, mode);
	fprintf(map, "%p %x %s\n", arena + offset, size, name);
	fclose(map);
}

static void generate_at(void *place)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const unsigned char loop[] = { 0x55, 0x48, 0x89, 0xe5, 0x48, 0xff,
					      0xcf, 0x75, 0xfb, 0x5d, 0xc3 };

	arena = mmap(place, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	arena += PAGE / 2;
	memcpy(arena, loop, sizeof(loop));
}

static void generate(void)
{
	generate_at(NULL);
}

static void run_as(const char *name)
{
	char comm[16];

	snprintf(comm, sizeof(comm), "w.%s", name);
	prctl(PR_SET_NAME, comm);
	repeat((void (*)(long))arena);
	prctl(PR_SET_NAME, "odd");
}

/* Three functions have one address in turn, and the map grows. */
static void reuse(void)
{
	static const char *const names[] = { "first", "second", "third" };

	generate();
	for (int i = 0; i < 3; i++) {
		list("a", -i, 16 + i, names[i]);
		run_as(names[i]);
	}
}

/* The second line replaces the first, and the third touches only the second. */
static void overlap(void)
{
	generate();
	list("a", 0, 16, "freed");
	list("a", -128, 512, "replaced");
	list("a", -144, 32, "neighbour");
	run_as("unlisted");
}

/* The map is written anew now and then, and says nothing of what ran in between. */
static void snapshots(void)
{
	generate();
	list("w", 0, 16, "first");
	run_as("first");
	run_as("unlisted");
	list("w", 0, 16, "other");
	run_as("other");
}

/* Each of the two maps lacks the other's address, where more code came and went. */
static void gaps(void)
{
	generate();
	list("w", 0, 16, "first");
	run_as("first");
	run_as("unlisted");
	generate();
	run_as("unlisted");
	list("w", 0, 16, "other");
	run_as("other");
}

/* Code that is never listed has the address first. */
static void late(void)
{
	generate();
	list("a", 64, 16, "neighbour");
	run_as("unlisted");
	usleep(600000);
	list("a", 0, 16, "second");
	run_as("second");
}

/* The map ends where a buffer was last full, and the line for the second function never leaves it. */
static void buffered(void)
{
	char path[32];

	generate();
	list("a", 0, 16, "first");
	run_as("first");
	for (int i = 0; i < 200; i++)
		list("a", 64, 16, "neighbour");
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	if (truncate(path, 4096))
		abort();
	usleep(100000);
	run_as("second");
}

/* The next program has other code at the same address, and lists nothing. */
static void execs(void)
{
	char time[16];

	generate_at(FIXED_PLACE);
	list("a", 0, 16, "first");
	run_as("first");
	snprintf(time, sizeof(time), "%ld", ms);
	execl("/proc/self/exe", "odd", "silent", time, NULL);
}

static void silent(void)
{
	generate_at(FIXED_PLACE);
	run_as("unlisted");
}

/* The worker outlives the process that it is a copy of, and then has one with other code for a parent. */
static void orphan(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	generate();
	if (fork()) {
		list("a", 0, 16, "other");
		while (wait(NULL) > 0)
			;
		return;
	}
	list("a", 0, 16, "inherited");
	usleep(400000);
	if (fork())
		_exit(0);
	setsid();
	run_as("inherited");
}

/* The child's map doesn't repeat what its parent has listed. */
static void forked(void)
{
	generate();
	list("a", 0, 16, "inherited");
	if (!fork()) {
		run_as("inherited");
		list("a", 0, 16, "own");
		run_as("own");
		_exit(0);
	}
	wait(NULL);
}

/* The padding leaves it alone on its page. */
APART __attribute__((aligned(PAGE), section("hot_code"))) static void moved_work(long rounds)
{
	for (volatile long i = 0; i < rounds; i++)
		;
}
__asm__(".pushsection hot_code, 1, \"ax\"\n.balign 4096\n.popsection");

/* As programs do to get huge pages, put an anonymous copy in the place of some code. */
static void move(void)
{
	static char copy[PAGE];
	void *page = (void *)((uintptr_t)moved_work & -PAGE);

	memcpy(copy, page, PAGE);
	if (mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		 0) != page)
		abort();
	memcpy(page, copy, PAGE);
	mprotect(page, PAGE, PROT_READ | PROT_EXEC);
	prctl(PR_SET_NAME, "w.moved");
	repeat(moved_work);
}

static void *outlive(void *first)
{
	pthread_join((pthread_t)first, NULL);
	prctl(PR_SET_NAME, "w.leaderless");
	repeat(moved_work);
	return NULL;
}

static void leaderless(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

/*
 * Without -fno-builtin and -no-pie, abs wouldn't be a stub of the PLT. The stub is "jmp *SLOT(%rip)",
 * so with its own address in that slot it spins.
 */
APART static void call_stub(void)
{
	int (*volatile stub)(int) = abs;
	unsigned char *jump = memmem((void *)stub, 16, "\xff\x25", 2);
	int32_t distance;

	memcpy(&distance, jump + 2, sizeof(distance));
	*(void **)(jump + 6 + distance) = jump;
	ms = stub(0);
}

static void handle(int number)
{
	(void)number;
	signal(SIGVTALRM, _exit);
	setitimer(ITIMER_VIRTUAL,
		  &(struct itimerval){ .it_value = { ms / 1000, ms % 1000 * 1000 } }, NULL);
	call_stub();
}

static void stubs(void)
{
	prctl(PR_SET_NAME, "w.stubs");
	signal(SIGUSR1, handle);
	raise(SIGUSR1);
}

static void deep(void)
{
	volatile char room[20000];

	for (size_t i = 0; i < sizeof(room); i++)
		room[i] = 0;
	prctl(PR_SET_NAME, "w.deep");
	repeat(moved_work);
	room[0]++;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "reuse", reuse }, { "overlap", overlap }, { "snapshots", snapshots },
		{ "gaps", gaps },   { "late", late },	    { "buffered", buffered },
		{ "exec", execs },  { "silent", silent },   { "orphan", orphan },
		{ "fork", forked }, { "move", move },	    { "leaderless", leaderless },
		{ "stubs", stubs }, { "deep", deep },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			ms = atol(argv[2]);
			modes[i].run();
			_exit(0);
		}
	}
	return 2;
}
