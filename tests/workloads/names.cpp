// Spends equal time in functions whose symbols are mangled, overloaded, cloned or aliased.
#include "workload.h"

#include <cstdlib>
#include <map>
#include <string>

#define SHARE_S 0.06
#define INLINED __attribute__((always_inline))

namespace shop
{
template <typename Item> struct Basket {
    KEPT Item total(const std::string &) const
    {
        BURN(SHARE_S);
        return Item();
    }
};

KEPT void weigh(int)
{
    BURN(SHARE_S);
}

KEPT void weigh(double)
{
    BURN(SHARE_S);
}
} // namespace shop

namespace
{
struct Hidden {
    INLINED void both_ways()
    {
        BURN(SHARE_S / 2);
    }
};
} // namespace

__attribute__((cold, noinline)) static void rare()
{
    NO_TAIL_CALL();
}

// gcc moves the branch that calls a cold function to cloned.cold.
extern "C" KEPT void cloned(bool is_rare)
{
    BURN(SHARE_S / 2);
    if (is_rare) {
        rare();
        BURN(SHARE_S / 2);
    }
}

extern "C" KEPT void __internal_spelling()
{
    BURN(SHARE_S);
}
extern "C" void spelling() __attribute__((weak, alias("__internal_spelling")));

template <typename Lambda> KEPT static void call(Lambda lambda)
{
    lambda();
}

int main(int argc, char **argv)
{
    shop::Basket<long>().total(argv[0]);
    shop::weigh(1);
    shop::weigh(1.0);
    Hidden hidden;
    hidden.both_ways();
    void (Hidden::*volatile out_of_line)() = &Hidden::both_ways;
    (hidden.*out_of_line)();
    call([]() INLINED { BURN(SHARE_S); });
    call([]() INLINED { BURN(SHARE_S); });
    cloned(argc > 0);
    spelling();
    std::map<std::string, int> counts;
    for (int i = 0; i < argc; i++)
        counts[argv[i]]++;
    return counts.empty();
}
