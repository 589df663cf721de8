"""Three machines, each booted once. A test names its own with `pytest.mark.xdist_group`."""

import pytest

from rigs.arm64.guest import GuestHotview, Image, Machine, miswire_pmu_interrupt

MACHINES = {
    # Every instruction takes 2 ns of a 1 GHz clock, so cycles per instruction are exactly 2.
    "counters": ["-cpu", "max,pauth-impdef=on,sve=off,sme=off", "-icount", "shift=1"],
    "no-counters": ["-cpu", "cortex-a72,pmu=off", "-smp", "2"],
    "silent-counters": ["-cpu", "cortex-a72"],
}


@pytest.fixture(scope="session")
def boot(workloads):
    image = Image(workloads)
    booted = {}

    def machine(name):
        if name not in booted:
            options = ["-M", "virt", *MACHINES[name]]
            if name == "silent-counters":
                miswire_pmu_interrupt(options, workloads.folder / "silent.dtb")
                options += ["-dtb", workloads.folder / "silent.dtb"]
            booted[name] = Machine(image, *options)
        return booted[name]

    yield machine
    for each in booted.values():
        each.close()


@pytest.fixture
def hv(boot, request):
    hotview = GuestHotview(boot(request.node.get_closest_marker("xdist_group").args[0]))
    yield hotview
    hotview.close()
