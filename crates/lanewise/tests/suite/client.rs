//! CubeCL's own wgpu runtime: our plans on its handles, and our collectives in its kernels.

use crate::harness::*;
use lanewise::cubecl::__private::Runtime;
use lanewise::cubecl::server::Handle;
use lanewise::group::GroupConfig;
use lanewise::prelude::*;
use lanewise::{Error, reference};
use std::sync::LazyLock;

static CLIENT: LazyLock<Client> =
    LazyLock::new(|| <cubecl_wgpu::WgpuRuntime>::client(&Default::default()));

fn upload(words: &[u32]) -> Handle {
    CLIENT.create_from_slice(bytemuck::cast_slice(words))
}

fn download(handle: &Handle) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(&CLIENT.read_one(handle.clone()).unwrap())
}

#[test]
fn selects_and_sorts_a_part_of_a_handle() {
    let (context, len) = (Context::cubecl(&CLIENT).unwrap(), 3001);
    let select = context.prepare(Select::matching(len, crate::operators::IsOdd)).unwrap();
    let sort = context.prepare(Sort::<u32>::new(len).bits(0..16)).unwrap();
    let items = random::<u32>(1, len);
    let (input, whole, tally) = (upload(&items), upload(&junk(len + 5)), upload(&junk(3)));
    let part = whole.clone().offset_start(12).offset_end(8);
    select.record(&*CLIENT, &input, &part, &tally, (), len).unwrap();
    sort.record(&*CLIENT, &part, Count::selected(&tally)).unwrap();

    let mut odd = Vec::from_iter(items.into_iter().filter(|item| item % 2 == 1));
    odd.sort_by_key(|item| item & 0xffff);
    assert_same(&download(&whole), &[junk(3), odd.clone(), junk(len + 2 - odd.len())].concat());
    let overlapping = select.record(&*CLIENT, &whole, &part, &tally, (), len);
    assert_eq!(overlapping, Err(Error::Overlap("output", "input")));
    let crossed = vec![CLIENT.empty(1024).offset_end(2048)];
    assert!(matches!(
        context.prepare_in(Sort::<u32>::new(len), &crossed.into()),
        Err(Error::TooSmall { bytes: 0, .. })
    ));
    let foreign = select.record(&*CLIENT, &GPU.buffer(len).unwrap(), &part, &tally, (), len);
    assert_eq!(foreign, Err(Error::Foreign("input")));
}

#[test]
fn runs_a_graph_in_batches() {
    use lanewise::plan::Operation;

    let (context, graph) =
        (Context::cubecl(&CLIENT).unwrap(), crate::graphs::tracer(1000).budget(70_000));
    let (picture, report) = (upload(&[0; 999]), upload(&junk(graph.report_len())));
    context.prepare(graph.clone()).unwrap().record(&*CLIENT, (&picture,), &report, 999).unwrap();
    let batch = graph.plan(context.capabilities()).unwrap().batch();
    let (expected, nodes) = crate::graphs::traced(999, batch);
    assert_same(&download(&picture), &expected);
    assert_eq!(graph.read_report(&download(&report)).unwrap(), nodes);
}

/// CubeCL submits a thread's launches 32 at a time, which cuts some calls in two.
#[test]
fn threads_take_turns_with_one_scratch() {
    let (context, len) = (Context::cubecl(&CLIENT).unwrap(), 3001);
    let sort = context.prepare(Sort::<u32>::new(len).bits(0..16)).unwrap();
    let draw = context.prepare(IndirectArgs::draw(len, 6)).unwrap();
    let check = |keys: &Handle, round| {
        let mut expected = random::<u32>(round, len);
        expected.sort_by_key(|key| key & 0xffff);
        assert_same(&download(keys), &expected);
    };
    let (turn, rounds) = (std::sync::Barrier::new(2), 0..40);
    std::thread::scope(|scope| {
        let other = scope.spawn(|| {
            let all = Vec::from_iter(rounds.clone().map(|round| upload(&random(round, len))));
            for keys in &all {
                // With this, a round's launches do not divide 32.
                draw.record(&*CLIENT, &CLIENT.empty(16), len).unwrap();
                sort.record(&*CLIENT, keys, len).unwrap();
                turn.wait();
                turn.wait();
            }
            all
        });
        for _ in rounds.clone() {
            turn.wait();
            sort.record(&*CLIENT, &upload(&junk(len)), len).unwrap();
            CLIENT.flush().unwrap();
            turn.wait();
        }
        other
            .join()
            .unwrap()
            .iter()
            .zip(rounds.clone())
            .for_each(|(keys, round)| check(keys, round));
    });
}

#[cube(launch)]
fn sum_and_sort(words: &mut [u32], #[comptime] config: GroupConfig) {
    let mut group = Group::within(config);
    let (thread, threads) = (group.index() as usize, group.size() as usize);
    let mut keys = Items::<u32>::new(4u32);
    #[unroll]
    for i in 0..4u32 {
        keys.set(i, words[4 * thread + i as usize]);
    }
    words[4 * threads + thread] = group.prefix_sum(keys.get(0u32));
    words[5 * threads + thread] = group.position().1;
    group.sort_unstable::<u32, Ascending>(&mut keys);
    #[unroll]
    for i in 0..4u32 {
        words[4 * thread + i as usize] = keys.get(i);
    }
}

fn launch(words: &Handle, config: GroupConfig, cube_dim: CubeDim) {
    // SAFETY: the length is that of the handle.
    let words = unsafe { BufferArg::from_raw_parts(words.clone(), words.size() as usize / 4) };
    sum_and_sort::launch(&CLIENT, CubeCount::new_single(), cube_dim, words, config);
}

#[test]
fn collectives_work_in_its_kernels() {
    let (threads, config) = (96, GroupConfig::new(&CLIENT, 96).unwrap());
    let mut keys = random::<u32>(1, 4 * threads);
    let words = upload(&[keys.clone(), junk(2 * threads)].concat());
    launch(&words, config, config.cube_dim());
    let firsts = Vec::from_iter(keys.iter().copied().step_by(4));
    keys.sort();
    let sums = reference::exclusive_scan(&firsts, 0, u32::wrapping_add);
    assert_same(&download(&words), &[keys, sums, vec![0; threads]].concat());

    for (config, cube_dim, cause) in [
        (config, CubeDim::new_1d(64), "cube_dim"),
        (config.words_a_thread(0), config.cube_dim(), "words_a_thread"),
    ] {
        let words = upload(&junk(6 * threads));
        launch(&words, config, cube_dim);
        let refusal = CLIENT.read_one(words).unwrap_err().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
