"""The one way from a config file to settings."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from drift_exporter.config.settings import Config
from drift_exporter.errors import InputError


def load(path: Path) -> Config:
    import os

    try:
        document = yaml.safe_load(os.path.expandvars(path.read_text()))
        return Config.model_validate(document, context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except yaml.YAMLError:
        raise InputError(f"{path}: not valid YAML") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
