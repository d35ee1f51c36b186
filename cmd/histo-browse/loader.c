#include "loader.h"

#include "base/thread_pool.h"

/* Whoever waits holds the turnstile, so a busy reader cannot take the lock straight back. */
void loader_lock(struct loader *loader)
{
	pthread_mutex_lock(&loader->turnstile);
	pthread_mutex_lock(&loader->lock);
	pthread_mutex_unlock(&loader->turnstile);
}

void loader_unlock(struct loader *loader)
{
	pthread_mutex_unlock(&loader->lock);
}

static void add_note(struct loader *loader, const struct pp_note *note, bool baseline)
{
	pp_notes_addf(&loader->notes, note->level, note->kind, note->count, "%s%s", note->message,
		      baseline ? " (baseline)" : "");
	loader->changes++;
}

static void *read_input(void *argument)
{
	struct loader *loader = ((struct reading *)argument)->loader;
	const bool baseline = argument != loader->readings;
	struct pp_input *input = &loader->inputs[baseline];
	struct pp_store_feed feed = { &loader->store, &input->defs, baseline };
	struct pp_item item;

	while (pp_input_next(input, &item)) {
		loader_lock(loader);
		pp_store_put(&feed, &item);
		loader->changes += item.type == PP_ITEM_ROWS;
		if (item.type == PP_ITEM_NOTE)
			add_note(loader, &item.note, baseline);
		if (input->status)
			loader->status = input->status;
		if (!baseline && input->time.resolved)
			loader->window = input->time.window;
		loader_unlock(loader);
	}

	const size_t known = input->notes.list.count;

	pp_input_check_decoded(input);
	loader_lock(loader);
	for (size_t i = known; i < input->notes.list.count; i++)
		add_note(loader, &input->notes.list.items[i], baseline);
	if (input->status)
		loader->status = input->status;
	loader->running--;
	loader->changes++;
	loader_unlock(loader);
	return NULL;
}

void loader_open(struct loader *loader, struct pp_operands files, struct pp_operands baseline,
		 const struct pp_time_range *time, bool no_inline)
{
	const struct pp_read_options options = { .unwanted = ~pp_store_columns(), .summed = true };

	*loader = (struct loader){ .count = 1 + (baseline.count > 0), .window = PP_ALL_TIME };
	loader->running = loader->count;
	pp_store_init(&loader->store, no_inline);
	pthread_mutex_init(&loader->turnstile, NULL);
	pthread_mutex_init(&loader->lock, NULL);
	for (size_t i = 0; i < loader->count; i++) {
		pp_input_open(&loader->inputs[i], i ? baseline : files, &options);
		pp_input_limit_time(&loader->inputs[i], time);
	}
}

int loader_start(struct loader *loader)
{
	int failure = 0;

	for (size_t i = 0; !failure && i < loader->count; i++) {
		struct reading *reading = &loader->readings[i];

		reading->loader = loader;
		failure = pp_start_thread(&reading->thread, read_input, reading);
	}
	return failure;
}

void loader_free(struct loader *loader)
{
	for (size_t i = 0; i < loader->count; i++) {
		pthread_join(loader->readings[i].thread, NULL);
		pp_input_close(&loader->inputs[i]);
	}
	pthread_mutex_destroy(&loader->turnstile);
	pthread_mutex_destroy(&loader->lock);
	pp_notes_free(&loader->notes);
	pp_store_deinit(&loader->store);
}
