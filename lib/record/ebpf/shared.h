/* What all the BPF programs share with the recorder. Define __u64 first. */
#pragma once

enum {
	PP_PT_REGS_WORDS = 36 /* room for the part of struct pt_regs that is read, on any machine */
};

static inline __u64 pp_digest_word(__u64 digest, __u64 word)
{
	digest = (digest ^ word) * 0x9e3779b97f4a7c15;
	return digest ^ digest >> 32;
}
