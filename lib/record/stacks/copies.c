#include "record/stacks/copies.h"

#include "base/file.h"

#include <sys/resource.h>
#include <unistd.h>

enum {
	COPY_MIN = 8192,
	COPY_MAX = 63 << 10,     /* leaves a record room for its chain */
	UNTIMED_RATE = 20000,    /* assumed of an event that has a period */
	BUFFERS_A_SECOND = 32,   /* a buffer must last while the recorder waits for a CPU */
	BYTES_A_SECOND = 1 << 27 /* on each CPU */
};

/* Of each CPU's buffer, unless the user may lock any amount. */
static uint64_t lockable(void)
{
	const int64_t granted = pp_read_number("/proc/sys/kernel/perf_event_mlock_kb", 0) << 10;
	struct rlimit limit;

	if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) < 0 || limit.rlim_cur > UINT32_MAX)
		return UINT32_MAX;

	const uint64_t size =
		(uint64_t)granted + limit.rlim_cur / (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);

	return UINT64_C(1) << (63 - __builtin_clzll(size | 1));
}

uint32_t pp_copies_request(struct perf_event_attr *attr, size_t buffer_size)
{
	const uint64_t buffer = PP_MIN(buffer_size ? buffer_size : UINT32_MAX, lockable());
	const uint64_t size = PP_MIN(buffer * BUFFERS_A_SECOND, BYTES_A_SECOND) /
			      (attr->freq ? PP_MAX(attr->sample_freq, 1) : UNTIMED_RATE);

	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = pp_registers_all();
	attr->sample_stack_user =
		PP_MAX(attr->sample_stack_user,
		       (uint32_t)pp_align8(PP_MIN(PP_MAX(size, COPY_MIN), COPY_MAX)));
	return attr->sample_stack_user;
}

static void take_chain(struct pp_stack_copy *copy, struct pp_bytes *chain)
{
	const size_t count = chain->size / 8;
	size_t user = 0, frames = 0;
	uint64_t entry;

	for (size_t i = 0; i < count; i++) {
		memcpy(&entry, chain->data + 8 * i, 8);
		frames += entry < (uint64_t)PERF_CONTEXT_MAX;
		if (entry == (uint64_t)PERF_CONTEXT_USER)
			user = i + 1;
		else if (user && i > user) /* the first is where the thread is */
			PP_VEC_PUSH(&copy->chain, entry);
	}
	copy->chain_is_cut = frames >= PERF_MAX_STACK_DEPTH;
	if (user)
		chain->size = 8 * (user - 1);
}

void pp_copies_take(struct pp_walks *pending, const struct pp_attr *attr, struct pp_sample *sample)
{
	const struct pp_bytes registers = sample->user_regs.values;
	const struct pp_walk walk = { .time = sample->who.time,
				      .tid = sample->who.tid,
				      .ending = sample->user_regs.abi ? PP_WALK_STUCK
								      : PP_WALK_WHOLE };
	struct pp_stack_copy *copy = sample->user_regs.abi ? pp_alloc(1, sizeof(*copy)) : NULL;

	if (copy) {
		copy->dump = (struct pp_user_dump){ sample->user_regs.abi, attr->regs_user };
		memcpy(copy->dump.registers, registers.data,
		       PP_MIN(registers.size, sizeof(copy->dump.registers)));
		pp_buf_bytes(&copy->bytes, sample->user_stack);
		take_chain(copy, &sample->callchain);
	}
	pp_walks_add(pending, &walk, NULL, copy);
}
