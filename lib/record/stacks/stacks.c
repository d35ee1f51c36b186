#include "record/stacks/state.h"

#include "record/capture/kernel_clock.h"
#include "record/capture/refusal.h"
#include "record/probe/point.h"
#include "record/stacks/copies.h"
#include "record/stacks/python.h"
#include "stream/history/history.h"

#include <errno.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

void pp_stacks_destroy(struct pp_stacks *stacks)
{
	if (!stacks)
		return;
	for (size_t i = 0; i < stacks->fds.count; i++)
		close(stacks->fds.items[i]);
	pp_stack_assembler_destroy(stacks->assembler);
	pp_bpf_walker_destroy(stacks->walker);
	pp_walks_free(&stacks->pending);
	pp_codes_free(&stacks->codes);
	pp_sleeping_python_free(&stacks->sleeping);
	PP_VEC_FREE(&stacks->fds);
	PP_VEC_FREE(&stacks->requests);
	free(stacks);
}

/* Later tools see an event whose samples came with whole call chains. */
static void declare(struct pp_perf_event *event, const struct pp_request *request,
		    const struct perf_event_attr *asked)
{
	const uint64_t added = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	struct pp_request shown = *request;

	shown.attr.sample_type &= ~added | asked->sample_type;
	shown.attr.sample_regs_user = asked->sample_regs_user;
	shown.attr.sample_stack_user = asked->sample_stack_user;
	shown.attr.exclude_callchain_user = 0;

	const struct pp_bytes bytes = { (const uint8_t *)shown.attr_words, event->attr_bytes.size };

	event->attr_bytes.size = 0;
	pp_attr_normalise(&event->attr_bytes, bytes, PP_HOST_IS_BIG_ENDIAN);
}

/*
 * A tracepoint runs its programs for every task, before any of its events takes a sample. The
 * program gets an event that stays disabled: on one that is inherited, it would go with the first
 * child to exit.
 */
static int attach_to_tracepoint(struct pp_stacks *stacks, const struct pp_request *request,
				struct pp_error *error)
{
	struct pp_request holder = { .attr = { PERF_TYPE_TRACEPOINT, .config = request->attr.config,
					       .disabled = 1 } };
	const int fd = pp_request_open(&holder, (struct pp_event_place){ 0, -1, -1 });
	const int program = pp_bpf_walker_program(stacks->walker, "tracepoint_walk");

	if (fd >= 0)
		PP_VEC_PUSH(&stacks->fds, fd);
	if (fd >= 0 && (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0 || errno == EEXIST))
		return 0;
	return pp_fail(error, PP_NO_PROGRAM, request->name, strerror(errno));
}

static int start_walker(struct pp_stacks *stacks, const struct pp_session *session,
			char *const *command, struct pp_error *error)
{
	const int workload = session->config.target->workload;
	struct pp_numbers pids = pp_bpf_targets_of(session);
	const int result =
		pp_bpf_walker_start(stacks->walker, &pids, workload ? command[0] : NULL, error);

	pp_numbers_free(&pids);
	return result;
}

int pp_stacks_open(struct pp_stacks *stacks, const struct pp_session *session, struct pp_defs *defs,
		   char *const *command, struct pp_error *error)
{
	if (!stacks)
		return 0;
	stacks->defs = defs;
	stacks->notes = pp_replay_notes(session->config.replay);
	stacks->assembler = pp_stack_assembler_create(defs, &stacks->codes, stacks->walker);
	for (size_t i = 0; i < stacks->requests.count; i++) {
		const struct pp_stacked_request *stacked = &stacks->requests.items[i];

		if (stacked->source)
			declare(session->config.events->list.items[i], stacked->request,
				&stacked->asked);
		if (stacked->source == PP_SOURCE_TRACEPOINT &&
		    attach_to_tracepoint(stacks, stacked->request, error) < 0)
			return -1;
	}
	/* The rows of a group that is read with its leader's samples have those samples' stacks. */
	for (size_t i = 0; i < stacks->requests.count; i++) {
		const size_t leader = pp_requests_leader(session->config.requests, i);

		if (session->config.requests->list.items[leader]->reads_group)
			stacks->requests.items[i].source = stacks->requests.items[leader].source;
	}
	return stacks->walker ? start_walker(stacks, session, command, error) : 0;
}

