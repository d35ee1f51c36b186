#include "trace/pt/queue.h"

#include "base/file.h"
#include "trace/pt/psb.h"

#include <unistd.h>

enum {
	SEGMENT_SIZE = 32 << 10, /* at least; small enough for its result to stay in the cache */
	SLICE_SIZE = 4 << 10,
	MEMORY_MAX = 8 << 20,
	PADDING_MAX = 7,   /* perf pads each chunk with zeros, which offsets do not count */
	SIGNATURE_MIN = 64 /* bytes from a PSB on that include its TSC, and so are unique */
};

void pp_pt_store_free(struct pp_pt_store *store)
{
	if (store->fd >= 0)
		close(store->fd);
	PP_VEC_FREE(&store->fresh);
}

/* If the disk cannot take it, it stays in memory. */
static void keep(struct pp_pt_store *store, struct pp_pt_segment *segment)
{
	struct pp_bytes *bytes = &segment->input.bytes;
	struct pp_error error;

	if (store->in_memory > MEMORY_MAX && store->fd < 0)
		store->fd = pp_open_temporary(&error);
	if (!store->on_disk)
		store->file_size = 0;
	segment->kept = true;
	segment->place = store->file_size;
	segment->spooled = store->in_memory > MEMORY_MAX && store->fd >= 0 &&
			   pp_write_at(store->fd, *bytes, segment->place) == 0;
	*(segment->spooled ? &store->on_disk : &store->in_memory) += bytes->size;
	if (segment->spooled) {
		store->file_size += bytes->size;
		pp_buf_free(&segment->bytes);
	} else if (!segment->bytes.size) {
		pp_buf_bytes(&segment->bytes, *bytes);
	}
	bytes->data = segment->bytes.data;
}

void pp_pt_queue_keep(struct pp_pt_queue *queue)
{
	for (; queue->unkept; queue->unkept = queue->unkept->next)
		if (!queue->unkept->result)
			keep(queue->store, queue->unkept);
}

void pp_pt_segment_load(struct pp_pt_segment *segment, const struct pp_pt_store *store)
{
	struct pp_pt_input *input = &segment->input;

	if (!segment->spooled)
		return;
	if (pp_read_at(store->fd, &segment->bytes, input->bytes.size, segment->place) < 0) {
		pp_buf_fill(&segment->bytes, 0, input->bytes.size);
		input->lost = true;
	}
	input->bytes.data = pp_buf_view(&segment->bytes).data;
}

void pp_pt_queue_pop(struct pp_pt_queue *queue)
{
	struct pp_pt_segment *segment = queue->first;

	if (segment->kept)
		*(segment->spooled ? &queue->store->on_disk : &queue->store->in_memory) -=
			segment->input.bytes.size;
	if (queue->unkept == segment)
		queue->unkept = segment->next;
	queue->first = segment->next;
	pp_buf_free(&segment->bytes);
	free(segment);
}

void pp_pt_queue_free(struct pp_pt_queue *queue)
{
	while (queue->first)
		pp_pt_queue_pop(queue);
	pp_buf_free(&queue->open);
	pp_buf_free(&queue->staged);
}

static uint64_t first_tsc(const struct pp_pt_queue *queue, struct pp_bytes bytes)
{
	struct pp_pt_reader reader = { pp_pt_find_psb(bytes.data, bytes.data + bytes.size),
				       bytes.data + bytes.size };
	struct pp_pt_psb psb;

	return reader.at && pp_pt_read_psb(&reader, queue->store->params, queue->reference, &psb)
		       ? psb.clock.tsc
		       : 0;
}

/* A segment takes the first `end` bytes. Those from `size` on begin the next one too. */
struct cut {
	size_t size, end;
	uint64_t end_tsc;
	bool lost;
};

static struct pp_pt_segment *add_segment(struct pp_pt_queue *queue, const uint8_t *start,
					 struct cut cut)
{
	struct pp_pt_segment *segment = pp_alloc(1, sizeof(*segment));
	const struct pp_bytes bytes = { start, cut.end };
	const uint64_t start_tsc = first_tsc(queue, bytes);

