#include "trace/pt/targets.h"

#include "trace/pt/packet.h"

static bool has_address(const struct pp_pt_packet *packet)
{
	return packet->type >= PP_PT_TIP && packet->type <= PP_PT_FUP && packet->ip_bytes;
}

void pp_pt_find_targets(struct pp_pt_targets *targets, struct pp_bytes bytes,
			void (*found)(void *context, uint64_t address), void *context)
{
	if (!bytes.size)
		return;
	pp_buf_bytes(&targets->rest, bytes);

	const uint8_t *end = targets->rest.data + targets->rest.size;
	struct pp_pt_reader reader = { targets->rest.data, end, targets->item_size };
	struct pp_pt_packet packet;

	for (;;) {
		const uint8_t *psb = pp_pt_find_psb(reader.at + 1, end);

		reader.end = psb ? psb : end;
		while (reader.at < reader.end && pp_pt_read(&reader, &packet)) {
			if (packet.type == PP_PT_SYNC)
				targets->last_ip = 0;
			if (!has_address(&packet))
				continue;
			targets->last_ip =
				pp_pt_expand_ip(targets->last_ip, packet.ip_bytes, packet.payload);
			found(context, targets->last_ip);
		}
		if (!psb)
			break;
		reader = (struct pp_pt_reader){ psb };
	}
	targets->item_size = reader.item_size;
	targets->rest.size = (size_t)(end - reader.at);
	memmove(targets->rest.data, reader.at, targets->rest.size);
}
