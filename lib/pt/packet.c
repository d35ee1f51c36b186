#include "pt/packet.h"

#include "stream/trace.h"

static bool fixed(struct pp_bytes bytes, struct pp_pt_packet *packet, enum pp_pt_packet_type type,
		  size_t head, size_t size)
{
	if (bytes.size < size)
		return false;
	packet->type = type;
	packet->size = (uint8_t)size;
	packet->payload = pp_load(bytes.data + head, size - head, false);
	return true;
}

static bool parse_extended(struct pp_bytes bytes, struct pp_pt_packet *packet)
{
	static const struct {
		uint8_t type, size;
	} layouts[256] = {
		[0x03] = { PP_PT_CBR, 4 },    [0x23] = { PP_PT_PSBEND, 2 },
		[0x43] = { PP_PT_PIP, 8 },    [0x73] = { PP_PT_TMA, 7 },
		[0x83] = { PP_PT_STOP, 2 },   [0xa3] = { PP_PT_TNT, 8 },
		[0xc8] = { PP_PT_VMCS, 7 },   [0xf3] = { PP_PT_OVF, 2 },
		[0x12] = { PP_PT_PTW, 6 },    [0x92] = { PP_PT_PTW, 6 },
		[0x32] = { PP_PT_PTW, 10 },   [0xb2] = { PP_PT_PTW, 10 },
		[0x62] = { PP_PT_EXSTOP, 2 }, [0xe2] = { PP_PT_EXSTOP, 2 },
		[0xc2] = { PP_PT_MWAIT, 10 }, [0x22] = { PP_PT_PWRE, 4 },
		[0xa2] = { PP_PT_PWRX, 7 },   [0x63] = { PP_PT_BBP, 3 },
		[0x33] = { PP_PT_BEP, 2 },    [0xb3] = { PP_PT_BEP, 2 },
		[0x13] = { PP_PT_CFE, 4 },    [0x53] = { PP_PT_EVD, 11 },
	};

	if (bytes.size < 2)
		return false;

	const uint8_t code = bytes.data[1];
	const enum pp_pt_packet_type type = layouts[code].type;

	if (code == 0x82)
		return bytes.size >= 16 && (memcmp(bytes.data, PP_PT_PSB, 16) != 0 ||
					    fixed(bytes, packet, PP_PT_SYNC, 16, 16));
	if (code == 0xc3)
		return bytes.size >= 3 &&
		       (bytes.data[2] != 0x88 || fixed(bytes, packet, PP_PT_MNT, 3, 11));
	if ((type == PP_PT_BBP || type == PP_PT_CFE || type == PP_PT_EVD) && bytes.size > 2) {
		packet->id = bytes.data[2] & (type == PP_PT_EVD ? 0x3f : 0x1f);
		packet->has_fup = type == PP_PT_CFE && bytes.data[2] & 0x80;
		return fixed(bytes, packet, type, type == PP_PT_BBP ? 2 : 3, layouts[code].size);
	}
	if (type == PP_PT_TMA && bytes.size >= 7 &&
	    pp_pt_is_corrupt_tma(pp_load(bytes.data + 2, 5, false)))
		return fixed(bytes, packet, type, 2, 8);
	packet->has_fup =
		(type == PP_PT_PTW || type == PP_PT_EXSTOP || type == PP_PT_BEP) && code & 0x80;
	return type == PP_PT_BAD || fixed(bytes, packet, type, 2, layouts[code].size);
}

static bool parse_cyc(struct pp_bytes bytes, struct pp_pt_packet *packet)
{
	packet->payload = bytes.data[0] >> 3;
	for (unsigned int shift = 5, more = bytes.data[0] & 4; more; shift += 7) {
		if (shift >= 64) {
			packet->size = 1;
			return true;
		}
		if (packet->size == bytes.size)
			return false;
		packet->payload |= (uint64_t)(bytes.data[packet->size] >> 1) << shift;
		more = bytes.data[packet->size++] & 1;
	}
	/* Erratum SKD007: an OVF may stand in place of all but the first byte. */
	if (packet->size == 2 && bytes.size > 2 && bytes.data[1] == 0x02 && bytes.data[2] == 0xf3) {
		packet->size = 1;
		packet->payload = bytes.data[0] >> 3;
	}
	packet->type = PP_PT_CYC;
	return true;
}

