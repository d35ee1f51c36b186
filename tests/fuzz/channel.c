/*
 * What emulators send to the recorder, through memory that the traced program can overwrite.
 * After a byte of options, each step is a type, a ring, a process, a size and so many bytes; a
 * message has its arguments before the size. A type beyond the messages' adds words to the ring.
 */
#include "fuzz.h"

#include "base/cursor.h"
#include "record/softpt/collector.h"

#include <unistd.h>

enum {
	RINGS = 4,
	TYPES = 16,
	ADD_WORDS = PP_SOFT_PROGRESS + 2,
};

static void discard(void *context, const struct pp_item *item)
{
	(void)context, (void)item;
}

static void post_step(struct pp_soft_channel *channel, struct pp_cursor *in)
{
	struct pp_soft_message message = { pp_cursor_u8(in) % TYPES };
	const uint32_t ring = pp_cursor_u8(in) % (RINGS + 1);
	_Atomic uint64_t *head = &channel->rings[ring].head;

	message.ring = ring < RINGS ? ring : PP_SOFT_NO_RING;
	message.process = pp_cursor_u8(in);
	message.position = *head;
	if (message.type >= ADD_WORDS) {
		for (size_t count = pp_cursor_u8(in) / 4; count > 0; count--)
			channel->words[ring][(*head)++ % PP_SOFT_RING_WORDS] = pp_cursor_u32(in);
		return;
	}

	const struct pp_bytes arguments = pp_cursor_bytes(in, sizeof(message.origin));
	const struct pp_bytes payload = pp_cursor_bytes(in, pp_cursor_u8(in));

	if (in->overrun)
		return;
	memcpy(&message.origin, arguments.data, arguments.size);
	if (message.type == PP_SOFT_PROGRAM || message.type == PP_SOFT_THREAD)
		message.thread.pid = getpid(); /* the collector asks whether it is alive */
	pp_soft_channel_post(channel, message, payload);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pp_soft_channel *channel;
	struct pp_cursor in = pp_cursor_over(
		(struct pp_bytes){ data, PP_MIN(size, PP_SOFT_QUEUE_BYTES / 4) }, false);
	const uint8_t options = pp_cursor_u8(&in);
	const struct pp_soft_event event = { "soft_pt//u", options & 1, options >> 1 & 1,
					     .filters = "",
					     .snapshot_size = options & 4 ? 4096 : 0 };
	struct pp_importer carry = { 0 };
	struct pp_error error;
	struct pp_defs defs;
	int fd;

	if (!channel && !(channel = pp_soft_channel_create(&fd, &error)))
		abort();
	channel->queue_head = channel->queue_tail = 0;
	memset(channel->rings, 0, (RINGS + 1) * sizeof(*channel->rings));
	while (pp_cursor_left(&in) && !in.overrun)
		post_step(channel, &in);
	pp_defs_init(&defs);
	pp_soft_event_define(&event, &defs);

	struct pp_soft_collector *collector = pp_soft_collector_create(
		channel, &(struct pp_soft_config){ &event, &defs, &carry, discard }, NULL);

	if (pp_soft_collector_finish(collector, &error) == 0 && event.snapshot_size)
		pp_soft_collector_snapshot(collector);
	pp_soft_collector_destroy(collector);
	pp_defs_deinit(&defs);
	return 0;
}
