/* Which walk a sample gets. */
#include "../support/unit.h"

#include "record/stacks/pending.h"

#define MS UINT64_C(1000000)

static void add(struct pp_walks *pending, int32_t tid, enum pp_walk_occasion occasion,
		uint64_t time)
{
	pp_walks_add(pending, &(struct pp_walk){ .time = time, .tid = tid, .occasion = occasion },
		     NULL, NULL);
}

static uint64_t claim(struct pp_walks *pending, int32_t tid, enum pp_walk_occasion occasion,
		      uint64_t time)
{
	const struct pp_pending_walk *walk = pp_walks_claim(pending, tid, occasion, time);

	return walk ? walk->head.time : 0;
}

static void the_latest_of_its_thread_and_occasion(void)
{
	struct pp_walks pending = { 0 };

	for (uint64_t time = 10; time <= 30; time += 10) {
		add(&pending, 1, PP_WALK_HIT, time * MS);
		add(&pending, 2, PP_WALK_HIT, (time + 1) * MS);
		add(&pending, 1, PP_WALK_SAMPLE, (time + 2) * MS);
	}
	CHECK(!claim(&pending, 1, PP_WALK_HIT, 9 * MS));
	CHECK(claim(&pending, 1, PP_WALK_HIT, 25 * MS) == 20 * MS);
	pp_walks_expire(&pending, 31 * MS);
	CHECK(claim(&pending, 1, PP_WALK_HIT, 31 * MS) == 30 * MS);
	CHECK(claim(&pending, 1, PP_WALK_SAMPLE, 32 * MS) == 32 * MS);
	CHECK(!claim(&pending, 3, PP_WALK_HIT, 33 * MS));
	pp_walks_free(&pending);
}

static void never_that_of_an_earlier_sample(void)
{
	struct pp_walks pending = { 0 };

	add(&pending, 1, PP_WALK_SAMPLE, 10 * MS);
	CHECK(claim(&pending, 1, PP_WALK_SAMPLE, 11 * MS) == 10 * MS);
	CHECK(claim(&pending, 1, PP_WALK_SAMPLE, 11 * MS) == 10 * MS); /* another row of it */
	CHECK(!claim(&pending, 1, PP_WALK_SAMPLE, 12 * MS));
	add(&pending, 1, PP_WALK_HIT, 20 * MS); /* filtered out, and then its successor was lost */
	pending.lost_from = 15 * MS;
	pending.lost_until = 21 * MS;
	CHECK(!claim(&pending, 1, PP_WALK_HIT, 22 * MS));
	add(&pending, 1, PP_WALK_HIT, 23 * MS);
	CHECK(claim(&pending, 1, PP_WALK_HIT, 24 * MS) == 23 * MS);
	pp_walks_free(&pending);
}

int main(void)
{
	RUN(the_latest_of_its_thread_and_occasion);
	RUN(never_that_of_an_earlier_sample);
	return 0;
}
