/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What passes between the parser and its parent, over a stream socket. */
#ifndef KCG_PARSER_PROTOCOL_H
#define KCG_PARSER_PROTOCOL_H

#include <sys/socket.h>

#include "perf/symbols/parser/parser.h"

/* The parser's end of the socket. It starts by sending an int: 0, or why it can't be confined. */
#define PARSER_SOCKET 3

enum question {
	ASK_OUTLINE, /* gives a struct elf_info, or nothing */
	ASK_CRC, /* gives 32 bits, or nothing */
	ASK_FUNCTIONS, /* takes the wanted addresses, if not all are, and gives a table */
	ASK_JIT_MAP, /* gives a table */
	ASK_SYMBOL, /* takes a name, and gives 64 bits */
	ASK_RULE, /* takes an address, and gives a struct unwind_rule without its unused end */
	ASK_INLINES, /* takes an address, and gives a table */
	ASK_ALT, /* comes with the other file's descriptor, and gives nothing */
	ASK_DEMANGLE, /* has no descriptor, takes a name, and gives a table with it, or an empty one */
};

/* It comes with a descriptor, and @size bytes follow. @id is that of a struct parsed_file, or 0. */
struct request {
	uint64_t question;
	uint64_t id;
	uint64_t size;
};

/* @size bytes follow. A table is @nr_functions of struct function, and then their names. */
struct reply {
	uint64_t size;
	uint64_t nr_functions;
	uint64_t lack;
};

union one_descriptor {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

/* These two move all of @size bytes, or return false. */
bool send_all(int socket, const void *bytes, size_t size);
bool receive_all(int socket, void *bytes, size_t size);

/* Give up every right but that to read descriptors and answer on the socket. Return: or -errno. */
int confine(int socket);

/* Answer requests until the parent has gone. */
void serve_parent(void);

#endif /* KCG_PARSER_PROTOCOL_H */
