#include "check.h"

#include "trial.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/parse.h"
#include "cli/output.h"
#include "code/kernel/identity.h"
#include "code/kernel/kallsyms.h"
#include "record/capture/kcore.h"
#include "record/events/pmu.h"
#include "record/events/vendor.h"
#include "record/probe/kernel.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define OWN_PROBE "probe:" /* stands for trial_probe() */

enum verdict {
	YES,
	NO,
	WRONG, /* it was recorded, and is not what ran */
};

enum proof {
	OPENS,
	ANY_RECORD,
	SAMPLES_IN_LOOP,
	BRANCH_STACKS,
	ONE_HIT,
	EVERY_BRANCH,
};

struct check {
	const char *name, *subject;
	/* What can be told without recording, and would make a refusal misleading. Optional. */
	int (*inspect)(struct pp_error *error);
	const char *options[5]; /* of the trial, if there is one */
	enum proof proof;
	const char *itrace;
};

static int has_counters(struct pp_error *error)
{
	return pp_pmu_has_core()
		       ? 0
		       : pp_fail(error,
				 "the kernel has found no PMU, as in most virtual machines; have the hypervisor pass it on (qemu -cpu host), or use -e cpu-clock or -e soft_pt/model/u");
}

static int has_kprobes(struct pp_error *error)
{
	return pp_pmu_type("kprobe")
		       ? 0
		       : pp_fail(error,
				 "this kernel has no kprobes; boot one with CONFIG_KPROBE_EVENTS, or use tracepoints");
}

static int has_kernel_names(struct pp_error *error)
{
	if (pp_kallsyms_address(PP_LIVE_KALLSYMS, "_stext"))
		return 0;
	if (access(PP_LIVE_KALLSYMS, R_OK) < 0)
		return pp_fail(error, "there is no " PP_LIVE_KALLSYMS
				      "; give symbolize the kernel's image with --vmlinux");
	return pp_fail(error, PP_LIVE_KALLSYMS " hides its addresses (sudo sysctl%s%s)",
		       pp_read_number("/proc/sys/kernel/kptr_restrict", 0)
			       ? " kernel.kptr_restrict=0"
			       : "",
		       pp_read_number("/proc/sys/kernel/perf_event_paranoid", 0) > 1
			       ? " kernel.perf_event_paranoid=1"
			       : "");
}

static int has_kernel_code(struct pp_error *error)
{
	return pp_kcore_check("/proc", error);
}

static int has_kernel_lines(struct pp_error *error)
{
	struct pp_elf *vmlinux = pp_running_vmlinux();

	pp_elf_close(vmlinux);
	return vmlinux ? 0
		       : pp_fail(error,
				 "there is no vmlinux with this kernel's debug information (on Debian: sudo apt install linux-image-$(uname -r)-dbg)");
}

static void ignore_event(void *context, const char *name, const char *description, uint32_t type)
{
	(void)context, (void)name, (void)description, (void)type;
}

static int has_vendor_names(struct pp_error *error)
{
	return has_counters(error) < 0 ? -1 : pp_vendor_list(ignore_event, NULL, error);
}

static const struct check checks[] = {
	{ "user", "samples of your own programs", NULL, { "-e", "cpu-clock:u" }, SAMPLES_IN_LOOP },
	{ "kernel", "samples in the kernel", NULL, { "-e", "cpu-clock:k" } },
	{ "system", "the whole machine (-a)", NULL, { "-a", "-e", "cpu-clock" }, ANY_RECORD },
	{ "kallsyms", "the kernel's names", has_kernel_names },
	{ "vmlinux", "the kernel's lines and variables", has_kernel_lines },
	{ "kcore", "the kernel's code", has_kernel_code },
	{ "tracepoints", "tracepoints", NULL, { "-e", "sched:sched_process_exec" }, ANY_RECORD },
	{ "uprobes", "probes in programs", NULL, { "-e", OWN_PROBE }, ONE_HIT },
	{ "kprobes",
	  "probes in the kernel",
	  has_kprobes,
	  { "-e", "probe:do_group_exit" },
	  ANY_RECORD },
	{ "bpf", "waits and system calls by BPF", NULL, { "--syscalls", "--bpf" }, ANY_RECORD },
	{ "hardware", "hardware events", has_counters, { "-e", "cycles:u" }, SAMPLES_IN_LOOP },
	{ "vendor", "the vendor's names for events", has_vendor_names },
	{ "branches",
	  "branch records (-b)",
	  has_counters,
	  { "-b", "-e", "cycles:u" },
	  BRANCH_STACKS },
	{ "mem", "memory accesses (--mem)", NULL, { "--mem" } },
	{ "intel_pt", "Intel PT", NULL, { "-e", "intel_pt//u" }, EVERY_BRANCH, "--itrace=b" },
	{ "intel_bts", "Intel BTS", NULL, { "-e", "intel_bts//u" }, EVERY_BRANCH, "--itrace=b" },
	{ "arm_spe", "Arm SPE", NULL, { "-c", "65536", "-e", "arm_spe//u" }, SAMPLES_IN_LOOP, "-" },
	{ "soft_pt",
	  "exact traces in software",
	  NULL,
	  { "-e", "soft_pt//u" },
	  EVERY_BRANCH,
	  "--itrace=b" },
};

