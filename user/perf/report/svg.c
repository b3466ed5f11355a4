// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * A flame graph for each event, in one SVG file that is complete without its script.
 * Stacks hang from the top, so that one deep stack can't push the pods off the screen.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/str.h"
#include "base/text.h"
#include "perf/report/broken.h"
#include "perf/report/folded.h"
#include "perf/report/waiting.h"
#include "shared/clock.h"

#define WIDTH 1200
#define MARGIN 10
#define ROW 17
#define HEADER 60
#define GAP 20
#define NODES_NAMED 3
#define LETTER_WIDTH 7.25
/* Frames with less of the whole are left out: a twentieth of a pixel before zooming. */
#define SMALLEST (1.0 / (20 * WIDTH))

static const char style[] =
	"text { font: 12px monospace; fill: #111; white-space: pre }\n"
	"#heading { font: bold 16px sans-serif }\n"
	".frame, .button { cursor: pointer }\n"
	".frame text { pointer-events: none }\n"
	".frame rect { stroke: #fff; stroke-width: .5 }\n"
	".frame:hover rect { stroke: #000 }\n"
	".note { fill: #b00020 }\n"
	".ancestor { opacity: .55 }\n"
	".hidden { display: none }\n"
	".match rect { fill: #e35de3 }\n"
	".button { fill: #0645ad; text-decoration: underline }\n"
	"input { display: block; box-sizing: border-box; width: 100%; height: 23px; font: 12px monospace }\n";

/* Names reach the script only through the document, and leave it only as textContent. */
static const char script[] =
	"const byId = id => document.getElementById(id);\n"
	"const graphs = [...document.querySelectorAll('.graph')].map(graph =>\n"
	"  [...graph.children].map(node => ({\n"
	"    node, name: node.dataset.name, start: +node.dataset.start,\n"
	"    count: +node.dataset.count, depth: +node.dataset.depth })));\n"
	"function zoom(frames, focus) {\n"
	"  const scale = (WIDTH - 2 * MARGIN) / focus.count;\n"
	"  for (const frame of frames) {\n"
	"    const from = Math.max(frame.start - focus.start, 0);\n"
	"    const to = Math.min(frame.start + frame.count - focus.start, focus.count);\n"
	"    const [, box, label] = frame.node.children, width = (to - from) * scale;\n"
	"    frame.node.classList.toggle('hidden', to <= from);\n"
	"    frame.node.classList.toggle('ancestor', frame.depth < focus.depth);\n"
	"    if (to <= from) continue;\n"
	"    const room = Math.floor((width - 6) / LETTER_WIDTH), letters = [...frame.name];\n"
	"    box.setAttribute('x', MARGIN + from * scale);\n"
	"    box.setAttribute('width', width);\n"
	"    label.setAttribute('x', MARGIN + from * scale + 3);\n"
	"    label.textContent = letters.length <= room ? frame.name :\n"
	"      room < 3 ? '' : letters.slice(0, room - 1).join('') + '\\u2026';\n"
	"  }\n"
	"}\n"
	"function search(text) {\n"
	"  let matches = name => name.includes(text);\n"
	"  try {\n"
	"    const pattern = new RegExp(text);\n"
	"    if (!graphs.flat().some(frame => matches(frame.name)))\n"
	"      matches = name => pattern.test(name);\n"
	"  } catch (error) {}\n"
	"  const shares = graphs.map(frames => {\n"
	"    let covered = 0, end = 0;\n"
	"    for (const frame of frames) {\n"
	"      const hit = text !== '' && frame.depth > 0 && matches(frame.name);\n"
	"      frame.node.classList.toggle('match', hit);\n"
	"      if (hit && frame.start >= end) {\n"
	"        covered += frame.count;\n"
	"        end = frame.start + frame.count;\n"
	"      }\n"
	"    }\n"
	"    return (100 * covered / frames[0].count).toFixed(2) + '%';\n"
	"  });\n"
	"  byId('matched').textContent = text ? 'matched: ' + shares.join(', ') : '';\n"
	"}\n"
	"function reset() {\n"
	"  graphs.forEach(frames => zoom(frames, frames[0]));\n"
	"}\n"
	"for (const frames of graphs)\n"
	"  for (const frame of frames) {\n"
	"    frame.node.addEventListener('click', () => zoom(frames, frame));\n"
	"    frame.node.addEventListener('mouseover', () => {\n"
	"      byId('legend').classList.add('hidden');\n"
	"      byId('details').textContent = frame.node.firstChild.textContent;\n"
	"    });\n"
	"  }\n"
	"for (const graph of document.querySelectorAll('.graph'))\n"
	"  graph.addEventListener('mouseleave', () => {\n"
	"    byId('legend').classList.remove('hidden');\n"
	"    byId('details').textContent = 'Click a frame to zoom.';\n"
	"  });\n"
	"byId('reset').addEventListener('click', reset);\n"
	"byId('search').addEventListener('input', event => search(event.target.value));\n"
	"addEventListener('keydown', event => {\n"
	"  if (event.key !== 'Escape') return;\n"
	"  search(byId('search').value = '');\n"
	"  reset();\n"
	"});\n";

