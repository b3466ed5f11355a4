// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/str.h"
#include "perf/symbols/parser/protocol.h"

/* Less than the recorder's patience with the gatherer, so that one bad file costs only its own names. */
#define PATIENCE_S 25
/* Each hang halves it, down to this. A name never gets more. */
#define LEAST_PATIENCE_S 1
/* After so many hangs, the other names stay mangled. */
#define MAX_NAME_HANGS 5
#define MAX_REPLY_BYTES (MAX_TABLE_BYTES + 2 * MAX_SYMBOL_LEN)

static struct {
	pid_t pid; /* 0 while there is none */
	int socket;
	bool is_impossible;
	uint64_t last_id;
	int patience_s; /* that the socket has */
	unsigned int nr_file_hangs, nr_name_hangs;
	void (*pulse)(void *data);
	void *data;
} parser;

/* @bytes has @reply.size bytes and a NUL, and is the caller's to free. */
struct answer {
	struct reply reply;
	char *bytes;
};

bool send_all(int socket, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t len = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);

		if (len < 0 && errno != EINTR)
			return false;
		done += len < 0 ? 0 : len;
	}
	return true;
}

bool receive_all(int socket, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t len = recv(socket, (char *)bytes + done, size - done, 0);

		if (!len)
			errno = EPIPE;
		if (len <= 0 && errno != EINTR)
			return false;
		done += len < 0 ? 0 : len;
	}
	return true;
}

static void end_parser(bool is_stuck)
{
	close(parser.socket);
	/* One that waits for a volume may not even die. */
	waitpid(parser.pid, NULL, kill(parser.pid, SIGKILL) || is_stuck ? WNOHANG : 0);
	parser.pid = 0;
}

void parser_stop(void)
{
	if (parser.pid)
		end_parser(false);
}

void parser_on_hang(void (*pulse)(void *data), void *data)
{
	parser.pulse = pulse;
	parser.data = data;
}

static void set_patience(int seconds)
{
	const struct timeval patience = { seconds, 0 };

	setsockopt(parser.socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(parser.socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	parser.patience_s = seconds;
}

static int start_parser(void)
{
	int ends[2], err;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	pid = fork();
	if (!pid) {
		err = confine(ends[1]);
		if (send_all(PARSER_SOCKET, &err, sizeof(err)) && !err)
			serve_parent();
		_exit(EXIT_SUCCESS);
	}
	err = pid < 0 ? -errno : 0;
	close(ends[1]);
	if (err) {
		close(ends[0]);
		return err;
	}
	parser.pid = pid;
	parser.socket = ends[0];
	set_patience(PATIENCE_S);
	if (!receive_all(parser.socket, &err, sizeof(err)))
		err = -errno;
	if (err)
		end_parser(true);
	return err;
}

static bool have_parser(void)
{
	int err = parser.pid || parser.is_impossible ? 0 : start_parser();

	if (err) {
		log_msg("cannot start a confined process to read programs (%s), so functions will lack names; it needs seccomp filters and /proc",
			strerror(-err));
		parser.is_impossible = true;
	}
	return parser.pid;
}

static bool send_request(const struct request *request, int fd, const void *argument)
{
	union one_descriptor control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
						     .cmsg_level = SOL_SOCKET,
						     .cmsg_type = SCM_RIGHTS } };
	struct iovec pieces[] = { { (void *)request, sizeof(*request) },
				  { (void *)argument, request->size } };
	const struct msghdr message = { .msg_iov = pieces,
					.msg_iovlen = ARRAY_SIZE(pieces),
					.msg_control = &control,
					.msg_controllen = fd < 0 ? 0 : sizeof(control) };
	ssize_t len;

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	len = sendmsg(parser.socket, &message, MSG_NOSIGNAL) - sizeof(*request);
	return len >= 0 &&
	       ((size_t)len == request->size ||
		send_all(parser.socket, (const char *)argument + len, request->size - len));
}

static bool receive_answer(struct answer *answer)
{
	const struct reply *reply = &answer->reply;

	if (!receive_all(parser.socket, &answer->reply, sizeof(*reply)))
		return false;
	errno = EPROTO;
	if (reply->size > MAX_REPLY_BYTES || reply->lack >= NR_LACKS ||
	    reply->nr_functions > reply->size / sizeof(struct function))
		return false;
	answer->bytes = xmalloc(reply->size + 1);
	answer->bytes[reply->size] = '\0';
	return receive_all(parser.socket, answer->bytes, reply->size);
}

/* Where the parser fails, the answer is an empty one that says why. */
static struct answer ask(struct request request, int fd, const void *argument)
{
	struct answer answer = { .reply.lack = LACK_UNREADABLE };
	bool is_name = request.question == ASK_DEMANGLE, is_stuck;
	unsigned int *nr_hangs = is_name ? &parser.nr_name_hangs : &parser.nr_file_hangs;
	int patience_s = is_name ? LEAST_PATIENCE_S :
				   MAX(PATIENCE_S >> MIN(*nr_hangs, 8), LEAST_PATIENCE_S);

