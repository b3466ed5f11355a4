// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dwarf.h>
#include <string.h>

#include "base/alloc.h"
#include "perf/symbols/unwind.h"

/* Registers go by DWARF's numbers. This gives perf's number for each. */
#if defined(__x86_64__)
static const uint8_t perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
#define REG_FP 6
#define REG_SP 7
#define REG_PC 16
#define CODE_BITS UINT64_MAX
#elif defined(__aarch64__)
static const uint8_t perf_numbers[] = { 0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10,
					11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };
#define REG_FP 29
#define REG_SP 31
#define REG_PC 32
/* The bits above these may hold a return address's signature. */
#define CODE_BITS ((UINT64_C(1) << 48) - 1)
#else
/* No sample has a register of this number, so nothing is unwound. */
static const uint8_t perf_numbers[] = { UINT8_MAX };
#define REG_FP 0
#define REG_SP 0
#define REG_PC 0
#define CODE_BITS 0
#endif

#define NR_REGS ARRAY_SIZE(perf_numbers)
#define MAX_OPERANDS 8
/* An address this far past the copy of a stack is taken to be on that stack still. */
#define MAX_FRAME_BYTES (1 << 20)

const char *const cut_names[NR_CUTS] = {
	[CUT_COPY] = "copy",
	[CUT_RULE] = "rule",
	[CUT_POINTER] = "pointer",
	[CUT_DEPTH] = "depth",
};

const struct unwind_rule *rules_at(struct rules *rules, uint64_t address)
{
	const struct unwind_rule *known = dict_find(&rules->known, &address, sizeof(address));
	struct unwind_rule rule;

	if (known || rules->is_lost)
		return known;
	rules->is_lost = !parse_rule(&rules->file, address, &rule);
	if (rules->is_lost)
		return NULL;
	return memcpy(dict_get(&rules->known, &address, sizeof(address), rule_bytes(&rule)), &rule,
		      rule_bytes(&rule));
}

void rules_clear(struct rules *rules)
{
	dict_clear(&rules->known, NULL);
	*rules = (struct rules){ 0 };
}

struct machine {
	const struct raw_sample *sample;
	uint64_t stack_start; /* the address of the sample's copy */
	uint64_t regs[NR_REGS];
	bool is_exact; /* the code was interrupted, and made no call */
	bool ran_out; /* this step needed more of the stack than was copied */
};

static bool load_registers(struct machine *machine)
{
	const struct raw_sample *sample = machine->sample;

	for (size_t i = 0; i < NR_REGS; i++) {
		uint64_t bit = perf_numbers[i] < 64 ? UINT64_C(1) << perf_numbers[i] : 0;

		if (!(sample->regs_mask & bit))
			return false;
		machine->regs[i] =
			sample->regs[__builtin_popcountll(sample->regs_mask & (bit - 1))];
	}
	machine->stack_start = machine->regs[REG_SP];
	return true;
}

/* A shorter copy has reached the stack's end. The kernel trims the longest ones to fit a record. */
static bool is_full_copy(const struct raw_sample *sample)
{
	return sample->stack_size >= sample->event->attr.sample_stack_user / 8 * 7;
}

static bool load(struct machine *machine, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - machine->stack_start, size = machine->sample->stack_size;

	if (offset > size || size - offset < sizeof(*value)) {
		machine->ran_out |= offset < size + MAX_FRAME_BYTES &&
				    is_full_copy(machine->sample);
		return false;
	}
	memcpy(value, (const char *)machine->sample->stack + offset, sizeof(*value));
	return true;
}

/* The stubs of the PLT and some code written in assembly need these. Return: false for any other. */
static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	switch (atom) {
	case DW_OP_plus:
		*left += right;
		return true;
	case DW_OP_minus:
		*left -= right;
		return true;
	case DW_OP_mul:
		*left *= right;
		return true;
	case DW_OP_and:
		*left &= right;
		return true;
	case DW_OP_shl:
		*left <<= right % 64;
		return true;
	case DW_OP_ge:
		*left = (int64_t)*left >= (int64_t)right;
		return true;
	}
	return false;
}

/* Run the DWARF expression from @op to before @end. @frame is the frame's address. */
static bool evaluate(struct machine *machine, const struct rule_op *op, const struct rule_op *end,
		     uint64_t frame, uint64_t *value)
{
	uint64_t operands[1 + MAX_OPERANDS] = { 0 }, *top = operands;

	for (; op < end && top < operands + MAX_OPERANDS; op++) {
		if (op->atom == DW_OP_bregx && op->reg < NR_REGS) {
			*++top = machine->regs[op->reg] + op->number;
		} else if (op->atom == DW_OP_consts) {
			*++top = op->number;
		} else if (op->atom == DW_OP_call_frame_cfa) {
			*++top = frame;
		} else if (op->atom == DW_OP_plus_uconst) {
			*top += op->number;
		} else if (op->atom == DW_OP_deref) {
			if (!load(machine, *top, top))
				return false;
		} else if (top > operands && combine(op->atom, top - 1, *top)) {
			top--;
		} else {
			return false;
		}
	}
	*value = *top;
	return op == end;
}

