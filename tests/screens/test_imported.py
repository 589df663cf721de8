"""A perf.data file on the screen."""

from support.made_perf_data import MadePerfData


def test_perf_data_shows_its_hotspots_and_claims_no_cpu_time(hv, screen):
    made = MadePerfData()
    made.map("/srv/server", 0x1000)
    made.sample(0x1010, 3)
    (hv.folder / "perf.data").write_bytes(made.file_form())
    view = screen("view", "perf.data")
    view.wait_for("FINISHED")
    dump = view.dump()
    assert "server+0x10" in dump.selected
    assert "CPU time not recorded" in dump.lines[1]
