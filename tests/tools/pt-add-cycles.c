/* pt-add-cycles TRACE: copies it to stdout with a CYC before each packet that may have one. */
#include "../support/unit.h"
#include "base/file.h"

#include <intel-pt.h>

static bool is_eligible(enum pt_packet_type type)
{
	return type == ppt_tnt_8 || type == ppt_tnt_64 || type == ppt_tip || type == ppt_tip_pge ||
	       type == ppt_tip_pgd || type == ppt_mode || type == ppt_mtc || type == ppt_tsc ||
	       type == ppt_cbr || type == ppt_pip || type == ppt_ptw;
}

int main(int argc, char **argv)
{
	struct pp_buf trace = { 0 };
	struct pt_packet packet;
	uint64_t seed = 1;

	if (argc != 2 || pp_read_file(argv[1], &trace) < 0) {
		fputs("usage: pt-add-cycles TRACE\n", stderr);
		exit(2);
	}

	const struct pt_config config = { sizeof(config), trace.data, trace.data + trace.size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);

	pt_pkt_sync_set(decoder, 0);
	for (const uint8_t *at = trace.data; pt_pkt_next(decoder, &packet, sizeof(packet)) >= 0;
	     at += packet.size) {
		/* About ten cycles for each packet, and now and then a stall that takes two bytes.
		 */
		const uint64_t random = unit_random(&seed),
			       cycles = random % 50 ? 1 + (random >> 8) % 16
						    : 64 + (random >> 8) % 64;

		if (is_eligible(packet.type))
			putchar((int)((cycles & 31) << 3 | (cycles > 31) << 2 | 3));
		if (is_eligible(packet.type) && cycles > 31)
			putchar((int)(cycles >> 5 << 1));
		fwrite(at, packet.size, 1, stdout);
	}
	pt_pkt_free_decoder(decoder);
	pp_buf_free(&trace);
	return 0;
}
