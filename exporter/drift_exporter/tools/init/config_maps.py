"""The config and its profiles reach a pod in ConfigMaps, one for each folder."""

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from drift_exporter.config.settings import Config
from drift_exporter.config.versioned import VERSION_MARK
from drift_exporter.tools.profile_files import lies_in, profile_files

# A ConfigMap holds 1 MiB, with its keys.
_MOST_BYTES = 1_000_000
# A volume's name has at most 63 characters.
_LONGEST_SLUG = 30
_NOT_IN_A_KEY = re.compile(r"[^\w.-]", re.ASCII)


@dataclass
class ConfigMap:
    """One folder, mounted whole. The kubelet then brings new and edited files to a running pod."""

    folder: PurePosixPath
    """Its place below the config's folder."""
    files: dict[str, Path] = field(default_factory=dict)
    """Each file, under its name in the pod."""

    def add(self, name: str, path: Path) -> None:
        """Take a file, if there is room and kustomize can name it."""
        files = self.files | {name: path}
        has_room = sum(file.stat().st_size for file in files.values()) <= _MOST_BYTES
        if has_room and "=" not in str(self.folder / path.name):
            self.files = files

    @property
    def generator(self) -> dict[str, object]:
        """Its entry in a kustomization. A hash in its name would restart the pod at each edit."""
        return {
            "name": f"drift-exporter{self._suffix}",
            "files": [f"{_key(name)}={self.folder / path.name}" for name, path in self.files.items()],
            "options": {
                "disableNameSuffixHash": True,
                "labels": {"app.kubernetes.io/name": "drift-exporter"},
            },
        }

    @property
    def volume(self) -> dict[str, object]:
        """It lists its files only where a key cannot spell a name, since a new list restarts the pod."""
        source: dict[str, object] = {"name": f"drift-exporter{self._suffix}"}
        if any(_key(name) != name for name in self.files):
            source["items"] = [{"key": _key(name), "path": name} for name in self.files]
        return {"name": f"config{self._suffix}", "configMap": source}

    @property
    def mount(self) -> dict[str, object]:
        return {"name": f"config{self._suffix}", "mountPath": str("/config" / self.folder), "readOnly": True}

    @property
    def _suffix(self) -> str:
        if not self.folder.parts:
            return ""
        slug = "-".join(re.findall("[a-z0-9]+", str(self.folder).lower()))[:_LONGEST_SLUG]
        return f"-{slug}-{zlib.crc32(str(self.folder).encode()):08x}"


def _key(name: str) -> str:
    return _NOT_IN_A_KEY.sub(lambda found: f"_{ord(found[0]):x}_", name)


def config_maps(config: Config, path: Path) -> list[ConfigMap]:
    """Return those of the config at this absolute path. Kustomize reads nothing outside its folder."""
    root = path.parent
    by_folder = {root: ConfigMap(PurePosixPath(), {"drift.yml": path})}

    def of_folder(folder: Path) -> ConfigMap:
        return by_folder.setdefault(folder, ConfigMap(PurePosixPath(folder.relative_to(root).as_posix())))

    for named in _profiles_named(config):
        # The folder is mounted while it is still empty, so that its first profile needs no restart.
        if VERSION_MARK in named.name and VERSION_MARK not in str(named.parent) and lies_in(named, root):
            of_folder(named.parent)
        for profile in profile_files(named):
            if lies_in(profile, root):
                of_folder(profile.parent).add(profile.name, profile)
    return [by_folder[folder] for folder in sorted(by_folder)]


def files_left_out(config: Config, path: Path) -> list[Path]:
    """Return the files that the config names, and that no ConfigMap holds."""
    held = {file for config_map in config_maps(config, path) for file in config_map.files.values()}
    return [file for file in dict.fromkeys(_files_named(config, path.parent)) if file not in held]


def _profiles_named(config: Config) -> list[Path]:
    named = (monitor.reference.profile for monitor in config.monitors.values())
    return [profile for profile in named if isinstance(profile, Path)]


def _files_named(config: Config, folder: Path) -> Iterator[Path]:
    url = config.database.url.get_secret_value() if config.database.url else ""
    if url.startswith(("sqlite", "duckdb")):
        yield folder / url.partition(":///")[2]
    yield from config.secret_files.values()
    for named in _profiles_named(config):
        is_for_later = VERSION_MARK in str(named) and lies_in(named, folder)
        yield from profile_files(named) if is_for_later else [named]
    for monitor in config.monitors.values():
        yield from (
            relation.file for relation in monitor.relations.values() if isinstance(relation.file, Path)
        )
        yield from (folder / f"{target.partition(':')[0]}.py" for target in monitor.measures.values())
