/* Samples to rows. */
#include "format/replay/translator.h"

#include "base/file.h"
#include "code/elf/host.h"
#include "format/replay/chain.h"

/* What is needed to find the locations of one sample's addresses. */
struct sample_context {
	struct pp_translator *translator;
	pp_id thread;
	uint64_t type; /* what the sample holds */
	struct pp_address_context addresses;
};

static uint64_t word_at(const struct sample_context *context, struct pp_bytes words, size_t index)
{
	const uint64_t value = pp_load_le64(words.data + 8 * index);

	return context->addresses.big_endian ? __builtin_bswap64(value) : value;
}

static pp_id locate(const struct sample_context *context, uint64_t address, uint32_t cpumode)
{
	return pp_locate(pp_sample_addresses(context->translator->locator),
			 context->addresses.place, address, cpumode, PP_ROLE_CODE);
}

/* A branch record does not say which side of the kernel's boundary each end is on. */
static pp_id locate_branch_end(const struct sample_context *context, uint64_t address)
{
	struct pp_history *history = context->translator->history;
	const pp_id user = locate(context, address, PP_CPUMODE_USER);

	if (pp_location(context->translator->config.defs, user).mapping ||
	    !(address >> 63 || pp_history_mapping(history, PP_KERNEL_PID, address, PP_NOW)))
		return user;
	return locate(context, address, PP_CPUMODE_KERNEL);
}

/* A big-endian compiler fills a word with bit-fields from its top. */
static uint64_t branch_info_from_big_endian(uint64_t word)
{
	static const uint8_t widths[] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };
	uint64_t info = 0;

	for (unsigned int i = 0, at = 0; i < PP_COUNT(widths); at += widths[i++])
		info |= (word << at >> (64 - widths[i])) << at;
	return info;
}

static void add_branches(const struct sample_context *context, struct pp_batch *batch,
			 struct pp_bytes entries)
{
	const size_t count = entries.size / 24;
	uint64_t *from = pp_batch_set_list(batch, PP_COL_BRANCH_FROM, count);
	uint64_t *to = pp_batch_set_list(batch, PP_COL_BRANCH_TO, count);
	uint64_t *info = pp_batch_set_list(batch, PP_COL_BRANCH_INFO, count);

	for (size_t i = 0; i < count; i++) {
		from[i] = locate_branch_end(context, word_at(context, entries, 3 * i));
		to[i] = locate_branch_end(context, word_at(context, entries, 3 * i + 1));
		info[i] = word_at(context, entries, 3 * i + 2);
		if (context->addresses.big_endian)
			info[i] = branch_info_from_big_endian(info[i]);
	}
}

/* `abi` is the first of three columns: abi, mask and regs. */
static inline void add_regs(const struct sample_context *context, struct pp_batch *batch,
			    enum pp_col abi, struct pp_sample_regs regs, uint64_t mask)
{
	if (!regs.abi)
		return;
	pp_batch_set(batch, abi, regs.abi);
	pp_batch_set(batch, abi + 1, mask);

	uint64_t *values = pp_batch_set_list(batch, abi + 2, regs.values.size / 8);

	for (size_t i = 0; i < regs.values.size / 8; i++)
		values[i] = word_at(context, regs.values, i);
}

static void add_memory_fields(const struct sample_context *context, struct pp_batch *batch,
			      const struct pp_sample *sample, uint64_t type, uint32_t cpumode)
{
	if (type & PERF_SAMPLE_ADDR)
		pp_batch_set(batch, PP_COL_ADDR,
			     pp_locate_data(pp_sample_addresses(context->translator->locator),
					    context->addresses.place, sample->addr, cpumode));
	if (type & PERF_SAMPLE_WEIGHT)
		pp_batch_set(batch, PP_COL_WEIGHT, sample->weight);
	if (type & PERF_SAMPLE_WEIGHT_STRUCT) {
		pp_batch_set(batch, PP_COL_WEIGHT, (uint32_t)sample->weight);
		pp_batch_set(batch, PP_COL_INS_LAT, (uint16_t)(sample->weight >> 32));
		pp_batch_set(batch, PP_COL_P_STAGE_CYC, sample->weight >> 48);
	}
	if (type & PERF_SAMPLE_DATA_SRC)
		pp_batch_set(batch, PP_COL_DATA_SRC, sample->data_src);
	if (type & PERF_SAMPLE_TRANSACTION)
		pp_batch_set(batch, PP_COL_TRANSACTION, sample->transaction);
	if (type & PERF_SAMPLE_PHYS_ADDR)
		pp_batch_set(batch, PP_COL_PHYS_ADDR, sample->phys_addr);
	if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
		pp_batch_set(batch, PP_COL_DATA_PAGE_SIZE, sample->data_page_size);
	if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
		pp_batch_set(batch, PP_COL_CODE_PAGE_SIZE, sample->code_page_size);
}

