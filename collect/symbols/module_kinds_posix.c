#include "symbols/module.h"

const struct module_operations *module_operations_for(const struct symbolizer_module *given)
{
    return given->kind == MODULE_KERNEL      ? &kernel_module_operations
           : given->kind == MODULE_ANONYMOUS ? &jit_module_operations
                                             : &file_module_operations;
}
