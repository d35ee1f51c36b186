/*
 * A JIT writes whole functions, and QEMU translates them a block at a time. With the bytes that
 * follow a new block, the recorder can show a function in one mapping and not in one a block.
 */
#include "plugin.h"

enum {
	SLOTS = 1024,
	INT3 = 0xcc,
	FILLER_KEPT = 14, /* bytes: the last instruction may end in what looks like filler */
};

/* What was sent of some pages. To forget one costs only a longer message. */
static struct page {
	uint64_t number;
	uint8_t bytes[PP_QEMU_PAGE];
} * pages;

static uint8_t *sent_at(uint64_t address)
{
	struct page *page = &pages[address / PP_QEMU_PAGE % SLOTS];

	if (page->number != address / PP_QEMU_PAGE)
		*page = (struct page){ address / PP_QEMU_PAGE };
	return &page->bytes[address % PP_QEMU_PAGE];
}

/* Returns the size up to the last byte that is news. */
static size_t remember(uint64_t address, const uint8_t *bytes, size_t size)
{
	size_t changed = 0;

	for (size_t i = 0; i < size; i++) {
		uint8_t *sent = sent_at(address + i);

		if (*sent != bytes[i] && bytes[i] && bytes[i] != INT3)
			changed = i + 1;
		*sent = bytes[i];
	}
	return changed;
}

size_t pp_qemu_read_ahead(uint64_t address, struct pp_bytes block, uint64_t limit, uint8_t *to)
{
	const uint64_t start = address + block.size, end = PP_MIN(limit, start + PP_SOFT_AHEAD_MAX);
	uint64_t at = start;

	if (!pages)
		pages = pp_alloc(SLOTS, sizeof(*pages));
	if (!remember(address, block.data, block.size))
		return 0;
	for (size_t size; at < end; at += size) {
		size = PP_MIN(end - at, PP_QEMU_PAGE - at % PP_QEMU_PAGE);
		if (!pp_qemu_read_guest(at, to + (at - start), size))
			break;
	}

	const size_t changed = remember(start, to, at - start);

	return changed ? PP_MIN(changed + FILLER_KEPT, at - start) : 0;
}
