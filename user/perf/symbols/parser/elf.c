// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Opening an ELF file with libelf, and its outline. */
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/str.h"
#include "perf/data/decode.h"
#include "perf/symbols/parser/read.h"

/* For all notes together, and for the sections' names. libelf reads each of those whole. */
#define MAX_SMALL_BYTES (16 << 20)
#define MAX_CRC_BYTES (INT64_C(1) << 30)

/*
 * A file may put its counts of sections and segments elsewhere than in its header, to have more
 * than 65,535. libelf allocates for them at once, and no linked program needs so many.
 */
static bool is_plain_header(Elf64_Ehdr bytes)
{
	Elf *elf = elf_memory((char *)&bytes, sizeof(bytes));
	GElf_Ehdr header;
	bool plain = gelf_getehdr(elf, &header) && (header.e_shnum || !header.e_shoff) &&
		     header.e_phnum != PN_XNUM &&
		     (header.e_type == ET_EXEC || header.e_type == ET_DYN);

	elf_end(elf);
	return plain;
}

/* A compressed section could grow to any size. */
bool elf_fits(const GElf_Shdr *section, uint64_t *budget)
{
	if (section->sh_size > *budget || (section->sh_flags & SHF_COMPRESSED))
		return false;
	*budget -= section->sh_size;
	return true;
}

/* elf_strptr() searches back from the section's end for a NUL each time, so one must be there. */
bool elf_is_terminated(Elf *elf, size_t index, const GElf_Shdr *strings)
{
	return elf_strptr(elf, index, strings->sh_size - 1);
}

static bool survey_sections(Elf *elf, struct elf_info *info)
{
	uint64_t budget = MAX_SMALL_BYTES;
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			return false;
		if ((header.sh_type == SHT_NOTE || elf_ndxscn(section) == names) &&
		    !elf_fits(&header, &budget))
			return false;
		info->has_symtab |= header.sh_type == SHT_SYMTAB;
	}
	return !names || (gelf_getshdr(elf_getscn(elf, names), &header) &&
			  elf_is_terminated(elf, names, &header));
}

static bool survey_segments(Elf *elf, struct elf_info *info)
{
	uint64_t budget = MAX_SMALL_BYTES;
	size_t count = 0;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_NOTE &&
		    !elf_fits(&(GElf_Shdr){ .sh_size = header.p_filesz }, &budget))
			return false;
		if (header.p_type == PT_LOAD && !header.p_offset)
			info->base = header.p_vaddr;
		if (header.p_type == PT_LOAD && (header.p_flags & PF_X) &&
		    count < MAX_CODE_SEGMENTS)
			info->code[count++] = (struct code_segment){ header.p_offset,
								     header.p_filesz,
								     header.p_vaddr };
	}
	return true;
}

static bool survey(struct elf_file *file, int fd, Elf *elf)
{
	*file = (struct elf_file){ .fd = fd, .elf = elf };
	if (!elf || !survey_sections(elf, &file->info) || !survey_segments(elf, &file->info))
		elf_close(file);
	return file->elf;
}

bool elf_open(struct elf_file *file, int fd)
{
	Elf64_Ehdr header;

	elf_version(EV_CURRENT);
	return pread(fd, &header, sizeof(header), 0) == sizeof(header) && is_plain_header(header) &&
	       survey(file, fd, elf_begin(fd, ELF_C_READ, NULL));
}

bool elf_open_memory(struct elf_file *file, void *bytes, size_t size)
{
	return size >= sizeof(Elf64_Ehdr) && is_plain_header(*(const Elf64_Ehdr *)bytes) &&
	       survey(file, -1, elf_memory(bytes, size));
}

void elf_close(struct elf_file *file)
{
	free(file->go.entries);
	dwarf_end(file->dwarf);
	dwarf_cfi_end(file->cfi);
	elf_end(file->elf);
	*file = (struct elf_file){ 0 };
}

const char *elf_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) || !names)
		return "";
	return elf_strptr(file->elf, names, header->sh_name) ?: "";
}

static bool is_readable(const GElf_Shdr *header)
{
	return header->sh_type != SHT_NOBITS && elf_fits(header, &(uint64_t){ MAX_TABLE_BYTES });
}

