#include "trace/counter.h"

struct pp_counter_clock pp_counter_clock_of(const struct pp_meta *meta)
{
	enum {
		SHIFT,
		MULT,
		ZERO,
		CYCLES,
		MASK,
		HAS_ZERO,
		IS_SHORT,
		WORDS
	};
	const char *text = pp_meta_get(meta, PP_META_TIME_CONV);
	uint64_t words[WORDS];

	for (size_t i = 0; i < WORDS; i++) {
		char *end;

		words[i] = strtoull(text, &end, 10);
		text = end;
	}
	return (struct pp_counter_clock){ words[SHIFT], words[MULT], words[ZERO], words[CYCLES],
					  words[IS_SHORT] ? words[MASK] : 0 };
}
