// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Doctor looks at the node with the daemon's own code, and publishes nothing. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "base/text.h"
#include "doctor/checks.h"
#include "node/host.h"
#include "sync/source.h"

struct examination {
	const struct settings *given;
	bool json;
	pid_t pid; /* or 0 for the whole node */
	struct diagnosis diagnosis;
	struct node node;
	struct catalog catalog;
	struct sources sources;
	struct roster roster;
};

static void ask_sources(struct examination *exam)
{
	sources_open(&exam->sources, exam->given, false);
	for (size_t i = 0; i < exam->sources.count; i++)
		exam->sources.all[i]->ops->collect(exam->sources.all[i], &exam->node,
						   &exam->catalog);
	if (exam->catalog.evidence_changed)
		node_detect(&exam->node, exam->given, &exam->catalog.evidence);
}

static void check_sources(struct examination *exam)
{
	const struct source *failed = sources_failure(&exam->sources);

	for (size_t i = 0; i < exam->sources.count; i++) {
		const struct source *source = exam->sources.all[i];

		add_fact(&exam->diagnosis, source->ops->name,
			 json_pack("{sb so}", "ok", !!source->last_success, "error",
				   text_json(source->error)),
			 "%s", source->last_success ? source->summary : "gives no names");
		if (source->error)
			add_error(&exam->diagnosis,
				  source == failed ? LEVEL_PROBLEM : LEVEL_WARNING, source->error);
	}
}

static void check_named_files(struct examination *exam)
{
	static const enum setting_id dirs[] = { SET_BUNDLE_DIR, SET_POD_LOGS_DIR };
	const struct settings *settings = &exam->node.settings;

	if (exam->node.unread)
		add_error(&exam->diagnosis, LEVEL_WARNING, exam->node.unread);
	for (size_t i = 0; i < ARRAY_SIZE(dirs); i++) {
		const char *dir = settings->value[dirs[i]];
		char *path;

		if (!dir || same_text(dir, setting_table[dirs[i]].fallback))
			continue;
		path = host_path(settings, dir);
		if (access(path, R_OK))
			add_finding(&exam->diagnosis, LEVEL_WARNING,
				    "correct the setting, or mount the folder there",
				    "can't read %s, the %s: %s", path, setting_name(dirs[i]),
				    strerror(errno));
		free(path);
	}
}

static void judge_workloads(struct examination *exam)
{
	char *error = node_problem(&exam->node);
	int err = 0;

	if (error)
		add_error(&exam->diagnosis, LEVEL_PROBLEM, error);
	if (roster_open(&exam->roster, exam->node.settings.value[SET_NAMES_FILE], 0, &error)) {
		add_error(&exam->diagnosis, LEVEL_PROBLEM, error);
		exam->roster.map = kcgmap_open(KCGMAP_NO_MODULE);
	}
	if (exam->roster.map)
		err = roster_update(&exam->roster, true);
	if (err < 0)
		add_finding(&exam->diagnosis, LEVEL_PROBLEM, "try again",
			    "can't list workloads: %s", strerror(-err));
	roster_judge(&exam->roster, &exam->node, &exam->catalog);
	free(error);
}

static int examine(struct examination *exam)
{
	struct diagnosis *diagnosis = &exam->diagnosis;
	const struct settings *settings = &exam->node.settings;
	char *error = NULL;

	if (sources_prepare(exam->given, &exam->catalog, &exam->node, &error)) {
		log_msg("%s", error);
		free(error);
		return EXIT_FAILURE;
	}
	ask_sources(exam);
	judge_workloads(exam);
	if (exam->pid) {
		check_process(diagnosis, &exam->node, &exam->roster, exam->pid);
	} else {
		check_module(diagnosis, settings,
			     check_backend(diagnosis, settings, exam->roster.map));
		check_layout(diagnosis, &exam->node, &exam->roster, &exam->catalog);
		check_sources(exam);
		check_named_files(exam);
		check_resources(diagnosis, &exam->node);
	}
	if (exam->json)
		diagnosis_print_json(diagnosis, settings);
	else
		diagnosis_print(diagnosis, exam->pid ? NULL : settings);
	return diagnosis->failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int doctor(const struct settings *given, pid_t pid, bool json)
{
	struct examination exam = { .given = given, .pid = pid, .json = json };
	int status;

	diagnosis_init(&exam.diagnosis);
	status = examine(&exam);
	roster_close(&exam.roster);
	sources_close(&exam.sources);
	catalog_free(&exam.catalog);
	node_free(&exam.node);
	diagnosis_free(&exam.diagnosis);
	return status;
}
