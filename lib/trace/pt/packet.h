/* Intel PT packets (Intel SDM, volume 3, "Intel Processor Trace"). */
#pragma once

#include "base/bytes.h"
#include "code/x86/pt_opcodes.h"

enum pp_pt_packet_type {
	PP_PT_BAD,
	PP_PT_PAD,
	PP_PT_TNT, /* payload: the bits, oldest highest, below a stop bit */
	PP_PT_TIP,
	PP_PT_TIP_PGE,
	PP_PT_TIP_PGD,
	PP_PT_FUP,
	PP_PT_MODE_EXEC,
	PP_PT_MODE_TSX,
	PP_PT_TSC,
	PP_PT_TMA,
	PP_PT_MTC,
	PP_PT_CYC,
	PP_PT_CBR,
	PP_PT_SYNC, /* PSB */
	PP_PT_PSBEND,
	PP_PT_OVF,
	PP_PT_PIP,
	PP_PT_VMCS,
	PP_PT_STOP,
	PP_PT_MNT,
	PP_PT_PTW,
	PP_PT_EXSTOP,
	PP_PT_MWAIT,
	PP_PT_PWRE,
	PP_PT_PWRX,
	PP_PT_BBP,
	PP_PT_BIP,
	PP_PT_BEP,
	PP_PT_CFE,
	PP_PT_EVD,
	PP_PT_TRIG,
};

enum {
	PP_PT_PACKET_MAX = 16
};

struct pp_pt_packet {
	enum pp_pt_packet_type type;
	uint8_t size;
	uint8_t ip_bytes; /* TIP and FUP: the compression; 0 if there is no address */
	uint8_t id;       /* BBP, CFE and EVD: the type; BIP: which item */
	bool has_fup;     /* a FUP follows with the address at which it happened */
	uint64_t payload;
};

/* Reads packets in turn, since the meaning of some bytes depends on what came before. */
struct pp_pt_reader {
	const uint8_t *at, *end;
	uint8_t item_size; /* within a block, of its items; otherwise 0 */
};

/* False, with nothing used, if the packet is not all there. A PP_PT_BAD has size 1. */
PP_CHECKED bool pp_pt_read(struct pp_pt_reader *reader, struct pp_pt_packet *packet);

/* The first PSB in [at, end), or NULL. */
const uint8_t *pp_pt_find_psb(const uint8_t *at, const uint8_t *end);

/* Whether the packet is of a kind that may come between any two others. */
static inline bool pp_pt_is_timing(enum pp_pt_packet_type type)
{
	return type == PP_PT_PAD || (type >= PP_PT_TSC && type <= PP_PT_CBR) || type == PP_PT_MNT;
}

/* Erratum SKZ84: in a guest with a TSC of its own, a TMA is garbage and has a byte too many. */
static inline bool pp_pt_is_corrupt_tma(uint64_t payload)
{
	return payload >> 33; /* reserved bits, which are all that can show it */
}

/* The address in a TIP or FUP, given the last one. */
static inline uint64_t pp_pt_expand_ip(uint64_t last, unsigned int ip_bytes, uint64_t payload)
{
	static const uint64_t masks[8] = {
		0, 0xffff, 0xffffffff, 0, 0xffffffffffff, 0, UINT64_MAX
	};

	return ip_bytes == 3 ? pp_sign_extend(payload, 48)
			     : (last & ~masks[ip_bytes]) | (payload & masks[ip_bytes]);
}

/* The size of a TIP or FUP; 0 for a reserved compression. */
static inline size_t pp_pt_ip_packet_size(unsigned int ip_bytes)
{
	const uint32_t sizes = 0x09077531; /* a digit for each, so that no load is needed */

	return sizes >> 4 * ip_bytes & 15;
}

/* The next packet that is not about time or mode. */
enum pp_pt_packet_type pp_pt_peek(struct pp_pt_reader reader);
