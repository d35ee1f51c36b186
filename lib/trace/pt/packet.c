#include "trace/pt/packet.h"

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
		[PP_PT_EXT_CBR] = { PP_PT_CBR, 4 },
		[PP_PT_EXT_PSBEND] = { PP_PT_PSBEND, 2 },
		[PP_PT_EXT_PIP] = { PP_PT_PIP, 8 },
		[PP_PT_EXT_TMA] = { PP_PT_TMA, 7 },
		[PP_PT_EXT_STOP] = { PP_PT_STOP, 2 },
		[PP_PT_EXT_TNT] = { PP_PT_TNT, 8 },
		[PP_PT_EXT_VMCS] = { PP_PT_VMCS, 7 },
		[PP_PT_EXT_OVF] = { PP_PT_OVF, 2 },
		[PP_PT_EXT_EXSTOP] = { PP_PT_EXSTOP, 2 },
		[PP_PT_EXT_MWAIT] = { PP_PT_MWAIT, 10 },
		[PP_PT_EXT_PWRE] = { PP_PT_PWRE, 4 },
		[PP_PT_EXT_PWRX] = { PP_PT_PWRX, 7 },
		[PP_PT_EXT_BBP] = { PP_PT_BBP, 3 },
		[PP_PT_EXT_BEP] = { PP_PT_BEP, 2 },
		[PP_PT_EXT_CFE] = { PP_PT_CFE, 4 },
		[PP_PT_EXT_EVD] = { PP_PT_EVD, 11 },
		[PP_PT_EXT_PTW_4] = { PP_PT_PTW, 6 },
		[PP_PT_EXT_PTW_8] = { PP_PT_PTW, 10 },
		[PP_PT_EXT_PTW_4 | PP_PT_IP_BIT] = { PP_PT_PTW, 6 },
		[PP_PT_EXT_PTW_8 | PP_PT_IP_BIT] = { PP_PT_PTW, 10 },
		[PP_PT_EXT_EXSTOP | PP_PT_IP_BIT] = { PP_PT_EXSTOP, 2 },
		[PP_PT_EXT_BEP | PP_PT_IP_BIT] = { PP_PT_BEP, 2 },
	};

	if (bytes.size < 2)
		return false;

	const uint8_t code = bytes.data[1];
	const enum pp_pt_packet_type type = layouts[code].type;

	if (code == PP_PT_EXT_PSB)
		return bytes.size >= 16 && (memcmp(bytes.data, PP_PT_PSB, 16) != 0 ||
					    fixed(bytes, packet, PP_PT_SYNC, 16, 16));
	if (code == PP_PT_EXT_MNT)
		return bytes.size >= 3 &&
		       (bytes.data[2] != PP_PT_EXT2_MNT || fixed(bytes, packet, PP_PT_MNT, 3, 11));
	if ((type == PP_PT_BBP || type == PP_PT_CFE || type == PP_PT_EVD) && bytes.size > 2) {
		packet->id =
			bytes.data[2] & (type == PP_PT_EVD ? PP_PT_EVD_TYPE_MASK : PP_PT_TYPE_MASK);
		packet->has_fup = type == PP_PT_CFE && bytes.data[2] & PP_PT_IP_BIT;
		return fixed(bytes, packet, type, type == PP_PT_BBP ? 2 : 3, layouts[code].size);
	}
	if (type == PP_PT_TMA && bytes.size >= 7 &&
	    pp_pt_is_corrupt_tma(pp_load(bytes.data + 2, 5, false)))
		return fixed(bytes, packet, type, 2, 8);
	packet->has_fup = (type == PP_PT_PTW || type == PP_PT_EXSTOP || type == PP_PT_BEP) &&
			  code & PP_PT_IP_BIT;
	return type == PP_PT_BAD || fixed(bytes, packet, type, 2, layouts[code].size);
}

