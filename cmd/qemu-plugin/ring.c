/* Each guest thread is a thread of QEMU's, and writes to a ring of its own. */
#include "plugin.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	STRETCH = PP_SOFT_RING_WORDS / 4, /* words between two looks at the recorder */
};

struct writer {
	uint32_t *word; /* that of the block being executed, or else `spare` */
	uint64_t head, limit;
	_Atomic uint64_t *published;
	uint32_t *words;
	uint64_t mask;
	uint32_t ring, child;
	bool attached;
	bool tracing;           /* it is in the scope */
	bool odd_load;          /* of a string comparison, which has two in each iteration */
	uint64_t line;          /* of the last access that was sent */
	uint32_t *repeats;      /* the open count of iterations, or NULL */
	uint64_t repeats_block; /* what was published when it was opened */
	/* Where a thread without a ring writes. */
	uint32_t spare;
	_Atomic uint64_t spare_head;
};

struct pp_qemu_process pp_qemu;

static _Thread_local struct writer self __attribute__((tls_model("initial-exec")));
static struct sigaction qemu_on_segv, qemu_on_bus;

static void post_name(struct pp_soft_message message)
{
	char name[17] = { 0 };

	prctl(PR_GET_NAME, name);
	pp_qemu_post(message, pp_bytes_of(name));
}

void pp_qemu_post_name(void)
{
	post_name((struct pp_soft_message){ PP_SOFT_NAME });
}

static void attach(enum pp_soft_message_type type)
{
	struct pp_soft_channel *channel = pp_qemu.channel;

	self = (struct writer){
		.published = &self.spare_head,
		.words = &self.spare,
		.ring = pp_soft_channel_claim(channel, pp_qemu.number),
		.attached = true,
		.tracing = self.tracing || !pp_soft_scope_is_partial(&channel->scope),
	};
	if (self.ring != PP_SOFT_NO_RING) {
		self.published = &channel->rings[self.ring].head;
		self.words = channel->words[self.ring];
		self.mask = PP_SOFT_RING_WORDS - 1;
	}
	post_name((struct pp_soft_message){ type, .thread = { getpid(), gettid() } });
}

void pp_qemu_post(struct pp_soft_message message, struct pp_bytes payload)
{
	if (!self.attached)
		attach(PP_SOFT_THREAD);
	self.word = &self.spare;
	self.repeats = NULL;
	message.process = pp_qemu.number;
	message.ring = self.ring;
	message.position = self.head;
	pp_soft_channel_post(pp_qemu.channel, message, payload);
}

void pp_qemu_post_text(enum pp_soft_message_type type, const char *text)
{
	pp_qemu_post((struct pp_soft_message){ type }, pp_bytes_of(text));
}

struct pp_soft_entries pp_qemu_ask_entries(struct pp_soft_range range, const char *path)
{
	if (!self.attached)
		attach(PP_SOFT_THREAD);
	if (self.ring == PP_SOFT_NO_RING)
		return (struct pp_soft_entries){ 0 };

	struct pp_soft_ring *ring = &pp_qemu.channel->rings[self.ring];

	ring->answered = 0;
	pp_qemu_post((struct pp_soft_message){ PP_SOFT_QUESTION, .origin = range },
		     pp_bytes_of(path));
	pp_soft_channel_await(pp_qemu.channel, &ring->answered, 1);
	return ring->answered ? ring->answer : (struct pp_soft_entries){ 0 };
}

void pp_qemu_post_all_progress(void)
{
	for (uint32_t index = 0; index < PP_SOFT_RINGS; index++) {
		struct pp_soft_ring *ring = &pp_qemu.channel->rings[index];

		if (ring->owner == pp_qemu.number)
			pp_soft_channel_post(pp_qemu.channel,
					     (struct pp_soft_message){
						     PP_SOFT_PROGRESS, .process = pp_qemu.number,
						     .ring = index, .position = ring->head },
					     pp_bytes_of(""));
	}
}

static inline void append(uint32_t word)
{
	uint32_t *place = &self.words[self.head & self.mask];

	*place = word;
	self.word = place;
	atomic_store_explicit(self.published, ++self.head, memory_order_release);
}

PP_COLD static void make_room(void)
{
	struct pp_soft_channel *channel = pp_qemu.channel;

	if (!self.attached)
		attach(PP_SOFT_THREAD);
	self.limit = self.head + STRETCH;
	if (self.ring != PP_SOFT_NO_RING && !channel->closed) {
		pp_soft_wake(&channel->work);
		pp_soft_channel_await(channel, &channel->rings[self.ring].tail,
				      self.limit - PP_SOFT_RING_WORDS);
	}
}

PP_COLD static void make_room_and_append(uint32_t word)
{
	make_room();
	append(word);
}

void pp_qemu_on_block(unsigned int vcpu, void *data)
{
	(void)vcpu;
	if (PP_UNLIKELY(self.head == self.limit))
		make_room_and_append((uint32_t)(uintptr_t)data);
	else
		append((uint32_t)(uintptr_t)data);
}

