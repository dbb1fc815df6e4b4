//! Running a test kernel at both scopes, and checking every thread's results.

use crate::harness::*;
use bytemuck::Pod;
use lanewise::op::Value;
use lanewise::plan::Restrictions;
use lanewise::prelude::*;

/// Sizes with short last waves, and both ends.
pub const SIZES: [u32; 5] = [1, 17, 96, 192, 1000];
const GROUPS: u32 = 3;
/// The most words that a thread may log.
const LOG_WORDS: u32 = 160;

pub type TestLaunch = Launch<(Read<u32>, Write<u32>)>;

/// Appends one thread's results to its stretch of the output. The first is its team's size.
#[derive(CubeType)]
pub struct Journal {
    output: Write<u32>,
    at: u32,
}

#[cube]
impl Journal {
    pub fn new(group: &Group, tile: &Tile, output: Write<u32>) -> Journal {
        Journal { output, at: (tile.first + group.index()) * LOG_WORDS }
    }

    pub fn word(&mut self, word: u32) {
        self.output.set(self.at, word);
        self.at += 1;
    }

    pub fn value<T: Value>(&mut self, value: T) {
        // SAFETY: it reaches memory only through `word`.
        unsafe {
            intrinsic!(|scope| {
                let mut words = Vec::new();
                T::split(scope, value, &mut words);
                words.into_iter().for_each(|word| self.__expand_word_method(scope, word));
            })
        }
    }

    pub fn items<T: Value>(&mut self, items: &Items<T>) {
        #[unroll]
        for i in 0..items.len() {
            self.value::<T>(items.get(i));
        }
    }
}

/// Makes kernels for a group and for a wave from one `body`. That is given the `Team`, a journal,
/// the input, and the index there of the first of its thread's `$per_thread` words.
macro_rules! at_both_scopes {
    ($name:ident, $per_thread:expr, $($body:tt)*) => {
        pub mod $name {
            use super::*;

            const PER_THREAD: u32 = $per_thread;

            mod of_group {
                use super::*;
                use Group as Team;

                $($body)*
            }

            mod of_wave {
                use super::*;
                use Wave as Team;

                $($body)*
            }

            #[cube]
            fn kernel<const IS_WAVE: bool>(group: &mut Group, tile: Tile, input: Read<u32>, output: Write<u32>) {
                let mut log = Journal::new(&*group, &tile, output);
                let own = (tile.first + group.index()) * PER_THREAD;
                if IS_WAVE {
                    log.word(group.wave.size());
                    of_wave::body(&mut group.wave, &mut log, &input, own);
                } else {
                    log.word(group.size());
                    of_group::body(group, &mut log, &input, own);
                }
            }

            pub fn launches() -> [TestLaunch; 2] {
                [Launch::new(1 << 20, kernel::expand::<false>), Launch::new(1 << 20, kernel::expand::<true>)]
            }
        }
    };
}
pub(crate) use at_both_scopes;

/// What each thread of one team should log, by name.
pub struct Expected(Vec<Vec<(&'static str, u32)>>);

impl Expected {
    pub fn each<T: Pod>(&mut self, name: &'static str, value: impl Fn(usize) -> T) {
        for (thread, log) in self.0.iter_mut().enumerate() {
            let words: Vec<u32> = bytemuck::pod_collect_to_vec(&[value(thread)]);
            log.extend(words.into_iter().map(|word| (name, word)));
        }
    }

    pub fn all<T: Pod>(&mut self, name: &'static str, value: T) {
        self.each(name, |_| value);
    }

    /// Deals the items to the threads in blocks.
    pub fn blocked<T: Pod>(&mut self, name: &'static str, items: &[T]) {
        let len = items.len() / self.0.len();
        (0..len).for_each(|i| self.each(name, |thread| items[thread * len + i]));
    }
}

/// The sizes that a device allows, with its largest in place of any that it does not.
pub fn sizes(gpu: &Gpu, wanted: &[u32]) -> Vec<u32> {
    let limit = gpu.capabilities().group_threads;
    wanted.iter().map(|&size| if size > limit { limit - size % 32 } else { size }).collect()
}

/// Runs several groups on seeded words. `model` is given each team's words and first thread.
pub fn check(
    gpu: &Gpu,
    launch: TestLaunch,
    threads: u32,
    per_thread: usize,
    model: impl Fn(&[u32], usize, &mut Expected),
) {
    // With two groups for three tiles, one runs its collectives again on used memory.
    let gpu = &gpu.restricted(&Restrictions { groups: Some(2), ..Default::default() }).unwrap();
    let kernel = gpu.prepare(launch.threads(threads)).unwrap();
    let (threads, all_threads) = (threads as usize, (threads * GROUPS) as usize);
    let words = random::<u32>(threads, all_threads * per_thread);
    let (input, mut output) =
        (gpu.upload(&words).unwrap(), gpu.upload(&junk(all_threads * LOG_WORDS as usize)).unwrap());
    gpu.submit(|commands| kernel.record(commands, (&input, &mut output), all_threads)).unwrap();
    let output = gpu.download(&output).unwrap();
    let logs: Vec<&[u32]> = output.chunks(LOG_WORDS as usize).collect();

    let mut faults = std::collections::BTreeMap::new();
    let width = logs[0][0] as usize;
    assert!(
        width == threads || (width.is_power_of_two() && (4..=128).contains(&width)),
        "a team of {width}"
    );
    for (words, logs) in words.chunks(threads * per_thread).zip(logs.chunks(threads)) {
        for (team, (words, logs)) in
            words.chunks(width * per_thread).zip(logs.chunks(width)).enumerate()
        {
            let mut expected = Expected(vec![vec![("size", logs.len() as u32)]; logs.len()]);
            model(words, team * width, &mut expected);
            expected.all("nothing more", junk::<u32>(1)[0]);
            for (thread, (log, expected)) in logs.iter().zip(&expected.0).enumerate() {
                for (&found, &(name, word)) in
                    log.iter().zip(expected).filter(|(found, (_, word))| *found != word)
                {
                    let first =
                        format!("thread {thread} of {} has {found:#x}, not {word:#x}", logs.len());
                    faults.entry(name).or_insert((0, first)).0 += 1;
                }
            }
        }
    }
    assert!(
        faults.is_empty(),
        "in groups of {threads}, the wrong words and the first of each: {faults:?}"
    );
}

/// Makes a test for native waves and one for a device without them. `check` gets each launch and size.
macro_rules! at_each_size {
    ($name:ident, $launches:expr, $sizes:expr, $per_thread:expr, $model:expr) => {
        mod $name {
            use super::*;

            fn run(gpu: &Gpu, sizes_for: impl Fn(usize) -> Vec<u32>) {
                for (scope, launch) in $launches.into_iter().enumerate() {
                    for threads in sizes(gpu, &sizes_for(scope)) {
                        check(gpu, launch.clone(), threads, $per_thread as usize, $model);
                    }
                }
            }

            #[test]
            fn full() {
                // A wave learns nothing new from a second large group.
                run(&GPU, |scope| if scope == 0 { $sizes.to_vec() } else { $sizes[..3].to_vec() });
            }

            #[test]
            fn bare() {
                run(&BARE, |scope| $sizes.into_iter().skip(1 + scope).step_by(3).collect());
            }
        }
    };
}
pub(crate) use at_each_size;
