// Overloads, templates and members, for probes.
#include <string>

#define KEPT __attribute__((noinline))

volatile long sink;

namespace text
{
struct Base {
	int id = 7;
};

struct Parser : Base {
	KEPT void feed(int count)
	{
		sink = count + id;
	}
	KEPT void feed(const char *word, int count)
	{
		sink = word[0] + count + id;
	}
	KEPT void feed(const std::string &line, long count)
	{
		sink = line[0] + count + id;
	}
};

template <typename T> KEPT void twice(T count)
{
	sink = 2 * count;
}

namespace
{
inline __attribute__((always_inline)) void hidden(int count)
{
	sink = count;
}
} // namespace
} // namespace text

int main(int argc, char **)
{
	text::Parser parser;

	parser.feed(argc);
	parser.feed("word", argc + 1);
	parser.feed(std::string("line"), argc + 2);
	text::twice<int>(argc + 3);
	text::twice<long>(argc + 4);
	text::hidden(argc + 5);
}
