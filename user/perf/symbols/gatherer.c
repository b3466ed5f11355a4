// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The recorder sends a path and a NUL. The gatherer answers with lines and a NUL, and may send bare
 * newlines before them to show that it is at work. It also sends one NUL when it has started.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "perf/labels.h"
#include "perf/symbols/collect.h"
#include "perf/symbols/gatherer.h"
#include "perf/symbols/scan.h"
#include "shared/clock.h"

#define MAX_MEMORY (2UL << 30)
/*
 * Waking up is most of what we cost, so on a busy node we pause between two looks at what is new.
 * A process in a running container can wait, since its files can be reached through the others. A new
 * container may have only one, so the pause is short for a while after a new cgroup, or a new file
 * that may go away.
 */
#define SHORT_PAUSE_MS 5
#define LONG_PAUSE_MS 125
#define AFTER_CGROUP_MS 5000
#define AFTER_FILE_MS 500
#define PATIENCE_MS 30000

struct worker {
	int socket;
	FILE *out;
	struct listener listener;
	struct store *store;
	int64_t eager_until_ms;
};

struct gatherer {
	pid_t pid;
	int socket; /* -1 once we have given up on it */
	unsigned int nr_owed;
	int64_t deadline_ms;
	char *answer;
	size_t len;
	line_sink *sink;
	void *data;
};

static void send_record(void *data, const json_t *record)
{
	FILE *out = data;

	if (record)
		json_dumpf(record, out, LABELS_LINE_FLAGS);
	putc('\n', out);
	if (!record || json_object_get(record, "functions"))
		fflush(out);
}

static void pulse(void *out)
{
	send_record(out, NULL);
}

static void end_answer(const struct worker *worker)
{
	putc('\0', worker->out);
	fflush(worker->out);
}

static void stay_eager(struct worker *worker, int64_t duration_ms)
{
	if (worker->eager_until_ms < now_ms() + duration_ms)
		worker->eager_until_ms = now_ms() + duration_ms;
}

/* Return: whether there was anything to hear. */
static bool hear(struct worker *worker)
{
	size_t nr_cgroups = worker->listener.nr_cgroups,
	       nr_files = store_nr_transient(worker->store);
	bool has_heard =
		listener_drain(&worker->listener,
			       &(struct decoder){ store_map, store_begin, NULL, worker->store });

	if (worker->listener.nr_cgroups != nr_cgroups)
		stay_eager(worker, AFTER_CGROUP_MS);
	if (store_nr_transient(worker->store) > nr_files)
		stay_eager(worker, AFTER_FILE_MS);
	return has_heard;
}

/* Reading /proc takes a while, and a process that starts meanwhile may be brief. */
static void scan_mapping(void *data, const struct mapping *mapping)
{
	struct worker *worker = data;

	store_map(worker->store, mapping);
	hear(worker);
}

/* Return: false once the recorder has gone. */
static bool answer(struct worker *worker, FILE *in)
{
	struct collection collection = { worker->store, &worker->listener, send_record,
					 .data = worker->out };
	char *path = NULL;
	size_t size = 0;
	bool asked = getdelim(&path, &size, '\0', in) > 0;

	if (asked) {
		hear(worker);
		store_settle(worker->store);
		collect_symbols(&collection, path);
		parser_stop();
		end_answer(worker);
		listener_forget(&worker->listener, collection.last_ns);
		store_forget(worker->store, collection.last_ns);
	}
	free(path);
	return asked;
}

static void serve(struct worker *worker)
{
	size_t count = worker->listener.nr_rings + 1;
	struct pollfd *fds = xcalloc(count, sizeof(*fds));
	FILE *in = fdopen(worker->socket, "r");

	/* A request that stdio had read ahead would never wake poll(). */
	setbuf(in, NULL);
	for (size_t i = 0; i < count; i++)
		fds[i] = (struct pollfd){ i ? worker->listener.rings[i - 1].fd : worker->socket,
					  POLLIN, 0 };
	do {
		bool is_busy = hear(worker);
		int pause_ms = now_ms() < worker->eager_until_ms ? SHORT_PAUSE_MS : LONG_PAUSE_MS;
		int due_ms = store_settle(worker->store);

		if (is_busy)
			poll(fds, 1, pause_ms < due_ms ? pause_ms : due_ms);
		else
			poll(fds, count, due_ms);
	} while (!fds->revents || answer(worker, in));
	free(fds);
}

