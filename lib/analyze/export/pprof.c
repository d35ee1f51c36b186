/* pprof's profile.proto, gzipped. Each event has two sample types: its count and its weight. */
#include "analyze/export/tally.h"

#include "analyze/export/gzip.h"
#include "analyze/export/pprof_fields.h"
#include "base/escape.h"
#include "base/map.h"
#include "stream/fields/field.h"

enum {
	WIRE_VARINT = 0,
	WIRE_COUNTED = 2
};
struct event {
	uint32_t name, order;
	bool is_time;
};

struct sample {
	uint32_t chain, labels;
	uint32_t event;
	uint64_t count, weight;
};

struct pprof {
	struct pp_exporter exporter;
	const struct pp_export_context *context;
	struct pp_tally tally;
	/* Messages without their ids, which are those of the pools. */
	struct pp_pool strings, mappings, locations, functions, labels;
	struct pp_map chains; /* the callers' chain, a location -> 1 + the index of this entry */
	PP_VEC(struct event) events;
	PP_VEC(struct sample) samples;
	struct pp_map sample_index;
	PP_VEC(uint32_t) location_ids, chain_ids; /* by the stream's locations and stacks */
	PP_VEC(pp_id) callers;
	uint64_t earliest, latest;
	bool named;
	struct pp_buf text, part, location, sample, chain;
};

static void add_number(struct pp_buf *out, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	pp_buf_varint(out, field << 3 | WIRE_VARINT);
	pp_buf_varint(out, value);
}

static void add_bytes(struct pp_buf *out, unsigned int field, struct pp_bytes bytes)
{
	pp_buf_varint(out, field << 3 | WIRE_COUNTED);
	pp_buf_counted(out, bytes);
}

/* These two empty `part`. */
static void move_part(struct pp_buf *out, unsigned int field, struct pp_buf *part)
{
	add_bytes(out, field, pp_buf_view(part));
	part->size = 0;
}

static uint32_t intern_part(struct pp_pool *pool, struct pp_buf *part)
{
	const uint32_t id = pp_pool_intern(pool, pp_buf_view(part));

	part->size = 0;
	return id;
}

/* Protobuf's strings must be UTF-8, and pprof prints them as they are. */
static uint32_t string_of(struct pprof *pprof, const char *text)
{
	pp_escape_text(&pprof->text, pp_bytes_of(text));
	return intern_part(&pprof->strings, &pprof->text);
}

