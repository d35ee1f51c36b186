/* Uses the public header. "print FIELD..." lists records; "make" writes some; "mark" adds some. */
#include <perfpipe.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int print(int count, char **names)
{
	struct perfpipe_reader *in = perfpipe_open("-");
	struct perfpipe_field *fields[16];
	int status;

	for (int i = 0; i < count; i++)
		fields[i] = perfpipe_field(in, names[i]);
	while ((status = perfpipe_read(in)) > 0) {
		printf("%" PRIu64 " %" PRIu64, perfpipe_count(in), perfpipe_period(in));
		for (int i = 0; i < count; i++) {
			uint64_t number;

			if (perfpipe_number(fields[i], &number))
				printf(" #%" PRIx64, number);
			else
				printf(" %s",
				       perfpipe_text(fields[i]) ? perfpipe_text(fields[i]) : "-");
		}
		putchar('\n');
	}
	fprintf(stderr, "%s%s", perfpipe_notes(in), perfpipe_error(in));
	status = status < 0 || perfpipe_field(in, "late");
	perfpipe_close(in);
	return status;
}

static int make(const char *format, const char *time)
{
	struct perfpipe_writer *out = perfpipe_create(1, format, NULL);

	if (!out)
		return 2;
	for (uint64_t i = 0; i < 20000; i++) {
		perfpipe_set_text(out, "event", "query");
		perfpipe_set_text(out, "table", i % 4 ? "orders" : "users");
		perfpipe_set_number(out, "ip", UINT64_C(0xffffffff81000000));
		perfpipe_set_number(out, "period", 3);
		perfpipe_set_text(out, "time", i == 7 ? time : NULL);
		perfpipe_write(out);
	}
	return perfpipe_finish(out, NULL) != 0;
}

static int mark(void)
{
	struct perfpipe_reader *in = perfpipe_open("-");
	struct perfpipe_writer *out = perfpipe_create(1, "binary", in);

	for (int more = 1; more > 0;) {
		more = perfpipe_read(in);
		perfpipe_keep(out);
		perfpipe_set_text(out, "event", "mark");
		perfpipe_write(out);
	}

	const int failure = perfpipe_finish(out, NULL);

	perfpipe_close(in);
	return failure != 0;
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "print"))
		return print(argc - 2, argv + 2);
	return !strcmp(argv[1], "make") ? make(argv[2], argv[3]) : mark();
}
