// A catalogue kept in the standard containers: many hot functions, with much inlining.
#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <random>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{
struct book {
	std::string title;
	unsigned year;
	double price;
};

std::vector<book> invent(std::mt19937 &random)
{
	std::vector<book> books(5000);

	for (book &next : books) {
		std::ostringstream title;

		title << "volume " << random() % 900 << " of series " << random() % 70;
		next = { title.str(), static_cast<unsigned>(1900 + random() % 120),
			 random() % 5000 / 100.0 };
	}
	return books;
}

size_t catalogue(std::vector<book> books)
{
	static const std::regex wanted("volume ([0-9]*7) of (series|set) [1-3][0-9]");
	std::unordered_map<std::string, unsigned> copies;
	std::map<unsigned, std::deque<double>> prices;
	std::set<std::string> matches;

	std::sort(books.begin(), books.end(), [](auto &a, auto &b) { return a.title < b.title; });
	std::stable_sort(books.begin(), books.end(),
			 [](auto &a, auto &b) { return a.year < b.year; });
	for (const book &next : books) {
		copies[next.title]++;
		prices[next.year].push_back(next.price);
		if (std::regex_search(next.title, wanted))
			matches.insert(next.title);
	}
	for (auto &year : prices)
		std::sort(year.second.begin(), year.second.end());
	return copies.size() + matches.size();
}
} // namespace

int main()
{
	std::mt19937 random(1);
	size_t total = 0;

	for (int round = 0; round < 150; round++)
		total += catalogue(invent(random));
	std::printf("%zu\n", total);
}
