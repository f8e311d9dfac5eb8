"""Timers for the nightly run and for reminders, in the platform's own scheduler: launchd, systemd or cron."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from typing import Protocol

import platformdirs

from elroy_like import config, files, text
from elroy_like.config import Settings
from elroy_like.errors import ElroyError
from elroy_like.text.redaction import redact

NIGHTLY_AT = time(3, 30)
_COMMANDS = {"nightly": ("nightly",), "reminders": ("due", "--notify")}
# A scheduler starts jobs with an almost empty environment, so these are passed on. No provider's key is among them.
_FOLDER_VARIABLES = ("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "PYTHONPATH")
_DESKTOP_VARIABLES = ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
_ADDRESS = re.compile(r"_(?:API_BASE|BASE_URL|RUNTIME_ENDPOINT)$")
# A vault that has moved must not be made anew, and what a job prints must not end up in the system's log.
_GUARD = 'test -e "$0/elroy.toml" || test -e "$0/.git" || exit 1; exec "$@" >/dev/null'


@dataclass(frozen=True)
class Job:
    """A command for a scheduler to run."""

    name: str
    command: list[str]
    at: time | None  # daily at this time, or else every minute


@dataclass(frozen=True)
class Timer:
    """An installed job, as it is shown to the user."""

    job: str  # nightly or reminders
    when: str
    scheduler: str
    name: str


class Scheduler(Protocol):
    label: str

    def add(self, job: Job) -> None: ...
    def remove(self, name: str) -> None: ...
    def find(self, name: str) -> str | None:
        """When the job runs, if it is installed."""


def install(vault: Path, at: time = NIGHTLY_AT) -> list[Timer]:
    """Install a vault's timers in the best scheduler, replacing any that it has. `at` is the nightly run's time."""
    if not (schedulers := _available()):
        raise ElroyError("There is no systemd user session, launchd or cron here. Keep this running: elroy-like watch")
    jobs = [Job(_name(vault, job), _command(vault, job), at if job == "nightly" else None) for job in _COMMANDS]
    remove(vault)
    for job in jobs:
        try:
            schedulers[0].add(job)
        except ElroyError:
            if schedulers[0].find(job.name):  # its files were written, but the scheduler refused them
                schedulers[0].remove(job.name)
            raise
    files.write_atomically(_records() / _name(vault, "vault"), os.fsencode(vault))
    return installed(vault)


def are_possible() -> bool:
    return bool(_available())


def installed(vault: Path) -> list[Timer]:
    return [timer for _, timer in _found(vault)]


def remove(vault: Path) -> list[Timer]:
    found = _found(vault)
    for scheduler, timer in found:
        scheduler.remove(timer.name)
    (_records() / _name(vault, "vault")).unlink(missing_ok=True)
    return [timer for _, timer in found]


def stranded() -> list[str]:
    """A message for each vault that has timers and is no longer at its place, so that they cannot run."""
    vaults = [Path(os.fsdecode(record.read_bytes())) for record in sorted(_records().glob("elroy-like-*"))]
    return [
        f"The timers for the nightly run and reminders fail, since there is no vault at {vault}. Remove them with: "
        f"elroy-like schedule remove --vault {shlex.quote(str(vault))}. If you moved it, also run: "
        "elroy-like schedule install"
        for vault in vaults
        if not any(os.path.exists(vault / name) for name in ("elroy.toml", ".git"))
    ]


def _records() -> Path:
    """The folder that names the vaults with timers. It lies outside them, since a vault may move."""
    return platformdirs.user_state_path("elroy-like") / "timers"


def _found(vault: Path) -> list[tuple[Scheduler, Timer]]:
    return [
        (scheduler, Timer(job, when, scheduler.label, _name(vault, job)))
        for scheduler in _available()
        for job in _COMMANDS
        if (when := scheduler.find(_name(vault, job)))
    ]


def _available() -> list[Scheduler]:
    """The usable schedulers, the best first. Containers and WSL often have `systemctl` and no user session."""
    if sys.platform == "darwin":
        return [Launchd()]
    schedulers: list[Scheduler] = []
    if shutil.which("systemctl") and _call("systemctl", "--user", "show-environment").returncode == 0:
        schedulers.append(Systemd())
    if shutil.which("crontab"):
        schedulers.append(Cron())
    return schedulers


def _name(vault: Path, job: str) -> str:
    return f"elroy-like-{job}-{files.digest(str(vault))[:8]}"


def _command(vault: Path, job: str) -> list[str]:
    addresses = _address_variables(config.load(vault=vault))
    wanted = (*_FOLDER_VARIABLES, *_DESKTOP_VARIABLES, *addresses)
    passed = {
        name: value
        for name, value in sorted(os.environ.items())
        if name in wanted or (name.startswith("ELROY_LIKE_") and name != "ELROY_LIKE_VAULT")
        if value == redact(value) and not re.search(r"://[^/]*@|\?", value)  # an address can hold a password
    }
    if os.getenv("ELROY_LIKE_NOTIFY_URL"):
        raise ElroyError(
            "ELROY_LIKE_NOTIFY_URL is a secret, so it is not written into a timer. Unset it, and give the address with:"
            " elroy-like config notify_url URL"
        )
    if lost := [name for name in addresses if name not in passed]:
        raise ElroyError(
            f"{lost[0]} may hold a password, so it is not written into a timer, and without it the timer would address"
            " another host. Unset it, and give the address with: elroy-like config api_base URL"
        )
    programs = [found for program in ("git", "notify-send") if (found := shutil.which(program))]
    passed["PATH"] = ":".join(dict.fromkeys([*map(os.path.dirname, programs), "/usr/bin", "/bin"]))
    command = ["/bin/sh", "-c", _GUARD, str(vault), "env", *map("=".join, passed.items())]
    command += [sys.executable, "-P", "-m", "elroy_like", "--vault", str(vault), *_COMMANDS[job]]
    if odd := next((part for part in command if not part.isprintable()), None):
        raise ElroyError(f"A timer cannot hold the control character in {odd!r}. Rename it, or use: elroy-like watch")
    return command


def _address_variables(settings: Settings) -> list[str]:
    """The environment variables that say where the configured models are, such as OLLAMA_API_BASE."""
    names = [name for name in (settings.chat_model, settings.fast_model) if name and not config.is_embedded(name)]
    providers = [name.partition("/")[0].partition("_")[0].upper() if "/" in name else "" for name in names]
    if "BEDROCK" in providers:
        providers.append("AWS_")
    prefixes = ("ELROY_LIKE_", "OPENAI_", *providers) if names else ()
    return [name for name, value in os.environ.items() if value and name.startswith(prefixes) and _ADDRESS.search(name)]


def _when(hour: object = None, minute: object = None) -> str:
    return "every minute" if hour is None else f"daily at {hour:0>2}:{minute:0>2}"


class Systemd:
    label = "systemd"

    def add(self, job: Job) -> None:
        escaped = [re.sub(r'[\\"]', r"\\\g<0>", part).replace("%", "%%").replace("$", "$$") for part in job.command]
        start = " ".join(f'"{part}"' for part in escaped)
        # Persistent: a run that was missed while the machine was off is made up for.
        calendar = f"*-*-* {job.at:%H:%M}:00\nPersistent=true" if job.at else "minutely\nAccuracySec=1s"
        heading = f"[Unit]\nDescription={job.name}\n\n"
        service = f"{heading}[Service]\nType=oneshot\nNice=10\nExecStart={start}\n"
        timer = f"{heading}[Timer]\nOnCalendar={calendar}\n\n[Install]\nWantedBy=timers.target\n"
        files.write_atomically(self._unit(job.name, "service"), service.encode())
        files.write_atomically(self._unit(job.name, "timer"), timer.encode())
        _require("systemctl", "--user", "daemon-reload")
        _require("systemctl", "--user", "enable", "--now", f"{job.name}.timer")

    def remove(self, name: str) -> None:
        _call("systemctl", "--user", "disable", "--now", f"{name}.timer")
        for kind in ("timer", "service"):
            self._unit(name, kind).unlink(missing_ok=True)
        _call("systemctl", "--user", "daemon-reload")

    def find(self, name: str) -> str | None:
        if not (unit := self._unit(name, "timer")).exists():
            return None
        clock = re.search(r"OnCalendar=.* (\d+):(\d+)", files.decode(unit.read_bytes()))
        return _when(*clock.groups()) if clock else _when()

    def _unit(self, name: str, kind: str) -> Path:
        return platformdirs.user_config_path() / "systemd" / "user" / f"{name}.{kind}"


class Cron:
    """The user's crontab. Our lines end with their job's name, and every other line is kept byte for byte."""

    label = "cron"

    def add(self, job: Job) -> None:
        when = f"{job.at.minute} {job.at.hour} * * *" if job.at else "* * * * *"
        # To cron a bare % ends the command, even within quotes.
        command = " ".join("\\%".join(map(shlex.quote, part.split("%"))) for part in job.command)
        self._write([*self._lines(), f"{when} {command} # {job.name}"])

    def remove(self, name: str) -> None:
        self._write([line for line in self._lines() if not line.endswith(f"# {name}")])

    def find(self, name: str) -> str | None:
        for line in self._lines():
            if line.endswith(f"# {name}"):
                clock = re.match(r"(\d+) (\d+) ", line)
                return _when(clock[2], clock[1]) if clock else _when()
        return None

    def _lines(self) -> list[str]:
        listed = _call("crontab", "-l")
        # Any other failure must not pass for an empty table, which we would then write over the real one.
        if listed.returncode and not re.search(rb"no crontab|No such file|\A\s*\Z", listed.stderr):
            raise _failure(listed)
        return os.fsdecode(listed.stdout).removesuffix("\n").split("\n") if listed.stdout else []

    def _write(self, lines: list[str]) -> None:
        _require("crontab", "-", stdin=os.fsencode("".join(f"{line}\n" for line in lines)))


class Launchd:
    label = "launchd"

    def add(self, job: Job) -> None:
        calendar = {"Hour": job.at.hour, "Minute": job.at.minute} if job.at else {}  # no field: every minute
        agent = {"Label": job.name, "ProgramArguments": job.command, "StartCalendarInterval": calendar}
        files.write_atomically(self._agent(job.name), plistlib.dumps(agent))
        _require("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self._agent(job.name)))

    def remove(self, name: str) -> None:
        _call("launchctl", "bootout", f"gui/{os.getuid()}/{name}")
        self._agent(name).unlink(missing_ok=True)

    def find(self, name: str) -> str | None:
        if not (agent := self._agent(name)).exists():
            return None
        return _when(*re.findall(r"<key>(?:Hour|Minute)</key>\s*<integer>(\d+)", files.decode(agent.read_bytes()))[:2])

    def _agent(self, name: str) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{name}.plist"


def _call(*command: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, input=stdin, capture_output=True, env={**os.environ, "LC_ALL": "C"})


def _require(*command: str, stdin: bytes = b"") -> None:
    if (done := _call(*command, stdin=stdin)).returncode:
        raise _failure(done)


def _failure(done: subprocess.CompletedProcess[bytes]) -> ElroyError:
    cause = text.shorten(files.decode(done.stderr), 160).rstrip(".") or f"status {done.returncode}"
    return ElroyError(f"{done.args[0]} failed ({cause}). Put that right, or keep this running: elroy-like watch")
