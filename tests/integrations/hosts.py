"""Takes recipes from the docs, so that what they show is what is tested, and runs other tools on them."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT


def recipe(language, containing, page="pipelines.md"):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block


def tool(*arguments, folder, **environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        arguments, cwd=folder, env=os.environ | {"PATH": path} | environment, capture_output=True, text=True
    )
