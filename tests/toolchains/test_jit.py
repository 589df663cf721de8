"""Generated code is named through perf maps and jitdump files."""

import re
import subprocess
from pathlib import Path

import pytest

from support import bounds, machine
from support.hotview import DENSE, as_nobody, needs_root, wait_for
from support.collection import Collection
from support.workloads import require

UNNAMED = "[unnamed JIT code]"


@pytest.fixture
def record(hv):
    """Records a command that prints its pid first, and removes the map that it leaves."""

    def record_and_tidy(*command, mode="auto", flags=(), **options):
        result = hv.record("--mode", mode, *DENSE, *flags, "--", *command, **options)
        Path(f"/tmp/perf-{result.finished.stdout.split()[0]}.map").unlink(missing_ok=True)
        return result

    return record_and_tidy


@pytest.fixture
def generator(workloads):
    return workloads.build("generator.c")


def shares(result, *names):
    """Totals, because the interrupts of a busy machine are charged below the code that they stop."""
    functions = result.functions()
    return [functions[name]["total_pct"] if name in functions else 0 for name in names]


def record_in_two_parts(hv, generator, mode, first, then):
    """Takes the later steps once naming has caught up with the first, which begin with a name."""
    steps = [*first, "shell", "echo; read go", *then]
    collection = Collection(hv, "--mode", mode, *DENSE, "--", generator, *steps, stdin=subprocess.PIPE)
    map_path = Path(f"/tmp/perf-{collection.process.stdout.readline().strip()}.map")
    collection.process.stdout.readline()

    def has_caught_up():
        functions = collection.functions_so_far()
        return first[1] in functions and "[kernel]" not in functions

    wait_for(has_caught_up, "the first names")
    result = collection.finish(input="\n")
    map_path.unlink(missing_ok=True)
    return result


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "way, mode", [("map", "timer"), ("map", "ptrace"), ("dump", "timer"), ("dump", "ptrace")]
)
def test_functions_that_take_turns_at_one_address_get_their_own_shares(
    hv, generator, way, mode
):
    hv.require_mode(mode)
    then = [way, "second", "nap", "0.2", "run", "0.15"]
    result = record_in_two_parts(hv, generator, mode, [way, "first tenant", "run", "0.45"], then)
    # The rest is the workload reading its clock, which is where a busy machine preempts it.
    first, second = shares(result, "first tenant", "second")
    assert first + second >= result.at_least(80)
    assert first / second in bounds.ratio(3, result.effective_samples(percent=first + second))
    assert result.share("run_slot", "second") >= result.at_least(20)


STOP, CONTINUE = (["shell", f"kill -{name} $RECORDER"] for name in ("STOP", "CONT"))


@pytest.mark.parametrize("way", ["map", "dump"])
@pytest.mark.parametrize("is_first_named", [False, True])
def test_an_address_that_is_reused_while_hotview_is_held_up_is_warned_of(
    hv, record, generator, way, is_first_named
):
    hv.require_mode("timer")
    first = [way, "first", "run", "0.02", "nap", "0.4"]
    steps = [*first, *STOP] if is_first_named else [*STOP, *first]
    steps += [way, "second", "run", "0.02", "nap", "0.4", *CONTINUE, "nap", "0.1"]
    result = record(generator, *steps, mode="timer", under=["sh", "-c", 'RECORDER=$$ exec "$@"', "sh"])
    assert re.search("naming fell behind.*first and second", result.warnings())


def test_an_address_that_is_reused_all_the_time_is_told_of(record, generator):
    steps = [word for turn in range(100) for word in ("map", f"turn {turn}", "run", "0.01")]
    assert "the name of another function" in str(record(generator, *steps).report())


def test_an_address_that_was_reused_before_the_attach_is_in_no_doubt(hv, generator):
    target = hv.spawn(generator, "map", "old", "map", "new", "nap", "0.1", "shell", "echo", "run", "60")
    map_path = Path(f"/tmp/perf-{target.stdout.readline().strip()}.map")
    target.stdout.readline()
    result = hv.record(*DENSE, "-d", "0.3", "-p", target.pid)
    map_path.unlink()
    assert shares(result, "new")[0] >= result.at_least(90) and "another function" not in result.warnings()


def test_the_files_of_processes_that_have_ended_are_let_go(hv, generator):
    script = 'for turn in 1 2 3 4 5 6; do "$0" map short run 0.03; done; echo done; exec sleep 90'
    result = hv.next_result()
    recorder = hv.start("record", "-o", result.path, "--", "sh", "-c", script, generator)
    maps = [Path(f"/tmp/perf-{line.strip()}.map") for line in iter(recorder.stdout.readline, "done\n")]

    def holds_one():
        held = subprocess.run(["ls", "-l", f"/proc/{recorder.pid}/fd"], capture_output=True, text=True).stdout
        return re.search(r"\.map$|/mem$", held, re.MULTILINE)

    wait_for(lambda: "short" in result.functions() and not holds_one(), "the files to be closed", 20)
    for path in maps:
        path.unlink()


def test_a_map_written_at_exit_names_what_ran_before(record, generator):
    result = record(generator, "run", "0.2", "map", "late")
    assert shares(result, "late")[0] >= result.at_least(95)
    assert "no names" not in result.warnings()


def test_the_last_line_of_a_map_needs_no_end(record, generator):
    result = record(generator, "shell", 'printf "$ENTRY unended" >$MAP', "run", "0.1")
    assert shares(result, "unended")[0] >= result.at_least(90)


