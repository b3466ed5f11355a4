// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "base/log.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "doctor/checks.h"

static const char usage[] =
	"Usage: kcgmap doctor [-o json] [SETTING...] [PID]\n"
	"Show what is detected on this node, from where, what disagrees, and the fix.\n"
	"With PID, say why that process has no pod or no name. Fails if it finds a problem.\n";

int cmd_doctor(int argc, char **argv)
{
	enum output output = OUTPUT_TEXT;
	struct settings given = { 0 };
	const struct flag flags[] = {
		{ 'o', "output", "FORMAT", "text (default) or json", take_output,
		  &(struct output_choice){ &output, OFFER(TEXT) | OFFER(JSON) } },
		{},
	};
	struct syntax syntax = { .usage = usage, .flags = flags, .max_operands = 1 };
	int status = settings_parse(&given, &syntax, argc, argv);

	if (status == KEEP_GOING && argv[optind] && !parse_pid(argv[optind]))
		status = log_usage(argv[0], "'%s' is not a pid", argv[optind]);
	if (status == KEEP_GOING)
		status = doctor(&given, parse_pid(argv[optind] ?: ""), output == OUTPUT_JSON);
	settings_free(&given);
	return status;
}
