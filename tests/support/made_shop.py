"""A result made by hand that has something for every view: source, code, waits, marks and gaps."""

import os

from support.made_result import MS, MadeResult, varint

LOCK, CONDITION, SLEEP = 1, 2, 3
POINT, BEGIN, END = range(3)
BUILT_S = 1_700_000_000
TREE = "/usr/include/absent/bits/stl_tree.h"
SOURCE = """\
/* The till,
   and its lookups. */
int lookup(int key)
{
\tint at = hash(key);
\treturn stock.find(at);\t// 在庫
}

int main(void)
{
\tlookup(1);
\tcheckout();
}
"""


def add_code(made, function, first_frame, *instructions):
    """Each is (mnemonic, operands, index jumped to, name called, chain), and 16 bytes long."""
    start = 0x1000 + 16 * (made.frame(first_frame) - 1)
    for index, (mnemonic, operands, target, name, calls) in enumerate(instructions):
        chain = [n for call in reversed(calls.split("+")) for n in made.place(made.module("shop"), call)]
        offset, jump = start + 16 * index, 0 if target is None else 0x400000 + start + 16 * target
        made.add("instruction", made.place(made.module("shop"), function)[0], offset, 0x400000 + offset,
                 bytes(16), mnemonic, operands, jump, name, b"".join(map(varint, chain)))  # fmt: skip


def shop_result(folder, built_in=None, checkout="checkout", packer="packer"):
    """Two seconds of samples around a pause of half a second. Writes src/shop.c and shop.hv."""
    source = folder / "src" / "shop.c"
    source.parent.mkdir(exist_ok=True)
    source.write_text(SOURCE.replace("checkout", checkout))
    os.utime(source, (BUILT_S - 60, BUILT_S - 60))
    path = f"{built_in}/src/shop.c" if built_in else source
    made = MadeResult("shop", analysis=1)
    hashing, finding = f"lookup@{path}:5", f"lookup@{path}:6+std::_Rb_tree<int>::find@{TREE}:90"
    calling = f"lookup@{path}:6"
    for frame in (hashing, finding, calling):
        made.frame(frame)
    made.run(f"main@{path}:11;{hashing}", 200)
    made.run(f"main@{path}:11;{finding}", 700)
    made.run(f"main@{path}:11;{calling};libc.so.6!memcmp", 100)
    made.pause(500)
    made.add("mark", made.now, BEGIN, 4121, "closing")
    made.run(f"main@{path}:12;{checkout};libc.so.6!malloc", 400)
    made.add("mark", made.now, END, 4121, "")
    made.run("libc.so.6!start_thread;pack;libzip.so!deflate", 500, thread=packer)
    made.run("[truncated];libzip.so!longest_match", 100, thread=packer)
    add_code(
        made, "lookup", hashing,
        ("imull", "%edi, %eax", None, "", hashing),
        ("movq", "8(%rax), %rax", None, "", finding),
        ("callq", "0x9000", None, "memcmp@plt", calling),
        ("jne", "0x401010", 1, "", calling),
        ("retq", "", None, "", f"lookup@{path}:7"),
    )  # fmt: skip

    def wait(thread, stack, reason, at_ms, ms):
        made.add("wait", at_ms * MS, ms * MS, made.thread(thread), made.stack(stack), reason, False)

    wait(packer, "libc.so.6!start_thread;pack;take_order;libc.so.6!pthread_mutex_lock", LOCK, 0, 900)
    for nap in range(10):
        wait(None, f"main@{path}:12;{checkout};libc.so.6!usleep", SLEEP, 1900 + 30 * nap, 30)
    for spare in range(3):
        stack = "libc.so.6!start_thread;spare;libc.so.6!pthread_cond_wait"
        wait(f"spare-{spare}", stack, CONDITION, 0, 2500)
    made.add("module_status", made.module("shop"), 1, "", 2, True, True, "", BUILT_S * 10**9, "", "")
    made.add("module_status", made.module("libzip.so"), 1, "", 1, False, False, "", 0,
             "it is stripped", "Install libzip-dbgsym.")  # fmt: skip
    return made.save(folder / "shop.hv")
