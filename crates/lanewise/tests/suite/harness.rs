//! Devices, seeded data and guarded buffers.

use bytemuck::Pod;
use lanewise::device::Shape;
use lanewise::plan::Restrictions;
use lanewise::{Buffer, Count, DeviceInfo, Gpu, Input, Output, wgpu};
use std::fmt::Debug;
use std::sync::LazyLock;

/// The smallest tile, so that a few thousand items make many tiles.
pub const TINY: Shape = Shape { threads: 128, items: 4, occupancy: 1, groups: 4096, prefetch: 2 };
/// From this capacity up, operations use their largest shapes.
pub const LARGE: usize = 1 << 23;

const JUNK: u32 = 0xa5c3_96f1;
const GUARD_ITEMS: usize = 70;

pub static DEVICE: LazyLock<DeviceInfo> = LazyLock::new(|| {
    let name = std::env::var("LANEWISE_DEVICE").unwrap_or_default();
    DeviceInfo::find(&name).unwrap_or_else(|error| panic!("{error}"))
});

/// The device with all that it has.
pub static GPU: LazyLock<Gpu> = LazyLock::new(|| DEVICE.open().unwrap());

/// The device, or one of wgpu's if it is CUDA's.
pub static WGPU: LazyLock<Gpu> = LazyLock::new(|| {
    if GPU.as_wgpu().is_some() { GPU.clone() } else { Gpu::open_named("wgpu").unwrap() }
});

/// The device with stalling groups, few groups, a wrong guess of the wave width, and a ranking
/// that it would not otherwise use.
pub static HOSTILE: LazyLock<Gpu> = LazyLock::new(|| {
    let is_32_wide = GPU.capabilities().waves.expected_width() == 32;
    restricted(Restrictions {
        forced_stalls: true,
        groups: Some(10),
        expected_width: Some(if is_32_wide { 128 } else { 32 }),
        ordered_atomics: Some(GPU.as_cuda().is_none()),
        ..Default::default()
    })
});

/// The device with WebGPU's default limits and no features, so no wave operations.
pub static BARE: LazyLock<Gpu> = LazyLock::new(|| match DEVICE.adapter() {
    Some(_) => another_wgpu_device(wgpu::Features::empty()),
    None => restricted(Restrictions {
        emulated_width: Some(32),
        group_threads: Some(256),
        shared_bytes: Some(16 << 10),
        late_launches: true,
        ..Default::default()
    }),
});

/// A new device with default limits, and those of `features` that it can have. All share an adapter.
pub fn another_wgpu_device(features: wgpu::Features) -> Gpu {
    static INFO: LazyLock<DeviceInfo> = LazyLock::new(|| {
        DEVICE.adapter().map_or_else(|| DeviceInfo::find("wgpu").unwrap(), |_| DEVICE.clone())
    });
    let adapter = INFO.adapter().unwrap();
    let descriptor = wgpu::DeviceDescriptor {
        required_features: adapter.features() & features,
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Gpu::from_wgpu(&device, &queue).unwrap()
}

pub fn restricted(restrictions: Restrictions) -> Gpu {
    GPU.restricted(&restrictions).unwrap()
}

/// Makes a test for each kind of device from a function that takes one.
macro_rules! on_each_device {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn full() {
                super::$test(&crate::harness::GPU);
            }

            #[test]
            fn hostile() {
                super::$test(&crate::harness::HOSTILE);
            }

            #[test]
            fn bare() {
                super::$test(&crate::harness::BARE);
            }
        }
    )*};
}
pub(crate) use on_each_device;

/// Counts around the edges of quads, waves and tiles of every size, and a few seeded ones.
pub fn counts(capacity: usize) -> Vec<usize> {
    let edges = [1, 4, 32, 256, 512, 3072, 4096, 8192]
        .into_iter()
        .flat_map(|edge| [edge - 1, edge, edge + 1]);
    let mut rng = fastrand::Rng::with_seed(capacity as u64);
    let seeded = [(); 3].map(|()| rng.usize(..capacity));
    edges.chain(seeded).chain([capacity]).filter(|&count| count <= capacity).collect()
}

/// The seed of the long tests.
pub fn seed() -> usize {
    std::env::var("LANEWISE_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Items of random bits.
pub fn random<T: Pod>(seed: usize, len: usize) -> Vec<T> {
    let mut items = vec![T::zeroed(); len];
    fastrand::Rng::with_seed(seed as u64).fill(bytemuck::cast_slice_mut(&mut items));
    items
}

pub fn indices(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

pub fn junk<T: Pod>(len: usize) -> Vec<T> {
    let words = vec![JUNK; size_of::<T>().div_ceil(4)];
    vec![bytemuck::pod_read_unaligned(&bytemuck::cast_slice(&words)[..size_of::<T>()]); len]
}

/// Compares bits, so that NaN equals itself, and shows only the first difference.
#[track_caller]
pub fn assert_same<T: Pod + Debug>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len(), "the lengths differ");
    let differs = |&i: &usize| bytemuck::bytes_of(&found[i]) != bytemuck::bytes_of(&expected[i]);
    if let Some(i) = (0..found.len()).find(differs) {
        panic!("item {i} of {} is {:?}, not {:?}", found.len(), found[i], expected[i]);
    }
}

/// Items in the middle of a buffer of junk.
pub struct Guarded<'a, T> {
    gpu: &'a Gpu,
    buffer: Buffer<T>,
    items: std::ops::Range<usize>,
}