struct graph {
	FILE *out;
	const struct diff *diff; /* or NULL */
	struct folded folded;
	size_t *offsets; /* for each line, where its next name starts */
	size_t nr_columns;
	size_t comm_level;
	unsigned int height; /* in rows */
	unsigned int top;
};

/* @level counts names, and @depth the rows that are drawn: a column without a value has none. */
struct box {
	const char *name;
	size_t len;
	uint64_t start;
	uint64_t count;
	struct change change;
	unsigned int level;
	unsigned int depth;
	const struct folded_line *line; /* the first that runs through it */
};

enum hue {
	HUE_POD,
	HUE_COMM,
	HUE_PROGRAM,
	HUE_KERNEL,
	HUE_OTHER,
	/* A diff has these instead. */
	HUE_MORE,
	HUE_LESS,
	HUE_NOISE,
};

/* A frame's name picks its colour from a range, so that neighbours differ. */
static const struct {
	const char *meaning;
	unsigned int hue, hues, saturation, lightness;
} palette[] = {
	[HUE_POD] = { "pod", 195, 30, 55, 68 },	      [HUE_COMM] = { "thread", 105, 30, 55, 68 },
	[HUE_PROGRAM] = { "program", 8, 42, 88, 62 }, [HUE_KERNEL] = { "kernel", 262, 18, 50, 74 },
	[HUE_OTHER] = { "no pod", 0, 1, 0, 76 },      [HUE_MORE] = { "more", 4, 1, 90, 62 },
	[HUE_LESS] = { "less", 212, 1, 85, 62 },      [HUE_NOISE] = { "noise", 0, 1, 0, 86 },
};

static void put_xml(FILE *out, const char *s, size_t len)
{
	for (const char *end = s + len; s < end; s++) {
		/* U+FFFE and U+FFFF are valid UTF-8, but no XML parser takes them. */
		if (!strncmp(s, "\xef\xbf\xbe", 3) || !strncmp(s, "\xef\xbf\xbf", 3)) {
			fprintf(out, "\\357\\277\\%03o", (unsigned char)s[2]);
			s += 2;
		} else if (strchr("<>&\"'", *s)) {
			fprintf(out, "&#%d;", *s);
		} else {
			fputc(*s, out);
		}
	}
}

static void put_label(FILE *out, const struct box *box, double width)
{
	int room = (width - 6) / LETTER_WIDTH, letters = 0;
	size_t cut = 0;

	for (size_t i = 0; i < box->len; i++)
		if ((box->name[i] & 0xc0) != 0x80 && letters++ == room - 1)
			cut = i;
	if (letters <= room) {
		put_xml(out, box->name, box->len);
	} else if (room >= 3) {
		put_xml(out, box->name, cut);
		fputs("&#8230;", out);
	}
}

