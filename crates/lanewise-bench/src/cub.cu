// CUB's side of the benchmark: one C entry point for each row.
#include <cub/cub.cuh>
#include <cub/version.cuh>
#include <cuda/iterator>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstddef>
#include <cstdint>

// Matches `Call` in cub.rs. With no scratch, CUB only writes the size that it needs.
struct Call {
  void *scratch;
  std::size_t scratch_bytes;
  void *inputs[2];
  void *outputs[2];
  std::uint32_t *offsets;
  std::uint32_t *tally;
  int count;
  int segments;
  cudaStream_t stream;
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

template <class Key> int sort_keys(Call *call, int bits = 8 * sizeof(Key)) {
  return cub::DeviceRadixSort::SortKeys(
      call->scratch, call->scratch_bytes, input<Key>(call, 0),
      output<Key>(call, 0), call->count, 0, bits, call->stream);
}

template <class Key> int sort_pairs(Call *call, int bits = 8 * sizeof(Key)) {
  return cub::DeviceRadixSort::SortPairs(
      call->scratch, call->scratch_bytes, input<Key>(call, 0),
      output<Key>(call, 0), input<u32>(call, 1), output<u32>(call, 1),
      call->count, 0, bits, call->stream);
}

// The twins of the kernels in collectives.rs.
constexpr int threads = 256;
constexpr int scan_repeats = 64;
constexpr int sort_repeats = 8;
constexpr u32 scramble = 0x9e3779b1U;

struct Less {
  __device__ bool operator()(u32 left, u32 right) const { return left < right; }
};

template <bool Scans>
__global__ __launch_bounds__(threads) void repeat_sum(const u32 *in, u32 *out) {
  using Reduce = cub::BlockReduce<u32, threads>;
  using Scan = cub::BlockScan<u32, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Reduce::TempStorage reduce_storage;
  __shared__ typename Scan::TempStorage scan_storage;
  const u32 index = blockIdx.x * threads + threadIdx.x;
  u32 item = in[index];
  for (int repeat = 0; repeat < scan_repeats; ++repeat) {
    if constexpr (Scans) {
      u32 before = 0;
      Scan(scan_storage).ExclusiveSum(item, before);
      item ^= before;
    } else {
      const u32 sum = Reduce(reduce_storage).Sum(item);
      item = (item * 3) ^ (threadIdx.x == 0 ? sum : 0);
    }
    __syncthreads();
  }
  out[index] = item;
}

enum class Method { WarpMerge, BlockMerge, BlockRadix };

template <Method How, int Len, bool Pairs>
__global__ __launch_bounds__(threads) void repeat_sort(const u32 *in,
                                                       u32 *out) {
  using Value = cuda::std::conditional_t<Pairs, u32, cub::NullType>;
  using Warp = cub::WarpMergeSort<u32, Len>;
  using Merge = cub::BlockMergeSort<u32, threads, Len, Value>;
  using Radix = cub::BlockRadixSort<u32, threads, Len, Value>;
  __shared__ union {
    typename Warp::TempStorage warps[threads / 32];
    typename Merge::TempStorage merge;
    typename Radix::TempStorage radix;
  } storage;
  const u32 first = blockIdx.x * threads * Len;
  u32 keys[Len] = {};
  Value values[Len] = {};
  cub::LoadDirectBlockedVectorized(threadIdx.x, const_cast<u32 *>(in) + first,
                                   keys);
  if constexpr (Pairs) {
    for (int i = 0; i < Len; ++i) {
      values[i] = ~keys[i];
    }
  }
  for (int repeat = 0; repeat < sort_repeats; ++repeat) {
    for (int i = 0; i < Len; ++i) {
      keys[i] *= scramble;
    }
    if constexpr (How == Method::WarpMerge) {
      Warp(storage.warps[threadIdx.x / 32]).Sort(keys, Less{});
      __syncwarp();
    } else if constexpr (How == Method::BlockMerge) {
      Merge(storage.merge).Sort(keys, values, Less{});
      __syncthreads();
    } else if constexpr (Pairs) {
      Radix(storage.radix).Sort(keys, values);
      __syncthreads();
    } else {
      Radix(storage.radix).Sort(keys);
      __syncthreads();
    }
  }
  if constexpr (Pairs) {
    cub::StoreDirectBlockedVectorized(threadIdx.x, out + first, values);
  } else {
    cub::StoreDirectBlockedVectorized(threadIdx.x, out + first, keys);
  }
}

int launch(Call *call, void (*kernel)(const u32 *, u32 *), int len) {
  if (call->scratch != nullptr) {
    // cppcheck-suppress shiftTooManyBits ; a launch, which it reads as a shift
    kernel<<<call->count / (threads * len), threads, 0, call->stream>>>(
        input<u32>(call, 0), output<u32>(call, 0));
  }
  return cudaGetLastError();
}

struct Repeated {
  __host__ __device__ auto operator()(u32 item) const {
    return cuda::constant_iterator<u32>(item);
  }
};

struct PlaceIn {
  u32 *items;
  __host__ __device__ u32 *operator()(u32 offset) const {
    return items + offset;
  }
};

} // namespace

