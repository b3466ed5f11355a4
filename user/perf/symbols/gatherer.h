/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The process that keeps symbols for "kcgmap perf record". It is one of its own because it handles
 * pods' files: if one of those hangs or crashes it, the recording and its labels go on.
 */
#ifndef KCG_SYMBOLS_GATHERER_H
#define KCG_SYMBOLS_GATHERER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gatherer;

/* Takes whole lines for the label file. */
typedef void line_sink(void *data, const char *lines, size_t len);

/**
 * struct gatherer_task - what is being recorded
 * @start_ns: from when
 * @everyone: any process, and not only the children that we start from now on
 */
struct gatherer_task {
	uint64_t start_ns;
	bool everyone;
};

/* Start it, and wait until it listens. Return: NULL after a message. */
struct gatherer *gatherer_start(const struct gatherer_task *task, line_sink *sink, void *data);

/* The following do nothing for NULL. Ask for the symbols of the finished recording @path. */
void gatherer_ask(struct gatherer *gatherer, const char *path);

/* Pass on the answers that arrive, waiting up to @timeout_ms. Return: whether more are to come. */
bool gatherer_poll(struct gatherer *gatherer, int timeout_ms);

void gatherer_stop(struct gatherer *gatherer);

#endif /* KCG_SYMBOLS_GATHERER_H */
