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
	message.process = pp_qemu.number;
	message.ring = self.ring;
	message.position = self.head;
	pp_soft_channel_post(pp_qemu.channel, message, payload);
}

void pp_qemu_post_text(enum pp_soft_message_type type, const char *text)
{
	pp_qemu_post((struct pp_soft_message){ type }, pp_bytes_of(text));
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

PP_COLD static void make_room_and_append(uint32_t word)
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
	*self.word = (uint32_t)(uintptr_t)data;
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

	if (info->si_code > 0)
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