static void work(int socket, pid_t recorder, const struct gatherer_task *task)
{
	struct worker worker = { .socket = socket, .out = fdopen(dup(socket), "w") };
	sigset_t all;

	/* A signal that ends the recording may reach us too, but most of our work comes after it. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, "kcgmap-symbols");
	setrlimit(RLIMIT_DATA, &(struct rlimit){ MAX_MEMORY, MAX_MEMORY });
	close(STDIN_FILENO);
	close(STDOUT_FILENO);
	listener_open(&worker.listener, task->everyone ? -1 : recorder);
	end_answer(&worker);
	parser_on_hang(pulse, worker.out);
	worker.store = store_new(task->start_ns);
	if (task->everyone)
		scan_processes(scan_mapping, &worker);
	else
		worker.eager_until_ms = INT64_MAX;
	serve(&worker);
}

static void expect_answer(struct gatherer *gatherer)
{
	if (!gatherer->nr_owed++)
		gatherer->deadline_ms = now_ms() + PATIENCE_MS;
}

struct gatherer *gatherer_start(const struct gatherer_task *task, line_sink *sink, void *data)
{
	pid_t recorder = getpid(), pid = -1;
	struct gatherer *gatherer;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (pid = fork()) < 0) {
		log_msg("cannot start the process that keeps symbols: %m");
		return NULL;
	}
	close(ends[!!pid]);
	if (!pid) {
		work(ends[1], recorder, task);
		_exit(EXIT_SUCCESS);
	}
	gatherer = xmalloc(sizeof(*gatherer));
	*gatherer = (struct gatherer){ .pid = pid, .socket = ends[0], .sink = sink, .data = data };
	expect_answer(gatherer);
	while (gatherer_poll(gatherer, PATIENCE_MS))
		;
	return gatherer;
}

void gatherer_ask(struct gatherer *gatherer, const char *path)
{
	if (!gatherer)
		return;
	expect_answer(gatherer);
	send(gatherer->socket, path, strlen(path) + 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void give_up(struct gatherer *gatherer, const char *cause)
{
	log_msg("the process that keeps symbols %s, so functions may lack names", cause);
	kill(gatherer->pid, SIGKILL);
	close(gatherer->socket);
	gatherer->socket = -1;
}

/* Only a whole answer goes into the label file. */
static void take_bytes(struct gatherer *gatherer, const char *bytes, size_t len)
{
	size_t from = gatherer->len;
	char *end;

	gatherer->answer = xreallocarray(gatherer->answer, gatherer->len + len, 1);
	memcpy(gatherer->answer + gatherer->len, bytes, len);
	gatherer->len += len;
	for (; (end = memchr(gatherer->answer + from, '\0', gatherer->len - from)); from = 0) {
		const char *lines = gatherer->answer + strspn(gatherer->answer, "\n");

		if (end > lines)
			gatherer->sink(gatherer->data, lines, end - lines);
		gatherer->len -= end + 1 - gatherer->answer;
		memmove(gatherer->answer, end + 1, gatherer->len);
		gatherer->nr_owed--;
	}
	gatherer->deadline_ms = now_ms() + PATIENCE_MS;
}

bool gatherer_poll(struct gatherer *gatherer, int timeout_ms)
{
	char bytes[65536];

	if (!gatherer)
		return false;
	while (gatherer->socket >= 0 && gatherer->nr_owed &&
	       poll(&(struct pollfd){ gatherer->socket, POLLIN, 0 }, 1, timeout_ms) > 0) {
		ssize_t len = read(gatherer->socket, bytes, sizeof(bytes));

		if (len > 0)
			take_bytes(gatherer, bytes, len);
		else
			give_up(gatherer, "has died");
		timeout_ms = 0;
	}
	if (gatherer->socket >= 0 && gatherer->nr_owed && now_ms() >= gatherer->deadline_ms)
		give_up(gatherer, "is stuck, perhaps on a volume that doesn't answer");
	return gatherer->socket >= 0 && gatherer->nr_owed;
}

void gatherer_stop(struct gatherer *gatherer)
{
	if (!gatherer)
		return;
	if (gatherer->socket >= 0)
		close(gatherer->socket);
	kill(gatherer->pid, SIGKILL);
	/* One that is stuck in the kernel may not even die. */
	waitpid(gatherer->pid, NULL, gatherer->nr_owed ? WNOHANG : 0);
	free(gatherer->answer);
	free(gatherer);
}
