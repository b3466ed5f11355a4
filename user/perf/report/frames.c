// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <inttypes.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/report/frames.h"
#include "perf/report/java.h"
#include "perf/symbols/parser/parser.h"

/* The first functions of threads in C and Go. Go's scheduler starts on a stack of its own. */
static const char roots[] =
	"_start,main,__libc_start_main,__libc_start_call_main,libc_start_main_stage2,start_thread,"
	"clone,__clone,clone3,__clone3,_dl_start,runtime.goexit,runtime.main,"
	"runtime.mstart,runtime.mstart0,runtime.mstart1,runtime.rt0_go,runtime.mcall,"
	"runtime.morestack,runtime.systemstack";

/* Without a symbol, the file's name still says whose code it was. */
static char *frame_name(const struct naming *naming, const char *file)
{
	const char *base = strrchr(file, '/'), *symbol = naming->name;
	char *raw, *name;

	if (symbol)
		raw = parse_mangled(symbol) ?: java_name(symbol) ?: xstrdup(symbol);
	else if (base && naming->start)
		raw = xasprintf("[%s+0x%" PRIx64 "]", base[1] ? base + 1 : file, naming->start);
	else if (base)
		/* runc starts a container from a mount of its own program, whose path is "/". */
		raw = xasprintf("[%s]", base[1] ? base + 1 : file);
	else
		raw = xstrdup(*file ? file : UNKNOWN_SYMBOL);
	name = text_escape(raw, "");
	free(raw);
	return name;
}

/* Processes map one file at different addresses. The first that we meet speaks for all. */
static const struct code *intern_code(struct frames *frames, const struct code *code)
{
	char *key = xasprintf("%" PRIx64 " %" PRIx64 " %s %s", code->end - code->start,
			      code->offset, code->build_id, code->file);
	struct dict_entry *entry = dict_intern(&frames->code, key, strlen(key), sizeof(*code));
	struct code *known = (struct code *)entry->value;

	free(key);
	if (!known->file) {
		*known = *code;
		known->id = entry->index;
		known->file = text_escape(code->file, "");
		known->build_id = xstrdup(code->build_id);
	}
	return known;
}

static const struct frame *intern_frame(struct frames *frames, struct frame frame,
					const struct naming *naming, const char *file)
{
	const char *symbol = naming->name;
	struct dict_entry *entry;
	struct frame *known;
	char *key;

	/* The vDSO is always stripped, and its own name says enough. */
	frame.is_nameless = !symbol && strcmp(file, "[vdso]");
	key = xasprintf("%" PRIx32 " %" PRIx64 " %" PRIx64 " %d %d %s", frame.code->id,
			frame.address, symbol ? 0 : naming->start, frame.in_kernel,
			frame.is_nameless ? (int)frame.lack : -1, symbol ?: "");
	entry = dict_intern(&frames->all, key, strlen(key), sizeof(frame));
	known = (struct frame *)entry->value;
	free(key);
	if (!known->name) {
		*known = frame;
		known->id = entry->index;
		known->is_root = symbol && list_has(roots, symbol);
		known->name = frame_name(naming, file);
	}
	return known;
}

const struct frame *frame_from_lookup(struct frames *frames, const struct kept_mapping *mapping,
				      uint64_t address, const struct naming *naming)
{
	struct frame frame = { .in_kernel = mapping ? mapping->in_kernel :
						      is_kernel_address(address),
			       .lack = naming->lack };
	struct code code = { .file = mapping ? mapping->file->path : "",
			     .build_id = mapping ? mapping->file->build_id : "" };

	if (mapping && frames->by_address) {
		code.start = mapping->start;
		code.end = mapping->end;
		code.offset = mapping->offset;
	}
	frame.code = intern_code(frames, &code);
	if (mapping && frames->by_address)
		frame.address = address - code.start + frame.code->start;
	return intern_frame(frames, frame, naming, code.file);
}

const struct frame *frame_from_saved(struct frames *frames, const struct frame *saved)
{
	struct frame frame = *saved, *known;
	struct code code = *saved->code;
	struct dict_entry *entry;
	char *key;

	if (!frames->by_address)
		code.start = code.end = code.offset = frame.address = 0;
	frame.code = intern_code(frames, &code);
	frame.address += frame.code->start - code.start;
	/* Its name is demangled already, so it can't share a key with one from a recording. */
	key = xasprintf("saved %" PRIx32 " %" PRIx64 " %d %d %s", frame.code->id, frame.address,
			frame.in_kernel, frame.is_nameless ? (int)frame.lack : -1, frame.name);
	entry = dict_intern(&frames->all, key, strlen(key), sizeof(frame));
	known = (struct frame *)entry->value;
	free(key);
	if (!known->name) {
		*known = frame;
		known->id = entry->index;
		known->name = text_escape(saved->name, "");
	}
	return known;
}

static void release_frame(void *frame)
{
	free(((struct frame *)frame)->name);
}

static void release_code(void *value)
{
	struct code *code = value;

	free(code->file);
	free(code->build_id);
}

void frames_free(struct frames *frames)
{
	dict_clear(&frames->all, release_frame);
	dict_clear(&frames->code, release_code);
}
