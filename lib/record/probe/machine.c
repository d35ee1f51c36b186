#include "record/probe/machine.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>
#include <string.h>

#if defined(__x86_64__)

#include <asm/perf_regs.h>

#define R(name) PERF_REG_X86_##name

const struct pp_calling_convention pp_convention = {
	EM_X86_64, R(SP), R(IP), R(AX), { R(DI), R(SI), R(DX), R(CX), R(R8), R(R9) }, 6, 8, true
};

int pp_register_of_operand(const char *name)
{
	char whole[8];
	const size_t length = strlen(name);

	if (length < 2 || length >= sizeof(whole))
		return -1;
	if (name[0] == 'r' && isdigit((unsigned char)name[1])) /* r8d */
		snprintf(whole, sizeof(whole), "%.*s", (int)strcspn(name, "dwb"), name);
	else if (name[length - 1] == 'l') /* al, sil */
		snprintf(whole, sizeof(whole), "%c%c", name[0], length == 2 ? 'x' : name[1]);
	else
		snprintf(whole, sizeof(whole), "%s", name + (name[0] == 'e'));
	return pp_register_named(whole);
}

int16_t pp_register_context_offset(int number)
{
	static const int order[] = { R(R15), R(R14), R(R13), R(R12), R(BP),    R(BX), R(R11),
				     R(R10), R(R9),  R(R8),  R(AX),  R(CX),    R(DX), R(SI),
				     R(DI),  -1,     R(IP),  R(CS),  R(FLAGS), R(SP), R(SS) };
	size_t i = 0;

	while (i + 1 < PP_COUNT(order) && order[i] != number)
		i++;
	return (int16_t)(8 * i);
}

#else

#if defined(__aarch64__)
const struct pp_calling_convention pp_convention = {
	EM_AARCH64, 31, 32, 0, { 0, 1, 2, 3, 4, 5, 6, 7 }, 8, 0, false
};
#else
const struct pp_calling_convention pp_convention = { 0 };
#endif

int pp_register_of_operand(const char *name)
{
	char whole[8];

	snprintf(whole, sizeof(whole), "%c%s", name[0] == 'w' ? 'x' : name[0],
		 name + (name[0] != '\0'));
	return pp_register_named(whole);
}

int16_t pp_register_context_offset(int number)
{
	return (int16_t)(8 * number);
}

#endif