static uint32_t mapping_of(struct pprof *pprof, struct pp_location location)
{
	const struct pp_defs *defs = pprof->context->defs;
	const struct pp_mapping mapping = pp_mapping(defs, location.mapping);
	const struct pp_module module = pp_module(defs, mapping.module);
	struct pp_buf *part = &pprof->part;

	if (!location.mapping)
		return 0;
	add_number(part, MAPPING_START, mapping.start);
	add_number(part, MAPPING_LIMIT, mapping.end);
	add_number(part, MAPPING_OFFSET, mapping.pgoff);
	add_number(part, MAPPING_FILE,
		   string_of(pprof, pp_string(defs, module.path ? module.path : module.name)));
	pp_buf_hex_bytes(&pprof->text, pp_blob(defs, module.build_id));
	add_number(part, MAPPING_BUILD_ID, intern_part(&pprof->strings, &pprof->text));
	/* pprof looks in its own machine's files for what a mapping does not claim to have. */
	for (unsigned int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
		add_number(part, field, location.frame != 0);
	return intern_part(&pprof->mappings, part);
}

static void add_line(struct pprof *pprof, struct pp_frame frame)
{
	const struct pp_defs *defs = pprof->context->defs;
	const struct pp_symbol symbol = pp_symbol(defs, frame.symbol);
	struct pp_buf *part = &pprof->part;

	if (!symbol.name)
		return;
	/* A system name equal to the name would make pprof simplify it, and merge overloads. */
	add_number(part, FUNCTION_NAME, string_of(pprof, pp_string(defs, symbol.name)));
	add_number(part, FUNCTION_LINKAGE, string_of(pprof, pp_string(defs, symbol.linkage)));
	add_number(part, FUNCTION_FILE, string_of(pprof, pp_string(defs, frame.file)));
	add_number(part, FUNCTION_LINE, frame.function_line);

	const uint32_t function = intern_part(&pprof->functions, part);

	add_number(part, LINE_FUNCTION, function);
	add_number(part, LINE_NUMBER, frame.line);
	add_number(part, LINE_COLUMN, frame.column);
	move_part(&pprof->location, LOCATION_LINE, part);
}

static void add_made_up_line(struct pprof *pprof, struct pp_bytes name)
{
	add_number(&pprof->part, FUNCTION_NAME, string_of(pprof, (const char *)name.data));
	add_number(&pprof->part, LINE_FUNCTION, intern_part(&pprof->functions, &pprof->part));
	move_part(&pprof->location, LOCATION_LINE, &pprof->part);
}

static uint32_t location_of(struct pprof *pprof, pp_id id)
{
	const struct pp_defs *defs = pprof->context->defs;
	const struct pp_location location = pp_location(defs, id);
	uint32_t *known = PP_VEC_EXTEND(&pprof->location_ids, (size_t)id + 1) + id;

	if (*known)
		return *known;
	pprof->named |= location.frame != 0;
	add_number(&pprof->location, LOCATION_MAPPING, mapping_of(pprof, location));
	add_number(&pprof->location, LOCATION_ADDRESS,
		   location.address - (location.address && location.role == PP_ROLE_RETURN));
	for (pp_id frame = location.frame; frame; frame = pp_frame(defs, frame).outer)
		if (!pprof->context->options.no_inline || !pp_frame(defs, frame).outer)
			add_line(pprof, pp_frame(defs, frame));
	if (!pprof->location.size)
		add_made_up_line(pprof, pp_sym_name(defs, location));
	return *known = intern_part(&pprof->locations, &pprof->location);
}

static void add_label(struct pprof *pprof, const char *key, unsigned int field, uint64_t value)
{
	if (!value)
		return;
	add_number(&pprof->part, LABEL_KEY, string_of(pprof, key));
	add_number(&pprof->part, field, value);
	move_part(&pprof->sample, SAMPLE_LABEL, &pprof->part);
}

static uint32_t event_of(struct pprof *pprof, pp_id id)
{
	const struct pp_export_context *context = pprof->context;
	struct pp_event_stem stem;
	const struct event event = { string_of(pprof, pp_export_profile(context, id, &stem)),
				     pp_event(context->defs, id).order,
				     pp_tally_is_time(context, id) };
	uint32_t index = 0;

	while (index < pprof->events.count && pprof->events.items[index].name != event.name)
		index++;
	if (index == pprof->events.count)
		PP_VEC_PUSH(&pprof->events, event);
	return index;
}

static uint32_t extend_chain(struct pprof *pprof, uint32_t callers, pp_id location)
{
	const uint32_t ours = location_of(pprof, location);
	uint64_t *chain = pp_map_at(&pprof->chains, callers, ours);

	if (!*chain)
		*chain = pprof->chains.entries.count;
	return (uint32_t)*chain;
}

/* Locations are numbered as they are met, from the innermost. */
static uint32_t chain_of(struct pprof *pprof, pp_id stack)
{
	const struct pp_defs *defs = pprof->context->defs;
	uint32_t *known = PP_VEC_EXTEND(&pprof->chain_ids, pp_defs_end(defs, PP_STACK));

	for (; stack && !known[stack]; stack = pp_stack(defs, stack).caller) {
		location_of(pprof, pp_stack(defs, stack).location);
		PP_VEC_PUSH(&pprof->callers, stack);
	}
	while (pprof->callers.count) {
		const pp_id callee = pprof->callers.items[--pprof->callers.count];

		known[callee] = extend_chain(pprof, known[stack], pp_stack(defs, callee).location);
		stack = callee;
	}
	return known[stack];
}

static void add_sum(void *visitor, const struct pp_tally_sum *sum)
{
	struct pprof *pprof = visitor;
	const struct pp_defs *defs = pprof->context->defs;
	const struct pp_thread thread = pp_thread(defs, sum->key.thread);
	const bool has_ip = sum->key.ip || !sum->key.stack;

	if (has_ip)
		location_of(pprof, sum->key.ip);

	const uint32_t callers = chain_of(pprof, sum->key.stack);

	add_label(pprof, "comm", LABEL_TEXT, string_of(pprof, pp_string(defs, thread.comm)));
	add_label(pprof, "pid", LABEL_NUMBER, (uint64_t)PP_MAX(thread.pid, 0));
	add_label(pprof, "tid", LABEL_NUMBER, (uint64_t)PP_MAX(thread.tid, 0));

	const struct sample key = { has_ip ? extend_chain(pprof, callers, sum->key.ip) : callers,
				    intern_part(&pprof->labels, &pprof->sample),
				    event_of(pprof, sum->key.event) };
	uint64_t *place =
		pp_map_at(&pprof->sample_index, (uint64_t)key.chain << 32 | key.labels, key.event);

	if (!*place) {
		PP_VEC_PUSH(&pprof->samples, key);
		*place = pprof->samples.count;
	}
	pprof->samples.items[*place - 1].count += sum->samples;
	pprof->samples.items[*place - 1].weight += sum->weight;
}

static int put(struct pp_exporter *exporter, const struct pp_item *item, struct pp_error *error)
{
	struct pprof *pprof = (struct pprof *)exporter;

	(void)error;
	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		const struct pp_column *times = item->batch->col[PP_COL_TIME];

		for (size_t row = 0; times && row < item->batch->rows; row++) {
			pprof->earliest =
				PP_MIN(pprof->earliest, pp_get_or(times, row, UINT64_MAX));
			pprof->latest = PP_MAX(pprof->latest, pp_get(times, row));
		}
	}
	pp_tally_put(&pprof->tally, item);
	if (pp_item_ends_ids(item)) {
		PP_VEC_FREE(&pprof->location_ids);
		PP_VEC_FREE(&pprof->chain_ids);
	}
	return 0;
}

