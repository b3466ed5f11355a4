// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "model/open.h"
#include "shared/clock.h"
#include "shared/util.h"
#include "top/top.h"
#include "top/view.h"

/* Samples are looked up soon, before their threads' ids are used again. */
#define DRAIN_MS 100

/* Samples by the answer of their lookup. The answer that means idle is no errno. */
#define ANSWER_IDLE INT64_MIN

struct share_key {
	int64_t answer;
	char comm[COMM_SIZE];
};

struct share {
	const struct kcgmap_workload *workload; /* once described, if @answer is one */
	int64_t answer;
	const char *comm;
	uint64_t samples;
};

struct top {
	struct top_request *asked;
	struct kcgmap *map;
	struct sampler *sampler;
	int signal_fd;
	struct dict counting; /* of struct share, for the running interval */
	struct sampler_losses losses;
	struct dict shown; /* the same for the last one, to regroup it at a key press */
	struct interval interval;
	bool stop;
};

static int64_t attribute(struct top *top, const struct cpu_sample *sample)
{
	if (is_idle_task(sample->tid, sample->cgroup))
		return ANSWER_IDLE;
	return kcgmap_lookup_sample(top->map, sample->tid, KCGMAP_HIERARCHY_PERF, sample->cgroup,
				    sample->time_ns);
}

static void count_sample(void *data, const struct cpu_sample *sample)
{
	struct top *top = data;
	struct share_key key = { .answer = attribute(top, sample) };
	struct dict_entry *entry;
	struct share *share;

	strcpy(key.comm, sample->comm);
	entry = dict_intern(&top->counting, &key, sizeof(key), sizeof(*share));
	share = (struct share *)entry->value;
	share->answer = key.answer;
	share->comm = entry->key + offsetof(struct share_key, comm);
	share->samples++;
}

static void describe_shares(struct top *top)
{
	for (size_t i = 0; i < top->counting.count; i++) {
		struct share *share = dict_at(&top->counting, i);

		if (share->answer > 0 && kcgmap_describe(top->map, share->answer, &share->workload))
			share->answer = -ESTALE;
	}
}

static const struct kcgmap_workload *share_origin(const struct share *share)
{
	if (share->answer > 0)
		return share->workload;
	if (share->answer == ANSWER_IDLE)
		return &origin_idle;
	return share->answer ? &origin_unknown : &origin_host;
}

static uint64_t period_ns(const struct top *top)
{
	return NS_PER_SEC / top->asked->frequency;
}

static void add_share(struct interval *interval, const struct subject *subject,
		      const struct weight *weight)
{
	const struct columns *columns = interval->tally.columns;
	const struct row *row = tally_add(&interval->tally, subject, weight);

	if (weight->samples)
		column_gaps_add(&interval->notes, columns, subject, weight->samples);
	strains_add(&interval->strains, row, subject->origin, columns_have(columns, "container"));
}

/* Whether @w is in the part of the machine that is sampled. */
static bool is_in_reach(const struct top *top, const struct kcgmap_workload *w)
{
	const struct cgroup_mount *mount = cgroup_mount_of(&top->interval.strains.mounts,
							   "perf_event");
	char *dir, *sampled;
	bool inside;

	if (!top->asked->cgroup)
		return true;
	dir = mount ? cgroup_dir(mount, w->cgroup) : NULL;
	sampled = realpath(top->asked->cgroup, NULL);
	inside = dir && sampled && kcg_path_below(dir, sampled);
	free(sampled);
	free(dir);
	return inside;
}

/* A pod that never got a CPU has no sample, and is the one that most needs a row. */
static void add_unsampled(struct top *top)
{
	struct interval *interval = &top->interval;
	const struct snapshot *all = &interval->strains.workloads;
	struct dict sampled = { 0 };

	for (size_t i = 0; i < top->shown.count; i++) {
		const struct share *share = dict_at(&top->shown, i);

		dict_get(&sampled, &share->answer, sizeof(share->answer), 0);
	}
	for (size_t i = 0; i < all->count; i++) {
		const struct kcgmap_workload *w = all->workloads[i];

		if (is_strained(&interval->strains, w) &&
		    !dict_find(&sampled, &w->id, sizeof(w->id)) && is_in_reach(top, w) &&
		    filter_keeps(&top->asked->filter, w, 0, &(struct left_out){ 0 }))
			add_share(interval, &(struct subject){ w, this_node(), NULL },
				  &(struct weight){ 0 });
	}
	dict_clear(&sampled, NULL);
}

static void note_left_out(struct interval *interval, const struct left_out *left_out)
{
	interval->left_out = left_out_total(left_out);
	for (int what = 0; what < NR_MISSING; what++) {
		char *text = xasprintf("were left out for lack of %s", missing_text(what));

		if (left_out->count[what])
			interval_note(interval, text, left_out->count[what]);
		free(text);
	}
}

static void regroup(struct top *top)
{
	struct interval *interval = &top->interval;
	struct left_out left_out = { 0 };
	const char *node = this_node();

	tally_clear(&interval->tally);
	strains_forget_rows(&interval->strains);
	dict_clear(&interval->notes, NULL);
	interval->samples = interval->idle = interval->unknown = 0;
	for (size_t i = 0; i < top->shown.count; i++) {
		const struct share *share = dict_at(&top->shown, i);
		const struct kcgmap_workload *origin = share_origin(share);
		const struct weight weight = { share->samples, share->samples * period_ns(top) };

		interval->samples += share->samples;
		interval->idle += origin == &origin_idle ? share->samples : 0;
		interval->unknown += origin == &origin_unknown ? share->samples : 0;
		if (filter_keeps(&top->asked->filter, origin, share->samples, &left_out))
			add_share(interval, &(struct subject){ origin, node, share->comm },
				  &weight);
	}
	add_unsampled(top);
	note_left_out(interval, &left_out);
}

