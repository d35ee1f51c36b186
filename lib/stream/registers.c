#include "stream/registers.h"

#include <elf.h>
#include <linux/perf_event.h>
#include <strings.h>

static const char *const x86_names[PP_REGISTERS_MAX] = {
	"ax", "bx", "cx", "dx", "si", "di", "bp",  "sp",  "ip",  "flags", "cs",  "ss",
	NULL, NULL, NULL, NULL, "r8", "r9", "r10", "r11", "r12", "r13",   "r14", "r15",
};

static const char *const arm64_names[PP_REGISTERS_MAX] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
};

static const struct pp_registers x86_64 = { EM_X86_64,
					    8,
					    .fp = 6,
					    .sp = 7,
					    .pc = 16,
					    .link = 16,
					    .address_mask = UINT64_MAX,
					    .count = 17,
					    { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22,
					      23, 8 },
					    x86_names };

static const struct pp_registers x86_32 = { EM_386,
					    4,
					    .fp = 5,
					    .sp = 4,
					    .pc = 8,
					    .link = 8,
					    .address_mask = UINT32_MAX,
					    .count = 9,
					    { 0, 2, 3, 1, 7, 6, 4, 5, 8 },
					    x86_names };

static const struct pp_registers arm64 = { EM_AARCH64,
					   8,
					   .fp = 29,
					   .sp = 31,
					   .pc = 32,
					   .link = 30,
					   .address_mask = UINT64_MAX >> 16,
					   .count = 33,
					   { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					     11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					     22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
					   arm64_names };

#if defined(__x86_64__)
static const struct pp_registers *const host = &x86_64;
#elif defined(__aarch64__)
static const struct pp_registers *const host = &arm64;
#else
static const struct pp_registers *const host =
	&(const struct pp_registers){ .names = (const char *const[PP_REGISTERS_MAX]){ 0 } };
#endif

const struct pp_registers *pp_registers_of(const char *arch, uint64_t abi)
{
	if (!strcmp(arch, "x86_64") || !strcmp(arch, "i686") || !strcmp(arch, "i386"))
		return abi == PERF_SAMPLE_REGS_ABI_32 ? &x86_32 : &x86_64;
	if (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64"))
		return abi == PERF_SAMPLE_REGS_ABI_32 ? NULL : &arm64;
	return NULL;
}

/* x86 never samples DS, its bit 12. */
const struct pp_registers *pp_registers_of_mask(uint64_t mask)
{
	return mask >> arm64.pc & 1 && mask >> 12 & 1 ? &arm64 : &x86_64;
}

int pp_register_of_dwarf(uint64_t number)
{
	return number < host->count ? host->of_dwarf[number] : -1;
}

uint64_t pp_registers_all(void)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < PP_REGISTERS_MAX; i++)
		mask |= (uint64_t)(host->names[i] != NULL) << i;
	return mask;
}

int pp_register_named(const char *name)
{
	for (size_t i = 0; i < PP_REGISTERS_MAX; i++)
		if (host->names[i] && (!strcasecmp(name, host->names[i]) ||
				       (name[0] == 'r' && !strcmp(name + 1, host->names[i]))))
			return (int)i;
	return -1;
}

static int reject(const char *name, struct pp_error *error)
{
	struct pp_buf known = { 0 };

	for (size_t i = 0; i < PP_REGISTERS_MAX; i++)
		if (host->names[i])
			pp_buf_printf(&known, " %s", host->names[i]);
	pp_error_set(error, "unknown register '%s'; there are%s", name, pp_buf_c_string(&known));
	pp_buf_free(&known);
	return -1;
}

int pp_parse_registers(void *target, const char *text, struct pp_error *error)
{
	uint64_t *mask = target;
	int result = 0;

	if (!pp_registers_all())
		return pp_fail(error, "the registers of this architecture are not known");
	if (!text) {
		*mask = pp_registers_all();
		return 0;
	}

	char *copy = pp_strdup(text);

	for (char *rest = copy, *name; result == 0 && (name = strsep(&rest, ","));) {
		const int number = pp_register_named(name);

		if (number < 0)
			result = reject(name, error);
		else
			*mask |= UINT64_C(1) << number;
	}
	free(copy);
	return result;
}
