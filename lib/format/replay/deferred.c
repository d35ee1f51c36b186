#include "format/replay/deferred.h"

#include "base/clock.h"

#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* A thread that exits sends no chain, and must not hold up all the others for ever. */
#define PATIENCE_NS (600 * PP_SECOND)

enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	TAIL_SIZE = 16, /* the marker and the cookie */
	HEAD_SIZE = 16, /* of a kept chain */
};

void pp_deferred_free(struct pp_deferred_chains *deferred)
{
	pp_map_free(&deferred->awaited);
	pp_map_free(&deferred->arrived);
	pp_buf_free(&deferred->chains);
	pp_buf_free(&deferred->joined);
}

static bool find_cookie(struct pp_bytes chain, bool big_endian, uint64_t *cookie)
{
	if (chain.size < TAIL_SIZE)
		return false;
	*cookie = pp_load(chain.data + chain.size - 8, 8, big_endian);
	return pp_load(chain.data + chain.size - TAIL_SIZE, 8, big_endian) == CONTEXT_USER_DEFERRED;
}

static void keep(struct pp_deferred_chains *deferred, uint64_t cookie, uint64_t tid, uint64_t time,
		 struct pp_bytes frames)
{
	*pp_map_at(&deferred->arrived, cookie, tid) = deferred->chains.size;
	pp_buf_le64(&deferred->chains, time);
	pp_buf_le64(&deferred->chains, frames.size);
	pp_buf_bytes(&deferred->chains, frames);
}

static struct pp_bytes frames_at(const uint8_t *head)
{
	return (struct pp_bytes){ head + HEAD_SIZE, pp_load_le64(head + 8) };
}

bool pp_deferred_push(struct pp_deferred_chains *deferred, const struct pp_attr *attr,
		      struct pp_record record)
{
	struct pp_sample sample;
	uint64_t cookie;

	if (record.type == RECORD_CALLCHAIN_DEFERRED) {
		const struct pp_sample_id who = pp_record_take_trailer(&record, attr);

		cookie = pp_cursor_u64(&record.body);

		const struct pp_bytes frames =
			pp_cursor_array(&record.body, pp_cursor_u64(&record.body), 8);

		if (!record.body.overrun)
			keep(deferred, cookie, (uint32_t)who.tid, who.time, frames);
		return true;
	}
	if (attr->flags & PP_ATTR_DEFER_CALLCHAIN && record.type == PERF_RECORD_SAMPLE &&
	    pp_sample_parse(&record.body, attr, &sample) &&
	    find_cookie(sample.callchain, record.body.big_endian, &cookie)) {
		uint64_t *first = pp_map_at(&deferred->awaited, cookie, (uint32_t)sample.who.tid);

		if (!*first || sample.who.time < *first)
			*first = sample.who.time + 1;
	}
	return false;
}

/* A chain is later than all its samples. */
static void drop_spent_chains(struct pp_deferred_chains *deferred, uint64_t done)
{
	struct pp_deferred_chains old = { .arrived = deferred->arrived,
					  .chains = deferred->chains };

	deferred->arrived = (struct pp_map){ 0 };
	deferred->chains = (struct pp_buf){ 0 };
	for (size_t i = 0; i < old.arrived.entries.count; i++) {
		const struct pp_map_entry entry = old.arrived.entries.items[i];
		const uint8_t *head = old.chains.data + entry.value;

		if (pp_load_le64(head) >= done)
			keep(deferred, entry.key, entry.subkey, pp_load_le64(head),
			     frames_at(head));
	}
	deferred->kept = deferred->arrived.entries.count;
	pp_deferred_free(&old);
}

struct round {
	const struct pp_map *arrived;
	uint64_t limit;
};

static bool is_still_awaited(const void *context, const struct pp_map_entry *entry)
{
	const struct round *round = context;

	return !pp_map_find(round->arrived, entry->key, entry->subkey) &&
	       round->limit - PP_MIN(round->limit, PATIENCE_NS) < entry->value;
}

uint64_t pp_deferred_limit(struct pp_deferred_chains *deferred, uint64_t done, uint64_t limit)
{
	if (deferred->awaited.entries.count)
		pp_map_keep(&deferred->awaited, is_still_awaited,
			    &(struct round){ &deferred->arrived, limit });
	if (deferred->arrived.entries.count > 2 * deferred->kept)
		drop_spent_chains(deferred, done);
	for (size_t i = 0; i < deferred->awaited.entries.count; i++)
		limit = PP_MIN(limit, PP_MAX(deferred->awaited.entries.items[i].value, 2u) - 2);
	return limit;
}

bool pp_deferred_join(struct pp_deferred_chains *deferred, struct pp_sample *sample,
		      bool big_endian)
{
	const uint64_t marker = (uint64_t)PERF_CONTEXT_USER;
	uint64_t cookie;

	if (!find_cookie(sample->callchain, big_endian, &cookie))
		return true;

	const uint64_t *place = pp_map_find(&deferred->arrived, cookie, (uint32_t)sample->who.tid);

	sample->callchain.size -= TAIL_SIZE;
	if (!place)
		return false;
	deferred->joined.size = 0;
	pp_buf_bytes(&deferred->joined, sample->callchain);
	pp_buf_le64(&deferred->joined, big_endian ? __builtin_bswap64(marker) : marker);
	pp_buf_bytes(&deferred->joined, frames_at(deferred->chains.data + *place));
	sample->callchain = pp_buf_view(&deferred->joined);
	return true;
}