impl<'a, T: Pod + Debug> Guarded<'a, T> {
    /// `round` picks where the items start: on a binding's boundary, on a quad, or on neither.
    pub fn new(gpu: &'a Gpu, items: &[T], round: usize) -> Self {
        let start = [0, 1, 64, 3, 4, 63, 65][round % 7];
        let buffer = gpu.upload(&[&junk(start), items, &junk(GUARD_ITEMS)].concat()).unwrap();
        Self { gpu, buffer, items: start..start + items.len() }
    }

    pub fn junk(gpu: &'a Gpu, len: usize, round: usize) -> Self {
        Self::new(gpu, &junk(len), round)
    }

    pub fn input(&self) -> Input<'_, T> {
        self.buffer.slice(self.items.clone())
    }

    pub fn output(&mut self) -> Output<'_, T> {
        self.buffer.slice_mut(self.items.clone())
    }

    pub fn read(&self) -> Vec<T> {
        self.gpu.download(&self.buffer).unwrap()[self.items.clone()].into()
    }

    /// Checks that the items start with `expected`, and that all else is still junk.
    #[track_caller]
    pub fn assert_holds(&self, expected: &[T]) {
        let all = self.gpu.download(&self.buffer).unwrap();
        let (before, rest) = all.split_at(self.items.start);
        let (found, after) = rest.split_at(expected.len());
        assert_same(found, expected);
        let guards = [before, after].concat();
        assert_same(&guards, &junk(guards.len()));
    }
}

/// A count that comes from the host in even rounds and from the GPU in odd ones.
pub struct AnyCount<'a> {
    count: usize,
    word: Option<Guarded<'a, u32>>,
}

impl<'a> AnyCount<'a> {
    pub fn new(gpu: &'a Gpu, count: usize, round: usize) -> Self {
        Self { count, word: (round % 2 == 1).then(|| Guarded::new(gpu, &[count as u32], round)) }
    }

    /// The length that buffers need: a count on the GPU is known only to lie below some bound.
    pub fn room(&self, capacity: usize) -> usize {
        self.word.as_ref().map_or(self.count, |_| capacity.min(self.count + 20_000))
    }

    pub fn get(&self, capacity: usize) -> Count<'_> {
        match &self.word {
            Some(word) => Count::on_gpu(word.input()).at_most(self.room(capacity)),
            None => self.count.into(),
        }
    }
}

/// One trial of an operation: a count, and buffers that vary from round to round.
pub struct Trial<'a> {
    gpu: &'a Gpu,
    capacity: usize,
    source: AnyCount<'a>,
    pub len: usize,
    pub round: usize,
}

impl<'a> Trial<'a> {
    pub fn each(gpu: &'a Gpu, capacity: usize, counts: Vec<usize>) -> impl Iterator<Item = Self> {
        counts.into_iter().enumerate().map(move |(round, len)| Self::new(gpu, capacity, len, round))
    }

    pub fn new(gpu: &'a Gpu, capacity: usize, len: usize, round: usize) -> Self {
        println!("round {round}: {len} items");
        Self { gpu, capacity, source: AnyCount::new(gpu, len, round), len, round }
    }

    pub fn count(&self) -> Count<'_> {
        self.source.get(self.capacity)
    }

    pub fn holding<T: Pod + Debug>(&self, items: &[T]) -> Guarded<'a, T> {
        let padding = junk(self.source.room(self.capacity) - items.len());
        Guarded::new(self.gpu, &[items, &padding].concat(), self.round)
    }

    /// Its start differs from that of [`Self::holding`] in most rounds.
    pub fn blank<T: Pod + Debug>(&self) -> Guarded<'a, T> {
        Guarded::junk(self.gpu, self.source.room(self.capacity), self.round * 2)
    }
}

/// The tally of `needed` items that had `room` for them.
pub fn tally_of(needed: usize, room: usize) -> lanewise::Tally {
    let (count, overflowed) = (needed.min(room) as u32, (needed > room).into());
    lanewise::Tally { count, needed: needed as u32, overflowed }
}

/// Offsets of segments that cover `len` items. Their lengths are all 1, short with empty ones
/// among them, a power law, the whole, or a half and then ones.
pub fn offsets(len: usize, round: usize) -> Vec<u32> {
    let mut rng = fastrand::Rng::with_seed(round as u64);
    let mut offsets = vec![0];
    while let Some(&last) = offsets.last().filter(|&&last| last < len) {
        let next = match round % 6 {
            0 => rng.usize(..70).saturating_sub(20),
            1 => rng.usize(..1 << 14) >> rng.u32(..15),
            2 => 1,
            3 => len,
            4 if last == 0 => len / 2 + 1,
            4 => 1,
            _ => [255, 256, 257, 512, 513, 1024, 1025, 4096][rng.usize(..8)],
        };
        offsets.push(len.min(last + next));
    }
    offsets.into_iter().map(|offset| offset as u32).collect()
}

/// Prepares an operation in scratch that is full of set bits, or for a sanitizer in unwritten scratch.
pub fn prepare_in_junk<Op: lanewise::plan::Operation>(
    gpu: &Gpu,
    operation: Op,
) -> lanewise::Prepared<Op> {
    if std::env::var_os("LANEWISE_SANITIZING").is_some() {
        return gpu.prepare(operation).unwrap();
    }
    let size = gpu.scratch_size(&operation).unwrap();
    let fill = |&bytes: &u64| gpu.upload(&vec![u32::MAX; bytes as usize / 4]).unwrap();
    let buffers: Vec<_> = size.buffers().iter().map(fill).collect();
    gpu.prepare_in(operation, &buffers.into()).unwrap()
}
