#include "format/replay/stack_index.h"

enum {
	FILTER_LINES = 1 << 13,
	LINE_WORDS = 8,
	FRAMES_PER_LINE = 4,
};

void pp_stack_index_init(struct pp_stack_index *stacks)
{
	pp_digests_init(&stacks->index);
	stacks->filter = pp_alloc(FILTER_LINES, LINE_WORDS * sizeof(*stacks->filter));
}

void pp_stack_index_deinit(struct pp_stack_index *stacks)
{
	pp_digests_deinit(&stacks->index);
	free(stacks->filter);
}

/* The low bits of `high` name a line of the filter, which several frames in a row share. */
static inline uint64_t *filter_word(const struct pp_stack_index *stacks, struct pp_digest digest)
{
	return &stacks->filter[digest.high % FILTER_LINES * LINE_WORDS +
			       (digest.high >> 23) % LINE_WORDS];
}

static inline uint64_t filter_bit(struct pp_digest digest)
{
	return UINT64_C(1) << (digest.high >> 26);
}

static inline bool may_be_fork(const struct pp_stack_index *stacks, struct pp_digest digest)
{
	return *filter_word(stacks, digest) & filter_bit(digest);
}

static void digest_frames(const struct pp_stack_index *stacks, struct pp_wanted_stack wanted)
{
	uint64_t low = 1, high = 1, line = 0;

	for (size_t i = 0; i < wanted.count; i++) {
		low = ((low << 32 | low >> 32) + wanted.callers[i]) * 0x9e3779b97f4a7c15;
		high = ((high << 23 | high >> 41) ^ wanted.callers[i]) * 0xff51afd7ed558ccd;
		if (i % FRAMES_PER_LINE == 0) {
			line = (high >> 32) % FILTER_LINES;
			__builtin_prefetch(&stacks->filter[line * LINE_WORDS]);
		}
		wanted.digests[i] = (struct pp_digest){
			low << 24 | low >> 40,
			(uint32_t)((high >> 32) / FILTER_LINES * FILTER_LINES + line)
		};
	}
}

/* How deep the deepest fork may be, up to `depth`. */
static size_t likely_depth(const struct pp_stack_index *stacks, const struct pp_digest *digests,
			   size_t depth)
{
	while (depth && !may_be_fork(stacks, digests[depth - 1]))
		depth--;
	return depth;
}

struct reach {
	pp_id stack;
	size_t depth;
};

static struct reach deepest_fork(const struct pp_stack_index *stacks,
				 const struct pp_digest *digests, size_t depth)
{
	for (; (depth = likely_depth(stacks, digests, depth)); depth--) {
		const pp_id stack = pp_digests_find(&stacks->index, digests[depth - 1]);

		if (stack)
			return (struct reach){ stack, depth };
	}
	return (struct reach){ 0 };
}

static bool continues(const struct pp_defs *defs, pp_id stack, pp_id location)
{
	return stack + 1 < pp_defs_end(defs, PP_STACK) &&
	       pp_stack(defs, stack + 1).caller == stack &&
	       pp_stack(defs, stack + 1).location == location;
}

/* Goes on along the frames that were defined with a fork. */
static struct reach follow(const struct pp_defs *defs, struct pp_wanted_stack wanted,
			   struct reach known)
{
	while (known.depth < wanted.count &&
	       continues(defs, known.stack, wanted.callers[known.depth]))
		known = (struct reach){ known.stack + 1, known.depth + 1 };
	return known;
}

static pp_id finish(struct pp_stack_index *stacks, struct pp_defs *defs,
		    struct pp_wanted_stack wanted, struct reach known)
{
	for (; known.depth < wanted.count; known = follow(defs, wanted, known)) {
		const struct pp_digest digest = wanted.digests[known.depth];
		/* An earlier stack of the group may have forked here meanwhile. */
		const pp_id fork =
			may_be_fork(stacks, digest) ? pp_digests_find(&stacks->index, digest) : 0;

		if (!fork) {
			*filter_word(stacks, digest) |= filter_bit(digest);
			pp_digests_add(&stacks->index, digest, pp_defs_end(defs, PP_STACK));
			return pp_append_stacks(defs, known.stack, wanted.callers + known.depth,
						wanted.count - known.depth);
		}
		known = (struct reach){ fork, known.depth + 1 };
	}
	return known.stack;
}

/* Each pass starts to fetch what the next one needs. */
void pp_stack_index_intern(struct pp_stack_index *stacks, struct pp_defs *defs,
			   struct pp_wanted_stack *wanted, size_t count)
{
	struct reach known[PP_STACK_INDEX_GROUP];

	for (size_t i = 0; i < count; i++)
		digest_frames(stacks, wanted[i]);
	for (size_t i = 0; i < count; i++)
		if ((known[i].depth = likely_depth(stacks, wanted[i].digests, wanted[i].count)))
			pp_digests_prefetch(&stacks->index, wanted[i].digests[known[i].depth - 1]);
	for (size_t i = 0; i < count; i++) {
		known[i] = deepest_fork(stacks, wanted[i].digests, known[i].depth);
		__builtin_prefetch(defs->tables[PP_STACK].items.data +
				   (known[i].stack + 1) * sizeof(struct pp_stack));
	}
	for (size_t i = 0; i < count; i++)
		if ((known[i] = follow(defs, wanted[i], known[i])).depth < wanted[i].count)
			pp_digests_prefetch(&stacks->index, wanted[i].digests[known[i].depth]);
	for (size_t i = 0; i < count; i++)
		wanted[i].stack = finish(stacks, defs, wanted[i], known[i]);
}