static enum hue hue_of(const struct graph *graph, const struct box *box)
{
	if (!box->level || (box->level == 1 && box->line->kind > ORIGIN_UNNAMED))
		return HUE_OTHER;
	if (box->level == graph->comm_level)
		return HUE_COMM;
	if (box->level <= graph->nr_columns)
		return box->line->kind > ORIGIN_UNNAMED ? HUE_OTHER : HUE_POD;
	return box->level > box->line->nr_outside_kernel ? HUE_KERNEL : HUE_PROGRAM;
}

static void put_colour(FILE *out, enum hue hue, unsigned int hash)
{
	fprintf(out, "hsl(%u,%u%%,%u%%)", palette[hue].hue + hash % palette[hue].hues,
		palette[hue].saturation, palette[hue].lightness + (hash >> 8) % 12);
}

/* The more of a frame's time has changed, the deeper its colour. */
static void put_change_colour(FILE *out, const struct change *change)
{
	enum hue hue = change_size(change) > 0 ? HUE_MORE : HUE_LESS;
	double part = fabs(change_size(change)) / fmax(change->rate[BEFORE], change->rate[AFTER]);

	if (change_is_noise(change))
		put_colour(out, HUE_NOISE, 0);
	else
		fprintf(out, "hsl(%u,%u%%,%.0f%%)", palette[hue].hue, palette[hue].saturation,
			palette[hue].lightness + 26 * (1 - part));
}

static void put_amount(const struct graph *graph, const struct box *box)
{
	const double rates[] = { box->change.rate[BEFORE], box->change.rate[AFTER],
				 change_size(&box->change) };
	static const char *const words[] = { "", " to ", ": " };
	double percent = 100.0 * box->count / graph->folded.total;

	for (size_t i = 0; graph->diff && i < ARRAY_SIZE(rates); i++) {
		char *text = diff_rate_text(graph->diff, rates[i], i == NR_SIDES);

		fprintf(graph->out, "%s%s", words[i], text);
		free(text);
	}
	if (graph->diff)
		fputs(change_is_noise(&box->change) ? ", within the noise" : "", graph->out);
	else if (!strcmp(graph->folded.unit, "nanoseconds"))
		fprintf(graph->out, "%.3f s, %.2f%%", (double)box->count / NS_PER_SEC, percent);
	else
		fprintf(graph->out, "%" PRIu64 " %s, %.2f%%", box->count, graph->folded.unit,
			percent);
}

static void put_box(const struct graph *graph, const struct box *box)
{
	double scale = (double)(WIDTH - 2 * MARGIN) / graph->folded.total;
	double x = MARGIN + box->start * scale, width = box->count * scale;
	unsigned int y = graph->top + box->depth * ROW;
	FILE *out = graph->out;

	fprintf(out,
		"<g class=\"frame\" data-start=\"%" PRIu64 "\" data-count=\"%" PRIu64
		"\" data-depth=\"%u\" data-name=\"",
		box->start, box->count, box->depth);
	put_xml(out, box->name, box->len);
	fputs("\"><title>", out);
	put_xml(out, box->name, box->len);
	fputs(" (", out);
	put_amount(graph, box);
	fputs(")</title>", out);
	fprintf(out, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"", x, y, width,
		ROW - 1);
	if (graph->diff)
		put_change_colour(out, &box->change);
	else
		put_colour(out, hue_of(graph, box), crc32(0, (const Bytef *)box->name, box->len));
	fprintf(out, "\"/><text x=\"%.2f\" y=\"%u\">", x + 3, y + 12);
	put_label(out, box, width);
	fputs("</text></g>\n", out);
}

/* Take line @i's next name into @box if it has that name, or is the first. */
static bool take(struct graph *graph, size_t i, struct box *box)
{
	const char *name = graph->folded.lines[i].names + graph->offsets[i];
	size_t len = strcspn(name, ";");

	if (box->name && (len != box->len || memcmp(name, box->name, len)))
		return false;
	box->name = name;
	box->len = len;
	box->count += graph->folded.lines[i].count;
	change_add(&box->change, &graph->folded.lines[i].change);
	graph->offsets[i] += len + !!name[len];
	return true;
}

