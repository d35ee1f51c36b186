/* Inside the unwinder: one stack, frame by frame. */
#pragma once

#include "base/map.h"
#include "code/unwind/rules.h"
#include "code/unwind/unwinder.h"
#include "stream/history/history.h"

enum {
	PAGE_SIZE_MIN = 4096
};

enum ending {
	WHOLE,
	SHORT_DUMP,
	ABSENT_PAGE,
	NO_DUMP,
	NO_FILE,
	NO_CFI,
	BAD_ADDRESS,
	RETURN_PROBE,
	LBR_FULL,
	ENDINGS,
};

struct place {
	pp_id location;
	const struct pp_rule *rule; /* NULL if it is not in code */
	bool in_jit;                /* so its rule may change with time */
};

/* How a frame was left, or was to be. */
struct step {
	uint64_t sp, fp;
	const struct pp_rule *rule;
};

struct pp_unwinder {
	struct pp_defs *defs;
	struct pp_binaries *binaries;
	struct pp_rules *rules;
	struct pp_symbolizer *jitdumps; /* or NULL */
	struct pp_history *history;
	char *arch;
	bool has_spans;
	uint64_t watermark;
	uint64_t endings[ENDINGS], unsupported, guesses;
	PP_VEC(pp_id) frames;      /* of one row, the innermost first */
	PP_VEC(struct step) steps; /* of the latest walk */

	/* What is valid only for the current definitions. */
	struct pp_map place_indices; /* layout and role, address -> 1 + index in `places` */
	PP_VEC(struct place) places;
	pp_id truncated;
};

/* The process whose stack is being unwound, at that moment. */
struct subject {
	const struct pp_registers *machine;
	int32_t pid;
	uint64_t time, layout;
	bool returned_to, guessed; /* how the first frame was reached */
};

struct place pp_find_place(struct pp_unwinder *unwinder, const struct subject *subject,
			   uint64_t address, enum pp_role role);

/* Appends to `frames`, from that of the registers outwards. */
enum ending pp_walk_stack(struct pp_unwinder *unwinder, const struct subject *subject,
			  struct pp_unwind_state *state, bool skip_first);

/* The caller of the code at `pc`, if the tables say that it is still in the link register; or 0. */
pp_id pp_caller_in_link(struct pp_unwinder *unwinder, const struct subject *subject, uint64_t pc,
			uint64_t link);
