#include "replay/held.h"

#include "base/file.h"
#include "stream/trace.h"

#include <fcntl.h>
#include <unistd.h>

void pp_held_init(struct pp_held *held)
{
	*held = (struct pp_held){ .spool = -1 };
}

void pp_held_deinit(struct pp_held *held)
{
	if (held->spool >= 0)
		close(held->spool);
	PP_VEC_FREE(&held->chunks);
}

void pp_held_add(struct pp_held *held, const struct pp_held_chunk *chunk)
{
	if (held->first > held->chunks.count / 2) {
		held->chunks.count -= held->first;
		memmove(held->chunks.items, held->chunks.items + held->first,
			held->chunks.count * sizeof(*chunk));
		held->first = 0;
	}
	if (chunk->size)
		PP_VEC_PUSH(&held->chunks, *chunk);
}

int pp_held_add_copy(struct pp_held *held, const struct pp_aux *aux, uint64_t due,
		     struct pp_bytes bytes, struct pp_error *error)
{
	if (held->spool < 0 && (held->spool = pp_open_temporary(error)) < 0)
		return -1;
	if (held->first == held->chunks.count)
		held->spool_size = 0;
	if (pp_write_at(held->spool, bytes, held->spool_size) < 0)
		return pp_fail_temporary(error);
	pp_held_add(held, &(struct pp_held_chunk){ *aux, due, held->spool, held->spool_size,
						   bytes.size });
	held->spool_size += bytes.size;
	return 0;
}

size_t pp_held_peek(const struct pp_held *held, struct pp_aux *aux)
{
	*aux = held->chunks.items[held->first].aux;
	return PP_MIN(held->chunks.items[held->first].size, PP_TRACE_PIECE_SIZE);
}

int pp_held_take(struct pp_held *held, uint8_t *room, struct pp_error *error)
{
	struct pp_held_chunk *chunk = &held->chunks.items[held->first];
	const size_t size = PP_MIN(chunk->size, PP_TRACE_PIECE_SIZE);

	if (pp_read_into(chunk->fd, room, size, chunk->position) < 0) {
		held->first++;
		return pp_fail_errno(error, "cannot read trace bytes");
	}
	if (chunk->fd == held->spool) /* only to bound the disk space */
		(void)fallocate(held->spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				(off_t)chunk->position, (off_t)size);
	chunk->position += size;
	chunk->aux.offset += size;
	chunk->aux.continued = true;
	chunk->size -= size;
	held->first += !chunk->size;
	return 0;
}
