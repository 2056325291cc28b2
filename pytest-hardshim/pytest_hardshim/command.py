"""What the `hardshim` fixture does, by way of the command and its libraries."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Iterator, Mapping, Sequence, Union

from .process import Child, HardshimError, Result, Start
from .window import Window, held

Word = Union[str, "os.PathLike[str]"]

GUARDS = ("raf", "raceguard")
SETTINGS = ("HARDSHIM_", "RACEGUARD_", "RAF_", "MKTEMP_DOCTORED_")


def _words(argv: Sequence[Word]) -> list[str]:
    if isinstance(argv, str) or not argv:
        raise TypeError(f"a command is a list of words, not {argv!r}")
    return [os.fspath(word) for word in argv]


def _environment(added: Mapping[str, Word] | None) -> dict[str, str]:
    """Only the test chooses settings. Any log but stderr can fall back to syslog."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}
    env.update((name, os.fspath(value)) for name, value in (added or {}).items())
    return {**env, "HARDSHIM_LOG": "stderr"}


def _shell_line(words: Sequence[str], env: Mapping[str, Word] | None, cwd: Word | None) -> str:
    """What to paste into a shell to run the same command again."""
    settings = [f"{name}={os.fspath(value)}" for name, value in (env or {}).items()]
    line = shlex.join(["env", *settings, *words] if settings else words)
    return f"cd {shlex.quote(os.path.abspath(cwd))} && {line}" if cwd else line


def _check_loaded(result: Result) -> None:
    for line in result.stderr.splitlines():
        if "from LD_PRELOAD cannot be preloaded" in line:
            raise HardshimError(f"a program ran without a library: {line}")


