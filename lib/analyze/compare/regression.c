#include "analyze/compare/regression.h"

#include "base/alloc.h"

#include <math.h>
#include <string.h>

#define RISK 0.05

/* From this share up, a row that looks like a regression but is not proven one keeps the gate from
 * passing. */
#define MAJOR_SHARE 0.05

/* Nor does it pass if the total might have grown unseen by this much more than the threshold. */
#define BLIND_MARGIN 0.25

/* A look of a sequential test takes this part of the risk of a false alarm, and this risk of a
 * miss. */
#define LOOK_PART 0.05
#define LOOK_RISK 0.01

/* It rules out growth by the threshold and as much again, but at least this much. */
#define ROW_MARGIN 0.10
#define TOTAL_MARGIN 0.05

enum {
	DEGREES_MAX = 200,
	BISECTIONS = 40,
	LEAST_SAMPLES = 10
};

/* One build's runs. */
struct side {
	double runs, mean;
	double variance; /* of the mean */
	double spare;    /* how much of that lies above what sampling alone must cause */
};

/* A cost in both builds. */
struct sides {
	struct side base, next;
	double covariance; /* of the means */
	bool paired;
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

/*
 * Sampled costs come in steps. If every run lands on one step, rounding to it is still an error.
 * A sequential test would stop when a few small counts happen to agree, so it takes them to vary at
 * least as a Poisson count does.
 */
static struct side summarize(const uint64_t *costs, size_t runs, double step, bool sequential)
{
	struct side side = { .runs = (double)runs };
	double squares = 0;

	for (size_t i = 0; i < runs; i++)
		side.mean += (double)costs[i];
	side.mean /= side.runs;
	for (size_t i = 0; i < runs; i++)
		squares += pow((double)costs[i] - side.mean, 2);

	const double least = fmax(step * step / 12, sequential ? step * side.mean : 0);

	side.variance = fmax(runs > 1 ? squares / (side.runs - 1) : 0, least) / side.runs;
	side.spare = fmax(side.variance - least / side.runs, 0);
	return side;
}

static double covariance_of(const uint64_t *costs, size_t pairs, struct side base, struct side next)
{
	double sum = 0;

	for (size_t i = 0; i < pairs; i++)
		sum += ((double)costs[i] - base.mean) * ((double)costs[pairs + i] - next.mean);
	return fmin(fmax(sum / (base.runs - 1) / base.runs, 0), sqrt(base.spare * next.spare));
}

static unsigned degrees_of_freedom(struct side a, struct side b)
{
	const double spread =
		pow(a.variance, 2) / fmax(a.runs - 1, 1) + pow(b.variance, 2) / fmax(b.runs - 1, 1);

	return (unsigned)fmin(fmax(pow(a.variance + b.variance, 2) / spread + 1e-9, 1),
			      DEGREES_MAX);
}

/* The ratios r for which next - r base is not told from 0; each end errs with chance `risk`. */
static struct interval ratio_interval(struct sides sides, double risk)
{
	const struct side base = sides.base, next = sides.next;

	if (base.variance + next.variance == 0)
		return (struct interval){ next.mean / base.mean, next.mean / base.mean };

	const unsigned degrees = sides.paired ? (unsigned)fmin(base.runs - 1, DEGREES_MAX)
					      : degrees_of_freedom(base, next);
	const double t2 = pow(pp_student_quantile(risk, degrees), 2);
	const double a = base.mean * base.mean - t2 * base.variance,
		     b = base.mean * next.mean - t2 * sides.covariance;
	const double c = next.mean * next.mean - t2 * next.variance,
		     root = sqrt(fmax(b * b - a * c, 0));

	return (struct interval){ c > 0 ? c / (b + root) : 0, a > 0 ? (b + root) / a : INFINITY };
}

struct judge {
	const struct pp_gate_input *input;
	double step;
	double base_total, new_total; /* means */
	double rows_total; /* of both sides; inclusive costs add up to more than the totals */
	size_t tested;
};

static double share_of(const struct judge *judge, struct sides sides)
{
	return fmax(sides.base.mean / judge->base_total, sides.next.mean / judge->new_total);
}

static struct sides sides_of(const struct judge *judge, const uint64_t *costs)
{
	const struct pp_gate_input *input = judge->input;
	struct sides sides = { summarize(costs, input->base_runs, judge->step, input->sequential),
			       summarize(costs + input->base_runs, input->new_runs, judge->step,
					 input->sequential),
			       .paired = input->sequential && input->base_runs == input->new_runs &&
					 input->base_runs > 1 };

