#include "../support/unit.h"

#include "base/file.h"
#include "base/io/spool.h"
#include "record/capture/aux_ring.h"
#include "record/capture/task_filter.h"

#include <pthread.h>
#include <unistd.h>

enum {
	RING = 1 << 14,
	SPOOLED = 8 << 20
};

static uint8_t byte_at(uint64_t position)
{
	return (uint8_t)(unit_random(&position) | 1);
}

static bool ends_at(struct pp_aux_span span, uint64_t end)
{
	uint64_t position = end - span.parts[0].size - span.parts[1].size;

	for (size_t part = 0; part < 2; part++)
		for (size_t i = 0; i < span.parts[part].size; i++)
			if (span.parts[part].data[i] != byte_at(position++))
				return false;
	return true;
}

/* Whether the head counts on or wraps, a snapshot claims to follow the last only if it does. */
static void snapshots_are_true(void)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		uint8_t data[RING] = { 0 };
		struct perf_event_mmap_page page = { 0 };
		struct pp_aux_ring aux = { &page, data, RING };
		uint64_t state = seed, written = 0, next_offset = 0;

		for (int round = 0; round < 30; round++) {
			const uint64_t added =
				unit_random(&state) % (round % 3 ? RING / 2 : 3 * RING);

			for (uint64_t i = 0; i < added; i++, written++)
				data[written % RING] = byte_at(written);
			page.aux_head = seed % 2 ? written % RING : written;

			const struct pp_aux_span span = pp_aux_ring_snapshot(&aux);
			const uint64_t size = span.parts[0].size + span.parts[1].size;

			CHECK(ends_at(span, written) && size <= added);
			CHECK(size == PP_MIN(added, (uint64_t)RING));
			CHECK(!round || size == added || span.offset > next_offset);
			CHECK(added >= RING / 2 || span.offset == next_offset);
			next_offset = span.offset + size;
		}
		pp_buf_free(&aux.landmark);
	}
}

static void *read_spooled(void *fd)
{
	uint8_t piece[4096];
	uint64_t position = 0;
	bool right = true;

	for (ssize_t size; (size = read(*(int *)fd, piece, sizeof(piece))) > 0;)
		for (ssize_t i = 0; i < size; i++)
			right &= piece[i] == byte_at(position++);
	return right && position == SPOOLED ? fd : NULL;
}

/* Half is written, far beyond the limit on memory, before anything is read. */
static void spool_keeps_order(void)
{
	uint8_t piece[4096];
	pthread_t reader;
	void *verdict;
	int ends[2];

	CHECK(pipe(ends) == 0);

	struct pp_spool *spool = pp_spool_create(ends[1], 100000);

	for (uint64_t position = 0; position < SPOOLED;) {
		if (position == SPOOLED / 2)
			CHECK(pthread_create(&reader, NULL, read_spooled, &ends[0]) == 0);
		for (size_t i = 0; i < sizeof(piece); i++)
			piece[i] = byte_at(position++);
		CHECK(pp_write_all(pp_spool_fd(spool), (struct pp_bytes){ piece, sizeof(piece) }) ==
		      0);
	}
	CHECK(pp_spool_close(spool) == 0 && close(ends[1]) == 0);
	CHECK(pthread_join(reader, &verdict) == 0 && verdict);
}

static void second_copy_of_an_event_is_dropped(void)
{
	struct pp_requests requests = { 0 };
	struct pp_defs defs;
	struct pp_task_filter screen = { &requests, &defs, .duplicates = true };
	const struct pp_perf_event event = { 0 };
	struct pp_sample inherited = { .who = { 5, 6, .id = 1 } },
			 own = { .who = { 5, 6, .id = 2 } };

	pp_defs_init(&defs);
	pp_requests_add(&requests, "event", 0, 0);
	CHECK(pp_task_filter_accept(&screen, &event, &own) &&
	      !pp_task_filter_accept(&screen, &event, &inherited));
	CHECK(pp_task_filter_accept(&screen, &event, &own));
	pp_task_filter_observe(
		&screen,
		&(struct pp_change){ PP_CHANGE_FORK,
				     .thread = pp_add_thread(&defs, (struct pp_thread){ 5, 6 }) });
	CHECK(pp_task_filter_accept(&screen, &event, &inherited));
	pp_task_filter_free(&screen);
	pp_requests_free(&requests);
	pp_defs_deinit(&defs);
}

int main(void)
{
	RUN(snapshots_are_true);
	RUN(spool_keeps_order);
	RUN(second_copy_of_an_event_is_dropped);
	return 0;
}
