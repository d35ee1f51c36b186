/* Makes the stream's items: history and trace rows, each history row before the trace that needs
 * it. */
#pragma once

#include "record/softpt/encoder.h"
#include "record/softpt/files.h"
#include "record/softpt/snapshot.h"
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
	struct pp_batch history, trace, records, repeats;
	struct pp_soft_snapshot snapshot;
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

/* Sends the trace that is kept for snapshots. */
void pp_soft_output_snapshot(struct pp_soft_output *output);

/* Adds a row to the records, or else to the repeats, and returns its batch. */
struct pp_batch *pp_soft_output_row(struct pp_soft_output *output, bool repeats);

/* Like the last, it keeps all ids good. */
void pp_soft_output_send_rows(struct pp_soft_output *output);

/* Sends the rows, and may then drop the definitions. */
void pp_soft_output_flush(struct pp_soft_output *output);

pp_id pp_soft_define_task(struct pp_defs *defs, const struct pp_soft_task *task);
pp_id pp_soft_define_mapping(struct pp_defs *defs, const struct pp_soft_mapping *mapping,
			     int32_t pid);

/* Tells decoders not to wait for a thread, if it is not traced just now. Its packets must be sent.
 */
void pp_soft_output_idle(struct pp_soft_output *output, const struct pp_soft_task *task,
			 uint32_t buffer, struct pp_soft_encoder *encoder);
