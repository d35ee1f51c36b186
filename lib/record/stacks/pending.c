#include "record/stacks/pending.h"

#include "base/clock.h"

/* How long after its walk a sample may be stamped, as when the virtual CPU is descheduled. A wait
 * has another way to its stack, and may rightly have had no walk. */
#define SAMPLE_DELAY_NS (PP_SECOND / 10)
#define WAIT_DELAY_NS (PP_SECOND / 1000)

/* Two events on one tracepoint or instruction both follow the last of their walks. */
#define SHARED_FOR_NS (PP_SECOND / 10000)

void pp_stack_copy_destroy(struct pp_stack_copy *copy)
{
	if (!copy)
		return;
	pp_buf_free(&copy->bytes);
	PP_VEC_FREE(&copy->chain);
	free(copy);
}

static void drop_first(struct pp_walk_queue *queue)
{
	struct pp_pending_walk *walk = queue->first;

	queue->first = walk->next;
	pp_stack_copy_destroy(walk->copy);
	free(walk);
}

void pp_walks_free(struct pp_walks *pending)
{
	pp_walks_expire(pending, UINT64_MAX);
	PP_VEC_FREE(&pending->queues);
}

void pp_walks_add(struct pp_walks *pending, const struct pp_walk *head,
		  const struct pp_walk_frame *frames, struct pp_stack_copy *copy)
{
	const size_t size =
		((size_t)head->native + head->interpreted) * sizeof(struct pp_walk_frame);
	struct pp_pending_walk *walk = pp_realloc(NULL, 1, sizeof(*walk) + size);
	uint64_t *place = pp_map_at(&pending->places, (uint32_t)head->tid, head->occasion);

	*walk = (struct pp_pending_walk){ .copy = copy, .head = *head };
	if (size)
		memcpy(walk->frames, frames, size);
	if (!*place) {
		PP_VEC_PUSH(&pending->queues, (struct pp_walk_queue){ walk, walk });
		*place = pending->queues.count;
		return;
	}

	struct pp_walk_queue *queue = &pending->queues.items[*place - 1];

	queue->last = queue->last->next = walk;
}

/* A walk precedes its sample; but where a filter drops samples, some walks have none. */
const struct pp_pending_walk *pp_walks_claim(struct pp_walks *pending, int32_t tid,
					     enum pp_walk_occasion occasion, uint64_t time)
{
	const uint64_t place = pp_map_get(&pending->places, (uint32_t)tid, occasion);

	if (!place)
		return NULL;

	struct pp_walk_queue *queue = &pending->queues.items[place - 1];

	while (queue->first->next && queue->first->next->head.time <= time)
		drop_first(queue);

	struct pp_pending_walk *walk = queue->first;
	const uint64_t made = walk->head.time;

	if (made == time) {
		walk->claimed_at = time;
		return walk;
	}
	if (time - made > (occasion < PP_WALK_SWITCH ? SAMPLE_DELAY_NS : WAIT_DELAY_NS) ||
	    (made < pending->lost_until && time > pending->lost_from))
		return NULL;
	if (!walk->claimed_at)
		walk->claimed_at = time;
	return time - walk->claimed_at <= (occasion == PP_WALK_HIT ? SHARED_FOR_NS : 0) ? walk
											: NULL;
}

void pp_walks_expire(struct pp_walks *pending, uint64_t time)
{
	const uint64_t oldest = time - PP_MIN(time, SAMPLE_DELAY_NS);
	size_t kept = 0;

	pp_map_free(&pending->places);
	for (size_t i = 0; i < pending->queues.count; i++) {
		struct pp_walk_queue queue = pending->queues.items[i];

		while (queue.first && (queue.first->head.time < oldest ||
				       (queue.first->next && queue.first->next->head.time < time)))
			drop_first(&queue);
		if (!queue.first)
			continue;
		pending->queues.items[kept++] = queue;
		*pp_map_at(&pending->places, (uint32_t)queue.first->head.tid,
			   queue.first->head.occasion) = kept;
	}
	pending->queues.count = kept;
	if (pending->lost_until < oldest)
		pending->lost_from = pending->lost_until = 0;
}
