"""Our block transfer beside PyVISA's `query_binary_values`: `python -m benchmarks.transfer`.

Both fetch the same 4 MB of noise from the same emulator, in turns. PyVISA gets what it cannot do without, a
termination character and the data type, and otherwise its defaults.
"""

import time
from contextlib import closing

import numpy as np
import pyvisa

from benchmarks.rig import rig
from drivers.connection import Connection
from sim_backend.link import Link

SAMPLES = 4_000_000 - 64
ROUNDS = 7


def main() -> None:
    with rig(Link(symbol_count=1_600_000), is_noise=True) as bench:
        address = bench.addresses["scope"]
        plain = pyvisa.ResourceManager("@py").open_resource(address, read_termination="\n", timeout=60_000)
        with closing(Connection(address, "@py")) as ours, closing(plain):
            ours.timeout_s = 60
            ours.query(f"HEAD 0;:DAT:ENC SRI;STAR 1;STOP {SAMPLES};:WFMO:BYT_NR 1;NR_PT?")
            ways = {
                "constel": lambda: ours.query_block("CURVe?", "i1", SAMPLES),
                "query_binary_values": lambda: plain.query_binary_values("CURVe?", datatype="b"),
            }
            seconds: dict[str, list[float]] = {name: [] for name in ways}
            for _ in range(ROUNDS):
                blocks = []
                for name, fetch in ways.items():
                    begun = time.perf_counter()
                    blocks.append(fetch())
                    seconds[name].append(time.perf_counter() - begun)
                assert np.array_equal(*blocks)
    print(f"{100 * np.mean(blocks[0] == 10):.2f} % of the bytes are line feeds")
    fast, slow = (float(np.median(each)) for each in seconds.values())
    print(f"constel {SAMPLES / fast / 1e6:.0f} MB/s, query_binary_values {SAMPLES / slow / 1e6:.1f} MB/s")
    print(f"{slow / fast:.1f} times as fast, by the medians of {ROUNDS}")


if __name__ == "__main__":
    main()
