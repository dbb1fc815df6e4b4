//! Plans, with no device.

use lanewise::Error;
use lanewise::plan::{Capabilities, Operation, Plan};
use lanewise::prelude::*;
use lanewise::wave::Waves;

pub const H100_CUDA: Capabilities = Capabilities::cuda((9, 0), 227 << 10);

pub fn h100_vulkan() -> Capabilities {
    let mut capabilities = Capabilities::WEBGPU;
    capabilities.waves = Waves::Native { expected_width: 32 };
    capabilities.group_threads = 1024;
    capabilities.shared_bytes = 48 << 10;
    capabilities.binding_bytes = (1 << 31) - 4;
    capabilities.buffer_bytes = u64::MAX;
    capabilities.ordered_atomics = true;
    capabilities
}

/// Reduce, scan, select, and sorts of keys and of pairs.
fn plans(capacity: usize, capabilities: &Capabilities) -> [lanewise::Result<Plan>; 5] {
    [
        Reduce::<u32>::new(capacity, Sum).plan(capabilities),
        Scan::<u32>::new(capacity, Sum).plan(capabilities),
        Select::<u32>::flagged(capacity).plan(capabilities),
        Sort::<u32>::new(capacity).plan(capabilities),
        Sort::<u32>::new(capacity).values::<u32>().plan(capabilities),
    ]
}

#[test]
fn scratch_is_small_beside_the_data() {
    let up_to = |most: usize| {
        let sweep = (0..).map(|step| (20_000.0 * 1.05f64.powi(step)) as usize);
        sweep.take_while(move |&size| size < most).chain([1 << 20, most])
    };
    let cuda = up_to(u32::MAX as usize).chain([1 << 28, (1 << 31) + 1]);
    let vulkan = up_to(1 << 28).map(|size| (size, h100_vulkan()));
    for (capacity, capabilities) in cuda.map(|size| (size, H100_CUDA)).chain(vulkan) {
        let shares = plans(capacity, &capabilities)
            .map(|plan| plan.unwrap().scratch().bytes() as f64 / (4 * capacity) as f64);
        let most = if capacity < 1_000_000 { 1.12 } else { 1.1 };
        let bounds = [0.0..0.01, 0.0..0.01, 0.0..0.01, 1.0..most, 2.0..2.0 * most];
        assert!(
            shares.iter().zip(bounds).all(|(share, bound)| bound.contains(share)),
            "{capacity}: {shares:?}"
        );
    }
}

#[test]
fn a_capacity_past_the_limit_is_refused_with_both_numbers() {
    for (limit, capabilities) in [(u32::MAX.into(), H100_CUDA), (1 << 25, Capabilities::WEBGPU)] {
        assert!(plans(limit as usize, &capabilities).iter().all(Result::is_ok));
        for plan in plans(limit as usize + 1, &capabilities) {
            assert_eq!(
                plan.unwrap_err(),
                Error::Limit { what: "the number of items", value: limit + 1, limit }
            );
        }
    }
}

#[test]
fn scratch_splits_at_the_buffer_limit() {
    let plan = Sort::<u32>::new(1 << 25).values::<u32>().plan(&Capabilities::WEBGPU).unwrap();
    let buffers = plan.scratch().buffers();
    assert!(buffers.len() == 2 && buffers.iter().all(|&bytes| bytes <= 256 << 20), "{buffers:?}");
}

#[test]
fn settings_are_checked() {
    let webgpu = &Capabilities::WEBGPU;
    assert_eq!(Scan::<f64>::new(1, Sum).plan(webgpu).unwrap_err(), Error::Unsupported("f64"));
    assert_eq!(
        Reduce::<i64>::argmin(1).plan(webgpu).unwrap_err(),
        Error::Unsupported("64-bit integer")
    );
    for (start, end) in [(0, 33), (9, 8)] {
        let refused = Sort::<f32>::new(1).bits(start..end).plan(webgpu).unwrap_err();
        assert_eq!(refused, Error::BitRange { start, end, bits: 32 });
    }
    assert!(matches!(IndirectArgs::dispatch(1, 0).plan(webgpu), Err(Error::Invalid(_))));
}

#[test]
fn no_sort_counts_on_fewer_threads_than_it_has_digits() {
    let mut capabilities = Capabilities::WEBGPU;
    capabilities.group_threads = 128;
    let plan = Sort::<u32>::new(300).plan(&capabilities).unwrap();
    assert!(format!("{:?}", plan.kernels().last().unwrap()).contains("threads: 256"));
    assert!(matches!(Sort::<u32>::new(9000).plan(&capabilities), Err(Error::Limit { .. })));
}

#[test]
fn the_tables_of_a_sort_add_at_most_a_third() {
    fn check<K: lanewise::op::RadixKey>() {
        for capacity in [1 << 20, 1_225_043, 5_000_001, 1 << 24] {
            for capabilities in [Capabilities::WEBGPU, h100_vulkan(), H100_CUDA] {
                let scratch =
                    Sort::<K>::new(capacity).plan(&capabilities).unwrap().scratch().bytes();
                let share = scratch as f64 / (size_of::<K>() * capacity) as f64;
                assert!(
                    share <= 4.0 / 3.0,
                    "{share} for {capacity} of {}",
                    std::any::type_name::<K>()
                );
            }
        }
    }
    check::<i8>();
    check::<u16>();
    check::<f32>();
    check::<u64>();
}

#[test]
fn work_that_a_driver_would_cut_short_is_refused() {
    use lanewise::device::{Buckets, IdMap, Sampling};
    let mut lavapipe = h100_vulkan();
    lavapipe.loop_rounds = 65_535;
    let buckets = Buckets { sampling: Sampling::Front, ..crate::sort::SMALL_BUCKETS };
    let column = Classify::or_of_ids(IdMap::new(1, 1 << 21), 4).tile(1, 1 << 21);
    for operation in [&Sort::<u32>::new(1 << 22).buckets(buckets) as &dyn Operation, &column] {
        assert!(operation.plan(&h100_vulkan()).is_ok());
        assert!(matches!(operation.plan(&lavapipe), Err(Error::Limit { limit: 65_535, .. })));
    }
}

#[test]
fn growing_sizes_meet_few_new_kernels() {
    for capabilities in [H100_CUDA, h100_vulkan()] {
        let mut keys = [(); 5].map(|()| std::collections::BTreeSet::new());
        for size in std::iter::successors(Some(100), |size| Some(size + size / 20))
            .take_while(|&size| size < 1 << 28)
        {
            for (keys, plan) in keys.iter_mut().zip(plans(size, &capabilities)) {
                keys.extend(plan.unwrap().kernels().map(|kernel| format!("{kernel:?}")));
            }
        }
        let counts = keys.map(|keys| keys.len());
        // A sort has a tuned shape for each of about ten ranges of sizes.
        assert!(
            counts.iter().zip([3, 3, 3, 32, 34]).all(|(&count, limit)| count <= limit),
            "{counts:?}"
        );
    }
}