static bool walks_probe(const struct pp_stacks *stacks, const struct pp_request *request)
{
	for (size_t i = 0; i < stacks->requests.count; i++)
		if (stacks->requests.items[i].request == request)
			return stacks->requests.items[i].source == PP_SOURCE_PROBE;
	return false;
}

int pp_stacks_attach_probes(struct pp_stacks *stacks, struct pp_probes *probes,
			    struct pp_error *error)
{
	for (size_t i = 0; stacks && i < probes->points.count; i++)
		if (walks_probe(stacks, probes->points.items[i]->request) &&
		    pp_point_run_first(probes->points.items[i],
				       pp_bpf_walker_program(stacks->walker, "probe_walk"),
				       sched_getcpu(), error) < 0)
			return -1;
	return 0;
}

/* The ring is readable whenever it holds anything, so only its wake-ups count. */
int pp_stacks_also_wait_for(struct pp_stacks *stacks, int other)
{
	if (!stacks || !stacks->walker)
		return other;
	if (stacks->epoll < 0 && (stacks->epoll = epoll_create1(EPOLL_CLOEXEC)) >= 0) {
		PP_VEC_PUSH(&stacks->fds, stacks->epoll);
		epoll_ctl(stacks->epoll, EPOLL_CTL_ADD, other, &(struct epoll_event){ EPOLLIN });
		epoll_ctl(stacks->epoll, EPOLL_CTL_ADD, pp_bpf_walker_fd(stacks->walker),
			  &(struct epoll_event){ EPOLLIN | EPOLLET });
	}
	return stacks->epoll < 0 ? other : stacks->epoll;
}

void pp_stacks_read(struct pp_stacks *stacks)
{
	struct epoll_event ready[2];

	if (!stacks || !stacks->walker)
		return;
	epoll_wait(stacks->epoll, ready, PP_COUNT(ready), 0);
	pp_bpf_walker_read(stacks->walker);
}

/* A copy needs all registers. The row gets those that were asked for. */
static void narrow_registers(struct pp_stacks *stacks, struct pp_sample_regs *registers,
			     uint64_t sampled, uint64_t asked)
{
	size_t count = 0;

	for (size_t i = 0; i < registers->values.size / 8; i++, sampled &= sampled - 1)
		if (sampled & -sampled & asked)
			memcpy(&stacks->registers[count++], registers->values.data + 8 * i, 8);
	registers->values = (struct pp_bytes){ (const uint8_t *)stacks->registers, 8 * count };
	registers->abi = asked ? registers->abi : 0;
}

void pp_stacks_accept(struct pp_stacks *stacks, const struct pp_perf_event *event,
		      struct pp_sample *sample)
{
	const struct pp_stacked_request *stacked =
		stacks ? &stacks->requests.items[event->index] : NULL;

	if (!stacked || !stacked->source)
		return;
	if (stacked->source == PP_SOURCE_COPY) {
		pp_copies_take(&stacks->pending, &event->attr, sample);
		narrow_registers(stacks, &sample->user_regs, event->attr.regs_user,
				 stacked->asked.sample_regs_user);
	}
	sample->user_stack.size = 0;
}