static bool step_by_rule(struct machine *machine, const struct unwind_rule *rule,
			 struct machine *caller)
{
	const struct rule_op *last = rule->ops + rule->count, *end;
	uint64_t frame = 0;

	if (rule->return_reg >= NR_REGS)
		return false;
	for (const struct rule_op *op = rule->ops; op < last; op = end) {
		uint64_t value;

		for (end = op; end < last && end->target == op->target; end++)
			;
		/* A function that is returning has restored registers that its rule still calls saved. */
		if (!evaluate(machine, op, end, frame, &value)) {
			if (op->target == TARGET_FRAME || op->target == rule->return_reg)
				return false;
		} else if (op->target == TARGET_FRAME) {
			frame = value;
		} else if (op->target < NR_REGS) {
			caller->regs[op->target] = value;
		}
	}
	caller->is_exact = rule->is_signal;
	caller->regs[REG_PC] = caller->regs[rule->return_reg];
	caller->regs[REG_SP] = frame;
	return true;
}

/* JIT compilers leave no unwinding tables, but keep frame pointers. */
static bool step_by_pointer(struct machine *machine, struct machine *caller)
{
	uint64_t fp = machine->regs[REG_FP];

	caller->regs[REG_SP] = fp + 2 * sizeof(fp);
	return load(machine, fp, &caller->regs[REG_FP]) &&
	       load(machine, fp + sizeof(fp), &caller->regs[REG_PC]);
}

/*
 * Python's trampolines push one word and make a call. That word is the frame pointer on arm64 and
 * from Python 3.14; otherwise it only aligns the stack, and the frame pointer may be anything.
 */
static bool step_by_trampoline(struct machine *machine, bool is_at_call, struct machine *caller)
{
	uint64_t sp = machine->regs[REG_SP], place = sp + (is_at_call ? sizeof(sp) : 0);

	if (machine->regs[REG_FP] == sp)
		return step_by_pointer(machine, caller);
	caller->regs[REG_SP] = place + sizeof(sp);
	return load(machine, place, &caller->regs[REG_PC]);
}

static bool find_caller(struct machine *machine, const struct unwind_rule *rule,
			struct machine *caller)
{
	switch (rule->kind) {
	case RULE_ROOT:
		return false;
	case RULE_OPS:
		return step_by_rule(machine, rule, caller);
	case RULE_TRAMPOLINE:
	case RULE_TRAMPOLINE_EDGE:
		return step_by_trampoline(machine, rule->kind == RULE_TRAMPOLINE, caller);
	default:
		return step_by_pointer(machine, caller);
	}
}

/* Return: whether @machine has moved to the caller. If not, *@cut says whether there is one. */
static bool step(struct machine *machine, const struct unwind_rule *rule, enum cut *cut)
{
	struct machine caller = *machine;
	bool is_found, is_root;

	caller.is_exact = false;
	is_found = find_caller(machine, rule, &caller);
	caller.regs[REG_PC] &= CODE_BITS;
	if (is_found && caller.regs[REG_PC] && caller.regs[REG_SP] >= machine->regs[REG_SP] &&
	    memcmp(caller.regs, machine->regs, sizeof(caller.regs))) {
		*machine = caller;
		return true;
	}
	/* Start-up code without tables, such as musl's, marks the root with a frame pointer of 0. */
	is_root = rule->kind == RULE_ROOT || rule->kind == RULE_NEW_STACK ||
		  (rule->kind == RULE_NONE && !machine->regs[REG_FP]) ||
		  (rule->kind == RULE_OPS && is_found && !caller.regs[REG_PC]);
	*cut = is_root ? CUT_NONE : machine->ran_out ? CUT_COPY : CUT_RULE;
	return false;
}

/* The processor has listed the calls that haven't returned. The latest led to the innermost function. */
static size_t list_calls(const struct raw_sample *sample, uint64_t *callers)
{
	size_t count = 0;

	if (sample->chain.cpumode != PERF_RECORD_MISC_USER)
		callers[count++] = sample->calls->to;
	for (size_t i = 0; i < sample->nr_calls && count < MAX_CALLERS; i++)
		callers[count++] = sample->calls[i].from;
	return count;
}

size_t unwind(const struct raw_sample *sample, rule_finder *find, void *data,
	      uint64_t callers[MAX_CALLERS], enum cut *cut)
{
	struct machine machine = { .sample = sample, .is_exact = true };
	bool is_own = sample->chain.cpumode == PERF_RECORD_MISC_USER;
	size_t count = 0;

	*cut = CUT_NONE;
	if (sample->nr_calls)
		return list_calls(sample, callers);
	if (!load_registers(&machine))
		return 0;
	for (*cut = CUT_DEPTH; count < MAX_CALLERS; is_own = false) {
		uint64_t address = machine.regs[REG_PC] - !machine.is_exact;
		const struct unwind_rule *rule = find(data, address);

		if (!is_own)
			callers[count++] = address;
		if (!rule)
			*cut = CUT_RULE;
		if (!rule || !step(&machine, rule, cut))
			break;
	}
	return count;
}
