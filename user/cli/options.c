// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/options.h"
#include "common/log.h"

int other_option(int option, char **argv, const char *usage)
{
	const char *word = argv[optind - 1];

	if (option == 'h') {
		fputs(usage, stdout);
		return EXIT_SUCCESS;
	}
	if (option == ':')
		return log_usage(argv[0], "option '%s' needs a value", word);
	if (optopt && strncmp(word, "--", 2))
		return log_usage(argv[0], "unknown option '-%c'", optopt);
	return log_usage(argv[0], "unknown option '%s'", word);
}
