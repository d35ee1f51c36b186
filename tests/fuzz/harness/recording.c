/* What is done with a recording, whatever its encoding. */
#include "../fuzz.h"

#define SYMFS " --symfs symfs"

static const char *const commands[] = {
	"rec-cat --embed-lines --symfs symfs",
	"rec-cat --binary",
	"rec-cat --ndjson",
	"rec-cat --text",
	"rec-cat --perf-script",
	"rec-cat -F comm,pid,time,event,ip,sym,dso,srcline,period",
	"rec-cat --merge --binary @ @",
	"rec-filter --binary --skip 1 --every 2",
	"rec-filter --binary --stack-contains main",
	"rec-filter --binary -e sym~\"a\"||time>1s&&!(cpu==1)",
	"symbolize --binary" SYMFS,
	"symbolize --ndjson" SYMFS,
	"rec-spans --binary",
	"rec-spans --binary --no-idle --stack kernel",
	"rec-spans --binary --stack waker",
	"rec-spans --listing",
	"rec-spans --binary --begin cycles --end instructions",
	"histo",
	"histo --sort time,pid,srcline --hierarchy --group",
	"histo --children -g",
	"histo --sort wait_kind,wchan,waker_caller,kernel_stack",
	"histo --call-graph=fractal,srcline --wall --format ndjson",
	"histo --function main --format csv",
	"histo --branch-history",
	"histo --mem-mode --format markdown",
	"histo --c2c",
	"histo --distribution period --strict",
	"histo --format stream -g",
	"histo-diff @ @",
	"histo-diff --base @ --new @ --children --format markdown",
	"histo-diff --base @ --new @ --sort srcline",
	"annot" SYMFS,
	"annot --html" SYMFS,
	"rec-export --format folded",
	"rec-export --format flamegraph --diff @",
	"rec-export --format pprof",
	"rec-export --format chrome",
	"rec-export --format perf",
	"rec-export --format autofdo --elf symfs/app",
	"rec-export --format llvm --elf symfs/app",
	"rec-export --format bolt --elf symfs/app",
	"pt-decode --binary --threads 1" SYMFS,
	"pt-decode --binary --threads 1 --itrace=i9ibxwpefmtaMgl" SYMFS,
	"pt-decode --binary --threads 1 --calls" SYMFS,
};

void fuzz_recording(struct pp_bytes input)
{
	fuzz_one_of(commands, PP_COUNT(commands), input);
}
