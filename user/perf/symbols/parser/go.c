// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Go's runtime needs the name and the frame size of every function, so a Go program has a table of
 * them however it was stripped. This reads its 64-bit form from Go 1.18 on. The table of a large
 * program has tens of megabytes, so only its index is read whole.
 */
#include <dwarf.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/symbols/parser/read.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

/* Words of the runtime's struct moduledata. */
#define MODULE_TABLE 0
#define MODULE_TEXT 22

/* A function's flags: stacks end in it, or it sets the stack pointer in a way that no table has. */
#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/* The registers of x86-64, by DWARF's numbers. */
#define X86_FP 6
#define X86_SP 7
#define X86_PC 16

struct go_record {
	uint32_t start;
	uint32_t name;
	uint32_t unused[2];
	uint32_t frame_sizes;
	uint32_t more_unused[4];
	uint8_t tail[2][4]; /* the flags are byte 1 of the first, and from Go 1.20 of the second */
};

/* Before Go 1.26 a PIE has the table among its relocated data, nameless if Go didn't link it. */
const char *go_section(const struct elf_file *file)
{
	GElf_Shdr header;

	if (elf_section(file, ".gopclntab", &header))
		return ".gopclntab";
	if (elf_section(file, ".data.rel.ro.gopclntab", &header))
		return ".data.rel.ro.gopclntab";
	return elf_section(file, ".go.buildinfo", &header) ? ".data.rel.ro" : NULL;
}

bool go_needs(const char *table, const char *name)
{
	return table && (!strcmp(name, table) || !strcmp(name, ".go.module") ||
			 !strcmp(name, ".rela") || !strcmp(name, ".rela.dyn"));
}

/* Return: how many of the @size bytes at @offset of the table there are. */
static size_t read_table(const struct elf_file *file, uint64_t offset, void *bytes, size_t size)
{
	const struct go_table *go = &file->go;
	ssize_t len;

	if (offset >= go->size)
		return 0;
	len = pread(file->fd, bytes, size < go->size - offset ? size : go->size - offset,
		    go->offset + offset);
	return len > 0 ? len : 0;
}

/* Some linkers leave a PIE's pointers 0 in the file, since a relocation has the value too. */
static uint64_t relocated_value(const struct elf_file *file, uint64_t address)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section(file, ".rela.dyn", &header) ?:
				   elf_section(file, ".rela", &header);
	Elf_Data *entries = section ? elf_getdata(section, NULL) : NULL;
	GElf_Rela entry;

	for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++)
		if (entry.r_offset == address && !GELF_R_SYM(entry.r_info))
			return entry.r_addend;
	return 0;
}

static uint64_t read_pointer(const struct elf_file *file, const GElf_Shdr *section, uint64_t offset)
{
	uint64_t value;

	if (offset + sizeof(value) > section->sh_size ||
	    pread(file->fd, &value, sizeof(value), section->sh_offset + offset) != sizeof(value))
		return 0;
	return value ?: relocated_value(file, section->sh_addr + offset);
}

/*
 * Go's code starts .text only if no C was linked in, so the start must never be assumed. From
 * Go 1.26 the table's header no longer has it, and the runtime's own record of the module does.
 */
static uint64_t find_text(const struct elf_file *file, const GElf_Shdr *section, uint64_t offset)
{
	GElf_Shdr module;

	if (!elf_section(file, ".go.module", &module))
		return read_pointer(file, section, offset + offsetof(struct go_header, text));
	if (read_pointer(file, &module, MODULE_TABLE * sizeof(uint64_t)) !=
	    section->sh_addr + offset)
		return 0;
	return read_pointer(file, &module, MODULE_TEXT * sizeof(uint64_t));
}

/* @size is that of the table, at most. */
static bool is_header(const struct go_header *header, uint64_t size)
{
	return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zeroes[0] &&
	       !header->zeroes[1] && header->instruction_size &&
	       header->pointer_size == sizeof(uint64_t) && header->names >= sizeof(*header) &&
	       header->names <= header->units && header->units <= header->files &&
	       header->files <= header->values && header->values <= header->entries &&
	       header->entries < size && header->nr_functions &&
	       header->nr_functions < (size - header->entries) / (2 * sizeof(uint32_t));
}

