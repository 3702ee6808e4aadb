"""The installed module. CYCLEWARP_COMMAND names a build by cargo, and nvcc is on PATH."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

import cyclewarp
import numpy
import pandas
import pytest

ROOT = Path(__file__).parents[3]
VECADD = ROOT / "workloads/kernels/sm_86/vecadd.sass"
OF_WHEEL = str(Path(sys.executable).with_name("cyclewarp"))
OF_CARGO = os.environ["CYCLEWARP_COMMAND"]
STUDY = 'gpu = "a40"\ninputs = ["suite:sparse:small"]\naxes."sm.count" = [1, 2]\n'
LONG_RUN = "example:pointer-chase:stride=32,hops=3000000"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.mark.parametrize("command", [OF_CARGO, OF_WHEEL])
def test_a_result_equals_the_command_lines(command):
    settings = {
        "l2.size": "12MiB",
        "sm": {"l0i.perfect": True, "count": numpy.int64(4)},
    }
    result = cyclewarp.run("example:reduce:small", gpu="rtx-4090", set=settings)
    words = "run example:reduce:small --gpu rtx-4090 --json - --set l2.size=12MiB"
    words += " --set sm.l0i.perfect=true --set sm.count=4"
    expected = json.loads(printed(command, *words.split()))
    assert result.to_dict() | {"host": None} == expected | {"host": None}
    assert (
        result.cycles == expected["total"]["cycles"] == result.total.counters["cycles"]
    )
    assert list(result.to_frame().cycles) == [
        each.stats.cycles for each in result.kernels
    ]


def test_a_sweep_equals_the_command_lines():
    Path("study.toml").write_text(STUDY)
    shares = []
    table = cyclewarp.sweep("study.toml", out="ours", progress=shares.append)
    printed(OF_CARGO, "sweep", "study.toml", "--out", "theirs")
    expected = pandas.read_csv("theirs/results.csv")
    pandas.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert shares == sorted(shares) and shares[-1] == 1
    assert len(cyclewarp.sweep("study.toml", out="ours", summary=True)) == 2 * 3


def test_slurms_jobs_run_a_copy_of_the_module(monkeypatch):
    Path("study.toml").write_text(STUDY)
    mocks = {
        "scontrol": "echo 'MaxArraySize = 1'",
        "squeue": "true",
        "sbatch": "for word; do folder=$word; case $word in --array=*) export SLURM_ARRAY_TASK_ID=0;;"
        ' --chdir=*) cd "${word#*=}";; esac; done; echo 7; sh job.sh "$folder" >&2',
    }
    for name, script in mocks.items():
        Path(name).write_text(f"#!/bin/sh\n{script}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}:{os.environ['PATH']}")
    printed(OF_WHEEL, "sweep", "study.toml", "--out", "out", "--slurm")
    assert set(pandas.read_csv("out/summary.csv").status) == {"ok"}


def test_a_comparison_has_speed_ups_over_the_first():
    runs = {
        name: cyclewarp.run("example:sgemm:small", gpu="a40", set={"sm.count": count})
        for name, count in {"one": 1, "two": 2}.items()
    }
    table = cyclewarp.compare(runs).to_frame()
    assert table.speed_up["two"] == pytest.approx(
        runs["one"].seconds / runs["two"].seconds
    )
    assert table.speed_up["two"] > 1.1


def test_configs_take_settings():
    assert "h100-sxm" in cyclewarp.gpus()
    assert cyclewarp.config("a40", set={"sm.count": 3})["sm"]["count"] == 3


def test_arrays_are_a_kernels_buffers():
    a = numpy.asfortranarray(numpy.arange(1000, dtype="f4").reshape(50, 20))
    a.flags.writeable = False
    c = numpy.zeros_like(a)
    result = cyclewarp.launch(
        VECADD, grid=4, block=(256, 1), args=[a, a, c, numpy.int32(1000)]
    )
    assert (c == 2 * a).all() and result.total.counters["blocks"] == 4
    for args, why in [
        ([c, c[:1], c], "overlap"),
        ([a, a, numpy.zeros(2000, "f4")[::2]], "gaps"),
        ([c, c, a], "read-only"),
    ]:
        with pytest.raises(cyclewarp.InputError, match=why):
            cyclewarp.launch(VECADD, grid=4, block=256, args=[*args, 1000])


def test_exceptions_and_warnings_carry_the_diagnostics():
    with pytest.raises(cyclewarp.ConfigError, match="l2.size"):
        cyclewarp.run("example:sgemm:small", gpu="a40", set={"l2.sise": "1MiB"})
    with pytest.raises(cyclewarp.InputError, match="sgemm"):
        cyclewarp.run("example:sgem")
    with pytest.raises(cyclewarp.WrongResultError, match="differs"):
        cyclewarp.run("example:sgemm:small,m=136", gpu="a40")
    with pytest.raises(cyclewarp.Error, match="cold"):
        cyclewarp.run("example:sgemm:small", start="cool")
    with pytest.warns(cyclewarp.SimulationWarning, match="could not run"):
        cyclewarp.launch(
            VECADD, grid=1, block=32, args=[None, None, None, 0], gpu="h100-sxm"
        )


def test_ctrl_c_from_another_thread_stops_a_run():
    # A shell's background job starts with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The other thread gets to run only if the GIL is free.
    is_running = threading.Event()
    interrupt = threading.Thread(
        target=lambda: is_running.wait() and signal.raise_signal(signal.SIGINT),
        daemon=True,
    )
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        cyclewarp.run(LONG_RUN, gpu="a40", progress=lambda _: is_running.set())


def test_the_wheels_command_has_the_stand_in_runtime():
    Path("hello.cu").write_text(
        '#include <cstdio>\n__global__ void k() { printf("hi\\n"); }\n'
        "int main() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); }\n"
    )
    printed("nvcc", "-arch=sm_86", "-o", "hello", "hello.cu")
    assert printed(OF_WHEEL, "exec", "--gpu", "a40", "./hello").startswith("hi\n")


@pytest.mark.parametrize("page", ["python.md", "sweeps.md"])
def test_the_manuals_python_runs(page):
    blocks = re.findall(
        r"^```(\w+) ?(\S*)\n(.*?)^```",
        (ROOT / "docs" / page).read_text(),
        re.MULTILINE | re.DOTALL,
    )
    for _, file, body in blocks:
        if file:
            Path(file).write_text(body)
    if page == "sweeps.md":
        Path("study.toml").write_text(STUDY)
        cyclewarp.sweep("study.toml", out="study")
    code = [
        body for language, file, body in blocks if language == "python" and not file
    ]
    assert code
    printed(sys.executable, "-c", "\n".join(code))