	if (sides.paired)
		sides.covariance = covariance_of(costs, input->base_runs, sides.base, sides.next);
	return sides;
}

static bool has_enough_data(const struct judge *judge)
{
	const struct pp_gate_input *input = judge->input;

	if (input->exact)
		return judge->base_total > 0 && judge->new_total > 0;
	return input->base_runs > 1 && input->new_runs > 1 && judge->step > 0 &&
	       fmin(judge->base_total, judge->new_total) >= LEAST_SAMPLES * judge->step;
}

/* A light row may hide as much of the total as one with a major share. */
static bool is_settled_fine(const struct judge *judge, struct sides sides, bool is_total)
{
	const double threshold = judge->input->threshold, share = share_of(judge, sides);
	const double margin = threshold + fmax(threshold, is_total ? TOTAL_MARGIN : ROW_MARGIN);
	const double error =
		sqrt(fmax(sides.base.variance + sides.next.variance - 2 * sides.covariance, 0));
	const double growth = sides.next.mean - sides.base.mean;
	const double t = pp_student_quantile(
		LOOK_RISK, (unsigned)fmin(fmax(sides.base.runs - 1, 1), DEGREES_MAX));

	if (growth > threshold * sides.base.mean &&
	    (share >= MAJOR_SHARE || ratio_interval(sides, RISK).low > 1))
		return false;
	return growth + t * error <=
	       margin * fmax(sides.base.mean, MAJOR_SHARE * judge->base_total);
}

static struct pp_finding judge_costs(const struct judge *judge, const uint64_t *costs,
				     bool is_total, double allowance)
{
	const struct sides sides = sides_of(judge, costs);
	const struct side base = sides.base, next = sides.next;
	const double limit = 1 + judge->input->threshold, share = share_of(judge, sides);
	struct pp_finding finding = { PP_VERDICT_UNCLEAR, base.mean, next.mean, NAN, NAN };

	if (!has_enough_data(judge))
		return finding;
	if (!is_total && (share < judge->input->least_share || share == 0)) {
		finding.verdict = PP_VERDICT_MINOR;
		finding.settled = true;
		return finding;
	}

	const double weight =
		is_total ? 1
			 : 1 / (double)judge->tested + (base.mean + next.mean) / judge->rows_total;
	const bool sequential = judge->input->sequential;
	const struct interval sure = ratio_interval(sides, RISK / 3 * fmin(weight, 1) *
								   (sequential ? LOOK_PART : 1)),
			      likely = ratio_interval(sides, RISK);
	const bool suspect =
		share >= MAJOR_SHARE && likely.low > 1 && next.mean > limit * base.mean;
	/* Exactly the threshold is not above it, whatever the rounding. */
	const double above = limit * (1 + 1e-12),
		     excused = base.mean > 0 ? allowance / base.mean : 0;

	finding.low = sure.low;
	finding.high = sure.high;
	if (sure.low > 1 && likely.low > above + excused)
		finding.verdict = PP_VERDICT_REGRESSED;
	else if (sure.high < 1 && likely.high < 1 / above)
		finding.verdict = PP_VERDICT_IMPROVED;
	else if (likely.high <= above + excused ||
		 !(suspect || (is_total && likely.high > limit + BLIND_MARGIN)))
		finding.verdict = PP_VERDICT_OK;
	finding.settled = sequential && finding.verdict != PP_VERDICT_UNCLEAR &&
			  (finding.verdict != PP_VERDICT_OK || judge->input->exact ||
			   is_settled_fine(judge, sides, is_total));
	return finding;
}

enum pp_verdict pp_gate_verdict(const struct pp_gate_input *input, struct pp_finding *findings)
{
	const size_t runs = input->base_runs + input->new_runs;
	uint64_t *totals = pp_alloc(runs, sizeof(*totals)), step = 0;
	struct judge judge = { .input = input };
	enum pp_verdict worst = PP_VERDICT_OK;

	for (size_t i = 0; i < input->rows * runs; i++) {
		totals[i % runs] += input->costs[i];
		step = pp_common_divisor(input->costs[i], step);
	}
	judge.step = input->exact ? 0 : (double)(input->step ? input->step : step);

	struct sides whole = sides_of(&judge, totals);

	judge.rows_total = whole.base.mean + whole.next.mean;
	if (input->totals) {
		memcpy(totals, input->totals, runs * sizeof(*totals));
		whole = sides_of(&judge, totals);
	}
	judge.base_total = whole.base.mean;
	judge.new_total = whole.next.mean;
	for (size_t row = 0; row < input->rows; row++)
		judge.tested += share_of(&judge, sides_of(&judge, input->costs + row * runs)) >=
				input->least_share;
	for (size_t row = 0; row <= input->rows; row++) {
		findings[row] = judge_costs(
			&judge, row < input->rows ? input->costs + row * runs : totals,
			row == input->rows,
			input->allowances && row < input->rows ? input->allowances[row] : 0);
		if (findings[row].verdict >= PP_VERDICT_UNCLEAR &&
		    (!input->total_only || row == input->rows))
			worst = PP_MAX(worst, findings[row].verdict);
	}
	free(totals);
	return worst;
}
