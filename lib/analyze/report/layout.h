/* Which columns a report has. For analyze/report only. */
#pragma once

#include "analyze/report/report.h"

enum pp_source_of_column {
	PP_FROM_MEASURE,
	PP_FROM_BAR,
	PP_FROM_KEY,
	PP_FROM_EVENT,
	PP_FROM_DEPTH,
	PP_FROM_LEVEL, /* the key of the row's level in a hierarchy */
};

struct pp_report_column {
	enum pp_source_of_column source;
	struct pp_measure measure;
	const char *key; /* a field's name */
	size_t member;   /* of the group */
	char *title;
};

struct pp_report_layout {
	PP_VEC(struct pp_report_column) columns;
};

/* Sections with the same keys, to be shown side by side; usually just one. */
struct pp_group {
	struct pp_section *const *members;
	size_t count;
};

void pp_report_layout_deinit(struct pp_report_layout *layout);

/* The columns for a group; in CSV and TSV, for all the sections one below the other. */
void pp_report_layout_init(struct pp_report_layout *layout, struct pp_group group,
			   const struct pp_report_options *options);

/* Whether any member is a call graph. */
bool pp_group_has_calls(struct pp_group group);

/* Adds a column for a field, unless there is one. */
void pp_report_layout_add_key(struct pp_report_layout *layout, const char *name);

/* The index of a key in a section's tuples, or SIZE_MAX. */
size_t pp_key_index(const struct pp_section *section, const char *name);

/* Whether a filter has left one value of a key, which then belongs in the heading. */
bool pp_key_is_fixed(struct pp_group group, size_t key, const struct pp_report_options *options);

/* False for that, and for a key that was not asked for and that no record has. */
bool pp_key_is_shown(struct pp_group group, size_t key, const struct pp_report_options *options);

static inline const struct pp_dimension *pp_key_of(const struct pp_section *section, size_t key)
{
	return &section->histogram->places.dimensions[key];
}
