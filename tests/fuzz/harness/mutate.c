/* Mutations that keep a container whole, and so get past its sizes and checksums. */
#include "../fuzz.h"

enum {
	GROWTH = 64 /* the most that one mutation adds to a piece */
};

static unsigned int below(size_t limit, unsigned int *seed)
{
	return (unsigned int)rand_r(seed) % limit;
}

uint64_t fuzz_edge_number(unsigned int *seed)
{
	static const uint8_t bits[] = {
		0, 1, 2, 3, 6, 7, 8, 12, 13, 16, 24, 31, 32, 48, 53, 62, 63
	};
	const uint64_t number = (UINT64_C(1) << bits[below(sizeof(bits), seed)]) - below(2, seed);

	return below(4, seed) ? number : 0 - number;
}

void fuzz_add_mutated(struct pp_buf *out, struct pp_bytes bytes)
{
	uint8_t *room = pp_buf_room(out, bytes.size + GROWTH);

	memcpy(room, bytes.data, bytes.size);
	out->size += LLVMFuzzerMutate(room, bytes.size, bytes.size + GROWTH);
}

/* Up to `most` neighbouring pieces, from a random one on. Empty if there are none. */
static struct pp_bytes pick(const struct fuzz_container *container, struct pp_bytes all,
			    size_t most, unsigned int *seed)
{
	struct pp_bytes chosen = { all.data + all.size, 0 };

	for (size_t at = container->start, seen = 0, taken = 0, size;
	     at < all.size &&
	     (size = container->measure((struct pp_bytes){ all.data + at, all.size - at }));
	     at += size) {
		if (!below(++seen, seed)) {
			chosen = (struct pp_bytes){ all.data + at, 0 };
			taken = 0;
		}
		if (taken++ < most)
			chosen.size += size;
	}
	return chosen;
}

/* Writes `all` with `insert` in the place of its part `gap`. Returns the size; 0 if it is too
 * large. */
static size_t splice(struct pp_bytes all, struct pp_bytes gap, struct pp_bytes insert, uint8_t *out,
		     size_t room)
{
	const size_t before = (size_t)(gap.data - all.data);
	struct pp_buf result = { 0 };

	pp_buf_add(&result, all.data, before);
	pp_buf_bytes(&result, insert);
	pp_buf_add(&result, gap.data + gap.size, all.size - before - gap.size);

	const size_t size = result.size <= room ? result.size : 0;

	if (size)
		memcpy(out, result.data, size);
	pp_buf_free(&result);
	return size;
}

size_t fuzz_cross(const struct fuzz_container *container, struct pp_bytes base,
		  struct pp_bytes other, uint8_t *out, size_t room, unsigned int seed)
{
	const struct pp_bytes gap = pick(container, base, below(2, &seed), &seed);

	return splice(base, gap, pick(container, other, 1 + below(3, &seed), &seed), out, room);
}

size_t fuzz_mutate(const struct fuzz_container *container, uint8_t *data, size_t size, size_t room,
		   unsigned int seed)
{
	const struct pp_bytes all = { data, size }, piece = pick(container, all, 1, &seed);
	const unsigned int choice = below(16, &seed);
	struct pp_buf changed = { 0 };
	size_t result = 0;

	if (choice == 1) {
		result = fuzz_cross(container, all, all, data, room, seed);
	} else if (choice && piece.size) {
		if (choice > 3)
			container->mutate(&changed, piece, &seed);
		result = splice(all, piece, pp_buf_view(&changed), data, room);
	}
	pp_buf_free(&changed);
	return result ? result : LLVMFuzzerMutate(data, size, room);
}
