// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The tables for unwinding, which stripping leaves in a file. They have an entry for each function,
 * so they also give the bounds of those that have no symbol.
 */
#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "base/dict.h"
#include "base/str.h"
#include "perf/symbols/parser/read.h"

/* No processor that we unwind for has more general registers, by DWARF's numbers. */
#define MAX_REGS 33
#define FORMAT_BITS 0x0f

/* The bytes of a number in @encoding; 0 for the forms that no compiler uses for an address. */
static size_t encoded_size(uint8_t encoding, size_t word)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return word;
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return 4;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return 8;
	}
	return 0;
}

/* How the entries that belong to @cie write their addresses. Each letter stands for some data. */
static uint8_t address_encoding(const Dwarf_CIE *cie, size_t word)
{
	const uint8_t *data = cie->augmentation_data;
	size_t used = 0;

	if (cie->augmentation[0] != 'z')
		return DW_EH_PE_absptr;
	for (const char *c = cie->augmentation + 1; *c && used < cie->augmentation_data_size; c++) {
		if (*c == 'R')
			return data[used];
		if (*c == 'P' && !encoded_size(data[used], word))
			return DW_EH_PE_omit;
		if (*c == 'P')
			used += 1 + encoded_size(data[used], word);
		used += *c == 'L';
	}
	return DW_EH_PE_absptr;
}

static uint64_t decode(const uint8_t *bytes, size_t size, uint8_t encoding)
{
	uint64_t wide;
	uint32_t narrow;

	if (size == sizeof(wide))
		return *(uint64_t *)memcpy(&wide, bytes, size);
	memcpy(&narrow, bytes, size);
	return encoding & DW_EH_PE_signed ? (uint64_t)(int32_t)narrow : narrow;
}

/* An entry starts with its function's address and size. @place is where those were linked for. */
static void add_entry(struct symtab *table, const Dwarf_FDE *fde, uint8_t encoding, size_t word,
		      uint64_t place)
{
	size_t size = encoded_size(encoding, word);
	uint8_t base = encoding & ~FORMAT_BITS;

	if (size && fde->end - fde->start >= (ptrdiff_t)(2 * size) &&
	    (base == DW_EH_PE_pcrel || base == DW_EH_PE_absptr))
		symtab_add(table, (base ? place : 0) + decode(fde->start, size, encoding),
			   decode(fde->start + size, size, encoding), "", RANK_NAMELESS);
}

void eh_frame_functions(const struct elf_file *file, struct symtab *table)
{
	const unsigned char *ident = (const void *)elf_getident(file->elf, NULL);
	size_t word = gelf_fsize(file->elf, ELF_T_ADDR, 1, EV_CURRENT);
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elf_section(file, ".eh_frame", &header), NULL);
	struct dict encodings = { 0 }; /* by the offset of a CIE */
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	for (Dwarf_Off offset = 0;
	     data && data->d_buf && !dwarf_next_cfi(ident, data, true, offset, &next, &entry);
	     offset = next) {
		const uint8_t *encoding;

		if (dwarf_cfi_cie_p(&entry)) {
			*(uint8_t *)dict_get(&encodings, &offset, sizeof(offset),
					     1) = address_encoding(&entry.cie, word);
			continue;
		}
		encoding = dict_find(&encodings, &entry.fde.CIE_pointer, sizeof(offset));
		if (encoding)
			add_entry(table, &entry.fde, *encoding, word,
				  header.sh_addr +
					  (entry.fde.start - (const uint8_t *)data->d_buf));
	}
	dict_clear(&encodings, NULL);
}

/* Spell each register and each number in one way. */
static Dwarf_Op simplify(Dwarf_Op op)
{
	if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31)
		return (Dwarf_Op){ DW_OP_bregx, op.atom - DW_OP_breg0, op.number, 0 };
	if (op.atom == DW_OP_regx)
		return (Dwarf_Op){ DW_OP_bregx, op.number, 0, 0 };
	if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31)
		return (Dwarf_Op){ DW_OP_consts, 0, op.atom - DW_OP_lit0, 0 };
	if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts)
		return (Dwarf_Op){ DW_OP_consts, 0, op.number, 0 };
	return op.atom == DW_OP_bregx ? op : (Dwarf_Op){ op.atom, 0, op.number, 0 };
}

static bool add_op(struct unwind_rule *rule, uint8_t target, Dwarf_Op op)
{
	op = simplify(op);
	if (rule->count == MAX_RULE_OPS || op.number > UINT8_MAX ||
	    (int64_t)op.number2 != (int32_t)op.number2)
		return false;
	rule->ops[rule->count++] = (struct rule_op){ target, op.atom, op.number, op.number2 };
	return true;
}

/* libdw says where a register was saved, unless its last operation shows that it gives the value. */
static bool add_expression(struct unwind_rule *rule, uint8_t target, const Dwarf_Op *ops,
			   size_t count)
{
	uint8_t last = ops[count - 1].atom;

	for (size_t i = 0; i < count; i++)
		if (ops[i].atom != DW_OP_stack_value && !add_op(rule, target, ops[i]))
			return false;
	return target == TARGET_FRAME || last == DW_OP_stack_value || last == DW_OP_regx ||
	       add_op(rule, target, (Dwarf_Op){ .atom = DW_OP_deref });
}

static enum rule_kind describe_frame(Dwarf_Frame *frame, struct unwind_rule *rule)
{
	bool is_signal;
	int return_reg = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	Dwarf_Op room[3], *ops;
	size_t count;

	if (return_reg < 0 || return_reg >= MAX_REGS || dwarf_frame_cfa(frame, &ops, &count) ||
	    !count || !add_expression(rule, TARGET_FRAME, ops, count))
		return RULE_NONE;
	rule->return_reg = return_reg;
	rule->is_signal = is_signal;
	for (int reg = 0; reg < MAX_REGS; reg++) {
		if (dwarf_frame_register(frame, reg, room, &ops, &count))
			return RULE_NONE;
		/* The outermost function says that its return address is undefined. */
		if (!count && ops && reg == return_reg)
			return RULE_ROOT;
		if (count && !add_expression(rule, reg, ops, count))
			return RULE_NONE;
	}
	return RULE_OPS;
}

/* libdw reads both .eh_frame and .eh_frame_hdr whole, and without the first the whole file. */
static bool tables_fit(const struct elf_file *file)
{
	uint64_t budget = MAX_TABLE_BYTES;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    starts_with(elf_section_name(file, &header), ".eh_frame") &&
		    !elf_fits(&header, &budget))
			return false;
	return elf_section(file, ".eh_frame", &header);
}

void read_rule(struct elf_file *file, uint64_t address, struct unwind_rule *rule)
{
	Dwarf_Frame *frame = NULL;

	if (!file->has_rules) {
		go_open(file);
		file->cfi = tables_fit(file) ? dwarf_getcfi_elf(file->elf) : NULL;
		file->has_rules = true;
	}
	*rule = (struct unwind_rule){ .kind = RULE_NONE };
	if (file->cfi && !dwarf_cfi_addrframe(file->cfi, address, &frame))
		rule->kind = describe_frame(frame, rule);
	else
		go_rule(file, address, rule);
	free(frame);
}
