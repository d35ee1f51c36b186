/* The jitdump format, in which a runtime logs the code that it makes. */
#pragma once

#include "base/cursor.h"

enum pp_jitdump_type {
	PP_JITDUMP_LOAD = 0,
	PP_JITDUMP_MOVE = 1,
	PP_JITDUMP_LINES = 2,     /* of the code that is loaded next at `address` */
	PP_JITDUMP_UNWINDING = 4, /* of the code that is loaded next */
};

struct pp_jitdump_header {
	uint32_t machine; /* as in ELF */
	bool big_endian;
	bool monotonic; /* the times are those of CLOCK_MONOTONIC */
};

/* Borrows the file's bytes. A record of another type, or a malformed one, has no address. */
struct pp_jitdump_record {
	uint32_t type;
	uint64_t time;
	uint64_t address;
	uint64_t size;            /* LOAD, MOVE */
	uint64_t old_address;     /* MOVE */
	const char *name;         /* LOAD */
	struct pp_bytes code;     /* LOAD */
	struct pp_cursor lines;   /* LINES: for pp_jitdump_take_line() */
	struct pp_bytes eh_frame; /* UNWINDING, which has no address */
	uint64_t line_count;      /* LINES */
};

struct pp_jitdump_line {
	uint64_t address;
	uint32_t line;
	const char *file;
};

/* Whether a path is named as a jitdump is: jit-PID.dump. */
bool pp_is_jitdump_path(const char *path);

/* False if it is no jitdump. Sets the cursor's byte order. */
PP_CHECKED bool pp_jitdump_take_header(struct pp_cursor *in, struct pp_jitdump_header *header);

/* False, with the cursor where it was, unless a whole record follows. */
PP_CHECKED bool pp_jitdump_take_record(struct pp_cursor *in, struct pp_jitdump_record *record);

/* Counts `line_count` down. `line` holds the previous one, or zeros. False if it is cut short. */
PP_CHECKED bool pp_jitdump_take_line(struct pp_jitdump_record *record,
				     struct pp_jitdump_line *line);
