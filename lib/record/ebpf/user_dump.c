#include "record/ebpf/user_dump.h"

#include <linux/perf_event.h>

/* `places` has, for each register in the order of perf's mask, its place in struct pt_regs. */
#if defined(__aarch64__)
#define REGISTER_MASK UINT64_C(0x1ffffffff)
static const uint8_t places[] = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
				  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
				  22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 };
enum perf_register {
	FIRST_ARGUMENT = 0,
	SECOND_ARGUMENT = 1,
	SECOND_ARGUMENT_32_BIT = 1,
	LINK = 30,
	SP = 31,
	IP = 32,
};
#define IS_32_BIT(words) ((words)[33] & 0x10) /* pstate */
#else
#define REGISTER_MASK UINT64_C(0xff01ff) /* ax bx cx dx si di bp sp ip, and r8 to r15 */
static const uint8_t places[] = { 10, 5, 11, 12, 13, 14, 4, 19, 16, 9, 8, 7, 6, 3, 2, 1, 0 };
enum perf_register {
	FIRST_ARGUMENT = 5,
	SECOND_ARGUMENT = 4,
	SECOND_ARGUMENT_32_BIT = 2,
	SP = 7,
	IP = 8,
	LINK = IP,
};
#define IS_32_BIT(words) ((uint16_t)(words)[17] == 0x23) /* cs */
#endif

static struct pp_user_dump empty_dump(bool is_32_bit)
{
	return (struct pp_user_dump){ is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
				      REGISTER_MASK };
}

struct pp_user_dump pp_user_dump_of_pt_regs(const __u64 *words, struct pp_bytes bytes)
{
	struct pp_user_dump dump = empty_dump(IS_32_BIT(words));

	for (size_t i = 0; i < PP_COUNT(places); i++)
		dump.registers[i] = words[places[i]];
	dump.bytes = bytes;
	return dump;
}

/* No mask has a gap below these registers, so their numbers are also their indices. */
struct pp_user_dump pp_user_dump_at(uint64_t ip, uint64_t sp, uint64_t second_argument,
				    bool is_32_bit)
{
	struct pp_user_dump dump = empty_dump(is_32_bit);

	dump.registers[IP] = ip;
	dump.registers[SP] = sp;
	dump.registers[is_32_bit ? SECOND_ARGUMENT_32_BIT : SECOND_ARGUMENT] = second_argument;
	return dump;
}

struct pp_user_place pp_user_dump_place(const struct pp_user_dump *dump)
{
	return (struct pp_user_place){ dump->registers[IP], dump->registers[SP],
				       dump->registers[LINK] };
}

uint64_t pp_user_dump_second_argument(const struct pp_user_dump *dump)
{
	return dump->registers[dump->abi == PERF_SAMPLE_REGS_ABI_32 ? SECOND_ARGUMENT_32_BIT
								    : SECOND_ARGUMENT];
}

/* 64-bit code may make one with int $0x80, which takes its arguments from other registers. */
bool pp_user_dump_enters_32_bit_call(const struct pp_user_dump *dump, uint64_t first,
				     uint64_t second)
{
	return dump->abi == PERF_SAMPLE_REGS_ABI_32 || dump->registers[FIRST_ARGUMENT] != first ||
	       dump->registers[SECOND_ARGUMENT] != second;
}

void pp_user_dump_set(const struct pp_user_dump *dump, struct pp_batch *batch)
{
	const size_t count = (size_t)__builtin_popcountll(dump->mask);

	memcpy(pp_batch_set_list(batch, PP_COL_USER_REGS, count), dump->registers,
	       count * sizeof(*dump->registers));
	pp_batch_set(batch, PP_COL_USER_ABI, dump->abi);
	pp_batch_set(batch, PP_COL_USER_MASK, dump->mask);
	pp_batch_set_bytes(batch, PP_COL_USER_STACK, dump->bytes);
}
