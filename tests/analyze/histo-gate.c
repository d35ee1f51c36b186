/* The regression gate on simulated profiles, and the statistics under it. */
#include "../support/unit.h"

#include "analyze/aggregate/stats.h"
#include "analyze/compare/regression.h"

#include <math.h>

enum {
	FUNCTIONS = 200,
	RUNS = 8,
	TRIALS = 1000
};

static double uniform(uint64_t *seed)
{
	return ((double)(unit_random(seed) >> 11) + 0.5) / 0x1p53;
}

/* A factor with a standard deviation of 5%. */
static double noise(uint64_t *seed)
{
	const double radius = sqrt(-2 * log(uniform(seed)));

	return 1 + 0.05 * radius * cos(2 * M_PI * uniform(seed));
}

/* Function 0 has a tenth of the time. The others have the rest: evenly, or falling as 1/n. */
static void make_shares(double *shares, bool even)
{
	double sum = 0;

	for (int i = 1; i < FUNCTIONS; i++)
		sum += shares[i] = even ? 1 : 1.0 / i;
	for (int i = 1; i < FUNCTIONS; i++)
		shares[i] *= 0.9 / sum;
	shares[0] = 0.1;
}

struct outcome {
	int failed, unclear, found, covered;
};

/* Every function is judged, however small, which is the hardest case for the correction. */
static struct outcome simulate(uint64_t seed, bool even, double growth)
{
	static uint64_t costs[FUNCTIONS][2 * RUNS];
	const struct pp_gate_input trial = { costs[0], FUNCTIONS, RUNS, RUNS, .threshold = 0.1 };
	struct pp_finding findings[FUNCTIONS + 1];
	struct outcome outcome = { 0 };
	double shares[FUNCTIONS];

	make_shares(shares, even);
	for (int n = 0; n < TRIALS; n++) {
		for (int run = 0; run < 2 * RUNS; run++) {
			const double total = 1e9 * noise(&seed);

			for (int i = 0; i < FUNCTIONS; i++)
				costs[i][run] = (uint64_t)(total * shares[i] * noise(&seed) *
							   (!i && run >= RUNS ? growth : 1));
		}

		const enum pp_verdict verdict = pp_gate_verdict(&trial, findings);

		outcome.failed += verdict == PP_VERDICT_REGRESSED;
		outcome.unclear += verdict == PP_VERDICT_UNCLEAR;
		outcome.found += findings[0].verdict == PP_VERDICT_REGRESSED;
		outcome.covered += findings[0].low <= growth && growth <= findings[0].high;
	}
	printf("# growth %.2f, %s shares: of %d trials %d fail, %d are unclear, %d name the function\n",
	       growth, even ? "even" : "falling", TRIALS, outcome.failed, outcome.unclear,
	       outcome.found);
	return outcome;
}

static void identical_builds_pass_95_times_in_100(void)
{
	for (int even = 0; even < 2; even++) {
		const struct outcome outcome = simulate(1 + even, even, 1);

		CHECK(outcome.failed + outcome.unclear < TRIALS * 5 / 100);
	}
}

static void thirty_percent_in_a_tenth_is_found_95_times_in_100(void)
{
	const struct outcome outcome = simulate(3, false, 1.3);

	CHECK(outcome.found > TRIALS * 95 / 100);
	CHECK(outcome.covered > TRIALS * 95 / 100);
}

/* Pairs of runs come until all is settled. Each pair shares a drift, and a run in ten is slowed by
 * half. */
static enum pp_verdict run_until_settled(uint64_t *seed, double growth)
{
	enum {
		ROWS = 5,
		PAIRS_MAX = 200
	};
	static const double shares[ROWS] = { 0.1, 0.5, 0.3, 0.08, 0.02 };
	static uint64_t runs[ROWS][2][PAIRS_MAX], costs[ROWS * 2 * PAIRS_MAX];
	struct pp_finding findings[ROWS + 1];

	for (size_t pairs = 1, look = 6;; pairs++) {
		const double drift = noise(seed) * noise(seed);

		for (size_t side = 0; side < 2; side++) {
			const double total = 1e9 * drift * (uniform(seed) < 0.1 ? 1.5 : 1);

			for (size_t i = 0; i < ROWS; i++) {
				runs[i][side][pairs - 1] =
					(uint64_t)(total * shares[i] * noise(seed) *
						   (side && !i ? growth : 1));
				for (size_t run = 0; run < pairs; run++)
					costs[(2 * i + side) * pairs + run] = runs[i][side][run];
			}
		}
		if (pairs < look)
			continue;

		const enum pp_verdict verdict =
			pp_gate_verdict(&(struct pp_gate_input){ costs, ROWS, pairs, pairs, 0.1,
								 0.01, .sequential = true },
					findings);
		bool settled = true;

		for (size_t i = 0; i <= ROWS; i++)
			settled &= findings[i].settled;
		if (settled || verdict == PP_VERDICT_REGRESSED || pairs == PAIRS_MAX)
			return verdict;
		look = PP_MIN(pairs + pairs / 4, PAIRS_MAX);
	}
}

static void a_sequential_test_settles_on_a_noisy_machine(void)
{
	int same[PP_VERDICT_REGRESSED + 1] = { 0 }, grown[PP_VERDICT_REGRESSED + 1] = { 0 };
	uint64_t seed = 4;

	for (int n = 0; n < TRIALS; n++) {
		same[run_until_settled(&seed, 1)]++;
		grown[run_until_settled(&seed, 1.3)]++;
	}
	printf("# sequential, of %d trials: identical builds fail %d and are unclear %d; growth is found %d\n",
	       TRIALS, same[PP_VERDICT_REGRESSED], same[PP_VERDICT_UNCLEAR],
	       grown[PP_VERDICT_REGRESSED]);
	CHECK(same[PP_VERDICT_REGRESSED] < TRIALS / 100 && same[PP_VERDICT_UNCLEAR] < TRIALS / 50);
	CHECK(grown[PP_VERDICT_REGRESSED] > TRIALS * 95 / 100);
}

static void student_quantiles_match_the_printed_tables(void)
{
	static const struct {
		double tail;
		unsigned degrees;
		double value;
	} table[] = { { 0.05, 1, 6.314 },   { 0.025, 2, 4.303 },  { 0.005, 5, 4.032 },
		      { 0.05, 14, 1.761 },  { 0.0005, 7, 5.408 }, { 0.001, 30, 3.385 },
		      { 0.025, 120, 1.980 } };

	for (size_t i = 0; i < PP_COUNT(table); i++)
		CHECK(fabs(pp_student_quantile(table[i].tail, table[i].degrees) - table[i].value) <
		      0.001);
}

static void percentiles_of_many_values_stay_within_a_thousandth(void)
{
	struct pp_stats stats = { 0 };

	for (int value = 1; value <= 200000; value++)
		pp_stats_add(&stats, 1, value, value, value);

	const long double p25 = pp_stats_percentile(&stats, 25),
			  p99 = pp_stats_percentile(&stats, 99);
	const size_t kept = stats.occurrences.entries.count;

	pp_stats_free(&stats);
	CHECK(stats.approximate && kept < 70000);
	CHECK(p25 == 50000 && fabsl(p99 - 198000) < 198);
}

int main(void)
{
	RUN(student_quantiles_match_the_printed_tables);
	RUN(identical_builds_pass_95_times_in_100);
	RUN(thirty_percent_in_a_tenth_is_found_95_times_in_100);
	RUN(a_sequential_test_settles_on_a_noisy_machine);
	RUN(percentiles_of_many_values_stay_within_a_thousandth);
	return 0;
}
