/* What is behind the handles of perfpipe.h. */
#pragma once

#include "analyze/select/selector.h"
#include "format/ndjson/rows.h"
#include "format/reader.h"
#include "format/writer.h"
#include "perfpipe.h"

struct perfpipe_field {
	struct perfpipe_reader *reader;
	struct pp_field field;
	bool of_ip;
	const struct pp_column *column; /* in the batch at hand */
	struct pp_buf scratch, text;
	enum pp_kind kind;          /* of the ids that index `texts` */
	PP_VEC(const char *) texts; /* in the reader's pool, so that equal texts are one pointer */
};

/* A path along which the fields stay the same. All zero if it is not known to be one. */
struct pp_uniform_path {
	pp_id ip;
	uint32_t length;
};

struct perfpipe_reader {
	struct pp_defs defs;
	struct pp_reader *input;
	struct pp_selection selection;
	PP_VEC(struct perfpipe_field *) fields;
	struct pp_pool texts;
	struct pp_notes notes;
	struct pp_buf notes_text;
	struct pp_error error;
	struct perfpipe_writer *writer;
	bool started;

	struct pp_batch *batch; /* NULL between two of them */
	struct pp_slice record; /* in it */
	struct pp_path path;    /* of its row, if that may hold more records */
	pp_id ip;
	PP_VEC(struct pp_uniform_path) uniform; /* by path */
};

struct perfpipe_writer {
	struct perfpipe_reader *source;
	struct pp_defs own_defs, *defs;
	struct pp_writer *output;
	int write_failure;
	bool in_stream;
	struct pp_error failure;
	struct pp_selector kept; /* of the source's batch */
	json_t *object;
	struct pp_json_rows parser;
	struct pp_batch made;
};

/* Sends the records that wait, and then any item of the source's but its records. */
void pp_public_pass(struct perfpipe_writer *writer, const struct pp_item *item);
