"""bridged beside memsearch, the fastest similar tool, on a copy of the corpus and with the same model.

memsearch is installed in an environment of its own. It gets all-MiniLM-L6-v2 in fp32, with the graph changed to cut its
input at 256 tokens and to give mean-pooled vectors, which memsearch's ONNX code would not do by itself.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from floors import process
from rig import BIN, Rig, parser, read_queries, report, rig, timed

from bridged.embedding import model_files
from bridged.host.config import Model

NAME = "local/minilm"
PREPARE = """
import shutil, sys, numpy, onnx
from pathlib import Path
from huggingface_hub import hf_hub_download
from onnx.helper import make_node, make_tensor_value_info
from onnx.numpy_helper import from_array
name, revision, repository = sys.argv[1], sys.argv[2], Path(sys.argv[3])
model = onnx.load(hf_hub_download(name, "onnx/model.onnx", revision=revision))
graph, inputs = model.graph, [each.name for each in model.graph.input]
graph.initializer.extend(from_array(numpy.array([n]), f"just_{n}") for n in (0, 1, 256))
for node in graph.node:
    node.input[:] = [f"{each}_cut" if each in inputs else each for each in node.input]
for each in inputs:
    graph.node.insert(0, make_node("Slice", [each, "just_0", "just_256", "just_1"], [f"{each}_cut"]))
graph.node.extend([
    make_node("Cast", ["attention_mask_cut"], ["mask"], to=1),
    make_node("Unsqueeze", ["mask"], ["masks"], axes=[2]),
    make_node("Mul", ["last_hidden_state", "masks"], ["masked"]),
    make_node("ReduceSum", ["masked"], ["dense_vecs"], axes=[1], keepdims=0),
])
graph.output.append(make_tensor_value_info("dense_vecs", 1, ["batch", 384]))
(folder := repository / "snapshots" / revision).mkdir(parents=True)
(repository / "refs").mkdir()
(repository / "refs" / "main").write_text(revision)
onnx.save(model, folder / "model.onnx")
shutil.copy(hf_hub_download(name, "tokenizer.json", revision=revision), folder)
"""
SEARCH = """
import asyncio, json, sys, time
from memsearch import MemSearch
async def main():
    index, rows = MemSearch(embedding_provider="onnx", embedding_model=sys.argv[1]), []
    await index.search("warm up", top_k=10)
    for query in json.load(sys.stdin):
        started = time.perf_counter()
        hits = await index.search(query, top_k=10)
        rows.append((time.perf_counter() - started, list(dict.fromkeys(hit["source"] for hit in hits))))
    peak = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
    print(json.dumps([rows, peak]))
asyncio.run(main())
"""


def install(folder: Path, *packages: object) -> float:
    """Returns the environment's size in MB."""
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin" / "pip", "install", "-q", *packages], check=True, stderr=subprocess.DEVNULL)
    return sum(path.lstat().st_size for path in folder.rglob("*")) / 1e6


def summary(bench: Rig, queries: list[dict], rows: list[tuple[float, list[str]]]) -> tuple[float, float]:
    right = (
        any(bench.relative(path) in query["relevant"] for path in paths[:5])
        for query, (_, paths) in zip(queries, rows, strict=True)
    )
    return statistics.mean(right), 1000 * statistics.median(seconds for seconds, _ in rows)


def ours(bench: Rig, queries: list[dict], size: float) -> list[float]:
    wall = timed(bench.settle)
    cpu = sum(map(int, bench.process("stat").rpartition(") ")[2].split()[11:13])) / os.sysconf("SC_CLK_TCK")
    rows = []
    for query in queries:
        started = time.perf_counter()
        hits = bench.client.search(query["query"])["hits"]
        rows.append((time.perf_counter() - started, [hit["path"] for hit in hits]))
    right, warm = summary(bench, queries, rows)
    whole = statistics.median(
        process([BIN / "bridgectl", "search", "--json", "--", each["query"]]) for each in queries[:7]
    )
    peak = bench.figure("status", "VmHWM") / 1000
    bench.stop()
    return [right, wall, cpu, warm, 1000 * whole, peak, size]


def theirs(bench: Rig, queries: list[dict], environment: Path, size: float) -> list[float]:
    python, command = environment / "bin" / "python", environment / "bin" / "memsearch"
    repository = bench.folder / "hf" / "hub" / f"models--{NAME.replace('/', '--')}"
    subprocess.run([python, "-c", PREPARE, Model().name, model_files.revision(Model()), repository], check=True)
    os.environ.update(HF_HOME=str(bench.folder / "hf"), HF_HUB_OFFLINE="1")
    flags = ["--provider", "onnx", "--model", NAME]
    before = sum(os.times()[2:4])
    wall = process([command, "index", bench.projects, *flags])
    cpu = sum(os.times()[2:4]) - before
    asked = json.dumps([query["query"] for query in queries]).encode()
    printed = subprocess.run([python, "-c", SEARCH, NAME], input=asked, capture_output=True, check=True).stdout
    rows, peak = json.loads(printed.splitlines()[-1])
    right, warm = summary(bench, queries, rows)
    whole = statistics.median(
        process([command, "search", "-k", "10", "-j", *flags, "--", each["query"]]) for each in queries[:7]
    )
    return [right, wall, cpu, warm, 1000 * whole, peak / 1000, size]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("queries", type=Path)
    args = options.parse_args()
    queries = [query for query in read_queries(args.queries) if query["relevant"]]
    with tempfile.TemporaryDirectory() as environments:
        mine, other = Path(environments, "bridged"), Path(environments, "memsearch")
        sizes = install(mine, Path(__file__).parent.parent), install(other, "memsearch[onnx]==0.4.23", "tokenizers<1")
        install(other, "onnx")
        with rig(args.corpus) as bench:
            columns = ours(bench, queries, sizes[0]), theirs(bench, queries, other, sizes[1])
    names = (
        "hit@5",
        "import, s",
        "import, CPU s",
        "warm search, ms",
        "whole-process search, ms",
        "peak MB",
        "install MB",
    )
    report("", "bridged, memsearch")
    for name, *values in zip(names, *columns, strict=True):
        report(name, ", ".join(f"{value:.4g}" for value in values))


if __name__ == "__main__":
    main()