def test_a_map_that_is_written_anew_is_read_anew(hv, generator):
    then = ["shell", 'printf "$ENTRY again\\n1 1 padding\\n" >$MAP', "nap", "0.2", "run", "0.2"]
    result = record_in_two_parts(hv, generator, "auto", ["map", "once", "run", "0.2"], then)
    assert all(share in result.around((46, 50)) for share in shares(result, "once", "again"))


def test_a_jitdump_gives_lines(record, generator):
    result = record(generator, "dump", "hot", "run", "0.2")
    row = result.report("--view", "lines", "--function", "hot")["rows"][0]
    assert (row["file"], row["line"]) == ("script.txt", 7)


@pytest.mark.parametrize("way", ["dump", "map"])
@machine.needs("attach")
def test_the_machine_code_of_a_running_jit_is_kept(hv, generator, way):
    target = hv.spawn(generator, way, "hot", "run", "60")
    map_path = Path(f"/tmp/perf-{target.stdout.readline().strip()}.map")
    result = hv.record(*DENSE, "-d", "0.3", "-p", target.pid)
    map_path.unlink(missing_ok=True)
    code = result.report("--view", "assembly", "--function", "hot")["rows"]
    assert len(code) == 6 and sum(row["total_pct"] for row in code) >= result.at_least(90)


@pytest.mark.parametrize(
    "trap",
    [
        "mkfifo $MAP",
        'echo "$ENTRY planted" >$MAP.new && touch -d yesterday $MAP.new && mv $MAP.new $MAP',
        pytest.param(
            'echo "$ENTRY planted" >$MAP.new && chown 65533 $MAP.new && mv $MAP.new $MAP',
            marks=needs_root,
        ),
    ],
)
def test_a_map_that_is_not_the_processs_own_is_not_read(record, generator, trap):
    result = record(generator, "shell", trap, "run", "0.2")
    assert shares(result, UNNAMED)[0] >= result.at_least(90)
    assert "was not read" in result.warnings()


@needs_root
def test_a_link_does_not_make_root_read_its_own_file_for_the_target(hv, record, generator):
    secret = hv.folder / "secret"
    secret.touch(0o622)
    secret.chmod(0o622)
    result = record(
        *as_nobody(),
        generator,
        "shell",
        f'echo "$ENTRY secret" >{secret} && ln -s {secret} $MAP',
        "run",
        "0.2",
    )
    assert shares(result, UNNAMED)[0] >= result.at_least(90)


def test_a_container_has_its_own_map_under_its_own_pid(hv, generator):
    container = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
    machine.need("root", "namespaces")
    script = (
        'exec 3<"$0" && mount -t tmpfs none /tmp && cat <&3 >/tmp/inside && chmod +x /tmp/inside'
    )
    script += " && exec /tmp/inside map contained run 0.4"
    result = hv.record("--", *container, "sh", "-c", script, generator)
    assert result.finished.stdout.split() == ["1"]
    assert result.share("run_slot", "contained") >= result.at_least(90)


@pytest.mark.parametrize(
    "name, flag",
    [
        ("java", "PreserveFramePointer"),
        ("dotnet", "--dotnet-names"),
        ("other", "perf-PID.map"),
    ],
)
def test_unnamed_code_comes_with_the_flag_for_its_runtime(hv, record, generator, name, flag):
    (hv.folder / name).symlink_to(generator)
    assert flag in record(f"./{name}", "run", "0.1").warnings()


@pytest.mark.parametrize("version, has_flag", [("3.11", False), ("3.12", True)])
def test_a_python_that_could_name_its_functions_is_told_how(hv, workloads, version, has_flag):
    flags = ["-shared", "-fPIC", "-DWORK=_PyEval_EvalFrameDefault"]
    library = workloads.build("plugin.c", *flags, name=f"libpython{version}.so.1.0")
    result = hv.record("--", workloads.build("plugin_host.c"), "load", library, "run", "0.1")
    assert ("-X perf" in result.warnings()) == has_flag


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof", "--no-warnings"])
def test_node(hv, record, flag):
    """Without stacks V8's own frames are not read, so the names can only come from node's files."""
    (hv.folder / "spin.js").write_text(
        """console.log(String(process.pid));
        function spin(n) {
            for (let i = 0; i < 1e6; i++) n = (n * 31 + i) | 0;
            return n;
        }
        while (process.cpuUsage().user < 4e5) spin(1);"""
    )
    result = record(require("node"), "--no-turbo-inlining", flag, "spin.js", flags=["--no-stacks"])
    hot = result.report("--view", "hotspots")["rows"][0]["function"]
    if flag == "--no-warnings":
        assert hot == UNNAMED and "--perf-basic-prof" in result.warnings()
    else:
        assert "spin " in hot and "--perf-basic-prof" not in result.warnings()
    if flag == "--perf-prof":
        assert result.report("--view", "lines", "--function", hot)["rows"][0]["line"] == 3


def test_java(hv, record):
    (hv.folder / "Spin.java").write_text(
        """public class Spin {
            static long spin(long n) { for (int i = 0; i < 1000000; i++) n = n * n + i; return n; }
            public static void main(String[] arguments) {
                System.out.println(ProcessHandle.current().pid());
                long n = 1;
                for (int round = 0; round < 300; round++) n = spin(n);
                System.out.println(n);
            }
        }"""
    )
    subprocess.run([require("javac"), "Spin.java"], cwd=hv.folder, check=True)
    flags = [
        "-XX:+PreserveFramePointer",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:+DumpPerfMapAtExit",
    ]
    result = record(require("java"), *flags, "Spin")
    assert "Spin." in result.report("--view", "hotspots")["rows"][0]["function"]
