/* PT's small pieces of state, each alone. Bytes and values are from the Intel SDM, volume 3. */
#include "../support/unit.h"

#include "trace/pt/clock.h"
#include "trace/pt/return_stack.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

static const struct example {
	const uint8_t *bytes;
	size_t size;
	enum pp_pt_packet_type type;
	uint64_t payload;
	bool has_fup;
} examples[] = {
	{ BYTES("\x00"), PP_PT_PAD },
	{ BYTES("\x06"), PP_PT_TNT, 0x3 },
	{ BYTES("\xaa"), PP_PT_TNT, 0x55 },
	{ BYTES("\x02\xa3\x01\x02\x03\x04\x05\x86"), PP_PT_TNT, 0x860504030201 },
	{ BYTES("\x0d"), PP_PT_TIP },
	{ BYTES("\x2d\x34\x12"), PP_PT_TIP, 0x1234 },
	{ BYTES("\x51\x78\x56\x34\x12"), PP_PT_TIP_PGE, 0x12345678 },
	{ BYTES("\x61\x01\x02\x03\x04\x05\x06"), PP_PT_TIP_PGD, 0x060504030201 },
	{ BYTES("\xdd\x01\x02\x03\x04\x05\x06\x07\x08"), PP_PT_FUP, 0x0807060504030201 },
	{ BYTES("\x99\x01"), PP_PT_MODE_EXEC, 0x01 },
	{ BYTES("\x99\x22"), PP_PT_MODE_TSX, 0x22 },
	{ BYTES("\x19\x01\x02\x03\x04\x05\x06\x07"), PP_PT_TSC, 0x07060504030201 },
	{ BYTES("\x02\x73\x34\x12\x00\x05\x01"), PP_PT_TMA, 0x0105001234 },
	{ BYTES("\x59\x7f"), PP_PT_MTC, 0x7f },
	{ BYTES("\xfb"), PP_PT_CYC, 31 },
	{ BYTES("\x0f\x03\x04"), PP_PT_CYC, 1 | 1 << 5 | 2 << 12 },
	{ BYTES("\x02\x03\x24\x00"), PP_PT_CBR, 0x24 },
	{ BYTES(PP_PT_PSB), PP_PT_SYNC },
	{ BYTES("\x02\x23"), PP_PT_PSBEND },
	{ BYTES("\x02\xf3"), PP_PT_OVF },
	{ BYTES("\x02\x43\x03\x00\x00\x00\x00\x10"), PP_PT_PIP, 0x100000000003 },
	{ BYTES("\x02\xc8\x01\x02\x03\x04\x05"), PP_PT_VMCS, 0x0504030201 },
	{ BYTES("\x02\x83"), PP_PT_STOP },
	{ BYTES("\x02\xc3\x88\x01\x00\x00\x00\x00\x00\x00\x00"), PP_PT_MNT, 1 },
	{ BYTES("\x02\x12\x01\x02\x03\x04"), PP_PT_PTW, 0x04030201 },
	{ BYTES("\x02\xb2\x01\x00\x00\x00\x00\x00\x00\x80"), PP_PT_PTW, 0x8000000000000001, true },
	{ BYTES("\x02\xe2"), PP_PT_EXSTOP, 0, true },
	{ BYTES("\x02\xc2\x20\x00\x00\x00\x01\x00\x00\x00"), PP_PT_MWAIT, 0x100000020 },
	{ BYTES("\x02\x22\x80\x21"), PP_PT_PWRE, 0x2180 },
	{ BYTES("\x02\xa2\x12\x01\x00\x00\x00"), PP_PT_PWRX, 0x0112 },
	{ BYTES("\x02\x13\x81\x0e"), PP_PT_CFE, 0x0e, true },
	{ BYTES("\x02\x53\x00\x08\x00\x00\x00\x00\x00\x00\x00"), PP_PT_EVD, 8 },
};

static void each_packet_is_read_whole_or_not_at_all(void)
{
	for (const struct example *example = examples; example < examples + PP_COUNT(examples);
	     example++) {
		struct pp_pt_reader reader = { example->bytes, example->bytes + example->size };
		struct pp_pt_packet packet;

		CHECK(pp_pt_read(&reader, &packet) && reader.at == reader.end);
		CHECK(packet.type == example->type && packet.payload == example->payload);
		CHECK(packet.has_fup == example->has_fup);
		for (size_t size = 0; size < example->size; size++) {
			reader = (struct pp_pt_reader){ example->bytes, example->bytes + size };
			CHECK(!pp_pt_read(&reader, &packet) && reader.at == example->bytes);
		}
	}
}

static void reserved_bytes_cost_one_byte(void)
{
	static const char *const reserved[] = { "\xad.........", "\xed.........", "\x05.........",
						"\x02\x01........", "\x99\x40........" };

	for (size_t i = 0; i < PP_COUNT(reserved); i++) {
		struct pp_pt_reader reader = { (const uint8_t *)reserved[i],
					       (const uint8_t *)reserved[i] + 10 };
		struct pp_pt_packet packet;

		CHECK(pp_pt_read(&reader, &packet) && packet.type == PP_PT_BAD && packet.size == 1);
	}
}

static void the_same_byte_is_an_item_in_a_block_and_a_tnt_outside(void)
{
	static const uint8_t bytes[] = "\x02\x63\x84\x0c\x01\x00\x00\x00\x02\x33\x0c";
	struct pp_pt_reader reader = { bytes, bytes + sizeof(bytes) - 1 };
	struct pp_pt_packet packet;

	CHECK(pp_pt_read(&reader, &packet) && packet.type == PP_PT_BBP && packet.id == 4);
	CHECK(pp_pt_read(&reader, &packet) && packet.type == PP_PT_BIP && packet.id == 1 &&
	      packet.payload == 1);
	CHECK(pp_pt_read(&reader, &packet) && packet.type == PP_PT_BEP);
	CHECK(pp_pt_read(&reader, &packet) && packet.type == PP_PT_TNT);
}