	if ((fd < 0 && !is_name) || !have_parser())
		return answer;
	/* Something may have killed it since the last question, which is no fault of this file. */
	if (!send_request(&request, fd, argument)) {
		end_parser(true);
		if (!have_parser() || !send_request(&request, fd, argument))
			return answer;
	}
	if (parser.patience_s != patience_s)
		set_patience(patience_s);
	if (receive_answer(&answer))
		return answer;
	is_stuck = errno == EAGAIN;
	end_parser(is_stuck);
	*nr_hangs += is_stuck;
	if (is_stuck && parser.pulse)
		parser.pulse(parser.data);
	free(answer.bytes);
	return (struct answer){ .reply.lack = is_stuck ? LACK_UNREADABLE : LACK_DAMAGED };
}

/* Copy the answer to @value, whose other bytes become 0, and free it. */
static enum lack take_value(struct answer answer, void *value, size_t size)
{
	memset(value, 0, size);
	if (answer.reply.size && answer.reply.size <= size)
		memcpy(value, answer.bytes, answer.reply.size);
	free(answer.bytes);
	return answer.reply.lack;
}

static void take_table(struct answer answer, struct symtab *table)
{
	const struct function *functions = (const void *)answer.bytes;
	size_t names = answer.reply.nr_functions * sizeof(*functions);

	if (table->lack != LACK_TOO_BIG)
		table->lack = answer.reply.lack;
	for (size_t i = 0; i < answer.reply.nr_functions; i++)
		if (functions[i].name < answer.reply.size - names)
			symtab_add(table, functions[i].start, functions[i].size,
				   answer.bytes + names + functions[i].name, functions[i].rank);
	free(answer.bytes);
}

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

enum lack parse_outline(int fd, struct elf_info *info)
{
	enum lack lack = take_value(ask((struct request){ .question = ASK_OUTLINE }, fd, NULL),
				    info, sizeof(*info));
	size_t digits;

	TERMINATE(info->build_id);
	TERMINATE(info->go_build_id);
	TERMINATE(info->debuglink);
	TERMINATE(info->altlink);
	digits = strspn(info->build_id, "0123456789abcdef");
	if (info->build_id[digits] || digits % 2 || digits == 2)
		*info->build_id = '\0';
	if (strchr(info->debuglink, '/'))
		*info->debuglink = '\0';
	return lack;
}

bool parse_has_crc(int fd, uint32_t crc)
{
	uint32_t own;

	return take_value(ask((struct request){ .question = ASK_CRC }, fd, NULL), &own,
			  sizeof(own)) == LACK_UNLISTED &&
	       own == crc;
}

void parse_functions(int fd, struct symtab *table)
{
	const struct request request = { ASK_FUNCTIONS,
					 .size = table->nr_wanted * sizeof(*table->wanted) };

	take_table(ask(request, fd, table->wanted), table);
}

void parse_jit_map(int fd, struct symtab *table)
{
	take_table(ask((struct request){ .question = ASK_JIT_MAP }, fd, NULL), table);
}

uint64_t parse_symbol(int fd, const char *name)
{
	uint64_t value;

	take_value(ask((struct request){ ASK_SYMBOL, .size = strlen(name) }, fd, name), &value,
		   sizeof(value));
	return value;
}

char *parse_mangled(const char *name)
{
	const struct request request = { ASK_DEMANGLE, .size = strlen(name) };
	struct symtab table = { 0 };
	char *plain;

	if ((!starts_with(name, "_Z") && !starts_with(name, "_R") &&
	     !starts_with(name, "_GLOBAL_")) ||
	    request.size > MAX_SYMBOL_LEN || parser.nr_name_hangs == MAX_NAME_HANGS)
		return NULL;
	take_table(ask(request, -1, name), &table);
	if (parser.nr_name_hangs == MAX_NAME_HANGS)
		log_msg("several functions' names take too long to demangle, so the rest stay as they are");
	plain = table.count ? xstrdup(symtab_name(&table, table.functions)) : NULL;
	symtab_clear(&table, LACK_UNLISTED);
	return plain;
}

static struct answer ask_about(struct parsed_file *file, enum question question, uint64_t address)
{
	file->id = file->id ?: ++parser.last_id;
	return ask((struct request){ question, file->id, sizeof(address) }, file->fd, &address);
}

bool parse_rule(struct parsed_file *file, uint64_t address, struct unwind_rule *rule)
{
	enum lack lack = take_value(ask_about(file, ASK_RULE, address), rule, sizeof(*rule));

	return lack == LACK_UNLISTED && rule->count <= MAX_RULE_OPS;
}

bool parse_inlines(struct parsed_file *file, uint64_t address, struct symtab *table)
{
	take_table(ask_about(file, ASK_INLINES, address), table);
	return table->lack == LACK_UNLISTED;
}

void parse_alt(struct parsed_file *file, int alt_fd)
{
	/* This makes the parser open @file. */
	free(ask_about(file, ASK_INLINES, 0).bytes);
	free(ask((struct request){ ASK_ALT, file->id, 0 }, alt_fd, NULL).bytes);
}
