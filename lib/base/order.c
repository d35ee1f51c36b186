#include "base/order.h"

#include "base/file.h"
#include "base/heap.h"

#include <unistd.h>

enum {
	BLOCK_SIZE = 256 << 10,
	WINDOW_SIZE = 128 << 10,
	PREFETCH_DISTANCE = 1 << 10,
};

/* How an entry is stored, in memory and on disk. Its bytes follow, padded to 8. */
struct header {
	uint64_t time;
	uint32_t tag, size;
};

struct block {
	struct pp_buf bytes;
	size_t users;
};

/* Entries in time order: a stretch of a block, or a stretch of the file seen through a block. */
struct run {
	uint64_t time, serial; /* at its creation */
	struct block *block;
	size_t at, end;
	uint64_t file_at, file_end;
	bool spilled;
};

struct pp_order {
	struct pp_heap heap;
	struct run open; /* being appended to, and not yet in the heap; empty if it has no block */
	uint64_t open_last_time, serial;
	struct block *current;        /* being filled; the queue is one of its users */
	PP_VEC(struct block *) spare; /* kept, as freeing would return their pages to the kernel */
	size_t memory, memory_limit;
	int fd;
	uint64_t file_size;
	size_t spilled_runs;
};

struct pp_order *pp_order_create(size_t memory_limit)
{
	struct pp_order *order = pp_alloc(1, sizeof(*order));

	order->memory_limit = memory_limit;
	order->fd = -1;
	return order;
}

static struct block *take_block(struct pp_order *order)
{
	struct block *block = order->spare.count ? order->spare.items[--order->spare.count]
						 : pp_alloc(1, sizeof(*block));

	block->bytes.size = 0;
	block->users = 1;
	return block;
}

static void release_block(struct pp_order *order, struct block *block)
{
	if (block && !--block->users)
		PP_VEC_PUSH(&order->spare, block);
}

static void add_run(struct pp_heap *heap, struct run run)
{
	pp_heap_push(heap,
		     (struct pp_heap_entry){ run.time, run.serial,
					     memcpy(pp_alloc(1, sizeof(run)), &run, sizeof(run)) });
}

static void drop_run(struct pp_order *order, struct pp_heap *heap)
{
	struct run *run = pp_heap_pop(heap);

	release_block(order, run->block);
	free(run);
}

static void close_open_run(struct pp_order *order)
{
	if (order->open.block)
		add_run(&order->heap, order->open);
	order->open.block = NULL;
}

void pp_order_destroy(struct pp_order *order)
{
	if (!order)
		return;
	close_open_run(order);
	while (order->heap.entries.count)
		drop_run(order, &order->heap);
	release_block(order, order->current);
	for (size_t i = 0; i < order->spare.count; i++) {
		pp_buf_free(&order->spare.items[i]->bytes);
		free(order->spare.items[i]);
	}
	PP_VEC_FREE(&order->spare);
	PP_VEC_FREE(&order->heap.entries);
	if (order->fd >= 0)
		close(order->fd);
	free(order);
}

static const struct header *first_of(const struct run *run)
{
	return (const void *)(run->block->bytes.data + run->at);
}

static size_t entry_size(size_t size)
{
	return sizeof(struct header) + pp_align8(size);
}

/* Makes a spilled run's window hold its whole first entry. */
static int refill(struct pp_order *order, struct run *run, struct pp_error *error)
{
	while (run->file_at < run->file_end &&
	       (run->end - run->at < sizeof(struct header) ||
		run->end - run->at < entry_size(first_of(run)->size))) {
		const size_t size = PP_MIN(run->file_end - run->file_at, WINDOW_SIZE);

		pp_buf_drop(&run->block->bytes, run->at);
		if (pp_read_at(order->fd, &run->block->bytes, size, run->file_at) < 0)
			return pp_fail_errno(error, "cannot read a temporary file");
		run->file_at += size;
		run->at = 0;
		run->end = run->block->bytes.size;
	}
	return 0;
}