static bool wants(const struct pp_translator *translator, enum pp_col col)
{
	return !(translator->config.unwanted & PP_COL_BIT(col));
}

static pp_id cgroup_path(struct pp_translator *translator, uint64_t cgroup)
{
	const uint32_t path = (uint32_t)pp_map_get(&translator->cgroups, cgroup, 0);

	return pp_add_blob(translator->config.defs, pp_pool_get(&translator->cgroup_paths, path));
}

/* The row is `counted`'s, which in a group read is not the event that took the sample. */
static void add_row(const struct sample_context *context, const struct pp_perf_event *event,
		    struct pp_perf_event *counted, const struct pp_sample *sample, uint32_t cpumode)
{
	struct pp_translator *translator = context->translator;
	struct pp_defs *defs = translator->config.defs;
	struct pp_batch *batch = &translator->records;
	const uint64_t type = context->type;

	translator->totals.samples++;
	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT,
		     counted->id ? counted->id : pp_perf_event_define(counted, defs));
	pp_batch_set(batch, PP_COL_THREAD, context->thread);
	if (type & PERF_SAMPLE_CPU)
		pp_batch_set(batch, PP_COL_CPU, sample->who.cpu);
	if (type & PERF_SAMPLE_TIME)
		pp_batch_set(batch, PP_COL_TIME, sample->who.time);
	pp_batch_set(batch, PP_COL_PERIOD, sample->period);
	pp_locate_sample(translator->locator, &context->addresses,
			 type & PERF_SAMPLE_IP ? &sample->ip : NULL,
			 type & PERF_SAMPLE_CALLCHAIN && wants(translator, PP_COL_STACK)
				 ? &sample->callchain
				 : NULL,
			 cpumode);
	if (type & PERF_SAMPLE_BRANCH_STACK && wants(translator, PP_COL_BRANCH_FROM))
		add_branches(context, batch, sample->branches);
	add_memory_fields(context, batch, sample, type, cpumode);
	add_regs(context, batch, PP_COL_USER_ABI, sample->user_regs, event->attr.regs_user);
	add_regs(context, batch, PP_COL_INTR_ABI, sample->intr_regs, event->attr.regs_intr);
	if (sample->user_stack.size && wants(translator, PP_COL_USER_STACK))
		pp_batch_set_bytes(batch, PP_COL_USER_STACK, sample->user_stack);
	if (sample->aux.size && wants(translator, PP_COL_AUX))
		pp_batch_set_bytes(batch, PP_COL_AUX, sample->aux);
	if (type & PERF_SAMPLE_CGROUP)
		pp_batch_set(batch, PP_COL_CGROUP, cgroup_path(translator, sample->cgroup));
	if (event->tracepoint && wants(translator, PP_COL_UNLISTED))
		pp_tracepoint_decode(event->tracepoint, batch, defs, sample->raw,
				     sample->absent_fields, context->addresses.big_endian);
	else if (sample->raw.size > 4 &&
		 wants(translator, PP_COL_RAW)) /* 4 bytes are mere padding */
		pp_batch_set_bytes(batch, PP_COL_RAW, sample->raw);
}

/* Each counter that has advanced since it was last read gets a row, with that as its period. */
static void add_counter_rows(const struct sample_context *context,
			     const struct pp_perf_event *event, struct pp_sample *sample,
			     uint32_t cpumode)
{
	struct pp_translator *translator = context->translator;
	const size_t stride = sample->counter_size / 8;
	const uint64_t owner = event->attr.flags & PP_ATTR_INHERIT ? (uint32_t)sample->who.tid : 0;

	for (size_t at = 0; at < sample->counters.size / 8; at += stride) {
		const uint64_t value = word_at(context, sample->counters, at);
		const uint64_t id =
			word_at(context, sample->counters, at + sample->counter_id_offset / 8);
		struct pp_perf_event *counted = pp_perf_events_find(translator->config.events, id);

		if (!counted || translator->records.heap_size > PP_BATCH_LIST_VALUES) {
			translator->totals.malformed++;
			continue;
		}

		if (sample->time_enabled && !translator->config.reads_events)
			pp_sampled_times_add(&translator->times, counted, id, sample);

		uint64_t *previous = pp_map_at(&translator->counter_values, id, owner);

		sample->period = value >= *previous ? value - *previous
						    : value; /* a reused tid starts anew */
		*previous = value;
		if (sample->period)
			add_row(context, event, counted, sample, cpumode);
	}
}

/* A recording does not tell the kernel's own limit, which is seldom changed. */
bool pp_chain_is_cut(struct pp_translator *translator, const struct pp_perf_event *event,
		     struct pp_bytes chain, bool big_endian)
{
	static const struct pp_note note = {
		PP_NOTE_TRUNCATED,
		"stacks end early, under [truncated]: they are as deep as the kernel goes; raise kernel.perf_event_max_stack, and any limit given with --call-graph",
		PP_LEVEL_WARNING, 1
	};

