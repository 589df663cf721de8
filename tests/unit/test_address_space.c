#include "support/unit.h"

#include "unwind/address_space.h"

#define ADDRESSES 64

TEST(mappings_agree_with_a_record_of_each_address)
{
    struct address_space space = {0}, copy = {0};
    struct {
        uint32_t module;
        uint64_t offset;
    } expected[ADDRESSES] = {0};
    uint64_t seed = 1;
    for (uint32_t module = 1; module < 2000; module++) {
        uint64_t start = unit_random(&seed) % ADDRESSES, size = unit_random(&seed) % 12;
        struct mapping mapping = {start, MIN(start + size, ADDRESSES), unit_random(&seed) % 1000,
                                  module};
        address_space_map(&space, &mapping);
        for (uint64_t address = start; address < mapping.end; address++) {
            expected[address].module = module;
            expected[address].offset = mapping.offset + address - start;
        }
        address_space_copy(&copy, &space);
        for (uint64_t address = 0; address < ADDRESSES; address++) {
            const struct mapping *found = address_space_find(&copy, address);
            assert_int_equal(found ? found->module : 0, expected[address].module);
            assert_int_equal(found ? found->offset + address - found->start : 0,
                             expected[address].offset);
        }
        address_space_free(&copy);
    }
    address_space_free(&space);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mappings_agree_with_a_record_of_each_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