static void a_psb_is_found_after_bytes_that_end_like_one(void)
{
	static const uint8_t bytes[] = "\x2d\x02\x82" PP_PT_PSB "\x02\x23";

	CHECK(pp_pt_find_psb(bytes, bytes + sizeof(bytes) - 1) == bytes + 3);
	CHECK(!pp_pt_find_psb(bytes, bytes + 16));
}

static void addresses_take_the_rest_from_the_last_one(void)
{
	const uint64_t last = 0x1122334455667788;

	CHECK(pp_pt_expand_ip(last, 1, 0xabcd) == 0x112233445566abcd);
	CHECK(pp_pt_expand_ip(last, 2, 0x89abcdef) == 0x1122334489abcdef);
	CHECK(pp_pt_expand_ip(last, 3, 0x800000000001) == 0xffff800000000001);
	CHECK(pp_pt_expand_ip(last, 3, 0x7fff00000001) == 0x00007fff00000001);
	CHECK(pp_pt_expand_ip(last, 4, 0x800000000001) == 0x1122800000000001);
	CHECK(pp_pt_expand_ip(last, 6, 5) == 5);
}

/* 100 TSC ticks for each of the crystal's, an MTC for each 8 of those, and a nominal ratio of 20.
 */
static const struct pp_pt_params params = {
	.tsc_numerator = 200, .tsc_denominator = 2, .mtc_shift = 3, .nominal_ratio = 20
};

static uint64_t after(struct pp_pt_clock *clock, enum pp_pt_packet_type type, uint64_t payload)
{
	pp_pt_clock_update(clock, &params, &(struct pp_pt_packet){ type, .payload = payload });
	return clock->tsc;
}

static void mtc_counts_from_the_tma_and_wraps(void)
{
	struct pp_pt_clock clock = { 0 };

	CHECK(after(&clock, PP_PT_MTC, 1) == 0);
	CHECK(after(&clock, PP_PT_TSC, 1000000) == 1000000);
	CHECK(after(&clock, PP_PT_MTC, 2) == 1000000);
	/* The crystal stood at 0x7f3, 30 TSC ticks ago. */
	CHECK(after(&clock, PP_PT_TMA, 30 << 24 | 0x7f3) == 1000000);
	CHECK(after(&clock, PP_PT_MTC, 0xff) == 1000000 - 30 + 5 * 100);
	CHECK(after(&clock, PP_PT_MTC, 0x00) == 1000000 - 30 + 13 * 100);
	CHECK(after(&clock, PP_PT_MTC, 0x03) == 1000000 - 30 + 37 * 100);
}

static void cycles_tell_time_at_the_cores_ratio(void)
{
	struct pp_pt_clock clock = { 0 };

	after(&clock, PP_PT_TSC, 5000);
	CHECK(after(&clock, PP_PT_CYC, 100) == 5000);
	after(&clock, PP_PT_CBR, 40);
	CHECK(after(&clock, PP_PT_CYC, 101) == 5050);
	CHECK(after(&clock, PP_PT_CYC, 1) == 5051);
	after(&clock, PP_PT_CBR, 10);
	CHECK(after(&clock, PP_PT_CYC, 100) == 5251 && clock.cycles == 302);
}

static void time_goes_back_only_for_another_trace(void)
{
	struct pp_pt_clock clock = { 0 };

	after(&clock, PP_PT_TSC, 90000000);
	CHECK(after(&clock, PP_PT_TSC, 89999000) == 90000000);
	CHECK(after(&clock, PP_PT_TSC, 1000) == 1000);
}

static void a_tsc_gets_its_top_byte_from_the_reference(void)
{
	struct pp_pt_clock clock = { .reference = 0x0300000000000010 };

	CHECK(pp_pt_clock_whole_tsc(&clock, 0x05) == 0x0300000000000005);
	CHECK(pp_pt_clock_whole_tsc(&clock, 0xfffffffffffff0) == 0x02fffffffffffff0);
}

static void the_return_stack_has_the_last_64_calls(void)
{
	static struct pp_pt_return_stack stack;
	static uint32_t model[200000];
	uint64_t seed = 1;
	size_t depth = 0, known = 0; /* how many of them the hardware has */

	CHECK(pp_pt_returns_pop(&stack) == 0);
	for (uint32_t i = 1; i < PP_COUNT(model); i++) {
		if (!known || unit_random(&seed) % 100 < (i / 1000 % 2 ? 80u : 35u)) {
			pp_pt_returns_push(&stack, model[depth++] = i);
			known += known < 64;
		} else {
			known--;
			CHECK(pp_pt_returns_pop(&stack) == model[--depth]);
		}
		CHECK(stack.top <= 2 * PP_PT_RETURN_DEPTH);
	}
	CHECK(depth > 1000);
}

int main(void)
{
	RUN(each_packet_is_read_whole_or_not_at_all);
	RUN(reserved_bytes_cost_one_byte);
	RUN(the_same_byte_is_an_item_in_a_block_and_a_tnt_outside);
	RUN(a_psb_is_found_after_bytes_that_end_like_one);
	RUN(addresses_take_the_rest_from_the_last_one);
	RUN(mtc_counts_from_the_tma_and_wraps);
	RUN(cycles_tell_time_at_the_cores_ratio);
	RUN(time_goes_back_only_for_another_trace);
	RUN(a_tsc_gets_its_top_byte_from_the_reference);
	RUN(the_return_stack_has_the_last_64_calls);
}