static void complete_row(struct pp_stacks *stacks, struct pp_batch *batch, size_t row)
{
	const struct pp_defs *defs = stacks->defs;
	const struct pp_thread thread = pp_thread(defs, pp_get_id(batch->col[PP_COL_THREAD], row));
	const struct pp_stacked_request *stacked =
		&stacks->requests
			 .items[pp_event(defs, pp_get_id(batch->col[PP_COL_EVENT], row)).order - 1];
	const struct pp_stack_owner owner = {
		thread.pid,
		pp_get(batch->col[PP_COL_TIME], row),
		pp_get_id(batch->col[PP_COL_STACK], row),
		pp_location(defs, pp_get_id(batch->col[PP_COL_IP], row)).cpumode == PP_CPUMODE_USER,
	};

	if (stacked->source == PP_SOURCE_COPY && pp_has(batch->col[PP_COL_USER_MASK], row))
		pp_set(pp_batch_col(batch, PP_COL_USER_MASK), row, stacked->asked.sample_regs_user);
	if (!stacked->source || thread.tid <= 0)
		return;

	const struct pp_pending_walk *walk = pp_walks_claim(
		&stacks->pending, thread.tid,
		stacked->source > PP_SOURCE_SAMPLE ? PP_WALK_HIT : PP_WALK_SAMPLE, owner.time);

	pp_set(pp_batch_col(batch, PP_COL_STACK), row,
	       pp_stack_assemble(stacks->assembler, walk, &owner, stacks->notes));
}

static void note_python(struct pp_stacks *stacks, const struct pp_batch *history)
{
	const struct pp_defs *defs = stacks->defs;

	for (size_t row = 0; !stacks->python_noted && row < history->rows; row++) {
		const struct pp_mapping mapping =
			pp_mapping(defs, pp_change_at(history, defs, row).mapping);

		if (!pp_python_is_named(pp_string(defs, pp_module(defs, mapping.module).name)))
			continue;
		stacks->python_noted = true;
		pp_notes_addf(
			stacks->notes, PP_LEVEL_INFO, "no-interpreted-frames", 0,
			"Python's functions are not on the stacks: that needs BPF, and so root, or CAP_BPF and CAP_PERFMON");
	}
}

bool pp_stacks_feed(struct pp_stacks *stacks, const struct pp_item *item)
{
	if (!stacks)
		return true;
	if (pp_item_has_rows(item, PP_TABLE_RECORDS)) {
		for (size_t row = 0; row < item->batch->rows; row++)
			complete_row(stacks, item->batch, row);
		return true;
	}
	pp_stack_assembler_feed(stacks->assembler, item);
	/* The waits up to a watermark are handled after it, and so before the next. */
	if (item->type == PP_ITEM_WATERMARK) {
		pp_walks_expire(&stacks->pending, stacks->watermark);
		stacks->watermark = item->time;
	}
	if (!pp_item_has_rows(item, PP_TABLE_HISTORY))
		return true;
	if (!stacks->walker)
		note_python(stacks, item->batch);
	return stacks->writes_history;
}

uint64_t pp_stacks_walk_asleep(struct pp_stacks *stacks, struct pp_thread thread,
			       const struct pp_user_dump *dump)
{
	if (!stacks || !dump ||
	    !pp_sleeping_python_read(&stacks->sleeping, thread, pp_user_dump_place(dump).sp,
				     dump->bytes.size, &stacks->codes))
		return pp_kernel_now();

	const struct pp_walk head = { .time = pp_kernel_now(),
				      .tid = thread.tid,
				      .interpreted = (__u16)stacks->sleeping.frames.count,
				      .occasion = PP_WALK_ASLEEP,
				      .ending = PP_WALK_STUCK };
	struct pp_stack_copy *copy = pp_alloc(1, sizeof(*copy));

	copy->dump = *dump;
	pp_buf_bytes(&copy->bytes, dump->bytes);
	pp_walks_add(&stacks->pending, &head, stacks->sleeping.frames.items, copy);
	return head.time;
}

pp_id pp_stacks_of_wait(struct pp_stacks *stacks, enum pp_walk_occasion occasion,
			struct pp_thread thread, uint64_t time)
{
	const struct pp_pending_walk *walk =
		stacks ? pp_walks_claim(&stacks->pending, thread.tid, occasion, time) : NULL;

	return walk ? pp_stack_assemble(stacks->assembler, walk,
					&(struct pp_stack_owner){ thread.pid, time }, stacks->notes)
		    : 0;
}

void pp_stacks_finish(struct pp_stacks *stacks)
{
	if (stacks && stacks->walker)
		pp_bpf_walker_finish(stacks->walker, stacks->notes);
}
