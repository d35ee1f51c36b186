#include "record/capture/ring.h"

#include <sys/mman.h>
#include <unistd.h>

int pp_ring_map(struct pp_ring *ring, int fd, size_t pages)
{
	const size_t page = (size_t)sysconf(_SC_PAGESIZE);
	void *memory = mmap(NULL, (pages + 1) * page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -1;
	*ring = (struct pp_ring){ memory, (pages + 1) * page, (const uint8_t *)memory + page,
				  pages * page };
	return 0;
}

void pp_ring_unmap(struct pp_ring *ring)
{
	if (ring->control)
		munmap(ring->control, ring->mapped_size);
	pp_buf_free(&ring->wrapped);
	ring->control = NULL;
}

void pp_ring_begin(struct pp_ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool pp_ring_next(struct pp_ring *ring, struct pp_bytes *record)
{
	const size_t at = ring->tail & (ring->size - 1);
	struct perf_event_header header;

	if (ring->head - ring->tail < sizeof(header))
		return false;
	memcpy(&header, ring->data + at,
	       sizeof(header)); /* records are aligned, so a header never wraps */
	if (header.size < sizeof(header) || header.size > ring->head - ring->tail)
		return false;
	*record = (struct pp_bytes){ ring->data + at, header.size };
	if (at + header.size > ring->size) {
		ring->wrapped.size = 0;
		pp_buf_add(&ring->wrapped, ring->data + at, ring->size - at);
		pp_buf_add(&ring->wrapped, ring->data, at + header.size - ring->size);
		*record = pp_buf_view(&ring->wrapped);
	}
	ring->tail += header.size;
	return true;
}

void pp_ring_end(struct pp_ring *ring)
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