Elf_Scn *elf_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && !strcmp(elf_section_name(file, header), name))
			return is_readable(header) ? section : NULL;
	return NULL;
}

/* Copy the string that starts @skip bytes into the section @name. Return: the section's bytes. */
static const Elf_Data *copy_text(const struct elf_file *file, const char *name, size_t skip,
				 char *text, size_t size)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section(file, name, &header);
	const Elf_Data *data = section && header.sh_size <= PATH_MAX ? elf_rawdata(section, NULL) :
								       NULL;

	if (!data || !data->d_buf || data->d_size <= skip)
		return NULL;
	snprintf(text, size, "%.*s", (int)(data->d_size - skip), (const char *)data->d_buf + skip);
	return data;
}

static void read_links(struct elf_file *file)
{
	struct elf_info *info = &file->info;
	const Elf_Data *link = copy_text(file, ".gnu_debuglink", 0, info->debuglink,
					 sizeof(info->debuglink));

	if (link && link->d_size > sizeof(info->debuglink_crc))
		memcpy(&info->debuglink_crc,
		       (const char *)link->d_buf + link->d_size - sizeof(info->debuglink_crc),
		       sizeof(info->debuglink_crc));
	copy_text(file, ".gnu_debugaltlink", 0, info->altlink, sizeof(info->altlink));
	/* The id follows the note's header and its owner's name, which is "Go" and two NULs. */
	copy_text(file, ".note.go.buildid", sizeof(GElf_Nhdr) + 4, info->go_build_id,
		  sizeof(info->go_build_id));
}

static void add_part(struct elf_info *info, uint64_t offset, uint64_t size)
{
	for (size_t i = 0; i < MAX_PARTS; i++) {
		if (!info->parts[i].size) {
			info->parts[i] = (struct file_part){ offset, size };
			return;
		}
	}
}

static void add_section(struct elf_file *file, size_t index)
{
	GElf_Shdr header;

	if (gelf_getshdr(elf_getscn(file->elf, index), &header) && is_readable(&header))
		add_part(&file->info, header.sh_offset, header.sh_size);
}

static void list_parts(struct elf_file *file)
{
	GElf_Word symbols = file->info.has_symtab ? SHT_SYMTAB : SHT_DYNSYM;
	const char *go_table = go_section(file);
	struct elf_info *info = &file->info;
	GElf_Shdr header;
	GElf_Ehdr top;
	size_t names;

	if (!gelf_getehdr(file->elf, &top) || elf_getshdrstrndx(file->elf, &names))
		return;
	add_part(info, 0, sizeof(top));
	add_part(info, top.e_phoff, gelf_fsize(file->elf, ELF_T_PHDR, top.e_phnum, EV_CURRENT));
	add_part(info, top.e_shoff, gelf_fsize(file->elf, ELF_T_SHDR, top.e_shnum, EV_CURRENT));
	add_section(file, names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = gelf_getshdr(section, &header) ?
					   elf_section_name(file, &header) :
					   NULL;

		if (!name)
			return;
		if (header.sh_type == symbols)
			add_section(file, header.sh_link);
		if (header.sh_type == symbols || starts_with(name, ".eh_frame") ||
		    !strcmp(name, ".gnu_debugdata") || go_needs(go_table, name))
			add_section(file, elf_ndxscn(section));
		info->has_dwarf |= ends_with(name, "debug_info");
	}
}

void read_outline(struct elf_file *file)
{
	const void *id;
	ssize_t len = dwelf_elf_gnu_build_id(file->elf, &id);

	if (len > 1 && len <= MAX_BUILD_ID_DIGITS / 2)
		format_build_id(file->info.build_id, id, len);
	read_links(file);
	list_parts(file);
}

bool read_crc(int fd, uint32_t *crc)
{
	unsigned char bytes[65536];

	*crc = 0;
	for (off_t done = 0; done <= MAX_CRC_BYTES;) {
		ssize_t len = pread(fd, bytes, sizeof(bytes), done);

		if (len <= 0)
			return !len;
		*crc = crc32(*crc, bytes, len);
		done += len;
	}
	return false;
}