extern "C" {

int version() { return CUB_VERSION; }

int reduce_u32(Call *call) {
  return cub::DeviceReduce::Sum(call->scratch, call->scratch_bytes,
                                input<u32>(call, 0), output<u32>(call, 0),
                                call->count, call->stream);
}

int scan_u32(Call *call) {
  return cub::DeviceScan::InclusiveSum(call->scratch, call->scratch_bytes,
                                       input<u32>(call, 0),
                                       output<u32>(call, 0), call->count,
                                       call->stream);
}

int reduce_f32(Call *call) {
  return cub::DeviceReduce::Sum(call->scratch, call->scratch_bytes,
                                input<float>(call, 0), output<float>(call, 0),
                                call->count, call->stream);
}

int scan_f32(Call *call) {
  return cub::DeviceScan::InclusiveSum(
      call->scratch, call->scratch_bytes, input<float>(call, 0),
      output<float>(call, 0), call->count, call->stream);
}

int select_half_u32(Call *call) {
  return cub::DeviceSelect::If(call->scratch, call->scratch_bytes,
                               input<u32>(call, 0), output<u32>(call, 0),
                               output<u32>(call, 1), call->count, IsOdd{},
                               call->stream);
}

int sort_u8(Call *call) { return sort_keys<std::uint8_t>(call); }
int sort_u16(Call *call) { return sort_keys<std::uint16_t>(call); }
int sort_u32(Call *call) { return sort_keys<u32>(call); }
int sort_f32(Call *call) { return sort_keys<float>(call); }
int sort_f32_u32(Call *call) { return sort_pairs<float>(call); }
int sort_u64(Call *call) { return sort_keys<u64>(call); }
int sort_u16_u32(Call *call) { return sort_pairs<std::uint16_t>(call); }
int sort_u32_u32(Call *call) { return sort_pairs<u32>(call); }
int sort_u64_u32(Call *call) { return sort_pairs<u64>(call); }

// These have the bit ranges that rows.rs gives to Lanewise.
int splat_tiles(Call *call) { return sort_pairs<u64>(call, 45); }
int splat_depths(Call *call) { return sort_pairs<float>(call); }
int particle_cells(Call *call) { return sort_pairs<u32>(call, 21); }
int graph_edges(Call *call) { return sort_keys<u64>(call, 40); }

int bin_pixels(Call *call) {
  constexpr int id_bits = 7;
  return cub::DeviceRadixSort::SortPairs(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), input<u32>(call, 1), output<u32>(call, 1),
      call->count, 0, id_bits, call->stream);
}

int segmented_sort(Call *call) {
  return cub::DeviceSegmentedSort::StableSortPairs(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), input<u32>(call, 1), output<u32>(call, 1),
      call->count, call->segments, call->offsets, call->offsets + 1,
      call->stream);
}

int segmented_reduce(Call *call) {
  return cub::DeviceSegmentedReduce::Sum(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), call->segments, call->offsets, call->offsets + 1,
      call->stream);
}

int scan_by_key(Call *call) {
  return cub::DeviceScan::InclusiveSumByKey(
      call->scratch, call->scratch_bytes, input<u32>(call, 1),
      input<u32>(call, 0), output<u32>(call, 0), call->count, cuda::std::equal_to<>{}, call->stream);
}

