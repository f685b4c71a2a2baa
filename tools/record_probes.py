"""Records the probes on GPU 0, and shows where the emulator disagrees with it.

Run it with gencore installed, or with the repository on PYTHONPATH.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from probes.harness import run
from probes.recording import PATH, PROBES, digest, encodable

from gencore.emulator import Emulator
from gencore.runtime import driver
from gencore.runtime.gpu import gpu


def main() -> int:
    """Returns 1 if the two disagree."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=PATH, help="default: %(default)s")
    path = parser.parse_args().file
    device, emulator = gpu(0), Emulator()
    outputs = {name: run(probe, device) for name, probe in PROBES.items()}
    verdicts = encodable(device)
    recording = {
        "gpu": device.name,
        "cuda": "{}.{}".format(*driver.version()),
        "outputs": {name: digest(output) for name, output in outputs.items()},
        "encodable": verdicts,
    }
    path.write_text(json.dumps(recording, indent=0) + "\n")

    differences = [
        f"{name}: only the {'emulator' if accepted else 'driver'} encodes it"
        for name, accepted in encodable(emulator).items()
        if accepted != verdicts[name]
    ]
    for name, output in outputs.items():
        real, emulated = output.view(np.uint32), run(PROBES[name], emulator).view(np.uint32)
        if (wrong := np.flatnonzero(real != emulated)).size:
            differences.append(
                f"{name}: {wrong.size} of {real.size} words differ; word {wrong[0]} is "
                f"{real[wrong[0]]:#010x}, and {emulated[wrong[0]]:#010x} on the emulator"
            )
    summary = f"{len(outputs)} probes and {len(verdicts)} maps; {len(differences)} differ."
    print(*differences, summary, sep="\n")
    return int(bool(differences))


if __name__ == "__main__":
    raise SystemExit(main())
