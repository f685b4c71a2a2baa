"""`gencore generate`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from gencore.catalogue import Instance, read_instances, select
from gencore.cli import options
from gencore.cli.compiling import compile_all
from gencore.cli.folder import MANIFEST, Folder
from gencore.cli.manifest import instance_entry, kernel_entry
from gencore.cli.terminal import counted, say
from gencore.codegen import render
from gencore.core.errors import UnsupportedError
from gencore.kernel.launch import Kernel
from gencore.kernel.program import Program
from gencore.kernel.target import TARGETS, target_of
from gencore.testbed.cases import Case, typical
from gencore.testbed.pools import core_count


def generate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")],
    pattern: options.Pattern = "*",
    arch: Annotated[str, typer.Option(help=f"One of {', '.join(TARGETS)}.")] = "sm_90a",
    compile: Annotated[bool, typer.Option("--compile", help="Write cubins too.")] = False,
    jobs: options.Jobs = None,
    instances: options.Instances = None,
) -> None:
    """Write instances as self-contained .cu files, with a manifest. Needs no GPU."""
    target_of(arch)
    chosen = select(read_instances(instances), pattern)
    folder = Folder(output, arch)
    planned = _plan(chosen, arch, may_skip=instances is None)
    kernels: dict[str, Kernel] = {}
    for case, program in planned:
        stems = _stems(case.instance, program)
        kernels |= {stem: kernel for kernel, stem in stems.items()}
        folder.manifest["instances"][case.instance.name] = instance_entry(case, program, stems)
    folder.require_ours(f"{stem}.{kind}" for stem in kernels for kind in ("cu", "cubin"))
    cubins = compile_all(kernels.values(), jobs or core_count()) if compile else {}

    files: dict[str, bytes | None] = {}
    for stem, kernel in kernels.items():
        source, cubin = render(kernel).encode(), cubins.get(kernel)
        if cubin or not folder.holds(f"{stem}.cu", source):  # Else an earlier cubin still fits.
            files[f"{stem}.cubin"] = cubin.image if cubin else None
            folder.manifest["kernels"][stem] = kernel_entry(kernel, cubin)
        files[f"{stem}.cu"] = source
        if cubin:
            spills = [f"{cubin.spill_bytes} bytes of spills"] if cubin.spill_bytes else []
            for notice in (*spills, *cubin.notices):
                say(f"{stem}: {notice}", "yellow")
    folder.write(files)
    say(
        f"Wrote {counted(len(kernels), 'kernel')} of {counted(len(planned), 'instance')} for "
        f"{arch} as {'.cu and .cubin' if compile else '.cu'} files; see {output / MANIFEST}."
    )


def _plan(instances: Sequence[Instance], arch: str, may_skip: bool) -> list[tuple[Case, Program]]:
    """gencore's own catalogue is for several architectures. A user's must suit this one."""
    planned, refusals = [], []
    for case in map(typical, instances):
        try:
            planned.append((case, case.call.plan(case.config, arch=arch).built.program))
        except UnsupportedError as error:
            refusals.append(f"{case.instance.name}: {error}")
    if refusals and not (may_skip and planned):
        others = f"\nThat makes {len(refusals)} such instances." * (len(refusals) > 1)
        raise UnsupportedError(refusals[0] + others)
    if refusals:
        say(
            f"Skipped {counted(len(refusals), 'instance')} that {arch} cannot hold, "
            f"such as {refusals[0]}"
        )
    return planned


def _stems(instance: Instance, program: Program) -> dict[Kernel, str]:
    """The main kernel's files have the instance's name. Helpers are shared between instances."""
    main = next(launch.kernel for launch in program.launches if launch.config)
    helpers = (launch.kernel for launch in program.launches if launch.kernel != main)
    return {main: instance.name} | {
        kernel: f"{kernel.spec.name}_{hashlib.sha256(render(kernel).encode()).hexdigest()[:8]}"
        for kernel in helpers
    }
