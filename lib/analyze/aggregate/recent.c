#include "analyze/aggregate/recent.h"

void pp_recent_init(struct pp_recent *recent, size_t width)
{
	*recent = (struct pp_recent){ width,
				      pp_alloc(PP_RECENT_SLOTS, (width + 1) * sizeof(uint32_t)),
				      pp_alloc(PP_RECENT_ROWS, width * sizeof(uint32_t)) };
}

void pp_recent_deinit(struct pp_recent *recent)
{
	free(recent->slots);
	free(recent->tuples);
}

/* Places are dense, so those of one context get slots that are neighbours and never collide. */
static inline uint32_t *slot_of(const struct pp_recent *recent, size_t width, size_t row)
{
	uint32_t hash = 0;

	for (size_t member = 1; member < width; member++)
		hash = (hash + pp_recent_members(recent, member)[row]) * 0x9e3779b1;
	return recent->slots + ((hash >> 18) + recent->tuples[row]) % PP_RECENT_SLOTS * (width + 1);
}

static inline __attribute__((always_inline)) void find(const struct pp_recent *recent, size_t width,
						       size_t rows, uint32_t *restrict buckets)
{
	for (size_t row = 0; row < rows; row++) {
		const uint32_t *slot = slot_of(recent, width, row);
		uint32_t differences = 0;

		for (size_t member = 0; member < width; member++)
			differences |= slot[member] ^ pp_recent_members(recent, member)[row];
		buckets[row] = differences ? PP_NO_BUCKET : slot[width];
	}
}

/* The commonest widths get loops of their own. */
void pp_recent_find(const struct pp_recent *recent, size_t rows, uint32_t *buckets)
{
	if (recent->width == 1)
		find(recent, 1, rows, buckets);
	else if (recent->width == 2)
		find(recent, 2, rows, buckets);
	else
		find(recent, recent->width, rows, buckets);
}

void pp_recent_remember(struct pp_recent *recent, size_t row, uint32_t bucket)
{
	uint32_t *slot = slot_of(recent, recent->width, row);

	for (size_t member = 0; member < recent->width; member++)
		slot[member] = pp_recent_members(recent, member)[row];
	slot[recent->width] = bucket;
}
