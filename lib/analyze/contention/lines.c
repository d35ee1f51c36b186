#include "analyze/contention/lines.h"

#include "base/parse.h"
#include "stream/data_source.h"
#include "stream/fields/field.h"

void pp_contention_free(struct pp_contention *contention)
{
	PP_VEC_FREE(&contention->lines);
	PP_VEC_FREE(&contention->accesses);
	pp_pool_free(&contention->keys);
	pp_pool_free(&contention->names);
}

static void add_counts(struct pp_access_counts *sum, const struct pp_access_counts *counts)
{
	sum->loads += counts->loads;
	sum->stores += counts->stores;
	sum->contended += counts->contended;
	sum->remote += counts->remote;
	sum->cost += counts->cost;
}

/* A recording does not say which mappings are shared; these kinds exist only to be. */
static bool is_shared_memory(const char *path)
{
	return pp_starts_with(path, "/dev/shm/") || pp_starts_with(path, "/SYSV") ||
	       pp_starts_with(path, "/memfd:") || pp_starts_with(path, "/dev/zero (deleted)");
}

/* Equal addresses in two processes are different memory, unless it is the kernel's or shared. */
static void identify_line(struct pp_access *access, const struct pp_defs *defs,
			  struct pp_location data)
{
	const struct pp_module module = pp_location_module(defs, data);
	const bool shared = is_shared_memory(pp_string(defs, module.path));

	if (shared)
		access->space =
			pp_hash_mix(pp_hash_bytes(pp_blob(defs, module.path)), module.inode);
	else
		access->space = data.address >> 63 ? UINT64_MAX : (uint32_t)access->pid;
	access->line = (shared ? pp_location_offset(defs, data) : data.address) / PP_CACHE_LINE;
}

static struct pp_bytes keep_field(struct pp_contention *contention, const char *name,
				  const struct pp_defs *defs, const struct pp_batch *records,
				  size_t row)
{
	const struct pp_field field = pp_field_named(name);
	struct pp_buf scratch = { 0 };
	const struct pp_value value =
		pp_field_value(&field, pp_field_column(&field, records), defs, row, &scratch);
	const pp_id id =
		pp_pool_intern(&contention->names,
			       value.type == PP_VALUE_TEXT ? value.text : pp_bytes_of(PP_UNKNOWN));

	pp_buf_free(&scratch);
	return pp_pool_get(&contention->names, id);
}

static struct pp_access *access_of(struct pp_contention *contention, const struct pp_defs *defs,
				   const struct pp_batch *records, size_t row)
{
	const pp_id thread_id = pp_get_id(records->col[PP_COL_THREAD], row);
	const struct pp_thread thread =
		thread_id ? pp_thread(defs, thread_id) : (struct pp_thread){ -1, -1 };
	const struct pp_location code = pp_location(defs, pp_get_id(records->col[PP_COL_IP], row));
	const struct pp_location data =
		pp_location_at(defs, pp_get(records->col[PP_COL_ADDR], row));
	struct pp_access access = {
		.address = data.address, .ip = code.address, .pid = thread.pid, .tid = thread.tid
	};

	identify_line(&access, defs, data);

	const uint64_t key[] = { access.space, access.address, access.ip, (uint32_t)access.tid,
				 pp_hash_bytes(pp_dso_name(defs, code)) };
	const size_t index =
		pp_pool_intern(&contention->keys,
			       (struct pp_bytes){ (const uint8_t *)key, sizeof(key) }) -
		1;

	if (index == contention->accesses.count) {
		access.comm = keep_field(contention, "comm", defs, records, row);
		access.variable = keep_field(contention, "symoff_daddr", defs, records, row);
		access.sym = keep_field(contention, "sym", defs, records, row);
		access.dso = keep_field(contention, "dso", defs, records, row);
		access.srcline = keep_field(contention, "srcline", defs, records, row);
		PP_VEC_PUSH(&contention->accesses, access);
	}
	return &contention->accesses.items[index];
}

