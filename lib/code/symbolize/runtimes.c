/* The runtimes that compile code, and how each is made to tell its names. */
#include "code/symbolize/state.h"

#include "base/file.h"

#include <fnmatch.h>

static const struct pp_runtime runtimes[] = {
	{ "libjvm.so",
	  "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, and -XX:+PreserveFramePointer for stacks",
	  .at_exit = "+DumpPerfMapAtExit" },
	{ "@(node?(js)|libnode.so*)", "run node with --perf-basic-prof or --perf-prof",
	  .prompt = true },
	{ "deno", "run deno with --v8-flags=--perf-basic-prof", .prompt = true },
	{ "libcoreclr.so", "run .NET with DOTNET_PerfMapEnabled=1 in its environment",
	  .prompt = true },
	{ "@(mono?(-sgen)|libmonosgen*)", "run mono with --jitmap", .prompt = true },
	{ "beam.smp", "run erl with +JPperf true" },
	{ "@(ruby*([0-9.])|libruby*)", "run ruby with --yjit-perf" },
	{ "libjulia*", "run julia with ENABLE_JITPROFILING=1 in its environment" },
	{ "wasmtime", "run wasmtime with --profile=perfmap" },
	{ NULL,
	  "have the runtime write /tmp/perf-PID.map or a jitdump (node --perf-prof, python -X perf)" },
};

static const struct pp_runtime *runtime_in(const char *path)
{
	const struct pp_runtime *runtime = runtimes;

	while (runtime->file && fnmatch(runtime->file, pp_basename(path), FNM_EXTMATCH) != 0)
		runtime++;
	return runtime;
}

const struct pp_runtime *pp_runtime_of(const struct pp_defs *defs, int32_t pid)
{
	const struct pp_runtime *runtime = runtime_in("");

	for (pp_id id = pp_defs_end(defs, PP_MAPPING); --id && !runtime->file;)
		if (pp_mapping(defs, id).pid == pid)
			runtime = runtime_in(
				pp_string(defs, pp_module(defs, pp_mapping(defs, id).module).path));
	return runtime;
}
