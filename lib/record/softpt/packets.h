/* Writes Intel PT packets, as chapter 33 of Intel's manual, volume 3, defines them. */
#pragma once

#include "base/buf.h"
#include "code/x86/pt_opcodes.h"
#include "stream/trace.h"

struct pp_soft_packets {
	struct pp_buf bytes;
	uint64_t last_ip;
	unsigned int bits; /* TNT bits that are not written yet, below a leading 1 */
};

static inline void pp_soft_flush_bits(struct pp_soft_packets *out)
{
	if (out->bits != PP_PT_NO_BITS)
		pp_buf_byte(&out->bytes, (uint8_t)(out->bits << 1));
	out->bits = PP_PT_NO_BITS;
}

static inline void pp_soft_put_bit(struct pp_soft_packets *out, bool taken)
{
	out->bits = out->bits << 1 | taken;
	if (out->bits >> PP_PT_TNT_BITS)
		pp_soft_flush_bits(out);
}

/* A byte of header, and the low `size` bytes of a number. */
static inline void pp_soft_put(struct pp_soft_packets *out, unsigned int header, uint64_t payload,
			       size_t size)
{
	pp_soft_flush_bits(out);

	uint8_t *at = pp_buf_room(&out->bytes, 1 + sizeof(payload));

	at[0] = (uint8_t)header;
	pp_store_le64(at + 1, payload);
	out->bytes.size += 1 + size;
}

static inline void pp_soft_put_ip(struct pp_soft_packets *out, enum pp_pt_opcode type, uint64_t ip)
{
	const uint64_t changed = ip ^ out->last_ip;
	const unsigned int pairs = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;

	pp_soft_put(out, type | pairs << PP_PT_IP_BYTES_SHIFT, ip, 2 * pairs);
	out->last_ip = ip;
}

static inline void pp_soft_put_tsc(struct pp_soft_packets *out, uint64_t tsc)
{
	pp_soft_put(out, PP_PT_OPC_TSC, tsc, 7);
}

static inline void pp_soft_put_64_bit_mode(struct pp_soft_packets *out)
{
	pp_soft_put(out, PP_PT_OPC_MODE, PP_PT_MODE_64, 1);
}

static inline void pp_soft_put_psb(struct pp_soft_packets *out)
{
	pp_soft_flush_bits(out);
	pp_buf_text(&out->bytes, PP_PT_PSB);
	out->last_ip = 0;
}

static inline void pp_soft_put_psbend(struct pp_soft_packets *out)
{
	pp_soft_put(out, PP_PT_OPC_EXTENDED, PP_PT_EXT_PSBEND, 1);
}
