#include "verbs.h"

const struct verb verbs[VERB_END] = {
	[VERB_REPORT] = { "report", "histo", "the cost of each function" },
	[VERB_TREE] = { "tree", "histo", "the same with callees included, and call trees" },
	[VERB_FLAME] = { "flame", "rec-export", "a flame graph; from a terminal, into flame.svg" },
	[VERB_ANNOTATE] = { "annotate", "annot", "source and instructions with their cost",
			    "[FUNCTION...] " USUAL_OPERANDS },
	[VERB_BROWSE] = { "browse", "histo-browse",
			  "explore all that, and more, with the keyboard" },
	[VERB_TOP] = { "top", "histo", "a live table of the machine, a process or a command",
		       "[-p PIDS | -- COMMAND [ARG...]]" },
	[VERB_DIFF] = { "diff", "histo-diff", "compare recordings, or fail on a regression",
			"BASELINE FILE... | --base FILE... --new FILE... | -- OLD [ARG...] -- NEW [ARG...]" },
	[VERB_STAT] = { "stat", "histo", "count events" },
	[VERB_TRACE] = { "trace", "rec-spans", "list system calls; with -s, sum them up" },
};
