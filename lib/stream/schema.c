#include "stream/schema.h"

static const char *const cpumodes[] = { "unknown",    "kernel",       "user",
					"hypervisor", "guest-kernel", "guest-user" };
static const char *const roles[] = { "code", "return", "data", "truncated" };
static const char *const module_kinds[] = {
	"file", "kernel", "kmod", "vdso", "anon", "bpf", "code"
};
static const char *const insn_kinds[PP_INSN_KIND_END] = {
	"plain",    "conditional", "jump",    "call",      "indirect-jump", "indirect-call",
	"return",   "syscall",     "sysret",  "interrupt", "iret",          "far-jump",
	"far-call", "far-return",  "vmentry", "ptwrite",
};

const struct pp_choices pp_cpumode_names = { cpumodes, PP_COUNT(cpumodes) };
const struct pp_choices pp_role_names = { roles, PP_COUNT(roles) };
const struct pp_choices pp_insn_kind_names = { insn_kinds, PP_COUNT(insn_kinds) };
static const struct pp_choices module_kind_names = { module_kinds, PP_COUNT(module_kinds) };

/* clang-format off */
#define MEMBER(def, member, type, kind, choices) \
	{ #member, offsetof(struct pp_##def, member), PP_MEMBER_##type, kind, choices }
#define NUMBER(def, member, type)  MEMBER(def, member, type, PP_NO_KIND, NULL)
#define CHOICE(def, member, names) MEMBER(def, member, CHOICE, PP_NO_KIND, &(names))
#define TEXT(def, member)          MEMBER(def, member, TEXT, PP_STRING, NULL)
#define BLOB(def, member)          MEMBER(def, member, BLOB, PP_STRING, NULL)
#define ID(def, member, kind)      MEMBER(def, member, ID, kind, NULL)
#define SCHEMA(def)                { #def, sizeof(struct pp_##def), def##_members, PP_COUNT(def##_members) }

static const struct pp_member event_members[] = {
	TEXT(event, name),
	NUMBER(event, flags, U32),
	NUMBER(event, order, U32),
	BLOB(event, attr),
	TEXT(event, leader),
	TEXT(event, format),
	TEXT(event, trace),
	BLOB(event, params),
};

static const struct pp_member thread_members[] = {
	NUMBER(thread, pid, I32),
	NUMBER(thread, tid, I32),
	TEXT(thread, comm),
};

static const struct pp_member module_members[] = {
	TEXT(module, name),
	TEXT(module, path),
	CHOICE(module, kind, module_kind_names),
	TEXT(module, arch),
	BLOB(module, build_id),
	NUMBER(module, inode, U64),
	NUMBER(module, device, U64),
	NUMBER(module, generation, U64),
	NUMBER(module, mtime, U64),
	BLOB(module, image),
	TEXT(module, anchor),
};

static const struct pp_member mapping_members[] = {
	ID(mapping, module, PP_MODULE),
	NUMBER(mapping, start, ADDRESS),
	NUMBER(mapping, end, ADDRESS),
	NUMBER(mapping, pgoff, ADDRESS),
	NUMBER(mapping, pid, I32),
	NUMBER(mapping, prot, U32),
	NUMBER(mapping, flags, U32),
};

static const struct pp_member symbol_members[] = {
	TEXT(symbol, name),
	NUMBER(symbol, offset, ADDRESS),
	NUMBER(symbol, size, U64),
	TEXT(symbol, linkage),
	NUMBER(symbol, flags, U32),
	TEXT(symbol, declared_in),
};

static const struct pp_member frame_members[] = {
	ID(frame, symbol, PP_SYMBOL),
	TEXT(frame, file),
	NUMBER(frame, line, U32),
	ID(frame, outer, PP_FRAME),
	NUMBER(frame, column, U32),
	NUMBER(frame, discriminator, U32),
	NUMBER(frame, function_line, U32),
};

static const struct pp_member location_members[] = {
	ID(location, mapping, PP_MAPPING),
	NUMBER(location, address, ADDRESS),
	CHOICE(location, cpumode, pp_cpumode_names),
	CHOICE(location, role, pp_role_names),
	ID(location, frame, PP_FRAME),
};

static const struct pp_member stack_members[] = {
	ID(stack, location, PP_LOCATION),
	ID(stack, caller, PP_STACK),
};

const struct pp_schema pp_schemas[PP_KIND_END] = {
	[PP_STRING]   = { .name = "string" },
	[PP_EVENT]    = SCHEMA(event),
	[PP_THREAD]   = SCHEMA(thread),
	[PP_MODULE]   = SCHEMA(module),
	[PP_MAPPING]  = SCHEMA(mapping),
	[PP_SYMBOL]   = SCHEMA(symbol),
	[PP_FRAME]    = SCHEMA(frame),
	[PP_LOCATION] = SCHEMA(location),
	[PP_STACK]    = SCHEMA(stack),
	[PP_PATH]     = { .name = "path" },
};
/* clang-format on */
