// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <limits.h>
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "perf/report/input.h"
#include "perf/symbols/collect.h"
#include "perf/symbols/reach.h"
#include "perf/symbols/scan.h"

static void read_cache_setting(const char *path, char **folder)
{
	char line[PATH_MAX], value[PATH_MAX], section[32] = "";
	FILE *file = fopen(path, "re");

	while (file && fgets(line, sizeof(line), file))
		if (sscanf(line, " [%31[^]]", section) != 1 && !strcasecmp(section, "buildid") &&
		    (sscanf(line, " dir = \"%4095[^\"]", value) == 1 ||
		     sscanf(line, " dir = %4095[^#; \t\r\n]", value) == 1))
			set_string(folder, "%s", value);
	if (file)
		fclose(file);
}

char *perf_cache_folder(void)
{
	const char *home = getenv("HOME") ?: ".", *only = getenv("PERF_CONFIG");
	char *folder = xasprintf("%s/.debug", home), *own = xasprintf("%s/.perfconfig", home);

	read_cache_setting(only ?: "/etc/perfconfig", &folder);
	read_cache_setting(only ?: own, &folder);
	free(own);
	return folder;
}

/* Without a label file, it must have been made under this host name since this machine started. */
static bool is_same_boot(const struct recording *recording)
{
	char *boot_id = this_boot_id();
	struct utsname host;
	bool same;

	uname(&host);
	if (recording->labels.boot_id)
		same = same_text(boot_id, recording->labels.boot_id);
	else
		same = same_text(recording->file.hostname, host.nodename) &&
		       is_later(&recording->file.st.st_mtim, 0);
	free(boot_id);
	return same;
}

static void take_record(void *kept, const json_t *record)
{
	if (record)
		kept_read(kept, record);
}

/* Do what the recorder didn't. Until a reboot, files can still be proved to be those that ran. */
static void collect_now(struct input *input)
{
	const struct recording *recording = &input->recording;
	struct collection collection = { .take = take_record,
					 .data = &input->symbols.kept,
					 .sources = input->symbols.sources };

	if (is_same_boot(recording)) {
		collection.store = store_new(recording->labels.start_ns);
		scan_processes(store_map, collection.store);
	}
	if (recording->labels.keeps_symbols && !recording->labels.complete)
		log_msg("%s symbols were kept for %s, since its recorder was cut short or the disk was full; %s",
			input->symbols.kept.has_ours ? "perhaps not all" : "no", recording->path,
			collection.store ? "taking them from the files that are still here" :
					   "report on its node before that reboots to get them");
	input->symbols.kept.is_fallback = true;
	collect_symbols(&collection, recording->path);
	store_free(collection.store);
}

int input_open(struct input *input, bool shows_functions)
{
	struct recording *recording = &input->recording;
	struct kept *kept = &input->symbols.kept;
	int err;

	kept->data = &recording->file;
	recording->labels.read_other = kept_read;
	recording->labels.other = kept;
	err = recording_open(recording);
	if (err)
		return err;
	/* A label file that ends within our symbols may lack any number of them. */
	input->symbols.is_partial = !kept->has_ours ||
				    (kept->is_reading_ours && !recording->labels.complete);
	if (input->symbols.is_partial && shows_functions) {
		collect_now(input);
		input->symbols.is_partial = false;
	}
	return symbols_open(&input->symbols);
}

void input_close(struct input *input)
{
	symbols_close(&input->symbols);
	recording_close(&input->recording);
}
