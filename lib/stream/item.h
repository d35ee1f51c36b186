/*
 * What readers give and writers take. Whatever the input, even one that cannot be opened, the
 * items come as a header, then any others, then an end; concatenated streams repeat that.
 * What an item points to lasts until the next one is read.
 */
#pragma once

#include "stream/import.h"
#include "stream/meta.h"
#include "stream/notes.h"

#include <signal.h>

enum pp_item_type {
	PP_ITEM_HEADER,
	PP_ITEM_ROWS,
	PP_ITEM_NOTE,
	PP_ITEM_WATERMARK,
	PP_ITEM_RESET,  /* all ids are valid for the last time: finish with them */
	PP_ITEM_END,    /* likewise */
	PP_ITEM_OPAQUE, /* a binary frame that was not parsed, to be passed on */
};

struct pp_item {
	enum pp_item_type type;
	struct pp_meta *meta;   /* HEADER; may be changed */
	struct pp_batch *batch; /* ROWS; may be changed */
	struct pp_note note;    /* NOTE */
	uint64_t time;          /* WATERMARK: no later row has an earlier time */
	/* RESET: pp_import(carry, ...) gives the id that a definition will have after this item. */
	struct pp_importer *carry;
	const char *failure;   /* END: NULL, or why the stream is incomplete */
	struct pp_bytes frame; /* OPAQUE */
	bool local; /* NOTE, END: this process found the problem; no earlier tool has reported it */
};

/* A file that holds a wrapped ring: its bytes are [start, size) and then [0, end). */
struct pp_trace_ring {
	uint64_t start, size, end;
	uint64_t doubtful; /* how many from `end` on may be either the newest or stale */
};

/* All zero asks for everything. */
struct pp_read_options {
	pp_col_set unwanted; /* columns of the records table that may be left out, to save time */
	bool no_callers;     /* stack definitions may be left out too: nothing will be written */
	bool span_callers;   /* but not from spans, which are told apart by their callers */
	bool opaque_rows;    /* rows may come as OPAQUE items, if they need no renumbering */
	const bool *parse_rows; /* but not while this, if given, is true */
	bool bare_pt;           /* recognise bare Intel PT bytes */
	const char *raw;        /* the input is bare bytes of this type of trace */
	/* If set, it is asked about a regular file of bare Intel PT. */
	bool (*find_ring)(int fd, struct pp_trace_ring *ring);
	/* For a tool that defines much as it decodes: after trace rows, a reset comes if the
	 * definitions have grown by this many bytes. */
	size_t reset_after;
	const volatile sig_atomic_t *interrupt; /* see pp_source_init() */
	bool summed; /* the tool adds the records up, so a total that wraps is an error */
};

static inline bool pp_item_has_rows(const struct pp_item *item, const char *table)
{
	return item->type == PP_ITEM_ROWS && pp_batch_is(item->batch, table);
}

/* Whether all ids are valid for the last time. */
static inline bool pp_item_ends_ids(const struct pp_item *item)
{
	return item->type == PP_ITEM_RESET || item->type == PP_ITEM_END;
}
