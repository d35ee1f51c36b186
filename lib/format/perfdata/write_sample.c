#include "format/perfdata/write_sample.h"

enum {
	CALLERS_MAX = 4096,
};

void pp_perf_sampler_free(struct pp_perf_sampler *sampler)
{
	pp_buf_free(&sampler->sample.fields);
	pp_buf_free(&sampler->raw);
	PP_VEC_FREE(&sampler->locations);
}

static bool has(const struct pp_perf_sampler *sampler, enum pp_col col)
{
	return pp_has(sampler->batch->col[col], sampler->row);
}

static uint64_t get(const struct pp_perf_sampler *sampler, enum pp_col col)
{
	return pp_get(sampler->batch->col[col], sampler->row);
}

static void add_word(struct pp_perf_sampler *sampler, uint64_t bit, uint64_t value)
{
	pp_buf_le64(pp_perf_sample_field(&sampler->sample, bit), value);
}

static void copy_word(struct pp_perf_sampler *sampler, uint64_t bit, enum pp_col col)
{
	if (has(sampler, col))
		add_word(sampler, bit, get(sampler, col));
}

static uint64_t use_location(struct pp_perf_sampler *sampler, uint64_t location)
{
	PP_VEC_PUSH(&sampler->locations, location);
	return pp_location_at(sampler->defs, location).address;
}

static uint16_t cpumode_of(const struct pp_defs *defs, pp_id id)
{
	const struct pp_location location = pp_location(defs, id);

	if (location.cpumode == PP_CPUMODE_UNKNOWN && location.mapping)
		return pp_location_module(defs, location).kind == PP_MODULE_KERNEL
			       ? PP_CPUMODE_KERNEL
			       : PP_CPUMODE_USER;
	return location.cpumode & PERF_RECORD_MISC_CPUMODE_MASK;
}

/* A marker precedes each stretch of a chain that lies in one mode. */
static void add_chain_entry(struct pp_perf_sampler *sampler, pp_id location, uint64_t *marker)
{
	static const uint64_t markers[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PP_CPUMODE_KERNEL] = PERF_CONTEXT_KERNEL,
		[PP_CPUMODE_USER] = PERF_CONTEXT_USER,
		[PP_CPUMODE_HYPERVISOR] = PERF_CONTEXT_HV,
		[PP_CPUMODE_GUEST_KERNEL] = PERF_CONTEXT_GUEST_KERNEL,
		[PP_CPUMODE_GUEST_USER] = PERF_CONTEXT_GUEST_USER,
	};
	const uint64_t wanted = markers[cpumode_of(sampler->defs, location)];

	if (wanted && wanted != *marker)
		pp_buf_le64(&sampler->sample.fields, *marker = wanted);
	pp_buf_le64(&sampler->sample.fields, use_location(sampler, location));
}

static void add_callchain(struct pp_perf_sampler *sampler)
{
	const struct pp_defs *defs = sampler->defs;
	const pp_id ip = (pp_id)get(sampler, PP_COL_IP);
	struct pp_perf_sample *sample = &sampler->sample;
	pp_id stack = (pp_id)get(sampler, PP_COL_STACK);
	uint64_t marker = 0;

	add_word(sampler, PERF_SAMPLE_CALLCHAIN, 0);
	/* From a stack dump perf unwinds the user's frames itself, this one included. */
	if (ip &&
	    (stack || !has(sampler, PP_COL_USER_STACK) || cpumode_of(defs, ip) != PP_CPUMODE_USER))
		add_chain_entry(sampler, ip, &marker);
	for (size_t depth = 0; stack && depth < CALLERS_MAX;
	     stack = pp_stack(defs, stack).caller, depth++)
		if (pp_location(defs, pp_stack(defs, stack).location).role != PP_ROLE_TRUNCATED)
			add_chain_entry(sampler, pp_stack(defs, stack).location, &marker);
	sampler->cut_stacks += stack != 0;
	pp_store_le64(sample->fields.data + sample->last,
		      (sample->fields.size - sample->last) / 8 - 1);
}

static void add_raw(struct pp_perf_sampler *sampler, struct pp_bytes raw)
{
	struct pp_buf *out = pp_perf_sample_field(&sampler->sample, PERF_SAMPLE_RAW);
	const size_t size = pp_align8(raw.size + 4) - 4;

	pp_perf_add_u32(out, (uint32_t)size);
	pp_buf_bytes(out, raw);
	pp_buf_fill(out, 0, size - raw.size);
}

static void add_branches(struct pp_perf_sampler *sampler, uint8_t *declared)
{
	const struct pp_list from =
		pp_get_list(sampler->batch->col[PP_COL_BRANCH_FROM], sampler->row);
	const struct pp_list to = pp_get_list(sampler->batch->col[PP_COL_BRANCH_TO], sampler->row);
	const struct pp_list info =
		pp_get_list(sampler->batch->col[PP_COL_BRANCH_INFO], sampler->row);
	const size_t count = PP_MIN(from.count, to.count);

	if (!pp_load_le64(declared))
		pp_store_le64(declared, PERF_SAMPLE_BRANCH_ANY);
	add_word(sampler, PERF_SAMPLE_BRANCH_STACK, count);
	for (size_t i = 0; i < count; i++) {
		pp_buf_le64(&sampler->sample.fields, use_location(sampler, from.values[i]));
		pp_buf_le64(&sampler->sample.fields, use_location(sampler, to.values[i]));
		pp_buf_le64(&sampler->sample.fields, i < info.count ? info.values[i] : 0);
	}
}