	if (!translator->max_stack)
		translator->max_stack =
			pp_host_is(pp_meta_get(translator->config.meta, PP_META_HOSTNAME))
				? (uint32_t)pp_read_number("/proc/sys/kernel/perf_event_max_stack",
							   PERF_MAX_STACK_DEPTH)
				: PERF_MAX_STACK_DEPTH;

	const size_t limit = event->attr.max_stack ? event->attr.max_stack : translator->max_stack;

	if (chain.size / 8 < limit || !wants(translator, PP_COL_STACK) ||
	    !pp_chain_is_full(chain, big_endian, limit))
		return false;
	pp_notes_add(&translator->notes, &note);
	return true;
}

static bool is_wait_in_raw(const struct pp_perf_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
	       event->attr.sample_type & PERF_SAMPLE_RAW && event->name &&
	       !strcmp(event->name, "offcpu-time");
}

static int32_t process_of(struct pp_translator *translator, int32_t tid)
{
	return pp_thread(translator->config.defs,
			 pp_history_thread(translator->history, -1, tid, PP_NOW))
		.pid;
}

/*
 * From perf 6.16, a sample of --off-cpu is of whoever was switched out, and the wait is in its raw
 * data. Some versions have the pid first there, and some the tid.
 */
static bool take_wait(struct pp_translator *translator, struct pp_sample *sample, bool big_endian)
{
	struct pp_cursor in = pp_cursor_over(sample->raw, big_endian);
	const int32_t first = (int32_t)pp_cursor_u32(&in), second = (int32_t)pp_cursor_u32(&in);

	sample->period = pp_cursor_u64(&in);
	sample->callchain = pp_cursor_array(&in, pp_cursor_u64(&in), 8);
	sample->cgroup = pp_cursor_u64(&in);
	if (in.overrun)
		return false;

	const bool swapped = first != second && process_of(translator, second) != first &&
			     (process_of(translator, first) == second || second < first);

	sample->who.pid = swapped ? second : first;
	sample->who.tid = swapped ? first : second;
	sample->ip =
		sample->callchain.size > 8 ? pp_load(sample->callchain.data + 8, 8, big_endian) : 0;
	sample->raw.size = 0;
	return true;
}

/* Whether the chain ends early. If so, adds a note. */
static bool complete_chain(struct pp_translator *translator, const struct pp_perf_event *event,
			   struct pp_sample *sample, bool big_endian)
{
	if (!(event->attr.flags & PP_ATTR_DEFER_CALLCHAIN) || !wants(translator, PP_COL_STACK) ||
	    pp_deferred_join(&translator->deferred, sample, big_endian))
		return pp_chain_is_cut(translator, event, sample->callchain, big_endian);
	pp_notes_addf(
		&translator->notes, PP_LEVEL_WARNING, PP_NOTE_TRUNCATED, 1,
		"stacks end early, under [truncated]: the kernel deferred their user frames, which never came; record without defer");
	return true;
}

bool pp_translate_sample(struct pp_translator *translator, struct pp_perf_event *event,
			 const struct pp_record *record)
{
	const bool wait = is_wait_in_raw(event);
	const uint32_t cpumode =
		wait ? PP_CPUMODE_USER : record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const uint64_t type =
		event->attr.sample_type | (wait ? PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN : 0);
	struct pp_sample sample;

	if (event->tracepoint && wants(translator, PP_COL_UNLISTED) &&
	    !pp_tracepoint_bind(event->tracepoint, &translator->records))
		return false;
	if (!pp_sample_parse(&record->body, &event->attr, &sample) ||
	    (wait && !take_wait(translator, &sample, record->body.big_endian))) {
		translator->totals.malformed++;
		return true;
	}

	if (translator->config.accept &&
	    !translator->config.accept(translator->config.task_filter, event, &sample))
		return true;

	const struct pp_sample_owner *owner =
		pp_sample_owner(translator->locator, sample.who.pid, sample.who.tid);
	const struct sample_context context = {
		.translator = translator,
		.thread = owner->thread,
		.type = type,
		.addresses.place = &owner->place,
		.addresses.big_endian = record->body.big_endian,
		.addresses.cut_chain =
			type & PERF_SAMPLE_CALLCHAIN &&
			complete_chain(translator, event, &sample, record->body.big_endian),
	};

	if (sample.counters.size && event->attr.read_format & PERF_FORMAT_ID)
		add_counter_rows(&context, event, &sample, cpumode);
	else
		add_row(&context, event, event->shown_as ? event->shown_as : event, &sample,
			cpumode);
	return true;
}