/* Sets `finding` to what was seen. */
static bool is_proved(enum proof proof, const struct trial_result *result, struct pp_error *finding)
{
	switch (proof) {
	case ANY_RECORD:
		if (!result->records)
			pp_error_set(finding, "the recording is empty");
		return result->records;
	case SAMPLES_IN_LOOP:
		pp_error_set(finding, "%" PRIu64 " of %" PRIu64 " samples are in the test loop",
			     result->in_loop, result->records);
		return result->in_loop > result->records / 4;
	case BRANCH_STACKS:
		pp_error_set(finding,
			     "%" PRIu64 " branches in %" PRIu64 " samples are the test loop's",
			     result->stacked_branches, result->records);
		return result->stacked_branches > result->records / 4;
	case ONE_HIT:
		pp_error_set(finding, "%" PRIu64 " of 1 call was recorded", result->records);
		return result->records == 1;
	case EVERY_BRANCH:
		pp_error_set(finding, "%" PRIu64 " of the test loop's %d branches were decoded",
			     result->branches, TRIAL_ITERATIONS - 1);
		return result->branches == TRIAL_ITERATIONS - 1;
	default:
		return true;
	}
}

static enum verdict judge(const struct check *check, struct pp_error *finding)
{
	const char *options[PP_COUNT(check->options)];
	const struct trial trial = { options,
				     check->proof == ONE_HIT || check->proof == EVERY_BRANCH ||
					     check->proof == OPENS,
				     check->itrace };
	struct trial_result result;

	if (check->inspect && check->inspect(finding) < 0)
		return NO;
	if (!check->options[0])
		return YES;

	char *probe = trial_probe();

	for (size_t i = 0; i < PP_COUNT(options); i++)
		options[i] = check->options[i] && !strcmp(check->options[i], OWN_PROBE)
				     ? probe
				     : check->options[i];

	const int status = trial_run(&trial, &result, finding);

	free(probe);
	if (status == 0)
		return is_proved(check->proof, &result, finding) ? YES : WRONG;
	if (!result.recorded && geteuid() != 0 && strstr(finding->text, "root") &&
	    !strstr(finding->text, "sudo"))
		pp_error_set(finding, "%s (sudo pcap-record ...)", finding->text);
	return result.recorded ? WRONG : NO;
}

static enum verdict report(const struct check *check)
{
	static const char *const words[] = { "yes", "no", "WRONG" };
	struct pp_error finding = { "" };
	const enum verdict verdict = judge(check, &finding);
	struct pp_buf line = { 0 };

	pp_buf_printf(&line, "%-12s %-6s %s%s", check->name, words[verdict], check->subject,
		      *finding.text ? ": " : "");
	pp_escape_text(&line, pp_bytes_of(finding.text));
	pp_buf_byte(&line, '\n');
	if (pp_write_all(STDOUT_FILENO, pp_buf_view(&line)) < 0)
		pp_die(PP_EXIT_FAILED, "stdout: cannot write: %s", strerror(errno));
	pp_buf_free(&line);
	return verdict;
}

int check_machine(const char *name)
{
	struct pp_buf names = { 0 };
	bool wrong = false;

	if (!strcmp(name, TRIAL_ONCE) || !strcmp(name, TRIAL_SPIN))
		return trial_run_subject(!strcmp(name, TRIAL_ONCE));
	for (size_t i = 0; i < PP_COUNT(checks); i++) {
		if (!strcmp(name, checks[i].name))
			return report(&checks[i]) == YES ? PP_EXIT_OK : PP_EXIT_FAILED;
		wrong |= !*name && report(&checks[i]) == WRONG;
	}
	if (!*name)
		return wrong ? PP_EXIT_FAILED : PP_EXIT_OK;
	for (size_t i = 0; i < PP_COUNT(checks); i++)
		pp_buf_printf(&names, "%s%s", i ? ", " : "", checks[i].name);
	pp_usage_error("there is no check '%s'; there are %s", name, pp_buf_c_string(&names));
}
