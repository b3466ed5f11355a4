// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <unistd.h>

#include "base/alloc.h"
#include "base/dict.h"
#include "perf/symbols/parser/protocol.h"
#include "perf/symbols/parser/read.h"

static void reply_value(const void *value, size_t size, enum lack lack)
{
	struct {
		struct reply reply;
		union {
			struct elf_info info;
			struct unwind_rule rule;
		} room;
	} all = { .reply = { .size = size, .lack = lack } };

	/* In one piece, so that the parent wakes once. */
	memcpy(&all.room, value, size);
	send_all(PARSER_SOCKET, &all, sizeof(all.reply) + size);
}

static void reply_table(struct symtab *table)
{
	const struct reply reply = { symtab_bytes(table), table->count, table->lack };

	send_all(PARSER_SOCKET, &reply, sizeof(reply));
	send_all(PARSER_SOCKET, table->functions, table->count * sizeof(*table->functions));
	send_all(PARSER_SOCKET, table->names, table->names_len);
	symtab_clear(table, LACK_UNLISTED);
}

static void answer_about_elf(struct elf_file *file, const struct request *request,
			     const void *argument)
{
	struct symtab table = { 0 };
	struct unwind_rule rule;
	uint64_t value;

	switch (request->question) {
	case ASK_OUTLINE:
		read_outline(file);
		reply_value(&file->info, sizeof(file->info), LACK_UNLISTED);
		break;
	case ASK_FUNCTIONS:
		table.wanted = argument;
		table.nr_wanted = request->size / sizeof(*table.wanted);
		read_functions(file, &table);
		reply_table(&table);
		break;
	case ASK_SYMBOL:
		value = read_symbol(file, argument);
		reply_value(&value, sizeof(value), LACK_UNLISTED);
		break;
	case ASK_RULE:
		read_rule(file, *(const uint64_t *)argument, &rule);
		reply_value(&rule, rule_bytes(&rule), LACK_UNLISTED);
		break;
	case ASK_INLINES:
		read_inlines(file, *(const uint64_t *)argument, &table);
		reply_table(&table);
		break;
	}
}

/* Return: whether @fd is still needed. @kept is from an id to a struct elf_file. */
static bool answer(struct dict *kept, const struct request *request, int fd, const void *argument)
{
	struct elf_file passing = { 0 }, *file = &passing;
	struct symtab table = { 0 };
	bool is_needed = false;
	uint32_t crc = 0;

	if (request->id)
		file = dict_get(kept, &request->id, sizeof(request->id), sizeof(*file));
	if (request->question == ASK_JIT_MAP) {
		read_jit_map(fd, &table);
		reply_table(&table);
	} else if (request->question == ASK_DEMANGLE) {
		char *plain = demangle(argument);

		if (plain)
			symtab_add(&table, 0, 1, plain, 0);
		free(plain);
		reply_table(&table);
	} else if (request->question == ASK_CRC) {
		enum lack lack = read_crc(fd, &crc) ? LACK_UNLISTED : LACK_TOO_BIG;

		reply_value(&crc, sizeof(crc), lack);
	} else if (request->question == ASK_ALT) {
		is_needed = read_alt(file, fd);
		reply_table(&table);
	} else if (file->elf || elf_open(file, fd)) {
		answer_about_elf(file, request, argument);
		is_needed = request->id && file->fd == fd;
	} else {
		table.lack = LACK_DAMAGED;
		reply_table(&table);
	}
	elf_close(&passing);
	return is_needed;
}

/* Return: false once the parent has gone. *@fd is -1 if there was no room for the descriptor. */
static bool receive_request(struct request *request, int *fd)
{
	union one_descriptor control = { 0 };
	struct iovec piece = { request, sizeof(*request) };
	struct msghdr message = { .msg_iov = &piece,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	*fd = -1;
	if (recvmsg(PARSER_SOCKET, &message, MSG_WAITALL) != sizeof(*request))
		return false;
	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return true;
}

void serve_parent(void)
{
	struct dict kept = { 0 };
	struct request request = { 0 };
	int fd;

	while (receive_request(&request, &fd)) {
		char *argument = xcalloc(request.size + 1, 1);

		if (receive_all(PARSER_SOCKET, argument, request.size) &&
		    !answer(&kept, &request, fd, argument))
			close(fd);
		free(argument);
	}
}
