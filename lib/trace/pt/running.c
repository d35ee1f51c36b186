#include "trace/pt/running.h"

#include "trace/pt/walker.h"

enum {
	/* How far the clock may lag behind a switch that the trace shows. */
	LEAD_NS = 20000,
	CRYSTAL_TICK_NS_MAX = 64,
};

static const struct pp_sideband *sideband_of(const struct pp_pt_walker *walker)
{
	return walker->code->host->sideband;
}

static uint64_t now(const struct pp_pt_walker *walker)
{
	return PP_MAX(pp_pt_time(walker->params, walker->clock.tsc), walker->running.switched_at);
}

static void take_view(struct pp_pt_walker *walker)
{
	const struct pp_pt_input *input = walker->input;
	const pp_id before = walker->view.thread;
	const uint64_t time = now(walker);

	walker->view = pp_pt_code_view(walker->code, input->owner, input->cpu,
				       walker->running.switched_at, time);
	if (input->owner.tid == -1 && !walker->params->user_only) {
		const uint64_t next =
			pp_sideband_next_switch(sideband_of(walker), input->cpu, time);

		walker->view.until = PP_MIN(walker->view.until, next);
	}
	walker->view_until = pp_pt_tsc_at(walker->params, walker->view.until);
	walker->view_until = PP_MAX(walker->view_until, walker->clock.tsc + 1);
	pp_pt_relocate(walker);
	if (walker->view.thread != before)
		pp_pt_add_event(walker, PP_PT_ON_THREAD);
}

/* A switch that is under way is left to the flow, if that will show where it happens. */
static void switch_by_time(struct pp_pt_walker *walker, bool in_flow)
{
	const uint64_t time = now(walker);
	const struct pp_switch next =
		pp_sideband_switch(sideband_of(walker), walker->input->cpu, time);
	const bool waits = in_flow && walker->code->switch_address && next.out <= time;

	walker->running.switched_at =
		waits ? PP_MAX(walker->running.switched_at, next.out - 1) : time;
}

void pp_pt_update_view(struct pp_pt_walker *walker, bool enabled)
{
	/* In a trace without the kernel, threads change only while tracing is off. */
	if (!walker->params->user_only || !enabled)
		switch_by_time(walker, walker->position);
	take_view(walker);
}

/* Page-table isolation gives a process two tables, a page apart. */
static uint64_t page_table_of(uint64_t pip)
{
	return pip >> 1 << 5 >> 13;
}

void pp_pt_running_at_psb(struct pp_pt_walker *walker, const struct pp_pt_psb *psb)
{
	/* Its TSC is exact, so no switch that lies well ahead can have happened. */
	if (psb->clock.tsc &&
	    walker->running.switched_at > pp_pt_time(walker->params, walker->clock.tsc) + LEAD_NS)
		walker->running.switched_at = 0;
	switch_by_time(walker, psb->has_ip);
	take_view(walker);
	walker->running.page_table = page_table_of(psb->pip);
	walker->running.page_table_pid = walker->view.pid;
}

void pp_pt_running_at_start(struct pp_pt_walker *walker)
{
	const uint64_t time = now(walker);
	const struct pp_switch next =
		pp_sideband_switch(sideband_of(walker), walker->input->cpu, time);

	/* A thread's tracing is turned on, and its TSC written, before its "in" is logged. */
	walker->running.switched_at = next.out <= time ? next.in : time;
	take_view(walker);
}

void pp_pt_running_at_switch(struct pp_pt_walker *walker)
{
	const struct pp_switch next = pp_sideband_switch(sideband_of(walker), walker->input->cpu,
							 walker->running.switched_at);
	const uint64_t lag = LEAD_NS + ((uint64_t)CRYSTAL_TICK_NS_MAX << walker->params->mtc_shift);

	/* Without MTC packets, there is no telling how far the clock lags. */
	if (!walker->clock.tsc || next.out == UINT64_MAX ||
	    (walker->clock.aligned && next.out > now(walker) + lag))
		return;
	walker->running.switched_at = next.in;
	take_view(walker);
}

/* Failing the address of the switch, a new page table places it better than the clock does. */
void pp_pt_running_at_pip(struct pp_pt_walker *walker, uint64_t payload)
{
	struct pp_pt_running *running = &walker->running;

	if (walker->code->switch_address || page_table_of(payload) == running->page_table)
		return;
	if (running->page_table && walker->view.pid == running->page_table_pid) {
		const uint64_t next = pp_sideband_next_switch(
			sideband_of(walker), walker->input->cpu, walker->view.time);

		if (next != UINT64_MAX && next - walker->view.time < LEAD_NS) {
			running->switched_at = next;
			take_view(walker);
		}
	}
	running->page_table = page_table_of(payload);
	running->page_table_pid = walker->view.pid;
}
