/* Runs a small bytecode program N times: a workload whose hot paths a compiler cannot guess. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum opcode {
	PUSH,
	LOAD,
	STORE,
	ADD,
	MULTIPLY,
	HALVE,
	IS_ODD,
	EQUALS,
	JUMP,
	JUMP_IF,
	STOP
};

struct machine {
	int64_t stack[16], variables[2];
	size_t depth;
	int64_t sign_flips;
};

/* Counts in variable 1 the steps that Collatz's rule takes from variable 0 down to 1. */
static volatile int collatz[] = {
	LOAD, 0,    PUSH, 1,      EQUALS,   JUMP_IF, 38,   LOAD, 1,     PUSH,  1,    ADD,  STORE,
	1,    LOAD, 0,    IS_ODD, JUMP_IF,  26,      LOAD, 0,    HALVE, STORE, 0,    JUMP, 0,
	LOAD, 0,    PUSH, 3,      MULTIPLY, PUSH,    1,    ADD,  STORE, 0,     JUMP, 0,    STOP,
};

static void complain(const struct machine *machine, const char *what)
{
	fprintf(stderr, "%s at depth %zu\n", what, machine->depth);
}

static void push(struct machine *machine, int64_t value)
{
	if (machine->depth == 16) {
		complain(machine, "overflow");
		for (size_t i = 0; i < 16; i++)
			fprintf(stderr, "%zu: %jd\n", i, (intmax_t)machine->stack[i]);
		machine->depth = 0;
	}
	if (value < 0)
		machine->sign_flips += printf("negative: %jd %jd\n", (intmax_t)value,
					      (intmax_t)machine->variables[1]);
	machine->stack[machine->depth++] = value;
}

static int64_t pop(struct machine *machine)
{
	if (!machine->depth) {
		complain(machine, "underflow");
		return 0;
	}
	return machine->stack[--machine->depth];
}

__attribute__((noinline)) static void run(struct machine *machine, const volatile int *code)
{
	for (size_t at = 0;;) {
		const int opcode = code[at++];
		int64_t value;

		switch (opcode) {
		case PUSH:
			push(machine, code[at++]);
			break;
		case LOAD:
			push(machine, machine->variables[code[at++]]);
			break;
		case STORE:
			machine->variables[code[at++]] = pop(machine);
			break;
		case ADD:
			value = pop(machine);
			push(machine, value + pop(machine));
			break;
		case MULTIPLY:
			value = pop(machine);
			push(machine, value * pop(machine));
			break;
		case HALVE:
			push(machine, pop(machine) / 2);
			break;
		case IS_ODD:
			push(machine, pop(machine) & 1);
			break;
		case EQUALS:
			value = pop(machine);
			push(machine, value == pop(machine));
			break;
		case JUMP:
			at = (size_t)code[at];
			break;
		case JUMP_IF:
			at = pop(machine) ? (size_t)code[at] : at + 1;
			break;
		default:
			return;
		}
	}
}

int main(int argc, char **argv)
{
	const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
	struct machine machine = { 0 };

	for (long start = 1; start <= count; start++) {
		machine.variables[0] = start;
		run(&machine, collatz);
	}
	printf("%jd\n", (intmax_t)machine.variables[1]);
	return 0;
}
