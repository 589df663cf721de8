/* A few seconds of work for a compiler. */
#include <regex>

int main(int argc, char **argv)
{
    return std::regex_search(argv[0], std::regex(argv[argc - 1]));
}
