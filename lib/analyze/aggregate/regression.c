#include "analyze/aggregate/regression.h"

#include "base/alloc.h"

#include <math.h>

#define RISK 0.05

/* From this share up, a row that looks like a regression but is not proven one keeps the gate from
 * passing. */
#define MAJOR_SHARE 0.05

/* Nor does it pass if the total might have grown unseen by this much more than the threshold. */
#define BLIND_MARGIN 0.25

enum {
	DEGREES_MAX = 200,
	BISECTIONS = 40,
	LEAST_SAMPLES = 10
};

/* One build's runs. */
struct side {
	double runs, mean;
	double variance; /* of the mean */
};

struct interval {
	double low, high;
};

/* P(|t| < sqrt(degrees) tan(angle)), a finite series for whole degrees of freedom. */
static double central_probability(double angle, unsigned degrees)
{
	const double cosine = cos(angle);
	double term = degrees % 2 ? cosine : 1, sum = 0;

	for (unsigned power = degrees % 2; power + 2 <= degrees; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double pp_student_quantile(double tail, unsigned degrees)
{
	double low = 0, high = M_PI_2;

	for (int i = 0; i < BISECTIONS; i++) {
		const double middle = (low + high) / 2;

		if (central_probability(middle, degrees) < 1 - 2 * tail)
			low = middle;
		else
			high = middle;
	}
	return sqrt(degrees) * tan(low);
}

/* Sampled costs come in steps. If every run lands on one step, rounding to it is still an error. */
static struct side summarize(const uint64_t *costs, size_t runs, double step)
{
	struct side side = { .runs = (double)runs };
	double squares = 0;

	for (size_t i = 0; i < runs; i++)
		side.mean += (double)costs[i];
	side.mean /= side.runs;
	for (size_t i = 0; i < runs; i++)
		squares += pow((double)costs[i] - side.mean, 2);
	side.variance =
		fmax(runs > 1 ? squares / (side.runs - 1) : 0, step * step / 12) / side.runs;
	return side;
}

static unsigned degrees_of_freedom(struct side a, struct side b)
{
	const double spread =
		pow(a.variance, 2) / fmax(a.runs - 1, 1) + pow(b.variance, 2) / fmax(b.runs - 1, 1);

	return (unsigned)fmin(fmax(pow(a.variance + b.variance, 2) / spread + 1e-9, 1),
			      DEGREES_MAX);
}

/* The ratios r for which next - r base is not told from 0; each end errs with chance `risk`. */
static struct interval ratio_interval(struct side base, struct side next, double risk)
{
	if (base.variance + next.variance == 0)
		return (struct interval){ next.mean / base.mean, next.mean / base.mean };

	const double t2 = pow(pp_student_quantile(risk, degrees_of_freedom(base, next)), 2);
	const double a = base.mean * base.mean - t2 * base.variance, b = base.mean * next.mean;
	const double c = next.mean * next.mean - t2 * next.variance,
		     root = sqrt(fmax(b * b - a * c, 0));

	return (struct interval){ c > 0 ? c / (b + root) : 0, a > 0 ? (b + root) / a : INFINITY };
}

struct judge {
	const struct pp_gate_input *input;
	double step;
	double base_total, new_total; /* means */
	size_t tested;
};

static double share_of(const struct judge *judge, struct side base, struct side next)
{
	return fmax(base.mean / judge->base_total, next.mean / judge->new_total);
}

static struct side base_side(const struct judge *judge, const uint64_t *costs)
{
	return summarize(costs, judge->input->base_runs, judge->step);
}

static struct side new_side(const struct judge *judge, const uint64_t *costs)
{
	return summarize(costs + judge->input->base_runs, judge->input->new_runs, judge->step);
}

static bool has_enough_data(const struct judge *judge)
{
	const struct pp_gate_input *input = judge->input;

	if (input->exact)
		return judge->base_total > 0 && judge->new_total > 0;
	return input->base_runs > 1 && input->new_runs > 1 && judge->step > 0 &&
	       fmin(judge->base_total, judge->new_total) >= LEAST_SAMPLES * judge->step;
}

static struct pp_finding judge_costs(const struct judge *judge, const uint64_t *costs,
				     bool is_total)
{
	const struct side base = base_side(judge, costs), next = new_side(judge, costs);
	const double limit = 1 + judge->input->threshold, share = share_of(judge, base, next);
	struct pp_finding finding = { PP_VERDICT_UNCLEAR, base.mean, next.mean, NAN, NAN };

	if (!has_enough_data(judge))
		return finding;
	if (!is_total && (share < judge->input->least_share || share == 0)) {
		finding.verdict = PP_VERDICT_MINOR;
		return finding;
	}

	const double weight =
		is_total ? 1
			 : 1 / (double)judge->tested +
				   (base.mean + next.mean) / (judge->base_total + judge->new_total);
	const struct interval sure = ratio_interval(base, next, RISK / 3 * fmin(weight, 1)),
			      likely = ratio_interval(base, next, RISK);
	const bool suspect =
		share >= MAJOR_SHARE && likely.low > 1 && next.mean > limit * base.mean;
	/* Exactly the threshold is not above it, whatever the rounding. */
	const double above = limit * (1 + 1e-12);

	finding.low = sure.low;
	finding.high = sure.high;
	if (sure.low > 1 && likely.low > above)
		finding.verdict = PP_VERDICT_REGRESSED;
	else if (sure.high < 1 && likely.high < 1 / above)
		finding.verdict = PP_VERDICT_IMPROVED;
	else if (likely.high <= above ||
		 !(suspect || (is_total && likely.high > limit + BLIND_MARGIN)))
		finding.verdict = PP_VERDICT_OK;
	return finding;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

enum pp_verdict pp_gate_verdict(const struct pp_gate_input *input, struct pp_finding *findings)
{
	const size_t runs = input->base_runs + input->new_runs;
	uint64_t *totals = pp_alloc(runs, sizeof(*totals)), step = 0;
	struct judge judge = { .input = input };
	enum pp_verdict worst = PP_VERDICT_OK;

	for (size_t i = 0; i < input->rows * runs; i++) {
		totals[i % runs] += input->costs[i];
		step = common_divisor(input->costs[i], step);
	}
	judge.step = input->exact ? 0 : (double)step;
	judge.base_total = base_side(&judge, totals).mean;
	judge.new_total = new_side(&judge, totals).mean;
	for (size_t row = 0; row < input->rows; row++) {
		const uint64_t *costs = input->costs + row * runs;

		judge.tested += share_of(&judge, base_side(&judge, costs),
					 new_side(&judge, costs)) >= input->least_share;
	}
	for (size_t row = 0; row <= input->rows; row++) {
		findings[row] =
			judge_costs(&judge, row < input->rows ? input->costs + row * runs : totals,
				    row == input->rows);
		if (findings[row].verdict >= PP_VERDICT_UNCLEAR)
			worst = PP_MAX(worst, findings[row].verdict);
	}
	free(totals);
	return worst;
}
