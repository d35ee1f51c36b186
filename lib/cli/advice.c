#include "cli/advice.h"

#include "cli/message.h"

#include <fnmatch.h>

#define REPORTS "@(histo|histo-diff|annot|rec-cat|rec-export)"
#define READERS "!(pcap-record|pcap-stat|probe-find)"

/* Both are patterns. The first entry that matches wins. */
static const struct {
	const char *tools, *options, *advice;
} entries[] = {
	{ READERS, "@(-i|--input)", "name the file without it" },
	{ READERS, "@(-f|--force)", "leave it out: anyone's file is read" },
	{ REPORTS, "--@(stdio|tui)", "leave it out: the output is always text" },
	{ READERS, "--header?(-only)", "use rec-cat --header" },
	{ "!(pcap-record)", "--itrace", "give it to pt-decode, earlier in the pipeline" },
	{ REPORTS, "@(-k|--@(symfs|debug-dir|vmlinux|kallsyms|no-demangle|inline))",
	  "names come from symbolize, earlier in the pipeline" },
	{ REPORTS, "@(-@(e|C|S)|--@(event|comm?(s)|dso?(s)|sym?(bols)|pid|tid|cpu|filter))",
	  "choose records with rec-filter, earlier in the pipeline" },
	{ "probe-find", "@(-x|--exec)", "name the file without it" },
	{ "pcap-stat", "@(-x|-j|--field-separator|--json?(-output))",
	  "use --format csv or ndjson" },
	{ "histo", "@(-n|--show-nr-samples|--show-total-period)",
	  "choose the columns with -F, such as -F percent,samples,period" },
	{ "histo", "@(-t|--field-separator)", "use --format csv or tsv" },
	{ "@(histo|histo-diff)", "--@(ndjson|json|csv|tsv|markdown)", "use --format" },
	{ "@(pcap-record|pt-decode|symbolize|rec-cat|rec-filter|rec-spans)", "--@(format|json)",
	  "use --binary, --ndjson or --text, or put rec-export after it" },
	{ "pcap-record",
	  "@(-N|-B|-T|-P|-R|--no-buildid?(-cache)|--timestamp|--period|--sample-cpu)",
	  "leave it out: times, periods, CPUs and build-ids are always recorded, and nothing is cached" },
};

const char *pp_advice_for(const char *option)
{
	for (size_t i = 0; i < PP_COUNT(entries); i++)
		if (!fnmatch(entries[i].tools, pp_tool_name(), FNM_EXTMATCH) &&
		    !fnmatch(entries[i].options, option, FNM_EXTMATCH))
			return entries[i].advice;
	return NULL;
}
