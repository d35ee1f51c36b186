#include "stream/attr.h"

#include "base/cursor.h"

#include <inttypes.h>

enum {
	FLAGS_OFFSET = 40
};

/* A big-endian compiler fills a word with bit-fields from its top. */
static uint64_t flags_from_big_endian(uint64_t word)
{
	const uint64_t precise = word >> (62 - PP_ATTR_PRECISE_SHIFT) & 3;
	uint64_t flags = 0;

	for (unsigned int bit = 0; bit < 64; bit++)
		flags |= (word >> (63 - bit) & 1) << bit;
	return (flags & ~(UINT64_C(3) << PP_ATTR_PRECISE_SHIFT)) | precise << PP_ATTR_PRECISE_SHIFT;
}

void pp_attr_normalise(struct pp_buf *out, struct pp_bytes attr, bool big_endian)
{
	static const uint8_t widths[] = { 4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8,
					  8, 8, 4, 4, 8, 4, 2, 2, 4, 4 };

	for (size_t at = 0, i = 0, width; at < attr.size; at += width, i++) {
		width = PP_MIN(i < PP_COUNT(widths) ? widths[i] : 8u, attr.size - at);

		uint64_t value = pp_load(attr.data + at, width, big_endian);

		if (big_endian && at == FLAGS_OFFSET)
			value = flags_from_big_endian(value);
		pp_buf_le64(out, value);
		out->size -= 8 - width;
	}
}

struct pp_attr pp_attr_parse(struct pp_bytes bytes)
{
	struct pp_cursor in = pp_cursor_over(bytes, false);
	struct pp_attr attr;

	attr.type = pp_cursor_u32(&in);
	pp_cursor_bytes(&in, 4); /* size */
	attr.config = pp_cursor_u64(&in);
	attr.period = pp_cursor_u64(&in);
	attr.sample_type = pp_cursor_u64(&in);
	attr.read_format = pp_cursor_u64(&in);
	attr.flags = pp_cursor_u64(&in);
	pp_cursor_bytes(&in, 24); /* wakeup_events, bp_type, config1, config2 */
	attr.branch_sample_type = pp_cursor_u64(&in);
	attr.regs_user = pp_cursor_u64(&in);
	attr.stack_user = pp_cursor_u32(&in);
	attr.clockid = (int32_t)pp_cursor_u32(&in);
	attr.regs_intr = pp_cursor_u64(&in);
	pp_cursor_u32(&in); /* aux_watermark */
	attr.max_stack = pp_cursor_u16(&in);
	return attr;
}

static const char *generic_name(const struct pp_attr *attr)
{
	static const char *const hardware[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	static const char *const software[] = {
		"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
	};
	const uint32_t index = (uint32_t)attr->config; /* the upper half selects a hybrid PMU */

	if (attr->type == PERF_TYPE_HARDWARE && index < PP_COUNT(hardware))
		return hardware[index];
	if (attr->type == PERF_TYPE_SOFTWARE && index < PP_COUNT(software))
		return software[index];
	return NULL;
}

static bool add_cache_name(struct pp_buf *out, uint64_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",      "branch",    "node" };
	static const char *const accesses[] = { "loads", "stores", "prefetches" };
	static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
	const uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8);

	if (cache >= PP_COUNT(caches) || operation >= PP_COUNT(accesses))
		return false;
	pp_buf_printf(out, "%s-%s", caches[cache],
		      (config >> 16 & 0xff ? misses : accesses)[operation]);
	return true;
}

/* Guests are left out once a level or a precision is given; H and G mark the exceptions. */
static void add_modifiers(struct pp_buf *out, uint64_t flags)
{
	const bool levels =
		flags & (PP_ATTR_EXCLUDE_KERNEL | PP_ATTR_EXCLUDE_USER | PP_ATTR_EXCLUDE_HV);
	const size_t precise = flags >> PP_ATTR_PRECISE_SHIFT & 3;
	const bool no_host = flags & PP_ATTR_EXCLUDE_HOST, no_guest = flags & PP_ATTR_EXCLUDE_GUEST;
	const bool sides = no_host || no_guest == (levels || precise);

	pp_buf_fill(out, ':', levels || precise || sides);
	pp_buf_fill(out, 'k', levels && !(flags & PP_ATTR_EXCLUDE_KERNEL));
	pp_buf_fill(out, 'u', levels && !(flags & PP_ATTR_EXCLUDE_USER));
	pp_buf_fill(out, 'h', levels && !(flags & PP_ATTR_EXCLUDE_HV));
	pp_buf_fill(out, 'p', precise);
	pp_buf_fill(out, 'H', sides && !no_host);
	pp_buf_fill(out, 'G', sides && !no_guest);
}

void pp_attr_name(struct pp_buf *out, const struct pp_attr *attr)
{
	if (generic_name(attr))
		pp_buf_text(out, generic_name(attr));
	else if (attr->type == PERF_TYPE_RAW)
		pp_buf_printf(out, "raw 0x%" PRIx64, attr->config);
	else if (attr->type != PERF_TYPE_HW_CACHE || !add_cache_name(out, attr->config))
		pp_buf_printf(out, "type=%u/config=0x%" PRIx64 "/", attr->type, attr->config);
	if (attr->type != PERF_TYPE_TRACEPOINT)
		add_modifiers(out, attr->flags);
}

bool pp_attr_is_clock(const struct pp_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
