/*
 * Whether costs have grown, judged from several runs of each of two builds.
 *
 * A cost has regressed if it has grown beyond doubt, after a correction for testing many, and has
 * with 95% confidence grown by more than the threshold. The correction is Bonferroni's, weighted:
 * of the 5% risk, a third goes to the total, a third to the rows alike, and a third to the rows by
 * their share. Intervals are Fieller's for a ratio of means, with Welch's degrees of freedom.
 *
 * A sequential test looks many times, so each look takes a twentieth of that risk. Its runs are
 * paired, which takes out the noise that neighbours share. A cost is settled as fine once growth by
 * a margin beyond the threshold is ruled out; between the two, either verdict may come.
 */
#pragma once

#include "base/compiler.h"

/* From the best news to the worst. */
enum pp_verdict {
	PP_VERDICT_IMPROVED,
	PP_VERDICT_OK,
	PP_VERDICT_MINOR,   /* too small a share to be judged */
	PP_VERDICT_UNCLEAR, /* more runs are needed */
	PP_VERDICT_REGRESSED,
};

struct pp_gate_input {
	const uint64_t *costs; /* by row, then by run, with the base runs first */
	size_t rows, base_runs, new_runs;
	double threshold, least_share; /* as fractions */
	bool exact;                    /* there is no sampling, so a lone run has no error */
	const uint64_t *totals;        /* by run; NULL for the sums of the rows */
	const double *allowances;      /* NULL, or by row: growth that is not held against it */
	uint64_t step;                 /* what sampled costs are multiples of; 0 to work it out */
	bool total_only;
	/* The runs came in pairs, and are judged again and again as they come. */
	bool sequential;
};

struct pp_finding {
	enum pp_verdict verdict;
	double base_mean, new_mean;
	double low, high; /* the corrected interval of their ratio; NaN if there is none */
	bool settled;     /* further runs are unlikely to change the verdict */
};

/* Fills in a finding for each row, then one for the total. Returns the verdict on all: ok, unclear
 * or regressed. */
enum pp_verdict pp_gate_verdict(const struct pp_gate_input *input, struct pp_finding *findings);

/* The value that Student's t exceeds with probability `tail`, which is under a half. */
double pp_student_quantile(double tail, unsigned degrees);

static inline uint64_t pp_common_divisor(uint64_t a, uint64_t b)
{
	return b ? pp_common_divisor(b, a % b) : a;
}