/* Return: whether the table is *@offset bytes into @section. Its header is aligned like a word. */
static bool find_header(struct elf_file *file, Elf_Scn *section, const GElf_Shdr *place,
			uint64_t *offset)
{
	struct go_header *header = &file->go.header;
	const Elf_Data *data;

	*offset = 0;
	if (pread(file->fd, header, sizeof(*header), place->sh_offset) == sizeof(*header) &&
	    is_header(header, place->sh_size))
		return true;
	data = ends_with(elf_section_name(file, place), ".gopclntab") ? NULL :
									elf_rawdata(section, NULL);
	for (; data && data->d_buf && *offset + sizeof(*header) <= data->d_size;
	     *offset += sizeof(uint64_t)) {
		memcpy(header, (const char *)data->d_buf + *offset, sizeof(*header));
		if (is_header(header, data->d_size - *offset))
			return true;
	}
	return false;
}

static bool is_code(const struct elf_info *info, uint64_t address)
{
	for (size_t i = 0; i < MAX_CODE_SEGMENTS; i++)
		if (address - info->code[i].address < info->code[i].size)
			return true;
	return false;
}

static bool read_entries(struct elf_file *file)
{
	struct go_table *go = &file->go;
	size_t count = go->header.nr_functions, size = (2 * count + 1) * sizeof(uint32_t);

	go->entries = xcalloc(count + 1, sizeof(*go->entries));
	return read_table(file, go->header.entries, go->entries, size) == size &&
	       is_code(&file->info, go->text + go->entries[0][0]) &&
	       is_code(&file->info, go->text + go->entries[count][0] - 1);
}

bool go_open(struct elf_file *file)
{
	const char *name = file->go.entries ? NULL : go_section(file);
	GElf_Shdr place;
	Elf_Scn *section = name ? elf_section(file, name, &place) : NULL;
	struct go_table *go = &file->go;
	uint64_t offset;

	if (!section || !find_header(file, section, &place, &offset))
		return go->entries;
	go->offset = place.sh_offset + offset;
	go->size = place.sh_size - offset;
	go->text = find_text(file, &place, offset);
	if (!go->text || !read_entries(file)) {
		free(go->entries);
		go->entries = NULL;
	}
	return go->entries;
}

static bool read_record(const struct elf_file *file, const uint32_t entry[2],
			struct go_record *record)
{
	/* The last record of Go 1.18 may end before our structure does. */
	*record = (struct go_record){ 0 };
	return read_table(file, file->go.header.entries + entry[1], record, sizeof(*record)) &&
	       record->start == entry[0];
}

static void read_name(const struct elf_file *file, const struct go_record *record,
		      char name[MAX_SYMBOL_LEN + 1])
{
	uint64_t offset = file->go.header.names + record->name;

	/* Nearly all are short. */
	name[read_table(file, offset, name, 256)] = '\0';
	if (strlen(name) == 256)
		name[read_table(file, offset, name, MAX_SYMBOL_LEN)] = '\0';
}

static int compare_entry(const void *key, const void *element)
{
	const uint32_t(*entry)[2] = (void *)element;
	uint64_t offset = *(const uint64_t *)key;

	return offset < entry[0][0] ? -1 : offset >= entry[1][0];
}

/* Return: the entry of the function that has @address, or NULL. */
static const uint32_t *find_entry(const struct go_table *go, uint64_t address)
{
	uint64_t offset = address - go->text;

	return go->entries ? bsearch(&offset, go->entries, go->header.nr_functions,
				     sizeof(*go->entries), compare_entry) :
			     NULL;
}

