/* Makes the stream's items: history and trace rows, each history row before the trace that needs
 * it. */
#pragma once

#include "record/softpt/encoder.h"
#include "record/softpt/files.h"
#include "stream/history/history.h"
#include "stream/item.h"

struct pp_soft_config {
	const struct pp_soft_event *event;
	struct pp_defs *defs;
	struct pp_importer *carry; /* for reset items */
	void (*put)(void *context, const struct pp_item *item);
	void *context;
};

/* No id is kept from one call to the next, so a reset has nothing to carry. */
struct pp_soft_output {
	struct pp_soft_config config;
	struct pp_soft_totals totals;
	struct pp_batch history, trace;
};

struct pp_soft_task {
	int32_t pid, tid;
	char comm[16];
};

/* Code, as the stream shows it. */
struct pp_soft_mapping {
	uint64_t start, end, pgoff;
	const struct pp_soft_file *file; /* NULL for memory of no file */
	struct pp_bytes image;           /* the code, unless the file holds it */
};

void pp_soft_output_init(struct pp_soft_output *output, const struct pp_soft_config *config);
void pp_soft_output_deinit(struct pp_soft_output *output);

/* `parent` is for a fork. */
void pp_soft_output_change(struct pp_soft_output *output, enum pp_change_type type,
			   const struct pp_soft_task *task, const struct pp_soft_task *parent);
void pp_soft_output_map(struct pp_soft_output *output, const struct pp_soft_task *task,
			const struct pp_soft_mapping *mapping);

/* Takes the bytes that the encoder has made. */
void pp_soft_output_trace(struct pp_soft_output *output, const struct pp_soft_task *task,
			  uint32_t buffer, struct pp_soft_encoder *encoder);
void pp_soft_output_flush(struct pp_soft_output *output);