static void redraw(struct top *top)
{
	char *text = NULL;
	size_t size;
	FILE *page = top->interval.elapsed_ns ? open_memstream(&text, &size) : NULL;

	if (page) {
		view_text(&top->interval, page);
		fclose(page);
	}
	screen_draw(text ?: "sampling...", TOP_KEYS);
	free(text);
}

static void read_key(struct top *top)
{
	static const char *const by[] = { "pod",   "container", "namespace",
					  "owner", "qos",	"top-owner" };
	static const char letters[] = "pcnost";
	const char *letter;
	char key;

	if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q') {
		top->stop = true;
	} else if (key && (letter = strchr(letters, key))) {
		columns_free(&top->asked->columns);
		columns_parse(&top->asked->columns, by[letter - letters], NULL);
		regroup(top);
		redraw(top);
	}
}

static void read_signal(struct top *top)
{
	struct signalfd_siginfo info;

	if (read(top->signal_fd, &info, sizeof(info)) != sizeof(info))
		return;
	if (info.ssi_signo == SIGTSTP) {
		screen_leave();
		kill(getpid(), SIGSTOP);
		screen_enter();
	}
	if (info.ssi_signo == SIGTSTP || info.ssi_signo == SIGWINCH)
		redraw(top);
	else
		top->stop = true;
}

static void sample_until(struct top *top, uint64_t end_ns)
{
	struct pollfd fds[] = {
		{ .fd = top->signal_fd, .events = POLLIN },
		{ .fd = top->asked->batch ? -1 : STDIN_FILENO, .events = POLLIN },
		{ .fd = sampler_fd(top->sampler), .events = POLLIN },
	};
	uint64_t now;

	while (!top->stop && (now = clock_ns(CLOCK_MONOTONIC)) < end_ns) {
		uint64_t left_ms = (end_ns - now) / NS_PER_MS + 1;

		if (poll(fds, ARRAY_SIZE(fds), left_ms < DRAIN_MS ? left_ms : DRAIN_MS) < 0)
			continue;
		if (fds[0].revents)
			read_signal(top);
		if (fds[1].revents)
			read_key(top);
		sampler_drain(top->sampler, &top->losses, count_sample, top);
	}
}

static void end_interval(struct top *top, uint64_t elapsed_ns)
{
	describe_shares(top);
	dict_clear(&top->shown, names_release);
	top->shown = top->counting;
	top->counting = (struct dict){ 0 };
	top->interval.losses = top->losses;
	top->losses = (struct sampler_losses){ 0 };
	top->interval.elapsed_ns = elapsed_ns;
	strains_update(&top->interval.strains, top->map);
	top->interval.nr_cpus = sampler_rescan(top->sampler);
	regroup(top);
}

static void loop(struct top *top)
{
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);

	for (uint64_t done = 0; !top->asked->count || done < top->asked->count; done++) {
		uint64_t end_ns;

		sample_until(top, start_ns + (uint64_t)(top->asked->seconds * NS_PER_SEC));
		if (top->stop)
			break;
		end_ns = clock_ns(CLOCK_MONOTONIC);
		sampler_drain(top->sampler, &top->losses, count_sample, top);
		end_interval(top, end_ns - start_ns);
		start_ns = end_ns;
		if (top->asked->json) {
			view_json(&top->interval, stdout);
			if (!done)
				column_gaps_print(&top->interval.notes, "kcgmap: ", stderr);
		} else if (top->asked->batch) {
			fputs(done ? "\n" : "", stdout);
			view_text(&top->interval, stdout);
		} else {
			redraw(top);
		}
		if (fflush(stdout) || ferror(stdout))
			break;
	}
}

static int catch_signals(bool has_screen)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (has_screen) {
		sigaddset(&set, SIGHUP);
		sigaddset(&set, SIGQUIT);
		sigaddset(&set, SIGTSTP);
		sigaddset(&set, SIGWINCH);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int run(struct top *top)
{
	const char *terminal = getenv("TERM");

	top->asked->batch |= top->asked->json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO) ||
			     !terminal || !strcmp(terminal, "dumb");
	top->interval.tally.columns = &top->asked->columns;
	top->map = open_map(KCGMAP_FOLLOW);
	if (!top->map)
		return EXIT_FAILURE;
	top->signal_fd = catch_signals(!top->asked->batch);
	strains_update(&top->interval.strains, top->map);
	top->sampler = sampler_open(period_ns(top), columns_have(&top->asked->columns, "comm"),
				    top->asked->cgroup);
	if (!top->sampler)
		return EXIT_FAILURE;
	note_fallback(top->map);
	if (!top->asked->batch) {
		screen_enter();
		redraw(top);
	}
	loop(top);
	if (!top->asked->batch) {
		screen_leave();
		/* The last update would otherwise vanish with the screen as soon as it is drawn. */
		if (!top->stop)
			view_text(&top->interval, stdout);
	}
	return EXIT_SUCCESS;
}

int top_run(struct top_request *request)
{
	struct top top = { .asked = request, .signal_fd = -1 };
	int status = run(&top);

	interval_free(&top.interval);
	dict_clear(&top.counting, names_release);
	dict_clear(&top.shown, names_release);
	sampler_close(top.sampler);
	kcgmap_close(top.map);
	if (top.signal_fd >= 0)
		close(top.signal_fd);
	return status;
}
