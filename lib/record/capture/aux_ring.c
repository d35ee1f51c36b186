#include "record/capture/aux_ring.h"

#include <sys/mman.h>

enum {
	LANDMARK_SIZE = 4096,
	LANDMARK_LEAST = 8,
};

int pp_aux_ring_map(struct pp_aux_ring *aux, struct pp_ring *ring, int fd, size_t size,
		    bool overwrite)
{
	ring->control->aux_offset = ring->mapped_size;
	ring->control->aux_size = size;

	void *memory = mmap(NULL, size, overwrite ? PROT_READ : PROT_READ | PROT_WRITE, MAP_SHARED,
			    fd, (off_t)ring->mapped_size);

	if (memory == MAP_FAILED)
		return -1;
	*aux = (struct pp_aux_ring){ ring->control, memory, size };
	return 0;
}

void pp_aux_ring_unmap(struct pp_aux_ring *aux)
{
	if (aux->data)
		munmap(aux->data, aux->size);
	pp_buf_free(&aux->landmark);
	aux->data = NULL;
}

static struct pp_aux_span span_before(const struct pp_aux_ring *aux, uint64_t end, uint64_t size)
{
	const uint64_t at = (end - size) & (aux->size - 1), first = PP_MIN(size, aux->size - at);

	return (struct pp_aux_span){ end - size,
				     { { aux->data + at, first }, { aux->data, size - first } } };
}

static struct pp_aux_span advance(struct pp_aux_ring *aux, uint64_t head)
{
	const uint64_t size = PP_MIN(head - aux->tail, aux->size);
	struct pp_aux_span span = span_before(aux, head, size);
	const uint64_t at = span.offset & (aux->size - 1), filled = aux->size - aux->padding;

	aux->tail = head;
	span.parts[0].size = PP_MIN(span.parts[0].size, filled - PP_MIN(at, filled));
	span.offset = span.offset / aux->size * filled + PP_MIN(at, filled);
	return span;
}

struct pp_aux_span pp_aux_ring_read(struct pp_aux_ring *aux)
{
	return advance(aux, __atomic_load_n(&aux->control->aux_head, __ATOMIC_ACQUIRE));
}

void pp_aux_ring_release(struct pp_aux_ring *aux)
{
	__atomic_store_n(&aux->control->aux_tail, aux->tail, __ATOMIC_RELEASE);
}

static void copy_landmark(const struct pp_aux_ring *aux, struct pp_buf *out)
{
	const struct pp_aux_span span =
		span_before(aux, aux->tail, PP_MIN((uint64_t)LANDMARK_SIZE, aux->size / 4));

	out->size = 0;
	pp_buf_bytes(out, span.parts[0]);
	pp_buf_bytes(out, span.parts[1]);
}

/* `step` is how far the head has moved, less any laps: what it has passed over proves nothing. */
static bool was_lapped(struct pp_aux_ring *aux, uint64_t step)
{
	struct pp_buf now = { 0 };

	copy_landmark(aux, &now);
	pp_buf_fill(&aux->landmark, 0,
		    now.size - aux->landmark.size); /* a new buffer holds zeros */

	const size_t size = PP_MIN(now.size, aux->size - step), start = now.size - size;
	const bool changed =
		size && memcmp(now.data + start, aux->landmark.data + start, size) != 0;

	pp_buf_free(&now);
	return changed || (size < LANDMARK_LEAST && aux->tail);
}

/*
 * When it overwrites, Intel PT gives as its head only a place in the buffer. Whether it has gone
 * all the way round shows in whether the bytes before the last head are still there.
 */
struct pp_aux_span pp_aux_ring_snapshot(struct pp_aux_ring *aux)
{
	uint64_t head = __atomic_load_n(&aux->control->aux_head, __ATOMIC_ACQUIRE);

	if (head < aux->size || head < aux->tail) {
		const uint64_t step = (head - aux->tail) & (aux->size - 1);

		head = aux->tail + step;
		if (was_lapped(aux, step))
			head += step ? aux->size : 2 * aux->size;
	}

	const struct pp_aux_span span = advance(aux, head);

	copy_landmark(aux, &aux->landmark);
	return span;
}