	*segment = (struct pp_pt_segment){
		.input = { bytes, cut.size, queue->open_offset, queue->reference, queue->owner,
			   queue->cpu, cut.lost },
		.start_tsc = PP_MAX(start_tsc, queue->reached_tsc),
		.end_tsc = cut.end_tsc ? cut.end_tsc : UINT64_MAX,
		.number = queue->store->made++,
	};
	queue->reached_tsc = PP_MAX(segment->start_tsc, cut.end_tsc);
	queue->open_offset += cut.size;
	queue->searched = 0;
	*(queue->first ? &queue->last->next : &queue->first) = segment;
	queue->last = segment;
	if (!queue->unkept)
		queue->unkept = segment;
	PP_VEC_PUSH(&queue->store->fresh, segment);
	return segment;
}

static void cut_open(struct pp_pt_queue *queue, struct cut cut)
{
	struct pp_buf *bytes = &add_segment(queue, queue->open.data, cut)->bytes;

	*bytes = queue->open;
	queue->open = (struct pp_buf){ 0 };
	pp_buf_add(&queue->open, bytes->data + cut.size, bytes->size - cut.size);
}

/* Where it cuts depends on the bytes alone, not on the pieces in which they came. */
static bool find_cut(struct pp_pt_queue *queue, struct pp_bytes bytes, struct cut *cut)
{
	for (; bytes.size > SEGMENT_SIZE + PP_PT_PSB_SIZE_MAX; queue->searched += 2) {
		const uint8_t *start = bytes.data, *end = start + bytes.size;
		const uint8_t *found =
			pp_pt_find_psb(start + PP_MAX(queue->searched, SEGMENT_SIZE), end);
		struct pp_pt_reader reader = { found, end };
		struct pp_pt_psb psb;

		queue->searched = found ? (size_t)(found - start) : bytes.size - PP_PT_PACKET_MAX;
		if (!found || end - found < PP_PT_PSB_SIZE_MAX)
			break;
		if (pp_pt_read_psb(&reader, queue->store->params, queue->reference, &psb) &&
		    !psb.guest_time) {
			*cut = (struct cut){ queue->searched, (size_t)(reader.at - start),
					     psb.clock.tsc };
			return true;
		}
	}
	return false;
}

/* Only the segments that straddle two chunks are copied. */
static void append(struct pp_pt_queue *queue, struct pp_bytes bytes)
{
	struct cut cut;
	size_t at = 0;

	while (at < bytes.size && queue->open.size > at) {
		const size_t size = PP_MIN(bytes.size - at, SLICE_SIZE);

		pp_buf_add(&queue->open, bytes.data + at, size);
		at += size;
		while (find_cut(queue, pp_buf_view(&queue->open), &cut))
			cut_open(queue, cut);
	}
	if (queue->open.size > at)
		return;
	for (at -= queue->open.size;
	     find_cut(queue, (struct pp_bytes){ bytes.data + at, bytes.size - at }, &cut);
	     at += cut.size)
		add_segment(queue, bytes.data + at, cut);
	queue->open.size = 0;
	pp_buf_add(&queue->open, bytes.data + at, bytes.size - at);
}

/* The next bytes lie at `offset`, and do not continue those before. */
static void break_off(struct pp_pt_queue *queue, uint64_t offset, bool lost)
{
	if (queue->open.size)
		cut_open(queue, (struct cut){ queue->open.size, queue->open.size, .lost = lost });
	queue->open_offset = offset;
}

static size_t unpadded_size(const struct pp_buf *bytes)
{
	size_t size = bytes->size;

	while (size && bytes->size - size < PADDING_MAX && !bytes->data[size - 1])
		size--;
	return size;
}

/* The end of the open bytes, from a PSB on, less any padding. */
static struct pp_bytes signature(const struct pp_pt_queue *queue)
{
	const uint8_t *start = pp_buf_view(&queue->open).data,
		      *end = start + unpadded_size(&queue->open);
	const uint8_t *last = pp_pt_find_psb(start, end);

