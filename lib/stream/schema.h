/*
 * The members of each fixed-size definition, in the order of the binary encoding and under their
 * NDJSON keys. Both encodings and pp_import() work from this table. Members are only ever appended.
 */
#pragma once

#include "stream/defs.h"

enum pp_member_type {
	PP_MEMBER_U32,
	PP_MEMBER_I32,
	PP_MEMBER_U64,
	PP_MEMBER_ADDRESS, /* a U64 that reads better in hexadecimal */
	PP_MEMBER_CHOICE,  /* a U32 with names for its values */
	PP_MEMBER_TEXT,    /* a string id */
	PP_MEMBER_BLOB,    /* a string id, of bytes that are not text */
	PP_MEMBER_ID,
};

struct pp_choices {
	const char *const *names;
	size_t count;
};

struct pp_member {
	const char *name;
	size_t offset;
	enum pp_member_type type;
	enum pp_kind kind; /* of the id that it holds, if any */
	const struct pp_choices *choices;
};

struct pp_schema {
	const char *name;
	size_t size;
	const struct pp_member *members;
	size_t member_count;
};

extern const struct pp_schema pp_schemas[PP_KIND_END];
extern const struct pp_choices pp_cpumode_names, pp_role_names, pp_insn_kind_names;

static inline const struct pp_schema *pp_schema(enum pp_kind kind)
{
	return &pp_schemas[kind];
}

/* The name of a value, or NULL for one that a later version added. */
static inline const char *pp_choice_name(const struct pp_choices *choices, uint64_t value)
{
	return value < choices->count ? choices->names[value] : NULL;
}

static inline bool pp_member_is_wide(const struct pp_member *member)
{
	return member->type == PP_MEMBER_U64 || member->type == PP_MEMBER_ADDRESS;
}

/* An I32 member comes and goes as its 32 bits. */
static inline uint64_t pp_member_get(const struct pp_member *member, const union pp_any_def *def)
{
	const void *at = (const uint8_t *)def + member->offset;

	return pp_member_is_wide(member) ? *(const uint64_t *)at : *(const uint32_t *)at;
}

static inline void pp_member_set(const struct pp_member *member, union pp_any_def *def,
				 uint64_t value)
{
	void *at = (uint8_t *)def + member->offset;

	if (pp_member_is_wide(member))
		*(uint64_t *)at = value;
	else
		*(uint32_t *)at = (uint32_t)value;
}
