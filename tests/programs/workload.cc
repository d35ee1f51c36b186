// Spends MS milliseconds of CPU in templates, lambdas, virtual calls, exceptions and libc.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace work
{
struct Task {
	virtual ~Task() = default;
	virtual size_t run(const std::vector<std::string> &words) = 0;
};

template <class Map> struct Count : Task {
	size_t run(const std::vector<std::string> &words) override
	{
		Map counts;
		for (const auto &word : words)
			counts[word]++;
		return counts.size();
	}
};

struct Sort : Task {
	size_t run(const std::vector<std::string> &words) override
	{
		auto copy = words;
		std::stable_sort(copy.begin(), copy.end(),
				 [](const std::string &a, const std::string &b) {
					 return a.size() < b.size();
				 });
		std::sort(copy.begin(), copy.end(), std::greater<std::string>());
		if (copy.empty())
			throw std::runtime_error("no words");
		return copy[0].size();
	}
};

__attribute__((noinline)) size_t descend(int depth, const std::function<size_t()> &leaf)
{
	volatile size_t result = depth ? descend(depth - 1, leaf) : leaf();
	return result;
}
} // namespace work

int main(int argc, char **argv)
{
	const clock_t limit = (argc > 1 ? atol(argv[1]) : 100) * (CLOCKS_PER_SEC / 1000);
	std::vector<std::unique_ptr<work::Task>> tasks;
	std::vector<std::string> words;
	size_t total = 0;

	tasks.emplace_back(new work::Count<std::map<std::string, int>>);
	tasks.emplace_back(new work::Count<std::unordered_map<std::string, int>>);
	tasks.emplace_back(new work::Sort);
	for (unsigned i = 0; i < 3000; i++)
		words.push_back(std::string(i % 30, 'w') + std::to_string(i * 2654435761U));
	for (int round = 0; clock() < limit; round++)
		for (auto &task : tasks)
			total += work::descend(round % 8, [&] { return task->run(words); });
	return !total;
}