	for (const uint8_t *next = last; next && end - next >= SIGNATURE_MIN;
	     next = pp_pt_find_psb(next + PP_PT_PACKET_MAX, end))
		last = next;
	return (struct pp_bytes){ last, last ? (size_t)(end - last) : 0 };
}

/* If the staged chunk holds the end of what came before, only the rest of it is new. */
static void unstage(struct pp_pt_queue *queue)
{
	if (!queue->staged.size)
		return;

	const struct pp_bytes tail = signature(queue), bytes = pp_buf_view(&queue->staged);
	const uint8_t *found =
		tail.size ? memmem(bytes.data, bytes.size, tail.data, tail.size) : NULL;
	const size_t old = found ? (size_t)(found - bytes.data) + tail.size : 0;

	/* It cannot be decoded, and the next snapshot may overlap the one before it. */
	if (!found && !pp_pt_find_psb(bytes.data, bytes.data + bytes.size)) {
		pp_buf_free(&queue->staged);
		return;
	}
	if (found)
		queue->open.size = unpadded_size(&queue->open);
	else
		break_off(queue, queue->staged_offset, false);
	queue->reference = queue->staged_reference;
	append(queue, (struct pp_bytes){ bytes.data + old, bytes.size - old });
	pp_pt_queue_keep(queue);
	pp_buf_free(&queue->staged);
}

/* The first offset in [start, end) before which the kernel reported a loss; else `end`. */
static uint64_t next_loss(const struct pp_pt_queue *queue, uint64_t start, uint64_t end)
{
	const struct pp_sideband *sideband = queue->store->sideband;

	for (size_t i = 0; i < sideband->losses.count; i++) {
		const struct pp_trace_loss loss = sideband->losses.items[i];

		if ((queue->cpu != PP_NO_CPU ? loss.cpu == queue->cpu
					     : loss.tid == queue->owner.tid) &&
		    loss.offset >= start && loss.offset < end)
			end = loss.offset;
	}
	return end;
}

static void append_around_losses(struct pp_pt_queue *queue, const struct pp_trace_chunk *chunk)
{
	const uint64_t end = chunk->offset + chunk->bytes.size;

	for (uint64_t at = chunk->offset, from = at; at < end; from = at + 1) {
		const uint64_t loss = next_loss(queue, from, end);

		append(queue,
		       (struct pp_bytes){ chunk->bytes.data + (at - chunk->offset), loss - at });
		if (loss < end)
			break_off(queue, loss, true);
		at = loss;
	}
}

static void add_bytes(struct pp_pt_queue *queue, const struct pp_trace_chunk *chunk, bool snapshot)
{
	if (!chunk->continued)
		unstage(queue);

	const uint64_t expected = queue->open_offset + queue->open.size;
	const bool padded =
		expected - chunk->offset <= queue->open.size - unpadded_size(&queue->open);

	if (queue->staged.size || snapshot || (!padded && chunk->offset < expected)) {
		queue->staged_offset = chunk->offset - queue->staged.size;
		queue->staged_reference = chunk->reference;
		pp_buf_bytes(&queue->staged, chunk->bytes);
		return;
	}
	if (padded)
		queue->open.size -= expected - chunk->offset;
	else
		break_off(queue, chunk->offset, true);
	queue->reference = chunk->reference;
	append_around_losses(queue, chunk);
}

void pp_pt_queue_add(struct pp_pt_queue *queue, const struct pp_trace_chunk *chunk, bool snapshot)
{
	if (chunk->bytes.size)
		add_bytes(queue, chunk, snapshot);
	queue->idle = chunk->idle;
	if (chunk->idle)
		break_off(queue, chunk->offset + chunk->bytes.size, false);
}

void pp_pt_queue_close(struct pp_pt_queue *queue)
{
	unstage(queue);
	break_off(queue, 0, false);
}