static bool parse_cyc(struct pp_bytes bytes, struct pp_pt_packet *packet)
{
	packet->payload = bytes.data[0] >> 3;
	for (unsigned int shift = 5, more = bytes.data[0] & PP_PT_CYC_MORE; more; shift += 7) {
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
	if (packet->size == 2 && bytes.size > 2 && bytes.data[1] == PP_PT_OPC_EXTENDED &&
	    bytes.data[2] == PP_PT_EXT_OVF) {
		packet->size = 1;
		packet->payload = bytes.data[0] >> 3;
	}
	packet->type = PP_PT_CYC;
	return true;
}

static bool parse(struct pp_bytes bytes, size_t item_size, struct pp_pt_packet *packet)
{
	static const uint8_t ip_types[32] = { [PP_PT_OPC_TIP] = PP_PT_TIP,
					      [PP_PT_OPC_TIP_PGE] = PP_PT_TIP_PGE,
					      [PP_PT_OPC_TIP_PGD] = PP_PT_TIP_PGD,
					      [PP_PT_OPC_FUP] = PP_PT_FUP };

	*packet = (struct pp_pt_packet){ .type = PP_PT_BAD, .size = 1 };
	if (!bytes.size)
		return false;

	const uint8_t head = bytes.data[0];

	if (head == PP_PT_OPC_EXTENDED)
		return parse_extended(bytes, packet);
	if (item_size && (head & PP_PT_OPM_BIP) == PP_PT_OPC_BIP) {
		packet->id = head >> 3;
		return fixed(bytes, packet, PP_PT_BIP, 1, 1 + item_size);
	}
	if (!(head & PP_PT_OPM_TNT)) {
		packet->type = head ? PP_PT_TNT : PP_PT_PAD;
		packet->payload = head >> 1;
		return true;
	}
	if ((head & PP_PT_OPM_CYC) == PP_PT_OPC_CYC)
		return parse_cyc(bytes, packet);
	if (ip_types[head & PP_PT_OPM_IP] && pp_pt_ip_packet_size(head >> PP_PT_IP_BYTES_SHIFT)) {
		packet->ip_bytes = head >> PP_PT_IP_BYTES_SHIFT;
		return fixed(bytes, packet, ip_types[head & PP_PT_OPM_IP], 1,
			     pp_pt_ip_packet_size(head >> PP_PT_IP_BYTES_SHIFT));
	}
	if (head == PP_PT_OPC_TSC || head == PP_PT_OPC_MTC)
		return head == PP_PT_OPC_TSC ? fixed(bytes, packet, PP_PT_TSC, 1, 8)
					     : fixed(bytes, packet, PP_PT_MTC, 1, 2);
	if (head == PP_PT_OPC_TRIG && bytes.size >= 2)
		packet->has_fup = bytes.data[1] & PP_PT_IP_BIT;
	if (head == PP_PT_OPC_TRIG)
		return bytes.size >= 2 && fixed(bytes, packet, PP_PT_TRIG, 2,
						bytes.data[1] & PP_PT_TRIG_HAS_COUNT ? 5 : 3);
	if (head == PP_PT_OPC_MODE)
		return bytes.size >= 2 &&
		       (bytes.data[1] >> PP_PT_MODE_LEAF_SHIFT > 1 ||
			fixed(bytes, packet,
			      bytes.data[1] >> PP_PT_MODE_LEAF_SHIFT ? PP_PT_MODE_TSX
								     : PP_PT_MODE_EXEC,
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
		reader->item_size = packet->payload & PP_PT_BBP_NARROW ? 4 : 8;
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

enum pp_pt_packet_type pp_pt_peek(struct pp_pt_reader reader)
{
	struct pp_pt_packet packet;

	while (pp_pt_read(&reader, &packet))
		if (!pp_pt_is_timing(packet.type) && packet.type != PP_PT_MODE_EXEC &&
		    packet.type != PP_PT_PIP && packet.type != PP_PT_VMCS)
			return packet.type;
	return PP_PT_BAD;
}
