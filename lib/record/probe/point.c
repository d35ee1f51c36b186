#include "record/probe/point.h"

#include "record/capture/refusal.h"
#include "record/events/pmu.h"
#include "record/probe/bpf.h"
#include "record/probe/machine.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const char *pmu_of(const struct pp_point *point)
{
	return point->in_kernel ? "kprobe" : "uprobe";
}

static void aim(const struct pp_point *point, struct pp_request *request)
{
	request->attr.type = pp_pmu_type(pmu_of(point));
	request->attr.config = 0;
	request->attr.config1 = (uintptr_t)point->target;
	request->attr.config2 = point->offset;
	pp_pmu_field_set(pp_pmu_field(pmu_of(point), "retprobe"), request, point->at_return);
	pp_pmu_field_set(pp_pmu_field(pmu_of(point), "ref_ctr_offset"), request,
			 point->semaphore_offset);
}

/* x86's kernel reports the address after the breakpoint, which is inside an instruction. */
static void correct_address(const struct pp_point *point, struct pp_sample *sample)
{
	sample->ip -=
		point->in_kernel && !point->at_return && pp_convention.elf_machine == EM_X86_64;
}

static void fetch_from_sample(void *context, struct pp_sample *sample)
{
	struct pp_point *point = context;
	const struct perf_event_attr *attr = &point->request->attr;

	correct_address(point, sample);
	for (size_t i = 0; i < point->layout.values.count; i++) {
		if (!pp_fetch_run(&point->layout.values.items[i].fetch, sample,
				  attr->sample_regs_intr, &point->raw[1 + i])) {
			sample->absent_fields |= UINT64_C(1) << i;
			point->unread++;
		}
	}
	sample->raw = (struct pp_bytes){ (const uint8_t *)point->raw, sizeof(point->raw) };
	if (!point->shows_registers)
		sample->intr_regs.abi = 0;
	/* Unless the stack is there to be unwound. */
	if (!attr->exclude_callchain_user && attr->sample_stack_user <= point->needs.stack)
		sample->user_stack.size = 0;
}

static void check_fetched(void *context, struct pp_sample *sample)
{
	struct pp_point *point = context;
	const struct pp_layout *layout = &point->layout;

	correct_address(point, sample);
	if (sample->raw.size < layout->offsets[layout->values.count])
		return;
	sample->absent_fields = pp_load(sample->raw.data, 8, PP_HOST_IS_BIG_ENDIAN);
	point->unread += (uint64_t)__builtin_popcountll(sample->absent_fields);
	for (size_t i = 0; i < layout->values.count; i++)
		point->cut += pp_argument_is_string(&layout->values.items[i]) &&
			      sample->raw.data[layout->offsets[i + 1] - 2];
}

int pp_point_check_support(bool in_kernel, struct pp_error *error)
{
	if (pp_pmu_type(in_kernel ? "kprobe" : "uprobe"))
		return 0;
	return pp_fail(
		error,
		in_kernel
			? "this kernel has no kprobes (CONFIG_KPROBE_EVENTS), so its functions cannot be probed; use a tracepoint, or for a program probe:FILE:FUNCTION"
			: "this kernel has no uprobes (CONFIG_UPROBE_EVENTS), so programs cannot be probed");
}

bool pp_point_is_forbidden(const struct pp_point *point)
{
	struct pp_request trial = { .attr.disabled = 1 };

	aim(point, &trial);

	const int fd = pp_request_open(&trial, (struct pp_event_place){ 0, -1, -1 });

	if (fd >= 0)
		close(fd);
	return fd < 0 && errno != EACCES && errno != EPERM && errno != EMFILE;
}

void pp_point_bind(struct pp_point *point, struct pp_request *request, bool shows_registers)
{
	pp_layout_arrange(&point->layout);
	for (size_t i = 0; i < point->layout.values.count; i++) {
		pp_fetch_add_needs(&point->layout.values.items[i].fetch, &point->needs);
		point->needs.memory |= pp_argument_is_string(&point->layout.values.items[i]) ||
				       (point->in_kernel && point->needs.stack);
	}
	point->request = request;
	point->shows_registers = shows_registers;
	request->scope = PP_SCOPE_SCREENED;
	request->format = pp_layout_format(&point->layout);
	request->context = point;
	if (point->needs.memory) {
		request->attr.type = PERF_TYPE_SOFTWARE;
		request->attr.config = PERF_COUNT_SW_BPF_OUTPUT;
		request->attr.sample_period = 1;
		request->complete = check_fetched;
		return;
	}
	aim(point, request);
	request->attr.sample_regs_intr = point->needs.registers;
	request->attr.sample_stack_user = point->needs.stack;
	request->complete = fetch_from_sample;
}

static int keep(struct pp_point *point, int fd)
{
	if (fd >= 0)
		PP_VEC_PUSH(&point->fds, fd);
	return fd;
}

static int fail_bpf(const struct pp_point *point, struct pp_error *error)
{
	if (errno == EPERM)
		return pp_fail(
			error,
			"%s reads memory through BPF, which needs root, or CAP_BPF and CAP_PERFMON",
			point->request->name);
	return pp_fail_errno(error, "%s reads memory through BPF, which this kernel refuses",
			     point->request->name);
}

/* A program runs on every CPU, whichever one its event was opened for. */
static int place(struct pp_point *point, int program, int cpu, struct pp_error *error)
{
	struct pp_request probe = { .name = point->request->name,
				    .scope = PP_SCOPE_SCREENED,
				    .attr.sample_period = 1 };
	const struct pp_event_place everywhere = { -1, cpu, -1 };

	aim(point, &probe);

	const int fd = keep(point, pp_request_open(&probe, everywhere));

	if (fd < 0)
		return pp_request_explain(&probe, everywhere, errno, error);
	return ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) < 0 ? fail_bpf(point, error) : 0;
}

int pp_point_attach(struct pp_point *point, const struct pp_session *session,
		    struct pp_error *error)
{
	int cpu = 0, outputs, program;

	if (!point->needs.memory)
		return 0;
	for (size_t i = 0; i < session->descriptors.count; i++)
		cpu = PP_MAX(cpu,
			     session->descriptors.items[i].cpu); /* their numbers may have gaps */
	if ((outputs = keep(point, pp_bpf_outputs_create((unsigned int)cpu + 1))) < 0)
		return fail_bpf(point, error);
	for (size_t i = 0; i < session->descriptors.count; i++) {
		const struct pp_descriptor *descriptor = &session->descriptors.items[i];

		if (session->config.requests->list.items[descriptor->request] != point->request)
			continue;
		cpu = descriptor->cpu;
		if (pp_bpf_outputs_set(outputs, cpu, descriptor->fd) < 0)
			return fail_bpf(point, error);
	}
	if ((program = keep(point,
			    pp_bpf_load_fetcher(&point->layout, outputs, point->in_kernel))) < 0)
		return fail_bpf(point, error);
	if (place(point, program, cpu, error) < 0)
		return -1;

	/* Of the probes at one address, the last to be placed runs first. */
	const int pager = point->in_kernel ? -1 : keep(point, pp_bpf_load_pager(&point->layout));

	return pager < 0 ? 0 : place(point, pager, cpu, error);
}

int pp_point_run_first(struct pp_point *point, int program, int cpu, struct pp_error *error)
{
	return place(point, program, cpu, error);
}

void pp_point_destroy(struct pp_point *point)
{
	for (size_t i = 0; i < point->fds.count; i++)
		close(point->fds.items[i]);
	PP_VEC_FREE(&point->fds);
	PP_VEC_FREE(&point->layout.values);
	free(point->target);
	free(point);
}
