#include "stream/compact.h"

PP_VECTORIZED void pp_compact_expand(const struct pp_compact *compact, uint64_t *restrict values,
				     size_t count)
{
	const struct pp_value_run *run = compact->runs;

	for (size_t i = 0; !run && i < count; i++)
		values[i] = compact->narrow[i];
	for (size_t i = 0; run && i < count; i = run++->end) {
		/* To overshoot a short run costs less than to mispredict its end. */
		if (run->end - i <= 4 && i + 4 <= count)
			values[i] = values[i + 1] = values[i + 2] = values[i + 3] = run->value;
		else
			for (; i < run->end; i++)
				values[i] = run->value;
	}
}