static int pop_from(struct pp_order *order, struct pp_heap *heap, struct pp_error *error)
{
	struct run *run = heap->entries.items[0].item;
	const size_t size = entry_size(first_of(run)->size);

	run->at += size;
	if (!run->spilled)
		order->memory -= size;
	else if (refill(order, run, error) < 0)
		return -1;
	if (run->at < run->end) {
		__builtin_prefetch(run->block->bytes.data +
				   PP_MIN(run->at + PREFETCH_DISTANCE, run->end));
		pp_heap_postpone_first(heap, first_of(run)->time);
	} else {
		if (run->spilled && !--order->spilled_runs)
			order->file_size = 0;
		drop_run(order, heap);
	}
	return 0;
}

/* Merges `from` onto the end of the file. */
static int write_merged(struct pp_order *order, struct pp_heap *from, struct pp_buf *buffer,
			struct pp_error *error)
{
	while (from->entries.count) {
		const struct header *first = first_of(from->entries.items[0].item);

		pp_buf_add(buffer, first, entry_size(first->size));
		if (pop_from(order, from, error) < 0)
			return -1;
		if (buffer->size < WINDOW_SIZE && from->entries.count)
			continue;
		if (pp_write_at(order->fd, pp_buf_view(buffer), order->file_size) < 0)
			return pp_fail_temporary(error);
		order->file_size += buffer->size;
		buffer->size = 0;
	}
	return 0;
}

static int spill(struct pp_order *order, struct pp_error *error)
{
	if (order->fd < 0 && (order->fd = pp_open_temporary(error)) < 0)
		return -1;
	close_open_run(order);

	struct pp_heap all = order->heap, in_memory = { 0 };
	struct run run = { .serial = order->serial++,
			   .block = take_block(order),
			   .file_at = order->file_size,
			   .spilled = true };

	order->heap = (struct pp_heap){ 0 };
	for (size_t i = 0; i < all.entries.count; i++)
		pp_heap_push(((struct run *)all.entries.items[i].item)->spilled ? &order->heap
										: &in_memory,
			     all.entries.items[i]);

	int result = write_merged(order, &in_memory, &run.block->bytes, error);

	run.file_end = order->file_size;
	if (result == 0)
		result = refill(order, &run, error);
	if (result == 0) {
		run.time = first_of(&run)->time;
		add_run(&order->heap, run);
		order->spilled_runs++;
	} else {
		release_block(order, run.block);
	}
	for (size_t i = 0; i < in_memory.entries.count; i++)
		pp_heap_push(&order->heap, in_memory.entries.items[i]);
	PP_VEC_FREE(&all.entries);
	PP_VEC_FREE(&in_memory.entries);
	return result;
}

int pp_order_push(struct pp_order *order, const struct pp_order_entry *entry,
		  struct pp_error *error)
{
	const struct header head = { entry->time, entry->tag, (uint32_t)entry->bytes.size };
	const size_t size = entry_size(head.size);

	if (!order->current || order->current->bytes.size + size > BLOCK_SIZE) {
		close_open_run(order);
		release_block(order, order->current);
		order->current = take_block(order);
		pp_buf_room(&order->current->bytes, BLOCK_SIZE);
	}

	struct pp_buf *bytes = &order->current->bytes;

	if (!order->open.block || entry->time < order->open_last_time) {
		close_open_run(order);
		order->open = (struct run){ entry->time, order->serial++, order->current,
					    .at = bytes->size };
		order->current->users++;
	}

	uint8_t *room = pp_buf_room(bytes, size);

	pp_store_le64(room + size - 8, 0);
	memcpy(room, &head, sizeof(head));
	memcpy(room + sizeof(head), entry->bytes.data, entry->bytes.size);
	order->open.end = bytes->size += size;
	order->open_last_time = entry->time;
	order->memory += size;
	return order->memory > order->memory_limit ? spill(order, error) : 0;
}

bool pp_order_peek(struct pp_order *order, uint64_t limit, struct pp_order_entry *entry)
{
	close_open_run(order);
	if (!order->heap.entries.count || order->heap.entries.items[0].time > limit)
		return false;

	const struct header *first = first_of(order->heap.entries.items[0].item);

	*entry = (struct pp_order_entry){ first->time,
					  first->tag,
					  { (const uint8_t *)(first + 1), first->size } };
	return true;
}

int pp_order_pop(struct pp_order *order, struct pp_error *error)
{
	return pop_from(order, &order->heap, error);
}
