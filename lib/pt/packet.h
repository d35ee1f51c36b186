/* Intel PT packets (Intel SDM, volume 3, "Intel Processor Trace"). */
#pragma once

#include "base/bytes.h"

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
};

enum {
	PP_PT_PACKET_MAX = 16
};

struct pp_pt_packet {
	enum pp_pt_packet_type type;
	uint8_t size;
	uint8_t ip_bytes; /* TIP and FUP: the compression; 0 if there is no address */
	bool has_fup;     /* PTW and EXSTOP: a FUP follows with the address */
	uint64_t payload;
};

/* False if the packet is not all there. A PP_PT_BAD has size 1. */
PP_CHECKED bool pp_pt_parse(struct pp_bytes bytes, struct pp_pt_packet *packet);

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
	return 0x09077531u >> 4 * ip_bytes & 15;
}
