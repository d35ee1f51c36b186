#include "trace/pt/psb.h"

static bool take_status(struct pp_pt_psb *psb, const struct pp_pt_params *params,
			const struct pp_pt_packet *packet)
{
	switch (packet->type) {
	case PP_PT_FUP:
		psb->has_ip = packet->ip_bytes;
		psb->ip = pp_pt_expand_ip(0, packet->ip_bytes, packet->payload);
		return true;
	case PP_PT_MODE_EXEC:
		psb->has_mode = true;
		psb->exec_mode = (uint8_t)packet->payload;
		return true;
	case PP_PT_MODE_TSX:
		psb->in_tx = packet->payload & 1;
		return true;
	case PP_PT_PIP:
		psb->pip = packet->payload;
		return true;
	default:
		pp_pt_clock_update(&psb->clock, params, packet);
		return pp_pt_is_timing(packet->type) || packet->type == PP_PT_VMCS;
	}
}

static void drop_guest_time(struct pp_pt_psb *psb, const struct pp_pt_params *params)
{
	const struct pp_pt_clock clock = psb->clock;

	psb->guest_time =
		psb->pip & 1 && clock.tsc && !pp_pt_is_host_tsc(params, clock.reference, clock.tsc);
	if (psb->guest_time)
		psb->clock = (struct pp_pt_clock){ .cycles = clock.cycles,
						   .reference = clock.reference,
						   .ratio = clock.ratio };
}

bool pp_pt_read_psb(struct pp_pt_reader *reader, const struct pp_pt_params *params,
		    uint64_t reference, struct pp_pt_psb *psb)
{
	const uint8_t *start = reader->at;
	struct pp_pt_packet packet;

	*psb = (struct pp_pt_psb){ .clock.reference = reference };
	if (!pp_pt_read(reader, &packet) || packet.type != PP_PT_SYNC)
		return false;
	while (reader->at - start < PP_PT_PSB_SIZE_MAX - PP_PT_PACKET_MAX &&
	       pp_pt_read(reader, &packet)) {
		psb->overflowed = packet.type == PP_PT_OVF;
		if (psb->overflowed)
			reader->at -= packet.size;
		if (psb->overflowed || packet.type == PP_PT_PSBEND) {
			drop_guest_time(psb, params);
			return true;
		}
		if (!take_status(psb, params, &packet))
			break;
	}
	return false;
}
