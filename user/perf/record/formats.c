// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <glob.h>
#include <libgen.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "perf/record/formats.h"

static bool has_tracepoint(const struct data_file *file, const char *id)
{
	for (size_t i = 0; i < file->nr_events; i++)
		if (file->events[i].attr.type == PERF_TYPE_TRACEPOINT &&
		    (!id || file->events[i].attr.config == strtoull(id, NULL, 10)))
			return true;
	return false;
}

void keep_formats(struct journal *journal, struct data_file *file)
{
	glob_t found = { 0 };

	if (has_tracepoint(file, NULL) &&
	    glob("/sys/kernel/tracing/events/*/*/id", GLOB_NOSORT, NULL, &found))
		glob("/sys/kernel/debug/tracing/events/*/*/id", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *id = file_read("%s", found.gl_pathv[i]), *folder = dirname(found.gl_pathv[i]);
		char *format = id && has_tracepoint(file, id) ? file_read("%s/format", folder) :
								NULL;
		const char *system = basename(dirname(folder));

		if (format) {
			data_add_format(file, system, format, strlen(format));
			journal_add(journal,
				    json_pack("{ss so so}", "type", "tracepoint", "system",
					      text_json(system), "format", text_json(format)));
		}
		free(format);
		free(id);
	}
	globfree(&found);
}
