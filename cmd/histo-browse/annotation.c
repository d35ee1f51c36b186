#include "annotation.h"

void annotation_destroy(struct annotation *annotation)
{
	if (!annotation)
		return;
	pp_listing_free(&annotation->listing);
	pp_lister_destroy(annotation->lister);
	pp_code_profile_free(&annotation->profile);
	pp_sources_free(&annotation->sources);
	pp_notes_free(&annotation->notes);
	PP_VEC_FREE(&annotation->jumps);
	free(annotation);
}

static void add_sample(struct pp_batch *batch, const struct pp_defs *defs,
		       const struct pp_stored_sample *sample, pp_id event)
{
	const uint64_t length = PP_MAX(pp_path(defs, sample->path).length, 1);

	pp_batch_add_row(batch);
	pp_batch_set(batch, PP_COL_EVENT, event);
	pp_batch_set(batch, sample->path ? PP_COL_PATH : PP_COL_IP,
		     sample->path ? sample->path : sample->ip);
	pp_batch_set(batch, PP_COL_COUNT, sample->count / length);
	pp_batch_set(batch, PP_COL_PERIOD, sample->period / length);
}

static void count_samples(struct browser *browser, struct annotation *annotation)
{
	const struct pp_store *store = browser->store;
	const struct pp_symbolize_options *symbolize = &browser->settings->lister.symbolize;
	const struct pp_profiler_options options = { symbolize };
	struct pp_profiler *profiler =
		pp_profiler_create(&annotation->profile, &store->defs, &options);
	const struct pp_id_holder holder = pp_profiler_holder(profiler);
	const pp_id event = store->events.items[browser->scope.event].definition;
	struct pp_batch batch;

	pp_batch_init(&batch, PP_TABLE_RECORDS);
	pp_profiler_begin(profiler, &store->meta);
	for (size_t i = 0; i < store->samples.count; i++) {
		const struct pp_stored_sample *sample = &store->samples.items[i];

		if (sample->function != annotation->function ||
		    !pp_sums_include(&browser->sums, store, sample))
			continue;
		if (pp_batch_is_full(&batch)) {
			pp_profiler_add(profiler, &batch);
			pp_batch_clear(&batch);
		}
		add_sample(&batch, &store->defs, sample, event);
	}
	if (batch.rows)
		pp_profiler_add(profiler, &batch);
	pp_holders_release(&holder, 1, &(struct pp_item){ .type = PP_ITEM_END });
	pp_holders_forget(&holder, 1);
	pp_profiler_finish(profiler, &annotation->notes);
	pp_batch_deinit(&batch);
}

static void list_function(struct browser *browser, struct annotation *annotation)
{
	const struct settings *settings = browser->settings;
	const char *name = pp_store_function_name(browser->store, annotation->function);
	struct pp_error error;

	annotation->sources = (struct pp_sources){
		{ settings->prefix_maps.list.items, settings->prefix_maps.list.count,
		  settings->source_dirs.list.items, settings->source_dirs.list.count,
		  settings->lister.symbolize.search.symfs },
		&annotation->notes,
	};
	count_samples(browser, annotation);
	annotation->lister = pp_lister_create(&annotation->profile, &settings->lister);
	if (!annotation->samples)
		pp_error_set(&annotation->failure, "%s has no samples of its own here", name);
	else if (!annotation->profile.functions.count)
		pp_error_set(&annotation->failure,
			     "%s: its code is not known; w shows the warnings", name);
	else if (pp_list_function(annotation->lister, annotation->profile.functions.items,
				  &annotation->listing, &annotation->notes, &error) < 0)
		pp_error_set(&annotation->failure, "%s", error.text);
}

struct annotation *annotate(struct browser *browser)
{
	const struct pp_function_sums sums = browser->sums.functions.items[browser->subject];
	struct annotation *old = browser->annotation;

	if (old && old->function == browser->subject && !browser->annotation_stale)
		return old;
	annotation_destroy(old);
	browser->annotation_stale = false;
	browser->annotation = pp_alloc(1, sizeof(*old));
	*browser->annotation = (struct annotation){ browser->subject, sums.samples, sums.self };
	list_function(browser, browser->annotation);
	return browser->annotation;
}
