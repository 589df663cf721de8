"""The static program, and what `make install`, `make dist` and `make deb` produce."""

import os
import re
import shutil
import subprocess
import tarfile

import pytest

from support import machine
from support.hotview import BUILD, PROJECT, Result
from support.pages import dead_links
from support.symbolize import output
from support.workloads import require

STATIC = BUILD / "static/hotview"
pytestmark = pytest.mark.skipif(not STATIC.exists(), reason="the static program is not built")


def make(hv, *arguments):
    if not os.access(BUILD, os.W_OK):
        pytest.skip("the build folder is another user's")
    with hv.workloads.lock("make"):
        output("make", "-C", PROJECT, f"BUILD={os.path.relpath(BUILD, PROJECT)}", *arguments)


def files(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def version(hv):
    return hv.run("--version").stdout.split()[1]


def helped_options(hv):
    """For each subcommand, the long options that its --help lists."""
    listed = hv.run("--help").stdout.partition("Commands:\n")[2].partition("\n\n")[0]
    return {
        name: set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", hv.run(name, "--help").stdout, re.M))
        for name in re.findall(r"^  (\w+)", listed, re.M)
    }


@pytest.fixture
def bare(hv):
    """A prefix that runs the static program in a root that holds nothing else."""
    root = hv.folder / "root"
    root.mkdir()
    shutil.copy(STATIC, root)
    machine.need("namespaces")
    return root, [*machine.UNSHARE, f"--root={root}"]


def test_the_static_program_reports_and_draws_in_an_empty_root(hv, terminal, bare):
    root, prefix = bare
    program = hv.workloads.build("split.c", name="größe")
    hv.run("record", "-o", root / "saved.hv", "--", program, 0.2)
    assert "größe" in output(*prefix, "/hotview", "report", "--format", "csv", env=hv.environment)
    terminal.open(*prefix, "/hotview", "view")
    screen = terminal.wait_for(r"heavy .*\d%.* gr\?\?e")
    assert screen.isascii()
    terminal.press("Down")
    terminal.wait_for(r"^>.? light")
    terminal.press("q")
    assert terminal.wait_for_exit() == 0


def test_the_static_program_profiles_with_nothing_but_proc(hv, bare):
    root, prefix = bare
    (root / "proc").mkdir()
    prefix += ["--pid", "--fork", "--kill-child", "--mount-proc"]
    hv.finish(hv.spawn(*prefix, "/hotview", "demo", "-d", 0.4))
    assert Result(hv, root / "hotview-001.hv").functions()["build_index"]["total_pct"] > 10


def test_an_installed_tree_stands_alone_and_uninstalls(hv, sshd):
    where = [f"DESTDIR={hv.folder}/staged here", "PREFIX=/opt/tools"]
    make(hv, "install", *where)
    prefix = hv.folder / "staged here/opt/tools"
    assert files(prefix) >= {
        "bin/hotview",
        "include/hotview.h",
        "lib/hotview/hotview",
        "share/bash-completion/completions/hotview",
        "share/doc/hotview/docs/remote.md",
        "share/man/man1/hotview.1",
        "share/zsh/site-functions/_hotview",
    }
    assert dead_links(prefix / "share/doc/hotview") == []
    output("gcc", "-fsyntax-only", "-x", "c", prefix / "include/hotview.h")
    hv.finish(hv.spawn(prefix / "bin/hotview", "record", *sshd.options, "--", "true"))
    (sent,) = sshd.home.glob(".cache/hotview/*/hotview")
    assert sent.read_bytes() == STATIC.read_bytes()
    make(hv, "uninstall", *where)
    assert not files(prefix)


def test_the_package_depends_on_the_libraries_and_runs(hv):
    require("dpkg-shlibdeps")
    make(hv, "deb")
    (package,) = BUILD.glob(f"hotview_{version(hv)}_*.deb")
    depends = output("dpkg-deb", "--field", package, "Depends")
    for library in ("libc6 (>=", "libdw1", "libelf1", "libncursesw6", "libunwind8", "libcapstone"):
        assert library in depends
    listing = output("dpkg-deb", "--contents", package).splitlines()
    assert all(re.match(r".rw.r-.r-. root/root", line) for line in listing)
    output("dpkg-deb", "--extract", package, hv.folder / "root")
    assert "usr/share/zsh/vendor-completions/_hotview" in files(hv.folder / "root")
    demo = hv.spawn(hv.folder / "root/usr/bin/hotview", "demo", "-d", 0.3)
    assert "hash_word" in hv.finish(demo).stderr


def test_the_tarball_holds_every_tracked_file(hv):
    machine.skip_without((PROJECT / ".git").exists(), "a git clone of the project")
    make(hv, "dist")
    top = f"hotview-{version(hv)}"
    with tarfile.open(BUILD / f"{top}.tar.gz") as tarball:
        packed = {name.removeprefix(f"{top}/") for name in tarball.getnames()}
    tracked = output(require("git"), "-c", "safe.directory=*", "ls-files", "-z", cwd=PROJECT)
    assert {name for name in tracked.split("\0") if (PROJECT / name).is_file()} <= packed
    assert not any(name.startswith(("build/", ".git/")) for name in packed)


def test_the_manual_has_every_command_and_option(hv):
    source = hv.run("--generate", "man").stdout
    command = [require("groff"), "-man", "-ww", "-Tascii", "-P-cbou"]
    page = subprocess.run(command, input=source, capture_output=True, text=True)
    assert not page.stderr
    for name, options in helped_options(hv).items():
        assert f"hotview {name}" in page.stdout
        assert options <= set(re.findall(r"--[\w-]+", page.stdout))


def test_bash_offers_the_options_that_help_lists(hv):
    (hv.folder / "completion").write_text(hv.run("--generate", "bash").stdout)
    script = (
        '. ./completion; COMP_WORDS=(hotview "$@"); COMP_CWORD=$#; '
        '_hotview hotview "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    )
    helped = helped_options(hv)
    assert "--host" in helped["record"]
    for name, options in helped.items():
        offered = output("bash", "-c", script, "bash", name, "--", cwd=hv.folder).split()
        assert set(offered) == options | {"--help"}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_tab_completes_in_the_real_shell(hv, terminal, shell):
    (hv.folder / "_hotview").write_text(hv.run("--generate", shell).stdout)
    (hv.folder / "saved.hv").touch()
    (hv.folder / ".bashrc").write_text("PS1='> '; . ./_hotview")
    (hv.folder / ".zshrc").write_text(
        "PS1='> '; bindkey -e; fpath=(~ $fpath); autoload compinit; compinit -u -D"
    )
    terminal.open(require(shell), *(["-d"] if shell == "zsh" else []))
    terminal.wait_for("^>$")
    for typed, completed in (
        ("rec\t--mo\tpt\t", "record --mode[ =]ptrace"),
        ("--no-st\t-o sav\t", "--no-stacks -o saved.hv"),
        ("ctl sav\tresu\t", "ctl saved.hv resume"),
        ("report --view top\tsav\t", "report --view top-down saved.hv"),
        ("record -d 1 -- sha256su\tsav\t", "record -d 1 -- sha256sum saved.hv"),
    ):
        terminal.press("C-u")
        terminal.type(f"hotview {typed}")
        terminal.wait_for(f"^> hotview {completed}$")