/* A large program has over 100,000 functions, and a recording wants a few hundred. */
void go_functions(const struct elf_file *file, struct symtab *table)
{
	const struct go_table *go = &file->go;
	const uint32_t *entry, *last = NULL;
	char name[MAX_SYMBOL_LEN + 1];

	for (size_t i = 0; i < (table->nr_wanted ?: go->header.nr_functions); i++, last = entry) {
		struct go_record record;
		uint32_t end;

		entry = table->nr_wanted ? find_entry(go, table->wanted[i]) : go->entries[i];
		if (!entry || entry == last)
			continue;
		/* A function ends where that of the next entry starts. */
		end = entry[ARRAY_SIZE(*go->entries)];
		if (end <= *entry || !read_record(file, entry, &record))
			continue;
		read_name(file, &record, name);
		if (*name && !symtab_add(table, go->text + *entry, end - *entry, name, RANK_GO))
			return;
	}
}

/* Numbers of seven bits a byte, the lowest first, read from the table a piece at a time. */
struct number_reader {
	const struct elf_file *file;
	uint64_t offset;
	uint8_t bytes[512];
	size_t len;
	size_t used;
};

/* Return: 0 at the end of the table. */
static uint32_t next_number(struct number_reader *reader)
{
	uint32_t number = 0;

	for (unsigned int shift = 0; shift < 32; shift += 7) {
		if (reader->used == reader->len) {
			reader->offset += reader->len;
			reader->len = read_table(reader->file, reader->offset, reader->bytes,
						 sizeof(reader->bytes));
			reader->used = 0;
		}
		if (!reader->len)
			return 0;
		number |= (uint32_t)(reader->bytes[reader->used] & 0x7f) << shift;
		if (!(reader->bytes[reader->used++] & 0x80))
			break;
	}
	return number;
}

/*
 * The bytes that a function has on the stack, @offset bytes into its code, or a negative number.
 * The table lists changes from -1, with the sign in the lowest bit, and how long each one holds.
 */
static int32_t frame_size(const struct elf_file *file, const struct go_record *record,
			  uint32_t offset)
{
	struct number_reader reader = { file,
					.offset = file->go.header.values + record->frame_sizes };
	uint32_t size = UINT32_MAX, change;
	uint64_t end = 0;

	while (record->frame_sizes && (change = next_number(&reader))) {
		size += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)next_number(&reader) * file->go.header.instruction_size;
		if (offset < end)
			return size;
	}
	return -1;
}

/* A frame starts with the return address and then, unless it has no more, the frame pointer. */
static void make_x86_rule(int32_t size, struct unwind_rule *rule)
{
	const struct rule_op ops[] = {
		{ TARGET_FRAME, DW_OP_bregx, X86_SP, size + 8 },
		{ X86_PC, DW_OP_bregx, X86_SP, size },
		{ X86_PC, DW_OP_deref, 0, 0 },
		{ X86_FP, DW_OP_bregx, X86_SP, size - 8 },
		{ X86_FP, DW_OP_deref, 0, 0 },
	};

	rule->kind = RULE_OPS;
	rule->return_reg = X86_PC;
	rule->count = ARRAY_SIZE(ops) - (size ? 0 : 2);
	memcpy(rule->ops, ops, sizeof(ops));
}

/* These run the scheduler and the garbage collector on the thread's own stack. */
static bool starts_new_stack(const struct elf_file *file, const struct go_record *record)
{
	char name[MAX_SYMBOL_LEN + 1];

	read_name(file, record, name);
	return list_has("runtime.systemstack,runtime.mcall,runtime.morestack", name);
}

void go_rule(const struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
	const struct go_table *go = &file->go;
	uint64_t offset = address - go->text;
	const uint32_t *entry = find_entry(go, address);
	struct go_record record;
	GElf_Ehdr header;
	uint8_t flags;
	int32_t size;

	if (!entry || !read_record(file, entry, &record))
		return;
	flags = record.tail[go->header.magic == MAGIC_1_20][1];
	size = frame_size(file, &record, offset - entry[0]);
	if (flags & FLAG_TOP_FRAME)
		rule->kind = RULE_ROOT;
	else if (flags & FLAG_WRITES_SP)
		rule->kind = starts_new_stack(file, &record) ? RULE_NEW_STACK : RULE_NONE;
	else if (size >= 0 && size < INT32_MAX - 8 && gelf_getehdr(file->elf, &header) &&
		 header.e_machine == EM_X86_64)
		make_x86_rule(size, rule);
}