void pp_qemu_on_progress(unsigned int vcpu, void *data)
{
	(void)vcpu;
	if (PP_LIKELY(self.word)) /* a new thread may begin out of the scope */
		*self.word = (uint32_t)(uintptr_t)data;
}

void pp_qemu_on_lone_repeat(unsigned int vcpu, void *data)
{
	if (!self.word || self.word == &self.spare || *self.word != (uint32_t)(uintptr_t)data)
		pp_qemu_on_block(vcpu, data);
}

void pp_qemu_resume(void)
{
	self.tracing = true;
}

void pp_qemu_leave(uint32_t word)
{
	if (self.head == self.limit)
		make_room();
	append((word & ~(uint32_t)PP_SOFT_TAG) | PP_SOFT_LEFT);
	self.word = &self.spare;
	self.tracing = false;
}

/*
 * What follows a block's word is published with the next block, since that word may still change.
 * Only a REP instruction can fill the ring meanwhile, and as it is the last, the word is final.
 */
static inline uint32_t *add_detail(uint32_t word)
{
	if (PP_UNLIKELY(self.head == self.limit)) {
		if (self.head - *self.published > STRETCH) {
			self.word = &self.spare;
			*self.published = self.head;
		}
		make_room();
	}

	uint32_t *place = &self.words[self.head++ & self.mask];

	*place = word;
	return place;
}

static inline bool is_telling(uint32_t info, uintptr_t flags)
{
	return qemu_plugin_mem_is_store(info) == !!(flags & PP_QEMU_BY_STORE);
}

void pp_qemu_on_access(unsigned int vcpu, uint32_t info, uint64_t address, void *data)
{
	const uintptr_t flags = (uintptr_t)data;
	const uint64_t line = address >> PP_SOFT_LINE_SHIFT,
		       end = address + (1u << qemu_plugin_mem_size_shift(info)) - 1;
	const struct pp_soft_access access = { address, flags & PP_QEMU_OFFSET,
					       end >> PP_SOFT_LINE_SHIFT != line,
					       flags & PP_QEMU_HAS_SLOT &&
						       is_telling(info, flags) };

	(void)vcpu;
	/* The line that was used last is a hit, and changes nothing. */
	if (!self.tracing || (line == self.line && !access.straddles && !access.is_slot))
		return;
	self.line = line + access.straddles;
	add_detail(pp_soft_access_first(access));
	add_detail(pp_soft_access_second(access));
}

/* Versions of QEMU differ in how often they begin a REP instruction, but not in its accesses. */
void pp_qemu_on_iteration(unsigned int vcpu, uint32_t info, uint64_t address, void *data)
{
	const uint32_t one = 1 << PP_SOFT_BLOCK_SHIFT;

	(void)vcpu, (void)address;
	if (!self.tracing || !is_telling(info, (uintptr_t)data) ||
	    ((uintptr_t)data & PP_QEMU_TWO_LOADS && (self.odd_load = !self.odd_load)))
		return;
	if (self.repeats && self.repeats_block == *self.published && *self.repeats < -one) {
		*self.repeats += one;
		return;
	}
	self.repeats = add_detail(one | PP_SOFT_ITERATIONS);
	self.repeats_block = *self.published;
}

/*
 * A guest's bad access is a fault of QEMU's own, whose handler abandons the instruction with a
 * longjmp. If the handler returns, the instruction goes on. Nothing else tells whether the last
 * instruction of a block, such as a call that overflows the stack, was completed.
 */
static void on_fault(int number, siginfo_t *info, void *context)
{
	volatile uint32_t *word = self.word ? self.word : &self.spare;
	const uint32_t before = *word;

	if (info->si_code > 0 && word != &self.spare)
		*word = pp_qemu_word_at_fault(before, context);
	(number == SIGSEGV ? &qemu_on_segv : &qemu_on_bus)->sa_sigaction(number, info, context);
	*word = before;
}

static void watch_faults(int number, struct sigaction *original)
{
	if (sigaction(number, NULL, original) < 0 || !(original->sa_flags & SA_SIGINFO))
		return;

	struct sigaction ours = *original;

	ours.sa_sigaction = on_fault;
	sigaction(number, &ours, NULL);
}

/* QEMU has stopped the other threads by now, so the recorder copies just what the child gets. */
static void before_fork(void)
{
	self.child = ++pp_qemu.channel->last_process;
	pp_qemu_post((struct pp_soft_message){ PP_SOFT_FORK, .fork.child = self.child },
		     pp_bytes_of(""));
}

static void in_child(void)
{
	pp_qemu.number = self.child;
	pp_qemu_scope_in_child();
	attach(PP_SOFT_THREAD);
}

void pp_qemu_start(void)
{
	pp_qemu.number = ++pp_qemu.channel->last_process;
	attach(PP_SOFT_PROGRAM);
	watch_faults(SIGSEGV, &qemu_on_segv);
	watch_faults(SIGBUS, &qemu_on_bus);
	pthread_atfork(before_fork, NULL, in_child);
}
