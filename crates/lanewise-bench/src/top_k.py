"""PyTorch's side of the top-k rows. Reads int32 keys, and prints its version and its median time."""

import statistics
import sys

import torch

WARM_UP_RUNS = 5


def time_once(keys: torch.Tensor, k: int) -> float:
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    torch.topk(keys, k)
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def main() -> None:
    k, row_len, runs = map(int, sys.argv[1:])
    words = bytearray(sys.stdin.buffer.read())
    keys = torch.frombuffer(words, dtype=torch.int32).cuda().view(-1, row_len)
    times = [time_once(keys, k) for _ in range(WARM_UP_RUNS + runs)]
    print(torch.__version__, statistics.median(times[WARM_UP_RUNS:]))


main()
