// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Preloaded, this makes the parser hang on every program that has the sticky bit. */
#include <dlfcn.h>
#include <libelf.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define PARSER_SOCKET 3

Elf *elf_begin(int fd, Elf_Cmd command, Elf *parent)
{
	Elf *(*real)(int, Elf_Cmd, Elf *) = dlsym(RTLD_NEXT, "elf_begin");
	struct stat st;
	char byte;

	/* It may not sleep, but it may wait for a question that never comes. */
	if (!fstat(fd, &st) && st.st_mode & S_ISVTX)
		recv(PARSER_SOCKET, &byte, 1, 0);
	return real(fd, command, parent);
}
