#include "contents.h"

#include "base/parse.h"
#include "format/reader.h"
#include "stream/event.h"
#include "stream/trace.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	PIPE_SIZE = 1 << 20,
	RETRY_MS = 10,
	STALLED_TRIES = 100,
};

/* perf adds such an event to a trace, for the sideband alone. */
static bool only_tracks(const struct pp_defs *defs, pp_id event)
{
	const char *name = pp_event_name(defs, event);

	return pp_starts_with(name, "dummy") || pp_starts_with(name, "sched:sched_switch");
}

static void add_definitions(struct contents *contents, const struct pp_defs *defs, bool decoded)
{
	for (pp_id id = 1; id < pp_defs_end(defs, PP_EVENT); id++) {
		const pp_id type = decoded ? 0 : pp_event(defs, id).trace;

		contents->trace |= type != 0;
		contents->flow |= !strcmp(pp_string(defs, type), PP_TRACE_INTEL_PT);
		contents->samples |= !type && !only_tracks(defs, id);
	}
	contents->unnamed |= pp_defs_end(defs, PP_FRAME) == 1;
	for (pp_id id = 1; id < pp_defs_end(defs, PP_LOCATION); id++)
		contents->unnamed |= !pp_location(defs, id).frame &&
				     pp_location(defs, id).role <= PP_ROLE_RETURN;
}

/* pt-decode passes on the definition of a trace's event, and adds events that no recording has. */
static bool is_decoded(const struct pp_batch *records, const struct pp_defs *defs)
{
	return !pp_event(defs, pp_get_id(records->col[PP_COL_EVENT], 0)).order;
}

/* Reads to the first records or trace bytes, and closes the reader. False if there were none. */
static bool add_stream(struct contents *contents, struct pp_reader *reader, struct pp_defs *defs)
{
	bool found = false, recorded = false;
	struct pp_item item;

	while (!found && pp_reader_next(reader, &item)) {
		const bool records = pp_item_has_rows(&item, PP_TABLE_RECORDS);

		if (item.type == PP_ITEM_HEADER) {
			contents->unpaired |=
				!strcmp(pp_meta_get(item.meta, PP_META_NEEDS), "rec-spans");
			contents->spans |= *pp_meta_get(item.meta, PP_META_SPANS) != 0;
			recorded = *pp_meta_get(item.meta, PP_META_ORDER);
		}
		found = records || pp_item_has_rows(&item, PP_TABLE_TRACE);
		if (found)
			add_definitions(contents, defs, records && is_decoded(item.batch, defs));
		contents->unnamed |= records && item.batch->col[PP_COL_USER_STACK];
		contents->spans |= records && item.batch->col[PP_COL_DURATION];
	}
	/* In NDJSON from elsewhere, one row's names say nothing about the next row's. */
	contents->unnamed |= found && !recorded;
	pp_reader_close(reader);
	pp_defs_deinit(defs);
	return found;
}

static const struct pp_read_options glance = { .unwanted = PP_COL_BIT(PP_COL_STACK),
					       .no_callers = true,
					       .bare_pt = true };

static bool add_descriptor(struct contents *contents, int fd)
{
	struct pp_defs defs;

	pp_defs_init(&defs);
	return add_stream(contents, pp_reader_open_fd(fd, &defs, &glance), &defs);
}

/* tee(2) copies what waits in a pipe, and leaves it there. Sets how much that was. */
static bool add_waiting(struct contents *contents, int fd, ssize_t *size)
{
	int copy[2];

	if (pipe2(copy, O_CLOEXEC) < 0)
		return false;
	fcntl(copy[1], F_SETPIPE_SZ, PIPE_SIZE);
	*size = tee(fd, copy[1], PIPE_SIZE, 0);
	close(copy[1]);

	const bool found = *size > 0 && add_descriptor(contents, copy[0]);

	close(copy[0]);
	return found;
}

/* It gives up when the writer has gone, or has added nothing for a second: the pipe may be full. */
static bool add_pipe(struct contents *contents, int fd)
{
	ssize_t size = -1, before = 0;

	fcntl(fd, F_SETPIPE_SZ, PIPE_SIZE);
	for (int stalled = 0; stalled < STALLED_TRIES; before = size) {
		const bool ended = poll(&(struct pollfd){ .fd = fd }, 1, before ? RETRY_MS : 0) > 0;

		if (add_waiting(contents, fd, &size))
			return true;
		if (ended || size <= 0 || size >= PIPE_SIZE)
			break;
		stalled = size == before ? stalled + 1 : 0;
	}
	return false;
}

static bool add_standard_input(struct contents *contents, mode_t mode)
{
	const off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
	const bool found = S_ISFIFO(mode) ? add_pipe(contents, STDIN_FILENO)
					  : S_ISREG(mode) && add_descriptor(contents, STDIN_FILENO);

	if (position >= 0)
		lseek(STDIN_FILENO, position, SEEK_SET);
	return found;
}

void contents_add_file(struct contents *contents, const char *path)
{
	struct stat status = { 0 };
	struct pp_defs defs;
	uint64_t fd = STDIN_FILENO;
	const bool inherited =
		pp_starts_with(path, "/dev/fd/") && pp_parse_u64(path + strlen("/dev/fd/"), &fd);

	if (!strcmp(path, "-")) {
		fstat(STDIN_FILENO, &status);
		contents->unknown |= !add_standard_input(contents, status.st_mode);
	} else if (stat(path, &status) < 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) {
		/* If there is nothing to read, the last stage can say so by itself. */
		pp_defs_init(&defs);
		add_stream(contents, pp_reader_open(path, &defs, &glance), &defs);
	} else {
		contents->unknown |=
			!(inherited && S_ISFIFO(status.st_mode) && add_pipe(contents, (int)fd));
	}
	contents->unnamed |= contents->unknown || contents->trace;
}

void contents_add_events(struct contents *contents, const char *events)
{
	static const char *const traces[] = { "soft_pt", PP_TRACE_INTEL_PT, PP_TRACE_INTEL_BTS,
					      PP_TRACE_ARM_SPE, PP_TRACE_HISI_PTT };
	const char *last_slash = strrchr(events, '/');
	bool only_trace = false;

	for (size_t i = 0; i < PP_COUNT(traces); i++) {
		if (!strstr(events, traces[i]))
			continue;
		contents->trace = true;
		contents->flow |= strstr(traces[i], "_pt") && !strstr(traces[i], "_ptt");
		only_trace |= pp_starts_with(events, traces[i]) &&
			      !strchr(last_slash ? last_slash : events, ',');
	}
	contents->samples |= !only_trace;
}
