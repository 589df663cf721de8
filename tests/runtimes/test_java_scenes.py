"""What Java programs do besides running: threads, locks, native code, and code that is replaced."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import bounds, machine, runtimes
from support.collection import Collection, both_modes
from support.hotview import DENSE, as_nobody, needs_root, wait_for_work
from support.sshd import children
from support.workloads import SOURCES, require

java = runtimes.versions("openjdk", "java", "java")

APART = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Scenes::spin"]
EXACT = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
NATIVE = """#include <jni.h>
JNIEXPORT void JNICALL Java_Scenes_outwards(JNIEnv *java, jclass scenes)
{
    (*java)->CallStaticVoidMethod(java, scenes, (*java)->GetStaticMethodID(java, scenes, "inwards", "()V"));
    (*java)->ExceptionCheck(java);
}"""
LONG_NAMES = {
    "main",
    "a-name-that-is-longer-than-the-kernel-keeps",
    "café-with-a-long-name",
    "线程-😀-with-a-long-name",
    "renamed-by-another-thread",
}


@pytest.fixture(scope="module")
def classes(workloads):
    folder = workloads.folder / "java-scenes"
    javac = require("javac")
    headers = Path(shutil.which(javac)).resolve().parents[1] / "include"
    native = [f"-I{headers}", f"-I{headers}/linux", "-xc", "-", "-o", folder / "libnative.so"]
    # Another worker may be running these files already.
    with workloads.lock("java-scenes"):
        if not (folder / "libnative.so").exists():
            folder.mkdir(exist_ok=True)
            subprocess.run([javac, "-nowarn", "--release", "8", "-d", folder, SOURCES / "Scenes.java"], check=True)
            subprocess.run(["cc", "-O2", "-shared", "-fPIC", *native], input=NATIVE, text=True, check=True)
    return folder


@pytest.fixture
def play(java, classes):
    def command(seconds, *scenes, flags=()):
        library = f"-Dlibrary={classes}/libnative.so"
        return [java, *APART, *flags, library, "-cp", classes, "Scenes", seconds, *scenes]

    return command


def version_of(java):
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=True).stderr
    return int(re.search(r'"(?:1\.)?(\d+)', said)[1])


def thread_names(result):
    return {row["thread"] for row in result.report("--view", "threads", "--limit", 1000)["rows"]}


LAYOUTS = {"plain": ("timer", []), "wide": ("ptrace", ["-XX:-UseCompressedOops", "-XX:-CompactStrings"])}
if runtimes.FOLDER:
    LAYOUTS["compact"] = ("timer", ["-XX:+UseCompactObjectHeaders"])
    LAYOUTS["classes"] = ("timer", ["-XX:-UseCompressedClassPointers"])


@pytest.mark.parametrize("mode, flags", LAYOUTS.values(), ids=LAYOUTS.keys())
def test_threads_have_their_whole_names(hv, play, mode, flags):
    hv.require_mode(mode)
    flags = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseParallelGC", *flags]
    result = hv.record("--mode", mode, *DENSE, "--", *play(0.03, "names", flags=flags), under=as_nobody())
    names = thread_names(result)
    assert names >= LONG_NAMES | {"C2 CompilerThread0", "VM Thread"}
    assert any(re.search(r"GC (task thread|Thread)#\d", name) for name in names), names


@both_modes
def test_waits_have_their_reasons_and_holders(hv, play, mode):
    """The pool is large, so its list is read seldom, and the waiters that follow are not in it at first."""
    hv.require_mode(mode)
    result = hv.record("--mode", mode, "--analysis", "threading", "--", *play(0.4, "waits"), under=as_nobody())
    rows = [row for row in result.report("--view", "waits", "--limit", 1000)["rows"] if row["language"] == "java"]
    longest = {row["thread"]: row for row in sorted(rows, key=lambda row: row["wait_s"])}
    seen = {name: (row["function"], row["reason"], row["holder_thread"]) for name, row in longest.items()}
    assert seen["monitor"] == ("Scenes.wantsMonitor", "lock", "main")
    assert seen["reentrant"] == ("Scenes.wantsReentrant", "lock", "main")
    assert seen["sleep"][:2] == ("Scenes.nap", "sleep")
    assert seen["condition"][:2] == ("Scenes.expects", "condition")
    pool = max((row for row in rows if row["function"].endswith("Unsafe.park")), key=lambda row: row["wait_s"])
    assert pool["reason"] == "condition" and pool["threads"] >= 200
    locks = result.report("--view", "locks", "--limit", 1000)["rows"]
    assert {row["lock"] for row in locks if row["function"] == "Scenes.wantsMonitor"} == {"[unnamed]"}


def paths_to_spin(result, frames="language"):
    """The unmarked stacks, as text, without the frames of lambdas."""
    return {
        " ".join(name.removeprefix("Scenes").lstrip(".$") for name in stack[:-1] if "ambda" not in name)
        for stack in result.stacks("--frames", frames)
        if stack[-1] == "Scenes.spin" and not stack[0].startswith("[")
    }


SCENES = {
    "deep": ["deep repeat" + " descend" * 301],
    "exceptions": ["exceptions repeat catcher", "exceptions repeat catcher thrower"],
    "unloading": ["unloading runOdd Odd.run Odd.odd", "unloading runEven Even.run Even.even"],
    "deoptimised": ["deoptimised undone below repeat"],
    "jni": ["jni repeat outwards inwards"],
    "forks": ["forks repeat"],
}
SETTINGS = [[]]
if runtimes.FOLDER:
    SETTINGS += [["-XX:+PreserveFramePointer", "-XX:+UseSerialGC"]]
    SETTINGS += [["-XX:+UseZGC"], ["-XX:+UseShenandoahGC"], ["-Xint"], ["-XX:ReservedCodeCacheSize=3m"]]


@pytest.mark.parametrize("flags", SETTINGS, ids=lambda flags: "".join(flags) or "default")
def test_stacks_stay_true_while_code_comes_and_goes(hv, play, flags):
    flags = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockExperimentalVMOptions", *EXACT, *flags]
    result = hv.record(*DENSE, "--", *play(0.12, *SCENES, flags=flags), under=as_nobody())
    assert paths_to_spin(result) == {f"main {path}" for paths in SCENES.values() for path in paths}
    stacks = {s: share for s, share in result.stacks("--frames", "language").items() if s[-1] == "Scenes.spin"}
    marked = sum(share for stack, share in stacks.items() if stack[0].startswith("["))
    assert 100 * marked / sum(stacks.values()) <= bounds.at_most(1, result.sample_count() * sum(stacks.values()) / 100)
    assert any(re.search("outwards Java_Scenes_outwards .*inwards$", path) for path in paths_to_spin(result, "all"))
    lines = result.report("--view", "lines", "--function", "Scenes.spin")["rows"]
    source = (SOURCES / "Scenes.java").read_text().splitlines()
    assert source[lines[0]["line"] - 1].endswith("// spins")


if runtimes.FOLDER:

    def test_a_virtual_thread_has_all_its_frames_or_a_mark(hv, java, play):
        if version_of(java) < 21:
            pytest.skip("virtual threads came with Java 21")
        result = hv.record(*DENSE, "--", *play(1, "virtual"))
        assert all(path.endswith(" task" * 31 + " yielding") for path in paths_to_spin(result))
        assert "a virtual thread that has waited" in result.warnings()


def start_playing(hv, *command):
    target = hv.spawn(*command)
    assert target.stdout.readline() == "ready\n"
    return target


def watch(hv, pid, *arguments, **options):
    collection = Collection(hv, *DENSE, "-p", pid, *arguments, **options)
    collection.wait_for_samples(300)
    return collection.stop()


def doctor(hv, pid, **options):
    facts = json.loads(hv.run("doctor", "-p", pid, "--format", "json", **options).stdout)["facts"]
    return [fact["value"] for fact in facts if fact["key"].startswith("target_runtime")]


def test_attached_as_nobody_with_no_flags(hv, java, classes):
    machine.need("attach")
    target = start_playing(hv, *as_nobody(), java, "-cp", classes, "Scenes", 1, "forever")
    wait_for_work(target.pid, 0.2)
    result = watch(hv, target.pid, under=as_nobody())
    assert paths_to_spin(result) == {"main forever repeat"}
    assert "main" in thread_names(result) and "FramePointer" not in result.warnings()
    (said,) = doctor(hv, target.pid, under=as_nobody())
    assert re.fullmatch(r"HotSpot \d[\d._]*, whose frames can be read", said)


def test_an_unknown_version_is_said_to_be_unknown(hv):
    machine.need("attach")
    library = (Path(shutil.which(require("javac"))).resolve().parents[1] / "lib/server/libjvm.so").read_bytes()
    (hv.folder / "libjvm.so").write_bytes(re.sub(rb" JRE \(\d\d", b" JRE (99", library))
    target = start_playing(hv, "env", f"LD_PRELOAD={hv.folder}/libjvm.so", "sh", "-c", "echo ready; while :; do :; done")
    for said in watch(hv, target.pid).warnings(), doctor(hv, target.pid)[0]:
        assert re.search(r"HotSpot 99\S* is a version that hotview does not know", said)


@needs_root
def test_in_a_container(hv, play):
    machine.need("namespaces")
    own = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    (pid,) = children(start_playing(hv, *own, *play(1, "forever")).pid)
    result = watch(hv, pid)
    assert paths_to_spin(result) == {"main forever repeat"} and "main" in thread_names(result)


def test_over_ssh(hv, sshd, play):
    sshd.install()
    result = hv.record(*sshd.options, *DENSE, "--", *play(0.1, "exceptions"))
    assert paths_to_spin(result) == {f"main {path}" for path in SCENES["exceptions"]}


def test_collection_resumes_at_a_method(hv, play):
    result = hv.record(*DENSE, "--resume-at", "Scenes.catcher", "--", *play(0.15, "deep", "exceptions"))
    assert paths_to_spin(result) == {f"main {path}" for path in SCENES["exceptions"]}, result.warnings()