/* `abi` is the first of three columns: abi, mask and regs. An event has only one mask. */
static void add_registers(struct pp_perf_sampler *sampler, uint64_t bit, enum pp_col abi,
			  uint8_t *declared)
{
	const struct pp_list values = pp_get_list(sampler->batch->col[abi + 2], sampler->row);
	const uint64_t mask = get(sampler, abi + 1);

	if (!pp_load_le64(declared))
		pp_store_le64(declared, mask);
	if (!get(sampler, abi) || mask != pp_load_le64(declared) ||
	    values.count != (size_t)__builtin_popcountll(mask))
		return;
	add_word(sampler, bit, get(sampler, abi));
	for (size_t i = 0; i < values.count; i++)
		pp_buf_le64(&sampler->sample.fields, values.values[i]);
}

/* Returns the size before padding. */
static size_t add_sized(struct pp_perf_sampler *sampler, uint64_t bit, enum pp_col col)
{
	const struct pp_bytes bytes = pp_get_bytes(sampler->batch->col[col], sampler->row);

	if (bytes.size) {
		add_word(sampler, bit, pp_align8(bytes.size));
		pp_buf_bytes(&sampler->sample.fields, bytes);
		pp_buf_fill(&sampler->sample.fields, 0, pp_align8(bytes.size) - bytes.size);
	}
	return bytes.size;
}

static void add_weight(struct pp_perf_sampler *sampler)
{
	if (has(sampler, PP_COL_INS_LAT) || has(sampler, PP_COL_P_STAGE_CYC))
		add_word(sampler, PERF_SAMPLE_WEIGHT_STRUCT,
			 PP_MIN(get(sampler, PP_COL_WEIGHT), UINT32_MAX) |
				 PP_MIN(get(sampler, PP_COL_INS_LAT), UINT16_MAX) << 32 |
				 PP_MIN(get(sampler, PP_COL_P_STAGE_CYC), UINT16_MAX) << 48);
	else
		copy_word(sampler, PERF_SAMPLE_WEIGHT, PP_COL_WEIGHT);
}

uint16_t pp_perf_sampler_build(struct pp_perf_sampler *sampler, struct pp_perf_who who,
			       uint8_t *attr, const struct tep_event *format)
{
	const pp_id ip = (pp_id)get(sampler, PP_COL_IP), addr = (pp_id)get(sampler, PP_COL_ADDR);

	sampler->locations.count = 0;
	add_word(sampler, PERF_SAMPLE_IP, use_location(sampler, ip));
	add_word(sampler, PERF_SAMPLE_TID, pp_perf_pair((uint32_t)who.pid, (uint32_t)who.tid));
	copy_word(sampler, PERF_SAMPLE_TIME, PP_COL_TIME);
	if (has(sampler, PP_COL_ADDR))
		add_word(sampler, PERF_SAMPLE_ADDR,
			 use_location(sampler, get(sampler, PP_COL_ADDR)));
	copy_word(sampler, PERF_SAMPLE_CPU, PP_COL_CPU);
	add_word(sampler, PERF_SAMPLE_PERIOD, pp_row_period(sampler->batch, sampler->row));
	if (has(sampler, PP_COL_STACK))
		add_callchain(sampler);
	if (format) {
		pp_raw_rebuild(&sampler->raw, format, sampler->defs, sampler->batch, sampler->row);
		add_raw(sampler, pp_buf_view(&sampler->raw));
	} else if (has(sampler, PP_COL_RAW)) {
		add_raw(sampler, pp_get_bytes(sampler->batch->col[PP_COL_RAW], sampler->row));
	}
	if (has(sampler, PP_COL_BRANCH_FROM))
		add_branches(sampler, attr + offsetof(struct perf_event_attr, branch_sample_type));
	add_registers(sampler, PERF_SAMPLE_REGS_USER, PP_COL_USER_ABI,
		      attr + offsetof(struct perf_event_attr, sample_regs_user));

	const size_t dumped = add_sized(sampler, PERF_SAMPLE_STACK_USER, PP_COL_USER_STACK);

	if (dumped)
		pp_buf_le64(&sampler->sample.fields, dumped);
	add_weight(sampler);
	copy_word(sampler, PERF_SAMPLE_DATA_SRC, PP_COL_DATA_SRC);
	copy_word(sampler, PERF_SAMPLE_TRANSACTION, PP_COL_TRANSACTION);
	add_registers(sampler, PERF_SAMPLE_REGS_INTR, PP_COL_INTR_ABI,
		      attr + offsetof(struct perf_event_attr, sample_regs_intr));
	copy_word(sampler, PERF_SAMPLE_PHYS_ADDR, PP_COL_PHYS_ADDR);
	if (get(sampler, PP_COL_CGROUP))
		add_word(sampler, PERF_SAMPLE_CGROUP,
			 pp_hash_bytes(pp_blob(sampler->defs, (pp_id)get(sampler, PP_COL_CGROUP))));
	copy_word(sampler, PERF_SAMPLE_DATA_PAGE_SIZE, PP_COL_DATA_PAGE_SIZE);
	copy_word(sampler, PERF_SAMPLE_CODE_PAGE_SIZE, PP_COL_CODE_PAGE_SIZE);
	add_sized(sampler, PERF_SAMPLE_AUX, PP_COL_AUX);
	return cpumode_of(sampler->defs,
			  pp_location(sampler->defs, ip).address || !addr ? ip : addr);
}
