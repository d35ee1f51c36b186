#include "capture/registers.h"

#include "base/buf.h"

#include <strings.h>

static const char *const names[] = {
#if defined(__x86_64__)
	"ax", "bx", "cx", "dx", "si", "di", "bp",  "sp",  "ip",  "flags", "cs",  "ss",
	NULL, NULL, NULL, NULL, "r8", "r9", "r10", "r11", "r12", "r13",   "r14", "r15",
#elif defined(__aarch64__)
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",
#else
	NULL,
#endif
};

uint64_t pp_registers_all(void)
{
	uint64_t mask = 0;

	for (size_t i = 0; i < PP_COUNT(names); i++)
		mask |= (uint64_t)(names[i] != NULL) << i;
	return mask;
}

int pp_register_named(const char *name)
{
	for (size_t i = 0; i < PP_COUNT(names); i++)
		if (names[i] && (!strcasecmp(name, names[i]) ||
				 (name[0] == 'r' && !strcmp(name + 1, names[i]))))
			return (int)i;
	return -1;
}

static int reject(const char *name, struct pp_error *error)
{
	struct pp_buf known = { 0 };

	for (size_t i = 0; i < PP_COUNT(names); i++)
		if (names[i])
			pp_buf_printf(&known, " %s", names[i]);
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