int partition(Call *call) {
  return cub::DevicePartition::If(call->scratch, call->scratch_bytes,
                                  input<u32>(call, 0), output<u32>(call, 0),
                                  call->tally, call->count, IsOdd{},
                                  call->stream);
}

int unique(Call *call) {
  return cub::DeviceSelect::Unique(call->scratch, call->scratch_bytes,
                                   input<u32>(call, 0), output<u32>(call, 0),
                                   call->tally, call->count, call->stream);
}

int encode(Call *call) {
  return cub::DeviceRunLengthEncode::Encode(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), output<u32>(call, 1), call->tally, call->count,
      call->stream);
}

// CUB has no decoder. A scan finds each run's place, and a batched copy fills it.
int decode(Call *call) {
  std::size_t scan_bytes = call->scratch_bytes;
  const int error =
      cub::DeviceScan::ExclusiveSum(call->scratch, scan_bytes, input<u32>(call, 1),
                                    call->offsets, call->segments,
                                    call->stream);
  if (error != 0) {
    return error;
  }
  const int result = cub::DeviceCopy::Batched(
      call->scratch, call->scratch_bytes,
      thrust::make_transform_iterator(input<u32>(call, 0), Repeated{}),
      thrust::make_transform_iterator(call->offsets,
                                      PlaceIn{output<u32>(call, 0)}),
      input<u32>(call, 1), call->segments, call->stream);
  call->scratch_bytes = cuda::std::max(call->scratch_bytes, scan_bytes);
  return result;
}

int reduce_by_key(Call *call) {
  return cub::DeviceReduce::ReduceByKey(
      call->scratch, call->scratch_bytes, input<u32>(call, 1),
      output<u32>(call, 0), input<u32>(call, 0), output<u32>(call, 1),
      call->tally, cuda::std::plus<>{}, call->count, call->stream);
}

int histogram_even(Call *call) {
  return cub::DeviceHistogram::HistogramEven(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), call->segments + 1, u64{0}, u64{1} << 32U,
      call->count, call->stream);
}

int histogram_range(Call *call) {
  return cub::DeviceHistogram::HistogramRange(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), call->segments + 1, call->offsets, call->count,
      call->stream);
}

int sort_by(Call *call) {
  return cub::DeviceMergeSort::StableSortKeysCopy(
      call->scratch, call->scratch_bytes, input<u32>(call, 0),
      output<u32>(call, 0), call->count, Less{}, call->stream);
}

int merge(Call *call) {
  const int left = call->count / 2;
  return cub::DeviceMerge::MergeKeys(
      call->scratch, call->scratch_bytes, input<u32>(call, 0), left,
      input<u32>(call, 1), call->count - left, output<u32>(call, 0), Less{},
      call->stream);
}

// These two are Thrust's, which comes with CUB.
int lower_bound(Call *call) {
  if (call->scratch != nullptr) {
    const u32 *keys = input<u32>(call, 1);
    const u32 *queries = input<u32>(call, 0);
    thrust::lower_bound(thrust::cuda::par_nosync.on(call->stream), keys,
                        keys + call->count, queries, queries + call->count,
                        output<u32>(call, 0));
  }
  return cudaGetLastError();
}

int gather(Call *call) {
  if (call->scratch != nullptr) {
    const u32 *indices = input<u32>(call, 0);
    thrust::gather(thrust::cuda::par_nosync.on(call->stream), indices,
                   indices + call->count, input<u32>(call, 1),
                   output<u32>(call, 0));
  }
  return cudaGetLastError();
}

int group_reduce(Call *call) { return launch(call, repeat_sum<false>, 1); }
int group_scan(Call *call) { return launch(call, repeat_sum<true>, 1); }

int wave_sort(Call *call) {
  return launch(call, repeat_sort<Method::WarpMerge, 4, false>, 4);
}

int group_sort(Call *call) {
  return launch(call, repeat_sort<Method::BlockMerge, 16, false>, 16);
}

int group_sort_by_radix(Call *call) {
  return launch(call, repeat_sort<Method::BlockRadix, 16, false>, 16);
}

int group_sort_pairs(Call *call) {
  return launch(call, repeat_sort<Method::BlockMerge, 16, true>, 16);
}

int group_sort_pairs_by_radix(Call *call) {
  return launch(call, repeat_sort<Method::BlockRadix, 16, true>, 16);
}
}
