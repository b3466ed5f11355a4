// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A pod's sandbox process: reaps children and ends on request. */
#include <signal.h>
#include <unistd.h>

static void quit(int signal_number)
{
	(void)signal_number;
	_exit(0);
}

int main(void)
{
	signal(SIGTERM, quit);
	signal(SIGINT, quit);
	signal(SIGCHLD, SIG_IGN);
	for (;;)
		pause();
}