/* Draw @box, which lines @first to before @end run through, and all below it. */
static void walk(struct graph *graph, const struct box *box, size_t first, size_t end)
{
	bool blank = box->level && box->level <= graph->nr_columns && box->len == 1 &&
		     box->name[0] == '-';
	uint64_t start = box->start;

	if (!blank && graph->out)
		put_box(graph, box);
	if (box->depth >= graph->height)
		graph->height = box->depth + 1;
	while (first < end) {
		struct box child = { .start = start,
				     .level = box->level + 1,
				     .depth = box->depth + !blank,
				     .line = &graph->folded.lines[first] };
		size_t next = first;

		while (next < end && take(graph, next, &child))
			next++;
		if (child.len && child.count >= SMALLEST * graph->folded.total)
			walk(graph, &child, first, next);
		start += child.count;
		first = next;
	}
}

/* Without an output this only measures the graph. */
static void draw(struct graph *graph, const struct event *event)
{
	struct box root = { .name = event->name,
			    .len = strlen(event->name),
			    .count = graph->folded.total };

	for (size_t i = 0; i < graph->folded.count; i++)
		change_add(&root.change, &graph->folded.lines[i].change);
	graph->offsets = xcalloc(graph->folded.count, sizeof(*graph->offsets));
	if (root.count)
		walk(graph, &root, 0, graph->folded.count);
	free(graph->offsets);
}

static void put_nodes(FILE *out, const struct dict *nodes, size_t most)
{
	for (size_t i = 0; i < nodes->count && i < most; i++) {
		char *name = text_escape(nodes->entries[i]->key, "");

		fputs(i ? ", " : "", out);
		put_xml(out, name, strlen(name));
		free(name);
	}
	if (nodes->count > most)
		fprintf(out, " and %zu more", nodes->count - most);
}

static bool is_of_waits(const struct profile *profile)
{
	return dict_find_text(&profile->events, state_names[STATE_BLOCKED]);
}

/* What the graph shows. All nodes are in its tooltip. */
static void put_summary(FILE *out, const struct profile *profile)
{
	time_t start = profile->start_ns / NS_PER_SEC;
	uint64_t samples = 0;
	char time[40] = "";

	for (size_t i = 0; i < profile->events.count; i++)
		samples += ((const struct event *)dict_at(&profile->events, i))->total.samples;
	if (start)
		strftime(time, sizeof(time), " from %F %T UTC", gmtime(&start));
	fprintf(out, "<text id=\"summary\" x=\"%d\" y=\"37\">%" PRIu64 " %s in %.1f s%s", MARGIN,
		samples, is_of_waits(profile) ? "sleeps" : "samples",
		(double)profile->duration_ns / NS_PER_SEC, time);
	if (profile->nodes.count)
		fprintf(out, " on %zu node%s: ", profile->nodes.count,
			plural(profile->nodes.count));
	put_nodes(out, &profile->nodes, NODES_NAMED);
	fputs("<title>", out);
	put_nodes(out, &profile->nodes, SIZE_MAX);
	fputs("</title></text>\n", out);
}

static void put_comparison(FILE *out, const struct diff *diff)
{
	char *heading = diff_heading(diff);

	fprintf(out, "<text id=\"summary\" x=\"%d\" y=\"37\">", MARGIN);
	put_xml(out, heading, strlen(heading));
	fputs("; widths add both sides</text>\n", out);
	free(heading);
}