static bool parse(struct pp_bytes bytes, size_t item_size, struct pp_pt_packet *packet)
{
	static const uint8_t ip_types[32] = { [0x0d] = PP_PT_TIP,
					      [0x11] = PP_PT_TIP_PGE,
					      [0x01] = PP_PT_TIP_PGD,
					      [0x1d] = PP_PT_FUP };

	*packet = (struct pp_pt_packet){ .type = PP_PT_BAD, .size = 1 };
	if (!bytes.size)
		return false;

	const uint8_t head = bytes.data[0];

	if (head == 0x02)
		return parse_extended(bytes, packet);
	if (item_size && (head & 7) == 4) {
		packet->id = head >> 3;
		return fixed(bytes, packet, PP_PT_BIP, 1, 1 + item_size);
	}
	if (!(head & 1)) {
		packet->type = head ? PP_PT_TNT : PP_PT_PAD;
		packet->payload = head >> 1;
		return true;
	}
	if ((head & 3) == 3)
		return parse_cyc(bytes, packet);
	if (ip_types[head & 0x1f] && pp_pt_ip_packet_size(head >> 5)) {
		packet->ip_bytes = head >> 5;
		return fixed(bytes, packet, ip_types[head & 0x1f], 1,
			     pp_pt_ip_packet_size(head >> 5));
	}
	if (head == 0x19 || head == 0x59)
		return head == 0x19 ? fixed(bytes, packet, PP_PT_TSC, 1, 8)
				    : fixed(bytes, packet, PP_PT_MTC, 1, 2);
	if (head == 0xd9 && bytes.size >= 2)
		packet->has_fup = bytes.data[1] & 0x80;
	if (head == 0xd9)
		return bytes.size >= 2 &&
		       fixed(bytes, packet, PP_PT_TRIG, 2, bytes.data[1] & 0x40 ? 5 : 3);
	if (head == 0x99)
		return bytes.size >= 2 &&
		       (bytes.data[1] >> 5 > 1 ||
			fixed(bytes, packet, bytes.data[1] >> 5 ? PP_PT_MODE_TSX : PP_PT_MODE_EXEC,
			      1, 2));
	return true;
}

static bool may_be_in_block(enum pp_pt_packet_type type)
{
	return pp_pt_is_timing(type) || type == PP_PT_BIP || type == PP_PT_FUP ||
	       type == PP_PT_EXSTOP || type == PP_PT_PWRE || type == PP_PT_PWRX;
}

bool pp_pt_read(struct pp_pt_reader *reader, struct pp_pt_packet *packet)
{
	if (!parse((struct pp_bytes){ reader->at, (size_t)(reader->end - reader->at) },
		   reader->item_size, packet))
		return false;
	reader->at += packet->size;
	if (packet->type == PP_PT_BBP)
		reader->item_size = packet->payload & 0x80 ? 4 : 8;
	else if (reader->item_size && !may_be_in_block(packet->type))
		reader->item_size = 0;
	return true;
}

const uint8_t *pp_pt_find_psb(const uint8_t *at, const uint8_t *end)
{
	const uint8_t *psb =
		at < end ? memmem(at, (size_t)(end - at), PP_PT_PSB, PP_PT_PACKET_MAX) : NULL;

	/* The packet before may end like a PSB; none begins like one. */
	while (psb && end - psb >= PP_PT_PACKET_MAX + 2 &&
	       !memcmp(psb + PP_PT_PACKET_MAX, PP_PT_PSB, 2))
		psb += 2;
	return psb;
}
