// CUB's side of the benchmark: one C entry point for each row, on the default stream.
#include <cub/cub.cuh>
#include <cub/version.cuh>

#include <cstddef>
#include <cstdint>

// Matches `Call` in cub.rs. With no scratch, CUB only writes the size that it needs.
struct Call {
  void *scratch;
  std::size_t scratch_bytes;
  void *inputs[2];
  void *outputs[2];
  int count;
};

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

struct IsOdd {
  __device__ bool operator()(u32 item) const { return (item & 1U) != 0; }
};

template <class T> const T *input(const Call *call, int index) {
  return static_cast<const T *>(call->inputs[index]);
}

template <class T> T *output(const Call *call, int index) {
  return static_cast<T *>(call->outputs[index]);
}

template <class Key> int sort_keys(Call *call) {
  return cub::DeviceRadixSort::SortKeys(call->scratch, call->scratch_bytes,
                                        input<Key>(call, 0),
                                        output<Key>(call, 0), call->count);
}

template <class Key> int sort_pairs(Call *call) {
  return cub::DeviceRadixSort::SortPairs(
      call->scratch, call->scratch_bytes, input<Key>(call, 0),
      output<Key>(call, 0), input<u32>(call, 1), output<u32>(call, 1),
      call->count);
}

} // namespace

extern "C" {

int version() { return CUB_VERSION; }

int reduce_u32(Call *call) {
  return cub::DeviceReduce::Sum(call->scratch, call->scratch_bytes,
                                input<u32>(call, 0), output<u32>(call, 0),
                                call->count);
}

int scan_u32(Call *call) {
  return cub::DeviceScan::InclusiveSum(call->scratch, call->scratch_bytes,
                                       input<u32>(call, 0),
                                       output<u32>(call, 0), call->count);
}

int select_half_u32(Call *call) {
  return cub::DeviceSelect::If(call->scratch, call->scratch_bytes,
                               input<u32>(call, 0), output<u32>(call, 0),
                               output<u32>(call, 1), call->count, IsOdd{});
}

int sort_u32(Call *call) { return sort_keys<u32>(call); }
int sort_u64(Call *call) { return sort_keys<u64>(call); }
int sort_u32_u32(Call *call) { return sort_pairs<u32>(call); }
int sort_u64_u32(Call *call) { return sort_pairs<u64>(call); }
}