static void put_legend(FILE *out, size_t first, size_t end)
{
	fputs("<g id=\"legend\">", out);
	for (size_t i = first; i < end; i++) {
		size_t x = WIDTH - 80 * (end - i);

		fprintf(out, "<rect x=\"%zu\" y=\"44\" width=\"11\" height=\"11\" fill=\"", x);
		put_colour(out, i, palette[i].hues / 2);
		fprintf(out, "\"/><text x=\"%zu\" y=\"54\">%s</text>", x + 15, palette[i].meaning);
	}
	fputs("</g>\n", out);
}

static void put_header(FILE *out, const char *title, unsigned int height, bool empty)
{
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\">\n"
		"<title>%s</title>\n<style>\n%s</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
		WIDTH, height, WIDTH, height, title, style);
	fprintf(out,
		"<text id=\"heading\" x=\"%d\" y=\"19\">%s</text>\n"
		"<text id=\"details\" x=\"%d\" y=\"54\">%s</text>\n"
		"<text id=\"matched\" x=\"%d\" y=\"19\" text-anchor=\"end\"/>\n"
		"<foreignObject x=\"%d\" y=\"2\" width=\"240\" height=\"25\">"
		"<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" "
		"placeholder=\"search: text or pattern\"/></foreignObject>\n"
		"<text id=\"reset\" class=\"button\" x=\"%d\" y=\"19\" text-anchor=\"end\">reset zoom</text>\n",
		MARGIN, title, MARGIN, empty ? "No samples." : "Click a frame to zoom.",
		WIDTH - 350, WIDTH - 340, WIDTH - MARGIN);
}

/* Return: the height that the notes take. With @out NULL, they are only measured. */
static unsigned int put_notes(FILE *out, const struct profile *profile)
{
	unsigned int height = 0;

	for (int cut = CUT_NONE + 1; cut < NR_CUTS; cut++) {
		char *line = broken_line(&profile->broken, cut);

		if (line && out) {
			fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%u\">", MARGIN,
				HEADER + height + 11);
			put_xml(out, line, strlen(line));
			fprintf(out, ":<tspan x=\"%d\" dy=\"%d\">%s</tspan></text>\n", MARGIN, ROW,
				broken_remedies[cut]);
		}
		height += line ? 2 * ROW : 0;
		free(line);
	}
	return height;
}

int report_svg(const struct report *report, FILE *out)
{
	const struct dict *events = &report->profile->events;
	struct graph *graphs = xcalloc(events->count, sizeof(*graphs));
	unsigned int height = HEADER + put_notes(NULL, report->profile);
	size_t comm = 0;

	/* The comm follows the columns, unless it is one of them. */
	while (comm < report->columns.count && strcmp(report->columns.name[comm], "comm"))
		comm++;
	for (size_t i = 0; i < events->count; i++) {
		graphs[i].nr_columns = report->columns.count;
		graphs[i].comm_level = comm + 1;
		graphs[i].diff = report->diff;
		fold(&graphs[i].folded, dict_at(events, i), report);
		draw(&graphs[i], dict_at(events, i));
		graphs[i].top = height;
		height += graphs[i].height * ROW + GAP;
	}
	if (report->diff) {
		put_header(out, "What changed, for each replica", height, false);
		put_comparison(out, report->diff);
		put_legend(out, HUE_MORE, ARRAY_SIZE(palette));
	} else {
		put_header(out,
			   is_of_waits(report->profile) ? "Blocked time by pod" :
							  "Flame graph by pod",
			   height, !events->count);
		put_summary(out, report->profile);
		put_legend(out, 0, HUE_MORE);
	}
	put_notes(out, report->profile);
	for (size_t i = 0; i < events->count; i++) {
		graphs[i].out = out;
		fputs("<g class=\"graph\">\n", out);
		draw(&graphs[i], dict_at(events, i));
		fputs("</g>\n", out);
		folded_free(&graphs[i].folded);
	}
	fprintf(out,
		"<script><![CDATA[\nconst WIDTH = %d, MARGIN = %d, LETTER_WIDTH = %g;\n%s]]></script>\n</svg>\n",
		WIDTH, MARGIN, LETTER_WIDTH, script);
	free(graphs);
	return 0;
}