void pp_contention_add(struct pp_contention *contention, const struct pp_defs *defs,
		       const struct pp_batch *records)
{
	for (size_t row = 0; records->col[PP_COL_DATA_SRC] && row < records->rows; row++) {
		const struct pp_mem_source source =
			pp_mem_source_unpack(pp_get(records->col[PP_COL_DATA_SRC], row));
		const uint64_t count = pp_row_count(records, row);
		const uint64_t contended =
			source.snoop & (PP_MEM_SNOOP_HITM | PP_MEM_SNOOP_PEER) ? count : 0;
		const struct pp_access_counts counts = {
			.loads = source.op & PP_MEM_OP_LOAD ? count : 0,
			.stores = source.op & PP_MEM_OP_STORE ? count : 0,
			.contended = contended,
			.remote = pp_mem_is_remote(source) ? contended : 0,
			.cost = PP_MAX(pp_get(records->col[PP_COL_WEIGHT], row), count),
		};

		if (!(counts.loads | counts.stores) ||
		    !pp_location_at(defs, pp_get(records->col[PP_COL_ADDR], row)).address)
			continue;
		contention->has_snoops |= source.snoop > PP_MEM_SNOOP_NA;
		add_counts(&contention->total, &counts);
		add_counts(&access_of(contention, defs, records, row)->counts, &counts);
	}
}

static int compare_lines_of(const struct pp_access *a, const struct pp_access *b)
{
	return a->line != b->line ? PP_COMPARE(a->line, b->line) : PP_COMPARE(a->space, b->space);
}

static int by_line_and_thread(const void *left, const void *right)
{
	const struct pp_access *a = left, *b = right;
	const int order = compare_lines_of(a, b);

	return order ? order : PP_COMPARE(a->tid, b->tid);
}

static int by_offset(const void *left, const void *right)
{
	const struct pp_access *a = left, *b = right;
	const int order = PP_COMPARE(a->address % PP_CACHE_LINE, b->address % PP_CACHE_LINE);

	return order              ? order
	       : a->tid != b->tid ? PP_COMPARE(a->tid, b->tid)
				  : PP_COMPARE(a->ip, b->ip);
}

static int by_contention(const void *left, const void *right)
{
	const struct pp_line *a = left, *b = right;

	if (a->counts.contended != b->counts.contended)
		return PP_COMPARE(b->counts.contended, a->counts.contended);
	return a->counts.cost != b->counts.cost ? PP_COMPARE(b->counts.cost, a->counts.cost)
						: compare_lines_of(a->accesses, b->accesses);
}

/* The offsets that a thread used, a bit for each. */
struct footprint {
	uint64_t touched, written;
};

/* Takes the next thread's accesses. If no store was sampled, any of them may stand for one. */
static struct footprint take_footprint(const struct pp_line *line, size_t *at)
{
	const int32_t tid = line->accesses[*at].tid;
	struct footprint footprint = { 0 };

	for (; *at < line->access_count && line->accesses[*at].tid == tid; ++*at) {
		const uint64_t bit = UINT64_C(1) << line->accesses[*at].address % PP_CACHE_LINE;

		footprint.touched |= bit;
		footprint.written |=
			line->accesses[*at].counts.stores || !line->counts.stores ? bit : 0;
	}
	return footprint;
}

/* The accesses must be in the order of their threads. */
static void classify(struct pp_line *line)
{
	uint64_t written = 0, written_by_several = 0;

	for (size_t at = 0; at < line->access_count; line->threads++) {
		const struct footprint own = take_footprint(line, &at);

		written_by_several |= written & own.written;
		written |= own.written;
	}
	for (size_t at = 0; at < line->access_count;) {
		const struct footprint own = take_footprint(line, &at);
		const uint64_t by_others = (written & ~own.written) | written_by_several;

		line->sharing |= by_others & own.touched ? PP_SHARING_TRUE : 0;
		line->sharing |= by_others & ~own.touched ? PP_SHARING_FALSE : 0;
	}
}

void pp_contention_rank(struct pp_contention *contention)
{
	struct pp_access *accesses = contention->accesses.items;

	PP_VEC_SORT(&contention->accesses, by_line_and_thread);
	for (size_t first = 0, end = 0; first < contention->accesses.count; first = end) {
		struct pp_line line = { .accesses = accesses + first };

		for (; end < contention->accesses.count &&
		       !compare_lines_of(&accesses[first], &accesses[end]);
		     end++)
			add_counts(&line.counts, &accesses[end].counts);
		line.access_count = end - first;
		classify(&line);
		if (contention->has_snoops ? !line.counts.contended
					   : !line.counts.stores || line.threads < 2)
			continue;
		pp_sort(accesses + first, line.access_count, sizeof(*accesses), by_offset);
		PP_VEC_PUSH(&contention->lines, line);
	}
	PP_VEC_SORT(&contention->lines, by_contention);
}
