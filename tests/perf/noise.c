// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A program whose stack is ever new random bytes, so that perf's copies of it don't compress. */
#include <stdlib.h>
#include <time.h>

int main(void)
{
	volatile unsigned char noise[70000];

	while (clock() < CLOCKS_PER_SEC / 20)
		for (size_t i = 0; i < sizeof(noise); i++)
			noise[i] = random();
	return 0;
}
