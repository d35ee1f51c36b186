/* A perf_event_attr of any size and either byte order, as far as reading records needs it. */
#pragma once

#include "base/buf.h"

#include <linux/perf_event.h>

/* Bits of the word of flags. */
#define PP_ATTR_INHERIT (UINT64_C(1) << 1)
#define PP_ATTR_EXCLUDE_USER (UINT64_C(1) << 4)
#define PP_ATTR_EXCLUDE_KERNEL (UINT64_C(1) << 5)
#define PP_ATTR_EXCLUDE_HV (UINT64_C(1) << 6)
#define PP_ATTR_FREQ (UINT64_C(1) << 10)
#define PP_ATTR_PRECISE_SHIFT 15
#define PP_ATTR_SAMPLE_ID_ALL (UINT64_C(1) << 18)
#define PP_ATTR_EXCLUDE_HOST (UINT64_C(1) << 19)
#define PP_ATTR_EXCLUDE_GUEST (UINT64_C(1) << 20)
#define PP_ATTR_USE_CLOCKID (UINT64_C(1) << 25)
#define PP_ATTR_CONTEXT_SWITCH (UINT64_C(1) << 26)
#define PP_ATTR_AUX_OUTPUT (UINT64_C(1) << 31) /* the samples go into the trace */
#define PP_ATTR_DEFER_CALLCHAIN (UINT64_C(1) << 38)

/* Newer than the oldest kernel headers that we build with. */
#define PP_FORMAT_LOST (UINT64_C(1) << 4)
#define PP_SAMPLE_BRANCH_COUNTERS (UINT64_C(1) << 19)

struct pp_attr {
	uint32_t type;
	uint64_t config;
	uint64_t period; /* or frequency */
	uint64_t sample_type, read_format, flags;
	uint64_t branch_sample_type, regs_user, regs_intr;
	uint32_t stack_user; /* the bytes of stack that are asked for */
	int32_t clockid;
	uint16_t max_stack; /* frames in a call chain; 0 for the kernel's limit */
};

/* Appends the attr to `out` as a little-endian machine would have written it. */
void pp_attr_normalise(struct pp_buf *out, struct pp_bytes attr, bool big_endian);

/* Parses a little-endian attr. Members that it is too old to have are 0. */
struct pp_attr pp_attr_parse(struct pp_bytes attr);

/* Appends the name that perf gives an event whose name was not recorded. */
void pp_attr_name(struct pp_buf *out, const struct pp_attr *attr);

/* Whether the event's period is in nanoseconds. */
bool pp_attr_is_clock(const struct pp_attr *attr);