/* Returns the type's name. */
static uint32_t add_type(struct pprof *pprof, struct pp_buf *out, const char *name,
			 const char *unit)
{
	const uint32_t id = string_of(pprof, name);

	add_number(&pprof->part, TYPE_NAME, id);
	add_number(&pprof->part, TYPE_UNIT, string_of(pprof, unit));
	move_part(out, PROFILE_SAMPLE_TYPE, &pprof->part);
	return id;
}

static void add_types(struct pprof *pprof, struct pp_buf *out)
{
	const struct event *first = pprof->events.items;

	for (size_t i = 0; i < pprof->events.count; i++) {
		const struct event *event = &pprof->events.items[i];
		const char *name = (const char *)pp_pool_get(&pprof->strings, event->name).data;
		char *count_name = pp_format("%s_samples", name);

		add_type(pprof, out, pprof->events.count > 1 ? count_name : "samples", "count");
		add_type(pprof, out, name, event->is_time ? "nanoseconds" : "count");
		if (event->order < first->order)
			first = event;
		free(count_name);
	}
	add_number(out, PROFILE_DEFAULT_TYPE, first->name);
}

/* Each spells its stack out, so together they can be far larger than what is held. */
static void write_samples(struct pprof *pprof, struct pp_buf *out, struct pp_gzip *gzip)
{
	for (size_t i = 0; i < pprof->samples.count && !pprof->context->out->failure; i++) {
		const struct sample *sample = &pprof->samples.items[i];

		for (size_t event = 0; event < pprof->events.count; event++) {
			pp_buf_varint(&pprof->part, event == sample->event ? sample->count : 0);
			pp_buf_varint(&pprof->part, event == sample->event ? sample->weight : 0);
		}
		for (uint64_t chain = sample->chain; chain;
		     chain = pprof->chains.entries.items[chain - 1].key)
			pp_buf_varint(&pprof->chain, pprof->chains.entries.items[chain - 1].subkey);
		move_part(&pprof->sample, SAMPLE_LOCATIONS, &pprof->chain);
		pp_buf_bytes(&pprof->sample, pp_pool_get(&pprof->labels, sample->labels));
		move_part(&pprof->sample, SAMPLE_VALUES, &pprof->part);
		move_part(out, PROFILE_SAMPLE, &pprof->sample);
		pp_gzip_write(gzip, pp_buf_view(out));
		out->size = 0;
	}
}

