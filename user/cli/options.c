// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/str.h"
#include "cli/options.h"
#include "model/columns.h"

int take_output(const struct flag *flag, const char *value, char **error)
{
	static const char *const names[] = {
		[OUTPUT_TABLE] = "table", [OUTPUT_WIDE] = "wide", [OUTPUT_JSON] = "json",
		[OUTPUT_TEXT] = "text",	  [OUTPUT_PROC] = "proc",
	};
	const struct output_choice *choice = flag->target;
	char *offered = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!(choice->offered & 1U << i))
			continue;
		if (!strcmp(value, names[i])) {
			*choice->output = i;
			free(offered);
			return 0;
		}
		set_string(&offered, "%s%s%s", offered ?: "", offered ? " or " : "", names[i]);
	}
	set_error(error, 0, "unknown output format '%s': use %s", value, offered);
	free(offered);
	return -EINVAL;
}

int take_filter(const struct flag *flag, const char *value, char **error)
{
	return filter_add(flag->target, flag->name, value, error);
}

int take_columns(const struct flag *flag, const char *value, char **error)
{
	return columns_parse(flag->target, value, error);
}

static int take_setting(const struct flag *flag, const char *value, char **error)
{
	return settings_give(flag->target, setting_by_name(flag->name), value ?: "true", "flag",
			     error);
}

int settings_parse(struct settings *settings, struct syntax *syntax, int argc, char **argv)
{
	struct flag flags[NR_USER_SETTINGS + 1] = {};
	char *help[NR_USER_SETTINGS];
	int status;

	for (int id = 0; id < NR_USER_SETTINGS; id++) {
		const struct setting *setting = &setting_table[id];

		help[id] = xstrdup(setting->help);
		if (setting->fallback && strcmp(setting->fallback, "false"))
			set_string(&help[id], "%s (%s)", setting->help, setting->fallback);
		flags[id] = (struct flag){ .name = setting->name,
					   .argument = setting->argument ?: "[=BOOL]",
					   .help = help[id],
					   .take = take_setting,
					   .target = settings };
	}
	syntax->more_flags = flags;
	syntax->notes =
		"The flags after --help are settings. Each is also KCGMAP_UPPER_SNAKE in the environment and\n"
		"a key in the config file. Those of the node are detected; 'kcgmap doctor' shows from where.\n";
	status = flags_parse(syntax, argc, argv);
	syntax->more_flags = NULL;
	for (int id = 0; id < NR_USER_SETTINGS; id++)
		free(help[id]);
	return status != KEEP_GOING ? status : settings_complete(settings, argv[0]) ?: KEEP_GOING;
}

pid_t parse_pid(const char *text)
{
	long long pid = text[strspn(text, "0123456789")] ? 0 : strtoll(text, NULL, 10);

	return pid <= INT_MAX ? pid : 0;
}