class Hardshim:
    """`place` is the command, a build directory or a prefix; by default PATH is searched.
    Folders in `scratch` stand for shared ones."""

    def __init__(self, place: Word | None = None, scratch: Word | None = None) -> None:
        self._scratch = scratch
        tails = ("", "hardshim/hardshim", "bin/hardshim")
        names = [str(Path(place, tail).absolute()) for tail in tails] if place else ["hardshim"]
        found = next(filter(None, map(shutil.which, names)), None)
        if not found:
            raise HardshimError(
                f"there is no hardshim command in {place or 'PATH'}; install hardshim, or name its "
                "build directory with --hardshim, $PYTEST_HARDSHIM or the ini value 'hardshim'"
            )
        self.command = Path(found).absolute()

    def assert_no_race(
        self,
        argv: Sequence[Word],
        *,
        guard: bool = False,
        exposed_only: bool = False,
        baseline: Word | None = None,
        reset: str | None = None,
        max_runs: int | None = None,
        timeout: float | None = None,
        env: Mapping[str, Word] | None = None,
        cwd: Word | None = None,
    ) -> None:
        """Runs `hardshim race --prove`. A finding is an AssertionError, no answer HardshimError."""
        __tracebackhide__ = True
        flags = {"--guard": guard, "--exposed-only": exposed_only}
        values = {"--baseline": baseline, "--max-runs": max_runs, "--timeout": timeout}
        values.update({"--reset": reset, "--scratch": self._scratch})
        words = ["race", "--prove", *(flag for flag, wanted in flags.items() if wanted)]
        words += [f"{option}={value}" for option, value in values.items() if value is not None]
        words += ["--", *_words(argv)]
        done = self._ask(words, env, cwd)
        report = f"{_shell_line([str(self.command), *words], env, cwd)}\n\n{done.stdout}"
        if done.stderr:
            report += f"\nOutput of the runs:\n{done.stderr}"
        if done.returncode == 1:
            raise AssertionError(f"a file race was found by: {report}")
        if done.returncode != 0:
            raise HardshimError(f"the test is incomplete (status {done.returncode}): {report}")

    @contextmanager
    def hold(
        self,
        argv: Sequence[Word],
        *,
        match: Word | None = None,
        use: Word | None = None,
        guards: Sequence[str] = (),
        env: Mapping[str, Word] | None = None,
        timeout: float = 60,
        **options: Any,
    ) -> Iterator[Window]:
        """Runs the block while the command is held: after mktemp or its kin, after it finds a name
        missing that fits the glob `match`, or before it uses one that fits the glob `use`."""
        # The race guard makes some calls itself, so a library behind it would not see them.
        start = self._starter(argv, [self._doctored, *self._guards(guards)], env, options)
        with held(start, os.fspath(match or ""), os.fspath(use or ""), timeout) as window:
            yield window
        _check_loaded(window.result)

    def run(
        self,
        argv: Sequence[Word],
        *,
        guards: Sequence[str] = GUARDS,
        env: Mapping[str, Word] | None = None,
        timeout: float = 60,
        **options: Any,
    ) -> Result:
        """Runs the command under the guards. Other options are those of subprocess.Popen."""
        start = self._starter(argv, self._guards(guards), env, options)
        with ExitStack() as stack:
            child = Child(stack, partial(start, {}), timeout)
            child.wait()
            result = child.finish()
        _check_loaded(result)
        return result

    def _ask(
        self, words: Sequence[str], env: Mapping[str, Word] | None = None, cwd: Word | None = None
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [str(self.command), *words],
            env=_environment(env),
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="backslashreplace",
        )

    @cached_property
    def _libraries(self) -> dict[str, Path]:
        """The command knows where its guards are."""
        show = ["run", "--", "/bin/sh", "-c", 'echo "$LD_PRELOAD"']
        done = self._ask(show, {"LD_PRELOAD": ""})
        if done.returncode != 0:
            raise HardshimError(f"{self.command} cannot load its guards: {done.stderr}")
        return dict(zip(GUARDS, map(Path, done.stdout.split())))

    def _guards(self, names: Sequence[str]) -> list[Path]:
        if not set(names) <= set(GUARDS):
            raise ValueError(f"guards is a list of 'raf' and 'raceguard', not {names!r}")
        return [self._libraries[name] for name in names]

    @property
    def _doctored(self) -> Path:
        beside = self._libraries["raf"].parent
        for directory in (beside / "hardshim", beside.parent / "libmktemp-doctored"):
            if (directory / "libmktemp-doctored.so").exists():
                return directory / "libmktemp-doctored.so"
        raise HardshimError(
            f"{self.command} lacks libmktemp-doctored.so; install hardshim-doctored"
        )

    def _check_reach(self, name: str, env: Mapping[str, str], cwd: Word | None) -> None:
        """Asks `hardshim status`. `hardshim run` would drop root's settings, the log among them."""
        path = name if "/" in name else shutil.which(name, path=env.get("PATH"))
        if not path:
            raise HardshimError(f"there is no {name} in PATH")
        done = self._ask(["status", "--json", "--", path], {"PATH": env.get("PATH", "")}, cwd)
        if not done.stdout:
            raise HardshimError(done.stderr.strip())
        status = json.loads(done.stdout)
        # That a program has no guard of its own is no obstacle.
        obstacles = [problem for problem in status["problems"] if "has no guard" not in problem]
        if status["privilege"]:
            obstacles.append(f"it is {status['privilege']}, so the loader ignores LD_PRELOAD")
        if status["go"]:
            obstacles.append("it is a Go program, which makes its own system calls")
        if obstacles:
            raise HardshimError(f"a preload cannot reach {name}: {'; '.join(obstacles)}")

    def _starter(
        self,
        argv: Sequence[Word],
        libraries: Sequence[Path],
        added: Mapping[str, Word] | None,
        options: Mapping[str, Any],
    ) -> Start:
        words, env = _words(argv), _environment(added)
        if libraries:
            self._check_reach(words[0], env, options.get("cwd"))
            env["LD_PRELOAD"] = " ".join([env.get("LD_PRELOAD", ""), *map(str, libraries)]).strip()
        env.setdefault("RACEGUARD_MODE", "deny")
        options = {"stdin": subprocess.DEVNULL, **options}
        return lambda more, **ours: subprocess.Popen(words, env={**env, **more}, **options, **ours)
