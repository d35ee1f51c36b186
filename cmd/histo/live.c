#include "live.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/thread_pool.h"
#include "cli/message.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

enum {
	HEADING_LINES = 5,
	ROWS_OFF_TERMINAL = 20
};

struct live {
	const struct settings *settings;
	const struct pp_defs *defs;
	int fd;
	pthread_t painter;
	pthread_mutex_t lock; /* for all below */
	pthread_cond_t wake;
	bool stopping, changed, drawn;
	struct pp_notes notes;

	/* Both get every record. Each half window, the younger takes the place of the one shown. */
	struct pp_profile *shown, *younger;
	uint64_t last_change_of_place;
};

static void age(struct live *live)
{
	if (!live->younger ||
	    pp_clock_now(CLOCK_MONOTONIC) - live->last_change_of_place < live->settings->window / 2)
		return;
	pp_profile_destroy(live->shown);
	live->shown = live->younger;
	live->younger = pp_profile_create(live->defs, &live->settings->profile);
	live->last_change_of_place = pp_clock_now(CLOCK_MONOTONIC);
}

/* One line, since a whole machine brings enough notes to fill the screen. A loss comes first. */
static void summarize_notes(struct pp_buf *out, const struct pp_notes *notes)
{
	const struct pp_note *gravest = notes->list.items;

	if (!notes->list.count)
		return;
	for (size_t i = 1; i < notes->list.count; i++)
		if (notes->list.items[i].level > gravest->level)
			gravest = &notes->list.items[i];
	pp_buf_text(out, "# ");
	if (notes->list.count > 1)
		pp_buf_printf(out, "(1 of %zu) ", notes->list.count);
	pp_note_format(out, gravest);
	pp_buf_byte(out, '\n');
}

/* Off a terminal, the tables follow one another. */
static void compose(struct live *live, struct pp_buf *out)
{
	struct pp_report_options options = live->settings->report;
	struct pp_buf text = { 0 };

	options.style = settings_style(live->settings, live->fd);
	if (!live->changed && !(live->drawn && options.style.width))
		return;

	const size_t lines =
		pp_frame_height(options.style) / PP_MAX(live->shown->sections.count, 1);

	if (!options.top)
		options.top = options.style.width ? PP_MAX(lines, HEADING_LINES + 1) - HEADING_LINES
						  : ROWS_OFF_TERMINAL;
	summarize_notes(&text, &live->notes);
	pp_report_write(&text, live->shown, &options);
	if (options.style.width) {
		pp_draw_frame(out, pp_buf_view(&text), options.style);
	} else {
		pp_buf_bytes(out, pp_buf_view(&text));
		pp_buf_byte(out, '\n');
	}
	pp_buf_free(&text);
	live->changed = false;
	live->drawn = true;
}

/* Returns false when told to stop. */
static bool rest(struct live *live)
{
	const uint64_t until = pp_clock_now(CLOCK_MONOTONIC) + live->settings->delay;
	const struct timespec deadline = { (time_t)(until / PP_SECOND), (long)(until % PP_SECOND) };

	while (!live->stopping &&
	       pthread_cond_timedwait(&live->wake, &live->lock, &deadline) != ETIMEDOUT)
		continue;
	return !live->stopping;
}

static void *paint(void *argument)
{
	struct live *live = argument;
	struct pp_buf out = { 0 };

	pthread_mutex_lock(&live->lock);
	/* If the output has failed, writing the final table will report it. */
	for (bool writable = true; writable && rest(live);) {
		out.size = 0;
		compose(live, &out);
		age(live);
		pthread_mutex_unlock(&live->lock);
		writable = pp_write_all(live->fd, pp_buf_view(&out)) >= 0;
		if (!writable && errno == EPIPE)
			kill(getpid(), SIGPIPE); /* which this thread has blocked */
		pthread_mutex_lock(&live->lock);
	}
	pthread_mutex_unlock(&live->lock);
	pp_buf_free(&out);
	return NULL;
}

struct live *live_start(const struct settings *settings, const struct pp_defs *defs, int fd)
{
	struct live *live = pp_alloc(1, sizeof(*live));
	pthread_condattr_t attributes;

	*live = (struct live){
		.settings = settings,
		.defs = defs,
		.fd = fd,
		.shown = pp_profile_create(defs, &settings->profile),
		.younger = settings->window ? pp_profile_create(defs, &settings->profile) : NULL,
		.last_change_of_place = pp_clock_now(CLOCK_MONOTONIC),
	};
	pthread_mutex_init(&live->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&live->wake, &attributes);
	pthread_condattr_destroy(&attributes);

	const int failure = pp_start_thread(&live->painter, paint, live);

	if (failure)
		pp_die(PP_EXIT_FAILED, "cannot start the live view: %s", strerror(failure));
	return live;
}

/* Flushed at once: the painter may not read definitions, which the reader changes unlocked. */
static void feed(struct pp_profile *profile, const struct pp_item *item)
{
	if (!profile)
		return;
	pp_profile_put(profile, item);
	pp_profile_flush(profile);
}

void live_put(struct live *live, const struct pp_item *item)
{
	pthread_mutex_lock(&live->lock);
	if (item->type == PP_ITEM_NOTE)
		pp_notes_add(&live->notes, &item->note);
	feed(live->shown, item);
	feed(live->younger, item);
	live->changed |= item->type == PP_ITEM_ROWS || item->type == PP_ITEM_NOTE;
	pthread_mutex_unlock(&live->lock);
}

void live_stop(struct live *live)
{
	const struct pp_style style = pp_style_of(live->fd);
	struct pp_buf out = { 0 };

	pthread_mutex_lock(&live->lock);
	live->stopping = true;
	pthread_cond_signal(&live->wake);
	pthread_mutex_unlock(&live->lock);
	pthread_join(live->painter, NULL);
	if (live->drawn && style.width)
		pp_draw_frame(&out, pp_bytes_of(""), style);
	if (pp_write_all(live->fd, pp_buf_view(&out)) < 0)
		pp_say("cannot erase the live view: %s", strerror(errno));
	pp_buf_free(&out);
	pthread_cond_destroy(&live->wake);
	pthread_mutex_destroy(&live->lock);
	pp_profile_destroy(live->shown);
	if (live->younger)
		pp_profile_destroy(live->younger);
	pp_notes_free(&live->notes);
	free(live);
}
