/* One trial recording: pcap-record records its own built-in loop, and the result is read back. */
#pragma once

#include "base/error.h"

enum {
	TRIAL_ITERATIONS = 20000
};

/* The subjects, for "pcap-record --check=NAME": the loop once, or for a tenth of a second. */
#define TRIAL_ONCE "loop"
#define TRIAL_SPIN "spin"

int trial_run_subject(bool once);

/* The event that probes the loop's entry. The caller frees it. */
char *trial_probe(void);

struct trial {
	const char *const *options; /* for pcap-record; NULL ends them */
	bool once;
	const char *itrace; /* if the recording is to be decoded: pt-decode's one argument */
};

struct trial_result {
	bool recorded;
	uint64_t records, in_loop;
	uint64_t branches;         /* records of a branch within the loop; an interrupt leaves it */
	uint64_t stacked_branches; /* entries of branch stacks that are within the loop */
};

/* Fails with the last line of the tool that failed. */
PP_CHECKED int trial_run(const struct trial *trial, struct trial_result *result,
			 struct pp_error *error);
