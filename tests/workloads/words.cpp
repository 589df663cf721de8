/* A log analyser that lives in std::map, std::sort and std::regex, for `seconds` of CPU time. */
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <map>
#include <regex>
#include <string>
#include <vector>

using Counts = std::map<std::string, int>;

static std::vector<std::string> make_log(int lines)
{
    std::vector<std::string> log;
    for (int i = 0; i < lines; i++)
        log.push_back("GET /item/" + std::to_string(i * 7919 % 50021) + " 200");
    return log;
}

[[gnu::noinline]] Counts count_requests(const std::vector<std::string> &log)
{
    Counts counts;
    for (int round = 0; round < 4; round++)
        for (const std::string &line : log)
            counts[line]++; // hot: map
    return counts;
}

[[gnu::noinline]] long sum_sizes(int requests)
{
    std::map<int, long> sizes;
    for (int i = 0; i < requests; i++)
        sizes[i * 40503 % 65521] += i; // hot: map
    return sizes.begin()->second;
}

[[gnu::noinline]] int find_median(int count)
{
    std::vector<int> times(count);
    std::generate(times.begin(), times.end(), [n = 1u]() mutable { return n *= 2654435761u; });
    std::sort(times.begin(), times.end()); // hot: sort
    return times[count / 2];
}

[[gnu::noinline]] int count_items(const std::vector<std::string> &log)
{
    static const std::regex pattern("/item/(\\d+)5 (2|3)\\d\\d");
    int found = 0;
    for (const std::string &line : log)
        found += std::regex_search(line, pattern); // hot: regex
    return found;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? atof(argv[1]) : 1;
    std::vector<std::string> log = make_log(20000);
    volatile long result = 0;
    while (clock() < seconds * CLOCKS_PER_SEC) {
        result += count_requests(log).size();
        result += sum_sizes(50000);
        result += find_median(200000);
        result += count_items(log);
    }
}
