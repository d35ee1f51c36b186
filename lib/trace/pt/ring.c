#include "trace/pt/ring.h"

#include "base/file.h"
#include "trace/pt/psb.h"

#include <sys/stat.h>

enum {
	WINDOW_SIZE = 64 << 10,
	PSB_PERIOD_MAX = 64 << 20, /* that a CPU can be set to */
};

struct file {
	int fd;
	uint64_t size;
	struct pp_buf window;
};

struct mark {
	uint64_t offset, tsc; /* of a PSB; the TSC is 0 if there is none */
};

static const struct pp_pt_params bare;

static struct pp_pt_reader read_window(struct file *file, uint64_t offset, size_t size)
{
	file->window.size = 0;
	if (pp_read_at(file->fd, &file->window, PP_MIN(size, file->size - offset), offset) < 0)
		file->window.size = 0;

	const struct pp_bytes bytes = pp_buf_view(&file->window);

	return (struct pp_pt_reader){ bytes.data, bytes.data + bytes.size };
}

/* The first whole PSB in [start, end). */
static struct mark next_psb(struct file *file, uint64_t start, uint64_t end)
{
	for (; start < end; start += WINDOW_SIZE) {
		const struct pp_pt_reader window =
			read_window(file, start, WINDOW_SIZE + PP_PT_PSB_SIZE_MAX);

		for (const uint8_t *at = window.at; (at = pp_pt_find_psb(at, window.end));
		     at += 2) {
			const uint64_t offset = start + (uint64_t)(at - window.at);
			struct pp_pt_reader reader = { at, window.end };
			struct pp_pt_psb psb;

			if (offset < end && pp_pt_read_psb(&reader, &bare, 0, &psb))
				return (struct mark){ offset, psb.clock.tsc };
		}
	}
	return (struct mark){ end };
}

/* The last PSB of those that follow `newest` in time, as they do in the file. */
static struct mark find_newest(struct file *file, struct mark newest)
{
	for (uint64_t end = file->size; newest.offset + 1 < end;) {
		const uint64_t middle = end - (end - newest.offset) / 2;
		const struct mark next = next_psb(file, middle, end);

		if (next.tsc >= newest.tsc)
			newest = next;
		else
			end = middle;
	}
	return newest;
}

static bool is_flow(enum pp_pt_packet_type type)
{
	return type == PP_PT_TNT || type == PP_PT_TIP || type == PP_PT_TIP_PGD || type == PP_PT_FUP;
}

/*
 * After the newest PSB, new bytes give way to stale ones with nothing to mark the place. But a ring
 * is dumped with tracing off, so the new ones end with a TIP.PGD that no TIP.PGE follows. Returns
 * the size up to there or, if that is not `sure`, up to the last packet that is known to be new.
 */
static size_t fresh_size(struct pp_pt_reader reader, bool *sure)
{
	const uint8_t *start = reader.at;
	struct pp_pt_packet packet;
	struct pp_pt_psb psb;

	*sure = false;
	if (!pp_pt_read_psb(&reader, &bare, 0, &psb))
		return 0;

	const uint8_t *known = reader.at, *stop = psb.has_ip ? NULL : reader.at;

	for (uint64_t tsc = psb.clock.tsc; pp_pt_read(&reader, &packet);) {
		if (packet.type == PP_PT_BAD || (stop && is_flow(packet.type)) ||
		    (!stop && packet.type == PP_PT_TIP_PGE) ||
		    (packet.type == PP_PT_TSC && packet.payload - tsc > UINT32_MAX))
			break;
		if (packet.type == PP_PT_TSC) {
			tsc = packet.payload;
			known = reader.at;
		} else if (packet.type == PP_PT_TIP_PGD || packet.type == PP_PT_TIP_PGE) {
			stop = packet.type == PP_PT_TIP_PGD ? reader.at : NULL;
		}
	}
	*sure = stop;
	return (size_t)((stop ? stop : known) - start);
}

static bool find_ring(struct file *file, struct pp_trace_ring *ring)
{
	const struct mark first = next_psb(file, 0, PP_MIN(file->size, PSB_PERIOD_MAX));

	/* Whole traces may follow each other in any order. */
	if (!first.offset || !first.tsc)
		return false;

	const struct mark newest = find_newest(file, first);
	const struct mark oldest = next_psb(file, newest.offset + PP_PT_PACKET_MAX, file->size);
	const uint64_t between = oldest.offset - newest.offset;
	bool sure;

	if (!oldest.tsc || oldest.tsc >= first.tsc || between > UINT64_C(2) * PSB_PERIOD_MAX ||
	    find_newest(file, oldest).tsc >= first.tsc)
		return false;
	ring->size = file->size;
	ring->start = oldest.offset;
	ring->end = newest.offset + fresh_size(read_window(file, newest.offset, between), &sure);
	ring->doubtful = sure ? 0 : oldest.offset - ring->end;
	return true;
}

bool pp_pt_find_ring(int fd, struct pp_trace_ring *ring)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return false;

	struct file file = { fd, (uint64_t)status.st_size };
	const bool found = find_ring(&file, ring);

	pp_buf_free(&file.window);
	return found;
}