static void add_pool(struct pprof *pprof, struct pp_buf *out, unsigned int field,
		     const struct pp_pool *pool)
{
	for (uint32_t id = 1; id < pp_pool_end(pool); id++) {
		add_number(&pprof->part, ID, id);
		pp_buf_bytes(&pprof->part, pp_pool_get(pool, id));
		move_part(out, field, &pprof->part);
	}
}

static void add_comments(struct pprof *pprof, struct pp_buf *out)
{
	const struct pp_notes *notes = pprof->context->notes;

	for (size_t i = 0; i < notes->list.count; i++) {
		pp_note_format(&pprof->text, &notes->list.items[i]);
		add_number(out, PROFILE_COMMENT, intern_part(&pprof->strings, &pprof->text));
	}
}

static int finish(struct pp_exporter *exporter, struct pp_error *error)
{
	struct pprof *pprof = (struct pprof *)exporter;
	struct pp_buf profile = { 0 };

	if (!pprof->events.count)
		return pp_export_fail_empty(pprof->context, error);
	if (pp_tally_check(&pprof->tally, error) < 0)
		return -1;
	if (!pprof->named)
		pp_notes_addf(pprof->context->notes, PP_LEVEL_WARNING, "not-symbolized", 0,
			      PP_EXPORT_NEEDS_NAMES);
	struct pp_gzip *gzip = pp_gzip_open(pprof->context->out);

	add_types(pprof, &profile);
	write_samples(pprof, &profile, gzip);
	add_pool(pprof, &profile, PROFILE_MAPPING, &pprof->mappings);
	add_pool(pprof, &profile, PROFILE_LOCATION, &pprof->locations);
	add_pool(pprof, &profile, PROFILE_FUNCTION, &pprof->functions);
	add_comments(pprof, &profile);
	if (pprof->latest > pprof->earliest)
		add_number(&profile, PROFILE_DURATION, pprof->latest - pprof->earliest);
	for (uint32_t id = 0; id < pp_pool_end(&pprof->strings); id++)
		add_bytes(&profile, PROFILE_STRING, pp_pool_get(&pprof->strings, id));
	pp_gzip_write(gzip, pp_buf_view(&profile));
	pp_gzip_close(gzip);
	pp_buf_free(&profile);
	return 0;
}

static void destroy(struct pp_exporter *exporter)
{
	struct pprof *pprof = (struct pprof *)exporter;
	struct pp_pool *pools[] = { &pprof->strings, &pprof->mappings, &pprof->locations,
				    &pprof->functions, &pprof->labels };
	struct pp_buf *buffers[] = { &pprof->text, &pprof->part, &pprof->location, &pprof->sample,
				     &pprof->chain };

	for (size_t i = 0; i < PP_COUNT(pools); i++)
		pp_pool_free(pools[i]);
	for (size_t i = 0; i < PP_COUNT(buffers); i++)
		pp_buf_free(buffers[i]);
	pp_tally_free(&pprof->tally);
	pp_map_free(&pprof->sample_index);
	pp_map_free(&pprof->chains);
	PP_VEC_FREE(&pprof->chain_ids);
	PP_VEC_FREE(&pprof->callers);
	PP_VEC_FREE(&pprof->events);
	PP_VEC_FREE(&pprof->samples);
	PP_VEC_FREE(&pprof->location_ids);
	free(pprof);
}

struct pp_exporter *pp_export_pprof(const struct pp_export_context *context, struct pp_error *error)
{
	struct pprof *pprof = pp_alloc(1, sizeof(*pprof));

	(void)error;
	*pprof = (struct pprof){ { put, finish, destroy },
				 context,
				 { context, add_sum, pprof },
				 .earliest = UINT64_MAX };
	return &pprof->exporter;
}
